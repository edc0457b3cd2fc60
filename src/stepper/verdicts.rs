//! Bisects a timeline: its recorded steps and the passes run here alike.

use super::branch::Effect;
use super::{Progress, StepId, Timeline};
use crate::bisect::{Settings, Verdict, check_pair, check_run, check_step};
use crate::ir::{Target, validate};
use rayon::prelude::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

impl Timeline {
    /// Judges the steps that have no verdict yet. Verdicts are kept as they come, so every call on
    /// a timeline and on its revisions must have the same settings.
    pub fn bisect(&self, settings: &Settings, progress: &Progress) {
        let steps = Vec::from_iter(self.steps().filter(|&step| self.verdict(step).is_none()));
        let done = AtomicUsize::new(0);
        steps.iter().par_bridge().for_each(|&step| {
            if progress.report(done.fetch_add(1, Relaxed), steps.len())
                && let Some(verdict) = self.judge(step, settings).map(Arc::new)
            {
                match self.ran(step) {
                    Some(ran) => drop(ran.verdict.set(verdict)),
                    None => drop(self.verdicts().insert(step.recorded, verdict)),
                }
            }
        });
    }

    fn judge(&self, step: StepId, settings: &Settings) -> Option<Verdict> {
        let Some(ran) = self.ran(step) else {
            return check_step(self.recording(), step.recorded, settings);
        };
        let has_errors = |step| self.parsed(step).errors().next().is_some();
        Some(match &ran.effect {
            Effect::Disabled(_) => return None,
            Effect::Failed(..) => Verdict::Unknown("the pass failed, so it has no result".into()),
            _ if self.previous(step).is_some_and(has_errors) || has_errors(step) => {
                Verdict::Unknown("one of the two shaders has errors".into())
            }
            Effect::Ran(run) => check_run(run, settings),
            Effect::Edited(_) if !validate(&ran.before, Target::Any).is_empty() => {
                Verdict::Unknown("the shader was invalid before the edit".into())
            }
            Effect::Edited(_) => check_pair(&ran.before, &ran.after, settings),
        })
    }

    /// What `bisect` has found for a step, if it has been there.
    pub fn verdict(&self, step: StepId) -> Option<Arc<Verdict>> {
        match self.ran(step) {
            Some(ran) => ran.verdict.get().cloned(),
            None => self.verdicts().get(&step.recorded).cloned(),
        }
    }

    /// The steps that are known to change the results.
    pub fn culprits(&self) -> impl Iterator<Item = StepId> {
        self.steps().filter(|&step| self.verdict(step).is_some_and(|v| v.finding().is_some()))
    }
}
