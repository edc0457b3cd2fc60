//! Runs two snapshots side by side, or proves them equal without running them.

mod conventions;
mod cuts;
mod dataflow;
mod harness;
mod observations;
mod pairing;
mod relocation;

pub(crate) use dataflow::has_same_data_flow;
pub use harness::MAX_STEPS;
pub(crate) use harness::{Harness, SUBGROUP_SIZE};
