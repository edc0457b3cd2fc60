//! Reads and writes a user's small files.

use crate::text;
use anyhow::{Context, Result, ensure};
use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const MAX_TEXT: u64 = 16 << 20;

pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_TEXT + 1).read_to_end(&mut bytes));
    let length = read.with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(length as u64 <= MAX_TEXT, "{} is larger than the limit of 16 MiB", path.display());
    Ok(bytes)
}

/// The text of a file that a person wrote.
pub fn read(path: &Path) -> Result<String> {
    let bytes = read_bytes(path)?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(
        text.trim_end().contains('\n') || !text.trim_end().contains('\r'),
        "the lines of {} end in CR alone, which `tr '\\r' '\\n'` mends",
        path.display()
    );
    Ok(text::decode(&bytes))
}

/// Does for a typed path what a shell would do with its `~`.
pub fn expanded(path: PathBuf) -> PathBuf {
    match (path.strip_prefix("~"), directories::BaseDirs::new()) {
        (Ok(rest), Some(folders)) => folders.home_dir().join(rest),
        _ => path,
    }
}

/// Lets a command refuse before it starts on a long job.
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
    let overwrite = overwrite || fs::metadata(path).is_ok_and(|found| !found.is_file());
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

/// Keeps other instances waiting until the result is dropped. One that has been suspended with the
/// lock is not waited for long.
pub fn lock(path: &Path) -> Result<File> {
    const PATIENCE: Duration = Duration::from_secs(5);
    make_folder_of(path)?;
    let opened = File::options().create(true).append(true).open(path);
    let file = opened.with_context(|| format!("cannot write {}", path.display()))?;
    let start = Instant::now();
    while let Err(TryLockError::WouldBlock) = file.try_lock() {
        ensure!(start.elapsed() < PATIENCE, "another nirscope holds {}", path.display());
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
        Some(found) if !found.is_file() => {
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
