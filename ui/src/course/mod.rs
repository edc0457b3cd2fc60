//! Lessons: pages of text, most with a scene for the debugger, and perhaps something to find out.
//! Answers about a shader come from the passes and the interpreter, as the lesson is loaded.

mod catalog;
mod format;
mod names;
mod progress;
mod question;
mod review;
mod scene;
mod submission;
mod task;
mod words;

pub use catalog::{LessonSummary, TRACKS, Track, following};
pub use format::{Page, PictureName};
pub use progress::{Bookmark, Bookmarks, Exercise};
pub use question::{Answer, AnswerKey};
pub use scene::Scene;
pub use submission::Submission;
pub use task::{Check, Situation, Task};
pub use words::{TextSpan, glued, named_lines, pieces, plain};

use crate::files::disk;
use crate::settings::Keymap;
use anyhow::{Context, Result, ensure};
use format::LessonFile;
use nirscope_core::samples::LESSONS;
use std::path::Path;

pub struct Lesson {
    /// The key of the lesson's bookmark: a built-in lesson's name, or a file's path.
    pub key: String,
    /// The title, after the label if the lesson is built in.
    pub title: String,
    pub pages: Vec<Prepared>,
}

/// A page, with all that has been worked out for it.
pub struct Prepared {
    pub page: Page,
    pub scene: Option<Scene>,
    /// Present if the page has a question.
    pub answers: Option<AnswerKey>,
}

impl Lesson {
    /// Finds a built-in lesson by its label, name or number, or else reads a file.
    pub fn named(name: &str) -> Result<Self> {
        if let Some(index) = catalog::find(name) {
            let (key, text) = LESSONS[index];
            let lesson =
                Self::read(text, None, key.into()).with_context(|| format!("lesson {key}"))?;
            return Ok(Self {
                title: format!("{}. {}", catalog::label(key), lesson.title),
                ..lesson
            });
        }
        let path = Path::new(name);
        let names = Vec::from_iter(TRACKS.iter().flat_map(|track| track.lessons).copied());
        ensure!(
            path.exists(),
            "there is no lesson or file `{name}`; the lessons are {}",
            names.join(", ")
        );
        let key = path.canonicalize().unwrap_or(path.into()).display().to_string();
        Self::read(&disk::read(path)?, path.parent(), key).with_context(|| name.to_owned())
    }

    fn read(text: &str, folder: Option<&Path>, key: String) -> Result<Self> {
        let LessonFile { title, shaders, sources, pages, .. } = LessonFile::parse(text)?;
        let mut builder = scene::SceneBuilder::new(shaders, sources, folder);
        let mut prepared = Vec::new();
        for (number, page) in (1..).zip(pages) {
            let page =
                Prepared::new(page, &mut builder).with_context(|| format!("page {number}"))?;
            prepared.push(page);
        }
        Ok(Self { key, title, pages: prepared })
    }

    /// The lesson's questions and tasks, none of them tried.
    pub fn exercises(&self) -> Vec<Exercise> {
        let keys = Keymap::default();
        let asked = |(page, prepared): (usize, &Prepared)| {
            let ask = plain(prepared.page.ask()?, &keys);
            Some(Exercise { page, ask, ..Exercise::default() })
        };
        (1..).zip(&self.pages).filter_map(asked).collect()
    }
}

impl Prepared {
    fn new(page: Page, builder: &mut scene::SceneBuilder) -> Result<Self> {
        let scene = builder.scene_for(&page)?;
        page.check(scene.is_some())?;
        let answers = match &page.question {
            Some(question) => Some(question.answers(scene.as_ref()).context("question")?),
            None => None,
        };
        Ok(Self { page, scene, answers })
    }
}
