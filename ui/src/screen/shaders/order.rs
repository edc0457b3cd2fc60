//! Which rows the table has, and in what order.

use super::catalog::Entry;
use std::cmp::{Ordering, Reverse};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Row {
    Shader(usize),
    /// A shader, and one of its compiles.
    Variant(usize, usize),
    /// Stands for the driver's own shaders, or heads them.
    Own,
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
enum Key {
    Number(usize),
    Text(String),
    Counts(Reverse<[usize; 3]>),
}

impl Row {
    pub fn shader(self) -> Option<usize> {
        match self {
            Self::Shader(id) | Self::Variant(id, _) => Some(id),
            Self::Own | Self::Home => None,
        }
    }
}

impl Column {
    fn key(self, id: usize, entry: &Entry) -> Key {
        let counts = |counts| Key::Counts(Reverse(counts));
        match self {
            Self::Number => Key::Number(id),
            Self::Stage => Key::Text(entry.stage.name().into()),
            Self::Hash => Key::Text(entry.hash_text()),
            Self::Name => Key::Text(entry.names()),
            Self::Size => counts([entry.size().unwrap_or(0), 0, 0]),
            Self::Change => {
                let change = entry
                    .contrast()
                    .map_or(0, |contrast| contrast.sizes[0].abs_diff(contrast.sizes[1]));
                counts([entry.differs().into(), change, 0])
            }
            Self::Verdict => counts(
                entry
                    .tally
                    .as_ref()
                    .map_or([0; 3], |tally| [tally.findings.len(), tally.suspects, tally.unknown]),
            ),
        }
    }
}

impl Order {
    /// Sorts some shaders. A variant follows its shader, and linked stages stay together unless
    /// they are sorted by what sets them apart. A group stands where its foremost member would.
    pub fn rows(self, entries: &[Entry], mut shaders: Vec<usize>) -> Vec<Row> {
        let keys = Vec::from_iter(
            entries.iter().enumerate().map(|(id, entry)| self.column.key(id, entry)),
        );
        let compare = |a: usize, b: usize| {
            let order = keys[a].cmp(&keys[b]);
            if self.is_reversed { order.reverse() } else { order }.then(a.cmp(&b))
        };
        let family = |id: usize| entries[id].kin.parent.unwrap_or(id);
        let is_split = matches!(self.column, Column::Stage | Column::Hash);
        let group = |id: usize| if is_split { family(id) } else { entries[id].kin.pipeline };
        let leaders = |set: &dyn Fn(usize) -> usize| {
            let mut leaders = vec![None; entries.len()];
            for &id in &shaders {
                let leader = leaders[set(id)].get_or_insert(id);
                if compare(id, *leader) == Ordering::Less {
                    *leader = id;
                }
            }
            Vec::from_iter((0..entries.len()).map(|id| leaders[set(id)].unwrap_or(id)))
        };
        let (groups, families) = (leaders(&group), leaders(&family));
        shaders.sort_by(|&a, &b| {
            compare(groups[a], groups[b]).then(compare(families[a], families[b])).then(a.cmp(&b))
        });
        let mut rows = Vec::new();
        for id in shaders {
            rows.push(Row::Shader(id));
            let variants = entries[id].variants.as_ref().map_or(0, Vec::len);
            rows.extend((0..variants).map(|variant| Row::Variant(id, variant)));
        }
        rows
    }
}
