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

/// How many bytes at the end of a program's output are searched for its last words.
pub const TAIL: usize = 2000;

/// Ends with the program, and does not wait for others that it has left running.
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
        let (mut written, mut heard, mut ending) = (Ok(()), Instant::now(), None::<Ending>);
        let mut buffer = vec![0; 1 << 20];
        loop {
            // One more read then takes all that the pipe can hold.
            let has_ended = waiter.is_finished();
            let length = read_if_ready(&mut output, &mut buffer);
            if length > 0 {
                heard = Instant::now();
                written = written.and_then(|()| log.write_all(&buffer[..length]));
            }
            match (&ending, started.get()) {
                (Some(ending), _) if has_ended || ending.since.elapsed() > GRACE => {
                    ending.signal(Signal::KILL)
                }
                (None, Some(&pid)) if written.is_err() || should_stop(heard.elapsed()) => {
                    ending
                        .insert(Ending { family: family(pid), since: Instant::now() })
                        .signal(Signal::TERM);
                }
                _ => {}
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

struct Ending {
    family: Vec<Pid>,
    since: Instant,
}

impl Ending {
    fn signal(&self, signal: Signal) {
        for &pid in &self.family {
            // It may have ended already.
            _ = kill_process(pid, signal);
        }
    }
}

/// A process and its descendants. A process group of their own would cost them the terminal.
fn family(root: Pid) -> Vec<Pid> {
    let (mut family, mut next) = (vec![root], 0);
    while let Some(parent) = family.get(next) {
        for task in fs::read_dir(format!("/proc/{parent}/task")).into_iter().flatten().flatten() {
            let children = fs::read_to_string(task.path().join("children")).unwrap_or_default();
            family.extend(
                children.split_whitespace().filter_map(|pid| Pid::from_raw(pid.parse().ok()?)),
            );
        }
        next += 1;
    }
    family
}

/// Such as `was killed by SIGSEGV`.
pub fn fate(status: ExitStatus) -> String {
    match (status.code(), status.signal().and_then(signal_hook::low_level::signal_name)) {
        (Some(code), _) => format!("ended with exit code {code}"),
        (_, Some(signal)) => format!("was killed by {signal}"),
        _ => format!("ended with {status}"),
    }
}

/// The last lines of some output, which mostly say why a program ended.
pub fn last_words(output: &[u8]) -> Vec<String> {
    const LINES: usize = 3;
    let text = crate::text::decode(&output[output.len().saturating_sub(TAIL)..]);
    let lines = Vec::from_iter(text.lines().filter(|line| !line.trim().is_empty()));
    lines[lines.len().saturating_sub(LINES)..].iter().map(|&line| line.into()).collect()
}
