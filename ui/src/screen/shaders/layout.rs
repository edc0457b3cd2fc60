//! Places the table and the preview, and says what the browser is doing and what its keys are.

use super::browser::{Batch, Browser, UpdateContext};
use crate::builds::size_change;
use crate::files::LogFile;
use crate::screen::context::Activity;
use crate::screen::logs::file_name;
use crate::screen::marks::{DIFFERS, ERROR, SAME, UNKNOWN};
use crate::screen::widgets::{Canvas, Hints, KeyGroup, action_groups, cells, hints};
use crate::settings::{Action, Config, FAINT};
use crate::wrap::wrap_plain;
use nirscope_core::print::counted;
use ratatui::layout::{Constraint, Layout, Rect, Spacing};
use ratatui::text::Span;

/// The narrowest screen that has the preview beside the table, and not below it.
const BESIDE_WIDTH: u16 = 140;

impl Browser {
    pub fn fit(&mut self, area: Rect, cx: &mut UpdateContext) {
        let head_height = 1 + cells(self.remarks(area.width).len()).min(area.height / 3);
        let [head, body] =
            Layout::vertical([Constraint::Length(head_height), Constraint::Fill(1)]).areas(area);
        self.head = head;
        let layout = if area.width >= BESIDE_WIDTH {
            Layout::horizontal([Constraint::Fill(3), Constraint::Fill(2)])
        } else {
            Layout::vertical([Constraint::Fill(1), Constraint::Length((body.height / 2).min(16))])
        };
        let [table, preview] = layout.spacing(Spacing::Overlap(1)).areas(body);
        self.table.fit(table);
        self.preview.area = preview;
        self.update_preview();
        self.survey_preview(cx);
    }

    pub fn draw(&self, canvas: &mut Canvas) {
        let theme = canvas.theme;
        let mut rows = self.head.rows();
        let mut top = rows.next().unwrap_or_default();
        if self.filter.is_typing || !self.filter.is_empty() {
            let [rest, field] =
                Layout::horizontal([Constraint::Fill(3), Constraint::Fill(2)]).areas(top);
            top = rest;
            self.filter.field.draw(canvas, field, " /", self.filter.is_typing);
        }
        let name = |file: &LogFile| Span::styled(file_name(file.name()).to_owned(), theme.key());
        let mut spans = vec![
            format!(" {} in ", counted(self.entries.len(), "shader")).into(),
            name(&self.logs.file),
        ];
        if let Some(baseline) = &self.logs.baseline {
            spans.extend([" against ".into(), name(baseline)]);
        }
        if self.entries.iter().any(|entry| entry.verdicts.is_some()) {
            let count = self.entries.iter().filter(|entry| entry.has_finding()).count();
            let bisected = self.entries.iter().filter(|entry| entry.verdicts.is_some()).count();
            let style = if count > 0 { theme.bad().bold() } else { FAINT };
            spans.push(Span::styled(
                format!(" · {count} with findings, of {bisected} bisected"),
                style,
            ));
        }
        canvas.line(top, &spans);
        for (row, line) in rows.zip(self.remarks(self.head.width)) {
            canvas.line(row, &[format!(" {line}").into()]);
        }
        for area in [self.table.area, self.preview.area] {
            canvas.frame(area);
        }
        self.table.draw(canvas, &self.entries, &self.filter, self.placeholder());
        self.preview.draw(canvas, &self.entries);
    }

    /// What the table says when it has no rows.
    fn placeholder(&self) -> &'static str {
        let mut entries = self.entries.iter().enumerate();
        if self.entries.is_empty() {
            "No NIR has been read yet."
        } else if !self.batches.is_empty()
            && entries.any(|(id, entry)| self.filter.has_to_read(id, entry))
        {
            "Nothing so far."
        } else {
            "No name, code or declaration has that."
        }
    }

    /// The totals of two builds, and what is wrong with the log.
    fn remarks(&self, width: u16) -> Vec<String> {
        let remarks = Vec::from_iter(self.totals().into_iter().chain(self.logs.notices()));
        wrap_plain(&remarks.join("\n"), width.saturating_sub(2).into())
    }

    fn totals(&self) -> Option<String> {
        let pairing = self.pairing.as_ref()?;
        let contrasts = || {
            self.entries.iter().enumerate().filter_map(|(id, entry)| Some((id, entry.contrast()?)))
        };
        let totals = pairing.totals(contrasts());
        let compared = contrasts().count();
        let so_far = if self.entries.iter().all(|entry| entry.vs_baseline.is_some()) {
            ""
        } else {
            " so far"
        };
        let mut text = match self.entries.iter().filter(|entry| entry.differs()).count() {
            0 => format!(
                "The code is the same at every step of {}{so_far}.",
                counted(compared, "shader")
            ),
            count => format!(
                "{count} of {compared} differ{so_far}. Helped: {}, hurt: {}. Instructions: {}. In those affected: {}.",
                totals.helped,
                totals.hurt,
                size_change(totals.all),
                size_change(totals.affected)
            ),
        };
        if !pairing.only_in_first.is_empty() {
            text += &format!(
                " Only in the first log: {}.",
                counted(pairing.only_in_first.len(), "shader")
            );
        }
        Some(text)
    }

    /// The most urgent job, and how far through the shaders it is.
    pub fn activity(&self) -> Option<Activity> {
        let Batch { label, remaining } = self.batches.values().next()?;
        let total = self.entries.len();
        let done = total.saturating_sub(*remaining);
        Some(Activity {
            label: format!("{label} {done}/{total}"),
            fraction: Some(done as f64 / total.max(1) as f64),
        })
    }

    pub fn hints(&self, can_close: bool) -> Hints {
        let open = match self.preview.chosen_step() {
            Some(step) => format!("open at {step}"),
            None => "open".into(),
        };
        let is_typing = self.filter.is_typing;
        let is_filtered = !self.filter.is_empty();
        let is_working = self.is_bisecting || (!self.batches.is_empty() && !can_close);
        let cancel = if is_typing || is_filtered {
            "clear"
        } else if is_working {
            "stop"
        } else {
            "back"
        };
        hints(&[
            (Action::Help, "help", !is_typing),
            (Action::Down, "choose", true),
            (Action::Follow, &open, true),
            (Action::Search, "search", !is_typing),
            (Action::Bisect, "bisect all", !is_typing && !self.is_bisecting),
            (Action::Cancel, cancel, is_typing || is_filtered || is_working || can_close),
            (Action::OtherRun, "carry on", !is_typing && self.is_paused),
            (Action::Sort, "sort", !is_typing),
            (Action::NextLink, "other step", self.preview.has_links()),
            (Action::Fold, "driver's own", !is_typing && self.table.has_internal()),
            (Action::Quit, "quit", !is_typing),
        ])
    }
}

/// The keys and markers of this screen.
pub fn help(config: &Config) -> Vec<KeyGroup> {
    let mut groups = action_groups(config, |action| {
        Some(match action {
            _ if action.moves_through_lines() => ("Shaders", action.help()),
            Action::Follow => ("Shaders", "open it"),
            Action::NextLink => ("Shaders", "choose the step to open at"),
            Action::Shaders => ("Shaders", "back to the open shader"),
            Action::Sort | Action::ReverseSort => ("Table", action.help()),
            Action::Fold => ("Table", "list the driver's own"),
            Action::Search => ("Whole log", "search names and code"),
            Action::NextMatch => ("Whole log", "search again, and go on"),
            Action::Bisect => ("Whole log", "bisect every shader"),
            Action::OtherRun => ("Whole log", "carry on after a stop"),
            _ if action.is_global() => ("Program", action.help()),
            _ => return None,
        })
    });
    let theme = config.theme;
    let entries = vec![
        (Span::styled("╭ ╰", FAINT), "stages that were linked"),
        (Span::styled(SAME, theme.good()), "every step agreed"),
        (Span::styled(DIFFERS, theme.bad()), "this pass changes the results"),
        (Span::styled(format!("{UNKNOWN} 3"), theme.warning()), "cannot tell for 3 steps"),
        (Span::styled(ERROR, theme.bad()), "Mesa's validator failed"),
        (Span::styled("= ≠", FAINT), "same or other code than base"),
    ];
    groups.push(KeyGroup { title: "Markers", entries });
    groups
}
