//! Where each value is live: defined, and still to be read on some path from there.
//!
//! In SSA this needs no fixed point. A walk backwards from each use ends at the one definition.
//! A phi reads each source at the end of the predecessor that it comes from.

use crate::ir::{ArrayIndex, BlockId, Cfg, Function, InstrId, IntrinsicOp, Link, Op, Table, Users};
use rustc_hash::FxHashMap;

/// The analysis gives up once the live-in sets hold this many entries in all.
const MAX_ENTRIES: usize = 10_000_000;

const REGISTER_BITS: u32 = 32;

pub(crate) struct Liveness {
    /// Each list is in the order of the ids. A block's own phis are not live on entry to it.
    live_in: Table<BlockId, Vec<InstrId>>,
    live_out: Table<BlockId, Vec<InstrId>>,
    /// Each instruction's position in its block, from 1. All phis share 0, since they run at once.
    positions: Table<InstrId, u32>,
    /// The position of the last instruction in a block that reads a value, phis aside.
    last_reads: FxHashMap<(BlockId, InstrId), u32>,
}

/// How many registers the live values need.
pub(crate) struct Pressure {
    /// The number that is needed just after each instruction.
    pub after: Table<InstrId, u32>,
    pub on_entry: Table<BlockId, u32>,
    /// The first instruction after which the most are needed.
    pub peak: Option<InstrId>,
}

impl Liveness {
    /// Returns `None` for a function that is too large.
    pub fn of(function: &Function, cfg: &Cfg, users: &Users) -> Option<Self> {
        let mut liveness = Self {
            live_in: function.blocks.side(Vec::new()),
            live_out: function.blocks.side(Vec::new()),
            positions: positions(function),
            last_reads: FxHashMap::default(),
        };
        let mut entries = 0;
        for value in function.arena().ids() {
            entries += liveness.mark_live(function, cfg, value, &users[value]);
            if entries > MAX_ENTRIES {
                return None;
            }
        }
        Some(liveness)
    }

    /// Adds a value to the live sets between it and its users, and returns how many blocks it is
    /// live into.
    fn mark_live(
        &mut self,
        function: &Function,
        cfg: &Cfg,
        value: InstrId,
        users: &[InstrId],
    ) -> usize {
        let Some(def_block) = function.block_of(value) else { return 0 };
        let mut worklist = Vec::new();
        for &user in users {
            if function[user].is_phi() {
                for (predecessor, source) in function[user].phi_sources() {
                    if source == value {
                        add(&mut self.live_out[predecessor], value);
                        worklist.push(predecessor);
                    }
                }
            } else if let Some(block) = function.block_of(user) {
                let last = self.last_reads.entry((block, value)).or_default();
                *last = self.positions[user].max(*last);
                worklist.push(block);
            }
        }
        let mut entered = 0;
        while let Some(block) = worklist.pop() {
            if block != def_block && add(&mut self.live_in[block], value) {
                entered += 1;
                for &predecessor in &cfg.predecessors[block] {
                    add(&mut self.live_out[predecessor], value);
                    worklist.push(predecessor);
                }
            }
        }
        entered
    }

    pub fn is_live_on_entry(&self, value: InstrId, block: BlockId) -> bool {
        self.live_in[block].binary_search(&value).is_ok()
    }

    pub fn is_live_on_exit(&self, value: InstrId, block: BlockId) -> bool {
        self.live_out[block].binary_search(&value).is_ok()
    }

    pub fn is_live_after(&self, function: &Function, value: InstrId, instr: InstrId) -> bool {
        let Some(block) = function.block_of(instr) else { return false };
        let position = self.positions[instr];
        let is_defined = if function.block_of(value) == Some(block) {
            self.positions[value] <= position
        } else {
            self.is_live_on_entry(value, block)
        };
        let is_read_later =
            self.last_reads.get(&(block, value)).is_some_and(|&last| last > position);
        is_defined && (is_read_later || self.is_live_on_exit(value, block))
    }

    /// The values that are live just after an instruction.
    pub fn live_after(&self, function: &Function, instr: InstrId) -> Vec<InstrId> {
        let Some(block) = function.block_of(instr) else { return Vec::new() };
        let candidates = self.live_in[block].iter().copied().chain(function.instrs_in(block));
        candidates.filter(|&value| self.is_live_after(function, value, instr)).collect()
    }

    pub fn pressure(&self, function: &Function) -> Pressure {
        let weights: Table<_, _> =
            function.arena().ids().map(|id| registers(function, id)).collect();
        let mut on_entry = function.blocks.side(0);
        for block in function.blocks_in_order() {
            on_entry[block] = self.live_in[block].iter().map(|&value| weights[value]).sum();
        }
        let mut after = function.arena().side(0);
        let mut peak = None;
        let mut in_use = on_entry.clone();
        for id in function.instrs_and_heads() {
            let Some(block) = function.block_of(id) else { continue };
            if !function[id].is_phi() {
                let mut operands = Vec::from_iter(function[id].operands());
                operands.sort_unstable();
                operands.dedup();
                operands.retain(|&operand| !self.is_live_after(function, operand, id));
                let freed = operands.iter().map(|&operand| weights[operand]).sum();
                // Invalid IR may read a value that was never counted.
                in_use[block] = u32::saturating_sub(in_use[block], freed);
            }
            if self.is_live_after(function, id, id) {
                in_use[block] += weights[id];
            }
            after[id] = in_use[block];
            if peak.is_none_or(|peak| after[id] > after[peak]) {
                peak = Some(id);
            }
        }
        Pressure { after, on_entry, peak }
    }
}

/// Adds a value to a live set, and returns whether it is new there. Values are marked one after
/// another, so it can only be the last in the set.
fn add(list: &mut Vec<InstrId>, value: InstrId) -> bool {
    let is_new = list.last() != Some(&value);
    if is_new {
        list.push(value);
    }
    is_new
}

fn positions(function: &Function) -> Table<InstrId, u32> {
    let mut positions = function.arena().side(0);
    let mut counts = function.blocks.side(0);
    for id in function.instrs_and_heads().filter(|&id| !function[id].is_phi()) {
        if let Some(block) = function.block_of(id) {
            counts[block] += 1;
            positions[id] = counts[block];
        }
    }
    positions
}

/// How many registers a value takes. What is known while compiling takes none.
pub(crate) fn registers(function: &Function, value: InstrId) -> u32 {
    let instr = &function[value];
    let is_fixed = |link: InstrId| match function[link].deref().map(|deref| &deref.link) {
        Some(Link::Var(_) | Link::Member(_)) => true,
        Some(Link::Array(_)) => function.array_index(&function[link]) != Some(ArrayIndex::Value),
        _ => false,
    };
    match &instr.op {
        Op::Const(_) | Op::Undef => 0,
        Op::Deref(_) if function.chain(value).all(is_fixed) => 0,
        Op::Intrinsic(intrinsic) if intrinsic.op == IntrinsicOp::DeclReg => 0,
        _ => {
            let shape = instr.shape();
            (u32::from(shape.bits) * u32::from(shape.components)).div_ceil(REGISTER_BITS)
        }
    }
}
