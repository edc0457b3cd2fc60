//! Which rules have the right opcodes for an instruction: a bottom-up tree automaton, after Hoffmann
//! and O'Donnell (1982), whose states are made as they are met.

use super::book::{Rule, RuleSet};
use super::pattern::{Form, Pattern, class};
use crate::ir::AluOp;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// A part of some left side, with only its opcodes and the places of its constants.
type Skeleton = usize;
const ANYTHING: Skeleton = 0;
const CONSTANT: Skeleton = 1;

/// The set of skeletons that a value has.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(super) struct State(usize);

impl State {
    pub const PLAIN: Self = Self(0);
    pub const CONSTANT: Self = Self(1);
}

#[derive(Debug, Default)]
pub(super) struct Skeletons {
    by_opcode: FxHashMap<AluOp, FxHashMap<Vec<Skeleton>, Skeleton>>,
    count: usize,
    /// The rules whose whole left side each is.
    rules: FxHashMap<Skeleton, Vec<usize>>,
}

impl Skeletons {
    pub fn of(rules: &[Rule]) -> Self {
        let mut this = Self { count: CONSTANT + 1, ..Self::default() };
        for (index, rule) in rules.iter().enumerate() {
            let skeleton = this.intern(&rule.search);
            this.rules.entry(skeleton).or_default().push(index);
        }
        this
    }

    fn intern(&mut self, pattern: &Pattern) -> Skeleton {
        match &pattern.form {
            Form::Variable { is_constant: false, .. } => ANYTHING,
            Form::Apply { opcode, operands, .. } => {
                let operands = operands.iter().map(|operand| self.intern(operand)).collect();
                *self.by_opcode.entry(opcode.class()).or_default().entry(operands).or_insert_with(
                    || {
                        self.count += 1;
                        self.count - 1
                    },
                )
            }
            _ => CONSTANT,
        }
    }
}

pub(crate) struct Automaton<'a> {
    pub set: &'a RuleSet,
    /// Each state's sorted skeletons, and its rules in order.
    states: Vec<(Vec<Skeleton>, Vec<usize>)>,
    transitions: FxHashMap<(AluOp, SmallVec<[State; 4]>), State>,
}

impl<'a> Automaton<'a> {
    pub fn new(set: &'a RuleSet) -> Self {
        let states = vec![(vec![ANYTHING], Vec::new()), (vec![ANYTHING, CONSTANT], Vec::new())];
        Self { set, states, transitions: FxHashMap::default() }
    }

    pub(super) fn rules(&self, state: State) -> &[usize] {
        &self.states[state.0].1
    }

    pub(super) fn state(&mut self, op: AluOp, operands: SmallVec<[State; 4]>) -> State {
        let key = (op, operands);
        if let Some(&known) = self.transitions.get(&key) {
            return known;
        }
        let has = |operand: usize, part: &Skeleton| {
            key.1
                .get(operand)
                .is_some_and(|state| self.states[state.0].0.binary_search(part).is_ok())
        };
        let commutes = op.info().is_some_and(|info| info.commutative);
        let fits = |parts: &[Skeleton], swap: usize| {
            parts
                .iter()
                .enumerate()
                .all(|(index, part)| has(if index < 2 { index ^ swap } else { index }, part))
        };
        let all = self.set.skeletons.by_opcode.get(&class(op)).into_iter().flatten();
        let fitting = all.filter(|(parts, _)| fits(parts, 0) || commutes && fits(parts, 1));
        let mut skeletons =
            Vec::from_iter(fitting.map(|(_, &skeleton)| skeleton).chain([ANYTHING]));
        skeletons.sort_unstable();
        let index =
            self.states.iter().position(|state| state.0 == skeletons).unwrap_or_else(|| {
                let rules =
                    skeletons.iter().filter_map(|skeleton| self.set.skeletons.rules.get(skeleton));
                let mut rules = Vec::from_iter(rules.flatten().copied());
                rules.sort_unstable();
                self.states.push((skeletons, rules));
                self.states.len() - 1
            });
        *self.transitions.entry(key).or_insert(State(index))
    }
}
