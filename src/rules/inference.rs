//! Finds the driver's options, and what Mesa could prove, from the result of a step: it changes one
//! assumption at a time, and keeps each change that brings the rules' result nearer to Mesa's.

use super::book::RuleSet;
use super::engine::{Assumptions, Attempt, Automaton, Engine, Site};
use crate::ir::{Edit, Function, InstrId, Shader};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smol_str::SmolStr;
use std::hash::BuildHasher;

/// The search ends once its trials have gone through this many instructions together.
const BUDGET: usize = 600_000;

/// How many of each kind of instruction a result has, less how many Mesa's has.
type Surplus = FxHashMap<u64, i64>;

/// A change of assumptions that would turn one rule on or off.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Move {
    facts: Vec<(SmolStr, bool)>,
    proof: Option<(Site, bool)>,
    preserves: Option<bool>,
}

struct Trial {
    assumed: Assumptions,
    distance: i64,
    /// Only those that bear on an instruction in which the two results differ.
    moves: Vec<Move>,
}

struct Search<'a> {
    automaton: Automaton<'a>,
    before: &'a Shader,
    target: Surplus,
    tried: FxHashSet<Assumptions>,
    trials_left: usize,
}

pub(crate) fn infer(set: &RuleSet, before: &Shader, after: &Shader) -> Assumptions {
    let mut target = Surplus::default();
    after.bodies().for_each(|(_, function)| count(function, -1, &mut target));
    let trials_left = (BUDGET / before.size().max(1)).clamp(8, 2000);
    let mut search = Search {
        automaton: Automaton::new(set),
        before,
        target,
        tried: FxHashSet::default(),
        trials_left,
    };
    let mut best = search.simulate(Assumptions::default());
    while best.distance > 0 && (search.improve(&mut best, 0) || search.improve(&mut best, 2)) {}
    best.assumed
}

/// An instruction by its opcode alone, and by its operands' opcodes and constants too.
fn kinds(function: &Function, id: InstrId) -> [u64; 2] {
    let label =
        |id: InstrId| (function[id].opcode(), function[id].shape(), function[id].constant());
    let operands = function[id].srcs.iter().map(|src| (label(src.value), src.swizzle));
    let own = FxBuildHasher.hash_one(label(id));
    [own, operands.fold(!own, |hash, operand| FxBuildHasher.hash_one((hash, operand)))]
}

fn count(function: &Function, sign: i64, surplus: &mut Surplus) {
    for kind in function.instrs_and_heads().flat_map(|id| kinds(function, id)) {
        *surplus.entry(kind).or_default() += sign;
    }
}

impl Search<'_> {
    /// Tries each move, and looks ahead through the moves that it opens up. Gives whether any helped.
    fn improve(&mut self, best: &mut Trial, lookahead: usize) -> bool {
        let start = best.distance;
        if lookahead > 0 {
            self.tried.clear();
        }
        for step in best.moves.clone() {
            if best.distance > 0
                && let Some(better) = self.explore(best, &step, best.distance, lookahead)
            {
                *best = better;
                if lookahead > 0 {
                    break;
                }
            }
        }
        best.distance < start
    }

    fn explore(
        &mut self,
        from: &Trial,
        step: &Move,
        to_beat: i64,
        lookahead: usize,
    ) -> Option<Trial> {
        let assumed = step.applied_to(&from.assumed);
        if assumed == from.assumed || !self.tried.insert(assumed.clone()) {
            return None;
        }
        self.trials_left = self.trials_left.checked_sub(1)?;
        let trial = self.simulate(assumed);
        if trial.distance < to_beat {
            return Some(trial);
        }
        let lookahead = lookahead.checked_sub(1)?;
        let mut opened = trial.moves.iter().filter(|step| !from.moves.contains(step));
        opened.find_map(|step| self.explore(&trial, step, to_beat, lookahead))
    }

    fn simulate(&mut self, assumed: Assumptions) -> Trial {
        let mut surplus = self.target.clone();
        // Each attempt with whether it fired, the kinds that it left, and the kind that it took away.
        let mut attempts = Vec::new();
        for (id, function) in self.before.bodies() {
            let mut edit = Edit::new(function.clone());
            let (mut engine, mut fired) =
                (Engine::new(&mut self.automaton, &assumed, id, &edit, 0), Vec::new());
            while let Some(attempt) = engine.next(&edit) {
                fired.push((engine.apply(&mut edit, &attempt).0, attempt));
            }
            count(&edit.function, 1, &mut surplus);
            let mut left = FxHashMap::<InstrId, Vec<u64>>::default();
            for (made, attempt) in &fired {
                let present = made.iter().filter(|&&id| edit.function.block_of(id).is_some());
                left.entry(attempt.site.origin)
                    .or_default()
                    .extend(present.map(|&id| kinds(&edit.function, id)[1]));
            }
            let all = engine
                .misses
                .into_iter()
                .map(|miss| (miss, false))
                .chain(fired.into_iter().map(|(_, hit)| (hit, true)));
            attempts.extend(all.map(|(attempt, has_fired)| {
                let root = attempt.found.instrs[0];
                let own = kinds(&edit.function, root);
                if edit.function.block_of(root).is_some() {
                    return (attempt, has_fired, vec![own[1]], None);
                }
                let left = left.get(&attempt.site.origin).cloned().unwrap_or_default();
                (attempt, has_fired, left, Some(own[0]))
            }));
        }
        let of = |kind: &u64| surplus.get(kind).copied().unwrap_or(0);
        attempts.retain(|(_, _, left, taken)| {
            left.iter().any(|kind| of(kind) > 0) || taken.iter().any(|kind| of(kind) < 0)
        });
        let mut seen = FxHashSet::default();
        let moves = attempts
            .iter()
            .flat_map(|(attempt, has_fired, ..)| self.moves(attempt, *has_fired, &assumed));
        let mut moves = Vec::from_iter(moves.filter(|step| seen.insert(step.clone())));
        // An option explains many instructions at once, so it is likelier than a proof.
        moves
            .sort_by_key(|step| (step.proof.is_some(), step.preserves.is_some(), step.facts.len()));
        Trial { assumed, distance: surplus.values().map(|count| count.abs()).sum(), moves }
    }

    fn moves(
        &self,
        Attempt { site, found }: &Attempt,
        has_fired: bool,
        assumed: &Assumptions,
    ) -> Vec<Move> {
        let condition = &self.automaton.set.rules[site.rule].condition;
        let proof = (!found.open.is_empty()).then_some((*site, !has_fired));
        let ways = match condition.holds(&assumed.facts) == has_fired {
            true => condition.ways(!has_fired),
            false => vec![Vec::new()],
        };
        let ways = ways.into_iter().map(|mut way| {
            way.retain(|(fact, value)| assumed.facts.contains(fact) != *value);
            way
        });
        let preserves = (found.is_relaxed && assumed.preserves != has_fired).then_some(has_fired);
        if !has_fired {
            return ways.map(|facts| Move { facts, proof, preserves }).collect();
        }
        let nothing = Move { facts: Vec::new(), proof: None, preserves: None };
        let others = [Move { proof, ..nothing.clone() }, Move { preserves, ..nothing.clone() }];
        ways.map(|facts| Move { facts, ..nothing.clone() }).chain(others).collect()
    }
}

impl Move {
    fn applied_to(&self, assumed: &Assumptions) -> Assumptions {
        let mut assumed = assumed.clone();
        for (fact, holds) in &self.facts {
            _ = if *holds {
                assumed.facts.insert(fact.clone())
            } else {
                assumed.facts.remove(fact)
            };
        }
        if let Some((site, holds)) = self.proof {
            _ = if holds { assumed.proofs.insert(site) } else { assumed.proofs.remove(&site) };
        }
        assumed.preserves = self.preserves.unwrap_or(assumed.preserves);
        assumed
    }
}
