//! `passes`: what can go into a pipeline.

use crate::{Status, text};
use anyhow::Result;
use nirscope_core::passes::{OptionSpec, PASSES, Pass};
use serde_json::{Value, json};
use std::io::Write;

#[derive(clap::Args)]
pub struct Args {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, out: &mut dyn Write) -> Result<Status> {
    if args.json {
        text::json(out, &json!({ "passes": PASSES.iter().map(pass_json).collect::<Vec<_>>() }))?;
        return Ok(Status::Done);
    }
    for pass in PASSES {
        let warning = if pass.changes_meaning { " (changes the shader's meaning)" } else { "" };
        writeln!(out, "{}: {}{warning}", pass.name, pass.summary)?;
        writeln!(out, "  in logs: {}", pass.mesa_names.join(", "))?;
        for spec in pass.options {
            let fault = if spec.is_fault { "  [fault]" } else { "" };
            writeln!(out, "  {}={}  ({}){fault}", spec.key, spec.default, spec.values())?;
            writeln!(out, "      {}", spec.help)?;
        }
        writeln!(out)?;
    }
    writeln!(out, "Every pass takes limit=N, which stops it after N rewrites.")?;
    writeln!(out, "A pipeline looks like: cse,lower_tex(filter=tg4),repeat(copy_prop,dce)")?;
    Ok(Status::Done)
}

fn pass_json(pass: &Pass) -> Value {
    let option = |spec: &OptionSpec| {
        json!({
            "key": spec.key,
            "default": spec.default,
            "values": spec.values(),
            "help": spec.help,
            "fault": spec.is_fault,
        })
    };
    json!({
        "name": pass.name,
        "mesa_names": pass.mesa_names,
        "summary": pass.summary,
        "changes_meaning": pass.changes_meaning,
        "options": pass.all_options().map(option).collect::<Vec<_>>(),
    })
}
