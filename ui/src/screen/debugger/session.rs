//! One shader in the debugger: its timeline, and where in it the user is.

use super::baseline::BaselineRun;
use nirscope_core::log::Recording;
use nirscope_core::print::{Line, Query, Sentence, Side};
use nirscope_core::stepper::{Basis, Comparison, Position, StepId, Timeline};
use std::sync::{Arc, LazyLock};
use std::thread;

/// The depth of the undo stack, which is limited because each revision keeps its shaders.
const MAX_UNDO: usize = 100;

/// A line of one of the two shaders.
pub type DiffLine = (Side, Line);

pub struct Session {
    /// The shader's number in the log.
    pub shader: usize,
    pub timeline: Timeline,
    /// Where the user wants to be. The panes catch up.
    pub position: Position,
    /// The step that the user has marked, to compare other steps with.
    pub mark: Option<StepId>,
    pub baseline: Option<BaselineRun>,
    /// Where each jump started, for going back.
    pub jump_stack: Vec<JumpTarget>,
    /// The finding that was last gone to.
    pub finding: Option<StepId>,
    /// How often the timeline has been replaced.
    pub revision: usize,
    undo: Vec<(Timeline, StepId)>,
    redo: Vec<(Timeline, StepId)>,
    /// The step that the user is likely to go to next.
    prefetched: Option<(Position, LazyComparison)>,
}

/// A comparison with its digest, made by the first thread that asks for it.
type LazyComparison = Arc<LazyLock<Digested, Box<dyn FnOnce() -> Digested + Send>>>;
type Digested = (Arc<Comparison>, String);

/// A step, ready for the panes.
pub struct PreparedStep {
    pub comparison: Arc<Comparison>,
    /// What the step did, in one line.
    pub digest: String,
    /// Where the cursor goes, if not to the first thing worth a look.
    pub place: Option<DiffLine>,
}

/// Where the cursor goes in the step that is about to be shown.
pub enum CursorGoal {
    /// On the instruction that the user has chosen, if there is one, and otherwise as `Free`.
    Carried,
    At(DiffLine),
    /// On the first line of the later shader that holds a text.
    On(Query),
    /// On the first thing worth a look, such as an error or a change.
    Free,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub struct JumpTarget {
    pub step: StepId,
    pub place: Option<DiffLine>,
}

impl From<StepId> for JumpTarget {
    fn from(step: StepId) -> Self {
        Self { step, place: None }
    }
}

impl Session {
    pub fn new(
        shader: usize,
        timeline: Timeline,
        step: StepId,
        baseline: Option<BaselineRun>,
    ) -> Self {
        Self {
            shader,
            timeline,
            position: step.into(),
            mark: None,
            baseline,
            jump_stack: Vec::new(),
            finding: None,
            revision: 0,
            undo: Vec::new(),
            redo: Vec::new(),
            prefetched: None,
        }
    }

    pub fn step(&self) -> StepId {
        self.position.step
    }

    /// Whether the shader has recorded steps, and is not a lone dump.
    pub fn is_log(&self) -> bool {
        self.timeline.recording().steps().len() > 1
    }

    /// Returns the background work that prepares the current position for the panes. `followed` is
    /// the instruction that the user has chosen, with the comparison that it is a line of.
    pub fn compare_job(
        &self,
        cursor: CursorGoal,
        followed: Option<(Arc<Comparison>, DiffLine)>,
    ) -> impl FnOnce() -> PreparedStep + use<> {
        let position = self.position;
        let lazy = match (&self.prefetched, self.base()) {
            (Some((prefetched, lazy)), None) if *prefetched == position => lazy.clone(),
            (_, base) => self.lazy_comparison(position, base),
        };
        move || {
            let (comparison, digest) = Digested::clone(&lazy);
            let last_rewrite = match &comparison.run {
                Some(run) if position.rewrites.is_some() => run.last_rewrite,
                _ => None,
            };
            // Inside a pass the cursor goes to the last rewrite, unless a line was asked for.
            let place = match (cursor, last_rewrite) {
                (CursorGoal::At((side, line)), _)
                    if comparison.diff.row_of(side, line).is_some() =>
                {
                    Some((side, line))
                }
                (_, Some((function, instr))) => {
                    Some((Side::Before, Line::of_instr(function, instr)))
                }
                (CursorGoal::On(query), None) => first_match(&comparison, &query),
                (CursorGoal::Carried, None) => {
                    followed.and_then(|(old, place)| comparison.carried(&old, place))
                }
                (CursorGoal::Free | CursorGoal::At(_), None) => None,
            };
            PreparedStep { comparison, digest, place }
        }
    }

    /// Returns the background work that compares a step with the one before, ahead of the user.
    /// Meanwhile it parses the step beyond, because a comparison can do nothing until that is done.
    pub fn prefetch_job(&mut self, step: StepId, beyond: Option<StepId>) -> impl FnOnce() + use<> {
        let lazy = self.lazy_comparison(step.into(), None);
        self.prefetched = Some((step.into(), lazy.clone()));
        let timeline = self.timeline.clone();
        move || {
            thread::scope(|scope| {
                if let Some(beyond) = beyond {
                    scope.spawn(move || timeline.shader(beyond));
                }
                LazyLock::force(&lazy);
            });
        }
    }

    fn lazy_comparison(
        &self,
        position: Position,
        base: Option<(&Timeline, StepId)>,
    ) -> LazyComparison {
        let timeline = self.timeline.clone();
        let base = base.map(|(timeline, step)| (timeline.clone(), step));
        Arc::new(LazyLock::new(Box::new(move || {
            let comparison = match base {
                Some((other, step)) => timeline.compare_with(position.step, &other.shader(step)),
                None => timeline.compare(position),
            };
            comparison.prepare();
            let digest = comparison.digest(timeline.summary(position.step).name);
            (Arc::new(comparison), digest)
        })))
    }

    pub fn grow(&mut self, recording: &Recording) {
        self.prefetched = None;
        let revisions = self.undo.iter_mut().chain(&mut self.redo).map(|(old, _)| old);
        for timeline in revisions.chain([&mut self.timeline]) {
            timeline.grow(recording.clone());
        }
        // The passes at the end of a file can turn out to be another shader's.
        if !self.has(self.step()) {
            let last = recording.steps().len() - 1;
            self.position = StepId::recorded(self.step().recorded.min(last)).into();
        }
        self.mark = self.mark.filter(|&mark| self.has(mark));
        for revisions in [&mut self.undo, &mut self.redo] {
            revisions.retain(|(timeline, step)| timeline.steps().any(|other| other == *step));
        }
    }

    pub fn has(&self, step: StepId) -> bool {
        self.timeline.steps().any(|other| other == step)
    }

    /// Takes over a timeline that was revised at a step, and keeps the old one for `undo`.
    pub fn revise(&mut self, step: StepId, timeline: Timeline) {
        self.undo.push((self.timeline.clone(), step));
        self.undo.drain(..self.undo.len().saturating_sub(MAX_UNDO));
        self.redo.clear();
        self.replace(timeline);
    }

    pub fn can_undo(&self) -> bool {
        !self.undo.is_empty()
    }

    pub fn can_redo(&self) -> bool {
        !self.redo.is_empty()
    }

    /// Goes back or forward one revision, and returns the step that was in view there.
    pub fn undo(&mut self, is_redo: bool) -> Option<StepId> {
        let now = (self.timeline.clone(), self.step());
        let (from, to) = if is_redo {
            (&mut self.redo, &mut self.undo)
        } else {
            (&mut self.undo, &mut self.redo)
        };
        let (timeline, step) = from.pop()?;
        to.push(now);
        self.replace(timeline);
        Some(step)
    }

    /// Switches to another revision of the timeline. The ids of the steps run here differ between
    /// revisions, so everything that holds such an id is dropped.
    fn replace(&mut self, mut timeline: Timeline) {
        timeline.grow(self.timeline.recording().clone());
        self.mark = self.mark.filter(|mark| mark.ran == 0);
        self.jump_stack.retain(|from| from.step.ran == 0);
        self.finding = self.finding.filter(|step| step.ran == 0);
        self.timeline = timeline;
        self.prefetched = None;
        self.revision += 1;
    }

    /// The step that the left pane shows, if it is not the previous step: the marked step, or else
    /// the baseline's.
    pub fn base(&self) -> Option<(&Timeline, StepId)> {
        if let Some(mark) = self.mark
            && mark != self.step()
        {
            return Some((&self.timeline, mark));
        }
        let baseline = self.baseline.as_ref().filter(|baseline| baseline.is_shown)?;
        let aligned = baseline.aligned.get(self.step().recorded)?;
        Some((&baseline.timeline, StepId::recorded(*aligned)))
    }

    /// Goes back to comparing each step with the one before.
    pub fn leave_base(&mut self) {
        self.mark = None;
        if let Some(baseline) = &mut self.baseline {
            baseline.is_shown = false;
        }
    }

    /// The first wrong value and its sentence, if the panes show what a finding is about.
    pub fn culprit(&self, shown: &Comparison) -> Option<(DiffLine, Sentence)> {
        let judged = self.timeline.judged(shown.position.step)?;
        let finding = judged.judgement.verdict.finding()?;
        let is_at_finding = match finding.rewrite {
            Some(rewrite) => rewrite == shown.position.rewrites.unwrap_or(shown.rewrites),
            None => shown.position.rewrites.is_none(),
        };
        if !is_at_finding || matches!(shown.basis, Basis::Apart) {
            return None;
        }
        let culprit = finding.culprit.as_ref()?;
        // A rewrite is compared with the one before it, whose new lines the left pane lacks.
        let mut sentence = culprit.sentence.clone();
        sentence.mentions.retain(|&(side, line)| shown.diff.row_of(side, line).is_some());
        Some(((culprit.side, culprit.line), sentence))
    }

    pub fn is_divergence(&self, step: StepId) -> bool {
        let diverged = self.baseline.as_ref().and_then(|baseline| baseline.diverged);
        diverged.map(StepId::recorded) == Some(step)
    }

    /// Whether the pass list shows a step even while it hides those that changed nothing.
    pub fn is_listed(&self, step: StepId) -> bool {
        let has_finding = || {
            let judged = self.timeline.judged(step);
            judged.is_some_and(|judged| judged.judgement.verdict.finding().is_some())
        };
        // Passes were run here after this recorded step.
        let is_fork =
            || step.ran == 0 && self.timeline.invocation(StepId { ran: 1, ..step }).is_some();
        !self.timeline.summary(step).is_quiet
            || step == self.step()
            || Some(step) == self.mark
            || self.is_divergence(step)
            || has_finding()
            || is_fork()
    }

    pub fn number(&self, step: StepId) -> String {
        number(&self.timeline, step)
    }

    pub fn title(&self, step: StepId) -> String {
        title(&self.timeline, step)
    }
}

/// The first line of the later shader that matches a query, apart from its header.
fn first_match(comparison: &Comparison, query: &Query) -> Option<DiffLine> {
    let printer = comparison.diff.printer(Side::After);
    let is_header = |line| matches!(line, Line::Stage | Line::Field(_));
    let mut lines = printer.shader().lines().into_iter();
    let line = lines.find(|&line| !is_header(line) && query.matches(printer, line))?;
    Some((Side::After, line))
}

/// A step's number, such as `41`, or `41+2` for the second pass run here after step 41.
fn number(timeline: &Timeline, StepId { recorded, ran }: StepId) -> String {
    let is_lone_dump = timeline.recording().steps().len() == 1;
    if ran == 0 {
        recorded.to_string()
    } else if is_lone_dump {
        ran.to_string()
    } else {
        format!("{recorded}+{ran}")
    }
}

/// A step's number and pass, such as `41 nir_opt_cse`.
pub fn title(timeline: &Timeline, step: StepId) -> String {
    format!("{} {}", number(timeline, step), timeline.summary(step).name)
}
