//! One shader in the debugger: its timeline, and where in it the user is.

use super::rival::Rival;
use nirscope_core::log::Recording;
use nirscope_core::print::{Line, Query, Sentence, Side};
use nirscope_core::stepper::{Basis, Comparison, Position, StepId, Timeline};
use std::sync::Arc;

/// Each revision keeps the shaders of its branches.
const MAX_UNDO: usize = 100;

/// A line of one of the two shaders.
pub type Place = (Side, Line);

pub struct Session {
    /// Its number in the log.
    pub shader: usize,
    pub timeline: Timeline,
    /// Where the user wants to be. The panes catch up.
    pub position: Position,
    pub mark: Option<StepId>,
    pub rival: Option<Rival>,
    /// Where each jump started.
    pub trail: Vec<Destination>,
    /// The finding that was last gone to.
    pub finding: Option<StepId>,
    /// How often the timeline has been replaced.
    pub revision: usize,
    undo: Vec<(Timeline, StepId)>,
    redo: Vec<(Timeline, StepId)>,
}

/// A step, ready for the panes.
pub struct Scene {
    pub comparison: Comparison,
    /// What the step did, in one line.
    pub digest: String,
    /// Where the cursor goes, if not to the first thing worth a look.
    pub place: Option<Place>,
}

/// Where the cursor goes in the step that is about to be shown.
pub enum Cursor {
    /// It stays on the user's instruction if there is one, and otherwise finds the first change.
    Carried,
    At(Place),
    /// The first line of the later shader that holds a text.
    On(Query),
    Free,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Destination {
    pub step: StepId,
    pub place: Option<Place>,
}

impl From<StepId> for Destination {
    fn from(step: StepId) -> Self {
        Self { step, place: None }
    }
}

impl Session {
    pub fn new(shader: usize, timeline: Timeline, step: StepId, rival: Option<Rival>) -> Self {
        Self {
            shader,
            timeline,
            position: step.into(),
            mark: None,
            rival,
            trail: Vec::new(),
            finding: None,
            revision: 0,
            undo: Vec::new(),
            redo: Vec::new(),
        }
    }

    pub fn step(&self) -> StepId {
        self.position.step
    }

    /// Whether it has recorded steps, and is not a lone dump.
    pub fn is_log(&self) -> bool {
        self.timeline.recording().steps().len() > 1
    }

    /// The work of making what the panes are to show.
    /// `followed` is the instruction that the user is on.
    pub fn comparing(
        &self,
        cursor: Cursor,
        followed: Option<(Arc<Comparison>, Place)>,
    ) -> impl FnOnce() -> Scene + use<> {
        let (timeline, position) = (self.timeline.clone(), self.position);
        let base = self.base().map(|(timeline, step)| (timeline.clone(), step));
        move || {
            let comparison = match base {
                Some((other, step)) => timeline.compare_with(position.step, &other.shader(step)),
                None => timeline.compare(position),
            };
            let inside = comparison.run.as_ref().filter(|_| position.rewrites.is_some());
            let place = match (cursor, inside.and_then(|run| run.last_rewrite)) {
                (Cursor::At((side, line)), _) if comparison.diff.row_of(side, line).is_some() => {
                    Some((side, line))
                }
                (_, Some((function, instr))) => {
                    Some((Side::Before, Line::of_instr(function, instr)))
                }
                (Cursor::On(query), _) => {
                    let printer = comparison.diff.printer(Side::After);
                    let mut lines = printer
                        .shader()
                        .lines()
                        .into_iter()
                        .filter(|line| !matches!(line, Line::Stage | Line::Field(_)));
                    lines.find(|&line| query.matches(printer, line)).map(|line| (Side::After, line))
                }
                (Cursor::Carried, _) => followed.and_then(|(old, at)| comparison.carried(&old, at)),
                (Cursor::Free | Cursor::At(_), _) => None,
            };
            comparison.prepare();
            Scene {
                digest: comparison.digest(timeline.summary(position.step).name),
                comparison,
                place,
            }
        }
    }

    pub fn grow(&mut self, recording: &Recording) {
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
            revisions.retain(|(timeline, step)| timeline.steps().any(|own| own == *step));
        }
    }

    pub fn has(&self, step: StepId) -> bool {
        self.timeline.steps().any(|own| own == step)
    }

    /// Takes over a timeline that was revised at a step, and keeps the old one for `undo`.
    pub fn revise(&mut self, at: StepId, timeline: Timeline) {
        self.undo.push((self.timeline.clone(), at));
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

    /// Forgets all that names a step run here, since those differ between revisions.
    fn replace(&mut self, mut timeline: Timeline) {
        timeline.grow(self.timeline.recording().clone());
        self.mark = self.mark.filter(|mark| mark.ran == 0);
        self.trail.retain(|from| from.step.ran == 0);
        self.finding = self.finding.filter(|step| step.ran == 0);
        self.timeline = timeline;
        self.revision += 1;
    }

    /// The step that the left pane shows, if that is not simply the one before.
    pub fn base(&self) -> Option<(&Timeline, StepId)> {
        let marked = self.mark.filter(|&mark| mark != self.step());
        marked.map(|mark| (&self.timeline, mark)).or_else(|| {
            let rival = self.rival.as_ref().filter(|rival| rival.is_shown)?;
            let aligned = rival.aligned.get(self.step().recorded)?;
            Some((&rival.timeline, StepId::recorded(*aligned)))
        })
    }

    /// Goes back to comparing each step with the one before.
    pub fn leave_base(&mut self) {
        self.mark = None;
        self.rival.iter_mut().for_each(|rival| rival.is_shown = false);
    }

    /// The first wrong value and its sentence, if the panes show what a finding is about.
    pub fn culprit(&self, shown: &Comparison) -> Option<(Place, Sentence)> {
        let judged = self.timeline.judged(shown.position.step)?;
        let finding = judged.judgement.verdict.finding()?;
        let made = shown.position.rewrites.unwrap_or(shown.rewrites);
        let is_shown = !matches!(shown.basis, Basis::Apart)
            && finding.rewrite.is_none_or(|n| n == made)
            && (finding.rewrite.is_some() || shown.position.rewrites.is_none());
        let culprit = finding.culprit.as_ref().filter(|_| is_shown)?;
        // A rewrite is compared with the one before it, whose new lines the left pane lacks.
        let mut sentence = culprit.sentence.clone();
        sentence.mentions.retain(|&(side, line)| shown.diff.row_of(side, line).is_some());
        Some(((culprit.side, culprit.line), sentence))
    }

    pub fn is_divergence(&self, step: StepId) -> bool {
        self.rival.as_ref().and_then(|rival| rival.diverged).map(StepId::recorded) == Some(step)
    }

    /// Whether the pass list shows a step even while it hides those that changed nothing.
    pub fn is_listed(&self, step: StepId) -> bool {
        let is_fork = || self.timeline.invocation(StepId { ran: 1, ..step }).is_some();
        !self.timeline.summary(step).is_quiet
            || [Some(self.step()), self.mark].contains(&Some(step))
            || self.is_divergence(step)
            || self
                .timeline
                .judged(step)
                .is_some_and(|judged| judged.judgement.verdict.finding().is_some())
            || step.ran == 0 && is_fork()
    }

    pub fn number(&self, step: StepId) -> String {
        number(&self.timeline, step)
    }

    pub fn title(&self, step: StepId) -> String {
        title(&self.timeline, step)
    }
}

/// Such as `41`, or `41+2` for the second pass run here after step 41.
fn number(timeline: &Timeline, StepId { recorded, ran }: StepId) -> String {
    match ran {
        0 => recorded.to_string(),
        _ if timeline.recording().steps().len() == 1 => ran.to_string(),
        _ => format!("{recorded}+{ran}"),
    }
}

/// Such as `41 nir_opt_cse`.
pub fn title(timeline: &Timeline, step: StepId) -> String {
    format!("{} {}", number(timeline, step), timeline.summary(step).name)
}
