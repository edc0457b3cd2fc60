//! The pass list.

use super::session::Session;
use crate::screen::marks::{self, CYCLE, abbreviated, step_state};
use crate::screen::widgets::{Canvas, MouseTarget, Scroll};
use crate::settings::{Action, FAINT, Theme};
use nirscope_core::stepper::{State, StepId};
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::Span;

/// Below this width, no name keeps its `nir_opt_` or `nir_`, whether it would fit or not.
const FULL_NAME_WIDTH: u16 = 40;

/// The width that a name keeps before its counts are summed up to make room.
const MIN_NAME_WIDTH: usize = 22;

#[derive(Default)]
pub struct PassList {
    /// With its border. Empty while the list is hidden.
    pub area: Rect,
    rows: Vec<PassRow>,
    scroll: Scroll,
}

enum PassRow {
    /// A step, with its index among all steps.
    Step(StepId, usize),
    /// Stands for this many steps that changed nothing.
    Hidden(usize),
    /// The start of this round of a repeat.
    Round(usize),
    /// A step that only the first of two runs has.
    BaselineOnly(StepId),
}

/// The widths of the columns of numbers.
#[derive(Clone, Copy)]
struct Digits {
    number: usize,
    size: usize,
}

fn rows(session: &Session, lists_all: bool, counts_hidden: bool) -> Vec<PassRow> {
    let mut rows = Vec::new();
    let mut last_round = None;
    for (index, step) in session.timeline.steps().enumerate() {
        if lists_all || session.is_listed(step) {
            let round = session.timeline.summary(step).round;
            if round != last_round
                && let Some(number @ 2..) = round
            {
                rows.push(PassRow::Round(number));
            }
            rows.push(PassRow::Step(step, index));
            last_round = round;
        } else if let Some(PassRow::Hidden(count)) = rows.last_mut() {
            *count += 1;
        } else if counts_hidden {
            rows.push(PassRow::Hidden(1));
        }
        if step.ran == 0
            && let Some(baseline) = &session.baseline
        {
            let start = baseline.extra.partition_point(|extra| extra.follows < step.recorded);
            let extras = baseline.extra[start..].iter();
            for extra in extras.take_while(|extra| extra.follows == step.recorded) {
                let extra = StepId::recorded(extra.step);
                if lists_all || !baseline.timeline.summary(extra).is_quiet {
                    rows.push(PassRow::BaselineOnly(extra));
                }
            }
        }
    }
    rows
}

impl PassList {
    pub fn fit(&mut self, area: Rect, session: &Session, lists_all: bool) {
        let height = area.height.saturating_sub(2);
        let counts_hidden = height > 30;
        self.area = area;
        self.rows = rows(session, lists_all, counts_hidden);
        let is_current =
            |row: &PassRow| matches!(row, PassRow::Step(step, _) if *step == session.step());
        self.scroll.cursor = self.rows.iter().position(is_current).unwrap_or(0);
        self.scroll.fit(self.rows.len(), height.into());
    }

    pub fn draw(&self, canvas: &mut Canvas, session: &Session) {
        let inside = self.area.inner(Margin::new(1, 1));
        let listed = self.rows.iter().filter(|row| matches!(row, PassRow::Step(..))).count();
        let hidden = session.timeline.steps().count() - listed;
        let note = if hidden > 0 { format!("{hidden} hidden ") } else { String::new() };
        canvas.title(inside, "Passes", &[Span::styled(note, FAINT)]);
        let border = Rect { y: inside.y.saturating_sub(1), height: 1, ..inside };
        canvas.target(border, MouseTarget::Action(Action::AllSteps));

        let last = session.timeline.steps().next_back().unwrap_or(session.step());
        let sizes = session.timeline.steps().filter_map(|step| session.timeline.sizes(step));
        let digits = Digits {
            number: last.recorded.max(last.ran).to_string().len(),
            size: sizes.map(|[_, after]| after).max().unwrap_or(0).to_string().len(),
        };
        let indent = digits.number + 2;
        let note = |text: String| [Span::styled(format!("{:indent$}{text}", ""), FAINT)];
        for (area, row) in inside.rows().zip(&self.rows[self.scroll.visible()]) {
            match *row {
                PassRow::Step(step, index) => {
                    draw_step(canvas, area, session, step, digits);
                    canvas.target(area, MouseTarget::Step(index));
                }
                PassRow::Round(round) => canvas.line(area, &note(format!("↻ round {round}"))),
                PassRow::BaselineOnly(step) => {
                    let baseline = session.baseline.as_ref();
                    let name = baseline.map_or("", |baseline| baseline.timeline.summary(step).name);
                    let free = canvas.right(area, &[Span::styled(" 1st run", canvas.theme.bad())]);
                    let name = abbreviated(name, usize::from(free.width).saturating_sub(indent));
                    canvas.line(free, &note(name));
                }
                PassRow::Hidden(count) => {
                    canvas.line(area, &note(format!("⋯ {count} with no change")));
                    canvas.target(area, MouseTarget::Action(Action::AllSteps));
                }
            }
        }
    }
}

fn draw_step(canvas: &mut Canvas, row: Rect, session: &Session, step: StepId, digits: Digits) {
    let Digits { number: digits, size: size_digits } = digits;
    let theme = canvas.theme;
    let summary = session.timeline.summary(step);
    let number = match step.ran {
        0 => Span::styled(format!("{:>digits$} ", step.recorded), FAINT),
        _ if session.is_log() => Span::styled(format!("{:>digits$} ", "└"), theme.accent()),
        ran => Span::styled(format!("{ran:>digits$} "), FAINT),
    };
    let style = match summary.state {
        State::Skipped => FAINT.crossed_out(),
        State::Unchanged => FAINT,
        _ => Style::new(),
    };
    let mut state = step_state(&summary, theme);
    let verdict = verdict(session, step, theme);
    let size = match session.timeline.sizes(step) {
        Some([before, after]) => Span::styled(
            format!(" {after:size_digits$}"),
            if after == before { FAINT } else { Style::new() },
        ),
        None => " ".repeat(size_digits + 1).into(),
    };
    let name = if row.width < FULL_NAME_WIDTH {
        summary.name.trim_start_matches("nir_").trim_start_matches("opt_")
    } else {
        summary.name
    };
    let name_width = abbreviated(name, MIN_NAME_WIDTH).chars().count();
    let room = usize::from(row.width)
        .saturating_sub(digits + 2 + size.width() + verdict.len() + name_width);
    if let State::Changed(changes) = summary.state
        && state.len() > 1
        && !summary.has_errors
        && state.iter().map(Span::width).sum::<usize>() > room
    {
        state = vec![Span::styled(format!(" ±{}", changes.code()), theme.warning())];
    }
    let right = [badges(session, step, theme), state, vec![size], verdict].concat();
    let free = canvas.right(row, &right);
    let is_current = step == session.step();
    let pointer = Span::styled(if is_current { "▶" } else { " " }, theme.key());
    let name = abbreviated(name, usize::from(free.width).saturating_sub(digits + 2));
    canvas.line(free, &[pointer, number, Span::styled(name, style)]);
    if is_current {
        canvas.buffer.set_style(row, theme.selected().not_dim());
    }
}

fn verdict(session: &Session, step: StepId, theme: Theme) -> Vec<Span<'static>> {
    let Some(judged) = session.timeline.judged(step) else { return Vec::new() };
    vec![" ".into(), marks::verdict(&judged.judgement.verdict, theme)]
}

/// The signs for a cycle of passes, the mark, the divergence from the baseline, and a fault.
fn badges(session: &Session, step: StepId, theme: Theme) -> Vec<Span<'static>> {
    let timeline = &session.timeline;
    let mut badges = Vec::new();
    if timeline.recurrence(step).is_some_and(|recurrence| recurrence.times > 1) {
        badges.push(Span::styled(format!(" {CYCLE}"), theme.warning().bold()));
    }
    if session.mark == Some(step) {
        badges.push(Span::styled(" ◆", theme.key()));
    }
    if session.is_divergence(step) {
        badges.push(Span::styled(" ≠", theme.bad().bold()));
    }
    if timeline.invocation(step).is_some_and(|invocation| invocation.faults().next().is_some()) {
        badges.push(Span::styled(" fault", theme.bad()));
    }
    badges
}
