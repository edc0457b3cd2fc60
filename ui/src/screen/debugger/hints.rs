//! The keys that the debugger offers on the bottom line.

use super::pictures::Picture;
use super::state::Debugger;
use crate::screen::context::JobKind;
use crate::screen::widgets::{Hints, hints};
use crate::settings::Action;
use nirscope_core::print::Side;
use std::collections::BTreeSet;

impl Debugger {
    pub fn hints(&self, busy: &BTreeSet<JobKind>) -> Hints {
        if let Some(hints) = self.dialogs.hints() {
            return hints;
        }
        let session = &self.session;
        let shown = self.shown();
        let view = &self.view;
        // A back end's text can be compared and searched, but not run, transformed or analysed.
        let is_nir = !shown.shader(Side::After).is_text();
        let is_inside = shown.position.rewrites.is_some();
        let has_candidates = shown.run.as_ref().is_some_and(|run| !run.candidates.is_empty());
        let is_in_loop = match (self.values(), self.cursor()) {
            (Some(values), Some(place)) => values.round(place).is_some(),
            _ => false,
        };
        let stage = session.timeline.recording().shader().stage;
        let compilation = self.logs.compilation.as_ref();
        let has_source = session.step().ran == 0
            && compilation.is_some_and(|compilation| compilation.file_of(stage).is_some());
        let offers_values = is_nir && !view.shows_values;
        let shows_both_runs = session.baseline.as_ref().is_some_and(|baseline| baseline.is_shown);
        let other_run = if shows_both_runs { "this step" } else { "both runs" };
        let other_pane = if self.is_in_picture() { "to the code" } else { "to the picture" };
        let follow = self.why.chosen_link().map(|(name, _)| format!("go to {name}"));
        hints(&[
            (Action::Help, "help", true),
            (Action::NextStep, "step", !is_inside && session.timeline.steps().nth(1).is_some()),
            (Action::NextRewrite, "rewrite", is_inside),
            (Action::Cancel, "whole pass", is_inside),
            (Action::OtherRun, other_run, session.baseline.is_some()),
            (Action::Mark, "unmark", session.mark.is_some()),
            (Action::Picture, "next picture", view.picture.is_some()),
            (Action::OtherPane, other_pane, view.picture.is_some()),
            (Action::Values, "path taken", offers_values && view.picture == Some(Picture::Flow)),
            (
                Action::Values,
                "fill the table",
                offers_values && view.picture == Some(Picture::Values),
            ),
            (Action::Source, "source", self.source.file().is_some() && self.source.area.is_empty()),
            (Action::Lens, "next lens", view.lens.is_some()),
            (Action::NextMatch, "next match", !view.search.is_empty()),
            (Action::Cancel, "stop", busy.contains(&JobKind::Bisect)),
            (Action::Report, "report", session.finding == Some(session.step())),
            (Action::Export, "test", session.finding == Some(session.step())),
            (Action::NextRound, "round", is_in_loop),
            (Action::Inputs, "inputs", is_nir && view.shows_values),
            (Action::Down, "line", shown.counts.code() == 0),
            (Action::NextChange, "change", shown.counts.code() > 0),
            (Action::NextRefusal, "refusal", shown.refusals > 0),
            (Action::Problems, "errors", !shown.faults.is_empty()),
            (Action::Follow, follow.as_deref().unwrap_or_default(), follow.is_some()),
            (Action::Back, "back", !session.jump_stack.is_empty()),
            (Action::Candidates, "candidates", has_candidates),
            (Action::Edit, "edit the source", has_source),
            (Action::Bisect, "bisect", is_nir),
            (Action::History, "history", true),
            (Action::RunPass, "run a pass", is_nir),
            (Action::Options, "options", self.invocation().is_some()),
            (Action::NextRewrite, "inside the pass", !is_inside && shown.rewrites > 1),
            (Action::Values, "values", offers_values),
            (Action::Values, "hide values", view.shows_values),
            (Action::Explain, "explain", is_nir),
            (Action::Undo, "undo", session.can_undo()),
            (Action::Search, "search", true),
            (Action::Lens, "lens", is_nir && view.lens.is_none()),
            (Action::Picture, "pictures", is_nir && view.picture.is_none()),
            (Action::Shaders, "shaders", true),
            (Action::Quit, "quit", true),
        ])
    }
}
