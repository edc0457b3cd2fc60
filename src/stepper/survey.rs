//! What is known of all steps at once: their changes, their sizes, and code that comes back.

use super::{Progress, StepId, Timeline};
use crate::diff::{Change, Counts, Diff, fingerprint};
use crate::print::Side;
use std::iter::successors;

/// How many steps back the same code is looked for.
const LOOK_BACK: usize = 200;

/// What is kept of a step once it has been compared with the one before.
#[derive(Clone, Copy)]
pub(super) struct Surveyed {
    pub counts: Counts,
    /// Not even a declaration changed.
    pub is_same: bool,
    pub has_errors: bool,
    /// How many instructions there are before and after.
    sizes: [usize; 2],
    fingerprint: u64,
    previous: Option<StepId>,
}

/// A step that brings back code which the shader has had before.
#[doc(hidden)]
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Recurrence {
    /// The last step after which the code was the same.
    pub since: StepId,
    /// The steps that have changed the code since, in order. Together they did nothing.
    pub steps: Vec<StepId>,
    /// How often the code has come back, this time included.
    pub times: usize,
}

impl Timeline {
    /// Compares the steps that `summary` knows nothing of yet, from `first` on and then the rest.
    pub fn survey(&self, first: StepId, progress: &Progress) {
        let mut steps = Vec::from_iter(self.unsurveyed());
        steps.sort_by_key(|&step| step < first);
        for step in progress.track(steps) {
            self.note(step, &self.diff(step));
        }
    }

    pub fn is_surveyed(&self) -> bool {
        self.unsurveyed().next().is_none()
    }

    fn unsurveyed(&self) -> impl Iterator<Item = StepId> {
        self.steps().filter(|&step| self.has_shader(step) && self.surveyed(step).is_none())
    }

    pub(super) fn surveyed(&self, step: StepId) -> Option<Surveyed> {
        match self.ran(step) {
            Some(ran) => ran.surveyed.get().copied(),
            None => self.surveys().get(&step.recorded).copied(),
        }
    }

    /// Keeps what lists say about a step.
    pub(super) fn note(&self, step: StepId, diff: &Diff) {
        if !self.has_shader(step) || self.surveyed(step).is_some() {
            return;
        }
        let surveyed = Surveyed {
            counts: diff.counts(),
            is_same: diff.rows().iter().all(|row| row.change == Change::Same),
            has_errors: self.parsed(step).errors().next().is_some(),
            sizes: [Side::Before, Side::After].map(|side| diff.shader(side).size()),
            fingerprint: fingerprint(diff.shader(Side::After)),
            previous: self.previous(step),
        };
        match self.ran(step) {
            Some(ran) => _ = ran.surveyed.set(surveyed),
            None => _ = self.surveys().insert(step.recorded, surveyed),
        }
    }

    /// How many instructions there are before and after a step that has a shader of its own.
    #[doc(hidden)]
    pub fn sizes(&self, step: StepId) -> Option<[usize; 2]> {
        Some(self.surveyed(step)?.sizes)
    }

    /// Of the steps surveyed so far, the one that added the most instructions, and how many.
    #[doc(hidden)]
    pub fn largest_growth(&self) -> Option<(StepId, usize)> {
        let growths = self.steps().rev().filter_map(|step| {
            let [before, after] = self.sizes(step)?;
            (after > before).then(|| (step, after - before))
        });
        growths.max_by_key(|&(_, growth)| growth)
    }

    /// Whether a step completes a round of passes that undo each other.
    #[doc(hidden)]
    pub fn recurrence(&self, step: StepId) -> Option<Recurrence> {
        let entry = |step| Some((step, self.surveyed(step)?));
        let back = successors(entry(step), |(_, surveyed)| entry(surveyed.previous?));
        let back =
            Vec::from_iter(back.take(LOOK_BACK).map(|(step, known)| (step, known.fingerprint)));
        // Each stretch has one version of the code, and ends with the step that made that version.
        let stretches = Vec::from_iter(back.chunk_by(|(_, a), (_, b)| a == b));
        let (&latest, earlier) = stretches.split_first()?;
        // The step has to have changed the code itself.
        let &[(_, code)] = latest else { return None };
        let has_code =
            |stretch: &[(StepId, u64)]| matches!(stretch, [(_, other), ..] if *other == code);
        let maker = |stretch: &[(StepId, u64)]| stretch.last().map(|&(step, _)| step);
        let last = earlier.iter().position(|stretch| has_code(stretch))?;
        let makers = stretches[..=last].iter().rev().filter_map(|stretch| maker(stretch));
        Some(Recurrence {
            since: maker(earlier[last])?,
            steps: makers.collect(),
            times: earlier.iter().filter(|stretch| has_code(stretch)).count(),
        })
    }
}
