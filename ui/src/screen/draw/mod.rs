//! Draws the app. Only what is in view is printed, so a frame costs the same for any shader.

mod bars;
mod canvas;
mod code;
mod lesson;
mod overlay;
mod steps;
mod why;

pub use canvas::{Target, Targets, wrap_plain};
pub use steps::step_state;

use super::App;
use super::learning::Study;
use super::overlay::Overlay;
use super::panes::Shape;
use super::reasons::Paragraph;
use canvas::{Canvas, cells};
use nirscope_core::diff::Change;
use nirscope_core::stepper::Focus;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect, Spacing};

/// The narrowest code area that is split into two panes.
const SPLIT_WIDTH: u16 = 110;

/// The narrowest screen that has a pass list.
const LIST_WIDTH: u16 = 60;

/// The narrowest screen that has a lesson beside the panes and not above them, and that pane's width.
const BESIDE_WIDTH: u16 = 150;
const LESSON_WIDTH: u16 = 60;

/// The frames of the debugger, whose borders overlap.
struct Areas {
    header: Rect,
    lesson: Option<Rect>,
    steps: Option<Rect>,
    code: Rect,
    why: Rect,
}

impl Areas {
    /// `page` is the number of lines that a lesson has to show.
    fn new(area: Rect, wants_list: bool, is_log: bool, page: Option<usize>) -> Self {
        let [header, body] =
            Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(area);
        let parts = page.map(|lines| match area.width < BESIDE_WIDTH {
            true => Layout::vertical([Constraint::Length(cells(lines + 2)), Constraint::Fill(1)]),
            false => Layout::horizontal([Constraint::Length(LESSON_WIDTH), Constraint::Fill(1)]),
        });
        let parts = parts.map(|layout| layout.spacing(Spacing::Overlap(1)).areas::<2>(body));
        let (lesson, body) = parts.map_or((None, body), |[lesson, rest]| (Some(lesson), rest));
        let most = if body.width < SPLIT_WIDTH { 9 } else { 7 };
        let why_height =
            ((body.height + 1) / 4 + 1).clamp(if lesson.is_some() { 5 } else { 0 }, most);
        let [upper, why] = Layout::vertical([Constraint::Fill(1), Constraint::Length(why_height)])
            .spacing(Spacing::Overlap(1))
            .areas(body);
        if !wants_list || area.width < LIST_WIDTH {
            return Self { header, lesson, steps: None, code: upper, why };
        }
        let width = (body.width / 5 + 8).min(if is_log { 44 } else { 32 });
        let [steps, code] = Layout::horizontal([Constraint::Length(width), Constraint::Fill(1)])
            .spacing(Spacing::Overlap(1))
            .areas(upper);
        Self { header, lesson, steps: Some(steps), code, why }
    }
}

impl App {
    pub(super) fn draw(&mut self, frame: &mut Frame) {
        // The wheel and jumps move the code under a pointer that stands still.
        for _ in 0..2 {
            let hovered = self.hovered().cloned();
            frame.buffer_mut().reset();
            self.draw_once(frame);
            if self.hovered() == hovered.as_ref() {
                break;
            }
        }
    }

    fn draw_once(&mut self, frame: &mut Frame) {
        let screen = frame.area();
        let [main, footer] =
            Layout::vertical([Constraint::Fill(1), Constraint::Length(1)]).areas(screen);
        let is_log =
            self.session.as_ref().is_some_and(|s| s.timeline.recording().steps().len() > 1);
        let (theme, keys) = (self.config.theme, self.config.keys.clone());
        self.check_task();
        let page_width = if main.width < BESIDE_WIDTH { main.width } else { LESSON_WIDTH };
        let page = self.study.as_ref().map(|study| lesson::lines(study, page_width, theme, &keys));
        // Under a lesson, the code needs the room more than a list of one pass does.
        let has_passes = self.session.as_ref().is_some_and(|s| s.timeline.steps().nth(2).is_some());
        let wants_list = !self.view.hides_pass_list && (page.is_none() || has_passes);
        let areas = Areas::new(main, wants_list, is_log, page.as_ref().map(Vec::len));
        self.fit(areas.code);
        let reasons = self.reasons();
        let (buffer, targets) = (frame.buffer_mut(), Targets::default());
        let mut canvas = Canvas { buffer, theme, keys: &keys, targets, caret: None };
        self.draw_debugger(&mut canvas, &areas, &reasons, page.as_ref());
        // A list leaves the page in view, since that says what to choose.
        let beside_page = areas.steps.unwrap_or(areas.code).union(areas.why);
        let for_menus = if page.is_some() { beside_page } else { main };
        for overlay in &mut self.overlays {
            canvas.target(screen, Target::Outside);
            canvas.caret = None;
            match overlay {
                Overlay::Menu(menu) => overlay::menu(&mut canvas, for_menus, menu),
                Overlay::Pager(pager) => overlay::pager(&mut canvas, main, pager, &reasons),
                Overlay::Prompt(_) => {}
            }
        }
        match self.overlays.last() {
            Some(Overlay::Prompt(prompt)) => overlay::prompt(&mut canvas, footer, prompt),
            _ => bars::footer(&mut canvas, footer, self, &reasons),
        }
        let Canvas { targets, caret, .. } = canvas;
        self.targets = targets;
        caret.into_iter().for_each(|caret| frame.set_cursor_position(caret));
    }

    /// Lays the code out for its area, and points the lens at the line in question.
    fn fit(&mut self, area: Rect) {
        let Some(panes) = self.session.as_mut().and_then(|s| s.panes.as_mut()) else { return };
        let differs = || panes.rows().iter().any(|row| row.change != Change::Same);
        let split = self.view.split.unwrap_or_else(|| area.width >= SPLIT_WIDTH && differs());
        let height = area.height.saturating_sub(2).max(1).into();
        panes.fit(Shape { split, folded: !self.view.unfolded && self.view.lens.is_none(), height });
        self.study.iter_mut().for_each(|study| study.frame(panes));

        let place = self.subject().and_then(|at| self.panes()?.place_at(at.index, at.side));
        place.into_iter().for_each(|place| self.trace_origin(place));
        let Some(session) = &mut self.session else { return };
        let wanted = place.zip(self.view.lens);
        if wanted != session.focus.as_ref().map(|(place, focus)| (*place, focus.lens)) {
            session.focus = wanted
                .zip(session.panes.as_ref())
                .map(|((place, lens), panes)| (place, Focus::new(lens, &panes.comparison, place)));
        }
    }

    fn draw_debugger(
        &mut self,
        canvas: &mut Canvas,
        areas: &Areas,
        reasons: &[Paragraph],
        page: Option<&lesson::Lines>,
    ) {
        let subject = self.subject();
        let (Some(document), Some(session)) = (&self.document, &mut self.session) else { return };
        let lesson = areas.lesson.map(|area| canvas.frame(area));
        let signs = self.study.as_ref().map(Study::signs).unwrap_or_default();
        let list = areas.steps.map(|area| canvas.frame(area));
        let why = canvas.frame(areas.why);
        code::draw(canvas, areas.code, document, session, &self.view, subject.as_ref(), &signs);
        if let Some(list) = list {
            steps::draw(canvas, list, session, self.view.lists_all_steps);
        }
        why::draw(canvas, why, session, self.view.lens, reasons);
        if let Some(Ok(values)) = session.values.as_ref().filter(|_| self.view.shows_values) {
            why::results(canvas, why, values, session.here().place);
        }
        if let (Some(area), Some(study), Some(page)) = (lesson, &self.study, page) {
            lesson::draw(canvas, area, study, page);
        }
        bars::header(canvas, areas.header, document, session);
    }
}
