//! Facts about code, as side tables. Passes, recorded steps and lenses all give reasons from them.

pub(crate) mod address;
mod component;
pub(crate) mod induction;
pub(crate) mod invariance;
pub(crate) mod liveness;
pub(crate) mod loops;
pub(crate) mod placement;
pub(crate) mod purity;

pub(crate) use component::Component;
