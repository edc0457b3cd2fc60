//! Reads and writes a user's small files.

use crate::text;
use anyhow::{Context, Result, ensure};
use std::fmt::Display;
use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const MAX_FILE: usize = 16 << 20;
pub const MAX_LARGE_FILE: usize = 64 << 20;

pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let bytes = read_start(path, MAX_FILE + 1)?;
    ensure_size(bytes.len(), MAX_FILE, path.display())?;
    Ok(bytes)
}

/// Reads the text of a file that a person wrote.
pub fn read(path: &Path) -> Result<String> {
    decode(&read_bytes(path)?, path)
}

/// Reads a text as `read` does, but with a higher limit if it starts with `header`.
pub fn read_large_if_starts_with(path: &Path, header: &str) -> Result<String> {
    let bytes = read_start(path, MAX_LARGE_FILE + 1)?;
    let limit = if bytes.starts_with(header.as_bytes()) { MAX_LARGE_FILE } else { MAX_FILE };
    ensure_size(bytes.len(), limit, path.display())?;
    decode(&bytes, path)
}

fn read_start(path: &Path, max_length: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(max_length as u64).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    Ok(bytes)
}

pub fn ensure_size(size: usize, limit: usize, name: impl Display) -> Result<()> {
    ensure!(size <= limit, "{name} is larger than the limit of {} MiB", limit >> 20);
    Ok(())
}

fn decode(bytes: &[u8], path: &Path) -> Result<String> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    ensure!(
        text.trim_end().contains('\n') || !text.trim_end().contains('\r'),
        "the lines of {} end in CR alone, which `tr '\\r' '\\n'` mends",
        path.display()
    );
    Ok(text::decode(bytes))
}

/// Expands a leading `~` in a typed path, as a shell would.
pub fn expanded(path: PathBuf) -> PathBuf {
    match (path.strip_prefix("~"), directories::BaseDirs::new()) {
        (Ok(rest), Some(folders)) => folders.home_dir().join(rest),
        _ => path,
    }
}

/// Checks that a file can be saved, so that a command can refuse before it starts on a long job.
pub fn ensure_writable(path: &Path, overwrite: bool) -> Result<()> {
    ensure!(!path.is_dir(), "cannot write {}: it is a folder", path.display());
    ensure_free(path, overwrite)?;
    ensure!(
        path.is_file() || !path.exists(),
        "cannot write {}: it is not a regular file",
        path.display()
    );
    // Only making a file there shows that the folder exists, and lets us write.
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let names_file =
        !path.as_os_str().as_encoded_bytes().ends_with(b"/") && path.file_name().is_some();
    ensure!(names_file, "cannot write `{}`: it names no file", path.display());
    let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    tempfile::tempfile_in(folder).with_context(|| format!("cannot write {}", path.display()))?;
    Ok(())
}

fn ensure_free(path: &Path, overwrite: bool) -> Result<()> {
    ensure!(overwrite || !path.exists(), "{} exists: --force overwrites it", path.display());
    Ok(())
}

/// Opens a file for a log, which is compressed if its name says so. A pipe or a device loses nothing
/// by being written to.
pub fn create(path: &Path, overwrite: bool) -> Result<Box<dyn Write>> {
    let overwrite = overwrite || fs::metadata(path).is_ok_and(|metadata| !metadata.is_file());
    ensure_free(path, overwrite)?;
    let created = if overwrite { File::create(path) } else { File::create_new(path) };
    let file = created.with_context(|| format!("cannot create {}", path.display()))?;
    let format = match path.extension().and_then(|extension| extension.to_str()) {
        Some("zst") => niffler::Format::Zstd,
        Some("gz") => niffler::Format::Gzip,
        Some("xz") => niffler::Format::Lzma,
        _ => niffler::Format::No,
    };
    Ok(niffler::get_writer(Box::new(file), format, niffler::Level::Three)?)
}

/// Replaces a file of nirscope's own, whose folder may not be there yet.
pub fn keep(path: &Path, text: &str) -> Result<()> {
    make_folder_of(path)?;
    save(path, text, true)
}

fn make_folder_of(path: &Path) -> Result<()> {
    let Some(folder) = path.parent() else { return Ok(()) };
    fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))
}

/// Locks a file against other instances until the result is dropped. Waiting for the lock times
/// out, since the instance that holds it may be suspended.
pub fn lock(path: &Path) -> Result<File> {
    const TIMEOUT: Duration = Duration::from_secs(5);
    make_folder_of(path)?;
    let opened = File::options().create(true).append(true).open(path);
    let file = opened.with_context(|| format!("cannot write {}", path.display()))?;
    let start = Instant::now();
    while let Err(TryLockError::WouldBlock) = file.try_lock() {
        ensure!(start.elapsed() < TIMEOUT, "another nirscope holds {}", path.display());
        std::thread::sleep(Duration::from_millis(1));
    }
    Ok(file)
}

pub fn save(path: &Path, text: &str, overwrite: bool) -> Result<()> {
    write(path, text, overwrite).with_context(|| format!("cannot write {}", path.display()))
}

/// Writes beside the file and then renames, so that a full disk spoils nothing.
pub fn write(path: &Path, text: &str, overwrite: bool) -> io::Result<()> {
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let existing = fs::metadata(&path).ok();
    match &existing {
        Some(metadata) if !metadata.is_file() => {
            return Err(io::Error::other("it is not a regular file"));
        }
        Some(_) if !overwrite => return Err(io::ErrorKind::AlreadyExists.into()),
        _ => {}
    }
    let folder = path.parent().unwrap_or(Path::new("."));
    let mut draft = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    if let Some(existing) = existing {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    draft.as_file_mut().write_all(text.as_bytes())?;
    draft.as_file().sync_all()?;
    if overwrite { draft.persist(path) } else { draft.persist_noclobber(path) }?;
    Ok(())
}
