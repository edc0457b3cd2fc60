//! A text to read, in a box.

use super::canvas::{Canvas, Hints, Pen, centered, hints};
use super::gesture::{Gesture, MouseTarget, Reply};
use super::help::{self, KeyGroup};
use super::scroll::{Scroll, shifted};
use crate::settings::{Action, FAINT};
use crate::wrap::wrap;
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

/// The widest box for running text.
const PROSE_WIDTH: usize = 100;

pub struct Pager {
    title: String,
    content: Content,
    /// The content broken into lines. Empty for numbered lines, which do not wrap.
    lines: Vec<Vec<Span<'static>>>,
    scroll: Scroll,
    column: usize,
    behind: Rect,
    window: Rect,
}

enum Content {
    /// Paragraphs, which wrap. All but the first line of each are indented.
    Prose {
        paragraphs: Vec<Line<'static>>,
        indent: usize,
    },
    /// Numbered lines, which scroll sideways.
    Numbered {
        first_line: usize,
        lines: Vec<String>,
    },
    Help(Vec<KeyGroup>),
}

impl Pager {
    fn new(title: impl Into<String>, content: Content) -> Self {
        Self {
            title: title.into(),
            content,
            lines: Vec::new(),
            scroll: Scroll::default(),
            column: 0,
            behind: Rect::ZERO,
            window: Rect::ZERO,
        }
    }

    /// Plain paragraphs, with an empty line between each two.
    pub fn prose(title: impl Into<String>, paragraphs: &[String]) -> Self {
        let paragraphs =
            paragraphs.join("\n\n").lines().map(|line| line.to_owned().into()).collect();
        Self::new(title, Content::Prose { paragraphs, indent: 0 })
    }

    /// Styled paragraphs, which a hanging indent tells apart.
    pub fn entries(title: impl Into<String>, paragraphs: Vec<Line<'static>>) -> Self {
        Self::new(title, Content::Prose { paragraphs, indent: 2 })
    }

    pub fn numbered(title: String, first_line: usize, lines: Vec<String>, top: usize) -> Self {
        let mut pager = Self::new(title, Content::Numbered { first_line, lines });
        pager.scroll.top = top;
        pager
    }

    pub fn help(groups: Vec<KeyGroup>) -> Self {
        Self::new("Keys", Content::Help(groups))
    }

    /// What there is to copy.
    pub fn text(&self) -> Option<String> {
        let Content::Prose { paragraphs, .. } = &self.content else { return None };
        Some(Vec::from_iter(paragraphs.iter().map(Line::to_string)).join("\n"))
    }

    pub fn update<Choice>(&mut self, gesture: &Gesture) -> Reply<Choice> {
        match *gesture {
            Gesture::Act(Action::Cancel | Action::Quit | Action::Follow | Action::Help)
            | Gesture::Click(MouseTarget::Outside) => return Reply::Close,
            Gesture::Act(Action::NextStep) => {
                self.column = shifted(Action::ScrollRight, self.column)
            }
            Gesture::Act(Action::PreviousStep) => {
                self.column = shifted(Action::ScrollLeft, self.column)
            }
            Gesture::Act(action) => match self.scroll.destination(action, self.scroll.top) {
                Some(top) => self.scroll.scroll_to(top),
                None => self.column = shifted(action, self.column),
            },
            Gesture::Wheel { is_down, .. } => self.scroll.wheel(is_down),
            Gesture::Type(_) | Gesture::Click(_) => {}
        }
        Reply::Stay
    }

    pub fn hints(&self) -> Hints {
        hints(&[
            (Action::Down, "scroll", true),
            (Action::NextStep, "sideways", matches!(self.content, Content::Numbered { .. })),
            (Action::Copy, "copy", matches!(self.content, Content::Prose { .. })),
            (Action::Cancel, "close", true),
        ])
    }

    pub fn fit(&mut self, behind: Rect) {
        let width = match self.content {
            Content::Prose { .. } => PROSE_WIDTH,
            Content::Numbered { .. } => usize::MAX,
            Content::Help(_) => 3 * help::COLUMN_WIDTH + 4,
        };
        let text_width = width.min(behind.width.into()).saturating_sub(4);
        self.lines = match &self.content {
            Content::Prose { paragraphs, indent } => {
                paragraphs.iter().flat_map(|text| wrapped(text, *indent, text_width)).collect()
            }
            Content::Help(groups) => help::in_columns(groups, text_width),
            Content::Numbered { .. } => Vec::new(),
        };
        self.scroll.count = match &self.content {
            Content::Numbered { lines, .. } => lines.len(),
            _ => self.lines.len(),
        };
        self.behind = behind;
        self.window = centered(behind, width, self.scroll.count + 2);
        self.scroll.height = self.window.height.saturating_sub(2).into();
        self.scroll.scroll_to(self.scroll.top);
    }

    pub fn draw(&self, canvas: &mut Canvas) {
        canvas.buffer.set_style(self.behind, FAINT);
        canvas.window(self.window, &self.title);
        for (row, index) in self.window.inner(Margin::new(2, 1)).rows().zip(self.scroll.visible()) {
            let Content::Numbered { first_line, lines } = &self.content else {
                canvas.line(row, &self.lines[index]);
                continue;
            };
            let digits = (first_line + lines.len()).to_string().len();
            let mut pen = Pen::new(row);
            canvas.write(&mut pen, &format!("{:digits$} ", first_line + index), FAINT);
            pen.skip = self.column;
            canvas.write(&mut pen, &lines[index], Style::new());
            canvas.finish(&pen);
        }
        if self.scroll.count > self.scroll.height {
            canvas.position(self.window, self.scroll.visible().end, self.scroll.count);
        }
    }
}

fn wrapped(paragraph: &Line, indent: usize, width: usize) -> Vec<Vec<Span<'static>>> {
    let pieces = Vec::from_iter(paragraph.iter().map(|span| (&*span.content, span.style)));
    let mut lines = Vec::new();
    for words in wrap(&pieces, width.saturating_sub(indent)) {
        let mut line = vec![" ".repeat(if lines.is_empty() { 0 } else { indent }).into()];
        line.extend(words.into_iter().map(|(word, style)| Span::styled(word, style)));
        lines.push(line);
    }
    lines
}
