//! A small debugger for Linux on x86-64: breakpoints and calls, in a program and all that it starts.

use anyhow::{Context, Result, bail};
use libc::{c_int, c_uint, pid_t, user_fpregs_struct, user_regs_struct};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};

/// A function that is given this as its return address faults there, since nothing is ever mapped so low.
pub const TRAP: u64 = 0x100;

const INT3: u8 = 0xcc;

const TRAPS_AND_FAULTS: [c_int; 6] =
    [libc::SIGTRAP, libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGABRT];

pub type Registers = user_regs_struct;

/// A thread, and the process that it is in.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Thread {
    id: pid_t,
    pub process: pid_t,
}

/// Why a thread has stopped. It stays stopped until it is resumed.
pub enum Stop<Tag> {
    /// The process has executed a new program, and no breakpoints.
    Executed,
    Breakpoint(Tag),
    /// The thread has returned to `TRAP`.
    Returned,
    Signal(c_int),
}

#[derive(Clone)]
struct Breakpoint<Tag> {
    tag: Tag,
    /// The byte that the breakpoint has replaced, or `None` once it is disabled. A disabled
    /// breakpoint stays in the table, since another thread may have reached it just before.
    original: Option<u8>,
}

struct Process<Tag> {
    memory: File,
    breakpoints: FxHashMap<u64, Breakpoint<Tag>>,
}

pub struct Debugger<Tag> {
    root: pid_t,
    processes: FxHashMap<pid_t, Process<Tag>>,
    threads: FxHashMap<pid_t, Thread>,
    /// The threads that stopped while another was waited for.
    stopped: VecDeque<(Thread, c_int)>,
    pub status: Option<ExitStatus>,
}

/// Has a program stop as soon as it has been loaded.
pub fn prepare(command: &mut Command) -> Result<()> {
    // SAFETY: The closure makes one system call.
    unsafe { command.pre_exec(|| request(libc::PTRACE_TRACEME, 0, 0)) };
    Ok(())
}

/// # Safety
/// Where the request takes a pointer, `data` has to be one.
unsafe fn request(request: c_uint, thread: pid_t, data: usize) -> io::Result<()> {
    match unsafe { libc::ptrace(request as _, thread, 0usize, data) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

impl Thread {
    /// # Safety
    /// `T` has to be the plain data that the request gives.
    unsafe fn get<T>(self, what: c_uint) -> io::Result<T> {
        let mut value = std::mem::MaybeUninit::<T>::zeroed();
        unsafe { request(what, self.id, value.as_mut_ptr() as usize).map(|()| value.assume_init()) }
    }

    pub fn registers(self) -> io::Result<Registers> {
        // SAFETY: That is the request's type.
        unsafe { self.get(libc::PTRACE_GETREGS) }
    }

    pub fn set_registers(self, registers: &Registers) -> io::Result<()> {
        // SAFETY: That is the request's type.
        unsafe { request(libc::PTRACE_SETREGS, self.id, &raw const *registers as usize) }
    }

    fn proceed(self, how: c_uint, signal: c_int) -> io::Result<()> {
        // SAFETY: Both ways of going on take a number.
        unsafe { request(how, self.id, signal as usize) }
    }
}

fn open_memory(process: pid_t) -> io::Result<File> {
    File::options().read(true).write(true).open(format!("/proc/{process}/mem"))
}

impl<Tag: Clone> Debugger<Tag> {
    /// Takes over a program that this thread has started after `prepare`.
    pub fn new(root: pid_t) -> Result<Self> {
        let mut status = 0;
        let options = libc::PTRACE_O_EXITKILL
            | libc::PTRACE_O_TRACECLONE
            | libc::PTRACE_O_TRACEFORK
            | libc::PTRACE_O_TRACEVFORK
            | libc::PTRACE_O_TRACEEXEC;
        // SAFETY: The first call is given a local, and the second a number.
        unsafe {
            libc::waitpid(root, &mut status, 0);
            request(libc::PTRACE_SETOPTIONS, root, options as usize)
                .context("ptrace was refused")?;
        }
        let thread = Thread { id: root, process: root };
        Ok(Self {
            root,
            processes: FxHashMap::default(),
            threads: FxHashMap::from_iter([(root, thread)]),
            stopped: VecDeque::from([(thread, libc::PTRACE_EVENT_EXEC << 16 | status)]),
            status: None,
        })
    }

    /// Waits for the next stop. Gives `None` once the program has ended.
    pub fn next_stop(&mut self) -> Option<(Thread, Stop<Tag>)> {
        loop {
            let (thread, status) = self.stopped.pop_front().or_else(|| self.wait(None))?;
            // This fails only for a thread that has been killed since.
            if let Ok(stop) = self.classify_stop(thread, status) {
                return Some((thread, stop));
            }
        }
    }

    fn classify_stop(&mut self, thread: Thread, status: c_int) -> Result<Stop<Tag>> {
        if status >> 16 == libc::PTRACE_EVENT_EXEC {
            let memory = open_memory(thread.process)?;
            self.processes
                .insert(thread.process, Process { memory, breakpoints: FxHashMap::default() });
            return Ok(Stop::Executed);
        }
        let signal = libc::WSTOPSIG(status);
        let registers = thread.registers()?;
        let address = registers.rip.wrapping_sub(1);
        Ok(match (signal, self.process(thread)?.breakpoints.get(&address)) {
            (libc::SIGTRAP, Some(breakpoint)) => {
                thread.set_registers(&Registers { rip: address, ..registers })?;
                Stop::Breakpoint(breakpoint.tag.clone())
            }
            (libc::SIGSEGV, _) if registers.rip == TRAP => Stop::Returned,
            _ => Stop::Signal(signal),
        })
    }

    /// Waits for a stop of one thread, or of any. Meanwhile the others go on unless they are at a
    /// breakpoint, since they may hold a lock that the one needs.
    fn wait(&mut self, only: Option<Thread>) -> Option<(Thread, c_int)> {
        while self.status.is_none() {
            let mut status = 0;
            // SAFETY: The pointer is to a local.
            let id = unsafe { libc::waitpid(-1, &mut status, libc::__WALL | libc::__WNOTHREAD) };
            if id < 0 {
                if io::Error::last_os_error().kind() == io::ErrorKind::Interrupted {
                    continue;
                }
                break;
            }
            if !libc::WIFSTOPPED(status) {
                self.threads.remove(&id);
                self.processes.remove(&id);
                if id == self.root {
                    self.status = Some(ExitStatus::from_raw(status));
                }
                if only.is_some_and(|only| only.id == id) {
                    break;
                }
                continue;
            }
            let Some(thread) = self.adopt(id) else { continue };
            let event = status >> 16;
            let signal = libc::WSTOPSIG(status);
            if event != 0 && event != libc::PTRACE_EVENT_EXEC {
                // SAFETY: That is the request's type.
                if let Ok(new) = unsafe { thread.get::<libc::c_ulong>(libc::PTRACE_GETEVENTMSG) } {
                    self.adopt(new as pid_t);
                }
                _ = thread.proceed(libc::PTRACE_CONT, 0);
            } else if only == Some(thread) {
                return Some((thread, status));
            } else if signal == libc::SIGSTOP {
                // Each new thread starts with a SIGSTOP.
                _ = thread.proceed(libc::PTRACE_CONT, 0);
            } else if only.is_none() {
                return Some((thread, status));
            } else if [libc::SIGTRAP, libc::SIGSEGV].contains(&signal) {
                self.stopped.push_back((thread, status));
            } else {
                _ = thread.proceed(libc::PTRACE_CONT, signal);
            }
        }
        None
    }

    /// Registers a thread, if it is new. A forked process starts with its parent's breakpoints.
    fn adopt(&mut self, id: pid_t) -> Option<Thread> {
        if let Some(&thread) = self.threads.get(&id) {
            return Some(thread);
        }
        let status = fs::read_to_string(format!("/proc/{id}/status")).ok()?;
        let field =
            |name| status.lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok());
        let thread = Thread { id, process: field("Tgid:")? };
        if thread.process == id
            && let Ok(memory) = open_memory(id)
        {
            let parent = self.processes.get(&field("PPid:")?);
            let breakpoints = parent.map(|parent| parent.breakpoints.clone()).unwrap_or_default();
            self.processes.insert(id, Process { memory, breakpoints });
        }
        self.threads.insert(id, thread);
        Some(thread)
    }

    fn process(&mut self, thread: Thread) -> Result<&mut Process<Tag>> {
        self.processes.get_mut(&thread.process).context("the process has ended")
    }

    pub fn read(&mut self, thread: Thread, address: u64, length: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.process(thread)?.memory.read_exact_at(&mut bytes, address)?;
        Ok(bytes)
    }

    pub fn words<const N: usize>(&mut self, thread: Thread, address: u64) -> Result<[u64; N]> {
        let bytes = self.read(thread, address, 8 * N)?;
        let (words, _) = bytes.as_chunks();
        Ok(std::array::from_fn(|index| u64::from_le_bytes(words[index])))
    }

    pub fn write(&mut self, thread: Thread, address: u64, bytes: &[u8]) -> Result<()> {
        Ok(self.process(thread)?.memory.write_all_at(bytes, address)?)
    }

    /// Sets a breakpoint, unless the address has one: of two names for one function, the first
    /// stays.
    pub fn set_breakpoint(&mut self, thread: Thread, address: u64, tag: Tag) -> Result<()> {
        if !self.has_breakpoint(thread, address) {
            let original = Some(self.read(thread, address, 1)?[0]);
            self.write(thread, address, &[INT3])?;
            self.process(thread)?.breakpoints.insert(address, Breakpoint { tag, original });
        }
        Ok(())
    }

    fn has_breakpoint(&mut self, thread: Thread, address: u64) -> bool {
        self.process(thread).is_ok_and(|process| process.breakpoints.contains_key(&address))
    }

    pub fn disable_breakpoint(&mut self, thread: Thread, address: u64) -> Result<()> {
        let breakpoint = self.process(thread)?.breakpoints.get_mut(&address);
        match breakpoint.and_then(|breakpoint| breakpoint.original.take()) {
            Some(original) => self.write(thread, address, &[original]),
            None => Ok(()),
        }
    }

    /// Forgets the breakpoints whose code has been unloaded.
    pub fn retain(&mut self, thread: Thread, is_loaded: impl Fn(&Tag) -> bool) -> Result<()> {
        self.process(thread)?.breakpoints.retain(|_, breakpoint| is_loaded(&breakpoint.tag));
        Ok(())
    }

    /// Resumes a thread with a signal, or with none for 0.
    pub fn resume(&mut self, thread: Thread, signal: c_int) -> Result<()> {
        Ok(thread.proceed(libc::PTRACE_CONT, signal)?)
    }

    /// Runs the instruction that the thread's breakpoint has replaced, if it is at one.
    pub fn step_over(&mut self, thread: Thread) -> Result<()> {
        let address = thread.registers()?.rip;
        let breakpoint = self.process(thread)?.breakpoints.get(&address);
        if let Some(original) = breakpoint.and_then(|breakpoint| breakpoint.original) {
            self.write(thread, address, &[original])?;
            let stepped = self.run_alone(thread, libc::PTRACE_SINGLESTEP);
            self.write(thread, address, &[INT3])?;
            stepped?;
        }
        Ok(())
    }

    /// Runs a thread up to a trap or a fault. Any other signal is put off until after that.
    fn run_alone(&mut self, thread: Thread, how: c_uint) -> Result<c_int> {
        let mut deferred = Vec::<c_int>::new();
        loop {
            thread.proceed(how, 0)?;
            let (_, status) = self.wait(Some(thread)).context("the program has ended")?;
            let signal = libc::WSTOPSIG(status);
            if TRAPS_AND_FAULTS.contains(&signal) {
                for signal in deferred {
                    // SAFETY: The call takes only numbers.
                    unsafe { libc::syscall(libc::SYS_tgkill, thread.process, thread.id, signal) };
                }
                return Ok(status);
            }
            deferred.push(signal);
        }
    }

    /// The address of 128 bytes of stack that are free while a thread is about to enter a function,
    /// or has just left one.
    pub fn scratch(&self, thread: Thread) -> Result<u64> {
        Ok((thread.registers()?.rsp - 128) & !15)
    }

    /// Has a stopped thread call a function, and leaves it as it was, even if that crashes.
    pub fn call(&mut self, thread: Thread, function: u64, [rdi, rsi]: [u64; 2]) -> Result<u64> {
        let saved = thread.registers()?;
        let rsp = self.scratch(thread)? - 8;
        // SAFETY: That is the request's type.
        let floats: user_fpregs_struct = unsafe { thread.get(libc::PTRACE_GETFPREGS) }?;
        self.write(thread, rsp, &TRAP.to_le_bytes())?;
        thread.set_registers(&Registers { rip: function, rsp, rdi, rsi, ..saved })?;
        let stop = loop {
            let status = self.run_alone(thread, libc::PTRACE_CONT)?;
            match self.classify_stop(thread, status)? {
                Stop::Breakpoint(_) => self.step_over(thread)?,
                stop => break stop,
            }
        };
        let result = thread.registers()?.rax;
        thread.set_registers(&saved)?;
        // SAFETY: That is the request's type.
        unsafe { request(libc::PTRACE_SETFPREGS, thread.id, &raw const floats as usize) }?;
        match stop {
            Stop::Returned => Ok(result),
            _ => bail!("the call crashed"),
        }
    }
}
