//! Hands one stage's varyings to the next, so that linked stages run as one program.

use super::Machine;
use super::fragment::Point;
use crate::interp::state::{Address, Lane, VaryingKey};
use crate::interp::values::{Bounded, Scalar, sum_error};
use crate::interp::world::Object;
use crate::ir::{Slot, SlotKind, Stage};

impl Machine<'_> {
    pub(super) fn missing_varying(&mut self, lane: Lane, size: u8) -> Scalar {
        self.state.missed_varyings += 1;
        self.undefined_value(lane, size)
    }

    /// A word of the inputs, as the stage before wrote it. Gives nothing for an input that no
    /// shader provides.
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
        let (vertex, first) = address.slot_word();
        let trial = self.trial(lane);
        let word = first + words;
        self.state.read_varyings += 1;
        let written_for = |vertex| upstream.get(VaryingKey { trial, vertex, word, variant });
        if self.binding.stage != Stage::Fragment {
            return Some(written_for(vertex).unwrap_or_else(|| self.missing_varying(lane, 32)));
        }
        let is_generated = || {
            let slot = Slot { kind: SlotKind::Varying, number: (word / 4) as u32 };
            ["POS", "FACE", "PNTC", "PRIMITIVE_ID", "LAYER", "VIEWPORT"].contains(&slot.stem())
        };
        // The position, in slot 0, is the rasterizer's and not the one that was written.
        let first = if word < 4 { None } else { written_for(vertex.or(Some(0))) };
        let Some(first) = first else {
            return if is_generated() { None } else { Some(self.missing_varying(lane, 32)) };
        };
        let (Some([x, y]), Some(second), Some(third)) =
            (point, written_for(Some(1)), written_for(Some(2)))
        else {
            return Some(first);
        };
        if [second, third].iter().all(|other| other.bits == first.bits) {
            return Some(first | second.inherited() | third.inherited());
        }
        // The triangle is large, so that every pixel of the trial is well inside it.
        let [i, j] = [x, y].map(|distance| {
            let distance = distance.float(32);
            Bounded::new(0.25 + distance.value / 16.0, distance.error)
        });
        let rest = Bounded::new(1.0 - i.value - j.value, i.error + j.error);
        let terms = [(first.float(32), rest), (second.float(32), i), (third.float(32), j)];
        let sum: f64 = terms.iter().map(|(varying, weight)| varying.value * weight.value).sum();
        let value = Scalar::rounded(sum, 32, sum_error(terms, 32));
        let value =
            [first, second, third, x, y].iter().fold(value, |value, part| value | part.inherited());
        Some(if sum.is_finite() { value } else { value.as_undefined() })
    }
}
