//! What an intrinsic does, as data: the form of a row, and the rows that all drivers share.

use super::subgroup::Collective;
use super::system::SystemValue;
use crate::ir::IntrinsicOp::{self, *};

#[derive(Clone, Copy)]
pub(super) enum Meaning {
    Nothing,
    /// Gives this source.
    Forward(usize),
    System(SystemValue),
    /// An unknown function that has another value in each invocation.
    PerInvocation,
    Collective(Collective),
    /// A load if it has a result, an atomic if it is named one, and otherwise a store.
    Memory(Addressing),
}

/// The address is the sum of the offsets and of the `base` index, each in its unit. Sources are
/// counted as a load has them.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(super) struct Addressing {
    pub memory: Memory,
    /// The sources that together say which buffer, or that hold the address.
    pub resource: &'static [usize],
    pub offsets: &'static [usize],
    pub unit: Unit,
    pub base: Unit,
    /// The source with the buffer's size. A load past it gives zero.
    pub bound: Option<usize>,
    /// Where an atomic's data starts.
    pub atomic_data: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Memory {
    /// The default uniform block.
    Uniforms,
    Ubo,
    Ssbo,
    /// The `base` index is the buffer's binding.
    Counters,
    Global,
    PushConstants,
    /// The data behind `load_constant`, which is not printed.
    Constants,
    /// A GPU's constant registers, which a preamble can write.
    ConstFile,
    /// What a driver passes from stage to stage.
    Linked,
    Shared,
    Scratch,
    Payload,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub(super) enum Unit {
    /// The index plays no part in the address.
    Ignored,
    /// Bytes, unless an `offset_shift` index makes the unit larger.
    Bytes,
    Words,
    Vec4s,
    /// The size of one component of the access.
    Components,
    /// That of the default block's offsets, which the driver chooses.
    Uniforms,
    /// Components, times two to the power of the `base` index. It may be signed.
    ShiftedComponents,
}

impl Addressing {
    /// A memory that needs only an offset.
    pub const fn flat(memory: Memory) -> Self {
        let (unit, base) = (Unit::Bytes, Unit::Bytes);
        Self { memory, resource: &[], offsets: &[0], unit, base, bound: None, atomic_data: 1 }
    }

    /// A buffer or an address, and then an offset.
    pub const fn buffer(memory: Memory) -> Self {
        Self { resource: &[0], offsets: &[1], atomic_data: 2, ..Self::flat(memory) }
    }

    pub const GLOBAL: Self = Self { resource: &[0], offsets: &[], ..Self::flat(Memory::Global) };

    pub const fn counting(self, unit: Unit) -> Self {
        Self { unit, base: unit, ..self }
    }

    /// How many sources a load has at least.
    pub fn sources(&self) -> usize {
        let used = self.resource.iter().chain(self.offsets).chain(&self.bound);
        used.max().map_or(0, |last| last + 1)
    }
}

pub(super) fn meaning(op: IntrinsicOp) -> Option<Meaning> {
    let (flat, buffer) = (Addressing::flat, Addressing::buffer);
    Some(Meaning::Memory(match op {
        LoadUniform => flat(Memory::Uniforms).counting(Unit::Uniforms),
        LoadUbo => buffer(Memory::Ubo),
        LoadUboVec4 => buffer(Memory::Ubo).counting(Unit::Vec4s),
        LoadSsbo | StoreSsbo | SsboAtomic | SsboAtomicSwap => buffer(Memory::Ssbo),
        LoadShared | StoreShared | SharedAtomic | SharedAtomicSwap => flat(Memory::Shared),
        LoadScratch | StoreScratch => flat(Memory::Scratch),
        LoadTaskPayload | StoreTaskPayload | TaskPayloadAtomic | TaskPayloadAtomicSwap => {
            flat(Memory::Payload)
        }
        LoadPushConstant | LoadKernelInput => flat(Memory::PushConstants),
        LoadConstant => flat(Memory::Constants),
        LoadGlobal | LoadGlobalConstant | StoreGlobal | GlobalAtomic | GlobalAtomicSwap => {
            Addressing::GLOBAL
        }
        LoadGlobal2x32 | StoreGlobal2x32 | GlobalAtomic2x32 | GlobalAtomicSwap2x32 => {
            Addressing::GLOBAL
        }
        LoadGlobalConstantOffset => buffer(Memory::Global),
        LoadGlobalConstantBounded | LoadGlobalBounded => {
            Addressing { bound: Some(2), ..buffer(Memory::Global) }
        }
        _ if op.name().starts_with("atomic_counter") && !op.name().ends_with("_deref") => {
            Addressing { base: Unit::Ignored, ..flat(Memory::Counters) }
        }
        _ => return None,
    }))
}
