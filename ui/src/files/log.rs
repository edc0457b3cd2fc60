//! A file, a folder or a stream with NIR in it: indexed in one scan, and read a snapshot at a time.

use super::scan::{self, Feed, Progress, Shared};
use super::store::{self, Store, lock};
use crate::text;
use anyhow::{Context, Result, bail};
use indicatif::{ProgressBar, ProgressStyle};
use nirscope_core::log::{Diagnostic, Log, LoggedShader, Parsed, Recording, Snapshot, Unread};
use nirscope_core::samples::Sample;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, MutexGuard, PoisonError};
use std::time::Duration;

const NO_NIR: &str = "To capture some, run `nirscope record -o run.log -- PROGRAM`. A shader's source \
    is compiled if its name ends in .vert, .frag, .comp or the like, in .spv or in .shader_test.";

pub const GARBLED: &str = "compiler threads have mixed their output. Intact snapshots can be opened, \
    but their order is unsure. `nirscope record` turns Mesa's threads off, with GALLIUM_THREAD=0 \
    and each driver's own switch.";

/// How many stretches of unread NIR a command names.
const SHOWN_UNREAD: usize = 5;

const STDIN: &str = "stdin";

#[derive(Clone)]
pub struct LogFile {
    name: Arc<str>,
    shared: Arc<Shared>,
    compile: Option<Compile>,
}

/// What is known of a log that nirscope has made by compiling source files.
#[derive(Clone)]
struct Compile {
    /// The arguments that compile them again.
    arguments: Arc<str>,
    given_shader: Option<usize>,
}

impl LogFile {
    /// Starts to index a file, a folder, or stdin for `-`, and returns at once.
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_with(path, |file| Feed::Plain(Box::new(file)))
    }

    /// The same, but what is later appended to a plain file is indexed too.
    pub fn follow(path: &Path) -> Result<Self> {
        Self::open_with(path, Feed::Followed)
    }

    fn open_with(path: &Path, plain: fn(File) -> Feed) -> Result<Self> {
        let name = path.display().to_string();
        if name == "-" {
            return Self::copied(STDIN, Feed::Encoded(Box::new(io::stdin())));
        } else if path.is_dir() {
            return Self::copied(&name, Feed::Folder(path.into()));
        }
        let file = File::open(path).with_context(|| format!("cannot open {name}"))?;
        match Store::in_place(&file).with_context(|| format!("cannot read {name}"))? {
            Some(store) => Ok(Self::start(&name, store, plain(file))),
            None => Self::copied(&name, Feed::Encoded(Box::new(file))),
        }
    }

    /// Text that is already in memory, indexed before this returns.
    pub fn of_text(name: &str, text: &str) -> Self {
        let bytes = io::Cursor::new(text.to_owned());
        let log_file = Self::start(name, Store::of_text(text), Feed::Plain(Box::new(bytes)));
        log_file.wait(|_| ());
        log_file
    }

    /// A log that has no path, indexed before this returns.
    pub fn of_file(name: &str, file: File) -> Result<Self> {
        let log_file = Self::copied(name, Feed::Plain(Box::new(file)))?;
        log_file.wait(|_| ());
        Ok(log_file)
    }

    pub fn compiled_from(self, arguments: String, given_shader: Option<usize>) -> Self {
        Self { compile: Some(Compile { arguments: arguments.into(), given_shader }), ..self }
    }

    pub fn renamed(&self, name: &str) -> Self {
        Self { name: name.into(), ..self.clone() }
    }

    /// What opens it on a command line. A log is taken to be in the current folder.
    pub fn arguments(&self) -> String {
        if let Some(compile) = &self.compile {
            return compile.arguments.to_string();
        }
        text::quoted_path(&Path::new(self.name()).file_name().unwrap_or_default().to_string_lossy())
    }

    /// The shader of the one stage that was compiled, among those that were supplied for it.
    pub fn given_shader(&self) -> Option<usize> {
        self.compile.as_ref()?.given_shader
    }

    /// The shader that is meant if none is named.
    pub fn sole_shader(&self) -> Option<usize> {
        self.given_shader().or_else(|| self.log().sole_shader())
    }

    pub fn of_sample(sample: &Sample) -> Result<Self> {
        let mut text = String::new();
        niffler::get_reader(Box::new(sample.bytes))?.0.read_to_string(&mut text)?;
        Ok(Self::of_text(sample.name, &text))
    }

    fn copied(name: &str, feed: Feed) -> Result<Self> {
        let store = Store::spooled().context("cannot make a temporary file")?;
        Ok(Self::start(name, store, feed))
    }

    fn start(name: &str, store: Store, feed: Feed) -> Self {
        Self { name: name.into(), shared: scan::start(store, feed), compile: None }
    }

    /// Whether more can come only as fast as another program writes it.
    pub fn is_stdin(&self) -> bool {
        self.name() == STDIN
    }

    /// Ends the scan where it is. What has been found stays.
    pub fn stop(&self) {
        self.shared.is_stopped.store(true, Relaxed);
    }

    /// Indexes a whole file, with progress on stderr.
    pub fn index(path: &Path) -> Result<Self> {
        let log_file = Self::open(path)?;
        let style = ProgressStyle::with_template("indexing: {bytes} at {bytes_per_sec}")?;
        let bar = ProgressBar::no_length().with_style(style);
        log_file.wait(|progress| bar.set_position(progress.bytes));
        bar.finish_and_clear();
        log_file.ensure_nir()?;
        if log_file.log().is_garbled() {
            text::remark(format_args!("{}: {GARBLED}", log_file.name()));
        }
        Ok(log_file)
    }

    pub fn remark_on_unread(&self) {
        if let Some(trouble) = self.trouble() {
            text::remark(text::diagnostic(self.name(), &trouble));
        }
        for (file, stretch) in self.unread(SHOWN_UNREAD) {
            text::remark(format_args!("{file}: {stretch}"));
        }
        let more = self.log().unread().len().saturating_sub(SHOWN_UNREAD);
        if more > 0 {
            text::remark(format_args!(
                "{}: `nirscope check` lists {more} more like that",
                self.name()
            ));
        }
    }

    /// The first stretches that look like NIR but were not read, each with the file that has it.
    pub fn unread(&self, most: usize) -> Vec<(String, Unread)> {
        let with_file = |unread: &Unread| (self.path_of(unread.file.as_deref()), unread.clone());
        self.log().unread().iter().take(most).map(with_file).collect()
    }

    /// Fails, with the cause or with advice, if no shader has been found.
    pub fn ensure_nir(&self) -> Result<()> {
        if !self.log().shaders.is_empty() {
            return Ok(());
        } else if let Some(trouble) = self.trouble() {
            bail!("{}:{}: {}", self.name(), trouble.line, trouble.message);
        } else if let Some((file, unread)) = self.unread(1).first() {
            bail!("{file}: {unread}");
        } else if self.progress().bytes == 0 {
            bail!("{} holds no NIR: it is empty. {NO_NIR}", self.name());
        }
        bail!("{} holds no NIR. {NO_NIR}", self.name())
    }

    /// Waits for the end of the scan, with news a few times a second.
    pub fn wait(&self, mut report: impl FnMut(&Progress)) {
        let mut progress = lock(&self.shared.progress);
        while !progress.done {
            let waited = self.shared.finished.wait_timeout(progress, Duration::from_millis(250));
            (progress, _) = waited.unwrap_or_else(PoisonError::into_inner);
            if !progress.done {
                report(&progress);
            }
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The file that a shader's lines are lines of.
    pub fn file_of(&self, shader: &LoggedShader) -> String {
        self.path_of(shader.file())
    }

    fn path_of(&self, file: Option<&str>) -> String {
        match file {
            Some(file) => Path::new(self.name()).join(file).display().to_string(),
            None => self.name().into(),
        }
    }

    /// Whether its one shader is a single snapshot, with no pass besides.
    pub fn is_dump(&self) -> bool {
        self.sole_shader().is_some_and(|only| self.log().shaders[only].steps.len() == 1)
    }

    pub fn progress(&self) -> Progress {
        lock(&self.shared.progress).clone()
    }

    /// Why the end of the input could not be read.
    pub fn trouble(&self) -> Option<Diagnostic> {
        self.progress().trouble
    }

    /// What has been indexed so far. The scan waits while this is held.
    pub fn log(&self) -> MutexGuard<'_, Log> {
        lock(&self.shared.log)
    }

    /// One shader, with the steps that it has so far.
    pub fn recording(&self, id: usize) -> Result<Recording> {
        let log = self.log();
        if id >= log.shaders.len() {
            let last = log.shaders.len().saturating_sub(1);
            bail!("there is no shader {id}: {} has shaders 0 to {last}", self.name());
        }
        Ok(Recording::within(&log, id, self.shared.store.clone()))
    }

    pub fn recordings(&self) -> Vec<Recording> {
        let log = self.log();
        (0..log.shaders.len())
            .map(|id| Recording::within(&log, id, self.shared.store.clone()))
            .collect()
    }

    /// Reads a snapshot that is needed only once, past the cache.
    pub fn parse(&self, snapshot: &Snapshot) -> Parsed {
        store::parse(snapshot, self.raw(snapshot))
    }

    /// A snapshot's own bytes.
    pub fn raw(&self, snapshot: &Snapshot) -> io::Result<Vec<u8>> {
        self.shared.store.read(snapshot.bytes.clone())
    }
}
