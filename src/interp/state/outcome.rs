//! What one trial left behind, and how far that can be trusted.

use crate::interp::values::Scalar;
use crate::interp::world::{PlaceId, Site};
use rustc_hash::FxHashMap;
use std::fmt;

/// One output component.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, PartialOrd, Ord)]
pub(crate) struct Sink {
    pub invocation: u16,
    /// The emitted vertex that it belongs to.
    pub vertex: Option<u32>,
    pub place: PlaceId,
}

/// How a run ended.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub(crate) enum End {
    #[default]
    Finished,
    /// The run was given up, since its outputs could not have counted.
    Dropped,
    OutOfSteps,
    OutOfMemory,
    /// The run met something that the interpreter cannot do, for this reason.
    Obstacle(String),
}

#[derive(Default)]
pub(crate) struct Outcome {
    pub end: End,
    pub outputs: FxHashMap<Sink, Scalar>,
    /// The invocation that last wrote each word of memory, where there are several.
    pub writers: FxHashMap<PlaceId, u16>,
    /// The inputs that the run read, some more than once.
    pub reads: Vec<PlaceId>,
    /// How many instructions ran, over all invocations.
    pub steps: u32,
    /// How many instructions may run.
    pub limit: u32,
    /// Where the run first branched on an undefined value, or stored out of bounds.
    pub undefined: Option<Site>,
    /// Rounding or a race could have sent the run another way.
    pub has_unstable_control_flow: bool,
    /// The run branched on something that the other snapshot does not read.
    pub is_unpaired: bool,
    /// Two invocations used one word with no barrier between them, and one of them wrote it.
    pub has_raced: bool,
    /// The earlier snapshot's run on the same inputs had no race, so one here is the pass's fault.
    pub must_not_race: bool,
    /// The run went a way that no trial had gone before.
    pub is_new: bool,
    pub hints: Vec<Hint>,
}

impl Outcome {
    /// The invocation that an output came from.
    pub fn writer_of(&self, sink: Sink) -> Option<u16> {
        if !self.outputs.contains_key(&sink) {
            return None;
        }
        Some(self.writers.get(&sink.place).copied().unwrap_or(sink.invocation))
    }

    /// Whether its outputs say anything about what a later snapshot has to do.
    pub fn is_conclusive(&self) -> bool {
        self.end == End::Finished && self.undefined.is_none()
    }
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Finished => "it ran to its end",
            Self::Dropped => "it was given up",
            Self::OutOfSteps => "it did not end within the limit on steps",
            Self::OutOfMemory => "it needs more memory than the interpreter's limit",
            Self::Obstacle(cause) => cause,
        })
    }
}

/// A value for an input that would make two compared values equal.
#[derive(Clone, Copy)]
pub(crate) struct Hint {
    pub place: PlaceId,
    pub bits: u64,
    /// The comparison is for order, so equality is only a border.
    pub is_ordering: bool,
    /// The comparison has only ever gone one way.
    pub is_one_sided: bool,
}
