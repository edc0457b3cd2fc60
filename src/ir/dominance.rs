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
        let (mut stack, mut count) = (vec![(entry, false)], 0);
        while let Some((block, finished)) = stack.pop() {
            if finished {
                spans[block].end = count;
            } else {
                spans[block].start = count;
                count += 1;
                stack.push((block, true));
                stack.extend(children[block].iter().rev().map(|&child| (child, false)));
            }
        }
        Self { spans, children, parents }
    }

    /// Whether every path to `block` passes `dominator`. A block dominates itself, and all blocks
    /// dominate one that is never reached.
    pub fn dominates(&self, dominator: BlockId, block: BlockId) -> bool {
        self.spans[block].is_empty() || self.spans[dominator].contains(&self.spans[block].start)
    }

    /// The blocks whose nearest dominator a block is, in program order.
    #[doc(hidden)]
    pub fn children(&self, block: BlockId) -> &[BlockId] {
        &self.children[block]
    }

    pub(crate) fn is_reached(&self, block: BlockId) -> bool {
        !self.spans[block].is_empty()
    }

    /// The nearest other block that dominates a block.
    pub(crate) fn parent(&self, block: BlockId) -> Option<BlockId> {
        self.parents[block]
    }

    /// A block and its dominators, from the nearest up to the entry.
    pub(crate) fn upwards(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        std::iter::successors(Some(block), |&block| self.parents[block])
    }

    /// The nearest block that dominates two reachable blocks.
    pub(crate) fn common_dominator(&self, a: BlockId, b: BlockId) -> BlockId {
        self.upwards(a).find(|&above| self.dominates(above, b)).unwrap_or(a)
    }

    /// For each block, the blocks where paths from it first meet paths that go around it.
    #[doc(hidden)]
    pub fn frontiers(&self, cfg: &Cfg) -> Table<BlockId, Blocks> {
        let mut frontiers = self.spans.side(Blocks::new());
        for (join, predecessors) in cfg.predecessors.iter().filter(|(_, all)| all.len() > 1) {
            for &predecessor in predecessors.iter().filter(|&&block| self.is_reached(block)) {
                for block in self.upwards(predecessor) {
                    if Some(block) == self.parents[join] || frontiers[block].last() == Some(&join) {
                        break;
                    }
                    frontiers[block].push(join);
                }
            }
        }
        frontiers
    }

    /// A block's place in a walk of the dominator tree, where the blocks that it dominates follow it.
    /// Nothing for a block that is never reached.
    pub(crate) fn preorder(&self, block: BlockId) -> Option<u32> {
        self.spans[block].clone().next()
    }
}

fn immediate_dominators(cfg: &Cfg, entry: BlockId) -> Table<BlockId, Option<BlockId>> {
    let order = postorder(cfg, entry);
    let mut rank = cfg.successors.side(0);
    for (position, &block) in order.iter().enumerate() {
        rank[block] = position;
    }
    let mut parents = cfg.successors.side(None);
    parents[entry] = Some(entry);
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in order.iter().rev().skip(1) {
            let common = |mut a: BlockId, mut b: BlockId| {
                while a != b {
                    let deeper = if rank[a] < rank[b] { &mut a } else { &mut b };
                    *deeper = parents[*deeper].unwrap_or(entry);
                }
                a
            };
            // From the last predecessor up, a loop with many breaks is climbed only once.
            let reached = cfg.predecessors[block].iter().rev().filter(|&&p| parents[p].is_some());
            let parent = reached.copied().reduce(common);
            changed |= std::mem::replace(&mut parents[block], parent) != parent;
        }
    }
    parents
}

fn postorder(cfg: &Cfg, entry: BlockId) -> Vec<BlockId> {
    let (mut order, mut stack) = (Vec::new(), vec![entry]);
    let mut seen = cfg.successors.side(false);
    seen[entry] = true;
    while let Some(&block) = stack.last() {
        match cfg.successors[block].iter().find(|&&successor| !seen[successor]) {
            Some(&successor) => {
                seen[successor] = true;
                stack.push(successor);
            }
            None => order.extend(stack.pop()),
        }
    }
    order
}
