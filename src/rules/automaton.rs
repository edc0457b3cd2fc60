//! Which rules have the right opcodes for an instruction: a bottom-up tree automaton, after
//! Hoffmann and O'Donnell (1982), whose states are made as they are met.

use super::pattern::{Pattern, PatternKind, class, operand_index};
use super::rule_set::{Rule, RuleSet};
use crate::ir::AluOp;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// A part of some left side, with only its opcodes and the places of its constants.
type Skeleton = usize;
const ANYTHING: Skeleton = 0;
const CONSTANT: Skeleton = 1;

/// The set of skeletons that a value has.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(super) struct AutomatonState(usize);

impl AutomatonState {
    pub const PLAIN: Self = Self(0);
    pub const CONSTANT: Self = Self(1);
}

#[derive(Debug, Default)]
pub(super) struct Skeletons {
    /// The skeletons of expressions, by their opcode and the skeletons of their operands.
    by_opcode: FxHashMap<AluOp, FxHashMap<Vec<Skeleton>, Skeleton>>,
    count: usize,
    /// For each skeleton, the rules that have it as their whole left side.
    rules: FxHashMap<Skeleton, Vec<usize>>,
}

impl Skeletons {
    pub fn of(rules: &[Rule]) -> Self {
        let mut skeletons = Self { count: CONSTANT + 1, ..Self::default() };
        for (index, rule) in rules.iter().enumerate() {
            let skeleton = skeletons.intern(&rule.search);
            skeletons.rules.entry(skeleton).or_default().push(index);
        }
        skeletons
    }

    fn intern(&mut self, pattern: &Pattern) -> Skeleton {
        match &pattern.kind {
            PatternKind::Variable { is_constant: false, .. } => ANYTHING,
            PatternKind::Expression { opcode, operands, .. } => {
                let operands = operands.iter().map(|operand| self.intern(operand)).collect();
                let by_operands = self.by_opcode.entry(opcode.class()).or_default();
                *by_operands.entry(operands).or_insert_with(|| {
                    self.count += 1;
                    self.count - 1
                })
            }
            _ => CONSTANT,
        }
    }
}

pub(crate) struct Automaton<'a> {
    pub set: &'a RuleSet,
    states: Vec<StateInfo>,
    transitions: FxHashMap<(AluOp, SmallVec<[AutomatonState; 4]>), AutomatonState>,
}

/// The skeletons that the values in a state have, and the rules to try on them. Both are sorted.
struct StateInfo {
    skeletons: Vec<Skeleton>,
    rules: Vec<usize>,
}

impl<'a> Automaton<'a> {
    pub fn new(set: &'a RuleSet) -> Self {
        let plain = StateInfo { skeletons: vec![ANYTHING], rules: Vec::new() };
        let constant = StateInfo { skeletons: vec![ANYTHING, CONSTANT], rules: Vec::new() };
        Self { set, states: vec![plain, constant], transitions: FxHashMap::default() }
    }

    pub(super) fn rules(&self, state: AutomatonState) -> &[usize] {
        &self.states[state.0].rules
    }

    /// The state of an ALU instruction, given the states of its operands.
    pub(super) fn state(
        &mut self,
        op: AluOp,
        operands: SmallVec<[AutomatonState; 4]>,
    ) -> AutomatonState {
        let key = (op, operands);
        if let Some(&state) = self.transitions.get(&key) {
            return state;
        }
        let (_, operands) = &key;
        let state = self.intern(self.matching_skeletons(op, operands));
        self.transitions.insert(key, state);
        state
    }

    fn matching_skeletons(&self, op: AluOp, operands: &[AutomatonState]) -> Vec<Skeleton> {
        let fits = |parts: &[Skeleton], is_swapped: bool| {
            parts.iter().enumerate().all(|(index, part)| {
                let operand = operands.get(operand_index(index, is_swapped));
                operand
                    .is_some_and(|state| self.states[state.0].skeletons.binary_search(part).is_ok())
            })
        };
        let commutes = op.info().is_some_and(|info| info.commutative);
        let mut skeletons = vec![ANYTHING];
        if let Some(candidates) = self.set.skeletons.by_opcode.get(&class(op)) {
            for (parts, &skeleton) in candidates {
                if fits(parts, false) || (commutes && fits(parts, true)) {
                    skeletons.push(skeleton);
                }
            }
        }
        skeletons.sort_unstable();
        skeletons
    }

    /// The state that has these skeletons, which is made if there is none yet.
    fn intern(&mut self, skeletons: Vec<Skeleton>) -> AutomatonState {
        if let Some(index) = self.states.iter().position(|state| state.skeletons == skeletons) {
            return AutomatonState(index);
        }
        let rules = skeletons.iter().filter_map(|skeleton| self.set.skeletons.rules.get(skeleton));
        let mut rules = Vec::from_iter(rules.flatten().copied());
        rules.sort_unstable();
        self.states.push(StateInfo { skeletons, rules });
        AutomatonState(self.states.len() - 1)
    }
}
