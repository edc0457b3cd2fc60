//! `run`: a pipeline's result.

use super::Selection;
use crate::settings::Config;
use crate::{Status, text};
use anyhow::{Result, bail};
use nirscope_core::ir::{Target, validate};
use nirscope_core::passes::Pipeline;
use nirscope_core::print;
use std::io::Write;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Passes such as `cse,repeat(copy_prop,dce)`, or a pipeline's name [default: from the config]
    #[arg(short, long)]
    pipeline: Option<String>,
    /// Also hold the result to a backend's rules
    #[arg(long, value_enum)]
    target: Option<Backend>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Backend {
    /// A bindless handle is a vec2 whose first component is constant
    Agx,
}

pub fn run(args: Args, config: &Config, out: &mut dyn Write) -> Result<Status> {
    let pipeline = announced(config.pipeline(args.pipeline.as_deref())?);
    let (selected, mut invalid) = (args.selection.open_nir()?, None);
    let result = pipeline.run_each(&selected.shader(), &mut |run| {
        invalid = run.failure().map(|_| run.after);
    });
    // Invalid output is printed all the same, since the error names its values.
    if let Some(shader) = result.as_ref().ok().or(invalid.as_ref()) {
        write!(out, "{}", text::printable(&print::text(shader)))?;
        out.flush()?;
    }
    let shader = result?;
    if let Some(Backend::Agx) = args.target
        && let Some(fault) = validate(&shader, Target::Agx).first()
    {
        bail!("the result breaks a rule of the target: {}", fault.message);
    }
    Ok(Status::Done)
}

/// Warns of each option that brings back a bug.
pub(super) fn announced(mut pipeline: Pipeline) -> Pipeline {
    for invocation in pipeline.invocations_mut() {
        for fault in invocation.faults() {
            let (pass, key) = (invocation.pass().name, fault.key);
            let is_mesas = !invocation.pass().mesa_names.is_empty();
            let effect = if is_mesas { "undoes a fix in Mesa" } else { "plants a bug" };
            text::remark(format_args!("warning: {pass}({key}=false) is a fault: it {effect}"));
        }
    }
    pipeline
}
