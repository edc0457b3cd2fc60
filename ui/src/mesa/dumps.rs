//! Makes one shader of the few dumps that a release build prints of each stage.

use anyhow::Result;
use nirscope_core::ir::Stage;
use nirscope_core::log::{Log, StepNote};
use nirscope_parser::Scanner;
use std::fs::File;
use std::io::{Read, Seek, Write};

/// Gives the log back with a note and a name above each dump. It is of one program, which has one
/// shader of each stage.
pub fn as_steps(mut raw: File) -> Result<File> {
    let (mut text, mut scanner, mut log) = (Vec::new(), Scanner::default(), Log::default());
    raw.rewind()?;
    raw.read_to_end(&mut text)?;
    scanner.feed(&text, &mut log);
    scanner.finish(&mut log);
    let mut dumps = Vec::new();
    for shader in
        log.shaders.iter().filter(|own| own.stage != Stage::Unknown && !own.is_from_tgsi())
    {
        dumps.extend(
            shader.snapshots().map(|(_, snapshot)| (snapshot.bytes.start as usize, shader.stage)),
        );
    }
    dumps.sort_by_key(|&(start, _)| start);
    let (mut noted, mut copied) = (tempfile::tempfile()?, 0);
    for (position, &(start, stage)) in dumps.iter().enumerate() {
        let first = dumps.iter().position(|own| own.1 == stage).unwrap_or(position);
        let name = if dumps[position + 1..].iter().all(|later| later.1 != stage) {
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
