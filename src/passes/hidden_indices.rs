//! Mesa prints a constant array index as a bare number, which hides a use of some `load_const`.

use crate::ir::{Cfg, Dominance, Function, InstrId, Table};
use rustc_hash::FxHashMap;

/// Orders instructions so that all that one dominates come directly after it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Position {
    /// The block's index in the preorder of the dominator tree. Unreachable blocks come last.
    preorder: u32,
    /// The instruction's index in the program.
    index: usize,
}

/// Finds the derefs whose index a constant may be.
pub(super) struct HiddenIndices<'a> {
    function: &'a Function,
    dominance: Dominance,
    positions: Table<InstrId, Position>,
    /// The derefs that print each number, sorted by position. The key includes a bit size, since an
    /// index has that of its deref.
    derefs: FxHashMap<(i64, u8), Vec<InstrId>>,
}

impl<'a> HiddenIndices<'a> {
    /// Looks only at the derefs that `include` accepts.
    pub fn among(function: &'a Function, include: impl Fn(InstrId) -> bool) -> Self {
        let dominance = Dominance::of(function, &Cfg::of(function));
        let mut positions = function.arena().side(Position::default());
        let mut derefs: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (index, id) in function.instrs().enumerate() {
            let preorder = function.block_of(id).and_then(|block| dominance.preorder(block));
            positions[id] = Position { preorder: preorder.unwrap_or(u32::MAX), index };
            if let Some(number) = function.hidden_index(id)
                && include(id)
            {
                derefs.entry((number, function[id].shape().bits)).or_default().push(id);
            }
        }
        for derefs in derefs.values_mut() {
            derefs.sort_by_key(|&id| positions[id]);
        }
        Self { function, dominance, positions, derefs }
    }

    /// A deref that prints this constant's value and that the constant dominates.
    pub fn reader(&self, constant: InstrId) -> Option<InstrId> {
        let number = self.function.integer(constant)?;
        let derefs = self.derefs.get(&(number, self.function[constant].shape().bits))?;
        let home = self.function.block_of(constant)?;
        let is_dominated = |&deref: &InstrId| {
            let block = self.function.block_of(deref);
            self.positions[deref] > self.positions[constant]
                && block.is_some_and(|block| self.dominance.dominates(home, block))
        };
        // What the constant dominates comes right after it, and unreachable code comes last.
        let next = derefs.partition_point(|&id| self.positions[id] < self.positions[constant]);
        [derefs.get(next), derefs.last()].into_iter().flatten().copied().find(is_dominated)
    }
}
