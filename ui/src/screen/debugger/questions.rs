//! What the user can ask about a line or a step.

use super::choice::Choice;
use super::menus;
use super::state::{Debugger, UpdateContext};
use super::why::about_pass;
use crate::screen::context::JobKind;
use crate::screen::widgets::{Pager, Prompt};
use crate::settings::{Action, FAINT};
use crate::text;
use nirscope_core::diff::Row;
use nirscope_core::glossary::{self, Definition};
use nirscope_core::print::{Query, Side, squeezed};
use nirscope_core::stepper::Comparison;
use ratatui::text::{Line, Span};

impl Debugger {
    pub(super) fn ask_what_to_search(&mut self) {
        self.dialogs.ask(Prompt::new("Search:", Choice::Search));
    }

    pub(super) fn search(&mut self, forward: bool, cx: &mut UpdateContext) {
        let query = Query::new(&self.view.search);
        let text = query.text();
        if text.is_empty() {
            self.ask_what_to_search();
            return;
        }
        let matches = |shown: &Comparison, row: &Row| {
            let holds = |side| {
                row.side(side).is_some_and(|line| query.matches(shown.diff.printer(side), line))
            };
            holds(Side::Before) || holds(Side::After)
        };
        if !self.move_cursor().seek(forward, false, matches) {
            cx.say(format!(
                "No `{text}` in this step. {} looks in all steps.",
                cx.key(Action::Find)
            ));
        }
    }

    /// Opens what hovering would say about each part of the cursor's line, and about the pass.
    pub(super) fn explain(&mut self, cx: &mut UpdateContext) {
        let mut title = "Glossary".into();
        let mut definitions = Vec::new();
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
            cx.say("The glossary has nothing on this line.");
            return;
        }
        let entry = |Definition { term, meaning }| {
            let term = Span::styled(term, cx.config.theme.key());
            Line::from_iter([term, Span::styled(": ", FAINT), meaning.into()])
        };
        self.dialogs.show(Pager::entries(title, definitions.into_iter().map(entry).collect()));
    }

    pub(super) fn show_candidates(&mut self, cx: &mut UpdateContext) {
        match menus::candidates(self.shown(), cx.config.theme) {
            Some(menu) => self.dialogs.offer(menu),
            None => cx.say("Only a preamble step that found values to move has candidates."),
        }
    }

    pub(super) fn show_problems(&mut self, cx: &mut UpdateContext) {
        let mut problems = self.logs.notices();
        problems.extend(self.shown().faults.iter().map(ToString::to_string));
        if problems.is_empty() {
            cx.say("This step has no errors.");
            return;
        }
        self.dialogs.show(Pager::prose("Errors", &problems));
    }

    pub(super) fn show_raw_text(&mut self, cx: &mut UpdateContext) {
        let Some(snapshot) = self.timeline().snapshot(self.session.step()).cloned() else {
            cx.say("This step was run here, so the input has no text for it.");
            return;
        };
        let place = self.code.place_at(self.code.scroll.cursor, Side::After);
        let cursor_line = place.and_then(|place| self.shown().input_line(place));
        let file = self.logs.file.clone();
        let first_line = snapshot.line;
        let title = format!("{}:{first_line}", file.file_of(self.timeline().recording().shader()));
        let work = move |_: &_| file.raw(&snapshot).map(|bytes| text::decode(&bytes));
        cx.start(JobKind::Question, "reading", work, move |debugger, text, cx| match text {
            Ok(text) => {
                let lines = text.lines().map(|line| line.replace('\t', "    ")).collect();
                let top =
                    cursor_line.map_or(0, |line| line.saturating_sub(first_line + 3) as usize);
                debugger.dialogs.show(Pager::numbered(title, first_line as usize, lines, top));
            }
            Err(error) => cx.complain(format!("Cannot read {title}: {error}")),
        });
    }
}
