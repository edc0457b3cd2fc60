//! Notices work in a snapshot that the pass named above it cannot have done.
//!
//! Mesa logs only the passes that a driver runs through `NIR_PASS`. What the others do shows up in
//! the next snapshot, under the name of a clean-up pass more often than not.

use super::Judgement;
use crate::ir::{Instr, Op, Shader};
use crate::log::Recording;
use crate::print::{counted, listed};
use std::collections::BTreeMap;
use std::fmt;

/// These move, merge or remove instructions. All that they may add is copies, constants, undefined
/// values, phis and derefs.
const ADD_NO_OPERATION: [&str; 17] = [
    "nir_convert_to_lcssa",
    "nir_copy_prop",
    "nir_lower_global_vars_to_local",
    "nir_lower_load_const_to_scalar",
    "nir_lower_phis_to_scalar",
    "nir_opt_combine_stores",
    "nir_opt_copy_prop",
    "nir_opt_cse",
    "nir_opt_dce",
    "nir_opt_dead_cf",
    "nir_opt_dead_write_vars",
    "nir_opt_gcm",
    "nir_opt_move",
    "nir_opt_move_discards_to_top",
    "nir_opt_move_to_top",
    "nir_opt_sink",
    "nir_remove_dead_variables",
];

/// These may also replace one intrinsic or texture instruction by others.
const ADD_NO_ARITHMETIC: [&str; 4] = [
    "nir_lower_var_copies",
    "nir_opt_constant_folding",
    "nir_opt_copy_prop_vars",
    "nir_split_var_copies",
];

/// The evidence that a pass ran which the log does not name.
#[doc(hidden)]
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Unlogged {
    /// The pass that the log names.
    pub pass: &'static str,
    /// The opcodes that it never adds, each with how many more of them the snapshot has.
    pub added: BTreeMap<&'static str, usize>,
}

impl Unlogged {
    /// Looks for an unlogged pass behind a recorded step that is a finding or a suspect.
    pub fn behind(recording: &Recording, step: usize, judgement: &Judgement) -> Option<Self> {
        if judgement.verdict.finding().is_none() && judgement.suspect.is_none() {
            return None;
        }
        let (pass, cannot_add) = limits_of(recording.steps().get(step)?.pass()?)?;
        // Where a variant starts, the earlier snapshot is only a guess.
        if recording.fork(step).is_some() {
            return None;
        }
        let [before, after] = [recording.predecessor(step)?, step].map(|step| recording.load(step));
        // A line that could not be read may have held the very opcode.
        if before.errors().next().is_some() {
            return None;
        }
        let had = census(&before.shader, cannot_add);
        let mut added = census(&after.shader, cannot_add);
        added.retain(|opcode, count| {
            *count = count.saturating_sub(had.get(opcode).copied().unwrap_or(0));
            *count > 0
        });
        (!added.is_empty()).then_some(Self { pass, added })
    }
}

type Kind = fn(&Instr) -> bool;

/// A pass's name, and the kind of instruction that it never adds.
fn limits_of(name: &str) -> Option<(&'static str, Kind)> {
    let within = |passes: &[&'static str], kind: Kind| {
        passes.iter().find(|pass| **pass == name).map(|&pass| (pass, kind))
    };
    within(&ADD_NO_OPERATION, is_operation).or_else(|| within(&ADD_NO_ARITHMETIC, is_arithmetic))
}

fn is_arithmetic(instr: &Instr) -> bool {
    instr.alu().is_some_and(|op| !op.is_copy())
}

fn is_operation(instr: &Instr) -> bool {
    is_arithmetic(instr) || matches!(instr.op, Op::Intrinsic(_) | Op::Tex(_))
}

/// How often each opcode of a kind occurs.
fn census(shader: &Shader, kind: Kind) -> BTreeMap<&'static str, usize> {
    let mut counts = BTreeMap::new();
    for (_, function) in shader.bodies() {
        for instr in function.instrs().map(|id| &function[id]).filter(|instr| kind(instr)) {
            *counts.entry(instr.opcode()).or_default() += 1;
        }
    }
    counts
}

impl fmt::Display for Unlogged {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let total = counted(self.added.values().sum(), "instruction");
        let opcodes = listed(self.added.keys().map(|&opcode| opcode.into()));
        write!(
            f,
            "An unlogged pass ran here: the snapshot gains {total} that {} never adds ({opcodes}).",
            self.pass
        )
    }
}
