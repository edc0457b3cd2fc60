//! What the places hold during a batch, and which invocations have accessed them.

use super::registers::Lane;
use crate::interp::decode::Atomic;
use crate::interp::values::Scalar;
use crate::interp::world::{ObjectId, PlaceId, PlaceKey};
use crate::ir::FunctionId;
use rustc_hash::FxHashMap;

/// The most scalars that invocations may hold, and the most words that they may share.
const MAX_PRIVATE: usize = 1 << 22;

const MAX_SHARED: usize = 1 << 19;

pub(crate) const NOBODY: Lane = Lane::MAX;

pub(crate) const SEVERAL: Lane = Lane::MAX - 1;

/// A place, or the half of a 64-bit one that starts at this bit.
#[derive(Clone, Copy)]
pub(crate) struct Cell {
    pub place: PlaceId,
    pub shift: u8,
}

#[derive(Default)]
pub(crate) struct Storage {
    /// For each place that invocations have to themselves, where its lanes start in `private`.
    pub columns: FxHashMap<PlaceId, usize>,
    pub private: Vec<Option<Scalar>>,
    pub lanes: usize,
    /// By trial and place.
    pub shared: FxHashMap<(u16, PlaceId), SharedWord>,
    /// How many barriers have been passed.
    epoch: u32,
    /// The atomic in progress, and whether its result is settled so far.
    pub atomic: Option<(Atomic, bool)>,
    /// The access in progress is a reorderable load.
    pub is_reorderable: bool,
    /// How often each unknown effect has run in each lane.
    pub effects: FxHashMap<(ObjectId, Lane), u32>,
    /// These two outlast a batch: the variables of each function, and what slots and offsets mean.
    pub locals: Vec<(FunctionId, ObjectId)>,
    pub cells_by_spelling: FxHashMap<PlaceKey, Cell>,
}

/// A place that the invocations of a trial share, and who has used it since the last barrier.
#[derive(Clone, Copy)]
pub(crate) struct SharedWord {
    pub value: Option<Scalar>,
    epoch: u32,
    /// For each byte.
    pub writers: [Lane; 4],
    pub reader: Lane,
    pub last_writer: Lane,
    /// The first atomic, and when it ran.
    pub atomic: Option<(Atomic, u32)>,
}

impl Storage {
    pub fn clear(&mut self, lanes: usize) {
        self.columns.clear();
        self.private.clear();
        self.shared.clear();
        self.effects.clear();
        self.lanes = lanes;
    }

    pub fn is_full(&self) -> bool {
        self.private.len() > MAX_PRIVATE || self.shared.len() > MAX_SHARED
    }

    pub fn pass_barrier(&mut self) {
        self.epoch += 1;
    }

    pub fn begin_atomic(&mut self, op: Atomic) {
        self.atomic = Some((op, true));
    }

    /// Tells whether the atomic's result is the same in any order that keeps to lockstep.
    pub fn end_atomic(&mut self) -> bool {
        self.atomic.take().is_none_or(|(_, is_settled)| is_settled)
    }

    /// Each output or private place that has been written, with its value in each lane.
    pub fn columns(&mut self) -> impl Iterator<Item = (PlaceId, usize)> + use<> {
        Vec::from_iter(self.columns.iter().map(|(&place, &start)| (place, start))).into_iter()
    }

    pub fn held(&mut self, start: usize, lane: Lane) -> &mut Option<Scalar> {
        &mut self.private[start + usize::from(lane)]
    }

    pub fn word(&mut self, trial: u16, place: PlaceId) -> &mut SharedWord {
        let fresh = SharedWord {
            value: None,
            epoch: self.epoch,
            writers: [NOBODY; 4],
            reader: NOBODY,
            last_writer: 0,
            atomic: None,
        };
        let word = self.shared.entry((trial, place)).or_insert(fresh);
        if word.epoch != self.epoch {
            *word = SharedWord { value: word.value, last_writer: word.last_writer, ..fresh };
        }
        word
    }
}

impl SharedWord {
    pub fn has_other_writer(&self, lane: Lane, bytes: u8) -> bool {
        (0..4).any(|byte| bytes >> byte & 1 == 1 && ![NOBODY, lane].contains(&self.writers[byte]))
    }
}
