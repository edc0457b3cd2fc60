//! Goes from page to page of a lesson.

use super::screens::{App, Context};
use crate::course::{Bookmark, Lesson};
use crate::screen::debugger::Debugger;
use crate::screen::lesson::{PagePane, Study};
use crate::screen::start;
use nirscope_core::samples::LESSONS;

impl App {
    /// Opens a lesson where it was left, or else the list of lessons.
    pub fn learn(&mut self, lesson: Option<Lesson>, cx: &mut Context) {
        let Some(lesson) = lesson else {
            self.start = Some(start::lessons(&self.bookmarks, cx.config.theme));
            return;
        };
        let page = self.bookmarks.get(&lesson.key).map_or(0, |bookmark| bookmark.page);
        let index = if page < lesson.pages.len() { page } else { 0 };
        self.open_page(Study::new(lesson, index), cx);
    }

    fn open_page(&mut self, study: Study, cx: &mut Context) {
        let split = self.debugger.as_ref().and_then(|debugger| debugger.view.split);
        self.close_all(cx);
        self.debugger = Some(study.debugger(split));
        self.in_debugger(cx, Debugger::resume);
        if study.page().bisect {
            self.in_debugger(cx, Debugger::bisect);
        }
        self.remember(&study.lesson, cx, |bookmark| bookmark.page = study.index);
        self.lesson = Some((study, PagePane::default()));
    }

    pub(super) fn turn_page(&mut self, by: isize, cx: &mut Context) {
        let Some((Study { lesson, index, .. }, _)) = self.lesson.take() else {
            return cx.say("No lesson is open. `nirscope learn` lists them.");
        };
        let next = index.saturating_add_signed(by);
        if next < lesson.pages.len() {
            return self.open_page(Study::new(lesson, next), cx);
        }
        cx.say(format!("You have finished \"{}\".", lesson.title));
        self.remember(&lesson, cx, |bookmark| *bookmark = Bookmark { page: 0, finished: true });
        self.close_all(cx);
        let next = lesson.number.map_or(0, |number| (number + 1) % LESSONS.len());
        self.start = Some(start::lessons(&self.bookmarks, cx.config.theme).selecting(next));
    }

    fn remember(&self, lesson: &Lesson, cx: &mut Context, change: impl FnOnce(&mut Bookmark)) {
        if let Err(error) = self.bookmarks.update(&lesson.key, change) {
            cx.complain(format!("Your place is not saved: {error:#}"));
        }
    }

    pub(super) fn answer(&mut self, choice: usize, cx: &mut Context) {
        if let (Some((study, _)), Some(debugger)) = (&mut self.lesson, &self.debugger)
            && study.answer(choice, debugger)
        {
            if study.reveals_values() {
                self.in_debugger(cx, |debugger, cx| debugger.show_values(true, cx));
            }
        } else {
            cx.say("This key answers a lesson's question, and there is no such choice here.");
        }
    }
}
