//! The paths into variables that derefs have built, as a tree. A pointer is a node's number.

use crate::ir::{Base, Id, Mode, Numeric, Shader, Table, Type, VarId, without_counter};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

/// The members that any deref has shown, for each struct.
pub(super) type Members = FxHashMap<SmolStr, Vec<(SmolStr, Type)>>;

/// An array of unknown length is taken to have this many elements.
const MAX_LENGTH: u32 = 1 << 20;
const MAX_DEPTH: usize = 32;

/// A copy of this many elements has already used up a run's memory.
const MAX_PARTS: u32 = 1 << 19;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(super) struct PathId(u32);

impl Id for PathId {
    fn new(index: usize) -> Self {
        Self(index as u32)
    }

    fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(super) enum Root {
    Variable(VarId),
    /// A cast of a descriptor or an address, known by a hash of it.
    Handle(u64),
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub(super) enum Step {
    Index(u32),
    Member(SmolStr),
    Wildcard,
}

#[derive(Clone, Debug)]
pub(super) struct Path {
    pub root: Root,
    pub mode: Mode,
    /// The path that it extends, and by what.
    pub link: Option<(PathId, Step)>,
    pub ty: Type,
    /// What lies inside the type's arrays; a column or a lane once the path has chosen one.
    pub numeric: Option<Numeric>,
    /// It ends at this lane of its parent's vector.
    pub lane: Option<usize>,
    /// How many vectors of its variable come before it, if that has no struct.
    pub position: usize,
    pub in_bounds: bool,
}

#[derive(Default)]
pub(super) struct Paths {
    table: Table<PathId, Path>,
    roots: FxHashMap<Root, PathId>,
    children: FxHashMap<(PathId, Step), PathId>,
}

impl Paths {
    pub fn len(&self) -> usize {
        self.table.len()
    }

    pub fn root(&mut self, root: Root, mode: Mode, ty: &Type) -> PathId {
        *self.roots.entry(root).or_insert_with(|| {
            let (ty, numeric) = (ty.clone(), ty.numeric());
            let link = None;
            self.table.push(Path {
                root,
                mode,
                link,
                ty,
                numeric,
                lane: None,
                position: 0,
                in_bounds: true,
            })
        })
    }

    /// A member's type has to be given, since only derefs show it.
    pub fn child(&mut self, parent: PathId, step: Step, member: Option<&Type>) -> PathId {
        *self.children.entry((parent, step)).or_insert_with_key(|(_, step)| {
            let mut path =
                Path { link: Some((parent, step.clone())), ..self.table[parent].clone() };
            let length = path.length().unwrap_or(0);
            let index = if let Step::Index(index) = step { *index } else { 0 };
            path.in_bounds &= index < if length == 0 { MAX_LENGTH } else { length };
            match (member, &mut path.numeric) {
                (Some(ty), _) => (path.ty, path.numeric) = (ty.clone(), ty.numeric()),
                _ if !path.ty.lengths.is_empty() => drop(path.ty.lengths.remove(0)),
                (_, Some(numeric)) if numeric.columns > 1 => numeric.columns = 1,
                (_, Some(numeric)) if numeric.rows > 1 => {
                    (numeric.rows, path.lane) = (1, Some(index as usize));
                    return self.table.push(path);
                }
                _ => {}
            }
            path.position =
                path.position.wrapping_mul(length as usize).wrapping_add(index as usize);
            self.table.push(path)
        })
    }

    /// What the two ends of a copy consist of: with a wildcard filled in, or else one level down.
    pub fn parts(&mut self, ends: [PathId; 2], members: &Members) -> Vec<[PathId; 2]> {
        let (chain, end) = (self.chain(ends[0]), &self[ends[0]]);
        let wildcard = chain.iter().find_map(|&id| match self[id].link {
            Some((array, Step::Wildcard)) => self[array].length(),
            _ => None,
        });
        let indices = |length: u32| 0..length.min(MAX_PARTS);
        match (wildcard, end.length(), members.get(&end.ty.name)) {
            (Some(length), ..) => {
                indices(length).map(|i| ends.map(|end| self.filled(end, i))).collect()
            }
            // Two types can print alike, so a struct may seem to contain itself.
            _ if end.vector().is_some() || chain.len() > MAX_DEPTH => Vec::new(),
            (_, Some(length), _) => indices(length)
                .map(|i| ends.map(|end| self.child(end, Step::Index(i), None)))
                .collect(),
            (.., members) => (members.into_iter().flatten())
                .map(|(name, ty)| {
                    ends.map(|end| self.child(end, Step::Member(name.clone()), Some(ty)))
                })
                .collect(),
        }
    }

    /// The same path with an index in place of its first wildcard.
    fn filled(&mut self, id: PathId, index: u32) -> PathId {
        let (mut path, mut index) = (self.roots[&self[id].root], Some(index));
        for old in self.chain(id) {
            let Path { link: Some((_, step)), ty, .. } = self[old].clone() else { continue };
            let member = matches!(step, Step::Member(_)).then_some(&ty);
            let step = index.take_if(|_| step == Step::Wildcard).map_or(step, Step::Index);
            path = self.child(path, step, member);
        }
        path
    }

    /// The paths from a root down to this one, without the root.
    pub fn chain(&self, id: PathId) -> Vec<PathId> {
        let parent = |&id: &PathId| self[id].link.as_ref().map(|link| link.0);
        let mut chain: Vec<_> = std::iter::successors(Some(id), parent).collect();
        chain.pop();
        chain.reverse();
        chain
    }

    pub fn steps(&self, id: PathId) -> impl Iterator<Item = &Step> {
        self.chain(id).into_iter().filter_map(|id| self[id].link.as_ref().map(|link| &link.1))
    }

    pub fn indices(&self, id: PathId) -> Vec<u32> {
        let index = |step: &Step| if let Step::Index(index) = step { Some(*index) } else { None };
        self.steps(id).filter_map(index).collect()
    }

    /// Such as `lights[1].colour`.
    pub fn name(&self, shader: &Shader, id: PathId) -> String {
        let root = match self[id].root {
            Root::Variable(variable) => without_counter(&shader.variables[variable].name).into(),
            Root::Handle(hash) => format!("{}@{:04x}", self[id].mode, hash as u16),
        };
        self.steps(id).fold(root, |name, step| match step {
            Step::Index(index) => format!("{name}[{index}]"),
            Step::Member(member) => format!("{name}.{member}"),
            Step::Wildcard => name + "[*]",
        })
    }
}

impl Path {
    /// How many elements, columns or lanes it has; 0 for an array of unknown length.
    pub fn length(&self) -> Option<u32> {
        let of_numeric = |n: Numeric| u32::from(if n.columns > 1 { n.columns } else { n.rows });
        self.ty.lengths.first().copied().or(self.numeric.map(of_numeric))
    }

    /// A counter, or a sampler or image that is loaded as a bindless handle, as a number.
    pub fn as_handle(&self) -> Option<Numeric> {
        let bits =
            if self.ty.name == "atomic_uint" { 32 } else { self.ty.sampler().map(|_| 64)? };
        self.ty.lengths.is_empty().then_some(Numeric {
            base: Base::Uint,
            bits,
            rows: 1,
            columns: 1,
        })
    }

    pub fn has_type(&self, ty: &Type) -> bool {
        self.ty.lengths == ty.lengths
            && self.numeric.map_or(self.ty.name == ty.name, |own| Some(own) == ty.numeric())
    }

    /// Its type, if it ends at a scalar or a vector.
    pub fn vector(&self) -> Option<Numeric> {
        self.numeric.filter(|numeric| numeric.columns == 1 && self.ty.lengths.is_empty())
    }
}

impl std::ops::Index<PathId> for Paths {
    type Output = Path;

    fn index(&self, id: PathId) -> &Path {
        &self.table[id]
    }
}
