//! Panfrost, PanVK and lima.

use super::driver::{Driver, Scope::*, change};
use super::rows::Meaning;
use crate::ir::IntrinsicOp::{self, *};

pub(super) const DRIVER: Driver = Driver {
    meaning,
    passes: &[
        change(
            "panfrost_nir_lower_res_indices",
            Bindings,
            "it puts a table's number in each index",
        ),
        change("panfrost_nir_remove_fragcolor_stores", Everything, "no target takes the colour"),
    ],
    switches: &[("shader_output_pan", u64::MAX), ("noperspective_varyings_pan", 0)],
};

fn meaning(op: IntrinsicOp) -> Option<Meaning> {
    match op {
        LoadCumulativeCoveragePan | LoadRawVertexIdPan => Some(Meaning::PerInvocation),
        _ => None,
    }
}
