//! `why`: the decisions of a pass run here, or of a recorded step.

mod report;
mod summary;

use super::Selection;
use super::run::warn_of_faults;
use crate::settings::Config;
use crate::source::is_source;
use crate::{Status, mesa, text};
use anyhow::{Context, Result, ensure};
use report::{Explanation, Report};
use std::collections::BTreeSet;
use std::io::Write;
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(
    override_usage = "nirscope why [OPTIONS] <FILE>... [%VALUE]",
    after_help = "With a %VALUE, by its name before the pass, only that value is explained."
)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// The value to explain. The parser cannot tell it from the files before it, so `run` sets it.
    #[arg(skip)]
    value: Option<String>,
    /// Run these passes and explain the last one [default: explain the recorded step]
    #[arg(short, long)]
    pipeline: Option<String>,
    /// List every instruction instead of summing up
    #[arg(long)]
    all: bool,
    /// List the instructions with this reason, by the code that the summary shows
    #[arg(long, value_name = "CODE")]
    reason: Option<String>,
    /// Read the algebraic rules from this Mesa source tree, by running its scripts with python3
    #[arg(long, value_name = "DIR")]
    mesa: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(mut args: Args, config: &Config, out: &mut dyn Write) -> Result<Status> {
    let paths = &mut args.selection.files.paths;
    if paths.len() > 1
        && let Some(last) = paths.pop_if(|last| !is_source(last))
    {
        args.value = Some(value_name(&last.to_string_lossy()));
    }
    let pipeline = args.pipeline.as_deref().map(|text| config.pipeline(Some(text))).transpose()?;
    let selected = args.selection.open_nir()?;
    let (mut report, failure) = match pipeline {
        None => {
            let tree = args.mesa.as_deref().or(config.mesa.as_deref());
            let book = tree.map(mesa::rules).transpose()?;
            (Report::of_step(&selected, args.value.as_deref(), book.as_ref())?, None)
        }
        Some(mut pipeline) => {
            warn_of_faults(&mut pipeline);
            let mut last = None;
            let failure = pipeline.run_each(&selected.shader(), &mut |run| last = Some(run)).err();
            // A pass that made invalid IR still has its reasons.
            match last {
                Some(run) if failure == run.failure() => (Report::of_run(&run), failure),
                _ => return Err(failure.context("the pipeline is empty")?.into()),
            }
        }
    };
    select(&mut report.decisions, &args)?;
    if args.json {
        text::json(out, &report)?;
    } else if args.all || args.value.is_some() || args.reason.is_some() {
        list(&report, out)?;
    } else {
        summary::write(&report, out)?;
    }
    out.flush()?;
    match failure {
        Some(failure) => Err(failure.into()),
        None => Ok(Status::Done),
    }
}

/// Turns any of `%7`, `7` and `ssa_7` into `%7`.
fn value_name(text: &str) -> String {
    format!("%{}", text.trim_start_matches('%').trim_start_matches("ssa_"))
}

/// Keeps the decisions about the value, and with the reason, that were asked for.
fn select(decisions: &mut Vec<Explanation>, args: &Args) -> Result<()> {
    if let Some(name) = &args.value {
        decisions.retain(|decision| decision.value.as_ref() == Some(name));
        ensure!(!decisions.is_empty(), "the shader has no value {name} before this pass");
    }
    if let Some(code) = &args.reason {
        let codes: BTreeSet<_> = decisions.iter().map(|decision| decision.reason).collect();
        decisions.retain(|decision| decision.reason == code);
        if decisions.is_empty() {
            let codes = Vec::from_iter(codes).join(", ");
            text::remark(format_args!(
                "nothing has the reason `{code}`; the reasons here are {codes}"
            ));
        }
    }
    Ok(())
}

fn list(report: &Report, out: &mut dyn Write) -> Result<()> {
    if let Some(verdict) = &report.verdict {
        text::remark(verdict);
    }
    let functions: Vec<_> = report.decisions.chunk_by(|a, b| a.function == b.function).collect();
    for decisions in &functions {
        if functions.len() > 1 {
            text::line(out, format_args!("In {}:", decisions[0].function))?;
        }
        for decision in *decisions {
            let label = match decision.claim {
                Some(claim) => format!("{}, {claim}", decision.reason),
                None => decision.reason.into(),
            };
            text::line(out, format_args!("[{label}] {}", decision.text))?;
        }
    }
    Ok(())
}
