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

/// Passes that move, merge or remove instructions. All that they may add is copies, constants,
/// undefined values, phis and derefs.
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

/// Passes that may also replace one intrinsic or texture instruction by others.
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
pub struct UnloggedPass {
    /// The pass that the log names.
    pub pass: &'static str,
    /// The opcodes that this pass never adds, each with how many the snapshot has gained.
    pub added: BTreeMap<&'static str, usize>,
}

impl UnloggedPass {
    /// Looks for an unlogged pass behind a recorded step that is a finding or a suspect.
    pub fn behind(recording: &Recording, step: usize, judgement: &Judgement) -> Option<Self> {
        if !judgement.has_difference() {
            return None;
        }
        let (pass, cannot_add) = restriction_of(recording.steps().get(step)?.pass()?)?;
        // Where a variant starts, the earlier snapshot is only a guess.
        if recording.fork(step).is_some() {
            return None;
        }
        let [before, after] = [recording.predecessor(step)?, step].map(|step| recording.load(step));
        // A line that could not be read may have held the very opcode.
        if before.errors().next().is_some() {
            return None;
        }
        let old_counts = count_opcodes(&before.shader, cannot_add);
        let mut added = count_opcodes(&after.shader, cannot_add);
        added.retain(|opcode, count| {
            *count = count.saturating_sub(old_counts.get(opcode).copied().unwrap_or(0));
            *count > 0
        });
        if added.is_empty() { None } else { Some(Self { pass, added }) }
    }
}

type InstrFilter = fn(&Instr) -> bool;

/// For a pass in one of the lists, its name and the kind of instruction that it never adds.
fn restriction_of(name: &str) -> Option<(&'static str, InstrFilter)> {
    if let Some(pass) = ADD_NO_OPERATION.into_iter().find(|&pass| pass == name) {
        return Some((pass, is_operation));
    }
    let pass = ADD_NO_ARITHMETIC.into_iter().find(|&pass| pass == name)?;
    Some((pass, is_arithmetic))
}

fn is_arithmetic(instr: &Instr) -> bool {
    instr.alu().is_some_and(|op| !op.is_copy())
}

fn is_operation(instr: &Instr) -> bool {
    is_arithmetic(instr) || matches!(instr.op, Op::Intrinsic(_) | Op::Tex(_))
}

/// How often each opcode occurs among the instructions that a filter accepts.
fn count_opcodes(shader: &Shader, filter: InstrFilter) -> BTreeMap<&'static str, usize> {
    let mut counts = BTreeMap::new();
    for instr in shader.instrs().filter(|instr| filter(instr)) {
        *counts.entry(instr.opcode()).or_default() += 1;
    }
    counts
}

impl fmt::Display for UnloggedPass {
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
