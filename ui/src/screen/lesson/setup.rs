//! Sets the debugger up for a page.

use super::state::LessonState;
use crate::course::{PictureName, named_lines};
use crate::screen::debugger::{CursorGoal, Debugger, LessonOverlay, Picture, Session, View};
use crate::screen::logs::Logs;
use crate::settings::{Action, Keymap};
use nirscope_core::print::Side;

impl LessonState {
    /// The debugger as the page wants it. `split` is the learner's own choice of layout.
    pub fn debugger(&self, split: Option<bool>, keys: &Keymap) -> Option<Debugger> {
        let page = self.page();
        let scene = self.prepared().scene.as_ref()?;
        let session = Session::new(scene.shader, scene.timeline.clone(), scene.step, None);
        let logs = Logs::new(scene.file.clone());
        let cursor = scene.cursor.map_or(CursorGoal::Free, CursorGoal::At);
        let mut debugger = Debugger::new(logs, session, cursor)
            .with_inputs(scene.inputs.clone().unwrap_or_default());
        let hides_values = page.question.as_ref().is_some_and(|question| question.hides_values());
        let shows_values = scene.inputs.is_some() && !hides_values;
        debugger.view =
            View { unfolded: true, shows_values, lens: page.lens, split, ..View::default() };
        let choices = self.choices();
        let mut signs = Vec::new();
        for (name, action) in choices.iter().zip(Action::ANSWERS) {
            if scene.has_line(name) {
                signs.push((name.clone(), keys.bracketed(action)));
            }
        }
        signs.extend(page.point.iter().map(|name| (name.clone(), "»".into())));
        debugger.overlay =
            Some(LessonOverlay { signs, choices: choices.len(), ..LessonOverlay::default() });
        debugger.frame(self.named_lines());
        Some(debugger)
    }

    /// The names of the lines that the page's current text points at or mentions.
    pub(super) fn named_lines(&self) -> Vec<String> {
        let page = self.page();
        let mut texts = Vec::new();
        if self.is_solved && !page.then.is_empty() {
            texts.push(page.then.as_str());
        } else {
            texts.extend([&page.text, page.ask().unwrap_or_default()]);
            texts.extend(self.choices().iter().map(String::as_str));
        }
        let named = Vec::from_iter(texts.into_iter().flat_map(named_lines).map(String::from));
        if self.is_solved && !named.is_empty() {
            named
        } else {
            [page.point.clone(), named].concat()
        }
    }

    /// The picture that the page opens with. If a picture would take room from the code, the page
    /// gets only a dominator tree or a table of values, and only if it asks for one.
    pub(super) fn picture(&self, has_own_room: bool) -> Option<Picture> {
        let scene = self.prepared().scene.as_ref()?;
        match self.page().picture {
            Some(PictureName::None) => None,
            Some(PictureName::Dominators) => Some(Picture::Dominators),
            Some(PictureName::Values) => Some(Picture::Values),
            _ if !has_own_room => None,
            Some(PictureName::Flow) => Some(Picture::Flow),
            Some(PictureName::Expression) => Some(Picture::Expression),
            None => {
                let mut bodies = scene.shown.shader(Side::After).bodies();
                let branches = bodies.any(|(_, body)| body.blocks_in_order().nth(1).is_some());
                Some(if branches { Picture::Flow } else { Picture::Expression })
            }
        }
    }
}
