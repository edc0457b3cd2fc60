//! Reasons for a recorded step that come from an analysis of its snapshots, and not from a pass.

use super::motion::Motion;
use crate::diff::Diff;
use crate::ir::Src;
use crate::print::{Line, Sentence, Side};
use crate::rules::{Rewrite, RuleUsage, is_algebraic, rewrites_in_diff};
use rustc_hash::FxHashMap;
use std::cell::RefCell;

#[doc(hidden)]
pub struct Inspection(Analysis);

enum Analysis {
    /// The rewrites, and which of them each line belongs to.
    Rules(Vec<Rewrite>, FxHashMap<(Side, Line), usize>),
    Motion(Motion),
}

impl Inspection {
    /// Gives nothing for a pass that has no such analysis, or where that finds nothing.
    pub fn of(pass: &str, diff: &Diff) -> Option<Self> {
        if pass == "nir_opt_gcm" {
            return Some(Self(Analysis::Motion(Motion::of(diff)?)));
        }
        if !is_algebraic(pass) {
            return None;
        }
        let rewrites = rewrites_in_diff(diff);
        let mut lines = FxHashMap::default();
        for (index, rewrite) in rewrites.iter().enumerate() {
            let old = |&id| (Side::Before, Line::of_instr(rewrite.function, id));
            let new =
                |&id| (Side::After, Line::of_instr(diff.function_after(rewrite.function), id));
            // Operands come first, so each root is entered before any rewrite that it is part of.
            for place in [&rewrite.root]
                .into_iter()
                .chain(&rewrite.parts)
                .map(old)
                .chain(rewrite.made.iter().map(new))
            {
                lines.entry(place).or_insert(index);
            }
        }
        (!rewrites.is_empty()).then_some(Self(Analysis::Rules(rewrites, lines)))
    }

    pub fn tallies(&self, diff: &Diff) -> Vec<RuleUsage> {
        let Analysis::Rules(rewrites, _) = &self.0 else { return Vec::new() };
        let rewrites =
            rewrites.iter().map(|rewrite| (rewrite, diff.function_after(rewrite.function)));
        RuleUsage::of(rewrites, diff.shader(Side::After))
    }

    /// The instruction that a rewrite made a new one from.
    pub(super) fn origin(&self, line: Line) -> Option<Line> {
        let Analysis::Rules(rewrites, lines) = &self.0 else { return None };
        let rewrite = &rewrites[*lines.get(&(Side::After, line))?];
        Some(Line::of_instr(rewrite.function, rewrite.root))
    }

    /// A reason's code and its sentence.
    pub fn explain(&self, diff: &Diff, side: Side, line: Line) -> Option<(&'static str, Sentence)> {
        let rewrite = match &self.0 {
            Analysis::Motion(motion) if side == Side::Before => return motion.explain(diff, line),
            Analysis::Motion(_) => return None,
            Analysis::Rules(rewrites, lines) => &rewrites[*lines.get(&(side, line))?],
        };
        let before = &diff.shader(Side::Before).functions[rewrite.function];
        let after = &diff.shader(Side::After).functions[diff.function_after(rewrite.function)];
        let mentions = RefCell::new(Vec::new());
        let name = |(side, src): (Side, Src)| {
            let (id, function) = match side {
                Side::Before => (rewrite.function, before),
                Side::After => (diff.function_after(rewrite.function), after),
            };
            mentions.borrow_mut().push((side, Line::of_instr(id, src.value)));
            function[src.value].name() + &src.swizzle.suffix(function[src.value].shape().width())
        };
        let (_, id) = line.instr()?;
        let root = name((Side::Before, rewrite.root.into()));
        let (code, opening) = match side {
            Side::After => (
                "rewritten",
                format!(
                    "{} comes from {root} = {}, by",
                    after[id].name(),
                    before[rewrite.root].opcode()
                ),
            ),
            Side::Before if id == rewrite.root => {
                let result = name((Side::After, rewrite.result.into()));
                ("rewritten", format!("{root} became {result}, by"))
            }
            Side::Before => (
                "matched",
                format!(
                    "{} stays for dce to judge. It is part of what matched at {root}:",
                    before[id].name()
                ),
            ),
        };
        let text = format!("{opening} {}", rewrite.account(after, &name));
        let mut mentions = mentions.into_inner();
        mentions.retain(|&mention| mention != (side, line));
        Some((code, Sentence { text, mentions }))
    }
}
