//! A made-up texture: smooth, so that rounding barely moves a sample, and moved by every source.
//!
//! It is a function of the position in texels. An offset, a projector or a rectangle's scale
//! therefore gives the same sample whether the instruction applies it or the code before it does.

use super::derefs::Pointer;
use super::machine::{Current, Invocation, Machine};
use super::paths::{PathId, Root};
use super::place::hash;
use super::program::Program;
use super::scalar::Scalar;
use crate::ir::{
    Base, Dim, Mode, Role, Sampler, Tex, TexOp, Variable, mask, sign_extend, tex_source_type,
    to_float, without_counter,
};
use smallvec::SmallVec;
use smol_str::{SmolStr, format_smolstr};

/// A texture, sampler or image.
#[derive(Clone, Debug)]
pub(super) struct Resource {
    pub name: SmolStr,
    pub size: [u32; 3],
    hash: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Binding {
    Deref(PathId),
    Unit { unit: u64, is_image: bool },
    Handle(u64),
}

/// A number and its error.
#[derive(Clone, Copy, Default)]
struct Real(f64, f64);

type Reals = SmallVec<[Real; 4]>;

/// The sources of one lookup, by role.
struct Lookup {
    sources: SmallVec<[(Role, Reals); 4]>,
    sampler: Sampler,
}

const LEVELS: u64 = 5;

pub(super) fn has_implicit_lod(tex: &Tex) -> bool {
    matches!(tex.op, TexOp::Tex | TexOp::Txb | TexOp::Lod | TexOp::Prefetch)
}

pub(super) fn coordinate_source(tex: &Tex) -> Option<usize> {
    tex.roles.iter().position(|role| matches!(role, Role::Coord | Role::Backend1))
}

/// The variable at a texture or image unit, by the latest snapshot that tells, and its element.
pub(super) fn variable_at(
    programs: &[Program],
    unit: u64,
    is_image: bool,
) -> Option<(&Variable, u64)> {
    programs.iter().rev().find_map(|program| {
        let element = |variable: &Variable| {
            let first = if is_image { variable.driver_location() } else { variable.binding() }?;
            Some(unit.wrapping_sub(first as u64))
                .filter(|&element| element < variable.ty.elements())
        };
        let is_kind = |v: &&Variable| {
            v.ty.sampler().is_some()
                && (v.mode == Mode::Image || v.ty.name.contains("image")) == is_image
        };
        let mut covering =
            program.variables().filter(is_kind).filter_map(|v| Some((v, element(v)?)));
        covering.next().filter(|_| covering.next().is_none())
    })
}

impl Machine<'_> {
    /// What a source stands for: a deref, or else a unit if `is_image`, or else a handle.
    pub(super) fn resource(
        &mut self,
        current: &Current,
        source: usize,
        is_image: bool,
    ) -> Resource {
        let lanes = current.operands.get(source).map_or(&[][..], |operand| operand.lanes);
        let is_unit = is_image && !current.instr.opcode().starts_with("bindless");
        self.bound(match Pointer::of(current.scalar(source)) {
            Some(pointer) => Binding::Deref(pointer.path),
            None if is_unit => {
                let base =
                    current.instr.intrinsic().and_then(|i| i.number(crate::ir::Key::RangeBase));
                Binding::Unit {
                    unit: current.scalar(source).bits.wrapping_add(base.unwrap_or(0) as u64),
                    is_image,
                }
            }
            None => Binding::Handle(hash(Vec::from_iter(lanes.iter().map(|lane| lane.bits)))),
        })
    }

    fn bound(&mut self, binding: Binding) -> Resource {
        let (shader, paths) = (&self.program.shader, &self.spellings.paths);
        let element = |variable: &Variable, element: u64| match variable.ty.lengths.is_empty() {
            true => without_counter(&variable.name).into(),
            false => format_smolstr!("{}[{element}]", without_counter(&variable.name)),
        };
        let resource = self.spellings.resources.entry(binding).or_insert_with(|| {
            let name: SmolStr = match binding {
                Binding::Deref(path) => match paths[path].root {
                    Root::Variable(id) if shader.variables[id].ty.sampler().is_some() => {
                        element(&shader.variables[id], paths[path].position as u64)
                    }
                    _ => paths.name(shader, path).into(),
                },
                Binding::Unit { unit, is_image } => variable_at(self.programs, unit, is_image)
                    .map_or_else(|| format_smolstr!("unit{unit}"), |(v, index)| element(v, index)),
                Binding::Handle(hash) => format_smolstr!("handle@{:04x}", hash as u16),
            };
            let hash = hash(&name);
            Resource { name, hash, size: [16 << (hash & 1), 64 << (hash >> 1 & 1), 8] }
        });
        resource.clone()
    }

    /// The texture or the sampler of an instruction.
    fn bound_to(
        &mut self,
        tex: &Tex,
        current: &Current,
        roles: [Role; 4],
        unit: Option<u32>,
    ) -> Option<Resource> {
        let [deref, wrapped, handle, offset] =
            roles.map(|role| tex.roles.iter().position(|&r| r == role));
        if let Some(source) = deref.or(wrapped).or(handle) {
            return Some(self.resource(current, source, false));
        }
        let unit =
            u64::from(unit?).wrapping_add(offset.map_or(0, |source| current.scalar(source).bits));
        Some(self.bound(Binding::Unit { unit: unit & mask(32), is_image: false }))
    }

    pub(super) fn sample(&mut self, invocation: &Invocation, tex: &Tex, current: &mut Current) {
        use Role::*;
        let roles = [TextureDeref, TextureDerefIntrinsic, TextureHandle, TextureOffset];
        let texture = self.bound_to(tex, current, roles, tex.texture.or(Some(0)));
        let roles = [SamplerDeref, SamplerDerefIntrinsic, SamplerHandle, SamplerOffset];
        let sampler =
            self.bound_to(tex, current, roles, tex.sampler).filter(|_| tex.op.uses_sampler());
        let (Some(texture), shape) = (texture, current.instr.shape()) else { return };
        let (lookup, doubts) = self.lookup(tex, current);
        let size = lookup.size(&texture);
        let gradient = |along_y| match lookup.get(if along_y { Ddy } else { Ddx }) {
            _ if has_implicit_lod(tex) && self.group.is_quad() => {
                let bits = coordinate_source(tex).map_or(32, |source| current.size(source));
                let lanes = (0..lookup.sampler.dim.coordinates())
                    .map(|lane| self.derivative(invocation, (along_y, None), lane, bits));
                lanes.map(|d| Real(to_float(d.bits, bits), d.error.into())).collect()
            }
            given => Reals::from(given),
        };
        let level = lookup.level([false, true].map(gradient), size);
        let phase = texture.hash
            ^ sampler.filter(|sampler| sampler.hash != texture.hash).map_or(0, |s| s.hash >> 7);
        let is_float = Base::of_alu_type(&tex.result_type).is_none_or(|base| base == Base::Float);
        for lane in 0..shape.width() {
            let whole = |number: u64| Scalar::new(number & mask(shape.bits));
            let result = match tex.op {
                TexOp::Txs
                    if lane
                        >= lookup.sampler.size_components() - usize::from(lookup.sampler.array) =>
                {
                    whole(4)
                }
                TexOp::Txs => {
                    let size = if lookup.sampler.dim == Dim::Cube {
                        texture.size[0]
                    } else {
                        texture.size[lane.min(2)]
                    };
                    whole((u64::from(size) >> (lookup.first(Lod).0 as u64).min(31)).max(1))
                }
                TexOp::QueryLevels => whole(LEVELS),
                TexOp::TextureSamples => whole(4),
                TexOp::SamplesIdentical => whole(0),
                TexOp::Lod => Scalar::rounded(level.0, shape.bits, level.1),
                TexOp::Other(name) if name.as_str().starts_with("lod_bias") => whole(0),
                _ => {
                    let Real(texel, error) =
                        lookup.texel(tex, lane, (phase, size, level), self.clamps);
                    match (is_float, texel * 100.0) {
                        (true, _) => Scalar::rounded(texel, shape.bits, error),
                        (_, scaled)
                            if (scaled - scaled.round()).abs() < error * 100.0
                                || !error.is_finite() =>
                        {
                            whole(scaled as u64).as_unstable()
                        }
                        (_, scaled) => whole(scaled as u64),
                    }
                }
            };
            current.results.push(result.depending_on(doubts));
        }
        if matches!(tex.op, TexOp::Other(_)) || tex.flags.contains(crate::ir::TexFlags::SPARSE) {
            self.outcome.approximated.get_or_insert(tex.op.name());
        }
    }

    /// The sources, and a scalar that is undefined or unstable if one that is no float is.
    fn lookup(&self, tex: &Tex, current: &Current) -> (Lookup, Scalar) {
        let (mut sources, mut doubts) = (SmallVec::new(), Scalar::ZERO);
        let mut declared = None;
        for (&role, operand) in tex.roles.iter().zip(current.operands) {
            if let Some(Pointer { path, .. }) = Pointer::of(operand.lanes[0]) {
                let path = &self.spellings.paths[path];
                declared = declared.or(path.ty.sampler());
                doubts = if path.in_bounds { doubts } else { doubts.as_undefined() };
            }
            let typed_as =
                if matches!(role, Role::Backend1 | Role::Backend2) { Role::Coord } else { role };
            let is_float = tex_source_type(tex.op, typed_as) == Base::Float;
            let reals = operand.lanes.iter().map(|&scalar| {
                let value = to_float(scalar.bits, operand.size);
                let error = if is_float && value.is_finite() { 0.0 } else { scalar.error };
                doubts = doubts.depending_on(Scalar { error, ..scalar });
                doubts =
                    if is_float && !value.is_finite() { doubts.as_undefined() } else { doubts };
                if is_float {
                    Real(value, scalar.error.into())
                } else {
                    Real(sign_extend(scalar.bits, operand.size) as f64, 0.0)
                }
            });
            sources.push((role, reals.collect()));
        }
        let function = &self.program.shader.functions[current.site.function];
        let at_unit = || variable_at(self.programs, tex.texture?.into(), false)?.0.ty.sampler();
        let width = coordinate_source(tex).map_or(2, |source| current.operands[source].lanes.len());
        let guess = Sampler {
            dim: [Dim::One, Dim::Two, Dim::Three][width.clamp(1, 3) - 1],
            array: width > 3,
            shadow: false,
        };
        let known = self.program.shader.sampler_of(function, current.instr).or(declared);
        let by_unit = || at_unit().filter(|_| !tex.roles.contains(&Role::TextureHandle));
        let mut lookup = Lookup { sources, sampler: known.or_else(by_unit).unwrap_or(guess) };
        lookup.unpack(tex);
        (lookup, doubts)
    }
}

impl Lookup {
    fn get(&self, role: Role) -> &[Real] {
        self.sources.iter().find(|source| source.0 == role).map_or(&[], |source| &source.1)
    }

    fn first(&self, role: Role) -> Real {
        self.get(role).first().copied().unwrap_or_default()
    }

    /// TGSI takes the coordinates, the comparator and the level in fixed lanes of two vectors.
    fn unpack(&mut self, tex: &Tex) {
        let packed: Reals = [Role::Backend1, Role::Backend2]
            .iter()
            .flat_map(|&role| self.get(role))
            .copied()
            .collect();
        if packed.is_empty() || !self.get(Role::Coord).is_empty() {
            return;
        }
        self.sources.retain(|source| !matches!(source.0, Role::Backend1 | Role::Backend2));
        let count =
            (self.sampler.dim.coordinates() + usize::from(self.sampler.array)).min(packed.len());
        self.sources.push((Role::Coord, packed[..count].into()));
        let compares = self.sampler.shadow && tex.op.uses_sampler() && tex.op != TexOp::Lod;
        let mut next = count.max(2);
        if let Some(&comparator) = packed.get(next).filter(|_| compares) {
            self.sources.push((Role::Comparator, [comparator][..].into()));
            next += 1;
        }
        let roles = match tex.op {
            TexOp::Txb => [Role::Bias, Role::Projector],
            TexOp::Txl | TexOp::Txf => [Role::Lod, Role::Projector],
            TexOp::TxfMs => [Role::MsIndex, Role::Backend2],
            _ => [Role::Projector, Role::Backend2],
        };
        for (role, &value) in roles.into_iter().zip(packed.iter().skip(next.max(3))) {
            let role = if self.get(role).is_empty() { role } else { Role::Backend2 };
            self.sources.push((role, [value][..].into()));
        }
    }

    /// What one unit of each coordinate is, in texels.
    fn size(&self, texture: &Resource) -> [f64; 3] {
        match self.sampler.dim {
            Dim::Cube => [texture.size[0].into(); 3],
            _ => texture.size.map(f64::from),
        }
    }

    fn level(&self, gradients: [Reals; 2], size: [f64; 3]) -> Real {
        let scale =
            |axis: usize| if self.sampler.dim == Dim::Rect { 1.0 } else { size[axis.min(2)] };
        let length = |part: fn(&Real) -> f64| {
            let lengths = gradients.iter().map(|g| {
                g.iter().enumerate().map(|(axis, d)| (part(d) * scale(axis)).powi(2)).sum::<f64>()
            });
            lengths.fold(0.0, f64::max).sqrt()
        };
        let (rate, error) = (length(|d| d.0), length(|d| d.1));
        let (lod, bias, least) =
            (self.first(Role::Lod), self.first(Role::Bias), self.first(Role::MinLod));
        let level = (rate.max(1.0).log2() + lod.0 + bias.0).max(least.0).max(0.0);
        Real(
            level.min(16.0),
            2.0 * error + lod.1 + bias.1 + least.1 + if rate > 1.0 { 1e-5 } else { 0.0 },
        )
    }

    fn texel(
        &self,
        tex: &Tex,
        lane: usize,
        (phase, size, level): (u64, [f64; 3], Real),
        clamps: bool,
    ) -> Real {
        let (dim, coordinates) = (self.sampler.dim, self.get(Role::Coord));
        let axes = dim.coordinates().min(coordinates.len());
        let largest = |a: Real, b: &Real| {
            if b.0.abs() > a.0 { Real(b.0.abs(), a.1.max(b.1)) } else { Real(a.0, a.1.max(b.1)) }
        };
        let projector = self.get(Role::Projector).first().copied();
        let divided = |x: Real, by: Option<Real>| match by {
            Some(by) if by.0.abs() <= 2.0 * by.1 => Real(0.0, f64::INFINITY),
            Some(by) => Real(
                x.0 / by.0,
                2.0 * (x.1 + (x.0 / by.0).abs() * by.1) / by.0.abs() + (x.0 / by.0).abs() * 1e-6,
            ),
            None => x,
        };
        let divisor = if dim == Dim::Cube {
            Some(coordinates[..axes].iter().fold(Real(0.0, 0.0), largest))
        } else {
            projector
        };
        let clamped = |x: Real, most: f64| if clamps { Real(x.0.clamp(0.0, most), x.1) } else { x };
        // A gather is a fetch of each of four texels around the position.
        let (channel, corner) = match (tex.op, tex.gather_offsets) {
            (TexOp::Tg4, Some(offsets)) => {
                (tex.gather_component.unwrap_or(0), offsets[lane % 4].map(f64::from))
            }
            (TexOp::Tg4, None) => (
                tex.gather_component.unwrap_or(0),
                [[0.0, 1.0], [1.0, 1.0], [1.0, 0.0], [0.0, 0.0]][lane % 4],
            ),
            _ if !self.get(Role::Comparator).is_empty() => (0, [0.0; 2]),
            _ => (lane as u32, [0.0; 2]),
        };
        let (mut angle, mut error) = ((hash((phase, channel)) % 628) as f64 / 100.0, 1e-6);
        let mut add = |Real(value, bound): Real, rate: f64| {
            (angle, error) = (angle + value * rate, error + bound * rate)
        };
        for (axis, &coordinate) in coordinates[..axes].iter().enumerate() {
            let offset = self.get(Role::Offset).get(axis).map_or(0.0, |offset| offset.0)
                + corner.get(axis).unwrap_or(&0.0);
            let (rate, texel_size) = ([0.173, 0.061, 0.29][axis], level.0.exp2());
            match (tex.op.uses_sampler(), dim) {
                (false, _) => add(Real(coordinate.0 + 0.5, 0.0), rate * texel_size),
                (true, Dim::Rect) => add(clamped(divided(coordinate, divisor), size[axis]), rate),
                (true, _) => add(clamped(divided(coordinate, divisor), 1.0), rate * size[axis]),
            }
            add(Real(offset, offset.abs() * level.1), rate * texel_size);
        }
        for layer in &coordinates[axes..] {
            let is_near_tie = layer.1 > 0.0 && (layer.0 - layer.0.floor() - 0.5).abs() <= layer.1;
            add(
                Real(layer.0.round_ties_even(), if is_near_tie { f64::INFINITY } else { 0.0 }),
                0.83,
            );
        }
        add(level, 0.47);
        add(
            clamped(
                divided(
                    self.first(Role::Comparator),
                    projector.filter(|_| !self.get(Role::Comparator).is_empty()),
                ),
                1.0,
            ),
            1.9,
        );
        let others = self.sources.iter().filter(|source| {
            matches!(source.0, Role::MsIndex | Role::Backend1 | Role::Backend2 | Role::Other(_))
        });
        others.flat_map(|source| &source.1).for_each(|&value| add(value, 0.71));
        Real(0.5 + 0.45 * angle.sin(), error)
    }
}
