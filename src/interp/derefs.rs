//! Runs derefs and copies, and finds where a pointer leads.

use super::initializer::Initializer;
use super::interface::Varying;
use super::machine::{Address, Current, Invocation, Machine};
use super::memory::Spot;
use super::outcome::End;
use super::paths::{PathId, Root, Step};
use super::place::{Area, Kind, Name, hash};
use super::scalar::{Marks, Scalar};
use crate::ir::{ArrayIndex, Deref, Id, Link, Mode, Numeric, sign_extend, without_counter};

/// A path, and the call or invocation whose variable it is in.
#[derive(Clone, Copy)]
pub(super) struct Pointer {
    pub path: PathId,
    scope: u32,
}

impl Pointer {
    pub fn of(scalar: Scalar) -> Option<Self> {
        let pointer = Self {
            path: PathId::new(scalar.bits as u32 as usize),
            scope: (scalar.bits >> 32) as u32,
        };
        scalar.marks.contains(Marks::POINTER).then_some(pointer)
    }

    fn scalar(self) -> Scalar {
        Scalar {
            marks: Marks::POINTER,
            ..Scalar::new(self.path.index() as u64 | u64::from(self.scope) << 32)
        }
    }
}

impl Machine<'_> {
    pub(super) fn follow(
        &mut self,
        invocation: &Invocation,
        deref: &Deref,
        current: &Current,
    ) -> Scalar {
        let paths = &mut self.spellings.paths;
        let (parent, index) = (current.scalar(0), current.scalar(1));
        let number = |link| match link {
            ArrayIndex::Literal(number) => number,
            _ => sign_extend(index.bits, current.size(1)),
        };
        let step = |number: i64| Step::Index(number.try_into().unwrap_or(u32::MAX).min(1 << 24));
        let pointer = match (&deref.link, Pointer::of(parent)) {
            (Link::Var(id), _) => {
                let variable = &self.program.shader.variables[*id];
                let scope = match variable.mode {
                    Mode::FunctionTemp => invocation.frame().id,
                    Mode::ShaderTemp => invocation.index as u32,
                    _ => 0,
                };
                return Pointer {
                    path: paths.root(Root::Variable(*id), variable.mode, &variable.ty),
                    scope,
                }
                .scalar();
            }
            (Link::Member(name), Some(at)) => Pointer {
                path: paths.child(at.path, Step::Member(name.clone()), Some(&deref.ty)),
                ..at
            },
            (Link::Array(ArrayIndex::Wildcard), Some(at)) => {
                Pointer { path: paths.child(at.path, Step::Wildcard, None), ..at }
            }
            (Link::Array(link), Some(at)) => {
                Pointer { path: paths.child(at.path, step(number(*link)), None), ..at }
            }
            (Link::PtrAsArray(link), Some(at)) if number(*link) == 0 => at,
            (Link::PtrAsArray(link), Some(at))
                if let Some((array, Step::Index(first))) = paths[at.path].link =>
            {
                let element = number(*link).saturating_add(first.into());
                Pointer { path: paths.child(array, step(element), None), ..at }
            }
            (Link::Cast { .. }, Some(at)) if paths[at.path].has_type(&deref.ty) => at,
            // Memory that is reached in two ways is not known to be the same.
            _ => {
                let sources = current.operands.iter().flat_map(|operand| operand.lanes);
                let keys: Vec<_> = sources.map(|&scalar| self.identity(scalar)).collect();
                self.outcome.approximated.get_or_insert(current.instr.opcode());
                let root = Root::Handle(hash((keys, &deref.ty, &deref.link)));
                Pointer { path: self.spellings.paths.root(root, deref.mode, &deref.ty), scope: 0 }
            }
        };
        current
            .operands
            .iter()
            .flat_map(|o| o.lanes)
            .fold(pointer.scalar(), |p, &source| p.depending_on(source))
    }

    /// A scalar's bits, or for a pointer something that is the same in both snapshots.
    pub(super) fn identity(&self, scalar: Scalar) -> u64 {
        let name = |pointer: Pointer| self.spellings.paths.name(&self.program.shader, pointer.path);
        Pointer::of(scalar).map_or(scalar.bits, |pointer| hash(name(pointer)))
    }

    pub(super) fn spot_of(&mut self, Pointer { path, scope }: Pointer, lane: usize) -> Spot {
        let end = &self.spellings.paths[path];
        let Some(numeric) = end.vector().or(end.as_handle()).filter(|_| end.in_bounds) else {
            return Spot::Nowhere;
        };
        let (path, lane, numeric) = match (end.lane, &end.link) {
            (Some(lane), &Some((vector, _))) => {
                (vector, lane, self.spellings.paths[vector].numeric.unwrap_or(numeric))
            }
            _ => (path, lane, numeric),
        };
        let spot = match self.spellings.spots.get(&(path, lane as u8)) {
            Some(spot) => spot.clone(),
            None => {
                let spot = self.resolve(path, lane, numeric);
                self.spellings.spots.entry((path, lane as u8)).or_insert(spot).clone()
            }
        };
        match spot {
            Spot::Own(Address::Variable { path, lane, .. }, initial) => {
                Spot::Own(Address::Variable { scope, path, lane }, initial)
            }
            other => other,
        }
    }

    fn resolve(&mut self, id: PathId, lane: usize, numeric: Numeric) -> Spot {
        let (shader, paths) = (&self.program.shader, &self.spellings.paths);
        let path = &paths[id];
        let variable =
            if let Root::Variable(id) = path.root { Some(&shader.variables[id]) } else { None };
        let index = path.position.wrapping_mul(numeric.rows.into()).wrapping_add(lane);
        let mut name = paths.name(shader, id);
        // Only its counter tells such a variable from the others that were split off with it.
        if let Some(variable) = variable.filter(|variable| self.interface.is_unshared(variable)) {
            name.replace_range(..without_counter(&variable.name).len(), &variable.name);
        }
        let name = Name::new(name, lane);
        let area = match path.mode {
            Mode::FunctionTemp | Mode::ShaderTemp | Mode::Shared | Mode::TaskPayload => {
                let initializer =
                    self.spellings.initializers.entry(path.root).or_insert_with(|| {
                        Initializer::of(variable?, self.interface.same_initializers)
                    });
                let initial = initializer.as_ref().map(|initializer| {
                    initializer.at(index).resized(numeric.base, numeric.bits.max(32), numeric.bits)
                });
                return Spot::Own(
                    Address::Variable { scope: 0, path: id, lane: lane as u8 },
                    initial,
                );
            }
            Mode::System => {
                let location = variable
                    .and_then(|variable| variable.location()?.strip_prefix("SYSTEM_VALUE_"));
                let name = location.map_or(name.vector.to_string(), str::to_lowercase);
                return Spot::System(name.into(), index);
            }
            Mode::ShaderIn => Area::Input,
            Mode::ShaderOut => Area::Output,
            Mode::Uniform if path.ty.name == "atomic_uint" => Area::Memory,
            Mode::Uniform | Mode::Ubo | Mode::PushConst | Mode::Constant | Mode::Image => {
                Area::Uniform
            }
            _ => Area::Memory,
        };
        let Some(layout) = variable.and_then(|variable| self.interface.unshared_layout(variable))
        else {
            let initial =
                variable.filter(|_| area == Area::Uniform).map(|variable| (variable, index));
            return Spot::Place(self.interface.component((area, name), numeric, initial));
        };
        let indices = paths.indices(id);
        let (vertex, indices) = indices.split_at(usize::from(layout.per_vertex).min(indices.len()));
        let (vertex, word) = (vertex.first().copied(), layout.word(indices, lane));
        let varying = Varying { output: area == Area::Output, vertex, word, variant: 0 };
        let kind = Kind { guessed: numeric.bits == 64, ..Kind::declared(numeric.base, 32) };
        if numeric.bits < 64 && without_counter(&layout.variable.name) == layout.variable.name {
            let cell = self.interface.varying(varying, kind);
            self.interface.places.alias(cell.place, name);
        }
        Spot::Varying(varying, kind)
    }

    /// Copies vector by vector. A struct member that no deref names cannot be observed.
    pub(super) fn copy(
        &mut self,
        invocation: &Invocation,
        current: &mut Current,
    ) -> Result<(), End> {
        let (to, from) = (current.scalar(0), current.scalar(1));
        self.decide(current, to);
        let (Some(target), Some(source)) = (Pointer::of(to), Pointer::of(from)) else {
            return Err(End::Unmodelled("a copy through a plain address is not modelled".into()));
        };
        let (mut pending, point) =
            (vec![[target, source]], self.group.is_quad().then(|| self.point(invocation, current)));
        while let Some(pair) = pending.pop() {
            self.spend(1)?;
            let paths = &mut self.spellings.paths;
            let parts = paths.parts(pair.map(|pointer| pointer.path), &self.interface.members);
            let end = &paths[pair[0].path];
            let Some(numeric) = end.vector().or(end.as_handle()).filter(|_| parts.is_empty())
            else {
                self.spend(parts.len())?;
                let scoped =
                    |paths: [_; 2]| [0, 1].map(|side| Pointer { path: paths[side], ..pair[side] });
                pending.extend(parts.into_iter().rev().map(scoped));
                continue;
            };
            for lane in 0..numeric.rows.into() {
                let spot = self.spot_of(pair[1], lane);
                let value = self.read(invocation, &spot, numeric.bits, point).depending_on(from);
                let spot = self.spot_of(pair[0], lane);
                self.write(invocation, &spot, numeric.bits, value, current);
            }
        }
        Ok(())
    }
}
