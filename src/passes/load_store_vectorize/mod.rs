//! Merges loads, or stores, of neighbouring memory into wider ones.

mod access;
mod model;
mod pairs;
mod reason;

use super::replay::hash_blocks;
use super::{Guess, Invocation, Kind, OptionSpec, Pass, Recipe, RecordedStep, Rewriter, TooLarge};
use crate::analysis::address::{AccessLayout, Base, Direction, MemoryKind};
use crate::ir::{self, BlockId, Function, InstrId, IntrinsicOp, Key, Op, Shader, Shape};
use access::{MemoryAccess, data_shape, merge_loads, merge_stores, valid_width};
use model::{DriverModel, Proposal, Rejection};
use pairs::{MAX_STRIDES, PairDistance, merge_pair};
use reason::{MergeBlocker, Why};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::ops::ControlFlow;

pub(super) const PASS: Pass = Pass {
    name: "load_store_vectorize",
    mesa_names: &["nir_opt_load_store_vectorize"],
    summary: "Merge loads or stores of adjacent memory",
    options: &[MODEL, MODES, PAIRS],
    changes_meaning: false,
    scope: "merges loads and stores that have an explicit offset",
    replay: Recipe { guesses, outline },
    run,
};

const MODEL: OptionSpec = OptionSpec::new(
    "model",
    Kind::Choice(&DriverModel::NAMES),
    "plain",
    "Whose limits on width, gaps and alignment apply",
);

/// A word for each kind of memory, in the order of [`MemoryKind`], then the words for all and for none.
const MEMORIES: [&str; 9] =
    ["push_const", "ubo", "buffer", "shared", "task_payload", "scratch", "uniform", "all", "none"];
const MODES: OptionSpec =
    OptionSpec::new("modes", Kind::List(&MEMORIES), "all", "The kinds of memory to work on");

const PAIRS: OptionSpec = OptionSpec::flag(
    "pairs",
    "Also pair up words of shared memory that lie apart, as AMD's shared2 does",
);

/// Loads further apart than this are never offered to the driver.
const MAX_GAP: i64 = 28;

/// The widest vector that NIR has.
const MAX_COMPONENTS: i64 = 16;

/// A sweep gives up on an access after this many partners were refused. Otherwise many accesses to
/// one address, as an unrolled loop has, would all be compared with each other.
const MAX_REFUSALS: usize = 64;

fn layout(function: &Function, id: InstrId) -> Option<AccessLayout> {
    AccessLayout::of(function[id].intrinsic_op()?)
}

/// The accesses in each block, with the shape of their data.
fn outline(shader: &Shader) -> Vec<u64> {
    hash_blocks(shader, |function, id| {
        let is_deref = matches!(
            function[id].intrinsic_op(),
            Some(IntrinsicOp::LoadDeref | IntrinsicOp::StoreDeref)
        );
        if !is_deref && layout(function, id).is_none() {
            return None;
        }
        Some((function[id].opcode(), data_shape(function, id)))
    })
}

/// Reads `modes` and `pairs` off the accesses that went and came, and tries every model.
fn guesses(RecordedStep { defaults, before, after, .. }: RecordedStep) -> Vec<Guess> {
    let mut gained_pairs = 0;
    let mut losses = BTreeMap::<MemoryKind, i64>::new();
    // The plain model, which is listed first, is the least likely.
    let mut models = DriverModel::NAMES;
    models.rotate_left(1);
    for (shader, loss) in [(before, 1), (after, -1)] {
        for (_, function) in shader.bodies() {
            for id in function.instrs() {
                if let Some(layout) = layout(function, id) {
                    *losses.entry(layout.memory).or_default() += loss;
                }
                if function[id].opcode().ends_with("shared2_amd") {
                    gained_pairs -= loss;
                }
                // A vendor's own intrinsic tells whose driver this is.
                if let Some(suffix) = function[id].intrinsic_op().and_then(|op| op.vendor()) {
                    let vendor = DriverModel::named(suffix);
                    models.sort_by_key(|&name| DriverModel::named(name) != vendor);
                }
            }
        }
    }
    losses.retain(|_, loss| *loss > 0);
    let merged = Vec::from_iter(losses.into_keys().map(|memory| MEMORIES[memory as usize]));
    let merged = if merged.is_empty() { "none".into() } else { merged.join("+") };
    let base = if gained_pairs > 0 { defaults.with(&PAIRS, true) } else { defaults };
    let with = |modes: &str, model| Guess {
        invocation: base.clone().with(&MODEL, model).with(&MODES, modes),
        assumed: if modes == "all" { vec![&MODEL] } else { vec![&MODEL, &MODES] },
    };
    ["all", &merged].into_iter().flat_map(|modes| models.map(|model| with(modes, model))).collect()
}

/// What accesses must share to merge. Their addresses then differ by constants.
#[derive(PartialEq, Eq, Hash)]
struct MergeGroup {
    memory: MemoryKind,
    is_load: bool,
    base: Base,
}

fn merge_group(access: &MemoryAccess) -> Option<MergeGroup> {
    let AccessLayout { memory, direction, .. } = access.address.layout;
    if direction == Direction::Update {
        return None;
    }
    Some(MergeGroup { memory, is_load: access.is_load(), base: access.address.base.clone()? })
}

fn run(rw: &mut Rewriter, options: &Invocation) -> Result<(), String> {
    let function = rw.original();
    let mut groups = FxHashMap::<_, Vec<InstrId>>::default();
    for access in function.instrs().filter_map(|id| MemoryAccess::of(rw.input, function, id)) {
        if let Some(group) = merge_group(&access) {
            groups.entry(group).or_default().push(access.id);
        }
    }
    for members in groups.values() {
        for (index, &id) in members.iter().enumerate() {
            let other = members.get(index + 1).or(members[..index].last());
            rw.record(id, other.map_or(Why::Alone, |&other| Why::OtherBlock(other)));
        }
    }
    for block in function.blocks_in_order() {
        BlockVectorizer::new(rw, options, block).run();
    }
    Ok(())
}

/// For each access, the partner that came nearest to merging with it, and what prevented that.
type Refusals = FxHashMap<InstrId, (InstrId, MergeBlocker)>;

fn note_refusal(
    refusals: &mut Refusals,
    access: &MemoryAccess,
    partner: &MemoryAccess,
    blocker: MergeBlocker,
) {
    let is_nearer =
        |&(_, earlier): &(InstrId, MergeBlocker)| blocker.nearness() > earlier.nearness();
    if refusals.get(&access.id).is_none_or(is_nearer) {
        refusals.insert(access.id, (partner.parts[0], blocker));
    }
}

/// Merges the accesses of one block.
struct BlockVectorizer<'a, 'b> {
    rw: &'a mut Rewriter<'b>,
    options: &'a Invocation,
    /// The block's accesses in order; a slot is an index into this. An access that has merged into
    /// another leaves a hole.
    accesses: Vec<Option<MemoryAccess>>,
    /// What no access may cross, each with the number of accesses ahead of it.
    fences: Vec<(usize, InstrId)>,
}

impl<'a, 'b> BlockVectorizer<'a, 'b> {
    fn new(rw: &'a mut Rewriter<'b>, options: &'a Invocation, block: BlockId) -> Self {
        let function = rw.original();
        let mut accesses = Vec::new();
        let mut fences = Vec::new();
        for id in function.instrs_in(block) {
            match MemoryAccess::of(rw.input, function, id) {
                Some(access) => accesses.push(Some(access)),
                None if !function[id].is_eliminable() => fences.push((accesses.len(), id)),
                None => {}
            }
        }
        Self { rw, options, accesses, fences }
    }

    fn run(mut self) {
        let mut groups = FxHashMap::<MergeGroup, Vec<(i64, usize)>>::default();
        for (slot, access) in self.accesses.iter().flatten().enumerate() {
            if let Some(group) = merge_group(access) {
                groups.entry(group).or_default().push((access.address.offset, slot));
            }
        }
        let mut groups = Vec::from_iter(groups.into_values());
        groups.sort_by_key(|members| {
            let (_, first_slot) = members[0];
            first_slot
        });
        for mut members in groups {
            members.sort_unstable();
            let mut slots = Vec::from_iter(members.into_iter().map(|(_, slot)| slot));
            while self.sweep(&mut slots) {}
            if self.options.flag(&PAIRS) {
                self.pair_up(&slots);
            }
        }
    }

    /// Grows each access of a group, from the lowest address up, by all that fit. Returns whether
    /// another sweep may merge more.
    fn sweep(&mut self, slots: &mut Vec<usize>) -> bool {
        let count = slots.len();
        let mut refusals = Refusals::default();
        let mut low = 0;
        while low < slots.len() {
            let count_before = slots.len();
            let flow = self.grow(slots, low, &mut refusals);
            if slots.len() < count_before {
                self.record_parts(slots[low]);
            }
            if flow.is_break() {
                return false;
            }
            low += 1;
        }
        for access in slots.iter().filter_map(|&slot| self.accesses[slot].as_ref()) {
            let refusal = refusals.get(&access.id).copied();
            if access.parts.len() > 1 {
                let parts = access.parts.as_slice().into();
                let why = Why::Merged { parts, into: access.id, stopped: refusal };
                self.rw.record_all(access.parts.iter().copied().chain([access.id]), why);
            } else if let Some((other, blocker)) = refusal {
                self.rw.record(access.id, Why::Refused(other, blocker));
            }
        }
        slots.len() < count
    }

    /// Merges into the access at `slots[low]` all later ones that fit, and takes those out of
    /// `slots`. Breaks if the run has reached its `limit` or the growth limit.
    fn grow(
        &mut self,
        slots: &mut Vec<usize>,
        low: usize,
        refusals: &mut Refusals,
    ) -> ControlFlow<()> {
        let mut high = low + 1;
        while high < slots.len() && high - low <= MAX_REFUSALS {
            let Some([a, b]) = self.pair(slots[low], slots[high]) else { break };
            let pair = [(slots[low], &a), (slots[high], &b)];
            match self.check_merge(pair) {
                Ok(shape) => {
                    if self.rw.is_full() {
                        let unmerged = slots[low..].iter().flat_map(|&slot| &self.accesses[slot]);
                        self.rw.record_all(unmerged.map(|access| access.id), TooLarge);
                        return ControlFlow::Break(());
                    }
                    if !self.rw.may_rewrite(a.parts[0]) {
                        return ControlFlow::Break(());
                    }
                    slots[low] = self.merge(pair, shape);
                    slots.remove(high);
                }
                Err(blocker) => {
                    note_refusal(refusals, &a, &b, blocker);
                    note_refusal(refusals, &b, &a, blocker);
                    if b.address.offset.wrapping_sub(a.address.offset) > a.bytes() + MAX_GAP {
                        break;
                    }
                    high += 1;
                }
            }
        }
        ControlFlow::Continue(())
    }

    /// Gives their reason to the instructions that the merged access in a slot replaces.
    fn record_parts(&mut self, slot: usize) {
        let Some(access) = &self.accesses[slot] else { return };
        let parts = access.parts.as_slice().into();
        let why = Why::Merged { parts, into: access.id, stopped: None };
        self.rw.record_all(access.parts.iter().copied(), why);
    }

    /// Joins each word of shared memory with the next that one instruction can reach too.
    fn pair_up(&mut self, slots: &[usize]) {
        for (index, &low) in slots.iter().enumerate() {
            for &high in slots[index + 1..].iter().take(MAX_STRIDES) {
                let Some([a, b]) = self.pair(low, high) else { continue };
                let Some(distance) = PairDistance::between(&self.rw.function, &a, &b) else {
                    continue;
                };
                if self.find_hazard([(low, &a), (high, &b)]).is_err() {
                    continue;
                }
                if self.rw.is_full() {
                    self.rw.record_all([a.id, b.id], TooLarge);
                    break;
                }
                if !self.rw.may_rewrite(a.parts[0]) {
                    continue;
                }
                let into = merge_pair(self.rw, [&a, &b], low < high, distance);
                let parts = [a.parts, b.parts].concat();
                let why = Why::Merged { parts: parts.as_slice().into(), into, stopped: None };
                self.rw.record_all(parts.into_iter().chain([into]), why);
                let earlier = low.min(high);
                let later = low.max(high);
                let is_load = self.rw[into].def.is_some();
                let (kept, emptied) = if is_load { (earlier, later) } else { (later, earlier) };
                self.accesses[emptied] = None;
                // Without a base, the pair counts as an access that may overlap any other.
                if let Some(access) = &mut self.accesses[kept] {
                    access.address.base = None;
                }
            }
        }
    }

    fn pair(&self, low: usize, high: usize) -> Option<[MemoryAccess; 2]> {
        Some([self.accesses[low].clone()?, self.accesses[high].clone()?])
    }

    /// The shape that two accesses would merge into, or what prevents that. Each comes with its
    /// slot, and the one at the lower address comes first.
    fn check_merge(&self, pair: [(usize, &MemoryAccess); 2]) -> Result<Shape, MergeBlocker> {
        let [(_, low), (_, high)] = pair;
        let distance = high.address.offset.wrapping_sub(low.address.offset);
        let gap = distance.saturating_sub(low.bytes());
        let max_gap = if low.is_load() { MAX_GAP } else { 0 };
        if distance < 0 || gap > max_gap {
            return Err(MergeBlocker::Apart(gap));
        }
        let qualifiers = [low, high]
            .map(|access| self.rw[access.id].intrinsic().and_then(|i| i.index(Key::Access)));
        let is_pinned = qualifiers[0].is_some_and(|words| {
            ["volatile", "keep-scalar"].iter().any(|word| words.to_string().contains(word))
        });
        if low.op != high.op
            || qualifiers[0] != qualifiers[1]
            || is_pinned
            || distance % low.address.unit != 0
        {
            return Err(MergeBlocker::Qualifiers);
        }
        self.find_hazard(pair)?;
        let shape = self.choose_shape(low, high).map_err(MergeBlocker::Driver)?;
        let memory = MEMORIES[low.address.layout.memory as usize];
        if !self.options.lists(&MODES, "all") && !self.options.lists(&MODES, memory) {
            return Err(MergeBlocker::Mode(memory));
        }
        Ok(shape)
    }

    /// Checks all that lies between two accesses, since merging moves a load up past that, and a
    /// store down.
    fn find_hazard(&self, mut pair: [(usize, &MemoryAccess); 2]) -> Result<(), MergeBlocker> {
        pair.sort_by_key(|(slot, _)| *slot);
        let [(start, first), (end, second)] = pair;
        let moving = if first.is_load() { second } else { first };
        let function = self.rw.original();
        let from = self.fences.partition_point(|&(ahead, _)| ahead <= start);
        let mut fences = self.fences[from..].iter().take_while(|&&(ahead, _)| ahead <= end);
        if let Some(&(_, fence)) = fences.find(|&&(_, id)| is_fence_for(function, id, moving)) {
            return Err(MergeBlocker::Fence(fence));
        }
        let may_alias = |other: &&MemoryAccess| {
            !(moving.is_load() && other.is_load())
                && moving.address.may_overlap(
                    moving.bytes(),
                    &other.address,
                    other.bytes(),
                    function,
                )
        };
        match self.accesses[start + 1..end].iter().flatten().find(may_alias) {
            Some(other) => Err(MergeBlocker::Alias(other.parts[0])),
            None => Ok(()),
        }
    }

    /// The first shape that covers both accesses and that the model takes, trying their own bit
    /// sizes first. If there is none, gives the model's objection to the first that was proposed.
    fn choose_shape(&self, low: &MemoryAccess, high: &MemoryAccess) -> Result<Shape, Rejection> {
        let model = DriverModel::named(self.options.text(&MODEL));
        let distance = high.address.offset - low.address.offset;
        let bytes = low.bytes().max(distance + high.bytes());
        if low.shape.bits < 8 || high.shape.bits < 8 {
            return Err(Rejection::Size(bytes));
        }
        let mut rejection = None;
        for bits in [low.shape.bits, high.shape.bits, 64, 32, 16, 8] {
            let element = i64::from(bits / 8);
            if bytes % element != 0 || distance % element != 0 || bytes / element > MAX_COMPONENTS {
                continue;
            }
            let shape = Shape::new(bits, (bytes / element) as u8);
            let exists =
                low.is_load() || (self.can_store_as(low, shape) && self.can_store_as(high, shape));
            if !exists {
                continue;
            }
            match model.check(&Proposal { low, high, shape }) {
                Ok(()) => return Ok(shape),
                Err(objection) => rejection = rejection.or(Some(objection)),
            }
        }
        Err(rejection.unwrap_or(Rejection::Size(bytes)))
    }

    /// Whether a store can be part of one of this shape: NIR has the width, and each component is
    /// written either wholly or not at all.
    fn can_store_as(&self, store: &MemoryAccess, shape: Shape) -> bool {
        let element = usize::from(shape.bits / 8);
        let is_whole =
            |bytes: &[bool]| bytes.len() == element && bytes.iter().all(|&byte| byte == bytes[0]);
        valid_width(shape.components) == shape.components
            && store.written(&self.rw.function).chunks(element).all(is_whole)
    }

    /// Merges two accesses, of which the one at the lower address comes first. Returns the slot of
    /// the result.
    fn merge(&mut self, mut pair: [(usize, &MemoryAccess); 2], shape: Shape) -> usize {
        let [(_, low), (_, high)] = pair;
        let parts = [&low.parts[..], &high.parts].concat();
        pair.sort_by_key(|(slot, _)| *slot);
        let [(first_slot, first), (second_slot, second)] = pair;
        let (id, kept, emptied) = if low.is_load() {
            (merge_loads(self.rw, [first, second], low, shape), first_slot, second_slot)
        } else {
            (merge_stores(self.rw, [first, second], low, shape), second_slot, first_slot)
        };
        self.accesses[kept] = Some(MemoryAccess { id, shape, parts, ..low.clone() });
        self.accesses[emptied] = None;
        kept
    }
}

/// Whether an instruction with a side effect keeps an access from moving past it.
fn is_fence_for(function: &Function, id: InstrId, moving: &MemoryAccess) -> bool {
    use IntrinsicOp::*;
    let Op::Intrinsic(intrinsic) = &function[id].op else { return true };
    let lists = |key, words: &[&str]| {
        intrinsic.text(key).is_some_and(|listed| words.iter().any(|word| listed.contains(word)))
    };
    let modes: &[ir::Mode] = match moving.address.layout.memory {
        MemoryKind::Buffer => &[ir::Mode::Ssbo, ir::Mode::Global],
        MemoryKind::Shared => &[ir::Mode::Shared],
        MemoryKind::TaskPayload => &[ir::Mode::TaskPayload],
        _ => &[],
    };
    match intrinsic.op {
        Terminate | TerminateIf | LaunchMeshWorkgroups => true,
        Demote | DemoteIf => !moving.is_load(),
        Barrier => {
            let orders = if moving.is_load() { ["ACQ", "VISIBLE"] } else { ["REL", "AVAILABLE"] };
            lists(Key::MemSemantics, &orders)
                && modes.iter().any(|mode| lists(Key::MemModes, &[mode.name()]))
        }
        StoreDeref | CopyDeref | DerefAtomic | DerefAtomicSwap => {
            let mut derefs = function[id].operands().filter_map(|value| function[value].deref());
            !moving.address.is_constant && derefs.any(|deref| modes.contains(&deref.mode))
        }
        op => op.info().is_none() || (op.name().contains("barrier") && !modes.is_empty()),
    }
}
