//! What is known of each family of drivers: its intrinsics, and its passes that change meaning.
//!
//! A driver that is missing here still works. Its intrinsics are then unknown functions and
//! effects.

mod amd;
mod asahi;
mod collective;
mod common;
mod driver;
mod etnaviv;
mod intel;
mod ir3;
mod mali;
mod radeon;
mod rows;
mod v3d;
mod zink;

pub(crate) use collective::{Collective, Permutation};
pub(crate) use driver::Scope;
pub(crate) use rows::{Addressing, Meaning, OffsetUnit};

use crate::ir::IntrinsicOp;
use driver::{DesignedChange, Driver};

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

pub(crate) fn intrinsic_meaning(op: IntrinsicOp) -> Option<Meaning> {
    DRIVERS.iter().find_map(|driver| (driver.meaning)(op))
}

/// The value of a driver's switch with which the code that tests it does nothing.
pub(crate) fn neutral_value(name: &str) -> Option<u64> {
    let mut switches = DRIVERS.iter().flat_map(|driver| driver.switches);
    let &(_, value) = switches.find(|&&(switch, _)| switch == name)?;
    Some(value)
}

pub(crate) fn designed_change(pass: &str) -> Option<DesignedChange> {
    DRIVERS.iter().flat_map(|driver| driver.passes).find(|change| change.pass == pass).copied()
}
