//! The pane with a lesson's page, and on a wide screen the one with its GLSL.

use super::state::LessonState;
use crate::course::{TextSpan, glued, pieces};
use crate::screen::debugger::{Debugger, Room, Tone};
use crate::screen::widgets::{Canvas, MouseTarget, Pen, cells};
use crate::settings::{Action, BOLD, Config, FAINT, Keymap, Theme};
use crate::wrap::wrap;
use ratatui::layout::{Constraint, Layout, Margin, Rect, Spacing};
use ratatui::style::Style;
use ratatui::text::Span;

/// The narrowest screen that has the page beside the panes and not above them.
const BESIDE_WIDTH: u16 = 150;

/// The width of a page that stands beside the panes.
const PAGE_WIDTH: u16 = 60;

/// The width of a page that has no shader beside it.
const LONE_WIDTH: u16 = 80;

/// A picture needs this many rows under the page.
const PICTURE_HEIGHT: u16 = 10;

#[derive(Default)]
pub struct PagePane {
    area: Rect,
    lines: Lines,
    /// Empty where there is no room for the GLSL.
    source: Rect,
    /// Whether a picture had room of its own at the last `fit`. When that changes, the page chooses
    /// its picture again.
    had_room: Option<bool>,
}

/// How a word is drawn.
#[derive(Clone, Copy)]
struct Markup {
    style: Style,
    /// The action that a click on the word stands for.
    action: Option<Action>,
}

type Word = (String, Markup);
type Lines = Vec<Vec<Word>>;

fn word(text: impl Into<String>, style: Style) -> Word {
    (text.into(), Markup { style, action: None })
}

fn button(text: String, style: Style, action: Action) -> Word {
    (text, Markup { style, action: Some(action) })
}

/// The page as it stands, for a pane of some width.
fn lines(lesson: &LessonState, width: u16, theme: Theme, keys: &Keymap) -> Lines {
    let page = lesson.page();
    let width = usize::from(width.saturating_sub(4));
    let key = |action| button(keys.bracketed(action), theme.key(), action);
    let wrapped = |words: Vec<Word>| {
        wrap(&Vec::from_iter(words.iter().map(|(text, markup)| (text.as_str(), *markup))), width)
    };
    let paragraphs = |text: &str, style: Style| -> Lines {
        let styled = |piece| match piece {
            TextSpan::Plain(text) => word(text, style),
            TextSpan::Code(text) => word(glued(text), style.patch(theme.warning())),
            TextSpan::Key(action) => key(action),
        };
        let words = |line| Vec::from_iter(pieces(line).unwrap_or_default().into_iter().map(styled));
        text.lines().map(words).flat_map(wrapped).collect()
    };
    let mut lines = Lines::new();
    if lesson.is_solved && !page.then.is_empty() {
        lines.extend(paragraphs(&page.then, Style::new()));
    } else {
        lines.extend(paragraphs(&page.text, Style::new()));
        lines.extend(paragraphs(page.ask().unwrap_or_default(), BOLD));
        let mut words = Vec::new();
        for (action, choice) in Action::ANSWERS.into_iter().zip(lesson.choices()) {
            words.push(key(action));
            words.push(button(glued(&format!(" {choice}")) + "   ", theme.warning(), action));
        }
        if lesson.wants_typed_answer() {
            words.extend([key(Action::Follow), word(" lets you type it.", FAINT)]);
        }
        if !words.is_empty() {
            lines.extend(wrapped(words));
        }
    }
    // Without a debugger there is no Why pane, so the page itself shows the verdict and the hint.
    if lesson.prepared().scene.is_none() {
        for remark in lesson.verdict().into_iter().chain(lesson.hint(keys)) {
            let style = if remark.tone == Tone::Success { theme.good() } else { theme.warning() };
            let label =
                word(format!("{}:", remark.label.unwrap_or_default()), style.bold().reversed());
            lines.push(Vec::new());
            lines.extend(wrapped(vec![label, word(format!(" {}", remark.text), Style::new())]));
        }
    }
    lines
}

/// Takes a frame for some lines off the top of an area.
fn take_top(area: &mut Rect, lines: usize) -> Rect {
    let layout = Layout::vertical([Constraint::Length(cells(lines + 2)), Constraint::Fill(1)]);
    let [taken, rest] = layout.spacing(Spacing::Overlap(1)).areas(*area);
    *area = rest;
    taken
}

impl PagePane {
    /// Centres a page that has no shader beside it.
    pub fn fit_alone(&mut self, screen: Rect, lesson: &LessonState, config: &Config) {
        let width = LONE_WIDTH.min(screen.width);
        self.lines = lines(lesson, width, config.theme, &config.keys);
        let height = cells(self.lines.len() + 2).min(screen.height);
        let top = (screen.height.saturating_sub(24) / 3).min(screen.height - height);
        self.area =
            Rect { x: screen.x + (screen.width - width) / 2, y: screen.y + top, width, height };
    }

    /// Places the page, chooses the debugger's picture, and returns the room left for the debugger.
    pub fn fit(
        &mut self,
        screen: Rect,
        lesson: &LessonState,
        debugger: &mut Debugger,
        config: &Config,
    ) -> Room {
        let mut room = Room::of(screen);
        self.source = Rect::ZERO;
        if screen.width < BESIDE_WIDTH {
            self.lines = lines(lesson, screen.width, config.theme, &config.keys);
            self.area = take_top(&mut room.panes, self.lines.len());
        } else {
            self.lines = lines(lesson, PAGE_WIDTH, config.theme, &config.keys);
            let widths = Layout::horizontal([Constraint::Length(PAGE_WIDTH), Constraint::Fill(1)]);
            let [mut column, panes] = widths.spacing(Spacing::Overlap(1)).areas(room.panes);
            self.area = take_top(&mut column, self.lines.len());
            if let Some(source) = lesson.source() {
                let count = source.lines().count();
                if cells(count + 2) <= column.height {
                    self.source = take_top(&mut column, count);
                }
            }
            room.panes = panes;
            if column.height >= PICTURE_HEIGHT {
                room.aside = column;
            }
        }
        let has_room = !room.aside.is_empty();
        if self.had_room != Some(has_room) {
            self.had_room = Some(has_room);
            debugger.view.picture = lesson.picture(has_room);
        }
        room
    }

    pub fn hides_source(&self) -> bool {
        self.source.is_empty()
    }

    pub fn draw(&self, canvas: &mut Canvas, lesson: &LessonState) {
        canvas.frame(self.area);
        canvas.frame(self.source);
        let count = lesson.content.pages.len();
        let page = Span::styled(format!("page {}/{count} ", lesson.page_number()), FAINT);
        let state = if lesson.is_solved {
            Span::styled("✓ well done ", canvas.theme.good().bold())
        } else if lesson.was_solved() {
            Span::styled("solved before ", FAINT)
        } else {
            Span::default()
        };
        // A long title gives way to what follows it.
        let room = usize::from(self.area.width).saturating_sub(page.width() + state.width() + 8);
        let mut title = lesson.content.title.clone();
        if title.chars().count() > room {
            title = title.chars().take(room.saturating_sub(1)).chain(['…']).collect();
        }
        canvas.title(self.area.inner(Margin::new(1, 1)), &title, &[page, state]);
        for (row, line) in self.area.inner(Margin::new(2, 1)).rows().zip(&self.lines) {
            let mut pen = Pen::new(row);
            for (word, Markup { style, action }) in line {
                let cells = canvas.write(&mut pen, &word.replace('\u{a0}', " "), *style);
                if let Some(action) = *action {
                    canvas.target(cells, MouseTarget::Action(action));
                }
            }
        }
        if !self.hides_source()
            && let Some(source) = lesson.source()
        {
            canvas.title(self.source.inner(Margin::new(1, 1)), "GLSL", &[]);
            for (row, line) in self.source.inner(Margin::new(2, 1)).rows().zip(source.lines()) {
                canvas.line(row, &[line.into()]);
            }
        }
    }
}
