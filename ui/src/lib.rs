//! nirscope's commands and screens. The command line is the interface; this library only serves
//! the binary, its tests and its benchmarks.

mod builds;
mod cli;
mod commands;
mod course;
mod files;
mod interrupt;
mod log_origin;
mod mesa;
mod output;
mod progress;
mod reduction;
mod report;
mod screen;
mod search;
mod settings;
mod source;
mod text;
mod wrap;

pub use screen::Headless;

use clap::Parser;
use std::io::Write;
use std::process::ExitCode;

/// How a command ended, as its exit code.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum Status {
    Done = 0,
    Found = 1,
    Failed = 2,
    /// What `git bisect run` takes as "skip this commit".
    Undecided = 125,
    /// What a shell reports for Ctrl-C. It makes `git bisect run` stop.
    Interrupted = 130,
}

impl Status {
    fn found_if(found: bool) -> Self {
        if found { Self::Found } else { Self::Done }
    }

    fn interrupted_if(is_interrupted: bool) -> Self {
        if is_interrupted { Self::Interrupted } else { Self::Done }
    }
}

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|word| word == mesa::child::FLAG) {
        let Err(error) = mesa::child::main();
        text::remark(format_args!("nirscope: {error:#}"));
        return ExitCode::from(Status::Failed as u8);
    }
    let cli = match cli::Cli::try_parse() {
        Ok(cli) => cli,
        Err(help) if !help.use_stderr() => help.exit(),
        // The error quotes an argument, which can be a file's name with control characters.
        Err(error) => {
            text::remark(error.to_string().trim_end());
            return ExitCode::from(Status::Failed as u8);
        }
    };
    #[cfg(unix)]
    fit_threads_to_memory();
    let mut out = output::stdout();
    let outcome = cli.run(&mut out).and_then(|status| Ok(out.flush().map(|()| status)?));
    let status = outcome.unwrap_or_else(|error| {
        text::remark(format_args!("nirscope: {error:#}"));
        Status::Failed
    });
    ExitCode::from(status as u8)
}

/// Limits the number of worker threads. The allocator reserves address space for each thread,
/// which counts against `ulimit -v`.
#[cfg(unix)]
fn fit_threads_to_memory() {
    const PER_THREAD: u64 = 256 << 20;
    if let Some(limit) = rustix::process::getrlimit(rustix::process::Resource::As).current {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let threads = ((limit / PER_THREAD) as usize).clamp(1, cores);
        let _ = rayon::ThreadPoolBuilder::new().num_threads(threads).build_global();
    }
}
