//! One shader in the debugger: its timeline, and where in it the user is.

use super::bisecting;
use super::panes::{Panes, Place};
use nirscope_core::interp::Inputs;
use nirscope_core::log::Origin;
use nirscope_core::print::Sentence;
use nirscope_core::stepper::{Focus, Position, StepId, Timeline, Values};

pub struct Session {
    /// Its number in the log.
    pub shader: usize,
    pub timeline: Timeline,
    /// Where the user wants to be. The panes catch up.
    pub position: Position,
    pub panes: Option<Panes>,
    /// The user has put the cursor on an instruction, so it stays there from step to step.
    pub follows_cursor: bool,
    /// Which of the Why pane's links Enter follows.
    pub link: usize,
    pub mark: Option<StepId>,
    pub rival: Option<Rival>,
    pub undo: Vec<(Timeline, StepId)>,
    pub redo: Vec<(Timeline, StepId)>,
    /// Where each jump started.
    pub trail: Vec<Destination>,
    pub list_top: usize,
    /// The lens as last drawn, with the line that it was on.
    pub focus: Option<(Place, Focus)>,
    /// The last line whose variable was looked for, and what was found.
    pub origin: Option<(Place, Option<Origin>)>,
    /// The finding that was last gone to.
    pub finding: Option<StepId>,
    /// What the user or a finding has set, in place of the pinned inputs.
    pub inputs: Option<Inputs>,
    /// What the panes' two shaders compute, or why they cannot run.
    pub values: Option<Result<Values, String>>,
    /// The next values are to show the round in which this line goes wrong.
    pub seeks: Option<Place>,
}

/// The same shader in the first of two logs.
pub struct Rival {
    pub timeline: Timeline,
    /// For each recorded step here, the step there that it lines up with.
    pub aligned: Vec<usize>,
    /// The steps that only that run has, each after the step here that it follows.
    pub extra: Vec<(usize, usize)>,
    /// The first step here whose code differs from that run's.
    pub diverged: Option<usize>,
    /// The panes compare the two runs, and not a step with the one before.
    pub is_shown: bool,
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
            panes: None,
            follows_cursor: false,
            link: 0,
            mark: None,
            rival,
            undo: Vec::new(),
            redo: Vec::new(),
            trail: Vec::new(),
            list_top: 0,
            focus: None,
            origin: None,
            finding: None,
            inputs: None,
            values: None,
            seeks: None,
        }
    }

    pub fn step(&self) -> StepId {
        self.position.step
    }

    pub fn here(&self) -> Destination {
        Destination { step: self.step(), place: self.panes.as_ref().and_then(Panes::place) }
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

    /// The first wrong value in the panes, and what is wrong with it.
    pub fn culprit(&self) -> Option<(Place, Sentence)> {
        let shown = &self.panes.as_ref()?.comparison;
        bisecting::culprit(self.timeline.verdict(shown.position.step)?.finding()?, shown)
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
            || self.timeline.verdict(step).is_some_and(|verdict| verdict.finding().is_some())
            || step.ran == 0 && is_fork()
    }

    /// Such as `41 nir_opt_cse`, or `41+2 dce` for the second pass run here after step 41.
    pub fn title(&self, step: StepId) -> String {
        title(&self.timeline, step)
    }
}

pub fn title(timeline: &Timeline, step: StepId) -> String {
    let (StepId { recorded, ran }, name) = (step, timeline.summary(step).name);
    match ran {
        0 => format!("{recorded} {name}"),
        _ if timeline.recording().steps().len() == 1 => format!("{ran} {name}"),
        _ => format!("{recorded}+{ran} {name}"),
    }
}
