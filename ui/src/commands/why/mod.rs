//! `why`: the decisions of a pass run here, or of a recorded step.

mod report;
mod summary;

use super::Selection;
use super::run::announced;
use crate::settings::Config;
use crate::source::is_source;
use crate::{Status, mesa, text};
use anyhow::{Context, Result, ensure};
use report::{Entry, Report};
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
    /// It follows a list of files, from which the parser cannot tell it apart.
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
    let words = &mut args.selection.files.paths;
    if words.len() > 1 {
        args.value =
            words.pop_if(|last| !is_source(last)).map(|last| value_name(&last.to_string_lossy()));
    }
    let pipeline = args.pipeline.as_deref().map(|text| config.pipeline(Some(text))).transpose()?;
    let selected = args.selection.open_nir()?;
    let (mut report, failure) = match pipeline.map(announced) {
        None => {
            let book =
                args.mesa.as_deref().or(config.mesa.as_deref()).map(mesa::rules).transpose()?;
            (Report::of_step(&selected, args.value.as_deref(), book.as_ref())?, None)
        }
        Some(pipeline) => {
            let mut last = None;
            let failure = pipeline.run_each(&selected.shader(), &mut |run| last = Some(run)).err();
            // A pass that made invalid IR still has its reasons.
            match (last, failure) {
                (Some(run), failure) if failure == run.failure() => (Report::of_run(&run), failure),
                (_, failure) => return Err(failure.context("the pipeline is empty")?.into()),
            }
        }
    };
    select(&mut report.entries, &args)?;
    if args.json {
        text::json(out, &report)?;
    } else if args.all || args.value.is_some() || args.reason.is_some() {
        list(&report, out)?;
    } else {
        summary::write(&report, out)?;
    }
    out.flush()?;
    failure.map_or(Ok(Status::Done), |failure| Err(failure.into()))
}

/// `%7`, `7` and `ssa_7` are one name.
fn value_name(text: &str) -> String {
    format!("%{}", text.trim_start_matches('%').trim_start_matches("ssa_"))
}

fn select(entries: &mut Vec<Entry>, args: &Args) -> Result<()> {
    if let Some(name) = &args.value {
        entries.retain(|entry| entry.value.as_ref() == Some(name));
        ensure!(!entries.is_empty(), "the shader has no value {name} before this pass");
    }
    if let Some(code) = &args.reason {
        let codes: BTreeSet<_> = entries.iter().map(|entry| entry.reason).collect();
        entries.retain(|entry| entry.reason == code);
        if entries.is_empty() {
            let codes = Vec::from_iter(codes).join(", ");
            text::remark(format_args!(
                "nothing has the reason `{code}`; the reasons here are {codes}"
            ));
        }
    }
    Ok(())
}

fn list(report: &Report, out: &mut dyn Write) -> Result<()> {
    report.verdict.iter().for_each(text::remark);
    let functions: Vec<_> = report.entries.chunk_by(|a, b| a.function == b.function).collect();
    for entries in &functions {
        if functions.len() > 1 {
            text::line(out, format_args!("In {}:", entries[0].function))?;
        }
        for entry in *entries {
            let labels: Vec<_> = [entry.reason].into_iter().chain(entry.claim.as_deref()).collect();
            text::line(out, format_args!("[{}] {}", labels.join(", "), entry.text))?;
        }
    }
    Ok(())
}
