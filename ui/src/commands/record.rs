//! `record`: a program's log, as a file.

use crate::files::{Input, disk};
use crate::{Status, mesa, text};
use anyhow::{Result, bail};
use nirscope_core::print::counted;
use std::ffi::OsString;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// Where the program's output goes, with Mesa's log in it
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Overwrite that file if it exists
    #[arg(short, long)]
    force: bool,
    /// Ask for final shaders too, which is all that a release build of Mesa can print
    #[arg(long = "final")]
    final_shaders: bool,
    /// The program and its arguments
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

const RELEASE_BUILD: &str = "Only a debug build of Mesa prints passes (meson setup \
    -Dbuildtype=debug). A release build can print each final shader: `record --final` asks OpenGL \
    drivers and RADV for that, and others have their own switch, such as INTEL_DEBUG=vs,fs.";

pub fn run(args: Args) -> Result<Status> {
    let path = args.output.display();
    let log = disk::create(&args.output, args.force)?;
    let ended = mesa::record(&args.command, log, args.final_shaders)?;
    let program = args.command[0].display();
    if !ended.success() {
        text::remark(format_args!("{program} ended with {ended}; its output is in {path}"));
    }
    let input = Input::open(&args.output)?;
    input.wait(|_| ());
    let log = input.log();
    let steps = log.shaders.iter().flat_map(|shader| &shader.steps);
    let passes = steps.filter(|step| step.pass().is_some()).count();
    if log.shaders.is_empty() {
        bail!("Mesa printed no NIR into {path}. {RELEASE_BUILD}");
    }
    let shaders = counted(log.shaders.len(), "shader");
    text::remark(format_args!("{path}: {shaders}, {}", counted(passes, "pass")));
    if passes == 0 && !args.final_shaders {
        text::remark(RELEASE_BUILD);
    }
    Ok(Status::Done)
}
