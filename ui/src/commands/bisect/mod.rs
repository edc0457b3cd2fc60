//! `bisect`: the steps that change results.

mod json;
mod lines;
mod summary;

use super::finding_search::{Extent, FindingSearch, JudgedStep, SearchResult};
use crate::files::{disk, inputs};
use crate::mesa::MesaBuild;
use crate::reduction::{self, RealPass};
use crate::settings::Config;
use crate::{Status, report};
use anyhow::Result;
use json::Json;
use std::io::Write;
use std::path::PathBuf;
use summary::Summary;

#[derive(clap::Args)]
#[command(
    mut_arg("mesa_build", |flag| flag.requires("report")),
    mut_arg("run", |flag| flag.requires("mesa_build")),
)]
pub struct Args {
    #[command(flatten)]
    search: FindingSearch,
    /// Stop at the first finding
    #[arg(long, conflicts_with = "finding")]
    first: bool,
    /// Exit with 125 if there is no finding but a suspect: a difference that cannot be blamed
    #[arg(long)]
    strict: bool,
    /// Stop at the finding, and write a Markdown report of it for a Mesa issue
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Stop at the finding, and write its input as YAML for `eval --input`
    #[arg(long, value_name = "FILE")]
    save_input: Option<PathBuf>,
    /// Overwrite those files if they exist
    #[arg(short, long)]
    force: bool,
    /// List every step's verdict with what it rests on, and every suspect
    #[arg(short, long)]
    verbose: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    real_pass: RealPass,
}

pub fn run(args: Args, config: &Config, out: &mut dyn Write) -> Result<Status> {
    let files = Vec::from_iter([&args.report, &args.save_input].into_iter().flatten());
    for path in &files {
        disk::ensure_writable(path, args.force)?;
    }
    let build = args.real_pass.open_build()?;
    let stops_at_finding = args.first || !files.is_empty();
    let extent = if stops_at_finding { Extent::UpToChosenFinding } else { Extent::Whole };
    let mut summary = Summary::default();
    let mut json = Json::default();
    let result = args.search.run(config, extent, out, |judged, out| {
        summary.add(judged);
        if args.json {
            json.add(judged);
            return Ok(());
        }
        if args.verbose {
            lines::step(out, judged)?;
        }
        lines::finding(out, judged)?;
        lines::unpaired(out, judged)
    })?;
    if args.json {
        json.write(out, &result)?;
    } else {
        summary.write(out, &result, args.verbose)?;
    }
    out.flush()?;
    if result.findings > 0 && !files.is_empty() {
        save(&args, config, &result, build.as_ref())?;
    }
    Ok(if result.findings > 0 {
        Status::Found
    } else if result.is_interrupted {
        Status::Interrupted
    } else if summary.is_undecided() || (args.strict && summary.has_suspects()) {
        Status::Undecided
    } else {
        Status::Done
    })
}

fn save(
    args: &Args,
    config: &Config,
    result: &SearchResult,
    build: Option<&MesaBuild>,
) -> Result<()> {
    let Some((JudgedStep { location, unlogged, .. }, finding)) = result.chosen()? else {
        return Ok(());
    };
    if let Some(path) = &args.save_input {
        inputs::save(path, &finding.inputs, args.force)?;
    }
    if let Some(path) = &args.report {
        let reproducer = match build {
            Some(build) => Some(args.real_pass.reduce(build, location.pass.as_deref(), finding)?),
            None => None,
        };
        let tree = build.map(MesaBuild::tree).or(config.mesa.as_deref());
        let book = reduction::rules(tree, location.pass.as_deref());
        let report = report::markdown(
            location,
            finding,
            unlogged.as_ref(),
            reproducer.as_ref(),
            book.as_ref(),
        );
        disk::save(path, &report, args.force)?;
    }
    Ok(())
}
