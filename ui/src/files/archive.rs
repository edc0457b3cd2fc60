//! Reads a tar archive: one that `INTEL_DEBUG=mda` wrote, or one of logs.
//!
//! Entries are copied one after the other, as `tar -xO` prints them, and lines are counted in that.
//! Nothing is unpacked: an entry's path is only a name, and a link is passed over.

use super::scan::Scan;
use super::store::lock;
use nirscope_core::ir::Stage;
use nirscope_core::log::{Identity, Log};
use nirscope_parser::{MAX_SNAPSHOT, Scanner};
use rustc_hash::FxHashMap;
use std::cell::Cell;
use std::io::{self, Read};

/// How many entries all archives of an input may hold together.
const MAX_ENTRIES: usize = 1_000_000;

/// How many bytes may lie between the contents of two entries.
const MAX_HEADERS: u64 = 1 << 20;

const MAX_PATH: usize = 1024;

/// How much of the hash that names an archive stands in for a shader's name.
const SHORT_HASH: usize = 8;

/// The path of a dump in an mda archive: `ROOT/STAGE/OBJECT/VERSION`.
struct Dump<'a> {
    /// The path up to the stage, which is one compile.
    compile: &'a str,
    root: &'a str,
    /// Such as `NIR`, `NIR16`, `BRW16` or `ASM16`.
    object: &'a str,
    version: &'a str,
}

/// The shader of each compile and SIMD width. The empty width also stands for the first of any.
type Owners = FxHashMap<(String, String), usize>;

/// A stream that fails once its allowance of bytes has been read.
struct Rationed<'a> {
    stream: &'a mut dyn Read,
    allowance: &'a Cell<u64>,
}

impl Read for Rationed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.allowance.get() == 0 {
            return Err(io::ErrorKind::QuotaExceeded.into());
        }
        let length = self.stream.read(buffer)?;
        self.allowance.set(self.allowance.get().saturating_sub(length as u64));
        Ok(length)
    }
}

impl<'a> Dump<'a> {
    fn of(path: &'a str) -> Option<Self> {
        let (folder, version) = path.rsplit_once('/')?;
        let (compile, object) = folder.rsplit_once('/')?;
        let root = compile.split('/').find(|part| part.ends_with("mda"))?;
        Some(Self { compile, root, object, version })
    }

    fn width(&self) -> &'a str {
        self.object.trim_start_matches(|c: char| !c.is_ascii_digit())
    }

    /// Without the counts in front, which shift when a patch adds a pass.
    fn pass(&self) -> &'a str {
        match self.version.trim_start_matches(|c: char| c.is_ascii_digit() || c == '-') {
            "" => self.version,
            name => name,
        }
    }
}

impl Scan {
    /// `file` is the archive's name in a folder, or in an archive of that folder.
    pub(super) fn read_archive(
        &mut self,
        stream: &mut dyn Read,
        file: Option<&str>,
    ) -> io::Result<()> {
        let allowance = Cell::new(0);
        let mut archive = tar::Archive::new(Rationed { stream, allowance: &allowance });
        let mut entries = archive.entries()?;
        let mut owners = Owners::default();
        let mut last_path = String::new();
        loop {
            // The tar crate reads a long name or an extended header into memory, whatever its size.
            allowance.set(MAX_HEADERS);
            let Some(entry) = entries.next() else { return Ok(()) };
            // The error would quote whatever bytes stand where a header should be.
            let mut entry = entry.map_err(|_| match allowance.get() {
                0 => io::Error::other("an entry's headers are larger than the limit of 1 MiB"),
                _ => io::Error::other(format!(
                    "the archive breaks off at `{last_path}`, as after a crash"
                )),
            })?;
            allowance.set(u64::MAX);
            self.count_entry()?;
            let path = plain_name(&entry.path_bytes())?;
            if entry.size() > 0 && entry.header().entry_type().is_file() {
                self.read_entry(&mut entry, &path, file, &mut owners)?;
            }
            last_path = path;
        }
    }

    fn count_entry(&mut self) -> io::Result<()> {
        self.archive_entries += 1;
        if self.archive_entries > MAX_ENTRIES {
            return Err(io::Error::other(
                "the archives have more than the limit of 1,000,000 entries",
            ));
        }
        self.check_limits(&self.shared.log)
    }

    fn read_entry(
        &mut self,
        entry: &mut tar::Entry<impl Read>,
        path: &str,
        file: Option<&str>,
        owners: &mut Owners,
    ) -> io::Result<()> {
        let is_inner_archive = file.is_none() && path.ends_with(".mda.tar");
        let is_dump = path.split('/').rev().skip(1).any(|folder| folder.ends_with("mda"));
        if is_dump && !is_inner_archive {
            return self.read_dump(entry, path, owners);
        }
        let name = match file {
            Some(file) => format!("{file}/{path}"),
            None => path.to_owned(),
        };
        lock(&self.shared.log).begin_file(&name);
        let outcome = if is_inner_archive {
            self.read_archive(entry, Some(path))
        } else {
            self.read_text(entry)
        };
        self.end_file(outcome);
        Ok(())
    }

    fn read_dump(
        &mut self,
        entry: &mut tar::Entry<impl Read>,
        path: &str,
        owners: &mut Owners,
    ) -> io::Result<()> {
        let size = entry.size();
        if size > MAX_SNAPSHOT as u64 {
            return Err(io::Error::other(format!("`{path}` is larger than the limit of 64 MiB")));
        }
        let mut bytes = Vec::new();
        entry.take(size).read_to_end(&mut bytes)?;
        self.shared.store.note(self.offset, &bytes)?;
        let place = self.scanner.skip(&bytes);
        self.offset = place.bytes.end;
        lock(&self.shared.progress).bytes = self.offset;
        let Some(dump) = Dump::of(path) else { return Ok(()) };
        let of_width = (dump.compile.to_owned(), dump.width().to_owned());
        let of_any_width = (dump.compile.to_owned(), String::new());
        let mut log = lock(&self.shared.log);
        if dump.object.starts_with("NIR") {
            let new_shader = || log.add_archived_shader(identity(&bytes, &dump));
            let shader = *owners.entry(of_width).or_insert_with(new_shader);
            log.add_archived(shader, dump.pass(), place);
            owners.entry(of_any_width).or_insert(shader);
        } else if let Some(&shader) = owners.get(&of_width).or(owners.get(&of_any_width)) {
            log.add_text(shader, &format!("{}/{}", dump.object, dump.pass()), dump.object, place);
        }
        if (bytes.len() as u64) < size {
            return Err(io::Error::other(format!("the archive ends in the middle of `{path}`")));
        }
        Ok(())
    }
}

/// An entry's path as a name within the archive. It loses a leading `/` and any `..`, so that even
/// joined to the archive's own path it names no other file.
fn plain_name(path: &[u8]) -> io::Result<String> {
    if path.len() > MAX_PATH {
        return Err(io::Error::other("an entry's path is longer than the limit of 1,024 bytes"));
    }
    let path = String::from_utf8_lossy(path);
    let parts = path.split('/').filter(|part| !matches!(*part, "" | "." | ".."));
    Ok(Vec::from_iter(parts).join("/"))
}

/// The stage, hash and name in a dump's header.
fn identity(bytes: &[u8], dump: &Dump) -> Identity {
    let mut scanner = Scanner::default();
    let mut log = Log::default();
    scanner.feed(bytes, &mut log);
    scanner.finish(&mut log);
    let shader = log.shaders.first();
    let mut name = match shader.and_then(|shader| shader.name.as_ref()) {
        Some(name) => name.to_string(),
        None => dump.root.chars().take(SHORT_HASH).collect(),
    };
    if !matches!(dump.width(), "" | "0") {
        name += &format!(" SIMD{}", dump.width());
    }
    Identity {
        stage: shader.map_or(Stage::Unknown, |shader| shader.stage),
        hash: shader.and_then(|shader| shader.hash()),
        name: Some(name.into()),
    }
}
