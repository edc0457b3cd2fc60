//! An interpreter for NIR at every level that a log passes through.
//!
//! A snapshot is decoded once (`decode`, `action`, `rows`, `drivers`, `purposes`) and bound to a
//! world that it shares with the other snapshot (`world`, `binding`). A `machine` then runs batches
//! of trials in lockstep. `docs/bisect.md` says what is modelled.

mod access;
mod action;
mod addresses;
mod alu;
mod binding;
mod bytes;
mod conventions;
mod coverage;
mod cuts;
mod dataflow;
mod decode;
mod drivers;
mod effects;
mod evaluation;
mod excerpt;
mod footprint;
mod fragment;
mod generator;
mod group;
mod harness;
mod initializer;
mod inputs;
mod kernels;
mod layout;
mod linking;
mod machine;
mod memory;
mod names;
mod observations;
mod outcome;
mod pairing;
mod pointers;
mod program;
mod purposes;
mod registers;
mod relocation;
mod resources;
mod rounding;
mod rows;
mod scalar;
mod subgroup;
mod survey;
mod system;
mod texture;
mod trace;
mod world;

pub use conventions::Convention;
pub use evaluation::{Component, Evaluation, Execution, Moment, Output, evaluate};
pub use harness::MAX_STEPS;
pub use inputs::{Inputs, Number};
pub use outcome::Site;

pub(crate) use coverage::Hint;
pub(crate) use dataflow::has_same_data_flow;
pub(crate) use decode::decode;
pub(crate) use drivers::{Scope, designed_change};
pub(crate) use generator::Trial;
pub(crate) use harness::{Harness, Setup};
pub(crate) use outcome::{End, Outcome, Sink};
pub(crate) use program::Program;
pub(crate) use scalar::{Marks, Scalar};
pub(crate) use survey::retargets_colours;
pub(crate) use trace::{Origin, Step, Trace};
pub(crate) use world::{Area, Event, Object, ObjectId, PlaceId};
