//! Etnaviv.

use super::{Driver, Scope::*, change};

pub(super) const DRIVER: Driver = Driver {
    meaning: |_| None,
    passes: &[
        change("etna_lower_io", Everything, "it swaps red and blue, and scales angles"),
        change("etna_nir_lower_to_source_mods", Everything, "its modifiers are not printed"),
    ],
    switches: &[],
};
