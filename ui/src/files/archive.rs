//! Reads a tar archive: one that `INTEL_DEBUG=mda` wrote, or one of logs.
//!
//! Entries are copied one after the other, as `tar -xO` prints them, and lines are counted in that.

use super::scan::Scan;
use super::store::lock;
use nirscope_core::ir::Stage;
use nirscope_core::log::{Identity, Log};
use nirscope_parser::{MAX_SNAPSHOT, Scanner};
use rustc_hash::FxHashMap;
use std::io::{self, Read};

/// How many entries an archive may hold.
const MAX_ENTRIES: usize = 100_000;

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
        let (mut archive, mut owners) = (tar::Archive::new(stream), Owners::default());
        let mut last = String::new();
        for (count, entry) in archive.entries()?.enumerate() {
            self.check_limits(&self.shared.log)?;
            if count >= MAX_ENTRIES {
                return Err(io::Error::other(
                    "the archive has more than the limit of 100,000 entries",
                ));
            }
            // The error would quote whatever bytes stand where a header should be.
            let mut entry = entry.map_err(|_| {
                io::Error::other(format!("the archive breaks off at `{last}`, as after a crash"))
            })?;
            let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            if entry.size() > 0 && entry.header().entry_type().is_file() {
                if file.is_none() && path.ends_with(".mda.tar") {
                    lock(&self.shared.log).begin_file(&path);
                    let outcome = self.read_archive(&mut entry, Some(&path));
                    self.end_file(outcome);
                } else if path.split('/').rev().skip(1).any(|folder| folder.ends_with("mda")) {
                    self.read_dump(entry, &path, &mut owners)?;
                } else {
                    let name = file.map_or(path.clone(), |file| format!("{file}/{path}"));
                    lock(&self.shared.log).begin_file(&name);
                    let outcome = self.read_text(entry);
                    self.end_file(outcome);
                }
            }
            last = path;
        }
        Ok(())
    }

    fn read_dump(
        &mut self,
        entry: tar::Entry<impl Read>,
        path: &str,
        owners: &mut Owners,
    ) -> io::Result<()> {
        let (size, mut bytes) = (entry.size(), Vec::new());
        if size > MAX_SNAPSHOT as u64 {
            return Err(io::Error::other(format!("`{path}` is larger than the limit of 64 MiB")));
        }
        entry.take(size).read_to_end(&mut bytes)?;
        self.shared.store.note(self.offset, &bytes)?;
        let place = self.scanner.skip(&bytes);
        self.offset = place.bytes.end;
        lock(&self.shared.progress).bytes = self.offset;
        let Some(dump) = Dump::of(path) else { return Ok(()) };
        let (own, common) =
            [dump.width(), ""].map(|width| (dump.compile.into(), width.into())).into();
        let mut log = lock(&self.shared.log);
        if dump.object.starts_with("NIR") {
            let new_shader = || log.add_archived_shader(identity(&bytes, &dump));
            let shader = *owners.entry(own).or_insert_with(new_shader);
            log.add_archived(shader, dump.pass(), place);
            owners.entry(common).or_insert(shader);
        } else if let Some(&shader) = owners.get(&own).or(owners.get(&common)) {
            log.add_text(shader, &format!("{}/{}", dump.object, dump.pass()), dump.object, place);
        }
        if (bytes.len() as u64) < size {
            return Err(io::Error::other(format!("the archive ends in the middle of `{path}`")));
        }
        Ok(())
    }
}

/// The stage, hash and name in a dump's header.
fn identity(bytes: &[u8], dump: &Dump) -> Identity {
    let (mut scanner, mut log) = (Scanner::default(), Log::default());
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
