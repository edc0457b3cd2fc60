//! The code panes: before and after side by side, or one above the other.

use super::bars::file_name;
use super::canvas::{Canvas, Pen, Target, cells};
use super::steps::DIFFERS;
use crate::screen::View;
use crate::screen::opening::Document;
use crate::screen::panes::{Panes, Place, Shown};
use crate::screen::reasons::{Subject, fold_label};
use crate::screen::session::{Session, title};
use crate::screen::theme::{FAINT, REVERSED};
use crate::screen::values::{abridged, rival_lanes};
use nirscope_core::diff::{Change, Row};
use nirscope_core::interp::Component;
use nirscope_core::print::{Class, Line, Side};
use nirscope_core::stepper::{Basis, Focus, Reading, Timeline, Values};
use ratatui::layout::{Constraint, Layout, Rect, Spacing};
use ratatui::style::Style;
use ratatui::text::Span;

pub const REFUSAL: &str = "◇";
pub const ERROR: &str = "✗";

/// Where values line up, if their code leaves room.
const VALUE_COLUMN: u16 = 56;

/// What is the same for every line of a frame.
struct Painter<'a> {
    panes: &'a Panes,
    /// The highlighted value on each side.
    values: [Option<Line>; 2],
    focus: Option<&'a (Place, Focus)>,
    results: Option<&'a Values>,
    /// The first wrong value.
    culprit: Option<Place>,
    /// The names of the lines that a lesson points at, each with its sign.
    signs: &'a [(&'a str, String)],
    /// In lower case.
    search: String,
}

/// What is said about a line beside its code.
#[derive(Default)]
struct Decoration {
    tag: Option<Span<'static>>,
    is_dimmed: bool,
}

pub fn draw(
    canvas: &mut Canvas,
    area: Rect,
    document: &Document,
    session: &Session,
    view: &View,
    subject: Option<&Subject>,
    signs: &[(&str, String)],
) {
    let Some(panes) = &session.panes else {
        canvas.frame(area);
        return;
    };
    let mut values = [None; 2];
    if let Some((side, line)) = subject.and_then(|subject| subject.value(panes)) {
        values[side as usize] = Some(line);
        values[side.other() as usize] = panes.comparison.diff.counterpart(side, line);
    }
    let (focus, search) = (session.focus.as_ref(), view.search.to_ascii_lowercase());
    let results =
        session.values.as_ref().filter(|_| view.shows_values).and_then(|v| v.as_ref().ok());
    let culprit = session.culprit().map(|(place, _)| place);
    let painter = Painter { panes, values, focus, results, culprit, signs, search };
    let [before, after] = titles(document, session);
    if panes.shape.split {
        let halves = Layout::horizontal([Constraint::Fill(1); 2]).spacing(Spacing::Overlap(1));
        let insides = halves.areas::<2>(area).map(|half| canvas.frame(half));
        for (inside, (side, (name, note))) in
            insides.into_iter().zip([(Side::Before, before), (Side::After, after)])
        {
            canvas.title(inside, &name, &[Span::styled(note, FAINT)]);
            painter.pane(canvas, inside, Some(side));
        }
    } else {
        let inside = canvas.frame(area);
        let name = match &panes.comparison.basis {
            Basis::Start => "Shader".into(),
            Basis::Apart if panes.comparison.counts.code() == 0 => {
                format!("The same code in {} and {}", before.0, after.0)
            }
            _ if panes.comparison.counts == Default::default() => "No change".into(),
            _ => format!("{} → {}", before.0, after.0),
        };
        canvas.title(inside, &name, &[Span::styled(after.1, FAINT)]);
        painter.pane(canvas, inside, None);
    }
}

/// The name of each side, and where in the input it comes from.
fn titles(document: &Document, session: &Session) -> [(String, String); 2] {
    let (timeline, step) = (&session.timeline, session.step());
    let line = |timeline: &Timeline, step| {
        let snapshot = timeline.snapshot(step).filter(|_| timeline.recording().steps().len() > 1);
        snapshot.map_or(String::new(), |snapshot| format!("line {} ", snapshot.line))
    };
    let after = line(timeline, step);
    match (session.base(), &document.baseline) {
        (Some((_, mark)), _) if session.mark == Some(mark) => [
            (format!("◆ {}", session.title(mark)), line(timeline, mark)),
            (session.title(step), after),
        ],
        (Some((other, there)), Some(baseline)) => [
            (
                file_name(baseline.name()).into(),
                format!("{}, {}", title(other, there), line(other, there)),
            ),
            (file_name(document.input.name()).into(), after),
        ],
        _ => {
            let previous = session.panes.as_ref().and_then(|panes| panes.comparison.previous);
            let before = previous.map(|previous| line(timeline, previous));
            [("Before".into(), before.unwrap_or_default()), ("After".into(), after)]
        }
    }
}

impl Painter<'_> {
    fn pane(&self, canvas: &mut Canvas, area: Rect, only: Option<Side>) {
        let (panes, theme) = (self.panes, canvas.theme);
        for (cells, (index, shown)) in
            area.rows().zip(panes.shown.iter().enumerate().skip(panes.top))
        {
            let (mut pen, is_cursor) = (Pen::new(cells), index == panes.cursor);
            let place = panes.place_at(index, only.unwrap_or(panes.side));
            let side = place.map_or(Side::After, |(side, _)| side);
            canvas.target(cells, Target::Code { index, side, token: None });
            canvas.write(&mut pen, if is_cursor { "▶" } else { " " }, theme.key());
            match (shown, place) {
                (Shown::Fold(rows), _) => {
                    let label = format!("  ⋯ {}", fold_label(&panes.rows()[rows.clone()]));
                    canvas.write(&mut pen, &label, FAINT);
                }
                (&Shown::Row(row, half), Some(place)) if only.is_none_or(|only| only == side) => {
                    let row = &panes.rows()[row];
                    // In one pane, a line that stayed reads as it does now.
                    let later = row.after.filter(|_| only.is_none() && half.is_none());
                    let place = later.map_or(place, |line| (Side::After, line));
                    canvas.target(cells, Target::Code { index, side: place.0, token: None });
                    canvas.buffer.set_style(cells, theme.row(row.change));
                    self.gutter(canvas, &mut pen, row, place, half);
                    self.code(canvas, &mut pen, index, row, place);
                    let is_alone = only.is_none() && half.is_none();
                    self.result(canvas, cells, pen.area.x, place, is_alone);
                }
                _ => {}
            }
            if is_cursor {
                canvas.buffer.set_style(cells, theme.selected());
            }
        }
        self.scrollbar(canvas, area);
    }

    fn gutter(
        &self,
        canvas: &mut Canvas,
        pen: &mut Pen,
        row: &Row,
        place: Place,
        half: Option<Side>,
    ) {
        let (theme, comparison) = (canvas.theme, &self.panes.comparison);
        let marker = match half {
            Some(Side::Before) => Change::Removed,
            Some(Side::After) => Change::Added,
            None => row.change,
        };
        canvas.write(pen, &marker.marker().to_string(), theme.change(row.change).bold());
        let (sign, style) = match () {
            () if place.0 == Side::After && comparison.has_error(row) => {
                (ERROR, theme.bad().bold())
            }
            () if self.culprit == Some(place) => (DIFFERS, theme.bad().bold()),
            () if comparison.is_refused(row) => (REFUSAL, theme.refusal().bold()),
            () => (" ", Style::new()),
        };
        canvas.write(pen, sign, style);
        if !self.signs.is_empty() {
            let name = comparison.name(place);
            let sign = self.signs.iter().find(|sign| Some(sign.0) == name.as_deref());
            canvas.write(pen, &format!("{:2}", sign.map_or("", |sign| &sign.1)), theme.key());
        }
    }

    fn decoration(&self, canvas: &Canvas, (side, line): Place) -> Decoration {
        let Some(((focused, _), focus)) = self.focus else { return Decoration::default() };
        let diff = &self.panes.comparison.diff;
        let there = if side == *focused { Some(line) } else { diff.counterpart(side, line) };
        let relation = there.and_then(|line| focus.relation(line));
        let tag = format!("{:>5} ", relation.map_or("", |relation| relation.tag()));
        Decoration {
            tag: Some(Span::styled(tag, canvas.theme.accent())),
            is_dimmed: !relation.is_some_and(|relation| relation.stands_out()),
        }
    }

    fn code(&self, canvas: &mut Canvas, pen: &mut Pen, index: usize, row: &Row, place: Place) {
        let ((side, line), diff, theme) = (place, &self.panes.comparison.diff, canvas.theme);
        let Decoration { tag, is_dimmed } = self.decoration(canvas, place);
        let is_dimmed = is_dimmed
            || self.results.and_then(|results| results.reading(place)) == Some(Reading::NotRun);
        canvas.spans(pen, tag.as_slice());
        pen.skip = self.panes.column;
        let printer = diff.printer(side);
        let depth = printer.depth(line).saturating_sub(matches!(line, Line::Code(..)).into());
        canvas.write(pen, &"  ".repeat(depth), Style::new());
        let tokens = printer.tokens(line);
        let marks = if diff.is_changed(side, line) { diff.marks(side, line) } else { Vec::new() };
        let text: String = tokens.iter().map(|token| token.text.to_ascii_lowercase()).collect();
        let found = text.match_indices(&self.search).filter(|_| !self.search.is_empty());
        let found: Vec<_> = found.map(|(start, found)| start..start + found.len()).collect();
        let mut end = 0;
        for (position, token) in tokens.into_iter().enumerate() {
            let start = end;
            end += token.text.len();
            let mut style = match row.change {
                _ if marks.get(position) == Some(&true) => theme.marked(),
                _ if is_dimmed => FAINT,
                Change::Same | Change::Changed => theme.syntax(token.class),
                change => theme.syntax(token.class).patch(theme.change(change)).not_dim(),
            };
            if let (Class::Def(id) | Class::Use(id), Line::Code(function, _)) = (token.class, line)
                && self.values[side as usize] == Some(Line::of_instr(function, id))
            {
                style = style.not_dim().patch(REVERSED);
            }
            if found.iter().any(|found| found.start < end && start < found.end) {
                style = theme.warning().patch(REVERSED);
            }
            let cells = canvas.write(pen, &token.text, style);
            if token.class != Class::Plain && !cells.is_empty() {
                canvas.target(cells, Target::Code { index, side, token: Some(position) });
            }
        }
        canvas.finish(pen);
    }

    /// Writes what a line computed after its code, and over the code's end if there is no room.
    fn result(&self, canvas: &mut Canvas, row: Rect, code_end: u16, place: Place, is_alone: bool) {
        let (Some(results), theme) = (self.results, canvas.theme) else { return };
        let rival = rival_lanes(results, &self.panes.comparison, place);
        let list =
            |lanes: &[Component]| abridged(lanes, usize::from(row.width / 2).saturating_sub(3));
        let (text, style) = match (results.reading(place), rival) {
            (Some(Reading::Ran(lanes)), _) if lanes.is_empty() => return,
            (Some(Reading::Ran(lanes)), None) => (format!("▹ {}", list(&lanes)), theme.good()),
            (Some(Reading::Ran(lanes)), Some(old)) if is_alone && lanes.len() == 1 => {
                (format!("≠ {} → {}", list(&old), lanes[0]), theme.bad().bold())
            }
            (Some(Reading::Ran(lanes)), Some(_)) => {
                (format!("≠ {}", list(&lanes)), theme.bad().bold())
            }
            (Some(Reading::NotRun), _) => ("▹ not run".into(), FAINT),
            (Some(Reading::Unknown), _) => ("▹ ?".into(), FAINT),
            (None, _) => return,
        };
        let needed = cells(text.chars().count() + 1);
        let leftmost = (row.x + row.width / 2).min(code_end);
        let aligned = (row.x + VALUE_COLUMN.min(row.width / 8 * 5)).max(code_end);
        let x = aligned.min(row.right().saturating_sub(needed)).max(leftmost);
        let area = Rect { x, width: row.right() - x, ..row };
        let style = Style::new().not_dim().not_bold().not_underlined().not_reversed().patch(style);
        canvas.line(
            area,
            &[Span::styled(if x < code_end { "…" } else { " " }, FAINT), Span::styled(text, style)],
        );
    }

    /// Thickens the right border beside the part that is in view.
    fn scrollbar(&self, canvas: &mut Canvas, area: Rect) {
        let (count, height) = (self.panes.shown.len(), usize::from(area.height));
        if count > height {
            let length = (height * height / count).max(1);
            let start = (self.panes.top * height.saturating_sub(length)).div_ceil(count - height);
            for row in area.rows().skip(start).take(length) {
                canvas.line(
                    Rect { x: area.right(), width: 1, ..row },
                    &[Span::styled("┃", Style::new().not_dim())],
                );
            }
        }
    }
}
