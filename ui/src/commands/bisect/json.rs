//! The JSON object of `bisect`.

use crate::commands::finding_search::{JudgedStep, SearchResult};
use crate::files::inputs;
use crate::{report, text};
use nirscope_core::bisect::{Finding, Symptom, Verdict};
use nirscope_core::print::Side;
use serde_json::{Value, json};
use std::io::{self, Write};

/// The items of each list, already as text: a tree of values for each step of a large log would
/// take ten times the memory.
#[derive(Default)]
pub struct Json {
    findings: String,
    steps: String,
    suspects: String,
}

impl Json {
    pub fn add(&mut self, judged: &JudgedStep) {
        append(&mut self.steps, &step_object(judged));
        if let Some(finding) = judged.judgement.verdict.finding() {
            append(&mut self.findings, &finding_object(judged, finding));
        }
        if let Some(symptom) = &judged.judgement.suspect {
            let mut suspect = difference(judged, symptom);
            suspect["why"] = judged.judgement.cause.as_ref().map(ToString::to_string).into();
            append(&mut self.suspects, &suspect);
        }
    }

    pub fn write(&self, out: &mut dyn Write, result: &SearchResult) -> io::Result<()> {
        let [findings, steps, suspects] =
            [&self.findings, &self.steps, &self.suspects].map(|list| text::printable(list));
        let complete = result.remaining == 0;
        writeln!(
            out,
            r#"{{"findings":[{findings}],"steps":[{steps}],"suspects":[{suspects}],"complete":{complete}}}"#
        )
    }
}

fn append(list: &mut String, item: &Value) {
    if !list.is_empty() {
        list.push(',');
    }
    list.push_str(&item.to_string());
}

fn step_object(JudgedStep { location, judgement, .. }: &JudgedStep) -> Value {
    let verdict = &judgement.verdict;
    let mut step = json!({
        "shader": location.shader,
        "step": location.step,
        "pass": location.pass,
        "line": location.line,
        "verdict": verdict.word(),
    });
    match verdict {
        Verdict::Same(evidence) => {
            step["proven"] = judgement.is_proven.into();
            step["inputs"] = evidence.inputs.into();
            step["reached"] = evidence.reached.into();
            step["instructions"] = evidence.instructions.into();
        }
        Verdict::Unknown(cause) => step["why"] = cause.as_str().into(),
        Verdict::SameCode | Verdict::Differs(_) => {}
    }
    if matches!(verdict, Verdict::Same(_)) || !judgement.assumed.is_empty() {
        step["assumed"] = judgement.assumed.iter().map(ToString::to_string).collect();
        step["uncompared"] = judgement.uncompared.as_slice().into();
    }
    if judgement.unpaired.iter().any(|names| !names.is_empty()) {
        step["unpaired"] = json!(judgement.unpaired);
    }
    if let Some(symptom) = &judgement.suspect {
        step["suspect"] = symptom.to_string().into();
    }
    step
}

/// The fields that findings and suspects share.
fn difference(JudgedStep { location, unlogged, .. }: &JudgedStep, symptom: &Symptom) -> Value {
    let (kind, output) = match symptom {
        Symptom::Output { name, expected, actual } => {
            ("output", json!({"name": name, "before": expected, "after": actual}))
        }
        Symptom::Endless => ("endless", Value::Null),
        _ => ("invalid", Value::Null),
    };
    let unlogged = unlogged
        .as_ref()
        .map(|unlogged| json!({"added": unlogged.added, "text": unlogged.to_string()}));
    json!({
        "shader": location.shader,
        "stage": location.stage.name(),
        "step": location.step,
        "pass": location.pass,
        "line": location.line,
        "from_line": location.from_line,
        "kind": kind,
        "text": symptom.to_string(),
        "output": output,
        "unlogged": unlogged,
    })
}

fn finding_object(judged: &JudgedStep, finding: &Finding) -> Value {
    let cause = finding.culprit.as_ref().map(|culprit| {
        let side = if culprit.side == Side::Before { "before" } else { "after" };
        json!({"side": side, "line": report::culprit_line(finding), "text": culprit.sentence.text})
    });
    let mut object = difference(judged, &finding.symptom);
    object["rewrite"] = finding.rewrite.into();
    object["seed"] = finding.inputs.seed.into();
    object["input"] = inputs::to_json(&finding.inputs);
    object["cause"] = cause.into();
    object
}
