//! What the user can ask about a line, a step or the whole timeline.

use super::choice::Choice;
use super::menus;
use super::state::{Context, Debugger};
use super::why::about_pass;
use crate::screen::context::Lane;
use crate::screen::widgets::{Menu, Pager, Prompt};
use crate::settings::{Action, FAINT};
use crate::text;
use nirscope_core::diff::Row;
use nirscope_core::glossary::{self, Definition};
use nirscope_core::print::{Query, Side, squeezed};
use nirscope_core::stepper::{Comparison, Progress, Timeline};
use ratatui::text::{Line, Span};

impl Debugger {
    pub(super) fn ask_what_to_search(&mut self) {
        self.dialogs.ask(Prompt::new("Search:", Choice::Search));
    }

    pub(super) fn search(&mut self, forward: bool, cx: &mut Context) {
        let query = Query::new(&self.view.search);
        let text = query.text();
        if text.is_empty() {
            return self.ask_what_to_search();
        }
        let matches = |shown: &Comparison, row: &Row| {
            let holds = |side| {
                row.side(side).is_some_and(|line| query.matches(shown.diff.printer(side), line))
            };
            holds(Side::Before) || holds(Side::After)
        };
        if !self.steer().seek(forward, false, matches) {
            cx.say(format!(
                "No `{text}` in this step. {} looks in all steps.",
                cx.key(Action::Find)
            ));
        }
    }

    pub(super) fn find(&mut self, text: String, cx: &mut Context) {
        let (step, theme) = (self.session.step(), cx.config.theme);
        self.view.search.clone_from(&text);
        self.ask("searching", cx, move |timeline, progress| {
            let events = timeline.sightings(&text, progress);
            if events.is_empty() {
                return Err("No step of this shader has that text.");
            }
            let title = format!("Where `{text}` appears and disappears");
            Ok(menus::events(title, timeline, &events, step, theme))
        });
    }

    pub(super) fn history(&mut self, cx: &mut Context) {
        let Some(place) = self.cursor() else { return cx.say("Put the cursor on a line first.") };
        let (shown, theme) = (self.code.comparison.clone(), cx.config.theme);
        self.ask("tracing", cx, move |timeline, progress| {
            let events = timeline
                .history(&shown, place, progress)
                .ok_or("This line is not in the step's result, so it has no history here.")?;
            let title = format!("History of {}", shown.name(place).unwrap_or("this line".into()));
            Ok(menus::events(title, timeline, &events, shown.position.step, theme))
        });
    }

    /// Works on a question in the background, and opens the answer.
    fn ask(
        &self,
        label: &'static str,
        cx: &mut Context,
        answer: impl FnOnce(&Timeline, &Progress) -> Result<Menu<Choice>, &'static str> + Send + 'static,
    ) {
        let timeline = self.timeline().clone();
        let work = move |progress: &_| answer(&timeline, progress);
        cx.start(Lane::Question, label, work, |debugger, answer, cx| match answer {
            Ok(menu) => debugger.dialogs.offer(menu),
            Err(why) => cx.say(why),
        });
    }

    /// Opens what hovering would say about each part of the cursor's line, and about the pass.
    pub(super) fn explain(&mut self, cx: &mut Context) {
        let (mut title, mut definitions) = ("Glossary".into(), Vec::new());
        if let Some((side, line)) = self.cursor() {
            let printer = self.shown().diff.printer(side);
            title = squeezed(&printer.line(line));
            definitions = glossary::line(printer, line);
        }
        let pass = self.timeline().summary(self.session.step()).name;
        if let Some(meaning) = about_pass(pass) {
            definitions
                .push(Definition { term: format!("This step, {pass}"), meaning: meaning.into() });
        }
        if definitions.is_empty() {
            return cx.say("The glossary has nothing on this line.");
        }
        let entry = |Definition { term, meaning }| {
            let term = Span::styled(term, cx.config.theme.key());
            Line::from_iter([term, Span::styled(": ", FAINT), meaning.into()])
        };
        self.dialogs.show(Pager::entries(title, definitions.into_iter().map(entry).collect()));
    }

    pub(super) fn show_candidates(&mut self, cx: &mut Context) {
        match menus::candidates(self.shown(), cx.config.theme) {
            Some(menu) => self.dialogs.offer(menu),
            None => cx.say("Only a preamble step that found values to move has candidates."),
        }
    }

    pub(super) fn show_problems(&mut self, cx: &mut Context) {
        let mut problems = self.logs.notices();
        problems.extend(self.shown().faults.iter().map(ToString::to_string));
        if problems.is_empty() {
            return cx.say("This step has no errors.");
        }
        self.dialogs.show(Pager::prose("Errors", &problems));
    }

    pub(super) fn show_raw_text(&mut self, cx: &mut Context) {
        let Some(snapshot) = self.timeline().snapshot(self.session.step()).cloned() else {
            return cx.say("This step was run here, so the input has no text for it.");
        };
        let place = self.code.place_at(self.code.scroll.cursor, Side::After);
        let at = place.and_then(|place| self.shown().input_line(place));
        let (input, first_line) = (self.logs.input.clone(), snapshot.line);
        let title = format!("{}:{first_line}", input.file_of(self.timeline().recording().shader()));
        let work = move |_: &_| input.raw(&snapshot).map(|bytes| text::decode(&bytes));
        cx.start(Lane::Question, "reading", work, move |debugger, text, cx| match text {
            Ok(text) => {
                let lines = text.lines().map(|line| line.replace('\t', "    ")).collect();
                let top = at.map_or(0, |line| line.saturating_sub(first_line + 3) as usize);
                debugger.dialogs.show(Pager::listing(title, first_line as usize, lines, top));
            }
            Err(error) => cx.complain(format!("Cannot read {title}: {error}")),
        });
    }
}
