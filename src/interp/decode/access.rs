//! Decodes loads, stores and atomics.

use crate::interp::drivers::Addressing;
use crate::interp::world::SlotVariant;
use crate::ir::{
    Access as Qualifiers, AluOp, Base, Dim, Instr, Intrinsic, IntrinsicOp, Key, Shader, Stage,
};
use std::mem::discriminant;

#[derive(Clone, Debug)]
pub(crate) struct Access {
    pub target: AccessTarget,
    pub kind: AccessKind,
    /// The access is a load, and promises that nothing writes what it reads.
    pub is_reorderable: bool,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) enum AccessKind {
    Load,
    /// `data` is the source that holds the value, and `mask` has the components to write.
    Store {
        data: usize,
        mask: u16,
    },
    /// `data` is the position of the first source that holds data.
    Atomic {
        data: usize,
        op: Atomic,
    },
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) enum Atomic {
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
pub(crate) enum AccessTarget {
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

/// The part of a stage's inputs or outputs that a lowered access goes to.
#[derive(Clone, Debug)]
pub(crate) struct Slots {
    pub output: bool,
    /// The source that says which vertex.
    pub vertex: Option<usize>,
    /// The first word, at four to a slot.
    pub word: u64,
    /// How many slots an offset may reach.
    pub count: u64,
    pub variant: SlotVariant,
    pub base: Option<Base>,
}

impl Access {
    pub fn new(target: AccessTarget, kind: AccessKind, intrinsic: &Intrinsic) -> Self {
        let qualifiers = intrinsic.access(Key::Access).unwrap_or(Qualifiers::empty());
        let is_reorderable =
            kind == AccessKind::Load && qualifiers.contains(Qualifiers::REORDERABLE);
        Self { target, kind, is_reorderable }
    }

    /// Decodes an access that is not by offset, and so has no row.
    pub fn of(shader: &Shader, instr: &Instr, intrinsic: &Intrinsic) -> Option<Self> {
        use IntrinsicOp::*;
        let name = intrinsic.op.name();
        // A store's value comes before its other sources.
        let first = if instr.def.is_none() { 1 } else { 0 };
        let inputs = |vertex| slots(shader, intrinsic, false, vertex);
        let outputs = |vertex| slots(shader, intrinsic, true, vertex);
        let target = match intrinsic.op {
            LoadDeref | StoreDeref | DerefAtomic | DerefAtomicSwap => AccessTarget::Deref,
            InterpDerefAtCentroid | InterpDerefAtSample | InterpDerefAtOffset => {
                AccessTarget::Deref
            }
            _ if name.starts_with("atomic_counter") && name.ends_with("_deref") => {
                AccessTarget::Deref
            }
            LoadReg | LoadRegIndirect | StoreReg | StoreRegIndirect => {
                AccessTarget::Register { handle: first }
            }
            LoadPreamble | StorePreamble => AccessTarget::Preamble,
            LoadInput | LoadInterpolatedInput | LoadPerPrimitiveInput | LoadFsInputInterpDeltas => {
                inputs(None)?
            }
            LoadPerVertexInput | LoadInputVertex => inputs(Some(0))?,
            LoadOutput | StoreOutput => outputs(None)?,
            LoadPerVertexOutput
            | StorePerVertexOutput
            | LoadPerPrimitiveOutput
            | StorePerPrimitiveOutput
            | LoadPerViewOutput
            | StorePerViewOutput => outputs(Some(first))?,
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
            | BindlessImageAtomicSwap => AccessTarget::Image,
            _ => return None,
        };
        // The source that holds a store's or an atomic's data.
        let data = match target {
            AccessTarget::Deref => 1,
            AccessTarget::Image => 3,
            _ => 0,
        };
        Some(Self::new(target, AccessKind::of(instr, intrinsic, data, data)?, intrinsic))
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
            (AccessTarget::Offset { row: a, .. }, AccessTarget::Offset { row: b, .. }) => {
                a.memory == b.memory
            }
            (AccessTarget::Slots(a), AccessTarget::Slots(b)) => a.output == b.output,
            (a, b) => discriminant(a) == discriminant(b),
        }
    }

    /// Whether the two address their memory in the same way, so that their sources correspond.
    pub fn has_form_of(&self, other: &Self) -> bool {
        match (&self.target, &other.target) {
            (AccessTarget::Offset { row: a, .. }, AccessTarget::Offset { row: b, .. }) => a == b,
            (a, b) => discriminant(a) == discriminant(b),
        }
    }
}

impl Atomic {
    /// Whether several of these leave the same value in memory in any order.
    pub fn commutes(self) -> bool {
        matches!(self, Self::Alu(_) | Self::Count { .. })
    }
}

impl AccessKind {
    pub fn of(
        instr: &Instr,
        intrinsic: &Intrinsic,
        store_data: usize,
        atomic_data: usize,
    ) -> Option<Self> {
        let has = |source| source < instr.srcs.len();
        if intrinsic.op.name().contains("atomic") {
            let op = atomic(intrinsic)?;
            let has_data = match op {
                Atomic::Count { .. } => true,
                Atomic::CompareExchange => has(atomic_data + 1),
                Atomic::Alu(_) | Atomic::Exchange => has(atomic_data),
            };
            (instr.def.is_some() && has_data).then_some(Self::Atomic { data: atomic_data, op })
        } else if instr.def.is_some() {
            Some(Self::Load)
        } else if has(store_data) {
            Some(Self::Store { data: store_data, mask: intrinsic.write_mask() })
        } else {
            None
        }
    }
}

fn slots(
    shader: &Shader,
    intrinsic: &Intrinsic,
    output: bool,
    vertex: Option<usize>,
) -> Option<AccessTarget> {
    let slot = shader.slot_of(intrinsic, output)?;
    let has = |wanted: &str| intrinsic.io_words().any(|word| word == wanted);
    let count = intrinsic.io_words().find_map(|word| word.strip_prefix("slots=")?.parse().ok());
    let component = intrinsic.number(Key::Component).unwrap_or(0) as u8;
    let variant = if has("high_dvec2") {
        SlotVariant::Upper
    } else if has("high_16bits") || has("dualsrc") {
        SlotVariant::Second
    } else {
        SlotVariant::Usual
    };
    let is_packed = shader.stage == Stage::Vertex && !output && has("no_validate");
    let (variant, slot) = match intrinsic.number(Key::Base) {
        Some(base) if is_packed => (SlotVariant::Packed, u64::from(base as u16)),
        _ => (variant, u64::from(slot.number)),
    };
    let word = slot * 4 + u64::from(component);
    let count = count.unwrap_or(1);
    let base = intrinsic.data_type();
    Some(AccessTarget::Slots(Slots { output, vertex, word, count, variant, base }))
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
pub(crate) fn image_coordinates(intrinsic: &Intrinsic) -> (usize, bool) {
    let dim = intrinsic.text(Key::ImageDim).and_then(Dim::known).unwrap_or(Dim::Two);
    let is_array = intrinsic.text(Key::ImageArray) == Some("true");
    let is_multisample = matches!(dim, Dim::Multisample | Dim::SubpassMultisample);
    ((dim.coordinates() + if is_array { 1 } else { 0 }).min(3), is_multisample)
}
