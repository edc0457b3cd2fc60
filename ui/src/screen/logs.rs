//! The log that the screens show, and the one that it is compared with.

use super::context::Activity;
use crate::files::{GARBLED, LogFile};
use crate::mesa::Compilation;
use anyhow::Result;
use nirscope_core::interp::Inputs;
use nirscope_core::rules::RuleBook;
use nirscope_core::stepper::Timeline;
use rustc_hash::FxHashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

/// How many stretches of unread NIR are named.
const SHOWN_UNREAD: usize = 3;

#[derive(Clone)]
pub struct Logs {
    pub file: LogFile,
    /// The first of two logs.
    pub baseline: Option<LogFile>,
    /// The path of the log that is shown. A sample or a lesson's shader has none.
    pub path: Option<PathBuf>,
    /// The compile that made the log, if a source was opened.
    pub compilation: Option<Arc<Compilation>>,
    /// The inputs that `--input` gave: one set, or one for each draw of a test.
    pub pinned: Vec<Inputs>,
    /// The folder that `--source` gave.
    pub sources: Option<PathBuf>,
    /// The rules of the tree that `--mesa` or the config gave.
    pub rules: Option<Arc<RuleBook>>,
    /// Each shader's timeline. Its clones share sizes and verdicts, so the screens share results.
    timelines: Arc<Mutex<FxHashMap<usize, Timeline>>>,
}

impl Logs {
    pub fn new(file: LogFile) -> Self {
        Self {
            file,
            baseline: None,
            path: None,
            compilation: None,
            pinned: Vec::new(),
            sources: None,
            rules: None,
            timelines: Arc::default(),
        }
    }

    /// The logs of a later compile, which is compared with this one.
    pub fn followed_by(&self, file: LogFile, compilation: Arc<Compilation>) -> Self {
        let baseline = Some(self.file.renamed("the compile before"));
        Self {
            file,
            baseline,
            compilation: Some(compilation),
            timelines: Arc::default(),
            ..self.clone()
        }
    }

    /// A shader's recorded steps, as far as they have been read.
    pub fn timeline(&self, shader: usize) -> Result<Timeline> {
        let recording = self.file.recording(shader)?;
        let mut timelines = self.timelines.lock().unwrap_or_else(PoisonError::into_inner);
        let timeline = timelines.entry(shader).or_insert_with(|| Timeline::new(recording.clone()));
        if !timeline.recording().shader().has_same_steps(recording.shader()) {
            timeline.grow(recording);
        }
        Ok(timeline.clone().with_rules(self.rules.clone()))
    }

    pub fn is_sample(&self) -> bool {
        self.path.is_none()
    }

    /// The baseline, if there is one, and the log that is shown.
    pub fn files(&self) -> impl Iterator<Item = &LogFile> {
        self.baseline.iter().chain([&self.file])
    }

    pub fn is_read(&self) -> bool {
        self.files().all(|file| file.progress().done)
    }

    /// Whether nirscope itself is still at work on a file, and is not waiting for a pipe.
    pub fn is_reading_files(&self) -> bool {
        self.files().any(|file| !file.is_stdin() && !file.progress().done)
    }

    /// How far a scan that is under way has got.
    pub fn activity(&self) -> Option<Activity> {
        let scan = self.files().map(LogFile::progress).find(|scan| !scan.done)?;
        let fraction = scan.total.map(|total| scan.bytes as f64 / total.max(1) as f64);
        Some(Activity { label: format!("reading {:.1} MB", scan.bytes as f64 / 1e6), fraction })
    }

    /// What is wrong with the log as a whole.
    pub fn notices(&self) -> Vec<String> {
        let mut notices = Vec::new();
        if self.file.log().is_garbled() {
            notices.push(format!("In this log, {GARBLED}"));
        }
        if let Some(diagnostic) = self.file.trouble() {
            notices.push(format!("Line {}: {}.", diagnostic.line, diagnostic.message));
        }
        for (path, unread) in self.file.unread(SHOWN_UNREAD) {
            notices.push(format!("In {}, {unread}.", file_name(&path)));
        }
        if let Some(compilation) = &self.compilation {
            notices.extend(compilation.notices());
        }
        notices
    }
}

pub fn file_name(path: &str) -> &str {
    Path::new(path).file_name().and_then(|name| name.to_str()).unwrap_or(path)
}
