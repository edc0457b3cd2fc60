//! `reduce`: a finding as a small log of two snapshots, or a shader as a small one.

use super::finding_search::FindingSearch;
use crate::reduction::{self, RealPass};
use crate::report::{self, MAY_NOT_TRIGGER, StepLocation};
use crate::settings::Config;
use crate::{Status, text};
use anyhow::{Context, Result, ensure};
use nirscope_core::bisect::{Finding, Reduced, Settings, reduce};
use nirscope_core::interp::Inputs;
use nirscope_core::ir::{Target, validate};
use nirscope_core::print;
use std::io::Write;

#[derive(clap::Args)]
#[command(mut_arg("run", |flag| flag.requires("mesa_build")))]
pub struct Args {
    #[command(flatten)]
    search: FindingSearch,
    /// Print the smallest shader on which this shell command succeeds, given a file of NIR as its
    /// last argument. It starts from the snapshot, or from the one before a --finding
    #[arg(long, value_name = "COMMAND", conflicts_with = "mesa_build")]
    keep_if: Option<String>,
    #[command(flatten)]
    real_pass: RealPass,
}

pub fn run(args: Args, config: &Config, out: &mut dyn Write) -> Result<Status> {
    if let Some(command) = &args.keep_if {
        return keep_if(command, &args.search, config, out);
    }
    let build = args.real_pass.open_build()?;
    let Some((location, finding)) = args.search.find(config, out)? else {
        return Ok(Status::Interrupted);
    };
    let Some(build) = build else { return reduce_pair(&location, &finding, out) };
    let reproducer = args.real_pass.reduce(&build, location.pass.as_deref(), &finding)?;
    write_log(out, &location, &Reduced::from(&reproducer.finding))?;
    text::remark(reproducer.summary(&location, finding.before.size()));
    Ok(Status::interrupted_if(reproducer.is_interrupted))
}

fn reduce_pair(location: &StepLocation, finding: &Finding, out: &mut dyn Write) -> Result<Status> {
    let reduced = reduce(finding).with_context(|| {
        format!("this finding can be reduced only with --mesa-build: {}", finding.symptom)
    })?;
    write_log(out, location, &reduced)?;
    let pass = location.pass_label();
    text::remark(format_args!(
        "{pass}: from {} and {} instructions to {} and {}; {}",
        finding.before.size(),
        finding.after.size(),
        reduced.before.size(),
        reduced.after.size(),
        reduced.symptom
    ));
    text::remark(format_args!("{MAY_NOT_TRIGGER} --mesa-build reduces against the pass itself."));
    Ok(Status::Done)
}

fn write_log(out: &mut dyn Write, location: &StepLocation, reduced: &Reduced) -> Result<()> {
    let log = report::reduced_log(location, reduced);
    write!(out, "{}", text::printable(&log))?;
    if report::finding_in(&log, &Settings::default()).is_none() {
        text::remark(
            "`bisect` does not find this by itself: pin the input that the log starts with",
        );
    }
    Ok(())
}

fn keep_if(
    command: &str,
    search: &FindingSearch,
    config: &Config,
    out: &mut dyn Write,
) -> Result<Status> {
    let (shader, inputs) = if search.names_finding() {
        let Some((_, finding)) = search.find(config, out)? else { return Ok(Status::Interrupted) };
        (finding.before, finding.inputs)
    } else {
        (search.snapshot()?, Inputs::default())
    };
    ensure!(validate(&shader, Target::Any).is_empty(), "only a valid shader can be reduced");
    let (smallest, is_interrupted) = reduction::keep_if(command, &shader, &inputs)?;
    write!(out, "{}", text::printable(&print::text(&smallest)))?;
    text::remark(format_args!("from {} instructions to {}", shader.size(), smallest.size()));
    Ok(Status::interrupted_if(is_interrupted))
}
