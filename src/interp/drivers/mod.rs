//! What is known of each family of drivers: its intrinsics, and its passes that change meaning.
//!
//! A driver that is missing here still works. Its intrinsics are then unknown functions and effects.

mod amd;
mod asahi;
mod common;
mod etnaviv;
mod intel;
mod ir3;
mod mali;
mod radeon;
mod v3d;
mod zink;

use super::rows::Meaning;
use crate::ir::IntrinsicOp;

struct Driver {
    meaning: fn(IntrinsicOp) -> Option<Meaning>,
    passes: &'static [DesignedChange],
    /// System values that hold the driver's state, and the value with which the code that a pass
    /// adds for that state does nothing.
    switches: &'static [(&'static str, u64)],
}

/// A pass that changes what a shader computes on purpose.
#[derive(Clone, Copy)]
pub(crate) struct DesignedChange {
    pub pass: &'static str,
    pub scope: Scope,
    pub purpose: &'static str,
}

/// What such a pass changes. All else is compared as usual.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Scope {
    /// How system values are read.
    SystemValues,
    Inputs,
    /// The sources or the results of texture instructions.
    Textures,
    /// Which buffer or unit an index means, or where in a buffer the data lies.
    Bindings,
    /// It adds outputs, and leaves the old ones alone.
    NewOutputs,
    /// The outputs at these slots, whose names start as given.
    Outputs(&'static [&'static str]),
    Everything,
}

const DRIVERS: [Driver; 10] = [
    common::DRIVER,
    amd::DRIVER,
    asahi::DRIVER,
    etnaviv::DRIVER,
    intel::DRIVER,
    ir3::DRIVER,
    mali::DRIVER,
    radeon::DRIVER,
    v3d::DRIVER,
    zink::DRIVER,
];

const fn change(pass: &'static str, scope: Scope, purpose: &'static str) -> DesignedChange {
    DesignedChange { pass, scope, purpose }
}

pub(super) fn meaning(op: IntrinsicOp) -> Option<Meaning> {
    DRIVERS.iter().find_map(|driver| (driver.meaning)(op))
}

pub(super) fn neutral_value(name: &str) -> Option<u64> {
    DRIVERS
        .iter()
        .flat_map(|driver| driver.switches)
        .find(|switch| switch.0 == name)
        .map(|switch| switch.1)
}

pub(crate) fn designed_change(pass: &str) -> Option<DesignedChange> {
    DRIVERS.iter().flat_map(|driver| driver.passes).find(|change| change.pass == pass).copied()
}
