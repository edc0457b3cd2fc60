//! R300 and R600.

use super::driver::{Driver, Scope::*, change};

pub(super) const DRIVER: Driver = Driver {
    meaning: |_| None,
    passes: &[
        change("r300_transform_fs_trig_input", Everything, "the GPU takes angles in turns"),
        change("r600_nir_lower_cube_to_2darray", Textures, "the GPU samples faces as layers"),
    ],
    switches: &[],
};
