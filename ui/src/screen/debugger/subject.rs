//! Makes the lens, the picture, the source and the Why pane follow the subject: the line under the
//! pointer, or else the cursor's.

use super::session::DiffLine;
use super::state::{Debugger, UpdateContext};
use super::why::{Facts, about_step};
use crate::files::SourceFile;
use crate::screen::context::JobKind;
use crate::screen::widgets::MouseTarget;
use nirscope_core::stepper::Progress;

impl Debugger {
    /// Brings the panes up to date with the subject. A picture follows the cursor alone.
    pub(super) fn update_subject(&mut self, cx: &mut UpdateContext) {
        let hovered = cx.hovered();
        self.code.aim(hovered, self.view.lens);
        if let Some(place) = self.code.subject_place() {
            self.trace_origin(place, cx);
        }
        if let Some(picture) = self.view.picture {
            self.picture.follow(
                picture,
                &self.code.comparison,
                self.code.place(),
                &self.results,
                self.overlay.as_ref().map_or(&[], |overlay| &overlay.signs),
                cx.config.theme,
            );
        }
        self.update_source(cx);
        self.update_why(cx);
    }

    fn update_why(&mut self, cx: &UpdateContext) {
        let hovered = cx.hovered();
        let hovered_step = match hovered {
            Some(MouseTarget::Step(index)) => self.timeline().steps().nth(index),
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
            is_lesson: self.overlay.is_some(),
        };
        let mut paragraphs = match hovered_step {
            Some(step) => about_step(&self.session, step),
            None => facts.paragraphs(),
        };
        // A lesson's feedback gives way to what the pointer is on.
        let is_pointing = matches!(hovered, Some(MouseTarget::Code { .. } | MouseTarget::Step(_)));
        if !is_pointing && let Some(overlay) = &self.overlay {
            if let Some(verdict) = &overlay.verdict {
                paragraphs = vec![verdict.clone()];
            } else {
                paragraphs.retain(|paragraph| {
                    overlay.remarks.iter().all(|remark| remark.text != paragraph.text)
                });
                paragraphs.splice(..0, overlay.remarks.iter().cloned());
            }
        }
        self.why.set_paragraphs(paragraphs);
    }

    fn update_source(&mut self, cx: &mut UpdateContext) {
        let mut position = self.code.subject_place().and_then(|place| self.code.source_line(place));
        // The pane is there from the start, even if the first line has no position.
        if position.is_none() && self.source.position().is_none() {
            position = self.code.sources.as_ref().map(|sources| &sources.first);
        }
        self.source.follow(position);
        if cx.is_busy(JobKind::Source) {
            return;
        }
        let Some(name) = self.source.wanted_file().map(str::to_owned) else { return };
        let folder = self.logs.sources.clone();
        let log_path = self.logs.file.file_of(self.timeline().recording().shader());
        let work = move |_: &Progress| {
            (SourceFile::find(&name, folder.as_deref(), log_path.as_ref()), name)
        };
        cx.start(JobKind::Source, "reading the source", work, |debugger, (file, name), _| {
            debugger.source.accept(name, file)
        });
    }

    /// Looks for the variable behind a line, unless that has been done.
    fn trace_origin(&mut self, place: DiffLine, cx: &mut UpdateContext) {
        let is_traced = self.why.origin.as_ref().is_some_and(|(traced, _)| *traced == place);
        if is_traced || !self.shown().is_intrinsic(place) || cx.is_busy(JobKind::Compare) {
            return;
        }
        self.why.origin = Some((place, None));
        let timeline = self.timeline().clone();
        let shown = self.code.comparison.clone();
        let work = move |_: &_| timeline.origin(&shown, place);
        cx.start(JobKind::Origin, "tracing", work, move |debugger, origin, _| {
            debugger.why.origin = Some((place, origin));
        });
    }
}
