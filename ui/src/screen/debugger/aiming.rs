//! Points the lens, the picture, the source and the Why pane at the line in question.

use super::session::Place;
use super::state::{Context, Debugger};
use super::why::{Facts, about_step};
use crate::files::SourceFile;
use crate::screen::context::Lane;
use crate::screen::widgets::Target;

impl Debugger {
    /// The subject is the line under the pointer, or else the cursor's. A picture keeps to the cursor.
    pub(super) fn consider(&mut self, cx: &mut Context) {
        let hovered = cx.hovered();
        self.code.aim(hovered, self.view.lens);
        if let Some(place) = self.code.subject_place() {
            self.trace_origin(place, cx);
        }
        if let Some(picture) = self.view.picture {
            self.picture.aim(
                picture,
                &self.code.comparison,
                self.code.place(),
                &self.results,
                self.guide.as_ref().map_or(&[], |guide| &guide.signs),
                cx.config.theme,
            );
        }
        self.aim_source(cx);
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
            why_width: self.why.area.width,
            is_pointing: hovered.is_some(),
            is_lesson: self.guide.is_some(),
        };
        let mut paragraphs =
            step.map_or_else(|| facts.paragraphs(), |step| about_step(&self.session, step));
        let is_pointing = matches!(hovered, Some(Target::Code { .. } | Target::Step(_)));
        if let Some(guide) = self.guide.as_ref().filter(|_| !is_pointing) {
            if let Some(verdict) = &guide.verdict {
                paragraphs = vec![verdict.clone()];
            } else {
                paragraphs.retain(|own| guide.remarks.iter().all(|remark| remark.text != own.text));
                paragraphs.splice(..0, guide.remarks.iter().cloned());
            }
        }
        self.why.tell(paragraphs);
    }

    fn aim_source(&mut self, cx: &mut Context) {
        let position = self.code.subject_place().and_then(|place| self.code.source_line(place));
        // The pane is there from the start, even if the first line has no position.
        let fallback = self.code.sources.as_ref().filter(|_| self.source.position().is_none());
        self.source.aim(position.or(fallback.map(|sources| &sources.first)));
        if let Some(name) = self.source.wanted_file().filter(|_| !cx.is_busy(Lane::Source)) {
            let (name, logs) = (name.to_owned(), self.logs.clone());
            let log = logs.input.file_of(self.timeline().recording().shader());
            let work =
                move |_: &_| (SourceFile::find(&name, logs.sources.as_deref(), log.as_ref()), name);
            cx.start(Lane::Source, "reading the source", work, |debugger, (file, name), _| {
                debugger.source.accept(name, file)
            });
        }
    }

    /// Looks for the variable behind a line, unless that has been done.
    fn trace_origin(&mut self, place: Place, cx: &mut Context) {
        let is_known = self.why.origin.as_ref().is_some_and(|(traced, _)| *traced == place);
        if is_known || !self.shown().is_intrinsic(place) || cx.is_busy(Lane::Scene) {
            return;
        }
        self.why.origin = Some((place, None));
        let (timeline, shown) = (self.timeline().clone(), self.code.comparison.clone());
        let work = move |_: &_| timeline.origin(&shown, place);
        cx.start(Lane::Origin, "tracing", work, move |debugger, origin, _| {
            debugger.why.origin = Some((place, origin));
        });
    }
}
