//! The table of shaders.

use super::catalog::{Entry, Standing, Tally};
use super::filter::Filter;
use super::order::{Column, Order, Row};
use crate::builds::change;
use crate::screen::marks::{DIFFERS, ERROR, SAME, UNKNOWN, telling};
use crate::screen::widgets::{Canvas, Scroll, Target, cells};
use crate::settings::{Action, BOLD, FAINT, Theme};
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::Style;
use ratatui::text::Span;

pub struct Table {
    /// With its border.
    pub area: Rect,
    /// The driver's own shaders are listed, and not only counted.
    pub shows_own: bool,
    columns: Vec<Column>,
    order: Order,
    rows: Vec<Row>,
    own: usize,
    scroll: Scroll,
    /// The row that the user has chosen. The cursor stays on it while others come and go.
    chosen: Option<Row>,
}

impl Table {
    /// With two logs, the shaders that differ most come first.
    pub fn new(has_baseline: bool) -> Self {
        use Column::*;
        let mut columns = vec![Number, Stage, Hash, Name, Size, Change, Verdict];
        columns.retain(|&column| has_baseline || column != Change);
        Self {
            area: Rect::ZERO,
            shows_own: false,
            columns,
            order: Order { column: if has_baseline { Change } else { Number }, is_reversed: false },
            rows: Vec::new(),
            own: 0,
            scroll: Scroll::default(),
            chosen: None,
        }
    }

    pub fn row(&self) -> Option<Row> {
        self.rows.get(self.scroll.cursor).copied()
    }

    pub fn has_own(&self) -> bool {
        self.own > 0
    }

    pub fn arrange(&mut self, entries: &[Entry], filter: &Filter, has_home: bool) {
        // A log that holds nothing else is about the driver's shaders.
        let folds = !entries.iter().all(Entry::is_foldable);
        let admitted = (0..entries.len()).filter(|&id| filter.admits(id, &entries[id]));
        let (own, others): (Vec<_>, Vec<_>) =
            admitted.partition(|&id| folds && entries[id].is_foldable());
        (self.rows, self.own) = (self.order.rows(entries, others), own.len());
        if self.has_own() {
            self.rows.push(Row::Own);
        }
        if self.shows_own {
            self.rows.extend(self.order.rows(entries, own));
        }
        if has_home && filter.is_empty() {
            self.rows.push(Row::Home);
        }
        self.scroll.cursor =
            self.rows.iter().position(|&row| Some(row) == self.chosen).unwrap_or(0);
        self.scroll.fit(self.rows.len(), self.scroll.height);
    }

    pub fn select(&mut self, shader: usize) {
        if let Some(index) = self.rows.iter().position(|&row| row == Row::Shader(shader)) {
            self.scroll.jump(index);
            self.chosen = self.row();
        }
    }

    /// Lets the cursor stay on the first row, whichever that is.
    pub fn release_cursor(&mut self) {
        self.chosen = None;
    }

    /// Chooses a row, and returns whether it was chosen already.
    pub fn click(&mut self, index: usize) -> bool {
        let was_chosen = index == self.scroll.cursor;
        self.chosen = self.rows.get(index).copied();
        was_chosen
    }

    pub fn wheel(&mut self, is_down: bool) {
        self.update(if is_down { Action::Down } else { Action::Up });
    }

    pub fn update(&mut self, action: Action) {
        match action {
            Action::Fold => self.shows_own ^= true,
            Action::Sort => {
                let current = self.columns.iter().position(|&column| column == self.order.column);
                self.sort_by_heading(current.map_or(0, |index| (index + 1) % self.columns.len()));
            }
            Action::ReverseSort => self.sort_by(self.order.column),
            _ if self.scroll.update(action) => self.chosen = self.row(),
            _ => {}
        }
    }

    pub fn sort_by_heading(&mut self, index: usize) {
        self.sort_by(self.columns[index]);
    }

    /// To sort by the same column again turns the order round.
    fn sort_by(&mut self, column: Column) {
        let is_reversed = column == self.order.column && !self.order.is_reversed;
        (self.order, self.chosen) = (Order { column, is_reversed }, None);
    }

    pub fn fit(&mut self, area: Rect) {
        self.area = area;
        self.scroll.fit(self.rows.len(), area.height.saturating_sub(3).into());
    }

    pub fn draw(&self, canvas: &mut Canvas, entries: &[Entry], filter: &Filter, nothing: &str) {
        let (inside, theme) = (self.area.inner(Margin::new(1, 1)), canvas.theme);
        let sorted = Span::styled(format!("by {} ", title(self.order.column).1), FAINT);
        canvas.title(inside, "Shaders", &[sorted]);
        let widths = self.columns.iter().map(|&column| width(column, entries, inside.width));
        let layout = Layout::horizontal(widths).spacing(1);
        let cells_of = |row: Rect| {
            layout.split(Rect { x: row.x + 2, width: row.width.saturating_sub(2), ..row })
        };
        let mut rows = inside.rows();
        let Some(heading) = rows.next() else { return };
        for (index, (&column, &area)) in self.columns.iter().zip(&*cells_of(heading)).enumerate() {
            let span = match self.order {
                Order { column: sorted, .. } if sorted != column => {
                    Span::styled(title(column).0, FAINT)
                }
                Order { is_reversed, .. } => Span::styled(
                    format!("{}{}", title(column).0, if is_reversed { '▴' } else { '▾' }),
                    theme.key(),
                ),
            };
            write_cell(canvas, area, column, &[span]);
            canvas.target(area, Target::Column(index));
        }
        if self.rows.is_empty() {
            canvas.line(
                rows.next().unwrap_or_default(),
                &[Span::styled(format!("  {nothing}"), FAINT)],
            );
        }
        for (area, index) in rows.zip(self.scroll.visible()) {
            let pointer =
                Span::styled(if index == self.scroll.cursor { "▶" } else { " " }, theme.key());
            let note = |text: String| [pointer.clone(), Span::styled(text, FAINT)];
            match self.rows[index] {
                Row::Own => {
                    let sign = if self.shows_own { '▾' } else { '⋯' };
                    canvas.line(area, &note(format!("   {sign} {} of the driver's own", self.own)));
                }
                Row::Home => {
                    canvas.line(area, &note("     the lessons and the other samples".into()))
                }
                row @ (Row::Shader(id) | Row::Variant(id, _)) => {
                    canvas.line(area, &note(self.bracket(index, entries).into()));
                    for (&column, &area) in self.columns.iter().zip(&*cells_of(area)) {
                        let spans = match row {
                            Row::Variant(_, variant) => variant_cell(column, &entries[id], variant),
                            _ => cell(column, id, &entries[id], filter, area.width.into(), theme),
                        };
                        write_cell(canvas, area, column, &spans);
                    }
                }
            }
            if index == self.scroll.cursor {
                canvas.buffer.set_style(area, theme.selected());
            }
            canvas.target(area, Target::Item(index));
        }
        canvas
            .scrollbar(Rect { y: inside.y + 1, height: inside.height - 1, ..inside }, &self.scroll);
    }

    /// The piece of a bracket that joins the rows of one pipeline.
    fn bracket(&self, index: usize, entries: &[Entry]) -> &'static str {
        let pipeline = |index: usize| Some(entries[self.rows.get(index)?.shader()?].kin.pipeline);
        let is_above = index > 0 && pipeline(index - 1) == pipeline(index);
        match (is_above, pipeline(index + 1) == pipeline(index)) {
            (false, true) => "╭",
            (true, true) => "│",
            (true, false) => "╰",
            (false, false) => " ",
        }
    }
}

/// A column's heading, and its name in a sentence.
fn title(column: Column) -> (&'static str, &'static str) {
    match column {
        Column::Number => ("#", "their order in the log"),
        Column::Stage => ("stage", "stage"),
        Column::Hash => ("hash", "hash"),
        Column::Name => ("name", "name"),
        Column::Size => ("instrs", "size"),
        Column::Change => ("vs base", "change"),
        Column::Verdict => ("bisect", "verdict"),
    }
}

fn width(column: Column, entries: &[Entry], table: u16) -> Constraint {
    let has_news =
        || entries.iter().any(|entry| entry.has_finding() || entry.has_failed_validation);
    Constraint::Length(match column {
        Column::Name => return Constraint::Fill(1),
        Column::Number => cells(entries.len().to_string().len().max(2)),
        Column::Stage => 11,
        Column::Hash => 8,
        Column::Size => 7,
        Column::Change => 15,
        Column::Verdict if has_news() => (table / 4).max(12),
        Column::Verdict => 7,
    })
}

fn write_cell(canvas: &mut Canvas, area: Rect, column: Column, spans: &[Span]) {
    match column {
        Column::Number | Column::Size | Column::Change => _ = canvas.right(area, spans),
        _ => canvas.line(area, spans),
    }
}

fn cell(
    column: Column,
    id: usize,
    entry: &Entry,
    filter: &Filter,
    width: usize,
    theme: Theme,
) -> Vec<Span<'static>> {
    vec![match column {
        Column::Number => Span::styled(id.to_string(), FAINT),
        Column::Stage if entry.kin.parent.is_some() => Span::styled(" └ variant", FAINT),
        Column::Stage => Span::styled(entry.stage.name(), theme.accent()),
        Column::Hash => entry.hash_text().into(),
        Column::Name => {
            // Vulkan's shaders have no names, so what they use or what was found has to serve.
            let hint = match (filter.hit(id), &entry.census) {
                (Some(hit), _) => around(&hit.text, filter.query().text()).to_owned(),
                (_, Some(census)) => {
                    let names = census.interface.resources.iter().chain(&census.interface.outputs);
                    Vec::from_iter(names.take(8).filter_map(|name| name.split(' ').next()))
                        .join(" ")
                }
                _ => String::new(),
            };
            let names = entry.names();
            let gap = if names.is_empty() { "" } else { " " };
            return vec![Span::styled(names, BOLD), Span::styled(format!("{gap}{hint}"), FAINT)];
        }
        Column::Size => {
            entry.size().map_or(Span::styled("…", FAINT), |size| size.to_string().into())
        }
        Column::Change => match &entry.standing {
            None => Span::styled("…", FAINT),
            Some(Standing::New) => Span::styled("new", theme.accent()),
            Some(Standing::Compared(contrast)) => match (&contrast.parting, contrast.sizes) {
                (None, _) => Span::styled("=", FAINT),
                (_, [before, after]) if after > before => {
                    Span::styled(change(contrast.sizes), theme.bad())
                }
                (_, [before, after]) if after < before => {
                    Span::styled(change(contrast.sizes), theme.good())
                }
                (Some(parting), _) if parting.is_healed => {
                    Span::styled("≠ on the way", theme.warning())
                }
                _ => Span::styled("≠ same size", theme.warning()),
            },
        },
        Column::Verdict => match &entry.tally {
            Some(tally) => verdict(tally, width, theme),
            None if entry.has_failed_validation => {
                Span::styled(format!("{ERROR} invalid"), theme.bad())
            }
            None => "".into(),
        },
    }]
}

fn variant_cell(column: Column, entry: &Entry, index: usize) -> Vec<Span<'static>> {
    let Some(variant) = entry.variants.as_ref().and_then(|variants| variants.get(index)) else {
        return Vec::new();
    };
    match column {
        Column::Stage => vec![Span::styled(" └ variant", FAINT)],
        Column::Name => vec![Span::styled(format!("from step {}", variant.first_step), FAINT)],
        Column::Size => vec![variant.size.to_string().into()],
        _ => Vec::new(),
    }
}

fn verdict(tally: &Tally, width: usize, theme: Theme) -> Span<'static> {
    match tally {
        _ if let Some((_, pass)) = tally.findings.first() => Span::styled(
            format!("{DIFFERS} {}", telling(pass, width.saturating_sub(2))),
            theme.bad().bold(),
        ),
        Tally { unknown: 0, same: 0, .. } => Span::styled("-", FAINT),
        Tally { unknown: 0, .. } => Span::styled(SAME, theme.good()),
        Tally { unknown, suspects: 0, .. } => {
            Span::styled(format!("{UNKNOWN} {unknown}"), Style::new())
        }
        Tally { unknown, .. } => {
            Span::styled(format!("{UNKNOWN} {unknown}"), theme.warning().bold())
        }
    }
}

/// A line from the word on in which a text is found.
fn around<'a>(line: &'a str, text: &str) -> &'a str {
    let found = line.to_ascii_lowercase().find(text).unwrap_or(0);
    &line[line[..found].rfind(' ').map_or(0, |space| space + 1)..]
}
