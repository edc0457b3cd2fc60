//! Draws the app. Only what is in view is printed, so a frame costs the same for any shader.

mod bars;
mod canvas;
mod code;
mod overlay;
mod steps;
mod why;

pub use canvas::{Target, Targets};
pub use steps::step_state;

use super::App;
use super::overlay::Overlay;
use super::panes::Shape;
use super::reasons::Paragraph;
use canvas::Canvas;
use nirscope_core::diff::Change;
use nirscope_core::stepper::Focus;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect, Spacing};

/// The narrowest code area that is split into two panes.
const SPLIT_WIDTH: u16 = 110;

/// The narrowest screen that has a pass list.
const LIST_WIDTH: u16 = 60;

/// The frames of the debugger, whose borders overlap.
struct Areas {
    header: Rect,
    steps: Option<Rect>,
    code: Rect,
    why: Rect,
}

impl Areas {
    fn new(area: Rect, wants_list: bool, is_log: bool) -> Self {
        let [header, body] =
            Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(area);
        let why_height = (area.height / 4 + 1).min(if area.width < SPLIT_WIDTH { 9 } else { 7 });
        let [upper, why] = Layout::vertical([Constraint::Fill(1), Constraint::Length(why_height)])
            .spacing(Spacing::Overlap(1))
            .areas(body);
        if !wants_list || area.width < LIST_WIDTH {
            return Self { header, steps: None, code: upper, why };
        }
        let width = (area.width / 5 + 8).min(if is_log { 44 } else { 32 });
        let [steps, code] = Layout::horizontal([Constraint::Length(width), Constraint::Fill(1)])
            .spacing(Spacing::Overlap(1))
            .areas(upper);
        Self { header, steps: Some(steps), code, why }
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
        let areas = Areas::new(main, !self.view.hides_pass_list, is_log);
        self.fit(areas.code);
        let reasons = self.reasons();
        let (theme, keys) = (self.config.theme, self.config.keys.clone());
        let (buffer, targets) = (frame.buffer_mut(), Targets::default());
        let mut canvas = Canvas { buffer, theme, keys: &keys, targets, caret: None };
        self.draw_debugger(&mut canvas, &areas, &reasons);
        for overlay in &mut self.overlays {
            canvas.target(screen, Target::Outside);
            canvas.caret = None;
            match overlay {
                Overlay::Menu(menu) => overlay::menu(&mut canvas, main, menu),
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

    fn draw_debugger(&mut self, canvas: &mut Canvas, areas: &Areas, reasons: &[Paragraph]) {
        let subject = self.subject();
        let (Some(document), Some(session)) = (&self.document, &mut self.session) else { return };
        let list = areas.steps.map(|area| canvas.frame(area));
        let why = canvas.frame(areas.why);
        code::draw(canvas, areas.code, document, session, &self.view, subject.as_ref());
        if let Some(list) = list {
            steps::draw(canvas, list, session, self.view.lists_all_steps);
        }
        why::draw(canvas, why, session, self.view.lens, reasons);
        if let Some(Ok(values)) = session.values.as_ref().filter(|_| self.view.shows_values) {
            why::results(canvas, why, values, session.here().place);
        }
        bars::header(canvas, areas.header, document, session);
    }
}
