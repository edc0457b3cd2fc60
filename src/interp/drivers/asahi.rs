//! Asahi and Honeykrisp.

use super::collective::Collective;
use super::common::POINT_SIZE;
use super::driver::{Driver, Scope::*, change};
use super::rows::{Addressing, Meaning, OffsetUnit};
use crate::interp::world::Memory;
use crate::ir::IntrinsicOp::{self, *};

pub(super) const DRIVER: Driver = Driver {
    meaning,
    passes: &[
        change("agx_nir_lower_texture", Textures, "it packs sources as the GPU wants them"),
        change("agx_nir_lower_bindings", Bindings, "it numbers textures and images together"),
        change("agx_nir_lower_point_size", Outputs(POINT_SIZE), "it sets the point size"),
        change("agx_nir_lower_cull_distance_vs", NewOutputs, "it hands on cull distances"),
    ],
    switches: &[
        ("clip_z_coeff_agx", 0),
        ("tex_sprite_mask_agx", 0),
        ("fixed_point_size_agx", 0),
        ("depth_never_agx", 0),
    ],
};

fn meaning(op: IntrinsicOp) -> Option<Meaning> {
    Some(match op {
        LoadAgx | LoadConstantAgx | StoreAgx | GlobalAtomicAgx | GlobalAtomicSwapAgx => {
            Meaning::Memory(Addressing {
                unit: OffsetUnit::ShiftedComponents,
                base: OffsetUnit::Ignored,
                ..Addressing::buffer(Memory::Global)
            })
        }
        LoadActiveSubgroupCountAgx => Meaning::Collective(Collective::ActiveCount),
        LoadActiveSubgroupInvocationAgx => Meaning::Collective(Collective::ActiveIndex),
        QuadBallotAgx => Meaning::Collective(Collective::QuadBallot),
        FenceMemToTexAgx | FencePbeToTexAgx | FencePbeToTexPixelAgx => Meaning::Nothing,
        _ => return None,
    })
}
