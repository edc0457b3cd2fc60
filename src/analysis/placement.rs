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
        let (mut loops, mut preheaders) = (function.blocks.side(None), FxHashMap::default());
        let mut open = Vec::new();
        for &node in &function.layout {
            match node {
                Node::Block(block) => loops[block] = open.last().copied(),
                Node::Loop(head) if cfg.predecessors[cfg.constructs[&head].first].len() > 1 => {
                    open.push(head);
                    preheaders.extend(function.block_of(head).map(|block| (head, block)));
                }
                Node::End(head) => drop(open.pop_if(|innermost| *innermost == head)),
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
    pub fn meeting_point(
        &self,
        function: &Function,
        value: InstrId,
        users: &[InstrId],
    ) -> Option<BlockId> {
        let mut blocks = Vec::new();
        for &user in users {
            if function[user].is_phi() {
                let sources = function[user].phi_sources();
                blocks.extend(sources.filter(|source| source.1 == value).map(|source| source.0));
            } else {
                blocks.extend(function.block_of(user));
            }
        }
        blocks.retain(|&block| self.dominance.is_reached(block));
        blocks.into_iter().reduce(|a, b| self.dominance.common_dominator(a, b))
    }

    /// The outermost loop that holds `target` and not `home`, with the block ahead of it.
    pub fn entered(&self, home: BlockId, target: BlockId) -> Option<(InstrId, BlockId)> {
        let head =
            self.loops_around(target).take_while(|&head| !self.is_inside(home, head)).last()?;
        Some((head, *self.preheaders.get(&head)?))
    }

    /// The innermost loop that holds `home` and not `target`.
    pub fn left(&self, home: BlockId, target: BlockId) -> Option<InstrId> {
        self.loops[home].filter(|&head| !self.is_inside(target, head))
    }
}
