//! Places the panes, and draws them. Only what is in view is printed, so a frame costs the same
//! for any shader.

use super::code::{Painter, Shape, titles};
use super::header;
use super::state::{Context, Debugger};
use super::why::{Facts, about_step};
use crate::screen::widgets::{Canvas, Target};
use ratatui::layout::{Constraint, Layout, Rect, Spacing};

/// The narrowest code area that is split into two panes.
const SPLIT_WIDTH: u16 = 110;

/// The narrowest screen that has a pass list.
const LIST_WIDTH: u16 = 60;

/// The room that the debugger has.
#[derive(Clone, Copy)]
pub struct Room {
    /// All but the bottom line. Its top line is the header.
    pub screen: Rect,
    /// What the header and a lesson leave for the panes.
    pub panes: Rect,
}

impl Room {
    pub fn of(screen: Rect) -> Self {
        let [_, panes] =
            Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(screen);
        Self { screen, panes }
    }
}

impl Debugger {
    pub fn fit(&mut self, Room { screen, panes }: Room, cx: &mut Context) {
        self.header = screen.rows().next().unwrap_or_default();
        let most = if panes.width < SPLIT_WIDTH { 9 } else { 7 };
        let least = if self.guide.is_some() { 5 } else { 0 };
        let why_height = ((panes.height + 1) / 4 + 1).clamp(least, most);
        let [upper, why] = Layout::vertical([Constraint::Fill(1), Constraint::Length(why_height)])
            .spacing(Spacing::Overlap(1))
            .areas(panes);
        // Under a lesson, the code needs the room more than a list of one pass does.
        let needs_list = self.guide.is_none() || self.timeline().steps().nth(2).is_some();
        let (mut list, mut code) = (Rect::ZERO, upper);
        if needs_list && !self.view.hides_pass_list && screen.width >= LIST_WIDTH {
            let width = (panes.width / 5 + 8).min(if self.session.is_log() { 44 } else { 32 });
            [list, code] = Layout::horizontal([Constraint::Length(width), Constraint::Fill(1)])
                .spacing(Spacing::Overlap(1))
                .areas(upper);
        }
        self.steps.fit(list, &self.session, self.view.lists_all_steps);
        let split =
            self.view.split.unwrap_or_else(|| code.width >= SPLIT_WIDTH && self.code.differs());
        let folded = !self.view.unfolded && self.view.lens.is_none();
        let height = code.height.saturating_sub(2).max(1).into();
        self.code.fit(code, Shape { split, folded, height });
        if let Some(guide) = &self.guide {
            self.code.frame_once(&guide.signs);
        }
        self.consider(cx);
        self.why.area = why;
        // A list leaves a lesson's page in view, since that says what to choose.
        self.dialogs.fit(if self.guide.is_some() { panes } else { screen }, screen);
    }

    /// Points the lens and the Why pane at the line under the pointer or the cursor.
    pub(super) fn consider(&mut self, cx: &mut Context) {
        let hovered = cx.hovered();
        self.code.aim(hovered, self.view.lens);
        if let Some(place) = self.code.subject_place() {
            self.trace_origin(place, cx);
        }
        let step = match hovered {
            Some(Target::Step(index)) => self.timeline().steps().nth(index),
            _ => None,
        };
        let facts = Facts {
            session: &self.session,
            code: &self.code,
            results: &self.results,
            origin: self.why.origin.as_ref(),
            keys: &cx.config.keys,
            is_pointing: hovered.is_some(),
            is_lesson: self.guide.is_some(),
        };
        let mut paragraphs =
            step.map_or_else(|| facts.paragraphs(), |step| about_step(&self.session, step));
        let is_pointing = matches!(hovered, Some(Target::Code { .. } | Target::Step(_)));
        if let Some(guide) = self.guide.as_ref().filter(|_| !is_pointing) {
            if let Some(verdict) = &guide.verdict {
                paragraphs = vec![verdict.clone()];
            } else if let Some(remark) = &guide.remark {
                paragraphs.retain(|paragraph| paragraph.text != remark.text);
                paragraphs.insert(0, remark.clone());
            }
        }
        self.why.tell(paragraphs);
    }

    pub fn draw(&self, canvas: &mut Canvas) {
        // Titles stand on borders that the panes share, so all borders come first.
        for area in [self.steps.area, self.why.area] {
            canvas.frame(area);
        }
        let painter = Painter {
            listing: &self.code,
            results: self.values(),
            culprit: self.session.culprit(self.shown()).map(|(place, _)| place),
            signs: self.guide.as_ref().map_or(&[], |guide| &guide.signs),
            search: self.view.search.to_ascii_lowercase(),
        };
        painter.draw(canvas, titles(&self.logs, &self.session, self.shown()));
        self.steps.draw(canvas, &self.session);
        self.why.draw(canvas, self.shown(), self.view.lens);
        if let Some(values) = self.values() {
            self.why.draw_outputs(canvas, values, self.cursor());
        }
        header::draw(canvas, self.header, &self.logs, &self.session, self.shown());
        self.dialogs.draw(canvas);
    }
}
