//! Finds its way around a function's layout by position, which needs no side table.

use super::{BlockId, Branch, Function, InstrId, Jump, Node, Op};
use std::ops::Range;

/// Where an `if` or loop lies in the layout.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Extent {
    pub head: InstrId,
    pub start: usize,
    /// The position of its `Else` or `Continue`, or else of its end.
    pub middle: usize,
    pub end: usize,
}

impl Extent {
    /// All between its brackets.
    pub fn inside(self) -> Range<usize> {
        self.start + 1..self.end
    }

    pub fn branch(self, branch: Branch) -> Range<usize> {
        match branch {
            Branch::Then => self.start + 1..self.middle,
            Branch::Else => self.middle + 1..self.end,
        }
    }
}

impl Node {
    pub(crate) fn head(self) -> Option<InstrId> {
        match self {
            Self::Block(_) => None,
            Self::If(head)
            | Self::Else(head)
            | Self::Loop(head)
            | Self::Continue(head)
            | Self::End(head) => Some(head),
        }
    }
}

impl Function {
    /// The block at a position that must hold one.
    pub(crate) fn block_at(&self, position: usize) -> BlockId {
        match self.layout[position] {
            Node::Block(block) => block,
            other => unreachable!("{other:?} stands where a block must"),
        }
    }

    /// The `if` or loop that starts at a position.
    pub(crate) fn extent(&self, start: usize) -> Extent {
        let head = self.layout[start].head().expect("an if or loop starts here");
        let middle = self.list_end(start + 1);
        let is_whole = matches!(self.layout.get(middle), None | Some(Node::End(_)));
        Extent {
            head,
            start,
            middle,
            end: if is_whole { middle } else { self.list_end(middle + 1) },
        }
    }

    pub(crate) fn extent_of(&self, head: InstrId) -> Option<Extent> {
        Some(self.extent(self.layout.iter().position(|node| node.head() == Some(head))?))
    }

    /// The position just past the branch, loop body or function body that goes on from a position.
    pub(crate) fn list_end(&self, position: usize) -> usize {
        let mut depth = 0;
        for (at, node) in self.layout.iter().enumerate().skip(position) {
            match node {
                Node::If(_) | Node::Loop(_) => depth += 1,
                Node::Else(_) | Node::Continue(_) | Node::End(_) if depth == 0 => return at,
                Node::End(_) => depth -= 1,
                _ => {}
            }
        }
        self.layout.len()
    }

    /// The ifs and loops that lie directly in a list of nodes.
    pub(crate) fn constructs_among(&self, nodes: Range<usize>) -> impl Iterator<Item = Extent> {
        let at = move |start: usize| (start < nodes.end).then(|| self.extent(start));
        std::iter::successors(at(nodes.start + 1), move |extent| at(extent.end + 2))
    }

    /// All loops, each ahead of those in it.
    pub(crate) fn loops(&self) -> impl Iterator<Item = Extent> {
        (0..self.layout.len())
            .filter(|&at| matches!(self.layout[at], Node::Loop(_)))
            .map(|at| self.extent(at))
    }

    /// The block that control reaches when it falls off a list that ends at a position.
    pub(crate) fn fall_through_at(&self, list_end: usize) -> Option<BlockId> {
        let node = *self.layout.get(list_end)?;
        let extent = self.extent_of(node.head()?)?;
        Some(self.block_at(match node {
            Node::Continue(_) => extent.middle + 1,
            _ if self[extent.head].is_loop() => extent.start + 1,
            _ => extent.end + 1,
        }))
    }

    pub(crate) fn blocks_among(
        &self,
        nodes: Range<usize>,
    ) -> impl DoubleEndedIterator<Item = BlockId> {
        self.layout[nodes].iter().filter_map(|node| match node {
            Node::Block(block) => Some(*block),
            _ => None,
        })
    }

    /// The instructions and heads in some nodes, in program order.
    pub(crate) fn instrs_among(&self, nodes: Range<usize>) -> impl Iterator<Item = InstrId> {
        self.layout[nodes].iter().flat_map(|&node| {
            let (head, block) = match node {
                Node::Block(block) => (None, Some(block)),
                Node::If(head) | Node::Loop(head) => (Some(head), None),
                _ => (None, None),
            };
            head.into_iter().chain(block.into_iter().flat_map(|block| self.instrs_in(block)))
        })
    }

    pub(crate) fn phis_in(&self, block: BlockId) -> impl Iterator<Item = InstrId> {
        self.instrs_in(block).take_while(|&id| self[id].is_phi())
    }

    /// The first instruction of a block that is no phi.
    pub(crate) fn after_phis(&self, block: BlockId) -> Option<InstrId> {
        self.instrs_in(block).find(|&id| !self[id].is_phi())
    }

    /// The jump that ends a block.
    pub(crate) fn jump_in(&self, block: BlockId) -> Option<(InstrId, Jump)> {
        let last = self.last_in(block)?;
        if let Op::Jump(jump) = self[last].op { Some((last, jump)) } else { None }
    }

    /// Whether it has only ifs and loops, and no `goto`.
    pub(crate) fn is_structured(&self) -> bool {
        let mut jumps = self.blocks_in_order().filter_map(|block| self.jump_in(block));
        !jumps.any(|(_, jump)| matches!(jump, Jump::Goto(_) | Jump::GotoIf(..)))
            && !self.layout.windows(2).any(|pair| matches!(pair, [Node::Block(_), Node::Block(_)]))
    }
}
