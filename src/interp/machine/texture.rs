//! A made-up texture: smooth, so that rounding barely moves a sample, and moved by every source.
//!
//! It is a function of the position in texels. An offset, a projector or a rectangle's scale
//! therefore gives the same sample whether the instruction applies it or the code before it does.

use super::Machine;
use super::footprint::{Footprint, divided};
use super::lookup::{Lookup, ZERO};
use super::resources::{LAYERS, Reference};
use crate::interp::decode::{Operation, is_foreign, is_resource};
use crate::interp::drivers::Scope;
use crate::interp::setup::Convention;
use crate::interp::state::{Lane, Pointer};
use crate::interp::values::{Bounded, Marks, Scalar, hash};
use crate::interp::world::PlaceId;
use crate::ir::{Base, Dim, Role, Sampler, Tex, TexFlags, TexOp, mask, sign_extend};
use crate::print::Side;
use smallvec::SmallVec;

const LEVELS: u64 = 5;

impl<'a> Machine<'a> {
    pub(super) fn sample(&mut self, operation: &'a Operation, active: &[Lane]) {
        use Role::*;
        let Some(tex) = self.program.instr(operation).tex() else { return };
        let source = |role| {
            tex.roles.iter().position(|&own| own == role).map(|source| &operation.operands[source])
        };
        let reference = |[deref, wrapped, handle, offset]: [Role; 4], unit: Option<u32>| {
            let direct =
                source(deref).or(source(wrapped)).or(source(handle)).map(Reference::Source);
            direct.or(unit.map(|first| Reference::Unit {
                first,
                offset: source(offset),
                is_image: false,
            }))
        };
        let texture = reference(
            [TextureDeref, TextureDerefIntrinsic, TextureHandle, TextureOffset],
            tex.texture.or(Some(0)),
        );
        let sampler = reference(
            [SamplerDeref, SamplerDerefIntrinsic, SamplerHandle, SamplerOffset],
            tex.sampler,
        );
        let [mut textures, mut samplers] = [texture, sampler.filter(|_| tex.op.uses_sampler())]
            .map(|reference| match reference {
                Some(reference) => self.resources(reference, active),
                None => vec![(None, Scalar::ZERO); active.len()],
            });
        self.apply_resource_cut(active, &mut textures);
        self.apply_resource_cut(active, &mut samplers);
        let lookup = self.lookup(operation, tex, active[0]);
        let is_unpaired = match self.side {
            Side::Before => self.setup.scope == Some(Scope::Textures),
            Side::After => is_foreign(tex) && self.binding.gains_foreign_textures,
        };
        self.state.coverage[self.operation].is_reshaped |= is_unpaired;
        for (position, &lane) in active.iter().enumerate() {
            let ((texture, texture_doubts), (sampler, sampler_doubts)) =
                (textures[position], samplers[position]);
            let doubts = self
                .source_doubts(&lookup, lane)
                .depending_on(texture_doubts)
                .depending_on(sampler_doubts);
            let doubts = if is_unpaired { doubts | Marks::UNPAIRED } else { doubts };
            match texture {
                Some(texture) => {
                    self.look_up(operation, &lookup, (texture, sampler), doubts, lane, active)
                }
                None => operation
                    .results
                    .iter()
                    .for_each(|&r| self.set(r, lane, self.garbage(lane, self.program.size(r)))),
            }
        }
    }

    fn lookup(&self, operation: &'a Operation, tex: &'a Tex, lane: Lane) -> Lookup<'a> {
        let all =
            tex.roles.iter().copied().zip(operation.operands.iter().map(|operand| &operand[..]));
        let pointed = all.clone().find_map(|(_, source)| {
            self.state.paths.table[Pointer::of(self.get(source[0], lane))?.path].ty.sampler()
        });
        let sources: SmallVec<_> = all.filter(|(role, _)| !is_resource(*role)).collect();
        let mut lookup = Lookup {
            tex,
            sampler: Sampler { dim: Dim::Two, array: false, shadow: false },
            sources,
            convention: self.setup.convention,
        };
        let function = &self.program.shader.functions[operation.site.function];
        let at_unit = || self.binding.variable_at(tex.texture?, false)?.0.ty.sampler();
        let known =
            self.program.shader.sampler_of(function, self.program.instr(operation)).or(pointed);
        let width = lookup.get(Role::Coord).len().max(lookup.get(Role::Backend1).len());
        let guess = Sampler {
            dim: [Dim::Two, Dim::One, Dim::Two, Dim::Three][width.min(3)],
            array: width > 3,
            shadow: false,
        };
        lookup.sampler = known
            .or_else(|| at_unit().filter(|_| !tex.roles.contains(&Role::TextureHandle)))
            .unwrap_or(guess);
        if self.side == Side::Before && lookup.convention != Some(Convention::ClampingSampler) {
            lookup.convention = None;
        }
        lookup.unpack();
        lookup
    }

    /// A float's error moves the sample smoothly. All other doubts go to the result as they are.
    fn source_doubts(&self, lookup: &Lookup, lane: Lane) -> Scalar {
        let mut doubts = Scalar::ZERO;
        for &(role, registers) in &lookup.sources {
            for &register in registers {
                let scalar = self.get(register, lane);
                doubts = match lookup.is_float(role) {
                    true if scalar.float(self.program.size(register)).0.is_finite() => {
                        doubts | scalar.inherited()
                    }
                    true => doubts.as_undefined(),
                    false => doubts.depending_on(scalar),
                };
            }
        }
        doubts
    }

    pub(super) fn source(
        &self,
        lookup: &Lookup,
        role: Role,
        component: usize,
        lane: Lane,
    ) -> Option<Bounded> {
        let &register = lookup.get(role).get(component)?;
        let (scalar, size) = (self.get(register, lane), self.program.size(register));
        Some(if lookup.is_float(role) {
            scalar.float(size)
        } else {
            (sign_extend(scalar.bits, size) as f64, 0.0)
        })
    }

    fn look_up(
        &mut self,
        operation: &Operation,
        lookup: &Lookup,
        (texture, sampler): (PlaceId, Option<PlaceId>),
        mut doubts: Scalar,
        lane: Lane,
        active: &[Lane],
    ) {
        let (tex, dim) = (lookup.tex, lookup.sampler.dim);
        let (size, extent) = (self.program.size(operation.results[0]), self.extent(texture, dim));
        let footprint = self.footprint(lookup, extent, &mut doubts, lane, active);
        let [texture, sampler] = [Some(texture), sampler]
            .map(|place| place.map_or(0, |place| self.world.places[place].hash));
        let phase = if sampler == texture { texture } else { texture ^ sampler >> 7 };
        let is_float = Base::of_alu_type(&tex.result_type).is_none_or(|base| base == Base::Float);
        let whole = |number: u64| Scalar::new(number & mask(size));
        let mut angle = None;
        for (component, &register) in operation.results.iter().enumerate() {
            let is_residency =
                tex.flags.contains(TexFlags::SPARSE) && component + 1 == operation.results.len();
            let value = match tex.op {
                _ if !self.is_wanted(register) => continue,
                _ if is_residency => whole(0),
                TexOp::Txs if component >= if dim == Dim::Cube { 2 } else { dim.coordinates() } => {
                    let counts_faces = dim == Dim::Cube
                        && lookup.convention == Some(Convention::CubeFacesAsLayers);
                    whole(LAYERS * if counts_faces { 6 } else { 1 })
                }
                TexOp::Txs => {
                    let level = self.source(lookup, Role::Lod, 0, lane).unwrap_or(ZERO).0;
                    let length = whole((extent[component] >> (level as u64).min(31)).max(1));
                    if (0.0..LEVELS as f64).contains(&level) {
                        length
                    } else {
                        length.as_undefined()
                    }
                }
                TexOp::QueryLevels => whole(LEVELS),
                TexOp::TextureSamples => whole(4),
                TexOp::SamplesIdentical => whole(0),
                TexOp::Lod if component == 0 => {
                    Scalar::rounded(footprint.level.0, size, footprint.level.1)
                }
                TexOp::Lod if footprint.raw_level.0.is_finite() => {
                    Scalar::rounded(footprint.raw_level.0, size, footprint.raw_level.1)
                }
                TexOp::Lod => Scalar::rounded(-128.0, size, 0.0).as_undefined(),
                TexOp::Other(name) if name.as_str().starts_with("lod_bias") => whole(0),
                _ => {
                    let (position, error) =
                        *angle.get_or_insert_with(|| self.angle(lookup, &footprint, lane));
                    let (channel, corner) = lookup.channel(component);
                    let moved =
                        (corner[0] * RATES[0] + corner[1] * RATES[1]) * footprint.level.0.exp2();
                    let start = (hash((phase, channel)) % 628) as f64 / 100.0;
                    let texel = 0.5 + 0.45 * (start + position + moved).sin();
                    match (is_float, texel * 100.0) {
                        (true, _) => Scalar::rounded(texel, size, error),
                        (_, scaled) if (scaled - scaled.round()).abs() >= error * 100.0 => {
                            whole(scaled as u64)
                        }
                        (_, scaled) => whole(scaled as u64).as_unstable(),
                    }
                }
            };
            self.set(register, lane, value.depending_on(doubts));
        }
    }

    /// Every source moves the angle of which a texel is the sine.
    fn angle(&self, lookup: &Lookup, footprint: &Footprint, lane: Lane) -> Bounded {
        let Footprint { coordinates, scale, level, .. } = *footprint;
        let (dim, texel) = (lookup.sampler.dim, level.0.exp2());
        let clamps = lookup.convention == Some(Convention::ClampingSampler);
        let clamped = |x: Bounded, most: f64| if clamps { (x.0.clamp(0.0, most), x.1) } else { x };
        let (mut angle, mut error) = (0.0, 1e-6);
        let mut add = |(value, bound): Bounded, rate: f64| {
            (angle, error) = (angle + value * rate, error + bound * rate)
        };
        for axis in 0..dim.coordinates() {
            if !lookup.tex.op.uses_sampler() {
                add((coordinates[axis].0 + 0.5, 0.0), RATES[axis] * texel);
            } else {
                add(
                    clamped(coordinates[axis], if dim == Dim::Rect { 16.0 } else { 1.0 }),
                    RATES[axis] * scale[axis],
                );
            }
            if let Some((offset, _)) = self.source(lookup, Role::Offset, axis, lane) {
                add((offset, offset.abs() * level.1), RATES[axis] * texel);
            }
        }
        if let Some((layer, bound)) = self.source(lookup, Role::Coord, dim.coordinates(), lane) {
            let is_near_tie = bound > 0.0 && (layer - layer.floor() - 0.5).abs() <= bound;
            add((layer.round_ties_even(), if is_near_tie { f64::INFINITY } else { 0.0 }), 0.83);
        }
        add(level, 0.47);
        if let Some(comparator) = self.source(lookup, Role::Comparator, 0, lane) {
            add(
                clamped(divided(comparator, self.source(lookup, Role::Projector, 0, lane)), 1.0),
                1.9,
            );
        }
        for &(role, registers) in &lookup.sources {
            if matches!(role, Role::MsIndex | Role::Backend1 | Role::Backend2 | Role::Other(_)) {
                (0..registers.len())
                    .filter_map(|component| self.source(lookup, role, component, lane))
                    .for_each(|value| add(value, 0.71));
            }
        }
        (angle, error)
    }
}

/// How far one texel along each axis turns the angle.
const RATES: [f64; 3] = [0.173, 0.061, 0.29];
