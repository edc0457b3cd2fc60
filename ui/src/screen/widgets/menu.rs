//! A list to choose from, in a box, with a filter.

use super::canvas::{Canvas, Hints, cells, centered, hints};
use super::gesture::{Gesture, MouseTarget, Reply};
use super::prompt::TextField;
use super::scroll::Scroll;
use crate::settings::{Action, FAINT};
use crate::wrap::wrap_plain;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::text::{Line, Span};

pub struct Menu<Choice> {
    title: String,
    intro: String,
    /// The names of the columns.
    heading: &'static str,
    /// What Enter does, for the bottom line.
    verb: &'static str,
    /// A live menu's choices change what is behind it, so it stays open and sits at the bottom.
    is_live: bool,
    /// What the filter's text stands for when no item matches it.
    free_text: Option<fn(String) -> Choice>,
    filter: TextField,
    /// Letters go to the filter, and are not commands.
    is_typing: bool,
    items: Vec<Item<Choice>>,
    /// The indices of the items that pass the filter.
    matching: Vec<usize>,
    /// The cursor and the view, as indices into `matching`.
    scroll: Scroll,
    /// The item that was selected before the user chose another.
    preselected: usize,
    areas: Areas,
}

pub struct Item<Choice> {
    label: Line<'static>,
    /// Shown below the list while the item is selected.
    detail: String,
    /// What Tab puts into the filter.
    completion: Option<String>,
    /// What the filter looks at, in lower case.
    words: String,
    choice: Choice,
}

#[derive(Default)]
struct Areas {
    behind: Rect,
    window: Rect,
    intro: Rect,
    filter: Rect,
    list: Rect,
    detail: Rect,
}

impl<Choice> Item<Choice> {
    pub fn new(spans: impl IntoIterator<Item = Span<'static>>, choice: Choice) -> Self {
        let label: Line = spans.into_iter().collect();
        let words = label.to_string().to_lowercase();
        Self { label, detail: String::new(), completion: None, words, choice }
    }

    pub fn found_by(self, words: &str) -> Self {
        Self { words: words.to_lowercase(), ..self }
    }

    pub fn detailed(self, detail: impl Into<String>) -> Self {
        Self { detail: detail.into(), ..self }
    }

    pub fn completed_as(self, text: String) -> Self {
        Self { completion: Some(text), ..self }
    }
}

impl<Choice: Clone> Menu<Choice> {
    pub fn new(title: impl Into<String>, items: Vec<Item<Choice>>) -> Self {
        Self {
            title: title.into(),
            intro: String::new(),
            heading: "",
            verb: "open",
            is_live: false,
            free_text: None,
            filter: TextField::default(),
            is_typing: false,
            matching: (0..items.len()).collect(),
            scroll: Scroll { count: items.len(), ..Scroll::default() },
            items,
            preselected: 0,
            areas: Areas::default(),
        }
    }

    pub fn introduced(self, intro: impl Into<String>) -> Self {
        Self { intro: intro.into(), ..self }
    }

    pub fn headed(self, heading: &'static str) -> Self {
        Self { heading, ..self }
    }

    pub fn typing(self) -> Self {
        Self { is_typing: true, ..self }
    }

    pub fn live(self) -> Self {
        Self { is_live: true, verb: "change", ..self }
    }

    /// Lets the user choose a typed text that matches no item.
    pub fn running(self, free_text: fn(String) -> Choice) -> Self {
        Self { free_text: Some(free_text), verb: "run", ..self.typing() }
    }

    pub fn selecting(mut self, index: usize) -> Self {
        self.scroll.cursor = index;
        self.preselected = index;
        self
    }

    pub fn title(&self) -> &str {
        &self.title
    }

    pub fn is_live(&self) -> bool {
        self.is_live
    }

    pub fn is_typing(&self) -> bool {
        self.is_typing
    }

    /// Takes over a newer menu's content, and keeps the filter and the selection.
    pub fn refill(&mut self, newer: Self) {
        self.title = newer.title;
        self.intro = newer.intro;
        self.items = newer.items;
        self.refilter();
    }

    /// Takes over the content of a menu that has gained items anywhere. The selection stays on an item
    /// that the user has moved it to.
    pub fn grow(&mut self, newer: Self) {
        let selected = self.matching.get(self.scroll.cursor).copied();
        let users_choice = selected.filter(|&item| item != self.preselected);
        let wanted = match users_choice {
            Some(item) => {
                newer.items.iter().position(|other| other.words == self.items[item].words)
            }
            None => Some(newer.preselected),
        };
        self.preselected = newer.preselected;
        self.refill(newer);
        if let Some(row) = self.matching.iter().position(|&item| Some(item) == wanted) {
            self.scroll.select(row);
        }
    }

    pub fn clear_filter(&mut self) {
        self.is_typing = false;
        self.filter = TextField::default();
        self.refilter();
    }

    /// Keeps the items that hold every word of the filter. An item whose first word is the whole
    /// filter, such as a step's number, comes first.
    fn refilter(&mut self) {
        let filter = self.filter.text().to_lowercase();
        let matches = |&index: &usize| {
            filter.split_whitespace().all(|word| self.items[index].words.contains(word))
        };
        self.matching = (0..self.items.len()).filter(matches).collect();
        let first_word = |index: usize| self.items[index].words.split_whitespace().next();
        self.matching.sort_by_key(|&index| first_word(index) != Some(filter.trim()));
        self.scroll.fit(self.matching.len(), self.scroll.height);
    }

    fn item(&self, index: usize) -> Option<&Item<Choice>> {
        self.matching.get(index).map(|&index| &self.items[index])
    }

    fn choose(&self, index: usize) -> Reply<Choice> {
        match (self.item(index), self.free_text) {
            (Some(item), _) => Reply::Chosen(item.choice.clone()),
            (None, Some(choice)) => Reply::Chosen(choice(self.filter.text().into())),
            (None, None) => Reply::Stay,
        }
    }

    pub fn update(&mut self, gesture: &Gesture) -> Reply<Choice> {
        match *gesture {
            Gesture::Type(ref event) if self.is_typing => {
                self.filter.edit(event);
                self.scroll.cursor = 0;
                self.refilter();
            }
            Gesture::Act(Action::Cancel | Action::Quit) | Gesture::Click(MouseTarget::Outside) => {
                return Reply::Close;
            }
            Gesture::Act(Action::Follow) => return self.choose(self.scroll.cursor),
            Gesture::Click(MouseTarget::Item(index)) => return self.choose(index),
            Gesture::Act(Action::Search) => self.is_typing = true,
            Gesture::Act(Action::NextLink) => {
                let selected = self.item(self.scroll.cursor);
                if let Some(text) = selected.and_then(|item| item.completion.as_ref()) {
                    self.filter = TextField::new(text);
                    self.refilter();
                }
            }
            Gesture::Act(action) => {
                self.scroll.update(action);
            }
            Gesture::Wheel { is_down, .. } => {
                self.scroll.update(if is_down { Action::Down } else { Action::Up });
            }
            Gesture::Type(_) | Gesture::Click(_) => {}
        }
        Reply::Stay
    }

    /// The keys for the bottom line. `can_close` is false for a menu that has nothing behind it.
    pub fn hints(&self, can_close: bool) -> Hints {
        hints(&[
            (Action::Down, "choose", true),
            (Action::Follow, self.verb, true),
            (Action::NextLink, "write out its options", self.free_text.is_some()),
            (Action::Search, "filter", !self.is_typing),
            (Action::Cancel, "close", can_close),
            (Action::Cancel, "clear the filter", !can_close && self.is_typing),
            (Action::Help, "help", !self.is_typing),
            (Action::Quit, "quit", !can_close && !self.is_typing),
        ])
    }

    fn intro_lines(&self, width: usize) -> Vec<String> {
        let mut lines = wrap_plain(&self.intro, width);
        if !lines.is_empty() || !self.heading.is_empty() {
            lines.push(self.heading.into());
        }
        lines
    }

    pub fn fit(&mut self, behind: Rect) {
        let widest = self.items.iter().map(|item| item.label.width()).max().unwrap_or(0);
        let width = (widest + 6).max(80);
        let text_width = width.min(behind.width.into()).saturating_sub(4);
        let intro_height = cells(self.intro_lines(text_width).len());
        // A detail gets up to four lines, with an eighth to spare for wrapping, under an empty one.
        let longest = self.items.iter().map(|item| item.detail.len()).max().unwrap_or(0);
        let detail_lines = cells((longest + longest / 8).div_ceil(text_width.max(1)).min(4));
        let detail_height = if detail_lines > 0 { detail_lines + 1 } else { 0 };
        let has_filter = self.is_typing || !self.filter.text().is_empty();
        let filter_height = if has_filter { 1 } else { 0 };
        let max_items = if self.is_live { behind.height / 4 + 1 } else { behind.height };
        let height = self.items.len().min(max_items.into()).max(1)
            + usize::from(intro_height + detail_height + filter_height);
        let mut window = centered(behind, width, height + 2);
        if self.is_live {
            window.y = behind.bottom() - window.height;
        }
        let [intro, filter, list, detail] = Layout::vertical([
            Constraint::Length(intro_height),
            Constraint::Length(filter_height),
            Constraint::Min(1),
            Constraint::Length(detail_height),
        ])
        .areas(window.inner(Margin::new(2, 1)));
        self.areas = Areas { behind, window, intro, filter, list, detail };
        self.scroll.fit(self.matching.len(), list.height.into());
    }

    pub fn draw(&self, canvas: &mut Canvas) {
        let Areas { behind, window, intro, filter, list, detail } = self.areas;
        if !self.is_live {
            canvas.buffer.set_style(behind, FAINT);
        }
        canvas.window(window, &self.title);
        for (row, line) in intro.rows().zip(self.intro_lines(intro.width.into())) {
            canvas.line(row, &[line.into()]);
        }
        self.filter.draw(canvas, filter, ">", self.is_typing);
        for (row, index) in list.rows().zip(self.scroll.visible()) {
            let Some(item) = self.item(index) else { break };
            let is_selected = index == self.scroll.cursor;
            let pointer = Span::styled(if is_selected { "▶ " } else { "  " }, canvas.theme.key());
            canvas.line(row, &[&[pointer], &item.label.spans[..]].concat());
            if is_selected {
                canvas.buffer.set_style(row, canvas.theme.selected());
            }
            canvas.target(row, MouseTarget::Item(index));
        }
        if self.scroll.count > self.scroll.height {
            canvas.position(window, self.scroll.cursor + 1, self.scroll.count);
        }
        match self.item(self.scroll.cursor) {
            Some(item) => {
                let lines = wrap_plain(&item.detail, detail.width.into());
                for (row, line) in detail.rows().skip(1).zip(lines) {
                    canvas.line(row, &[line.into()]);
                }
            }
            None if self.items.is_empty() => {}
            None if self.free_text.is_some() => {
                let hint = format!("  {} runs what you typed", canvas.keys.label(Action::Follow));
                canvas.line(list, &[Span::styled(hint, FAINT)]);
            }
            None => canvas.line(list, &[Span::styled("  nothing matches", FAINT)]),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn menu(labels: &'static str, selected: usize) -> Menu<&'static str> {
        let items = labels.split(' ').map(|label| Item::new([label.into()], label));
        Menu::new("title", items.collect()).selecting(selected)
    }

    #[test]
    fn a_growing_menu_keeps_the_users_selection_and_else_takes_the_new_one() {
        let mut untouched = menu("c d", 0);
        untouched.grow(menu("a b c d", 1));
        assert_eq!(untouched.scroll.cursor, 1);

        let mut moved = menu("c d", 0);
        moved.scroll.select(1);
        moved.grow(menu("a b c d", 1));
        assert_eq!(moved.scroll.cursor, 3);
    }
}
