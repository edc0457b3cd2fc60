//! Every step of one shader. A timeline is a value: a revision gives a new one, so undo is keeping
//! the old one, and a copy is cheap to hand to another thread.

use super::branch::{Branch, BranchStep, Effect, Revision};
use super::inspection::Inspection;
use super::survey::Surveyed;
use crate::bisect::Judged;
use crate::diff::{Counts, Diff};
use crate::ir::Shader;
use crate::log::{Parsed, Recording, Snapshot};
use crate::passes::{Invocation, Pipeline, Run};
use crate::rules::RuleBook;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Steps sort in the order in which they are listed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct StepId {
    pub recorded: usize,
    /// How many steps were run here since that one.
    pub ran: usize,
}

#[derive(Clone)]
pub struct Timeline {
    recording: Recording,
    /// The passes run here, by the recorded step that they start from.
    branches: BTreeMap<usize, Arc<Branch>>,
    pub(super) book: Option<Arc<RuleBook>>,
    /// What is known of the recorded steps is shared by all copies and revisions.
    surveys: Arc<Mutex<FxHashMap<usize, Surveyed>>>,
    verdicts: Arc<Mutex<FxHashMap<usize, Arc<Judged>>>>,
}

/// What a list says about a step. Making one reads no snapshot.
#[derive(Clone, Debug)]
pub struct Summary<'a> {
    pub name: &'a str,
    pub state: State,
    /// Inside a repeat, its round, counted from 1.
    pub round: Option<usize>,
    pub has_errors: bool,
    /// The step did nothing, so a list may leave it out.
    pub is_quiet: bool,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum State {
    /// Nothing came before it.
    Start,
    /// It has not been compared yet.
    Unknown,
    Unchanged,
    Changed(Counts),
    Skipped,
}

impl StepId {
    pub fn recorded(recorded: usize) -> Self {
        Self { recorded, ran: 0 }
    }
}

impl Timeline {
    pub fn new(recording: Recording) -> Self {
        Self {
            recording,
            branches: BTreeMap::new(),
            book: None,
            surveys: Arc::default(),
            verdicts: Arc::default(),
        }
    }

    /// Has algebraic steps replayed with the rules of a Mesa source tree.
    #[doc(hidden)]
    pub fn with_rules(self, book: Option<Arc<RuleBook>>) -> Self {
        Self { book, ..self }
    }

    /// What an analysis says of a recorded step, given its diff.
    pub(super) fn inspection(&self, step: StepId, diff: &Diff) -> Option<Inspection> {
        if step.ran > 0 {
            return None;
        }
        Inspection::of(self.recording.steps()[step.recorded].pass()?, diff)
    }

    pub fn recording(&self) -> &Recording {
        &self.recording
    }

    /// Takes over the steps that a log still being read has gained. What was known of a
    /// snapshot that has since been completed is forgotten.
    pub fn grow(&mut self, recording: Recording) {
        let pairs = self.recording.steps().iter().zip(recording.steps());
        let intact = pairs.take_while(|(old, new)| old.snapshot == new.snapshot).count();
        if intact < self.recording.steps().len() {
            self.branches.retain(|&step, _| step < intact);
            self.surveys().retain(|&step, _| step < intact);
            self.verdicts().retain(|&step, _| step < intact);
        }
        self.recording = recording;
    }

    pub fn steps(&self) -> impl DoubleEndedIterator<Item = StepId> {
        (0..self.recording.steps().len()).flat_map(|recorded| {
            let length = self.branches.get(&recorded).map_or(0, |branch| branch.steps.len());
            (0..=length).map(move |ran| StepId { recorded, ran })
        })
    }

    pub(super) fn ran(&self, step: StepId) -> Option<&BranchStep> {
        self.branches.get(&step.recorded)?.steps.get(step.ran.checked_sub(1)?)
    }

    /// The pass of a step that was run here.
    pub fn invocation(&self, step: StepId) -> Option<&Invocation> {
        self.ran(step)?.invocation()
    }

    /// What a pass that was run here did.
    pub fn run(&self, step: StepId) -> Option<&Run> {
        if let Effect::Ran(run) = &self.ran(step)?.effect { Some(run) } else { None }
    }

    /// The passes that lead to a step from its recorded one, unless an edit lies between.
    pub fn pipeline(&self, step: StepId) -> Option<Pipeline> {
        let branch = self.branches.get(&step.recorded);
        branch.map_or(Some(Pipeline::default()), |branch| branch.pipeline(step.ran))
    }

    /// The timeline after a revision at a step, and the step at which it shows.
    pub fn revised(
        &self,
        step: StepId,
        revision: Revision,
    ) -> Result<(Self, StepId), &'static str> {
        if self.recording.shader().is_text(step.recorded) {
            return Err(
                "This step is the back end's own code. Passes and edits need a step of NIR.",
            );
        }
        let mut timeline = self.clone();
        let branch = timeline.branches.entry(step.recorded).or_default();
        let start = self.shader(StepId::recorded(step.recorded));
        let (revised, ran) = branch.revised(&start, step.ran, revision)?;
        *branch = Arc::new(revised);
        Ok((timeline, StepId { ran, ..step }))
    }

    /// The step that left the shader which this one started from.
    pub(super) fn previous(&self, step: StepId) -> Option<StepId> {
        match step.ran {
            0 => self.recording.predecessor(step.recorded).map(StepId::recorded),
            1 => Some(self.maker(StepId::recorded(step.recorded))),
            ran => Some(StepId { ran: ran - 1, ..step }),
        }
    }

    /// Whether a step has a shader of its own, which one that printed nothing has not.
    pub(super) fn has_shader(&self, step: StepId) -> bool {
        step.ran > 0 || self.recording.steps()[step.recorded].snapshot.is_some()
    }

    /// The step that printed the shader which this one left: itself, unless it printed nothing.
    pub(super) fn maker(&self, step: StepId) -> StepId {
        match self.recording.shader().state_at(step.recorded) {
            Some((recorded, _)) if step.ran == 0 => StepId::recorded(recorded),
            _ => step,
        }
    }

    /// Where the input has the shader that a recorded step left.
    pub fn snapshot(&self, step: StepId) -> Option<&Snapshot> {
        let (_, snapshot) = self.recording.shader().state_at(step.recorded)?;
        (step.ran == 0).then_some(snapshot)
    }

    /// The shader as a step left it.
    pub fn shader(&self, step: StepId) -> Arc<Shader> {
        self.parsed(step).shader
    }

    pub(super) fn parsed(&self, step: StepId) -> Parsed {
        match self.ran(step) {
            Some(BranchStep { effect: Effect::Edited(parsed), .. }) => parsed.clone(),
            Some(ran) => Parsed { shader: ran.after.clone(), diagnostics: Vec::new() },
            None => self.recording.load(step.recorded),
        }
    }

    /// The shader that a step started from, and the one that it left.
    pub(super) fn shaders(&self, step: StepId) -> [Arc<Shader>; 2] {
        match self.ran(step) {
            Some(ran) => [ran.before.clone(), ran.after.clone()],
            None => [self.shader(self.previous(step).unwrap_or(step)), self.shader(step)],
        }
    }

    /// What a step changed.
    pub(super) fn diff(&self, step: StepId) -> Diff {
        self.diff_of(step, &self.shaders(step))
    }

    pub(super) fn diff_of(&self, step: StepId, [before, after]: &[Arc<Shader>; 2]) -> Diff {
        let is_pass = self.ran(step).is_some_and(|ran| !matches!(ran.effect, Effect::Edited(_)));
        if is_pass || Arc::ptr_eq(before, after) {
            Diff::of_run(before, after)
        } else {
            Diff::between(before, after)
        }
    }

    pub fn summary(&self, step: StepId) -> Summary<'_> {
        self.ran(step).map_or_else(|| self.recorded_summary(step.recorded), ran_summary)
    }

    fn recorded_summary(&self, index: usize) -> Summary<'_> {
        let step = &self.recording.steps()[index];
        let surveyed = self.surveyed(StepId::recorded(index));
        let is_first =
            || self.recording.shader().snapshots().next().is_some_and(|(first, _)| first == index);
        let is_first_text = || {
            self.recording.shader().is_text(index) && self.recording.predecessor(index).is_none()
        };
        let state = if step.skipped {
            State::Skipped
        } else if step.snapshot.is_none() {
            State::Unchanged
        } else if is_first() || is_first_text() {
            State::Start
        } else {
            match surveyed {
                Some(surveyed) if surveyed.is_same => State::Unchanged,
                Some(surveyed) => State::Changed(surveyed.counts),
                None => State::Unknown,
            }
        };
        let has_errors = surveyed.is_some_and(|surveyed| surveyed.has_errors)
            || step.snapshot.as_ref().is_some_and(|snapshot| snapshot.failed_validation);
        let name = step.pass().unwrap_or(match (self.recording.shader().is_pair(), state) {
            (true, State::Start) => "before",
            (true, _) => "after",
            (false, State::Start) => "input",
            (false, _) => "(dump)",
        });
        let is_quiet = matches!(state, State::Unchanged | State::Skipped) && !has_errors;
        Summary { name, state, round: None, has_errors, is_quiet }
    }

    pub(super) fn verdicts(&self) -> MutexGuard<'_, FxHashMap<usize, Arc<Judged>>> {
        self.verdicts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn surveys(&self) -> MutexGuard<'_, FxHashMap<usize, Surveyed>> {
        self.surveys.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn ran_summary(step: &BranchStep) -> Summary<'_> {
    let state = if let Effect::Disabled(_) = step.effect {
        State::Skipped
    } else if Arc::ptr_eq(&step.before, &step.after) {
        State::Unchanged
    } else {
        step.surveyed.get().map_or(State::Unknown, |surveyed| State::Changed(surveyed.counts))
    };
    let has_errors = match &step.effect {
        Effect::Ran(run) => !run.invalid.is_empty(),
        Effect::Disabled(_) => false,
        Effect::Failed(..) => true,
        Effect::Edited(parsed) => parsed.errors().next().is_some(),
    };
    Summary {
        name: step.invocation().map_or("edit", |invocation| invocation.pass().name),
        state,
        round: step.round,
        has_errors: has_errors || step.cut_off,
        is_quiet: step.is_quiet(),
    }
}
