//! The parts of local variables that a function accesses, and which of them can become values.

use crate::ir::{ArrayIndex, Form, Function, InstrId, Link, Mode, Shape, VarId};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

/// A scalar or vector in a local variable, or with a computed index or wildcard, some of them.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub(super) struct Cell {
    pub variable: VarId,
    path: Vec<Selector>,
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
enum Selector {
    Member(SmolStr),
    Index(ArrayIndex),
}

/// What a deref points to.
pub(super) struct Target {
    pub cell: Cell,
    /// The deref of the whole cell. It differs from the access's own if that picks a component.
    pub deref: InstrId,
    pub is_out_of_bounds: bool,
}

impl Target {
    pub fn of(function: &Function, leaf: InstrId) -> Option<Self> {
        let variable = function.variable_of(leaf)?;
        let parent_type =
            |link: InstrId| Some(&function[function[link].operands().next()?].deref()?.ty);
        let picks_component = parent_type(leaf).is_some_and(|ty| ty.shape().is_some());
        let deref = function.chain(leaf).nth(picks_component.into())?;
        let (mut path, mut is_out_of_bounds) = (Vec::new(), false);
        for link in function.chain(deref) {
            let step = function[link].deref().filter(|step| step.mode == Mode::FunctionTemp)?;
            match &step.link {
                Link::Var(_) => {}
                Link::Member(name) => path.push(Selector::Member(name.clone())),
                Link::Array(_) => {
                    let index = function.array_index(&function[link])?;
                    if let (ArrayIndex::Literal(index), Some(length)) =
                        (index, parent_type(link)?.length())
                    {
                        is_out_of_bounds |= !(0..length.into()).contains(&index);
                    }
                    path.push(Selector::Index(index));
                }
                Link::PtrAsArray(_) | Link::Cast { .. } => return None,
            }
        }
        path.reverse();
        Some(Self { cell: Cell { variable, path }, deref, is_out_of_bounds })
    }

    pub fn shape(&self, function: &Function) -> Option<Shape> {
        function[self.deref].deref()?.ty.shape()
    }
}

impl Cell {
    fn position_of(&self, index: ArrayIndex) -> Option<usize> {
        self.path.iter().position(|selector| *selector == Selector::Index(index))
    }

    pub fn is_direct(&self) -> bool {
        self.position_of(ArrayIndex::Value).or(self.position_of(ArrayIndex::Wildcard)).is_none()
    }

    /// Whether its first selectors pick those of a direct cell, if only by a wildcard.
    fn leads_to(&self, direct: &Self, length: usize) -> bool {
        let picks = |(own, other): (&Selector, &Selector)| {
            own == other || *own == Selector::Index(ArrayIndex::Wildcard)
        };
        self.variable == direct.variable
            && self.path.iter().zip(&direct.path).take(length).all(picks)
    }

    pub fn covers(&self, direct: &Self) -> bool {
        self.path.len() == direct.path.len() && self.leads_to(direct, self.path.len())
    }
}

/// What keeps a cell in memory.
#[derive(Clone, Copy, Debug)]
pub(super) enum Hold {
    /// This access has a computed index, and so may mean the cell or not.
    Indirect(InstrId),
    /// This instruction does something else with the variable's address.
    Escape(InstrId),
    /// The code around an excerpt may read and write it too.
    Excerpt,
}

#[derive(Default)]
pub(super) struct Holds {
    escapes: FxHashMap<VarId, InstrId>,
    indirects: FxHashMap<VarId, Vec<(Cell, InstrId)>>,
    is_excerpt: bool,
}

impl Holds {
    pub fn of(function: &Function) -> Self {
        let mut holds = Self { is_excerpt: function.form == Form::Excerpt, ..Self::default() };
        for id in function.instrs_and_heads() {
            let plain = match function[id].deref().map(|deref| &deref.link) {
                Some(Link::Member(_) | Link::Array(_)) => 1,
                _ => function[id].accessed_derefs().count(),
            };
            for variable in
                function[id].operands().skip(plain).filter_map(|value| function.variable_of(value))
            {
                holds.escapes.entry(variable).or_insert(id);
            }
            for Target { cell, .. } in
                function[id].accessed_derefs().filter_map(|deref| Target::of(function, deref))
            {
                if cell.position_of(ArrayIndex::Value).is_some() {
                    let known = holds.indirects.entry(cell.variable).or_default();
                    if known.iter().all(|(other, _)| *other != cell) {
                        known.push((cell, id));
                    }
                }
            }
        }
        holds
    }

    pub fn on(&self, cell: &Cell) -> Option<Hold> {
        if self.is_excerpt {
            return Some(Hold::Excerpt);
        } else if let Some(&user) = self.escapes.get(&cell.variable) {
            return Some(Hold::Escape(user));
        }
        let may_mean = |(other, _): &&(Cell, InstrId)| {
            other.position_of(ArrayIndex::Value).is_some_and(|length| other.leads_to(cell, length))
        };
        Some(Hold::Indirect(self.indirects.get(&cell.variable)?.iter().find(may_mean)?.1))
    }
}
