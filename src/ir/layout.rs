//! Queries on a function's layout by position, which need no side table.
//!
//! A *list* is the sequence of nodes that makes up one branch, a loop's body or the function's body.

use super::{BlockId, Function, InstrId, Jump, Node, Op};
use std::ops::Range;

/// One side of an `if`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Branch {
    Then,
    Else,
}

impl Branch {
    pub fn other(self) -> Self {
        if self == Self::Then { Self::Else } else { Self::Then }
    }

    pub fn name(self) -> &'static str {
        if self == Self::Then { "then-branch" } else { "else-branch" }
    }
}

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
    /// The positions between its first node and its `End`.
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
    /// The head of the `if` or loop that the node belongs to.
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
        let has_one_part = matches!(self.layout.get(middle), None | Some(Node::End(_)));
        let end = if has_one_part { middle } else { self.list_end(middle + 1) };
        Extent { head, start, middle, end }
    }

    pub(crate) fn extent_of(&self, head: InstrId) -> Option<Extent> {
        Some(self.extent(self.layout.iter().position(|node| node.head() == Some(head))?))
    }

    /// The position just past the end of the list that continues at `position`.
    pub(crate) fn list_end(&self, position: usize) -> usize {
        let mut depth = 0;
        for (index, node) in self.layout.iter().enumerate().skip(position) {
            match node {
                Node::If(_) | Node::Loop(_) => depth += 1,
                Node::Else(_) | Node::Continue(_) | Node::End(_) if depth == 0 => return index,
                Node::End(_) => depth -= 1,
                _ => {}
            }
        }
        self.layout.len()
    }

    /// The ifs and loops that lie directly in a list of nodes.
    pub(crate) fn constructs_among(&self, nodes: Range<usize>) -> impl Iterator<Item = Extent> {
        let construct_at = move |start: usize| (start < nodes.end).then(|| self.extent(start));
        // One block comes before the first construct, and one between any two.
        let first = construct_at(nodes.start + 1);
        std::iter::successors(first, move |previous| construct_at(previous.end + 2))
    }

    /// All loops, each before those nested in it.
    pub(crate) fn loops(&self) -> impl Iterator<Item = Extent> {
        (0..self.layout.len())
            .filter(|&position| matches!(self.layout[position], Node::Loop(_)))
            .map(|position| self.extent(position))
    }

    /// The block that control reaches when it falls off a list that ends at a position.
    pub(crate) fn fall_through_at(&self, list_end: usize) -> Option<BlockId> {
        let node = *self.layout.get(list_end)?;
        let extent = self.extent_of(node.head()?)?;
        let node_before = if matches!(node, Node::Continue(_)) {
            extent.middle
        } else if self[extent.head].is_loop() {
            extent.start
        } else {
            extent.end
        };
        Some(self.block_at(node_before + 1))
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
        self.layout[nodes].iter().flat_map(move |&node| {
            let first = match node {
                Node::Block(block) => self.instrs_in(block).next(),
                Node::If(head) | Node::Loop(head) => Some(head),
                Node::Else(_) | Node::Continue(_) | Node::End(_) => None,
            };
            let is_block = matches!(node, Node::Block(_));
            std::iter::successors(first, move |&id| if is_block { self.next(id) } else { None })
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
        let are_adjacent_blocks = |pair: &[Node]| matches!(pair, [Node::Block(_), Node::Block(_)]);
        !jumps.any(|(_, jump)| matches!(jump, Jump::Goto(_) | Jump::GotoIf(..)))
            && !self.layout.windows(2).any(are_adjacent_blocks)
    }
}
