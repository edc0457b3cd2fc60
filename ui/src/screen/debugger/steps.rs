//! The pass list.

use super::session::Session;
use crate::screen::marks::{self, CYCLE, step_state, telling};
use crate::screen::widgets::{Canvas, Scroll, Target};
use crate::settings::{Action, FAINT, Theme};
use nirscope_core::stepper::{State, StepId};
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::Span;

/// Below this width, no name keeps its `nir_opt_` or `nir_`, whether it would fit or not.
const ROOMY: u16 = 40;

/// The least that is shown of a name before its counts give way.
const NAME: usize = 22;

#[derive(Default)]
pub struct PassList {
    /// With its border. Empty while the list is hidden.
    pub area: Rect,
    entries: Vec<Entry>,
    scroll: Scroll,
}

enum Entry {
    /// With its position among all steps.
    Step(StepId, usize),
    Hidden(usize),
    Round(usize),
    /// A step that only the first of two runs has.
    Theirs(StepId),
}

fn entries(session: &Session, all: bool, is_roomy: bool) -> Vec<Entry> {
    let (mut entries, mut last_round) = (Vec::new(), None);
    for (position, step) in session.timeline.steps().enumerate() {
        if all || session.is_listed(step) {
            let round = session.timeline.summary(step).round;
            entries.extend(round.filter(|&n| n > 1 && round != last_round).map(Entry::Round));
            entries.push(Entry::Step(step, position));
            last_round = round;
        } else if let Some(Entry::Hidden(count)) = entries.last_mut() {
            *count += 1;
        } else if is_roomy {
            entries.push(Entry::Hidden(1));
        }
        if let Some(rival) = session.rival.as_ref().filter(|_| step.ran == 0) {
            let start = rival.extra.partition_point(|&(here, _)| here < step.recorded);
            let extra = rival.extra[start..].iter().take_while(|(here, _)| *here == step.recorded);
            let extra = extra.map(|&(_, there)| StepId::recorded(there));
            let listed = extra.filter(|&there| all || !rival.timeline.summary(there).is_quiet);
            entries.extend(listed.map(Entry::Theirs));
        }
    }
    entries
}

impl PassList {
    pub fn fit(&mut self, area: Rect, session: &Session, all: bool) {
        let height = area.height.saturating_sub(2);
        (self.area, self.entries) = (area, entries(session, all, height > 30));
        let is_current =
            |entry: &Entry| matches!(entry, Entry::Step(step, _) if *step == session.step());
        self.scroll.cursor = self.entries.iter().position(is_current).unwrap_or(0);
        self.scroll.fit(self.entries.len(), height.into());
    }

    pub fn draw(&self, canvas: &mut Canvas, session: &Session) {
        let area = self.area.inner(Margin::new(1, 1));
        let listed = self.entries.iter().filter(|entry| matches!(entry, Entry::Step(..))).count();
        let hidden = session.timeline.steps().count() - listed;
        let note = Span::styled(format!("{hidden} hidden "), FAINT);
        canvas.title(area, "Passes", Vec::from_iter((hidden > 0).then_some(note)).as_slice());
        canvas.target(
            Rect { y: area.y.saturating_sub(1), height: 1, ..area },
            Target::Action(Action::AllSteps),
        );
        let last = session.timeline.steps().next_back().unwrap_or(session.step());
        let digits = last.recorded.max(last.ran).to_string().len();
        let sizes = session.timeline.steps().filter_map(|step| session.timeline.sizes(step));
        let size_digits = sizes.map(|[_, after]| after).max().unwrap_or(0).to_string().len();
        for (row, entry) in area.rows().zip(&self.entries[self.scroll.visible()]) {
            let note = |text: String| [Span::styled(format!("  {:digits$}{text}", ""), FAINT)];
            match *entry {
                Entry::Step(id, position) => {
                    step(canvas, row, session, id, [digits, size_digits]);
                    canvas.target(row, Target::Step(position));
                }
                Entry::Round(round) => canvas.line(row, &note(format!("↻ round {round}"))),
                Entry::Theirs(there) => {
                    let name =
                        session.rival.as_ref().map_or("", |r| r.timeline.summary(there).name);
                    let free = canvas.right(row, &[Span::styled(" 1st run", canvas.theme.bad())]);
                    canvas.line(
                        free,
                        &note(telling(name, usize::from(free.width).saturating_sub(digits + 2))),
                    );
                }
                Entry::Hidden(count) => {
                    canvas.line(row, &note(format!("⋯ {count} with no change")));
                    canvas.target(row, Target::Action(Action::AllSteps));
                }
            }
        }
    }
}

/// The digits are those of the longest number, and of the largest size.
fn step(
    canvas: &mut Canvas,
    row: Rect,
    session: &Session,
    step: StepId,
    [digits, size_digits]: [usize; 2],
) {
    let (theme, summary) = (canvas.theme, session.timeline.summary(step));
    let is_log = session.timeline.recording().steps().len() > 1;
    let number = match step.ran {
        0 => Span::styled(format!("{:>digits$} ", step.recorded), FAINT),
        _ if is_log => Span::styled(format!("{:>digits$} ", "└"), theme.accent()),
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
    let name = if row.width < ROOMY {
        summary.name.trim_start_matches("nir_").trim_start_matches("opt_")
    } else {
        summary.name
    };
    let name_width = telling(name, NAME).chars().count();
    let room = usize::from(row.width)
        .saturating_sub(digits + 2 + size.width() + verdict.len() + name_width);
    if let State::Changed(changes) = summary.state
        && state.len() > 1
        && !summary.has_errors
        && state.iter().map(Span::width).sum::<usize>() > room
    {
        state = vec![Span::styled(format!(" ±{}", changes.code()), theme.warning())];
    }
    let free = canvas
        .right(row, &[distinctions(session, step, theme), state, vec![size], verdict].concat());
    let is_current = step == session.step();
    let pointer = Span::styled(if is_current { "▶" } else { " " }, theme.key());
    let name = telling(name, usize::from(free.width).saturating_sub(digits + 2));
    canvas.line(free, &[pointer, number, Span::styled(name, style)]);
    if is_current {
        canvas.buffer.set_style(row, theme.selected().not_dim());
    }
}

fn verdict(session: &Session, step: StepId, theme: Theme) -> Vec<Span<'static>> {
    let Some(judged) = session.timeline.judged(step) else { return Vec::new() };
    vec![" ".into(), marks::verdict(&judged.judgement.verdict, theme)]
}

/// What sets a step apart from the others.
fn distinctions(session: &Session, step: StepId, theme: Theme) -> Vec<Span<'static>> {
    let has_fault = session.timeline.invocation(step).is_some_and(|i| i.faults().next().is_some());
    let is_cycle = session.timeline.recurrence(step).is_some_and(|recurrence| recurrence.times > 1);
    let marks = [
        (is_cycle, CYCLE, theme.warning().bold()),
        (session.mark == Some(step), "◆", theme.key()),
        (session.is_divergence(step), "≠", theme.bad().bold()),
        (has_fault, "fault", theme.bad()),
    ];
    marks
        .into_iter()
        .filter(|mark| mark.0)
        .map(|(_, text, style)| Span::styled(format!(" {text}"), style))
        .collect()
}
