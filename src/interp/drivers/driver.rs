//! The form of a driver's table.

use super::rows::Meaning;
use crate::ir::IntrinsicOp;

pub(super) struct Driver {
    pub meaning: fn(IntrinsicOp) -> Option<Meaning>,
    pub passes: &'static [DesignedChange],
    /// System values that hold the driver's state, and the value with which the code that a pass
    /// adds for that state does nothing.
    pub switches: &'static [(&'static str, u64)],
}

/// A pass that changes what a shader computes on purpose.
#[derive(Clone, Copy)]
pub(crate) struct DesignedChange {
    pub pass: &'static str,
    pub scope: Scope,
    pub purpose: &'static str,
}

/// What a pass changes by design. All else is compared as usual.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Scope {
    /// How system values are read.
    SystemValues,
    Inputs,
    /// The sources or the results of texture instructions.
    Textures,
    /// Which buffer or unit an index means, or where in a buffer the data lies.
    Bindings,
    /// The pass adds outputs, and leaves the old ones alone.
    NewOutputs,
    /// The outputs at these slots, whose names start as given.
    Outputs(&'static [&'static str]),
    Everything,
}

pub(super) const fn change(
    pass: &'static str,
    scope: Scope,
    purpose: &'static str,
) -> DesignedChange {
    DesignedChange { pass, scope, purpose }
}
