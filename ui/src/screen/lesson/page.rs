//! The pane with a lesson's page.

use super::study::Study;
use crate::course::{Piece, glued, pieces};
use crate::screen::widgets::{Canvas, Pen, Target, cells};
use crate::settings::{Action, BOLD, Config, FAINT, Keymap, Theme};
use crate::wrap::wrap;
use ratatui::layout::{Constraint, Layout, Margin, Rect, Spacing};
use ratatui::style::Style;
use ratatui::text::Span;

/// The narrowest screen that has the page beside the panes and not above them, and its width there.
const BESIDE_WIDTH: u16 = 150;
const PAGE_WIDTH: u16 = 60;

#[derive(Default)]
pub struct PagePane {
    area: Rect,
    lines: Lines,
}

/// Words with their style, and the action that a click on them stands for.
type Lines = Vec<Vec<(String, (Style, Option<Action>))>>;

/// The page as it stands, for a pane of some width.
fn lines(study: &Study, width: u16, theme: Theme, keys: &Keymap) -> Lines {
    let (page, width) = (study.page(), usize::from(width.saturating_sub(4)));
    let key = |action| (format!("[{}]", keys.label(action)), (theme.key(), Some(action)));
    let wrapped = |words: Vec<(String, _)>| {
        wrap(&Vec::from_iter(words.iter().map(|(w, tag)| (&**w, *tag))), width)
    };
    let paragraphs = |text: &str, style: Style| -> Lines {
        let word = |piece| match piece {
            Piece::Plain(text) => (text.into(), (style, None)),
            Piece::Code(text) => (glued(text), (style.patch(theme.warning()), None)),
            Piece::Key(action) => key(action),
        };
        let words = |line| Vec::from_iter(pieces(line).into_iter().flatten().map(word));
        text.lines().map(words).flat_map(wrapped).collect()
    };
    if study.is_settled && !page.then.is_empty() {
        return paragraphs(&page.then, Style::new());
    }
    let mut lines = paragraphs(&page.text, Style::new());
    lines.extend(paragraphs(page.ask().unwrap_or_default(), BOLD));
    if let Some(question) = &page.question {
        let choices =
            Action::ANSWERS.into_iter().zip(&question.choices).flat_map(|(action, text)| {
                [key(action), (format!(" {text}   "), (theme.warning(), Some(action)))]
            });
        lines.extend(wrapped(choices.collect()));
    }
    lines
}

impl PagePane {
    /// Takes what it needs of an area, and returns the rest.
    pub fn fit(&mut self, area: Rect, study: &Study, config: &Config) -> Rect {
        let is_beside = area.width >= BESIDE_WIDTH;
        let width = if is_beside { PAGE_WIDTH } else { area.width };
        self.lines = lines(study, width, config.theme, &config.keys);
        let layout = if is_beside {
            Layout::horizontal([Constraint::Length(width), Constraint::Fill(1)])
        } else {
            Layout::vertical([Constraint::Length(cells(self.lines.len() + 2)), Constraint::Fill(1)])
        };
        let rest;
        [self.area, rest] = layout.spacing(Spacing::Overlap(1)).areas(area);
        rest
    }

    pub fn draw(&self, canvas: &mut Canvas, study: &Study) {
        let inside = canvas.frame(self.area);
        let (lesson, theme) = (&study.lesson, canvas.theme);
        let number = lesson.number.map(|number| format!("{}. ", number + 1)).unwrap_or_default();
        let page = Span::styled(format!("page {}/{} ", study.index + 1, lesson.pages.len()), FAINT);
        let done =
            Span::styled(if study.is_settled { "✓ well done " } else { "" }, theme.good().bold());
        canvas.title(inside, &(number + &lesson.title), &[page, done]);
        for (row, line) in inside.inner(Margin::new(1, 0)).rows().zip(&self.lines) {
            let mut pen = Pen::new(row);
            for (word, (style, action)) in line {
                let cells = canvas.write(&mut pen, &word.replace('\u{a0}', " "), *style);
                action.iter().for_each(|&action| canvas.target(cells, Target::Action(action)));
            }
        }
    }
}
