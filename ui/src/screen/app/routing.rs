//! Hands gestures, room and the canvas to the screen in front.

use super::screens::{App, UpdateContext};
use crate::course::Lesson;
use crate::screen::context::{Activity, JobKind, TerminalRequest};
use crate::screen::debugger::{Debugger, Room};
use crate::screen::lesson::LessonState;
use crate::screen::open_at::OpenAt;
use crate::screen::shaders::{self, TableRow};
use crate::screen::start;
use crate::screen::widgets::{Canvas, Gesture, Hints, KeyGroup, Pager, Reply};
use crate::settings::{Action, Config};
use ratatui::layout::Rect;
use std::collections::BTreeSet;

impl App {
    pub fn is_typing(&self) -> bool {
        if self.help.is_open() {
            false
        } else if let Some(start) = &self.start {
            start.is_typing()
        } else if let Some(browser) = self.browser() {
            browser.is_typing()
        } else {
            self.lesson.as_ref().is_some_and(|(lesson, _)| lesson.dialogs.is_typing())
                || self.debugger.as_ref().is_some_and(Debugger::is_typing)
        }
    }

    pub fn is_saving(&self) -> bool {
        !self.help.is_open() && self.debugger.as_ref().is_some_and(Debugger::is_saving)
    }

    pub fn update(&mut self, gesture: &Gesture, cx: &mut UpdateContext) {
        if self.help.is_open() {
            self.help.update(gesture);
        } else if matches!(gesture, Gesture::Act(Action::Help)) {
            self.help.show(Pager::help(self.help_groups(&cx.config)));
        } else if self.start.is_some() {
            self.update_start(gesture, cx);
        } else if self.update_lesson(gesture, cx) {
            // The lesson has taken the gesture.
        } else if self.is_browsing {
            self.update_browser(gesture, cx);
        } else {
            self.update_debugger(gesture, cx);
        }
    }

    /// The help for the screen in front.
    fn help_groups(&self, config: &Config) -> Vec<KeyGroup> {
        if self.start.is_some() {
            start::help(config)
        } else if let Some(debugger) = &self.debugger
            && !self.is_browsing
        {
            debugger.help(config)
        } else if self.lesson.is_some() {
            LessonState::help(config)
        } else {
            shaders::help(config)
        }
    }

    /// Handles the actions that reach beyond one shader, and hands the rest to the debugger.
    fn update_debugger(&mut self, gesture: &Gesture, cx: &mut UpdateContext) {
        let has_dialog = self.debugger.as_ref().is_some_and(Debugger::has_dialog);
        match *gesture {
            Gesture::Act(Action::Quit) if !has_dialog => cx.request(TerminalRequest::Quit),
            Gesture::Act(Action::NextPage | Action::PreviousPage | Action::Hint) => {
                cx.say("No lesson is open. `nirscope learn` lists them.")
            }
            Gesture::Act(Action::Shaders) if !has_dialog => self.choose_shader(cx),
            Gesture::Act(action @ (Action::Edit | Action::Disable)) if !has_dialog => {
                if !self.act_on_source(action, cx) {
                    self.in_debugger(cx, |debugger, cx| debugger.update(gesture, cx));
                }
            }
            Gesture::Act(action) if !has_dialog && action.choice().is_some() => {
                cx.say("This key answers a lesson's question, and there is no such choice here.")
            }
            _ => self.in_debugger(cx, |debugger, cx| debugger.update(gesture, cx)),
        }
    }

    /// Whether the start screen has another behind it.
    fn can_close_start(&self) -> bool {
        self.debugger.is_some() || self.is_browsing || self.lesson.is_some()
    }

    fn update_start(&mut self, gesture: &Gesture, cx: &mut UpdateContext) {
        let can_close = self.can_close_start();
        let Some(start) = &mut self.start else { return };
        match start.update(gesture) {
            Reply::Stay => {}
            Reply::Close if can_close => self.start = None,
            Reply::Close if matches!(gesture, Gesture::Act(Action::Quit)) => {
                cx.request(TerminalRequest::Quit)
            }
            Reply::Close => start.clear_filter(),
            Reply::Chosen(choice) => {
                let opened = match choice {
                    start::Choice::Lesson(name) => {
                        Lesson::named(name).map(|lesson| self.learn(Some(lesson), cx))
                    }
                    start::Choice::List(name) => {
                        *start = start::lessons(&self.bookmarks, Some(name), cx.config.theme);
                        Ok(())
                    }
                    start::Choice::Sample(sample) => self.open_sample(sample, cx),
                };
                if let Err(error) = opened {
                    cx.complain(format!("{error:#}"));
                }
            }
        }
    }

    fn update_browser(&mut self, gesture: &Gesture, cx: &mut UpdateContext) {
        if matches!(gesture, Gesture::Act(Action::Quit)) {
            cx.request(TerminalRequest::Quit);
            return;
        }
        let can_close = self.debugger.is_some();
        match self.in_browser(cx, |browser, cx| browser.update(gesture, can_close, cx)) {
            Some(Reply::Close) => self.is_browsing = false,
            Some(Reply::Chosen((
                TableRow::Shader(shader) | TableRow::Variant(shader, _),
                open_at,
            ))) => {
                self.open_shader(shader, open_at, cx);
            }
            Some(Reply::Chosen((TableRow::Home, _))) => {
                self.start = Some(start::home(&self.bookmarks, cx.config.theme))
            }
            _ => {}
        }
    }

    /// Hands the debugger the shader's text once the editor has closed.
    pub fn continue_from(&mut self, edited: &str, cx: &mut UpdateContext) {
        self.in_debugger(cx, |debugger, cx| debugger.continue_from(edited, cx));
    }

    /// Lets the screens act on what a gesture or a job has just changed.
    pub fn react(&mut self, cx: &mut UpdateContext) {
        self.grade(cx);
        if let Some((document, browser)) = &self.document
            && !document.has_chosen_shader
            && let Some(shader) = browser.only_difference()
        {
            self.open_shader(shader, OpenAt::Default, cx);
        }
        // A shader that is about to open needs the cores more than the browser does.
        let is_shown = self.is_browsing && !cx.is_busy(JobKind::Timeline);
        self.in_browser(cx, |browser, cx| browser.start_jobs(is_shown, cx));
    }

    pub fn fit(&mut self, area: Rect, cx: &mut UpdateContext) {
        if self.is_browsing {
            self.in_browser(cx, |browser, cx| browser.fit(area, cx));
        } else {
            let mut room = Room::of(area);
            if let Some((lesson, page)) = &mut self.lesson {
                match &mut self.debugger {
                    Some(debugger) => room = page.fit(area, lesson, debugger, &cx.config),
                    None => page.fit_alone(area, lesson, &cx.config),
                }
                lesson.dialogs.fit(area, area);
            }
            self.in_debugger(cx, |debugger, cx| debugger.fit(room, cx));
        }
        if let Some(start) = &mut self.start {
            start.fit(area);
        }
        self.help.fit(area, area);
    }

    pub fn draw(&self, canvas: &mut Canvas) {
        if let Some((lesson, page)) = &self.lesson {
            page.draw(canvas, lesson);
        }
        if let Some(browser) = self.browser() {
            browser.draw(canvas);
        } else if let Some(debugger) = &self.debugger {
            debugger.draw(canvas);
        }
        if let Some((lesson, _)) = &self.lesson {
            lesson.dialogs.draw(canvas);
        }
        if let Some(start) = &self.start {
            canvas.cover();
            start.draw(canvas);
        }
        self.help.draw(canvas);
    }

    /// What to show as being under way: the scan, or else the debugger's job, or else the browser's.
    pub fn activity(&self, job: Option<Activity>) -> Option<Activity> {
        let Some((document, browser)) = &self.document else { return job };
        document.logs.activity().or(job).or_else(|| browser.activity())
    }

    /// The keys for the bottom line. There are none while a prompt has that line.
    pub fn hints(&self, busy: &BTreeSet<JobKind>) -> Hints {
        if let Some(hints) = self.help.hints() {
            return hints;
        }
        if let Some(start) = &self.start {
            return start.hints(self.can_close_start());
        }
        if let Some(browser) = self.browser() {
            return browser.hints(self.debugger.is_some());
        }
        if let Some((lesson, pane)) = &self.lesson {
            if let Some(hints) = lesson.dialogs.hints() {
                return hints;
            }
            if !self.debugger.as_ref().is_some_and(Debugger::has_dialog) {
                return self.lesson_hints(lesson, pane, busy);
            }
        }
        self.debugger.as_ref().map(|debugger| debugger.hints(busy)).unwrap_or_default()
    }
}
