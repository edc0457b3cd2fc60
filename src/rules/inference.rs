//! Finds the driver's options, and what Mesa could prove, from the result of a step: it changes one
//! assumption at a time, and keeps each change that brings the rules' result nearer to Mesa's.

use super::condition::Assignment;
use super::engine::{Assumptions, Automaton, Engine, RuleMatch, RuleSite};
use super::rule_set::RuleSet;
use crate::ir::{Edit, Function, FunctionId, InstrId, Shader};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use std::hash::BuildHasher;

/// The search ends once its simulations have gone through this many instructions together.
const BUDGET: usize = 600_000;

/// When no single move helps, the search looks this many moves further.
const LOOKAHEAD: usize = 2;

/// For each signature, how many instructions a result has, less how many Mesa's has.
type Surplus = FxHashMap<u64, i64>;

/// Two hashes by which instructions are counted.
struct Signatures {
    /// Covers the opcode, the shape and a constant's bits.
    coarse: u64,
    /// Also covers those of the operands, and the swizzles.
    fine: u64,
}

/// A change of assumptions that would turn one rule on or off.
#[derive(Clone, PartialEq, Eq, Hash, Default)]
struct Move {
    facts: Assignment,
    proof: Option<(RuleSite, bool)>,
    preserves_special_values: Option<bool>,
}

/// The result of applying the rules under some assumptions.
struct Simulation {
    assumed: Assumptions,
    /// How far the result is from Mesa's. 0 means that all signatures occur equally often.
    distance: i64,
    /// The moves that bear on an instruction in which the two results differ.
    moves: Vec<Move>,
}

/// A rule that fired or missed, and what it has left in the result.
struct AttemptEffect {
    attempt: RuleMatch,
    has_fired: bool,
    /// The fine signatures of its root, or of what that has become.
    remaining: Vec<u64>,
    /// The coarse signature of its root, if that is gone.
    removed: Option<u64>,
}

struct HillClimb<'a> {
    automaton: Automaton<'a>,
    before: &'a Shader,
    /// The surplus of an empty result.
    baseline: Surplus,
    tried: FxHashSet<Assumptions>,
    simulations_left: usize,
}

/// The assumptions under which the rules come nearest to turning `before` into `after`.
pub(crate) fn infer(set: &RuleSet, before: &Shader, after: &Shader) -> Assumptions {
    let mut baseline = Surplus::default();
    for (_, function) in after.bodies() {
        count(function, -1, &mut baseline);
    }
    let mut search = HillClimb {
        automaton: Automaton::new(set),
        before,
        baseline,
        tried: FxHashSet::default(),
        simulations_left: (BUDGET / before.size().max(1)).clamp(8, 2000),
    };
    let mut best = search.simulate(Assumptions::default());
    while best.distance > 0 {
        if !search.improve_greedily(&mut best) && !search.improve_with_lookahead(&mut best) {
            break;
        }
    }
    best.assumed
}

fn signatures(function: &Function, id: InstrId) -> Signatures {
    let label =
        |id: InstrId| (function[id].opcode(), function[id].shape(), function[id].constant());
    let operands = function[id].srcs.iter().map(|src| (label(src.value), src.swizzle));
    let coarse = FxBuildHasher.hash_one(label(id));
    let fine = operands.fold(!coarse, |hash, operand| FxBuildHasher.hash_one((hash, operand)));
    Signatures { coarse, fine }
}

fn count(function: &Function, sign: i64, surplus: &mut Surplus) {
    for id in function.instrs_and_heads() {
        let Signatures { coarse, fine } = signatures(function, id);
        *surplus.entry(coarse).or_default() += sign;
        *surplus.entry(fine).or_default() += sign;
    }
}

impl HillClimb<'_> {
    /// Makes each move that helps by itself, and returns whether any did.
    fn improve_greedily(&mut self, best: &mut Simulation) -> bool {
        let start = best.distance;
        for next_move in best.moves.clone() {
            if best.distance > 0
                && let Some(better) = self.explore(best, &next_move, best.distance, 0)
            {
                *best = better;
            }
        }
        best.distance < start
    }

    /// Makes the first short sequence of moves that helps, and returns whether there was one.
    fn improve_with_lookahead(&mut self, best: &mut Simulation) -> bool {
        self.tried.clear();
        let better =
            best.moves.iter().find_map(|first| self.explore(best, first, best.distance, LOOKAHEAD));
        let Some(better) = better else { return false };
        *best = better;
        true
    }

    /// Makes a move, and then up to `lookahead` of those that it opens up, until the distance is
    /// less than `to_beat`.
    fn explore(
        &mut self,
        from: &Simulation,
        next_move: &Move,
        to_beat: i64,
        lookahead: usize,
    ) -> Option<Simulation> {
        let assumed = next_move.applied_to(&from.assumed);
        if assumed == from.assumed
            || !self.tried.insert(assumed.clone())
            || self.simulations_left == 0
        {
            return None;
        }
        self.simulations_left -= 1;
        let result = self.simulate(assumed);
        if result.distance < to_beat {
            return Some(result);
        }
        if lookahead == 0 {
            return None;
        }
        let mut new_moves = result.moves.iter().filter(|&other| !from.moves.contains(other));
        new_moves.find_map(|new_move| self.explore(&result, new_move, to_beat, lookahead - 1))
    }

    fn simulate(&mut self, assumed: Assumptions) -> Simulation {
        let mut surplus = self.baseline.clone();
        let mut effects = Vec::new();
        for (id, function) in self.before.bodies() {
            let mut edit = Edit::new(function.clone());
            effects.extend(self.apply_rules(id, &mut edit, &assumed));
            count(&edit.function, 1, &mut surplus);
        }
        let surplus_of = |signature| surplus.get(&signature).copied().unwrap_or(0);
        let mut seen = FxHashSet::default();
        let mut moves = Vec::new();
        for effect in effects {
            let leaves_too_many = effect.remaining.iter().any(|&fine| surplus_of(fine) > 0);
            let removes_too_many = effect.removed.is_some_and(|coarse| surplus_of(coarse) < 0);
            if leaves_too_many || removes_too_many {
                let toggles = self.toggling_moves(&effect.attempt, effect.has_fired, &assumed);
                moves.extend(toggles.into_iter().filter(|toggle| seen.insert(toggle.clone())));
            }
        }
        // An option explains many instructions at once, so it is likelier than a proof.
        moves.sort_by_key(|Move { facts, proof, preserves_special_values }| {
            (proof.is_some(), preserves_special_values.is_some(), facts.len())
        });
        Simulation { assumed, distance: surplus.values().map(|count| count.abs()).sum(), moves }
    }

    /// Rewrites one function, and returns the rules that missed and then those that fired.
    fn apply_rules(
        &mut self,
        id: FunctionId,
        edit: &mut Edit,
        assumed: &Assumptions,
    ) -> Vec<AttemptEffect> {
        let mut engine = Engine::new(&mut self.automaton, assumed, id, edit, 0);
        let mut fired = Vec::new();
        let mut made_from = FxHashMap::<InstrId, Vec<InstrId>>::default();
        while let Some(attempt) = engine.next(edit) {
            let (made, _) = engine.apply(edit, &attempt);
            made_from.entry(attempt.site.origin).or_default().extend(made);
            fired.push(attempt);
        }

        let function = &edit.function;
        let is_present = |id: InstrId| function.block_of(id).is_some();
        let mut successors = FxHashMap::<InstrId, Vec<u64>>::default();
        for (origin, made) in made_from {
            let present = made.into_iter().filter(|&id| is_present(id));
            successors.insert(origin, present.map(|id| signatures(function, id).fine).collect());
        }
        let effect = |attempt: RuleMatch, has_fired| {
            let root = attempt.found.instrs[0];
            let Signatures { coarse, fine } = signatures(function, root);
            if is_present(root) {
                return AttemptEffect { attempt, has_fired, remaining: vec![fine], removed: None };
            }
            let remaining = successors.get(&attempt.site.origin).cloned().unwrap_or_default();
            AttemptEffect { attempt, has_fired, remaining, removed: Some(coarse) }
        };
        let misses = engine.misses.into_iter().map(|miss| effect(miss, false));
        misses.chain(fired.into_iter().map(|hit| effect(hit, true))).collect()
    }

    /// The moves that would stop a rule that has fired, or let one fire that has not.
    fn toggling_moves(
        &self,
        attempt: &RuleMatch,
        has_fired: bool,
        assumed: &Assumptions,
    ) -> Vec<Move> {
        let RuleMatch { site, found } = attempt;
        let should_fire = !has_fired;
        let condition = &self.automaton.set.rules[site.rule].condition;
        let mut assignments = if condition.holds(&assumed.facts) == should_fire {
            vec![Assignment::new()]
        } else {
            condition.assignments(should_fire)
        };
        for assignment in &mut assignments {
            assignment.retain(|(fact, value)| assumed.facts.contains(fact) != *value);
        }
        let proof = if found.undecided.is_empty() { None } else { Some((*site, should_fire)) };
        let flips_float_controls =
            found.is_relaxed && assumed.preserves_special_values == should_fire;
        let preserves_special_values =
            flips_float_controls.then_some(!assumed.preserves_special_values);
        // To fire, a rule needs all its blockers gone. To stop it, any one blocker will do.
        if should_fire {
            return assignments
                .into_iter()
                .map(|facts| Move { facts, proof, preserves_special_values })
                .collect();
        }
        let mut moves =
            Vec::from_iter(assignments.into_iter().map(|facts| Move { facts, ..Move::default() }));
        moves.push(Move { proof, ..Move::default() });
        moves.push(Move { preserves_special_values, ..Move::default() });
        moves
    }
}

impl Move {
    fn applied_to(&self, assumed: &Assumptions) -> Assumptions {
        let mut assumed = assumed.clone();
        for (fact, holds) in &self.facts {
            if *holds {
                assumed.facts.insert(fact.clone());
            } else {
                assumed.facts.remove(fact);
            }
        }
        if let Some((site, holds)) = self.proof {
            if holds {
                assumed.proofs.insert(site);
            } else {
                assumed.proofs.remove(&site);
            }
        }
        if let Some(preserves_special_values) = self.preserves_special_values {
            assumed.preserves_special_values = preserves_special_values;
        }
        assumed
    }
}
