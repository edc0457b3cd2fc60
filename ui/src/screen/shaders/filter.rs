//! The search across a log. Names match at once, and code as it is read.

use super::catalog::Entry;
use crate::screen::widgets::Field;
use crate::search::Hit;
use nirscope_core::print::Query;
use rustc_hash::FxHashMap;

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

    /// What to look for in a shader's code. Its stage's name may stand beside that.
    pub fn query(&self, entry: &Entry) -> Query {
        let words = self.field.text().split_whitespace();
        let words = words.filter(|word| !word.eq_ignore_ascii_case(entry.stage.name()));
        Query::new(&Vec::from_iter(words).join(" "))
    }

    fn matches_row(&self, id: usize, entry: &Entry) -> bool {
        let row = format!("{} {} {}", entry.stage, entry.hash_text(), entry.names()).to_lowercase();
        let text = self.field.text().to_lowercase();
        text.split_whitespace().all(|word| row.contains(word) || word.parse() == Ok(id))
    }

    pub fn hit(&self, id: usize) -> Option<&Hit> {
        self.hits.get(&id)?.1.as_ref()
    }

    pub fn admits(&self, id: usize, entry: &Entry) -> bool {
        self.is_empty() || self.hit(id).is_some() || self.matches_row(id, entry)
    }

    pub fn has_to_read(&self, id: usize, entry: &Entry) -> bool {
        !self.admits(id, entry) && self.hits.get(&id).is_none_or(|(end, _)| *end != entry.end)
    }

    pub fn note(&mut self, id: usize, entry: &Entry, hit: Option<Hit>) {
        self.hits.insert(id, (entry.end, hit));
    }
}
