//! Unrolls the loops whose number of rounds is known and small.

mod emit;
mod reason;

use super::replay::hash_work;
use super::{Guess, Invocation, Kind, OptionSpec, Pass, Recipe, RecordedStep, Rewriter, TooLarge};
use crate::analysis::loops::{Bound, Exit, Irregularity, Loop, TripCount};
use crate::ir::{ArrayIndex, Extent, Function, InstrId, IntrinsicOp, Jump, Mode, Node, Op, Shader};
use emit::{Ending, Schedule};
use reason::{CostCheck, Justification, LoopControl, Refusal, Unrolled};

pub(super) const PASS: Pass = Pass {
    name: "loop_unroll",
    mesa_names: &["nir_opt_loop_unroll"],
    summary: "Replace short loops by copies of their body",
    options: &[MAX_ITERATIONS, MAX_PIPELINED, FORCE_INDEXED],
    changes_meaning: false,
    scope: "unrolls loops",
    replay: Recipe { guesses, outline },
    run: |rw, options| {
        if rw.function.is_structured() {
            run(rw, options);
        }
        Ok(())
    },
};

const MAX_ITERATIONS: OptionSpec =
    OptionSpec::new("max_iterations", Kind::Number, "32", "The most rounds that are unrolled");
const MAX_PIPELINED: OptionSpec = OptionSpec::new(
    "max_pipelined",
    Kind::Number,
    "none",
    "The same for a loop without branches that loads from a computed address",
);
const FORCE_INDEXED: OptionSpec = OptionSpec::flag(
    "force_indexed",
    "Ignore the cost if an induction variable indexes any array, as hardware without indexing \
     needs",
);

/// The unrolled code may cost this much for each round that the limit allows.
const COST_PER_ROUND: u64 = 26;

/// A loop that never repeats is opened up only if it has no more exits than this.
const MAX_EXITS: usize = 3;

fn guesses(RecordedStep { defaults, .. }: RecordedStep) -> Vec<Guess> {
    let mut guesses = Vec::new();
    for forced in [defaults.clone(), defaults.with(&FORCE_INDEXED, true)] {
        let limited =
            [32, 128, 16, 64, 255].map(|limit| forced.clone().with(&MAX_ITERATIONS, limit));
        let pipelined = limited[0].clone().with(&MAX_PIPELINED, 128);
        guesses.extend(limited.into_iter().chain([pipelined]).map(|invocation| {
            let assumed = PASS.options.iter().filter(|spec| invocation.is_set(spec.key)).collect();
            Guess { invocation, assumed }
        }));
    }
    guesses
}

/// Sums the work from each start or end of a loop to the next. The ifs are left out, because how
/// they nest depends on the method of unrolling.
fn outline(shader: &Shader) -> Vec<u64> {
    let nodes =
        shader.bodies().flat_map(|(_, body)| body.layout.iter().map(move |node| (body, node)));
    let mut outline = Vec::new();
    let mut sum = 0u64;
    for ((function, node), hash) in nodes.zip(hash_work(shader)) {
        match node.head() {
            None => sum = sum.wrapping_add(hash),
            Some(head) if function[head].is_loop() => {
                outline.extend([sum, hash]);
                sum = 0;
            }
            Some(_) => {}
        }
    }
    outline.push(sum);
    outline
}

/// A branch or a loop's body that the walk is inside.
#[derive(Default)]
struct OpenList {
    start: usize,
    /// A loop directly in this list that has changed. The loops after it wait for the next run.
    changed_here: Option<InstrId>,
    /// A loop at any depth in this list that has changed.
    changed_within: Option<InstrId>,
    /// The changed loop that makes this whole list wait for the next run.
    waits_for: Option<InstrId>,
}

/// Visits each loop at its end, so that inner loops come first.
fn run(rw: &mut Rewriter, options: &Invocation) {
    let mut enclosing = Vec::new();
    let mut list = OpenList::default();
    let mut position = 0;
    while let Some(&node) = rw.function.layout.get(position) {
        match node {
            Node::If(_) | Node::Loop(_) => {
                let waits_for = list.waits_for.or(list.changed_here);
                enclosing.push(list);
                list = OpenList { start: position, waits_for, ..OpenList::default() };
            }
            Node::Else(_) => list.changed_here = None,
            Node::End(head) => {
                let inner = list;
                list = enclosing.pop().unwrap_or_default();
                list.changed_within = list.changed_within.or(inner.changed_within);
                let nodes_after = rw.function.layout.len() - position - 1;
                if rw[head].is_loop() && visit_loop(rw, options, &inner) {
                    list.changed_here = Some(head);
                    list.changed_within = Some(head);
                    position = rw.function.layout.len().saturating_sub(nodes_after);
                    continue;
                }
            }
            _ => {}
        }
        position += 1;
    }
}

/// Unrolls a loop or records why not, and returns whether the loop changed.
fn visit_loop(rw: &mut Rewriter, options: &Invocation, body: &OpenList) -> bool {
    let mut extent = rw.function.extent(body.start);
    let head = extent.head;
    let mut info = Loop::of(&rw.function, extent);
    if let Some(inner) = body.changed_within {
        rw.record(head, Refusal::Waits(inner));
        return false;
    }
    let is_pruned = body.waits_for.is_none() && remove_late_exits(rw, &info);
    if is_pruned {
        extent = rw.function.extent(body.start);
        info = Loop::of(&rw.function, extent);
    }
    for variable in &info.inductions {
        rw.record_all([variable.phi, variable.update], LoopControl::Induction(head, *variable));
    }
    for exit in &info.exits {
        rw.record(exit.head, LoopControl::Exit(head, *exit));
    }
    let (schedule, justification) = match plan(&rw.function, extent, &info, options) {
        Ok(plan) => plan,
        Err(refusal) => {
            rw.record(head, refusal);
            return is_pruned;
        }
    };
    if let Some(changed) = body.waits_for {
        rw.record(head, Refusal::Waits(changed));
        return is_pruned;
    }
    let size = emit::unrolled_size(rw, extent, &schedule);
    if !rw.has_room_for(size) {
        rw.record(head, TooLarge);
        return is_pruned;
    }
    if !rw.may_rewrite(head) {
        return is_pruned;
    }
    let removed = emit::unroll(rw, extent, &info.exits, &schedule);
    rw.record_all(removed, Unrolled { head, justification });
    true
}

/// Removes the exits that are known to come too late, since another is always taken first.
fn remove_late_exits(rw: &mut Rewriter, info: &Loop) -> bool {
    if has_hint(&rw[info.head].op, "don't unroll") {
        return false;
    }
    let Some((first, _)) = info.limiting_exit() else { return false };
    let mut is_changed = false;
    for exit in info.exits.iter().filter(|exit| exit.head != first.head && exit.is_exact()) {
        let Some(test) = rw.function.extent_of(exit.head) else { continue };
        let staying = exit.leaves_by.other();
        if rw.function.instrs_among(test.branch(staying)).next().is_none()
            && rw.may_rewrite(exit.head)
        {
            let removed = rw.keep_branch(test.start, staying);
            rw.record_all(removed, LoopControl::LateExit { late: exit.head, first: first.head });
            is_changed = true;
        }
    }
    is_changed
}

fn has_hint(head: &Op, wanted: &str) -> bool {
    matches!(head, Op::Loop(hint, _) if hint == wanted)
}

fn plan(
    function: &Function,
    extent: Extent,
    info: &Loop,
    options: &Invocation,
) -> Result<(Schedule, Justification), Refusal> {
    let last_jump = function.jump_in(function.block_at(extent.end - 1));
    if has_hint(&function[info.head].op, "don't unroll") {
        return Err(Refusal::Hinted);
    }
    if let Some(irregularity) = info.irregularity {
        return Err(Refusal::Irregular(irregularity));
    }
    let exits = Vec::from_iter(info.exits.iter().map(|exit| exit.head));
    match last_jump {
        Some((_, Jump::Break)) if exits.len() > MAX_EXITS => {
            return Err(Refusal::Exits(exits.len()));
        }
        Some((_, Jump::Break)) => {
            let schedule = Schedule { rounds: 1, tested: exits, ending: Ending::Covered };
            return Ok((schedule, Justification::NeverRepeats));
        }
        Some((_, Jump::Continue)) | None => {}
        Some((jump, _)) => return Err(Refusal::Irregular(Irregularity::Jump(jump))),
    }
    let (exit, count) = trip_count(info)?;
    let is_guessed = matches!(count.bound, Bound::Guessed(_));
    let nested = function.layout[extent.inside()].iter().find(|node| matches!(node, Node::Loop(_)));
    if let Some(&Node::Loop(inner)) = nested
        && (count.rounds != 1 || is_guessed)
    {
        return Err(Refusal::Nested(inner));
    }
    let budget = check_cost(function, extent, info, count, options)?;
    let (rounds, tested, ending) = if info.exits.iter().all(Exit::is_exact) {
        (count.rounds, Vec::new(), Ending::Exit(exit.head))
    } else {
        match (count.bound, &exits[..]) {
            (Bound::Guessed(_), _) => (count.rounds, exits, Ending::Remainder),
            (Bound::Exact, &[first, second]) if first == exit.head => {
                (count.rounds, vec![second], Ending::Exit(first))
            }
            (Bound::Exact, [_, _]) | (_, [_]) => (count.rounds + 1, exits, Ending::Covered),
            _ => return Err(Refusal::Exits(exits.len())),
        }
    };
    Ok((Schedule { rounds, tested, ending }, Justification::Counted { exit, budget }))
}

/// The exit that bounds the number of rounds. A guessed count serves only for a loop's sole exit.
fn trip_count(info: &Loop) -> Result<(Exit, TripCount), Refusal> {
    if let Some((&exit, count)) = info.limiting_exit() {
        return Ok((exit, count));
    }
    if let [exit] = info.exits[..]
        && let Ok(count) = exit.count
        && count.rounds > 0
    {
        return Ok((exit, count));
    }
    // An exit that tests an induction variable explains best what is missing.
    let counting = info.exits.iter().find(|exit| exit.has_induction());
    match counting.or(info.exits.first()) {
        Some(&exit) => Err(Refusal::Unknown(exit)),
        None => Err(Refusal::NoExit),
    }
}

/// Checks the number of rounds and the cost against the options.
fn check_cost(
    function: &Function,
    extent: Extent,
    info: &Loop,
    count: TripCount,
    options: &Invocation,
) -> Result<CostCheck, Refusal> {
    if has_hint(&function[info.head].op, "unroll") {
        return Ok(CostCheck::Hinted);
    }
    let max_rounds = match options.number(&MAX_PIPELINED) {
        Some(max_pipelined) if gains_from_pipelining(function, extent, info) => max_pipelined,
        _ => options.number(&MAX_ITERATIONS).unwrap_or(0),
    };
    let max_rounds = u64::from(max_rounds);
    if count.rounds > max_rounds {
        return Err(Refusal::TooManyRounds { count, max_rounds });
    }
    let cost = info.cost * count.rounds;
    let limit = max_rounds * COST_PER_ROUND;
    if cost <= limit {
        return Ok(CostCheck::Within { cost, limit });
    }
    let forcing = info.indexed_accesses(function, extent).into_iter().find(|access| {
        let mode = function[access.deref].deref().map(|deref| deref.mode);
        let is_in_registers = matches!(
            mode,
            Some(Mode::ShaderIn | Mode::ShaderOut | Mode::ShaderTemp | Mode::FunctionTemp)
        );
        options.flag(&FORCE_INDEXED)
            || (is_in_registers && u64::from(access.length) == count.rounds)
    });
    match forcing {
        Some(access) if !matches!(count.bound, Bound::Guessed(_)) => {
            Ok(CostCheck::Forced(access.instr))
        }
        _ => Err(Refusal::TooCostly { count, cost, max_rounds }),
    }
}

/// Whether unrolling would give one long block with loads that could be in flight together.
fn gains_from_pipelining(function: &Function, extent: Extent, info: &Loop) -> bool {
    let is_computed = |value: InstrId| function[value].constant().is_none();
    let is_indirect_load = |id: InstrId| match function[id].intrinsic_op() {
        Some(IntrinsicOp::LoadUbo | IntrinsicOp::LoadSsbo) => {
            function[id].operands().skip(1).any(is_computed)
        }
        Some(IntrinsicOp::LoadGlobal) => true,
        Some(IntrinsicOp::LoadDeref | IntrinsicOp::StoreDeref) => {
            function.chain(function[id].srcs[0].value).any(|link| {
                function.array_index(&function[link]) == Some(ArrayIndex::Value)
                    && function[link].deref().is_some_and(|deref| {
                        matches!(deref.mode, Mode::Ubo | Mode::Ssbo | Mode::Global)
                    })
            })
        }
        _ => function[id].tex().is_some() && function[id].operands().any(is_computed),
    };
    info.exits.iter().all(Exit::is_exact)
        && function.constructs_among(extent.inside()).count() == 1
        && function.instrs_among(extent.inside()).any(is_indirect_load)
}
