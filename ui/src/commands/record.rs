//! `record`: the log of a program or of a compile, as a file.

use crate::files::disk;
use crate::interrupt::Interrupt;
use crate::log_origin::{self, Files, LogOrigin};
use crate::mesa::{MesaOptions, Recorder, process};
use crate::{Status, text};
use anyhow::{Context, Result, bail, ensure};
use nirscope_core::log::{Log, StepNote};
use nirscope_core::print::counted;
use nirscope_parser::Scanner;
use std::ffi::OsString;
use std::io::{self, IsTerminal, Seek, Write};
use std::path::{Path, PathBuf};

// The short name is not for every command, since `eval` has a `--trace` of its own.
#[derive(clap::Args)]
#[command(mut_arg("trace_passes", |flag| flag.visible_alias("trace")))]
pub struct Args {
    /// Where the program's output goes, with Mesa's log in it; .zst, .gz and .xz compress it, and `-` is stdout
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Overwrite that file if it exists
    #[arg(short, long)]
    force: bool,
    /// Ask for final shaders too, which is all that a release build without symbols can print
    #[arg(long = "final")]
    final_shaders: bool,
    /// A shader's source to compile, in place of a program
    #[arg(value_name = "SOURCE", conflicts_with = "command")]
    sources: Vec<PathBuf>,
    /// The program and its arguments
    #[arg(last = true, required_unless_present = "sources", value_name = "COMMAND")]
    command: Vec<OsString>,
    #[command(flatten)]
    mesa_options: MesaOptions,
}

const NO_PASSES: &str = "Passes need a Mesa with assertions or with symbols, and `nirscope doctor` \
    says what is installed. Any build can print final shaders: `record --final` asks OpenGL drivers \
    and RADV for that, and others have their own switch, such as INTEL_DEBUG=vs,fs.";

/// Writes the log, and indexes it on its way, since a pipe cannot be read back.
struct IndexingWriter {
    file: Box<dyn Write>,
    scanner: Scanner,
    log: Log,
    /// The end of the output, which is quoted after a failure.
    tail: Vec<u8>,
}

pub fn run(args: Args) -> Result<Status> {
    let name = if args.output == Path::new("-") {
        "stdout".into()
    } else {
        args.output.display().to_string()
    };
    if !args.sources.is_empty() {
        return record_source(args, &name);
    }
    let recorder = Recorder::new(&args.command, &args.mesa_options, args.final_shaders)?;
    if recorder.is_tracing() && !args.mesa_options.trace_passes {
        text::remark("This Mesa prints no passes but has symbols, so they are traced.");
    }
    let mut writer = IndexingWriter::new(create(&args.output, args.force)?);
    let interrupt = Interrupt::catch_with_termination()?;
    let exit_status = match recorder.run(&mut writer, &|| interrupt.is_raised()) {
        // The reader of the log has closed the pipe, as `head` does.
        Err(error) if is_broken_pipe(&error) => return Ok(Status::Done),
        exit_status => exit_status?,
    };
    let last_lines = process::last_lines(&writer.tail);
    let log = writer.finish()?;
    let program = args.command[0].display();
    if interrupt.is_raised() {
        text::remark(format_args!("{program} was stopped. {name}: {}", summary(&log)));
        return Ok(Status::Interrupted);
    }
    let ending = process::describe_exit(exit_status);
    if log.shaders.is_empty() && !exit_status.success() {
        let quoted = text::indented(last_lines);
        bail!("{program} {ending} before Mesa printed any NIR. Its output is in {name}{quoted}");
    }
    ensure!(!log.shaders.is_empty(), "Mesa printed no NIR into {name}. {NO_PASSES}");
    if !exit_status.success() {
        let pass = match log.latest_pass() {
            Some(pass) => format!(", with {pass} as the last pass"),
            None => String::new(),
        };
        text::remark(format_args!("{program} {ending}{pass}; its output is in {name}"));
    }
    text::remark(format_args!("{name}: {}", summary(&log)));
    if pass_count(&log) == 0 && !args.final_shaders {
        text::remark(NO_PASSES);
    }
    Ok(Status::Done)
}

fn is_broken_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

fn record_source(args: Args, name: &str) -> Result<Status> {
    let files = Files { paths: args.sources.clone(), mesa_options: args.mesa_options };
    let LogOrigin::Source(paths, mesa_options) = files.one()? else {
        bail!(
            "{} is no shader's source. Put `--` before a program to run",
            args.sources[0].display()
        );
    };
    let mut compilation = log_origin::compile(&paths, &mesa_options)?;
    // A compile that gave no NIR is an error here too, and replaces no earlier log.
    let log_file = log_origin::index_compilation(&compilation)?;
    compilation.log.rewind()?;
    let mut file = create(&args.output, args.force)?;
    let copied = io::copy(&mut compilation.log, &mut file);
    copied.and_then(|_| file.flush()).context("cannot write the log")?;
    for notice in compilation.notices() {
        text::remark(notice);
    }
    text::remark(format_args!("{name}: {}", summary(&log_file.log())));
    Ok(Status::Done)
}

fn pass_count(log: &Log) -> usize {
    let with_passes = log.shaders.iter().filter(|shader| !shader.lacks_passes());
    with_passes.flat_map(|shader| &shader.steps).filter(|step| step.pass().is_some()).count()
}

fn summary(log: &Log) -> String {
    format!("{}, {}", counted(log.shaders.len(), "shader"), counted(pass_count(log), "pass"))
}

fn create(path: &Path, overwrite: bool) -> Result<Box<dyn Write>> {
    if path != Path::new("-") {
        return disk::create(path, overwrite);
    }
    ensure!(!io::stdout().is_terminal(), "`-o -` needs a pipe, as in `| nirscope -`");
    Ok(Box::new(io::stdout()))
}

impl IndexingWriter {
    fn new(file: Box<dyn Write>) -> Self {
        Self { file, scanner: Scanner::default(), log: Log::default(), tail: Vec::new() }
    }

    fn finish(mut self) -> Result<Log> {
        self.file.flush().context("cannot write the log")?;
        self.scanner.finish(&mut self.log);
        Ok(self.log)
    }
}

impl Write for IndexingWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write_all(bytes)?;
        self.scanner.feed(bytes, &mut self.log);
        if !bytes.starts_with(StepNote::MARK.as_bytes()) {
            self.tail.extend(bytes);
        }
        self.tail.drain(..self.tail.len().saturating_sub(process::TAIL));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
