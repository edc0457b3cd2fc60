//! An input file: indexed in one streaming scan on its own thread, then read a snapshot at a time.

use super::store::{Store, lock};
use crate::text;
use anyhow::{Context, Result, bail, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use nirscope_core::log::{Diagnostic, Log, Problem, Recording, Snapshot};
use nirscope_core::samples::Sample;
use nirscope_parser::{MAX_SNAPSHOT, Scanner};
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

const NO_NIR: &str = "To capture some, run `nirscope record -o run.log -- PROGRAM` with a debug \
    build of Mesa. A release build can print final shaders: set MESA_SHADER_CACHE_DISABLE=true and \
    ST_DEBUG=nir, and save stderr.";

pub const GARBLED: &str = "compiler threads have mixed their output. Intact snapshots can be opened, \
    but their order is unsure. `nirscope record` turns Mesa's threads off, with GALLIUM_THREAD=0 \
    and each driver's own switch.";

/// The most that is read of one input, after decompression.
const MAX_INPUT: u64 = 16 << 30;

/// How much of a stream is copied to disk while no snapshot turns up.
const MAX_GAP: u64 = 256 << 20;

/// The index stays in memory. A name costs far more than a step.
const MAX_STEPS: usize = 4_000_000;
const MAX_NAMES: usize = 250_000;

#[derive(Clone)]
pub struct Input(Arc<Shared>);

struct Shared {
    name: String,
    store: Arc<Store>,
    log: Mutex<Log>,
    progress: Mutex<Progress>,
    finished: Condvar,
}

#[derive(Clone, Default)]
pub struct Progress {
    pub bytes: u64,
    /// Unknown for a stream or a compressed file.
    pub total: Option<u64>,
    pub done: bool,
    /// Why the scan stopped before the end.
    trouble: Option<Diagnostic>,
}

/// `malloc` starts a large buffer 16 bytes into a page, where AMD's Zen 3 fills it five times slower.
#[repr(align(4096))]
struct ReadBuffer([u8; 256 << 10]);

impl Input {
    /// Starts to index a file, or stdin for `-`, and returns at once.
    pub fn open(path: &Path) -> Result<Self> {
        if path == Path::new("-") {
            return Self::of_stream("stdin", io::stdin());
        }
        let name = path.display().to_string();
        ensure!(!path.is_dir(), "{name} is a folder, not a file");
        let file = File::open(path).with_context(|| format!("cannot open {name}"))?;
        match Store::in_place(&file).with_context(|| format!("cannot read {name}"))? {
            Some(store) => Ok(Self::start(name, store, move || Ok(Box::new(file)))),
            None => Self::of_stream(&name, file),
        }
    }

    /// Text that is already in memory, indexed before this returns.
    pub fn of_text(name: &str, text: &str) -> Self {
        let bytes = io::Cursor::new(text.to_owned());
        let input = Self::start(name.into(), Store::of_text(text), move || Ok(Box::new(bytes)));
        input.wait(|_| ());
        input
    }

    pub fn of_sample(sample: &Sample) -> Result<Self> {
        let mut text = String::new();
        niffler::get_reader(Box::new(sample.bytes))?.0.read_to_string(&mut text)?;
        Ok(Self::of_text(sample.name, &text))
    }

    fn of_stream(name: &str, stream: impl Read + Send + 'static) -> Result<Self> {
        let store = Store::spooled().context("cannot make a temporary file")?;
        Ok(Self::start(name.into(), store, move || decoded(stream)))
    }

    fn start(
        name: String,
        store: Store,
        reader: impl FnOnce() -> io::Result<Box<dyn Read>> + Send + 'static,
    ) -> Self {
        let shared = Arc::new(Shared {
            name,
            progress: Mutex::new(Progress { total: store.size(), ..Progress::default() }),
            store: Arc::new(store),
            log: Mutex::default(),
            finished: Condvar::new(),
        });
        let input = Self(shared.clone());
        std::thread::spawn(move || {
            let mut scanner = Scanner::default();
            let outcome = reader().and_then(|reader| shared.scan(reader, &mut scanner));
            let line = scanner.finish(&mut lock(&shared.log));
            let mut progress = lock(&shared.progress);
            progress.done = true;
            progress.trouble = outcome.err().map(|error| {
                Diagnostic::new(Problem::CutShort, line, format!("cannot read further: {error}"))
            });
            shared.finished.notify_all();
        });
        input
    }

    /// Indexes a whole file for a command, with progress and remarks on stderr.
    pub fn read(path: &Path) -> Result<Self> {
        let input = Self::open(path)?;
        let style = ProgressStyle::with_template("indexing: {bytes} at {bytes_per_sec}")?;
        let bar = ProgressBar::no_length().with_style(style);
        input.wait(|progress| bar.set_position(progress.bytes));
        bar.finish_and_clear();
        input.ensure_nir()?;
        if let Some(trouble) = input.trouble() {
            text::remark(text::diagnostic(input.name(), &trouble));
        }
        if input.log().is_garbled() {
            text::remark(format_args!("{}: {GARBLED}", input.name()));
        }
        Ok(input)
    }

    /// Fails, with the cause or with advice, if no shader has been found.
    pub fn ensure_nir(&self) -> Result<()> {
        match self.trouble() {
            _ if !self.log().shaders.is_empty() => Ok(()),
            Some(trouble) => bail!("{}:{}: {}", self.name(), trouble.line, trouble.message),
            None => bail!("{} holds no NIR. {NO_NIR}", self.name()),
        }
    }

    /// Waits for the end of the scan, with news a few times a second.
    pub fn wait(&self, mut report: impl FnMut(&Progress)) {
        let mut progress = lock(&self.0.progress);
        while !progress.done {
            let waited = self.0.finished.wait_timeout(progress, Duration::from_millis(250));
            (progress, _) = waited.unwrap_or_else(PoisonError::into_inner);
            if !progress.done {
                report(&progress);
            }
        }
    }

    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub fn progress(&self) -> Progress {
        lock(&self.0.progress).clone()
    }

    /// Why the end of the input could not be read.
    pub fn trouble(&self) -> Option<Diagnostic> {
        self.progress().trouble
    }

    /// What has been indexed so far. The scan waits while this is held.
    pub fn log(&self) -> MutexGuard<'_, Log> {
        lock(&self.0.log)
    }

    /// One shader, with the steps that it has so far.
    pub fn recording(&self, id: usize) -> Result<Recording> {
        let log = self.log();
        if id >= log.shaders.len() {
            let last = log.shaders.len().saturating_sub(1);
            bail!("there is no shader {id}: {} has shaders 0 to {last}", self.name());
        }
        Ok(Recording::within(&log, id, self.0.store.clone()))
    }

    pub fn recordings(&self) -> Vec<Recording> {
        let log = self.log();
        (0..log.shaders.len()).map(|id| Recording::within(&log, id, self.0.store.clone())).collect()
    }

    /// A snapshot's own bytes.
    pub fn raw(&self, snapshot: &Snapshot) -> io::Result<Vec<u8>> {
        self.0.store.read(snapshot.bytes.clone())
    }
}

impl Shared {
    fn scan(self: &Arc<Self>, mut reader: impl Read, scanner: &mut Scanner) -> io::Result<()> {
        let (mut buffer, mut offset) = (Box::new(ReadBuffer([0; _])), 0);
        let is_stream = self.store.size().is_none();
        // The scan is of no use once its `Input` has been dropped.
        while Arc::strong_count(self) > 1 {
            let chunk = match reader.read(&mut buffer.0) {
                Ok(0) => break,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                length => &buffer.0[..length?],
            };
            self.store.note(offset, chunk)?;
            let size = {
                let mut log = lock(&self.log);
                scanner.feed(chunk, &mut log);
                log.size()
            };
            offset += chunk.len() as u64;
            lock(&self.progress).bytes = offset;
            let limits = [
                (offset > MAX_INPUT, "the input is larger than the limit of 16 GiB"),
                (
                    scanner.unfinished_line() > MAX_SNAPSHOT as u64,
                    "the line is longer than the limit of 4 MiB",
                ),
                (
                    is_stream && offset - size.bytes > MAX_GAP,
                    "256 MiB have passed without a whole snapshot, which is the limit for a pipe \
                    or a compressed file",
                ),
                (size.steps > MAX_STEPS, "the log has more than the limit of 4,000,000 steps"),
                (
                    size.names > MAX_NAMES,
                    "the log has more than the limit of 250,000 shaders and distinct passes",
                ),
            ];
            if let Some((_, limit)) = limits.into_iter().find(|(is_passed, _)| *is_passed) {
                return Err(io::Error::other(limit));
            }
        }
        Ok(())
    }
}

fn decoded(stream: impl Read + 'static) -> io::Result<Box<dyn Read>> {
    let bytes: Box<dyn Read> = match niffler::get_reader(Box::new(stream)) {
        Ok((bytes, _)) => bytes,
        Err(niffler::Error::FileTooShort) => Box::new(io::empty()),
        Err(error) => return Err(io::Error::other(error)),
    };
    let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new();
    Ok(Box::new(decoder.utf8_passthru(true).strip_bom(true).build(bytes)))
}
