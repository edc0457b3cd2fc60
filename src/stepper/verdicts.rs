//! Bisects a timeline: its recorded steps and the passes run here alike.

use super::branch::Effect;
use super::{Progress, StepId, Timeline};
use crate::bisect::{
    Cause, Judgement, Settings, Unlogged, Verdict, judge_pair, judge_run, judge_step, schedule,
};
use crate::ir::{Target, validate};
use std::ops::ControlFlow;
use std::sync::Arc;

/// What bisecting has to say about one step.
#[doc(hidden)]
#[derive(Debug)]
pub struct Judged {
    pub judgement: Judgement,
    pub unlogged: Option<Unlogged>,
    /// The judgement's verdict, in the form in which `Timeline::verdict` shares it.
    verdict: Arc<Verdict>,
}

impl Timeline {
    /// Judges the steps that have no verdict yet. Verdicts are kept as they come, so every call on
    /// a timeline and on its revisions must have the same settings.
    pub fn bisect(&self, settings: &Settings, progress: &Progress) {
        let is_open = |&step: &StepId| self.has_shader(step) && self.judged(step).is_none();
        let steps = Vec::from_iter(self.steps().filter(is_open));
        let mut done = 0;
        let keep = |&step: &StepId, judged: Option<Arc<Judged>>| {
            match (judged, self.ran(step)) {
                (Some(judged), Some(ran)) => drop(ran.verdict.set(judged)),
                (Some(judged), None) => drop(self.verdicts().insert(step.recorded, judged)),
                (None, _) => {}
            }
            done += 1;
            progress.report(done, steps.len());
            ControlFlow::Continue(())
        };
        schedule(&steps, |&step| self.judge(step, settings), || progress.is_cancelled(), keep);
    }

    fn judge(&self, step: StepId, settings: &Settings) -> Option<Arc<Judged>> {
        let (judgement, unlogged) = if step.ran == 0 {
            let judgement = judge_step(self.recording(), step.recorded, settings)?;
            let unlogged = Unlogged::behind(self.recording(), step.recorded, &judgement);
            (judgement, unlogged)
        } else {
            (self.judge_own(step, settings)?, None)
        };
        let verdict = Arc::new(judgement.verdict.clone());
        Some(Arc::new(Judged { judgement, unlogged, verdict }))
    }

    /// Judges a pass that was run here, or an edit.
    fn judge_own(&self, step: StepId, settings: &Settings) -> Option<Judgement> {
        let ran = self.ran(step)?;
        let has_errors = |step| self.parsed(step).errors().next().is_some();
        let broken = |complaint: &str| Judgement::unknown(Cause::Broken(complaint.into()));
        Some(match &ran.effect {
            Effect::Disabled(_) => return None,
            Effect::Failed(..) => broken("the pass failed, so it has no result"),
            _ if self.previous(step).is_some_and(has_errors) || has_errors(step) => {
                broken("one of the two shaders has errors")
            }
            Effect::Ran(run) => judge_run(run, settings),
            Effect::Edited(_) if !validate(&ran.before, Target::Any).is_empty() => {
                broken("the shader was invalid before the edit")
            }
            Effect::Edited(_) => judge_pair(&ran.before, &ran.after, settings),
        })
    }

    /// What `bisect` has found for a step, if it has been there.
    pub fn verdict(&self, step: StepId) -> Option<Arc<Verdict>> {
        Some(self.judged(step)?.verdict.clone())
    }

    /// The same, with what the verdict rests on.
    #[doc(hidden)]
    pub fn judged(&self, step: StepId) -> Option<Arc<Judged>> {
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
