//! Hands one stage's varyings to the next, so that linked stages run as one program.

use super::Machine;
use super::fragment::Point;
use crate::interp::state::{Address, Lane, VaryingKey};
use crate::interp::values::{Scalar, sum_error};
use crate::interp::world::Object;
use crate::ir::{Slot, SlotKind, Stage};

impl Machine<'_> {
    pub(super) fn missing_varying(&mut self, lane: Lane, size: u8) -> Scalar {
        self.state.missed_varyings += 1;
        self.garbage(lane, size)
    }

    /// Gives nothing for an input that no shader provides.
    pub(super) fn upstream_input(
        &mut self,
        lane: Lane,
        address: Address,
        words: u64,
        point: Option<Point>,
    ) -> Option<Scalar> {
        let upstream = self.upstream?;
        let Object::Slots { output: false, variant, .. } =
            self.world.objects[address.object].object
        else {
            return None;
        };
        let ((vertex, first), trial) = (address.slot_word(), self.trial(lane));
        let word = first + words;
        self.state.read_varyings += 1;
        let at = |vertex| upstream.0.get(&VaryingKey { trial, vertex, word, variant }).copied();
        if self.binding.stage != Stage::Fragment {
            return Some(at(vertex).unwrap_or_else(|| self.missing_varying(lane, 32)));
        }
        let is_generated = || {
            let slot = Slot { kind: SlotKind::Varying, number: (word / 4) as u32 };
            ["POS", "FACE", "PNTC", "PRIMITIVE_ID", "LAYER", "VIEWPORT"].contains(&slot.stem())
        };
        let Some(first) = at(vertex.or(Some(0))).filter(|_| word >= 4) else {
            return (!is_generated()).then(|| self.missing_varying(lane, 32));
        };
        let (Some([x, y]), Some(second), Some(third)) = (point, at(Some(1)), at(Some(2))) else {
            return Some(first);
        };
        if [second, third].iter().all(|other| other.bits == first.bits) {
            return Some(first | second.inherited() | third.inherited());
        }
        // The triangle is large, so that every pixel of the trial is well inside it.
        let [i, j] =
            [x, y].map(|distance| (0.25 + distance.float(32).0 / 16.0, distance.float(32).1));
        let weights = [(1.0 - i.0 - j.0, i.1 + j.1), i, j];
        let terms =
            [0, 1, 2].map(|vertex| ([first, second, third][vertex].float(32), weights[vertex]));
        let sum: f64 = terms.iter().map(|(value, weight)| value.0 * weight.0).sum();
        let value = Scalar::rounded(sum, 32, sum_error(terms, 32));
        let value =
            [first, second, third, x, y].iter().fold(value, |value, part| value | part.inherited());
        Some(if sum.is_finite() { value } else { value.as_undefined() })
    }
}
