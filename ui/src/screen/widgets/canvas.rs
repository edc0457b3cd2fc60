//! The surface that everything is drawn on. It remembers what is where, for the mouse.

use super::gesture::{MouseTarget, MouseTargets};
use super::scroll::Scroll;
use crate::settings::{Action, BOLD, Config, FAINT, Keymap, Theme};
use crate::text::printable;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Margin, Position, Rect};
use ratatui::style::Style;
use ratatui::symbols::merge::MergeStrategy;
use ratatui::text::Span;
use ratatui::widgets::{Block, Clear, Widget};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Actions for the bottom line with their labels. On a narrow screen the earlier ones win.
pub type Hints = Vec<(Action, String)>;

pub struct Canvas<'a> {
    pub buffer: &'a mut Buffer,
    pub theme: Theme,
    pub keys: &'a Keymap,
    pub targets: MouseTargets,
    /// Where text is being typed.
    pub caret: Option<Position>,
}

/// Writes one line from left to right.
pub struct Pen {
    /// What is still free.
    pub area: Rect,
    /// How many columns are still to be scrolled out of view.
    pub skip: usize,
    pub overflowed: bool,
}

impl Pen {
    pub fn new(area: Rect) -> Self {
        Self { area: Rect { height: area.height.min(1), ..area }, skip: 0, overflowed: false }
    }
}

impl<'a> Canvas<'a> {
    pub fn new(buffer: &'a mut Buffer, config: &'a Config) -> Self {
        let targets = MouseTargets::default();
        Self { buffer, theme: config.theme, keys: &config.keys, targets, caret: None }
    }

    pub fn bottom_line(&self) -> Rect {
        self.buffer.area.rows().next_back().unwrap_or_default()
    }

    /// Writes a text and returns the cells that it took. All text reaches the screen this way, so
    /// that its control characters are made harmless.
    pub fn write(&mut self, pen: &mut Pen, text: &str, style: Style) -> Rect {
        let text = printable(text);
        let text = text.trim_start_matches(|c: char| {
            let hidden = pen.skip > 0;
            pen.skip = pen.skip.saturating_sub(c.width().unwrap_or(0));
            hidden
        });
        let free = pen.area.intersection(self.buffer.area);
        pen.overflowed |= text.width() > free.width.into();
        if free.is_empty() {
            return Rect::ZERO;
        }
        let (end, _) = self.buffer.set_stringn(free.x, free.y, text, free.width.into(), style);
        pen.area = Rect { x: end, width: free.right() - end, ..free };
        Rect { width: end - free.x, ..free }
    }

    pub fn spans(&mut self, pen: &mut Pen, spans: &[Span]) {
        for span in spans {
            self.write(pen, &span.content, span.style);
        }
    }

    /// Writes a whole line, and shows it if the end was cut off.
    pub fn line(&mut self, area: Rect, spans: &[Span]) {
        let mut pen = Pen::new(area);
        self.spans(&mut pen, spans);
        self.finish(&pen);
    }

    /// Ends a line with `…` if some of it did not fit.
    pub fn finish(&mut self, pen: &Pen) {
        if !pen.overflowed || pen.area.height == 0 {
            return;
        }
        if let Some(cell) = self.buffer.cell_mut((pen.area.right().saturating_sub(1), pen.area.y)) {
            cell.set_char('…');
        }
    }

    /// Writes at the right end of a line, and returns what is free to the left.
    pub fn right(&mut self, area: Rect, spans: &[Span]) -> Rect {
        let free = area.width.saturating_sub(cells(spans.iter().map(Span::width).sum()));
        self.line(Rect { x: area.x + free, width: area.width - free, ..area }, spans);
        Rect { width: free, ..area }
    }

    /// Draws a border that joins those it touches, and returns the inside.
    pub fn frame(&mut self, area: Rect) -> Rect {
        let block = Block::bordered().border_style(FAINT).merge_borders(MergeStrategy::Exact);
        let inside = block.inner(area);
        block.render(area, self.buffer);
        inside
    }

    /// Writes on the top border of the frame around `inside`.
    pub fn title(&mut self, inside: Rect, name: &str, rest: &[Span]) {
        let border = Rect { y: inside.y.saturating_sub(1), height: 1, ..inside };
        let mut spans = vec![Span::styled(format!(" {name} "), BOLD)];
        for note in rest.iter().filter(|note| !note.content.is_empty()) {
            spans.extend([Span::styled("· ", FAINT), note.clone()]);
        }
        for span in &mut spans {
            span.style = Style::new().not_dim().patch(span.style);
        }
        self.line(border, &spans);
    }

    /// Notes what the mouse would be on in an area.
    pub fn target(&mut self, area: Rect, target: MouseTarget) {
        self.targets.0.push((area, target));
    }

    /// Puts all that has been drawn out of the reach of the mouse and the keys.
    pub fn cover(&mut self) {
        self.target(self.buffer.area, MouseTarget::Outside);
        self.caret = None;
    }

    /// Clears and frames a dialog's box.
    pub fn window(&mut self, area: Rect, title: &str) {
        Clear.render(area, self.buffer);
        self.target(area, MouseTarget::Dialog);
        let inside = self.frame(area);
        self.title(inside, title, &[]);
    }

    /// Writes how far down a list is on the bottom border of its box.
    pub fn position(&mut self, window: Rect, line: usize, count: usize) {
        if let Some(border) = window.inner(Margin::new(2, 0)).rows().next_back() {
            self.right(border, &[format!(" {line}/{count} ").into()]);
        }
    }

    /// Thickens the border to the right of `inside`, beside the part that is in view.
    pub fn scrollbar(&mut self, inside: Rect, &Scroll { count, top, .. }: &Scroll) {
        let height = usize::from(inside.height);
        if count > height {
            let length = (height * height / count).max(1);
            let start = (top * height.saturating_sub(length)).div_ceil(count - height);
            for row in inside.rows().skip(start).take(length) {
                let border = Rect { x: inside.right(), width: 1, ..row };
                self.line(border, &[Span::styled("┃", Style::new().not_dim())]);
            }
        }
    }
}

/// A length as a number of terminal cells, which saturates.
pub fn cells(count: usize) -> u16 {
    count.try_into().unwrap_or(u16::MAX)
}

pub fn centered(area: Rect, width: usize, height: usize) -> Rect {
    area.centered(Constraint::Length(cells(width)), Constraint::Length(cells(height)))
}

/// A text padded to the width of its column in a list.
pub fn column(text: &str, width: usize, style: Style) -> Span<'static> {
    Span::styled(format!("{text:width$}  "), style)
}

/// The width of a column for some texts, up to 40.
pub fn widest<'a>(texts: impl Iterator<Item = &'a str>) -> usize {
    texts.map(|text| text.chars().count()).max().unwrap_or(0).min(40)
}

/// The hints whose conditions hold.
pub fn hints(all: &[(Action, &str, bool)]) -> Hints {
    let offered = all.iter().filter(|(_, _, applies)| *applies);
    offered.map(|&(action, text, _)| (action, text.into())).collect()
}
