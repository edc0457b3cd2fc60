//! Makes one shader of the few dumps that a release build prints of each stage.

use anyhow::Result;
use nirscope_core::ir::Stage;
use nirscope_core::log::{Log, StepNote};
use nirscope_parser::Scanner;
use std::fs::File;
use std::io::{Read, Seek, Write};

struct Dump {
    /// The offset of the dump in the log.
    start: usize,
    stage: Stage,
}

/// Copies a log, with a note and a name above each dump. The log is of one program, which has one
/// shader of each stage.
pub fn as_steps(mut raw: File) -> Result<File> {
    let mut text = Vec::new();
    raw.rewind()?;
    raw.read_to_end(&mut text)?;
    let dumps = dumps_in(&text);
    let mut noted = tempfile::tempfile()?;
    let mut copied = 0;
    for (position, &Dump { start, stage }) in dumps.iter().enumerate() {
        let first = dumps.iter().position(|dump| dump.stage == stage).unwrap_or(position);
        let name = if dumps[position + 1..].iter().all(|later| later.stage != stage) {
            "final_dump"
        } else if position == first {
            "earliest_dump"
        } else {
            "later_dump"
        };
        let note =
            StepNote { instance: first as u32, is_between_passes: true, ..StepNote::default() };
        noted.write_all(&text[copied..start])?;
        writeln!(noted, "{note}\n{name}")?;
        copied = start;
    }
    noted.write_all(&text[copied..])?;
    Ok(noted)
}

/// The dumps of the program's stages, in the order of the log.
fn dumps_in(text: &[u8]) -> Vec<Dump> {
    let mut scanner = Scanner::default();
    let mut log = Log::default();
    scanner.feed(text, &mut log);
    scanner.finish(&mut log);
    let mut dumps = Vec::new();
    for shader in &log.shaders {
        if shader.stage == Stage::Unknown || shader.is_from_tgsi() {
            continue;
        }
        for (_, snapshot) in shader.snapshots() {
            dumps.push(Dump { start: snapshot.bytes.start as usize, stage: shader.stage });
        }
    }
    dumps.sort_by_key(|dump| dump.start);
    dumps
}
