//! Runs ALU instructions: in a kernel where there is one, and otherwise lane by lane.

use super::Machine;
use super::kernels::Kernel;
use crate::interp::decode::{Operation, Register};
use crate::interp::state::Lane;
use crate::interp::values::{Components, Operand, Scalar, compute};
use crate::ir::{AluFlags, AluOp, Shape};
use smallvec::SmallVec;

impl Machine<'_> {
    pub(super) fn alu(
        &mut self,
        operation: &Operation,
        op: AluOp,
        flags: AluFlags,
        active: &[Lane],
    ) {
        let is_componentwise = op.info().is_some_and(|info| info.inputs[0].components == 0);
        if !is_componentwise {
            for &lane in active {
                self.general_alu(operation, (op, flags), None, lane);
            }
        }
        let mut declined = Vec::new();
        for (component, &result) in operation.results.iter().enumerate() {
            if !is_componentwise || !self.is_wanted(result) {
                continue;
            }
            let operand = |source: usize| {
                operation.operands[source.min(operation.operands.len() - 1)][component]
            };
            let operands = [operand(0), operand(1), operand(2)];
            let sizes = (self.program.size(operands[0]), self.program.size(result));
            let registers = &mut self.state.registers;
            Kernel { registers, lanes: active, operands, result, sizes, declined: &mut declined }
                .run(op, flags);
            // The invocations of a workgroup often compute the same thing.
            let mut previous = None;
            for lane in declined.drain(..) {
                let is_alike = |&other: &Lane| {
                    operation
                        .operands
                        .iter()
                        .all(|o| self.get(o[component], other) == self.get(o[component], lane))
                };
                match previous.filter(is_alike) {
                    Some(other) => self.set(result, lane, self.get(result, other)),
                    None => self.general_alu(operation, (op, flags), Some(component), lane),
                }
                previous = Some(lane);
            }
        }
        if self.trace.is_none() {
            self.observe(self.operation, operation, op, active);
        }
    }

    /// Computes one component of a lane's result, or else all.
    fn general_alu(
        &mut self,
        operation: &Operation,
        op: (AluOp, AluFlags),
        only: Option<usize>,
        lane: Lane,
    ) {
        fn part(registers: &[Register], only: Option<usize>) -> &[Register] {
            only.map_or(registers, |component| &registers[component..=component])
        }
        let mut scalars = SmallVec::<[Scalar; 12]>::new();
        for operand in &operation.operands {
            scalars.extend(part(operand, only).iter().map(|&register| self.get(register, lane)));
        }
        let (mut operands, mut rest) = (SmallVec::<[Operand; 4]>::new(), &scalars[..]);
        for operand in &operation.operands {
            let lanes;
            (lanes, rest) = rest.split_at(part(operand, only).len());
            operands.push(Operand { lanes, size: self.program.size(operand[0]) });
        }
        let (targets, mut results) = (part(&operation.results, only), Components::new());
        let shape = Shape::new(self.program.size(targets[0]), targets.len() as u8);
        compute(op, shape, &operands, &mut results);
        for (index, &target) in targets.iter().enumerate() {
            self.set(
                target,
                lane,
                results.get(index).copied().unwrap_or(Scalar::ZERO.as_unstable()),
            );
        }
    }
}
