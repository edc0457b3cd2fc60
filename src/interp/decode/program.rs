//! A snapshot decoded for running: registers and operations, with no name left to look up.
//!
//! A register holds one component. Moves and vectors only rename registers, and so cost nothing.

use super::access::{AccessKind, AccessTarget};
use super::action::Action;
use crate::interp::values::Purpose;
use crate::interp::world::Site;
use crate::ir::{FunctionId, Instr, Mode, Shader, Stage, Table, ids};
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::Arc;

ids!(pub(crate) Register, pub(crate) OperationId);

/// The registers of one value's components.
pub(crate) type Vector = SmallVec<[Register; 4]>;

pub(crate) struct Program {
    pub shader: Arc<Shader>,
    pub operations: Table<OperationId, Operation>,
    pub registers: Table<Register, Definition>,
    pub bodies: Table<FunctionId, Vec<Block>>,
    /// The preamble, if there is one, and then the entry point.
    pub entries: Vec<FunctionId>,
    pub is_excerpt: bool,
    /// The first uniform block is the default one.
    pub has_default_ubo: bool,
    /// Some input is interpolated by an instruction that says how.
    pub has_barycentrics: bool,
    /// Some texture instruction has a source or an opcode of a driver's own.
    pub has_driver_specific_textures: bool,
}

pub(crate) struct Operation {
    pub site: Site,
    pub action: Action,
    /// The registers of each source, after its swizzle. A phi has a source for each predecessor.
    pub operands: SmallVec<[Vector; 3]>,
    pub results: Vector,
    /// The outputs depend on the operation. A trace runs the other operations too.
    pub is_needed: bool,
}

/// What is known of a register before a run.
#[derive(Clone, Copy)]
pub(crate) struct Definition {
    pub source: RegisterSource,
    pub size: u8,
    pub is_live: bool,
    pub purpose: Purpose,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum RegisterSource {
    Constant(u64),
    /// The operation, and which of its results this is.
    Result(OperationId, u8),
}

/// Blocks are in the order of the text, and are named by their position in their function.
pub(crate) struct Block {
    pub operations: Range<usize>,
    /// The copies that its successors' phis need when control leaves the block.
    pub moves: Vec<PhiMove>,
    pub exit: Exit,
    /// For the last block of a loop, the loop's header.
    pub closed_loop: Option<usize>,
}

#[derive(Clone, Copy)]
pub(crate) struct PhiMove {
    pub phi: Register,
    pub source: Register,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Exit {
    Goto(usize),
    /// The block's last operation holds the condition.
    Branch {
        if_true: usize,
        if_false: usize,
    },
    Return,
    Halt,
}

impl Operation {
    /// One component of each operand, unless some operand is too narrow to have it.
    pub fn operand_components(&self, component: u8) -> Option<Vec<Register>> {
        self.operands.iter().map(|operand| operand.get(usize::from(component)).copied()).collect()
    }
}

impl Program {
    pub fn instr(&self, operation: &Operation) -> &Instr {
        &self.shader.functions[operation.site.function][operation.site.instr]
    }

    /// How many instructions and ifs the program has.
    pub fn length(&self) -> usize {
        self.operations.len()
    }

    pub fn is_constant(&self, register: Register) -> bool {
        matches!(self.registers[register].source, RegisterSource::Constant(_))
    }

    pub fn size(&self, register: Register) -> u8 {
        self.registers[register].size
    }

    /// Whether an operation leaves something behind that is compared.
    pub fn is_output(&self, operation: &Operation) -> bool {
        let Action::Access(access) = &operation.action else {
            return matches!(
                operation.action,
                Action::Effect | Action::Discard { .. } | Action::EmitVertex | Action::Result(_)
            );
        };
        access.kind != AccessKind::Load
            && !matches!(access.target, AccessTarget::Register { .. } | AccessTarget::Preamble)
            && !self.is_private(operation)
    }

    pub fn opcode(&self, id: OperationId) -> &'static str {
        self.instr(&self.operations[id]).opcode()
    }

    /// Whether an access goes to a variable that only its invocation sees.
    pub fn is_private(&self, operation: &Operation) -> bool {
        matches!(self.deref_mode(operation), Some(Mode::FunctionTemp | Mode::ShaderTemp))
            && !self.is_excerpt
    }

    /// The mode of the deref that an access goes through.
    pub fn deref_mode(&self, operation: &Operation) -> Option<Mode> {
        let function = &self.shader.functions[operation.site.function];
        let pointer = function[operation.site.instr].operands().next()?;
        Some(function[pointer].deref()?.mode)
    }

    /// The operations that have to run even if nothing reads their results, in order.
    pub fn effects(&self) -> Vec<OperationId> {
        self.operations.ids().filter(|&id| self.operations[id].action.has_effect()).collect()
    }

    pub fn stage(&self) -> Stage {
        self.shader.stage
    }

    /// The actions of the operations that have to run.
    pub fn actions(&self) -> impl Iterator<Item = &Action> {
        let needed = self.operations.values().filter(|operation| operation.is_needed);
        needed.map(|operation| &operation.action)
    }
}
