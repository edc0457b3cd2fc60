//! Pointers, which are the values of derefs.
//!
//! A pointer is a path through a type, in which array indices are left open, and the number of the
//! element that those indices select. Only the number differs from lane to lane.

use crate::interp::decode::Interpolation;
use crate::interp::setup::Layout;
use crate::interp::values::{Marks, Scalar};
use crate::interp::world::{ObjectId, Root, Segment, VECTOR_STRIDE};
use crate::ir::{Base, Id, Mode, Numeric, Table, Type, VarId, ids, mask};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use smol_str::SmolStr;
use std::sync::Arc;

ids!(pub(crate) PathId);

const MAX_PATHS: usize = 1 << 18;

/// The room that an array of unknown length is given inside another array.
const UNSIZED: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Pointer {
    pub path: PathId,
    pub element: u64,
}

pub(crate) struct Path {
    pub root: Root,
    pub variable: Option<VarId>,
    pub mode: Mode,
    pub segments: SmallVec<[Segment; 2]>,
    pub ty: Type,
    /// What lies inside the type's arrays; a column once the path has chosen one.
    pub numeric: Option<Numeric>,
    /// The path ends at one component of a vector, which the element's last four bits give.
    pub is_component: bool,
    pub wildcards: SmallVec<[Wildcard; 1]>,
    /// The layout through which accesses go, for an input or an output that is known by its slots.
    pub slots: Option<Arc<Layout>>,
    /// For a fragment's input that is not flat.
    pub interpolation: Option<Interpolation>,
    pub object: Option<ObjectId>,
}

/// An array of which a copy takes every element.
#[derive(Clone, Copy)]
pub(crate) struct Wildcard {
    pub length: u32,
    /// How far a pointer's element moves from one of the array's elements to the next.
    pub stride: u64,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum PathStep {
    Element,
    Wildcard,
    Member(SmolStr),
}

#[derive(Default)]
pub(crate) struct Paths {
    pub table: Table<PathId, Path>,
    pub variables: FxHashMap<VarId, PathId>,
    pub casts: FxHashMap<Root, PathId>,
    children: FxHashMap<(PathId, PathStep), PathId>,
}

impl Pointer {
    /// A pointer's scalar has the element in this many bits, and the path above them.
    const ELEMENT_BITS: u32 = 44;

    /// The element of a pointer that has left its array.
    const OUT_OF_BOUNDS: u64 = (1 << Self::ELEMENT_BITS) - 1;

    pub fn of(scalar: Scalar) -> Option<Self> {
        if !scalar.has(Marks::POINTER) {
            return None;
        }
        let path = PathId::new((scalar.bits >> Self::ELEMENT_BITS) as usize);
        Some(Self { path, element: scalar.bits & Self::OUT_OF_BOUNDS })
    }

    pub fn scalar(self) -> Scalar {
        let path = (self.path.index() as u64) << Self::ELEMENT_BITS;
        Scalar::new(path | self.element.min(Self::OUT_OF_BOUNDS)) | Marks::POINTER
    }

    pub fn is_in_bounds(self) -> bool {
        self.element < Self::OUT_OF_BOUNDS
    }
}

impl Path {
    pub fn new(root: Root, variable: Option<VarId>, mode: Mode, ty: &Type) -> Self {
        Self {
            root,
            variable,
            mode,
            segments: SmallVec::new(),
            ty: ty.clone(),
            numeric: ty.numeric(),
            is_component: false,
            wildcards: SmallVec::new(),
            slots: None,
            interpolation: None,
            object: None,
        }
    }

    /// How many elements, columns or components the path's type has; 0 for an array of unknown
    /// length.
    pub fn length(&self) -> Option<u32> {
        let of_numeric = |n: Numeric| u32::from(if n.columns > 1 { n.columns } else { n.rows });
        self.ty.lengths.first().copied().or(self.numeric.map(of_numeric))
    }

    /// The type at the path's end, if that is a vector, a counter, or a sampler that is loaded as a
    /// handle.
    pub fn vector(&self) -> Option<Numeric> {
        let number = |bits| Numeric { base: Base::Uint, bits, rows: 1, columns: 1 };
        match self.numeric {
            _ if !self.ty.lengths.is_empty() => None,
            Some(numeric) => (numeric.columns == 1).then_some(numeric),
            None if self.ty.name == "atomic_uint" => Some(number(32)),
            None => self.ty.sampler().map(|_| number(64)),
        }
    }

    /// Whether a cast to a type reads the same bits, because it keeps the shape and the size of the
    /// components.
    pub fn fits(&self, ty: &Type) -> bool {
        let shape = |n: Numeric| (n.bits, if self.is_component { 1 } else { n.rows }, n.columns);
        self.ty.lengths == ty.lengths
            && match (self.numeric, ty.numeric()) {
                (Some(from), Some(to)) => shape(from) == (to.bits, to.rows, to.columns),
                _ => self.ty.uncounted() == ty.uncounted() || self.ty.sampler().is_some(),
            }
    }

    fn child(&self, step: &PathStep, member_type: Option<&Type>) -> Self {
        let mut path = Self {
            root: self.root.clone(),
            segments: self.segments.clone(),
            ty: self.ty.clone(),
            wildcards: self.wildcards.clone(),
            slots: self.slots.clone(),
            object: None,
            ..*self
        };
        if let (PathStep::Member(name), Some(ty)) = (step, member_type) {
            path.ty = ty.clone();
            path.numeric = ty.numeric();
            path.segments.push(Segment::Member(name.clone()));
            return path;
        }
        if !path.ty.lengths.is_empty() {
            path.ty.lengths.remove(0);
        } else if let Some(numeric) = &mut path.numeric
            && numeric.columns > 1
        {
            numeric.columns = 1;
        } else {
            path.is_component = true;
            return path;
        }
        let length = self.length().filter(|&length| length > 0).unwrap_or(UNSIZED);
        let is_outermost =
            self.segments.iter().all(|segment| matches!(segment, Segment::Member(_)));
        path.segments.push(if is_outermost {
            Segment::OUTERMOST
        } else {
            Segment::Elements(length)
        });
        for wildcard in &mut path.wildcards {
            wildcard.stride = wildcard.stride.saturating_mul(length.into());
        }
        if *step == PathStep::Wildcard {
            path.wildcards
                .push(Wildcard { length: if length == UNSIZED { 0 } else { length }, stride: 1 });
        }
        path
    }
}

impl Paths {
    pub fn is_full(&self) -> bool {
        self.table.len() > MAX_PATHS
    }

    /// The path that is one step longer. A member's type has to be given, since only derefs show
    /// it.
    pub fn child(&mut self, parent: PathId, step: PathStep, member_type: Option<&Type>) -> PathId {
        *self.children.entry((parent, step)).or_insert_with_key(|(_, step)| {
            let path = self.table[parent].child(step, member_type);
            self.table.push(path)
        })
    }

    /// An element of what a pointer points to, where `child` is the path to its elements.
    #[inline]
    pub fn element(&self, pointer: Pointer, child: PathId, index: i64) -> Pointer {
        let length = u64::from(self.table[pointer.path].length().unwrap_or(0));
        let stride = match length {
            _ if self.table[child].is_component => VECTOR_STRIDE,
            0 => UNSIZED.into(),
            _ => length,
        };
        let index = if length == 0 { index as u64 & mask(32) } else { index as u64 };
        let is_inside = pointer.is_in_bounds()
            && (index < length || length == 0)
            && !self.table[pointer.path].is_component;
        let element = if is_inside {
            pointer.element.saturating_mul(stride).saturating_add(index)
        } else {
            Pointer::OUT_OF_BOUNDS
        };
        Pointer { path: child, element }
    }
}
