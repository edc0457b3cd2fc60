//! RADV and radeonsi.

use super::collective::{Collective, Permutation};
use super::driver::{Driver, Scope::*, change};
use super::rows::{Addressing, Meaning};
use crate::interp::world::Memory;
use crate::ir::IntrinsicOp::{self, *};

pub(super) const DRIVER: Driver = Driver {
    meaning,
    passes: &[
        change("ac_nir_lower_tex", Textures, "it gives coordinates as the GPU wants them"),
        change("ac_nir_lower_resinfo", Textures, "it reads sizes from descriptors"),
        change("ac_nir_lower_ps_early", Everything, "it applies the framebuffer's state"),
        change("ac_nir_lower_intrinsics_to_args", SystemValues, "it reads the GPU's registers"),
        change("radv_nir_lower_fs_intrinsics", SystemValues, "it applies the sampling state"),
    ],
    switches: &[
        ("cull_any_enabled_amd", 0),
        ("prim_gen_query_enabled_amd", 0),
        ("pipeline_stat_query_enabled_amd", 0),
        ("prim_xfb_query_enabled_amd", 0),
        ("clamp_vertex_color_amd", 0),
        // Every invocation of the subgroup has a vertex and a primitive.
        ("merged_wave_info_amd", 0x1000_4040),
    ],
};

fn meaning(op: IntrinsicOp) -> Option<Meaning> {
    let permutation = |permutation| Meaning::Collective(Collective::Permute(permutation));
    Some(match op {
        LoadVectorArgAmd | LoadGsVertexOffsetAmd => Meaning::PerInvocation,
        LoadGlobalAmd | StoreGlobalAmd | LoadSmemAmd => {
            Meaning::Memory(Addressing::buffer(Memory::Global))
        }
        GlobalAtomicAmd => Meaning::Memory(Addressing { offsets: &[2], ..Addressing::GLOBAL }),
        GlobalAtomicSwapAmd => Meaning::Memory(Addressing { offsets: &[3], ..Addressing::GLOBAL }),
        // The stride is in the descriptor, so each element counts as a buffer of its own.
        LoadBufferAmd | StoreBufferAmd => Meaning::Memory(Addressing {
            resource: &[0, 3],
            offsets: &[1, 2],
            ..Addressing::buffer(Memory::Ssbo)
        }),
        LoadShared2Amd | StoreShared2Amd => Meaning::Memory(Addressing::flat(Memory::Shared)),
        MbcntAmd => Meaning::Collective(Collective::CountBelow),
        IsSubgroupInvocationLtAmd => Meaning::Collective(Collective::IsBelow),
        WriteInvocationAmd => Meaning::Collective(Collective::WriteInvocation),
        QuadSwizzleAmd => permutation(Permutation::QuadSwizzle),
        MaskedSwizzleAmd => permutation(Permutation::MaskedSwizzle),
        LanePermute16Amd => permutation(Permutation::RowSelect),
        Dpp16ShiftAmd => permutation(Permutation::RowShift),
        _ => return None,
    })
}
