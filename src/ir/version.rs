//! Which Mesa printed a dump, as far as its spelling tells.

/// Which of the two generations of Mesa's passes a dump's spelling points to.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum Release {
    #[default]
    Mesa23,
    Mesa25,
}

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
