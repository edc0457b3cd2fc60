//! Watches runs for ways not yet taken, and for inputs that would take them.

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
    pub(super) fn cover(
        &mut self,
        id: OperationId,
        component: usize,
        condition: Register,
        lanes: &[Lane],
    ) -> bool {
        let ways = &mut self.state.coverage[id].ways;
        for &lane in lanes {
            if *ways >> (2 * component) & 3 == 3 {
                return false;
            }
            let way = 1
                << (2 * component + usize::from(self.state.registers[(condition, lane)].bits != 0));
            self.outcomes[usize::from(self.lanes[usize::from(lane)].trial)].is_new |=
                *ways & way == 0;
            *ways |= way;
        }
        *ways >> (2 * component) & 3 != 3
    }

    pub(super) fn observe(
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
            let is_one_sided = is_test && self.cover(id, result, register, lanes);
            let size = self.program.size(a);
            for &lane in lanes.iter().step_by(self.group.size) {
                let [a, b] = [a, b].map(|register| self.state.registers[(register, lane)]);
                // Only a difference is worth bringing to zero: it is how a test measures its error.
                if is_sum && !(a.marks | b.marks).contains(Marks::NEGATED) {
                    continue;
                }
                let trial = usize::from(self.lanes[usize::from(lane)].trial);
                let choices = if (trial + self.trials.len()).is_multiple_of(2) {
                    [(b, a), (a, b)]
                } else {
                    [(a, b), (b, a)]
                };
                let Some((origin, own, other)) =
                    choices.into_iter().find_map(|(own, other)| Some((own.origin()?, own, other)))
                else {
                    continue;
                };
                let bits = match own.has(Marks::NEGATED) != is_sum {
                    true if info.inputs[0].base == Base::Float => other.bits ^ 1 << (size - 1),
                    true => other.bits.wrapping_neg() & mask(size),
                    false => other.bits,
                };
                let (place, hints) = (PlaceId::new(origin), &mut self.outcomes[trial].hints);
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
