//! Which rows the table has, and in what order.

use super::catalog::CatalogEntry;
use std::cmp::{Ordering, Reverse};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum TableRow {
    Shader(usize),
    /// A shader, and the index of one of its variants.
    Variant(usize, usize),
    /// Stands for the driver's own shaders, or heads them.
    Internal,
    /// Leads to the lessons and the samples.
    Home,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Column {
    Number,
    Stage,
    Hash,
    Name,
    Size,
    Change,
    Verdict,
}

#[derive(Clone, Copy)]
pub struct Order {
    pub column: Column,
    pub is_reversed: bool,
}

/// Counts sort with the largest first, and texts by the alphabet.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum SortKey {
    Number(usize),
    Text(String),
    Counts(Reverse<[usize; 3]>),
}

impl TableRow {
    pub fn shader(self) -> Option<usize> {
        match self {
            Self::Shader(id) | Self::Variant(id, _) => Some(id),
            Self::Internal | Self::Home => None,
        }
    }
}

impl Column {
    fn key(self, id: usize, entry: &CatalogEntry) -> SortKey {
        let counts = |counts| SortKey::Counts(Reverse(counts));
        match self {
            Self::Number => SortKey::Number(id),
            Self::Stage => SortKey::Text(entry.stage.name().into()),
            Self::Hash => SortKey::Text(entry.hash_text()),
            Self::Name => SortKey::Text(entry.names()),
            Self::Size => counts([entry.size().unwrap_or(0), 0, 0]),
            Self::Change => {
                let [before, after] = entry.contrast().map_or([0, 0], |contrast| contrast.sizes);
                counts([entry.differs().into(), before.abs_diff(after), 0])
            }
            Self::Verdict => match &entry.verdicts {
                Some(verdicts) => {
                    counts([verdicts.findings.len(), verdicts.suspects, verdicts.unknown])
                }
                None => counts([0; 3]),
            },
        }
    }
}

impl Order {
    /// Sorts some shaders into rows. A variant follows its shader. Linked stages stay together,
    /// unless the order is by stage or by hash. A group is placed where its first member would be.
    pub fn rows(self, entries: &[CatalogEntry], mut shaders: Vec<usize>) -> Vec<TableRow> {
        let keys = Vec::from_iter(
            entries.iter().enumerate().map(|(id, entry)| self.column.key(id, entry)),
        );
        let compare = |a: usize, b: usize| {
            let order = keys[a].cmp(&keys[b]);
            let order = if self.is_reversed { order.reverse() } else { order };
            order.then(a.cmp(&b))
        };
        // A family is a shader with its variants, and a group is what stays together.
        let family = |id: usize| entries[id].group.parent.unwrap_or(id);
        let splits_pipelines = matches!(self.column, Column::Stage | Column::Hash);
        let group =
            |id: usize| if splits_pipelines { family(id) } else { entries[id].group.pipeline };
        // For each shader, the member of its set that sorts first.
        let leaders = |set_of: &dyn Fn(usize) -> usize| {
            let mut leaders = vec![None; entries.len()];
            for &id in &shaders {
                let leader = leaders[set_of(id)].get_or_insert(id);
                if compare(id, *leader) == Ordering::Less {
                    *leader = id;
                }
            }
            Vec::from_iter((0..entries.len()).map(|id| leaders[set_of(id)].unwrap_or(id)))
        };
        let group_leaders = leaders(&group);
        let family_leaders = leaders(&family);
        shaders.sort_by(|&a, &b| {
            compare(group_leaders[a], group_leaders[b])
                .then(compare(family_leaders[a], family_leaders[b]))
                .then(a.cmp(&b))
        });
        let mut rows = Vec::new();
        for id in shaders {
            rows.push(TableRow::Shader(id));
            let variants = entries[id].variants.as_ref().map_or(0, Vec::len);
            rows.extend((0..variants).map(|variant| TableRow::Variant(id, variant)));
        }
        rows
    }
}
