//! Lessons: pages of text, each with a scene for the debugger and perhaps something to find out.
//! A file holds no answers. They come from the passes and the interpreter as it is loaded.

mod format;
mod names;
mod progress;
mod question;
mod scene;
mod task;
mod words;

pub use format::Page;
pub use progress::{Bookmark, Bookmarks};
pub use question::Answer;
pub use scene::Scene;
pub use task::Situation;
pub use words::{Piece, glued, pieces};

use crate::files::disk;
use anyhow::{Context, Result, ensure};
use format::File;
use nirscope_core::samples::LESSONS;
use std::path::Path;

pub struct Lesson {
    /// What its bookmark is kept under.
    pub key: String,
    /// Its place among the built-in lessons, from 0.
    pub number: Option<usize>,
    pub title: String,
    pub pages: Vec<(Page, Scene)>,
}

/// A built-in lesson as a list shows it.
pub struct Listing {
    pub name: &'static str,
    pub title: String,
    pub summary: String,
    pub pages: usize,
}

pub fn listings() -> impl Iterator<Item = Listing> {
    LESSONS.iter().filter_map(|&(name, text)| {
        let File { title, summary, pages, .. } = File::parse(text).ok()?;
        Some(Listing { name, title, summary, pages: pages.len() })
    })
}

impl Lesson {
    /// Finds a built-in lesson by its name or number, or else reads a file.
    pub fn named(name: &str) -> Result<Self> {
        let is_meant = |&(number, (own, _)): &(usize, &(&str, _))| {
            *own == name || name.parse() == Ok(number + 1)
        };
        if let Some((number, _)) = LESSONS.iter().enumerate().find(is_meant) {
            return Self::built_in(number);
        }
        let (path, names) =
            (Path::new(name), Vec::from_iter(LESSONS.iter().map(|(name, _)| *name)));
        ensure!(
            path.exists(),
            "there is no lesson or file `{name}`; the lessons are 1 to {}: {}",
            names.len(),
            names.join(", ")
        );
        let key = path.canonicalize().unwrap_or(path.into()).display().to_string();
        Self::read(&disk::read(path)?, path.parent(), key, None).with_context(|| name.to_owned())
    }

    pub fn built_in(number: usize) -> Result<Self> {
        let (name, text) = LESSONS[number];
        Self::read(text, None, name.into(), Some(number)).with_context(|| format!("lesson {name}"))
    }

    fn read(text: &str, folder: Option<&Path>, key: String, number: Option<usize>) -> Result<Self> {
        let File { title, shaders, pages, .. } = File::parse(text)?;
        let mut stage = scene::Stage::new(shaders, folder);
        let staged = (1..).zip(pages).map(|(number, page)| {
            let scene = page.check().and_then(|()| stage.set(&page));
            Ok((page, scene.with_context(|| format!("page {number}"))?))
        });
        Ok(Self { key, number, title, pages: staged.collect::<Result<_>>()? })
    }
}
