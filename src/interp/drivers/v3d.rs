//! V3D, V3DV and VC4.

use super::driver::{Driver, Scope::*, change};

pub(super) const DRIVER: Driver = Driver {
    meaning: |_| None,
    passes: &[
        change("v3d_nir_lower_io", Everything, "it applies the viewport and the formats"),
        change("vc4_nir_lower_io", Everything, "it applies the viewport and the formats"),
        change("vc4_nir_lower_blend", Everything, "it applies blending"),
        change("v3d_nir_lower_logic_ops", Everything, "it applies a logic operation"),
        change("v3d_nir_lower_image_load_store", Everything, "it converts texels in the shader"),
        change("v3d_nir_lower_txf_ms", Textures, "it reads samples as a larger texture"),
        change("v3d_nir_lower_uniform_offset_to_bytes", Bindings, "it counts offsets in bytes"),
    ],
    switches: &[],
};
