//! The tapes on which the earlier snapshot records at cut points, for the later one to play back.

use super::address::Address;
use super::registers::Lane;
use crate::interp::decode::{OperationId, Register};
use crate::interp::values::Scalar;
use crate::interp::world::PlaceId;
use crate::print::Side;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// What one operation does for a cut. Tapes are numbered, and both sides use the same one.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) enum Hook {
    /// The register's value goes onto the tape, or comes off it.
    Value(Register, usize),
    /// The earlier snapshot takes the constant that the later one has in its place.
    Constant(Register, u64),
    /// The address or the resources of an access go onto the tape, or come off it.
    Target(usize),
}

#[derive(Clone, Copy)]
pub(crate) enum TapeEntry {
    Value(Scalar),
    Address(Address, Scalar),
    Resource(Option<PlaceId>, Scalar),
}

#[derive(Default)]
struct Tape {
    entries: Vec<TapeEntry>,
    /// How many entries the later snapshot has asked for.
    played: usize,
}

#[derive(Default)]
pub(crate) struct Cuts {
    pub hooks: [FxHashMap<OperationId, SmallVec<[Hook; 2]>>; 2],
    /// By the tape's number, and by lane.
    tapes: FxHashMap<(usize, Lane), Tape>,
    /// What each address of the later snapshot has stood for first, by trial.
    pub meanings: FxHashMap<(usize, Address), Address>,
    /// The current access goes where the earlier snapshot's went.
    pub is_redirected: bool,
}

impl Cuts {
    pub fn erase(&mut self) {
        self.tapes.clear();
        self.meanings.clear();
    }

    /// Records the earlier snapshot's entry, or gives the later snapshot the next one in place of
    /// its own. The last entry repeats, since a value that was computed once may be asked for in
    /// each iteration of a loop.
    pub fn exchange(
        &mut self,
        side: Side,
        tape: usize,
        lane: Lane,
        entry: TapeEntry,
    ) -> Option<TapeEntry> {
        let Tape { entries, played } = self.tapes.entry((tape, lane)).or_default();
        if side == Side::Before {
            entries.push(entry);
            return Some(entry);
        }
        *played += 1;
        entries.get(*played - 1).or(entries.last()).copied()
    }
}
