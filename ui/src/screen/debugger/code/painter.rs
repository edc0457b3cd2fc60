//! Draws the code.

use super::folds::Shown;
use super::pane::CodePane;
use crate::screen::debugger::results::{abridged, counterpart_lanes};
use crate::screen::debugger::session::{DiffLine, Session, title};
use crate::screen::logs::{Logs, file_name};
use crate::screen::marks::{ARRIVED, DIFFERS, ERROR, LEFT, REFUSAL};
use crate::screen::widgets::{Canvas, MouseTarget, Pen, bar, cells, widest};
use crate::settings::{FAINT, REVERSED};
use nirscope_core::diff::{Change, Row};
use nirscope_core::interp::Component;
use nirscope_core::print::{Class, Line, Side};
use nirscope_core::stepper::lens::Lens;
use nirscope_core::stepper::{Basis, Comparison, Reading, Timeline, Values};
use ratatui::layout::{Constraint, Layout, Rect, Spacing};
use ratatui::style::Style;
use ratatui::text::Span;

/// The narrowest pane whose margin names the source file, and the most room that this takes.
const NAMES_FILES: u16 = 100;
const MAX_POSITION: usize = 28;

/// The columns of the longest bar in the pressure chart.
const MAX_BAR: usize = 8;

/// Where values line up, if their code leaves room.
const VALUE_COLUMN: u16 = 56;

/// The code, and what the other panes add to it.
pub struct Painter<'a> {
    pub pane: &'a CodePane,
    pub results: Option<&'a Values>,
    /// The first wrong value.
    pub culprit: Option<DiffLine>,
    /// The names of the lines that a lesson points at, each with its sign.
    pub signs: &'a [(String, String)],
    /// The text to highlight, in lower case.
    pub search: String,
}

/// What is said about a line beside its code.
#[derive(Default)]
struct Decoration {
    tag: Option<Span<'static>>,
    is_dimmed: bool,
}

/// The name of one side, and where in the log it comes from.
pub struct Title {
    name: String,
    note: String,
}

pub fn titles(logs: &Logs, session: &Session, shown: &Comparison) -> [Title; 2] {
    let timeline = &session.timeline;
    let step = session.step();
    let line = |timeline: &Timeline, step| match timeline.snapshot(step) {
        Some(snapshot) if timeline.recording().steps().len() > 1 => {
            format!("line {} ", snapshot.line)
        }
        _ => String::new(),
    };
    let after = line(timeline, step);
    let titles = match (session.base(), &logs.baseline) {
        (Some((_, mark)), _) if session.mark == Some(mark) => [
            (format!("◆ {}", session.title(mark)), line(timeline, mark)),
            (session.title(step), after),
        ],
        (Some((other, there)), Some(baseline)) => [
            (
                file_name(baseline.name()).into(),
                format!("{}, {}", title(other, there), line(other, there)),
            ),
            (file_name(logs.file.name()).into(), after),
        ],
        _ => {
            let before = shown.previous.map(|previous| line(timeline, previous));
            [("Before".into(), before.unwrap_or_default()), ("After".into(), after)]
        }
    };
    titles.map(|(name, note)| Title { name, note })
}

impl Painter<'_> {
    pub fn draw(&self, canvas: &mut Canvas, [before, mut after]: [Title; 2]) {
        let pane = self.pane;
        let area = pane.area;
        if let Some(position) = pane.subject_place().and_then(|place| pane.source_line(place)) {
            after.note += &format!("· {position} ");
        }
        if pane.shape.split {
            let halves = Layout::horizontal(self.shares().map(Constraint::Fill))
                .spacing(Spacing::Overlap(1));
            let insides = halves.areas::<2>(area).map(|half| canvas.frame(half));
            for (inside, (side, Title { name, note })) in
                insides.into_iter().zip([(Side::Before, before), (Side::After, after)])
            {
                canvas.title(inside, &name, &[Span::styled(note, FAINT)]);
                self.pane(canvas, inside, Some(side));
            }
        } else {
            let inside = canvas.frame(area);
            let name = match &pane.comparison.basis {
                Basis::Start => "Shader".into(),
                Basis::Apart if pane.comparison.counts.code() == 0 => {
                    format!("The same code in {} and {}", before.name, after.name)
                }
                _ if pane.comparison.counts == Default::default() => "No change".into(),
                _ => format!("{} → {}", before.name, after.name),
            };
            canvas.title(inside, &name, &[Span::styled(after.note, FAINT)]);
            self.pane(canvas, inside, None);
        }
    }

    /// How the two sides share the width. One that has few of the lines in view gives way, if the
    /// other's do not fit.
    fn shares(&self) -> [u16; 2] {
        let pane = self.pane;
        let half = usize::from(pane.area.width / 2);
        let [before, after] = [Side::Before, Side::After].map(|side| {
            let places = pane.scroll.visible().filter_map(|index| pane.place_at(index, side));
            let printer = pane.comparison.diff.printer(side);
            let on_side = places.filter(|&(other, _)| other == side);
            Vec::from_iter(
                on_side.map(|(_, line)| 3 + 2 * printer.depth(line) + printer.line(line).len()),
            )
        });
        let wins = |widths: &[usize], others: &[usize]| {
            widths.len() >= 2 * others.len() && widths.iter().any(|&width| width > half)
        };
        match (wins(&before, &after), wins(&after, &before)) {
            (true, false) => [3, 1],
            (false, true) => [1, 3],
            _ => [1, 1],
        }
    }

    /// Whether a line defines the value that is highlighted, or its counterpart.
    fn is_highlighted(&self, (side, line): DiffLine) -> bool {
        let Some(value) = self.pane.subject_value() else { return false };
        self.pane.comparison.diff.on_side(side, value) == Some(line)
    }

    fn pane(&self, canvas: &mut Canvas, area: Rect, only: Option<Side>) {
        let pane = self.pane;
        let theme = canvas.theme;
        let mut last_position = String::new();
        for (cells, (index, shown)) in
            area.rows().zip(pane.shown.iter().enumerate().skip(pane.scroll.top))
        {
            let mut pen = Pen::new(cells);
            let is_cursor = index == pane.scroll.cursor;
            let place = pane.place_at(index, only.unwrap_or(pane.side));
            let side = place.map_or(Side::After, |(side, _)| side);
            canvas.target(cells, MouseTarget::Code { index, side, token: None });
            canvas.write(&mut pen, if is_cursor { "▶" } else { " " }, theme.key());
            match (shown, place) {
                (Shown::Fold(rows), _) => {
                    let label = format!("  ⋯ {}", pane.folds.label(pane.rows(), rows.clone()));
                    canvas.write(&mut pen, &label, FAINT);
                }
                (&Shown::Row(row, half), Some(place)) if only.is_none_or(|only| only == side) => {
                    let row = &pane.rows()[row];
                    // In one pane, a line that stayed reads as it does now.
                    let is_alone = only.is_none() && half.is_none();
                    let place = match row.after {
                        Some(line) if is_alone => (Side::After, line),
                        _ => place,
                    };
                    canvas.target(cells, MouseTarget::Code { index, side: place.0, token: None });
                    canvas.buffer.set_style(cells, theme.row(row.change));
                    let marker = match (half, row.change) {
                        (Some(Side::Before), _) => Change::Removed.marker().into(),
                        (Some(Side::After), _) => Change::Added.marker().into(),
                        (None, Change::Moved) if only.is_none() => {
                            if place.0 == Side::Before { LEFT } else { ARRIVED }.into()
                        }
                        (None, change) => String::from(change.marker()),
                    };
                    canvas.write(&mut pen, &marker, theme.change(row.change).bold());
                    self.gutter(canvas, &mut pen, row, place);
                    self.source_position(canvas, &mut pen, place, &mut last_position);
                    self.code(canvas, &mut pen, index, row, place);
                    self.result(canvas, cells, pen.area.x, place, is_alone);
                }
                _ => {}
            }
            if is_cursor {
                canvas.buffer.set_style(cells, theme.selected());
            }
        }
        canvas.scrollbar(area, &pane.scroll);
    }

    /// Writes where a line comes from, unless that is `last`, which a line above has said.
    fn source_position(
        &self,
        canvas: &mut Canvas,
        pen: &mut Pen,
        place: DiffLine,
        last: &mut String,
    ) {
        let Some(sources) = &self.pane.sources else { return };
        let names_file = pen.area.width >= NAMES_FILES && sources.position_width <= MAX_POSITION;
        let mut text = String::new();
        if let Some(position) = self.pane.source_line(place)
            && position.to_string() != *last
        {
            *last = position.to_string();
            text = if names_file { last.clone() } else { position.line.to_string() };
        }
        let width = if names_file { sources.position_width } else { sources.number_width };
        canvas.write(pen, &format!("{text:>width$} "), canvas.theme.accent().dim());
    }

    fn gutter(&self, canvas: &mut Canvas, pen: &mut Pen, row: &Row, place: DiffLine) {
        let theme = canvas.theme;
        let comparison = &self.pane.comparison;
        let (sign, style) = if place.0 == Side::After && comparison.has_error(row) {
            (ERROR, theme.bad().bold())
        } else if self.culprit == Some(place) {
            (DIFFERS, theme.bad().bold())
        } else if comparison.is_refused(row) {
            (REFUSAL, theme.refusal().bold())
        } else {
            (" ", Style::new())
        };
        canvas.write(pen, sign, style);
        if !self.signs.is_empty() {
            let name = comparison.name(place);
            let sign = self.signs.iter().find(|sign| name.as_ref() == Some(&sign.0));
            let width = widest(self.signs.iter().map(|sign| &*sign.1));
            canvas.write(
                pen,
                &format!("{:>width$} ", sign.map_or("", |sign| &sign.1)),
                theme.key(),
            );
        }
    }

    /// Under the liveness lens, writes how many registers are in use after a line, with a bar.
    fn pressure(&self, canvas: &mut Canvas, pen: &mut Pen, place: DiffLine) {
        if self.pane.focus.as_ref().is_none_or(|(_, focus)| focus.lens != Lens::Liveness) {
            return;
        }
        let comparison = &self.pane.comparison;
        let peak_of = |side| comparison.peak_pressure(side).map_or(0, |(_, peak)| peak as usize);
        // The two sides share one scale, so that a pass's effect shows.
        let most = peak_of(Side::Before).max(peak_of(Side::After));
        let digits = most.to_string().len();
        let width = most.min(MAX_BAR);
        let Some(count) = comparison.pressure(place).map(|count| count as usize) else {
            canvas.write(pen, &" ".repeat(digits + 1 + width), Style::new());
            return;
        };
        let style =
            if count == peak_of(place.0) { canvas.theme.warning() } else { canvas.theme.accent() };
        canvas.write(pen, &format!("{count:digits$} {:width$}", bar(count, most, width)), style);
    }

    fn decoration(&self, canvas: &Canvas, (side, line): DiffLine) -> Decoration {
        let Some(((focused, _), focus)) = &self.pane.focus else { return Decoration::default() };
        let diff = &self.pane.comparison.diff;
        let there = diff.on_side(*focused, (side, line));
        let relation = there.and_then(|line| focus.relation(line));
        let tag = format!("{:>5} ", relation.map_or("", |relation| relation.tag()));
        Decoration {
            tag: Some(Span::styled(tag, canvas.theme.accent())),
            is_dimmed: !relation.is_some_and(|relation| relation.stands_out()),
        }
    }

    fn code(&self, canvas: &mut Canvas, pen: &mut Pen, index: usize, row: &Row, place: DiffLine) {
        let (side, line) = place;
        let diff = &self.pane.comparison.diff;
        let theme = canvas.theme;
        let Decoration { tag, is_dimmed } = self.decoration(canvas, place);
        let is_dimmed = is_dimmed
            || self.results.and_then(|results| results.reading(place)) == Some(Reading::NotRun);
        self.pressure(canvas, pen, place);
        canvas.spans(pen, tag.as_slice());
        pen.skip = self.pane.column;
        let printer = diff.printer(side);
        let depth = printer.depth(line).saturating_sub(matches!(line, Line::Code(..)).into());
        canvas.write(pen, &"  ".repeat(depth), Style::new());
        let tokens = printer.tokens(line);
        let marks = if diff.is_changed(side, line) { diff.marks(side, line) } else { Vec::new() };
        let text: String = tokens.iter().map(|token| token.text.to_ascii_lowercase()).collect();
        let mut found = Vec::new();
        if !self.search.is_empty() {
            found.extend(
                text.match_indices(&self.search).map(|(start, found)| start..start + found.len()),
            );
        }
        let mut end = 0;
        for (position, token) in tokens.into_iter().enumerate() {
            let start = end;
            end += token.text.len();
            let mut style = if marks.get(position) == Some(&true) {
                theme.marked()
            } else if is_dimmed {
                FAINT
            } else {
                match row.change {
                    Change::Moved if side == Side::Before => theme.change(Change::Moved).dim(),
                    Change::Same | Change::Changed => theme.syntax(token.class),
                    change => theme.syntax(token.class).patch(theme.change(change)).not_dim(),
                }
            };
            if let (Class::Def(id) | Class::Use(id), Line::Code(function, _)) = (token.class, line)
                && self.is_highlighted((side, Line::of_instr(function, id)))
            {
                style = style.not_dim().patch(REVERSED);
            }
            if found.iter().any(|found| found.start < end && start < found.end) {
                style = theme.warning().patch(REVERSED);
            }
            let cells = canvas.write(pen, &token.text, style);
            if token.class != Class::Plain && !cells.is_empty() {
                canvas.target(cells, MouseTarget::Code { index, side, token: Some(position) });
            }
        }
        canvas.finish(pen);
    }

    /// Writes what a line computed after its code, and over the code's end if there is no room.
    fn result(
        &self,
        canvas: &mut Canvas,
        row: Rect,
        code_end: u16,
        place: DiffLine,
        is_alone: bool,
    ) {
        let Some(results) = self.results else { return };
        let theme = canvas.theme;
        let rival = counterpart_lanes(results, &self.pane.comparison, place);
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
}
