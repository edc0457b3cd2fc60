//! Runs derefs and copies.
//!
//! A pointer is a path through a type, in which array indices are left open, and the number of the
//! element that those indices select. Only the number differs from lane to lane.

use super::Machine;
use crate::interp::decode::Operation;
use crate::interp::state::{
    Address, AddressForm, End, Lane, Path, PathId, PathStep, Paths, Pointer,
};
use crate::interp::values::{Marks, Purpose, Scalar, bits_and_taint};
use crate::interp::world::{Area, Object, ObjectId, Root, Segment, SlotVariant, SystemValue};
use crate::ir::{ArrayIndex, Deref, Link, Mode, Numeric, Type, VarId, sign_extend};
use std::sync::Arc;

/// Two types can print alike, so a struct may seem to contain itself.
const MAX_DEPTH: usize = 32;

impl Machine<'_> {
    pub(super) fn deref(&mut self, operation: &Operation, active: &[Lane]) {
        let Some(deref) = self.program.instr(operation).deref() else { return };
        let result = operation.results[0];
        if let Link::Var(id) = deref.link {
            let pointer = Pointer { path: self.variable_path(id), element: 0 }.scalar();
            return active.iter().for_each(|&lane| self.set(result, lane, pointer));
        }
        let mut last: Option<(PathId, Option<PathId>)> = None;
        for &lane in active {
            let parent = self.get(operation.operands[0][0], lane);
            let (index, doubts) = match (&deref.link, operation.operands.get(1)) {
                (
                    Link::Array(ArrayIndex::Literal(n)) | Link::PtrAsArray(ArrayIndex::Literal(n)),
                    _,
                ) => (*n, Scalar::ZERO),
                (_, Some(index)) => {
                    let scalar = self.get(index[0], lane);
                    (sign_extend(scalar.bits, self.program.size(index[0])), scalar)
                }
                _ => (0, Scalar::ZERO),
            };
            let pointer = match Pointer::of(parent) {
                Some(at) => {
                    if last.is_none_or(|(path, _)| path != at.path) {
                        last = Some((at.path, self.next_path(at.path, deref)));
                    }
                    self.follow(at, last.and_then(|last| last.1), deref, index)
                }
                None => {
                    let parts =
                        operation.operands[0].iter().map(|&register| self.get(register, lane));
                    let (bits, doubts) = bits_and_taint(parts);
                    self.cast(
                        Root::Cast(deref.mode, bits, deref.ty.uncounted()),
                        deref.mode,
                        &deref.ty,
                    )
                    .depending_on(doubts)
                }
            };
            self.set(result, lane, pointer.depending_on(parent).depending_on(doubts));
        }
    }

    pub(super) fn outside_pointer(
        &mut self,
        operation: &Operation,
        (mode, ty): &(Mode, Type),
        active: &[Lane],
    ) {
        let root = Root::of_excerpt(&self.program.instr(operation).name(), *mode);
        let pointer = self.cast(root, *mode, ty);
        active.iter().for_each(|&lane| self.set(operation.results[0], lane, pointer));
    }

    fn variable_path(&mut self, id: VarId) -> PathId {
        if let Some(&path) = self.state.paths.variables.get(&id) {
            return path;
        }
        let variable = &self.program.shader.variables[id];
        let mut path =
            Path::new(self.binding.root(self.side, id), Some(id), variable.mode, &variable.ty);
        path.slots = self.binding.slots_of(variable).map(Arc::new);
        path.interpolation = self.binding.interpolation(variable);
        let path = self.state.paths.table.push(path);
        self.state.paths.variables.insert(id, path);
        path
    }

    /// Gives nothing where the deref sees the memory as another type.
    fn next_path(&mut self, parent: PathId, deref: &Deref) -> Option<PathId> {
        let paths = &mut self.state.paths;
        match &deref.link {
            Link::Member(name) => {
                Some(paths.child(parent, PathStep::Member(name.clone()), Some(&deref.ty)))
            }
            Link::Array(ArrayIndex::Wildcard) => {
                Some(paths.child(parent, PathStep::Wildcard, None))
            }
            Link::Array(_) => Some(paths.child(parent, PathStep::Element, None)),
            Link::PtrAsArray(_) => Some(parent),
            _ => paths.table[parent].fits(&deref.ty).then_some(parent),
        }
    }

    fn follow(&mut self, at: Pointer, next: Option<PathId>, deref: &Deref, index: i64) -> Scalar {
        match (&deref.link, next) {
            (Link::Array(_), Some(child)) => self.state.paths.element(at, child, index).scalar(),
            (Link::PtrAsArray(_), _) if at.is_in_bounds() => {
                Pointer { element: at.element.wrapping_add(index as u64), ..at }.scalar()
            }
            (_, Some(path)) => Pointer { path, ..at }.scalar(),
            // Memory that is reached as two types is not known to be the same.
            (_, None) => {
                let root =
                    Root::Reinterpreted(self.object_of(at.path), at.element, deref.ty.uncounted());
                self.cast(root, deref.mode, &deref.ty) | Marks::UNPAIRED
            }
        }
    }

    fn cast(&mut self, root: Root, mode: Mode, ty: &Type) -> Scalar {
        let Paths { table, casts, .. } = &mut self.state.paths;
        let new = |root: &Root| table.push(Path::new(root.clone(), None, mode, ty));
        Pointer { path: *casts.entry(root).or_insert_with_key(new), element: 0 }.scalar()
    }

    pub(super) fn object_of(&mut self, id: PathId) -> ObjectId {
        let path = &self.state.paths.table[id];
        if let Some(object) = path.object {
            return object;
        }
        let variable = path.variable.map(|id| &self.program.shader.variables[id]);
        let object = match variable {
            Some(variable) if variable.mode == Mode::System => {
                let location =
                    variable.location().and_then(|location| location.strip_prefix("SYSTEM_VALUE_"));
                let value =
                    SystemValue::of(&location.map_or(variable.name.to_string(), str::to_lowercase));
                self.world.object(Object::System(self.binding.stage, value), Area::System)
            }
            _ => {
                let (mut root, mut segments) = (path.root.clone(), path.segments.clone());
                // A member of a block that has no name is the variable that it will be split into.
                if let (Root::Named { name, twin, .. }, Some(Segment::Member(member))) =
                    (&mut root, segments.first())
                    && name.is_empty()
                {
                    (*name, *twin) = (smol_str::format_smolstr!(".{member}"), 0);
                    segments.remove(0);
                }
                let contents = (self.binding.area(path.mode, &path.ty), path.vector());
                self.binding.typed(self.world, (root, segments), contents, variable)
            }
        };
        if let Some(owner) = variable.and_then(|variable| variable.owner) {
            self.state.storage.locals.push((owner, object));
        }
        self.state.paths.table[id].object = Some(object);
        object
    }

    pub(super) fn pointer_address(&mut self, scalar: Scalar) -> Address {
        let Some(at) = Pointer::of(scalar).filter(|at| at.is_in_bounds()) else {
            return Address::nowhere();
        };
        let object = self.object_of(at.path);
        let path = &self.state.paths.table[at.path];
        let Some(numeric) = path.vector() else { return Address::nowhere() };
        let index = if path.is_component { at.element } else { at.element * 16 };
        let address = |index, form| Address { object, index, form, base: Some(numeric.base) };
        match &path.slots {
            _ if path.mode == Mode::System => {
                address(index / 16 * u64::from(numeric.rows) + index % 16, AddressForm::System)
            }
            None => address(index, AddressForm::Components),
            Some(layout) => {
                let (vertex, word) = layout.word(index / 16, index % 16);
                let (output, is_wide) = (path.mode == Mode::ShaderOut, numeric.bits == 64);
                let has_own_name = !layout.variable.name.contains('#') && !is_wide;
                let slots = self.slots_address(
                    output,
                    SlotVariant::Usual,
                    vertex,
                    word,
                    Some(numeric.base),
                );
                for component in (0..u64::from(numeric.rows) - index % 16).filter(|_| has_own_name)
                {
                    let cell = self.slot_cell(slots, component, numeric.bits, Purpose::Unknown);
                    self.world.alias(cell.place, (object, index + component));
                }
                slots
            }
        }
    }

    /// Copies vector by vector. A struct member that no deref names cannot be observed.
    pub(super) fn copy(&mut self, operation: &Operation, active: &[Lane]) {
        let mut stopped = Vec::new();
        for &lane in active.iter() {
            let [to, from] = [0, 1].map(|source| self.get(operation.operands[source][0], lane));
            self.decide(lane, to);
            let (Some(target), Some(source)) = (Pointer::of(to), Pointer::of(from)) else {
                self.outcome(lane).end =
                    End::Obstacle("a copy through a plain address is not modelled".into());
                continue;
            };
            let mut pending = vec![([target, source], 0)];
            stopped.clear();
            stopped.push(lane);
            while let Some((ends, filled)) = pending.pop().filter(|_| !stopped.is_empty()) {
                let count = pending.len();
                match self.parts(ends, filled, &mut pending) {
                    Some(numeric) => {
                        self.copy_vector(lane, ends.map(Pointer::scalar), numeric, from)
                    }
                    None => pending[count..].reverse(),
                }
                self.spend(1 + pending.len() - count, &mut stopped);
            }
        }
    }

    /// Adds the parts of a copy, of which `filled` wildcards are settled, unless it is of a vector.
    fn parts(
        &mut self,
        ends: [Pointer; 2],
        filled: usize,
        parts: &mut Vec<([Pointer; 2], usize)>,
    ) -> Option<Numeric> {
        const MAX_PARTS: u32 = 1 << 19;
        let paths = &mut self.state.paths;
        let wildcards = ends.map(|end| paths.table[end.path].wildcards.get(filled).copied());
        let path = &paths.table[ends[0].path];
        if let [Some((length, to_stride)), Some((_, from_stride))] = wildcards {
            for index in 0..u64::from(length.min(MAX_PARTS)) {
                let moved = |end: Pointer, stride: u64| Pointer {
                    element: end.element.saturating_add(index.saturating_mul(stride)),
                    ..end
                };
                parts.push(([moved(ends[0], to_stride), moved(ends[1], from_stride)], filled + 1));
            }
        } else if let Some(numeric) = path.vector() {
            return Some(Numeric {
                rows: if path.is_component { 1 } else { numeric.rows },
                ..numeric
            });
        } else if let Some(length) = path.length() {
            let children = ends.map(|end| paths.child(end.path, PathStep::Element, None));
            for index in 0..length.min(MAX_PARTS) {
                parts.push((
                    [0, 1].map(|end| paths.element(ends[end], children[end], index.into())),
                    filled,
                ));
            }
        } else if path.segments.len() < MAX_DEPTH {
            // The counter of an array does not say which of the structs of a name it holds.
            let members = &self.binding.members;
            let members = members.get(&path.ty.name).or(members.get(&path.ty.uncounted().name));
            for (name, ty) in members.into_iter().flatten() {
                let member = |end: Pointer| Pointer {
                    path: paths.child(end.path, PathStep::Member(name.clone()), Some(ty)),
                    ..end
                };
                parts.push((ends.map(member), filled));
            }
        }
        None
    }

    fn copy_vector(
        &mut self,
        lane: Lane,
        [to, from]: [Scalar; 2],
        numeric: Numeric,
        doubts: Scalar,
    ) {
        let (target, source) = (self.pointer_address(to), self.pointer_address(from));
        let (purpose, point) =
            (Purpose::of(Some(numeric.base)), self.variable_point(from, None, lane));
        for component in 0..u64::from(numeric.rows) {
            let value = self
                .load(lane, source, component, numeric.bits, purpose, point)
                .depending_on(doubts);
            self.trace_copy(lane, value);
            self.store(lane, target, component, numeric.bits, value);
        }
    }
}
