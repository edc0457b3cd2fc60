//! Runs derefs and copies.

use super::Machine;
use crate::interp::decode::Operation;
use crate::interp::state::{
    Address, AddressForm, End, Lane, Path, PathId, PathStep, Paths, Pointer,
};
use crate::interp::values::{Marks, Purpose, Scalar, bits_and_taint};
use crate::interp::world::{
    Alias, Area, Object, ObjectId, Root, Segment, SlotVariant, SystemValue, VECTOR_STRIDE,
};
use crate::ir::{ArrayIndex, Deref, Link, Mode, Numeric, Type, VarId, sign_extend};
use smol_str::format_smolstr;
use std::sync::Arc;

/// Two types can print alike, so a struct may seem to contain itself.
const MAX_DEPTH: usize = 32;

/// The most parts that a copy takes of one array.
const MAX_PARTS: u32 = 1 << 19;

/// A part of a `copy_deref` that is still to be done.
#[derive(Clone, Copy)]
struct PendingCopy {
    /// The target, and then the source.
    ends: [Pointer; 2],
    /// How many of their wildcards have been replaced by indices.
    filled: usize,
}

impl Machine<'_> {
    pub(super) fn deref(&mut self, operation: &Operation, active: &[Lane]) {
        let Some(deref) = self.program.instr(operation).deref() else { return };
        let result = operation.results[0];
        if let Link::Var(id) = deref.link {
            let pointer = Pointer { path: self.variable_path(id), element: 0 }.scalar();
            for &lane in active {
                self.set(result, lane, pointer);
            }
            return;
        }
        // The previous lane's parent path, and the path that the deref leads to from there.
        let mut last: Option<(PathId, Option<PathId>)> = None;
        for &lane in active {
            let parent = self.get(operation.operands[0][0], lane);
            let (index, taint) = match (&deref.link, operation.operands.get(1)) {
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
                Some(parent) => {
                    let next = match last {
                        Some((path, next)) if path == parent.path => next,
                        _ => self.next_path(parent.path, deref),
                    };
                    last = Some((parent.path, next));
                    self.follow(parent, next, deref, index)
                }
                None => {
                    let parts =
                        operation.operands[0].iter().map(|&register| self.get(register, lane));
                    let (bits, taint) = bits_and_taint(parts);
                    let root = Root::Cast(deref.mode, bits, deref.ty.uncounted());
                    self.cast(root, deref.mode, &deref.ty).depending_on(taint)
                }
            };
            self.set(result, lane, pointer.depending_on(parent).depending_on(taint));
        }
    }

    pub(super) fn excerpt_pointer(
        &mut self,
        operation: &Operation,
        (mode, ty): &(Mode, Type),
        active: &[Lane],
    ) {
        let root = Root::of_excerpt(&self.program.instr(operation).name(), *mode);
        let pointer = self.cast(root, *mode, ty);
        for &lane in active {
            self.set(operation.results[0], lane, pointer);
        }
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

    /// The path that a deref leads to. Gives nothing where the deref sees the memory as another
    /// type.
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

    fn follow(
        &mut self,
        pointer: Pointer,
        next: Option<PathId>,
        deref: &Deref,
        index: i64,
    ) -> Scalar {
        match (&deref.link, next) {
            (Link::Array(_), Some(child)) => {
                self.state.paths.element(pointer, child, index).scalar()
            }
            (Link::PtrAsArray(_), _) if pointer.is_in_bounds() => {
                Pointer { element: pointer.element.wrapping_add(index as u64), ..pointer }.scalar()
            }
            (_, Some(path)) => Pointer { path, ..pointer }.scalar(),
            // Memory that is reached as two types is not known to be the same.
            (_, None) => {
                let root = Root::Reinterpreted(
                    self.object_of(pointer.path),
                    pointer.element,
                    deref.ty.uncounted(),
                );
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
                let mut root = path.root.clone();
                let mut segments = path.segments.clone();
                // A member of a block that has no name is the variable that it will be split into.
                if let (Root::Named { name, ordinal, .. }, Some(Segment::Member(member))) =
                    (&mut root, segments.first())
                    && name.is_empty()
                {
                    *name = format_smolstr!(".{member}");
                    *ordinal = 0;
                    segments.remove(0);
                }
                let area = self.binding.area(path.mode, &path.ty);
                self.binding.typed_object(self.world, root, segments, area, path.vector(), variable)
            }
        };
        if let Some(owner) = variable.and_then(|variable| variable.owner) {
            self.state.storage.locals.push((owner, object));
        }
        self.state.paths.table[id].object = Some(object);
        object
    }

    pub(super) fn pointer_address(&mut self, scalar: Scalar) -> Address {
        let Some(pointer) = Pointer::of(scalar).filter(|pointer| pointer.is_in_bounds()) else {
            return Address::invalid();
        };
        let object = self.object_of(pointer.path);
        let path = &self.state.paths.table[pointer.path];
        let Some(numeric) = path.vector() else { return Address::invalid() };
        let index =
            if path.is_component { pointer.element } else { pointer.element * VECTOR_STRIDE };
        let vector = index / VECTOR_STRIDE;
        let first = index % VECTOR_STRIDE;
        let base = Some(numeric.base);
        if path.mode == Mode::System {
            let index = vector * u64::from(numeric.rows) + first;
            return Address { object, index, form: AddressForm::System, base };
        }
        let Some(layout) = &path.slots else { return Address::of_components(object, index, base) };
        let (vertex, word) = layout.word(vector, first);
        let output = path.mode == Mode::ShaderOut;
        let lends_name = !layout.variable.name.contains('#') && numeric.bits != 64;
        let address = self.slots_address(output, SlotVariant::Usual, vertex, word, base);
        if lends_name {
            for component in 0..u64::from(numeric.rows) - first {
                let cell = self.slot_cell(address, component, numeric.bits, Purpose::Unknown);
                self.world.alias(cell.place, Alias { object, index: index + component });
            }
        }
        address
    }

    /// Copies vector by vector. A struct member that no deref names cannot be observed.
    pub(super) fn copy(&mut self, operation: &Operation, active: &[Lane]) {
        let mut running = Vec::new();
        for &lane in active.iter() {
            let [to, from] = [0, 1].map(|source| self.get(operation.operands[source][0], lane));
            self.note_control_dependence(lane, to);
            let (Some(target), Some(source)) = (Pointer::of(to), Pointer::of(from)) else {
                self.outcome(lane).end =
                    End::Obstacle("a copy through a plain address is not modelled".into());
                continue;
            };
            let mut pending = vec![PendingCopy { ends: [target, source], filled: 0 }];
            // The lane leaves this list once its trial may not go on.
            running.clear();
            running.push(lane);
            while !running.is_empty()
                && let Some(copy) = pending.pop()
            {
                let count = pending.len();
                match self.split_copy(copy, &mut pending) {
                    Some(numeric) => {
                        self.copy_vector(lane, copy.ends.map(Pointer::scalar), numeric, from)
                    }
                    None => pending[count..].reverse(),
                }
                self.charge_steps(1 + pending.len() - count, &mut running);
            }
        }
    }

    /// Adds the parts of a copy to `parts`. A copy of one vector has none, and gives its type
    /// instead.
    fn split_copy(
        &mut self,
        PendingCopy { ends, filled }: PendingCopy,
        parts: &mut Vec<PendingCopy>,
    ) -> Option<Numeric> {
        let paths = &mut self.state.paths;
        let wildcards = ends.map(|end| paths.table[end.path].wildcards.get(filled).copied());
        let path = &paths.table[ends[0].path];
        if let [Some(to), Some(from)] = wildcards {
            for index in 0..u64::from(to.length.min(MAX_PARTS)) {
                let moved = |end: Pointer, stride: u64| Pointer {
                    element: end.element.saturating_add(index.saturating_mul(stride)),
                    ..end
                };
                let ends = [moved(ends[0], to.stride), moved(ends[1], from.stride)];
                parts.push(PendingCopy { ends, filled: filled + 1 });
            }
        } else if let Some(numeric) = path.vector() {
            return Some(Numeric {
                rows: if path.is_component { 1 } else { numeric.rows },
                ..numeric
            });
        } else if let Some(length) = path.length() {
            let children = ends.map(|end| paths.child(end.path, PathStep::Element, None));
            for index in 0..length.min(MAX_PARTS) {
                let ends = [0, 1].map(|end| paths.element(ends[end], children[end], index.into()));
                parts.push(PendingCopy { ends, filled });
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
                parts.push(PendingCopy { ends: ends.map(member), filled });
            }
        }
        None
    }

    fn copy_vector(
        &mut self,
        lane: Lane,
        [to, from]: [Scalar; 2],
        numeric: Numeric,
        taint: Scalar,
    ) {
        let target = self.pointer_address(to);
        let source = self.pointer_address(from);
        let purpose = Purpose::of(Some(numeric.base));
        let point = self.variable_point(from, None, lane);
        for component in 0..u64::from(numeric.rows) {
            let value = self
                .load(lane, source, component, numeric.bits, purpose, point)
                .depending_on(taint);
            self.trace_copy(lane, value);
            self.store(lane, target, component, numeric.bits, value);
        }
    }
}
