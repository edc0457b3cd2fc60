//! The screens that are open, and the ways from one to another.

use super::context::{self, Lane, Request};
use super::debugger::{Debugger, Room, first_diverging};
use super::document::{Arguments, Document};
use super::lesson::{PagePane, Study};
use super::marks;
use super::shaders::{self, Shaders};
use super::start::{self, Start};
use super::widgets::{Canvas, Dialogs, Gesture, Hints, Pager, Reply, action_groups};
use crate::course::{Bookmark, Bookmarks, Lesson};
use crate::files::Input;
use crate::settings::{Action, Config};
use anyhow::Result;
use nirscope_core::samples::LESSONS;
use ratatui::layout::Rect;
use std::collections::BTreeSet;
use std::convert::Infallible;

type Context = context::Context<App>;

/// Of the screens that are present, each covers those that follow it here.
pub struct App {
    help: Dialogs<Infallible>,
    start: Option<Start>,
    shaders: Option<Shaders>,
    debugger: Option<Debugger>,
    /// It stands beside the debugger.
    lesson: Option<(Study, PagePane)>,
    document: Option<Document>,
    bookmarks: Bookmarks,
}

impl App {
    pub fn new(arguments: Arguments, bookmarks: Bookmarks, config: &Config) -> Result<Self> {
        let document = Document::open(arguments, config)?;
        Ok(Self {
            help: Dialogs::default(),
            start: document.is_none().then(|| start::home(&bookmarks, config.theme)),
            shaders: document.as_ref().map(|document| shaders::list(&document.logs, config.theme)),
            debugger: None,
            lesson: None,
            document,
            bookmarks,
        })
    }

    fn debug(
        &mut self,
        cx: &mut Context,
        update: impl FnOnce(&mut Debugger, &mut context::Context<Debugger>),
    ) {
        cx.child(self, |app| app.debugger.as_mut(), update);
    }

    pub fn is_typing(&self) -> bool {
        match (&self.start, &self.shaders, &self.debugger) {
            _ if self.help.is_open() => false,
            (Some(start), ..) => start.is_typing(),
            (_, Some(shaders), _) => shaders.is_typing(),
            (.., debugger) => debugger.as_ref().is_some_and(Debugger::is_typing),
        }
    }

    pub fn is_saving(&self) -> bool {
        !self.help.is_open() && self.debugger.as_ref().is_some_and(Debugger::is_saving)
    }

    pub fn update(&mut self, gesture: &Gesture, cx: &mut Context) {
        let has_dialog = self.debugger.as_ref().is_some_and(Debugger::has_dialog);
        let is_covered = self.start.is_some() || self.shaders.is_some();
        match *gesture {
            _ if self.help.is_open() => _ = self.help.update(gesture),
            Gesture::Act(Action::Help) => {
                let mut groups = action_groups(&cx.config, |action| Some(action.help()));
                groups.push(marks::legend(cx.config.theme));
                self.help.show(Pager::help(groups));
            }
            _ if is_covered => self.update_list(gesture, cx),
            Gesture::Act(Action::NextPage) => self.turn_page(1, cx),
            Gesture::Act(Action::PreviousPage) => self.turn_page(-1, cx),
            _ if has_dialog => self.debug(cx, |debugger, cx| debugger.update(gesture, cx)),
            Gesture::Act(Action::Quit) => cx.request(Request::Quit),
            Gesture::Act(Action::Shaders) => self.choose_shader(cx),
            Gesture::Act(action) if let Some(choice) = action.choice() => self.answer(choice, cx),
            _ => self.debug(cx, |debugger, cx| debugger.update(gesture, cx)),
        }
    }

    fn update_list(&mut self, gesture: &Gesture, cx: &mut Context) {
        let can_close = self.can_close_list();
        if !can_close && matches!(gesture, Gesture::Act(Action::Quit)) {
            cx.request(Request::Quit);
        } else if let Some(start) = &mut self.start {
            match start.update(gesture) {
                Reply::Stay => {}
                Reply::Close if can_close => self.start = None,
                Reply::Close => start.clear_filter(),
                Reply::Chosen(choice) => {
                    if let Err(error) = self.begin(choice, cx) {
                        cx.complain(format!("{error:#}"));
                    }
                }
            }
        } else if let Some(shaders) = &mut self.shaders {
            match shaders.update(gesture) {
                Reply::Stay => {}
                Reply::Close if can_close => self.shaders = None,
                Reply::Close => shaders.clear_filter(),
                Reply::Chosen(shaders::Choice::Shader(shader)) => self.open_shader(shader, cx),
                Reply::Chosen(shaders::Choice::Home) => {
                    self.start = Some(start::home(&self.bookmarks, cx.config.theme));
                }
            }
        }
    }

    /// Whether the list on top has another screen behind it.
    fn can_close_list(&self) -> bool {
        self.debugger.is_some() || self.start.is_some() && self.shaders.is_some()
    }

    fn begin(&mut self, choice: start::Choice, cx: &mut Context) -> Result<()> {
        match choice {
            start::Choice::Lesson(number) => self.learn(Some(Lesson::built_in(number)?), cx),
            start::Choice::Sample(sample) => {
                let document = Document::of_sample(sample, &cx.config)?;
                self.close_all(cx);
                self.shaders = Some(shaders::list(&document.logs, cx.config.theme));
                self.document = Some(document);
                self.catch_up(cx);
            }
        }
        Ok(())
    }

    fn close_all(&mut self, cx: &mut Context) {
        (self.start, self.shaders, self.debugger) = (None, None, None);
        (self.lesson, self.document) = (None, None);
        cx.cancel_all();
    }

    fn choose_shader(&mut self, cx: &mut Context) {
        let logs = self.document.as_ref().map(|document| &document.logs);
        match logs.filter(|logs| !logs.is_sample() || logs.input.log().shaders.len() > 1) {
            Some(logs) => {
                let open = self.debugger.as_ref().map_or(0, Debugger::shader);
                self.shaders = Some(shaders::list(logs, cx.config.theme).selecting(open));
            }
            None => self.start = Some(start::home(&self.bookmarks, cx.config.theme)),
        }
    }

    /// Whether the screens have yet to see the end of the log.
    pub fn is_behind_its_log(&self) -> bool {
        self.document.as_ref().is_some_and(Document::is_growing)
    }

    /// How far a log that is still being read has got.
    pub fn scan(&self) -> Option<(String, Option<f64>)> {
        let scan =
            self.document.as_ref()?.logs.inputs().map(Input::progress).find(|scan| !scan.done)?;
        let fraction = scan.total.map(|total| scan.bytes as f64 / total.max(1) as f64);
        Some((format!("reading {:.1} MB", scan.bytes as f64 / 1e6), fraction))
    }

    /// Takes in what the scan has found since the last time.
    pub fn catch_up(&mut self, cx: &mut Context) {
        let Some(document) = &mut self.document else { return };
        match document.has_news() {
            Ok(true) => {}
            Ok(false) => return,
            Err(error) => return cx.request(Request::Fail(error)),
        }
        if let Some(shaders) = &mut self.shaders {
            shaders.refill(shaders::list(&document.logs, cx.config.theme));
        }
        if let Some(shader) = document.obvious_shader() {
            self.open_shader(shader, cx);
        } else if let Some((baseline, input)) = document.runs_to_compare() {
            let work = move |_: &_| first_diverging(&baseline, &input);
            cx.start(Lane::Timeline, "comparing the runs", work, |app, shader, cx| match shader {
                Some(shader) => app.open_shader(shader, cx),
                None => cx.say("The two runs have the same code at every step that both printed."),
            });
        }
        self.debug(cx, Debugger::grow);
    }

    fn open_shader(&mut self, shader: usize, cx: &mut Context) {
        let Some(document) = &mut self.document else { return };
        if document.logs.baseline.is_some() && !document.logs.is_read() {
            cx.say("Two runs can be lined up only once both logs have been read.");
        } else if self.debugger.as_ref().is_some_and(|debugger| debugger.shader() == shader) {
            self.shaders = None;
        } else if let Some(parked) = document.parked.remove(&shader) {
            self.enter(parked, cx);
        } else {
            let open = document.opening(shader, cx.config.clone());
            cx.start(
                Lane::Timeline,
                "opening",
                |_| open(),
                |app, opened, cx| match opened {
                    Ok(debugger) => app.enter(debugger, cx),
                    Err(error) if app.debugger.is_none() => cx.request(Request::Fail(error)),
                    Err(error) => cx.complain(error),
                },
            );
        }
    }

    fn enter(&mut self, mut debugger: Debugger, cx: &mut Context) {
        let Some(document) = &mut self.document else { return };
        if let Some(left) = self.debugger.take() {
            debugger.view = left.view.clone();
            document.parked.insert(left.shader(), left);
        } else if document.logs.input.log().shaders.len() == 1 {
            // Otherwise the list of shaders has said it.
            document.logs.notices().into_iter().for_each(|notice| cx.complain(notice));
        }
        if document.logs.baseline.is_some() && !debugger.has_rival() {
            cx.complain("The first log has no shader that matches this one.");
        }
        (self.start, self.shaders, self.debugger) = (None, None, Some(debugger));
        self.debug(cx, Debugger::resume);
    }

    /// Takes the shader back from the editor.
    pub fn continue_from(&mut self, edited: &str, cx: &mut Context) {
        self.debug(cx, |debugger, cx| debugger.continue_from(edited, cx));
    }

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
        self.debug(cx, Debugger::resume);
        if study.page().bisect {
            self.debug(cx, Debugger::bisect);
        }
        self.remember(&study.lesson, cx, |bookmark| bookmark.page = study.index);
        self.lesson = Some((study, PagePane::default()));
    }

    fn turn_page(&mut self, by: isize, cx: &mut Context) {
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

    fn answer(&mut self, choice: usize, cx: &mut Context) {
        if let (Some((study, _)), Some(debugger)) = (&mut self.lesson, &self.debugger)
            && study.answer(choice, debugger)
        {
            if study.reveals_values() {
                self.debug(cx, |debugger, cx| debugger.show_values(true, cx));
            }
        } else {
            cx.say("This key answers a lesson's question, and there is no such choice here.");
        }
    }

    /// Lets a lesson look at the debugger, unless that is about to change.
    pub fn grade(&mut self, cx: &Context) {
        if let (Some((study, _)), Some(debugger)) = (&mut self.lesson, &mut self.debugger)
            && !Lane::AWAITED.into_iter().any(|lane| cx.is_busy(lane))
        {
            study.grade(debugger);
        }
    }

    pub fn fit(&mut self, area: Rect, cx: &mut Context) {
        let mut room = Room::of(area);
        if let Some((study, page)) = &mut self.lesson {
            room.panes = page.fit(room.panes, study, &cx.config);
        }
        self.debug(cx, |debugger, cx| debugger.fit(room, cx));
        if let Some(shaders) = &mut self.shaders {
            shaders.fit(area);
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
        if let Some(debugger) = &self.debugger {
            debugger.draw(canvas);
        }
        if let Some(shaders) = &self.shaders {
            canvas.cover();
            shaders.draw(canvas);
        }
        if let Some(start) = &self.start {
            canvas.cover();
            start.draw(canvas);
        }
        self.help.draw(canvas);
    }

    /// There are none while a prompt has the bottom line.
    pub fn hints(&self, busy: &BTreeSet<Lane>) -> Hints {
        match (&self.start, &self.shaders, &self.debugger, &self.lesson) {
            _ if let Some(hints) = self.help.hints() => hints,
            (Some(start), ..) => start.hints(self.can_close_list()),
            (_, Some(shaders), ..) => shaders.hints(self.can_close_list()),
            (.., Some(debugger), Some((study, _))) if !debugger.has_dialog() => {
                [study.hints(), debugger.hints(busy)].concat()
            }
            (.., Some(debugger), _) => debugger.hints(busy),
            _ => Hints::new(),
        }
    }
}
