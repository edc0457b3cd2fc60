//! What the Why pane says about the line under the pointer or the cursor.

use super::paragraph::{Paragraph, Tone};
use super::verdicts::{beside_outputs, spelled_out};
use crate::screen::debugger::code::{Listing, Shown};
use crate::screen::debugger::results::{Results, about_line, caveats, footnotes, has_difference};
use crate::screen::debugger::session::{Place, Session};
use crate::settings::{Action, Keymap};
use nirscope_core::bisect::Verdict;
use nirscope_core::diff::Row;
use nirscope_core::glossary;
use nirscope_core::log::Origin;
use nirscope_core::passes::{Claim, Outcome, Pass};
use nirscope_core::print::{Class, Line, Sentence, Token, listed};
use nirscope_core::stepper::{Basis, Comparison, Statement, StepId};

/// All that there is to know about the code's subject.
pub struct Facts<'a> {
    pub session: &'a Session,
    pub code: &'a Listing,
    pub results: &'a Results,
    /// The last line whose variable was looked for, and what was found.
    pub origin: Option<&'a (Place, Option<Origin>)>,
    pub keys: &'a Keymap,
    /// Of the pane, whose border shows the first outputs.
    pub why_width: u16,
    pub is_pointing: bool,
    pub is_lesson: bool,
}

impl Facts<'_> {
    pub fn paragraphs(&self) -> Vec<Paragraph> {
        let (session, code, subject) = (self.session, self.code, &self.code.subject);
        let (comparison, mut paragraphs) = (&*code.comparison, Vec::new());
        let linked = |tone, sentence| Paragraph::linked(tone, sentence, comparison);
        let row = match code.shown.get(subject.index) {
            Some(&Shown::Row(row, _)) => Some(&code.rows()[row]),
            _ => None,
        };
        let is_here = |line: Option<Line>| line.is_none() || line == row.and_then(|row| row.after);
        let faults = comparison.faults.iter().filter(|fault| is_here(fault.line));
        for fault in faults {
            paragraphs.push(Paragraph::new(Tone::Error, fault.to_string()));
            let meaning = glossary::complaint(&fault.message);
            paragraphs.extend(meaning.map(|meaning| Paragraph::new(Tone::Plain, meaning)));
        }
        let (Some(row), Some(place)) = (row, code.place_at(subject.index, subject.side)) else {
            let [open, all] = [Action::Follow, Action::Fold].map(|key| self.keys.label(key));
            let text = format!("{open} or a click opens this fold, and {all} opens all of them.");
            paragraphs.extend((!code.shown.is_empty()).then(|| Paragraph::new(Tone::Plain, text)));
            return paragraphs;
        };
        if comparison.shader(place.0).is_text() {
            let text = "This is the back end's own code. nirscope compares it line by line, and neither explains nor runs it.";
            return vec![Paragraph::new(Tone::Aside, text)];
        }
        if let Some((_, focus)) = &code.focus {
            paragraphs.push(linked(Tone::Plain, focus.sentence.clone()));
        }
        let on_token =
            subject.token.as_ref().and_then(|token| about_token(comparison, place, token));
        paragraphs.extend(on_token.map(|sentence| linked(Tone::Plain, sentence)));
        paragraphs.extend(self.about_results(row, code.subject_value()));
        paragraphs.extend(comparison.statements(row).into_iter().map(|s| statement(comparison, s)));
        if matches!(comparison.basis, Basis::Start) {
            let defined = || {
                let first =
                    glossary::line(comparison.diff.printer(place.0), place.1).into_iter().next()?;
                Some(format!("{}: {}", first.term, first.meaning).into())
            };
            let about =
                comparison.describe(place).or_else(defined).filter(|_| paragraphs.is_empty());
            paragraphs.extend(about.map(|sentence| linked(Tone::Plain, sentence)));
            let next = self.keys.label(Action::NextStep);
            let text = format!("This is the shader as it came in. {next} goes to the next pass.");
            paragraphs.extend((!self.is_lesson).then(|| Paragraph::new(Tone::Aside, text)));
        }
        if !is_apart(comparison) {
            paragraphs.extend(about_recurrence(session, comparison.position.step));
        }
        let judged = session.timeline.judged(comparison.position.step);
        let agreed = judged.filter(|judged| {
            matches!(judged.judgement.verdict, Verdict::Same(_)) && !is_apart(comparison)
        });
        paragraphs.extend(agreed.map(|judged| Paragraph::new(Tone::Aside, spelled_out(&judged))));
        let origin = self
            .origin
            .filter(|(traced, _)| *traced == place)
            .and_then(|(_, found)| found.as_ref());
        let footnotes =
            self.results.values().into_iter().flat_map(|own| footnotes(own, self.why_width));
        paragraphs.extend(footnotes.map(|text| Paragraph::new(Tone::Aside, text)));
        paragraphs.extend(
            asides(session, comparison, place, origin)
                .map(|text| Paragraph::new(Tone::Aside, text)),
        );
        paragraphs
    }

    /// What bisecting found and what the line computed, where that is known.
    fn about_results(&self, row: &Row, value: Option<Place>) -> Vec<Paragraph> {
        let (session, code) = (self.session, self.code);
        let (shown, mut paragraphs) = (&*code.comparison, Vec::new());
        let judged = session.timeline.judged(shown.position.step).filter(|_| !is_apart(shown));
        let verdict = match self.results.values() {
            Some(values) if has_difference(values) => beside_outputs,
            _ => spelled_out,
        };
        match (judged.as_deref(), session.culprit(shown)) {
            (Some(judged), Some(((side, line), sentence))) if row.side(side) == Some(line) => {
                let first = Paragraph::linked(Tone::Plain, sentence, shown);
                paragraphs.push(first.labelled("first wrong value"));
                paragraphs.push(Paragraph::new(Tone::Error, verdict(judged)));
            }
            (Some(judged), Some((place, _))) => {
                let name = shown.name(place).unwrap_or("another line".into());
                let text = format!("{} It starts at {name}.", verdict(judged));
                paragraphs.push(Paragraph::linked(
                    Tone::Error,
                    Sentence { text, mentions: vec![place] },
                    shown,
                ));
            }
            (Some(judged), _) if judged.judgement.verdict.finding().is_some() => {
                paragraphs.push(Paragraph::new(Tone::Error, verdict(judged)))
            }
            (Some(judged), _) if matches!(judged.judgement.verdict, Verdict::Unknown(_)) => {
                paragraphs.push(Paragraph::new(Tone::Plain, spelled_out(judged)))
            }
            _ => {}
        }
        let texts = match &self.results.outcome {
            Some(Ok(values)) => {
                let line = value.and_then(|place| about_line(values, shown, place));
                line.into_iter().chain(caveats(values, shown)).collect()
            }
            Some(Err(cause)) => vec![format!("There are no values: {cause}.")],
            None => Vec::new(),
        };
        // What is under the pointer must not be pushed out of sight.
        let at = if self.is_pointing { 0 } else { paragraphs.len() };
        paragraphs.splice(at..at, texts.into_iter().map(|text| Paragraph::new(Tone::Plain, text)));
        paragraphs
    }
}

fn is_apart(comparison: &Comparison) -> bool {
    matches!(comparison.basis, Basis::Apart)
}

fn statement(comparison: &Comparison, statement: Statement) -> Paragraph {
    let (tone, label, sentence) = match statement {
        Statement::Observed(sentence) => {
            let is_mixed = matches!(comparison.basis, Basis::Replayed(_));
            (Tone::Plain, is_mixed.then_some("observed"), sentence)
        }
        Statement::Decided(outcome, claim, sentence) => {
            let label = match claim {
                None | Some(Claim::Explained) => None,
                Some(Claim::Observed) => Some("in nirscope's pass"),
                Some(Claim::Disagrees) => Some("unlike Mesa's, in nirscope's pass"),
            };
            (if outcome == Outcome::Refused { Tone::Refusal } else { Tone::Plain }, label, sentence)
        }
    };
    Paragraph { label, ..Paragraph::linked(tone, sentence, comparison) }
}

/// What one part of a line means.
fn about_token(
    comparison: &Comparison,
    (side, line): Place,
    (position, token): &(usize, Token),
) -> Option<Sentence> {
    match (token.class, line) {
        (Class::Use(value), Line::Code(function, _)) => {
            let definition = (side, Line::of_instr(function, value));
            let mut sentence = comparison.describe(definition)?;
            sentence.mentions.insert(0, definition);
            Some(sentence)
        }
        (Class::Def(_), _) => comparison.describe((side, line)),
        _ => {
            let found = glossary::token(comparison.diff.printer(side), line, *position)?;
            Some(format!("{}: {}", found.term, found.meaning).into())
        }
    }
}

fn asides(
    session: &Session,
    comparison: &Comparison,
    place: Place,
    origin: Option<&Origin>,
) -> impl Iterator<Item = String> {
    let (side, line) = place;
    let position = comparison.diff.printer(side).source_line(line);
    let assumed = match &comparison.basis {
        Basis::Replayed(replay) if !replay.assumed.is_empty() => Some(replay.assumed.join(", ")),
        _ => None,
    };
    let rules = comparison.rules.iter();
    let rules = Vec::from_iter(
        rules.map(|rule| format!("{}× {} → {}", rule.times, rule.search, rule.replace)),
    );
    let invocation = session.timeline.invocation(comparison.position.step);
    let faults =
        listed(invocation.into_iter().flat_map(|i| i.faults()).map(|spec| spec.key.into()));
    [
        origin.map(|Origin { variable, lowered_at }| {
            format!(
                "This was an access to {variable} until step {}.",
                session.title(StepId::recorded(*lowered_at))
            )
        }),
        position.map(|position| {
            let basis =
                if position.is_inherited { ", going by the last position above it" } else { "" };
            format!("Source: {}:{}{basis}.", position.file, position.line)
        }),
        (!rules.is_empty()).then(|| format!("Rules in this step: {}.", rules.join("; "))),
        assumed.map(|options| format!("Assumed, since no log shows them: {options}.")),
        (!faults.is_empty()).then(|| format!("A bug was brought back on purpose, by {faults}.")),
    ]
    .into_iter()
    .flatten()
}

/// For the pointer on the pass list.
pub fn about_step(session: &Session, step: StepId) -> Vec<Paragraph> {
    let (timeline, title) = (&session.timeline, session.title(step));
    let logged = timeline.recording().steps().get(step.recorded).filter(|_| step.ran == 0);
    let origin = match (logged.map(|logged| &logged.snapshot), timeline.invocation(step)) {
        (Some(Some(snapshot)), _) => format!("has its snapshot at line {}", snapshot.line),
        (Some(None), _) => "printed no snapshot".into(),
        (None, Some(invocation)) => format!("was run here, as {invocation}"),
        (None, None) => "was made in an editor".into(),
    };
    let summary = about_pass(timeline.summary(step).name).map(|s| Paragraph::new(Tone::Plain, s));
    [Paragraph::new(Tone::Plain, format!("Step {title} {origin}."))]
        .into_iter()
        .chain(
            timeline.judged(step).map(|judged| Paragraph::new(Tone::Plain, spelled_out(&judged))),
        )
        .chain(about_recurrence(session, step))
        .chain(summary)
        .collect()
}

/// Points out a loop of passes that undo each other.
fn about_recurrence(session: &Session, step: StepId) -> Option<Paragraph> {
    let recurrence = session.timeline.recurrence(step).filter(|recurrence| recurrence.times > 1)?;
    let steps = listed(recurrence.steps.iter().map(|&step| session.title(step)));
    let text = format!(
        "Steps {steps} undo each other. This code has now come back {} times.",
        recurrence.times
    );
    Some(Paragraph::new(Tone::Plain, text).labelled("a loop of passes"))
}

pub fn about_pass(name: &str) -> Option<&'static str> {
    glossary::pass(name).or_else(|| Some(Pass::named(name)?.summary))
}
