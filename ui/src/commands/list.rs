//! `list`: a log's shaders, or one shader's steps.

use crate::files::LogFile;
use crate::log_origin::Files;
use crate::progress;
use crate::search::{Hit, first_hit};
use crate::{Status, text};
use anyhow::Result;
use nirscope_core::log::{LoggedShader, Recording, Step};
use nirscope_core::print::{Query, counted};
use rayon::prelude::*;
use serde::Serialize;
use std::io::Write;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    files: Files,
    /// List this shader's steps
    #[arg(long, value_name = "ID")]
    shader: Option<usize>,
    /// List only the shaders that have this text in their code or declarations, at any step
    #[arg(long, value_name = "TEXT", conflicts_with = "shader")]
    find: Option<String>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// A shader, with what its snapshots had to be read for.
struct Measured {
    id: usize,
    size: usize,
    /// The size after each step that has a snapshot. Empty unless the shader was asked for.
    step_sizes: Vec<Option<usize>>,
    hit: Option<Hit>,
}

#[derive(Serialize)]
struct ListedLog<'a> {
    shaders: Vec<ListedShader<'a>>,
}

#[derive(Serialize)]
struct ListedShader<'a> {
    id: usize,
    stage: &'a str,
    name: Option<&'a str>,
    hash: Option<String>,
    file: Option<&'a str>,
    instructions: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    found: Option<ListedHit<'a>>,
    steps: Vec<ListedStep<'a>>,
    texts: Vec<ListedText<'a>>,
}

#[derive(Serialize)]
struct ListedText<'a> {
    step: usize,
    pass: &'a str,
    line: u32,
}

#[derive(Serialize)]
struct ListedHit<'a> {
    step: usize,
    line: u32,
    text: &'a str,
}

#[derive(Serialize)]
struct ListedStep<'a> {
    pass: Option<&'a str>,
    line: Option<u32>,
    skipped: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    instructions: Option<usize>,
}

pub fn run(args: Args, out: &mut dyn Write) -> Result<Status> {
    let log_file = args.files.one()?.read()?;
    let chosen = args.shader.map(|id| anyhow::Ok((id, log_file.recording(id)?))).transpose()?;
    let log = log_file.log();
    let measured = match &chosen {
        Some((id, recording)) => vec![measure_steps(&log_file, *id, recording)],
        None => measure_all(&log_file, &log.shaders, args.find.as_deref().map(Query::new))?,
    };
    if args.json {
        let shaders = measured.iter().map(|measured| listed(&log.shaders[measured.id], measured));
        text::json(out, &ListedLog { shaders: shaders.collect() })?;
    } else if let Some((_, recording)) = &chosen {
        write_steps(recording, &measured[0].step_sizes, out)?;
    } else {
        for measured in &measured {
            write_shader(&log.shaders[measured.id], measured, out)?;
        }
    }
    if let (Some(text), []) = (&args.find, &measured[..]) {
        text::remark(format_args!("no shader in {} has `{text}`", log_file.name()));
    }
    Ok(Status::Done)
}

fn measure_all(
    log_file: &LogFile,
    shaders: &[LoggedShader],
    query: Option<Query>,
) -> Result<Vec<Measured>> {
    let bar = progress::bar("reading shaders", shaders.len())?;
    let measure = |(id, shader): (usize, &LoggedShader)| {
        bar.inc(1);
        let hit = match &query {
            Some(query) => Some(first_hit(log_file, shader, query)?),
            None => None,
        };
        let (_, last) = shader.snapshots().next_back()?;
        Some(Measured { id, size: log_file.parse(last).shader.size(), step_sizes: Vec::new(), hit })
    };
    let measured = shaders.par_iter().enumerate().filter_map(measure).collect();
    bar.finish_and_clear();
    Ok(measured)
}

fn measure_steps(log_file: &LogFile, id: usize, recording: &Recording) -> Measured {
    let size = |(index, step): (usize, &Step)| {
        let snapshot = step.snapshot.as_ref()?;
        let is_text = recording.shader().is_text(index);
        Some(if is_text { recording.load(index) } else { log_file.parse(snapshot) }.shader.size())
    };
    let step_sizes = recording.steps().par_iter().enumerate().map(size).collect();
    Measured { id, size: recording.final_size(), step_sizes, hit: None }
}

fn write_shader(
    shader: &LoggedShader,
    Measured { id, size, hit, .. }: &Measured,
    out: &mut dyn Write,
) -> Result<()> {
    let steps = counted(shader.steps.len(), "step");
    let mut snapshots = counted(shader.snapshots().count(), "snapshot");
    if let texts @ 1.. = shader.texts().count() {
        snapshots += &format!(", {} of the back end", counted(texts, "text"));
    }
    let line = shader.snapshots().next().map_or(0, |(_, snapshot)| snapshot.line);
    let file = shader.file().map(|file| format!(" of {file}")).unwrap_or_default();
    let title = shader.title();
    let size = counted(*size, "instruction");
    text::line(
        out,
        format_args!("{id:>3}  {title:<28} {steps}, {snapshots}, from line {line}{file}, {size}"),
    )?;
    if let Some(Hit { step, line, text }) = hit {
        text::line(out, format_args!("       step {step}, line {line}: {text}"))?;
    }
    Ok(())
}

fn write_steps(recording: &Recording, sizes: &[Option<usize>], out: &mut dyn Write) -> Result<()> {
    for (index, (step, size)) in recording.steps().iter().zip(sizes).enumerate() {
        let pass = step.pass().unwrap_or("(no pass named)");
        let mut outcome = outcome(step);
        if let Some(base) = recording.fork(index) {
            outcome += &format!(", a new variant from step {base}");
        }
        if let Some(size) = *size {
            let unit = if recording.shader().is_text(index) { "line" } else { "instruction" };
            outcome += &format!(", {}", counted(size, unit));
        }
        text::line(out, format_args!("{index:>5}  {pass:<44} {outcome}"))?;
    }
    Ok(())
}

fn listed<'a>(shader: &'a LoggedShader, measured: &'a Measured) -> ListedShader<'a> {
    let steps = shader.steps.iter().enumerate().map(|(index, step)| ListedStep {
        pass: step.pass(),
        line: step.snapshot.as_ref().map(|snapshot| snapshot.line),
        skipped: step.skipped,
        instructions: measured.step_sizes.get(index).copied().flatten(),
    });
    ListedShader {
        id: measured.id,
        stage: shader.stage.name(),
        name: shader.name.as_deref(),
        hash: shader.hash().map(|hash| format!("{hash:08x}")),
        file: shader.file(),
        instructions: measured.size,
        found: measured.hit.as_ref().map(|hit| ListedHit {
            step: hit.step,
            line: hit.line,
            text: &hit.text,
        }),
        steps: steps.collect(),
        texts: shader
            .texts()
            .map(|(step, text)| ListedText { step, pass: &text.name, line: text.place.line })
            .collect(),
    }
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
