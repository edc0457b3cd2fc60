//! Zink.

use super::driver::{Driver, Scope::*, change};

pub(super) const DRIVER: Driver = Driver {
    meaning: |_| None,
    passes: &[
        change("lower_baseinstance", SystemValues, "Vulkan counts instances from the first"),
        change("lower_basevertex", SystemValues, "Vulkan has a base vertex in every draw"),
        change("lower_zs_swizzle_tex", Textures, "it applies a depth texture's swizzle"),
        change("rewrite_bo_access", Bindings, "it counts offsets in components"),
        change("remove_bo_access", Bindings, "it reads buffers as arrays"),
    ],
    switches: &[],
};
