//! Finds the cut points of a step: which value or access of the later snapshot stands for an access
//! that it no longer has, or that it spells in a way whose meaning the text does not give.
//!
//! A lowering replaces accesses where they stand and leaves the rest alone. So the effects of the
//! two snapshots are lined up, and their operands are followed back in step until an access is met.

use super::cuts::{CutPoints, FoundCuts, is_cuttable};
use crate::diff::align::common;
use crate::interp::decode::{
    Access, AccessKind, AccessTarget, Action, Operation, OperationId, Program, Register,
    RegisterSource, is_resource,
};
use crate::interp::state::{Cuts, SnapshotState};
use crate::interp::values::{hash, is_componentwise};
use crate::interp::world::{AFTER, BEFORE};
use crate::ir::{Mode, Table, without_counter};
use rustc_hash::FxHashSet;
use std::cmp::Ordering;
use std::mem::discriminant;

struct Pairing<'a> {
    programs: [&'a Program; 2],
    states: [&'a SnapshotState; 2],
    /// The later snapshot's registers that depend on something that the earlier does not reach.
    is_tainted: Table<Register, bool>,
    /// The later snapshot's operations that do.
    unpaired: Vec<OperationId>,
    /// The pairs of registers to follow that data is made from.
    pending_data: Vec<(Register, Register)>,
    /// The pairs that addresses are made from, which are followed once all data has been.
    pending_addresses: Vec<(Register, Register)>,
    follows_addresses: bool,
    seen: FxHashSet<(Register, Register)>,
    paired: FxHashSet<(OperationId, OperationId)>,
    /// The results of earlier accesses, each with the later register that stands for it.
    value_cuts: Vec<(Register, Register)>,
    /// The pairs of accesses of which the later is to go where the earlier went.
    target_cuts: Vec<(OperationId, OperationId)>,
    /// The earlier snapshot's operations whose data the later computes in another way.
    mismatches: FxHashSet<OperationId>,
}

pub(super) fn find_cuts(programs: [&Program; 2], states: [&SnapshotState; 2]) -> (Cuts, CutPoints) {
    let mut pairing = Pairing {
        programs,
        states,
        is_tainted: tainted_registers(programs[AFTER], states[AFTER]),
        unpaired: programs[AFTER]
            .operations
            .ids()
            .filter(|&id| states[AFTER].coverage[id].is_unpaired)
            .collect(),
        pending_data: Vec::new(),
        pending_addresses: Vec::new(),
        follows_addresses: false,
        seen: FxHashSet::default(),
        paired: FxHashSet::default(),
        value_cuts: Vec::new(),
        target_cuts: Vec::new(),
        mismatches: FxHashSet::default(),
    };
    let effects = programs.map(Program::effects);
    let aligned = line_up(programs, &effects);
    let unaligned = effects[BEFORE].len() - aligned.len();
    for (a, b) in aligned {
        pairing.pair_operations(effects[BEFORE][a], effects[AFTER][b]);
    }
    for follows_addresses in [false, true] {
        pairing.follows_addresses = follows_addresses;
        while let Some((a, b)) = pairing.pending().pop() {
            if pairing.seen.insert((a, b)) {
                pairing.pair_registers(a, b);
            }
        }
    }
    let (cuts, mut points) = pairing.finish();
    points.mismatches += unaligned;
    (cuts, points)
}

/// Pairs the positions of effects. Those on variables of one name go first, then those in between.
fn line_up(programs: [&Program; 2], effects: &[Vec<OperationId>; 2]) -> Vec<(usize, usize)> {
    let keys = |key: fn(&Program, OperationId) -> u64| {
        [BEFORE, AFTER]
            .map(|side| Vec::from_iter(effects[side].iter().map(|&id| key(programs[side], id))))
    };
    let plain = keys(effect_key);
    let named = keys(|program, id| hash((effect_key(program, id), variable_name(program, id))));
    let end = (effects[BEFORE].len(), effects[AFTER].len());
    let mut aligned = Vec::new();
    let mut old_start = 0;
    let mut new_start = 0;
    for (old, new) in common(&named[BEFORE], &named[AFTER]).into_iter().chain([end]) {
        let between = common(&plain[BEFORE][old_start..old], &plain[AFTER][new_start..new]);
        aligned.extend(between.into_iter().map(|(a, b)| (old_start + a, new_start + b)));
        if (old, new) != end {
            aligned.push((old, new));
        }
        old_start = old + 1;
        new_start = new + 1;
    }
    aligned
}

fn variable_name(program: &Program, id: OperationId) -> Option<&str> {
    let site = program.operations[id].site;
    let function = &program.shader.functions[site.function];
    let variable = function.variable_of(function[site.instr].operands().next()?)?;
    Some(without_counter(&program.shader.variables[variable].name))
}

/// What has to be equal for two effects to be lined up.
fn effect_key(program: &Program, id: OperationId) -> u64 {
    let operation = &program.operations[id];
    match &operation.action {
        Action::Access(Access { kind: AccessKind::Store { data, mask }, target, .. }) => {
            let data = &operation.operands[*data];
            let stored =
                data.iter().enumerate().filter(|(component, _)| mask >> component & 1 == 1);
            hash((
                matches!(target, AccessTarget::Image),
                program.is_output(operation),
                Vec::from_iter(stored.map(|(_, &register)| program.size(register))),
            ))
        }
        Action::Access(access) => hash(discriminant(&access.kind)),
        Action::Branch => hash(label(program, operation.operands[0][0])),
        Action::Effect => hash(program.instr(operation).opcode()),
        other => hash(discriminant(other)),
    }
}

/// What computes a register, unless that is an access, which a lowering may have replaced.
fn label(program: &Program, register: Register) -> Option<u64> {
    match program.registers[register].source {
        RegisterSource::Constant(bits) => Some(bits),
        RegisterSource::Result(id, _) => match &program.operations[id].action {
            Action::Alu(op, _) => Some(hash(op.family())),
            action if is_cuttable(action) => None,
            action => Some(hash(discriminant(action))),
        },
    }
}

fn tainted_registers(program: &Program, state: &SnapshotState) -> Table<Register, bool> {
    let mut is_tainted = program.registers.side(false);
    // The second round takes the taint round loops.
    for (id, operation) in program.operations.iter().chain(program.operations.iter()) {
        let is_source = state.coverage[id].is_unpaired || state.coverage[id].is_reshaped;
        if !matches!(operation.action, Action::Rename)
            && (is_source || operation.operands.iter().flatten().any(|&r| is_tainted[r]))
        {
            for &result in &operation.results {
                is_tainted[result] = true;
            }
        }
    }
    is_tainted
}

impl Pairing<'_> {
    fn operation(&self, side: usize, id: OperationId) -> &Operation {
        &self.programs[side].operations[id]
    }

    fn pending(&mut self) -> &mut Vec<(Register, Register)> {
        if self.follows_addresses { &mut self.pending_addresses } else { &mut self.pending_data }
    }

    fn follow(&mut self, a: &[Register], b: &[Register]) {
        self.pending().extend(a.iter().copied().zip(b.iter().copied()));
    }

    /// Takes two registers to hold the same value: cuts there, or follows what they are made from.
    fn pair_registers(&mut self, a: Register, b: Register) {
        let [before, after] = self.programs;
        let old = before.registers[a];
        let new = after.registers[b];
        let RegisterSource::Result(earlier, old_component) = old.source else { return };
        let first = &before.operations[earlier];
        if is_cuttable(&first.action) {
            let coverage = self.states[BEFORE].coverage[earlier];
            let is_kept = match new.source {
                RegisterSource::Result(later, component) => {
                    component == old_component && self.pair_operations(earlier, later)
                }
                RegisterSource::Constant(_) => false,
            };
            let is_replaced = coverage.is_unpaired || coverage.is_reshaped || self.is_tainted[b];
            // A temporary holds what the shader has computed, so a cut between its load and plain
            // code would leave all of that computation unchecked.
            let loads_temporary =
                matches!(first.action, Action::Access(_)) && before.is_private(first);
            let hides_code = loads_temporary && label(after, b).is_some();
            if !is_kept && is_replaced && !hides_code && old.size == new.size {
                self.value_cuts.push((a, b));
            }
            return;
        }
        let is_alike = label(before, a) == label(after, b);
        if !is_alike && !self.follows_addresses {
            self.mismatches.insert(earlier);
        }
        let RegisterSource::Result(later, new_component) = new.source else { return };
        let second = &after.operations[later];
        match (&first.action, &second.action) {
            (Action::Alu(op, _), Action::Alu(..)) if is_componentwise(*op) => {
                if let Some(a) = first.operand_components(old_component)
                    && let Some(b) = second.operand_components(new_component)
                {
                    self.follow_alu_operands(&a, b);
                }
            }
            (Action::Phi, Action::Phi) => {
                for (a, b) in first.operands.iter().zip(&second.operands) {
                    self.pending()
                        .push((a[usize::from(old_component)], b[usize::from(new_component)]));
                }
            }
            _ => {
                if is_alike && self.paired.insert((earlier, later)) {
                    for (a, b) in first.operands.iter().zip(&second.operands) {
                        self.follow(a, b);
                    }
                }
            }
        }
    }

    /// Follows the operands of two ALU instructions, which may have been reversed. If so, they
    /// still look the same, and are defined in the same order.
    fn follow_alu_operands(&mut self, old: &[Register], mut new: Vec<Register>) {
        if old.len() != new.len() {
            return;
        }
        let [before, after] = self.programs;
        let fits = |a: Register, b: Register| match label(before, a) {
            None => !after.is_constant(b) || self.is_lost(a),
            old_label => old_label == label(after, b),
        };
        let count_fitting =
            |new: &[Register]| old.iter().zip(new).filter(|&(&a, &b)| fits(a, b)).count();
        let last = old.len() - 1;
        let keeps_order = |new: &[Register]| {
            before.is_constant(old[0])
                || before.is_constant(old[last])
                || old[0].cmp(&old[last]) == new[0].cmp(&new[last])
        };
        let reversed = Vec::from_iter(new.iter().rev().copied());
        let is_reversed = match count_fitting(&reversed).cmp(&count_fitting(&new)) {
            Ordering::Greater => true,
            // A pass that hoists an input changes the order, so that alone decides only among
            // three.
            Ordering::Equal => old.len() == 3 && keeps_order(&reversed) && !keeps_order(&new),
            Ordering::Less => false,
        };
        if is_reversed {
            new = reversed;
        }
        self.follow(old, &new);
    }

    /// Whether an earlier register is read from something that the later snapshot does not reach.
    fn is_lost(&self, register: Register) -> bool {
        match self.programs[BEFORE].registers[register].source {
            RegisterSource::Result(id, _) => self.states[BEFORE].coverage[id].is_unpaired,
            RegisterSource::Constant(_) => false,
        }
    }

    /// Tells whether the later operation does the earlier one's job, at worst on another target.
    fn pair_operations(&mut self, earlier: OperationId, later: OperationId) -> bool {
        let programs = self.programs;
        let first = &programs[BEFORE].operations[earlier];
        let second = &programs[AFTER].operations[later];
        let old = self.states[BEFORE].coverage[earlier];
        let new = self.states[AFTER].coverage[later];
        let is_tainted =
            |operand: &[Register]| operand.iter().any(|&register| self.is_tainted[register]);
        // The positions of the sources to follow, in the earlier operation and in the later.
        let mut pairs = Vec::new();
        let mut is_retargeted = new.is_unpaired;
        match (&first.action, &second.action) {
            (Action::Access(a), Action::Access(b)) => {
                let old_data = a.data(first.operands.len());
                let new_data = b.data(second.operands.len());
                let is_input = |access: &Access| match &access.target {
                    AccessTarget::Slots(slots) => !slots.output,
                    _ => false,
                };
                let shape = |side: usize, o: &Operation| {
                    (o.results.len(), o.results.first().map(|&r| programs[side].size(r)))
                };
                let is_alike = discriminant(&a.kind) == discriminant(&b.kind)
                    && shape(BEFORE, first) == shape(AFTER, second);
                let address_sources =
                    (0..second.operands.len()).filter(|source| !new_data.contains(source));
                is_retargeted |= old.is_unpaired
                    || self.is_renumbered(b)
                    || address_sources.clone().any(|source| is_tainted(&second.operands[source]));
                // How an input is interpolated is part of its value, and no part of its address.
                let needs_value_cut = is_retargeted
                    && a.kind == AccessKind::Load
                    && (is_input(a) || is_input(b) || old.is_unpaired);
                if !is_alike || needs_value_cut {
                    return false;
                }
                // Outputs that move are found by their values.
                is_retargeted &= !matches!(
                    b.target,
                    AccessTarget::Slots(_) | AccessTarget::Register { .. } | AccessTarget::Preamble
                ) && !self.is_output(earlier);
                // Each snapshot has its own private variables.
                is_retargeted &= !programs[AFTER].is_private(second);
                pairs.extend(old_data.zip(new_data.clone()));
                if a.has_form_of(b) {
                    for source in address_sources {
                        let Some(old_operand) = first.operands.get(source) else { continue };
                        let registers = old_operand.iter().zip(&second.operands[source]);
                        self.pending_addresses.extend(registers.map(|(&a, &b)| (a, b)));
                    }
                }
            }
            (Action::Texture, Action::Texture) => {
                let (Some(a), Some(b)) =
                    (programs[BEFORE].instr(first).tex(), programs[AFTER].instr(second).tex())
                else {
                    return false;
                };
                if old.is_reshaped || new.is_reshaped {
                    return false;
                }
                for (source, role) in b.roles.iter().enumerate() {
                    if is_resource(*role) {
                        is_retargeted |= is_tainted(&second.operands[source]);
                    } else if let Some(old_source) = a.roles.iter().position(|other| other == role)
                    {
                        pairs.push((old_source, source));
                    }
                }
                is_retargeted |= self.has_unpaired(|action| matches!(action, Action::Texture));
            }
            (Action::ImageSize, Action::ImageSize) => {
                is_retargeted |= is_tainted(&second.operands[0])
            }
            (a, b)
                if discriminant(a) == discriminant(b)
                    && self.programs[BEFORE].opcode(earlier)
                        == self.programs[AFTER].opcode(later) =>
            {
                let may_have_new_arguments =
                    second.operands.iter().any(|operand| is_tainted(operand))
                        || second.operands.is_empty();
                if !first.results.is_empty()
                    && (old.is_unpaired || new.is_unpaired)
                    && may_have_new_arguments
                {
                    return false;
                }
                is_retargeted = false;
                pairs.extend((0..second.operands.len()).map(|source| (source, source)));
            }
            _ if first.results.is_empty() => {
                is_retargeted = false;
                pairs.extend((0..second.operands.len()).map(|source| (source, source)));
            }
            _ => return false,
        }
        if self.paired.insert((earlier, later)) {
            if is_retargeted {
                self.target_cuts.push((earlier, later));
            }
            for (a, b) in pairs {
                if let (Some(a), Some(b)) = (first.operands.get(a), second.operands.get(b)) {
                    self.follow(a, b);
                }
            }
        }
        true
    }

    fn is_output(&self, id: OperationId) -> bool {
        let operation = self.operation(BEFORE, id);
        matches!(operation.action.access_target(), Some(AccessTarget::Slots(_)))
            || self.programs[BEFORE].deref_mode(operation) == Some(Mode::ShaderOut)
    }

    /// Whether the index of a later access may have changed. Where one index of a kind is new, the
    /// others may have moved up or down as well.
    fn is_renumbered(&self, access: &Access) -> bool {
        let is_indexed = match &access.target {
            AccessTarget::Offset { row, .. } => !row.resource.is_empty(),
            AccessTarget::Slots(slots) => !slots.output,
            target => matches!(target, AccessTarget::Image),
        };
        let shares_memory = |action: &Action| match action {
            Action::Access(other) => other.shares_memory_with(access),
            _ => false,
        };
        is_indexed && self.has_unpaired(shares_memory)
    }

    fn has_unpaired(&self, is_kind: impl Fn(&Action) -> bool) -> bool {
        self.unpaired.iter().any(|&id| is_kind(&self.operation(AFTER, id).action))
    }

    fn finish(mut self) -> (Cuts, CutPoints) {
        // An access that is still there has not been replaced: its operands were followed astray.
        let kept = FxHashSet::from_iter(self.paired.iter().map(|&(earlier, _)| earlier));
        self.value_cuts.retain(|&(a, _)| match self.programs[BEFORE].registers[a].source {
            RegisterSource::Result(id, _) => !kept.contains(&id),
            RegisterSource::Constant(_) => true,
        });
        let Self { programs, value_cuts, target_cuts, mismatches, .. } = self;
        FoundCuts { programs, value_cuts, target_cuts }.into_hooks(mismatches.len())
    }
}
