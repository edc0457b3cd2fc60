//! Remembers how far the learner is in each lesson, and each attempt at its exercises.

use crate::files::{disk, yaml};
use anyhow::{Context, Result, ensure};
use directories::ProjectDirs;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;

const VERSION: u32 = 1;

/// An exercise keeps this many of its latest attempts, each cut to this many characters.
const MAX_ATTEMPTS: usize = 50;
const MAX_ATTEMPT_LENGTH: usize = 200;

#[derive(Clone, PartialEq, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Bookmark {
    /// The page to open, counted from 0.
    pub page: usize,
    pub finished: bool,
    pub title: String,
    /// The first release kept none, so a lesson can be finished without them.
    pub exercises: Vec<Exercise>,
}

/// A question or a task.
#[derive(Clone, PartialEq, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Exercise {
    /// The exercise's page, counted from 1.
    pub page: usize,
    pub ask: String,
    pub solved: bool,
    /// How many tries there were, including the one that solved it.
    pub tries: usize,
    pub hints: usize,
    /// What was answered on each try that failed, or why it did.
    pub wrong: Vec<String>,
}

impl Bookmark {
    /// Updates the bookmark to a lesson's current exercises. An exercise that was moved or reworded
    /// keeps its record.
    pub fn enrol(&mut self, title: &str, current: &[Exercise]) {
        let mut earlier = std::mem::take(&mut self.exercises);
        for new in current {
            let is_reworded = |old: &Exercise| {
                old.page == new.page && current.iter().all(|other| other.ask != old.ask)
            };
            let position = earlier.iter().position(|old| old.ask == new.ask);
            let position = position.or_else(|| earlier.iter().position(is_reworded));
            let old = position.map(|index| earlier.remove(index)).unwrap_or_default();
            self.exercises.push(Exercise { page: new.page, ask: new.ask.clone(), ..old });
        }
        self.title = title.into();
    }

    pub fn solved(&self) -> usize {
        self.exercises.iter().filter(|exercise| exercise.solved).count()
    }

    pub fn first_unsolved(&self) -> Option<&Exercise> {
        self.exercises.iter().find(|exercise| !exercise.solved)
    }

    /// Notes a try at the exercise on a page, with what was wrong. Tries after it is solved
    /// do not count.
    pub fn note_try(&mut self, page: usize, wrong: Option<&str>) {
        let Some(exercise) = self.unsolved_on(page) else { return };
        exercise.tries = exercise.tries.saturating_add(1);
        match wrong {
            Some(text) => exercise.wrong.push(text.chars().take(MAX_ATTEMPT_LENGTH).collect()),
            None => exercise.solved = true,
        }
        exercise.wrong.drain(..exercise.wrong.len().saturating_sub(MAX_ATTEMPTS));
        self.finished |= self.first_unsolved().is_none();
    }

    pub fn note_hints(&mut self, page: usize, seen: usize) {
        if let Some(exercise) = self.unsolved_on(page) {
            exercise.hints = exercise.hints.max(seen);
        }
    }

    fn unsolved_on(&mut self, page: usize) -> Option<&mut Exercise> {
        self.exercises.iter_mut().find(|exercise| exercise.page == page && !exercise.solved)
    }
}

#[derive(Serialize, Deserialize)]
struct File {
    version: u32,
    #[serde(default)]
    lessons: BTreeMap<String, Bookmark>,
}

/// The file in which the bookmarks are kept. Without a file, none is kept.
#[derive(Clone, Default)]
pub struct Bookmarks(pub Option<PathBuf>);

impl Bookmarks {
    pub fn in_data_folder() -> Self {
        Self(
            ProjectDirs::from("", "", "nirscope").map(|dirs| dirs.data_dir().join("progress.yaml")),
        )
    }

    /// Reads all bookmarks, by the lesson's name or by its file's path.
    pub fn all(&self) -> Result<BTreeMap<String, Bookmark>> {
        let Some(path) = self.0.as_ref().filter(|path| path.exists()) else {
            return Ok(BTreeMap::new());
        };
        let file: File = yaml::parse(&disk::read(path)?)
            .with_context(|| format!("{} cannot be understood", path.display()))?;
        ensure!(file.version == VERSION, "{} is from another release", path.display());
        Ok(file.lessons)
    }

    /// Changes a bookmark as the file has it now, since another nirscope may have written that, and
    /// gives the result. A file that cannot be read is left as it is.
    pub fn update(
        &self,
        lesson: &str,
        change: impl FnOnce(&mut Bookmark),
    ) -> Result<Option<Bookmark>> {
        let Some(path) = &self.0 else { return Ok(None) };
        let _lock = disk::lock(&path.with_extension("lock"))?;
        let mut lessons = self.all()?;
        change(lessons.entry(lesson.into()).or_default());
        let changed = lessons.get(lesson).cloned();
        disk::keep(path, &serde_yaml::to_string(&File { version: VERSION, lessons })?)?;
        Ok(changed)
    }
}
