//! Finds the cut points of a step: which value or access of the later snapshot stands for an access
//! that it no longer has, or that it spells in a way whose meaning the text does not give.
//!
//! A lowering replaces accesses where they stand and leaves the rest alone. So the effects of the
//! two snapshots are lined up, and their operands are followed back in step until an access is met.

use crate::diff::align::common;
use crate::interp::decode::{
    Access, AccessKind, AccessTarget, Action, Operation, OperationId, Program, Register,
    RegisterSource, is_resource,
};
use crate::interp::state::{Cuts, Hook, SnapshotState};
use crate::interp::values::hash;
use crate::ir::{Id, Mode, Table, without_counter};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;
use std::mem::discriminant;

#[derive(Default)]
pub(crate) struct CutPoints {
    /// The opcodes of each kind of cut, earlier and later.
    pub kinds: BTreeSet<(&'static str, &'static str)>,
    /// How many places differed, apart from the cuts. With many, the cuts may be wrong.
    pub mismatches: usize,
}

struct Pairing<'a> {
    programs: [&'a Program; 2],
    states: [&'a SnapshotState; 2],
    /// The later snapshot's registers that depend on something that the earlier does not reach.
    is_tainted: Table<Register, bool>,
    /// The later snapshot's operations that do.
    unpaired: Vec<OperationId>,
    /// The pairs of registers to follow: those that data is made from, and then those of addresses.
    pending: [Vec<(Register, Register)>; 2],
    follows_addresses: bool,
    seen: FxHashSet<(Register, Register)>,
    paired: FxHashSet<(OperationId, OperationId)>,
    values: Vec<(Register, Register)>,
    targets: Vec<(OperationId, OperationId)>,
    /// The earlier snapshot's operations whose data the later computes in another way.
    mismatches: FxHashSet<OperationId>,
}

pub(super) fn find_cuts(programs: [&Program; 2], states: [&SnapshotState; 2]) -> (Cuts, CutPoints) {
    let mut pairing = Pairing {
        programs,
        states,
        is_tainted: taint(programs[1], states[1]),
        unpaired: programs[1]
            .operations
            .ids()
            .filter(|&id| states[1].coverage[id].is_unpaired)
            .collect(),
        pending: Default::default(),
        follows_addresses: false,
        seen: FxHashSet::default(),
        paired: FxHashSet::default(),
        values: Vec::new(),
        targets: Vec::new(),
        mismatches: FxHashSet::default(),
    };
    let effects = programs.map(|program| {
        Vec::from_iter(
            program
                .operations
                .iter()
                .filter(|(_, operation)| operation.action.has_effect())
                .map(|(id, _)| id),
        )
    });
    let aligned = line_up(programs, &effects);
    let unaligned = effects[0].len() - aligned.len();
    for (a, b) in aligned {
        pairing.operations(effects[0][a], effects[1][b]);
    }
    for follows_addresses in [false, true] {
        pairing.follows_addresses = follows_addresses;
        while let Some((a, b)) = pairing.pending[usize::from(follows_addresses)].pop() {
            if pairing.seen.insert((a, b)) {
                pairing.registers(a, b);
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
        [0, 1].map(|side| Vec::from_iter(effects[side].iter().map(|&id| key(programs[side], id))))
    };
    let plain = keys(effect_key);
    let named = keys(|program, id| hash((effect_key(program, id), variable_name(program, id))));
    let (mut aligned, mut start) = (Vec::new(), (0, 0));
    let end = (effects[0].len(), effects[1].len());
    for anchor in common(&named[0], &named[1]).into_iter().chain([end]) {
        let between = common(&plain[0][start.0..anchor.0], &plain[1][start.1..anchor.1]);
        aligned.extend(between.into_iter().map(|(a, b)| (start.0 + a, start.1 + b)));
        if anchor != end {
            aligned.push(anchor);
        }
        start = (anchor.0 + 1, anchor.1 + 1);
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

fn is_cuttable(action: &Action) -> bool {
    matches!(action, Action::Access(_) | Action::Texture | Action::ImageSize | Action::System(_))
        || matches!(
            action,
            Action::Function { .. }
                | Action::Barycentric(_)
                | Action::BufferAddress
                | Action::Effect
        )
}

fn taint(program: &Program, state: &SnapshotState) -> Table<Register, bool> {
    let mut is_tainted = program.registers.side(false);
    // The second round takes the taint round loops.
    for (id, operation) in program.operations.iter().chain(program.operations.iter()) {
        let is_source = state.coverage[id].is_unpaired || state.coverage[id].is_reshaped;
        if !matches!(operation.action, Action::Rename)
            && (is_source || operation.operands.iter().flatten().any(|&r| is_tainted[r]))
        {
            operation.results.iter().for_each(|&result| is_tainted[result] = true);
        }
    }
    is_tainted
}

impl Pairing<'_> {
    fn operation(&self, side: usize, id: OperationId) -> &Operation {
        &self.programs[side].operations[id]
    }

    fn opcode(&self, side: usize, id: OperationId) -> &'static str {
        self.programs[side].instr(self.operation(side, id)).opcode()
    }

    fn follow(&mut self, a: &[Register], b: &[Register]) {
        self.pending[usize::from(self.follows_addresses)]
            .extend(a.iter().copied().zip(b.iter().copied()));
    }

    fn registers(&mut self, a: Register, b: Register) {
        let (old, new) = (self.programs[0].registers[a], self.programs[1].registers[b]);
        let RegisterSource::Result(earlier, component) = old.source else { return };
        let later = if let RegisterSource::Result(later, own) = new.source {
            Some((later, own))
        } else {
            None
        };
        let (programs, action) = (self.programs, &self.programs[0].operations[earlier].action);
        if is_cuttable(action) {
            let coverage = self.states[0].coverage[earlier];
            let is_kept = later
                .is_some_and(|(later, own)| own == component && self.operations(earlier, later));
            let is_replaced = coverage.is_unpaired || coverage.is_reshaped || self.is_tainted[b];
            if !is_kept && is_replaced && old.size == new.size {
                self.values.push((a, b));
            }
            return;
        }
        let is_alike = label(programs[0], a) == label(programs[1], b);
        if !is_alike && !self.follows_addresses {
            self.mismatches.insert(earlier);
        }
        let Some((later, own)) = later else { return };
        let (first, second) = (&programs[0].operations[earlier], &programs[1].operations[later]);
        match (action, &second.action) {
            (Action::Alu(op, _), Action::Alu(..))
                if op.info().is_some_and(|info| info.inputs[0].components == 0) =>
            {
                let pick = |operation: &Operation, component: u8| {
                    Option::<Vec<_>>::from_iter(
                        operation
                            .operands
                            .iter()
                            .map(|operand| operand.get(usize::from(component)).copied()),
                    )
                };
                if let (Some(a), Some(b)) = (pick(first, component), pick(second, own)) {
                    self.operands(&a, b);
                }
            }
            (Action::Phi, Action::Phi) => {
                for (a, b) in first.operands.iter().zip(&second.operands) {
                    self.follow(&a[usize::from(component)..][..1], &b[usize::from(own)..][..1]);
                }
            }
            _ if is_alike && self.paired.insert((earlier, later)) => {
                first.operands.iter().zip(&second.operands).for_each(|(a, b)| self.follow(a, b));
            }
            _ => {}
        }
    }

    /// Operands may have changed places. They still look the same, and are defined in the same order.
    fn operands(&mut self, old: &[Register], mut new: Vec<Register>) {
        if old.len() != new.len() {
            return;
        }
        let score = |new: &[Register]| {
            let fits = |(&a, &b): (&Register, &Register)| match label(self.programs[0], a) {
                None => {
                    !matches!(self.programs[1].registers[b].source, RegisterSource::Constant(_))
                        || self.is_lost(a)
                }
                known => known == label(self.programs[1], b),
            };
            let is_in_order = |i: usize, j: usize| old[i].cmp(&old[j]) == new[i].cmp(&new[j]);
            let are_results = |i: usize| {
                matches!(self.programs[0].registers[old[i]].source, RegisterSource::Result(..))
            };
            let last = old.len() - 1;
            let order = usize::from(!are_results(0) || !are_results(last) || is_in_order(0, last));
            (old.iter().zip(new).filter(|&pair| fits(pair)).count(), order)
        };
        let reversed = Vec::from_iter(new.iter().rev().copied());
        let (plain, turned) = (score(&new), score(&reversed));
        // A pass that hoists an input changes the order, so that alone decides only among three.
        if turned.0 > plain.0 || turned > plain && old.len() == 3 {
            new = reversed;
        }
        self.follow(old, &new);
    }

    fn is_lost(&self, register: Register) -> bool {
        matches!(self.programs[0].registers[register].source, RegisterSource::Result(id, _) if self.states[0].coverage[id].is_unpaired)
    }

    /// Tells whether the later operation does the earlier one's job, at worst on another target.
    fn operations(&mut self, earlier: OperationId, later: OperationId) -> bool {
        let programs = self.programs;
        let (first, second) = (&programs[0].operations[earlier], &programs[1].operations[later]);
        let (old, new) = (self.states[0].coverage[earlier], self.states[1].coverage[later]);
        let is_tainted =
            |operand: &[Register]| operand.iter().any(|&register| self.is_tainted[register]);
        let (mut pairs, mut is_retargeted) = (Vec::new(), new.is_unpaired);
        match (&first.action, &second.action) {
            (Action::Access(a), Action::Access(b)) => {
                let data = [a.data(first.operands.len()), b.data(second.operands.len())];
                let is_input = |access: &Access| matches!(&access.target, AccessTarget::Slots(slots) if !slots.output);
                let shape = |side: usize, o: &Operation| {
                    (o.results.len(), o.results.first().map(|&r| programs[side].size(r)))
                };
                let is_alike = discriminant(&a.kind) == discriminant(&b.kind)
                    && shape(0, first) == shape(1, second);
                let others = (0..second.operands.len()).filter(|source| !data[1].contains(source));
                is_retargeted |= old.is_unpaired
                    || self.is_renumbered(b)
                    || others.clone().any(|source| is_tainted(&second.operands[source]));
                // How an input is interpolated is part of its value, and no part of its address.
                if !is_alike
                    || is_retargeted
                        && a.kind == AccessKind::Load
                        && (is_input(a) || is_input(b) || old.is_unpaired)
                {
                    return false;
                }
                // Outputs that move are found by their values.
                is_retargeted &= !matches!(
                    b.target,
                    AccessTarget::Slots(_) | AccessTarget::Register { .. } | AccessTarget::Preamble
                ) && !self.is_output(earlier);
                // Each snapshot has its own private variables.
                is_retargeted &= !programs[1].is_private(second);
                pairs.extend(data[0].clone().zip(data[1].clone()));
                if a.has_form_of(b) {
                    for (a, b) in others.filter_map(|source| {
                        first.operands.get(source).zip(second.operands.get(source))
                    }) {
                        self.pending[1].extend(a.iter().copied().zip(b.iter().copied()));
                    }
                }
            }
            (Action::Texture, Action::Texture) => {
                let (Some(a), Some(b)) =
                    (programs[0].instr(first).tex(), programs[1].instr(second).tex())
                else {
                    return false;
                };
                if old.is_reshaped || new.is_reshaped {
                    return false;
                }
                for (source, role) in b.roles.iter().enumerate() {
                    match a.roles.iter().position(|other| other == role) {
                        _ if is_resource(*role) => {
                            is_retargeted |= is_tainted(&second.operands[source])
                        }
                        Some(other) => pairs.push((other, source)),
                        None => {}
                    }
                }
                is_retargeted |= self.is_renumbered_texture();
            }
            (Action::ImageSize, Action::ImageSize) => {
                is_retargeted |= is_tainted(&second.operands[0])
            }
            (a, b)
                if discriminant(a) == discriminant(b)
                    && self.opcode(0, earlier) == self.opcode(1, later) =>
            {
                let is_asked_otherwise = second.operands.iter().any(|operand| is_tainted(operand))
                    || second.operands.is_empty();
                if !first.results.is_empty()
                    && (old.is_unpaired || new.is_unpaired)
                    && is_asked_otherwise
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
            self.targets.extend(is_retargeted.then_some((earlier, later)));
            for (a, b) in pairs {
                if let (Some(a), Some(b)) = (first.operands.get(a), second.operands.get(b)) {
                    self.follow(a, b);
                }
            }
        }
        true
    }

    fn is_output(&self, id: OperationId) -> bool {
        let operation = self.operation(0, id);
        matches!(&operation.action, Action::Access(Access { target: AccessTarget::Slots(_), .. }))
            || self.programs[0].deref_mode(operation) == Some(Mode::ShaderOut)
    }

    /// Where one index of a kind is new, the others may have moved up or down as well.
    fn is_renumbered(&self, access: &Access) -> bool {
        let is_indexed = match &access.target {
            AccessTarget::Offset { row, .. } => !row.resource.is_empty(),
            AccessTarget::Slots(slots) => !slots.output,
            target => matches!(target, AccessTarget::Image),
        };
        is_indexed && self.has_new(|action| matches!(action, Action::Access(other) if other.shares_memory_with(access)))
    }

    fn is_renumbered_texture(&self) -> bool {
        self.has_new(|action| matches!(action, Action::Texture))
    }

    fn has_new(&self, is_kind: impl Fn(&Action) -> bool) -> bool {
        self.unpaired.iter().any(|&id| is_kind(&self.operation(1, id).action))
    }

    fn finish(mut self) -> (Cuts, CutPoints) {
        // An access that is still there has not been replaced: its operands were followed astray.
        let kept = FxHashSet::from_iter(self.paired.iter().map(|pair| pair.0));
        self.values.retain(|&(a, _)| {
            !matches!(self.programs[0].registers[a].source, RegisterSource::Result(id, _) if kept.contains(&id))
        });
        let (mut cuts, mut points) = (
            Cuts::default(),
            CutPoints { mismatches: self.mismatches.len(), ..CutPoints::default() },
        );
        let source =
            |side: usize, register: Register| self.programs[side].registers[register].source;
        // Two reads of one system value are the same thing, and so may become one.
        let identity = |register: Register| match source(0, register) {
            RegisterSource::Result(id, component)
                if self
                    .operation(0, id)
                    .operands
                    .iter()
                    .flatten()
                    .all(|&r| matches!(source(0, r), RegisterSource::Constant(_))) =>
            {
                let operation = self.operation(0, id);
                hash((&self.programs[0].instr(operation).op, &operation.operands, component))
            }
            _ => hash(register.index()),
        };
        let mut meanings = FxHashMap::<Register, FxHashSet<u64>>::default();
        for &(a, b) in &self.values {
            meanings.entry(b).or_default().insert(identity(a));
        }
        let (mut tapes, mut first_meanings) = (FxHashMap::default(), FxHashMap::default());
        for &(a, b) in &self.values {
            let RegisterSource::Result(earlier, _) = source(0, a) else { continue };
            // A linker may know that two inputs are equal, but nothing knows that of two loads from
            // a buffer. If one value stands for both, it is the first, and the second shows a fault.
            let is_from_buffer = matches!(
                self.operation(0, earlier).action,
                Action::Access(Access { target: AccessTarget::Offset { .. }, .. })
            );
            let is_first = *first_meanings.entry(b).or_insert(identity(a)) == identity(a);
            let (hook, opcode) = match source(1, b) {
                // Only the stage before can say whether an input is constant.
                RegisterSource::Constant(_)
                    if matches!(self.operation(0, earlier).action, Action::Access(_)) =>
                {
                    continue;
                }
                RegisterSource::Constant(bits) => (Hook::Constant(a, bits), "a constant"),
                RegisterSource::Result(..)
                    if meanings[&b].len() > 1 && !(is_from_buffer && is_first) =>
                {
                    continue;
                }
                RegisterSource::Result(later, _) => {
                    let next = tapes.len();
                    let tape = *tapes.entry(b).or_insert(next);
                    if tape == next {
                        cuts.hooks[1].entry(later).or_default().push(Hook::Value(b, tape));
                    }
                    let is_access = is_cuttable(&self.operation(1, later).action);
                    (
                        Hook::Value(a, tape),
                        if is_access { self.opcode(1, later) } else { "new code" },
                    )
                }
            };
            cuts.hooks[0].entry(earlier).or_default().push(hook);
            points.kinds.insert((self.opcode(0, earlier), opcode));
        }
        let mut counts = [FxHashMap::<_, usize>::default(), FxHashMap::default()];
        for &(earlier, later) in &self.targets {
            *counts[0].entry(earlier).or_default() += 1;
            *counts[1].entry(later).or_default() += 1;
        }
        for (index, &(earlier, later)) in self.targets.iter().enumerate() {
            if counts[0][&earlier] == 1 && counts[1][&later] == 1 {
                let hook = Hook::Target(tapes.len() + index);
                cuts.hooks[0].entry(earlier).or_default().push(hook);
                cuts.hooks[1].entry(later).or_default().push(hook);
                points.kinds.insert((self.opcode(0, earlier), self.opcode(1, later)));
            }
        }
        (cuts, points)
    }
}
