//! Compares excerpts, whose inputs and results have to be paired first.
//!
//! Inputs go by their numbers. Results go by their order, since a pass gives what it makes new
//! numbers; if they then differ, they are tried once more as the diff pairs them.

use super::{Assumption, Cause, Judgement, Verdict};
use crate::diff::Diff;
use crate::ir::{Function, FunctionId, Instr, InstrId, Op, Shader};
use crate::print::{Line, Side};
use std::collections::BTreeMap;
use std::sync::Arc;

/// A result of the earlier excerpt, and the value of the later one that stands for it.
type Pair = (InstrId, InstrId);

/// Copies of two shaders, which are changed until their inputs and results have the same names.
#[derive(Clone)]
struct Alignment {
    shaders: [Shader; 2],
    functions: [FunctionId; 2],
    assumed: Vec<Assumption>,
    uncompared: Vec<String>,
    /// Some input has been paired with a value that may be another.
    is_guessed: bool,
}

pub(super) fn compare(
    pair: [&Arc<Shader>; 2],
    compare_aligned: impl Fn(&Arc<Shader>, &Arc<Shader>) -> Judgement,
) -> Judgement {
    let Some(alignment) = Alignment::of(pair) else { return compare_aligned(pair[0], pair[1]) };
    let by_order = alignment.results_by_order();
    let judgement = alignment.clone().judge(&by_order, &compare_aligned);
    if (judgement.verdict.finding().is_some() || judgement.suspect.is_some())
        && let Some(by_diff) = alignment.results_by_diff(&by_order, pair)
        && by_diff != by_order
    {
        let second = alignment.judge(&by_diff, &compare_aligned);
        if matches!(second.verdict, Verdict::Same(_) | Verdict::SameCode) {
            return second;
        }
    }
    judgement
}

/// Copies of two excerpts, with the same ids, whose inputs and results are named alike.
pub(crate) fn aligned(pair: [&Arc<Shader>; 2]) -> Option<[Arc<Shader>; 2]> {
    let mut alignment = Alignment::of(pair)?;
    alignment.keep_results(&alignment.results_by_order());
    Some(alignment.shaders.map(Arc::new))
}

fn values(function: &Function) -> BTreeMap<u32, InstrId> {
    function.instrs().filter_map(|id| Some((function[id].def?.number, id))).collect()
}

fn inputs(function: &Function) -> BTreeMap<u32, InstrId> {
    let mut inputs = values(function);
    inputs.retain(|_, id| function[*id].is_input());
    inputs
}

fn results(function: &Function) -> Vec<InstrId> {
    function.instrs().filter(|&id| function[id].is_result()).collect()
}

fn value_of(function: &Function, result: InstrId) -> InstrId {
    function[result].srcs[0].value
}

impl Alignment {
    /// With the inputs paired. Gives nothing unless both shaders have code.
    fn of(pair: [&Arc<Shader>; 2]) -> Option<Self> {
        let mut alignment = Self {
            shaders: pair.map(|shader| Shader::clone(shader)),
            functions: [pair[0].entry_point()?, pair[1].entry_point()?],
            assumed: Vec::new(),
            uncompared: Vec::new(),
            is_guessed: false,
        };
        alignment.pair_inputs();
        Some(alignment)
    }

    fn function(&self, side: usize) -> &Function {
        &self.shaders[side].functions[self.functions[side]]
    }

    fn function_mut(&mut self, side: usize) -> &mut Function {
        &mut self.shaders[side].functions[self.functions[side]]
    }

    fn pair_inputs(&mut self) {
        let [earlier, later] = [0, 1].map(|side| inputs(self.function(side)));
        let is_new = |number: &u32| !earlier.contains_key(number);
        // Mesa renumbers at every print, but keeps the order.
        if later.keys().any(is_new) && earlier.len() == later.len() {
            for ((&number, _), (&own, &id)) in earlier.iter().zip(&later) {
                self.function_mut(1)[id].def.iter_mut().for_each(|def| def.number = number);
                if number != own {
                    self.assume(format!("%{number}"), format!("%{own}"));
                }
            }
            self.is_guessed = true;
            return;
        }
        for (side, inputs) in [earlier, later].into_iter().enumerate() {
            let others = values(self.function(1 - side));
            for (number, input) in inputs {
                if let Some(&other) = others.get(&number) {
                    self.share(side, input, other);
                }
            }
        }
    }

    /// One excerpt can show the definition of what the other takes from outside.
    fn share(&mut self, side: usize, input: InstrId, other: InstrId) {
        let definition = self.function(1 - side)[other].clone();
        let shape = self.function(side)[input].shape();
        if !definition.is_eliminable()
            || definition.is_phi()
            || definition.shape().bits != shape.bits
        {
            self.is_guessed |= !definition.is_input();
            return;
        }
        self.is_guessed = true;
        if definition.constant().is_some() && definition.shape() == shape {
            self.function_mut(side)[input].op = definition.op;
        } else {
            let other = &mut self.function_mut(1 - side)[other];
            other.op = Op::left_out("");
            other.srcs.clear();
        }
    }

    fn assume(&mut self, before: String, after: String) {
        self.assumed.push(Assumption::MovedOutput { before, after });
    }

    /// All of them if both have equally many, and otherwise only the last.
    fn results_by_order(&self) -> Vec<Pair> {
        let [old, new] = [0, 1].map(|side| self.function(side));
        let (old_values, old_users) = (values(old), old.users());
        // A pass leaves behind, unread, what it has replaced.
        let is_left_over = |value: InstrId| {
            let same = new[value].def.and_then(|def| old_values.get(&def.number));
            same.is_some_and(|&same| {
                old[same].op == new[value].op
                    && old_users[same].iter().all(|&user| !old[user].is_result())
            })
        };
        let (old_last, new_last) = (last_instr(old), last_instr(new));
        let mut earlier = results(old);
        let mut later = Vec::from_iter(results(new).into_iter().map(|id| value_of(new, id)));
        // Among other results, a constant is a hidden array index, or is read by code that is left out.
        let has_several = earlier.len() > 1;
        let is_stray =
            |result: InstrId| has_several && old[value_of(old, result)].constant().is_some();
        if earlier.len() != later.len() {
            earlier.retain(|&result| !is_stray(result));
            later.retain(|&value| new[value].constant().is_none() || Some(value) == new_last);
        }
        if later.len() > earlier.len() {
            later.retain(|&value| !is_left_over(value));
        }
        if earlier.len() != later.len() {
            // Only where both end in a value is that what they were quoted for.
            earlier.retain(|&result| Some(value_of(old, result)) == old_last);
            later.retain(|&value| Some(value) == new_last);
        }
        let fits = |&(result, value): &Pair| {
            !is_stray(result) && old[value_of(old, result)].shape() == new[value].shape()
        };
        earlier.into_iter().zip(later).filter(fits).collect()
    }

    /// Gives nothing unless each of the results has a counterpart, or else a namesake.
    fn results_by_diff(&self, known: &[Pair], pair: [&Arc<Shader>; 2]) -> Option<Vec<Pair>> {
        let [old, new] = [0, 1].map(|side| self.function(side));
        let (diff, namesakes) = (Diff::between(pair[0], pair[1]), values(new));
        let partner = |&(result, _): &Pair| {
            let value = value_of(old, result);
            let line = diff.counterpart(Side::Before, Line::of_instr(self.functions[0], value));
            let counterpart =
                line.and_then(Line::instr).filter(|found| found.0 == self.functions[1]);
            let other = match counterpart {
                Some((_, other)) => other,
                None => *namesakes.get(&old[value].def?.number)?,
            };
            (old[value].shape() == new[other].shape()).then_some((result, other))
        };
        known.iter().map(partner).collect()
    }

    /// Leaves each shader with just the results that have a partner, under the earlier names.
    fn keep_results(&mut self, pairs: &[Pair]) {
        let partners = BTreeMap::from_iter(pairs.iter().copied());
        for result in results(self.function(0)) {
            if !partners.contains_key(&result) {
                let name = self.function(0)[result].result_name();
                self.uncompared.push(format!("{name}, which has no partner"));
                self.function_mut(0).remove(result);
            }
        }
        // The results that are there are used again, since a finding may name their lines.
        let mut spare = BTreeMap::<InstrId, Vec<InstrId>>::new();
        for result in results(self.function(1)).into_iter().rev() {
            spare.entry(value_of(self.function(1), result)).or_default().push(result);
        }
        for &(result, value) in pairs {
            let (name, own) =
                (self.function(0)[result].result_name(), self.function(1)[value].name());
            let new = self.function_mut(1);
            let partner =
                spare.get_mut(&value).and_then(Vec::pop).unwrap_or_else(|| new.add_result(value));
            new[partner].set_result_name(name.clone());
            if name != own {
                self.assume(name.into(), own);
            }
        }
        for result in spare.into_values().flatten() {
            self.function_mut(1).remove(result);
        }
    }

    fn judge(
        mut self,
        pairs: &[Pair],
        compare_aligned: impl Fn(&Arc<Shader>, &Arc<Shader>) -> Judgement,
    ) -> Judgement {
        let differs_in_results = results(self.function(0)).len() != pairs.len();
        self.keep_results(pairs);
        let has = |wanted: fn(&Instr) -> bool| {
            let mut functions = [0, 1].map(|side| self.function(side)).into_iter();
            functions.any(|function| function.instrs().any(|id| wanted(&function[id])))
        };
        let (has_gaps, has_inputs) = (has(Instr::is_gap), has(Instr::is_input));
        let [before, after] = self.shaders.map(Arc::new);
        let mut judgement = compare_aligned(&before, &after);
        match &judgement.verdict {
            Verdict::Differs(finding) if self.is_guessed => {
                return Judgement::suspect(Cause::GuessedInputs, finding.symptom.clone());
            }
            // The results that were taken out were the difference.
            Verdict::SameCode if differs_in_results => {
                return Judgement::unknown(Cause::UnpairedResults);
            }
            Verdict::SameCode => judgement = Judgement::proven(before.size() + after.size()),
            // With nothing left to compare, the data flow is the same for no good reason.
            Verdict::Same(_) if differs_in_results && pairs.is_empty() && judgement.is_proven => {
                return Judgement::unknown(Cause::UnpairedResults);
            }
            Verdict::Unknown(_)
                if differs_in_results && judgement.cause == Some(Cause::NoOutput) =>
            {
                return Judgement::unknown(Cause::UnpairedResults);
            }
            _ => {}
        }
        judgement.assumed.append(&mut self.assumed);
        if has_inputs && judgement.verdict.finding().is_some() {
            judgement.assumed.push(Assumption::FreeInputs);
        }
        if has_gaps {
            judgement.assumed.push(Assumption::Gaps);
        }
        judgement.uncompared.append(&mut self.uncompared);
        judgement
    }
}

fn last_instr(function: &Function) -> Option<InstrId> {
    let is_code = |&id: &InstrId| function[id].def.is_some() || function[id].intrinsic().is_some();
    function.instrs().filter(is_code).last()
}
