//! Sets the debugger up for a page.

use super::study::Study;
use crate::course::{PictureName, named_lines};
use crate::screen::debugger::{Cursor, Debugger, Guide, Picture, Session, View};
use crate::screen::logs::Logs;
use crate::settings::{Action, Keymap};
use nirscope_core::print::Side;

impl Study {
    /// The debugger as the page wants it. `split` is the learner's own choice of layout.
    pub fn debugger(&self, split: Option<bool>, keys: &Keymap) -> Option<Debugger> {
        let (page, scene) = (self.page(), self.prepared().scene.as_ref()?);
        let session = Session::new(scene.shader, scene.timeline.clone(), scene.step, None);
        let (logs, cursor) =
            (Logs::new(scene.input.clone()), scene.cursor.map_or(Cursor::Free, Cursor::At));
        let mut debugger = Debugger::new(logs, session, cursor)
            .with_inputs(scene.inputs.clone().unwrap_or_default());
        let hides_values = page.question.as_ref().is_some_and(|question| question.hides_values());
        let shows_values = scene.inputs.is_some() && !hides_values;
        debugger.view =
            View { unfolded: true, shows_values, lens: page.lens, split, ..View::default() };
        let choices = Vec::from_iter(page.question.iter().flat_map(|question| &question.choices));
        let mut signs = Vec::new();
        for (&name, action) in choices.iter().zip(Action::ANSWERS) {
            if scene.has_line(name) {
                signs.push((name.clone(), keys.bracketed(action)));
            }
        }
        signs.extend(page.point.iter().map(|name| (name.clone(), "»".into())));
        debugger.guide = Some(Guide { signs, choices: choices.len(), ..Guide::default() });
        debugger.frame(self.named_lines());
        Some(debugger)
    }

    /// The lines that the page points at or speaks of, as it now reads.
    pub(super) fn named_lines(&self) -> Vec<String> {
        let page = self.page();
        let mut texts = vec![&*page.then];
        if !self.is_settled || page.then.is_empty() {
            texts = vec![&page.text, page.ask().unwrap_or_default()];
            texts.extend(page.question.iter().flat_map(|own| &own.choices).map(String::as_str));
        }
        let named = Vec::from_iter(texts.into_iter().flat_map(named_lines).map(String::from));
        if self.is_settled && !named.is_empty() {
            named
        } else {
            [page.point.clone(), named].concat()
        }
    }

    /// The picture that the page opens with. Where the code has to make room for it, that is only
    /// one which the page is about and which is small.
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
