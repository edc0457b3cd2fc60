//! What each instruction does, worked out once before a shader runs.

use super::drivers;
use super::rows::{self, Addressing, Meaning};
use super::subgroup::Collective;
use super::system::SystemValue;
use crate::ir::{
    Access as Qualifiers, AluFlags, AluOp, Attribute, Base, Dim, FunctionId, Instr, Intrinsic,
    IntrinsicOp, Key, Mode, Shader, Stage, Type,
};
use std::mem::discriminant;

#[derive(Clone, Debug)]
pub(super) enum Action {
    Nothing,
    /// Its results are other values' registers.
    Rename,
    /// Its predecessors write its registers.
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
    /// The same for a deref, with what it points to.
    Pointer(Box<(Mode, Type)>),
    /// A constant that is known only to six decimals.
    Rounded,
    /// Its operand leaves an excerpt, and is likely of this type.
    Result(Option<Base>),
    /// It cannot run, for this reason.
    Obstacle(String),
}

#[derive(Clone, Debug)]
pub(super) struct Access {
    pub target: Target,
    pub kind: AccessKind,
    /// It is a load, and promises that nothing writes what it reads.
    pub is_reorderable: bool,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub(super) enum AccessKind {
    Load,
    /// The source that holds the value, and the components to write.
    Store {
        data: usize,
        mask: u16,
    },
    /// The position of its first data source.
    Atomic {
        data: usize,
        op: Atomic,
    },
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub(super) enum Atomic {
    Alu(AluOp),
    Exchange,
    CompareExchange,
    /// Adds a number, and gives the new value if `gives_new`.
    Count {
        by: i64,
        gives_new: bool,
    },
}

/// Where an access goes. Positions are those of the instruction's sources.
#[derive(Clone, Debug)]
pub(super) enum Target {
    Deref,
    Register {
        handle: usize,
    },
    Slots(Slots),
    /// A row's sources count from `first`, since a store's value comes before them.
    Offset {
        row: Addressing,
        first: usize,
    },
    Image,
    Preamble,
}

#[derive(Clone, Debug)]
pub(super) struct Slots {
    pub output: bool,
    pub vertex: Option<usize>,
    /// The first word, four to a slot, and how many slots an offset may reach.
    pub word: u64,
    pub count: u64,
    pub variant: Variant,
    pub base: Option<Base>,
}

/// Which of the things that can share a slot's component is meant.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, PartialOrd, Ord)]
pub(crate) enum Variant {
    Usual,
    /// The upper 16 bits, or the second colour for blending.
    Second,
    /// The upper half of a wide vertex input.
    Upper,
    /// A vertex input at the place that a driver has given it, whatever its location.
    Packed,
}

/// Where and how a fragment's input is interpolated.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(super) struct Interpolation {
    pub position: Position,
    pub is_perspective: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(super) enum Position {
    Centre,
    Centroid,
    Sample,
    /// The last source says which sample, or how far from the centre.
    AtSample,
    AtOffset,
}

impl Position {
    pub fn of(op: IntrinsicOp) -> Option<Self> {
        use IntrinsicOp::*;
        Some(match op {
            LoadBarycentricPixel => Self::Centre,
            LoadBarycentricCentroid | InterpDerefAtCentroid => Self::Centroid,
            LoadBarycentricSample => Self::Sample,
            LoadBarycentricAtSample | InterpDerefAtSample => Self::AtSample,
            LoadBarycentricAtOffset | InterpDerefAtOffset => Self::AtOffset,
            _ => return None,
        })
    }
}

impl Action {
    pub fn of_intrinsic(shader: &Shader, instr: &Instr, intrinsic: &Intrinsic) -> Self {
        use IntrinsicOp::*;
        let (op, name) = (intrinsic.op, intrinsic.op.name());
        if let Some(meaning) = rows::meaning(op).or_else(|| drivers::meaning(op)) {
            return Self::of_row(meaning, instr, intrinsic).unwrap_or(Self::unknown(instr));
        } else if let Some(access) = Access::of(shader, instr, intrinsic) {
            return Self::Access(access);
        } else if let Some(collective) = Collective::of(intrinsic) {
            return Self::Collective(collective);
        } else if let Some(position) = Position::of(op) {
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
        let is_fine = name.ends_with("fine");
        let is_fine = (is_fine || name.ends_with("coarse")).then_some(is_fine);
        Self::Derivative { along_y: name.contains("ddy"), is_fine }
    }

    /// An intrinsic that is in no table is taken to have no effect only if it is named a load.
    pub fn unknown(instr: &Instr) -> Self {
        let is_unlisted_load = instr.intrinsic_op().is_some_and(|op| op.info().is_none())
            && instr.opcode().starts_with("load_");
        match instr.def.is_some() && (instr.is_eliminable() || is_unlisted_load) {
            true => Self::Function { per_invocation: false },
            false => Self::Effect,
        }
    }

    /// Gives nothing if the instruction lacks a source, which the validator allows a driver's own.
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
                let first = usize::from(matches!(kind, AccessKind::Store { .. }));
                let target = Target::Offset { row, first };
                return has(first + row.sources())
                    .then_some(Self::Access(Access::new(target, kind, intrinsic)));
            }
            _ => return None,
        })
    }

    /// Whether it has to run even if nothing reads its result.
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

impl Access {
    fn new(target: Target, kind: AccessKind, intrinsic: &Intrinsic) -> Self {
        let qualifiers = intrinsic.access(Key::Access).unwrap_or(Qualifiers::empty());
        let is_reorderable =
            kind == AccessKind::Load && qualifiers.contains(Qualifiers::REORDERABLE);
        Self { target, kind, is_reorderable }
    }

    /// The accesses that are not by offset, and so have no row.
    fn of(shader: &Shader, instr: &Instr, intrinsic: &Intrinsic) -> Option<Self> {
        use IntrinsicOp::*;
        let name = intrinsic.op.name();
        let first = usize::from(instr.def.is_none());
        let (target, stored, atomic_data) = match intrinsic.op {
            LoadDeref | StoreDeref | DerefAtomic | DerefAtomicSwap => (Target::Deref, 1, 1),
            InterpDerefAtCentroid | InterpDerefAtSample | InterpDerefAtOffset => {
                (Target::Deref, 0, 0)
            }
            _ if name.starts_with("atomic_counter") && name.ends_with("_deref") => {
                (Target::Deref, 0, 1)
            }
            LoadReg | LoadRegIndirect | StoreReg | StoreRegIndirect => {
                (Target::Register { handle: first }, 0, 0)
            }
            LoadPreamble | StorePreamble => (Target::Preamble, 0, 0),
            LoadInput | LoadInterpolatedInput | LoadPerPrimitiveInput | LoadFsInputInterpDeltas => {
                (slots(shader, intrinsic, false, None)?, 0, 0)
            }
            LoadPerVertexInput | LoadInputVertex => {
                (slots(shader, intrinsic, false, Some(0))?, 0, 0)
            }
            LoadOutput | StoreOutput => (slots(shader, intrinsic, true, None)?, 0, 0),
            LoadPerVertexOutput
            | StorePerVertexOutput
            | LoadPerPrimitiveOutput
            | StorePerPrimitiveOutput
            | LoadPerViewOutput
            | StorePerViewOutput => (slots(shader, intrinsic, true, Some(first))?, 0, 0),
            ImageLoad
            | ImageDerefLoad
            | BindlessImageLoad
            | ImageStore
            | ImageDerefStore
            | BindlessImageStore
            | ImageAtomic
            | ImageDerefAtomic
            | BindlessImageAtomic
            | ImageAtomicSwap
            | ImageDerefAtomicSwap
            | BindlessImageAtomicSwap => (Target::Image, 3, 3),
            _ => return None,
        };
        Some(Self::new(target, AccessKind::of(instr, intrinsic, stored, atomic_data)?, intrinsic))
    }

    /// The sources that hold what it stores, or what an atomic works with.
    pub fn data(&self, sources: usize) -> std::ops::Range<usize> {
        match self.kind {
            AccessKind::Load | AccessKind::Atomic { op: Atomic::Count { .. }, .. } => 0..0,
            AccessKind::Atomic { data, op: Atomic::CompareExchange } => data..sources.min(data + 2),
            AccessKind::Store { data, .. } | AccessKind::Atomic { data, .. } => data..data + 1,
        }
    }

    pub fn shares_memory_with(&self, other: &Self) -> bool {
        match (&self.target, &other.target) {
            (Target::Offset { row: a, .. }, Target::Offset { row: b, .. }) => a.memory == b.memory,
            (Target::Slots(a), Target::Slots(b)) => a.output == b.output,
            (a, b) => discriminant(a) == discriminant(b),
        }
    }

    /// Whether the two address their memory in the same way, so that their sources correspond.
    pub fn has_form_of(&self, other: &Self) -> bool {
        match (&self.target, &other.target) {
            (Target::Offset { row: a, .. }, Target::Offset { row: b, .. }) => a == b,
            (a, b) => discriminant(a) == discriminant(b),
        }
    }
}

impl AccessKind {
    fn of(instr: &Instr, intrinsic: &Intrinsic, stored: usize, atomic_data: usize) -> Option<Self> {
        let has = |source| source < instr.srcs.len();
        if intrinsic.op.name().contains("atomic") {
            let op = atomic(intrinsic).filter(|_| instr.def.is_some())?;
            let last = atomic_data + usize::from(op == Atomic::CompareExchange);
            let is_whole = matches!(op, Atomic::Count { .. }) || has(last);
            is_whole.then_some(Self::Atomic { data: atomic_data, op })
        } else if instr.def.is_some() {
            Some(Self::Load)
        } else {
            has(stored).then_some(Self::Store { data: stored, mask: intrinsic.write_mask() })
        }
    }
}

fn slots(
    shader: &Shader,
    intrinsic: &Intrinsic,
    output: bool,
    vertex: Option<usize>,
) -> Option<Target> {
    let slot = shader.slot_of(intrinsic, output)?;
    let has = |wanted: &str| intrinsic.io_words().any(|word| word == wanted);
    let count = intrinsic.io_words().find_map(|word| word.strip_prefix("slots=")?.parse().ok());
    let component = intrinsic.number(Key::Component).unwrap_or(0) as u8;
    let variant = match (has("high_dvec2"), has("high_16bits") || has("dualsrc")) {
        (true, _) => Variant::Upper,
        (_, true) => Variant::Second,
        _ => Variant::Usual,
    };
    let is_packed = shader.stage == Stage::Vertex && !output && has("no_validate");
    let (variant, slot) = match intrinsic.number(Key::Base) {
        Some(base) if is_packed => (Variant::Packed, u64::from(base as u16)),
        _ => (variant, u64::from(slot.number)),
    };
    let word = slot * 4 + u64::from(component);
    let (count, base) = (count.unwrap_or(1), intrinsic.data_type());
    Some(Target::Slots(Slots { output, vertex, word, count, variant, base }))
}

fn atomic(intrinsic: &Intrinsic) -> Option<Atomic> {
    let of_counter = intrinsic.op.name().strip_prefix("atomic_counter_");
    let name = match of_counter {
        Some(name) => name.trim_end_matches("_deref"),
        None => intrinsic.text(Key::AtomicOp)?,
    };
    Some(match name {
        "xchg" | "exchange" => Atomic::Exchange,
        "cmpxchg" | "comp_swap" => Atomic::CompareExchange,
        "read" => Atomic::Count { by: 0, gives_new: false },
        "inc" => Atomic::Count { by: 1, gives_new: false },
        "pre_dec" => Atomic::Count { by: -1, gives_new: true },
        "post_dec" => Atomic::Count { by: -1, gives_new: false },
        "min" | "max" => Atomic::Alu(AluOp::known(&format!("u{name}"))?),
        "add" | "and" | "or" | "xor" => Atomic::Alu(AluOp::known(&format!("i{name}"))?),
        _ => Atomic::Alu(AluOp::known(name)?),
    })
}

/// How many coordinates an image access uses, and whether a sample's number comes with them.
pub(super) fn image_coordinates(intrinsic: &Intrinsic) -> (usize, bool) {
    let dim = intrinsic.text(Key::ImageDim).and_then(Dim::known).unwrap_or(Dim::Two);
    let is_array = intrinsic.text(Key::ImageArray) == Some("true");
    let is_multisample = matches!(dim, Dim::Multisample | Dim::SubpassMultisample);
    ((dim.coordinates() + usize::from(is_array)).min(3), is_multisample)
}
