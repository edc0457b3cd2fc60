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

/// A mask with a bit for each byte of a word that an access needs.
pub(crate) const ALL_BYTES: u8 = 0xf;
/// The mask of a read that only serves to write the rest of a word back, and so cannot race.
pub(crate) const NO_BYTES: u8 = 0;

/// What a word has for a reader or a writer if it has had none, or more than one.
pub(crate) const NO_LANE: Lane = Lane::MAX;
pub(crate) const SEVERAL_LANES: Lane = Lane::MAX - 1;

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
    /// The operation of the atomic in progress.
    pub atomic: Option<Atomic>,
    /// The result of the atomic in progress depends on the order in which invocations run.
    pub is_atomic_racy: bool,
    /// The access in progress is a reorderable load.
    pub is_reorderable: bool,
    /// How often each unknown effect has run in each lane.
    pub effects: FxHashMap<(ObjectId, Lane), u32>,
    /// The variables of each function. They outlast a batch.
    pub locals: Vec<(FunctionId, ObjectId)>,
    /// The cell that each word of slots or of the default block has resolved to. They outlast a
    /// batch.
    pub cells_by_address: FxHashMap<PlaceKey, Cell>,
}

/// A place that the invocations of a trial share, and who has used it since the last barrier.
#[derive(Clone, Copy)]
pub(crate) struct SharedWord {
    pub value: Option<Scalar>,
    epoch: u32,
    /// The lane that has written each byte.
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
        self.atomic = Some(op);
        self.is_atomic_racy = false;
    }

    /// Tells whether the atomic's result is the same in any order that keeps to lockstep.
    pub fn end_atomic(&mut self) -> bool {
        self.atomic = None;
        !self.is_atomic_racy
    }

    /// Each output or private place that has been written, and where its lanes start in `private`.
    pub fn columns(&self) -> Vec<(PlaceId, usize)> {
        self.columns.iter().map(|(&place, &start)| (place, start)).collect()
    }

    pub fn private_mut(&mut self, start: usize, lane: Lane) -> &mut Option<Scalar> {
        &mut self.private[start + usize::from(lane)]
    }

    #[inline]
    pub fn shared_value(&self, trial: u16, place: PlaceId) -> Option<Scalar> {
        self.shared.get(&(trial, place))?.value
    }

    /// A shared word, of which the accesses from before the last barrier are forgotten.
    pub fn word(&mut self, trial: u16, place: PlaceId) -> &mut SharedWord {
        let fresh = SharedWord {
            value: None,
            epoch: self.epoch,
            writers: [NO_LANE; 4],
            reader: NO_LANE,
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
        (0..4).any(|byte| bytes >> byte & 1 == 1 && ![NO_LANE, lane].contains(&self.writers[byte]))
    }
}
