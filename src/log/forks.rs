//! Finds where a driver compiles another variant from an earlier state of a shader.
//!
//! Only a trace marks that. In a log two signs together give it away: the passes that the shader ends
//! with have just run, and code comes back that they had rewritten. Either sign alone also shows in an
//! optimisation loop.

use super::index::Provenance;
use super::{Recording, Step};
use std::cmp::Reverse;

/// How many steps count as the end of a compile.
const ENDING: usize = 12;

/// A driver's back end prints at least this many snapshots.
const BACK_END: usize = 4;

/// How many steps back a variant's start, or else an earlier variant, is looked for.
const LOOK_BACK: usize = 4000;

impl Recording {
    /// The earlier step that this one starts from again, if it begins a new variant.
    pub fn fork(&self, step: usize) -> Option<usize> {
        self.shader().nir_steps().get(step)?.snapshot.as_ref()?;
        if self.shader().provenance != Provenance::Log {
            return self.shader().lineage.starts.get(&step).copied();
        }
        let previous = self.previous(step).filter(|&previous| self.ends_compile(previous, step))?;
        let now = self.sketch(step);
        let last = self.sketch(previous);
        if now.without(last).len() == 0 {
            return None;
        }
        let has_snapshot = |other: &usize| self.steps()[*other].snapshot.is_some();
        let earlier = || (previous.saturating_sub(LOOK_BACK)..previous).filter(has_snapshot);
        let nearest =
            earlier().min_by_key(|&other| (self.sketch(other).distance(now), Reverse(other)))?;
        // What this same pass made of an earlier variant is a sibling, not a start.
        let same_pass = |other: usize| self.steps()[other].pass() == self.steps()[step].pass();
        let sibling =
            earlier().find(|&other| same_pass(other) && self.sketch(other) == self.sketch(nearest));
        let base = sibling.and_then(|sibling| self.predecessor(sibling)).unwrap_or(nearest);
        let returns_to = |earlier: usize| {
            let earlier = self.sketch(earlier);
            let returned = now.without(last).shared(&earlier.without(last));
            let retained = now.without(earlier).shared(&last.without(earlier));
            returned > 2 * retained
        };
        // A variant with another key has code that its start lacks, but that its sibling has too.
        // So has every later step of a variant, which is why this has to be the first.
        let final_pass = &self.steps()[self.previous(self.shader().nir_steps().len())?].pass;
        let is_first = self.steps()[previous].pass == *final_pass && self.lowering(step).is_some();
        let printed = earlier().filter(|&other| other > base).count();
        let brings_code_back = returns_to(base) || is_first && returns_to(nearest);
        (brings_code_back && printed >= BACK_END).then_some(base)
    }

    /// The snapshot that a step's pass started from when it last ran, if it is a lowering.
    pub(crate) fn start_of_last_run(&self, step: usize) -> Option<usize> {
        if self.shader().provenance != Provenance::Log {
            return None;
        }
        let pass = self.lowering(step)?;
        let last = self.steps()[..step]
            .iter()
            .rposition(|other| other.pass() == Some(pass) && other.snapshot.is_some())?;
        self.predecessor(last)
    }

    /// A step's pass, unless it is an optimisation, which runs again and again on its own results.
    fn lowering(&self, step: usize) -> Option<&str> {
        self.steps()[step].pass().filter(|pass| !pass.contains("_opt_"))
    }

    /// Whether the passes that the shader ends with, and above all the rarest of them, also ran
    /// shortly before a snapshot.
    fn ends_compile(&self, previous: usize, step: usize) -> bool {
        let steps = self.shader().nir_steps();
        let runs = |within: &[Step], step: &Step| {
            within.iter().filter(|other| other.pass == step.pass).count()
        };
        let &(last, rarest) = self.ending.get_or_init(|| {
            let last = self.previous(steps.len()).unwrap_or(0);
            let ending = (last.saturating_sub(ENDING)..=last).rev();
            (last, ending.min_by_key(|&step| runs(steps, &steps[step])).unwrap_or(last))
        });
        let ending = &steps[last.saturating_sub(ENDING)..=last];
        let recent = &steps[previous.saturating_sub(2 * ENDING)..step];
        let recurring = ending.iter().filter(|step| runs(recent, step) > 0).count();
        step + ENDING < last
            && recurring * 4 >= ending.len() * 3
            && runs(recent, &steps[rarest]) > 0
    }
}
