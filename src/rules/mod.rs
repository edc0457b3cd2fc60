//! Algebraic rewrites: read off two snapshots, or found by trying the rules of a Mesa source tree.
//! No rule is kept here.

mod automaton;
mod book;
mod build;
mod condition;
pub(crate) mod engine;
pub(crate) mod inference;
pub(crate) mod matcher;
mod observed;
mod pattern;
mod predicate;
mod rewrite;
mod soundness;
mod term;
mod unfold;

pub use book::Book;
pub(crate) use book::{Rule, RuleSet};
pub(crate) use observed::observe;
pub(crate) use rewrite::Rewrite;
pub use rewrite::Tally;

/// The ends of the names of the passes that are made of rules, but do not say "algebraic".
const OTHER_PASSES: [&str; 14] = [
    "_workarounds",
    "_range_workaround",
    "_lower_fsign",
    "_cleanup_amul",
    "_fuse_lea",
    "_lower_lea",
    "_fuse_selects",
    "ir3_nir_lower_imul",
    "_triops_bitwise",
    "_branch_and_or_not",
    "_boolean_bitwise",
    "_cancel_inot",
    "_reassociate_matrix_mul",
    "r600_sfn_lower_alu",
];

pub fn is_algebraic(pass: &str) -> bool {
    pass.contains("algebraic") || OTHER_PASSES.iter().any(|end| pass.ends_with(end))
}
