//! `bisect`: the steps that change results.

use super::inquiry::{Inquiry, Judged, findings};
use crate::config::Config;
use crate::report::{self, Whereabouts};
use crate::{Status, disk, inputs, text};
use anyhow::Result;
use nirscope_core::bisect::{Evidence, Finding, Symptom, Verdict};
use nirscope_core::print::{Side, counted};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;

/// How many of a finding's inputs, and of the causes of unknown steps, the summary shows.
const SHOWN: usize = 12;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    inquiry: Inquiry,
    /// Write a Markdown report of the finding, for a Mesa issue
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Write the finding's input as YAML, for `eval --input`
    #[arg(long, value_name = "FILE")]
    save_input: Option<PathBuf>,
    /// Overwrite those files if they exist
    #[arg(short, long)]
    force: bool,
    /// List every step's verdict
    #[arg(short, long)]
    verbose: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, config: &Config, out: &mut dyn Write) -> Result<Status> {
    let outputs = [&args.report, &args.save_input];
    outputs.into_iter().flatten().try_for_each(|path| disk::ensure_writable(path, args.force))?;
    let judged = args.inquiry.judge(config)?;
    if args.json {
        let findings = Vec::from_iter(findings(&judged).map(finding_json));
        text::json(
            out,
            &json!({"findings": findings, "steps": Vec::from_iter(judged.iter().map(step_json))}),
        )?;
    } else {
        judged.iter().filter(|_| args.verbose).try_for_each(|judged| write_step(out, judged))?;
        findings(&judged).try_for_each(|(at, finding)| write_finding(out, at, finding))?;
        write_summary(out, &judged)?;
    }
    out.flush()?;
    let found = findings(&judged).next().is_some();
    if found && outputs.iter().any(|path| path.is_some()) {
        let (at, finding) = args.inquiry.chosen(&judged)?;
        args.report
            .iter()
            .try_for_each(|path| disk::save(path, &report::markdown(at, finding), args.force))?;
        args.save_input
            .iter()
            .try_for_each(|path| disk::save(path, &inputs::to_yaml(&finding.inputs), args.force))?;
    }
    let compared = judged.iter().any(|judged| !matches!(judged.verdict, Verdict::Unknown(_)));
    Ok(if compared { Status::found_if(found) } else { Status::Undecided })
}

fn write_step(out: &mut dyn Write, Judged { at, verdict }: &Judged) -> io::Result<()> {
    let detail = match verdict {
        Verdict::SameCode => "the code is the same".into(),
        Verdict::Same(Evidence { inputs, reached, instructions }) => {
            format!(
                "{}, which reach {reached} of {instructions} instructions",
                counted(*inputs, "input")
            )
        }
        Verdict::Differs(finding) => finding.symptom.to_string(),
        Verdict::Unknown(cause) => cause.clone(),
    };
    let (word, pass) = (verdict.word(), at.pass_or_not());
    text::line(
        out,
        format_args!("shader {} step {:<4} {pass:<36} {word:<8} {detail}", at.shader, at.step),
    )
}

fn write_finding(out: &mut dyn Write, at: &Whereabouts, finding: &Finding) -> io::Result<()> {
    text::line(out, report::headline(at, finding))?;
    let mut section = |label: &str, lines: &[String]| {
        let labels = std::iter::once(label).chain(std::iter::repeat(""));
        labels
            .zip(lines)
            .try_for_each(|(label, line)| text::line(out, format_args!("  {label:<8}{line}")))
    };
    let mut inputs = inputs::lines(&finding.inputs);
    if inputs.len() > SHOWN {
        // An input that does not matter has been set to 1.
        let is_one = |word: &str| {
            ["", "1", "1.0", "true", "~"].contains(&word.trim_matches(['[', ']', ',']))
        };
        inputs.sort_by_key(|line| line.split(' ').skip(1).all(is_one));
        let more = inputs.split_off(SHOWN - 1).len();
        inputs.push(format!("and {more} more, which --save-input writes"));
    }
    section("where", &[at.place(finding)])?;
    section("input", &inputs)?;
    section("result", &[finding.symptom.to_string()])?;
    section("cause", &Vec::from_iter(report::cause(finding)))?;
    writeln!(out)
}

fn write_summary(out: &mut dyn Write, judged: &[Judged]) -> io::Result<()> {
    let (mut unchanged, mut same, mut total) = (0, 0, Evidence::default());
    let mut causes: BTreeMap<&str, Vec<&Whereabouts>> = BTreeMap::new();
    for Judged { at, verdict } in judged {
        match verdict {
            Verdict::SameCode => unchanged += 1,
            Verdict::Same(evidence) => {
                same += 1;
                total.inputs += evidence.inputs;
                total.reached += evidence.reached;
                total.instructions += evidence.instructions;
            }
            Verdict::Unknown(cause) => {
                causes.entry(cause.split("; ").next().unwrap_or(cause)).or_default().push(at)
            }
            Verdict::Differs(_) => {}
        }
    }
    if judged.is_empty() {
        return writeln!(
            out,
            "There is no step to compare. Give a log of passes, or run some with -p."
        );
    }
    let (differing, unknown) =
        (findings(judged).count(), causes.values().map(Vec::len).sum::<usize>());
    writeln!(out, "Of {}:", counted(judged.len(), "step"))?;
    writeln!(out, "{differing:>6} changed the results")?;
    write!(out, "{same:>6} gave the same results")?;
    if let Some(inputs) = total.inputs.checked_div(same) {
        let share = 100 * total.reached / total.instructions.max(1);
        write!(
            out,
            ", on {} each on average, which reach {share}% of the code",
            counted(inputs, "input")
        )?;
    }
    writeln!(out, "\n{unchanged:>6} left the code as it was")?;
    writeln!(out, "{unknown:>6} could not be decided")?;
    let mut causes = Vec::from_iter(causes);
    causes.sort_by_key(|(_, steps)| std::cmp::Reverse(steps.len()));
    for (cause, steps) in causes.iter().take(SHOWN) {
        let first = format!("shader {}, step {}", steps[0].shader, steps[0].step);
        text::line(out, format_args!("{:>10} {cause} ({first})", steps.len()))?;
    }
    if causes.len() > SHOWN {
        writeln!(out, "{:>10} --verbose lists the rest", "")?;
    }
    Ok(())
}

fn step_json(Judged { at, verdict }: &Judged) -> Value {
    let mut step = json!({"shader": at.shader, "step": at.step, "pass": at.pass, "line": at.line, "verdict": verdict.word()});
    match verdict {
        Verdict::Same(evidence) => {
            step["inputs"] = evidence.inputs.into();
            step["reached"] = evidence.reached.into();
            step["instructions"] = evidence.instructions.into();
        }
        Verdict::Unknown(cause) => step["why"] = cause.as_str().into(),
        Verdict::SameCode | Verdict::Differs(_) => {}
    }
    step
}

fn finding_json((at, finding): (&Whereabouts, &Finding)) -> Value {
    let (kind, output) = match &finding.symptom {
        Symptom::Output { name, expected, actual } => {
            ("output", json!({"name": name, "before": expected, "after": actual}))
        }
        Symptom::Endless => ("endless", Value::Null),
        _ => ("invalid", Value::Null),
    };
    let cause = finding.culprit.as_ref().map(|culprit| {
        let side = if culprit.side == Side::Before { "before" } else { "after" };
        json!({"side": side, "line": report::culprit_line(finding), "text": culprit.sentence.text})
    });
    json!({
        "shader": at.shader,
        "stage": at.stage.name(),
        "step": at.step,
        "pass": at.pass,
        "line": at.line,
        "from_line": at.from_line,
        "rewrite": finding.rewrite,
        "kind": kind,
        "text": finding.symptom.to_string(),
        "output": output,
        "seed": finding.inputs.seed,
        "input": inputs::to_json(&finding.inputs),
        "cause": cause,
    })
}
