//! The search across a log. Names match at once, and code as it is read.

use super::catalog::CatalogEntry;
use crate::screen::widgets::TextField;
use crate::search::Hit;
use nirscope_core::print::Query;
use rustc_hash::FxHashMap;

const STAGES: [&str; 8] =
    ["vertex", "tess_ctrl", "tess_eval", "geometry", "fragment", "compute", "task", "mesh"];

/// Whether a word is the start of a stage's name, as `frag` is.
fn names_stage(word: &str) -> bool {
    word.len() >= 4 && STAGES.iter().any(|stage| stage.starts_with(word))
}

#[derive(Default)]
pub struct Filter {
    pub field: TextField,
    pub is_typing: bool,
    /// The shaders whose code has been searched.
    searched: FxHashMap<usize, Searched>,
    /// The search that was last cleared.
    previous: String,
}

struct Searched {
    /// Where the shader's last snapshot ended at the time.
    end: u64,
    hit: Option<Hit>,
}

impl Filter {
    pub fn is_empty(&self) -> bool {
        self.field.text().trim().is_empty()
    }

    pub fn edit(&mut self, event: &crossterm::event::Event) {
        let old = self.field.text().to_owned();
        self.field.edit(event);
        if self.field.text() != old {
            self.searched.clear();
        }
    }

    pub fn clear(&mut self) {
        if !self.is_empty() {
            self.previous = self.field.text().into();
        }
        self.field = TextField::default();
        self.is_typing = false;
        self.searched.clear();
    }

    /// Brings the last search back, and returns whether there is one.
    pub fn recall(&mut self) -> bool {
        if self.is_empty() {
            self.field = TextField::new(&self.previous);
        }
        !self.is_empty()
    }

    /// The words of the search, in lower case.
    fn words(&self) -> impl Iterator<Item = String> {
        self.field.text().split_whitespace().map(str::to_ascii_lowercase)
    }

    /// The words that do not name a stage.
    fn terms(&self) -> Vec<String> {
        self.words().filter(|word| !names_stage(word)).collect()
    }

    /// What to look for in code.
    pub fn query(&self) -> Query {
        Query::new(&self.terms().join(" "))
    }

    fn is_of_stage(&self, entry: &CatalogEntry) -> bool {
        self.words()
            .filter(|word| names_stage(word))
            .all(|word| entry.stage.name().starts_with(&word))
    }

    fn matches_row(&self, id: usize, entry: &CatalogEntry) -> bool {
        let row = format!("{} {} {}", entry.stage, entry.hash_text(), entry.names()).to_lowercase();
        self.is_of_stage(entry)
            && self.terms().iter().all(|word| row.contains(word) || word.parse() == Ok(id))
    }

    pub fn hit(&self, id: usize) -> Option<&Hit> {
        self.searched.get(&id)?.hit.as_ref()
    }

    pub fn admits(&self, id: usize, entry: &CatalogEntry) -> bool {
        self.is_empty() || self.hit(id).is_some() || self.matches_row(id, entry)
    }

    /// Whether a shader's code has yet to be searched.
    pub fn has_to_read(&self, id: usize, entry: &CatalogEntry) -> bool {
        self.is_of_stage(entry)
            && !self.admits(id, entry)
            && self.searched.get(&id).is_none_or(|searched| searched.end != entry.end)
    }

    pub fn set_hit(&mut self, id: usize, entry: &CatalogEntry, hit: Option<Hit>) {
        self.searched.insert(id, Searched { end: entry.end, hit });
    }
}
