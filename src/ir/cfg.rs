//! The control-flow graph, derived from a function's layout.

use super::{BlockId, Function, InstrId, Jump, Node, Table};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

pub type Blocks = SmallVec<[BlockId; 2]>;

/// The blocks around one `if` or loop.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Construct {
    /// The first block of the then-branch, or the loop's header.
    pub first: BlockId,
    /// The first block of the else-branch or of the continue part.
    pub second: Option<BlockId>,
    pub after: BlockId,
}

/// The innermost `if` or loop around a block.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Scope {
    pub head: InstrId,
    /// The block is in the else-branch or the continue part.
    pub second: bool,
}

#[derive(Debug)]
pub struct Cfg {
    pub successors: Table<BlockId, Blocks>,
    /// Each block's predecessors, in layout order.
    pub predecessors: Table<BlockId, Blocks>,
    pub(crate) scopes: Table<BlockId, Option<Scope>>,
    pub(crate) constructs: FxHashMap<InstrId, Construct>,
}

impl Cfg {
    pub fn of(function: &Function) -> Self {
        let mut cfg = Self {
            successors: function.blocks.side(Blocks::new()),
            predecessors: function.blocks.side(Blocks::new()),
            scopes: function.blocks.side(None),
            constructs: constructs(function),
        };
        let mut scopes = Vec::new();
        let mut loops = Vec::new();
        for (position, node) in function.layout.iter().enumerate() {
            match *node {
                Node::If(head) => scopes.push(Scope { head, second: false }),
                Node::Loop(head) => {
                    scopes.push(Scope { head, second: false });
                    loops.push(head);
                }
                Node::Else(head) | Node::Continue(head) => {
                    scopes.pop();
                    scopes.push(Scope { head, second: true });
                }
                Node::End(head) => {
                    scopes.pop();
                    loops.pop_if(|innermost| *innermost == head);
                }
                Node::Block(block) => {
                    let innermost_loop = loops.last().map(|head| cfg.constructs[head]);
                    let successors = jump_targets(function, block, innermost_loop)
                        .unwrap_or_else(|| cfg.fall_through(function, position));
                    for &successor in &successors {
                        cfg.predecessors[successor].push(block);
                    }
                    cfg.successors[block] = successors;
                    cfg.scopes[block] = scopes.last().copied();
                }
            }
        }
        cfg
    }

    /// The successors of the block at a position, if it does not end in a jump.
    fn fall_through(&self, function: &Function, position: usize) -> Blocks {
        match function.layout.get(position + 1) {
            None => smallvec![function.exit],
            Some(&Node::Block(next)) => smallvec![next],
            Some(Node::If(head)) => {
                let Construct { first, second, .. } = self.constructs[head];
                [first].into_iter().chain(second).collect()
            }
            Some(Node::Continue(head)) => self.constructs[head].second.into_iter().collect(),
            Some(Node::Loop(head)) => smallvec![self.constructs[head].first],
            Some(Node::End(head)) if function[*head].is_loop() => {
                smallvec![self.constructs[head].first]
            }
            Some(Node::Else(head) | Node::End(head)) => smallvec![self.constructs[head].after],
        }
    }
}

/// Where the jump at the end of a block leads, if it has one.
fn jump_targets(
    function: &Function,
    block: BlockId,
    innermost_loop: Option<Construct>,
) -> Option<Blocks> {
    let (_, jump) = function.jump_in(block)?;
    Some(match (jump, innermost_loop) {
        (Jump::Break, Some(construct)) => smallvec![construct.after],
        (Jump::Continue, Some(construct)) => smallvec![construct.second.unwrap_or(construct.first)],
        (Jump::Goto(target), _) => smallvec![target],
        (Jump::GotoIf(taken, other), _) => smallvec![taken, other],
        _ => smallvec![function.exit],
    })
}

fn constructs(function: &Function) -> FxHashMap<InstrId, Construct> {
    let mut constructs = FxHashMap::default();
    for pair in function.layout.windows(2) {
        let Node::Block(block) = pair[1] else { continue };
        let fresh = Construct { first: block, second: None, after: function.exit };
        match pair[0] {
            Node::If(head) | Node::Loop(head) => {
                constructs.insert(head, fresh);
            }
            Node::Else(head) | Node::Continue(head) => {
                constructs.entry(head).or_insert(fresh).second = Some(block);
            }
            Node::End(head) => constructs.entry(head).or_insert(fresh).after = block,
            Node::Block(_) => {}
        }
    }
    constructs
}
