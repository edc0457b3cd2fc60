//! An interpreter for NIR at every level that a log passes through. `docs/bisect.md` says what is
//! modelled.
//!
//! The modules are layers, and each uses only those above it here:
//!
//! - `values`: scalars that may be undefined or inexact, and arithmetic on them.
//! - `world`: the places outside a shader that it can read or write, their names, and given inputs.
//! - `drivers`: tables of what intrinsics do, and of the passes that change meaning by design.
//! - `decode`: turns a snapshot into a program of registers and operations.
//! - `setup`: what is settled before a run, such as which variable is which place.
//! - `state`: the data that a run changes, and its outcome and trace.
//! - `machine`: runs one program on a batch of trials, with all invocations in lockstep.
//! - `compare`: runs two snapshots on one world, or proves them equal by their data flow.
//! - `evaluation`: one run as a user sees it.
//!
//! A *trial* is one run on one set of inputs, and may take several invocations. A *lane* is one
//! invocation of one trial. A *place* holds one scalar of the world.

mod compare;
mod decode;
mod drivers;
mod evaluation;
mod machine;
mod setup;
mod state;
mod values;
mod world;

pub use compare::MAX_STEPS;
pub use evaluation::{Component, Evaluation, Execution, Moment, Output, evaluate};
pub use setup::Convention;
pub use world::{Inputs, Number, Site};

pub(crate) use compare::{Harness, has_same_data_flow};
pub(crate) use decode::{Program, decode};
pub(crate) use drivers::{Scope, designed_change};
pub(crate) use setup::{Setup, TrialInputs, retargets_colours};
pub(crate) use state::{End, Hint, Outcome, Sink, Trace, TraceStep, TracedComponent};
pub(crate) use values::{Marks, Scalar};
pub(crate) use world::{Area, Event, Object, ObjectId, PlaceId};
