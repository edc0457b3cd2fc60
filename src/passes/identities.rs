//! Rewrites by the identities of school algebra. Mesa's own rules need its source tree and a
//! driver's options; these few show how such rules work, and which of them floats do not obey.

use super::algebraic::{RuleSetup, apply};
use super::{Invocation, OptionSpec, Pass, Recipe, Rewriter};
use crate::rules::RuleBook;
use crate::rules::engine::Assumptions;
use std::sync::{Arc, LazyLock};

const INEXACT: OptionSpec =
    OptionSpec::flag("inexact", "Also use the identities that floats do not always obey");

pub(super) const PASS: Pass = Pass {
    name: "identities",
    mesa_names: &[],
    summary: "Simplify by textbook identities, such as a + 0 = a",
    options: &[INEXACT],
    changes_meaning: false,
    scope: "rewrites ALU instructions",
    replay: Recipe::DEFAULT,
    run,
};

static BOOK: LazyLock<RuleBook> = LazyLock::new(|| RuleBook::parse(include_str!("identities.tsv")));

fn run(rw: &mut Rewriter, options: &Invocation) -> Result<(), String> {
    let set = BOOK.pass(PASS.name).ok_or("has no rules")?.clone();
    let assumed =
        Assumptions { preserves_special_values: !options.flag(&INEXACT), ..Assumptions::default() };
    apply(rw, &Arc::new(RuleSetup { set, assumed }));
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_identity_can_be_read() {
        assert_eq!(super::BOOK.unread, 0);
    }
}
