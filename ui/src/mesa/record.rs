//! Runs a program so that Mesa writes a log that can be read back in order.

use super::drivers::Switches;
use super::environment::Environment;
use super::process;
use super::target::{Target, Wish};
use super::trace::{Start, Tracing};
use crate::text::quoted;
use anyhow::{Result, bail};
use nirscope_core::log::Circumstance;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::{Command, ExitStatus};

const FINAL_SHADERS: Switches =
    &[("ST_DEBUG", "nir"), ("RADV_DEBUG", "shaders"), ("ZINK_DEBUG", "nir")];

/// A program that is ready to run.
pub struct Recorder {
    command: Command,
    tracing: Option<Tracing>,
    /// The notes that the log starts with.
    notes: String,
}

impl Recorder {
    /// Takes a program with its arguments.
    pub fn new(words: &[OsString], wish: &Wish, final_shaders: bool) -> Result<Self> {
        ensure_runnable(Path::new(&words[0]))?;
        let named = wish.named_target()?;
        let mut environment = match &named {
            Some(named) => named.environment.clone(),
            None => wish.installation()?.environment(),
        };
        environment.compile_in_order();
        environment.print_passes();
        if final_shaders {
            environment.switch_on(FINAL_SHADERS);
        }
        buffer_by_lines(&mut environment);
        let targets = match named {
            Some(named) => vec![named],
            None => wish.likely_targets()?,
        };
        let mut tracing = None;
        if wish.trace_passes || !final_shaders && needs_trace(&targets) {
            tracing = Some(Tracing::new(&mut environment, Start::AtOnce, wish.trace_passes));
        }
        let mut command = Command::new(&words[0]);
        environment.apply(command.args(&words[1..]));
        let words = Vec::from_iter(words.iter().map(|word| quoted(&word.to_string_lossy())));
        Ok(Self { command, tracing, notes: circumstances(&targets, &words.join(" ")) })
    }

    pub fn is_tracing(&self) -> bool {
        self.tracing.is_some()
    }

    /// Sends all that the program prints to `log`.
    pub fn run(self, log: &mut dyn Write, should_stop: &dyn Fn() -> bool) -> Result<ExitStatus> {
        log.write_all(self.notes.as_bytes())?;
        process::run(self.command, self.tracing, log, &|_| should_stop())
    }
}

/// A traced program cannot be debugged, so it is traced only if that is the one way to passes.
fn needs_trace(targets: &[Target]) -> bool {
    !targets.iter().any(Target::prints_passes) && targets.iter().any(Target::can_be_traced)
}

/// The notes for a report. Of several drivers, it is not known which one a program will choose.
pub(super) fn circumstances(targets: &[Target], command: &str) -> String {
    let mut notes = String::new();
    let versions = targets.iter().map(|target| target.device.version.clone());
    let drivers = targets.iter().map(|Target { driver, device, .. }| {
        match device.name.starts_with(driver.name) {
            true => device.name.clone(),
            false => format!("{} on {}", driver.name, device.name),
        }
    });
    for (kind, values) in [
        (Circumstance::Version, BTreeSet::from_iter(versions)),
        (Circumstance::Driver, BTreeSet::from_iter(drivers)),
    ] {
        if !values.is_empty() {
            notes += &kind.note(&Vec::from_iter(values).join(" or "));
        }
    }
    notes + &Circumstance::Command.note(command)
}

/// Lets `record` refuse before it has replaced an earlier log.
fn ensure_runnable(program: &Path) -> Result<()> {
    let (name, is_path) = (program.display(), program.components().count() > 1);
    match which::which(program) {
        Ok(_) => Ok(()),
        Err(_) if is_path && program.exists() => {
            bail!("cannot run {name}: it is not an executable file")
        }
        Err(_) if is_path => bail!("cannot run {name}: there is no such file"),
        Err(_) if program.is_file() => {
            bail!("cannot run {name}: it is not on the PATH. Write ./{name}")
        }
        Err(_) => bail!("cannot run {name}: it is not on the PATH"),
    }
}

/// A buffered stdout loses the last pass names in an abort, and falls behind stderr. Only the library
/// of `stdbuf` is used, since as a launcher it would hide why a program did not start.
fn buffer_by_lines(environment: &mut Environment) {
    let mut stdbuf = Command::new("stdbuf");
    stdbuf.args(["-oL", "printenv", "LD_PRELOAD"]).env_remove("LD_PRELOAD");
    if let Some(output) = stdbuf.output().ok().filter(|output| output.status.success()) {
        environment.preload(String::from_utf8_lossy(&output.stdout).trim_end());
        environment.set("_STDBUF_O", "L");
    }
}
