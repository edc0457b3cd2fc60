//! Places the panes, and draws them. Only what is in view is printed, so a frame costs the same
//! for any shader.

use super::code::{Painter, Shape, titles};
use super::header;
use super::pictures::Picture;
use super::state::{Debugger, UpdateContext};
use crate::screen::widgets::{Canvas, cells};
use ratatui::layout::{Constraint, Layout, Rect, Spacing};

/// The narrowest code area that is split into two panes.
const SPLIT_WIDTH: u16 = 110;

/// The narrowest screen that has a pass list.
const LIST_WIDTH: u16 = 60;

/// The narrowest screen that has a pass list as well as a picture.
const LIST_AND_PICTURE_WIDTH: u16 = 130;

/// The lowest screen that shows the source without being asked.
const SOURCE_HEIGHT: u16 = 36;

/// The room that the debugger has.
#[derive(Clone, Copy)]
pub struct Room {
    /// All but the bottom line. Its top line is the header.
    pub screen: Rect,
    /// What the header and a lesson leave for the panes.
    pub panes: Rect,
    /// Room for the picture under a lesson's page, if there is any.
    pub aside: Rect,
}

impl Room {
    pub fn of(screen: Rect) -> Self {
        let [_, panes] =
            Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(screen);
        Self { screen, panes, aside: Rect::ZERO }
    }
}

/// The frames of the panes, whose borders overlap. A pane that is hidden has an empty one.
#[derive(Default)]
struct Areas {
    pass_list: Rect,
    code: Rect,
    picture: Rect,
    source: Rect,
    why: Rect,
}

/// Takes a frame of some height off the bottom of an area.
fn take_bottom(area: &mut Rect, height: u16) -> Rect {
    let layout = Layout::vertical([Constraint::Fill(1), Constraint::Length(height)]);
    let [rest, taken] = layout.spacing(Spacing::Overlap(1)).areas(*area);
    *area = rest;
    taken
}

/// Splits an area into two frames side by side.
fn beside(area: Rect, widths: [Constraint; 2]) -> [Rect; 2] {
    Layout::horizontal(widths).spacing(Spacing::Overlap(1)).areas(area)
}

impl Debugger {
    pub fn fit(&mut self, Room { screen, mut panes, aside }: Room, cx: &mut UpdateContext) {
        self.header = screen.rows().next().unwrap_or_default();
        self.digest = Rect::ZERO;
        // A lesson says itself what its step does.
        if self.overlay.is_none() {
            [self.digest, panes] =
                Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(panes);
        }
        // The Why pane's height depends on its text, and its text on the code's layout. To break
        // that cycle, the code is laid out for the room that the tallest Why pane would leave.
        let max_why_height = (panes.height * 2 / 5 + 1).clamp(5, 14).min(panes.height);
        let code = self.areas(panes, aside, max_why_height).code;
        let split =
            self.view.split.unwrap_or_else(|| code.width >= SPLIT_WIDTH && self.code.differs());
        let folded = !self.view.unfolded && self.view.lens.is_none();
        self.code.reshape(Shape {
            split,
            folded,
            height: code.height.saturating_sub(2).max(1).into(),
        });
        // The Why pane's text lists the outputs that its border has no room for at this width.
        self.why.area.width = panes.width;
        self.update_subject(cx);
        let areas = self.areas(panes, aside, self.why_height(panes, max_why_height, cx));
        self.code.fit(areas.code, cx.pointer.is_some());
        self.pass_list.fit(areas.pass_list, &self.session, self.view.lists_all_steps);
        self.picture.fit(areas.picture);
        self.source.fit(areas.source);
        self.why.area = areas.why;
        // A menu leaves a lesson's page in view, since the page says what to choose.
        self.dialogs.fit(if self.overlay.is_some() { panes } else { screen }, screen);
    }

    /// The height of the Why pane, with its border.
    fn why_height(&self, panes: Rect, max_height: u16, cx: &UpdateContext) -> u16 {
        let mut needed = cells(self.why.height(panes.width, cx.config.theme)).min(max_height);
        // The lines that must stay in view matter more than the end of a reason, though not more
        // than a lesson's feedback.
        let has_feedback = self
            .overlay
            .as_ref()
            .is_some_and(|overlay| overlay.verdict.is_some() || !overlay.remarks.is_empty());
        if !has_feedback {
            needed = needed.min(panes.height.saturating_sub(cells(self.code.framed_height() + 1)));
        }
        // A pane that changed size under the pointer would change what the pointer is on.
        let height = match cx.pointer.map(|pointer| pointer.position) {
            Some(position) if self.why.area.contains(position) => {
                self.why.area.height.min(max_height)
            }
            Some(position) if panes.contains(position) => {
                needed.min(panes.bottom() - position.y - 1)
            }
            _ => needed,
        };
        height.max(3)
    }

    fn areas(&self, panes: Rect, aside: Rect, why_height: u16) -> Areas {
        let mut areas = Areas { code: panes, ..Areas::default() };
        areas.why = take_bottom(&mut areas.code, why_height);
        // Under a lesson, the code needs the room more than a list of one pass does.
        let needs_list = self.overlay.is_none() || self.timeline().steps().nth(2).is_some();
        let beside_code = if aside.is_empty() { self.view.picture } else { None };
        areas.picture = aside;
        let min_width = if beside_code.is_some() { LIST_AND_PICTURE_WIDTH } else { LIST_WIDTH };
        if needs_list && !self.view.hides_pass_list && panes.width >= min_width {
            let width = if self.session.is_log() {
                (panes.width / 5 + 13).min(50)
            } else {
                (panes.width / 5 + 10).min(36)
            };
            [areas.pass_list, areas.code] =
                beside(areas.code, [Constraint::Length(width), Constraint::Fill(1)]);
        }
        if let Some(picture) = beside_code {
            // An expression's width changes with the cursor, and its pane's should not.
            let wanted =
                if picture == Picture::Expression { u16::MAX } else { self.picture.wanted_width() };
            let width = wanted.max(28).min(areas.code.width / 2);
            [areas.code, areas.picture] =
                beside(areas.code, [Constraint::Fill(1), Constraint::Length(width)]);
        }
        if self.source.file().is_some()
            && self.view.shows_source.unwrap_or(panes.height >= SOURCE_HEIGHT)
        {
            areas.source = take_bottom(&mut areas.code, (panes.height / 4 + 1).min(14));
        }
        areas
    }

    pub fn draw(&self, canvas: &mut Canvas) {
        // Titles stand on borders that the panes share, so all borders come first.
        for area in [self.pass_list.area, self.why.area, self.picture.area, self.source.area] {
            canvas.frame(area);
        }
        let painter = Painter {
            pane: &self.code,
            results: self.values(),
            culprit: self.session.culprit(self.shown()).map(|(place, _)| place),
            signs: self.overlay.as_ref().map_or(&[], |overlay| &overlay.signs),
            search: self.view.search.to_ascii_lowercase(),
        };
        painter.draw(canvas, titles(&self.logs, &self.session, self.shown()));
        if let Some(picture) = self.view.picture {
            self.picture.draw(canvas, picture, self.code.differs());
        }
        self.source.draw(canvas);
        self.pass_list.draw(canvas, &self.session);
        self.why.draw(canvas, self.shown(), self.view.lens);
        if let Some(values) = self.values() {
            self.why.draw_outputs(canvas, values, self.cursor());
        }
        header::draw(canvas, self.header, &self.logs, &self.session, self.shown());
        header::draw_digest(canvas, self.digest, &self.session, &self.code);
        self.dialogs.draw(canvas);
    }
}
