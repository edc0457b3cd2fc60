//! Runs ALU instructions: in a kernel where there is one, and otherwise lane by lane.

use super::Machine;
use super::kernels::Kernel;
use crate::interp::decode::{Operation, Register};
use crate::interp::state::Lane;
use crate::interp::values::{Components, Operand, Scalar, compute, is_componentwise};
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
        if is_componentwise(op) {
            self.componentwise_alu(operation, op, flags, active);
        } else {
            for &lane in active {
                self.general_alu(operation, op, flags, None, lane);
            }
        }
        if self.trace.is_none() {
            self.record_hints(self.operation, operation, op, active);
        }
    }

    fn componentwise_alu(
        &mut self,
        operation: &Operation,
        op: AluOp,
        flags: AluFlags,
        active: &[Lane],
    ) {
        let mut declined = Vec::new();
        for (component, &result) in operation.results.iter().enumerate() {
            if !self.is_wanted(result) {
                continue;
            }
            let operand = |source: usize| {
                operation.operands[source.min(operation.operands.len() - 1)][component]
            };
            let operands = [operand(0), operand(1), operand(2)];
            let kernel = Kernel {
                registers: &mut self.state.registers,
                lanes: active,
                operands,
                result,
                operand_size: self.program.size(operands[0]),
                result_size: self.program.size(result),
                declined: &mut declined,
            };
            kernel.run(op, flags);
            // The invocations of a workgroup often compute the same thing.
            let mut previous = None;
            for lane in declined.drain(..) {
                let has_same_operands = |other: Lane| {
                    let mut registers = operation.operands.iter().map(|operand| operand[component]);
                    registers.all(|register| self.get(register, other) == self.get(register, lane))
                };
                match previous {
                    Some(other) if has_same_operands(other) => {
                        self.set(result, lane, self.get(result, other))
                    }
                    _ => self.general_alu(operation, op, flags, Some(component), lane),
                }
                previous = Some(lane);
            }
        }
    }

    /// Computes a lane's result: `only` one component of it, or else all.
    fn general_alu(
        &mut self,
        operation: &Operation,
        op: AluOp,
        flags: AluFlags,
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
        let mut operands = SmallVec::<[Operand; 4]>::new();
        let mut start = 0;
        for operand in &operation.operands {
            let end = start + part(operand, only).len();
            operands.push(Operand {
                components: &scalars[start..end],
                size: self.program.size(operand[0]),
            });
            start = end;
        }
        let targets = part(&operation.results, only);
        let shape = Shape::new(self.program.size(targets[0]), targets.len() as u8);
        let mut results = Components::new();
        compute(op, flags, shape, &operands, &mut results);
        for (index, &target) in targets.iter().enumerate() {
            let result = results.get(index).copied().unwrap_or(Scalar::ZERO.as_unstable());
            self.set(target, lane, result);
        }
    }
}
