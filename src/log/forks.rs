//! Finds where a driver compiles another variant from an earlier state of a shader.
//!
//! No log marks that. Two things give it away together: code comes back that later passes had
//! rewritten, and those passes then run again. Either alone also happens in an optimisation loop.

use super::{Recording, Step};
use rustc_hash::FxHashSet;

/// A driver's back end has at least this many steps, and this many passes of its own.
const BACK_END_STEPS: usize = 20;
const BACK_END_PASSES: usize = 4;

/// How many instructions must come back.
const RETURNED: usize = 2;

impl Recording {
    /// The earlier step that this one starts from again, if it begins a new variant.
    pub fn fork(&self, step: usize) -> Option<usize> {
        self.steps().get(step)?.snapshot.as_ref()?;
        let previous =
            self.previous(step).filter(|&previous| self.may_end_back_end(previous, step))?;
        let (now, last) = (self.sketch(step), self.sketch(previous));
        if now.without(last).len() < RETURNED {
            return None;
        }
        // What this same pass made of an earlier variant is its sibling, not its start.
        let pass = self.steps()[step].pass();
        let sibling = self.shader().snapshots().find(|&(earlier, _)| {
            earlier < previous
                && self.steps()[earlier].pass() == pass
                && self.sketch(earlier) == now
        });
        let limit = sibling.map_or(previous, |(earlier, _)| earlier);
        let earlier = self.shader().snapshots().map(|(index, _)| index).take_while(|&e| e < limit);
        let base = earlier.min_by_key(|&e| (self.sketch(e).distance(now), std::cmp::Reverse(e)))?;
        let start = self.sketch(base);
        let returned = now.without(last).shared(&start.without(last));
        let retained = now.without(start).shared(&last.without(start));
        (returned >= RETURNED && returned > 3 * retained && self.replays(base, step))
            .then_some(base)
    }

    /// Every variant ends with the same passes, so some pass that the shader ends with ran here.
    fn may_end_back_end(&self, previous: usize, step: usize) -> bool {
        let last = self.shader().snapshots().next_back().map_or(0, |(last, _)| last);
        let ending = names(&self.steps()[last..]);
        step + BACK_END_STEPS / 2 < self.steps().len()
            && !names(&self.steps()[previous..step]).is_disjoint(&ending)
    }

    /// Whether most of the passes that first ran between two steps run again after the second.
    fn replays(&self, base: usize, step: usize) -> bool {
        let (common, later) = (names(&self.steps()[..=base]), names(&self.steps()[step..]));
        let own = &names(&self.steps()[base + 1..step]) - &common;
        let again = own.intersection(&later).count();
        step - base >= BACK_END_STEPS && again >= BACK_END_PASSES && again * 3 >= own.len() * 2
    }
}

fn names(steps: &[Step]) -> FxHashSet<&str> {
    steps.iter().filter_map(Step::pass).collect()
}
