//! Remembers how far the learner is in each lesson.

use crate::files::disk;
use anyhow::{Context, Result, ensure};
use directories::ProjectDirs;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;

const VERSION: u32 = 1;

#[derive(Clone, Copy, PartialEq, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Bookmark {
    /// The page to open, counted from 0.
    pub page: usize,
    pub finished: bool,
}

#[derive(Serialize, Deserialize)]
struct File {
    version: u32,
    #[serde(default)]
    lessons: BTreeMap<String, Bookmark>,
}

/// Where the bookmarks are kept. With no place, nothing is.
#[derive(Clone, Default)]
pub struct Bookmarks(pub Option<PathBuf>);

impl Bookmarks {
    pub fn in_data_folder() -> Self {
        Self(
            ProjectDirs::from("", "", "nirscope").map(|dirs| dirs.data_dir().join("progress.yaml")),
        )
    }

    fn read(&self) -> Result<File> {
        let Some(path) = self.0.as_ref().filter(|path| path.exists()) else {
            return Ok(File { version: VERSION, lessons: BTreeMap::new() });
        };
        let file: File = crate::files::yaml::parse(&disk::read(path)?)
            .with_context(|| format!("{} cannot be understood", path.display()))?;
        ensure!(file.version == VERSION, "{} is from another release", path.display());
        Ok(file)
    }

    pub fn get(&self, lesson: &str) -> Option<Bookmark> {
        self.read().ok()?.lessons.remove(lesson)
    }

    /// Reads the file again first, since another nirscope may have written it. One that cannot be
    /// read is left as it is.
    pub fn update(&self, lesson: &str, change: impl FnOnce(&mut Bookmark)) -> Result<()> {
        let (Some(path), mut file) = (&self.0, self.read()?) else { return Ok(()) };
        change(file.lessons.entry(lesson.into()).or_default());
        disk::keep(path, &serde_yaml::to_string(&file)?)
    }
}
