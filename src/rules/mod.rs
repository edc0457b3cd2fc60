//! Algebraic rewrites: read off two snapshots, or found by trying the rules of a Mesa source tree.
//! No rule is kept here.

mod automaton;
mod condition;
pub(crate) mod engine;
mod from_diff;
pub(crate) mod inference;
pub(crate) mod matcher;
mod pattern;
mod predicate;
mod replacement;
mod rewrite;
mod rule_set;
mod soundness;
mod term;
mod unfold;

pub(crate) use from_diff::rewrites_in_diff;
pub(crate) use rewrite::Rewrite;
pub use rewrite::RuleUsage;
pub use rule_set::RuleBook;
pub(crate) use rule_set::{Rule, RuleSet};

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

/// Whether a pass of this name is made of algebraic rules.
pub fn is_algebraic(pass: &str) -> bool {
    pass.contains("algebraic") || OTHER_PASSES.iter().any(|end| pass.ends_with(end))
}
