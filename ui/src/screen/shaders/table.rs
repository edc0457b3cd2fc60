//! The table of shaders.

use super::catalog::{BaselineStatus, CatalogEntry, VerdictCounts};
use super::filter::Filter;
use super::order::{Column, Order, TableRow};
use crate::builds::change;
use crate::screen::marks::{DIFFERS, ERROR, SAME, UNKNOWN, abbreviated};
use crate::screen::widgets::{Canvas, MouseTarget, Scroll, cells};
use crate::settings::{Action, BOLD, FAINT, Theme};
use nirscope_core::log::runs::Contrast;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::Style;
use ratatui::text::Span;
use std::cmp::Ordering;

pub struct Table {
    /// With its border.
    pub area: Rect,
    /// The driver's own shaders are listed, and not only counted.
    pub shows_internal: bool,
    columns: Vec<Column>,
    order: Order,
    rows: Vec<TableRow>,
    /// How many of the driver's own shaders pass the filter.
    internal_count: usize,
    scroll: Scroll,
    /// The row that the user has chosen. The cursor stays on it while others come and go.
    chosen: Option<TableRow>,
}

impl Table {
    /// With two logs, the shaders that differ most come first.
    pub fn new(has_baseline: bool) -> Self {
        use Column::*;
        let mut columns = vec![Number, Stage, Hash, Name, Size, Change, Verdict];
        columns.retain(|&column| has_baseline || column != Change);
        Self {
            area: Rect::ZERO,
            shows_internal: false,
            columns,
            order: Order { column: if has_baseline { Change } else { Number }, is_reversed: false },
            rows: Vec::new(),
            internal_count: 0,
            scroll: Scroll::default(),
            chosen: None,
        }
    }

    pub fn row(&self) -> Option<TableRow> {
        self.rows.get(self.scroll.cursor).copied()
    }

    pub fn has_internal(&self) -> bool {
        self.internal_count > 0
    }

    pub fn arrange(&mut self, entries: &[CatalogEntry], filter: &Filter, has_home: bool) {
        // A log that holds nothing else is about the driver's shaders.
        let folds = !entries.iter().all(CatalogEntry::is_foldable);
        let admitted = (0..entries.len()).filter(|&id| filter.admits(id, &entries[id]));
        let (internal, others): (Vec<_>, Vec<_>) =
            admitted.partition(|&id| folds && entries[id].is_foldable());
        self.rows = self.order.rows(entries, others);
        self.internal_count = internal.len();
        if self.has_internal() {
            self.rows.push(TableRow::Internal);
        }
        if self.shows_internal {
            self.rows.extend(self.order.rows(entries, internal));
        }
        if has_home && filter.is_empty() {
            self.rows.push(TableRow::Home);
        }
        self.scroll.cursor =
            self.rows.iter().position(|&row| Some(row) == self.chosen).unwrap_or(0);
        self.scroll.fit(self.rows.len(), self.scroll.height);
    }

    pub fn select(&mut self, shader: usize) {
        if let Some(index) = self.rows.iter().position(|&row| row == TableRow::Shader(shader)) {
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
            Action::Fold => self.shows_internal ^= true,
            Action::Sort => {
                let current = self.columns.iter().position(|&column| column == self.order.column);
                self.sort_by_heading(current.map_or(0, |index| (index + 1) % self.columns.len()));
            }
            Action::ReverseSort => self.sort_by(self.order.column),
            _ => {
                if self.scroll.update(action) {
                    self.chosen = self.row();
                }
            }
        }
    }

    pub fn sort_by_heading(&mut self, index: usize) {
        self.sort_by(self.columns[index]);
    }

    /// To sort by the same column again turns the order round.
    fn sort_by(&mut self, column: Column) {
        let is_reversed = column == self.order.column && !self.order.is_reversed;
        self.order = Order { column, is_reversed };
        self.chosen = None;
    }

    pub fn fit(&mut self, area: Rect) {
        self.area = area;
        self.scroll.fit(self.rows.len(), area.height.saturating_sub(3).into());
    }

    /// `placeholder` is shown if there are no rows.
    pub fn draw(
        &self,
        canvas: &mut Canvas,
        entries: &[CatalogEntry],
        filter: &Filter,
        placeholder: &str,
    ) {
        let inside = self.area.inner(Margin::new(1, 1));
        let theme = canvas.theme;
        let (_, sorted_by) = title(self.order.column);
        let sorted = Span::styled(format!("by {sorted_by} "), FAINT);
        canvas.title(inside, "Shaders", &[sorted]);
        let widths = self.columns.iter().map(|&column| width(column, entries, inside.width));
        let layout = Layout::horizontal(widths).spacing(1);
        let cells_of = |row: Rect| {
            layout.split(Rect { x: row.x + 2, width: row.width.saturating_sub(2), ..row })
        };
        let mut rows = inside.rows();
        let Some(heading) = rows.next() else { return };
        for (index, (&column, &area)) in self.columns.iter().zip(&*cells_of(heading)).enumerate() {
            let (text, _) = title(column);
            let span = if column == self.order.column {
                let arrow = if self.order.is_reversed { '▴' } else { '▾' };
                Span::styled(format!("{text}{arrow}"), theme.key())
            } else {
                Span::styled(text, FAINT)
            };
            write_cell(canvas, area, column, &[span]);
            canvas.target(area, MouseTarget::Column(index));
        }
        if self.rows.is_empty() {
            canvas.line(
                rows.next().unwrap_or_default(),
                &[Span::styled(format!("  {placeholder}"), FAINT)],
            );
        }
        for (area, index) in rows.zip(self.scroll.visible()) {
            let pointer =
                Span::styled(if index == self.scroll.cursor { "▶" } else { " " }, theme.key());
            let note = |text: String| [pointer.clone(), Span::styled(text, FAINT)];
            match self.rows[index] {
                TableRow::Internal => {
                    let sign = if self.shows_internal { '▾' } else { '⋯' };
                    let count = self.internal_count;
                    canvas.line(area, &note(format!("   {sign} {count} of the driver's own")));
                }
                TableRow::Home => {
                    canvas.line(area, &note("     the lessons and the other samples".into()))
                }
                row @ (TableRow::Shader(id) | TableRow::Variant(id, _)) => {
                    canvas.line(area, &note(self.bracket(index, entries).into()));
                    for (&column, &area) in self.columns.iter().zip(&*cells_of(area)) {
                        let spans = match row {
                            TableRow::Variant(_, variant) => {
                                variant_cell(column, &entries[id], variant)
                            }
                            _ => cell(column, id, &entries[id], filter, area.width.into(), theme),
                        };
                        write_cell(canvas, area, column, &spans);
                    }
                }
            }
            if index == self.scroll.cursor {
                canvas.buffer.set_style(area, theme.selected());
            }
            canvas.target(area, MouseTarget::Item(index));
        }
        canvas
            .scrollbar(Rect { y: inside.y + 1, height: inside.height - 1, ..inside }, &self.scroll);
    }

    /// The piece of a bracket that joins the rows of one pipeline.
    fn bracket(&self, index: usize, entries: &[CatalogEntry]) -> &'static str {
        let pipeline = |index: usize| Some(entries[self.rows.get(index)?.shader()?].group.pipeline);
        let continues_up = index > 0 && pipeline(index - 1) == pipeline(index);
        let continues_down = pipeline(index + 1) == pipeline(index);
        match (continues_up, continues_down) {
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

fn width(column: Column, entries: &[CatalogEntry], table: u16) -> Constraint {
    let has_failures =
        || entries.iter().any(|entry| entry.has_finding() || entry.has_failed_validation);
    Constraint::Length(match column {
        Column::Name => return Constraint::Fill(1),
        Column::Number => cells(entries.len().to_string().len().max(2)),
        Column::Stage => 11,
        Column::Hash => 8,
        Column::Size => 7,
        Column::Change => 15,
        Column::Verdict if has_failures() => (table / 4).max(12),
        Column::Verdict => 7,
    })
}

fn write_cell(canvas: &mut Canvas, area: Rect, column: Column, spans: &[Span]) {
    match column {
        Column::Number | Column::Size | Column::Change => {
            canvas.right(area, spans);
        }
        _ => canvas.line(area, spans),
    }
}

fn cell(
    column: Column,
    id: usize,
    entry: &CatalogEntry,
    filter: &Filter,
    width: usize,
    theme: Theme,
) -> Vec<Span<'static>> {
    let span = match column {
        Column::Number => Span::styled(id.to_string(), FAINT),
        Column::Stage if entry.group.parent.is_some() => Span::styled(" └ variant", FAINT),
        Column::Stage => Span::styled(entry.stage.name(), theme.accent()),
        Column::Hash => entry.hash_text().into(),
        Column::Name => return name_cell(id, entry, filter),
        Column::Size => match entry.size() {
            Some(size) => size.to_string().into(),
            None => Span::styled("…", FAINT),
        },
        Column::Change => match &entry.vs_baseline {
            None => Span::styled("…", FAINT),
            Some(BaselineStatus::New) => Span::styled("new", theme.accent()),
            Some(BaselineStatus::Compared(contrast)) => change_cell(contrast, theme),
        },
        Column::Verdict => match &entry.verdicts {
            Some(verdicts) => verdict_cell(verdicts, width, theme),
            None if entry.has_failed_validation => {
                Span::styled(format!("{ERROR} invalid"), theme.bad())
            }
            None => "".into(),
        },
    };
    vec![span]
}

/// A shader's names. Vulkan's shaders have none, so what was found in it or what it uses follows.
fn name_cell(id: usize, entry: &CatalogEntry, filter: &Filter) -> Vec<Span<'static>> {
    let hint = if let Some(hit) = filter.hit(id) {
        from_match(&hit.text, filter.query().text()).to_owned()
    } else if let Some(stats) = &entry.stats {
        let names = stats.interface.resources.iter().chain(&stats.interface.outputs);
        Vec::from_iter(names.take(8).filter_map(|name| name.split(' ').next())).join(" ")
    } else {
        String::new()
    };
    let names = entry.names();
    let gap = if names.is_empty() { "" } else { " " };
    vec![Span::styled(names, BOLD), Span::styled(format!("{gap}{hint}"), FAINT)]
}

fn change_cell(contrast: &Contrast, theme: Theme) -> Span<'static> {
    let Some(parting) = &contrast.parting else { return Span::styled("=", FAINT) };
    let [before, after] = contrast.sizes;
    match after.cmp(&before) {
        Ordering::Greater => Span::styled(change(contrast.sizes), theme.bad()),
        Ordering::Less => Span::styled(change(contrast.sizes), theme.good()),
        Ordering::Equal if parting.is_healed => Span::styled("≠ on the way", theme.warning()),
        Ordering::Equal => Span::styled("≠ same size", theme.warning()),
    }
}

fn variant_cell(column: Column, entry: &CatalogEntry, index: usize) -> Vec<Span<'static>> {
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

fn verdict_cell(verdicts: &VerdictCounts, width: usize, theme: Theme) -> Span<'static> {
    if let Some((_, pass)) = verdicts.findings.first() {
        let pass = abbreviated(pass, width.saturating_sub(2));
        return Span::styled(format!("{DIFFERS} {pass}"), theme.bad().bold());
    }
    match verdicts {
        VerdictCounts { unknown: 0, same: 0, .. } => Span::styled("-", FAINT),
        VerdictCounts { unknown: 0, .. } => Span::styled(SAME, theme.good()),
        VerdictCounts { unknown, suspects: 0, .. } => {
            Span::styled(format!("{UNKNOWN} {unknown}"), Style::new())
        }
        VerdictCounts { unknown, .. } => {
            Span::styled(format!("{UNKNOWN} {unknown}"), theme.warning().bold())
        }
    }
}

/// The rest of a line, from the start of the word in which a text is found.
fn from_match<'a>(line: &'a str, text: &str) -> &'a str {
    let offset = line.to_ascii_lowercase().find(text).unwrap_or(0);
    let word_start = line[..offset].rfind(' ').map_or(0, |space| space + 1);
    &line[word_start..]
}
