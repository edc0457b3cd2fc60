//! Runs a program so that Mesa writes a log that can be read back in order.

use super::drivers::Switches;
use super::environment::Environment;
use super::options::MesaOptions;
use super::probe::ProbedDriver;
use super::process;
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
    /// `words` are the program and its arguments.
    pub fn new(
        words: &[OsString],
        mesa_options: &MesaOptions,
        final_shaders: bool,
    ) -> Result<Self> {
        ensure_runnable(Path::new(&words[0]))?;
        let named = mesa_options.probe_named()?;
        let mut environment = match &named {
            Some(named) => named.environment.clone(),
            None => mesa_options.installation()?.environment(),
        };
        environment.compile_in_order();
        environment.print_passes();
        if final_shaders {
            environment.switch_on(FINAL_SHADERS);
        }
        buffer_by_lines(&mut environment);
        let probed_drivers = match named {
            Some(named) => vec![named],
            None => mesa_options.probe_likely()?,
        };
        let mut tracing = None;
        if mesa_options.trace_passes || (!final_shaders && needs_trace(&probed_drivers)) {
            tracing =
                Some(Tracing::new(&mut environment, Start::AtOnce, mesa_options.trace_passes));
        }
        let mut command = Command::new(&words[0]);
        environment.apply(command.args(&words[1..]));
        let words = Vec::from_iter(words.iter().map(|word| quoted(&word.to_string_lossy())));
        Ok(Self { command, tracing, notes: circumstances(&probed_drivers, &words.join(" ")) })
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

/// Whether tracing is the only way to get passes. It is avoided otherwise, since a traced program
/// cannot be debugged.
fn needs_trace(probed_drivers: &[ProbedDriver]) -> bool {
    !probed_drivers.iter().any(ProbedDriver::prints_passes)
        && probed_drivers.iter().any(ProbedDriver::can_be_traced)
}

/// The notes that a log starts with, for a report. They name all drivers that the program may
/// choose.
pub(super) fn circumstances(probed_drivers: &[ProbedDriver], command: &str) -> String {
    let mut notes = String::new();
    let versions = probed_drivers.iter().map(|probed| probed.device.version.clone());
    let drivers = probed_drivers.iter().map(|ProbedDriver { driver, device, .. }| {
        if device.name.starts_with(driver.name) {
            device.name.clone()
        } else {
            format!("{} on {}", driver.name, device.name)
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

/// Checks that a program can be run, so that `record` refuses before it has replaced an earlier
/// log.
fn ensure_runnable(program: &Path) -> Result<()> {
    if which::which(program).is_ok() {
        return Ok(());
    }
    let name = program.display();
    let is_path = program.components().count() > 1;
    if is_path && program.exists() {
        bail!("cannot run {name}: it is not an executable file")
    } else if is_path {
        bail!("cannot run {name}: there is no such file")
    } else if program.is_file() {
        bail!("cannot run {name}: it is not on the PATH. Write ./{name}")
    } else {
        bail!("cannot run {name}: it is not on the PATH")
    }
}

/// Makes the program's stdout line-buffered. Otherwise it loses the last pass names in an abort,
/// and falls behind stderr. Only the library of `stdbuf` is used, since as a launcher it would hide
/// why a program did not start.
fn buffer_by_lines(environment: &mut Environment) {
    let mut stdbuf = Command::new("stdbuf");
    stdbuf.args(["-oL", "printenv", "LD_PRELOAD"]).env_remove("LD_PRELOAD");
    if let Some(output) = stdbuf.output().ok().filter(|output| output.status.success()) {
        environment.preload(String::from_utf8_lossy(&output.stdout).trim_end());
        environment.set("_STDBUF_O", "L");
    }
}
