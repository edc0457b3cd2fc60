//! A line's history and the search for a text, which go through all steps. Their lists open with the
//! first results, and grow as the search goes on.

use super::choice::Choice;
use super::menus;
use super::state::{Debugger, UpdateContext};
use crate::screen::context::JobKind;
use crate::screen::widgets::Menu;
use nirscope_core::stepper::{Event, History, Progress, Sightings, StepId, StepSearch};
use std::time::{Duration, Instant};

/// How long a search runs before its list opens, and then between two updates of that list.
const FIRST_SLICE: Duration = Duration::from_millis(25);
const LATER_SLICE: Duration = Duration::from_millis(100);

struct RunningSearch {
    search: Box<dyn StepSearch>,
    title: String,
    /// The step that was in view, whose event the list selects.
    step: StepId,
    events: Vec<Event>,
    is_done: bool,
}

impl RunningSearch {
    /// Goes on for a slice of time, and longer while there is nothing to show.
    fn run_for(mut self, slice: Duration, progress: &Progress) -> Self {
        let start = Instant::now();
        loop {
            self.is_done = !self.search.advance();
            let (done, total) = self.search.progress();
            let must_stop = !progress.report(done, total) || self.is_done;
            if must_stop || start.elapsed() >= slice {
                self.events = self.search.events();
                if must_stop || !self.events.is_empty() {
                    return self;
                }
            }
        }
    }
}

impl Debugger {
    pub(super) fn find(&mut self, text: String, cx: &mut UpdateContext) {
        let search = Sightings::new(self.timeline(), &text);
        let title = format!("Where `{text}` appears and disappears");
        self.view.search = text;
        self.start_search("searching", search, title, cx);
    }

    pub(super) fn history(&mut self, cx: &mut UpdateContext) {
        let Some(line) = self.cursor() else {
            cx.say("Put the cursor on a line first.");
            return;
        };
        let Some(history) = History::new(self.timeline(), self.shown(), line) else {
            cx.say("This line is not in the step's result, so it has no history here.");
            return;
        };
        let title = format!("History of {}", self.shown().name(line).unwrap_or("this line".into()));
        self.start_search("tracing", history, title, cx);
    }

    fn start_search(
        &self,
        label: &'static str,
        search: impl StepSearch + 'static,
        title: String,
        cx: &mut UpdateContext,
    ) {
        let step = self.shown().position.step;
        let search = RunningSearch {
            search: Box::new(search),
            title,
            step,
            events: Vec::new(),
            is_done: false,
        };
        let work = |progress: &_| search.run_for(FIRST_SLICE, progress);
        cx.start(JobKind::Question, label, work, move |debugger, search, cx| {
            if search.events.is_empty() {
                cx.say("No step of this shader has that text.");
            } else {
                debugger.dialogs.offer(debugger.events_menu(&search, cx));
                Self::continue_search(label, search, cx);
            }
        });
    }

    /// The search ends when its list has been closed.
    fn continue_search(label: &'static str, search: RunningSearch, cx: &mut UpdateContext) {
        if search.is_done {
            return;
        }
        let work = |progress: &_| search.run_for(LATER_SLICE, progress);
        cx.start(JobKind::Question, label, work, move |debugger, search, cx| {
            let menu = debugger.events_menu(&search, cx);
            if let Some(open) = debugger.dialogs.menu_titled(menu.title()) {
                open.grow(menu);
                Self::continue_search(label, search, cx);
            }
        });
    }

    fn events_menu(&self, search: &RunningSearch, cx: &UpdateContext) -> Menu<Choice> {
        let RunningSearch { title, events, step, .. } = search;
        let menu = menus::events(title.clone(), self.timeline(), events, *step, cx.config.theme);
        if search.is_done {
            return menu;
        }
        let (done, total) = search.search.progress();
        menu.introduced(format!("The list may still grow: {done} of {total} steps are done."))
    }
}
