//! The parts of local variables that a function accesses, and which of them can become values.

use crate::ir::{ArrayIndex, Form, Function, InstrId, Link, Mode, Shape, VarId};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

/// A scalar or vector in a local variable. With a computed index or a wildcard in its path, a cell
/// stands for several of those.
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
pub(super) struct CellRef {
    pub cell: Cell,
    /// The deref of the whole cell. If the access selects a component, this is its deref's parent.
    pub deref: InstrId,
    pub is_out_of_bounds: bool,
}

impl CellRef {
    pub fn of(function: &Function, leaf: InstrId) -> Option<Self> {
        let variable = function.variable_of(leaf)?;
        let parent_type =
            |link: InstrId| Some(&function[function[link].operands().next()?].deref()?.ty);
        let picks_component = parent_type(leaf).is_some_and(|ty| ty.shape().is_some());
        let deref = if picks_component { function.chain(leaf).nth(1)? } else { leaf };
        let mut path = Vec::new();
        let mut is_out_of_bounds = false;
        for link in function.chain(deref) {
            let step = function[link].deref().filter(|step| step.mode == Mode::FunctionTemp)?;
            match &step.link {
                Link::Var(_) => {}
                Link::Member(name) => path.push(Selector::Member(name.clone())),
                Link::Array(_) => {
                    let index = function.array_index(&function[link])?;
                    let length = parent_type(link)?.length();
                    if let (ArrayIndex::Literal(index), Some(length)) = (index, length) {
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
        self.position_of(ArrayIndex::Value).is_none()
            && self.position_of(ArrayIndex::Wildcard).is_none()
    }

    /// Whether the first `length` selectors match those of a direct cell. A wildcard matches any.
    fn shares_prefix(&self, direct: &Self, length: usize) -> bool {
        let picks = |(ours, theirs): (&Selector, &Selector)| {
            ours == theirs || *ours == Selector::Index(ArrayIndex::Wildcard)
        };
        self.variable == direct.variable
            && self.path.iter().zip(&direct.path).take(length).all(picks)
    }

    /// Whether this cell is the direct one, or includes it through wildcards.
    pub fn covers(&self, direct: &Self) -> bool {
        self.path.len() == direct.path.len() && self.shares_prefix(direct, self.path.len())
    }
}

/// What keeps a cell in memory.
#[derive(Clone, Copy, Debug)]
pub(super) enum PromotionBlocker {
    /// This access has a computed index, and so may mean the cell or not.
    Indirect(InstrId),
    /// This instruction does something else with the variable's address.
    Escape(InstrId),
    /// The code around an excerpt may read and write the cell too.
    Excerpt,
}

#[derive(Default)]
pub(super) struct PromotionBlockers {
    escapes: FxHashMap<VarId, InstrId>,
    indirects: FxHashMap<VarId, Vec<(Cell, InstrId)>>,
    is_excerpt: bool,
}

impl PromotionBlockers {
    pub fn of(function: &Function) -> Self {
        let mut blockers = Self { is_excerpt: function.form == Form::Excerpt, ..Self::default() };
        for id in function.instrs_and_heads() {
            let instr = &function[id];
            // The leading operands that only extend a chain, or that are loaded or stored through.
            let harmless = match instr.deref().map(|deref| &deref.link) {
                Some(Link::Member(_) | Link::Array(_)) => 1,
                _ => instr.accessed_derefs().count(),
            };
            for operand in instr.operands().skip(harmless) {
                if let Some(variable) = function.variable_of(operand) {
                    blockers.escapes.entry(variable).or_insert(id);
                }
            }
            for deref in instr.accessed_derefs() {
                if let Some(CellRef { cell, .. }) = CellRef::of(function, deref)
                    && cell.position_of(ArrayIndex::Value).is_some()
                {
                    let indirects = blockers.indirects.entry(cell.variable).or_default();
                    if indirects.iter().all(|(other, _)| *other != cell) {
                        indirects.push((cell, id));
                    }
                }
            }
        }
        blockers
    }

    pub fn on(&self, cell: &Cell) -> Option<PromotionBlocker> {
        if self.is_excerpt {
            return Some(PromotionBlocker::Excerpt);
        }
        if let Some(&user) = self.escapes.get(&cell.variable) {
            return Some(PromotionBlocker::Escape(user));
        }
        let may_alias = |(other, _): &&(Cell, InstrId)| {
            other
                .position_of(ArrayIndex::Value)
                .is_some_and(|length| other.shares_prefix(cell, length))
        };
        let &(_, access) = self.indirects.get(&cell.variable)?.iter().find(may_alias)?;
        Some(PromotionBlocker::Indirect(access))
    }
}
