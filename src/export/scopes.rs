//! Fits SSA values into the scopes of C++. A value can outlive the branch or loop that defines it,
//! and its variable then has to be declared ahead of that.

use crate::ir::{BlockId, Cfg, Dominance, Function, InstrId, Node, Table};
use rustc_hash::FxHashMap;

pub(super) struct Scopes {
    /// The constant that each deref with a literal index reads, if the function has one.
    pub indices: FxHashMap<InstrId, InstrId>,
    /// The values to declare ahead of each `if` or loop.
    pub hoisted: FxHashMap<InstrId, Vec<InstrId>>,
    pub is_hoisted: Table<InstrId, bool>,
    pub is_used: Table<InstrId, bool>,
    /// For each block, the phis that get their sources at its end, since it is their last
    /// predecessor and does not come before them.
    pub late_phis: FxHashMap<BlockId, Vec<InstrId>>,
    /// Each block's position in the layout.
    pub positions: Table<BlockId, usize>,
}

impl Scopes {
    pub fn of(function: &Function) -> Self {
        let mut positions = function.blocks.side(0);
        for (position, node) in function.layout.iter().enumerate() {
            if let Node::Block(block) = node {
                positions[*block] = position;
            }
        }
        let mut scopes = Self {
            indices: constant_indices(function),
            hoisted: FxHashMap::default(),
            is_hoisted: function.arena().side(false),
            is_used: function.arena().side(false),
            late_phis: FxHashMap::default(),
            positions,
        };
        let last_uses = scopes.find_uses(function);
        scopes.hoist(function, &last_uses);
        scopes
    }

    /// Notes the used values and the late phis, and returns the position of each value's last use.
    fn find_uses(&mut self, function: &Function) -> Table<InstrId, usize> {
        let mut last_uses = function.arena().side(0);
        for id in function.instrs_and_heads() {
            let Some(block) = function.block_of(id) else { continue };
            let mut position = self.positions[block];
            let predecessors = function[id].phi_sources().map(|(from, _)| from);
            let latest = predecessors.max_by_key(|&from| self.positions[from]);
            if let Some(latest) = latest
                && self.positions[latest] >= position
            {
                self.late_phis.entry(latest).or_default().push(id);
                position = self.positions[latest];
                last_uses[id] = last_uses[id].max(position);
            }
            for value in function[id].operands().chain(self.indices.get(&id).copied()) {
                self.is_used[value] = true;
                last_uses[value] = last_uses[value].max(position);
            }
        }
        last_uses
    }

    fn hoist(&mut self, function: &Function, last_uses: &Table<InstrId, usize>) {
        // The constructs around a block, from the outermost, each with the end of its branch or
        // body.
        let mut open: Vec<(InstrId, usize)> = Vec::new();
        for (position, &node) in function.layout.iter().enumerate() {
            if let Node::Block(block) = node {
                for id in function.instrs_in(block) {
                    if let Some(&(head, _)) = open.iter().find(|(_, end)| *end < last_uses[id]) {
                        self.hoisted.entry(head).or_default().push(id);
                        self.is_hoisted[id] = true;
                    }
                }
            }
            if let Node::Else(_) | Node::Continue(_) | Node::End(_) = node {
                open.pop();
            }
            if let Node::If(head) | Node::Else(head) | Node::Loop(head) | Node::Continue(head) =
                node
            {
                open.push((head, function.list_end(position + 1)));
            }
        }
    }
}

/// Chooses a constant for each deref with a literal index. A dump hides which constant that is, but
/// the nearest dominating one of that value prints the same.
fn constant_indices(function: &Function) -> FxHashMap<InstrId, InstrId> {
    let dominance = Dominance::of(function, &Cfg::of(function));
    let mut constants = FxHashMap::<_, Vec<_>>::default();
    let mut indices = FxHashMap::default();
    for block in function.blocks_in_order() {
        for id in function.instrs_in(block) {
            let size = function[id].shape().bits;
            if let Some(number) = function.integer(id) {
                constants.entry((number, size)).or_default().push((id, block));
            } else if let Some(number) = function.hidden_index(id)
                && let Some(earlier) = constants.get(&(number, size))
                && let Some(&(constant, _)) =
                    earlier.iter().rfind(|(_, home)| dominance.dominates(*home, block))
            {
                indices.insert(id, constant);
            }
        }
    }
    indices
}
