//! Turns a lesson's pages, and routes the lesson's keys to it.

use super::screens::{App, UpdateContext};
use crate::course::{Lesson, following};
use crate::screen::context::JobKind;
use crate::screen::debugger::Debugger;
use crate::screen::lesson::{LessonState, PagePane};
use crate::screen::start;
use crate::screen::widgets::{Gesture, Hints};
use crate::settings::Action;
use std::collections::BTreeSet;

impl App {
    /// Opens a lesson where it was left, or else the list of lessons.
    pub fn learn(&mut self, lesson: Option<Lesson>, cx: &mut UpdateContext) {
        match lesson {
            Some(lesson) => self.open_page(LessonState::new(lesson, self.bookmarks.clone()), cx),
            None => self.start = Some(start::lessons(&self.bookmarks, None, cx.config.theme)),
        }
    }

    fn open_page(&mut self, lesson: LessonState, cx: &mut UpdateContext) {
        let split = self.debugger.as_ref().and_then(|debugger| debugger.view.split);
        self.close_all(cx);
        self.debugger = lesson.debugger(split, &cx.config.keys);
        self.in_debugger(cx, Debugger::resume);
        if lesson.page().bisect {
            self.in_debugger(cx, Debugger::bisect);
        }
        self.lesson = Some((lesson, PagePane::default()));
    }

    fn turn_page(&mut self, by: isize, cx: &mut UpdateContext) {
        let Some((mut lesson, _)) = self.lesson.take() else { return };
        let next = lesson.index.saturating_add_signed(by);
        if next < lesson.content.pages.len() {
            lesson.turn_to(next);
            self.open_page(lesson, cx);
            return;
        }
        cx.say(lesson.end());
        self.close_all(cx);
        let name = lesson.content.key.as_str();
        let is_finished = lesson.bookmark.first_unsolved().is_none();
        let selected = if is_finished { following(name) } else { Some(name) };
        self.start = Some(start::lessons(&self.bookmarks, selected, cx.config.theme));
    }

    /// Whether Enter turns the page. It does not while an exercise is open, or while a learner who
    /// is exploring the code has a link to follow.
    fn enter_turns_page(&self) -> bool {
        let Some((lesson, _)) = &self.lesson else { return false };
        let follows_link =
            |debugger: &Debugger| lesson.is_exploring(debugger) && debugger.can_follow();
        !lesson.has_open_exercise() && !self.debugger.as_ref().is_some_and(follows_link)
    }

    /// Returns whether the gesture was the lesson's.
    pub(super) fn update_lesson(&mut self, gesture: &Gesture, cx: &mut UpdateContext) -> bool {
        let enter_turns = self.enter_turns_page();
        let Some((lesson, pane)) = &mut self.lesson else { return false };
        let debugger = self.debugger.as_ref();
        if lesson.dialogs.is_open() {
            if let Some(text) = lesson.dialogs.update(gesture)
                && !text.is_empty()
            {
                lesson.take_answer(&text);
            }
            return true;
        }
        let &Gesture::Act(action) = gesture else { return false };
        match action {
            Action::NextPage => self.turn_page(1, cx),
            Action::PreviousPage => self.turn_page(-1, cx),
            _ if debugger.is_some_and(Debugger::has_dialog) => return false,
            Action::Follow if enter_turns => self.turn_page(1, cx),
            Action::Follow if lesson.wants_typed_answer() => lesson.ask_for_answer(),
            Action::Follow
                if let Some(debugger) = debugger
                    && lesson.open_task().is_some_and(|task| task.needs_pick()) =>
            {
                lesson.pick(debugger)
            }
            // As in a pager, the code scrolls to its end before the page turns.
            Action::PageDown
                if !lesson.has_open_exercise()
                    && debugger.is_none_or(Debugger::shows_last_line) =>
            {
                self.turn_page(1, cx)
            }
            Action::Hint => {
                if !lesson.give_hint() {
                    cx.say("This page has no hint.");
                }
            }
            Action::Source if pane.hides_source() => return lesson.show_source(),
            _ => return action.choice().is_some_and(|choice| lesson.choose(choice)),
        }
        true
    }

    /// Has the learner's work judged once the debugger has caught up with it.
    pub(super) fn grade(&mut self, cx: &mut UpdateContext) {
        let Some((lesson, _)) = &mut self.lesson else { return };
        let mut shows_values = false;
        if let Some(debugger) = &mut self.debugger
            && !JobKind::AWAITED.into_iter().any(|kind| cx.is_busy(kind))
        {
            if let Some(submission) = lesson.submission(debugger) {
                cx.start(
                    JobKind::Grade,
                    "grading",
                    move |_| submission.judge(),
                    |app, judged, _| {
                        if let Some((lesson, _)) = &mut app.lesson {
                            lesson.accept(judged);
                        }
                    },
                );
            } else if lesson.grade(debugger, &cx.config.keys) {
                // Values that would have given the answer away appear once it has been given.
                let question = lesson.page().question.as_ref();
                shows_values = question.is_some_and(|question| question.hides_values());
            }
        }
        if let Some(error) = lesson.save_error.take() {
            cx.complain(format!("Your progress is not saved: {error:#}"));
        }
        if shows_values {
            self.in_debugger(cx, |debugger, cx| debugger.show_values(true, cx));
        }
    }

    /// The lesson's hints, and then the debugger's for the keys that the lesson does not take.
    pub(super) fn lesson_hints(
        &self,
        lesson: &LessonState,
        pane: &PagePane,
        busy: &BTreeSet<JobKind>,
    ) -> Hints {
        let mut hints = lesson.hints(self.enter_turns_page(), pane.hides_source());
        if let Some(debugger) = &self.debugger {
            for (action, text) in debugger.hints(busy) {
                if hints.iter().all(|(taken, _)| *taken != action) {
                    hints.push((action, text));
                }
            }
        }
        // A narrow screen has room for only the first few, so the keys that the task names lead.
        hints.sort_by_key(|&(action, _)| !lesson.asks_for(action));
        hints
    }
}
