//! Shows that two snapshots compute the same without running them, where a step has only merged,
//! moved, split or removed instructions.
//!
//! Both must have the same blocks with the same effects. Each effect's operands are then followed
//! back in step, and every pair of registers met on the way has to be made by the same operation.
//! A pair that is met again, round a loop, holds by induction on the rounds.

use crate::interp::decode::{
    Access, AccessKind, AccessTarget, Action, Operation, OperationId, Program, Register,
    RegisterSource, has_implicit_level,
};
use crate::interp::values::is_componentwise;
use crate::interp::world::{AFTER, Area, BEFORE, Memory, area_of};
use crate::ir::{
    Access as Qualifiers, Id, Key, Link, Mode, Op, Table, VarId, Variable, without_counter,
};
use rustc_hash::FxHashSet;

/// Where an operation runs: in which block, and after how many effects.
#[derive(Clone, Copy, PartialEq, Default)]
struct ProgramPoint {
    block: usize,
    effects: usize,
}

struct Proof<'a> {
    programs: [&'a Program; 2],
    points: [Table<OperationId, ProgramPoint>; 2],
    /// Which variable each one of a snapshot has been found to be in the other.
    variables: [Table<VarId, Option<VarId>>; 2],
    pending: Vec<(Register, Register)>,
    seen: FxHashSet<(Register, Register)>,
}

pub(crate) fn has_same_data_flow(programs: [&Program; 2]) -> bool {
    let shape = |program: &'_ Program| {
        let bodies = program
            .bodies
            .values()
            .map(|blocks| Vec::from_iter(blocks.iter().map(|block| block.exit)));
        (program.entries.clone(), program.has_default_ubo, Vec::from_iter(bodies))
    };
    if shape(programs[BEFORE]) != shape(programs[AFTER]) || programs[BEFORE].entries.is_empty() {
        return false;
    }
    let mut proof = Proof {
        programs,
        points: programs.map(points),
        variables: programs.map(|program| program.shader.variables.side(None)),
        pending: Vec::new(),
        seen: FxHashSet::default(),
    };
    let [before, after] = programs.map(Program::effects);
    if before.len() != after.len()
        || !before.into_iter().zip(after).all(|(a, b)| proof.match_operations(a, b))
    {
        return false;
    }
    while let Some((a, b)) = proof.pending.pop() {
        if proof.seen.insert((a, b)) && !proof.match_registers(a, b) {
            return false;
        }
    }
    true
}

fn points(program: &Program) -> Table<OperationId, ProgramPoint> {
    let mut points = program.operations.side(ProgramPoint::default());
    let mut effects = 0;
    for (position, block) in program.bodies.values().flatten().enumerate() {
        for id in block.operations.clone().map(OperationId::new) {
            points[id] = ProgramPoint { block: position, effects };
            if program.operations[id].action.has_effect() {
                effects += 1;
            }
        }
    }
    points
}

impl Proof<'_> {
    /// Whether two registers are made by the same operation. Their operands are left pending.
    fn match_registers(&mut self, a: Register, b: Register) -> bool {
        let [before, after] = self.programs;
        let old = before.registers[a];
        let new = after.registers[b];
        if old.size != new.size {
            return false;
        }
        let (RegisterSource::Result(earlier, i), RegisterSource::Result(later, j)) =
            (old.source, new.source)
        else {
            return old.source == new.source;
        };
        let first = &before.operations[earlier];
        let second = &after.operations[later];
        let (Some(old_operands), Some(mut new_operands)) =
            (first.operand_components(i), second.operand_components(j))
        else {
            return i == j && self.match_operations(earlier, later);
        };
        let is_alike = match (&first.action, &second.action) {
            (Action::Alu(a, _), Action::Alu(b, _)) if is_componentwise(*a) => {
                // Merging two instructions can keep the one that has its operands the other way
                // round.
                let commutes = a == b && a.info().is_some_and(|info| info.commutative);
                if commutes && !self.look_alike(old_operands[0], new_operands[0]) {
                    new_operands.swap(0, 1);
                }
                a == b
            }
            (Action::Phi, Action::Phi) => {
                self.have_same_predecessors(first, second)
                    && self.points[BEFORE][earlier].block == self.points[AFTER][later].block
            }
            _ => return i == j && self.match_operations(earlier, later),
        };
        self.pending.extend(old_operands.into_iter().zip(new_operands));
        is_alike
    }

    /// Whether two registers are the same constant, or the results of the same opcode.
    fn look_alike(&self, a: Register, b: Register) -> bool {
        let [before, after] = self.programs;
        let opcode = |program: &Program, id| program.instr(&program.operations[id]).opcode();
        match (before.registers[a].source, after.registers[b].source) {
            (RegisterSource::Result(a, _), RegisterSource::Result(b, _)) => {
                opcode(before, a) == opcode(after, b)
            }
            (a, b) => a == b,
        }
    }

    /// Whether two phis list their predecessors in the same order.
    fn have_same_predecessors(&self, first: &Operation, second: &Operation) -> bool {
        let ranks = |side: usize, operation: &Operation| {
            let function = &self.programs[side].shader.functions[operation.site.function];
            let Op::Phi(blocks) = &function[operation.site.instr].op else { return Vec::new() };
            let numbers = Vec::from_iter(blocks.iter().map(|&block| function.blocks[block].number));
            Vec::from_iter(
                numbers.iter().map(|number| numbers.iter().filter(|other| *other < number).count()),
            )
        };
        ranks(BEFORE, first) == ranks(AFTER, second)
    }

    /// Whether two operations do the same, at points where that gives the same. Their operands are
    /// left pending.
    fn match_operations(&mut self, earlier: OperationId, later: OperationId) -> bool {
        let programs = self.programs;
        let first = &programs[BEFORE].operations[earlier];
        let second = &programs[AFTER].operations[later];
        let old = programs[BEFORE].instr(first);
        let new = programs[AFTER].instr(second);
        let is_alike = match (&old.op, &new.op) {
            (Op::If(_), Op::If(_)) | (Op::Undef, Op::Undef) => true,
            (Op::Alu(a, _), Op::Alu(b, _)) => a == b,
            (Op::Deref(a), Op::Deref(b))
                if let (Link::Var(a), Link::Var(b)) = (&a.link, &b.link) =>
            {
                self.match_variables(*a, *b)
            }
            (Op::Call(_), Op::Call(_)) => {
                old.op == new.op && !matches!(first.action, Action::Obstacle(_))
            }
            _ if old.is_input() => new.is_input() && old.name() == new.name(),
            _ if old.is_result() => new.is_result() && old.result_name() == new.result_name(),
            (a, b) => a == b,
        };
        let has_same_operands = first.operands.len() == second.operands.len()
            && first.operands.iter().zip(&second.operands).all(|(a, b)| a.len() == b.len());
        let is_in_place = self.points[BEFORE][earlier] == self.points[AFTER][later]
            || can_run_anywhere(programs[BEFORE], first);
        self.pending.extend(
            first.operands.iter().flatten().copied().zip(second.operands.iter().flatten().copied()),
        );
        // Registers are told apart only by their declarations, which all look alike.
        is_alike && has_same_operands && is_in_place && !matches!(first.action, Action::Nothing)
    }

    /// Whether two variables are declared alike, and neither has been matched with another.
    fn match_variables(&mut self, a: VarId, b: VarId) -> bool {
        let identity = |variable: &'_ Variable| {
            (
                without_counter(&variable.name).to_owned(),
                variable.mode,
                variable.ty.uncounted(),
                variable.declaration.clone(),
            )
        };
        match (self.variables[BEFORE][a], self.variables[AFTER][b]) {
            (None, None) => {
                self.variables[BEFORE][a] = Some(b);
                self.variables[AFTER][b] = Some(a);
                identity(&self.programs[BEFORE].shader.variables[a])
                    == identity(&self.programs[AFTER].shader.variables[b])
            }
            matched => matched == (Some(b), Some(a)),
        }
    }
}

/// Whether an operation's result depends on its operands alone, and not on when or with whom it
/// runs.
fn can_run_anywhere(program: &Program, operation: &Operation) -> bool {
    let instr = program.instr(operation);
    match &operation.action {
        Action::Alu(..)
        | Action::Undefined
        | Action::Deref
        | Action::Forward(_)
        | Action::Input
        | Action::Pointer(_)
        | Action::Rounded
        | Action::Descriptor => true,
        Action::System(_) | Action::Barycentric(_) | Action::BufferAddress | Action::ImageSize => {
            true
        }
        Action::Texture => instr.tex().is_some_and(|tex| !has_implicit_level(tex)),
        Action::Function { .. } => instr
            .intrinsic_op()
            .and_then(|op| op.info())
            .is_none_or(|info| info.reorderable.holds(program.shader.version())),
        Action::Access(Access { kind: AccessKind::Load, target, .. }) => match target {
            AccessTarget::Slots(slots) => !slots.output,
            // Descriptors are loaded like this, and no store can be told from one that reaches
            // them.
            AccessTarget::Offset { row, .. } if row.memory == Memory::Global => {
                let qualifiers = instr.intrinsic().and_then(|load| load.access(Key::Access));
                qualifiers
                    .is_some_and(|q| q.contains(Qualifiers::READONLY | Qualifiers::REORDERABLE))
            }
            AccessTarget::Offset { row, .. } => matches!(
                row.memory,
                Memory::Uniforms | Memory::Ubo | Memory::PushConstants | Memory::Constants
            ),
            AccessTarget::Deref => {
                let function = &program.shader.functions[operation.site.function];
                let deref = instr.operands().next().and_then(|pointer| function[pointer].deref());
                deref.is_some_and(|deref| {
                    deref.mode == Mode::System
                        || matches!(area_of(deref.mode, &deref.ty), Area::Input | Area::Uniform)
                })
            }
            _ => false,
        },
        _ => false,
    }
}
