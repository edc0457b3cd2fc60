//! Runs a program, passes on all that it prints, and ends it if that is no longer wanted.

use super::trace::{self, Tracing};
use anyhow::{Context, Result};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process};
use std::io::{self, PipeReader, Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::sync::OnceLock;
use std::time::{Duration, Instant};
use std::{fs, thread};

const TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 5_000_000 };

/// How long a program has to end by itself, once it has been told to.
const GRACE: Duration = Duration::from_secs(1);

/// How many bytes at the end of a program's output are searched for its last lines.
pub const TAIL: usize = 2000;

/// Runs a program until it ends, without waiting for others that it has left running.
/// `should_stop` is told how long the program has been silent.
pub fn run(
    mut command: Command,
    tracing: Option<Tracing>,
    log: &mut dyn Write,
    should_stop: &dyn Fn(Duration) -> bool,
) -> Result<ExitStatus> {
    let (mut output, writer) = io::pipe()?;
    command.stdout(writer.try_clone()?).stderr(writer.try_clone()?);
    #[cfg(target_os = "linux")]
    // SAFETY: The closure makes one system call.
    unsafe {
        command
            .pre_exec(|| Ok(rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?));
    }
    if tracing.is_some() {
        trace::prepare(&mut command)?;
    }
    let started = OnceLock::new();
    thread::scope(|scope| {
        let waiter = scope.spawn(|| {
            let name = command.get_program().to_owned();
            let mut child = command.spawn().with_context(|| match tracing {
                Some(_) => format!("cannot run {} under ptrace", name.display()),
                None => format!("cannot run {}", name.display()),
            })?;
            started.get_or_init(|| Pid::from_child(&child));
            match tracing {
                Some(tracing) => trace::follow(child, tracing, &mut &writer),
                None => Ok(child.wait()?),
            }
        });
        let mut written = Ok(());
        let mut last_output = Instant::now();
        let mut termination: Option<Termination> = None;
        let mut buffer = vec![0; 1 << 20];
        loop {
            // This is checked before the read, so that the last read takes all that the pipe holds.
            let has_ended = waiter.is_finished();
            let length = read_if_ready(&mut output, &mut buffer);
            if length > 0 {
                last_output = Instant::now();
                if written.is_ok() {
                    written = log.write_all(&buffer[..length]);
                }
            }
            if let Some(termination) = &termination {
                if has_ended || termination.since.elapsed() > GRACE {
                    termination.signal(Signal::KILL);
                }
            } else if let Some(&pid) = started.get()
                && (written.is_err() || should_stop(last_output.elapsed()))
            {
                let begun = Termination { processes: process_tree(pid), since: Instant::now() };
                begun.signal(Signal::TERM);
                termination = Some(begun);
            }
            if has_ended {
                break;
            }
        }
        let status = waiter.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        written.context("cannot write the log")?;
        Ok(status)
    })
}

fn read_if_ready(pipe: &mut PipeReader, buffer: &mut [u8]) -> usize {
    let is_ready = poll(&mut [PollFd::new(&*pipe, PollFlags::IN)], Some(&TICK)) == Ok(1);
    if is_ready { pipe.read(buffer).unwrap_or(0) } else { 0 }
}

/// The processes that have been told to end, and when.
struct Termination {
    processes: Vec<Pid>,
    since: Instant,
}

impl Termination {
    fn signal(&self, signal: Signal) {
        for &pid in &self.processes {
            // The process may have ended already.
            _ = kill_process(pid, signal);
        }
    }
}

/// A process and its descendants. A process group of their own would cost them the terminal.
fn process_tree(root: Pid) -> Vec<Pid> {
    let mut processes = vec![root];
    let mut next = 0;
    while let Some(parent) = processes.get(next) {
        next += 1;
        let Ok(tasks) = fs::read_dir(format!("/proc/{parent}/task")) else { continue };
        for task in tasks.filter_map(Result::ok) {
            let children = fs::read_to_string(task.path().join("children")).unwrap_or_default();
            processes.extend(
                children.split_whitespace().filter_map(|pid| Pid::from_raw(pid.parse().ok()?)),
            );
        }
    }
    processes
}

/// Says how a program ended, as in `was killed by SIGSEGV`.
pub fn describe_exit(status: ExitStatus) -> String {
    match (status.code(), status.signal().and_then(signal_hook::low_level::signal_name)) {
        (Some(code), _) => format!("ended with exit code {code}"),
        (_, Some(signal)) => format!("was killed by {signal}"),
        _ => format!("ended with {status}"),
    }
}

/// The last lines of some output, which mostly say why a program ended.
pub fn last_lines(output: &[u8]) -> Vec<String> {
    const LINES: usize = 3;
    let text = crate::text::decode(&output[output.len().saturating_sub(TAIL)..]);
    let lines = Vec::from_iter(text.lines().filter(|line| !line.trim().is_empty()));
    lines[lines.len().saturating_sub(LINES)..].iter().map(|&line| line.into()).collect()
}
