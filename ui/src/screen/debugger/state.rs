//! The debugger's panes, and how they catch up with the session.

use super::choice::Choice;
use super::code::Listing;
use super::pictures::PicturePane;
use super::results::Results;
use super::session::{Cursor, Destination, Place, Session};
use super::source::SourcePane;
use super::steps::PassList;
use super::view::View;
use super::why::{Paragraph, WhyPane};
use crate::screen::context::{self, Lane};
use crate::screen::logs::Logs;
use crate::screen::widgets::Dialogs;
use nirscope_core::interp::Inputs;
use nirscope_core::stepper::{Comparison, Position, StepId, Timeline, Values};
use ratatui::layout::Rect;

pub(super) type Context = context::Context<Debugger>;

pub struct Debugger {
    pub view: View,
    /// Present beside a lesson.
    pub guide: Option<Guide>,
    pub(super) logs: Logs,
    pub(super) session: Session,
    pub(super) code: Listing,
    pub(super) steps: PassList,
    pub(super) picture: PicturePane,
    pub(super) source: SourcePane,
    pub(super) why: WhyPane,
    pub(super) results: Results,
    pub(super) dialogs: Dialogs<Choice>,
    pub(super) header: Rect,
    pub(super) digest: Rect,
    pub(super) has_saved_report: bool,
    pub(super) movements: usize,
}

/// What a lesson adds to the panes.
#[derive(Default)]
pub struct Guide {
    /// The names of the lines that the page is about, each with its sign for the margin.
    pub signs: Vec<(String, String)>,
    /// How many choices the page's question has.
    pub choices: usize,
    /// What the last try at a task deserves, and a hint. They lead the Why pane.
    pub remarks: Vec<Paragraph>,
    /// What an answer to a question deserves. It has the Why pane to itself.
    pub verdict: Option<Paragraph>,
}

impl Debugger {
    /// Compares the session's first step, which can take a while. Call `resume` afterwards.
    pub fn new(logs: Logs, session: Session, cursor: Cursor) -> Self {
        let scene = session.comparing(cursor, None)();
        Self {
            view: View { shows_values: !logs.pinned.is_empty(), ..View::default() },
            guide: None,
            session,
            code: Listing::new(scene),
            steps: PassList::default(),
            picture: PicturePane::default(),
            source: SourcePane::default(),
            digest: Rect::ZERO,
            why: WhyPane::default(),
            results: Results {
                inputs: logs.pinned.first().cloned().unwrap_or_default(),
                ..Results::default()
            },
            dialogs: Dialogs::default(),
            header: Rect::ZERO,
            has_saved_report: false,
            movements: 0,
            logs,
        }
    }

    /// Runs the values on other inputs than the pinned ones.
    pub fn with_inputs(mut self, inputs: Inputs) -> Self {
        self.results.inputs = inputs;
        self
    }

    /// Starts its background work, in place of any that another shader has left.
    pub fn resume(&mut self, cx: &mut Context) {
        for lane in Lane::DEBUGGER {
            cx.cancel(lane);
        }
        self.grow(cx);
        if self.shown().position != self.session.position {
            return self.show(Cursor::Carried, cx);
        }
        self.evaluate(cx);
        self.survey(cx);
    }

    /// Its shader's number in the log.
    pub fn shader(&self) -> usize {
        self.session.shader
    }

    pub fn wanted_step(&self) -> StepId {
        self.session.step()
    }

    pub fn timeline(&self) -> &Timeline {
        &self.session.timeline
    }

    /// What the panes show, which can lag behind where the user wants to be.
    pub fn shown(&self) -> &Comparison {
        &self.code.comparison
    }

    pub fn cursor(&self) -> Option<Place> {
        self.code.place()
    }

    pub fn values(&self) -> Option<&Values> {
        self.results.values()
    }

    /// What the user should hear when the shader opens.
    pub fn notices(&self) -> Vec<String> {
        // With more shaders, the browser has said what is wrong with the log.
        let is_alone =
            self.logs.input.given_shader().is_some() || self.logs.input.log().shaders.len() == 1;
        let mut notices = if is_alone { self.logs.notices() } else { Vec::new() };
        if self.logs.baseline.is_some() && self.session.rival.is_none() {
            notices.push("The first log has no shader that matches this one.".into());
        }
        notices
    }

    pub fn has_saved_report(&self) -> bool {
        self.has_saved_report
    }

    pub fn inputs(&self) -> &Inputs {
        &self.results.inputs
    }

    pub fn has_found_inputs(&self) -> bool {
        self.results.are_inputs_found
    }

    /// It goes up whenever the timeline is changed, by an undo too.
    pub fn revision(&self) -> usize {
        self.session.revision
    }

    pub fn has_just_undone(&self) -> bool {
        self.session.can_redo()
    }

    /// Keeps some lines in view by their names, until the user moves.
    pub fn frame(&mut self, names: Vec<String>) {
        self.code.frame(names);
    }

    /// Whether there is a link to follow, a fold to open or a picture to leave.
    pub fn can_follow(&self) -> bool {
        self.why.chosen_link().is_some() || self.cursor().is_none() || self.is_in_picture()
    }

    pub fn shows_last_line(&self) -> bool {
        self.code.scroll.visible().end == self.code.scroll.count
    }

    /// How often the user has moved the cursor or changed the step.
    pub fn movements(&self) -> usize {
        self.movements
    }

    pub fn has_dialog(&self) -> bool {
        self.dialogs.is_open()
    }

    pub fn is_typing(&self) -> bool {
        self.dialogs.is_typing()
    }

    pub fn close_dialogs(&mut self) {
        self.dialogs.close_all();
    }

    /// Takes in the steps that have been read since the shader was opened.
    pub fn grow(&mut self, cx: &mut Context) {
        let Ok(latest) = self.logs.timeline(self.session.shader) else { return };
        if self.timeline().recording().shader().has_same_steps(latest.recording().shader()) {
            return;
        }
        let shown =
            self.timeline().snapshot(StepId::recorded(self.session.step().recorded)).cloned();
        let position = self.session.position;
        self.session.grow(latest.recording());
        // The end of a file that is still being written can come in the middle of a snapshot.
        if position != self.session.position
            || self.timeline().snapshot(StepId::recorded(position.step.recorded)) != shown.as_ref()
        {
            self.dialogs.close_all();
            self.show(Cursor::Free, cx);
        }
        self.survey(cx);
    }

    /// Whether the keys that move through lines are the picture's.
    pub(super) fn is_in_picture(&self) -> bool {
        self.view.picture.is_some() && self.picture.has_focus
    }

    pub(super) fn here(&self) -> Destination {
        Destination { step: self.session.step(), place: self.cursor() }
    }

    /// Moves the cursor for the user, after which it follows its instruction.
    pub(super) fn steer(&mut self) -> &mut Listing {
        self.movements += 1;
        self.why.choose_first_link();
        self.code.release_frame();
        self.code.follows_cursor = true;
        &mut self.code
    }

    pub(super) fn go(&mut self, position: Position, cursor: Cursor, cx: &mut Context) {
        // A list may still name a step that a growing log has since given to another shader.
        if !self.session.has(position.step) {
            return;
        }
        self.movements += 1;
        self.session.position = position;
        self.show(cursor, cx);
    }

    /// Has the panes catch up with the session's position.
    pub(super) fn show(&mut self, cursor: Cursor, cx: &mut Context) {
        let compare = self.session.comparing(cursor, self.code.followed());
        cx.start(
            Lane::Scene,
            "comparing",
            |_| compare(),
            |debugger, scene, cx| {
                debugger.session.position = scene.comparison.position;
                debugger.results.seeks.take_if(|wanted| scene.place != Some(*wanted));
                debugger.code.show(scene);
                debugger.picture.reset();
                debugger.why.reset();
                debugger.results.outcome = None;

                cx.cancel(Lane::Origin);
                debugger.evaluate(cx);
                debugger.survey(cx);
            },
        );
    }

    pub fn show_values(&mut self, is_wanted: bool, cx: &mut Context) {
        self.view.shows_values = is_wanted;
        self.evaluate(cx);
    }

    /// Has the values catch up with the step and the inputs.
    pub(super) fn evaluate(&mut self, cx: &mut Context) {
        if !self.view.shows_values {
            self.results.outcome = None;
            return cx.cancel(Lane::Values);
        }
        let run = self.results.run(self.code.comparison.clone());
        cx.start(
            Lane::Values,
            "running the shader",
            |_| run(),
            |debugger, outcome, _| {
                debugger.results.accept(outcome);
                debugger.dialogs.refill(debugger.results.menu());
            },
        );
    }

    /// Works out the change counts of the pass list, unless that is under way or done.
    fn survey(&mut self, cx: &mut Context) {
        if !cx.is_busy(Lane::Survey) && !self.timeline().is_surveyed() {
            let (timeline, step) = (self.timeline().clone(), self.session.step());
            let work = move |progress: &_| timeline.survey(step, progress);
            cx.start(Lane::Survey, "counting changes", work, |debugger, (), cx| {
                debugger.survey(cx)
            });
        }
    }
}
