//! Bisects the open shader, and goes to what was found.

use super::choice::Draft;
use super::session::{Cursor, Session};
use super::state::{Context, Debugger};
use crate::report::{self, StepLocation};
use crate::screen::context::Lane;
use crate::settings::Action;
use nirscope_core::bisect::Verdict;
use nirscope_core::print::counted;
use nirscope_core::stepper::{Position, StepId};

impl Debugger {
    pub fn bisect(&mut self, cx: &mut Context) {
        let (timeline, settings) =
            (self.timeline().clone(), cx.config.bisecting(self.logs.pinned.clone()));
        let work = move |progress: &_| timeline.bisect(&settings, progress);
        cx.start(Lane::Bisect, "bisecting", work, |debugger, (), cx| debugger.conclude(cx));
    }

    /// Goes to the first finding, or from a finding to the next.
    pub(super) fn conclude(&mut self, cx: &mut Context) {
        let session = &self.session;
        let culprits = Vec::from_iter(session.timeline.culprits());
        let visited = session.finding.filter(|&step| step == session.step());
        let next = culprits.iter().position(|&step| Some(step) > visited).unwrap_or(0);
        let suspects = Vec::from_iter(session.timeline.steps().filter(|&step| {
            session.timeline.judged(step).is_some_and(|judged| judged.judgement.suspect.is_some())
        }));
        let suspicion = match suspects[..] {
            [] => String::new(),
            [only] => format!(" 1 suspect: step {}.", session.title(only)),
            [first, ..] => {
                format!(" {} suspects, from step {}.", suspects.len(), session.title(first))
            }
        };
        let Some(&step) = culprits.get(next) else {
            let mut text = acquittal(session, !suspects.is_empty()) + &suspicion;
            if self.guide.is_none() && self.logs.input.log().shaders.len() > 1 {
                text += &format!(
                    " {} and then {} bisects all.",
                    cx.key(Action::Shaders),
                    cx.key(Action::Bisect)
                );
            }
            return cx.say(text);
        };
        let (title, key) = (session.title(step), cx.key(Action::Bisect));
        cx.say(match culprits.len() {
            1 => format!("Step {title} changes the results.{suspicion}"),
            count => format!(
                "Finding {} of {count}: step {title}. {key} goes to the next.{suspicion}",
                next + 1
            ),
        });
        self.show_finding(step, cx);
    }

    fn show_finding(&mut self, step: StepId, cx: &mut Context) {
        let Some(judged) = self.timeline().judged(step) else { return };
        let Some(finding) = judged.judgement.verdict.finding() else { return };
        self.session.trail.push(self.here());
        self.session.leave_base();
        let place = finding.culprit.as_ref().map(|culprit| (culprit.side, culprit.line));
        (self.session.finding, self.results.seeks) = (Some(step), place);
        if !finding.inputs.values.is_empty() || place.is_some() {
            (self.results.inputs, self.view.shows_values) = (finding.inputs.clone(), true);
            self.results.are_inputs_found = true;
        }
        let is_only_rewrite = self.timeline().run(step).is_some_and(|run| run.rewrites == 1);
        let position = Position { step, rewrites: finding.rewrite.filter(|_| !is_only_rewrite) };
        self.go(position, place.map_or(Cursor::Free, Cursor::At), cx);
    }

    /// Reduces the finding in view, or else the first, and asks where its report should go.
    pub(super) fn report(&mut self, cx: &mut Context) {
        let timeline = self.timeline();
        let here = timeline.culprits().find(|&step| step == self.session.step());
        let Some(step) = here.or(timeline.culprits().next()) else {
            return cx.say(format!(
                "A report needs a finding. {} looks for one.",
                cx.key(Action::Bisect)
            ));
        };
        let start = StepLocation::of_step(
            &self.logs.input,
            self.shader(),
            timeline.recording(),
            step.recorded,
        );
        let at = match (timeline.run(step), timeline.pipeline(step)) {
            _ if step.ran == 0 => start,
            (Some(run), Some(pipeline)) => {
                let earlier = (1..step.ran).filter_map(|ran| timeline.run(StepId { ran, ..step }));
                start.of_run(&pipeline.to_string(), earlier.count(), run)
            }
            _ => return cx.say("No command repeats an edit, so there is nothing to report."),
        };
        let Some(judged) = timeline.judged(step) else { return };
        let book = self.logs.rules.clone();
        let work = move |_: &_| {
            let finding = judged.judgement.verdict.finding()?;
            Some(report::markdown(&at, finding, judged.unlogged.as_ref(), None, book.as_deref()))
        };
        cx.start(Lane::Question, "reducing", work, |debugger, text, _| {
            if let Some(text) = text {
                let draft = Draft { text, is_report: true };
                debugger.ask_where_to_save("Save the report as:", "report.md", draft);
            }
        });
    }
}

/// What to say of a shader that has no finding.
fn acquittal(session: &Session, has_suspects: bool) -> String {
    let (mut same, mut unknown) = (0, 0);
    for judged in session.timeline.steps().filter_map(|step| session.timeline.judged(step)) {
        same += usize::from(matches!(judged.judgement.verdict, Verdict::Same(_)));
        unknown += usize::from(matches!(judged.judgement.verdict, Verdict::Unknown(_)));
    }
    if same + unknown == 0 {
        return "No step changes this shader, so there is nothing to compare.".into();
    }
    let result = if has_suspects { "No finding" } else { "No difference found" };
    let doubt = if unknown > 0 { format!("; cannot tell for {unknown}") } else { String::new() };
    format!("{result} in this shader: {} agreed{doubt}.", counted(same, "step"))
}
