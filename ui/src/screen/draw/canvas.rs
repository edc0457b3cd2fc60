//! The surface that everything is drawn on. It remembers what is where, for the mouse.

use crate::screen::action::{Action, Keymap};
use crate::screen::theme::{BOLD, FAINT, Theme};
use crate::text::printable;
use nirscope_core::diff::{Change, Counts};
use nirscope_core::print::{self, Side};
use nirscope_core::stepper::StepId;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::symbols::merge::MergeStrategy;
use ratatui::text::Span;
use ratatui::widgets::{Block, Widget};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// What the pointer can rest on.
#[derive(Clone, PartialEq, Debug)]
pub enum Target {
    /// One of the lines that the panes show.
    Code {
        index: usize,
        side: Side,
        /// By its position in the line.
        token: Option<usize>,
    },
    Step(StepId),
    Link(Side, print::Line),
    Action(Action),
    Item(usize),
    /// The body of an overlay.
    Overlay,
    /// Whatever an overlay leaves uncovered.
    Outside,
}

#[derive(Default)]
pub struct Targets(Vec<(Rect, Target)>);

impl Targets {
    pub fn at(&self, position: Position) -> Option<&Target> {
        self.0.iter().rev().find(|(area, _)| area.contains(position)).map(|(_, target)| target)
    }
}

pub struct Canvas<'a> {
    pub buffer: &'a mut Buffer,
    pub theme: Theme,
    pub keys: &'a Keymap,
    pub targets: Targets,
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

impl Canvas<'_> {
    /// The one way for text to reach the screen. It returns the cells that the text took.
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

    pub fn finish(&mut self, pen: &Pen) {
        let last = (pen.area.right().saturating_sub(1), pen.area.y);
        if let Some(cell) = self.buffer.cell_mut(last).filter(|_| pen.overflowed) {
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

    pub fn target(&mut self, area: Rect, target: Target) {
        self.targets.0.push((area, target));
    }

    /// Writes as many hints as fit. Each can be clicked.
    pub fn hints(&mut self, area: Rect, hints: &[(Action, String)]) {
        let mut pen = Pen::new(area);
        for (action, hint) in hints.iter().filter(|(action, _)| !self.keys.keys(*action).is_empty())
        {
            let key = match action {
                Action::NextStep => self.keys.label(Action::PreviousStep),
                Action::NextRewrite => self.keys.label(Action::PreviousRewrite),
                Action::NextRound => self.keys.label(Action::PreviousRound),
                Action::Down => self.keys.label(Action::Up),
                _ => String::new(),
            } + &self.keys.label(*action);
            if key.width() + hint.width() + 2 <= pen.area.width.into() {
                let start = self.write(&mut pen, &format!(" {key}"), self.theme.key());
                let end = self.write(&mut pen, &format!(" {hint} "), Style::new());
                self.target(start.union(end), Target::Action(*action));
            }
        }
    }
}

pub fn cells(count: usize) -> u16 {
    count.try_into().unwrap_or(u16::MAX)
}

/// Such as ` +3 −5`.
pub fn counts(counts: Counts, theme: Theme) -> Vec<Span<'static>> {
    let Counts { added, removed, changed, moved, .. } = counts;
    let kinds = [Change::Added, Change::Removed, Change::Changed, Change::Moved];
    let present = kinds.into_iter().zip([added, removed, changed, moved]).filter(|(_, n)| *n > 0);
    present
        .map(|(kind, n)| Span::styled(format!(" {}{n}", kind.marker()), theme.change(kind)))
        .collect()
}

/// Breaks styled text into lines at spaces. `T` is whatever goes with each piece.
pub fn wrap<T: Clone>(pieces: &[(&str, T)], width: usize) -> Vec<Vec<(String, T)>> {
    let parts =
        pieces.iter().flat_map(|(text, tag)| text.split_inclusive(' ').map(move |p| (p, tag)));
    let (mut lines, mut line, mut used) = (Vec::new(), Vec::new(), 0);
    for word in Vec::from_iter(parts).split_inclusive(|(part, _)| part.ends_with(' ')) {
        let mut needed: usize = word.iter().map(|(part, _)| part.trim_end().width()).sum();
        for (part, tag) in word {
            // A word longer than a line, such as a pipeline, is cut wherever it must be.
            for cut in Vec::from_iter(part.chars()).chunks(width.max(1)).map(String::from_iter) {
                if used > 0 && used + needed.max(cut.trim_end().width()) > width {
                    lines.push(std::mem::take(&mut line));
                    used = 0;
                }
                (used, needed) = (used + cut.width(), 0);
                line.push((cut, T::clone(tag)));
            }
        }
    }
    lines.push(line);
    lines
}

/// The same for text of one style, in which a newline starts a paragraph.
pub fn wrap_plain(text: &str, width: usize) -> Vec<String> {
    let lines = text.lines().flat_map(|paragraph| wrap(&[(paragraph, ())], width));
    let joined = lines.map(|line| String::from_iter(line.into_iter().map(|(word, ())| word)));
    joined.map(|line| line.trim_end().to_owned()).collect()
}
