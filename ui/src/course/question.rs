//! Questions with a few choices, whose answers are worked out from the shader in view.

use super::names::find;
use crate::settings::Action;
use anyhow::{Context, Error, Result, bail, ensure};
use nirscope_core::interp::{Component, Inputs};
use nirscope_core::passes::{Outcome, Pipeline, Run};
use nirscope_core::print::{Line, Side, listed};
use nirscope_core::stepper::lens::{Focus, Lens};
use nirscope_core::stepper::{Comparison, Reading, Relation, Values};
use serde::Deserialize;
use std::sync::Arc;

const MAX_CHOICES: usize = Action::ANSWERS.len();

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Question {
    pub ask: String,
    #[serde(with = "serde_yaml::with::singleton_map")]
    right_if: Test,
    pub choices: Vec<String>,
}

/// What makes a choice right.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Test {
    /// The last pass of this pipeline acts on it.
    ChangedBy(String),
    KeptBy(String),
    Dominates(String),
    Uniform,
    /// It is what this line computes on the page's inputs.
    ValueOf(String),
}

pub struct Answer {
    pub is_right: bool,
    pub reason: String,
}

impl Question {
    /// Whether the values beside the code would give the answer away.
    pub fn hides_values(&self) -> bool {
        matches!(self.right_if, Test::ValueOf(_))
    }

    pub(super) fn answers(
        &self,
        shown: &Arc<Comparison>,
        inputs: Option<&Inputs>,
    ) -> Result<Vec<Answer>> {
        ensure!(
            (2..=MAX_CHOICES).contains(&self.choices.len()),
            "it needs 2 to {MAX_CHOICES} choices"
        );
        let line = |name| Ok::<_, Error>(find(shown, &[Side::After], name)?.1);
        let answer = |choice| match &self.right_if {
            Test::ChangedBy(pipeline) => predicted(shown, pipeline, line(choice)?, true),
            Test::KeptBy(pipeline) => predicted(shown, pipeline, line(choice)?, false),
            Test::Dominates(block) => {
                let dominated = shown.dominates(Side::After, line(choice)?, line(block)?);
                let (is_right, reason) =
                    dominated.context("`dominates` needs blocks of one function")?;
                Ok(Answer { is_right, reason })
            }
            Test::Uniform => {
                let focus = Focus::new(Lens::Uniformity, shown, (Side::After, line(choice)?));
                let is_right = focus.relation(line(choice)?) == Some(Relation::Uniform);
                Ok(Answer { is_right, reason: focus.sentence.text })
            }
            Test::ValueOf(name) => {
                computed(shown, inputs.context("`value_of` needs `inputs`")?, line(name)?, choice)
            }
        };
        let answers =
            self.choices.iter().map(|choice| answer(choice)).collect::<Result<Vec<_>>>()?;
        let reasons = || Vec::from_iter(answers.iter().map(|answer| &*answer.reason)).join(" ");
        ensure!(answers.iter().any(|answer| answer.is_right), "no choice is right. {}", reasons());
        ensure!(
            answers.iter().any(|answer| !answer.is_right),
            "every choice is right. {}",
            reasons()
        );
        Ok(answers)
    }
}

/// Whether a pass acted on a line of its input, and its reason.
pub fn decided(run: &Run, line: Line) -> Option<(bool, String)> {
    let (function, instr) = line.instr()?;
    let decision = run.decision(function, instr)?;
    Some((decision.outcome == Outcome::Acted, run.explain(decision).text))
}

fn predicted(shown: &Comparison, pipeline: &str, line: Line, acts: bool) -> Result<Answer> {
    let (runs, failure) = pipeline.parse::<Pipeline>()?.run(shown.shader(Side::After));
    if let Some(failure) = failure {
        bail!(failure);
    }
    let decision = runs.last().and_then(|run| decided(run, line));
    let (acted, reason) = decision.context("a choice is no instruction that the last pass sees")?;
    Ok(Answer { is_right: acted == acts, reason })
}

/// Whether a text such as `(1, 0.5)` or `true` spells these lanes.
pub fn spells(text: &str, lanes: &[Component]) -> bool {
    let words = Vec::from_iter(text.split([' ', ',', '(', ')']).filter(|word| !word.is_empty()));
    let agree = |(word, lane): (&&str, &Component)| {
        let own = lane.to_string();
        *word == own || word.parse::<f64>().is_ok_and(|number| own.parse() == Ok(number))
    };
    words.len() == lanes.len() && words.iter().zip(lanes).all(agree)
}

/// A wrong choice gets the operands, and keeps the result to be worked out.
fn computed(shown: &Arc<Comparison>, inputs: &Inputs, line: Line, choice: &str) -> Result<Answer> {
    let values = Values::new(shown.clone(), inputs).map_err(Error::msg)?;
    let lanes = |line| match values.reading((Side::After, line)) {
        Some(Reading::Ran(lanes)) if !lanes.is_empty() => Some(lanes),
        _ => None,
    };
    let ((id, instr), result) =
        line.instr().zip(lanes(line)).context("that line computes nothing on these inputs")?;
    let function = &shown.shader(Side::After).functions[id];
    let mut operands = Vec::from_iter(function[instr].operands().filter_map(|operand| {
        let lanes = lanes(Line::of_instr(id, operand))?;
        Some(format!("{} is {}", function[operand].name(), Component::list(&lanes)))
    }));
    operands.dedup();
    let code = shown.diff.printer(Side::After).quote(id, instr);
    let code = code.split_once(" = ").map_or(&*code, |(_, operation)| operation);
    let given =
        if operands.is_empty() { String::new() } else { format!(", where {}", listed(operands)) };
    let (name, is_right) = (function[instr].name(), spells(choice, &result));
    let end =
        if is_right { format!(" That gives {}.", Component::list(&result)) } else { String::new() };
    Ok(Answer { is_right, reason: format!("{name} is {code}{given}.{end}") })
}
