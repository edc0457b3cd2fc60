//! What an intrinsic does, as data: the form of a row in a driver's table.

use super::collective::Collective;
use crate::interp::world::{Memory, SystemValue};

#[derive(Clone, Copy)]
pub(crate) enum Meaning {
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

/// How an access by offset finds its address: the sum of the offsets and of the `base` index, each
/// in its unit. Sources are counted as a load has them.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) struct Addressing {
    pub memory: Memory,
    /// The sources that together say which buffer, or that hold the address.
    pub resource: &'static [usize],
    pub offsets: &'static [usize],
    pub unit: OffsetUnit,
    pub base: OffsetUnit,
    /// The source with the buffer's size. A load past it gives zero.
    pub bound: Option<usize>,
    /// Where an atomic's data starts.
    pub atomic_data: usize,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) enum OffsetUnit {
    /// The index plays no part in the address.
    Ignored,
    /// Bytes, unless an `offset_shift` index makes the unit larger.
    Bytes,
    Words,
    Vec4s,
    /// The size of one component of the access.
    Components,
    /// The unit of the default block's offsets, which the driver chooses.
    Uniforms,
    /// The size of a component, times two to the power of the `base` index. The offset may be
    /// signed.
    ShiftedComponents,
}

impl Addressing {
    /// The addressing of a memory that needs only an offset.
    pub const fn flat(memory: Memory) -> Self {
        Self {
            memory,
            resource: &[],
            offsets: &[0],
            unit: OffsetUnit::Bytes,
            base: OffsetUnit::Bytes,
            bound: None,
            atomic_data: 1,
        }
    }

    /// The addressing by a buffer or an address, and then an offset.
    pub const fn buffer(memory: Memory) -> Self {
        Self { resource: &[0], offsets: &[1], atomic_data: 2, ..Self::flat(memory) }
    }

    pub const GLOBAL: Self = Self { resource: &[0], offsets: &[], ..Self::flat(Memory::Global) };

    pub const fn counting(self, unit: OffsetUnit) -> Self {
        Self { unit, base: unit, ..self }
    }

    /// How many sources a load has at least.
    pub fn sources(&self) -> usize {
        let used = self.resource.iter().chain(self.offsets).chain(&self.bound);
        used.max().map_or(0, |last| last + 1)
    }
}
