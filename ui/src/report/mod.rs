//! A finding in words: where it is, and what it comes to.

mod location;
mod markdown;

pub use location::StepLocation;
pub use markdown::markdown;

use crate::files::{LogFile, inputs};
use nirscope_core::bisect::{Finding, Reduced, Settings, Symptom, judge_step};
use nirscope_core::print::{self, Side};

/// What has to be said of a pair that was reduced without running the pass.
pub const MAY_NOT_TRIGGER: &str = "The pair shows the difference, but may not trigger the pass.";

pub fn headline(location: &StepLocation, finding: &Finding) -> String {
    format!("{} {} of {}", location.pass_label(), effect(finding), location.shader_label())
}

fn effect(finding: &Finding) -> &'static str {
    if matches!(finding.symptom, Symptom::Invalid(_)) {
        "breaks the IR"
    } else {
        "changes the results"
    }
}

/// The log's line of the first wrong value, unless a pass made that instruction here.
pub fn culprit_line(finding: &Finding) -> Option<u32> {
    let culprit = finding.culprit.as_ref()?;
    let shader = if culprit.side == Side::Before { &finding.before } else { &finding.after };
    let (function, id) = culprit.line.instr()?;
    Some(shader.functions[function][id].line).filter(|&line| line > 0)
}

pub fn cause(finding: &Finding) -> Option<String> {
    let line = culprit_line(finding).map(|line| format!("line {line}: ")).unwrap_or_default();
    Some(line + &finding.culprit.as_ref()?.sentence.text)
}

/// Two snapshots as Mesa would log them, under comments that give the input.
pub fn reduced_log(location: &StepLocation, reduced: &Reduced) -> String {
    let input: String =
        inputs::lines(&reduced.inputs).iter().map(|line| format!("#   {line}\n")).collect();
    let condition = if input.is_empty() { "Whatever the input" } else { "With the input below" };
    let [before, after] = [&reduced.before, &reduced.after].map(print::text);
    let pass = location.pass.as_deref().unwrap_or("unnamed_pass");
    format!("# {condition}, {}.\n{input}{before}{pass}\n{after}", reduced.symptom)
}

/// What `bisect` finds in a log of two snapshots.
pub fn finding_in(log: &str, settings: &Settings) -> Option<Finding> {
    let recordings = LogFile::of_text("reduced", log).recordings();
    judge_step(recordings.first()?, 1, settings)?.verdict.finding().cloned()
}
