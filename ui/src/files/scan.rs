//! Indexes an input on a thread of its own, while others read what it has found so far.

use super::store::{Store, is_tar, lock};
use nirscope_core::log::{Diagnostic, Log, Problem};
use nirscope_parser::{MAX_SNAPSHOT, Scanner, SkimmedDump, Skimmer};
use std::fs::File;
use std::io::{self, Read};
use std::panic::resume_unwind;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::Duration;
use walkdir::WalkDir;

/// The most that is read of one input, after decompression.
const MAX_INPUT: u64 = 16 << 30;

/// How much of a stream is copied to disk while no snapshot turns up.
const MAX_GAP: u64 = 256 << 20;

/// These limit the index, which stays in memory. A shader or a pass's name costs far more than a step.
const MAX_STEPS: usize = 4_000_000;
const MAX_NAMES: usize = 250_000;

/// How many files and folders a folder may hold.
const MAX_ENTRIES: usize = 100_000;

/// How many pieces may wait for the scanner.
const READ_AHEAD: usize = 4;

/// How often a file that is followed is looked at.
const FOLLOW_TICK: Duration = Duration::from_millis(200);

/// What the scan and its readers have in common.
pub struct Shared {
    pub store: Arc<Store>,
    pub log: Mutex<Log>,
    pub progress: Mutex<Progress>,
    pub finished: Condvar,
    pub is_stopped: AtomicBool,
}

#[derive(Clone, Default)]
pub struct Progress {
    pub bytes: u64,
    /// Unknown for a stream, a folder or a compressed file.
    pub total: Option<u64>,
    /// The end has been reached. A file that is followed can still grow.
    pub done: bool,
    /// Why something could not be read to its end.
    pub(super) trouble: Option<Diagnostic>,
}

/// Where the bytes come from.
pub enum Feed {
    /// Text that needs no decoding.
    Plain(Box<dyn Read + Send>),
    /// The same from a file, which is watched for more once it has been read.
    Followed(File),
    /// Bytes that may be compressed, an archive, or in UTF-16.
    Encoded(Box<dyn Read + Send>),
    Folder(PathBuf),
}

struct ReadBuffer(Vec<u8>);

impl ReadBuffer {
    const SIZE: usize = 512 << 10;
    const PAGE: usize = 4096;

    fn new() -> Self {
        Self(vec![0; Self::SIZE + Self::PAGE])
    }

    /// `malloc` starts a large buffer 16 bytes into a page, where AMD's Zen 3 fills it five times slower.
    fn bytes(&mut self) -> &mut [u8] {
        let start = self.0.as_ptr().align_offset(Self::PAGE);
        &mut self.0[start..start + Self::SIZE]
    }
}

/// The result of one read.
struct Piece {
    buffer: ReadBuffer,
    length: usize,
    /// The whole dumps in it, if the reading thread has had the time to skim it.
    dumps: Option<Vec<SkimmedDump>>,
}

/// The buffers that the two threads pass between them.
#[derive(Default)]
struct Buffers {
    spare: Mutex<Vec<ReadBuffer>>,
    /// How many wait for the indexing thread.
    queued: AtomicUsize,
}

pub(super) struct Scan {
    pub shared: Arc<Shared>,
    pub scanner: Scanner,
    buffers: Arc<Buffers>,
    pub offset: u64,
    /// How many entries the archives so far have had.
    pub archive_entries: usize,
}

pub fn start(store: Store, feed: Feed) -> Arc<Shared> {
    let shared = Arc::new(Shared {
        progress: Mutex::new(Progress { total: store.size(), ..Progress::default() }),
        store: Arc::new(store),
        log: Mutex::default(),
        finished: Condvar::new(),
        is_stopped: AtomicBool::new(false),
    });
    let scan = Scan {
        shared: shared.clone(),
        scanner: Scanner::default(),
        buffers: Arc::default(),
        offset: 0,
        archive_entries: 0,
    };
    thread::spawn(move || scan.run(feed));
    shared
}

impl Scan {
    fn run(mut self, feed: Feed) {
        let outcome = match feed {
            Feed::Plain(text) => self.read(text, None),
            Feed::Encoded(stream) => self.read_encoded(stream, None),
            Feed::Folder(folder) => self.read_folder(&folder),
            Feed::Followed(file) => match self.read(&file, None) {
                Ok(()) => return self.follow(&file),
                failure => failure,
            },
        };
        self.end_file(outcome);
        self.announce();
    }

    /// The scan is of no use once its `LogFile` has been dropped.
    fn is_wanted(&self) -> bool {
        Arc::strong_count(&self.shared) > 1
    }

    /// Indexes all that a reader has, into the shared log or else into a private one. This thread
    /// reads the next pieces while another indexes the last.
    fn read(&mut self, reader: impl Read, private: Option<&Mutex<Log>>) -> io::Result<()> {
        let (pieces, receiver) = sync_channel(READ_AHEAD);
        let buffers = self.buffers.clone();
        thread::scope(|scope| {
            let indexer = scope.spawn(move || self.index(receiver, private));
            let read = read_ahead(reader, &buffers, pieces);
            indexer.join().unwrap_or_else(|panic| resume_unwind(panic))?;
            read
        })
    }

    fn index(&mut self, pieces: Receiver<Piece>, private: Option<&Mutex<Log>>) -> io::Result<()> {
        let log = private.unwrap_or(&self.shared.log);
        let mut skimmer = Skimmer::default();
        for Piece { mut buffer, length, dumps } in pieces {
            self.buffers.queued.fetch_sub(1, Relaxed);
            if !self.is_wanted() {
                break;
            }
            let bytes = &buffer.bytes()[..length];
            self.shared.store.note(self.offset, bytes)?;
            let dumps = dumps.unwrap_or_else(|| skimmer.skim(bytes));
            self.scanner.feed_skimmed(bytes, dumps, &mut lock(log));
            self.offset += length as u64;
            if private.is_none() {
                lock(&self.shared.progress).bytes = self.offset;
            }
            lock(&self.buffers.spare).push(buffer);
            self.check_limits(log)?;
        }
        Ok(())
    }

    pub fn check_limits(&self, log: &Mutex<Log>) -> io::Result<()> {
        let size = lock(log).size();
        let limit = if self.shared.is_stopped.load(Relaxed) {
            "reading was stopped"
        } else if self.offset > MAX_INPUT {
            "the input is larger than the limit of 16 GiB"
        } else if self.scanner.unfinished_line() > MAX_SNAPSHOT as u64 {
            "the line is longer than the limit of 4 MiB"
        } else if self.shared.store.is_copy() && self.offset - size.bytes > MAX_GAP {
            "256 MiB have passed without a whole snapshot, which is the limit for a pipe, a folder \
            or a compressed file"
        } else if size.steps > MAX_STEPS {
            "the log has more than the limit of 4,000,000 steps"
        } else if size.names > MAX_NAMES {
            "the log has more than the limit of 250,000 shaders and distinct passes"
        } else {
            return Ok(());
        };
        Err(io::Error::other(limit))
    }

    /// `file` is the stream's name in a folder.
    fn read_encoded(&mut self, stream: impl Read, file: Option<&str>) -> io::Result<()> {
        let mut bytes = decompressed(stream)?;
        let mut head = Vec::new();
        // What was read before an error is indexed all the same.
        let outcome = bytes.by_ref().take(512).read_to_end(&mut head);
        if is_tar(&head) {
            return self.read_archive(&mut head.chain(bytes), file);
        }
        self.read_text(head.chain(bytes))?;
        outcome.map(drop)
    }

    pub fn read_text(&mut self, bytes: impl Read) -> io::Result<()> {
        let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new();
        self.read(decoder.utf8_passthru(true).strip_bom(true).build(bytes), None)
    }

    /// A file that cannot be read does not hide the others.
    fn read_folder(&mut self, folder: &Path) -> io::Result<()> {
        let is_visible = |entry: &walkdir::DirEntry| {
            entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
        };
        let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
        let entries = Vec::from_iter(walk.filter_entry(is_visible).take(MAX_ENTRIES + 1));
        if entries.len() > MAX_ENTRIES {
            return Err(io::Error::other("the folder has more than the limit of 100,000 entries"));
        }
        for entry in entries {
            self.check_limits(&self.shared.log)?;
            let outcome = match entry {
                Ok(entry) if entry.file_type().is_file() => self.read_member(folder, entry.path()),
                Ok(_) => Ok(()),
                Err(error) => Err(io::Error::other(error.to_string())),
            };
            self.end_file(outcome);
        }
        Ok(())
    }

    fn read_member(&mut self, folder: &Path, path: &Path) -> io::Result<()> {
        let name = path.strip_prefix(folder).unwrap_or(path).to_string_lossy();
        lock(&self.shared.log).begin_file(&name);
        let outcome = File::open(path).and_then(|file| self.read_encoded(file, Some(&name)));
        outcome.map_err(|error| io::Error::other(format!("{name}: {error}")))
    }

    /// Nothing says whether a file is complete, so readers get it as if it ended where it now does.
    /// The scan goes on in a copy of the index that has not been told of any end.
    fn follow(mut self, file: &File) {
        let unfinished = Mutex::new(lock(&self.shared.log).clone());
        self.scanner.clone().finish(&mut lock(&self.shared.log));
        self.announce();
        while self.is_wanted() && self.shared.store.is_intact() {
            thread::sleep(FOLLOW_TICK);
            if self.shared.store.size() <= Some(self.offset) || !self.shared.store.is_intact() {
                continue;
            }
            let outcome = self.read(file, Some(&unfinished));
            let mut whole = lock(&unfinished).clone();
            let line = self.scanner.clone().finish(&mut whole);
            *lock(&self.shared.log) = whole;
            if let Err(error) = outcome {
                self.complain(line, error);
                self.announce();
                return;
            }
            self.announce();
        }
    }

    pub fn end_file(&mut self, outcome: io::Result<()>) {
        let scanner = std::mem::replace(&mut self.scanner, Scanner::at(self.offset));
        let line = scanner.finish(&mut lock(&self.shared.log));
        if let Err(error) = outcome {
            self.complain(line, error);
        }
    }

    fn complain(&self, line: u32, error: io::Error) {
        let trouble =
            Diagnostic::new(Problem::CutShort, line, format!("cannot read further: {error}"));
        lock(&self.shared.progress).trouble.get_or_insert(trouble);
    }

    fn announce(&self) {
        let mut progress = lock(&self.shared.progress);
        progress.bytes = self.offset;
        progress.done = true;
        self.shared.finished.notify_all();
    }
}

/// Sends pieces until the reader ends, or until no more are wanted.
fn read_ahead(
    mut reader: impl Read,
    buffers: &Buffers,
    pieces: SyncSender<Piece>,
) -> io::Result<()> {
    let mut skimmer = Skimmer::default();
    loop {
        let spare = lock(&buffers.spare).pop();
        let mut buffer = spare.unwrap_or_else(ReadBuffer::new);
        let length = match reader.read(buffer.bytes()) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            length => length?,
        };
        if length == 0 {
            lock(&buffers.spare).push(buffer);
            return Ok(());
        }
        // Whichever thread has less to do skims the piece, which keeps both busy.
        let is_indexer_busy = buffers.queued.load(Relaxed) > 0;
        let dumps = is_indexer_busy.then(|| skimmer.skim(&buffer.bytes()[..length]));
        buffers.queued.fetch_add(1, Relaxed);
        if pieces.send(Piece { buffer, length, dumps }).is_err() {
            return Ok(());
        }
    }
}

fn decompressed<'a>(stream: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    match niffler::get_reader(Box::new(stream)) {
        Ok((bytes, _)) => Ok(bytes),
        Err(niffler::Error::FileTooShort) => Ok(Box::new(io::empty())),
        Err(error) => Err(io::Error::other(error)),
    }
}
