//! What the Why pane says about the line under the pointer or the cursor.

use super::paragraph::{Paragraph, Tone};
use super::verdicts::{beside_outputs, spelled_out};
use crate::screen::debugger::code::{CodePane, Shown};
use crate::screen::debugger::results::{Results, about_line, caveats, footnotes, has_difference};
use crate::screen::debugger::session::{DiffLine, Session};
use crate::settings::{Action, Keymap};
use nirscope_core::bisect::{Judged, Verdict};
use nirscope_core::diff::Row;
use nirscope_core::glossary;
use nirscope_core::log::Origin;
use nirscope_core::passes::{Claim, Outcome, Pass};
use nirscope_core::print::{Class, Line, Sentence, Token, listed};
use nirscope_core::stepper::{Basis, Comparison, Statement, StepId};
use std::sync::Arc;

/// All that there is to know about the code's subject.
pub struct Facts<'a> {
    pub session: &'a Session,
    pub code: &'a CodePane,
    pub results: &'a Results,
    /// The last line whose variable was looked for, and what was found.
    pub origin: Option<&'a (DiffLine, Option<Origin>)>,
    pub keys: &'a Keymap,
    /// The width of the pane, whose border shows the first outputs.
    pub why_width: u16,
    /// The mouse is on something.
    pub is_pointing: bool,
    pub is_lesson: bool,
}

impl Facts<'_> {
    pub fn paragraphs(&self) -> Vec<Paragraph> {
        let Self { session, code, .. } = *self;
        let comparison = &*code.comparison;
        let subject = &code.subject;
        let row = match code.shown.get(subject.index) {
            Some(&Shown::Row(row, _)) => Some(&code.rows()[row]),
            _ => None,
        };
        let mut paragraphs = about_errors(comparison, row);
        let (Some(row), Some(place)) = (row, code.place_at(subject.index, subject.side)) else {
            if !code.shown.is_empty() {
                let [open, all] = [Action::Follow, Action::Fold].map(|key| self.keys.label(key));
                let text =
                    format!("{open} or a click opens this fold, and {all} opens all of them.");
                paragraphs.push(Paragraph::new(Tone::Plain, text));
            }
            return paragraphs;
        };
        let (side, _) = place;
        if comparison.shader(side).is_text() {
            let text = "This is the back end's own code. nirscope compares it line by line, and \
                neither explains nor runs it.";
            return vec![Paragraph::new(Tone::Aside, text)];
        }

        let linked = |sentence| Paragraph::linked(Tone::Plain, sentence, comparison);
        if let Some((_, focus)) = &code.focus {
            paragraphs.push(linked(focus.sentence.clone()));
        }
        if let Some(token) = &subject.token
            && let Some(sentence) = about_token(comparison, place, token)
        {
            paragraphs.push(linked(sentence));
        }
        // What is under the pointer must not be pushed out of sight, so its value comes first.
        if self.is_pointing {
            paragraphs.extend(self.about_values());
            paragraphs.extend(self.about_verdict(row));
        } else {
            paragraphs.extend(self.about_verdict(row));
            paragraphs.extend(self.about_values());
        }
        for statement in comparison.statements(row) {
            paragraphs.push(about_statement(comparison, statement));
        }
        if matches!(comparison.basis, Basis::Start) {
            if paragraphs.is_empty()
                && let Some(sentence) = description(comparison, place)
            {
                paragraphs.push(linked(sentence));
            }
            if !self.is_lesson {
                let next = self.keys.label(Action::NextStep);
                let text =
                    format!("This is the shader as it came in. {next} goes to the next pass.");
                paragraphs.push(Paragraph::new(Tone::Aside, text));
            }
        }
        if !is_apart(comparison) {
            paragraphs.extend(about_recurrence(session, comparison.position.step));
        }
        paragraphs
            .extend(self.asides(place).into_iter().map(|text| Paragraph::new(Tone::Aside, text)));
        paragraphs
    }

    /// The verdict on the step, unless the panes compare the step with something else.
    fn judged(&self) -> Option<Arc<Judged>> {
        let shown = &self.code.comparison;
        if is_apart(shown) { None } else { self.session.timeline.judged(shown.position.step) }
    }

    /// What bisecting found in this step, or why it cannot tell.
    fn about_verdict(&self, row: &Row) -> Vec<Paragraph> {
        let Some(judged) = self.judged() else { return Vec::new() };
        let shown = &*self.code.comparison;
        let verdict = || {
            let shows_wrong_output = self.results.values().is_some_and(has_difference);
            if shows_wrong_output { beside_outputs(&judged) } else { spelled_out(&judged) }
        };
        let Some((place @ (side, line), sentence)) = self.session.culprit(shown) else {
            return match judged.judgement.verdict {
                Verdict::Differs(_) => vec![Paragraph::new(Tone::Error, verdict())],
                Verdict::Unknown(_) => vec![Paragraph::new(Tone::Plain, spelled_out(&judged))],
                Verdict::Same(_) | Verdict::SameCode => Vec::new(),
            };
        };
        if row.side(side) == Some(line) {
            let culprit = Paragraph::linked(Tone::Plain, sentence, shown);
            return vec![
                culprit.labelled("first wrong value"),
                Paragraph::new(Tone::Error, verdict()),
            ];
        }
        let name = shown.name(place).unwrap_or("another line".into());
        let text = format!("{} It starts at {name}.", verdict());
        vec![Paragraph::linked(Tone::Error, Sentence { text, mentions: vec![place] }, shown)]
    }

    /// What the subject computed, if values are shown.
    fn about_values(&self) -> Vec<Paragraph> {
        let shown = &*self.code.comparison;
        let mut texts = Vec::new();
        match &self.results.outcome {
            Some(Ok(values)) => {
                if let Some(place) = self.code.subject_value() {
                    texts.extend(about_line(values, shown, place));
                }
                texts.extend(caveats(values, shown));
            }
            Some(Err(cause)) => texts.push(format!("There are no values: {cause}.")),
            None => {}
        }
        texts.into_iter().map(|text| Paragraph::new(Tone::Plain, text)).collect()
    }

    /// Background on the step and on a line, which comes last.
    fn asides(&self, place @ (side, line): DiffLine) -> Vec<String> {
        let comparison = &*self.code.comparison;
        let mut asides = Vec::new();
        if let Some(judged) = self.judged()
            && matches!(judged.judgement.verdict, Verdict::Same(_))
        {
            asides.push(spelled_out(&judged));
        }
        if let Some(values) = self.results.values() {
            asides.extend(footnotes(values, self.why_width));
        }
        if let Some((traced, Some(Origin { variable, lowered_at }))) = self.origin
            && *traced == place
        {
            let step = self.session.title(StepId::recorded(*lowered_at));
            asides.push(format!("This was an access to {variable} until step {step}."));
        }
        if let Some(position) = comparison.diff.printer(side).source_line(line) {
            let basis =
                if position.is_inherited { ", going by the last position above it" } else { "" };
            asides.push(format!("Source: {}:{}{basis}.", position.file, position.line));
        }
        if !comparison.rules.is_empty() {
            let rules = comparison.rules.iter();
            let rules =
                rules.map(|rule| format!("{}× {} → {}", rule.times, rule.search, rule.replace));
            asides.push(format!("Rules in this step: {}.", Vec::from_iter(rules).join("; ")));
        }
        if let Basis::Replayed(replay) = &comparison.basis
            && !replay.assumed.is_empty()
        {
            let options = replay.assumed.join(", ");
            asides.push(format!("Assumed, since no log shows them: {options}."));
        }
        if let Some(invocation) = self.session.timeline.invocation(comparison.position.step) {
            let faults = listed(invocation.faults().map(|spec| spec.key.into()));
            if !faults.is_empty() {
                asides.push(format!("A bug was brought back on purpose, by {faults}."));
            }
        }
        asides
    }
}

/// The errors of a row, and those that belong to no line, each with its meaning if that is known.
fn about_errors(comparison: &Comparison, row: Option<&Row>) -> Vec<Paragraph> {
    let line = row.and_then(|row| row.after);
    let mut paragraphs = Vec::new();
    for fault in comparison.faults.iter().filter(|fault| fault.line.is_none() || fault.line == line)
    {
        paragraphs.push(Paragraph::new(Tone::Error, fault.to_string()));
        if let Some(meaning) = glossary::complaint(&fault.message) {
            paragraphs.push(Paragraph::new(Tone::Plain, meaning));
        }
    }
    paragraphs
}

/// What a line does, or else the glossary's first definition for it.
fn description(comparison: &Comparison, place @ (side, line): DiffLine) -> Option<Sentence> {
    comparison.describe(place).or_else(|| {
        let first = glossary::line(comparison.diff.printer(side), line).into_iter().next()?;
        Some(format!("{}: {}", first.term, first.meaning).into())
    })
}

/// Whether the panes compare the step with the mark or the baseline, and not with the step before.
fn is_apart(comparison: &Comparison) -> bool {
    matches!(comparison.basis, Basis::Apart)
}

fn about_statement(comparison: &Comparison, statement: Statement) -> Paragraph {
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
    (side, line): DiffLine,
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
            let definition = glossary::token(comparison.diff.printer(side), line, *position)?;
            Some(format!("{}: {}", definition.term, definition.meaning).into())
        }
    }
}

/// What the pane says while the pointer is on a step of the pass list.
pub fn about_step(session: &Session, step: StepId) -> Vec<Paragraph> {
    let timeline = &session.timeline;
    let origin = if step.ran == 0
        && let Some(logged) = timeline.recording().steps().get(step.recorded)
    {
        match &logged.snapshot {
            Some(snapshot) => format!("has its snapshot at line {}", snapshot.line),
            None => "printed no snapshot".into(),
        }
    } else if let Some(invocation) = timeline.invocation(step) {
        format!("was run here, as {invocation}")
    } else {
        "was made in an editor".into()
    };
    let title = session.title(step);
    let mut paragraphs = vec![Paragraph::new(Tone::Plain, format!("Step {title} {origin}."))];
    if let Some(judged) = timeline.judged(step) {
        paragraphs.push(Paragraph::new(Tone::Plain, spelled_out(&judged)));
    }
    paragraphs.extend(about_recurrence(session, step));
    if let Some(summary) = about_pass(timeline.summary(step).name) {
        paragraphs.push(Paragraph::new(Tone::Plain, summary));
    }
    paragraphs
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
