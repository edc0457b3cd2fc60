//! Induction variables, and the number of rounds after which a test of one ends its loop.

use super::Component;
use crate::arith::{Vector, evaluate};
use crate::ir::{AluOp, Base, Extent, Function, InstrId, IntrinsicOp, Op, Shape};
use crate::ir::{mask, sign_extend, to_float};
use rustc_hash::FxHashSet;

/// A test is tried on this many rounds. A longer loop's count is an estimate.
pub(crate) const MAX_SIMULATED: u64 = 4096;

/// A phi at the top of a loop that each round updates by one operation.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Induction {
    pub phi: InstrId,
    pub start: InstrId,
    pub update: InstrId,
    /// Which operand of the update is the step.
    pub step_operand: usize,
}

/// Why a phi at the top of a loop is no induction variable.
#[derive(Clone, Copy, Debug)]
pub(crate) enum NotInduction {
    /// It has several back edges, or its next value comes from inside a branch.
    Conditional,
    /// Its next value is no sum, product or shift of itself.
    Update(InstrId),
    /// Its step or its start is no constant or uniform.
    Step(InstrId),
    Start(InstrId),
}

impl Induction {
    pub fn of(function: &Function, extent: Extent, phi: InstrId) -> Result<Self, NotInduction> {
        let preheader = function.block_at(extent.start - 1);
        let mut back_edges = function[phi].phi_sources().filter(|source| source.0 != preheader);
        let (Some(start), Some((_, next)), None) =
            (function[phi].phi_source(preheader), back_edges.next(), back_edges.next())
        else {
            return Err(NotInduction::Conditional);
        };
        let tops = function.constructs_among(extent.inside()).map(|inner| inner.end + 1);
        let mut own_blocks = tops.chain([extent.start + 1]).map(|at| function.block_at(at));
        if !own_blocks.any(|block| function.block_of(next) == Some(block)) {
            return Err(NotInduction::Update(next));
        }
        let update = common_source(function, next).ok_or(NotInduction::Conditional)?;
        use AluOp::*;
        if !matches!(function[update].alu(), Some(Iadd | Fadd | Imul | Fmul | Ishl | Ishr | Ushr)) {
            return Err(NotInduction::Update(update));
        }
        let is_itself = |index: usize| {
            let src = function[update].srcs[index];
            src.value == phi && src.swizzle.lanes().eq(0..src.swizzle.len())
        };
        let step_operand = [1, 0].into_iter().find(|step| is_itself(1 - step));
        let step_operand = step_operand.ok_or(NotInduction::Update(update))?;
        let step = function[update].srcs[step_operand].value;
        if !is_uniform(function, step) {
            Err(NotInduction::Step(step))
        } else if !is_uniform(function, start) {
            Err(NotInduction::Start(start))
        } else {
            Ok(Self { phi, start, update, step_operand })
        }
    }

    pub fn step(&self, function: &Function, lane: usize) -> Component {
        Component { value: self.update, lane }.operand(function, self.step_operand)
    }
}

/// The value itself, or for a phi the one computation that all its sources make.
fn common_source(function: &Function, value: InstrId) -> Option<InstrId> {
    if !function[value].is_phi() {
        return Some(value);
    }
    let first = function[value].operands().next()?;
    let is_alike = |other: InstrId| {
        function[other].alu().is_some()
            && function[other].alu() == function[first].alu()
            && function[other].srcs == function[first].srcs
    };
    function[value].operands().all(is_alike).then_some(first)
}

/// Whether a value is computed from constants and uniform buffers alone.
fn is_uniform(function: &Function, value: InstrId) -> bool {
    let (mut pending, mut seen) = (vec![value], FxHashSet::default());
    while let Some(id) = pending.pop() {
        match &function[id].op {
            Op::Const(_) => {}
            Op::Intrinsic(intrinsic) if intrinsic.op == IntrinsicOp::LoadUbo => {}
            Op::Alu(..) => pending.extend(function[id].operands().filter(|&v| seen.insert(v))),
            _ => return false,
        }
    }
    true
}

/// An exit's test with numbers for everything but the round.
pub(crate) struct Counter {
    pub size: u8,
    pub start: u64,
    pub update: AluOp,
    pub step: u64,
    pub step_size: u8,
    pub step_operand: usize,
    /// The test reads the updated value, and not the phi.
    pub tests_next: bool,
    pub comparison: AluOp,
    pub limit: u64,
    pub limit_operand: usize,
    /// The loop is left when the comparison gives this.
    pub leaves_on: bool,
}

impl Counter {
    /// How many rounds pass the test, where Mesa finds that out too.
    pub fn rounds(&self) -> Option<u64> {
        let simulated = self.simulated();
        match (self.update, simulated) {
            (_, Some(0)) => Some(0),
            (AluOp::Fmul, _) => None,
            (AluOp::Iadd | AluOp::Fadd, Some(rounds)) => {
                // Mesa divides the distance by the step, and looks one round to either side.
                let tests = rounds + u64::from(self.tests_next);
                (self.estimate()?.abs_diff(tests) <= 1).then_some(rounds)
            }
            (AluOp::Iadd | AluOp::Fadd, None) => self.estimate().filter(|&n| n >= MAX_SIMULATED),
            _ => simulated,
        }
    }

    fn simulated(&self) -> Option<u64> {
        let mut value = self.start;
        for round in 0..MAX_SIMULATED {
            let step = (self.step, self.step_size, self.step_operand);
            let next = self.apply(self.update, value, step, self.size)?;
            let tested = if self.tests_next { next } else { value };
            let limit = (self.limit, self.size, self.limit_operand);
            if (self.apply(self.comparison, tested, limit, 1)? != 0) == self.leaves_on {
                return Some(round);
            }
            value = next;
        }
        None
    }

    /// `other` is the other operand's bits, size and position.
    fn apply(&self, op: AluOp, value: u64, other: (u64, u8, usize), result: u8) -> Option<u64> {
        let (own, others) = ([value], [other.0]);
        let mut inputs = [Vector { lanes: &own, size: self.size }; 2];
        inputs[other.2] = Vector { lanes: &others, size: other.1 };
        Some(evaluate(op, Shape::new(result, 1), &inputs)?.lanes[0])
    }

    fn estimate(&self) -> Option<u64> {
        let family = self.comparison.family();
        let is_inequality = matches!(family, AluOp::Ine | AluOp::Fneu);
        let is_equality = matches!(family, AluOp::Ieq | AluOp::Feq);
        if if self.leaves_on { is_inequality } else { is_equality } {
            return Some(1);
        }
        let distance = self.limit.wrapping_sub(self.start) & mask(self.size);
        match (self.comparison.info()?.inputs[0].base, family) {
            (Base::Float, _) => {
                let [limit, start, step] =
                    [self.limit, self.start, self.step].map(|bits| to_float(bits, self.size));
                let rounds = (limit - start) / step;
                (rounds.is_finite() && rounds > -1.0).then_some(rounds as u64)
            }
            (_, AluOp::Ult | AluOp::Uge) => distance.checked_div(self.step),
            _ => {
                let [distance, step] = [distance, self.step].map(|n| sign_extend(n, self.size));
                u64::try_from(distance.checked_div(step)?).ok()
            }
        }
    }
}
