//! `diff`: one step, two shaders or two runs.

use super::Selection;
use super::listing::{Layout, write_diff};
use super::selection::Selected;
use crate::files::Input;
use crate::{Status, text};
use anyhow::{Context, Result};
use nirscope_core::diff::Diff;
use nirscope_core::log::Recording;
use nirscope_core::log::runs::{Divergence, diverge, pair_shaders};
use nirscope_core::print::counted;
use rayon::prelude::*;
use serde_json::json;
use std::io::Write;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// A second dump, or the log of a second run
    other: Option<PathBuf>,
    /// Compare with this step of the same shader, instead of the step before
    #[arg(long, value_name = "N", conflicts_with = "other")]
    from: Option<usize>,
    #[command(flatten)]
    layout: Layout,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, out: &mut dyn Write) -> Result<Status> {
    let first = Input::read(&args.selection.file)?;
    let Some(other) = &args.other else { return step(&args, args.selection.within(first)?, out) };
    let second = Input::read(other)?;
    let is_dump =
        |input: &Input| matches!(&input.log().shaders[..], [only] if only.steps.len() == 1);
    if args.selection.step.is_none() && !is_dump(&first) && !is_dump(&second) {
        return runs(&args, &first, &second, out);
    }
    let [first, second] = [first, second].map(|input| match is_dump(&input) {
        true => Ok(Selected { recording: input.recording(0)?, input, step: 0 }),
        false => args.selection.within(input),
    });
    report(&args, &Diff::between(&first?.shader(), &second?.shader()), out)
}

fn step(args: &Args, after: Selected, out: &mut dyn Write) -> Result<Status> {
    let (recording, step) = (&after.recording, after.step);
    let from = args.from.or(recording.predecessor(step)).with_context(|| {
        format!(
            "no snapshot comes before step {step}: choose a later --step, or give a second file"
        )
    })?;
    anyhow::ensure!(from < recording.steps().len(), "there is no step {from}");
    if !args.json {
        text::line(out, format_args!("--- {}", heading(recording, from)))?;
        text::line(out, format_args!("+++ {}", heading(recording, step)))?;
    }
    let before = Selected { input: after.input.clone(), recording: recording.clone(), step: from };
    report(args, &Diff::between(&before.shader(), &after.shader()), out)
}

fn heading(recording: &Recording, step: usize) -> String {
    let (title, own) = (recording.shader().title(), &recording.steps()[step]);
    let place = own.snapshot.as_ref().map_or("no progress".into(), |s| format!("line {}", s.line));
    format!("{title}, step {step}, {} ({place})", own.pass().unwrap_or("no pass named"))
}

fn report(args: &Args, diff: &Diff, out: &mut dyn Write) -> Result<Status> {
    let counts = diff.counts();
    if args.json {
        let json = json!({
            "added": counts.added,
            "removed": counts.removed,
            "changed": counts.changed,
            "moved": counts.moved,
            "declarations": counts.declarations,
        });
        text::json(out, &json)?;
    } else {
        write_diff(out, diff, &args.layout)?;
    }
    Ok(Status::found_if(counts.code() + counts.declarations > 0))
}

fn runs(args: &Args, first: &Input, second: &Input, out: &mut dyn Write) -> Result<Status> {
    args.selection.shader.map(|id| second.recording(id)).transpose()?;
    let pairs = pair_shaders(&first.log().shaders, &second.log().shaders);
    let (a, b) = (first.recordings(), second.recordings());
    let unpaired = [a.len() - pairs.len(), b.len() - pairs.len()];
    for (input, count) in [first, second].into_iter().zip(unpaired).filter(|(_, count)| *count > 0)
    {
        text::remark(format_args!("only in {}: {}", input.name(), counted(count, "shader")));
    }
    let chosen = |pair: &&(_, usize)| args.selection.shader.is_none_or(|id| id == pair.1);
    let pairs: Vec<_> = pairs.iter().filter(chosen).collect();
    anyhow::ensure!(!pairs.is_empty(), "the two runs have no shader to compare");
    let line =
        |id: usize, at: Divergence| b[id].steps()[at.second].snapshot.as_ref().map(|s| s.line);
    let parted = pairs.par_iter().filter_map(|&&(i, j)| Some((i, j, diverge(&a[i], &b[j])?)));
    let earliest = parted.min_by_key(|&(_, id, at)| line(id, at));
    match earliest {
        _ if args.json => {
            let diverged = earliest.map(|(_, id, at)| {
                let (stage, pass) = (b[id].shader().stage.name(), b[id].steps()[at.second].pass());
                json!({"shader": id, "stage": stage, "step": at.second, "pass": pass, "line": line(id, at)})
            });
            text::json(out, &json!({"diverged": diverged}))?;
        }
        Some((i, j, at)) => {
            text::line(out, format_args!("The code of shader {j} first differs here:"))?;
            text::line(out, format_args!("--- {}: {}", first.name(), heading(&a[i], at.first)))?;
            text::line(out, format_args!("+++ {}: {}", second.name(), heading(&b[j], at.second)))?;
            let diff = Diff::between(&a[i].load(at.first).shader, &b[j].load(at.second).shader);
            write_diff(out, &diff, &args.layout)?;
        }
        None => {
            let shaders = counted(pairs.len(), "shader");
            text::line(out, format_args!("The code is the same at every step of {shaders}."))?;
        }
    }
    Ok(Status::found_if(earliest.is_some()))
}
