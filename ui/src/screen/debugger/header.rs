//! The top lines, which say where the user is and what the step did.

use super::code::CodePane;
use super::session::Session;
use crate::screen::logs::{Logs, file_name};
use crate::screen::marks::{CYCLE, ERROR, REFUSAL, counts};
use crate::screen::widgets::{Canvas, MouseTarget};
use crate::settings::{Action, BOLD, FAINT};
use nirscope_core::print::counted;
use nirscope_core::stepper::{Basis, Comparison};
use ratatui::layout::Rect;
use ratatui::text::Span;

pub fn draw(canvas: &mut Canvas, area: Rect, logs: &Logs, session: &Session, shown: &Comparison) {
    let theme = canvas.theme;
    let step = session.step();
    let mut right = vec![Span::styled("  step ", FAINT), Span::styled(session.title(step), BOLD)];
    let shader = session.timeline.recording().shader();
    if shader.lacks_passes() {
        let caveat =
            if step.ran == 0 { " (Mesa gave only dumps)" } else { " (nirscope's own pass)" };
        right.push(Span::styled(caveat, theme.warning()));
    }
    if let Some(round) = session.timeline.summary(step).round {
        right.push(Span::styled(format!(" round {round}"), FAINT));
    }
    if let Some(made) = shown.position.rewrites {
        right.push(Span::styled(format!(" rewrite {made}/{}", shown.rewrites), theme.key()));
    }
    right.push(" ".into());
    right.extend(counts(shown.counts, theme));
    if shown.refusals > 0 {
        right.push(Span::styled(format!(" {REFUSAL}{}", shown.refusals), theme.refusal()));
    }
    if !shown.faults.is_empty() {
        let errors = counted(shown.faults.len(), "error");
        right.push(Span::styled(format!(" {ERROR} {errors}"), theme.bad()));
    }
    right.push(" ".into());
    let free = canvas.right(area, &right);
    let garbled = if logs.file.log().is_garbled() { " (garbled)" } else { "" };
    let left = [
        Span::styled(format!(" {}", file_name(logs.file.name())), theme.key()),
        Span::styled(garbled, theme.bad()),
        Span::styled(" › ", FAINT),
        shader.title().into(),
    ];
    canvas.line(free, &left);
    canvas.target(free, MouseTarget::Action(Action::Shaders));
}

pub fn draw_digest(canvas: &mut Canvas, area: Rect, session: &Session, code: &CodePane) {
    let mut spans = vec![" ".into()];
    let shown = &code.comparison;
    let theme = canvas.theme;
    if matches!(shown.basis, Basis::Apart) {
        spans.push(Span::styled("between the two: ", FAINT));
    } else if let Some(recurrence) = session.timeline.recurrence(shown.position.step)
        && shown.position.rewrites.is_none()
    {
        let since = session.number(recurrence.since);
        let style = if recurrence.times > 1 { theme.warning().bold() } else { FAINT };
        spans.push(Span::styled(format!("{CYCLE} back to the code of step {since}; "), style));
    }
    spans.push(code.digest.as_str().into());
    canvas.line(area, &spans);
}
