//! A recorded algebraic step and some rules in, the rules that the step used out.

mod common;

use common::recordings;
use nirscope_core::rules::RuleBook;
use nirscope_core::stepper::{StepId, Timeline};
use std::sync::Arc;

/// The left sides that are listed for a step in which Mesa turned `fabs %1` into `result`.
fn listed_rules(result: &str) -> Vec<String> {
    let snapshot = |code: &str| {
        format!(
            "shader: MESA_SHADER_FRAGMENT\ndecl_function main (0 params)\n\nimpl main {{\n    \
             block b0:\n    32 %0 = @load_frag_coord_z\n    32 %1 = fneg %0\n    \
             32 %2 = {code}\n    block b1:\n}}\n\n"
        )
    };
    let log = format!("nir_first\n{}nir_opt_algebraic\n{}", snapshot("fabs %1"), snapshot(result));
    let book = RuleBook::parse("nir_opt_algebraic\trules.py:1\t[fabs [fneg x]]\t[fabs x]");
    let timeline = Timeline::new(recordings(log).remove(0)).with_rules(Some(Arc::new(book)));
    let comparison = timeline.compare(StepId::recorded(1).into());
    comparison.rules.into_iter().map(|rule| rule.search).collect()
}

#[test]
fn a_rule_is_listed_only_if_mesa_used_it() {
    assert_eq!(listed_rules("fabs %0"), ["fabs(fneg(x))"]);
    assert_eq!(listed_rules("fabs %1"), [""; 0]);
}
