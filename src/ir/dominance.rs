//! Dominators, after Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm" (2001).

use super::cfg::Blocks;
use super::{BlockId, Cfg, Function, Table};
use std::ops::Range;

#[derive(Debug)]
pub struct Dominance {
    /// The preorder numbers of each block's subtree; empty for a block that is never reached.
    spans: Table<BlockId, Range<u32>>,
    children: Table<BlockId, Blocks>,
    parents: Table<BlockId, Option<BlockId>>,
}

/// A step of a depth-first walk of the dominator tree.
enum Visit {
    Enter(BlockId),
    Leave(BlockId),
}

impl Dominance {
    pub fn of(function: &Function, cfg: &Cfg) -> Self {
        let mut children = function.blocks.side(Blocks::new());
        let mut spans = function.blocks.side(0..0);
        let Some(entry) = function.blocks_in_order().next() else {
            return Self { spans, children, parents: function.blocks.side(None) };
        };
        let mut parents = immediate_dominators(cfg, entry);
        parents[entry] = None;
        for block in function.blocks_in_order().skip(1).chain([function.exit]) {
            if let Some(parent) = parents[block] {
                children[parent].push(block);
            }
        }
        let mut stack = vec![Visit::Enter(entry)];
        let mut count = 0;
        while let Some(visit) = stack.pop() {
            match visit {
                Visit::Enter(block) => {
                    spans[block].start = count;
                    count += 1;
                    stack.push(Visit::Leave(block));
                    stack.extend(children[block].iter().rev().copied().map(Visit::Enter));
                }
                Visit::Leave(block) => spans[block].end = count,
            }
        }
        Self { spans, children, parents }
    }

    /// Whether every path to `block` passes `dominator`. A block dominates itself, and all blocks
    /// dominate one that is never reached.
    pub fn dominates(&self, dominator: BlockId, block: BlockId) -> bool {
        self.spans[block].is_empty() || self.spans[dominator].contains(&self.spans[block].start)
    }

    /// The blocks that a block immediately dominates, in program order.
    #[doc(hidden)]
    pub fn children(&self, block: BlockId) -> &[BlockId] {
        &self.children[block]
    }

    pub(crate) fn is_reached(&self, block: BlockId) -> bool {
        !self.spans[block].is_empty()
    }

    /// A block's immediate dominator.
    pub(crate) fn parent(&self, block: BlockId) -> Option<BlockId> {
        self.parents[block]
    }

    /// A block and its dominators, from the nearest up to the entry.
    pub(crate) fn dominators(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        std::iter::successors(Some(block), |&block| self.parents[block])
    }

    /// The nearest block that dominates two reachable blocks.
    pub(crate) fn common_dominator(&self, a: BlockId, b: BlockId) -> BlockId {
        self.dominators(a).find(|&above| self.dominates(above, b)).unwrap_or(a)
    }

    /// Each block's dominance frontier: where paths from it first meet paths that go around it.
    #[doc(hidden)]
    pub fn frontiers(&self, cfg: &Cfg) -> Table<BlockId, Blocks> {
        let mut frontiers = self.spans.side(Blocks::new());
        for (join, predecessors) in cfg.predecessors.iter().filter(|(_, all)| all.len() > 1) {
            for &predecessor in predecessors.iter().filter(|&&block| self.is_reached(block)) {
                for block in self.dominators(predecessor) {
                    if Some(block) == self.parents[join] || frontiers[block].last() == Some(&join) {
                        break;
                    }
                    frontiers[block].push(join);
                }
            }
        }
        frontiers
    }

    /// A block's number in a preorder walk of the dominator tree, or `None` if it is unreachable.
    pub(crate) fn preorder(&self, block: BlockId) -> Option<u32> {
        self.is_reached(block).then_some(self.spans[block].start)
    }
}

fn immediate_dominators(cfg: &Cfg, entry: BlockId) -> Table<BlockId, Option<BlockId>> {
    let order = postorder(cfg, entry);
    let mut postorder_number = cfg.successors.side(0);
    for (position, &block) in order.iter().enumerate() {
        postorder_number[block] = position;
    }
    let mut parents = cfg.successors.side(None);
    parents[entry] = Some(entry);
    let mut changed = true;
    while changed {
        changed = false;
        for &block in order.iter().rev().skip(1) {
            let intersect = |mut a: BlockId, mut b: BlockId| {
                while a != b {
                    let deeper =
                        if postorder_number[a] < postorder_number[b] { &mut a } else { &mut b };
                    *deeper = parents[*deeper].unwrap_or(entry);
                }
                a
            };
            // From the last predecessor up, a loop with many breaks is climbed only once.
            let reached = cfg.predecessors[block].iter().rev().filter(|&&p| parents[p].is_some());
            let parent = reached.copied().reduce(intersect);
            if parents[block] != parent {
                parents[block] = parent;
                changed = true;
            }
        }
    }
    parents
}

fn postorder(cfg: &Cfg, entry: BlockId) -> Vec<BlockId> {
    let mut order = Vec::new();
    let mut stack = vec![entry];
    let mut seen = cfg.successors.side(false);
    seen[entry] = true;
    while let Some(&block) = stack.last() {
        match cfg.successors[block].iter().find(|&&successor| !seen[successor]) {
            Some(&successor) => {
                seen[successor] = true;
                stack.push(successor);
            }
            None => {
                stack.pop();
                order.push(block);
            }
        }
    }
    order
}
