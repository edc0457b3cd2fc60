//! What a harness's runs so far have reached, and what they have not.

use super::harness::{Harness, StagePair};
use crate::interp::decode::{AccessTarget, Action};
use crate::interp::drivers::neutral_value;
use crate::interp::state::SnapshotState;
use crate::interp::world::{AFTER, Area, BEFORE, Object, ObjectInfo, PlaceId, Root};
use crate::ir::{Instr, Mode, Stage, Variable};
use crate::print::Side;
use std::collections::BTreeSet;

impl Harness {
    fn states(&self) -> impl Iterator<Item = &SnapshotState> {
        self.stages.iter().flat_map(|stage| &stage.states)
    }
    /// The stores and other effects of one version that no trial has reached.
    fn unreached(&self, side: Side) -> impl Iterator<Item = &Instr> {
        let StagePair { programs, states, .. } = self.last();
        let program = &programs[side as usize];
        let state = &states[side as usize];
        let unreached = program
            .operations
            .iter()
            .filter(|(id, operation)| !state.coverage[*id].has_run && program.is_output(operation));
        unreached.map(|(_, operation)| program.instr(operation))
    }

    pub fn has_idle_effects(&self) -> bool {
        self.unreached(Side::After).next().is_some()
    }

    /// Whether the later version has a kind of effect that the earlier lacks, and that has never
    /// run.
    pub fn has_idle_new_effects(&self) -> bool {
        let before = &self.last().programs[BEFORE];
        let old = BTreeSet::from_iter(
            before.operations.values().map(|operation| before.instr(operation).opcode()),
        );
        self.unreached(Side::After).any(|instr| !old.contains(instr.opcode()))
    }

    /// Describes the later version's effects that have never run, for the list of what was not
    /// compared.
    pub fn idle_effects(&self) -> Option<String> {
        let mut unreached = self.unreached(Side::After);
        let first = unreached.next()?;
        let line = if first.line > 0 { format!(" at line {}", first.line) } else { String::new() };
        let more = match unreached.count() {
            0 => String::new(),
            count => format!(" and {count} more"),
        };
        Some(format!("{}{line}{more}, which no input reached", first.name()))
    }

    /// Whether a version reaches varyings by slot, which only the linked stage gives a meaning.
    pub fn uses_slots(&self, output: bool) -> bool {
        let is_slots = |info: &ObjectInfo| match info.object {
            Object::Slots { output: is_output, .. } => is_output == output,
            _ => false,
        };
        self.world.objects.values().any(is_slots)
    }

    pub fn has_unpaired_inputs(&self) -> bool {
        let mut unpaired = self.states().flat_map(|state| &state.unpaired);
        self.stage() != Stage::Vertex
            && unpaired.any(|&object| self.world.objects[object].area == Area::Input)
    }

    /// Whether an earlier stage and the next do not fit together, so that little reaches the
    /// outputs.
    pub fn has_missed_varyings(&self) -> bool {
        let miss_rate = |state: &SnapshotState| {
            state.missed_varyings as f64 / state.read_varyings.max(1) as f64
        };
        self.stages.iter().any(|stage| {
            let before = miss_rate(&stage.states[BEFORE]);
            before > miss_rate(&stage.states[AFTER]) + 0.01 || before > 0.5
        })
    }

    /// Whether an output is a variable that the later version still has, and would reach by a
    /// deref.
    pub fn is_still_declared(&self, place: PlaceId) -> bool {
        let Object::Typed(Root::Named { name, .. }, _) = &self.world.info(place).object else {
            return false;
        };
        let after = &self.last().programs[AFTER];
        let is_same_output =
            |v: &Variable| v.mode == Mode::ShaderOut && v.name == *name && v.location().is_some();
        let is_lowered =
            |action: &Action| matches!(action.access_target(), Some(AccessTarget::Slots(_)));
        after.shader.variables.values().any(is_same_output)
            && !self.last().programs.iter().flat_map(|program| program.actions()).any(is_lowered)
    }

    /// How many of all versions' instructions have run, and how many there are.
    pub fn coverage(&self) -> (usize, usize) {
        let all = || self.states().flat_map(|state| state.coverage.values());
        (all().filter(|coverage| coverage.has_run).count(), all().count())
    }

    /// How many operations have reached something that the other version does not.
    pub fn unpaired_operations(&self) -> usize {
        let all = self.states().flat_map(|state| state.coverage.values());
        all.filter(|coverage| coverage.is_unpaired || coverage.is_reshaped).count()
    }

    /// The name of something that only one version reads, after a flag that says whether that is
    /// the later version, which is preferred.
    pub fn unpaired(&self) -> Option<(bool, String)> {
        [Side::After, Side::Before].into_iter().find_map(|side| {
            let states = || self.stages.iter().filter_map(|stage| stage.states.get(side as usize));
            let is_still_unpaired =
                |object: &_| !self.world.objects[*object].is_known[side.other() as usize];
            let object =
                states().flat_map(|state| &state.unpaired).copied().find(is_still_unpaired)?;
            Some((side == Side::After, self.world.object_name(object)))
        })
    }

    /// The driver's switches that the step brings in, and that were taken to be off.
    pub fn switches(&self) -> impl Iterator<Item = &'static str> {
        let new = self.stages.iter().flat_map(|stage| &stage.binding.new_system_values);
        new.map(|value| value.name()).filter(|name| neutral_value(name).is_some())
    }

    /// The opcodes that ran as unknown functions and effects.
    pub fn unknown_operations(&self) -> BTreeSet<&'static str> {
        let opcodes = self.world.objects.values().filter_map(|info| match &info.object {
            Object::Function(signature, operands) if !operands.is_empty() => Some(signature.opcode),
            _ => None,
        });
        opcodes.collect()
    }
}
