//! The debugger's panes, and how they catch up with the session.

use super::choice::Choice;
use super::code::CodePane;
use super::pass_list::PassList;
use super::pictures::PicturePane;
use super::results::Results;
use super::session::{CursorGoal, DiffLine, JumpTarget, Session};
use super::source::SourcePane;
use super::view::View;
use super::why::{Paragraph, WhyPane};
use crate::screen::context::{self, JobKind};
use crate::screen::logs::Logs;
use crate::screen::widgets::Dialogs;
use nirscope_core::interp::Inputs;
use nirscope_core::stepper::{Comparison, Position, StepId, Timeline, Values};
use ratatui::layout::Rect;

pub(super) type UpdateContext = context::UpdateContext<Debugger>;

pub struct Debugger {
    pub view: View,
    /// What the lesson adds to the panes, if one is open.
    pub overlay: Option<LessonOverlay>,
    pub(super) logs: Logs,
    pub(super) session: Session,
    pub(super) code: CodePane,
    pub(super) pass_list: PassList,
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
pub struct LessonOverlay {
    /// The names of the lines that the page is about, each with its sign for the margin.
    pub signs: Vec<(String, String)>,
    /// How many choices the page's question has.
    pub choices: usize,
    /// Feedback on the last try at a task, and a hint. These come first in the Why pane.
    pub remarks: Vec<Paragraph>,
    /// Feedback on an answer to a question, which replaces the Why pane's text.
    pub verdict: Option<Paragraph>,
}

impl Debugger {
    /// Compares the session's first step, which can take a while. Call `resume` afterwards.
    pub fn new(logs: Logs, session: Session, cursor: CursorGoal) -> Self {
        let prepared = session.compare_job(cursor, None)();
        Self {
            view: View { shows_values: !logs.pinned.is_empty(), ..View::default() },
            overlay: None,
            session,
            code: CodePane::new(prepared),
            pass_list: PassList::default(),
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

    /// Starts this debugger's background jobs, in place of any that another shader has left.
    pub fn resume(&mut self, cx: &mut UpdateContext) {
        for kind in JobKind::DEBUGGER {
            cx.cancel(kind);
        }
        self.grow(cx);
        if self.shown().position != self.session.position {
            self.show(CursorGoal::Carried, cx);
        } else {
            self.evaluate(cx);
            self.prefetch(false, cx);
            self.survey(cx);
        }
    }

    /// The shader's number in the log.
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

    pub fn cursor(&self) -> Option<DiffLine> {
        self.code.place()
    }

    pub fn values(&self) -> Option<&Values> {
        self.results.values()
    }

    /// What the user should hear when the shader opens.
    pub fn notices(&self) -> Vec<String> {
        // With more shaders, the browser has said what is wrong with the log.
        let is_alone =
            self.logs.file.given_shader().is_some() || self.logs.file.log().shaders.len() == 1;
        let mut notices = if is_alone { self.logs.notices() } else { Vec::new() };
        if self.logs.baseline.is_some() && self.session.baseline.is_none() {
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

    /// A counter that goes up whenever the timeline is changed, by an undo too.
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
    pub fn grow(&mut self, cx: &mut UpdateContext) {
        let Ok(latest) = self.logs.timeline(self.session.shader) else { return };
        if self.timeline().recording().shader().has_same_steps(latest.recording().shader()) {
            return;
        }
        let old_position = self.session.position;
        let recorded = StepId::recorded(old_position.step.recorded);
        let old_snapshot = self.timeline().snapshot(recorded).cloned();
        self.session.grow(latest.recording());
        // The end of a file that is still being written can come in the middle of a snapshot.
        if self.session.position != old_position
            || self.timeline().snapshot(recorded) != old_snapshot.as_ref()
        {
            self.dialogs.close_all();
            self.show(CursorGoal::Free, cx);
        }
        self.survey(cx);
    }

    /// Whether the picture has the focus, and so gets the keys that move through lines.
    pub(super) fn is_in_picture(&self) -> bool {
        self.view.picture.is_some() && self.picture.has_focus
    }

    pub(super) fn here(&self) -> JumpTarget {
        JumpTarget { step: self.session.step(), place: self.cursor() }
    }

    /// Gives the code pane, for the user to move its cursor. From then on the cursor stays on its
    /// instruction from step to step.
    pub(super) fn move_cursor(&mut self) -> &mut CodePane {
        self.movements += 1;
        self.why.choose_first_link();
        self.code.release_frame();
        self.code.follows_cursor = true;
        &mut self.code
    }

    pub(super) fn go(&mut self, position: Position, cursor: CursorGoal, cx: &mut UpdateContext) {
        // A list may still name a step that a growing log has since given to another shader.
        if !self.session.has(position.step) {
            return;
        }
        self.movements += 1;
        self.session.position = position;
        self.show(cursor, cx);
    }

    /// Has the panes catch up with the session's position.
    pub(super) fn show(&mut self, cursor: CursorGoal, cx: &mut UpdateContext) {
        let compare = self.session.compare_job(cursor, self.code.followed());
        cx.start(
            JobKind::Compare,
            "comparing",
            |_| compare(),
            |debugger, prepared, cx| {
                debugger.session.position = prepared.comparison.position;
                let went_back = debugger.session.step() < debugger.shown().position.step;
                if debugger.results.culprit != prepared.place {
                    debugger.results.culprit = None;
                }
                debugger.code.show(prepared);
                debugger.picture.reset();
                debugger.why.reset();
                debugger.results.outcome = None;

                cx.cancel(JobKind::Origin);
                debugger.evaluate(cx);
                debugger.prefetch(went_back, cx);
                debugger.survey(cx);
            },
        );
    }

    /// The steps that the pass list shows.
    pub(super) fn listed_steps(&self) -> impl DoubleEndedIterator<Item = StepId> {
        self.timeline()
            .steps()
            .filter(|&step| self.view.lists_all_steps || self.session.is_listed(step))
    }

    pub(super) fn listed_after(&self, from: StepId) -> Option<StepId> {
        self.listed_steps().find(|&step| step > from)
    }

    pub(super) fn listed_before(&self, from: StepId) -> Option<StepId> {
        self.listed_steps().rfind(|&step| step < from)
    }

    /// Compares the next step in the user's direction while they read this one.
    fn prefetch(&mut self, is_backward: bool, cx: &mut UpdateContext) {
        let following =
            |step| if is_backward { self.listed_before(step) } else { self.listed_after(step) };
        if let Some(next) = following(self.session.step())
            && self.session.base().is_none()
        {
            let beyond = following(next);
            let work = self.session.prefetch_job(next, beyond);
            cx.start(JobKind::Prefetch, "comparing ahead", |_| work(), |_, (), _| {});
        }
    }

    pub fn show_values(&mut self, is_wanted: bool, cx: &mut UpdateContext) {
        self.view.shows_values = is_wanted;
        self.evaluate(cx);
    }

    /// Has the values catch up with the step and the inputs.
    pub(super) fn evaluate(&mut self, cx: &mut UpdateContext) {
        if !self.view.shows_values {
            self.results.outcome = None;
            cx.cancel(JobKind::Values);
            return;
        }
        let run = self.results.run(self.code.comparison.clone());
        cx.start(
            JobKind::Values,
            "running the shader",
            |_| run(),
            |debugger, outcome, _| {
                debugger.results.accept(outcome);
                debugger.dialogs.refill(debugger.results.menu());
            },
        );
    }

    /// Works out the change counts of the pass list, unless that is under way or done.
    fn survey(&mut self, cx: &mut UpdateContext) {
        if !cx.is_busy(JobKind::Survey) && !self.timeline().is_surveyed() {
            let timeline = self.timeline().clone();
            let step = self.session.step();
            let work = move |progress: &_| timeline.survey(step, progress);
            cx.start(JobKind::Survey, "counting changes", work, |debugger, (), cx| {
                debugger.survey(cx)
            });
        }
    }
}
