//! nirscope's commands and screens. The command line is the interface; this library only serves
//! the binary, its tests and its benchmarks.

mod cli;
mod commands;
mod config;
mod disk;
mod input;
mod inputs;
mod lessons;
mod report;
mod screen;
mod text;

pub use screen::Headless;

use clap::Parser;
use std::io::{self, Write};
use std::process::ExitCode;

/// How a command that did its job ended.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum Status {
    Done = 0,
    Found = 1,
    Failed = 2,
    /// What `git bisect run` takes as "skip this commit".
    Undecided = 125,
}

impl Status {
    fn found_if(found: bool) -> Self {
        if found { Self::Found } else { Self::Done }
    }
}

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    let cli = cli::Cli::parse();
    let mut out = io::BufWriter::new(anstream::stdout());
    let outcome = cli.run(&mut out).and_then(|status| Ok(out.flush().map(|()| status)?));
    let status = outcome.unwrap_or_else(|error| {
        let kind = error.downcast_ref::<io::Error>().map(io::Error::kind);
        if kind == Some(io::ErrorKind::BrokenPipe) {
            return Status::Done;
        }
        text::remark(format_args!("nirscope: {error:#}"));
        Status::Failed
    });
    ExitCode::from(status as u8)
}
