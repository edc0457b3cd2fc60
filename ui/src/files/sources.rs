//! Finds the source file that a log names, which may have been compiled on another machine.

use super::disk;
use std::path::{Path, PathBuf};

pub struct SourceFile {
    pub path: PathBuf,
    pub lines: Vec<String>,
}

impl SourceFile {
    /// Looks in `preferred`, then where the name says, and then beside the log. In a folder, any
    /// tail of the name will do, the longest first.
    pub fn find(name: &str, preferred: Option<&Path>, log: &Path) -> Option<Self> {
        let is_named = |part: &&str| !["", ".", ".."].contains(part);
        let parts = Vec::from_iter(name.split(['/', '\\']).filter(is_named));
        let tails = Vec::from_iter((0..parts.len()).map(|start| parts[start..].join("/")));
        let mut candidates = Vec::new();
        if let Some(folder) = preferred {
            candidates.extend(tails.iter().map(|tail| folder.join(tail)));
        }
        candidates.push(name.into());
        if let Some(folder) = log.parent() {
            candidates.extend(tails.iter().map(|tail| folder.join(tail)));
        }
        // Only a regular file will do: a log could name a pipe, which would never end.
        let path = candidates.into_iter().find(|path| path.is_file())?;
        let lines =
            disk::read(&path).ok()?.lines().map(|line| line.replace('\t', "    ")).collect();
        Some(Self { path, lines })
    }
}
