//! Panfrost, PanVK and lima.

use super::{Driver, Scope::*, change};
use crate::interp::rows::Meaning;
use crate::ir::IntrinsicOp::{self, *};

pub(super) const DRIVER: Driver = Driver {
    meaning,
    passes: &[
        change(
            "panfrost_nir_lower_res_indices",
            Bindings,
            "it puts a table's number in each index",
        ),
        change("pan_nir_lower_noperspective_vs", Everything, "it multiplies some varyings by w"),
        change("pan_nir_lower_noperspective_fs", Inputs, "it divides some varyings by w"),
        change("panfrost_nir_remove_fragcolor_stores", Everything, "no target takes the colour"),
    ],
};

fn meaning(op: IntrinsicOp) -> Option<Meaning> {
    matches!(op, LoadCumulativeCoveragePan | LoadRawVertexIdPan).then_some(Meaning::PerInvocation)
}
