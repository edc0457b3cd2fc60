//! Applies a set of rules to a function in the order that Mesa would: from the last instruction to
//! the first, and again to each one that a rewrite has given another form.

pub(crate) use super::automaton::Automaton;
use super::automaton::AutomatonState;
use super::condition::Facts;
use super::matcher::{Blocker, Match};
use super::replacement::build;
use super::rewrite::{BoundVariable, Rewrite};
use super::term::{Term, whole};
use crate::ir::{AluOp, Edit, FunctionId, Id, InstrId, Op, Table};
use crate::print::Side;
use rustc_hash::FxHashMap;
use std::collections::{BTreeSet, VecDeque};

/// Rules that undo each other are stopped after this many rewrites for each instruction.
const MAX_REWRITES: usize = 16;

/// What a log does not show.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Default)]
pub(crate) struct Assumptions {
    pub facts: Facts,
    /// The places at which Mesa could prove the predicates that nirscope cannot decide.
    pub proofs: BTreeSet<RuleSite>,
    /// The float controls forbid the rules that change signed zeros, infinities or NaN.
    pub preserves_special_values: bool,
}

/// A rule, at an instruction of the input or at what was made of that.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub(crate) struct RuleSite {
    pub function: FunctionId,
    pub origin: InstrId,
    pub rule: usize,
}

/// A rule whose left side has an instruction's form, whether or not it can fire.
#[derive(Clone, Debug)]
pub(crate) struct RuleMatch {
    pub site: RuleSite,
    pub found: Match,
}

pub(crate) struct Engine<'a, 'b> {
    automaton: &'a mut Automaton<'b>,
    assumed: &'a Assumptions,
    function: FunctionId,
    states: Table<InstrId, AutomatonState>,
    queue: VecDeque<InstrId>,
    /// For each new instruction, the one of the input that it goes back to.
    origins: FxHashMap<InstrId, InstrId>,
    rewrites_left: usize,
    /// A rule is noted as a miss only if the code itself shows at most this many blockers.
    max_blockers: usize,
    /// The rules that did not fire, in order.
    pub misses: Vec<RuleMatch>,
}

impl<'a, 'b> Engine<'a, 'b> {
    pub fn new(
        automaton: &'a mut Automaton<'b>,
        assumed: &'a Assumptions,
        function: FunctionId,
        edit: &Edit,
        max_blockers: usize,
    ) -> Self {
        let instrs = Vec::from_iter(edit.function.instrs());
        let mut engine = Self {
            automaton,
            assumed,
            function,
            states: edit.function.arena().side(AutomatonState::PLAIN),
            queue: instrs.iter().rev().copied().collect(),
            origins: FxHashMap::default(),
            rewrites_left: instrs.len() * MAX_REWRITES,
            max_blockers,
            misses: Vec::new(),
        };
        for id in instrs {
            engine.update_state(edit, id);
        }
        engine
    }

    /// Computes an instruction's state from those of its operands, and returns whether it has
    /// changed.
    fn update_state(&mut self, edit: &Edit, id: InstrId) -> bool {
        let state = match edit[id].op {
            Op::Const(_) => AutomatonState::CONSTANT,
            Op::Alu(op, _) => {
                let operands = edit[id].operands().map(|value| self.states[value]).collect();
                self.automaton.state(op, operands)
            }
            _ => AutomatonState::PLAIN,
        };
        std::mem::replace(&mut self.states[id], state) != state
    }

    /// The next rule that fires.
    pub fn next(&mut self, edit: &Edit) -> Option<RuleMatch> {
        self.rewrites_left = self.rewrites_left.checked_sub(1)?;
        loop {
            let root = self.queue.pop_front()?;
            if edit.function.block_of(root).is_none() {
                continue;
            }
            let origin = self.origins.get(&root).copied().unwrap_or(root);
            for &index in self.automaton.rules(self.states[root]) {
                let rule = &self.automaton.set.rules[index];
                let site = RuleSite { function: self.function, origin, rule: index };
                let Some(mut found) = Match::of(edit, rule, root, self.max_blockers) else {
                    continue;
                };
                if let Some((id, predicate)) = found.undecided.first()
                    && !self.assumed.proofs.contains(&site)
                {
                    found.blockers.push(Blocker::Unproved(*id, predicate.clone()));
                }
                if found.is_relaxed && self.assumed.preserves_special_values {
                    found.blockers.push(Blocker::FloatControls);
                }
                if !rule.condition.holds(&self.assumed.facts) {
                    found.blockers.push(Blocker::Driver);
                }
                if found.blockers.is_empty() {
                    return Some(RuleMatch { site, found });
                }
                self.misses.push(RuleMatch { site, found });
            }
        }
    }

    /// Applies a rule, and returns the new instructions and the root's replacement.
    pub fn apply(
        &mut self,
        edit: &mut Edit,
        RuleMatch { site, found }: &RuleMatch,
    ) -> (Vec<InstrId>, InstrId) {
        use AluOp::*;
        let root = found.instrs[0];
        let first_new = edit.function.arena().len();
        // What replaces a negation goes next to its operand, so as not to move that work down.
        let operand = edit[root].operands().next();
        if matches!(edit[root].alu(), Some(Fneg | Fabs | Ineg | Iabs | Inot))
            && let Some(operand) = operand
            && edit[operand].alu().is_some()
        {
            edit.go_after(operand);
        } else {
            edit.go_before(root);
        }
        let result = build(edit, &self.automaton.set.rules[site.rule].replace, found);
        let made = Vec::from_iter((first_new..edit.function.arena().len()).map(InstrId::new));
        for &id in &made {
            self.states.push(AutomatonState::PLAIN);
            self.update_state(edit, id);
            self.origins.insert(id, site.origin);
        }
        edit.replace(root, result);
        let mut changed = VecDeque::from([result]);
        while let Some(value) = changed.pop_front() {
            for user in edit.users(value) {
                if self.update_state(edit, user) {
                    self.queue.push_back(user);
                    changed.push_back(user);
                }
            }
        }
        (made, result)
    }

    /// Like `apply`, but returns a full description of the rewrite.
    pub fn apply_and_describe(&mut self, edit: &mut Edit, attempt: &RuleMatch) -> Rewrite {
        let found = &attempt.found;
        let rule = &self.automaton.set.rules[attempt.site.rule];
        let root = found.instrs[0];
        let term = |src| Term::of(&edit.function, src, &|id, _| found.instrs.contains(&id));
        let search = term(whole(&edit.function, root));
        let variables = found.bindings.iter().map(|(name, bound)| BoundVariable {
            name: name.to_string(),
            bound: (Side::Before, *bound),
            term: term(*bound),
        });
        let variables = variables.collect();
        let (made, result) = self.apply(edit, attempt);
        let replace = Term::of(&edit.function, whole(&edit.function, result), &|id, _| {
            made.contains(&id) || found.instrs.contains(&id)
        });
        let subject = |id: InstrId| {
            let binding = found.bindings.iter().find(|(_, src)| src.value == id);
            binding.map_or("the result", |(name, _)| name)
        };
        let premises = found
            .undecided
            .iter()
            .map(|(id, predicate)| format!("{predicate} holds for {}", subject(*id)));
        Rewrite {
            function: self.function,
            root,
            parts: found.instrs[1..].to_vec(),
            made,
            result,
            search: rule.search.to_string(),
            replace: rule.replace.to_string(),
            source: Some(rule.source.clone()),
            variables,
            premises: premises.collect(),
            sides: [search, replace],
        }
    }
}
