//! The bottom line, which says what has happened or what to do next.

use super::context::{Activity, Message};
use super::widgets::{Canvas, Hints, MouseTarget, Pen, cells};
use crate::settings::{Action, BOLD};
use crate::wrap::wrap_plain;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;
use ratatui::widgets::{Clear, Widget};
use unicode_width::UnicodeWidthStr;

/// The length of the progress bar.
const BAR_WIDTH: usize = 8;

/// Draws a message on the bottom line. A long message grows upwards.
pub fn message(canvas: &mut Canvas, message: &Message) {
    let area = canvas.bottom_line();
    let lines = wrap_plain(&message.text, area.width.saturating_sub(2).into());
    let height = cells(lines.len()).min(area.bottom());
    let area = Rect { y: area.bottom() - height, height, ..area };
    let style = if message.is_error { canvas.theme.bad().bold() } else { BOLD };
    Clear.render(area, canvas.buffer);
    for (row, line) in area.rows().zip(lines) {
        canvas.line(row, &[Span::styled(format!(" {line}"), style)]);
    }
}

fn progress_bar(fraction: f64) -> String {
    let full = ((fraction * BAR_WIDTH as f64) as usize).min(BAR_WIDTH);
    format!(" {}{}", "█".repeat(full), "░".repeat(BAR_WIDTH - full))
}

/// Writes what is under way and how far it is, and as many hints as fit. Each can be clicked.
pub fn hints(canvas: &mut Canvas, hints: &Hints, activity: Option<Activity>) {
    let mut area = canvas.bottom_line();
    if let Some(Activity { label, fraction }) = activity {
        let bar = fraction.map_or("…".into(), progress_bar);
        area =
            canvas.right(area, &[Span::styled(format!(" {label}{bar} "), canvas.theme.accent())]);
    }
    let keys = canvas.keys;
    let mut pen = Pen::new(area);
    for (action, hint) in hints {
        if keys.keys(*action).is_empty() {
            continue;
        }
        // One hint serves both directions of a movement.
        let opposite = match action {
            Action::NextStep => keys.label(Action::PreviousStep),
            Action::NextRewrite => keys.label(Action::PreviousRewrite),
            Action::NextRound => keys.label(Action::PreviousRound),
            Action::Down => keys.label(Action::Up),
            _ => String::new(),
        };
        let key = opposite + &keys.label(*action);
        if key.width() + hint.width() + 2 <= pen.area.width.into() {
            let start = canvas.write(&mut pen, &format!(" {key}"), canvas.theme.key());
            let end = canvas.write(&mut pen, &format!(" {hint} "), Style::new());
            canvas.target(start.union(end), MouseTarget::Action(*action));
        }
    }
}
