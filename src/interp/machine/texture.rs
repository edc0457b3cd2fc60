//! A made-up texture: smooth, so that rounding barely moves a sample, and moved by every source.
//!
//! It is a function of the position in texels. An offset, a projector or a rectangle's scale
//! therefore gives the same sample whether the instruction applies it or the code before it does.

use super::Machine;
use super::footprint::{Footprint, divided};
use super::lookup::Lookup;
use super::resources::{LAYERS, Reference, size_axes};
use crate::interp::decode::{Operation, is_driver_specific, is_resource};
use crate::interp::drivers::Scope;
use crate::interp::setup::Convention;
use crate::interp::state::{Lane, Pointer};
use crate::interp::values::{Bounded, Marks, Scalar, hash};
use crate::interp::world::PlaceId;
use crate::ir::{Base, Dim, Role, Sampler, Tex, TexFlags, TexOp, mask, sign_extend};
use crate::print::Side;
use smallvec::SmallVec;

const LEVELS: u64 = 5;

/// How far one texel along each axis turns the angle.
const RATES: [f64; 3] = [0.173, 0.061, 0.29];

/// How far one unit of each other source turns the angle.
const LAYER_RATE: f64 = 0.83;
const LEVEL_RATE: f64 = 0.47;
const COMPARATOR_RATE: f64 = 1.9;
const OTHER_RATE: f64 = 0.71;

impl<'a> Machine<'a> {
    pub(super) fn sample(&mut self, operation: &'a Operation, active: &[Lane]) {
        use Role::*;
        let Some(tex) = self.program.instr(operation).tex() else { return };
        let source = |role| {
            let position = tex.roles.iter().position(|&other| other == role)?;
            Some(&operation.operands[position])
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
        let sampler = if tex.op.uses_sampler() { sampler } else { None };
        let [mut textures, mut samplers] = [texture, sampler].map(|reference| match reference {
            Some(reference) => self.resources(reference, active),
            None => vec![(None, Scalar::ZERO); active.len()],
        });
        self.apply_resource_cut(active, &mut textures);
        self.apply_resource_cut(active, &mut samplers);
        let lookup = self.lookup(operation, tex, active[0]);
        let is_unpaired = match self.side {
            Side::Before => self.setup.scope == Some(Scope::Textures),
            Side::After => is_driver_specific(tex) && self.binding.gains_driver_specific_textures,
        };
        self.state.coverage[self.operation].is_reshaped |= is_unpaired;
        for (position, &lane) in active.iter().enumerate() {
            let (texture, texture_taint) = textures[position];
            let (sampler, sampler_taint) = samplers[position];
            let Some(texture) = texture else {
                for &register in &operation.results {
                    let value = self.undefined_value(lane, self.program.size(register));
                    self.set(register, lane, value);
                }
                continue;
            };
            let mut taint = self
                .source_taint(&lookup, lane)
                .depending_on(texture_taint)
                .depending_on(sampler_taint);
            if is_unpaired {
                taint = taint | Marks::UNPAIRED;
            }
            self.sample_lane(operation, &lookup, (texture, sampler), taint, lane, active);
        }
    }

    fn lookup(&self, operation: &'a Operation, tex: &'a Tex, lane: Lane) -> Lookup<'a> {
        let all =
            tex.roles.iter().copied().zip(operation.operands.iter().map(|operand| &operand[..]));
        let of_pointer = all.clone().find_map(|(_, source)| {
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
        let of_unit = || {
            if tex.roles.contains(&Role::TextureHandle) {
                return None;
            }
            let (variable, _) = self.binding.variable_at(tex.texture?, false)?;
            variable.ty.sampler()
        };
        let declared =
            self.program.shader.sampler_of(function, self.program.instr(operation)).or(of_pointer);
        let width = lookup.get(Role::Coord).len().max(lookup.get(Role::Backend1).len());
        let guess = Sampler {
            dim: match width {
                1 => Dim::One,
                0 | 2 => Dim::Two,
                _ => Dim::Three,
            },
            array: width > 3,
            shadow: false,
        };
        lookup.sampler = declared.or_else(of_unit).unwrap_or(guess);
        if self.side == Side::Before && lookup.convention != Some(Convention::ClampingSampler) {
            lookup.convention = None;
        }
        lookup.unpack();
        lookup
    }

    /// The taint that a lane's sources give its result. A float's error is no part of that, since
    /// it moves the sample smoothly.
    fn source_taint(&self, lookup: &Lookup, lane: Lane) -> Scalar {
        let mut taint = Scalar::ZERO;
        for &(role, registers) in &lookup.sources {
            for &register in registers {
                let scalar = self.get(register, lane);
                taint = if !lookup.is_float(role) {
                    taint.depending_on(scalar)
                } else if scalar.float(self.program.size(register)).value.is_finite() {
                    taint | scalar.inherited()
                } else {
                    taint.as_undefined()
                };
            }
        }
        taint
    }

    pub(super) fn source(
        &self,
        lookup: &Lookup,
        role: Role,
        component: usize,
        lane: Lane,
    ) -> Option<Bounded> {
        let &register = lookup.get(role).get(component)?;
        let scalar = self.get(register, lane);
        let size = self.program.size(register);
        if lookup.is_float(role) {
            Some(scalar.float(size))
        } else {
            Some(Bounded::exact(sign_extend(scalar.bits, size) as f64))
        }
    }

    pub(super) fn source_or_zero(
        &self,
        lookup: &Lookup,
        role: Role,
        component: usize,
        lane: Lane,
    ) -> Bounded {
        self.source(lookup, role, component, lane).unwrap_or(Bounded::ZERO)
    }

    fn sample_lane(
        &mut self,
        operation: &Operation,
        lookup: &Lookup,
        (texture, sampler): (PlaceId, Option<PlaceId>),
        mut taint: Scalar,
        lane: Lane,
        active: &[Lane],
    ) {
        let tex = lookup.tex;
        let dim = lookup.sampler.dim;
        let size = self.program.size(operation.results[0]);
        let extent = self.extent(texture, dim);
        let footprint = self.footprint(lookup, extent, &mut taint, lane, active);
        let texture = self.world.places[texture].hash;
        let sampler = sampler.map_or(0, |sampler| self.world.places[sampler].hash);
        let phase = if sampler == texture { texture } else { texture ^ sampler >> 7 };
        let is_float = Base::of_alu_type(&tex.result_type).is_none_or(|base| base == Base::Float);
        let integer = |number: u64| Scalar::new(number & mask(size));
        let float = |x: Bounded| Scalar::rounded(x.value, size, x.error);
        let mut cached_angle = None;
        for (component, &register) in operation.results.iter().enumerate() {
            if !self.is_wanted(register) {
                continue;
            }
            let is_residency =
                tex.flags.contains(TexFlags::SPARSE) && component + 1 == operation.results.len();
            let value = match tex.op {
                _ if is_residency => integer(0),
                TexOp::Txs if component >= size_axes(dim) => {
                    let counts_faces = dim == Dim::Cube
                        && lookup.convention == Some(Convention::CubeFacesAsLayers);
                    integer(LAYERS * if counts_faces { 6 } else { 1 })
                }
                TexOp::Txs => {
                    let level = self.source_or_zero(lookup, Role::Lod, 0, lane).value;
                    let length = integer((extent[component] >> (level as u64).min(31)).max(1));
                    if (0.0..LEVELS as f64).contains(&level) {
                        length
                    } else {
                        length.as_undefined()
                    }
                }
                TexOp::QueryLevels => integer(LEVELS),
                TexOp::TextureSamples => integer(4),
                TexOp::SamplesIdentical => integer(0),
                TexOp::Lod if component == 0 => float(footprint.level),
                TexOp::Lod if footprint.raw_level.value.is_finite() => float(footprint.raw_level),
                TexOp::Lod => Scalar::rounded(-128.0, size, 0.0).as_undefined(),
                TexOp::Other(name) if name.as_str().starts_with("lod_bias") => integer(0),
                _ => {
                    let angle =
                        *cached_angle.get_or_insert_with(|| self.angle(lookup, &footprint, lane));
                    let (channel, corner) = lookup.channel(component);
                    let moved = (corner[0] * RATES[0] + corner[1] * RATES[1])
                        * footprint.level.value.exp2();
                    let start = (hash((phase, channel)) % 628) as f64 / 100.0;
                    let texel = 0.5 + 0.45 * (start + angle.value + moved).sin();
                    let percent = texel * 100.0;
                    if is_float {
                        Scalar::rounded(texel, size, angle.error)
                    } else if (percent - percent.round()).abs() >= angle.error * 100.0 {
                        integer(percent as u64)
                    } else {
                        integer(percent as u64).as_unstable()
                    }
                }
            };
            self.set(register, lane, value.depending_on(taint));
        }
    }

    /// The angle of which a texel is the sine. Every source moves it.
    fn angle(&self, lookup: &Lookup, footprint: &Footprint, lane: Lane) -> Bounded {
        let Footprint { coordinates, scale, level, .. } = *footprint;
        let dim = lookup.sampler.dim;
        let texel_size = level.value.exp2();
        let clamps = lookup.convention == Some(Convention::ClampingSampler);
        let clamped = |x: Bounded, limit: f64| {
            if clamps { Bounded::new(x.value.clamp(0.0, limit), x.error) } else { x }
        };
        let mut angle = Bounded::new(0.0, 1e-6);
        let mut add = |term: Bounded, rate: f64| {
            angle.value += term.value * rate;
            angle.error += term.error * rate;
        };
        for axis in 0..dim.coordinates() {
            if lookup.tex.op.uses_sampler() {
                let limit = if dim == Dim::Rect { 16.0 } else { 1.0 };
                add(clamped(coordinates[axis], limit), RATES[axis] * scale[axis]);
            } else {
                add(Bounded::exact(coordinates[axis].value + 0.5), RATES[axis] * texel_size);
            }
            if let Some(offset) = self.source(lookup, Role::Offset, axis, lane) {
                let error = offset.value.abs() * level.error;
                add(Bounded::new(offset.value, error), RATES[axis] * texel_size);
            }
        }
        if let Some(layer) = self.source(lookup, Role::Coord, dim.coordinates(), lane) {
            let from_tie = (layer.value - layer.value.floor() - 0.5).abs();
            let is_near_tie = layer.error > 0.0 && from_tie <= layer.error;
            let error = if is_near_tie { f64::INFINITY } else { 0.0 };
            add(Bounded::new(layer.value.round_ties_even(), error), LAYER_RATE);
        }
        add(level, LEVEL_RATE);
        if let Some(comparator) = self.source(lookup, Role::Comparator, 0, lane) {
            let projector = self.source(lookup, Role::Projector, 0, lane);
            add(clamped(divided(comparator, projector), 1.0), COMPARATOR_RATE);
        }
        for &(role, registers) in &lookup.sources {
            if matches!(role, Role::MsIndex | Role::Backend1 | Role::Backend2 | Role::Other(_)) {
                for component in 0..registers.len() {
                    if let Some(value) = self.source(lookup, role, component, lane) {
                        add(value, OTHER_RATE);
                    }
                }
            }
        }
        angle
    }
}
