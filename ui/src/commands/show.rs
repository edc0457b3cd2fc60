//! `show`: one snapshot.

use super::Selection;
use crate::{Status, output, text};
use anyhow::{Context, Result};
use nirscope_core::print;
use std::io::{self, IsTerminal, Write};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Print the input's own bytes
    #[arg(long)]
    raw: bool,
}

pub fn run(args: Args, out: &mut dyn Write) -> Result<Status> {
    let selected = args.selection.open()?;
    if !args.raw {
        write!(out, "{}", text::printable(&print::text(&selected.shader())))?;
        return Ok(Status::Done);
    }
    let state = selected.recording.shader().state_at(selected.step);
    let (_, snapshot) = state.context("the shader has no snapshot")?;
    let bytes = selected.file.raw(snapshot)?;
    if io::stdout().is_terminal() {
        for line in String::from_utf8_lossy(&bytes).lines() {
            text::line(out, line)?;
        }
    } else {
        // `out` would strip the log's own colour codes.
        output::unless_closed(|| io::stdout().write_all(&bytes))?;
    }
    Ok(Status::Done)
}
