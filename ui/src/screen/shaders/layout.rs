//! Places the table and the preview, and says what the browser is doing and what its keys are.

use super::browser::{Context, Shaders};
use super::catalog::Entry;
use crate::builds::development;
use crate::screen::context::Activity;
use crate::screen::logs::file_name;
use crate::screen::marks::{DIFFERS, ERROR, SAME, UNKNOWN};
use crate::screen::widgets::{Canvas, Group, Hints, action_groups, cells, hints};
use crate::settings::{Action, Config, FAINT};
use crate::wrap::wrap_plain;
use nirscope_core::print::counted;
use ratatui::layout::{Constraint, Layout, Rect, Spacing};
use ratatui::text::Span;

/// The narrowest screen that has the preview beside the table, and not below it.
const BESIDE_WIDTH: u16 = 140;

impl Shaders {
    pub fn fit(&mut self, area: Rect, cx: &mut Context) {
        let head = 1 + cells(self.remarks(area.width).len()).min(area.height / 3);
        let body;
        [self.head, body] =
            Layout::vertical([Constraint::Length(head), Constraint::Fill(1)]).areas(area);
        let layout = if area.width >= BESIDE_WIDTH {
            Layout::horizontal([Constraint::Fill(3), Constraint::Fill(2)])
        } else {
            Layout::vertical([Constraint::Fill(1), Constraint::Length((body.height / 2).min(16))])
        };
        let [table, preview] = layout.spacing(Spacing::Overlap(1)).areas(body);
        self.table.fit(table);
        self.preview.area = preview;
        self.aim_preview();
        self.survey_preview(cx);
    }

    pub fn draw(&self, canvas: &mut Canvas) {
        let (theme, mut rows) = (canvas.theme, self.head.rows());
        let mut top = rows.next().unwrap_or_default();
        if self.filter.is_typing || !self.filter.is_empty() {
            let field;
            [top, field] =
                Layout::horizontal([Constraint::Fill(3), Constraint::Fill(2)]).areas(top);
            self.filter.field.draw(canvas, field, " /", self.filter.is_typing);
        }
        let name = |input: &crate::files::LogFile| {
            Span::styled(file_name(input.name()).to_owned(), theme.key())
        };
        let mut spans = vec![
            format!(" {} in ", counted(self.entries.len(), "shader")).into(),
            name(&self.logs.input),
        ];
        if let Some(baseline) = &self.logs.baseline {
            spans.extend([" against ".into(), name(baseline)]);
        }
        if self.entries.iter().any(|entry| entry.tally.is_some()) {
            let count = self.entries.iter().filter(|entry| entry.has_finding()).count();
            let bisected = self.entries.iter().filter(|entry| entry.tally.is_some()).count();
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
        let nothing = match self.activity() {
            _ if self.entries.is_empty() => "No NIR has been read yet.",
            Some(_)
                if self
                    .entries
                    .iter()
                    .enumerate()
                    .any(|(id, entry)| self.filter.has_to_read(id, entry)) =>
            {
                "Nothing so far."
            }
            _ => "No name, code or declaration has that.",
        };
        self.table.draw(canvas, &self.entries, &self.filter, nothing);
        self.preview.draw(canvas, &self.entries);
    }

    /// The totals of two builds, and what is wrong with the log.
    fn remarks(&self, width: u16) -> Vec<String> {
        let remarks = Vec::from_iter(self.totals().into_iter().chain(self.logs.notices()));
        wrap_plain(&remarks.join("\n"), width.saturating_sub(2).into())
    }

    fn totals(&self) -> Option<String> {
        let lineup = self.lineup.as_ref()?;
        let contrasts = || {
            self.entries.iter().enumerate().filter_map(|(id, entry)| Some((id, entry.contrast()?)))
        };
        let (totals, compared) = (lineup.totals(contrasts()), contrasts().count());
        let so_far =
            if self.entries.iter().all(|entry| entry.standing.is_some()) { "" } else { " so far" };
        let mut text = match self.entries.iter().filter(|entry| Entry::differs(entry)).count() {
            0 => format!(
                "The code is the same at every step of {}{so_far}.",
                counted(compared, "shader")
            ),
            count => format!(
                "{count} of {compared} differ{so_far}. Helped: {}, hurt: {}. Instructions: {}. In those affected: {}.",
                totals.helped,
                totals.hurt,
                development(totals.all),
                development(totals.affected)
            ),
        };
        if !lineup.lost.is_empty() {
            text += &format!(" Only in the first log: {}.", counted(lineup.lost.len(), "shader"));
        }
        Some(text)
    }

    /// The most urgent errand, and how far through the shaders it is.
    pub fn activity(&self) -> Option<Activity> {
        let (_, &(label, left)) = self.errands.first_key_value()?;
        let (total, done) = (self.entries.len(), self.entries.len().saturating_sub(left));
        Some(Activity {
            label: format!("{label} {done}/{total}"),
            fraction: Some(done as f64 / total.max(1) as f64),
        })
    }

    pub fn hints(&self, can_close: bool) -> Hints {
        let open = self.preview.chosen_step().map_or("open".into(), |step| {
            format!("open at {}", step.split(' ').next().unwrap_or_default())
        });
        let (is_typing, is_filtered) = (self.filter.is_typing, !self.filter.is_empty());
        let is_working = self.is_bisecting || !self.errands.is_empty() && !can_close;
        let cancel = match (is_typing || is_filtered, is_working) {
            (true, _) => "clear",
            (_, true) => "stop",
            _ => "back",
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
            (Action::Fold, "driver's own", !is_typing && self.table.has_own()),
            (Action::Quit, "quit", !is_typing),
        ])
    }
}

/// The keys and markers of this screen.
pub fn help(config: &Config) -> Vec<Group> {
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
    groups.push(Group { title: "Markers", entries });
    groups
}
