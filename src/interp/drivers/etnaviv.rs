//! Etnaviv.

use super::driver::{Driver, Scope::*, change};

pub(super) const DRIVER: Driver = Driver {
    meaning: |_| None,
    passes: &[
        change("etna_lower_io", Everything, "it swaps red and blue, and adapts system values"),
        change("etna_lower_alu", Everything, "the GPU scales angles, and gives two factors"),
        change("etna_nir_lower_to_source_mods", Everything, "its modifiers are not printed"),
    ],
    switches: &[],
};
