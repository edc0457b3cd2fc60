//! The components that a shader reads from outside or leaves behind, by name.
//!
//! However a snapshot spells an access, it ends at a place here. Two snapshots that reach one place
//! get one value, and their outputs are compared place by place.

use super::scalar::Scalar;
use crate::ir::{Base, Id, Table};
use rustc_hash::{FxHashMap, FxHasher};
use smallvec::SmallVec;
use smol_str::SmolStr;
use std::hash::{Hash, Hasher};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, PartialOrd, Ord)]
pub(crate) struct PlaceId(u32);

impl Id for PlaceId {
    fn new(index: usize) -> Self {
        Self(index as u32)
    }

    fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, PartialOrd, Ord)]
pub(crate) enum Area {
    Input,
    System,
    Uniform,
    /// Buffers, images and counters: read from outside, and left behind.
    Memory,
    Output,
    /// Something done rather than stored, such as a discard.
    Event,
}

/// What a place holds.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) struct Kind {
    pub base: Base,
    /// 32 or 64: smaller variables are widened, since passes narrow them.
    pub size: u8,
    /// No declaration gives the type, so it comes from how the value is used.
    pub guessed: bool,
}

impl Kind {
    pub fn declared(base: Base, size: u8) -> Self {
        Self { base, size: size.max(32), guessed: false }
    }

    pub fn guessed(base: Option<Base>) -> Self {
        Self { base: base.unwrap_or(Base::Float), size: 32, guessed: true }
    }
}

/// A vector's name, such as `lights[1].colour` or `ubo1+16`, and one of its lanes.
#[derive(Clone, PartialEq, Eq, Hash, Debug, PartialOrd, Ord)]
pub(crate) struct Name {
    pub vector: SmolStr,
    pub lane: u8,
}

impl Name {
    pub fn new(vector: impl Into<SmolStr>, lane: usize) -> Self {
        Self { vector: vector.into(), lane: lane as u8 }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Place {
    pub area: Area,
    pub name: Name,
    /// What one of the snapshots would call it on its own.
    pub aliases: SmallVec<[Name; 1]>,
    pub kind: Kind,
    /// Its vector has only this lane.
    pub is_scalar: bool,
    /// An initializer gives its value.
    pub fixed: Option<Scalar>,
    /// Of the name, so that a generated value does not depend on the order of first use.
    pub hash: u64,
}

/// Some bits of a place: half of a 64-bit one, or else all.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Cell {
    pub place: PlaceId,
    pub shift: u8,
}

impl From<PlaceId> for Cell {
    fn from(place: PlaceId) -> Self {
        Self { place, shift: 0 }
    }
}

#[derive(Default)]
pub(crate) struct Places {
    pub table: Table<PlaceId, Place>,
    ids: FxHashMap<(Area, Name), PlaceId>,
}

impl Places {
    /// The kind counts only when the place is new.
    pub fn named(&mut self, area: Area, name: Name, kind: Kind) -> PlaceId {
        *self.ids.entry((area, name)).or_insert_with_key(|(_, name)| {
            let (hash, name, aliases) = (hash(name), name.clone(), SmallVec::new());
            self.table.push(Place {
                area,
                name,
                aliases,
                kind,
                is_scalar: false,
                fixed: None,
                hash,
            })
        })
    }

    pub fn scalar(&mut self, area: Area, name: impl Into<SmolStr>, kind: Kind) -> PlaceId {
        let place = self.named(area, Name::new(name, 0), kind);
        self.table[place].is_scalar = true;
        place
    }

    pub fn alias(&mut self, place: PlaceId, alias: Name) {
        let Place { name, aliases, .. } = &mut self.table[place];
        if *name != alias && !aliases.contains(&alias) {
            aliases.push(alias);
        }
    }
}

impl std::ops::Index<PlaceId> for Places {
    type Output = Place;

    fn index(&self, id: PlaceId) -> &Place {
        &self.table[id]
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match b"xyzw".get(usize::from(self.name.lane)) {
            _ if self.is_scalar => f.write_str(&self.name.vector),
            Some(&letter) => write!(f, "{}.{}", self.name.vector, char::from(letter)),
            None => write!(f, "{}[{}]", self.name.vector, self.name.lane),
        }
    }
}

/// Well mixed, and the same on every run.
pub(crate) fn hash(value: impl Hash) -> u64 {
    let mut hasher = FxHasher::default();
    value.hash(&mut hasher);
    fastrand::Rng::with_seed(hasher.finish()).u64(..)
}
