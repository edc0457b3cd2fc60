//! Bisects a timeline: its recorded steps and the passes run here alike.

use super::branch::Effect;
use super::{Progress, StepId, Timeline};
use crate::bisect::{JudgeTask, Judged, Settings, Verdict, judge_all};
use crate::ir::{Target, validate};
use std::ops::ControlFlow;
use std::sync::Arc;

impl Timeline {
    /// Judges the steps that have no verdict yet. Verdicts are kept as they come, so every call on
    /// a timeline and on its revisions must have the same settings.
    pub fn bisect(&self, settings: &Settings, progress: &Progress) {
        let open = self.steps().filter(|&step| self.judged(step).is_none());
        let (steps, tasks): (Vec<_>, Vec<_>) =
            open.filter_map(|step| Some((step, self.task(step)?))).unzip();
        let keep = |position: usize, judged: Option<Judged>| {
            let step = steps[position];
            match (judged.map(Arc::new), self.ran(step)) {
                (Some(judged), Some(ran)) => drop(ran.verdict.set(judged)),
                (Some(judged), None) => drop(self.verdicts().insert(step.recorded, judged)),
                (None, _) => {}
            }
            progress.report(position + 1, steps.len());
            ControlFlow::Continue(())
        };
        judge_all(&tasks, settings, || progress.is_cancelled(), keep);
    }

    /// Whether every recorded step but the first, which has nothing before it, has its verdict.
    #[doc(hidden)]
    pub fn is_bisected(&self) -> bool {
        let verdicts = self.verdicts();
        self.recording().shader().snapshots().skip(1).all(|(step, _)| verdicts.contains_key(&step))
    }

    /// What there is to compare at a step.
    fn task(&self, step: StepId) -> Option<JudgeTask<'_>> {
        let Some(ran) = self.ran(step) else {
            return self
                .has_shader(step)
                .then(|| JudgeTask::Logged(self.recording(), step.recorded));
        };
        let has_errors = |step| self.parsed(step).errors().next().is_some();
        Some(match &ran.effect {
            Effect::Disabled(_) => return None,
            Effect::Failed(..) => JudgeTask::Broken("the pass failed, so it has no result"),
            _ if self.previous(step).is_some_and(has_errors) || has_errors(step) => {
                JudgeTask::Broken("one of the two shaders has errors")
            }
            Effect::Ran(run) => JudgeTask::Run(run),
            Effect::Edited(_) if !validate(&ran.before, Target::Any).is_empty() => {
                JudgeTask::Broken("the shader was invalid before the edit")
            }
            Effect::Edited(_) => JudgeTask::Edit(&ran.before, &ran.after),
        })
    }

    /// What `bisect` has found for a step, if it has been there.
    pub fn verdict(&self, step: StepId) -> Option<Arc<Verdict>> {
        Some(Arc::new(self.judged(step)?.judgement.verdict.clone()))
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
        let is_finding = |judged: Arc<Judged>| judged.judgement.verdict.finding().is_some();
        self.steps().filter(move |&step| self.judged(step).is_some_and(is_finding))
    }
}
