//! Changes to the if/loop tree. Positions are indices into the function's layout.

use super::Edit;
use crate::ir::{Block, BlockId, Branch, Extent, InstrId, Node, Op, Shape};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

impl Edit {
    pub fn new_block(&mut self) -> BlockId {
        self.is_restructured = true;
        self.function.blocks.push(Block::default())
    }

    /// Puts an instruction into a block, ahead of `next` or else at the end.
    pub fn move_to(&mut self, id: InstrId, block: BlockId, next: Option<InstrId>) {
        self.function.remove(id);
        self.function.insert(id, block, next);
    }

    /// A new undefined value, at the start of the function.
    pub fn undefined(&mut self, shape: Shape) -> InstrId {
        let id = self.create(Op::Undef, &[], Some(shape));
        self.function.move_to_start(id);
        id
    }

    /// Makes the phis that name `old` as a predecessor name `new`.
    pub fn rename_predecessor(&mut self, old: BlockId, new: BlockId) {
        for &phi in &self.phis {
            if let Op::Phi(blocks) = &mut self.function[phi].op
                && let Some(block) = blocks.iter_mut().find(|block| **block == old)
            {
                *block = new;
            }
        }
    }

    /// Joins the block at a position with the one that now follows it directly.
    pub fn join_blocks(&mut self, position: usize) {
        let earlier = self.function.block_at(position);
        let later = self.function.block_at(position + 1);
        for id in Vec::from_iter(self.function.instrs_in(later)) {
            self.move_to(id, earlier, None);
        }
        self.function.layout.remove(position + 1);
        if let Some(&(Node::If(head) | Node::Loop(head))) = self.function.layout.get(position + 1) {
            self.function.attach_head(head, Some(earlier));
        }
        self.rename_predecessor(later, earlier);
        self.is_restructured = true;
    }

    /// Deletes some nodes with all that is in them, and returns the removed instructions and heads.
    ///
    /// Phis lose their sources from those blocks, and other uses of a deleted value become undefined.
    pub fn delete(&mut self, nodes: Range<usize>) -> Vec<InstrId> {
        let deleted = Vec::from_iter(self.function.instrs_among(nodes.clone()));
        let blocks: FxHashSet<_> = self.function.blocks_among(nodes.clone()).collect();
        self.function.layout.drain(nodes);
        self.is_restructured = true;
        self.drop_phi_sources(&blocks);
        self.remove_all(&deleted);
        deleted
    }

    /// Removes instructions that may use each other. Any other use of them becomes undefined.
    pub fn remove_all(&mut self, ids: &[InstrId]) {
        for &id in ids {
            if self[id].is_head() {
                self.remove_head(id);
            } else {
                self.remove(id);
            }
        }
        let mut undefined = FxHashMap::default();
        for &id in ids {
            if self.is_used(id) {
                let shape = self[id].shape();
                let substitute = *undefined.entry(shape).or_insert_with(|| self.undefined(shape));
                self.replace_uses(id, substitute);
            }
        }
    }

    fn remove_head(&mut self, head: InstrId) {
        self.remove_uses(head);
        self.function.attach_head(head, None);
    }

    fn drop_phi_sources(&mut self, blocks: &FxHashSet<BlockId>) {
        for index in 0..self.phis.len() {
            let phi = self.phis[index];
            let sources = || self.function[phi].phi_sources();
            if self.function.block_of(phi).is_some()
                && sources().any(|(block, _)| blocks.contains(&block))
            {
                let kept = Vec::from_iter(sources().filter(|(block, _)| !blocks.contains(block)));
                self.set_phi_sources(phi, &kept);
            }
        }
    }

    /// Deletes all that follows the block at a position, up to the end of its branch or loop.
    pub fn truncate(&mut self, position: usize) -> Vec<InstrId> {
        let block = self.function.block_at(position);
        let end = self.function.list_end(position);
        // Without a jump, the block falls off the end of the list. It takes over the edge of the
        // old last block, or needs a new edge if that block ended in a jump.
        if self.function.jump_in(block).is_none() {
            let old_last = self.function.block_at(end - 1);
            if self.function.jump_in(old_last).is_none() {
                self.rename_predecessor(old_last, block);
            } else {
                self.add_undefined_edge(block, end);
            }
        }
        self.delete(position + 1..end)
    }

    /// Gives the phis that a list falls through to a source for its new last block.
    fn add_undefined_edge(&mut self, block: BlockId, list_end: usize) {
        let Some(successor) = self.function.fall_through_at(list_end) else { return };
        for phi in Vec::from_iter(self.function.phis_in(successor)) {
            let undefined = self.undefined(self[phi].shape());
            let sources = Vec::from_iter(self[phi].phi_sources().chain([(block, undefined)]));
            self.set_phi_sources(phi, &sources);
        }
    }

    /// Replaces the `if` at a position by one of its branches, and returns what was removed. If that
    /// branch ends in a jump, the code after the `if` is removed too.
    pub fn keep_branch(&mut self, start: usize, kept: Branch) -> Vec<InstrId> {
        let extent = self.function.extent(start);
        let last = self.function.block_at(extent.branch(kept).end - 1);
        let after = self.function.block_at(extent.end + 1);
        let mut removed = vec![extent.head];
        let ends_in_jump = self.function.jump_in(last).is_some();
        if ends_in_jump {
            removed.extend(self.delete(extent.end + 1..self.function.list_end(extent.end + 1)));
        } else {
            for phi in Vec::from_iter(self.function.phis_in(after)) {
                if let Some(value) = self[phi].phi_source(last) {
                    self.replace(phi, value);
                    removed.push(phi);
                }
            }
        }
        let length = extent.branch(kept).len();
        removed.extend(self.delete(extent.branch(kept.other())));
        self.remove_head(extent.head);
        // What is left of the construct is the kept branch, with `If`, `Else` and `End`.
        let mut nodes = Vec::from_iter(self.function.layout.drain(start..start + length + 3));
        nodes.retain(|node| node.head() != Some(extent.head));
        self.function.layout.splice(start..start, nodes);
        if !ends_in_jump {
            self.join_blocks(start + length - 1);
        }
        self.join_blocks(start - 1);
        removed
    }

    /// Moves the whole then-branch of an `if` ahead of it, and leaves an empty block in its place.
    pub fn hoist_then_branch(&mut self, extent: Extent) {
        let last = self.function.block_at(extent.middle - 1);
        let empty = self.new_block();
        self.rename_predecessor(last, empty);
        let nodes = [Node::If(extent.head), Node::Block(empty)];
        self.function.layout.splice(extent.middle..extent.middle, nodes);
        self.function.attach_head(extent.head, Some(last));
        self.function.layout.remove(extent.start);
        self.join_blocks(extent.start - 1);
    }

    /// Deletes the `if` or loop at a position, after which there must be no phi.
    pub fn delete_construct(&mut self, start: usize) -> Vec<InstrId> {
        let removed = self.delete(start..self.function.extent(start).end + 1);
        self.join_blocks(start - 1);
        removed
    }
}
