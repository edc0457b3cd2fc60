//! What opens above the debugger: a list to choose from, a line to type, or a text to read.

use super::action::Action;
use super::panes::Place;
use super::session::Destination;
use super::values::InputChoice;
use nirscope_core::glossary::Definition;
use nirscope_core::samples::Sample;
use ratatui::text::{Line, Span};
use std::path::PathBuf;
use tui_input::Input;

pub enum Overlay {
    Menu(Menu),
    Prompt(Prompt),
    Pager(Pager),
}

pub struct Prompt {
    pub label: String,
    pub input: Input,
    pub purpose: Purpose,
}

pub enum Purpose {
    Search,
    Find,
    Save(Draft),
    Overwrite(PathBuf, Draft),
    Input(String),
    Option(&'static str),
}

/// A text on its way to a file.
#[derive(Clone)]
pub struct Draft {
    pub text: String,
    pub is_report: bool,
}

pub struct Pager {
    pub title: String,
    pub page: Page,
    pub top: usize,
    pub column: usize,
    /// As last drawn.
    pub height: usize,
}

pub enum Page {
    Help,
    /// The Why pane's text.
    Reasons,
    Glossary(Vec<Definition>),
    /// Paragraphs, which wrap.
    Prose(Vec<String>),
    /// Numbered lines, which scroll sideways.
    Listing {
        first_line: u32,
        lines: Vec<String>,
    },
}

/// The menus that are filled in again while they are open.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Subject {
    Shaders,
    Passes,
    Options,
    Inputs,
    Other,
}

pub struct Menu {
    pub subject: Subject,
    pub title: String,
    pub intro: String,
    /// The names of the columns.
    pub heading: &'static str,
    pub filter: Input,
    /// Letters go to the filter, and are not commands.
    pub typing: bool,
    /// Among the matching items.
    pub selected: usize,
    pub top: usize,
    /// As last drawn.
    pub height: usize,
    items: Vec<Item>,
    matching: Vec<usize>,
}

pub struct Item {
    pub label: Line<'static>,
    /// Shown below the list while the item is selected.
    pub detail: String,
    pub choice: Choice,
    /// What the filter looks at, in lower case.
    words: String,
}

#[derive(Clone)]
pub enum Choice {
    Sample(&'static Sample),
    /// The start screen.
    Home,
    Lesson(usize),
    Shader(usize),
    Go(Destination),
    /// A line of the step in view.
    Point(Place),
    Run(String),
    Option(&'static str),
    Input(InputChoice),
}

impl Overlay {
    pub fn prompt(label: impl Into<String>, text: impl Into<String>, purpose: Purpose) -> Self {
        Self::Prompt(Prompt { label: label.into(), input: Input::new(text.into()), purpose })
    }

    pub fn pager(title: impl Into<String>, page: Page) -> Self {
        Self::pager_at(title, page, 0)
    }

    pub fn pager_at(title: impl Into<String>, page: Page, top: usize) -> Self {
        Self::Pager(Pager { title: title.into(), page, top, column: 0, height: 0 })
    }
}

impl Item {
    pub fn new(spans: impl IntoIterator<Item = Span<'static>>, choice: Choice) -> Self {
        let label: Line = spans.into_iter().collect();
        Self { words: label.to_string().to_lowercase(), label, detail: String::new(), choice }
    }

    pub fn found_by(self, words: &str) -> Self {
        Self { words: words.to_lowercase(), ..self }
    }

    pub fn detailed(self, detail: impl Into<String>) -> Self {
        Self { detail: detail.into(), ..self }
    }
}

impl Menu {
    pub fn new(subject: Subject, title: impl Into<String>, items: Vec<Item>) -> Self {
        Self {
            subject,
            title: title.into(),
            intro: String::new(),
            heading: "",
            filter: Input::default(),
            typing: false,
            selected: 0,
            top: 0,
            height: 0,
            matching: (0..items.len()).collect(),
            items,
        }
    }

    pub fn introduced(mut self, intro: impl Into<String>) -> Self {
        self.intro = intro.into();
        self
    }

    pub fn typing(mut self) -> Self {
        self.typing = true;
        self
    }

    pub fn selecting(mut self, index: usize) -> Self {
        self.selected = index.min(self.matching.len().saturating_sub(1));
        self
    }

    /// Takes over a newer menu's content, and keeps the filter and the selection.
    pub fn refill(&mut self, newer: Self) {
        (self.title, self.intro, self.items) = (newer.title, newer.intro, newer.items);
        self.refilter();
    }

    /// Whether its choices still hold after the passes have changed.
    pub fn outlives_revision(&self) -> bool {
        self.subject != Subject::Other
    }

    /// Keeps the items that hold every word of the filter.
    pub fn refilter(&mut self) {
        let filter = self.filter.value().to_lowercase();
        let matches = |&index: &usize| {
            filter.split_whitespace().all(|word| self.items[index].words.contains(word))
        };
        self.matching = (0..self.items.len()).filter(matches).collect();
        self.selected = self.selected.min(self.matching.len().saturating_sub(1));
    }

    pub fn all(&self) -> &[Item] {
        &self.items
    }

    pub fn matches(&self) -> usize {
        self.matching.len()
    }

    pub fn item(&self, index: usize) -> Option<&Item> {
        self.matching.get(index).map(|&index| &self.items[index])
    }
}

/// Where an action that moves through a list of lines leads, if it is one.
pub fn moved(action: Action, from: usize, count: usize, page: usize) -> Option<usize> {
    let to = match action {
        Action::Down => from + 1,
        Action::Up => from.saturating_sub(1),
        Action::PageDown => from + page.max(1),
        Action::PageUp => from.saturating_sub(page.max(1)),
        Action::Top => 0,
        Action::Bottom => count,
        _ => return None,
    };
    Some(to.min(count.saturating_sub(1)))
}

/// The same for an action that scrolls sideways.
pub fn shifted(action: Action, column: usize) -> Option<usize> {
    match action {
        Action::ScrollRight => Some(column + 8),
        Action::ScrollLeft => Some(column.saturating_sub(8)),
        _ => None,
    }
}

/// The first line to show so that `line` is in view, with some lines around it.
pub fn scrolled(top: usize, line: usize, count: usize, height: usize) -> usize {
    let margin = (height / 4).min(3);
    let highest = line.saturating_sub(margin);
    let lowest = (line + margin + 1).saturating_sub(height).min(highest);
    top.clamp(lowest, highest).min(count.saturating_sub(height))
}
