//! Which Mesa printed a dump, as far as its spelling tells.

use super::{Release, Shader};

/// The generations of Mesa whose passes differ in ways that nirscope follows.
///
/// The public `Release` cannot gain a variant without breaking the programs that match on it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(crate) enum Version {
    Mesa23,
    Mesa25,
    /// Mesa 25.3 is spelled like this too.
    Mesa26,
}

impl Shader {
    pub(crate) fn version(&self) -> Version {
        match self.release {
            Release::Mesa23 => Version::Mesa23,
            Release::Mesa25 if self.field("min_subgroup_size").is_some() => Version::Mesa26,
            Release::Mesa25 => Version::Mesa25,
        }
    }
}
