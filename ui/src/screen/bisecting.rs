//! Bisects the open shader, goes to what was found, and says what a verdict means.

use super::jobs::Lane;
use super::overlay::{Draft, Overlay, Purpose};
use super::panes::Place;
use super::stepping::Cursor;
use super::{Action, App};
use crate::report::{self, Whereabouts};
use nirscope_core::bisect::{Evidence, Finding, Judgement, Settings, Verdict};
use nirscope_core::print::{Sentence, counted, listed};
use nirscope_core::stepper::{Basis, Comparison, Judged, Position, StepId};

impl App {
    pub(super) fn bisect(&mut self) {
        let Some(session) = &self.session else { return };
        let timeline = session.timeline.clone();
        let by_design = self.config.bisect.by_design.clone();
        let settings = Settings { pinned: self.pinned.clone(), by_design };
        let work = move |progress: &_| timeline.bisect(&settings, progress);
        self.jobs.start(Lane::Bisect, "bisecting", work, |app, ()| app.conclude());
    }

    /// Goes to the first finding, or from a finding to the next.
    fn conclude(&mut self) {
        let Some(session) = &mut self.session else { return };
        let culprits = Vec::from_iter(session.timeline.culprits());
        let visited = session.finding.filter(|&step| step == session.step());
        let next = culprits.iter().position(|&step| Some(step) > visited).unwrap_or(0);
        let (mut same, mut unknown, mut suspects) = (0, 0, Vec::new());
        for step in session.timeline.steps() {
            let Some(judged) = session.timeline.judged(step) else { continue };
            same += usize::from(matches!(judged.judgement.verdict, Verdict::Same(_)));
            unknown += usize::from(matches!(judged.judgement.verdict, Verdict::Unknown(_)));
            if judged.judgement.suspect.is_some() {
                suspects.push(step);
            }
        }
        let doubt =
            if unknown > 0 { format!("; cannot tell for {unknown}") } else { String::new() };
        let tally = format!("{} agreed{doubt}.", counted(same, "step"));
        let suspicion = match suspects[..] {
            [] => String::new(),
            [only] => format!("1 suspect: step {}.", session.title(only)),
            [first, ..] => {
                format!("{} suspects, from step {}.", suspects.len(), session.title(first))
            }
        };
        let text = match culprits.get(next) {
            None if same + unknown == 0 => {
                "No step changes this shader, so there is nothing to compare.".into()
            }
            None if suspects.is_empty() => format!("No difference found in this shader: {tally}"),
            None => format!("No finding in this shader: {tally}"),
            Some(&step) if culprits.len() == 1 => {
                format!("Step {} changes the results.", session.title(step))
            }
            Some(&step) => {
                let (title, key) = (session.title(step), self.config.keys.label(Action::Bisect));
                format!(
                    "Finding {} of {}: step {title}. {key} goes to the next.",
                    next + 1,
                    culprits.len()
                )
            }
        };
        culprits.get(next).into_iter().for_each(|&step| self.show_finding(step));
        self.say(if suspects.is_empty() { text } else { format!("{text} {suspicion}") });
    }

    fn show_finding(&mut self, step: StepId) {
        let Some(session) = &mut self.session else { return };
        let Some(verdict) = session.timeline.verdict(step) else { return };
        let Some(finding) = verdict.finding() else { return };
        session.trail.push(session.here());
        session.leave_base();
        let place = finding.culprit.as_ref().map(|culprit| (culprit.side, culprit.line));
        (session.finding, session.seeks) = (Some(step), place);
        if !finding.inputs.values.is_empty() || place.is_some() {
            (session.inputs, self.view.shows_values) = (Some(finding.inputs.clone()), true);
        }
        let is_only_rewrite = session.timeline.run(step).is_some_and(|run| run.rewrites == 1);
        let position = Position { step, rewrites: finding.rewrite.filter(|_| !is_only_rewrite) };
        self.go(position, place.map_or(Cursor::Free, Cursor::At));
    }

    /// Reduces the finding in view, or else the first, and asks where its report should go.
    pub(super) fn report(&mut self) {
        let (Some(document), Some(session)) = (&self.document, &self.session) else { return };
        let culprits = Vec::from_iter(session.timeline.culprits());
        let here = culprits.iter().find(|&&step| step == session.step());
        let Some(&step) = here.or(culprits.first()) else {
            let key = self.config.keys.label(Action::Bisect);
            return self.say(format!("A report needs a finding. {key} looks for one."));
        };
        let (timeline, file) = (&session.timeline, document.input.name());
        let start = Whereabouts::of_step(file, session.shader, timeline.recording(), step.recorded);
        let at = match (timeline.run(step), timeline.pipeline(step)) {
            _ if step.ran == 0 => start,
            (Some(run), Some(pipeline)) => {
                let earlier = (1..step.ran).filter_map(|ran| timeline.run(StepId { ran, ..step }));
                start.of_run(&pipeline.to_string(), earlier.count(), run)
            }
            _ => return self.say("No command repeats an edit, so there is nothing to report."),
        };
        let Some(judged) = timeline.judged(step) else { return };
        let work = move |_: &_| {
            let finding = judged.judgement.verdict.finding()?;
            let text = report::markdown(&at, finding, judged.unlogged.as_ref());
            Some(Draft { text, is_report: true })
        };
        self.jobs.start(Lane::Question, "reducing", work, |app, text| {
            let ask =
                |text| Overlay::prompt("Save the report as:", "report.md", Purpose::Save(text));
            app.overlays.extend(text.map(ask));
        });
    }
}

/// A verdict, and what it rests on.
pub fn spelled_out(Judged { judgement, unlogged, .. }: &Judged) -> String {
    let mut sentences = vec![match (&judgement.suspect, &judgement.cause) {
        (Some(symptom), Some(cause)) => {
            format!("This step is a suspect: {symptom}. It cannot be blamed, because {cause}.")
        }
        _ => in_a_sentence(judgement),
    }];
    if !judgement.assumed.is_empty() {
        let assumed = judgement.assumed.iter().map(|assumption| format!("that {assumption}"));
        sentences.push(format!("It is assumed {}.", listed(assumed)));
    }
    if !judgement.uncompared.is_empty() {
        sentences.push(format!("Not compared: {}.", listed(judgement.uncompared.iter().cloned())));
    }
    sentences.extend(unlogged.as_ref().map(ToString::to_string));
    sentences.join(" ")
}

fn in_a_sentence(judgement: &Judgement) -> String {
    match &judgement.verdict {
        Verdict::Same(_) if judgement.is_proven => {
            "The results are the same: each output is computed as it was.".into()
        }
        Verdict::SameCode => "The code is the same, apart from numbers and declarations.".into(),
        Verdict::Same(Evidence { inputs, reached, instructions }) => format!(
            "The results are the same on {}, which ran {reached} of the {instructions} instructions.",
            counted(*inputs, "input")
        ),
        Verdict::Unknown(cause) => format!("Cannot tell: {cause}."),
        Verdict::Differs(finding) => match finding.rewrite {
            Some(rewrite) => format!("Rewrite {rewrite} changes the results: {}.", finding.symptom),
            None => format!("This step changes the results: {}.", finding.symptom),
        },
    }
}

/// The first wrong value and its sentence, if the panes show what the finding is about.
pub fn culprit(finding: &Finding, shown: &Comparison) -> Option<(Place, Sentence)> {
    let made = shown.position.rewrites.unwrap_or(shown.rewrites);
    let is_shown = !matches!(shown.basis, Basis::Apart)
        && finding.rewrite.is_none_or(|n| n == made)
        && (finding.rewrite.is_some() || shown.position.rewrites.is_none());
    let culprit = finding.culprit.as_ref().filter(|_| is_shown)?;
    // A rewrite is compared with the one before it, whose new lines the left pane lacks.
    let mut sentence = culprit.sentence.clone();
    sentence
        .mentions
        .retain(|&(side, line)| shown.diff.rows().iter().any(|row| row.side(side) == Some(line)));
    Some(((culprit.side, culprit.line), sentence))
}
