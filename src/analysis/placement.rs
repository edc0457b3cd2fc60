//! Where in the dominator tree an instruction may stand, and which loops lie around each block.

use crate::ir::{BlockId, Cfg, Dominance, Function, InstrId, Node, Table};
use rustc_hash::FxHashMap;
use std::iter::successors;

pub(crate) struct Placement {
    pub dominance: Dominance,
    /// The innermost loop around each block. A loop that never repeats does not count.
    loops: Table<BlockId, Option<InstrId>>,
    /// The block ahead of each such loop.
    preheaders: FxHashMap<InstrId, BlockId>,
}

impl Placement {
    pub fn of(function: &Function) -> Self {
        let cfg = Cfg::of(function);
        let mut loops = function.blocks.side(None);
        let mut preheaders = FxHashMap::default();
        let repeats = |head| cfg.predecessors[cfg.constructs[&head].first].len() > 1;
        let mut open = Vec::new();
        for &node in &function.layout {
            match node {
                Node::Block(block) => loops[block] = open.last().copied(),
                Node::Loop(head) if repeats(head) => {
                    open.push(head);
                    if let Some(preheader) = function.block_of(head) {
                        preheaders.insert(head, preheader);
                    }
                }
                Node::End(head) => {
                    open.pop_if(|innermost| *innermost == head);
                }
                _ => {}
            }
        }
        Self { dominance: Dominance::of(function, &cfg), loops, preheaders }
    }

    /// The loops around a block, innermost first.
    pub fn loops_around(&self, block: BlockId) -> impl Iterator<Item = InstrId> {
        successors(self.loops[block], |head| self.loops[*self.preheaders.get(head)?])
    }

    pub fn is_inside(&self, block: BlockId, head: InstrId) -> bool {
        self.loops_around(block).any(|around| around == head)
    }

    /// The nearest block that dominates all reachable uses of a value. A phi reads its source at
    /// the end of the predecessor.
    pub fn common_use_dominator(
        &self,
        function: &Function,
        value: InstrId,
        users: &[InstrId],
    ) -> Option<BlockId> {
        let mut blocks = Vec::new();
        for &user in users {
            if function[user].is_phi() {
                for (predecessor, source) in function[user].phi_sources() {
                    if source == value {
                        blocks.push(predecessor);
                    }
                }
            } else if let Some(block) = function.block_of(user) {
                blocks.push(block);
            }
        }
        blocks.retain(|&block| self.dominance.is_reached(block));
        blocks.into_iter().reduce(|a, b| self.dominance.common_dominator(a, b))
    }

    /// The outermost loop that an instruction enters by moving between two blocks, with its
    /// preheader.
    pub fn loop_entered(&self, from: BlockId, to: BlockId) -> Option<(InstrId, BlockId)> {
        let head = self.loops_around(to).take_while(|&head| !self.is_inside(from, head)).last()?;
        Some((head, *self.preheaders.get(&head)?))
    }

    /// The innermost loop that an instruction leaves by moving between two blocks.
    pub fn loop_left(&self, from: BlockId, to: BlockId) -> Option<InstrId> {
        self.loops[from].filter(|&head| !self.is_inside(to, head))
    }
}
