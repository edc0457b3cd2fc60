//! The search across a log. Names match at once, and code as it is read.

use super::catalog::Entry;
use crate::screen::widgets::Field;
use crate::search::Hit;
use nirscope_core::print::Query;
use rustc_hash::FxHashMap;

const STAGES: [&str; 8] =
    ["vertex", "tess_ctrl", "tess_eval", "geometry", "fragment", "compute", "task", "mesh"];

#[derive(Default)]
pub struct Filter {
    pub field: Field,
    pub is_typing: bool,
    /// The shaders whose code has been searched, each with how far it reached then.
    hits: FxHashMap<usize, (u64, Option<Hit>)>,
    /// The search that was last cleared.
    previous: String,
}

impl Filter {
    pub fn is_empty(&self) -> bool {
        self.field.text().trim().is_empty()
    }

    pub fn edit(&mut self, event: &crossterm::event::Event) {
        let old = self.field.text().to_owned();
        self.field.edit(event);
        if self.field.text() != old {
            self.hits.clear();
        }
    }

    pub fn clear(&mut self) {
        if !self.is_empty() {
            self.previous = self.field.text().into();
        }
        (self.field, self.is_typing) = (Field::default(), false);
        self.hits.clear();
    }

    /// Brings the last search back, and returns whether there is one.
    pub fn recall(&mut self) -> bool {
        if self.is_empty() {
            self.field = Field::new(&self.previous);
        }
        !self.is_empty()
    }

    /// The words that name a stage, as `frag` does, and the others.
    fn words(&self) -> (Vec<String>, Vec<String>) {
        let words = self.field.text().split_whitespace().map(str::to_ascii_lowercase);
        words
            .partition(|word| word.len() >= 4 && STAGES.iter().any(|stage| stage.starts_with(word)))
    }

    /// What to look for in code.
    pub fn query(&self) -> Query {
        Query::new(&self.words().1.join(" "))
    }

    fn is_of_stage(&self, entry: &Entry) -> bool {
        self.words().0.iter().all(|word| entry.stage.name().starts_with(word))
    }

    fn matches_row(&self, id: usize, entry: &Entry) -> bool {
        let row = format!("{} {} {}", entry.stage, entry.hash_text(), entry.names()).to_lowercase();
        self.is_of_stage(entry)
            && self.words().1.iter().all(|word| row.contains(word) || word.parse() == Ok(id))
    }

    pub fn hit(&self, id: usize) -> Option<&Hit> {
        self.hits.get(&id)?.1.as_ref()
    }

    pub fn admits(&self, id: usize, entry: &Entry) -> bool {
        self.is_empty() || self.hit(id).is_some() || self.matches_row(id, entry)
    }

    pub fn has_to_read(&self, id: usize, entry: &Entry) -> bool {
        self.is_of_stage(entry)
            && !self.admits(id, entry)
            && self.hits.get(&id).is_none_or(|(end, _)| *end != entry.end)
    }

    pub fn note(&mut self, id: usize, entry: &Entry, hit: Option<Hit>) {
        self.hits.insert(id, (entry.end, hit));
    }
}
