//! Turns the cut points of a step into the hooks that give both snapshots the same value or address.

use crate::interp::decode::{Action, OperationId, Program, Register, RegisterSource};
use crate::interp::state::{Cuts, Hook};
use crate::interp::values::hash;
use crate::interp::world::{AFTER, BEFORE};
use crate::ir::Id;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

#[derive(Default)]
pub(crate) struct CutPoints {
    /// The opcodes of each kind of cut, earlier and later.
    pub kinds: BTreeSet<(&'static str, &'static str)>,
    /// How many places differed, apart from the cuts. With many, the cuts may be wrong.
    pub mismatches: usize,
}

pub(super) struct FoundCuts<'a> {
    pub programs: [&'a Program; 2],
    /// The results of earlier accesses, each with the later register that stands for it.
    pub value_cuts: Vec<(Register, Register)>,
    /// The pairs of accesses of which the later is to go where the earlier went.
    pub target_cuts: Vec<(OperationId, OperationId)>,
}

/// Whether an operation reaches outside the shader, so that a lowering may replace it.
pub(super) fn is_cuttable(action: &Action) -> bool {
    matches!(
        action,
        Action::Access(_)
            | Action::Texture
            | Action::ImageSize
            | Action::System(_)
            | Action::Function { .. }
            | Action::Barycentric(_)
            | Action::BufferAddress
            | Action::Effect
    )
}

impl FoundCuts<'_> {
    pub fn into_hooks(self, mismatches: usize) -> (Cuts, CutPoints) {
        let mut cuts = Cuts::default();
        let mut points = CutPoints { mismatches, ..CutPoints::default() };
        let tapes = self.hook_values(&mut cuts, &mut points);
        self.hook_targets(tapes, &mut cuts, &mut points);
        (cuts, points)
    }

    /// A value number for an earlier register. Two reads of one system value get the same, since a
    /// pass may merge them.
    fn value_number(&self, register: Register) -> u64 {
        let program = self.programs[BEFORE];
        if let RegisterSource::Result(id, component) = program.registers[register].source {
            let operation = &program.operations[id];
            if operation.operands.iter().flatten().all(|&operand| program.is_constant(operand)) {
                return hash((&program.instr(operation).op, &operation.operands, component));
            }
        }
        hash(register.index())
    }

    /// Adds the hooks of the value cuts, and gives the number of tapes that they use.
    fn hook_values(&self, cuts: &mut Cuts, points: &mut CutPoints) -> usize {
        // The earlier values that each later register stands for.
        let mut meanings = FxHashMap::<Register, FxHashSet<u64>>::default();
        for &(a, b) in &self.value_cuts {
            meanings.entry(b).or_default().insert(self.value_number(a));
        }
        let mut tapes = FxHashMap::default();
        let mut first_meanings = FxHashMap::default();
        for &(a, b) in &self.value_cuts {
            let RegisterSource::Result(earlier, _) = self.programs[BEFORE].registers[a].source
            else {
                continue;
            };
            let action = &self.programs[BEFORE].operations[earlier].action;
            let meaning = self.value_number(a);
            let is_first = *first_meanings.entry(b).or_insert(meaning) == meaning;
            let (hook, opcode) = match self.programs[AFTER].registers[b].source {
                // Only the stage before can say whether an input is constant.
                RegisterSource::Constant(_) if matches!(action, Action::Access(_)) => continue,
                RegisterSource::Constant(bits) => (Hook::Constant(a, bits), "a constant"),
                RegisterSource::Result(later, _) => {
                    // A linker may know that two inputs are equal, but nothing knows that of two
                    // loads from a buffer. If one value stands for both, it is the first, and the
                    // second shows a fault.
                    let is_first_from_buffer = is_first && action.memory().is_some();
                    if meanings[&b].len() > 1 && !is_first_from_buffer {
                        continue;
                    }
                    let next = tapes.len();
                    let tape = *tapes.entry(b).or_insert(next);
                    if tape == next {
                        cuts.hooks[AFTER].entry(later).or_default().push(Hook::Value(b, tape));
                    }
                    let is_access = is_cuttable(&self.programs[AFTER].operations[later].action);
                    let opcode =
                        if is_access { self.programs[AFTER].opcode(later) } else { "new code" };
                    (Hook::Value(a, tape), opcode)
                }
            };
            cuts.hooks[BEFORE].entry(earlier).or_default().push(hook);
            points.kinds.insert((self.programs[BEFORE].opcode(earlier), opcode));
        }
        tapes.len()
    }

    /// Adds the hooks of the target cuts whose accesses have no other partner.
    fn hook_targets(&self, first_tape: usize, cuts: &mut Cuts, points: &mut CutPoints) {
        let mut partners = [FxHashMap::<_, usize>::default(), FxHashMap::default()];
        for &(earlier, later) in &self.target_cuts {
            *partners[BEFORE].entry(earlier).or_default() += 1;
            *partners[AFTER].entry(later).or_default() += 1;
        }
        for (index, &(earlier, later)) in self.target_cuts.iter().enumerate() {
            if partners[BEFORE][&earlier] == 1 && partners[AFTER][&later] == 1 {
                let hook = Hook::Target(first_tape + index);
                cuts.hooks[BEFORE].entry(earlier).or_default().push(hook);
                cuts.hooks[AFTER].entry(later).or_default().push(hook);
                points.kinds.insert((
                    self.programs[BEFORE].opcode(earlier),
                    self.programs[AFTER].opcode(later),
                ));
            }
        }
    }
}
