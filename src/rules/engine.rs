//! Applies a set of rules to a function in the order that Mesa would: from the last instruction to
//! the first, and again to each one that a rewrite has given another form.

pub(crate) use super::automaton::Automaton;
use super::automaton::State;
use super::build::build;
use super::condition::Facts;
use super::matcher::{Blocker, Match};
use super::rewrite::{Rewrite, Variable};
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
    /// Where Mesa could prove what a rule leaves open.
    pub proofs: BTreeSet<Site>,
    /// The float controls forbid the rules that change signed zeros, infinities or NaN.
    pub preserves: bool,
}

/// A rule, at an instruction of the input or at what was made of that.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub(crate) struct Site {
    pub function: FunctionId,
    pub origin: InstrId,
    pub rule: usize,
}

/// A rule that has an instruction's form.
#[derive(Clone, Debug)]
pub(crate) struct Attempt {
    pub site: Site,
    pub found: Match,
}

pub(crate) struct Engine<'a, 'b> {
    automaton: &'a mut Automaton<'b>,
    assumed: &'a Assumptions,
    function: FunctionId,
    states: Table<InstrId, State>,
    queue: VecDeque<InstrId>,
    /// For each new instruction, the one of the input that it goes back to.
    origins: FxHashMap<InstrId, InstrId>,
    rewrites_left: usize,
    /// How many blockers that the code shows a rule may have, and still be noted as a miss.
    max_blockers: usize,
    /// The rules that did not fire, in order.
    pub misses: Vec<Attempt>,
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
        let mut this = Self {
            automaton,
            assumed,
            function,
            states: edit.function.arena().side(State::PLAIN),
            queue: instrs.iter().rev().copied().collect(),
            origins: FxHashMap::default(),
            rewrites_left: instrs.len() * MAX_REWRITES,
            max_blockers,
            misses: Vec::new(),
        };
        instrs.into_iter().for_each(|id| _ = this.classify(edit, id));
        this
    }

    /// Gives whether its state changed.
    fn classify(&mut self, edit: &Edit, id: InstrId) -> bool {
        let state = match edit[id].op {
            Op::Const(_) => State::CONSTANT,
            Op::Alu(op, _) => self
                .automaton
                .state(op, edit[id].operands().map(|value| self.states[value]).collect()),
            _ => State::PLAIN,
        };
        std::mem::replace(&mut self.states[id], state) != state
    }

    /// The next rule that fires.
    pub fn next(&mut self, edit: &Edit) -> Option<Attempt> {
        self.rewrites_left = self.rewrites_left.checked_sub(1)?;
        loop {
            let root = self.queue.pop_front()?;
            if edit.function.block_of(root).is_none() {
                continue;
            }
            let origin = self.origins.get(&root).copied().unwrap_or(root);
            for &index in self.automaton.rules(self.states[root]) {
                let (rule, site) = (
                    &self.automaton.set.rules[index],
                    Site { function: self.function, origin, rule: index },
                );
                let Some(mut found) = Match::of(edit, rule, root, self.max_blockers) else {
                    continue;
                };
                let unproved = found.open.first().filter(|_| !self.assumed.proofs.contains(&site));
                found
                    .blockers
                    .extend(unproved.map(|(id, test)| Blocker::Unproved(*id, test.clone())));
                found.blockers.extend(
                    (found.is_relaxed && self.assumed.preserves).then_some(Blocker::FloatControls),
                );
                found.blockers.extend(
                    (!rule.condition.holds(&self.assumed.facts)).then_some(Blocker::Driver),
                );
                if found.blockers.is_empty() {
                    return Some(Attempt { site, found });
                }
                self.misses.push(Attempt { site, found });
            }
        }
    }

    /// Gives the new instructions and the root's replacement.
    pub fn apply(
        &mut self,
        edit: &mut Edit,
        Attempt { site, found }: &Attempt,
    ) -> (Vec<InstrId>, InstrId) {
        use AluOp::*;
        let (root, first_new) = (found.instrs[0], edit.function.arena().len());
        // What replaces a negation goes next to its operand, so as not to move that work down.
        let operand = edit[root].operands().next().filter(|&operand| edit[operand].alu().is_some());
        match operand {
            Some(operand) if matches!(edit[root].alu(), Some(Fneg | Fabs | Ineg | Iabs | Inot)) => {
                edit.go_after(operand)
            }
            _ => edit.go_before(root),
        }
        let result = build(edit, &self.automaton.set.rules[site.rule].replace, found);
        let made = Vec::from_iter((first_new..edit.function.arena().len()).map(InstrId::new));
        for &id in &made {
            self.states.push(State::PLAIN);
            self.classify(edit, id);
            self.origins.insert(id, site.origin);
        }
        edit.replace(root, result);
        let mut changed = VecDeque::from([result]);
        while let Some(value) = changed.pop_front() {
            for user in edit.users(value) {
                if self.classify(edit, user) {
                    self.queue.push_back(user);
                    changed.push_back(user);
                }
            }
        }
        (made, result)
    }

    /// Like `apply`, but keeps all that there is to say about the rewrite.
    pub fn apply_and_describe(&mut self, edit: &mut Edit, attempt: &Attempt) -> Rewrite {
        let (found, rule) = (&attempt.found, &self.automaton.set.rules[attempt.site.rule]);
        let root = found.instrs[0];
        let term = |src| Term::of(&edit.function, src, &|id, _| found.instrs.contains(&id));
        let search = term(whole(&edit.function, root));
        let variables = found.bindings.iter().map(|(name, bound)| Variable {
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
            found
                .bindings
                .iter()
                .find(|binding| binding.1.value == id)
                .map_or("the result", |binding| &binding.0)
        };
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
            premises: found
                .open
                .iter()
                .map(|(id, test)| format!("{test} holds for {}", subject(*id)))
                .collect(),
            sides: [search, replace],
        }
    }
}
