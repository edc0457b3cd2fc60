//! Induction variables, and the number of iterations after which a test of one ends its loop.

use super::Component;
use crate::arith::{Vector, evaluate};
use crate::ir::{
    AluOp, Base, Extent, Function, InstrId, IntrinsicOp, Op, Shape, mask, sign_extend, to_float,
};
use rustc_hash::FxHashSet;

/// An exit is simulated for this many iterations. A longer loop's trip count is an estimate.
const MAX_SIMULATED: u64 = 4096;

/// A phi at the top of a loop that each iteration updates by one operation.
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
    /// Its step is no constant or uniform.
    Step(InstrId),
    /// Its start is no constant or uniform.
    Start(InstrId),
}

impl Induction {
    pub fn of(function: &Function, extent: Extent, phi: InstrId) -> Result<Self, NotInduction> {
        use AluOp::*;
        let preheader = function.block_at(extent.start - 1);
        let mut back_edges = function[phi].phi_sources().filter(|&(block, _)| block != preheader);
        let start = function[phi].phi_source(preheader).ok_or(NotInduction::Conditional)?;
        let (Some((_, next)), None) = (back_edges.next(), back_edges.next()) else {
            return Err(NotInduction::Conditional);
        };
        if !is_directly_in(function, extent, next) {
            return Err(NotInduction::Update(next));
        }
        let update = common_source(function, next).ok_or(NotInduction::Conditional)?;
        if !matches!(function[update].alu(), Some(Iadd | Fadd | Imul | Fmul | Ishl | Ishr | Ushr)) {
            return Err(NotInduction::Update(update));
        }
        let reads_phi = |index: usize| {
            let src = function[update].srcs[index];
            src.value == phi && src.swizzle.lanes().eq(0..src.swizzle.len())
        };
        let step_operand = if reads_phi(0) {
            1
        } else if reads_phi(1) {
            0
        } else {
            return Err(NotInduction::Update(update));
        };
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

/// Whether an instruction is in a loop, and in none of the ifs and loops inside it.
fn is_directly_in(function: &Function, extent: Extent, id: InstrId) -> bool {
    let holds_it = |position| function.block_of(id) == Some(function.block_at(position));
    holds_it(extent.start + 1)
        || function.constructs_among(extent.inside()).any(|inner| holds_it(inner.end + 1))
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
    let mut pending = vec![value];
    let mut seen = FxHashSet::default();
    while let Some(id) = pending.pop() {
        match &function[id].op {
            Op::Const(_) => {}
            Op::Intrinsic(intrinsic) if intrinsic.op == IntrinsicOp::LoadUbo => {}
            Op::Alu(..) => {
                pending.extend(function[id].operands().filter(|&operand| seen.insert(operand)))
            }
            _ => return false,
        }
    }
    true
}

/// The constant operand of a binary operation whose other operand is an induction variable.
#[derive(Clone, Copy)]
pub(super) struct ConstantOperand {
    pub bits: u64,
    pub size: u8,
    /// Which of the two operands it is.
    pub position: usize,
}

/// An induction variable and an exit's comparison of it, with constants for all else.
pub(super) struct Counter {
    /// The variable's bit size.
    pub size: u8,
    pub start: u64,
    pub update: AluOp,
    pub step: ConstantOperand,
    /// The comparison reads the updated value, and not the phi.
    pub tests_next: bool,
    pub comparison: AluOp,
    pub limit: ConstantOperand,
    /// The loop is left when the comparison gives this.
    pub leaves_on: bool,
}

impl Counter {
    /// How many iterations run before the exit is taken, in the cases where Mesa finds that too.
    pub fn trip_count(&self) -> Option<u64> {
        let simulated = self.simulate();
        match (self.update, simulated) {
            (_, Some(0)) => Some(0),
            (AluOp::Fmul, _) => None,
            (AluOp::Iadd | AluOp::Fadd, Some(count)) => {
                // Mesa divides the distance by the step, and looks one iteration to either side.
                let updates = if self.tests_next { count + 1 } else { count };
                (self.estimate()?.abs_diff(updates) <= 1).then_some(count)
            }
            (AluOp::Iadd | AluOp::Fadd, None) => {
                self.estimate().filter(|&count| count >= MAX_SIMULATED)
            }
            _ => simulated,
        }
    }

    fn simulate(&self) -> Option<u64> {
        let mut value = self.start;
        for iteration in 0..MAX_SIMULATED {
            let next = self.apply(self.update, value, self.step, self.size)?;
            let tested = if self.tests_next { next } else { value };
            let outcome = self.apply(self.comparison, tested, self.limit, 1)? != 0;
            if outcome == self.leaves_on {
                return Some(iteration);
            }
            value = next;
        }
        None
    }

    /// Computes `op` of a value of the variable and a constant.
    fn apply(
        &self,
        op: AluOp,
        value: u64,
        constant: ConstantOperand,
        result_size: u8,
    ) -> Option<u64> {
        let variable_lanes = [value];
        let constant_lanes = [constant.bits];
        let mut inputs = [Vector { lanes: &variable_lanes, size: self.size }; 2];
        inputs[constant.position] = Vector { lanes: &constant_lanes, size: constant.size };
        Some(evaluate(op, Shape::new(result_size, 1), &inputs)?.lanes[0])
    }

    /// The distance from the start to the limit, divided by the step.
    fn estimate(&self) -> Option<u64> {
        let family = self.comparison.family();
        let leaves_when_unequal = match family {
            AluOp::Ine | AluOp::Fneu => self.leaves_on,
            AluOp::Ieq | AluOp::Feq => !self.leaves_on,
            _ => false,
        };
        if leaves_when_unequal {
            return Some(1);
        }
        if self.comparison.info()?.inputs[0].base == Base::Float {
            let float = |bits| to_float(bits, self.size);
            let count = (float(self.limit.bits) - float(self.start)) / float(self.step.bits);
            return (count.is_finite() && count > -1.0).then_some(count as u64);
        }
        let distance = self.limit.bits.wrapping_sub(self.start) & mask(self.size);
        if matches!(family, AluOp::Ult | AluOp::Uge) {
            return distance.checked_div(self.step.bits);
        }
        let signed = |bits| sign_extend(bits, self.size);
        u64::try_from(signed(distance).checked_div(signed(self.step.bits))?).ok()
    }

    /// Whether it is an unsigned count up to the limit whose step cannot jump past the limit and wrap.
    pub fn rises_without_wrapping(&self) -> bool {
        // With `>=`, the last value that stays in the loop is one below the limit.
        let slack = match (self.comparison, self.limit.position) {
            (AluOp::Uge, 1) => 1,
            (AluOp::Ult, 0) => 0,
            _ => return false,
        };
        self.leaves_on
            && self.update == AluOp::Iadd
            && !self.tests_next
            && self.step.bits <= (mask(self.size) - self.limit.bits).saturating_add(slack)
    }
}
