//! Watches runs for ways not yet taken, and for inputs that would take them.

use crate::interp::{Executed, Marks, Observer, PlaceId, Scalar};
use crate::ir::{AluOp::*, Base, FunctionId, InstrId, Shader, Table, mask};

/// The most hints that one run keeps.
const MAX_HINTS: usize = 256;

/// A value for an input that would make two compared values equal.
#[derive(Clone, Copy)]
pub(super) struct Hint {
    pub place: PlaceId,
    pub bits: u64,
    pub size: u8,
    /// The comparison is for order, so equality is only a border.
    pub is_ordering: bool,
    /// The comparison has only ever gone one way.
    pub is_one_sided: bool,
}

pub(super) struct Probe {
    /// For each instruction: a bit for having run, and one for each way that each lane has gone.
    seen: Table<FunctionId, Table<InstrId, u64>>,
    /// Some run since this was last cleared went a new way.
    pub is_new: bool,
    pub hints: Vec<Hint>,
    /// Which of two compared inputs a hint changes.
    pub prefers_second: bool,
}

const RAN: u64 = 1 << 63;

impl Probe {
    pub fn new(shader: &Shader) -> Self {
        let seen = shader.functions.values().map(|function| function.arena().side(0)).collect();
        Self { seen, is_new: false, hints: Vec::new(), prefers_second: false }
    }

    pub fn reached(&self) -> usize {
        self.seen.values().flat_map(Table::values).filter(|&&seen| seen != 0).count()
    }

    fn hint(&mut self, executed: &Executed, lane: usize, is_sum: bool, hint: Hint) {
        let [a, b] = [0, 1].map(|index| executed.operands[index].lanes[lane]);
        let choices = if self.prefers_second { [(b, a), (a, b)] } else { [(a, b), (b, a)] };
        let Some((place, own, other)) =
            choices.into_iter().find_map(|(own, other)| Some((own.input?, own, other)))
        else {
            return;
        };
        let is_float = executed
            .instr
            .alu()
            .and_then(|op| op.info())
            .is_some_and(|info| info.inputs[0].base == Base::Float);
        let bits = match own.marks.contains(Marks::NEGATED) != is_sum {
            true if is_float => other.bits ^ 1 << (hint.size - 1),
            true => other.bits.wrapping_neg() & mask(hint.size),
            false => other.bits,
        };
        if other.is_defined() && self.hints.len() < MAX_HINTS {
            self.hints.push(Hint { place, bits, ..hint });
        }
    }
}

impl Observer for Probe {
    fn executed(&mut self, executed: &Executed) {
        let Executed { site, instr, operands, results, .. } = *executed;
        let info = instr.alu().and_then(|op| op.info());
        let ways = |lanes: &[Scalar]| {
            (0..)
                .zip(lanes)
                .fold(0, |ways, (lane, s)| ways | 1 << (2 * lane + u32::from(s.bits != 0)))
        };
        let is_test = info.is_some_and(|info| info.output.base == Base::Bool);
        let taken = RAN
            | if instr.is_head() {
                ways(operands[0].lanes)
            } else if is_test {
                ways(results)
            } else {
                0
            };
        let seen = &mut self.seen[site.function][site.instr];
        self.is_new |= taken & !*seen != 0;
        *seen |= taken;
        let (seen, Some(info), [first, second]) = (*seen, info, operands) else { return };
        let is_sum = matches!(info.family, Fadd | Iadd);
        let is_ordering = matches!(info.family, Flt | Fge | Ilt | Ige | Ult | Uge | Slt | Sge);
        if !is_test && !is_sum && !is_ordering && !matches!(info.family, Fsub | Isub | Seq | Sne) {
            return;
        }
        for (lane, (a, b)) in first.lanes.iter().zip(second.lanes).enumerate() {
            // Only a difference is worth bringing to zero: it is how a test measures its error.
            if !is_sum || (a.marks | b.marks).contains(Marks::NEGATED) {
                let is_one_sided = is_test && seen >> (2 * lane.min(results.len() - 1)) & 3 != 3;
                let Some(place) = a.input.or(b.input) else { continue };
                self.hint(
                    executed,
                    lane,
                    is_sum,
                    Hint { place, bits: 0, size: first.size, is_ordering, is_one_sided },
                );
            }
        }
    }
}
