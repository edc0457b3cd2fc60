//! What is settled for the snapshots of a step before any of them runs.

mod binding;
mod conventions;
mod generator;
mod group;
mod layout;
mod survey;

pub(crate) use binding::{Binding, VaryingWord};
pub use conventions::Convention;
pub(crate) use conventions::Setup;
pub(crate) use generator::{Generator, TrialInputs};
pub(crate) use group::{Group, subgroup_sizes};
pub(crate) use layout::Layout;
pub(crate) use survey::{reads_uniforms_by_unit, retargets_colours};
