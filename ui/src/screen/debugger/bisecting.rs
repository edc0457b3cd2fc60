//! Bisects the open shader, and goes to what was found.

use super::choice::Draft;
use super::session::{CursorGoal, Session};
use super::state::{Debugger, UpdateContext};
use crate::report::{self, StepLocation};
use crate::screen::context::JobKind;
use crate::settings::Action;
use nirscope_core::bisect::Verdict;
use nirscope_core::print::counted;
use nirscope_core::stepper::{Position, StepId};

impl Debugger {
    pub fn bisect(&mut self, cx: &mut UpdateContext) {
        let timeline = self.timeline().clone();
        let settings = cx.config.bisecting(self.logs.pinned.clone());
        let work = move |progress: &_| timeline.bisect(&settings, progress);
        cx.start(JobKind::Bisect, "bisecting", work, |debugger, (), cx| {
            debugger.go_to_next_finding(cx)
        });
    }

    /// Goes to the first finding, or from a finding to the next.
    pub(super) fn go_to_next_finding(&mut self, cx: &mut UpdateContext) {
        let session = &self.session;
        let culprits = Vec::from_iter(session.timeline.culprits());
        let next = if session.finding == Some(session.step()) {
            culprits.iter().position(|&step| step > session.step()).unwrap_or(0)
        } else {
            0
        };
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
            let mut text = no_finding_message(session, !suspects.is_empty()) + &suspicion;
            if self.overlay.is_none() && self.logs.file.log().shaders.len() > 1 {
                text += &format!(
                    " {} and then {} bisects all.",
                    cx.key(Action::Shaders),
                    cx.key(Action::Bisect)
                );
            }
            cx.say(text);
            return;
        };
        let title = session.title(step);
        let key = cx.key(Action::Bisect);
        cx.say(match culprits.len() {
            1 => format!("Step {title} changes the results.{suspicion}"),
            count => format!(
                "Finding {} of {count}: step {title}. {key} goes to the next.{suspicion}",
                next + 1
            ),
        });
        self.show_finding(step, cx);
    }

    fn show_finding(&mut self, step: StepId, cx: &mut UpdateContext) {
        let Some(judged) = self.timeline().judged(step) else { return };
        let Some(finding) = judged.judgement.verdict.finding() else { return };
        self.session.jump_stack.push(self.here());
        self.session.leave_base();
        let place = finding.culprit.as_ref().map(|culprit| (culprit.side, culprit.line));
        self.session.finding = Some(step);
        self.results.culprit = place;
        if !finding.inputs.values.is_empty() || place.is_some() {
            self.results.inputs = finding.inputs.clone();
            self.results.are_inputs_found = true;
            self.view.shows_values = true;
        }
        // A pass that made only one rewrite is shown whole.
        let is_only_rewrite = self.timeline().run(step).is_some_and(|run| run.rewrites == 1);
        let rewrites = if is_only_rewrite { None } else { finding.rewrite };
        let position = Position { step, rewrites };
        self.go(position, place.map_or(CursorGoal::Free, CursorGoal::At), cx);
    }

    /// Reduces the finding in view, or else the first, and asks where its report should go.
    pub(super) fn report(&mut self, cx: &mut UpdateContext) {
        let timeline = self.timeline();
        let in_view = timeline.culprits().find(|&step| step == self.session.step());
        let Some(step) = in_view.or(timeline.culprits().next()) else {
            cx.say(format!("A report needs a finding. {} looks for one.", cx.key(Action::Bisect)));
            return;
        };
        let mut location = StepLocation::of_step(
            &self.logs.file,
            self.shader(),
            timeline.recording(),
            step.recorded,
        );
        if step.ran > 0 {
            let (Some(run), Some(pipeline)) = (timeline.run(step), timeline.pipeline(step)) else {
                cx.say("No command repeats an edit, so there is nothing to report.");
                return;
            };
            let earlier = (1..step.ran).filter_map(|ran| timeline.run(StepId { ran, ..step }));
            location = location.of_run(&pipeline.to_string(), earlier.count(), run);
        }
        let Some(judged) = timeline.judged(step) else { return };
        let book = self.logs.rules.clone();
        let work = move |_: &_| {
            let finding = judged.judgement.verdict.finding()?;
            let unlogged = judged.unlogged.as_ref();
            Some(report::markdown(&location, finding, unlogged, None, book.as_deref()))
        };
        cx.start(JobKind::Question, "reducing", work, |debugger, text, _| {
            if let Some(text) = text {
                let draft = Draft { text, is_report: true };
                debugger.ask_where_to_save("Save the report as:", "report.md", draft);
            }
        });
    }
}

/// What to say of a shader that has no finding.
fn no_finding_message(session: &Session, has_suspects: bool) -> String {
    let (mut same, mut unknown) = (0, 0);
    for judged in session.timeline.steps().filter_map(|step| session.timeline.judged(step)) {
        match judged.judgement.verdict {
            Verdict::Same(_) => same += 1,
            Verdict::Unknown(_) => unknown += 1,
            Verdict::SameCode | Verdict::Differs(_) => {}
        }
    }
    if same + unknown == 0 {
        return "No step changes this shader, so there is nothing to compare.".into();
    }
    let result = if has_suspects { "No finding" } else { "No difference found" };
    let doubt = if unknown > 0 { format!("; cannot tell for {unknown}") } else { String::new() };
    format!("{result} in this shader: {} agreed{doubt}.", counted(same, "step"))
}
