//! What opens above a screen: lists to choose from, lines to type and texts to read.

use super::canvas::{Canvas, Hints};
use super::gesture::{Gesture, Reply};
use super::menu::Menu;
use super::pager::Pager;
use super::prompt::Prompt;
use ratatui::layout::Rect;

/// A stack of open dialogs. The last is on top, and gets the keys.
pub struct Dialogs<Choice>(Vec<Dialog<Choice>>);

enum Dialog<Choice> {
    Menu(Box<Menu<Choice>>),
    Prompt(Prompt<Choice>),
    Pager(Pager),
}

impl<Choice> Default for Dialogs<Choice> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<Choice: Clone> Dialogs<Choice> {
    pub fn offer(&mut self, menu: Menu<Choice>) {
        self.0.push(Dialog::Menu(Box::new(menu)));
    }

    pub fn ask(&mut self, prompt: Prompt<Choice>) {
        self.0.push(Dialog::Prompt(prompt));
    }

    pub fn show(&mut self, pager: Pager) {
        self.0.push(Dialog::Pager(pager));
    }

    pub fn is_open(&self) -> bool {
        !self.0.is_empty()
    }

    pub fn is_typing(&self) -> bool {
        match self.0.last() {
            Some(Dialog::Prompt(_)) => true,
            Some(Dialog::Menu(menu)) => menu.is_typing(),
            Some(Dialog::Pager(_)) | None => false,
        }
    }

    pub fn close_all(&mut self) {
        self.0.clear();
    }

    pub fn close_all_but_live_menus(&mut self) {
        self.0.retain(|dialog| matches!(dialog, Dialog::Menu(menu) if menu.is_live()));
    }

    /// Brings the open menu of the same title up to date, if there is one.
    pub fn refill(&mut self, newer: Menu<Choice>) {
        if let Some(menu) = self.menu_titled(newer.title()) {
            menu.refill(newer);
        }
    }

    pub fn menu_titled(&mut self, title: &str) -> Option<&mut Menu<Choice>> {
        self.0.iter_mut().find_map(|dialog| match dialog {
            Dialog::Menu(menu) if menu.title() == title => Some(&mut **menu),
            _ => None,
        })
    }

    /// What there is to copy from the dialog on top.
    pub fn text(&self) -> Option<String> {
        if let Dialog::Pager(pager) = self.0.last()? { pager.text() } else { None }
    }

    /// What Enter would give, if a prompt is on top.
    pub fn pending_answer(&self) -> Option<Choice> {
        if let Dialog::Prompt(prompt) = self.0.last()? { Some(prompt.answer()) } else { None }
    }

    /// Hands a gesture to the dialog on top, and returns the choice if one was made. A prompt closes
    /// once it is answered, while a menu is left for its owner to close.
    pub fn update(&mut self, gesture: &Gesture) -> Option<Choice> {
        let (reply, is_menu) = match self.0.last_mut()? {
            Dialog::Menu(menu) => (menu.update(gesture), true),
            Dialog::Prompt(prompt) => (prompt.update(gesture), false),
            Dialog::Pager(pager) => (pager.update(gesture), false),
        };
        match reply {
            Reply::Stay => None,
            Reply::Chosen(choice) if is_menu => Some(choice),
            Reply::Chosen(choice) => {
                self.0.pop();
                Some(choice)
            }
            Reply::Close => {
                self.0.pop();
                None
            }
        }
    }

    /// The hints of the dialog on top, if one is open. A prompt has none: it takes the bottom line.
    pub fn hints(&self) -> Option<Hints> {
        Some(match self.0.last()? {
            Dialog::Menu(menu) => menu.hints(true),
            Dialog::Pager(pager) => pager.hints(),
            Dialog::Prompt(_) => Hints::new(),
        })
    }

    pub fn fit(&mut self, for_menus: Rect, for_pagers: Rect) {
        for dialog in &mut self.0 {
            match dialog {
                Dialog::Menu(menu) => menu.fit(for_menus),
                Dialog::Pager(pager) => pager.fit(for_pagers),
                Dialog::Prompt(_) => {}
            }
        }
    }

    pub fn draw(&self, canvas: &mut Canvas) {
        for dialog in &self.0 {
            canvas.cover();
            match dialog {
                Dialog::Menu(menu) => menu.draw(canvas),
                Dialog::Pager(pager) => pager.draw(canvas),
                Dialog::Prompt(prompt) => prompt.draw(canvas, canvas.bottom_line()),
            }
        }
    }
}
