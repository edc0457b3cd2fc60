//! The pane with a lesson's page, and on a wide screen the one with its GLSL.

use super::study::Study;
use crate::course::{Piece, glued, pieces};
use crate::screen::debugger::{Debugger, Room, Tone};
use crate::screen::widgets::{Canvas, Pen, Target, cells};
use crate::settings::{Action, BOLD, Config, FAINT, Keymap, Theme};
use crate::wrap::wrap;
use ratatui::layout::{Constraint, Layout, Margin, Rect, Spacing};
use ratatui::style::Style;
use ratatui::text::Span;

/// The narrowest screen that has the page beside the panes and not above them, and its width there.
const BESIDE_WIDTH: u16 = 150;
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
    /// Whether a picture had room of its own when the page's was last chosen.
    had_room: Option<bool>,
}

/// Words with their style, and the action that a click on them stands for.
type Lines = Vec<Vec<(String, (Style, Option<Action>))>>;

/// The page as it stands, for a pane of some width.
fn lines(study: &Study, width: u16, theme: Theme, keys: &Keymap) -> Lines {
    let (page, width) = (study.page(), usize::from(width.saturating_sub(4)));
    let key = |action| (keys.bracketed(action), (theme.key(), Some(action)));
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
    let mut lines = Lines::new();
    if study.is_settled && !page.then.is_empty() {
        lines.extend(paragraphs(&page.then, Style::new()));
    } else {
        lines.extend(paragraphs(&page.text, Style::new()));
        lines.extend(paragraphs(page.ask().unwrap_or_default(), BOLD));
        let mut words = Vec::new();
        for (action, text) in
            Action::ANSWERS.into_iter().zip(page.question.iter().flat_map(|own| &own.choices))
        {
            words.extend([
                key(action),
                (glued(&format!(" {text}")) + "   ", (theme.warning(), Some(action))),
            ]);
        }
        if study.wants_typed_answer() {
            words.extend([key(Action::Follow), (" lets you type it.".into(), (FAINT, None))]);
        }
        if !words.is_empty() {
            lines.extend(wrapped(words));
        }
    }
    // With no debugger, there is no Why pane to say these.
    if study.prepared().scene.is_none() {
        for remark in study.verdict().into_iter().chain(study.hint(keys)) {
            let style = if remark.tone == Tone::Success { theme.good() } else { theme.warning() };
            let label =
                (format!("{}:", remark.label.unwrap_or_default()), (style.bold().reversed(), None));
            lines.push(Vec::new());
            lines.extend(wrapped(vec![label, (format!(" {}", remark.text), (Style::new(), None))]));
        }
    }
    lines
}

/// Takes a frame of some height off the top of an area.
fn take_top(area: &mut Rect, lines: usize) -> Rect {
    let layout = Layout::vertical([Constraint::Length(cells(lines + 2)), Constraint::Fill(1)]);
    let [taken, rest] = layout.spacing(Spacing::Overlap(1)).areas(*area);
    *area = rest;
    taken
}

impl PagePane {
    /// For a page without a shader.
    pub fn fit_alone(&mut self, screen: Rect, study: &Study, config: &Config) {
        let width = LONE_WIDTH.min(screen.width);
        self.lines = lines(study, width, config.theme, &config.keys);
        let height = cells(self.lines.len() + 2).min(screen.height);
        let top = (screen.height.saturating_sub(24) / 3).min(screen.height - height);
        self.area =
            Rect { x: screen.x + (screen.width - width) / 2, y: screen.y + top, width, height };
    }

    /// Takes what it needs of the screen, and gives the debugger its picture and the rest.
    pub fn fit(
        &mut self,
        screen: Rect,
        study: &Study,
        debugger: &mut Debugger,
        config: &Config,
    ) -> Room {
        let mut room = Room::of(screen);
        self.source = Rect::ZERO;
        if screen.width < BESIDE_WIDTH {
            self.lines = lines(study, screen.width, config.theme, &config.keys);
            self.area = take_top(&mut room.panes, self.lines.len());
        } else {
            self.lines = lines(study, PAGE_WIDTH, config.theme, &config.keys);
            let widths = Layout::horizontal([Constraint::Length(PAGE_WIDTH), Constraint::Fill(1)]);
            let [mut column, panes] = widths.spacing(Spacing::Overlap(1)).areas(room.panes);
            self.area = take_top(&mut column, self.lines.len());
            let source_lines = study.source().map(|source| source.lines().count());
            if let Some(lines) = source_lines.filter(|&lines| cells(lines + 2) <= column.height) {
                self.source = take_top(&mut column, lines);
            }
            room.panes = panes;
            if column.height >= PICTURE_HEIGHT {
                room.aside = column;
            }
        }
        let has_room = !room.aside.is_empty();
        if self.had_room.replace(has_room) != Some(has_room) {
            debugger.view.picture = study.picture(has_room);
        }
        room
    }

    pub fn hides_source(&self) -> bool {
        self.source.is_empty()
    }

    pub fn draw(&self, canvas: &mut Canvas, study: &Study) {
        canvas.frame(self.area);
        canvas.frame(self.source);
        let (lesson, theme) = (&study.lesson, canvas.theme);
        let page = Span::styled(format!("page {}/{} ", study.index + 1, lesson.pages.len()), FAINT);
        let state = match () {
            () if study.is_settled => Span::styled("✓ well done ", theme.good().bold()),
            () if study.was_solved() => Span::styled("solved before ", FAINT),
            () => Span::default(),
        };
        // A long title gives way to what follows it.
        let room = usize::from(self.area.width).saturating_sub(page.width() + state.width() + 8);
        let title = match lesson.title.char_indices().nth(room.saturating_sub(1)) {
            Some((cut, _)) if lesson.title.chars().count() > room => {
                format!("{}…", &lesson.title[..cut])
            }
            _ => lesson.title.clone(),
        };
        canvas.title(self.area.inner(Margin::new(1, 1)), &title, &[page, state]);
        for (row, line) in self.area.inner(Margin::new(2, 1)).rows().zip(&self.lines) {
            let mut pen = Pen::new(row);
            for (word, (style, action)) in line {
                let cells = canvas.write(&mut pen, &word.replace('\u{a0}', " "), *style);
                if let Some(action) = *action {
                    canvas.target(cells, Target::Action(action));
                }
            }
        }
        if let Some(source) = study.source().filter(|_| !self.hides_source()) {
            canvas.title(self.source.inner(Margin::new(1, 1)), "GLSL", &[]);
            for (row, line) in self.source.inner(Margin::new(2, 1)).rows().zip(source.lines()) {
                canvas.line(row, &[line.into()]);
            }
        }
    }
}
