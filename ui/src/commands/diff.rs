//! `diff`: one step, two shaders or two runs.

use super::diff_text::{Layout, heading, write_diff};
use super::runs::Runs;
use super::selection::{Selected, Selection};
use crate::{Status, text};
use anyhow::{Context, Result};
use nirscope_core::diff::Diff;
use serde_json::json;
use std::io::Write;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Compare with this step of the same shader, instead of the step before
    #[arg(long, value_name = "N")]
    from: Option<usize>,
    #[command(flatten)]
    layout: Layout,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, out: &mut dyn Write) -> Result<Status> {
    let (first, second) = args.selection.files.one_or_two()?;
    anyhow::ensure!(
        args.from.is_none() || second.is_none(),
        "--from cannot be used with a second file"
    );
    let first = first.read()?;
    let Some(second) = second else { return diff_step(&args, args.selection.within(first)?, out) };
    let second = second.read()?;
    if args.selection.step.is_none() && !first.is_dump() && !second.is_dump() {
        let runs = Runs::compare(first, second, args.selection.shader)?;
        return runs.report(&args.layout, args.json, out);
    }
    let [first, second] = Selected::of_two(&args.selection, [first, second])?;
    report(&args, &Diff::between(&first.shader(), &second.shader()), out)
}

fn diff_step(args: &Args, after: Selected, out: &mut dyn Write) -> Result<Status> {
    let Selected { ref recording, step, .. } = after;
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
    let before = Selected { step: from, ..after.clone() };
    report(args, &Diff::between(&before.shader(), &after.shader()), out)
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
