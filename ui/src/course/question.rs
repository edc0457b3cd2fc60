//! Questions, whose answers are stated in the lesson or worked out from the shader in view.

use super::names::find_on;
use super::scene::Scene;
use super::words;
use crate::settings::{Action, Keymap};
use anyhow::{Context, Error, Result, bail, ensure};
use nirscope_core::interp::Component;
use nirscope_core::ir::{Dominance, Item};
use nirscope_core::passes::{Outcome, Pipeline, Run};
use nirscope_core::print::{Line, Side, listed};
use nirscope_core::stepper::lens::{Focus, Lens, Relation};
use nirscope_core::stepper::{Comparison, Reading, Values};
use serde::Deserialize;
use std::collections::BTreeMap;

const MAX_CHOICES: usize = Action::ANSWERS.len();

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Question {
    pub ask: String,
    #[serde(default, with = "serde_yaml::with::singleton_map")]
    right_if: Option<Criterion>,
    answer: Option<String>,
    /// The answers to choose from. Without any, the answer is typed.
    #[serde(default)]
    pub choices: Vec<String>,
    /// The teacher's own words on some answers.
    #[serde(default)]
    reasons: BTreeMap<String, String>,
}

/// What makes a choice right.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Criterion {
    /// The last pass of this pipeline acts on the choice.
    ChangedBy(String),
    KeptBy(String),
    Dominates(String),
    InFrontierOf(String),
    Uniform,
    Invariant,
    LiveAfter(String),
    /// The answer is what this line computes on the page's inputs.
    ValueOf(String),
    RegistersAfter(String),
}

#[derive(Clone)]
pub struct Answer {
    pub text: String,
    pub is_right: bool,
    pub reason: String,
}

pub struct AnswerKey {
    /// Each choice, or each typed answer that the lesson foresees.
    pub answers: Vec<Answer>,
    /// What any other typed answer is told.
    otherwise: String,
}

impl AnswerKey {
    pub fn judge(&self, typed: &str) -> Answer {
        match self.answers.iter().find(|answer| are_alike(&answer.text, typed)) {
            Some(foreseen) => foreseen.clone(),
            None => Answer { text: typed.into(), is_right: false, reason: self.otherwise.clone() },
        }
    }
}

/// Whether two answers differ only in case, in punctuation, or in how they spell a number.
pub(super) fn are_alike(a: &str, b: &str) -> bool {
    let [a, b] = [a, b].map(|text| {
        Vec::from_iter(text.split([' ', ',', '(', ')', '`']).filter(|word| !word.is_empty()))
    });
    let number = |word: &str| match word.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16).ok().map(f64::from),
        None => word.parse::<f64>().ok(),
    };
    let agree = |(a, b): (&&str, &&str)| {
        a.eq_ignore_ascii_case(b) || (number(a).is_some() && number(a) == number(b))
    };
    a.len() == b.len() && a.iter().zip(&b).all(agree)
}

impl Question {
    /// Whether the values beside the code would give the answer away.
    pub fn hides_values(&self) -> bool {
        matches!(self.right_if, Some(Criterion::ValueOf(_)))
    }

    pub(super) fn answers(&self, scene: Option<&Scene>) -> Result<AnswerKey> {
        ensure!(
            self.choices.len() != 1 && self.choices.len() <= MAX_CHOICES,
            "it needs 2 to {MAX_CHOICES} choices, or none"
        );
        let mut key = match (&self.right_if, &self.answer, scene) {
            (Some(_), Some(_), _) => bail!("it has both `right_if` and `answer`"),
            (None, None, _) => bail!("it needs `right_if` or `answer`"),
            (None, Some(answer), _) => self.with_answer(answer, String::new(), String::new()),
            (Some(_), None, None) => bail!("`right_if` needs a shader"),
            (Some(criterion), None, Some(scene)) => self.worked_out(criterion, scene)?,
        };
        for (text, reason) in &self.reasons {
            // Measuring a text checks its markup.
            words::height(reason)?;
            let reason = words::plain(reason, &Keymap::default());
            match key.answers.iter_mut().find(|answer| are_alike(&answer.text, text)) {
                Some(answer) => answer.reason = reason,
                None if self.choices.is_empty() => {
                    key.answers.push(Answer { text: text.clone(), is_right: false, reason });
                }
                None => bail!("`reasons` has `{text}`, which is no choice"),
            }
        }
        let reasons = Vec::from_iter(key.answers.iter().map(|answer| &*answer.reason)).join(" ");
        let right = key.answers.iter().filter(|answer| answer.is_right).count();
        ensure!(right > 0, "no choice is right. {reasons}");
        ensure!(right != self.choices.len(), "every choice is right. {reasons}");
        Ok(key)
    }

    /// The key for a question that has one answer.
    fn with_answer(&self, right: &str, because: String, otherwise: String) -> AnswerKey {
        let typed = [right.to_owned()];
        let texts = if self.choices.is_empty() { &typed[..] } else { &self.choices };
        let answers = texts.iter().map(|text| {
            let is_right = are_alike(text, right);
            let reason = if is_right { because.clone() } else { otherwise.clone() };
            Answer { text: text.clone(), is_right, reason }
        });
        AnswerKey { answers: answers.collect(), otherwise }
    }

    fn worked_out(&self, criterion: &Criterion, scene: &Scene) -> Result<AnswerKey> {
        let shown = &*scene.shown;
        let line = |name: &str| find_on(shown, Side::After, name);
        match criterion {
            Criterion::ValueOf(name) => {
                // A wrong answer gets the operands, and keeps the result to be worked out.
                let (result, given) = computed(scene, line(name)?)?;
                Ok(self.with_answer(&result, format!("{given} That gives {result}."), given))
            }
            Criterion::RegistersAfter(name) => {
                let place = (Side::After, line(name)?);
                let count = shown.pressure(place).context("that line has no pressure")?;
                let because = Focus::new(Lens::Liveness, shown, place).sentence.text;
                let advice = format!("Count what is set by the end of {name}, and read after it.");
                Ok(self.with_answer(&count.to_string(), because, advice))
            }
            Criterion::ChangedBy(pipeline) => {
                self.with_line_choices(shown, |choice| acts_on(shown, pipeline, choice))
            }
            Criterion::KeptBy(pipeline) => self.with_line_choices(shown, |choice| {
                let (acted, reason) = acts_on(shown, pipeline, choice)?;
                Ok((!acted, reason))
            }),
            Criterion::Dominates(block) => self.with_line_choices(shown, |choice| {
                let dominated = shown.dominates(Side::After, choice, line(block)?);
                dominated.context("`dominates` needs blocks of one function")
            }),
            Criterion::InFrontierOf(block) => {
                self.with_line_choices(shown, |choice| in_frontier(shown, choice, line(block)?))
            }
            Criterion::Uniform => self.with_line_choices(shown, |choice| {
                Ok(by_lens(shown, Lens::Uniformity, choice, choice, Relation::Uniform))
            }),
            Criterion::Invariant => self.with_line_choices(shown, |choice| {
                Ok(by_lens(shown, Lens::Invariance, choice, choice, Relation::Uniform))
            }),
            Criterion::LiveAfter(name) => self.with_line_choices(shown, |choice| {
                ensure!(choice != line(name)?, "a choice is the line that `live_after` names");
                Ok(by_lens(shown, Lens::Liveness, choice, line(name)?, Relation::Live))
            }),
        }
    }

    /// The key for a question whose choices are lines, each of which `judge` finds right or wrong.
    fn with_line_choices(
        &self,
        shown: &Comparison,
        judge: impl Fn(Line) -> Result<(bool, String)>,
    ) -> Result<AnswerKey> {
        ensure!(!self.choices.is_empty(), "this `right_if` needs `choices`");
        let mut answers = Vec::new();
        for choice in &self.choices {
            let (is_right, reason) = judge(find_on(shown, Side::After, choice)?)?;
            answers.push(Answer { text: choice.clone(), is_right, reason });
        }
        Ok(AnswerKey { answers, otherwise: String::new() })
    }
}

/// Whether a pass acted on a line of its input, and its reason.
pub fn decided(run: &Run, line: Line) -> Option<(bool, String)> {
    let (function, instr) = line.instr()?;
    let decision = run.decision(function, instr)?;
    Some((decision.outcome == Outcome::Acted, run.explain(decision).text))
}

/// Whether the last pass of a pipeline would act on a line, and its reason.
fn acts_on(shown: &Comparison, pipeline: &str, line: Line) -> Result<(bool, String)> {
    let (runs, failure) = pipeline.parse::<Pipeline>()?.run(shown.shader(Side::After));
    if let Some(failure) = failure {
        bail!(failure);
    }
    let decision = runs.last().and_then(|run| decided(run, line));
    decision.context("a choice is no instruction that the last pass sees")
}

/// Whether a lens that is focused on `focused` gives `other` a relation. The reason is the first
/// sentence that the lens says of `focused`.
fn by_lens(
    shown: &Comparison,
    lens: Lens,
    focused: Line,
    other: Line,
    relation: Relation,
) -> (bool, String) {
    let focus = Focus::new(lens, shown, (Side::After, focused));
    let first_sentence = focus.sentence.text.split_inclusive(". ").next().unwrap_or_default();
    (focus.relation(other) == Some(relation), first_sentence.trim_end().into())
}

/// Whether the block at `line` is in the dominance frontier of the block at `of`, and why.
fn in_frontier(shown: &Comparison, line: Line, of: Line) -> Result<(bool, String)> {
    let (Line::Code(id, Item::Block(block)), Line::Code(_, Item::Block(above))) = (line, of) else {
        bail!("`in_frontier_of` needs blocks");
    };
    let function = &shown.shader(Side::After).functions[id];
    let cfg = shown.diff.printer(Side::After).cfg(id);
    let dominance = Dominance::of(function, cfg);
    let name = |block| function.blocks[block].name();
    let candidate = name(block);
    let dominator = name(above);
    if block != above && dominance.dominates(above, block) {
        let reason = format!(
            "Every path to {candidate} goes through {dominator}, so no other path joins in there."
        );
        return Ok((false, reason));
    }
    let predecessors = &cfg.predecessors[block];
    let Some(&dominated) = predecessors.iter().find(|&&from| dominance.dominates(above, from))
    else {
        let names = listed(predecessors.iter().map(|&from| name(from)));
        let names = if names.is_empty() { "nowhere".into() } else { names };
        let reason =
            format!("{candidate} is entered from {names}, which {dominator} does not dominate.");
        return Ok((false, reason));
    };
    let by_way = if dominated == above {
        String::new()
    } else {
        format!(" dominates {}, which", name(dominated))
    };
    let reason = format!(
        "{dominator}{by_way} leads to {candidate}, which can also be reached without passing {dominator} first."
    );
    Ok((true, reason))
}

/// What a line computes on the page's inputs, and a sentence that gives its operands.
fn computed(scene: &Scene, line: Line) -> Result<(String, String)> {
    let inputs = scene.inputs.as_ref().context("`value_of` needs `inputs`")?;
    let values = Values::new(scene.shown.clone(), inputs).map_err(Error::msg)?;
    let lanes = |line| match values.reading((Side::After, line)) {
        Some(Reading::Ran(lanes)) if !lanes.is_empty() => Some(Component::list(&lanes)),
        _ => None,
    };
    let (Some((id, instr)), Some(result)) = (line.instr(), lanes(line)) else {
        bail!("that line computes nothing on these inputs");
    };
    let function = &scene.shown.shader(Side::After).functions[id];
    let mut operands = Vec::from_iter(function[instr].operands().filter_map(|operand| {
        Some(format!("{} is {}", function[operand].name(), lanes(Line::of_instr(id, operand))?))
    }));
    operands.dedup();
    let code = scene.shown.diff.printer(Side::After).quote(id, instr);
    let code = code.split_once(" = ").map_or(&*code, |(_, operation)| operation);
    let given =
        if operands.is_empty() { String::new() } else { format!(", where {}", listed(operands)) };
    Ok((result, format!("{} is {code}{given}.", function[instr].name())))
}
