//! Finds which registers are live, and what each is used for, by walking from uses to definitions.

use super::access::{Access, AccessKind, AccessTarget, Atomic};
use super::action::Action;
use super::program::{Block, Definition, Exit, Operation, Program, Register};
use crate::interp::drivers::OffsetUnit;
use crate::interp::values::Purpose;
use crate::interp::world::Memory;
use crate::ir::{AluOp, AluOp::*, Base, Function, Instr, Role, Table, tex_source_type};

const MAX_ROUNDS: usize = 12;

struct Propagation<'a> {
    registers: &'a mut Table<Register, Definition>,
    has_changed: bool,
}

pub(super) fn infer_purposes(program: &mut Program) {
    let goes_back = |(position, block): (usize, &Block)| match block.exit {
        Exit::Goto(next) => next <= position,
        Exit::Branch { if_true, if_false } => if_true.min(if_false) <= position,
        Exit::Return | Exit::Halt => false,
    };
    let has_back_edges =
        program.bodies.values().any(|blocks| blocks.iter().enumerate().any(goes_back));
    let mut propagation = Propagation { registers: &mut program.registers, has_changed: true };
    for round in 0.. {
        // A long chain of phis would take a round for each link, so the rest is taken to be live.
        if round == MAX_ROUNDS {
            for register in propagation.registers.ids() {
                propagation.registers[register].is_live = true;
            }
        }
        propagation.has_changed = false;
        for id in program.operations.ids().rev() {
            let operation = &mut program.operations[id];
            let is_read =
                operation.results.iter().any(|&result| propagation.registers[result].is_live);
            let runs = !matches!(operation.action, Action::Rename | Action::Nothing);
            operation.is_needed = operation.action.has_effect() || is_read && runs;
            if operation.is_needed {
                propagation.visit(operation, &program.shader.functions[operation.site.function]);
            }
        }
        if !propagation.has_changed || !has_back_edges || round == MAX_ROUNDS {
            break;
        }
    }
}

impl Propagation<'_> {
    fn demand(&mut self, register: Register, purpose: Purpose) {
        let definition = &mut self.registers[register];
        self.has_changed |= !definition.is_live || purpose > definition.purpose;
        definition.is_live = true;
        definition.purpose = definition.purpose.max(purpose);
    }

    fn visit(&mut self, operation: &Operation, function: &Function) {
        let instr = &function[operation.site.instr];
        let pointee = || Some(function[instr.operands().next()?].deref()?.ty.numeric()?.base);
        for (source, operand) in operation.operands.iter().enumerate() {
            for (component, &register) in operand.iter().enumerate() {
                let result = operation.results.get(component).or(operation.results.first());
                let result = result.map(|&result| self.registers[result]);
                let result_purpose = result.map_or(Purpose::Unknown, |result| result.purpose);
                let purpose = match &operation.action {
                    Action::Alu(op, _) => {
                        let Some(input) = op.info().and_then(|info| info.inputs.get(source)) else {
                            continue;
                        };
                        if input.components == 0 && result.is_some_and(|result| !result.is_live) {
                            continue;
                        }
                        of_alu(*op, source, input.base, result_purpose)
                    }
                    Action::Phi if result.is_some_and(|result| !result.is_live) => continue,
                    Action::Phi => result_purpose,
                    Action::Forward(forwarded) if source != *forwarded => continue,
                    Action::Forward(0) | Action::Collective(_) if source == 0 => result_purpose,
                    Action::Forward(_) => Purpose::Handle,
                    Action::Derivative { .. } => Purpose::Float,
                    Action::Branch => Purpose::Guard,
                    Action::Discard { .. } => Purpose::Bool,
                    // Any further components of an address are its bound and its offset.
                    Action::Deref if source == 0 && component < 2 => Purpose::Handle,
                    Action::Deref | Action::Descriptor | Action::Collective(_) => Purpose::Index,
                    Action::Access(Access {
                        target: AccessTarget::Deref,
                        kind: AccessKind::Store { .. },
                        ..
                    }) if source == 1 => Purpose::of(pointee()),
                    Action::Access(access) => {
                        of_access(access, instr, source, component, operand.len())
                    }
                    Action::Texture => of_texture(instr, source),
                    _ => Purpose::Unknown,
                };
                self.demand(register, purpose);
            }
        }
    }
}

/// The purpose of an ALU instruction's source, given that of its result.
fn of_alu(op: AluOp, source: usize, base: Base, result: Purpose) -> Purpose {
    if !matches!(base, Base::Int | Base::Uint) {
        return Purpose::of(Some(base));
    }
    let guards = result == Purpose::Guard;
    let is_address = (Purpose::Index..=Purpose::Handle).contains(&result);
    match op.family() {
        Bcsel if source > 0 => result,
        UnpackHalf2x16 | UnpackHalf2x16SplitX | UnpackHalf2x16SplitY => Purpose::Halves,
        Unpack322x16 | Unpack322x16SplitX | Unpack322x16SplitY if result == Purpose::Float => {
            Purpose::Halves
        }
        Iand | Ior | Ixor | Inot if result >= Purpose::Bool => result,
        Ilt | Ige | Ult | Uge if guards && source == 0 => Purpose::Start,
        Ilt | Ige | Ult | Uge if guards => Purpose::Bound,
        _ if !is_address => Purpose::of(Some(base)),
        _ if matches!(op, U2u64 | I2i64) => result.min(Purpose::Offset),
        Iadd | Iadd3 | Isub | Iand | Ior | Umin | U2u32 | Pack642x32 | Pack642x32Split => result,
        Unpack642x32 | Unpack642x32SplitX | Unpack642x32SplitY => result,
        Ishl | Ushr | Udiv | Imul32x16
            if source == 0 && (result == Purpose::Start || result == Purpose::Bound) =>
        {
            result
        }
        Imul if result == Purpose::Bound => result,
        UleaAgx | IleaAgx if source == 0 => result,
        _ => Purpose::Index,
    }
}

fn of_access(
    access: &Access,
    instr: &Instr,
    source: usize,
    component: usize,
    width: usize,
) -> Purpose {
    if access.data(instr.srcs.len()).contains(&source) {
        return match access.kind {
            AccessKind::Atomic { op: Atomic::Alu(op), .. } => {
                Purpose::of(op.info().map(|info| info.output.base))
            }
            _ => Purpose::of(instr.intrinsic().and_then(|intrinsic| intrinsic.data_type())),
        };
    }
    match &access.target {
        AccessTarget::Offset { row, first } if row.resource.first() == Some(&(source - first)) => {
            match (component, width) {
                // This word of a descriptor is the buffer's size, up to which a loop may count.
                (2, 4..) => Purpose::Offset,
                (_, 1) if row.memory != Memory::Global => Purpose::Index,
                _ => Purpose::Handle,
            }
        }
        AccessTarget::Offset { row, first } if row.offsets.contains(&(source - first)) => {
            if row.unit == OffsetUnit::Bytes { Purpose::Offset } else { Purpose::Index }
        }
        AccessTarget::Offset { .. } => Purpose::Index,
        AccessTarget::Image if source == 0 && instr.opcode().starts_with("bindless") => {
            Purpose::Handle
        }
        // These are barycentric coordinates, or an offset from the pixel's centre.
        AccessTarget::Slots(_) | AccessTarget::Deref if width == 2 => Purpose::Float,
        _ => Purpose::Index,
    }
}

fn of_texture(instr: &Instr, source: usize) -> Purpose {
    let Some(tex) = instr.tex() else { return Purpose::Unknown };
    match tex.roles[source] {
        Role::TextureHandle | Role::SamplerHandle => Purpose::Handle,
        Role::Backend1 | Role::Backend2 => Purpose::of(Some(tex_source_type(tex.op, Role::Coord))),
        role if tex_source_type(tex.op, role) == Base::Float => Purpose::Float,
        _ => Purpose::Index,
    }
}
