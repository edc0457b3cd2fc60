//! Runs the rules of a Mesa source tree, to replay an algebraic step. It cannot be run by name,
//! since a rule set does nothing sensible without a driver's options.

use super::{Invocation, Outcome, Pass, Reason, Recipe, Rewriter, Words};
use crate::ir::InstrId;
use crate::rules::engine::{Assumptions, Automaton, Engine, RuleMatch};
use crate::rules::matcher::Blocker;
use crate::rules::{Rewrite, Rule, RuleSet};
use rustc_hash::FxHashMap;
use std::sync::Arc;

pub(super) static PASS: Pass = Pass {
    name: "algebraic",
    mesa_names: &[],
    summary: "Apply the algebraic rules of a Mesa source tree",
    options: &[],
    changes_meaning: false,
    scope: "rewrites ALU instructions",
    replay: Recipe::DEFAULT,
    run,
};

#[derive(Debug)]
pub(super) struct RuleSetup {
    pub set: Arc<RuleSet>,
    pub assumed: Assumptions,
}

#[derive(Debug)]
enum Why {
    // The first three hold an index into the run's `rewrites_by_rule`.
    Rewritten(usize),
    Matched(usize),
    Made(usize),
    Blocked(RuleMatch, Arc<RuleSetup>),
    NoRule,
}

fn run(rw: &mut Rewriter, options: &Invocation) -> Result<(), String> {
    apply(rw, options.rules.as_ref().ok_or("has no rules")?);
    Ok(())
}

pub(super) fn apply(rw: &mut Rewriter, setup: &Arc<RuleSetup>) {
    let RuleSetup { set, assumed } = &**setup;
    let mut automaton = Automaton::new(set);
    let mut engine = Engine::new(&mut automaton, assumed, rw.id, rw, 1);
    rw.sweep(|rw, id| if rw[id].alu().is_some() { Some(Why::NoRule) } else { None });
    let mut matched = Vec::new();
    while let Some(attempt) = engine.next(rw) {
        if !rw.may_rewrite(attempt.found.instrs[0]) {
            break;
        }
        let rewrite = engine.apply_and_describe(rw, &attempt);
        let index = rw.trace.rewrites_by_rule.len();
        rw.record(rewrite.root, Why::Rewritten(index));
        for &id in &rewrite.made {
            rw.record(id, Why::Made(index));
        }
        matched.extend(rewrite.parts.iter().map(|&id| (id, index)));
        rw.trace.rewrites_by_rule.push(rewrite);
    }
    // Prefer a miss whose blocker shows in the code, and then the rule with the largest pattern.
    let nearness = |miss: &RuleMatch| {
        let nodes = set.rules[miss.site.rule].search.nodes();
        let pattern_size = nodes.iter().filter(|node| node.variable().is_none()).count();
        (!is_assumed(&miss.found.blockers[0]), pattern_size)
    };
    let mut nearest = FxHashMap::<InstrId, RuleMatch>::default();
    for miss in engine.misses.into_iter().filter(|miss| miss.found.blockers.len() == 1) {
        let root = miss.found.instrs[0];
        if nearest.get(&root).is_none_or(|best| nearness(best) < nearness(&miss)) {
            nearest.insert(root, miss);
        }
    }
    for (id, miss) in nearest {
        rw.record(id, Why::Blocked(miss, setup.clone()));
    }
    for (id, index) in matched {
        rw.record(id, Why::Matched(index));
    }
}

/// Whether a blocker lies outside the code, or in a rule that is meant for something else.
fn is_assumed(blocker: &Blocker) -> bool {
    !matches!(blocker, Blocker::Exact(_) | Blocker::Uses(..) | Blocker::FloatControls)
}

impl Reason for Why {
    fn label(&self) -> (Outcome, &'static str) {
        match self {
            Self::Rewritten(_) | Self::Made(_) => (Outcome::Acted, "rewritten"),
            Self::Matched(_) => (Outcome::Untouched, "matched"),
            Self::NoRule => (Outcome::Untouched, "no-rule"),
            Self::Blocked(miss, _) => {
                let blocker = &miss.found.blockers[0];
                let code = match blocker {
                    Blocker::Exact(_) | Blocker::FloatControls => "exact",
                    Blocker::Uses(..) => "uses",
                    Blocker::Size(..) => "bit-size",
                    Blocker::Value(..) | Blocker::Unproved(..) => "condition",
                    Blocker::Driver => "driver-option",
                };
                (if is_assumed(blocker) { Outcome::Untouched } else { Outcome::Refused }, code)
            }
        }
    }

    fn explain(&self, w: &Words) -> String {
        let subject = w.name(w.subject);
        let rewrites = &w.run.rewrites_by_rule;
        let account = |index: usize| {
            let rewrite = &rewrites[index];
            rewrite.account(w.after, &|(_, src)| w.source(src))
                + &related_rewrites(w, rewrites, index)
        };
        match *self {
            Self::Rewritten(index) => format!("{subject} was rewritten by {}", account(index)),
            Self::Made(index) => {
                format!(
                    "{subject} comes from {}, by {}",
                    w.quote(rewrites[index].root),
                    account(index)
                )
            }
            Self::Matched(index) => format!(
                "{subject} stays for dce to judge. It is part of what matched at {}: {}",
                w.name(rewrites[index].root),
                account(index)
            ),
            Self::NoRule => format!(
                "{} stays: no rule matches it, or is within one condition of that.",
                w.quote(w.subject)
            ),
            Self::Blocked(ref miss, ref setup) => {
                let rule = &setup.set.rules[miss.site.rule];
                format!(
                    "{subject} stays. The nearest rule is {} → {} ({}), but {}.",
                    rule.search,
                    rule.replace,
                    rule.source,
                    blocker_clause(w, rule, &miss.found.blockers[0])
                )
            }
        }
    }
}

/// Sentences, each led by a space, on the rules that fed a rewrite and those that it fed.
fn related_rewrites(w: &Words, rewrites: &[Rewrite], index: usize) -> String {
    let feeds = |earlier: &Rewrite, later: &Rewrite| {
        let covers = |id: &InstrId| later.root == *id || later.parts.contains(id);
        let is_read =
            later.variables.iter().any(|variable| variable.bound.1.value == earlier.result);
        let is_new_constant =
            earlier.made.contains(&earlier.result) && w.instr(earlier.result).constant().is_some();
        earlier.function == later.function
            && (earlier.made.iter().any(covers) || (is_new_constant && is_read))
    };
    let rewrite = &rewrites[index];
    let earlier = Vec::from_iter(rewrites[..index].iter().filter(|other| feeds(other, rewrite)));
    let later = Vec::from_iter(rewrites[index + 1..].iter().filter(|other| feeds(rewrite, other)));
    let mut text = String::new();
    if !earlier.is_empty() {
        text += &format!(" It matched the result of {}.", w.list(&earlier, |other| other.rule()));
    }
    if !later.is_empty() {
        text += &format!(" Its result then fed {}.", w.list(&later, |other| other.rule()));
    }
    text
}

fn blocker_clause(w: &Words, rule: &Rule, blocker: &Blocker) -> String {
    match blocker {
        Blocker::Exact(id) => format!(
            "that can change the result, and {} is marked exact or as preserving special values",
            w.name(*id)
        ),
        Blocker::FloatControls if w.run.invocation.get("inexact").is_some() => {
            "that does not hold for all floats, and the option inexact is off".into()
        }
        Blocker::FloatControls => {
            "that can change zeros, infinities or NaN, and the step shows that this shader \
             preserves them"
                .into()
        }
        Blocker::Uses(id, test) if test == "is_used_once" => {
            let name = w.name(*id);
            let users = w.users_of(*id);
            if users.len() <= 1 {
                format!("{name} must have exactly one use at that point")
            } else {
                format!("{name} must have one use, and is read by {}", w.names(&users))
            }
        }
        Blocker::Uses(id, test) | Blocker::Value(id, test) => {
            format!("{test} does not hold for {}", w.name(*id))
        }
        Blocker::Unproved(id, test) => {
            format!("it needs {test} for {}, which Mesa evidently did not prove", w.name(*id))
        }
        Blocker::Size(id, wanted) => {
            let bits = w.instr(*id).shape().bits;
            format!("that is for {wanted} bits, and {} has {bits}", w.name(*id))
        }
        Blocker::Driver => {
            format!("it needs `{}`, which evidently is not so for this driver", rule.requires)
        }
    }
}
