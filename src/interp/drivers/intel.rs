//! ANV, iris and crocus.

use super::driver::{Driver, Scope::*, change};
use super::rows::{Addressing, Meaning};
use crate::interp::world::{Memory, SystemValue};
use crate::ir::IntrinsicOp::{self, *};

const INDICES: &[&str] = &["VARYING_SLOT_PRIMITIVE_INDICES"];

pub(super) const DRIVER: Driver = Driver {
    meaning,
    passes: &[
        change("brw_nir_lower_cs_intrinsics", SystemValues, "it chooses the invocations' order"),
        change("elk_nir_lower_cs_intrinsics", SystemValues, "it chooses the invocations' order"),
        change("brw_nir_lower_storage_image", Everything, "it converts texels in the shader"),
        change("elk_nir_lower_storage_image", Everything, "it converts texels in the shader"),
        change("brw_pack_primitive_indices", Outputs(INDICES), "it packs three into a word"),
        change("anv_nir_lower_multiview", Everything, "it draws each view as an instance"),
        change("anv_nir_lower_resource_intel", Bindings, "it adds each set's offset"),
    ],
    switches: &[],
};

fn meaning(op: IntrinsicOp) -> Option<Meaning> {
    Some(match op {
        ResourceIntel => Meaning::Forward(1),
        LoadSimdWidthIntel => Meaning::System(SystemValue::SimdWidth),
        LoadUrbOutputHandleIntel | LoadUrbInputHandleIntel => Meaning::PerInvocation,
        LoadUboUniformBlockIntel => Meaning::Memory(Addressing::buffer(Memory::Ubo)),
        LoadSsboUniformBlockIntel | LoadSsboIntel | StoreSsboIntel => {
            Meaning::Memory(Addressing::buffer(Memory::Ssbo))
        }
        LoadSharedUniformBlockIntel => Meaning::Memory(Addressing::flat(Memory::Shared)),
        LoadGlobalConstantUniformBlockIntel => Meaning::Memory(Addressing::GLOBAL),
        _ => return None,
    })
}
