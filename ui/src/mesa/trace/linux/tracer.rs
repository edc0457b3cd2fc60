//! Follows a program's shaders: where each is made or copied, and how each pass finds and leaves it.

use super::hooks::{Hook, Pass};
use super::journal::{Journal, Origin, Revision, ShaderAddress};
use super::ptrace::{Debugger, Registers, Stop, TRAP, Thread};
use crate::mesa::library::{self, Functions, PRINTER};
use crate::mesa::trace::{Start, Tracing};
use anyhow::{Context, Result};
use rustc_hash::FxHashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::process::{Child, ExitStatus};
use std::rc::Rc;
use xxhash_rust::xxh3::xxh3_64;

/// A `nir_shader` has its list of functions within this many words, in every release.
const SHADER_WORDS: usize = 96;

/// How many of its first bytes a serialized shader is recognized by.
const BLOB_BYTES: u64 = 4096;

/// A function that has a breakpoint.
#[derive(Clone)]
struct HookedFunction {
    hook: Hook,
    /// The address at which the function's library starts.
    library: u64,
    printer: Printer,
}

/// The addresses of the functions that print a shader.
#[derive(Clone, Copy, Default)]
struct Printer {
    fopen: u64,
    print: u64,
    fclose: u64,
}

/// A function that has been entered, and will return to `TRAP`.
struct Frame {
    /// The stack slot that held the return address.
    slot: u64,
    return_address: u64,
    call: Call,
}

enum Call {
    /// The function makes a shader, perhaps as a copy.
    Create(Option<Origin>),
    Serialize {
        blob: u64,
        start: u64,
        revision: Revision,
    },
    Pass {
        pass: Pass,
        shaders: Vec<u64>,
        printer: Printer,
        has_called_others: bool,
    },
}

struct Tracer<'a> {
    tracing: &'a Tracing,
    debugger: Debugger<HookedFunction>,
    journal: Journal<'a>,
    frames: FxHashMap<Thread, Vec<Frame>>,
    /// What has been read of each library. A driver that cannot be traced has nothing.
    libraries: FxHashMap<PathBuf, Rc<Functions>>,
    /// Each serialized shader, by its `blob_key`.
    serialized: FxHashMap<u64, Revision>,
    /// The file that the traced program prints shaders into, which it opens by its path.
    printout: File,
}

/// Writes the log of a program that has been started after `prepare`, until that ends.
pub fn follow(child: Child, tracing: Tracing, log: &mut dyn Write) -> Result<ExitStatus> {
    let mut tracer = Tracer {
        tracing: &tracing,
        debugger: Debugger::new(child.id() as libc::pid_t)?,
        journal: Journal::new(log, &tracing),
        frames: FxHashMap::default(),
        libraries: FxHashMap::default(),
        serialized: FxHashMap::default(),
        printout: rustix::fs::memfd_create("printout", rustix::fs::MemfdFlags::CLOEXEC)?.into(),
    };
    while let Some((thread, stop)) = tracer.debugger.next_stop() {
        let signal = if let Stop::Signal(signal) = stop { signal } else { 0 };
        let handled = tracer.handle(thread, stop);
        // A thread that cannot go on has been killed, which explains any other failure too.
        let is_alive = tracer.resume(thread, signal).is_ok();
        if is_alive && let Err(error) = handled {
            tracer.journal.remark(&format!("the trace has a gap here: {error:#}"))?;
        }
    }
    tracer.name_unfinished_passes()?;
    tracer.debugger.status.context("the program got away from ptrace")
}

fn address_in(thread: Thread, pointer: u64) -> ShaderAddress {
    ShaderAddress { process: thread.process, pointer }
}

impl Tracer<'_> {
    fn handle(&mut self, thread: Thread, stop: Stop<HookedFunction>) -> Result<()> {
        match stop {
            Stop::Executed if self.tracing.start == Start::AtOnce => self.watch_loader(thread),
            Stop::Signal(signal) if self.tracing.start == Start::AtSignal(signal) => {
                self.hook_drivers(thread)
            }
            Stop::Executed | Stop::Signal(_) => Ok(()),
            Stop::Breakpoint(hooked) => self.enter(thread, hooked),
            Stop::Returned => self.leave(thread),
        }
    }

    fn resume(&mut self, thread: Thread, signal: libc::c_int) -> Result<()> {
        if signal == 0 {
            self.debugger.step_over(thread)?;
        }
        self.debugger.resume(thread, signal)
    }

    fn loaded(&self, thread: Thread) -> Result<Vec<(PathBuf, u64)>> {
        let maps = fs::read(format!("/proc/{}/maps", thread.process))?;
        Ok(library::loaded(&String::from_utf8_lossy(&maps)))
    }

    /// The address of an exported function, in the library whose name starts with `library`.
    fn exported(
        &mut self,
        loaded: &[(PathBuf, u64)],
        library: &str,
        function: &str,
    ) -> Option<u64> {
        let is_wanted = |path: &Path| {
            path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(library))
        };
        let (path, start) = loaded.iter().find(|(path, _)| is_wanted(path))?;
        let functions =
            self.libraries.entry(path.clone()).or_insert_with(|| Rc::new(library::exported(path)));
        let (_, offset) = functions.iter().find(|(name, _)| name == function)?;
        Some(start + offset)
    }

    /// Sets a breakpoint in the dynamic loader. A static or a 32-bit program has no such loader,
    /// and runs as it is.
    fn watch_loader(&mut self, thread: Thread) -> Result<()> {
        let loaded = self.loaded(thread)?;
        if let Some(address) = self.exported(&loaded, "ld-linux-x86-64", "_dl_debug_state") {
            let hooked =
                HookedFunction { hook: Hook::Loader, library: 0, printer: Printer::default() };
            self.debugger.set_breakpoint(thread, address, hooked)?;
        }
        Ok(())
    }

    fn hook_drivers(&mut self, thread: Thread) -> Result<()> {
        let loaded = self.loaded(thread)?;
        let drivers =
            Vec::from_iter(loaded.iter().filter(|(path, _)| library::api_of(path).is_some()));
        let is_loaded = |hooked: &HookedFunction| {
            hooked.hook == Hook::Loader || drivers.iter().any(|(_, start)| *start == hooked.library)
        };
        self.debugger.retain(thread, is_loaded)?;
        let [Some(fopen), Some(fclose)] =
            ["fopen", "fclose"].map(|name| self.exported(&loaded, "libc.so", name))
        else {
            return Ok(());
        };
        for &(ref path, library) in drivers {
            let functions = self.driver_functions(path)?;
            let Some((_, print)) = functions.iter().find(|(name, _)| name == PRINTER) else {
                continue;
            };
            let printer = Printer { fopen, print: library + print, fclose };
            for (name, offset) in functions.iter() {
                if let Some(hook) = Hook::of(name) {
                    self.debugger.set_breakpoint(
                        thread,
                        library + offset,
                        HookedFunction { hook, library, printer },
                    )?;
                }
            }
        }
        Ok(())
    }

    fn driver_functions(&mut self, path: &Path) -> io::Result<Rc<Functions>> {
        if !self.libraries.contains_key(path) {
            let mut functions = Functions::new();
            if self.tracing.covers_debug_builds || !library::prints_passes(path) {
                match library::functions(path) {
                    Some(symbols) => functions = symbols,
                    None => self.journal.remark(&format!("{} has no symbols", path.display()))?,
                }
            }
            functions.retain(|(name, _)| name == PRINTER || Hook::of(name).is_some());
            self.libraries.insert(path.into(), Rc::new(functions));
        }
        Ok(self.libraries[path].clone())
    }

    /// Handles the entry to a hooked function, and has it return to `TRAP` if its result matters.
    fn enter(&mut self, thread: Thread, hooked: HookedFunction) -> Result<()> {
        let registers = thread.registers()?;
        let Registers { rdi, rsi, rdx, rsp, .. } = registers;
        let revision = self.journal.revision(address_in(thread, rsi));
        // A `longjmp`, by which Mesa leaves bad SPIR-V, ends functions without their return.
        self.frames.entry(thread).or_default().retain(|frame| frame.slot >= rsp);
        let call = match (hooked.hook, revision) {
            (Hook::Loader, _) => return self.hook_drivers(thread),
            (Hook::Create, _) => Call::Create(None),
            (Hook::Clone, _) => {
                Call::Create(revision.map(|source| Origin { copier: "nir_shader_clone", source }))
            }
            (Hook::Serialize, None) => return Ok(()),
            (Hook::Serialize, Some(revision)) => {
                let [_, _, start] = self.debugger.words(thread, rdi)?;
                Call::Serialize { blob: rdi, start, revision }
            }
            (Hook::Deserialize, _) => {
                let [_, end, current] = self.debugger.words(thread, rdx)?;
                let key = self.blob_key(thread, current, end)?;
                let source = self.serialized.get(&key).copied();
                Call::Create(source.map(|source| Origin { copier: "nir_deserialize", source }))
            }
            (Hook::Pass(pass), _) => {
                match self.enter_pass(thread, pass, hooked.printer, &registers)? {
                    Some(call) => call,
                    None => return Ok(()),
                }
            }
        };
        let [return_address] = self.debugger.words(thread, rsp)?;
        self.debugger.write(thread, rsp, &TRAP.to_le_bytes())?;
        self.frames.entry(thread).or_default().push(Frame { slot: rsp, return_address, call });
        Ok(())
    }

    /// Logs the shaders that a pass is given, or skips the pass. Gives `None` if its return is of
    /// no interest.
    fn enter_pass(
        &mut self,
        thread: Thread,
        pass: Pass,
        printer: Printer,
        registers: &Registers,
    ) -> Result<Option<Call>> {
        if !self.is_shader(thread, registers.rdi) {
            // The journal knows a shader that has no function yet. Otherwise this is no pass.
            if !self.journal.knows(address_in(thread, registers.rdi)) {
                self.debugger.disable_breakpoint(thread, registers.rip)?;
            }
            return Ok(None);
        }
        let mut within = None;
        let frames = self.frames.entry(thread).or_default().iter_mut().rev();
        for frame in frames {
            if let Call::Pass { pass: outer, shaders, has_called_others, .. } = &mut frame.call {
                if !pass.can_be_seen_in(outer) {
                    return Ok(None);
                }
                *has_called_others = true;
                if shaders.contains(&registers.rdi) {
                    within = Some(outer.name.clone());
                }
                break;
            }
        }
        let mut shaders = vec![registers.rdi];
        if pass.links_stages() && self.is_shader(thread, registers.rsi) {
            shaders.push(registers.rsi);
        }
        for &shader in &shaders {
            if !self.journal.is_hidden(address_in(thread, shader)) {
                let dump = self.print(thread, printer, shader);
                let dump = dump.with_context(|| format!("before {}", pass.name))?;
                self.journal.before(address_in(thread, shader), &dump, within.as_deref())?;
            }
        }
        shaders.retain(|&shader| !self.journal.is_hidden(address_in(thread, shader)));
        if self.tracing.skipped.iter().any(|name| *name == pass.name) {
            for shader in shaders {
                self.journal
                    .name_only(address_in(thread, shader), &format!("skipping {}", pass.name))?;
            }
            // Return at once with `false`, which means no progress.
            let [rip] = self.debugger.words(thread, registers.rsp)?;
            thread.set_registers(&Registers {
                rip,
                rsp: registers.rsp + 8,
                rax: 0,
                ..*registers
            })?;
            return Ok(None);
        }
        Ok(Some(Call::Pass { pass, shaders, printer, has_called_others: false }))
    }

    fn leave(&mut self, thread: Thread) -> Result<()> {
        let registers = thread.registers()?;
        let frames = self.frames.entry(thread).or_default();
        frames.retain(|frame| frame.slot + 8 >= registers.rsp);
        let Some(frame) = frames.pop() else {
            // The program has jumped there by itself, so the fault is its own.
            return self.debugger.resume(thread, libc::SIGSEGV);
        };
        thread.set_registers(&Registers { rip: frame.return_address, ..registers })?;
        match frame.call {
            Call::Create(origin) => self.journal.create(address_in(thread, registers.rax), origin),
            Call::Serialize { blob, start, revision } => {
                let [data, _, end] = self.debugger.words(thread, blob)?;
                // A blob without data only measures.
                if data != 0 {
                    let key = self.blob_key(thread, data + start, data + end)?;
                    self.serialized.insert(key, revision);
                }
            }
            Call::Pass { pass, shaders, printer, has_called_others } => {
                for shader in shaders {
                    let dump = self.print(thread, printer, shader);
                    let dump = dump.with_context(|| format!("after {}", pass.name))?;
                    self.journal.after(
                        address_in(thread, shader),
                        &pass.name,
                        &dump,
                        has_called_others,
                    )?;
                }
            }
        }
        Ok(())
    }

    fn blob_key(&mut self, thread: Thread, start: u64, end: u64) -> Result<u64> {
        let length = end.saturating_sub(start);
        Ok(xxh3_64(&self.debugger.read(thread, start, length.min(BLOB_BYTES) as usize)?) ^ length)
    }

    /// Whether an address is that of a `nir_shader`, which holds a list whose first item points
    /// back to it. A list starts with its first item and two nulls, and an item with its links, its
    /// name and its shader.
    fn is_shader(&mut self, thread: Thread, address: u64) -> bool {
        let Ok(words) = self.debugger.words::<SHADER_WORDS>(thread, address) else { return false };
        // An `if`, a loop and a function's body hold their blocks in the same way. Their third word
        // says which they are, where a shader has a null of its list of variables.
        if (1..=3).contains(&(words[2] as u32)) {
            return false;
        }
        (0..).zip(words.windows(4)).any(|(index, list)| {
            let &[first @ (1..), 0, 0, (1..)] = list else { return false };
            let item = self.debugger.words(thread, first);
            item.is_ok_and(|[_, previous, _, shader]| {
                previous == address + 8 * index && shader == address
            })
        })
    }

    fn print(&mut self, thread: Thread, printer: Printer, shader: u64) -> Result<Vec<u8>> {
        let path = format!("/proc/{}/fd/{}", std::process::id(), self.printout.as_raw_fd());
        let mode = self.debugger.scratch(thread)?;
        self.debugger.write(thread, mode, format!("w\0{path}\0").as_bytes())?;
        let stream = self.debugger.call(thread, printer.fopen, [mode + 2, mode])?;
        anyhow::ensure!(stream != 0, "the program cannot open {path}");
        let printed = self.debugger.call(thread, printer.print, [shader, stream]);
        self.debugger.call(thread, printer.fclose, [stream, 0])?;
        printed.context("Mesa could not print the shader")?;
        Ok(fs::read(path)?)
    }

    /// Ends the log with the name of each pass that did not return, as after a crash.
    fn name_unfinished_passes(&mut self) -> io::Result<()> {
        for (&thread, frames) in &self.frames {
            if let Some(Frame { call: Call::Pass { pass, shaders, .. }, .. }) = frames.last() {
                for &shader in shaders {
                    self.journal.name_only(address_in(thread, shader), &pass.name)?;
                }
            }
        }
        Ok(())
    }
}
