//! The keys that the debugger offers on the bottom line.

use super::pictures::Picture;
use super::state::Debugger;
use crate::screen::context::Lane;
use crate::screen::widgets::{Hints, hints};
use crate::settings::Action;
use std::collections::BTreeSet;

impl Debugger {
    pub fn hints(&self, busy: &BTreeSet<Lane>) -> Hints {
        if let Some(hints) = self.dialogs.hints() {
            return hints;
        }
        let (session, shown, view) = (&self.session, self.shown(), &self.view);
        let is_inside = shown.position.rewrites.is_some();
        let has_candidates = shown.run.as_ref().is_some_and(|run| !run.candidates.is_empty());
        let runs =
            session.rival.as_ref().map(|r| if r.is_shown { "this step" } else { "both runs" });
        let is_in_loop =
            self.values().zip(self.cursor()).is_some_and(|(v, at)| v.round(at).is_some());
        let stage = session.timeline.recording().shader().stage;
        let has_source = session.step().ran == 0
            && self.logs.compilation.as_ref().is_some_and(|own| own.file_of(stage).is_some());
        let follow = self.why.chosen_link().map(|(name, _)| format!("go to {name}"));
        hints(&[
            (Action::Help, "help", true),
            (Action::NextStep, "step", !is_inside && session.timeline.steps().nth(1).is_some()),
            (Action::NextRewrite, "rewrite", is_inside),
            (Action::Cancel, "whole pass", is_inside),
            (Action::OtherRun, runs.unwrap_or_default(), runs.is_some()),
            (Action::Mark, "unmark", session.mark.is_some()),
            (Action::Picture, "next picture", view.picture.is_some()),
            (
                Action::OtherPane,
                if self.is_in_picture() { "to the code" } else { "to the picture" },
                view.picture.is_some(),
            ),
            (
                Action::Values,
                "path taken",
                view.picture == Some(Picture::Flow) && !view.shows_values,
            ),
            (
                Action::Values,
                "fill the table",
                view.picture == Some(Picture::Values) && !view.shows_values,
            ),
            (Action::Source, "source", self.source.file().is_some() && self.source.area.is_empty()),
            (Action::Lens, "next lens", view.lens.is_some()),
            (Action::NextMatch, "next match", !view.search.is_empty()),
            (Action::Cancel, "stop", busy.contains(&Lane::Bisect)),
            (Action::Report, "report", session.finding == Some(session.step())),
            (Action::Export, "test", session.finding == Some(session.step())),
            (Action::NextRound, "round", is_in_loop),
            (Action::Inputs, "inputs", view.shows_values),
            (Action::Down, "line", shown.counts.code() == 0),
            (Action::NextChange, "change", shown.counts.code() > 0),
            (Action::NextRefusal, "refusal", shown.refusals > 0),
            (Action::Problems, "errors", !shown.faults.is_empty()),
            (Action::Follow, follow.as_deref().unwrap_or_default(), follow.is_some()),
            (Action::Back, "back", !session.trail.is_empty()),
            (Action::Candidates, "candidates", has_candidates),
            (Action::Edit, "edit the source", has_source),
            (Action::Bisect, "bisect", true),
            (Action::History, "history", true),
            (Action::RunPass, "run a pass", true),
            (Action::Options, "options", self.invocation().is_some()),
            (Action::NextRewrite, "inside the pass", !is_inside && shown.rewrites > 1),
            (Action::Values, if view.shows_values { "hide values" } else { "values" }, true),
            (Action::Explain, "explain", true),
            (Action::Undo, "undo", session.can_undo()),
            (Action::Search, "search", true),
            (Action::Lens, "lens", view.lens.is_none()),
            (Action::Picture, "pictures", view.picture.is_none()),
            (Action::Shaders, "shaders", true),
            (Action::Quit, "quit", true),
        ])
    }
}
