//! What the Why pane says about the line under the pointer or the cursor.

use super::bisecting::spelled_out;
use super::learning::Study;
use super::overlay::{Overlay, Page};
use super::panes::{Panes, Place, Shown};
use super::session::Session;
use super::values::{about_line, caveats, footnotes};
use super::{Action, App, Target};
use nirscope_core::bisect::Verdict;
use nirscope_core::diff::{Change, Row};
use nirscope_core::glossary::{self, Definition};
use nirscope_core::log::Origin;
use nirscope_core::passes::{Claim, Outcome, Pass};
use nirscope_core::print::{Class, Line, Sentence, Side, Token, counted, listed};
use nirscope_core::stepper::{Basis, Comparison, Statement, StepId};

pub struct Paragraph {
    pub tone: Tone,
    /// Says where the claim comes from.
    pub label: Option<&'static str>,
    pub text: String,
    /// The lines that the text names, each with its name.
    pub links: Vec<(String, Place)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Refusal,
    Error,
    /// A learner's answer or attempt, right and wrong.
    Success,
    Miss,
    /// Background, which comes last.
    Aside,
}

/// What the Why pane and the highlights are about.
pub struct Subject {
    pub index: usize,
    pub side: Side,
    /// With its position in the line.
    pub token: Option<(usize, Token)>,
}

impl Paragraph {
    fn new(tone: Tone, text: impl Into<String>) -> Self {
        Self { tone, label: None, text: text.into(), links: Vec::new() }
    }

    fn linked(tone: Tone, sentence: Sentence, comparison: &Comparison) -> Self {
        let name = |place| Some((comparison.name(place)?, place));
        let links = sentence.mentions.into_iter().filter_map(name).collect();
        Self { links, ..Self::new(tone, sentence.text) }
    }
}

impl Subject {
    /// The value whose definition and uses are highlighted.
    pub fn value(&self, panes: &Panes) -> Option<Place> {
        let (side, line) = panes.place_at(self.index, self.side)?;
        match (self.token.as_ref().map(|(_, token)| token.class), line) {
            (Some(Class::Use(used)), Line::Code(function, _)) => {
                Some((side, Line::of_instr(function, used)))
            }
            _ => line.instr().map(|_| (side, line)),
        }
    }
}

impl App {
    pub(super) fn subject(&self) -> Option<Subject> {
        let panes = self.panes()?;
        Some(match self.hovered().cloned() {
            Some(Target::Code { index, side, token }) => {
                // The code may have changed under the pointer since it was drawn.
                let tokens = |(side, line)| panes.comparison.diff.printer(side).tokens(line);
                let present = panes.place_at(index, side).map(tokens).unwrap_or_default();
                Subject {
                    index,
                    side,
                    token: token.and_then(|at| Some((at, present.get(at)?.clone()))),
                }
            }
            _ => Subject { index: panes.cursor, side: panes.side, token: None },
        })
    }

    pub(super) fn reasons(&self) -> Vec<Paragraph> {
        let is_pointing = matches!(self.hovered(), Some(Target::Code { .. } | Target::Step(_)));
        let feedback = self.study.as_ref().filter(|_| !is_pointing).and_then(Study::feedback);
        let Some(feedback) = feedback else { return self.about_subject() };
        let is_answer = self.study.as_ref().is_some_and(|study| study.chosen.is_some());
        let mut paragraphs = self.about_subject();
        paragraphs.retain(|paragraph| !is_answer && paragraph.text != feedback.text);
        paragraphs.insert(0, feedback);
        paragraphs
    }

    fn about_subject(&self) -> Vec<Paragraph> {
        let (Some(session), Some(panes), Some(subject)) =
            (&self.session, self.panes(), self.subject())
        else {
            return Vec::new();
        };
        if let Some(&Target::Step(step)) = self.hovered() {
            return about_step(session, step);
        }
        let (comparison, mut paragraphs) = (&*panes.comparison, Vec::new());
        let linked = |tone, sentence| Paragraph::linked(tone, sentence, comparison);
        let row = match panes.shown.get(subject.index) {
            Some(&Shown::Row(row, _)) => Some(&panes.rows()[row]),
            _ => None,
        };
        let is_here = |line: Option<Line>| line.is_none() || line == row.and_then(|row| row.after);
        let faults = comparison.faults.iter().filter(|fault| is_here(fault.line)).take(3);
        paragraphs.extend(faults.map(|fault| Paragraph::new(Tone::Error, fault.to_string())));
        let (Some(row), Some(place)) = (row, panes.place_at(subject.index, subject.side)) else {
            let [open, all] = [Action::Follow, Action::Fold].map(|key| self.config.keys.label(key));
            let text = format!("{open} or a click opens this fold, and {all} opens all of them.");
            paragraphs.extend((!panes.shown.is_empty()).then(|| Paragraph::new(Tone::Plain, text)));
            return paragraphs;
        };
        if let Some((_, focus)) = session.focus.as_ref().filter(|_| self.view.lens.is_some()) {
            paragraphs.push(linked(Tone::Plain, focus.sentence.clone()));
        }
        let on_token =
            subject.token.as_ref().and_then(|token| about_token(comparison, place, token));
        paragraphs.extend(on_token.map(|sentence| linked(Tone::Plain, sentence)));
        paragraphs.extend(self.about_results(row, subject.value(panes)));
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
            let next = self.config.keys.label(Action::NextStep);
            let text = format!("This is the shader as it came in. {next} goes to the next pass.");
            paragraphs.extend(self.study.is_none().then(|| Paragraph::new(Tone::Aside, text)));
        }
        let judged = session.timeline.judged(comparison.position.step);
        let agreed = judged.filter(|judged| {
            matches!(judged.judgement.verdict, Verdict::Same(_)) && !is_apart(comparison)
        });
        paragraphs.extend(agreed.map(|judged| Paragraph::new(Tone::Aside, spelled_out(&judged))));
        let footnotes = self.values().into_iter().flat_map(footnotes);
        paragraphs.extend(footnotes.map(|text| Paragraph::new(Tone::Aside, text)));
        paragraphs.extend(
            asides(session, comparison, place).map(|text| Paragraph::new(Tone::Aside, text)),
        );
        paragraphs
    }

    /// What bisecting found and what the line computed, where that is known.
    fn about_results(&self, row: &Row, value: Option<Place>) -> Vec<Paragraph> {
        let (Some(session), Some(panes)) = (&self.session, self.panes()) else { return Vec::new() };
        let (shown, mut paragraphs) = (&*panes.comparison, Vec::new());
        let judged = session.timeline.judged(shown.position.step).filter(|_| !is_apart(shown));
        match (judged.as_deref(), session.culprit()) {
            (Some(judged), Some(((side, line), sentence))) if row.side(side) == Some(line) => {
                let first = Paragraph::linked(Tone::Plain, sentence, shown);
                paragraphs.push(Paragraph { label: Some("first wrong value"), ..first });
                paragraphs.push(Paragraph::new(Tone::Error, spelled_out(judged)));
            }
            (Some(judged), Some((place, _))) => {
                let name = shown.name(place).unwrap_or("another line".into());
                let text = format!("{} It starts at {name}.", spelled_out(judged));
                paragraphs.push(Paragraph::linked(
                    Tone::Error,
                    Sentence { text, mentions: vec![place] },
                    shown,
                ));
            }
            (Some(judged), _) if judged.judgement.verdict.finding().is_some() => {
                paragraphs.push(Paragraph::new(Tone::Error, spelled_out(judged)))
            }
            (Some(judged), _) if matches!(judged.judgement.verdict, Verdict::Unknown(_)) => {
                paragraphs.push(Paragraph::new(Tone::Plain, spelled_out(judged)))
            }
            _ => {}
        }
        let texts = match session.values.as_ref().filter(|_| self.view.shows_values) {
            Some(Ok(values)) => {
                let line = value.and_then(|place| about_line(values, shown, place));
                line.into_iter().chain(caveats(values, shown)).collect()
            }
            Some(Err(cause)) => vec![format!("There are no values: {cause}.")],
            None => Vec::new(),
        };
        // What is under the pointer must not be pushed out of sight.
        let at = if self.hovered().is_some() { 0 } else { paragraphs.len() };
        paragraphs.splice(at..at, texts.into_iter().map(|text| Paragraph::new(Tone::Plain, text)));
        paragraphs
    }

    /// Opens what hovering would say about each part of the cursor's line, and about the pass.
    pub(super) fn explain(&mut self) {
        let (Some(session), Some(panes)) = (&self.session, self.panes()) else { return };
        let line = panes.place().map(|(side, line)| (panes.comparison.diff.printer(side), line));
        let title = line.map_or("Glossary".into(), |(printer, line)| {
            Vec::from_iter(printer.line(line).split_whitespace()).join(" ")
        });
        let mut definitions =
            line.map_or(Vec::new(), |(printer, line)| glossary::line(printer, line));
        let pass = session.timeline.summary(session.step()).name;
        definitions.extend(about_pass(pass).map(|meaning| Definition {
            term: format!("This step, {pass}"),
            meaning: meaning.into(),
        }));
        if definitions.is_empty() {
            return self.say("The glossary has nothing on this line.");
        }
        self.overlays.push(Overlay::pager(title, Page::Glossary(definitions)));
    }

    /// The link that Enter follows.
    pub(super) fn chosen_link(&self) -> Option<Place> {
        chosen(&self.reasons(), self.session.as_ref()?.link).map(|(_, place)| *place)
    }
}

fn is_apart(comparison: &Comparison) -> bool {
    matches!(comparison.basis, Basis::Apart)
}

pub fn chosen(paragraphs: &[Paragraph], index: usize) -> Option<&(String, Place)> {
    let mut links: Vec<&(String, Place)> = Vec::new();
    for link in paragraphs.iter().flat_map(|paragraph| &paragraph.links) {
        links.extend((!links.contains(&link)).then_some(link));
    }
    links.get(index.checked_rem(links.len())?).copied()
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
) -> impl Iterator<Item = String> {
    let (side, line) = place;
    let instr = line.instr().map(|(function, id)| &comparison.shader(side).functions[function][id]);
    let position = instr.and_then(|instr| instr.notes.as_ref()?.source_position.as_ref());
    let origin = session.origin.as_ref().filter(|o| o.0 == place).and_then(|o| o.1.as_ref());
    let assumed = match &comparison.basis {
        Basis::Replayed(replay) if !replay.assumed.is_empty() => Some(replay.assumed.join(", ")),
        _ => None,
    };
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
        position.map(|position| format!("Source: {position}.")),
        assumed.map(|options| format!("Assumed, since no log shows them: {options}.")),
        (!faults.is_empty()).then(|| format!("A bug was brought back on purpose, by {faults}.")),
    ]
    .into_iter()
    .flatten()
}

/// For the pointer on the pass list.
fn about_step(session: &Session, step: StepId) -> Vec<Paragraph> {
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
        .chain(summary)
        .collect()
}

fn about_pass(name: &str) -> Option<&'static str> {
    glossary::pass(name).or_else(|| Some(Pass::named(name)?.summary))
}

/// What a fold stands for.
pub fn fold_label(rows: &[Row]) -> String {
    let changed = rows.iter().filter(|row| row.change != Change::Same).count();
    let declarations = rows.iter().filter(|row| row.is_declaration()).count();
    match (changed, declarations == rows.len()) {
        (0, true) => counted(declarations, "header line"),
        (0, false) => counted(rows.len(), "unchanged line"),
        (_, true) => format!("{}, {changed} changed", counted(declarations, "header line")),
        _ => format!("{} lines, {} changed", rows.len(), counted(changed, "header line")),
    }
}
