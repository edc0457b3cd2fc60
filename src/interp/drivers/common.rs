//! The intrinsics that all drivers share, and the passes that any driver may run to apply the API's
//! state or to suit its GPU.

use super::driver::{Driver, Scope::*, change};
use super::rows::{Addressing, Meaning, OffsetUnit};
use crate::interp::world::Memory;
use crate::ir::IntrinsicOp::{self, *};

pub(super) const POSITION: &[&str] = &["VARYING_SLOT_POS"];
pub(super) const POINT_SIZE: &[&str] = &["VARYING_SLOT_PSIZ"];
pub(super) const DISTANCES: &[&str] = &["VARYING_SLOT_CLIP", "VARYING_SLOT_CULL"];

pub(super) const DRIVER: Driver = Driver {
    meaning,
    passes: &[
        change("nir_lower_drawpixels", Everything, "it draws an image in place of the colour"),
        change("nir_lower_bitmap", Everything, "it discards where a bitmap is clear"),
        change("nir_lower_alpha_test", Everything, "it applies the alpha test"),
        change("nir_lower_blend", Everything, "it applies blending"),
        change("nir_lower_clamp_color_outputs", Everything, "it clamps colours"),
        change("nir_lower_robust_access", Everything, "it clamps accesses to their buffers"),
        change("nir_lower_int_to_float", Everything, "the GPU holds integers as floats"),
        change("nir_lower_bool_to_float", Everything, "the GPU holds booleans as floats"),
        change("nir_lower_readonly_images_to_tex", Everything, "it reads images as textures"),
        change("nir_inline_uniforms", Everything, "it puts in the uniforms' present values"),
        change("nir_lower_point_size", Outputs(POINT_SIZE), "it clamps the point size"),
        change("nir_lower_point_size_mov", Outputs(POINT_SIZE), "it sets the point size"),
        change("nir_lower_clip_halfz", Outputs(POSITION), "it changes the depth range"),
        change("nir_lower_viewport_transform", Outputs(POSITION), "it applies the viewport"),
        change("nir_lower_clip_disable", Outputs(DISTANCES), "it switches clip planes off"),
        change("nir_lower_clip_vs", Outputs(DISTANCES), "it applies clip planes"),
        change("nir_lower_clip_gs", Outputs(DISTANCES), "it applies clip planes"),
        change("gl_nir_zero_initialize_clip_distance", NewOutputs, "it clears clip distances"),
        change("gl_nir_add_point_size", NewOutputs, "it sets the point size"),
        change("nir_lower_fragcolor", NewOutputs, "it sends one colour to every target"),
        change("nir_lower_passthrough_edgeflags", NewOutputs, "it hands on the edge flag"),
        change("nir_lower_tex_shadow", Textures, "it applies the sampler's comparison"),
        change("nir_lower_texcoord_replace", Inputs, "it makes point sprites"),
        change("nir_lower_two_sided_color", Inputs, "it chooses a colour by the face"),
        change("nir_lower_flatshade", Inputs, "it applies flat shading"),
        change("nir_lower_fragcoord_wtrans", SystemValues, "the GPU gives w in place of 1/w"),
        change("nir_lower_single_sampled", SystemValues, "a pixel has one sample"),
        change("st_nir_lower_wpos_ytransform", SystemValues, "it moves the window's origin"),
        change("nir_lower_wpos_ytransform", SystemValues, "it moves the window's origin"),
        change("nir_lower_frag_coord_to_pixel_coord", SystemValues, "it drops the half pixel"),
        change("nir_lower_wpos_center", SystemValues, "it moves the pixel's centre"),
    ],
    switches: &[],
};

fn meaning(op: IntrinsicOp) -> Option<Meaning> {
    let flat = Addressing::flat;
    let buffer = Addressing::buffer;
    Some(Meaning::Memory(match op {
        LoadUniform => flat(Memory::Uniforms).counting(OffsetUnit::Uniforms),
        LoadUbo => buffer(Memory::Ubo),
        LoadUboVec4 => buffer(Memory::Ubo).counting(OffsetUnit::Vec4s),
        LoadSsbo | StoreSsbo | SsboAtomic | SsboAtomicSwap => buffer(Memory::Ssbo),
        LoadShared | StoreShared | SharedAtomic | SharedAtomicSwap => flat(Memory::Shared),
        LoadScratch | StoreScratch => flat(Memory::Scratch),
        LoadTaskPayload | StoreTaskPayload | TaskPayloadAtomic | TaskPayloadAtomicSwap => {
            flat(Memory::Payload)
        }
        LoadPushConstant | LoadKernelInput => flat(Memory::PushConstants),
        LoadConstant => flat(Memory::Constants),
        LoadGlobal | LoadGlobalConstant | StoreGlobal | GlobalAtomic | GlobalAtomicSwap => {
            Addressing::GLOBAL
        }
        LoadGlobal2x32 | StoreGlobal2x32 | GlobalAtomic2x32 | GlobalAtomicSwap2x32 => {
            Addressing::GLOBAL
        }
        LoadGlobalConstantOffset => buffer(Memory::Global),
        LoadGlobalConstantBounded | LoadGlobalBounded => {
            Addressing { bound: Some(2), ..buffer(Memory::Global) }
        }
        _ if op.name().starts_with("atomic_counter") && !op.name().ends_with("_deref") => {
            Addressing { base: OffsetUnit::Ignored, ..flat(Memory::Counters) }
        }
        _ => return None,
    }))
}
