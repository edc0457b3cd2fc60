//! What each instruction does, worked out once before a shader runs.

use super::access::{Access, AccessKind, AccessTarget};
use super::interpolation::{Interpolation, SamplePosition};
use crate::interp::drivers::{Collective, Meaning, intrinsic_meaning};
use crate::interp::world::{Memory, SystemValue};
use crate::ir::{
    AluFlags, AluOp, Attribute, Base, FunctionId, Instr, Intrinsic, IntrinsicOp, Key, Mode, Shader,
    Stage, Type,
};

#[derive(Clone, Debug)]
pub(crate) enum Action {
    Nothing,
    /// A constant, a move or a vector, whose results are other values' registers.
    Rename,
    /// A phi, whose registers its predecessors write.
    Phi,
    Undefined,
    /// Gives this source, which the driver has annotated.
    Forward(usize),
    Alu(AluOp, AluFlags),
    Deref,
    Access(Access),
    Copy,
    /// Makes a Vulkan descriptor, or moves one along its array.
    Descriptor,
    /// Gives the address of a storage buffer.
    BufferAddress,
    Texture,
    ImageSize,
    System(SystemValue),
    Barycentric(Interpolation),
    Derivative {
        along_y: bool,
        /// Absent where the GPU may choose.
        is_fine: Option<bool>,
    },
    Collective(Collective),
    Barrier,
    Discard {
        demotes: bool,
    },
    IsHelper,
    EmitVertex,
    EndPrimitive,
    /// Not modelled, but without effects: its result is a function of its indices and operands.
    Function {
        per_invocation: bool,
    },
    /// Not modelled: its operands are outputs, and its result is an input.
    Effect,
    Call(FunctionId),
    Parameter(usize),
    Branch,
    /// A value from outside an excerpt.
    Input,
    /// A deref from outside an excerpt, with the mode and the type that it points to.
    Pointer(Box<(Mode, Type)>),
    /// A constant that is known only to six decimals.
    Rounded,
    /// A value that leaves an excerpt, with its likely type.
    Result(Option<Base>),
    /// An instruction that cannot run, with the reason.
    Obstacle(String),
}

impl Action {
    pub fn of_intrinsic(shader: &Shader, instr: &Instr, intrinsic: &Intrinsic) -> Self {
        use IntrinsicOp::*;
        let op = intrinsic.op;
        let name = op.name();
        if let Some(meaning) = intrinsic_meaning(op) {
            return Self::of_row(meaning, instr, intrinsic).unwrap_or(Self::unknown(instr));
        } else if let Some(access) = Access::of(shader, instr, intrinsic) {
            return Self::Access(access);
        } else if let Some(collective) = Collective::of(intrinsic) {
            return Self::Collective(collective);
        } else if let Some(position) = SamplePosition::of(op) {
            let mode = intrinsic.index(Key::InterpMode).map(Attribute::to_string);
            let is_linear = mode.is_some_and(|mode| mode.ends_with("NOPERSPECTIVE") || mode == "3");
            return Self::Barycentric(Interpolation { position, is_perspective: !is_linear });
        }
        match op {
            DeclReg | Nop | Use | BeginInvocationInterlock | EndInvocationInterlock => {
                Self::Nothing
            }
            SetVertexAndPrimitiveCount if shader.stage == Stage::Geometry => Self::Nothing,
            CopyDeref => Self::Copy,
            DerefTextureSrc | AsUniform | LoadVulkanDescriptor => Self::Forward(0),
            VulkanResourceIndex | VulkanResourceReindex => Self::Descriptor,
            LoadSsboAddress => Self::BufferAddress,
            LoadParam => Self::Parameter(intrinsic.number(Key::ParamIdx).unwrap_or(0) as usize),
            _ if op.is_derivative() => Self::derivative(name),
            Barrier | ScopedBarrier | ControlBarrier => Self::Barrier,
            _ if name.contains("memory_barrier") => Self::Barrier,
            Discard | DiscardIf | Terminate | TerminateIf => Self::Discard { demotes: false },
            Demote | DemoteIf => Self::Discard { demotes: true },
            IsHelperInvocation => Self::IsHelper,
            EmitVertex | EmitVertexWithCounter => Self::EmitVertex,
            EndPrimitive | EndPrimitiveWithCounter => Self::EndPrimitive,
            ImageSize | ImageDerefSize | BindlessImageSize => Self::ImageSize,
            _ if instr.srcs.is_empty()
                && instr.def.is_some()
                && intrinsic.indices.is_empty()
                && let Some(value) = name.strip_prefix("load_") =>
            {
                Self::System(SystemValue::of(value))
            }
            _ => Self::unknown(instr),
        }
    }

    pub fn derivative(name: &str) -> Self {
        let is_fine = if name.ends_with("fine") {
            Some(true)
        } else if name.ends_with("coarse") {
            Some(false)
        } else {
            None
        };
        Self::Derivative { along_y: name.contains("ddy"), is_fine }
    }

    /// The action of an instruction that is not modelled. An intrinsic that is in no table is taken
    /// to have no effect only if it is named a load.
    pub fn unknown(instr: &Instr) -> Self {
        let is_unlisted_load = instr.intrinsic_op().is_some_and(|op| op.info().is_none())
            && instr.opcode().starts_with("load_");
        if instr.def.is_some() && (instr.is_eliminable() || is_unlisted_load) {
            Self::Function { per_invocation: false }
        } else {
            Self::Effect
        }
    }

    /// The action that a row describes, or nothing if the instruction lacks a source. The validator
    /// allows that of a driver's own intrinsics.
    fn of_row(meaning: Meaning, instr: &Instr, intrinsic: &Intrinsic) -> Option<Self> {
        let has = |sources: usize| instr.srcs.len() >= sources;
        Some(match meaning {
            Meaning::Nothing => Self::Nothing,
            Meaning::System(value) => Self::System(value),
            Meaning::PerInvocation => Self::Function { per_invocation: true },
            Meaning::Forward(source) if has(source + 1) && instr.def.is_some() => {
                Self::Forward(source)
            }
            Meaning::Collective(collective)
                if has(collective.operands()) && instr.def.is_some() =>
            {
                Self::Collective(collective)
            }
            Meaning::Memory(row) => {
                let kind = AccessKind::of(instr, intrinsic, 0, row.atomic_data)?;
                let first = if matches!(kind, AccessKind::Store { .. }) { 1 } else { 0 };
                if !has(first + row.sources()) {
                    return None;
                }
                Self::Access(Access::new(AccessTarget::Offset { row, first }, kind, intrinsic))
            }
            _ => return None,
        })
    }

    pub fn access_target(&self) -> Option<&AccessTarget> {
        match self {
            Self::Access(access) => Some(&access.target),
            _ => None,
        }
    }

    /// The memory that an access by offset goes to.
    pub fn memory(&self) -> Option<Memory> {
        match self.access_target()? {
            AccessTarget::Offset { row, .. } => Some(row.memory),
            _ => None,
        }
    }

    /// Whether the instruction has to run even if nothing reads its result.
    pub fn has_effect(&self) -> bool {
        match self {
            Self::Access(access) => access.kind != AccessKind::Load,
            Self::Copy | Self::Barrier | Self::Discard { .. } | Self::Effect => true,
            Self::EmitVertex | Self::EndPrimitive | Self::Call(_) | Self::Branch => true,
            Self::Result(_) | Self::Obstacle(_) => true,
            _ => false,
        }
    }
}
