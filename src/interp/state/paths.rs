//! Pointers, which are the values of derefs.
//!
//! A pointer is a path through a type, in which array indices are left open, and the number of the
//! element that those indices select. Only the number differs from lane to lane.

use crate::interp::decode::Interpolation;
use crate::interp::setup::Layout;
use crate::interp::values::{Marks, Scalar};
use crate::interp::world::{ObjectId, Root, Segment};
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
    /// It ends at one component of a vector, which the element's last four bits give.
    pub is_component: bool,
    /// The length of each wildcard's array, and how many elements apart its elements are.
    pub wildcards: SmallVec<[(u32, u64); 1]>,
    pub slots: Option<Arc<Layout>>,
    /// For a fragment's input that is not flat.
    pub interpolation: Option<Interpolation>,
    pub object: Option<ObjectId>,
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
    /// The element of a pointer that has left its array.
    const NOWHERE: u64 = (1 << 44) - 1;

    pub fn of(scalar: Scalar) -> Option<Self> {
        let pointer = Self {
            path: PathId::new((scalar.bits >> 44) as usize),
            element: scalar.bits & Self::NOWHERE,
        };
        scalar.has(Marks::POINTER).then_some(pointer)
    }

    pub fn scalar(self) -> Scalar {
        Scalar::new((self.path.index() as u64) << 44 | self.element.min(Self::NOWHERE))
            | Marks::POINTER
    }

    pub fn is_in_bounds(self) -> bool {
        self.element < Self::NOWHERE
    }
}

impl Path {
    pub fn new(root: Root, variable: Option<VarId>, mode: Mode, ty: &Type) -> Self {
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
    pub fn length(&self) -> Option<u32> {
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
    pub fn fits(&self, ty: &Type) -> bool {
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
    pub fn child(&mut self, parent: PathId, step: PathStep, member: Option<&Type>) -> PathId {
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
                (PathStep::Member(name), Some(ty), _) => {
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
            if *step == PathStep::Wildcard {
                path.wildcards.push((if length == UNSIZED { 0 } else { length }, 1));
            }
            self.table.push(path)
        })
    }

    /// An element of what a pointer points to, where `child` is the path to its elements.
    #[inline]
    pub fn element(&self, at: Pointer, child: PathId, index: i64) -> Pointer {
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
