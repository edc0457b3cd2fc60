//! `eval`: one snapshot's outputs for one input.

use super::Selection;
use crate::files::inputs;
use crate::{Status, text};
use anyhow::{Context, Result, anyhow, bail};
use nirscope_core::interp::{Component, Evaluation, Inputs, Site, evaluate};
use nirscope_core::ir::Shader;
use nirscope_core::print::{Line, Printer};
use serde_json::{Value, json};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Inputs: a YAML file, or a piglit .shader_test for its `uniform` lines
    #[arg(short, long, value_name = "FILE")]
    input: Option<PathBuf>,
    /// Which of a .shader_test's sets of uniforms to take, counted from 1
    #[arg(long, value_name = "N", default_value_t = 1)]
    draw: usize,
    /// Give one input, such as `tint=[1,0,0,1]`
    #[arg(long, value_name = "NAME=VALUE")]
    set: Vec<String>,
    /// Make the inputs that are not given from this seed [default: the file's, or 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Also print each instruction with what it first computed
    #[arg(long)]
    trace: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, out: &mut dyn Write) -> Result<Status> {
    let given = given_inputs(&args)?;
    let selected = args.selection.open_nir()?;
    let shader = selected.shader();
    anyhow::ensure!(
        selected.recording.load(selected.step).errors().next().is_none(),
        "a snapshot with errors cannot run"
    );
    let evaluation = evaluate(&[&shader], &given).map_err(|error| anyhow!(error))?.remove(0);
    if let Some(cause) = &evaluation.stopped {
        bail!("the shader cannot be evaluated: {cause}");
    }
    if !evaluation.unread.is_empty() {
        text::remark(format_args!(
            "given, but not read in this run: {}",
            evaluation.unread.join(", ")
        ));
    }
    let undefined_line =
        evaluation.undefined.map(|site| shader.functions[site.function][site.instr].line);
    if args.json {
        let outputs = evaluation.outputs.iter().map(|output| {
            (output.name.clone(), Value::from_iter(output.lanes.iter().map(lane_json)))
        });
        let object = json!({
            "seed": given.seed,
            "input": inputs::to_json(&evaluation.inputs),
            "outputs": Value::from_iter(outputs),
            "undefined_from_line": undefined_line,
        });
        text::json(out, &object)?;
        return Ok(Status::Done);
    }
    if args.trace {
        write_trace(out, &shader, &evaluation)?;
    }
    writeln!(out, "Inputs:")?;
    for line in inputs::lines(&evaluation.inputs) {
        text::line(out, format_args!("  {line}"))?;
    }
    writeln!(out, "Outputs:")?;
    if evaluation.outputs.is_empty() {
        writeln!(out, "  Nothing was written on these inputs.")?;
    }
    for output in &evaluation.outputs {
        text::line(out, format_args!("  {} = {}", output.name, Component::list(&output.lanes)))?;
    }
    if let Some(line) = undefined_line {
        writeln!(
            out,
            "A GPU may give anything: line {line} depends on an undefined value or stores out of bounds."
        )?;
    }
    Ok(Status::Done)
}

/// The sets of inputs in a file, with a remark if it gives none.
fn draws_in(path: &Path) -> Result<Vec<Inputs>> {
    let written = inputs::read_text(path)?;
    let draws = inputs::of_text(&written, path)?;
    if draws == [Inputs::default()] {
        let cause = if written.trim().is_empty() { "is empty" } else { "names no input" };
        text::remark(format_args!(
            "{} {cause}, so every input comes from the seed",
            path.display()
        ));
    }
    Ok(draws)
}

/// The inputs that `--input`, `--set` and `--seed` give together.
fn given_inputs(args: &Args) -> Result<Inputs> {
    let draws = match &args.input {
        Some(path) => draws_in(path)?,
        None => vec![Inputs::default()],
    };
    if !(1..=draws.len()).contains(&args.draw) {
        bail!("there is no draw {}: the file has {}", args.draw, draws.len());
    }
    let mut given = draws[args.draw - 1].clone();
    for assignment in &args.set {
        // An excerpt's inputs start with `%`, which YAML reserves.
        let parsed = match assignment.split_once('=') {
            Some((name, value)) if name.starts_with('%') => {
                inputs::of_yaml(&format!("{name:?}: {value}"))
            }
            _ => inputs::of_yaml(&assignment.replacen('=', ": ", 1)),
        };
        given.values.extend(parsed.with_context(|| format!("--set {assignment}"))?.values);
    }
    Ok(Inputs { seed: args.seed.unwrap_or(given.seed), ..given })
}

/// A lane as JSON: null if it is undefined, and a string for what JSON lacks, such as infinity.
fn lane_json(lane: &Component) -> Value {
    let text = lane.to_string();
    if lane.is_defined { serde_json::from_str(&text).unwrap_or(text.into()) } else { Value::Null }
}

fn write_trace(
    out: &mut dyn Write,
    shader: &Arc<Shader>,
    evaluation: &Evaluation,
) -> io::Result<()> {
    let printer = Printer::new(shader.clone());
    for line in shader.lines() {
        let depth = printer.depth(line);
        if depth > 0 {
            let note = first_result(evaluation, line).unwrap_or_default();
            text::line(out, format_args!("{}{}{note}", "  ".repeat(depth), printer.line(line)))?;
        }
    }
    Ok(())
}

/// A note of what a line computed the first time that it ran.
fn first_result(evaluation: &Evaluation, line: Line) -> Option<String> {
    let site = Site::of(line)?;
    let lanes = evaluation.execution(site, 0)?.lanes;
    if lanes.is_empty() {
        return None;
    }
    let lanes = Component::list(&lanes);
    Some(match evaluation.count(site) {
        1 => format!("  → {lanes}"),
        count => format!("  → {lanes}, the first of {count}"),
    })
}
