//! The log that the screens show, and the one that it is compared with.

use crate::files::{GARBLED, Input};
use std::path::{Path, PathBuf};

#[derive(Clone)]
pub struct Logs {
    pub input: Input,
    /// The first of two logs.
    pub baseline: Option<Input>,
    /// Where `input` is. A sample or a lesson's shader is nowhere.
    pub path: Option<PathBuf>,
}

impl Logs {
    pub fn built_in(input: Input) -> Self {
        Self { input, baseline: None, path: None }
    }

    pub fn is_sample(&self) -> bool {
        self.path.is_none()
    }

    pub fn inputs(&self) -> impl Iterator<Item = &Input> {
        self.baseline.iter().chain([&self.input])
    }

    pub fn is_read(&self) -> bool {
        self.inputs().all(|input| input.progress().done)
    }

    /// What is wrong with the input as a whole.
    pub fn notices(&self) -> Vec<String> {
        let garbled = self.input.log().is_garbled().then(|| format!("In this log, {GARBLED}"));
        let trouble = self.input.trouble().map(|at| format!("Line {}: {}.", at.line, at.message));
        garbled.into_iter().chain(trouble).collect()
    }
}

pub fn file_name(path: &str) -> &str {
    Path::new(path).file_name().and_then(|name| name.to_str()).unwrap_or(path)
}
