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
        let parts =
            Vec::from_iter(name.split(['/', '\\']).filter(|part| !["", ".", ".."].contains(part)));
        let within = |folder: Option<&Path>| {
            let tails = (0..parts.len()).map(|start| parts[start..].join("/"));
            Vec::from_iter(tails.filter_map(|tail| Some(folder?.join(tail))))
        };
        let candidates = [within(preferred), vec![name.into()], within(log.parent())];
        // A log is not to be trusted with a name such as that of a pipe, which would never end.
        let path = candidates.concat().into_iter().find(|path| path.is_file())?;
        let lines =
            disk::read(&path).ok()?.lines().map(|line| line.replace('\t', "    ")).collect();
        Some(Self { path, lines })
    }
}
