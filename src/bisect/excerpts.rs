//! Compares excerpts, whose inputs and results have to be paired first.
//!
//! Inputs are paired by their numbers. Results are paired by their order, since a pass gives new
//! numbers to what it makes; if they then differ, they are tried once more as the diff pairs them.

use super::{Assumption, Cause, Judgement, Verdict};
use crate::diff::Diff;
use crate::ir::{Function, FunctionId, Instr, InstrId, Op, Shader};
use crate::print::Side::{After, Before};
use crate::print::{Line, Side};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// A result of the earlier excerpt, and the value of the later one that stands for it.
#[derive(Clone, Copy, PartialEq)]
struct ResultPair {
    result: InstrId,
    value: InstrId,
}

/// Copies of two shaders, which are changed until their inputs and results have the same names.
#[derive(Clone)]
struct Alignment {
    shaders: [Shader; 2],
    functions: [FunctionId; 2],
    assumed: Vec<Assumption>,
    uncompared: Vec<String>,
    /// Some input has been paired with a value that may be another.
    has_guessed_inputs: bool,
}

pub(super) fn compare(
    pair: [&Arc<Shader>; 2],
    compare_aligned: impl Fn(&Arc<Shader>, &Arc<Shader>) -> Judgement,
) -> Judgement {
    let Some(alignment) = Alignment::of(pair) else { return compare_aligned(pair[0], pair[1]) };
    let by_order = alignment.results_by_order();
    let judgement = alignment.clone().judge(&by_order, &compare_aligned);
    if judgement.has_difference()
        && let Some(by_diff) = alignment.results_by_diff(&by_order, pair)
        && by_diff != by_order
    {
        let second = alignment.judge(&by_diff, &compare_aligned);
        if second.is_same() {
            return second;
        }
    }
    judgement
}

/// Copies of two excerpts, with the same ids, whose inputs and results are named alike.
pub(crate) fn align_excerpts(pair: [&Arc<Shader>; 2]) -> Option<[Arc<Shader>; 2]> {
    let mut alignment = Alignment::of(pair)?;
    alignment.keep_results(&alignment.results_by_order());
    Some(alignment.shaders.map(Arc::new))
}

fn values_by_number(function: &Function) -> BTreeMap<u32, InstrId> {
    function.instrs().filter_map(|id| Some((function[id].def?.number, id))).collect()
}

fn inputs(function: &Function) -> BTreeMap<u32, InstrId> {
    let mut inputs = values_by_number(function);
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
    /// Copies two shaders and pairs their inputs. Returns `None` unless both have code.
    fn of(pair: [&Arc<Shader>; 2]) -> Option<Self> {
        let mut alignment = Self {
            shaders: pair.map(|shader| Shader::clone(shader)),
            functions: [pair[0].entry_point()?, pair[1].entry_point()?],
            assumed: Vec::new(),
            uncompared: Vec::new(),
            has_guessed_inputs: false,
        };
        alignment.pair_inputs();
        Some(alignment)
    }

    fn function(&self, side: Side) -> &Function {
        &self.shaders[side as usize].functions[self.functions[side as usize]]
    }

    fn function_mut(&mut self, side: Side) -> &mut Function {
        &mut self.shaders[side as usize].functions[self.functions[side as usize]]
    }

    fn pair_inputs(&mut self) {
        let [earlier, later] = [Before, After].map(|side| inputs(self.function(side)));
        let is_renumbered = earlier.len() == later.len()
            && later.keys().any(|number| !earlier.contains_key(number));
        if is_renumbered {
            // Mesa renumbers at every print, but keeps the order.
            for (&old_number, (&new_number, &id)) in earlier.keys().zip(&later) {
                if let Some(def) = &mut self.function_mut(After)[id].def {
                    def.number = old_number;
                }
                if old_number != new_number {
                    self.assume_renamed(format!("%{old_number}"), format!("%{new_number}"));
                }
            }
            self.has_guessed_inputs = true;
            return;
        }
        for (side, inputs) in [(Before, earlier), (After, later)] {
            let others = values_by_number(self.function(side.other()));
            for (number, input) in inputs {
                if let Some(&other) = others.get(&number) {
                    self.unify_definition(side, input, other);
                }
            }
        }
    }

    /// Handles a value that the excerpt on `side` takes as an input, while the other shows its
    /// definition. A constant is copied to the input, and another pure definition becomes an input
    /// too.
    fn unify_definition(&mut self, side: Side, input: InstrId, other: InstrId) {
        let definition = self.function(side.other())[other].clone();
        let shape = self.function(side)[input].shape();
        if !definition.is_eliminable()
            || definition.is_phi()
            || definition.shape().bits != shape.bits
        {
            self.has_guessed_inputs |= !definition.is_input();
            return;
        }
        self.has_guessed_inputs = true;
        if definition.constant().is_some() && definition.shape() == shape {
            self.function_mut(side)[input].op = definition.op;
        } else {
            let other = &mut self.function_mut(side.other())[other];
            other.op = Op::left_out("");
            other.srcs.clear();
        }
    }

    fn assume_renamed(&mut self, before: String, after: String) {
        self.assumed.push(Assumption::MovedOutput { before, after });
    }

    /// Pairs all results in order if both excerpts have equally many, and otherwise only the last.
    fn results_by_order(&self) -> Vec<ResultPair> {
        let [old, new] = [Before, After].map(|side| self.function(side));
        let old_values = values_by_number(old);
        let old_users = old.users();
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
        // Among other results, a constant is a hidden array index, or is read by code that is left
        // out.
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
            // An excerpt that ends in a value was quoted for that value, so keep only that.
            earlier.retain(|&result| Some(value_of(old, result)) == old_last);
            later.retain(|&value| Some(value) == new_last);
        }
        let fits = |&ResultPair { result, value }: &ResultPair| {
            !is_stray(result) && old[value_of(old, result)].shape() == new[value].shape()
        };
        let pairs =
            earlier.into_iter().zip(later).map(|(result, value)| ResultPair { result, value });
        pairs.filter(fits).collect()
    }

    /// Gives each result in `by_order` the value that the diff pairs with it, or else the one with
    /// the same number. Returns `None` if some result has neither.
    fn results_by_diff(
        &self,
        by_order: &[ResultPair],
        shaders: [&Arc<Shader>; 2],
    ) -> Option<Vec<ResultPair>> {
        let [old, new] = [Before, After].map(|side| self.function(side));
        let [old_id, new_id] = self.functions;
        let diff = Diff::between(shaders[0], shaders[1]);
        let new_values = values_by_number(new);
        let mut pairs = Vec::new();
        for &ResultPair { result, .. } in by_order {
            let old_value = value_of(old, result);
            let line = diff.counterpart(Before, Line::of_instr(old_id, old_value));
            let value = match line.and_then(Line::instr) {
                Some((function, value)) if function == new_id => value,
                _ => *new_values.get(&old[old_value].def?.number)?,
            };
            if old[old_value].shape() != new[value].shape() {
                return None;
            }
            pairs.push(ResultPair { result, value });
        }
        Some(pairs)
    }

    /// Leaves each shader with just the results that have a partner, under the earlier names.
    fn keep_results(&mut self, pairs: &[ResultPair]) {
        let paired = BTreeSet::from_iter(pairs.iter().map(|pair| pair.result));
        for result in results(self.function(Before)) {
            if !paired.contains(&result) {
                let name = self.function(Before)[result].result_name();
                self.uncompared.push(format!("{name}, which has no partner"));
                self.function_mut(Before).remove(result);
            }
        }
        // The later excerpt's result lines are reused, since a finding may name their lines.
        let mut spare = BTreeMap::<InstrId, Vec<InstrId>>::new();
        for result in results(self.function(After)).into_iter().rev() {
            spare.entry(value_of(self.function(After), result)).or_default().push(result);
        }
        for &ResultPair { result, value } in pairs {
            let name = self.function(Before)[result].result_name();
            let new_name = self.function(After)[value].name();
            let new = self.function_mut(After);
            let partner =
                spare.get_mut(&value).and_then(Vec::pop).unwrap_or_else(|| new.add_result(value));
            new[partner].set_result_name(name.clone());
            if name != new_name {
                self.assume_renamed(name.into(), new_name);
            }
        }
        for result in spare.into_values().flatten() {
            self.function_mut(After).remove(result);
        }
    }

    fn has_instr(&self, is_wanted: fn(&Instr) -> bool) -> bool {
        [Before, After].into_iter().any(|side| {
            let function = self.function(side);
            function.instrs().any(|id| is_wanted(&function[id]))
        })
    }

    fn judge(
        mut self,
        pairs: &[ResultPair],
        compare_aligned: impl Fn(&Arc<Shader>, &Arc<Shader>) -> Judgement,
    ) -> Judgement {
        let drops_results = results(self.function(Before)).len() != pairs.len();
        self.keep_results(pairs);
        let has_gaps = self.has_instr(Instr::is_gap);
        let has_inputs = self.has_instr(Instr::is_input);
        let [before, after] = self.shaders.map(Arc::new);
        let mut judgement = compare_aligned(&before, &after);
        match &judgement.verdict {
            Verdict::Differs(finding) if self.has_guessed_inputs => {
                return Judgement::suspect(Cause::GuessedInputs, finding.symptom.clone());
            }
            // The results that were taken out were the difference.
            Verdict::SameCode if drops_results => {
                return Judgement::unknown(Cause::UnpairedResults);
            }
            Verdict::SameCode => judgement = Judgement::proven(before.size() + after.size()),
            // With no results left, the proof of equal data flow is vacuous.
            Verdict::Same(_) if drops_results && pairs.is_empty() && judgement.is_proven => {
                return Judgement::unknown(Cause::UnpairedResults);
            }
            Verdict::Unknown(_) if drops_results && judgement.cause == Some(Cause::NoOutput) => {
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
