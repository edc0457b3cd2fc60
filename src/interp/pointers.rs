//! Runs derefs and copies.
//!
//! A pointer is a path through a type, in which array indices are left open, and the number of the
//! element that those indices select. Only the number differs from lane to lane.

use super::action::{Interpolation, Variant};
use super::addresses::{Address, Form};
use super::excerpt;
use super::layout::Layout;
use super::machine::Machine;
use super::outcome::End;
use super::program::{Operation, Purpose};
use super::registers::Lane;
use super::scalar::{Marks, Scalar};
use super::system::SystemValue;
use super::world::{Area, Bits, Object, ObjectId, Root, Segment};
use crate::ir::{
    ArrayIndex, Base, Deref, Id, Link, Mode, Numeric, Table, Type, VarId, ids, mask, sign_extend,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use smol_str::SmolStr;
use std::sync::Arc;

ids!(pub(super) PathId);

const MAX_PATHS: usize = 1 << 18;

/// The room that an array of unknown length is given inside another array.
const UNSIZED: u32 = u32::MAX;

/// Two types can print alike, so a struct may seem to contain itself.
const MAX_DEPTH: usize = 32;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Pointer {
    pub path: PathId,
    pub element: u64,
}

pub(super) struct Path {
    root: Root,
    pub variable: Option<VarId>,
    mode: Mode,
    segments: SmallVec<[Segment; 2]>,
    pub ty: Type,
    /// What lies inside the type's arrays; a column once the path has chosen one.
    numeric: Option<Numeric>,
    /// It ends at one component of a vector, which the element's last four bits give.
    is_component: bool,
    /// The length of each wildcard's array, and how many elements apart its elements are.
    wildcards: SmallVec<[(u32, u64); 1]>,
    pub slots: Option<Arc<Layout>>,
    /// For a fragment's input that is not flat.
    pub interpolation: Option<Interpolation>,
    object: Option<ObjectId>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Step {
    Element,
    Wildcard,
    Member(SmolStr),
}

#[derive(Default)]
pub(super) struct Paths {
    pub table: Table<PathId, Path>,
    variables: FxHashMap<VarId, PathId>,
    casts: FxHashMap<Root, PathId>,
    children: FxHashMap<(PathId, Step), PathId>,
}

impl Pointer {
    /// The element of a pointer that has left its array.
    const NOWHERE: u64 = (1 << 44) - 1;

    pub fn of(scalar: Scalar) -> Option<Self> {
        let pointer = Self {
            path: PathId::new((scalar.bits >> 44) as usize),
            element: scalar.bits & Self::NOWHERE,
        };
        scalar.has(Marks::POINTER).then_some(pointer)
    }

    fn scalar(self) -> Scalar {
        Scalar::new((self.path.index() as u64) << 44 | self.element.min(Self::NOWHERE))
            | Marks::POINTER
    }

    pub fn is_in_bounds(self) -> bool {
        self.element < Self::NOWHERE
    }
}

impl Path {
    fn new(root: Root, variable: Option<VarId>, mode: Mode, ty: &Type) -> Self {
        let (segments, wildcards) = (SmallVec::new(), SmallVec::new());
        let (ty, numeric) = (ty.clone(), ty.numeric());
        Self {
            root,
            variable,
            mode,
            segments,
            ty,
            numeric,
            is_component: false,
            wildcards,
            slots: None,
            interpolation: None,
            object: None,
        }
    }

    /// How many elements, columns or components it has; 0 for an array of unknown length.
    fn length(&self) -> Option<u32> {
        let of_numeric = |n: Numeric| u32::from(if n.columns > 1 { n.columns } else { n.rows });
        self.ty.lengths.first().copied().or(self.numeric.map(of_numeric))
    }

    /// Its type, if it ends at a vector, a counter, or a sampler that is loaded as a handle.
    pub fn vector(&self) -> Option<Numeric> {
        let number = |bits| Numeric { base: Base::Uint, bits, rows: 1, columns: 1 };
        match self.numeric {
            _ if !self.ty.lengths.is_empty() => None,
            Some(numeric) => (numeric.columns == 1).then_some(numeric),
            None if self.ty.name == "atomic_uint" => Some(number(32)),
            None => self.ty.sampler().map(|_| number(64)),
        }
    }

    /// A cast that keeps the shape and the size of the components reads the same bits.
    fn fits(&self, ty: &Type) -> bool {
        let shape = |n: Numeric| (n.bits, if self.is_component { 1 } else { n.rows }, n.columns);
        self.ty.lengths == ty.lengths
            && match (self.numeric, ty.numeric()) {
                (Some(own), Some(other)) => shape(own) == (other.bits, other.rows, other.columns),
                _ => self.ty.uncounted() == ty.uncounted() || self.ty.sampler().is_some(),
            }
    }
}

impl Paths {
    pub fn is_full(&self) -> bool {
        self.table.len() > MAX_PATHS
    }

    /// A member's type has to be given, since only derefs show it.
    fn child(&mut self, parent: PathId, step: Step, member: Option<&Type>) -> PathId {
        *self.children.entry((parent, step)).or_insert_with_key(|(_, step)| {
            let parent = &self.table[parent];
            let mut path = Path {
                root: parent.root.clone(),
                segments: parent.segments.clone(),
                ty: parent.ty.clone(),
                wildcards: parent.wildcards.clone(),
                slots: parent.slots.clone(),
                object: None,
                ..*parent
            };
            let length = path.length().filter(|&length| length > 0).unwrap_or(UNSIZED);
            let is_outermost =
                path.segments.iter().all(|segment| matches!(segment, Segment::Member(_)));
            let elements = Segment::Elements(if is_outermost { 0 } else { length });
            match (step, member, &mut path.numeric) {
                (Step::Member(name), Some(ty), _) => {
                    (path.ty, path.numeric) = (ty.clone(), ty.numeric());
                    path.segments.push(Segment::Member(name.clone()));
                    return self.table.push(path);
                }
                _ if !path.ty.lengths.is_empty() => drop(path.ty.lengths.remove(0)),
                (.., Some(numeric)) if numeric.columns > 1 => numeric.columns = 1,
                _ => {
                    path.is_component = true;
                    return self.table.push(path);
                }
            }
            path.segments.push(elements);
            path.wildcards
                .iter_mut()
                .for_each(|(_, stride)| *stride = stride.saturating_mul(length.into()));
            if *step == Step::Wildcard {
                path.wildcards.push((if length == UNSIZED { 0 } else { length }, 1));
            }
            self.table.push(path)
        })
    }

    /// An element of what a pointer points to, where `child` is the path to its elements.
    #[inline]
    fn element(&self, at: Pointer, child: PathId, index: i64) -> Pointer {
        let length = u64::from(self.table[at.path].length().unwrap_or(0));
        let stride = match length {
            _ if self.table[child].is_component => 16,
            0 => UNSIZED.into(),
            _ => length,
        };
        let index = if length == 0 { index as u64 & mask(32) } else { index as u64 };
        let is_inside = at.is_in_bounds()
            && (index < length || length == 0)
            && !self.table[at.path].is_component;
        let element = if is_inside {
            at.element.saturating_mul(stride).saturating_add(index)
        } else {
            Pointer::NOWHERE
        };
        Pointer { path: child, element }
    }
}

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
                    let (bits, doubts) = identity(parts);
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
        let root = excerpt::root(&self.program.instr(operation).name(), *mode);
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
                Some(paths.child(parent, Step::Member(name.clone()), Some(&deref.ty)))
            }
            Link::Array(ArrayIndex::Wildcard) => Some(paths.child(parent, Step::Wildcard, None)),
            Link::Array(_) => Some(paths.child(parent, Step::Element, None)),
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
                address(index / 16 * u64::from(numeric.rows) + index % 16, Form::System)
            }
            None => address(index, Form::Components),
            Some(layout) => {
                let (vertex, word) = layout.word(index / 16, index % 16);
                let (output, is_wide) = (path.mode == Mode::ShaderOut, numeric.bits == 64);
                let has_own_name = !layout.variable.name.contains('#') && !is_wide;
                let slots =
                    self.slots_address(output, Variant::Usual, vertex, word, Some(numeric.base));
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
            let children = ends.map(|end| paths.child(end.path, Step::Element, None));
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
                    path: paths.child(end.path, Step::Member(name.clone()), Some(ty)),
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

/// The bits of some scalars, and a scalar with the doubts of all of them.
pub(super) fn identity(scalars: impl Iterator<Item = Scalar>) -> (Bits, Scalar) {
    let (mut bits, mut doubts) = (Bits::new(), Scalar::ZERO);
    for scalar in scalars {
        bits.push(scalar.bits);
        doubts = doubts.depending_on(scalar);
    }
    (bits, doubts)
}
