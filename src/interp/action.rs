//! What each intrinsic does, worked out once before a shader runs.

use super::interface::Space;
use crate::ir::{
    Attribute, Base, Instr, Intrinsic, IntrinsicOp, IntrinsicOp::*, Key, Shader, SlotKind,
};
use smol_str::SmolStr;

#[derive(Clone, Debug)]
pub(super) enum Action {
    Nothing,
    Access(Target, Operation),
    Copy,
    /// Gives its first source.
    Forward,
    Constant(u64),
    Parameter(usize),
    System(SmolStr),
    /// Gives the point in the quad at which inputs are interpolated.
    Barycentric,
    Derivative,
    Barrier,
    Discard {
        demotes: bool,
    },
    IsHelper,
    EmitVertex,
    EndPrimitive,
    ImageSize,
    /// Acts on a subgroup, which here has one invocation.
    Subgroup,
    /// Not modelled, but it has no effect: its result is an input, keyed by its sources.
    Opaque,
    /// Not modelled, but it has no result: its sources are an output.
    Event,
    Unmodelled,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Operation {
    Load,
    /// The source that holds the value, and the lanes to write.
    Store {
        value: usize,
        mask: u16,
    },
    /// The position of its first data source.
    Atomic {
        op: Atomic,
        data: usize,
    },
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub(super) enum Atomic {
    Alu(crate::ir::AluOp),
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
    Register { handle: usize, base: u32 },
    Varying(Slots),
    Offset(Offset),
    Image,
    Preamble(u32),
}

#[derive(Clone, Debug)]
pub(super) struct Slots {
    pub output: bool,
    pub vertex: Option<usize>,
    /// The first word, four to a slot, and how many slots an offset may reach.
    pub word: u64,
    pub count: u64,
    pub variant: u8,
    pub base: Option<Base>,
}

#[derive(Clone, Debug)]
pub(super) struct Offset {
    pub memory: Memory,
    /// The source that names the buffer, or holds the address that the offset is added to.
    pub buffer: Option<usize>,
    pub offset: Option<usize>,
    /// The address is `(offset + base) * scale + bytes`. A scale of 0 is the uniforms' unit.
    pub base: i64,
    pub scale: u64,
    pub bytes: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(super) enum Memory {
    Outside(Space),
    /// Which one, its `buffer` source says.
    Ubo,
    Ssbo,
    Shared,
    Scratch,
    Payload,
}

impl Action {
    pub fn of(shader: &Shader, instr: &Instr, intrinsic: &Intrinsic) -> Self {
        let Some(info) = intrinsic.op.info() else { return Self::Unmodelled };
        let name = intrinsic.op.name();
        if let Some(access) = access(shader, instr, intrinsic) {
            return access;
        }
        match intrinsic.op {
            DeclReg | Nop | Use | PreambleEndIr3 | EndPatchIr3 => Self::Nothing,
            BeginInvocationInterlock | EndInvocationInterlock => Self::Nothing,
            CopyDeref => Self::Copy,
            DerefTextureSrc | AsUniform => Self::Forward,
            Elect | ElectAnyIr3 | PreambleStartIr3 => Self::Constant(u64::MAX),
            LoadParam => Self::Parameter(intrinsic.number(Key::ParamIdx).unwrap_or(0) as usize),
            LoadBarycentricPixel | LoadBarycentricCentroid | LoadBarycentricSample => {
                Self::Barycentric
            }
            LoadBarycentricAtOffset | LoadBarycentricAtSample => Self::Barycentric,
            op if op.is_derivative() => Self::Derivative,
            Barrier | ScopedBarrier if intrinsic.text(Key::ExecutionScope) == Some("NONE") => {
                Self::Nothing
            }
            Barrier | ScopedBarrier | ControlBarrier => Self::Barrier,
            _ if name.contains("memory_barrier") => Self::Nothing,
            Discard | DiscardIf | Terminate | TerminateIf => Self::Discard { demotes: false },
            Demote | DemoteIf => Self::Discard { demotes: true },
            IsHelperInvocation => Self::IsHelper,
            EmitVertex | EmitVertexWithCounter => Self::EmitVertex,
            EndPrimitive | EndPrimitiveWithCounter => Self::EndPrimitive,
            ImageSize | ImageDerefSize | BindlessImageSize => Self::ImageSize,
            ReadFirstInvocation | ReadInvocation | Shuffle | Reduce | InclusiveScan => {
                Self::Subgroup
            }
            VoteAny | VoteAll | VoteFeq | VoteIeq | Ballot => Self::Subgroup,
            _ if instr.def.is_none() => Self::Event,
            _ if instr.srcs.is_empty()
                && intrinsic.indices.is_empty()
                && name.starts_with("load_") =>
            {
                Self::System(name["load_".len()..].into())
            }
            _ if info.eliminable => Self::Opaque,
            _ => Self::Unmodelled,
        }
    }
}

fn access(shader: &Shader, instr: &Instr, intrinsic: &Intrinsic) -> Option<Action> {
    let (op, name) = (intrinsic.op, intrinsic.op.name());
    let base = intrinsic.number(Key::Base).unwrap_or(0);
    let store = |value| Operation::Store { value, mask: intrinsic.write_mask() };
    let data = instr.srcs.len().saturating_sub(if name.contains("_swap") { 2 } else { 1 });
    let by_name = || match name {
        _ if name.contains("atomic") => Some(Operation::Atomic { op: atomic(intrinsic)?, data }),
        // The validator does not count the sources of a driver's own intrinsics.
        _ if name.starts_with("store") => instr.srcs.first().map(|_| store(0)),
        _ => Some(Operation::Load),
    };
    let first = usize::from(name.starts_with("store"));
    let at = |memory, buffer: Option<usize>, offset: Option<usize>, scale| {
        let [buffer, offset] = [buffer, offset].map(|source| source.map(|source| source + first));
        Target::Offset(Offset { memory, buffer, offset, base, scale, bytes: 0 })
    };
    let outside = |space, scale| at(Memory::Outside(space), None, Some(0), scale);
    let target = match op {
        StoreDeref => return Some(Action::Access(Target::Deref, store(1))),
        LoadDeref | DerefAtomic | DerefAtomicSwap => Target::Deref,
        InterpDerefAtCentroid | InterpDerefAtSample | InterpDerefAtOffset => Target::Deref,
        _ if name.starts_with("atomic_counter") && name.ends_with("_deref") => Target::Deref,
        _ if name.starts_with("atomic_counter") => Target::Offset(Offset {
            memory: Memory::Outside(Space::Counters(base as u64)),
            buffer: None,
            offset: Some(0),
            base: intrinsic.number(Key::RangeBase).unwrap_or(0),
            scale: 1,
            bytes: 0,
        }),
        LoadReg | LoadRegIndirect | StoreReg | StoreRegIndirect => {
            Target::Register { handle: first, base: base as u32 }
        }
        LoadPreamble | StorePreamble => Target::Preamble(base as u32),
        LoadInput | LoadInterpolatedInput | LoadPerPrimitiveInput => {
            slots(shader, intrinsic, None)?
        }
        LoadOutput | StoreOutput => slots(shader, intrinsic, None)?,
        LoadPerVertexInput | LoadInputVertex | LoadPerVertexOutput | StorePerVertexOutput => {
            slots(shader, intrinsic, Some(first))?
        }
        LoadPerPrimitiveOutput | StorePerPrimitiveOutput => slots(shader, intrinsic, Some(first))?,
        // Older ir3 uses this name, without a range, for its constant registers.
        LoadUniform if intrinsic.number(Key::Range) == Some(0) => outside(Space::ConstFile, 4),
        LoadUniform => outside(Space::Uniforms, 0),
        LoadConstIr3 => outside(Space::ConstFile, 4),
        StoreConstIr3 | StoreUniformIr3 => at(Memory::Outside(Space::ConstFile), None, None, 4),
        LoadUbo => at(Memory::Ubo, Some(0), Some(1), 1),
        LoadUboVec4 => {
            let lane = instr.shape().bits / 8;
            let bytes =
                intrinsic.number(Key::Component).unwrap_or(0) as u8 as u64 * u64::from(lane);
            let (buffer, offset) = (Some(0), Some(1));
            Target::Offset(Offset { memory: Memory::Ubo, buffer, offset, base, scale: 16, bytes })
        }
        LoadSsbo | StoreSsbo | SsboAtomic | SsboAtomicSwap | LoadSsboIr3 | StoreSsboIr3 => {
            at(Memory::Ssbo, Some(0), Some(1), 1)
        }
        // Its last source repeats the offset, in words.
        SsboAtomicIr3 | SsboAtomicSwapIr3 => {
            let operation = Operation::Atomic { op: atomic(intrinsic)?, data: 2 };
            return Some(Action::Access(at(Memory::Ssbo, Some(0), Some(1), 1), operation));
        }
        LoadShared | StoreShared | SharedAtomic | SharedAtomicSwap => {
            at(Memory::Shared, None, Some(0), 1)
        }
        LoadScratch | StoreScratch => at(Memory::Scratch, None, Some(0), 1),
        LoadTaskPayload | StoreTaskPayload => at(Memory::Payload, None, Some(0), 1),
        LoadSharedIr3 | StoreSharedIr3 => outside(Space::Linked, 1),
        LoadPushConstant => outside(Space::PushConstants, 1),
        LoadConstant => outside(Space::Constants, 1),
        LoadGlobal | LoadGlobalConstant | StoreGlobal | GlobalAtomic | GlobalAtomicSwap => {
            at(Memory::Outside(Space::Global), Some(0), None, 1)
        }
        LoadGlobalIr3 | StoreGlobalIr3 => at(Memory::Outside(Space::Global), Some(0), Some(1), 4),
        ImageStore | ImageDerefStore | BindlessImageStore => {
            return Some(Action::Access(Target::Image, store(3)));
        }
        ImageLoad | ImageDerefLoad | BindlessImageLoad => Target::Image,
        ImageAtomic | ImageDerefAtomic | BindlessImageAtomic => Target::Image,
        ImageAtomicSwap | ImageDerefAtomicSwap | BindlessImageAtomicSwap => Target::Image,
        _ => return None,
    };
    let is_shifted = intrinsic.number(Key::OffsetShift).is_some_and(|shift| shift != 0);
    Some(Action::Access(target, by_name().filter(|_| !is_shifted)?))
}

fn slots(shader: &Shader, intrinsic: &Intrinsic, vertex: Option<usize>) -> Option<Target> {
    let output = intrinsic.op.name().ends_with("output");
    let slot = intrinsic.slot(SlotKind::of(shader.stage, output))?;
    let has = |wanted: &[&str]| intrinsic.io_words().any(|word| wanted.contains(&word));
    let count = intrinsic.io_words().find_map(|word| word.strip_prefix("slots=")?.parse().ok());
    let component = intrinsic.number(Key::Component).unwrap_or(0) as u8;
    Some(Target::Varying(Slots {
        output,
        vertex,
        word: u64::from(slot.number) * 4 + u64::from(component),
        count: count.unwrap_or(1),
        variant: u8::from(has(&["high_16bits", "dualsrc"])) + 2 * u8::from(has(&["high_dvec2"])),
        base: intrinsic.data_type(),
    }))
}

fn atomic(intrinsic: &Intrinsic) -> Option<Atomic> {
    use crate::ir::AluOp;
    let of_counter = intrinsic.op.name().strip_prefix("atomic_counter_");
    let name = match (of_counter, intrinsic.index(Key::AtomicOp)) {
        (Some(name), _) => name.trim_end_matches("_deref"),
        (_, Some(Attribute::Text(name))) => name,
        _ => return None,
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

/// Whether a derivative is along y, and whether it is `fine`, `coarse` or either.
pub(super) fn derivative_form(name: &str) -> (bool, Option<bool>) {
    let fine = name.ends_with("fine");
    (name.contains("ddy"), (fine || name.ends_with("coarse")).then_some(fine))
}

impl IntrinsicOp {
    pub(super) fn interpolates_at_offset(self) -> bool {
        matches!(self, InterpDerefAtOffset | LoadBarycentricAtOffset)
    }
}
