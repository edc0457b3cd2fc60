//! Goes from page to page of a lesson, and gives the lesson the keys that are its own.

use super::screens::{App, Context};
use crate::course::{Lesson, following};
use crate::screen::context::Lane;
use crate::screen::debugger::Debugger;
use crate::screen::lesson::{PagePane, Study};
use crate::screen::start;
use crate::screen::widgets::{Gesture, Hints};
use crate::settings::Action;
use std::collections::BTreeSet;

impl App {
    /// Opens a lesson where it was left, or else the list of lessons.
    pub fn learn(&mut self, lesson: Option<Lesson>, cx: &mut Context) {
        match lesson {
            Some(lesson) => self.open_page(Study::new(lesson, self.bookmarks.clone()), cx),
            None => self.start = Some(start::lessons(&self.bookmarks, None, cx.config.theme)),
        }
    }

    fn open_page(&mut self, study: Study, cx: &mut Context) {
        let split = self.debugger.as_ref().and_then(|debugger| debugger.view.split);
        self.close_all(cx);
        self.debugger = study.debugger(split, &cx.config.keys);
        self.in_debugger(cx, Debugger::resume);
        if study.page().bisect {
            self.in_debugger(cx, Debugger::bisect);
        }
        self.lesson = Some((study, PagePane::default()));
    }

    fn turn_page(&mut self, by: isize, cx: &mut Context) {
        let Some((mut study, _)) = self.lesson.take() else { return };
        let next = study.index.saturating_add_signed(by);
        if next < study.lesson.pages.len() {
            study.turn_to(next);
            return self.open_page(study, cx);
        }
        cx.say(study.end());
        self.close_all(cx);
        let name = study.lesson.key.as_str();
        let next =
            if study.record.first_unsolved().is_none() { following(name) } else { Some(name) };
        self.start = Some(start::lessons(&self.bookmarks, next, cx.config.theme));
    }

    /// Enter follows a link for a learner who is going about in the code, and else turns the page.
    fn enter_turns_page(&self) -> bool {
        let Some((study, _)) = &self.lesson else { return false };
        let is_needed = |own: &Debugger| study.is_exploring(own) && own.can_follow();
        !study.is_open() && !self.debugger.as_ref().is_some_and(is_needed)
    }

    /// Returns whether the gesture was the lesson's.
    pub(super) fn update_lesson(&mut self, gesture: &Gesture, cx: &mut Context) -> bool {
        let enter_turns = self.enter_turns_page();
        let (Some((study, pane)), debugger) = (&mut self.lesson, self.debugger.as_ref()) else {
            return false;
        };
        if study.dialogs.is_open() {
            if let Some(text) = study.dialogs.update(gesture).filter(|text| !text.is_empty()) {
                study.take_answer(&text);
            }
            return true;
        }
        let &Gesture::Act(action) = gesture else { return false };
        match action {
            Action::NextPage => self.turn_page(1, cx),
            Action::PreviousPage => self.turn_page(-1, cx),
            _ if debugger.is_some_and(Debugger::has_dialog) => return false,
            Action::Follow if enter_turns => self.turn_page(1, cx),
            Action::Follow if study.wants_typed_answer() => study.ask_for_answer(),
            Action::Follow
                if let Some(debugger) = debugger
                    && study.open_task().is_some_and(|task| task.needs_pick()) =>
            {
                study.pick(debugger)
            }
            // As in a pager, the code scrolls to its end before the page turns.
            Action::PageDown
                if !study.is_open() && debugger.is_none_or(Debugger::shows_last_line) =>
            {
                self.turn_page(1, cx)
            }
            Action::Hint if study.give_hint() => {}
            Action::Hint => cx.say("This page has no hint."),
            Action::Source if pane.hides_source() => return study.show_source(),
            _ => return action.choice().is_some_and(|choice| study.choose(choice)),
        }
        true
    }

    /// Has the learner's work judged once the debugger has caught up with it.
    pub(super) fn grade(&mut self, cx: &mut Context) {
        let Some((study, _)) = &mut self.lesson else { return };
        let mut shows_values = false;
        if let Some(debugger) = &mut self.debugger
            && !Lane::AWAITED.into_iter().any(|lane| cx.is_busy(lane))
        {
            if let Some(submission) = study.submission(debugger) {
                cx.start(
                    Lane::Grade,
                    "grading",
                    move |_| submission.judge(),
                    |app, judged, _| {
                        if let Some((study, _)) = &mut app.lesson {
                            study.accept(judged);
                        }
                    },
                );
            } else if study.grade(debugger, &cx.config.keys) {
                shows_values = study.page().question.as_ref().is_some_and(|own| own.hides_values());
            }
        }
        if let Some(error) = study.save_error.take() {
            cx.complain(format!("Your progress is not saved: {error:#}"));
        }
        if shows_values {
            self.in_debugger(cx, |debugger, cx| debugger.show_values(true, cx));
        }
    }

    /// The lesson's keys, and then those of the debugger that it has left alone.
    pub(super) fn lesson_hints(
        &self,
        study: &Study,
        pane: &PagePane,
        busy: &BTreeSet<Lane>,
    ) -> Hints {
        let mut hints = study.hints(self.enter_turns_page(), pane.hides_source());
        for (action, text) in self.debugger.iter().flat_map(|debugger| debugger.hints(busy)) {
            if hints.iter().all(|(taken, _)| *taken != action) {
                hints.push((action, text));
            }
        }
        // A narrow screen has room for only the first few.
        hints.sort_by_key(|&(action, _)| !study.asks_for(action));
        hints
    }
}
