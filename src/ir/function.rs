//! A function: what its instructions are, apart from where they sit.

use super::{
    ArrayIndex, BlockId, Divergence, Id, Instr, InstrId, Link, Src, Swizzle, Table, VarId,
};
use rustc_hash::FxHashSet;
use smol_str::SmolStr;
use std::iter::successors;
use std::ops::{Index, IndexMut};

/// The if/loop tree, written out in order with brackets, so that no walk needs recursion.
///
/// A block comes first, last, and between any two other nodes. Every `If` has its `Else`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Node {
    Block(BlockId),
    If(InstrId),
    Else(InstrId),
    Loop(InstrId),
    Continue(InstrId),
    End(InstrId),
}

/// One line of a function's body.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Item {
    Block(BlockId),
    /// An instruction, or the head of an `if` or loop.
    Instr(InstrId),
    Else(InstrId),
    Continue(InstrId),
    End(InstrId),
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub number: u32,
    pub divergence: Option<Divergence>,
    first: Option<InstrId>,
    last: Option<InstrId>,
}

impl Block {
    /// The number of a block whose label the text leaves out, until the parser gives it one.
    #[doc(hidden)]
    pub const UNLABELLED: u32 = u32::MAX;

    /// The block's name as Mesa prints it, such as `b3`.
    pub fn name(&self) -> String {
        format!("b{}", self.number)
    }

    pub fn numbered(number: u32) -> Self {
        Self { number, ..Self::default() }
    }
}

/// An instruction's block, and its neighbours in that block's linked list.
#[derive(Clone, Copy, Debug, Default)]
struct ListLinks {
    block: Option<BlockId>,
    previous: Option<InstrId>,
    next: Option<InstrId>,
}

/// What kind of text a function was read from.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Form {
    Whole,
    /// A part of a function, whose surroundings are left out.
    Excerpt,
    /// A back end's IR or assembly, of which only the lines are known.
    Text,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: SmolStr,
    /// The parameter list and tags, as printed.
    pub signature: SmolStr,
    pub preamble: Option<SmolStr>,
    /// Empty for a function that is only declared.
    pub layout: Vec<Node>,
    pub blocks: Table<BlockId, Block>,
    /// The empty block that every return leads to. It is not in the layout.
    pub exit: BlockId,
    pub(crate) form: Form,
    /// The constants of an excerpt that are known only to six decimals.
    pub(crate) rounded: FxHashSet<InstrId>,
    instrs: Table<InstrId, Instr>,
    links: Table<InstrId, ListLinks>,
}

/// The most links of a valid deref chain.
pub(super) const MAX_CHAIN: usize = 256;

impl Function {
    pub fn new(name: &str, signature: &str) -> Self {
        Self {
            name: name.into(),
            signature: signature.into(),
            preamble: None,
            layout: Vec::new(),
            blocks: [Block::default()].into_iter().collect(),
            exit: BlockId::new(0),
            form: Form::Whole,
            rounded: FxHashSet::default(),
            instrs: Table::default(),
            links: Table::default(),
        }
    }

    /// Every instruction that the function has ever had, removed ones included.
    pub fn arena(&self) -> &Table<InstrId, Instr> {
        &self.instrs
    }

    /// Makes room for `count` instructions in a function that has none yet.
    pub fn reserve(&mut self, count: usize) {
        self.instrs = Table::with_capacity(count);
        self.links = Table::with_capacity(count);
    }

    /// Adds an instruction that is not yet anywhere.
    pub fn create(&mut self, instr: Instr) -> InstrId {
        self.links.push(ListLinks::default());
        self.instrs.push(instr)
    }

    /// Puts an instruction into a block, ahead of `next` or else at the end.
    pub fn insert(&mut self, id: InstrId, block: BlockId, next: Option<InstrId>) {
        let previous = match next {
            Some(next) => self.links[next].previous,
            None => self.blocks[block].last,
        };
        self.links[id] = ListLinks { block: Some(block), previous, next };
        self.link(block, previous, Some(id));
        self.link(block, Some(id), next);
    }

    /// Records that the head of an `if` or loop comes right after a block, or nowhere.
    pub fn attach_head(&mut self, head: InstrId, block: Option<BlockId>) {
        self.links[head].block = block;
    }

    /// Makes an instruction the function's first.
    pub fn move_to_start(&mut self, id: InstrId) {
        if let Some(&Node::Block(entry)) = self.layout.first() {
            self.remove(id);
            self.insert(id, entry, self.blocks[entry].first);
        }
    }

    pub(crate) fn remove(&mut self, id: InstrId) {
        if let ListLinks { block: Some(block), previous, next } =
            std::mem::take(&mut self.links[id])
        {
            self.link(block, previous, next);
        }
    }

    /// Makes two instructions neighbours. `None` stands for the start or the end of the block.
    fn link(&mut self, block: BlockId, previous: Option<InstrId>, next: Option<InstrId>) {
        match previous {
            Some(previous) => self.links[previous].next = next,
            None => self.blocks[block].first = next,
        }
        match next {
            Some(next) => self.links[next].previous = previous,
            None => self.blocks[block].last = previous,
        }
    }

    /// The block that holds an instruction or precedes a head, or `None` once it is removed.
    pub fn block_of(&self, id: InstrId) -> Option<BlockId> {
        self.links.get(id)?.block
    }

    pub(crate) fn next(&self, id: InstrId) -> Option<InstrId> {
        self.links[id].next
    }

    pub fn last_in(&self, block: BlockId) -> Option<InstrId> {
        self.blocks[block].last
    }

    pub fn instrs_in(&self, block: BlockId) -> impl Iterator<Item = InstrId> {
        successors(self.blocks[block].first, |&id| self.links[id].next)
    }

    pub fn blocks_in_order(&self) -> impl DoubleEndedIterator<Item = BlockId> {
        self.blocks_among(0..self.layout.len())
    }

    /// The instructions of all blocks, in program order.
    pub fn instrs(&self) -> impl Iterator<Item = InstrId> {
        self.blocks_in_order().flat_map(|block| self.instrs_in(block))
    }

    /// The body line by line.
    pub fn items(&self) -> impl Iterator<Item = Item> {
        self.layout.iter().flat_map(|node| {
            let (item, first) = match *node {
                Node::Block(block) => (Item::Block(block), self.blocks[block].first),
                Node::If(head) | Node::Loop(head) => (Item::Instr(head), None),
                Node::Else(head) => (Item::Else(head), None),
                Node::Continue(head) => (Item::Continue(head), None),
                Node::End(head) => (Item::End(head), None),
            };
            let instrs = successors(first, |&id| self.links[id].next);
            std::iter::once(item).chain(instrs.map(Item::Instr))
        })
    }

    /// Instructions and the heads of ifs and loops, in program order.
    pub fn instrs_and_heads(&self) -> impl Iterator<Item = InstrId> {
        self.items().filter_map(|item| if let Item::Instr(id) = item { Some(id) } else { None })
    }

    /// Gives each ALU source that was written without a swizzle the identity swizzle of its value.
    #[doc(hidden)]
    pub fn complete_swizzles(&mut self) {
        for id in self.instrs.ids() {
            if self[id].alu().is_none() {
                continue;
            }
            for position in 0..self[id].srcs.len() {
                let Src { value, swizzle } = self[id].srcs[position];
                if swizzle.is_empty() {
                    self[id].srcs[position].swizzle =
                        Swizzle::identity(self[value].shape().width());
                }
            }
        }
    }

    pub(crate) fn renumber_blocks(&mut self) {
        let order: Vec<_> = self.blocks_in_order().chain([self.exit]).collect();
        for (number, block) in (0..).zip(order) {
            self.blocks[block].number = number;
        }
    }

    /// The value with this `%` number.
    pub fn value_numbered(&self, number: u32) -> Option<InstrId> {
        self.instrs().find(|&id| self[id].def.is_some_and(|def| def.number == number))
    }

    /// A scalar `load_const`, read as a signed number.
    pub(crate) fn integer(&self, value: InstrId) -> Option<i64> {
        let &[bits] = self[value].constant()? else { return None };
        Some(super::sign_extend(bits, self[value].shape().bits))
    }

    /// An array link's index, with a constant one as the literal that Mesa would print.
    pub(crate) fn array_index(&self, deref: &Instr) -> Option<ArrayIndex> {
        let (Link::Array(index) | Link::PtrAsArray(index)) = deref.deref()?.link else {
            return None;
        };
        let constant = deref.srcs.get(1).and_then(|src| self.integer(src.value));
        Some(constant.map_or(index, ArrayIndex::Literal))
    }

    /// A deref and its parents, from the leaf up to a variable or a cast of something else.
    pub(crate) fn chain(&self, leaf: InstrId) -> impl Iterator<Item = InstrId> {
        let is_deref = |id: &InstrId| self[*id].deref().is_some();
        let parent = move |&id: &InstrId| self[id].operands().next().filter(is_deref);
        // Invalid input can make a chain into a cycle.
        successors(Some(leaf).filter(is_deref), parent).take(MAX_CHAIN + 1)
    }

    /// The variable that a deref leads back to.
    pub fn variable_of(&self, leaf: InstrId) -> Option<VarId> {
        match self[self.chain(leaf).last()?].deref()?.link {
            Link::Var(variable) => Some(variable),
            _ => None,
        }
    }
}

impl Index<InstrId> for Function {
    type Output = Instr;

    fn index(&self, id: InstrId) -> &Instr {
        &self.instrs[id]
    }
}

impl IndexMut<InstrId> for Function {
    fn index_mut(&mut self, id: InstrId) -> &mut Instr {
        &mut self.instrs[id]
    }
}
