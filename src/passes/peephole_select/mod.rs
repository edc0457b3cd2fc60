//! Flattens small ifs: both branches always run, and a `bcsel` picks the result.

mod cost;
mod reason;

use super::replay::hash_work;
use super::{Guess, Invocation, Kind, OptionSpec, Pass, Recipe, RecordedStep, Rewriter};
use crate::ir::{AluOp, BlockId, Branch, Edit, Extent, Function, InstrId, IntrinsicOp, Node, Op};
use reason::Why;

pub(super) const PASS: Pass = Pass {
    name: "peephole_select",
    mesa_names: &["nir_opt_peephole_select"],
    summary: "Turn small ifs into bcsel",
    options: &[MAX_COST, INDIRECT_LOADS, EXPENSIVE_ALU, DISCARD],
    changes_meaning: false,
    scope: "flattens ifs",
    replay: Recipe { guesses, outline: hash_work },
    run: |rw, options| {
        if rw.function.is_structured() {
            run(rw, options);
        }
        Ok(())
    },
};

const MAX_COST: OptionSpec = OptionSpec::new(
    "max_cost",
    Kind::Number,
    "8",
    "The most ALU instructions in both branches together; 0xffffffff also allows textures",
);
const INDIRECT_LOADS: OptionSpec =
    OptionSpec::new("indirect_loads", Kind::Flag, "true", "Allow loads from computed offsets");
const EXPENSIVE_ALU: OptionSpec =
    OptionSpec::new("expensive_alu", Kind::Flag, "true", "Allow divisions and transcendentals");
const DISCARD: OptionSpec =
    OptionSpec::new("discard", Kind::Flag, "true", "Allow terminate and demote, made conditional");

/// The limits that drivers pass, the commonest first.
const USUAL_LIMITS: [u32; 13] = [8, 0, 1, 2, 3, 4, 6, 12, 16, 24, 32, 64, u32::MAX];

fn guesses(RecordedStep { defaults, before, .. }: RecordedStep) -> Vec<Guess> {
    let discards =
        before.instrs().any(|instr| instr.intrinsic_op().is_some_and(IntrinsicOp::is_discard));
    let is_expensive = before.instrs().any(|instr| instr.alu().is_some_and(cost::is_expensive));
    let mut guesses = Vec::from_iter(USUAL_LIMITS.map(|limit| Guess {
        invocation: defaults.clone().with(&MAX_COST, limit),
        assumed: vec![&MAX_COST],
    }));
    for (flag, matters) in
        [(&DISCARD, discards), (&EXPENSIVE_ALU, is_expensive), (&INDIRECT_LOADS, true)]
    {
        let without = |guess: &Guess| Guess {
            invocation: guess.invocation.clone().with(flag, false),
            assumed: [&guess.assumed[..], &[flag]].concat(),
        };
        if matters {
            guesses.extend(Vec::from_iter(guesses.iter().map(without)));
        }
    }
    guesses
}

#[derive(Clone, Copy, Debug)]
struct FlattenLimits {
    max_cost: u32,
    indirect_loads: bool,
    expensive_alu: bool,
    discard: bool,
    /// Whether a hint in the shader set these limits, and not the driver.
    is_hinted: bool,
}

impl FlattenLimits {
    fn for_if(head: &Op, options: &Invocation) -> Self {
        let by_driver = Self {
            max_cost: options.number(&MAX_COST).unwrap_or(0),
            indirect_loads: options.flag(&INDIRECT_LOADS),
            expensive_alu: options.flag(&EXPENSIVE_ALU),
            discard: options.flag(&DISCARD),
            is_hinted: false,
        };
        let hinted = Self { is_hinted: true, ..by_driver };
        match head {
            Op::If(hint) if hint == "flatten" => {
                Self { max_cost: u32::MAX - 1, indirect_loads: true, expensive_alu: true, ..hinted }
            }
            Op::If(hint) if hint == "don't flatten" => {
                Self { max_cost: 0, indirect_loads: false, ..hinted }
            }
            _ => by_driver,
        }
    }

    fn is_unlimited(self) -> bool {
        self.max_cost == u32::MAX
    }
}

/// Visits each `if` at its end. Inner ones thus come first, so that a whole nest can go in one run.
fn run(rw: &mut Rewriter, options: &Invocation) {
    let mut open: Vec<Extent> = Vec::new();
    let mut position = 0;
    while let Some(&node) = rw.function.layout.get(position) {
        match (node, open.last_mut()) {
            (Node::If(head) | Node::Loop(head), _) => {
                open.push(Extent { head, start: position, middle: position, end: position });
            }
            (Node::Else(_), Some(innermost)) => innermost.middle = position,
            (Node::End(head), Some(&mut innermost)) => {
                open.pop();
                let extent = Extent { end: position, ..innermost };
                let is_if = !rw[head].is_loop();
                if is_if
                    && let Some(outer) = open.last_mut()
                    && collapse(rw, outer.start, extent, options)
                {
                    outer.start = position;
                } else if is_if && flatten(rw, extent, options) {
                    position = extent.start - 1;
                }
            }
            _ => {}
        }
        position += 1;
    }
}

/// Flattens an `if` or records why not, and returns whether it did.
fn flatten(rw: &mut Rewriter, extent: Extent, options: &Invocation) -> bool {
    let function = &rw.function;
    let head = extent.head;
    let branches = [Branch::Then, Branch::Else];
    let nested =
        branches.iter().find_map(|&side| function.layout[extent.branch(side)].get(1)?.head());
    if let Some(inner) = nested {
        rw.record(head, Why::Nested(inner));
        return false;
    }
    let blocks = branches.map(|side| function.block_at(extent.branch(side).start));
    let before = function.block_at(extent.start - 1);
    let after = function.block_at(extent.end + 1);
    if function.jump_in(before).is_some() {
        return false;
    }
    let limits = FlattenLimits::for_if(&rw[head].op, options);
    let cost = match cost::total(rw.input, rw, &blocks, limits) {
        Ok(cost) if cost <= limits.max_cost => cost,
        Ok(cost) => {
            rw.record(head, Why::TooCostly { cost, limits });
            return false;
        }
        Err((blocker, blocking_instr)) => {
            rw.record_all(
                [head, blocking_instr],
                Why::Blocked { head, blocking_instr, blocker, limits },
            );
            return false;
        }
    };
    if !rw.may_rewrite(head) {
        return false;
    }
    for (side, block) in branches.into_iter().zip(blocks) {
        make_unconditional(rw, head, side, block);
        for id in Vec::from_iter(rw.function.instrs_in(block)) {
            rw.move_to(id, before, None);
        }
    }
    rw.go_to(before, None);
    for phi in Vec::from_iter(rw.function.phis_in(after)) {
        let [if_true, if_false] = blocks.map(|block| rw[phi].phi_source(block).unwrap_or(phi));
        let operands = [rw[head].srcs[0].value, if_true, if_false];
        let select = if rw[operands[0]].shape().bits == 32 { AluOp::B32csel } else { AluOp::Bcsel };
        let choice = rw.alu(select, &operands);
        rw.replace(phi, choice);
        rw.record(phi, Why::Selected { head, choice });
    }
    rw.delete_construct(extent.start);
    rw.record(head, Why::Flattened { cost, limits });
    true
}

/// Prepares a branch's block to run unconditionally: a discard or ballot gets the branch's
/// condition as a predicate.
fn make_unconditional(rw: &mut Rewriter, head: InstrId, side: Branch, block: BlockId) {
    use IntrinsicOp::*;
    for id in Vec::from_iter(rw.function.instrs_in(block)) {
        let Some(op) = rw[id].intrinsic_op().filter(|&op| op.is_discard() || op == Ballot) else {
            rw.record(id, Why::Speculated { head });
            continue;
        };
        rw.go_before(id);
        let mut condition = rw[head].srcs[0].value;
        if side == Branch::Else {
            condition = rw.alu(AluOp::Inot, &[condition]);
        }
        let predicate = rw[id].operands().next();
        if let Some(predicate) = predicate {
            condition = conjunction(rw, predicate, condition);
            rw.update(id, |instr| instr.srcs[0] = condition.into());
        } else {
            rw.intrinsic(if op == Demote { DemoteIf } else { TerminateIf }, &[condition], [], None);
            rw.remove(id);
        }
        rw.record(id, Why::Predicated { head });
    }
}

fn conjunction(edit: &mut Edit, first: InstrId, mut second: InstrId) -> InstrId {
    let bits = edit[first].shape().bits;
    if bits != edit[second].shape().bits {
        second = edit.alu(AluOp::named(&format!("b2b{bits}")), &[second]);
    }
    edit.alu(AluOp::Iand, &[first, second])
}

/// Turns `if a { if b { … } }` into `if a && b { … }` and an empty `if a`, which starts where the
/// inner one ended and is flattened next.
fn collapse(rw: &mut Rewriter, outer_start: usize, inner: Extent, options: &Invocation) -> bool {
    let Some(agreeing) = collapsible(&rw.function, outer_start, inner) else { return false };
    let outer = rw.function.extent(outer_start);
    let first = rw.function.block_at(outer.start + 1);
    let limits = FlattenLimits::for_if(&rw[outer.head].op, options);
    let is_cheap =
        cost::total(rw.input, rw, &[first], limits).is_ok_and(|cost| cost <= limits.max_cost);
    if !is_cheap || !rw.may_rewrite(inner.head) {
        return false;
    }
    // Where both ifs give the same when skipped, the inner phi alone has the answer.
    for (phi, value) in agreeing {
        rw.update(phi, |instr| {
            for src in &mut instr.srcs {
                src.value = value;
            }
        });
    }
    make_unconditional(rw, outer.head, Branch::Then, first);
    rw.go_to(first, None);
    let inner_condition = rw[inner.head].srcs[0].value;
    let outer_condition = rw[outer.head].srcs[0].value;
    let condition = conjunction(rw, inner_condition, outer_condition);
    rw.update(inner.head, |instr| instr.srcs[0] = condition.into());
    rw.hoist_then_branch(outer);
    rw.record(inner.head, Why::Collapsed { outer: outer.head, condition });
    true
}

/// Checks that two ifs have the form that [`collapse`] needs. If so, returns each phi after the
/// outer one that can be reduced to a phi after the inner one, along with that inner phi.
fn collapsible(
    function: &Function,
    outer_start: usize,
    inner: Extent,
) -> Option<Vec<(InstrId, InstrId)>> {
    let is_empty = |block: BlockId| function.last_in(block).is_none();
    let [
        Node::Else(_),
        Node::Block(skipped),
        Node::End(_),
        Node::Block(last),
        Node::Else(outer),
        Node::Block(outer_skipped),
        Node::End(_),
        Node::Block(after),
        ..,
    ] = function.layout[inner.middle..]
    else {
        return None;
    };
    let has_work = inner.middle > inner.start + 2 || !is_empty(function.block_at(inner.start + 1));
    let is_alone = inner.start == outer_start + 2 && function.after_phis(last).is_none();
    let is_reached = function.jump_in(function.block_at(outer_start - 1)).is_none();
    if !(has_work && is_alone && is_reached && is_empty(skipped) && is_empty(outer_skipped)) {
        return None;
    }
    let mut agreeing = Vec::new();
    for phi in function.phis_in(after) {
        let value = function[phi].phi_source(last)?;
        if function.block_of(value) != Some(last) {
            continue;
        }
        if function[value].phi_source(skipped) == function[phi].phi_source(outer_skipped) {
            agreeing.push((phi, value));
        } else if function[outer].op != Op::If("flatten".into()) {
            return None;
        }
    }
    Some(agreeing)
}
