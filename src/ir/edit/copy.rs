//! Builds a stretch of new code, ifs and loops included, out of copies of old code.

use super::Edit;
use crate::ir::{BlockId, Branch, InstrId, Node, Op, Src};
use rustc_hash::FxHashMap;
use std::ops::Range;

pub(crate) struct Copier {
    /// The new nodes, which start with a block.
    nodes: Vec<Node>,
    /// The block that new code is added to.
    pub block: BlockId,
    /// The latest copy of each instruction, or whatever stands in for it.
    pub values: FxHashMap<InstrId, InstrId>,
    /// The new block that holds the end of each old one.
    blocks: FxHashMap<BlockId, BlockId>,
}

impl Copier {
    pub fn new(edit: &mut Edit) -> Self {
        let block = edit.new_block();
        Self {
            nodes: vec![Node::Block(block)],
            block,
            values: FxHashMap::default(),
            blocks: FxHashMap::default(),
        }
    }

    /// The copy of a value. A value from outside the copied code maps to itself.
    pub fn value(&self, old: InstrId) -> InstrId {
        self.values.get(&old).copied().unwrap_or(old)
    }

    /// The new block that holds the end of an old one. A block that was not copied maps to itself.
    pub fn copy_of(&self, old: BlockId) -> BlockId {
        self.blocks.get(&old).copied().unwrap_or(old)
    }

    /// Adds a node that is no block, and starts the block after it.
    pub fn push(&mut self, edit: &mut Edit, node: Node) {
        if let Node::If(head) | Node::Loop(head) = node {
            edit.function.attach_head(head, Some(self.block));
        }
        self.block = edit.new_block();
        self.nodes.extend([node, Node::Block(self.block)]);
    }

    /// Copies an instruction or a head, without placing it.
    pub fn duplicate(&mut self, edit: &mut Edit, old: InstrId) -> InstrId {
        let instr = edit[old].clone();
        let srcs = instr.srcs.iter().map(|src| Src { value: self.value(src.value), ..*src });
        let new = edit.create(instr.op, &Vec::from_iter(srcs), instr.def.map(|def| def.shape));
        self.values.insert(old, new);
        new
    }

    /// Copies nodes, except the instruction `skip`, and returns each original with its copy. The
    /// phis of a block that comes first are not copied: the caller maps them in `values`.
    pub fn copy(
        &mut self,
        edit: &mut Edit,
        nodes: Range<usize>,
        skip: Option<InstrId>,
    ) -> Vec<(InstrId, InstrId)> {
        let mut copies = Vec::new();
        for position in nodes.clone() {
            let node = edit.function.layout[position];
            let new = match node {
                Node::Block(block) => {
                    for old in Vec::from_iter(edit.function.instrs_in(block)) {
                        let is_leading_phi = edit[old].is_phi() && position == nodes.start;
                        if Some(old) != skip && !is_leading_phi {
                            let new = self.duplicate(edit, old);
                            edit.function.insert(new, self.block, None);
                            copies.push((old, new));
                        }
                    }
                    self.blocks.insert(block, self.block);
                    continue;
                }
                Node::If(head) => Node::If(self.duplicate(edit, head)),
                Node::Loop(head) => Node::Loop(self.duplicate(edit, head)),
                Node::Else(head) => Node::Else(self.value(head)),
                Node::Continue(head) => Node::Continue(self.value(head)),
                Node::End(head) => Node::End(self.value(head)),
            };
            if let Node::If(head) | Node::Loop(head) = node {
                copies.push((head, self.value(head)));
            }
            self.push(edit, new);
        }
        // A loop's phis read values that are copied after them.
        for &(old, new) in &copies {
            if edit[old].is_phi() {
                self.copy_phi_sources(edit, old, new);
            }
        }
        copies
    }

    pub fn copy_phi_sources(&self, edit: &mut Edit, old: InstrId, new: InstrId) {
        let sources = edit[old].phi_sources();
        let sources = sources.map(|(block, value)| (self.copy_of(block), self.value(value)));
        edit.set_phi_sources(new, &Vec::from_iter(sources));
    }

    /// Records that the block being filled takes the place of an old one.
    pub fn map_block(&mut self, old: BlockId) {
        self.blocks.insert(old, self.block);
    }

    /// Opens a copy of an `if`. Returns the new head, with the cursor in the then-branch.
    pub fn open_if(&mut self, edit: &mut Edit, old: InstrId) -> InstrId {
        debug_assert!(matches!(edit[old].op, Op::If(_)));
        let head = self.duplicate(edit, old);
        self.push(edit, Node::If(head));
        head
    }

    /// Ends a branch of an `if` that `open_if` began.
    pub fn close(&mut self, edit: &mut Edit, head: InstrId, branch: Branch) {
        self.push(edit, if branch == Branch::Then { Node::Else(head) } else { Node::End(head) });
    }

    /// Puts the new code between the two blocks that meet at a position, and joins it to both.
    pub fn splice(self, edit: &mut Edit, position: usize) {
        let length = self.nodes.len();
        edit.function.layout.splice(position..position, self.nodes);
        edit.join_blocks(position + length - 1);
        edit.join_blocks(position - 1);
    }
}
