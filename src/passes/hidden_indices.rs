//! Mesa prints a constant array index as a bare number, which hides a use of some `load_const`.

use crate::ir::{Cfg, Dominance, Function, InstrId, Table};
use rustc_hash::FxHashMap;

/// A block's place in the dominator tree's preorder, then an instruction's place in the program.
type Position = (u32, usize);

/// Finds the derefs whose index a constant may be.
pub(super) struct HiddenIndices<'a> {
    function: &'a Function,
    dominance: Dominance,
    positions: Table<InstrId, Position>,
    /// The derefs that print each number, by position. An index has its deref's bit size.
    derefs: FxHashMap<(i64, u8), Vec<InstrId>>,
}

impl<'a> HiddenIndices<'a> {
    /// Looks only at the derefs that `include` accepts.
    pub fn among(function: &'a Function, include: impl Fn(InstrId) -> bool) -> Self {
        let dominance = Dominance::of(function, &Cfg::of(function));
        let mut positions = function.arena().side((0, 0));
        let mut derefs: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (place, id) in function.instrs().enumerate() {
            let preorder = function.block_of(id).and_then(|block| dominance.preorder(block));
            positions[id] = (preorder.unwrap_or(u32::MAX), place);
            if let Some(index) = function.hidden_index(id).filter(|_| include(id)) {
                derefs.entry((index, function[id].shape().bits)).or_default().push(id);
            }
        }
        derefs.values_mut().for_each(|derefs| derefs.sort_by_key(|&id| positions[id]));
        Self { function, dominance, positions, derefs }
    }

    /// A deref that prints this constant's value and that the constant dominates.
    pub fn reader(&self, constant: InstrId) -> Option<InstrId> {
        let derefs = self
            .derefs
            .get(&(self.function.integer(constant)?, self.function[constant].shape().bits))?;
        let home = self.function.block_of(constant)?;
        // What the constant dominates comes right after it, and unreachable code comes last.
        let next = derefs.partition_point(|&id| self.positions[id] < self.positions[constant]);
        derefs.get(next).into_iter().chain(derefs.last()).copied().find(|&deref| {
            self.positions[deref] > self.positions[constant]
                && self
                    .function
                    .block_of(deref)
                    .is_some_and(|at| self.dominance.dominates(home, at))
        })
    }
}
