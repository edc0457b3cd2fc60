//! A line of text being typed.

use super::canvas::{Canvas, Pen, cells};
use super::gesture::{Gesture, MouseTarget, Reply};
use crate::settings::Action;
use crossterm::event::Event;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::widgets::{Clear, Widget};
use tui_input::backend::crossterm::EventHandler;
use tui_input::{Input, InputRequest};

/// The most characters that are taken from one paste.
const MAX_PASTE: usize = 4096;

/// An editable line of text.
#[derive(Default)]
pub struct TextField(Input);

/// A question on the bottom line.
pub struct Prompt<Choice> {
    label: String,
    field: TextField,
    /// The first letter is the whole answer.
    takes_one_key: bool,
    answer: Box<dyn Fn(String) -> Choice + Send>,
}

impl TextField {
    pub fn new(text: impl Into<String>) -> Self {
        Self(Input::new(text.into()))
    }

    pub fn text(&self) -> &str {
        self.0.value()
    }

    pub fn edit(&mut self, event: &Event) {
        let Event::Paste(text) = event else {
            self.0.handle_event(event);
            return;
        };
        for character in text.chars().filter(|c| !c.is_control()).take(MAX_PASTE) {
            self.0.handle(InputRequest::InsertChar(character));
        }
    }

    pub fn draw(&self, canvas: &mut Canvas, area: Rect, label: &str, has_caret: bool) {
        let mut pen = Pen::new(area);
        canvas.write(&mut pen, &format!("{label} "), canvas.theme.key());
        let field = pen.area;
        let scroll = self.0.visual_scroll(field.width.saturating_sub(1).into());
        pen.skip = scroll;
        canvas.write(&mut pen, self.text(), Style::new());
        if has_caret && !field.is_empty() {
            let column = cells(self.0.visual_cursor().saturating_sub(scroll)).min(field.width - 1);
            canvas.caret = Some((field.x + column, field.y).into());
        }
    }
}

impl<Choice> Prompt<Choice> {
    pub fn new(
        label: impl Into<String>,
        answer: impl Fn(String) -> Choice + Send + 'static,
    ) -> Self {
        let label = label.into();
        let answer = Box::new(answer);
        Self { label, field: TextField::default(), takes_one_key: false, answer }
    }

    /// A question that one key answers. `answer` is told whether the key was a yes.
    pub fn yes_or_no(question: &str, answer: impl Fn(bool) -> Choice + Send + 'static) -> Self {
        let answer = move |key: String| answer(key.eq_ignore_ascii_case("y"));
        Self { takes_one_key: true, ..Self::new(format!("{question} (y/n)"), answer) }
    }

    pub fn suggesting(self, text: impl Into<String>) -> Self {
        Self { field: TextField::new(text), ..self }
    }

    pub fn answer(&self) -> Choice {
        (self.answer)(self.field.text().trim().into())
    }

    pub fn update(&mut self, gesture: &Gesture) -> Reply<Choice> {
        let is_answered = match gesture {
            Gesture::Type(event) => {
                self.field.edit(event);
                self.takes_one_key && !self.field.text().is_empty()
            }
            Gesture::Act(Action::Follow) => true,
            Gesture::Act(Action::Cancel) | Gesture::Click(MouseTarget::Outside) => {
                return Reply::Close;
            }
            _ => false,
        };
        if is_answered { Reply::Chosen(self.answer()) } else { Reply::Stay }
    }

    pub fn draw(&self, canvas: &mut Canvas, area: Rect) {
        Clear.render(area, canvas.buffer);
        self.field.draw(canvas, area, &format!(" {}", self.label), true);
    }
}
