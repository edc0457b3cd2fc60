//! What a step did, in one line.

use super::{Basis, Comparison};
use crate::diff::Change;
use crate::ir::{Instr, Op, Shader};
use crate::print::{Side, counted};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// How many opcodes are named.
const OPCODES: usize = 4;

/// Each kind of structure, the word in the name of a pass that does away with it, and the verb for that.
const STRUCTURES: [(&str, &str, &str); 3] = [
    ("loop", "unroll", "unrolled"),
    ("if", "peephole_select", "flattened"),
    ("call", "inline", "inlined"),
];

impl Comparison {
    /// Such as `1 loop unrolled; 412 → 655 instructions; +96 fmul, −4 phi`.
    #[doc(hidden)]
    pub fn digest(&self, pass: &str) -> String {
        let [before, after] = [Side::Before, Side::After].map(|side| self.shader(side));
        let mut size = counted(after.size(), if after.is_text() { "line" } else { "instruction" });
        if before.size() != after.size() {
            size = format!("{} → {size}", before.size());
        }
        if matches!(self.basis, Basis::Start) || after.is_text() {
            return size;
        }
        // A pass's name says nothing about two shaders that are not the ends of its step.
        let mut phrases =
            self.structural_changes(if matches!(self.basis, Basis::Apart) { "" } else { pass });
        let opcodes = opcode_changes(before, after);
        if phrases.is_empty() && opcodes.is_empty() {
            phrases = self.other_changes();
        }
        let parts = [phrases.join(", "), size, opcodes.join(", ")];
        Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("; ")
    }

    fn structural_changes(&self, pass: &str) -> Vec<String> {
        let mut counts: BTreeMap<(&str, bool), usize> = BTreeMap::new();
        for row in self.diff.rows() {
            let (side, line) = row.line();
            if matches!(row.change, Change::Removed | Change::Added)
                && let Some((function, id)) = line.instr()
                && let instr = &self.shader(side).functions[function][id]
                && matches!(instr.op, Op::Loop(..) | Op::If(_) | Op::Call(_))
            {
                *counts.entry((instr.opcode(), row.change == Change::Added)).or_default() += 1;
            }
        }
        let mut phrases = Vec::new();
        for (opcode, pass_word, verb) in STRUCTURES {
            let removal = if pass.contains(pass_word) { verb } else { "removed" };
            for (is_added, verb) in [(false, removal), (true, "added")] {
                if let Some(&count) = counts.get(&(opcode, is_added)) {
                    phrases.push(format!("{} {verb}", counted(count, opcode)));
                }
            }
        }
        phrases
    }

    /// For a step that leaves as many of each opcode as there were.
    fn other_changes(&self) -> Vec<String> {
        let counts = self.counts;
        if counts.code() == 0 {
            return vec![match counts.declarations {
                0 => "no change".into(),
                count => format!("{} changed", counted(count, "declaration")),
            }];
        }
        let kinds =
            [(counts.added, "replaced"), (counts.changed, "changed"), (counts.moved, "moved")];
        let present = kinds.into_iter().filter(|(count, _)| *count > 0);
        present.map(|(count, verb)| format!("{count} {verb}")).collect()
    }
}

/// The opcodes whose numbers changed most. Undefined values come last, since they cost nothing.
fn opcode_changes(before: &Shader, after: &Shader) -> Vec<String> {
    let mut changes: FxHashMap<&str, isize> = FxHashMap::default();
    for (shader, sign) in [(before, -1), (after, 1)] {
        for (_, function) in shader.bodies() {
            let counts = |instr: &Instr| !matches!(instr.op, Op::Call(_)) && !instr.is_left_out();
            for id in function.instrs().filter(|&id| counts(&function[id])) {
                *changes.entry(function[id].opcode()).or_default() += sign;
            }
        }
    }
    let mut changes = Vec::from_iter(changes.into_iter().filter(|&(_, change)| change != 0));
    changes.sort_by_key(|&(opcode, change)| (opcode == "undefined", Reverse(change.abs()), opcode));
    let mut words = Vec::from_iter(changes.iter().take(OPCODES).map(|&(opcode, change)| {
        format!("{}{} {opcode}", if change < 0 { '−' } else { '+' }, change.abs())
    }));
    if changes.len() > OPCODES {
        words.push("…".into());
    }
    words
}
