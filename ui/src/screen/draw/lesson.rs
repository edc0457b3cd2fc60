//! The pane with a lesson's page.

use super::canvas::{Canvas, Pen, Target, wrap};
use crate::lessons::{Piece, glued, pieces};
use crate::screen::learning::Study;
use crate::screen::theme::{BOLD, FAINT, Theme};
use crate::screen::{Action, Keymap};
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::Span;

/// Words with their style, and the action that a click on them stands for.
pub type Lines = Vec<Vec<(String, (Style, Option<Action>))>>;

/// The page as it stands, for a pane of some width.
pub fn lines(study: &Study, width: u16, theme: Theme, keys: &Keymap) -> Lines {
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

pub fn draw(canvas: &mut Canvas, inside: Rect, study: &Study, lines: &Lines) {
    let (lesson, theme) = (&study.lesson, canvas.theme);
    let number = lesson.number.map(|number| format!("{}. ", number + 1)).unwrap_or_default();
    let page = Span::styled(format!("page {}/{} ", study.index + 1, lesson.pages.len()), FAINT);
    let done =
        Span::styled(if study.is_settled { "✓ well done " } else { "" }, theme.good().bold());
    canvas.title(inside, &(number + &lesson.title), &[page, done]);
    for (row, line) in inside.inner(Margin::new(1, 0)).rows().zip(lines) {
        let mut pen = Pen::new(row);
        for (word, (style, action)) in line {
            let cells = canvas.write(&mut pen, &word.replace('\u{a0}', " "), *style);
            action.iter().for_each(|&action| canvas.target(cells, Target::Action(action)));
        }
    }
}
