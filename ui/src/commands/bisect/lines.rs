//! The text that is printed about one step.

use crate::commands::finding_search::JudgedStep;
use crate::files::inputs;
use crate::{report, text};
use nirscope_core::bisect::{Assumption, Evidence, Finding, Verdict};
use nirscope_core::print::counted;
use std::fmt::Display;
use std::io::{self, Write};

/// How many of a finding's inputs, or of the unpaired names of one side, are shown.
const SHOWN: usize = 12;

/// Writes a line with the verdict, and under it what the verdict rests on.
pub fn step(
    out: &mut dyn Write,
    JudgedStep { location, judgement, .. }: &JudgedStep,
) -> io::Result<()> {
    let verdict = &judgement.verdict;
    let detail = match verdict {
        Verdict::SameCode => "the code is the same".into(),
        Verdict::Same(_) if judgement.is_proven => "the data flow is the same".into(),
        Verdict::Same(Evidence { inputs, reached, instructions }) => {
            format!(
                "{}, which reach {reached} of {instructions} instructions",
                counted(*inputs, "input")
            )
        }
        Verdict::Differs(finding) => finding.symptom.to_string(),
        Verdict::Unknown(cause) => cause.clone(),
    };
    let word = verdict.word();
    let pass = location.pass_label();
    text::line(
        out,
        format_args!(
            "shader {} step {:<4} {pass:<36} {word:<8} {detail}",
            location.shader, location.step
        ),
    )?;
    for assumption in &judgement.assumed {
        text::line(out, format_args!("    assuming that {assumption}"))?;
    }
    if !judgement.uncompared.is_empty() {
        text::line(out, format_args!("    not compared: {}", judgement.uncompared.join(", ")))?;
    }
    Ok(())
}

/// Names what only one of two files' shaders reads or writes.
pub fn unpaired(
    out: &mut dyn Write,
    JudgedStep { location, judgement, .. }: &JudgedStep,
) -> io::Result<()> {
    if judgement.unpaired.iter().all(Vec::is_empty) {
        return Ok(());
    }
    text::line(
        out,
        format_args!(
            "Not paired in {}, since only one side reads or writes it:",
            location.shader_label()
        ),
    )?;
    for (side, names) in ["first", "second"].into_iter().zip(&judgement.unpaired) {
        let mut shown = Vec::from_iter(names.iter().take(SHOWN).cloned());
        if names.len() > SHOWN {
            shown.push(format!("and {} more", names.len() - SHOWN));
        }
        if !shown.is_empty() {
            section(out, side, [shown.join(", ")])?;
        }
    }
    writeln!(out)
}

/// Describes a finding, and writes nothing for any other step.
pub fn finding(
    out: &mut dyn Write,
    JudgedStep { location, judgement, unlogged }: &JudgedStep,
) -> io::Result<()> {
    let Some(finding) = judgement.verdict.finding() else { return Ok(()) };
    text::line(out, report::headline(location, finding))?;
    section(out, "where", [location.position(finding.rewrite)])?;
    section(out, "input", shown_inputs(finding))?;
    section(out, "result", [&finding.symptom])?;
    section(out, "cause", report::cause(finding))?;
    section(out, "note", unlogged)?;
    // Which value of an excerpt is which is a choice that the reader has to be able to check.
    let is_choice = |assumption: &&Assumption| {
        matches!(
            assumption,
            Assumption::MovedOutput { .. } | Assumption::Gaps | Assumption::FreeInputs
        )
    };
    let choices = judgement.assumed.iter().filter(is_choice);
    section(out, "note", choices.map(|choice| format!("assuming that {choice}")))?;
    writeln!(out)
}

/// Writes indented lines, of which the first has the label.
pub fn section(
    out: &mut dyn Write,
    mut label: &str,
    lines: impl IntoIterator<Item = impl Display>,
) -> io::Result<()> {
    for line in lines {
        text::line(out, format_args!("  {label:<8}{line}"))?;
        label = "";
    }
    Ok(())
}

fn shown_inputs(finding: &Finding) -> Vec<String> {
    let mut inputs = inputs::lines(&finding.inputs);
    if inputs.len() > SHOWN {
        // An input that does not matter has been set to 1, so those go last.
        let is_one = |word: &str| {
            ["", "1", "1.0", "true", "~"].contains(&word.trim_matches(['[', ']', ',']))
        };
        inputs.sort_by_key(|line| line.split(' ').skip(1).all(is_one));
        let more = inputs.split_off(SHOWN - 1).len();
        inputs.push(format!("and {more} more, which --save-input writes"));
    }
    inputs
}
