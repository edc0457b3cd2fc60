//! Unrolls the loops whose number of rounds is known and small.

mod emit;
mod reason;

use super::replay::work;
use super::{Guess, Invocation, Kind, OptionSpec, Pass, Recipe, Rewriter, Step, TooLarge};
use crate::analysis::loops::{Bound, Count, Exit, Irregularity, Loop};
use crate::ir::{ArrayIndex, Extent, Function, InstrId, IntrinsicOp, Jump, Mode, Node, Op, Shader};
use emit::{Ending, Schedule};
use reason::{Budget, Part, Refusal, Unrolled, Verdict};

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
    "Ignore the cost if an induction variable indexes any array, as hardware without indexing needs",
);

/// The unrolled code may cost this much for each round that the limit allows.
const COST_PER_ROUND: u64 = 26;

/// A loop that never repeats is opened up only if it has no more exits than this.
const MAX_EXITS: usize = 3;

fn guesses(Step { plain, .. }: Step) -> Vec<Guess> {
    let mut guesses = Vec::new();
    for forced in [plain.clone(), plain.with(&FORCE_INDEXED, true)] {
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

/// The work between one bracket of a loop and the next. How ifs nest depends on the method.
fn outline(shader: &Shader) -> Vec<u64> {
    let nodes =
        shader.bodies().flat_map(|(_, body)| body.layout.iter().map(move |node| (body, node)));
    let (mut outline, mut sum) = (Vec::new(), 0u64);
    for ((function, node), work) in nodes.zip(work(shader)) {
        match node.head() {
            None => sum = sum.wrapping_add(work),
            Some(head) if function[head].is_loop() => {
                outline.extend([std::mem::take(&mut sum), work])
            }
            Some(_) => {}
        }
    }
    outline.push(sum);
    outline
}

/// A branch or a loop's body that the walk is inside.
#[derive(Default)]
struct List {
    start: usize,
    /// The loop in this very list that has changed, after which the rest waits for the next run.
    changed_here: Option<InstrId>,
    changed_within: Option<InstrId>,
    /// What this list, or one around it, is waiting for.
    waits_for: Option<InstrId>,
}

/// Inner loops come first.
fn run(rw: &mut Rewriter, options: &Invocation) {
    let (mut outer, mut list, mut position) = (Vec::new(), List::default(), 0);
    while let Some(&node) = rw.function.layout.get(position) {
        match node {
            Node::If(_) | Node::Loop(_) => {
                let waits_for = list.waits_for.or(list.changed_here);
                outer.push(std::mem::replace(
                    &mut list,
                    List { start: position, waits_for, ..List::default() },
                ));
            }
            Node::Else(_) => list.changed_here = None,
            Node::End(head) => {
                let inner = std::mem::replace(&mut list, outer.pop().unwrap_or_default());
                list.changed_within = list.changed_within.or(inner.changed_within);
                let following = rw.function.layout.len() - position - 1;
                if rw[head].is_loop() && decide(rw, options, &inner) {
                    (list.changed_here, list.changed_within) = (Some(head), Some(head));
                    position = rw.function.layout.len().saturating_sub(following);
                    continue;
                }
            }
            _ => {}
        }
        position += 1;
    }
}

/// Gives whether the loop changed.
fn decide(rw: &mut Rewriter, options: &Invocation, body: &List) -> bool {
    let mut extent = rw.function.extent(body.start);
    let (head, mut info) = (extent.head, Loop::of(&rw.function, extent));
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
        rw.record_all([variable.phi, variable.update], Part::Induction(head, *variable));
    }
    info.exits.iter().for_each(|exit| rw.record(exit.head, Part::Exit(head, *exit)));
    let (schedule, verdict) = match plan(&rw.function, extent, &info, options) {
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
    let gone = emit::unroll(rw, extent, &info.exits, &schedule);
    rw.record_all(gone, Unrolled { head, verdict });
    true
}

/// Removes the exits that are known to come too late, since another is always taken first.
fn remove_late_exits(rw: &mut Rewriter, info: &Loop) -> bool {
    let Some((first, _)) = info.limiting().filter(|_| !has_hint(&rw[info.head].op, "don't unroll"))
    else {
        return false;
    };
    let mut is_changed = false;
    for exit in info.exits.iter().filter(|exit| exit.head != first.head && exit.is_exact()) {
        let Some(test) = rw.function.extent_of(exit.head) else { continue };
        let staying = exit.leaves_by.other();
        if rw.function.instrs_among(test.branch(staying)).next().is_none()
            && rw.may_rewrite(exit.head)
        {
            let gone = rw.keep_branch(test.start, staying);
            rw.record_all(gone, Part::LateExit { late: exit.head, first: first.head });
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
) -> Result<(Schedule, Verdict), Refusal> {
    let last_jump = function.jump_in(function.block_at(extent.end - 1));
    if has_hint(&function[info.head].op, "don't unroll") {
        return Err(Refusal::Hinted);
    } else if let Some(irregularity) = info.irregularity {
        return Err(Refusal::Irregular(irregularity));
    }
    let all = Vec::from_iter(info.exits.iter().map(|exit| exit.head));
    match last_jump {
        Some((_, Jump::Break)) if all.len() > MAX_EXITS => return Err(Refusal::Exits(all.len())),
        Some((_, Jump::Break)) => {
            return Ok((
                Schedule { rounds: 1, tested: all, ending: Ending::Covered },
                Verdict::NeverRepeats,
            ));
        }
        Some((_, Jump::Continue)) | None => {}
        Some((jump, _)) => return Err(Refusal::Irregular(Irregularity::Jump(jump))),
    }
    let (exit, count) = match (info.limiting(), &info.exits[..]) {
        (Some((exit, count)), _) => (*exit, count),
        (None, &[exit @ Exit { count: Ok(count @ Count { rounds: 1.., .. }), .. }]) => {
            (exit, count)
        }
        (None, []) => return Err(Refusal::NoExit),
        (None, exits) => {
            return Err(Refusal::Unknown(
                *exits.iter().min_by_key(|exit| !exit.has_induction()).unwrap_or(&exits[0]),
            ));
        }
    };
    let nested = function.layout[extent.inside()].iter().find(|node| matches!(node, Node::Loop(_)));
    let is_guessed = matches!(count.bound, Bound::Guessed(_));
    if let Some(inner) =
        nested.and_then(|node| node.head()).filter(|_| count.rounds != 1 || is_guessed)
    {
        return Err(Refusal::Nested(inner));
    }
    let is_exact = info.exits.iter().all(Exit::is_exact);
    let budget = budget(function, extent, info, count, options)?;
    let (rounds, tested, ending) = match (count.bound, &all[..]) {
        _ if is_exact => (count.rounds, Vec::new(), Ending::Exit(exit.head)),
        (Bound::Guessed(_), _) => (count.rounds, all, Ending::Remainder),
        (Bound::Exact, &[first, second]) if first == exit.head => {
            (count.rounds, vec![second], Ending::Exit(first))
        }
        (Bound::Exact, [_, _]) | (_, [_]) => (count.rounds + 1, all, Ending::Covered),
        _ => return Err(Refusal::Exits(all.len())),
    };
    Ok((Schedule { rounds, tested, ending }, Verdict::Counted { exit, budget }))
}

fn budget(
    function: &Function,
    extent: Extent,
    info: &Loop,
    count: Count,
    options: &Invocation,
) -> Result<Budget, Refusal> {
    if has_hint(&function[info.head].op, "unroll") {
        return Ok(Budget::Hinted);
    }
    let pipelined =
        options.number(&MAX_PIPELINED).filter(|_| gains_from_pipelining(function, extent, info));
    let max_rounds = u64::from(pipelined.or(options.number(&MAX_ITERATIONS)).unwrap_or(0));
    if count.rounds > max_rounds {
        return Err(Refusal::TooManyRounds { count, max_rounds });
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
    let (cost, limit) = (info.cost * count.rounds, max_rounds * COST_PER_ROUND);
    match forcing {
        _ if cost <= limit => Ok(Budget::Within { cost, limit }),
        Some(access) if !matches!(count.bound, Bound::Guessed(_)) => {
            Ok(Budget::Forced(access.instr))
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
