//! Gets every pass from a Mesa that prints none, by stopping it at each and calling its own printer.
//!
//! This uses ptrace and not gdb, which takes milliseconds for each stop and for each call.

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod linux;

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
mod linux {
    use anyhow::{Result, bail};
    use std::process::{Child, Command, ExitStatus};

    pub fn prepare(_: &mut Command) -> Result<()> {
        bail!("tracing needs Linux on x86-64")
    }

    pub fn follow(_: Child, _: super::Tracing, _: &mut dyn std::io::Write) -> Result<ExitStatus> {
        unreachable!("`prepare` has refused")
    }
}

use super::environment::Environment;
pub use linux::{follow, prepare};

pub const IS_SUPPORTED: bool = cfg!(all(target_os = "linux", target_arch = "x86_64"));

/// What to trace. The switches of a debug build mean the same to a trace.
pub struct Tracing {
    start: Start,
    /// Whether a debug build is traced too, instead of being left to print its own log.
    covers_debug_builds: bool,
    debug_flags: Vec<String>,
    skipped: Vec<String>,
}

/// When the tracer starts to look for drivers.
#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    AtOnce,
    /// The program raises this signal once its driver is loaded.
    AtSignal(libc::c_int),
}

impl Tracing {
    pub fn new(environment: &mut Environment, start: Start, covers_debug_builds: bool) -> Self {
        let debug_flags = environment.flags("NIR_DEBUG");
        let skipped = environment.flags("NIR_SKIP");
        if covers_debug_builds {
            environment.print_no_passes();
            environment.set("NIR_SKIP", "");
        }
        // The leak checker attaches to its own process, which cannot have two tracers.
        environment.append("LSAN_OPTIONS", ":", "detect_leaks=0");
        Self { start, covers_debug_builds, debug_flags, skipped }
    }
}
