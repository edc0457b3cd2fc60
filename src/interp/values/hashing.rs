//! The hash from which generated values are derived.

use rustc_hash::FxHasher;
use std::hash::{Hash, Hasher};

/// A hash that is well mixed, and the same on every run.
pub(crate) fn hash(value: impl Hash) -> u64 {
    let mut hasher = FxHasher::default();
    value.hash(&mut hasher);
    fastrand::Rng::with_seed(hasher.finish()).u64(..)
}
