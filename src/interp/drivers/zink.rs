//! Zink.

use super::{Driver, Scope::*, change};

pub(super) const DRIVER: Driver = Driver {
    meaning: |_| None,
    passes: &[
        change("lower_baseinstance", SystemValues, "Vulkan counts instances from the first"),
        change("lower_basevertex", SystemValues, "Vulkan has a base vertex in every draw"),
    ],
    switches: &[],
};
