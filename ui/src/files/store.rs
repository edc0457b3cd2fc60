//! Where snapshots are read back from: the file itself, or a decoded copy of a stream.

use lru::LruCache;
use nirscope_core::log::{Diagnostic, Parsed, Problem, Snapshot, Source};
use nirscope_parser::{MAX_SNAPSHOT, parse_at};
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::{env, io};

/// How much text the cached snapshots may come from, and how many there may be. Dense code
/// takes about seven times the size of its text once it is parsed.
const CACHED_BYTES: u64 = 12 << 20;
const CACHED_SNAPSHOTS: usize = 256;

/// The two snapshots of a step and the next one are kept, however large.
const ALWAYS_CACHED: usize = 3;

/// How many of the last bytes scanned are kept to notice that a file has been rewritten.
const TAIL: usize = 512;

pub struct Store {
    backing: Backing,
    cache: Mutex<Cache>,
}

/// Parsed snapshots, by where their bytes are.
type Cache = LruCache<Range<u64>, Slot>;

/// A slot is cached before it is filled, so that two threads never parse the same snapshot.
type Slot = Arc<OnceLock<Parsed>>;

enum Backing {
    Original(File, Mutex<ScannedTail>),
    /// A temporary file that has no name, so nothing can leave it behind.
    Spool(File),
    Memory(Vec<u8>),
}

/// The last bytes that the scan has seen of a file.
#[derive(Clone, Default)]
struct ScannedTail {
    offset: u64,
    bytes: Vec<u8>,
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn is_tar(head: &[u8]) -> bool {
    head.get(257..262) == Some(b"ustar")
}

impl Store {
    fn new(backing: Backing) -> Self {
        Self { backing, cache: Mutex::new(LruCache::unbounded()) }
    }

    /// Gives nothing unless the file is seekable text that needs no decoding.
    pub fn in_place(file: &File) -> io::Result<Option<Self>> {
        let mut head = [0; 8];
        if !file.metadata()?.is_file() || file.read_exact_at(&mut head, 0).is_err() {
            return Ok(None);
        }
        let mut block = [0; 512];
        if file.read_exact_at(&mut block, 0).is_ok() && is_tar(&block) {
            return Ok(None);
        }
        let plain = matches!(niffler::sniff(Box::new(&head[..])), Ok((_, niffler::Format::No)))
            && encoding_rs::Encoding::for_bom(&head).is_none();
        if !plain {
            return Ok(None);
        }
        Ok(Some(Self::new(Backing::Original(file.try_clone()?, Mutex::default()))))
    }

    pub fn spooled() -> io::Result<Self> {
        Ok(Self::new(Backing::Spool(tempfile::tempfile()?)))
    }

    pub fn of_text(text: &str) -> Self {
        Self::new(Backing::Memory(text.into()))
    }

    pub fn size(&self) -> Option<u64> {
        let Backing::Original(file, _) = &self.backing else { return None };
        Some(file.metadata().ok()?.len())
    }

    pub fn is_copy(&self) -> bool {
        matches!(self.backing, Backing::Spool(_))
    }

    /// Whether a file still has the bytes at which the scan last was.
    pub fn is_intact(&self) -> bool {
        let Backing::Original(file, tail) = &self.backing else { return true };
        let tail = lock(tail).clone();
        let mut present = vec![0; tail.bytes.len()];
        file.read_exact_at(&mut present, tail.offset).is_ok() && present == tail.bytes
    }

    /// Takes the next piece of the input before it is scanned.
    pub fn note(&self, offset: u64, chunk: &[u8]) -> io::Result<()> {
        match &self.backing {
            Backing::Original(_, tail) => {
                let start = chunk.len().saturating_sub(TAIL);
                *lock(tail) =
                    ScannedTail { offset: offset + start as u64, bytes: chunk[start..].into() };
            }
            Backing::Spool(file) => file.write_all_at(chunk, offset).map_err(|error| {
                io::Error::other(format!("its copy in {}: {error}", env::temp_dir().display()))
            })?,
            Backing::Memory(_) => {}
        }
        Ok(())
    }

    /// Reads at most a byte more than the parser takes.
    pub fn read(&self, range: Range<u64>) -> io::Result<Vec<u8>> {
        if !self.is_intact() {
            return Err(io::Error::other("the file has changed since it was opened"));
        }
        let mut bytes = vec![0; (range.end - range.start).min(MAX_SNAPSHOT as u64 + 1) as usize];
        match &self.backing {
            Backing::Original(file, _) | Backing::Spool(file) => {
                file.read_exact_at(&mut bytes, range.start)?
            }
            Backing::Memory(text) => {
                io::Read::read_exact(&mut &text[range.start as usize..], &mut bytes)?;
            }
        }
        Ok(bytes)
    }

    /// Makes a snapshot's slot the most recently used, and evicts what no longer fits.
    fn slot(&self, snapshot: &Snapshot) -> Slot {
        let mut cache = lock(&self.cache);
        let slot = cache.get_or_insert(snapshot.bytes.clone(), Slot::default).clone();
        let mut evicted = Vec::new();
        while is_overfull(&cache) {
            evicted.push(cache.pop_lru());
        }
        // Freeing a shader takes long enough to hold up other threads.
        drop(cache);
        drop(evicted);
        slot
    }
}

fn is_overfull(cache: &Cache) -> bool {
    let bytes: u64 = cache.iter().map(|(bytes, _)| bytes.end - bytes.start).sum();
    cache.len() > ALWAYS_CACHED && (cache.len() > CACHED_SNAPSHOTS || bytes > CACHED_BYTES)
}

impl Source for Store {
    fn load(&self, snapshot: &Snapshot) -> Parsed {
        let read = || parse(snapshot, self.read(snapshot.bytes.clone()));
        self.slot(snapshot).get_or_init(read).clone()
    }

    fn text(&self, snapshot: &Snapshot) -> Option<Vec<u8>> {
        self.read(snapshot.bytes.clone()).ok()
    }
}

/// What a snapshot's bytes hold, with the failure to read them as one more diagnostic.
pub fn parse(snapshot: &Snapshot, bytes: io::Result<Vec<u8>>) -> Parsed {
    let mut parsed = parse_at(bytes.as_deref().unwrap_or_default(), snapshot.line);
    let reported = parsed.diagnostics.iter().any(|found| found.problem == Problem::Reported);
    if let Err(error) = bytes {
        parsed.diagnostics =
            vec![Diagnostic::new(Problem::Unreadable, snapshot.line, error.to_string())];
    } else if snapshot.failed_validation && !reported {
        let message = "Mesa's validator rejected this snapshot";
        parsed.diagnostics.insert(0, Diagnostic::new(Problem::Reported, snapshot.line, message));
    }
    parsed
}
