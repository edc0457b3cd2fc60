//! Hands gestures, room and the canvas to the screen in front.

use super::screens::{App, Context};
use crate::course::Lesson;
use crate::screen::context::{Activity, Lane, Request};
use crate::screen::debugger::{Debugger, Room};
use crate::screen::lesson::Study;
use crate::screen::shaders::{self, Row};
use crate::screen::start;
use crate::screen::visit::Visit;
use crate::screen::widgets::{Canvas, Gesture, Hints, Pager, Reply};
use crate::settings::Action;
use ratatui::layout::Rect;
use std::collections::BTreeSet;

impl App {
    pub fn is_typing(&self) -> bool {
        match (&self.start, self.browser(), &self.debugger) {
            _ if self.help.is_open() => false,
            (Some(start), ..) => start.is_typing(),
            (_, Some(shaders), _) => shaders.is_typing(),
            _ if self.lesson.as_ref().is_some_and(|(study, _)| study.dialogs.is_typing()) => true,
            (.., debugger) => debugger.as_ref().is_some_and(Debugger::is_typing),
        }
    }

    pub fn is_saving(&self) -> bool {
        !self.help.is_open() && self.debugger.as_ref().is_some_and(Debugger::is_saving)
    }

    pub fn update(&mut self, gesture: &Gesture, cx: &mut Context) {
        let has_dialog = self.debugger.as_ref().is_some_and(Debugger::has_dialog);
        match *gesture {
            _ if self.help.is_open() => _ = self.help.update(gesture),
            Gesture::Act(Action::Help) => self.help.show(Pager::help(match &self.debugger {
                _ if self.start.is_some() => start::help(&cx.config),
                Some(debugger) if !self.is_browsing => debugger.help(&cx.config),
                _ if self.lesson.is_some() => Study::help(&cx.config),
                _ => shaders::help(&cx.config),
            })),
            _ if self.start.is_some() => self.update_start(gesture, cx),
            _ if self.lesson.is_some() && self.update_lesson(gesture, cx) => {}
            Gesture::Act(Action::Quit) if self.is_browsing || !has_dialog => {
                cx.request(Request::Quit)
            }
            _ if self.is_browsing => self.update_browser(gesture, cx),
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

    fn update_start(&mut self, gesture: &Gesture, cx: &mut Context) {
        let can_close = self.can_close_start();
        let Some(start) = &mut self.start else { return };
        match start.update(gesture) {
            Reply::Stay => {}
            Reply::Close if can_close => self.start = None,
            Reply::Close if matches!(gesture, Gesture::Act(Action::Quit)) => {
                cx.request(Request::Quit)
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

    fn update_browser(&mut self, gesture: &Gesture, cx: &mut Context) {
        let can_close = self.debugger.is_some();
        match self.in_browser(cx, |shaders, cx| shaders.update(gesture, can_close, cx)) {
            Some(Reply::Close) => self.is_browsing = false,
            Some(Reply::Chosen((Row::Shader(shader) | Row::Variant(shader, _), visit))) => {
                self.open_shader(shader, visit, cx);
            }
            Some(Reply::Chosen((Row::Home, _))) => {
                self.start = Some(start::home(&self.bookmarks, cx.config.theme))
            }
            _ => {}
        }
    }

    /// Takes the shader back from the editor.
    pub fn continue_from(&mut self, edited: &str, cx: &mut Context) {
        self.in_debugger(cx, |debugger, cx| debugger.continue_from(edited, cx));
    }

    /// Lets the screens act on what has just changed, by the user's hand or by a job's.
    pub fn react(&mut self, cx: &mut Context) {
        self.grade(cx);
        if let Some((document, shaders)) = &self.document
            && !document.is_chosen
            && let Some(shader) = shaders.only_difference()
        {
            self.open_shader(shader, Visit::Usual, cx);
        }
        // A shader that is about to open needs the cores more than the browser does.
        let is_shown = self.is_browsing && !cx.is_busy(Lane::Timeline);
        self.in_browser(cx, |shaders, cx| shaders.carry_on(is_shown, cx));
    }

    pub fn fit(&mut self, area: Rect, cx: &mut Context) {
        if self.is_browsing {
            self.in_browser(cx, |shaders, cx| shaders.fit(area, cx));
        } else {
            let mut room = Room::of(area);
            if let Some((study, page)) = &mut self.lesson {
                match &mut self.debugger {
                    Some(debugger) => room = page.fit(area, study, debugger, &cx.config),
                    None => page.fit_alone(area, study, &cx.config),
                }
                study.dialogs.fit(area, area);
            }
            self.in_debugger(cx, |debugger, cx| debugger.fit(room, cx));
        }
        if let Some(start) = &mut self.start {
            start.fit(area);
        }
        self.help.fit(area, area);
    }

    pub fn draw(&self, canvas: &mut Canvas) {
        if let Some((study, page)) = &self.lesson {
            page.draw(canvas, study);
        }
        match (self.browser(), &self.debugger) {
            (Some(shaders), _) => shaders.draw(canvas),
            (_, Some(debugger)) => debugger.draw(canvas),
            _ => {}
        }
        if let Some((study, _)) = &self.lesson {
            study.dialogs.draw(canvas);
        }
        if let Some(start) = &self.start {
            canvas.cover();
            start.draw(canvas);
        }
        self.help.draw(canvas);
    }

    /// What to show as being under way: the scan, or else the debugger's job, or else the browser's.
    pub fn activity(&self, job: Option<Activity>) -> Option<Activity> {
        let Some((document, shaders)) = &self.document else { return job };
        document.logs.activity().or(job).or_else(|| shaders.activity())
    }

    /// There are none while a prompt has the bottom line.
    pub fn hints(&self, busy: &BTreeSet<Lane>) -> Hints {
        match (&self.start, self.browser(), &self.debugger, &self.lesson) {
            _ if let Some(hints) = self.help.hints() => hints,
            (Some(start), ..) => start.hints(self.can_close_start()),
            (_, Some(shaders), debugger, _) => shaders.hints(debugger.is_some()),
            (.., Some((study, _))) if let Some(hints) = study.dialogs.hints() => hints,
            (.., debugger, Some((study, pane)))
                if !debugger.as_ref().is_some_and(Debugger::has_dialog) =>
            {
                self.lesson_hints(study, pane, busy)
            }
            (.., Some(debugger), _) => debugger.hints(busy),
            _ => Hints::new(),
        }
    }
}
