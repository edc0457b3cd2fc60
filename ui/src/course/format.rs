//! A lesson file as it is written. `docs/lessons.md` describes it.

use super::question::Question;
use super::task::Task;
use super::words;
use crate::files::yaml;
use anyhow::{Result, ensure};
use nirscope_core::stepper::lens::Lens;
use serde::Deserialize;
use std::collections::BTreeMap;

const VERSION: u32 = 1;

/// The most lines that leave room for the code on a screen of 80 by 24.
const MAX_LINES: usize = 9;

/// The most lines of a page that has no shader, and so has the screen to itself.
const MAX_LINES_ALONE: usize = 17;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LessonFile {
    #[serde(rename = "version")]
    _version: u32,
    pub title: String,
    #[serde(default)]
    pub summary: String,
    #[serde(default)]
    pub shaders: BTreeMap<String, String>,
    /// The GLSL behind some of the shaders, by the same names.
    #[serde(default)]
    pub sources: BTreeMap<String, String>,
    pub pages: Vec<Page>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Page {
    pub text: String,
    /// The log to open. By default, the page has the log and the shader of the page before.
    pub(super) open: Option<String>,
    pub(super) shader: Option<usize>,
    #[serde(default)]
    pub(super) no_shader: bool,
    /// Chooses a log's step by where its snapshot starts, which no release can renumber.
    pub(super) line: Option<u32>,
    pub(super) run: Option<String>,
    /// How many of the passes of `run` have been stepped through, if not all.
    pub(super) after: Option<usize>,
    #[serde(default)]
    pub point: Vec<String>,
    #[serde(default, deserialize_with = "super::names::lens")]
    pub lens: Option<Lens>,
    pub picture: Option<PictureName>,
    pub(super) inputs: Option<serde_yaml::Value>,
    #[serde(default)]
    pub bisect: bool,
    pub question: Option<Question>,
    pub task: Option<Task>,
    /// Shown in place of the text once the question or the task is settled.
    #[serde(default)]
    pub then: String,
    #[serde(default)]
    pub hints: Vec<String>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PictureName {
    None,
    Flow,
    Dominators,
    Expression,
    Values,
}

impl LessonFile {
    pub fn parse(text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        #[serde(expecting = "a lesson with `version`, `title` and `pages`")]
        struct Head {
            version: u32,
        }
        // A later format may have keys that this one would only call unknown.
        let Head { version } = yaml::parse(text)?;
        ensure!(version == VERSION, "this release reads only lessons with `version: {VERSION}`");
        let file: Self = yaml::parse(text)?;
        ensure!(!file.pages.is_empty(), "a lesson needs at least one page");
        Ok(file)
    }
}

impl Page {
    /// What the learner is asked to answer or to do.
    pub fn ask(&self) -> Option<&str> {
        let asked = self.question.as_ref().map(|question| &*question.ask);
        asked.or(self.task.as_ref().map(|task| &*task.ask))
    }

    /// Whether the page has any key that is about a shader.
    pub(super) fn needs_shader(&self) -> bool {
        self.shader.is_some()
            || self.line.is_some()
            || self.run.is_some()
            || self.after.is_some()
            || !self.point.is_empty()
            || self.lens.is_some()
            || self.picture.is_some()
            || self.inputs.is_some()
            || self.bisect
            || self.task.is_some()
    }

    pub(super) fn check(&self, has_shader: bool) -> Result<()> {
        ensure!(
            self.question.is_none() || self.task.is_none(),
            "it has both a question and a task"
        );
        ensure!(self.then.is_empty() || self.ask().is_some(), "`then` needs a question or a task");
        ensure!(self.hints.is_empty() || self.ask().is_some(), "`hints` need a question or a task");
        for hint in &self.hints {
            words::height(hint)?;
        }
        let limit = if has_shader { MAX_LINES } else { MAX_LINES_ALONE };
        let answer_line = if self.question.is_some() { 1 } else { 0 };
        let asked = words::height(self.ask().unwrap_or_default())? + answer_line;
        let lines = (words::height(&self.text)? + asked).max(words::height(&self.then)?);
        ensure!(
            lines <= limit,
            "it takes {lines} lines on a screen 80 wide, and {limit} fit: split it in two"
        );
        Ok(())
    }
}
