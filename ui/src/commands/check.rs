//! `check`: parses and validates every snapshot, on all cores.

use crate::files::{LogFile, lock};
use crate::log_origin::Files;
use crate::progress;
use crate::{Status, text};
use anyhow::Result;
use nirscope_core::log::{Diagnostic, Problem, Snapshot};
use nirscope_core::print::counted;
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use serde_json::json;
use std::io::Write;
use std::sync::Mutex;
use xxhash_rust::xxh3::xxh3_128;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    files: Files,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

struct Fault {
    file: String,
    pass: Option<String>,
    diagnostic: Diagnostic,
}

pub fn run(args: Args, out: &mut dyn Write) -> Result<Status> {
    let mut snapshots = 0;
    let mut faults = Vec::new();
    let mut failed = false;
    for log_origin in args.files.each() {
        match log_origin.index() {
            Ok(log_file) => snapshots += check(&log_file, &mut faults)?,
            Err(error) => {
                text::remark(format_args!("nirscope: {error:#}"));
                failed = true;
            }
        }
    }
    let (errors, warnings): (Vec<_>, Vec<_>) = faults.iter().partition(|f| f.diagnostic.is_error());
    if args.json {
        let [errors, warnings] = [&errors, &warnings].map(|faults| {
            Vec::from_iter(faults.iter().map(|Fault { file, pass, diagnostic }| {
                let Diagnostic { line, message, .. } = diagnostic;
                json!({"file": file, "line": line, "pass": pass, "message": message})
            }))
        });
        text::json(out, &json!({"snapshots": snapshots, "errors": errors, "warnings": warnings}))?;
    } else if snapshots > 0 {
        for Fault { file, pass, diagnostic } in &faults {
            let after = pass.as_ref().map(|pass| format!(" (after {pass})")).unwrap_or_default();
            let message = diagnostic.message.clone() + &after;
            text::line(out, text::diagnostic(file, &Diagnostic { message, ..diagnostic.clone() }))?;
        }
        let counts =
            [(snapshots, "snapshot"), (errors.len(), "error"), (warnings.len(), "warning")];
        text::line(out, counts.map(|(count, noun)| counted(count, noun)).join(", "))?;
    }
    Ok(if failed { Status::Failed } else { Status::found_if(!errors.is_empty()) })
}

/// Adds a file's faults in line order, each unknown opcode once, and returns how many snapshots it has.
fn check(log_file: &LogFile, faults: &mut Vec<Fault>) -> Result<usize> {
    let unread = log_file.unread(usize::MAX);
    let log = log_file.log();
    let mut snapshots = Vec::new();
    for shader in &log.shaders {
        snapshots.extend(shader.snapshots().map(|(step, snapshot)| (shader, step, snapshot)));
    }
    let bar = progress::bar("checking snapshots", snapshots.len())?;
    let valid_hashes = Mutex::default();
    let mut found: Vec<_> = snapshots
        .par_iter()
        .flat_map_iter(|&(shader, step, snapshot)| {
            bar.inc(1);
            let fault = move |diagnostic| Fault {
                file: log_file.file_of(shader),
                pass: shader.steps[step].pass().map(String::from),
                diagnostic,
            };
            diagnostics(log_file, snapshot, &valid_hashes).into_iter().map(fault)
        })
        .collect();
    bar.finish_and_clear();
    found.extend(unread.into_iter().map(|(file, unread)| {
        let diagnostic =
            Diagnostic::new(Problem::Incomplete, *unread.lines.start(), unread.to_string());
        Fault { file, pass: None, diagnostic }
    }));
    found.sort_by(|a, b| (&a.file, a.diagnostic.line).cmp(&(&b.file, b.diagnostic.line)));
    let mut said = FxHashSet::default();
    found.retain(|f| {
        f.diagnostic.problem != Problem::UnknownOpcode || said.insert(f.diagnostic.message.clone())
    });
    faults.append(&mut found);
    if let Some(diagnostic) = log_file.trouble() {
        faults.push(Fault { file: log_file.name().into(), pass: None, diagnostic });
    }
    Ok(snapshots.len())
}

/// Many snapshots repeat an earlier one byte for byte, so those known to be valid are not parsed again.
fn diagnostics(
    log_file: &LogFile,
    snapshot: &Snapshot,
    valid_hashes: &Mutex<FxHashSet<u128>>,
) -> Vec<Diagnostic> {
    let bytes = log_file.raw(snapshot);
    let hash = bytes.as_deref().map_or(0, xxh3_128);
    if lock(valid_hashes).contains(&hash) && !snapshot.failed_validation {
        return Vec::new();
    }
    let parsed = crate::files::parse(snapshot, bytes);
    if parsed.diagnostics.iter().all(|found| found.problem == Problem::UnknownOpcode) {
        lock(valid_hashes).insert(hash);
    }
    parsed.diagnostics
}
