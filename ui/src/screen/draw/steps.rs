//! The pass list.

use super::canvas::{Canvas, Target, counts};
use super::code::ERROR;
use crate::screen::Action;
use crate::screen::overlay::scrolled;
use crate::screen::session::Session;
use crate::screen::theme::{FAINT, Theme};
use nirscope_core::bisect::Verdict;
use nirscope_core::stepper::{State, StepId, Summary};
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;

/// Below this width, `nir_opt_` and the like give way to the rest of a name.
const ROOMY: u16 = 40;

pub const SAME: &str = "✓";
pub const DIFFERS: &str = "‼";
pub const UNKNOWN: &str = "?";

#[derive(PartialEq)]
enum Entry {
    Step(StepId),
    Hidden(usize),
    Round(usize),
    /// A step that only the first of two runs has.
    Theirs(StepId),
}

fn entries(session: &Session, all: bool, is_roomy: bool) -> Vec<Entry> {
    let (mut entries, mut last_round) = (Vec::new(), None);
    for step in session.timeline.steps() {
        if all || session.is_listed(step) {
            let round = session.timeline.summary(step).round;
            entries.extend(round.filter(|&n| n > 1 && round != last_round).map(Entry::Round));
            entries.push(Entry::Step(step));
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

pub fn draw(canvas: &mut Canvas, area: Rect, session: &mut Session, all: bool) {
    let entries = entries(session, all, area.height > 30);
    let listed = entries.iter().filter(|entry| matches!(entry, Entry::Step(_))).count();
    let hidden = session.timeline.steps().count() - listed;
    let note = Span::styled(format!("{hidden} hidden "), FAINT);
    canvas.title(area, "Passes", Vec::from_iter((hidden > 0).then_some(note)).as_slice());
    canvas.target(
        Rect { y: area.y.saturating_sub(1), height: 1, ..area },
        Target::Action(Action::AllSteps),
    );
    let current = entries.iter().position(|entry| *entry == Entry::Step(session.step()));
    let height = area.height.into();
    session.list_top = scrolled(session.list_top, current.unwrap_or(0), entries.len(), height);
    let last = session.timeline.steps().next_back().unwrap_or(session.step());
    let digits = last.recorded.max(last.ran).to_string().len();
    for (row, entry) in area.rows().zip(entries.iter().skip(session.list_top)) {
        let note = |text: String| [Span::styled(format!("  {:digits$}{text}", ""), FAINT)];
        match *entry {
            Entry::Step(id) => step(canvas, row, session, id, digits),
            Entry::Round(round) => canvas.line(row, &note(format!("↻ round {round}"))),
            Entry::Theirs(there) => {
                let name = session.rival.as_ref().map_or("", |r| r.timeline.summary(there).name);
                let free = canvas.right(row, &[Span::styled(" 1st run", canvas.theme.bad())]);
                canvas.line(free, &note(shortened(name, row).into()));
            }
            Entry::Hidden(count) => {
                canvas.line(row, &note(format!("⋯ {count} with no change")));
                canvas.target(row, Target::Action(Action::AllSteps));
            }
        }
    }
}

fn step(canvas: &mut Canvas, row: Rect, session: &Session, step: StepId, digits: usize) {
    let (theme, summary) = (canvas.theme, session.timeline.summary(step));
    let is_log = session.timeline.recording().steps().len() > 1;
    let number = match step.ran {
        0 => Span::styled(format!("{:>digits$} ", step.recorded), FAINT),
        _ if is_log => Span::styled(format!("{:>digits$} ", "└"), theme.accent()),
        ran => Span::styled(format!("{ran:>digits$} "), FAINT),
    };
    let name = shortened(summary.name, row);
    let style = match summary.state {
        State::Skipped => FAINT.crossed_out(),
        State::Unchanged => FAINT,
        _ => Style::new(),
    };
    let mut state = step_state(&summary, theme);
    let verdict = verdict(session, step, theme);
    let room =
        usize::from(row.width).saturating_sub(digits + 2 + verdict.len() + name.len().min(16));
    if let State::Changed(changes) = summary.state
        && state.len() > 1
        && !summary.has_errors
        && state.iter().map(Span::width).sum::<usize>() > room
    {
        state = vec![Span::styled(format!(" ±{}", changes.code()), theme.warning())];
    }
    let free = canvas.right(row, &[marks(session, step, theme), state, verdict].concat());
    let is_current = step == session.step();
    let pointer = Span::styled(if is_current { "▶" } else { " " }, theme.key());
    canvas.line(free, &[pointer, number, Span::styled(name, style)]);
    if is_current {
        canvas.buffer.set_style(row, theme.selected().not_dim());
    }
    canvas.target(row, Target::Step(step));
}

fn shortened(name: &str, row: Rect) -> &str {
    let bare = name.split_once("nir_").map(|(_, rest)| rest.trim_start_matches("opt_"));
    bare.filter(|_| row.width < ROOMY).unwrap_or(name)
}

fn verdict(session: &Session, step: StepId, theme: Theme) -> Vec<Span<'static>> {
    let mark = match session.timeline.verdict(step).as_deref() {
        None => return Vec::new(),
        Some(Verdict::SameCode | Verdict::Same(_)) => Span::styled(SAME, theme.good()),
        Some(Verdict::Differs(_)) => Span::styled(DIFFERS, theme.bad().bold().reversed()),
        Some(Verdict::Unknown(_)) => Span::styled(UNKNOWN, theme.warning()),
    };
    vec![" ".into(), mark]
}

/// What sets a step apart from the others.
fn marks(session: &Session, step: StepId, theme: Theme) -> Vec<Span<'static>> {
    let has_fault = session.timeline.invocation(step).is_some_and(|i| i.faults().next().is_some());
    let marks = [
        (session.mark == Some(step), " ◆", theme.key()),
        (session.is_divergence(step), " ≠", theme.bad().bold()),
        (has_fault, " fault", theme.bad()),
    ];
    marks
        .into_iter()
        .filter(|mark| mark.0)
        .map(|(_, text, style)| Span::styled(text, style))
        .collect()
}

/// A step's change counts, or why it has none.
pub fn step_state(summary: &Summary, theme: Theme) -> Vec<Span<'static>> {
    let faint = |text| vec![Span::styled(text, FAINT)];
    let state = match summary.state {
        State::Changed(changes) if changes.code() > 0 => counts(changes, theme),
        State::Changed(_) => faint(" decl"),
        State::Skipped => faint(" off"),
        State::Unchanged => faint(" ="),
        State::Start | State::Unknown => Vec::new(),
    };
    let error = summary.has_errors.then(|| Span::styled(format!(" {ERROR}"), theme.bad().bold()));
    error.into_iter().chain(state).collect()
}
