//! Moves through the timeline, and through the lines of a step.

use super::rival::Rival;
use super::session::{Cursor, Destination, Place};
use super::state::{Context, Debugger};
use crate::screen::visit::Visit;
use crate::settings::Action;
use nirscope_core::diff::{Change, Row};
use nirscope_core::stepper::{Comparison, Position, StepId};

impl Debugger {
    /// Goes to what the browser has found.
    pub fn visit(&mut self, visit: Visit, cx: &mut Context) {
        if visit != Visit::Usual {
            self.view.search.clear();
        }
        match visit {
            Visit::Usual => {}
            Visit::Step(step) => {
                self.session.leave_base();
                self.go(StepId::recorded(step).into(), Cursor::Free, cx);
            }
            Visit::Text(step, query) => {
                self.view.search = query.text().into();
                self.go(StepId::recorded(step).into(), Cursor::On(query), cx);
            }
            Visit::Finding => {
                self.session.finding = None;
                self.conclude(cx);
            }
            Visit::Parting => {
                let Some(Rival { diverged: Some(step), is_shown, .. }) = &mut self.session.rival
                else {
                    return;
                };
                let step = StepId::recorded(*step);
                (*is_shown, self.session.mark) = (true, None);
                self.go(step.into(), Cursor::Free, cx);
            }
        }
    }

    pub(super) fn step(&mut self, action: Action, cx: &mut Context) {
        let (session, all) = (&self.session, self.view.lists_all_steps);
        let current = session.step();
        let mut listed = session.timeline.steps().filter(|&step| all || session.is_listed(step));
        let (next, end) = match action {
            // The first step out of a pass is to its whole result.
            _ if session.position.rewrites.is_some() => (Some(current), ""),
            Action::NextStep => (listed.find(|&step| step > current), "last"),
            Action::PreviousStep => (listed.rfind(|&step| step < current), "first"),
            Action::FirstStep => (listed.next(), "first"),
            _ => (listed.next_back(), "last"),
        };
        drop(listed);
        match next {
            Some(next) => self.go(next.into(), Cursor::Carried, cx),
            None => cx.say(format!(
                "This is the {end} step. {} runs a pass here.",
                cx.key(Action::RunPass)
            )),
        }
    }

    pub(super) fn step_inside(&mut self, forward: bool, cx: &mut Context) {
        let (shown, position) = (self.shown(), self.session.position);
        let rewrites = match (position.rewrites, forward) {
            _ if shown.position.step != position.step => return,
            _ if shown.run.is_none() => {
                return cx.say("Only a pass that nirscope has can be stepped through.");
            }
            _ if shown.rewrites == 0 => return cx.say("This pass made no rewrites."),
            (None, true) => Some(1),
            (None, false) => Some(shown.rewrites - 1),
            (Some(made), true) => Some(made + 1).filter(|&next| next <= shown.rewrites),
            (Some(made), false) => Some(made.saturating_sub(1)),
        };
        self.go(Position { rewrites, ..position }, Cursor::Free, cx);
    }

    pub(super) fn mark(&mut self, cx: &mut Context) {
        let step = self.session.step();
        self.session.mark = self.session.mark.xor(Some(step));
        if self.session.mark.is_some() {
            let (title, key) = (self.session.title(step), cx.key(Action::Mark));
            cx.say(format!("Other steps are now compared with {title}, until you press {key}."));
        }
        self.go(step.into(), Cursor::Carried, cx);
    }

    pub(super) fn switch_runs(&mut self, cx: &mut Context) {
        let Some(rival) = &mut self.session.rival else {
            return cx.say("To compare two runs, open both: nirscope GOOD.log BAD.log");
        };
        rival.is_shown = !rival.is_shown;
        self.show(Cursor::Carried, cx);
    }

    /// Goes somewhere, and leaves a way back.
    pub(super) fn jump(&mut self, to: Destination, cx: &mut Context) {
        self.session.trail.push(self.here());
        self.arrive(to, cx);
    }

    /// The same for a line of the step in view.
    pub(super) fn point_at(&mut self, place: Place) {
        self.session.trail.push(self.here());
        self.steer().go_to(place);
    }

    pub(super) fn go_back(&mut self, cx: &mut Context) {
        match self.session.trail.pop() {
            Some(from) if from.step != self.session.step() => self.arrive(from, cx),
            Some(Destination { place: Some(place), .. }) => _ = self.steer().go_to(place),
            Some(_) => {}
            None => cx.say("There is no jump to go back from."),
        }
    }

    fn arrive(&mut self, Destination { step, place }: Destination, cx: &mut Context) {
        // The place is one in that step's own diff.
        if place.is_some() && self.session.base().is_some() {
            self.session.leave_base();
        }
        self.go(step.into(), place.map_or(Cursor::Carried, Cursor::At), cx);
    }

    pub(super) fn seek_change(&mut self, forward: bool, cx: &mut Context) {
        let changed =
            |shown: &Comparison, row: &Row| row.change != Change::Same || shown.has_error(row);
        if !self.steer().seek(forward, true, changed) {
            cx.say("Nothing changed in this step.");
        }
    }

    pub(super) fn seek_refusal(&mut self, forward: bool, cx: &mut Context) {
        if !self.steer().seek(forward, false, Comparison::is_refused) {
            cx.say(match self.shown().run {
                Some(_) => "The pass refused nothing in this step.",
                None => "Refusals are known only for the passes that nirscope has.",
            });
        }
    }

    /// Goes to the next instruction that comes from a line of the source in view, counted from 0.
    pub(super) fn seek_source(&mut self, index: usize, cx: &mut Context) {
        let Some(file) = self.source.position().map(|position| position.file.clone()) else {
            return;
        };
        let is_from_there = |shown: &Comparison, row: &Row| {
            let (side, line) = row.line();
            shown
                .diff
                .printer(side)
                .source_line(line)
                .is_some_and(|own| own.file == file && own.line as usize == index + 1)
        };
        if !self.steer().seek(true, false, is_from_there) {
            cx.say(format!(
                "No instruction of this step is marked as coming from line {}.",
                index + 1
            ));
        }
    }
}
