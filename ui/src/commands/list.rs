//! `list`: a log's shaders, or one shader's steps.

use crate::files::Input;
use crate::{Status, text};
use anyhow::Result;
use nirscope_core::log::{LoggedShader, Step};
use nirscope_core::print::counted;
use serde::Serialize;
use std::io::Write;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// A dump or a log, plain or compressed; `-` reads stdin
    file: PathBuf,
    /// List this shader's steps
    #[arg(long, value_name = "ID")]
    shader: Option<usize>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Listing<'a> {
    shaders: Vec<ListedShader<'a>>,
}

#[derive(Serialize)]
struct ListedShader<'a> {
    id: usize,
    stage: &'a str,
    name: Option<&'a str>,
    steps: Vec<ListedStep<'a>>,
}

#[derive(Serialize)]
struct ListedStep<'a> {
    pass: Option<&'a str>,
    line: Option<u32>,
    skipped: bool,
}

pub fn run(args: Args, out: &mut dyn Write) -> Result<Status> {
    let input = Input::read(&args.file)?;
    let chosen = args.shader.map(|id| input.recording(id)).transpose()?;
    let log = input.log();
    let shaders = log.shaders.iter().enumerate();
    if args.json {
        let shaders = shaders.filter(|(id, _)| args.shader.is_none_or(|chosen| chosen == *id));
        text::json(out, &Listing { shaders: shaders.map(listed).collect() })?;
    } else if let Some(recording) = chosen {
        for (index, step) in recording.steps().iter().enumerate() {
            let pass = step.pass().unwrap_or("(no pass named)");
            let fork =
                recording.fork(index).map(|base| format!(", a new variant from step {base}"));
            let outcome = outcome(step) + &fork.unwrap_or_default();
            text::line(out, format_args!("{index:>5}  {pass:<44} {outcome}"))?;
        }
    } else {
        for (id, shader) in shaders {
            let steps = counted(shader.steps.len(), "step");
            let snapshots = counted(shader.snapshots().count(), "snapshot");
            let line = shader.snapshots().next().map_or(0, |(_, snapshot)| snapshot.line);
            let title = shader.title();
            text::line(
                out,
                format_args!("{id:>3}  {title:<28} {steps}, {snapshots}, from line {line}"),
            )?;
        }
    }
    Ok(Status::Done)
}

fn listed((id, shader): (usize, &LoggedShader)) -> ListedShader<'_> {
    let steps = shader.steps.iter().map(|step| ListedStep {
        pass: step.pass(),
        line: step.snapshot.as_ref().map(|snapshot| snapshot.line),
        skipped: step.skipped,
    });
    let (stage, name) = (shader.stage.name(), shader.name.as_deref());
    ListedShader { id, stage, name, steps: steps.collect() }
}

fn outcome(step: &Step) -> String {
    match &step.snapshot {
        Some(snapshot) if snapshot.failed_validation => {
            format!("line {}, fails validation", snapshot.line)
        }
        Some(snapshot) => format!("line {}", snapshot.line),
        None if step.skipped => "skipped".into(),
        None => "no progress".into(),
    }
}
