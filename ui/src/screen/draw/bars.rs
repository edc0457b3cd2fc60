//! The top line, which says where the user is, and the bottom line, which says what to do next.

use super::canvas::{Canvas, Target, cells, counts, wrap_plain};
use super::code::{ERROR, REFUSAL};
use crate::screen::jobs::Lane;
use crate::screen::opening::Document;
use crate::screen::overlay::{Overlay, Page, Subject};
use crate::screen::reasons::{Paragraph, chosen};
use crate::screen::session::Session;
use crate::screen::theme::{BOLD, FAINT};
use crate::screen::{Action, App};
use nirscope_core::print::counted;
use ratatui::layout::Rect;
use ratatui::text::Span;
use ratatui::widgets::{Clear, Widget};
use std::path::Path;

pub fn file_name(path: &str) -> &str {
    Path::new(path).file_name().and_then(|name| name.to_str()).unwrap_or(path)
}

pub fn header(canvas: &mut Canvas, area: Rect, document: &Document, session: &Session) {
    let (theme, step) = (canvas.theme, session.step());
    let mut right = vec![Span::styled("  step ", FAINT), Span::styled(session.title(step), BOLD)];
    let round = session.timeline.summary(step).round;
    right.extend(round.map(|round| Span::styled(format!(" round {round}"), FAINT)));
    if let Some(shown) = session.panes.as_ref().map(|panes| &panes.comparison) {
        right.extend(
            shown.position.rewrites.map(|made| {
                Span::styled(format!(" rewrite {made}/{}", shown.rewrites), theme.key())
            }),
        );
        right.push(" ".into());
        right.extend(counts(shown.counts, theme));
        let refused = Span::styled(format!(" {REFUSAL}{}", shown.refusals), theme.refusal());
        right.extend((shown.refusals > 0).then_some(refused));
        let errors = format!(" {ERROR} {}", counted(shown.faults.len(), "error"));
        right.extend((!shown.faults.is_empty()).then(|| Span::styled(errors, theme.bad())));
    }
    right.push(" ".into());
    let free = canvas.right(area, &right);
    let garbled = if document.input.log().is_garbled() { " (garbled)" } else { "" };
    let left = [
        Span::styled(format!(" {}", file_name(document.input.name())), theme.key()),
        Span::styled(garbled, theme.bad()),
        Span::styled(" › ", FAINT),
        session.timeline.recording().shader().title().into(),
    ];
    canvas.line(free, &left);
    canvas.target(free, Target::Action(Action::Shaders));
}

pub fn footer(canvas: &mut Canvas, area: Rect, app: &App, reasons: &[Paragraph]) {
    if let Some(message) = &app.message {
        let lines = wrap_plain(&message.text, area.width.saturating_sub(2).into());
        let height = cells(lines.len()).min(area.bottom());
        let area = Rect { y: area.bottom() - height, height, ..area };
        let style = if message.is_complaint { canvas.theme.bad().bold() } else { BOLD };
        Clear.render(area, canvas.buffer);
        for (row, line) in area.rows().zip(lines) {
            canvas.line(row, &[Span::styled(format!(" {line}"), style)]);
        }
        return;
    }
    let free = match progress(app) {
        Some(progress) => canvas.right(area, &[Span::styled(progress, canvas.theme.accent())]),
        None => area,
    };
    canvas.hints(free, &hints(app, reasons));
}

fn progress(app: &App) -> Option<String> {
    const CELLS: usize = 8;
    let scans = app.document.iter().flat_map(Document::inputs);
    let scan = scans.map(|input| input.progress()).find(|scan| !scan.done).map(|scan| {
        let fraction = scan.total.map(|total| scan.bytes as f64 / total.max(1) as f64);
        (format!("reading {:.1} MB", scan.bytes as f64 / 1e6), fraction)
    });
    let job = app.jobs.status().map(|(label, fraction)| (label.into(), fraction));
    let (label, fraction) = scan.or(job)?;
    let bar = fraction.map_or("…".into(), |fraction| {
        let full = ((fraction * CELLS as f64) as usize).min(CELLS);
        format!(" {}{}", "█".repeat(full), "░".repeat(CELLS - full))
    });
    Some(format!(" {label}{bar} "))
}

/// The most useful actions here, in the order in which they give way on a narrow screen.
fn hints(app: &App, reasons: &[Paragraph]) -> Vec<(Action, String)> {
    let owned = |hints: &[(Action, &str, bool)]| {
        hints.iter().filter(|hint| hint.2).map(|hint| (hint.0, hint.1.into())).collect()
    };
    let is_home = app.session.is_none() && app.overlays.len() == 1;
    match (app.overlays.last(), &app.session, app.panes()) {
        (Some(Overlay::Menu(menu)), ..) => {
            let verb = match menu.subject {
                Subject::Passes => "run",
                Subject::Options | Subject::Inputs => "change",
                _ => "open",
            };
            owned(&[
                (Action::Down, "choose", true),
                (Action::Follow, verb, true),
                (Action::NextLink, "write out its options", menu.subject == Subject::Passes),
                (Action::Search, "filter", !menu.typing),
                (Action::Cancel, "close", !is_home),
                (Action::Cancel, "clear the filter", is_home && menu.typing),
                (Action::Help, "help", !menu.typing),
                (Action::Quit, "quit", is_home && !menu.typing),
            ])
        }
        (Some(Overlay::Pager(pager)), ..) => owned(&[
            (Action::Down, "scroll", true),
            (Action::NextStep, "sideways", matches!(pager.page, Page::Listing { .. })),
            (Action::Copy, "copy", matches!(pager.page, Page::Prose(_))),
            (Action::Cancel, "close", true),
        ]),
        (None, Some(session), Some(panes)) => {
            let (shown, link) = (&panes.comparison, chosen(reasons, session.link));
            let is_inside = shown.position.rewrites.is_some();
            let is_ours = session.timeline.invocation(session.step()).is_some();
            let has_candidates = shown.run.as_ref().is_some_and(|run| !run.candidates.is_empty());
            let runs =
                session.rival.as_ref().map(|r| if r.is_shown { "this step" } else { "both runs" });
            let is_in_loop =
                app.values().zip(panes.place()).is_some_and(|(v, at)| v.round(at).is_some());
            let next_page = app.study.as_ref().map(|study| match study.page().ask() {
                Some(_) if !study.is_settled => "skip",
                _ if study.index + 1 == study.lesson.pages.len() => "finish",
                _ => "next page",
            });
            let follow = link.map(|(name, _)| format!("go to {name}")).unwrap_or_default();
            owned(&[
                (Action::NextPage, next_page.unwrap_or_default(), next_page.is_some()),
                (
                    Action::PreviousPage,
                    "back",
                    app.study.as_ref().is_some_and(|study| study.index > 0),
                ),
                (Action::Help, "help", true),
                (Action::Quit, "quit", next_page.is_some()),
                (Action::NextStep, "step", !is_inside && session.timeline.steps().nth(1).is_some()),
                (Action::NextRewrite, "rewrite", is_inside),
                (Action::Cancel, "whole pass", is_inside),
                (Action::OtherRun, runs.unwrap_or_default(), runs.is_some()),
                (Action::Mark, "unmark", session.mark.is_some()),
                (Action::Lens, "next lens", app.view.lens.is_some()),
                (Action::NextMatch, "next match", !app.view.search.is_empty()),
                (Action::Cancel, "stop", app.jobs.is_busy(Lane::Bisect)),
                (Action::Report, "report", session.finding == Some(session.step())),
                (Action::NextRound, "round", is_in_loop),
                (Action::Inputs, "inputs", app.view.shows_values),
                (Action::Down, "line", shown.counts.code() == 0),
                (Action::NextChange, "change", shown.counts.code() > 0),
                (Action::NextRefusal, "refusal", shown.refusals > 0),
                (Action::Problems, "errors", !shown.faults.is_empty()),
                (Action::Follow, &follow, link.is_some()),
                (Action::Back, "back", !session.trail.is_empty()),
                (Action::Candidates, "candidates", has_candidates),
                (Action::Bisect, "bisect", true),
                (Action::History, "history", true),
                (Action::RunPass, "run a pass", true),
                (Action::Options, "options", is_ours),
                (Action::NextRewrite, "inside the pass", !is_inside && shown.rewrites > 1),
                (
                    Action::Values,
                    if app.view.shows_values { "hide values" } else { "values" },
                    true,
                ),
                (Action::Explain, "explain", true),
                (Action::Undo, "undo", !session.undo.is_empty()),
                (Action::Search, "search", true),
                (Action::Lens, "lens", app.view.lens.is_none()),
                (Action::Shaders, "shaders", true),
                (Action::Quit, "quit", next_page.is_none()),
            ])
        }
        _ => owned(&[(Action::Quit, "quit", true)]),
    }
}
