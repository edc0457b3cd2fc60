//! One use of one rule, however it was found.

use super::soundness::{FailingInput, Soundness};
use super::term::{Term, literal, result_type};
use crate::ir::{Base, Function, FunctionId, InstrId, Shader, Src};
use crate::print::{Side, listed};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub(crate) struct Rewrite {
    pub function: FunctionId,
    /// The instruction that was replaced.
    pub root: InstrId,
    /// The other instructions that the left side matched. They stay until nothing needs them.
    pub parts: Vec<InstrId>,
    /// The instructions of the right side, in the later shader.
    pub made: Vec<InstrId>,
    /// What the root's uses read afterwards.
    pub result: InstrId,
    pub search: String,
    pub replace: String,
    /// The file and line of Mesa's rule.
    pub source: Option<String>,
    pub variables: Vec<BoundVariable>,
    /// The rule's conditions, under which it need not hold for every input.
    pub premises: Vec<String>,
    /// The left and the right side, over values of the later shader.
    pub(super) sides: [Term; 2],
}

#[derive(Clone, Debug)]
pub(crate) struct BoundVariable {
    pub name: String,
    /// The value that the variable is bound to, and its shader. For a rule that is run here, both
    /// shaders have the same ids, and the side is `Before`.
    pub bound: (Side, Src),
    /// What stands for the variable in the rewrite's `sides`.
    pub(super) term: Term,
}

/// How often a step used one rule.
#[derive(Clone, Debug)]
pub struct RuleUsage {
    pub search: String,
    pub replace: String,
    pub source: Option<String>,
    pub times: usize,
    /// The first uses, each with its function in the later shader.
    uses: Vec<(Rewrite, FunctionId)>,
    after: Arc<Shader>,
}

/// How far a use of a rule holds, from best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Grade {
    Exact,
    Unchecked,
    Inexact,
    Conditional,
    Wrong,
}

/// The uses of one rule mostly differ only in their variables, so a tally checks only this many.
const MAX_CHECKED: usize = 8;

impl RuleUsage {
    /// Counts rewrites by rule, the commonest first. Each comes with its function in `after`.
    pub(crate) fn of<'a>(
        rewrites: impl Iterator<Item = (&'a Rewrite, FunctionId)>,
        after: &Arc<Shader>,
    ) -> Vec<Self> {
        let mut by_rule = BTreeMap::new();
        for (rewrite, function) in rewrites {
            let Rewrite { search, replace, source, .. } = rewrite;
            let tally = by_rule.entry((search, replace, source)).or_insert_with(|| Self {
                search: search.clone(),
                replace: replace.clone(),
                source: source.clone(),
                times: 0,
                uses: Vec::new(),
                after: after.clone(),
            });
            tally.times += 1;
            if tally.uses.len() < MAX_CHECKED {
                tally.uses.push((rewrite.clone(), function));
            }
        }
        let mut tallies = Vec::from_iter(by_rule.into_values());
        tallies.sort_by_key(|tally| Reverse(tally.times));
        tallies
    }

    /// The worst grade of its uses. This runs each on hundreds of inputs.
    pub fn soundness(&self) -> &'static str {
        let grades =
            self.uses.iter().map(|(rewrite, id)| rewrite.grade(&self.after.functions[*id]));
        match grades.max().unwrap_or(Grade::Exact) {
            Grade::Exact => "exact",
            Grade::Unchecked => "unchecked",
            Grade::Inexact => "inexact",
            Grade::Conditional => "conditional",
            Grade::Wrong => "wrong",
        }
    }
}

impl Rewrite {
    /// Such as `fsub(a, b) → fadd(a, fneg(b)) (nir_opt_algebraic.py:1012)`.
    pub fn rule(&self) -> String {
        let source = self.source.as_ref().map(|source| format!(" ({source})"));
        format!("{} → {}{}", self.search, self.replace, source.unwrap_or_default())
    }

    fn grade(&self, after: &Function) -> Grade {
        let (soundness, _) = Soundness::in_context(&self.sides, after);
        match soundness {
            Soundness::Exact => Grade::Exact,
            Soundness::Unknown => Grade::Unchecked,
            Soundness::Inexact(_) => Grade::Inexact,
            Soundness::Wrong(_) if !self.premises.is_empty() => Grade::Conditional,
            Soundness::Wrong(_) => Grade::Wrong,
        }
    }

    /// The rule, what its variables stand for, and a sentence on whether it holds.
    pub fn account(&self, after: &Function, name: &dyn Fn((Side, Src)) -> String) -> String {
        let binding = |variable: &BoundVariable| match &variable.term {
            Term::Constant(lanes, size) => self.assignment(variable, lanes, *size),
            _ => format!("{} = {}", variable.name, name(variable.bound)),
        };
        let bindings = match &self.variables[..] {
            [] => String::new(),
            all => format!(", with {}", Vec::from_iter(all.iter().map(binding)).join(", ")),
        };
        let (soundness, needs_context) = Soundness::in_context(&self.sides, after);
        let given =
            if needs_context { "Given how its variables are computed, that" } else { "That" };
        let verdict = match soundness {
            Soundness::Exact => format!("{given} is exact on every value tried"),
            Soundness::Inexact(_) if needs_context => format!("{given} holds, but is inexact"),
            Soundness::Inexact(example) => format!("That is inexact: {}", self.shown_by(&example)),
            Soundness::Wrong(example) if !self.premises.is_empty() => format!(
                "That holds only where {}: {}",
                listed(self.premises.iter().cloned()),
                self.shown_by(&example)
            ),
            Soundness::Wrong(example) => format!(
                "That is wrong, unless such values cannot occur or no use tells them apart: {}",
                self.shown_by(&example)
            ),
            Soundness::Unknown => "nirscope cannot compute both sides, so that is unchecked".into(),
        };
        format!("{}{bindings}. {verdict}.", self.rule())
    }

    /// Such as `a = -0.0`.
    fn assignment(&self, variable: &BoundVariable, lanes: &[u64], size: u8) -> String {
        format!("{} = {}", variable.name, literal(lanes, size, self.type_of(&variable.term)))
    }

    /// The type that the left side first reads a term as.
    fn type_of(&self, term: &Term) -> Option<Base> {
        let [search, _] = &self.sides;
        let (_, base) =
            search.nodes(search.result_type()).into_iter().find(|(node, _)| *node == term)?;
        base
    }

    /// Such as `a = -0.0 gave 0.0 and now gives -0.0`.
    fn shown_by(&self, example: &FailingInput) -> String {
        let input = |variable: &BoundVariable| {
            let Term::Value(src, size) = variable.term else { return None };
            Some(self.assignment(variable, &example.input(src)?, size))
        };
        let inputs = Vec::from_iter(self.variables.iter().filter_map(input)).join(", ");
        let base = result_type(&self.sides);
        let [old, new] = example.results.each_ref().map(|lanes| literal(lanes, example.size, base));
        format!("{} gave {old} and now gives {new}", if inputs.is_empty() { "it" } else { &inputs })
    }
}
