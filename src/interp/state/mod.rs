//! The data that a run changes, and what it leaves behind.

mod address;
mod cuts;
mod outcome;
mod paths;
mod registers;
mod snapshot;
mod storage;
mod trace;
mod upstream;

pub(crate) use address::{Address, AddressForm};
pub(crate) use cuts::{Cuts, Hook, TapeEntry};
pub(crate) use outcome::{End, Hint, Outcome, Sink};
pub(crate) use paths::{Path, PathId, PathStep, Paths, Pointer};
pub(crate) use registers::{Lane, Registers};
pub(crate) use snapshot::SnapshotState;
pub(crate) use storage::{ALL_BYTES, Cell, NO_BYTES, NO_LANE, SEVERAL_LANES, Storage};
pub(crate) use trace::{
    Dependence, Dependences, MAX_STEP_RESULTS, Trace, TraceStep, TracedComponent,
};
pub(crate) use upstream::{Upstream, VaryingKey};
