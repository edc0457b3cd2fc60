//! Moves work that is the same for every invocation into a function that runs once per draw.
//!
//! The steps are: what may move, what is worth moving and where it is stored, then the new code.

mod agx;
mod cost;
mod emit;
mod ir3;
mod movable;
mod plan;
mod reason;
mod uniformity;

pub use plan::Candidate;
pub(crate) use uniformity::{Uniformity, uniformity};

use super::growth::instr_size;
use super::hidden_indices::HiddenIndices;
use super::{Guess, Invocation, Kind, OptionSpec, Pass, Recipe, RecordedStep, Rewriter, TooLarge};
use crate::ir::{Access, Cfg, FunctionId, InstrId, IntrinsicOp, Key, Op, Shader, Table};
use cost::{AnalysedFunction, CostModel, Costs};
use plan::StoragePlan;
use reason::Why;
use std::ops::Range;

pub(super) const PASS: Pass = Pass {
    name: "preamble",
    mesa_names: &["nir_opt_preamble", "agx_nir_opt_preamble", "ir3_nir_opt_preamble"],
    summary: "Move uniform work into a function that runs once per draw",
    options: &[
        MODEL,
        STORAGE_SIZE,
        START_OFFSET,
        ALU_COST,
        LOAD_COST,
        TEX_COST,
        REWRITE_COST,
        AVOID_BINDLESS_HANDLES,
    ],
    changes_meaning: false,
    scope: "moves values out of the entry point",
    replay: Recipe { guesses, ..Recipe::DEFAULT },
    run,
};

pub(super) const MODEL: OptionSpec = OptionSpec::new(
    "model",
    Kind::Choice(&["agx", "ir3", "none"]),
    "agx",
    "Whose costs and storage to use: Apple's or Adreno's. With none, it only says what could move",
);
const STORAGE_SIZE: OptionSpec = OptionSpec::new(
    "storage_size",
    Kind::Number,
    "auto",
    "The room for results, in 16-bit units for agx and 32-bit units for ir3",
);
const START_OFFSET: OptionSpec =
    OptionSpec::new("start_offset", Kind::Number, "0", "The first free unit of storage");
const ALU_COST: OptionSpec = OptionSpec::new(
    "alu_cost",
    Kind::Number,
    "auto",
    "The cost of each ALU instruction that is not free",
);
const LOAD_COST: OptionSpec =
    OptionSpec::new("load_cost", Kind::Number, "auto", "The cost of each load that is not free");
const TEX_COST: OptionSpec =
    OptionSpec::new("tex_cost", Kind::Number, "auto", "The cost of a texture instruction");
const REWRITE_COST: OptionSpec =
    OptionSpec::new("rewrite_cost", Kind::Number, "auto", "The cost of loading a value back");
const AVOID_BINDLESS_HANDLES: OptionSpec = OptionSpec::fix(
    "avoid_bindless_handles",
    "If false, a bindless handle moves, although AGX needs a vec2 with a constant first component",
);

fn run(rw: &mut Rewriter, options: &Invocation) -> Result<(), String> {
    if rw.input.entry_point() != Some(rw.id) {
        return Ok(());
    }
    let function = rw.original();
    let release = rw.input.release;
    let agx = agx::Agx { release, avoid_handles: options.flag(&AVOID_BINDLESS_HANDLES) };
    let model: Option<&dyn CostModel> = match options.text(&MODEL) {
        "agx" => Some(&agx),
        "ir3" => Some(&ir3::Ir3),
        _ => None,
    };
    // What an earlier run has stored stays where it is.
    let stored_ends = stored(rw.input, options.text(&MODEL)).map(|slots| slots.end);
    let requested_start = options.number(&START_OFFSET).unwrap_or(0);
    let options = options.clone().with(&START_OFFSET, stored_ends.fold(requested_start, u32::max));
    let code = AnalysedFunction {
        shader: rw.input,
        function,
        users: function.users(),
        cfg: Cfg::of(function),
    };
    let plan = StoragePlan::new(&code, model.map(|model| Costs { model, options: &options }));
    for id in function.instrs() {
        if let Some(why) = plan.reasons[id] {
            rw.record(id, why);
        }
    }
    if !plan.placed.is_empty() && !rw.has_room_for(moved_size(&code, model, &plan)) {
        rw.record_all(plan.placed.iter().map(|&(id, _)| id), TooLarge);
        rw.trace.candidates.extend(plan.candidates);
        return Ok(());
    }
    if let Some(model) = model {
        mark_speculatable(rw, model);
    }
    let mut slots = function.arena().side(None);
    for &(id, slot) in &plan.placed {
        if rw.may_rewrite(id) {
            slots[id] = Some(slot);
        }
    }
    // Mesa adds the preamble as soon as anything is worth moving, even if nothing fits.
    let is_wanted = match (plan.placed.first(), plan.first_unplaced) {
        (Some(&(first, _)), _) => slots[first].is_some(),
        (None, unplaced) => unplaced.is_some_and(|id| rw.may_rewrite(id)),
    };
    if is_wanted {
        let needed_by = emit::needed_by(&code, model, &slots);
        let id = match existing_preamble(rw) {
            Some(id) => id,
            None => rw.output.functions.push(emit::empty(function)),
        };
        let preamble = rw.output.functions[id].clone();
        rw.function.preamble = Some(preamble.name.clone());
        rw.output.functions[id] = emit::extended(preamble, &code, &rw.function, &needed_by, &slots);
        replace_with_loads(rw, &slots, &needed_by);
    }
    for mut candidate in plan.candidates {
        candidate.slot = slots[candidate.instr];
        if candidate.slot.is_some() {
            rw.record(candidate.instr, Why::Moved(candidate));
        }
        rw.trace.candidates.push(candidate);
    }
    Ok(())
}

/// The preamble that the entry point already has, if that has a body.
fn existing_preamble(rw: &Rewriter) -> Option<FunctionId> {
    let id = rw.input.function_named(rw.original().preamble.as_ref()?)?;
    let is_usable = id != rw.id && !rw.input.functions[id].layout.is_empty();
    if is_usable { Some(id) } else { None }
}

/// How much code a plan makes: a copy of all that the stored values need, and a store and a load
/// for each of those values.
fn moved_size(code: &AnalysedFunction, model: Option<&dyn CostModel>, plan: &StoragePlan) -> u64 {
    let mut slots = code.function.arena().side(None);
    for &(id, slot) in &plan.placed {
        slots[id] = Some(slot);
    }
    let needed_by = emit::needed_by(code, model, &slots);
    let copied = code.function.instrs_and_heads().filter(|&id| needed_by[id].is_some());
    let copied_size: u64 = copied.map(|id| instr_size(&code.function[id])).sum();
    copied_size + 2 * plan.placed.len() as u64
}

/// Marks the loads that the model says cannot fault, as such a driver does before it runs the pass.
fn mark_speculatable(rw: &mut Rewriter, model: &dyn CostModel) {
    let function = rw.original();
    let is_unmarked = |&id: &InstrId| {
        !movable::can_speculate(&function[id], None)
            && movable::can_speculate(&function[id], Some(model))
    };
    let loads: Vec<_> = function.instrs().filter(is_unmarked).collect();
    let Some(&first) = loads.first() else { return };
    if !rw.may_rewrite(first) {
        return;
    }
    for id in loads {
        let Op::Intrinsic(load) = &mut rw.function[id].op else { continue };
        let access = load.access(Key::Access).unwrap_or_default() | Access::SPECULATABLE;
        for (key, value) in &mut load.indices {
            if *key == Key::Access {
                *value = access.into();
            }
        }
    }
}

/// Replaces each stored value with a load, and deletes what only those values needed.
fn replace_with_loads(
    rw: &mut Rewriter,
    slots: &Table<InstrId, Option<u32>>,
    needed_by: &Table<InstrId, Option<InstrId>>,
) {
    let function = rw.original();
    let mut orphans = Vec::new();
    for (id, slot) in function.instrs().filter_map(|id| Some((id, slots[id]?))) {
        rw.go_before(id);
        let base = [(Key::Base, i64::from(slot).into())];
        let load = rw.intrinsic(IntrinsicOp::LoadPreamble, &[], base, Some(function[id].shape()));
        rw.replace(id, load);
        orphans.extend(rw[id].operands());
    }
    while let Some(id) = orphans.pop() {
        if !rw.is_used(id) && rw[id].is_eliminable() && rw.function.block_of(id).is_some() {
            rw.remove(id);
            orphans.extend(rw[id].operands());
            if let Some(&Some(stored_value)) = needed_by.get(id) {
                rw.record(id, Why::MovedAlong { stored_value });
            }
        }
    }
    let stays = |id| rw.function.block_of(id).is_some();
    let kept = HiddenIndices::among(function, stays);
    let gone = HiddenIndices::among(function, |id| !stays(id));
    for id in function.instrs() {
        if rw.function.block_of(id).is_some()
            && !rw.is_used(id)
            && kept.reader(id).is_none()
            && let Some(deref) = gone.reader(id)
        {
            rw.remove(id);
            rw.record(id, Why::IndexOfMoved { deref });
        }
    }
}

/// The storage that each `store_preamble` fills, in a model's units.
fn stored(shader: &Shader, model: &str) -> impl Iterator<Item = Range<u32>> {
    let unit = if model == "agx" { 16 } else { 32 };
    shader.bodies().flat_map(move |(_, function)| {
        function.instrs().filter_map(move |id| {
            let store =
                function[id].intrinsic().filter(|store| store.op == IntrinsicOp::StorePreamble)?;
            let shape = function[function[id].operands().next()?].shape();
            let base = u32::try_from(store.number(Key::Base)?).ok()?;
            Some(base..base.checked_add(u32::from(shape.bits.div_ceil(unit) * shape.components))?)
        })
    })
}

/// Reads the storage options off the `store_preamble` instructions.
fn guesses(RecordedStep { defaults, name, before, after }: RecordedStep) -> Vec<Guess> {
    let model = match name {
        "agx_nir_opt_preamble" => "agx",
        "ir3_nir_opt_preamble" => "ir3",
        _ => return vec![Guess { invocation: defaults.with(&MODEL, "none"), assumed: Vec::new() }],
    };
    let taken = Vec::from_iter(stored(before, model));
    let new_stores = stored(after, model).filter(|slots| !taken.contains(slots));
    let invocation = defaults.with(&MODEL, model);
    let cover =
        |all: Range<u32>, next: Range<u32>| all.start.min(next.start)..all.end.max(next.end);
    let Some(Range { start, end }) = new_stores.reduce(cover) else {
        return vec![Guess { invocation, assumed: vec![&START_OFFSET, &STORAGE_SIZE] }];
    };
    // The storage either held everything or ended about where the last value does.
    let roomy = invocation.with(&START_OFFSET, start);
    let full = roomy.clone().with(&STORAGE_SIZE, end);
    [roomy, full].map(|invocation| Guess { invocation, assumed: vec![&STORAGE_SIZE] }).into()
}
