//! Merges loads, or stores, of neighbouring memory into wider ones.

mod access;
mod model;
mod pairs;
mod reason;

use super::replay::census;
use super::{Guess, Invocation, Kind, OptionSpec, Pass, Recipe, Rewriter, Step, TooLarge};
use crate::analysis::address::{Base, Direction, Layout, Memory};
use crate::ir::{self, BlockId, Function, InstrId, IntrinsicOp, Key, Op, Shader, Shape};
use access::{Access, data_shape, merge_loads, merge_stores, valid_width};
use model::{Misfit, Model, Proposal};
use pairs::{MAX_STRIDES, Strides, merge_pair};
use reason::{Obstacle, Why};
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
    Kind::Choice(&Model::NAMES),
    "plain",
    "Whose limits on width, gaps and alignment apply",
);

/// A word for each kind of memory, in their order, then two for all of them and for none.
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

/// A sweep gives up on an access after this many partners were refused. Otherwise many accesses to
/// one address, as an unrolled loop has, would all be compared with each other.
const MAX_REFUSALS: usize = 64;

fn layout(function: &Function, id: InstrId) -> Option<Layout> {
    Layout::of(function[id].intrinsic_op()?)
}

/// The accesses in each block, with the shape of their data.
fn outline(shader: &Shader) -> Vec<u64> {
    census(shader, |function, id| {
        let is_deref = matches!(
            function[id].intrinsic_op(),
            Some(IntrinsicOp::LoadDeref | IntrinsicOp::StoreDeref)
        );
        (is_deref || layout(function, id).is_some())
            .then(|| (function[id].opcode(), data_shape(function, id)))
    })
}

fn guesses(Step { plain, before, after, .. }: Step) -> Vec<Guess> {
    let mut pairs = 0;
    let mut losses = BTreeMap::<Memory, i64>::new();
    let mut models = Model::NAMES;
    models.rotate_left(1);
    for (shader, loss) in [(before, 1), (after, -1)] {
        for (function, id) in
            shader.bodies().flat_map(|(_, body)| body.instrs().map(move |id| (body, id)))
        {
            if let Some(layout) = layout(function, id) {
                *losses.entry(layout.memory).or_default() += loss;
            }
            pairs -= loss * i64::from(function[id].opcode().ends_with("shared2_amd"));
            // A vendor's own intrinsic tells whose driver this is.
            if let Some(suffix) = function[id].intrinsic_op().and_then(|op| op.vendor()) {
                let vendor = Model::named(suffix);
                models.sort_by_key(|&name| Model::named(name) != vendor);
            }
        }
    }
    let merged = Vec::from_iter(
        losses.into_iter().filter(|entry| entry.1 > 0).map(|entry| MEMORIES[entry.0 as usize]),
    );
    let plain = if pairs > 0 { plain.with(&PAIRS, true) } else { plain };
    let merged = if merged.is_empty() { "none".into() } else { merged.join("+") };
    let with = |modes: &str, model| Guess {
        invocation: plain.clone().with(&MODEL, model).with(&MODES, modes),
        assumed: if modes == "all" { vec![&MODEL] } else { vec![&MODEL, &MODES] },
    };
    ["all", &merged].into_iter().flat_map(|modes| models.map(|model| with(modes, model))).collect()
}

/// Accesses of one sort, whose addresses differ by constants.
type Family = (Memory, bool, Base);

fn family(access: &Access) -> Option<Family> {
    let Layout { memory, direction, .. } = access.address.layout;
    let base = access.address.base.clone().filter(|_| direction != Direction::Update)?;
    Some((memory, access.is_load(), base))
}

fn run(rw: &mut Rewriter, options: &Invocation) -> Result<(), String> {
    let function = rw.original();
    let mut relatives = FxHashMap::<_, Vec<InstrId>>::default();
    for access in function.instrs().filter_map(|id| Access::of(rw.input, function, id)) {
        if let Some(family) = family(&access) {
            relatives.entry(family).or_default().push(access.id);
        }
    }
    for members in relatives.values() {
        for (index, &id) in members.iter().enumerate() {
            let other = members.get(index + 1).or(members[..index].last());
            rw.record(id, other.map_or(Why::Alone, |&other| Why::OtherBlock(other)));
        }
    }
    for block in function.blocks_in_order() {
        Merger::new(rw, options, block).run();
    }
    Ok(())
}

/// For each access, the partner that came nearest to merging with it, and what prevented that.
type Refusals = FxHashMap<InstrId, (InstrId, Obstacle)>;

fn note_refusal(refusals: &mut Refusals, access: &Access, partner: &Access, obstacle: Obstacle) {
    let is_nearer = |&(_, earlier): &(InstrId, Obstacle)| obstacle.nearness() > earlier.nearness();
    if refusals.get(&access.id).is_none_or(is_nearer) {
        refusals.insert(access.id, (partner.parts[0], obstacle));
    }
}

/// Works on one block.
struct Merger<'a, 'b> {
    rw: &'a mut Rewriter<'b>,
    options: &'a Invocation,
    /// The block's accesses in order. One that has merged into another leaves a hole.
    accesses: Vec<Option<Access>>,
    /// What no access may cross, each with the number of accesses ahead of it.
    fences: Vec<(usize, InstrId)>,
}

impl<'a, 'b> Merger<'a, 'b> {
    fn new(rw: &'a mut Rewriter<'b>, options: &'a Invocation, block: BlockId) -> Self {
        let (function, mut accesses, mut fences) = (rw.original(), Vec::new(), Vec::new());
        for id in function.instrs_in(block) {
            match Access::of(rw.input, function, id) {
                Some(access) => accesses.push(Some(access)),
                None if !function[id].is_eliminable() => fences.push((accesses.len(), id)),
                None => {}
            }
        }
        Self { rw, options, accesses, fences }
    }

    fn run(mut self) {
        let mut families = FxHashMap::<Family, Vec<(i64, usize)>>::default();
        for (slot, access) in self.accesses.iter().flatten().enumerate() {
            if let Some(family) = family(access) {
                families.entry(family).or_default().push((access.address.offset, slot));
            }
        }
        let mut families = Vec::from_iter(families.into_values());
        families.sort_by_key(|members| members[0].1);
        for mut members in families {
            members.sort_unstable();
            let mut slots = Vec::from_iter(members.into_iter().map(|member| member.1));
            while self.sweep(&mut slots) {}
            if self.options.flag(&PAIRS) {
                self.pair_up(&slots);
            }
        }
    }

    /// Grows each access of a family, from the lowest address up, by all that fit. Returns whether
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
            } else if let Some((other, obstacle)) = refusal {
                self.rw.record(access.id, Why::Refused(other, obstacle));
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
            match self.judge(pair) {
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
                Err(obstacle) => {
                    note_refusal(refusals, &a, &b, obstacle);
                    note_refusal(refusals, &b, &a, obstacle);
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
                let Some(strides) = Strides::between(&self.rw.function, &a, &b) else { continue };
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
                let into = merge_pair(self.rw, [&a, &b], low < high, strides);
                let parts = [a.parts, b.parts].concat();
                let why = Why::Merged { parts: parts.as_slice().into(), into, stopped: None };
                self.rw.record_all(parts.into_iter().chain([into]), why);
                let (earlier, later) = (low.min(high), low.max(high));
                let is_load = self.rw[into].def.is_some();
                let (kept, emptied) = if is_load { (earlier, later) } else { (later, earlier) };
                self.accesses[emptied] = None;
                // Without a base, the pair stays in the list as an access that may overlap any other.
                if let Some(access) = &mut self.accesses[kept] {
                    access.address.base = None;
                }
            }
        }
    }

    fn pair(&self, low: usize, high: usize) -> Option<[Access; 2]> {
        Some([self.accesses[low].clone()?, self.accesses[high].clone()?])
    }

    /// The shape of the merged access. The one at the lower address comes first.
    fn judge(
        &self,
        pair @ [(_, low), (_, high)]: [(usize, &Access); 2],
    ) -> Result<Shape, Obstacle> {
        let distance = high.address.offset.wrapping_sub(low.address.offset);
        let gap = distance.saturating_sub(low.bytes());
        if distance < 0 || gap > if low.is_load() { MAX_GAP } else { 0 } {
            return Err(Obstacle::Apart(gap));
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
            return Err(Obstacle::Qualifiers);
        }
        self.find_hazard(pair)?;
        let shape = self.choose_shape(low, high).map_err(Obstacle::Driver)?;
        let memory = MEMORIES[low.address.layout.memory as usize];
        match self.options.lists(&MODES, "all") || self.options.lists(&MODES, memory) {
            true => Ok(shape),
            false => Err(Obstacle::Mode(memory)),
        }
    }

    /// A load moves up to its partner and a store moves down, past all that lies between.
    fn find_hazard(&self, mut pair: [(usize, &Access); 2]) -> Result<(), Obstacle> {
        pair.sort_by_key(|(slot, _)| *slot);
        let [(start, first), (end, second)] = pair;
        let moving = if first.is_load() { second } else { first };
        let function = self.rw.original();
        let from = self.fences.partition_point(|&(ahead, _)| ahead <= start);
        let mut fences = self.fences[from..].iter().take_while(|&&(ahead, _)| ahead <= end);
        if let Some(&(_, fence)) = fences.find(|&&(_, id)| stops(function, id, moving)) {
            return Err(Obstacle::Fence(fence));
        }
        let clashes = |other: &&Access| {
            !(moving.is_load() && other.is_load())
                && moving.address.may_overlap(
                    moving.bytes(),
                    &other.address,
                    other.bytes(),
                    function,
                )
        };
        match self.accesses[start + 1..end].iter().flatten().find(clashes) {
            Some(other) => Err(Obstacle::Alias(other.parts[0])),
            None => Ok(()),
        }
    }

    /// Tries the accesses' own bit sizes first, and gives the objection to the first that divides.
    fn choose_shape(&self, low: &Access, high: &Access) -> Result<Shape, Misfit> {
        let distance = high.address.offset - low.address.offset;
        let bytes = low.bytes().max(distance + high.bytes());
        let mut misfit = None;
        for bits in [low.shape.bits, high.shape.bits, 64, 32, 16, 8] {
            let element = i64::from(bits / 8).max(1);
            let splits_evenly = |store: &Access| {
                let is_even = |lane: &[bool]| {
                    lane.len() == element as usize && lane.iter().all(|&byte| byte == lane[0])
                };
                store.written(&self.rw.function).chunks(element as usize).all(is_even)
            };
            let shape = Shape::new(bits, (bytes / element).min(17) as u8);
            let exists = low.is_load()
                || (valid_width(shape.components) == shape.components
                    && splits_evenly(low)
                    && splits_evenly(high));
            let has_bytes = low.shape.bits.min(high.shape.bits) >= 8;
            if has_bytes
                && bytes % element == 0
                && distance % element == 0
                && shape.components <= 16
                && exists
            {
                match Model::named(self.options.text(&MODEL)).check(&Proposal { low, high, shape })
                {
                    Ok(()) => return Ok(shape),
                    Err(objection) => misfit = misfit.or(Some(objection)),
                }
            }
        }
        Err(misfit.unwrap_or(Misfit::Size(bytes)))
    }

    /// Gives the slot of the merged access.
    fn merge(&mut self, mut pair: [(usize, &Access); 2], shape: Shape) -> usize {
        let (low, parts) = (pair[0].1, [&pair[0].1.parts[..], &pair[1].1.parts].concat());
        pair.sort_by_key(|(slot, _)| *slot);
        let in_order = pair.map(|(_, access)| access);
        let (id, kept, emptied) = match low.is_load() {
            true => (merge_loads(self.rw, in_order, low, shape), pair[0].0, pair[1].0),
            false => (merge_stores(self.rw, in_order, low, shape), pair[1].0, pair[0].0),
        };
        self.accesses[kept] = Some(Access { id, shape, parts, ..low.clone() });
        self.accesses[emptied] = None;
        kept
    }
}

/// Whether an instruction with a side effect keeps an access from moving past it.
fn stops(function: &Function, id: InstrId, moving: &Access) -> bool {
    use IntrinsicOp::*;
    let Op::Intrinsic(intrinsic) = &function[id].op else { return true };
    let lists = |key, words: &[&str]| {
        intrinsic.text(key).is_some_and(|listed| words.iter().any(|word| listed.contains(word)))
    };
    let modes: &[ir::Mode] = match moving.address.layout.memory {
        Memory::Buffer => &[ir::Mode::Ssbo, ir::Mode::Global],
        Memory::Shared => &[ir::Mode::Shared],
        Memory::TaskPayload => &[ir::Mode::TaskPayload],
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
        op => op.info().is_none() || op.name().contains("barrier") && !modes.is_empty(),
    }
}
