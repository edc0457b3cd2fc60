//! Moves through the timeline, and through the lines of a step.

use super::session::{CursorGoal, DiffLine, JumpTarget};
use super::state::{Debugger, UpdateContext};
use crate::screen::open_at::OpenAt;
use crate::settings::Action;
use nirscope_core::diff::{Change, Row};
use nirscope_core::stepper::{Comparison, Position, StepId};

impl Debugger {
    /// Goes to where the shader is to open, such as a step that the browser has found.
    pub fn go_to_opening_step(&mut self, open_at: OpenAt, cx: &mut UpdateContext) {
        if open_at != OpenAt::Default {
            self.view.search.clear();
        }
        match open_at {
            OpenAt::Default => {}
            OpenAt::Step(step) => {
                self.session.leave_base();
                self.go(StepId::recorded(step).into(), CursorGoal::Free, cx);
            }
            OpenAt::Text(step, query) => {
                self.view.search = query.text().into();
                self.go(StepId::recorded(step).into(), CursorGoal::On(query), cx);
            }
            OpenAt::Finding => {
                self.session.finding = None;
                self.go_to_next_finding(cx);
            }
            OpenAt::Divergence => {
                let Some(baseline) = &mut self.session.baseline else { return };
                let Some(step) = baseline.diverged else { return };
                baseline.is_shown = true;
                self.session.mark = None;
                self.go(StepId::recorded(step).into(), CursorGoal::Free, cx);
            }
        }
    }

    pub(super) fn step(&mut self, action: Action, cx: &mut UpdateContext) {
        let session = &self.session;
        let current = session.step();
        // The first step out of a pass is to its whole result.
        if session.position.rewrites.is_some() {
            self.go(current.into(), CursorGoal::Carried, cx);
            return;
        }
        let (next, end) = match action {
            Action::NextStep => (self.listed_after(current), "last"),
            Action::PreviousStep => (self.listed_before(current), "first"),
            Action::FirstStep => (self.listed_steps().next(), "first"),
            _ => (self.listed_steps().next_back(), "last"),
        };
        match next {
            Some(next) => self.go(next.into(), CursorGoal::Carried, cx),
            None => cx.say(format!(
                "This is the {end} step. {} runs a pass here.",
                cx.key(Action::RunPass)
            )),
        }
    }

    pub(super) fn step_inside(&mut self, forward: bool, cx: &mut UpdateContext) {
        let shown = self.shown();
        let position = self.session.position;
        if shown.position.step != position.step {
            return;
        }
        if shown.run.is_none() {
            cx.say("Only a pass that nirscope has can be stepped through.");
            return;
        }
        if shown.rewrites == 0 {
            cx.say("This pass made no rewrites.");
            return;
        }
        let rewrites = match (position.rewrites, forward) {
            (None, true) => Some(1),
            (None, false) => Some(shown.rewrites - 1),
            (Some(made), true) if made < shown.rewrites => Some(made + 1),
            // After the last rewrite comes the whole pass.
            (Some(_), true) => None,
            (Some(made), false) => Some(made.saturating_sub(1)),
        };
        self.go(Position { rewrites, ..position }, CursorGoal::Free, cx);
    }

    pub(super) fn toggle_mark(&mut self, cx: &mut UpdateContext) {
        let step = self.session.step();
        if self.session.mark.is_some() {
            self.session.mark = None;
        } else {
            self.session.mark = Some(step);
            let title = self.session.title(step);
            let key = cx.key(Action::Mark);
            cx.say(format!("Other steps are now compared with {title}, until you press {key}."));
        }
        self.go(step.into(), CursorGoal::Carried, cx);
    }

    pub(super) fn switch_runs(&mut self, cx: &mut UpdateContext) {
        let Some(baseline) = &mut self.session.baseline else {
            cx.say("To compare two runs, open both: nirscope GOOD.log BAD.log");
            return;
        };
        baseline.is_shown = !baseline.is_shown;
        self.show(CursorGoal::Carried, cx);
    }

    /// Goes to a step, and remembers where from, for `go_back`.
    pub(super) fn jump(&mut self, to: JumpTarget, cx: &mut UpdateContext) {
        self.session.jump_stack.push(self.here());
        self.arrive(to, cx);
    }

    /// Like `jump`, for a line of the step in view.
    pub(super) fn point_at(&mut self, place: DiffLine) {
        self.session.jump_stack.push(self.here());
        self.move_cursor().go_to(place);
    }

    pub(super) fn go_back(&mut self, cx: &mut UpdateContext) {
        match self.session.jump_stack.pop() {
            Some(from) if from.step != self.session.step() => self.arrive(from, cx),
            Some(JumpTarget { place: Some(place), .. }) => {
                self.move_cursor().go_to(place);
            }
            Some(_) => {}
            None => cx.say("There is no jump to go back from."),
        }
    }

    fn arrive(&mut self, JumpTarget { step, place }: JumpTarget, cx: &mut UpdateContext) {
        // The place is a line of that step's diff against the step before it.
        if place.is_some() && self.session.base().is_some() {
            self.session.leave_base();
        }
        self.go(step.into(), place.map_or(CursorGoal::Carried, CursorGoal::At), cx);
    }

    pub(super) fn seek_change(&mut self, forward: bool, cx: &mut UpdateContext) {
        let changed =
            |shown: &Comparison, row: &Row| row.change != Change::Same || shown.has_error(row);
        if !self.move_cursor().seek(forward, true, changed) {
            cx.say("Nothing changed in this step.");
        }
    }

    pub(super) fn seek_refusal(&mut self, forward: bool, cx: &mut UpdateContext) {
        if !self.move_cursor().seek(forward, false, Comparison::is_refused) {
            cx.say(match self.shown().run {
                Some(_) => "The pass refused nothing in this step.",
                None => "Refusals are known only for the passes that nirscope has.",
            });
        }
    }

    /// Goes to the next instruction that comes from a line of the source in view, counted from 0.
    pub(super) fn seek_source(&mut self, index: usize, cx: &mut UpdateContext) {
        let Some(file) = self.source.position().map(|position| position.file.clone()) else {
            return;
        };
        let is_from_there = |shown: &Comparison, row: &Row| {
            let (side, line) = row.line();
            let position = shown.diff.printer(side).source_line(line);
            position.is_some_and(|position| {
                position.file == file && position.line as usize == index + 1
            })
        };
        if !self.move_cursor().seek(true, false, is_from_there) {
            cx.say(format!(
                "No instruction of this step is marked as coming from line {}.",
                index + 1
            ));
        }
    }
}
