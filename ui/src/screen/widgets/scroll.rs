//! A cursor in a list of lines, and the part of that list which is in view.

use crate::settings::Action;
use std::ops::Range;

/// Lines for each notch of the wheel.
const WHEEL_LINES: usize = 3;

#[derive(Clone, Copy, Default)]
pub struct Scroll {
    pub cursor: usize,
    pub top: usize,
    /// How many lines there are, and how many fit.
    pub count: usize,
    pub height: usize,
}

impl Scroll {
    pub fn visible(&self) -> Range<usize> {
        self.top..self.count.min(self.top + self.height)
    }

    /// Takes a new length and height, and keeps the cursor in view.
    pub fn fit(&mut self, count: usize, height: usize) {
        self.count = count;
        self.height = height;
        self.select(self.cursor);
    }

    /// Moves the cursor, and scrolls so that it has some lines around it.
    pub fn select(&mut self, line: usize) {
        self.cursor = line.min(self.count.saturating_sub(1));
        let margin = (self.height / 4).min(3);
        let max_top = self.cursor.saturating_sub(margin);
        let min_top = (self.cursor + margin + 1).saturating_sub(self.height).min(max_top);
        self.top = self.top.clamp(min_top, max_top).min(self.count.saturating_sub(self.height));
    }

    /// Like `select`, but a line that was out of view comes to the upper third.
    pub fn jump(&mut self, line: usize) {
        if !self.visible().contains(&line) {
            self.top = line.saturating_sub(self.height / 3);
        }
        self.select(line);
    }

    /// Moves the view, and the cursor only as far as it must to stay in it.
    pub fn scroll_to(&mut self, top: usize) {
        let height = self.height.max(1);
        self.top = top.min(self.count.saturating_sub(height));
        self.cursor = self.cursor.clamp(self.top, self.top + height - 1);
    }

    pub fn wheel(&mut self, is_down: bool) {
        self.scroll_to(if is_down {
            self.top + WHEEL_LINES
        } else {
            self.top.saturating_sub(WHEEL_LINES)
        });
    }

    /// Where an action leads from a line, if it is one that moves through lines.
    pub fn destination(&self, action: Action, from: usize) -> Option<usize> {
        let page = self.height.max(1);
        match action {
            Action::Down => Some(from + 1),
            Action::Up => Some(from.saturating_sub(1)),
            Action::PageDown => Some(from + page),
            Action::PageUp => Some(from.saturating_sub(page)),
            Action::Top => Some(0),
            Action::Bottom => Some(self.count),
            _ => None,
        }
    }

    /// Moves the cursor, and returns whether the action is one that does.
    pub fn update(&mut self, action: Action) -> bool {
        let Some(line) = self.destination(action, self.cursor) else { return false };
        self.select(line);
        true
    }
}

/// The first column in view after an action, which may be one that scrolls sideways.
pub fn shifted(action: Action, column: usize) -> usize {
    match action {
        Action::ScrollRight => column + 8,
        Action::ScrollLeft => column.saturating_sub(8),
        _ => column,
    }
}
