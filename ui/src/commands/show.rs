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
    let bytes = selected.input.raw(state.context("the shader has no snapshot")?.1)?;
    if io::stdout().is_terminal() {
        String::from_utf8_lossy(&bytes).lines().try_for_each(|line| text::line(out, line))?;
    } else {
        // `out` would strip the input's own colour codes.
        output::unless_closed(|| io::stdout().write_all(&bytes))?;
    }
    Ok(Status::Done)
}
