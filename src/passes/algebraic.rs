//! Runs the rules of a Mesa source tree, to replay an algebraic step. It cannot be run by name,
//! since a rule set does nothing sensible without a driver's options.

use super::{Invocation, Outcome, Pass, Reason, Recipe, Rewriter, Words};
use crate::ir::InstrId;
use crate::rules::engine::{Assumptions, Attempt, Automaton, Engine};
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
    replay: Recipe::PLAIN,
    run,
};

#[derive(Debug)]
pub(super) struct Setup {
    pub set: Arc<RuleSet>,
    pub assumed: Assumptions,
}

#[derive(Debug)]
enum Why {
    /// Each of these holds the rewrite's place in the run's list.
    Rewritten(usize),
    Matched(usize),
    Made(usize),
    Blocked(Attempt, Arc<Setup>),
    NoRule,
}

fn run(rw: &mut Rewriter, options: &Invocation) -> Result<(), String> {
    apply(rw, options.rules.as_ref().ok_or("has no rules")?);
    Ok(())
}

pub(super) fn apply(rw: &mut Rewriter, setup: &Arc<Setup>) {
    let Setup { set, assumed } = &**setup;
    let mut automaton = Automaton::new(set);
    let mut engine = Engine::new(&mut automaton, assumed, rw.id, rw, 1);
    rw.sweep(|rw, id| rw[id].alu().map(|_| Why::NoRule));
    let mut matched = Vec::new();
    while let Some(attempt) =
        engine.next(rw).filter(|attempt| rw.may_rewrite(attempt.found.instrs[0]))
    {
        let (rewrite, index) =
            (engine.apply_and_describe(rw, &attempt), rw.trace.rewrites_by_rule.len());
        rw.record(rewrite.root, Why::Rewritten(index));
        rewrite.made.iter().for_each(|&id| rw.record(id, Why::Made(index)));
        matched.extend(rewrite.parts.iter().map(|&id| (id, index)));
        rw.trace.rewrites_by_rule.push(rewrite);
    }
    // The rule that covers most is the nearest, and what the code shows beats what is assumed.
    let nearness = |miss: &Attempt| {
        (
            !is_assumed(&miss.found.blockers[0]),
            set.rules[miss.site.rule]
                .search
                .nodes()
                .iter()
                .filter(|node| node.variable().is_none())
                .count(),
        )
    };
    let mut nearest = FxHashMap::<InstrId, Attempt>::default();
    for miss in engine.misses.into_iter().filter(|miss| miss.found.blockers.len() == 1) {
        if nearest.get(&miss.found.instrs[0]).is_none_or(|known| nearness(known) < nearness(&miss))
        {
            nearest.insert(miss.found.instrs[0], miss);
        }
    }
    for (id, miss) in nearest {
        rw.record(id, Why::Blocked(miss, setup.clone()));
    }
    for (id, index) in matched {
        rw.record(id, Why::Matched(index));
    }
}

/// Whether it lies outside the code, or in a rule that is meant for something else.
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
        let (it, all) = (w.name(w.subject), &w.run.rewrites_by_rule);
        let account = |index: usize| {
            let rewrite = &all[index];
            rewrite.account(w.after, &|(_, src)| w.source(src)) + &chain(w, all, index)
        };
        match *self {
            Self::Rewritten(index) => format!("{it} was rewritten by {}", account(index)),
            Self::Made(index) => {
                format!("{it} comes from {}, by {}", w.quote(all[index].root), account(index))
            }
            Self::Matched(index) => format!(
                "{it} stays for dce to judge. It is part of what matched at {}: {}",
                w.name(all[index].root),
                account(index)
            ),
            Self::NoRule => format!(
                "{} stays: no rule matches it, or is within one condition of that.",
                w.quote(w.subject)
            ),
            Self::Blocked(ref miss, ref setup) => {
                let rule = &setup.set.rules[miss.site.rule];
                format!(
                    "{it} stays. The nearest rule is {} → {} ({}), but {}.",
                    rule.search,
                    rule.replace,
                    rule.source,
                    blocked(w, rule, &miss.found.blockers[0])
                )
            }
        }
    }
}

/// Sentences, each led by a space, on the rules that fed a rewrite and those that it fed.
fn chain(w: &Words, all: &[Rewrite], index: usize) -> String {
    let feeds = |earlier: &Rewrite, later: &Rewrite| {
        let covers = |id: &InstrId| later.root == *id || later.parts.contains(id);
        let is_read =
            later.variables.iter().any(|variable| variable.bound.1.value == earlier.result);
        let is_new_constant =
            earlier.made.contains(&earlier.result) && w.instr(earlier.result).constant().is_some();
        earlier.function == later.function
            && (earlier.made.iter().any(covers) || is_new_constant && is_read)
    };
    let own = &all[index];
    let earlier = Vec::from_iter(all[..index].iter().filter(|other| feeds(other, own)));
    let later = Vec::from_iter(all[index + 1..].iter().filter(|other| feeds(own, other)));
    let mut text = String::new();
    if !earlier.is_empty() {
        text += &format!(" It matched the result of {}.", w.list(&earlier, |other| other.rule()));
    }
    if !later.is_empty() {
        text += &format!(" Its result then fed {}.", w.list(&later, |other| other.rule()));
    }
    text
}

fn blocked(w: &Words, rule: &Rule, blocker: &Blocker) -> String {
    match blocker {
        Blocker::Exact(id) => format!("that can change the result, and {} is marked exact or as preserving special values", w.name(*id)),
        Blocker::FloatControls if w.run.invocation.get("inexact").is_some() => "that does not hold for all floats, and the option inexact is off".into(),
        Blocker::FloatControls => "that can change zeros, infinities or NaN, and the step shows that this shader preserves them".into(),
        Blocker::Uses(id, test) if test == "is_used_once" => match w.users_of(*id).len() {
            0 | 1 => format!("{} must have exactly one use at that point", w.name(*id)),
            _ => format!("{} must have one use, and is read by {}", w.name(*id), w.names(&w.users_of(*id))),
        },
        Blocker::Uses(id, test) | Blocker::Value(id, test) => format!("{test} does not hold for {}", w.name(*id)),
        Blocker::Unproved(id, test) => format!("it needs {test} for {}, which Mesa evidently did not prove", w.name(*id)),
        Blocker::Size(id, wanted) => format!("that is for {wanted} bits, and {} has {}", w.name(*id), w.instr(*id).shape().bits),
        Blocker::Driver => format!("it needs `{}`, which evidently is not so for this driver", rule.requires),
    }
}
