//! The command line. Help, the man page and completions all come from these definitions.

use crate::Status;
use crate::commands::{
    bisect, check, debug, diff, doctor, eval, export, learn, list, man, passes, record, reduce,
    run, show, why,
};
use crate::screen::Arguments;
use crate::settings::Config;
use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use std::io::Write;
use std::path::PathBuf;

/// A pass debugger for NIR, the shader IR of Mesa's GPU drivers
#[derive(Parser)]
#[command(name = "nirscope", version)]
pub struct Cli {
    /// Read settings from this file instead of the platform's config folder
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    arguments: Arguments,
}

#[derive(Subcommand)]
enum Command {
    /// List a log's shaders, or one shader's steps
    List(list::Args),
    /// Print one snapshot as NIR
    Show(show::Args),
    /// Parse and validate every snapshot
    Check(check::Args),
    /// Run passes and print the resulting NIR
    Run(run::Args),
    /// Explain the decisions of a pipeline's last pass, or of a recorded step
    Why(why::Args),
    /// List the passes and their options
    Passes(passes::Args),
    /// Show one step's diff, or with two files compare two shaders or two runs
    Diff(diff::Args),
    /// Interpret one snapshot and print its outputs
    Eval(eval::Args),
    /// Find the steps that change results: in a log, in a pipeline run here, or between two files
    Bisect(bisect::Args),
    /// Cut a finding down to what shows it
    Reduce(reduce::Args),
    /// Write a snapshot or a finding as a C++ test for Mesa
    Export(export::Args),
    /// Run a program with the settings that make Mesa write a usable log
    Record(record::Args),
    /// List the Mesa drivers that start here, and how much each can show
    Doctor(doctor::Args),
    /// Learn how a compiler sees a program and what a GPU driver does, in graded lessons
    Learn(learn::Args),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
}

impl Cli {
    pub fn run(self, out: &mut dyn Write) -> Result<Status> {
        let config = || Config::load(self.config.as_deref());
        let Some(command) = self.command else {
            return debug::run(self.arguments, config()?);
        };
        match command {
            Command::List(args) => list::run(args, out),
            Command::Show(args) => show::run(args, out),
            Command::Check(args) => check::run(args, out),
            Command::Run(args) => run::run(args, &config()?, out),
            Command::Why(args) => why::run(args, &config()?, out),
            Command::Passes(args) => passes::run(args, out),
            Command::Diff(args) => diff::run(args, out),
            Command::Eval(args) => eval::run(args, out),
            Command::Bisect(args) => bisect::run(args, &config()?, out),
            Command::Reduce(args) => reduce::run(args, &config()?, out),
            Command::Export(args) => export::run(args, &config()?, out),
            Command::Learn(args) => learn::run(args, config()?, out),
            Command::Record(args) => record::run(args),
            Command::Doctor(args) => doctor::run(args, out),
            Command::Completions { shell } => {
                // `generate` panics if it cannot write.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "nirscope", &mut script);
                out.write_all(&script)?;
                Ok(Status::Done)
            }
            Command::Man => man::run(Self::command(), out),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_flags_clash() {
        Cli::command().debug_assert();
    }
}
