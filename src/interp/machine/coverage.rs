//! Watches runs for branches not yet taken, and for inputs that would take them.

use super::Machine;
use crate::interp::decode::{Operation, OperationId, Register};
use crate::interp::state::{Hint, Lane};
use crate::interp::values::Marks;
use crate::interp::world::PlaceId;
use crate::ir::{AluOp, AluOp::*, Base, Id, mask};

/// The most hints that one trial keeps.
const MAX_HINTS: usize = 96;

impl Machine<'_> {
    /// Notes which way a condition went, and tells whether it has only ever gone one.
    pub(super) fn record_coverage(
        &mut self,
        id: OperationId,
        component: usize,
        condition: Register,
        lanes: &[Lane],
    ) -> bool {
        let seen = &mut self.state.coverage[id].directions;
        let if_false = 1 << (2 * component);
        let if_true = if_false << 1;
        let both = if_false | if_true;
        for &lane in lanes {
            if *seen & both == both {
                return false;
            }
            let is_true = self.state.registers[(condition, lane)].bits != 0;
            let direction = if is_true { if_true } else { if_false };
            let trial = usize::from(self.invocations[usize::from(lane)].trial);
            self.outcomes[trial].is_new |= *seen & direction == 0;
            *seen |= direction;
        }
        *seen & both != both
    }

    /// Notes, for a comparison or a difference, the value of an input that would make its operands
    /// equal.
    pub(super) fn record_hints(
        &mut self,
        id: OperationId,
        operation: &Operation,
        op: AluOp,
        lanes: &[Lane],
    ) {
        let ([first, second], Some(info)) = (&operation.operands[..], op.info()) else { return };
        let is_test = info.output.base == Base::Bool;
        let is_sum = matches!(info.family, Fadd | Iadd);
        let is_ordering = matches!(info.family, Flt | Fge | Ilt | Ige | Ult | Uge | Slt | Sge);
        if !is_test && !is_sum && !is_ordering && !matches!(info.family, Fsub | Isub | Seq | Sne) {
            return;
        }
        for (component, (&a, &b)) in first.iter().zip(second).enumerate() {
            let result = component.min(operation.results.len() - 1);
            let register = operation.results[result];
            if !self.program.registers[register].is_live {
                continue;
            }
            let is_one_sided = is_test && self.record_coverage(id, result, register, lanes);
            let size = self.program.size(a);
            for &lane in lanes.iter().step_by(self.group.size) {
                let [a, b] = [a, b].map(|register| self.state.registers[(register, lane)]);
                // Only a difference is worth bringing to zero: it is how a test measures its error.
                if is_sum && !(a.marks | b.marks).contains(Marks::NEGATED) {
                    continue;
                }
                let trial = usize::from(self.invocations[usize::from(lane)].trial);
                // If both operands are inputs, trials take turns at which of them to change.
                let prefers_second = (trial + self.trials.len()).is_multiple_of(2);
                let changes_second =
                    b.origin().is_some() && (prefers_second || a.origin().is_none());
                let (input, other) = if changes_second { (b, a) } else { (a, b) };
                let Some(origin) = input.origin() else { continue };
                let bits = if input.has(Marks::NEGATED) == is_sum {
                    other.bits
                } else if info.inputs[0].base == Base::Float {
                    other.bits ^ 1 << (size - 1)
                } else {
                    other.bits.wrapping_neg() & mask(size)
                };
                let place = PlaceId::new(origin);
                let hints = &mut self.outcomes[trial].hints;
                if other.is_defined()
                    && hints.len() < MAX_HINTS
                    && self.world.places[place].kind.size == size
                {
                    hints.push(Hint { place, bits, is_ordering, is_one_sided });
                }
            }
        }
    }
}
