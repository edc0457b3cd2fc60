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
    let mut pipeline = config.pipeline(args.pipeline.as_deref())?;
    warn_of_faults(&mut pipeline);
    let selected = args.selection.open_nir()?;
    let mut invalid = None;
    let result = pipeline.run_each(&selected.shader(), &mut |run| {
        invalid = if run.failure().is_some() { Some(run.after) } else { None };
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
pub(super) fn warn_of_faults(pipeline: &mut Pipeline) {
    for invocation in pipeline.invocations_mut() {
        for fault in invocation.faults() {
            let pass = invocation.pass().name;
            let key = fault.key;
            let is_mesa_pass = !invocation.pass().mesa_names.is_empty();
            let effect = if is_mesa_pass { "undoes a fix in Mesa" } else { "plants a bug" };
            text::remark(format_args!("warning: {pass}({key}=false) is a fault: it {effect}"));
        }
    }
}
