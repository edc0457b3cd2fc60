//! Which merged accesses each driver's hardware takes. A log does not show the driver's callback.

use super::access::MemoryAccess;
use crate::analysis::address::MemoryKind;
use crate::ir::{IntrinsicOp, Shape};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum DriverModel {
    Amd,
    Intel,
    Ir3,
    Plain,
}

/// What is wrong with a merged access.
#[derive(Clone, Copy, Debug)]
pub(super) enum Rejection {
    /// The access would read this many bytes that nothing needs.
    Gap(i64),
    /// The access would be wider than the hardware allows.
    Width { bytes: i64, max_bytes: i64 },
    /// The address is known to be a multiple of `known`, but would have to be one of `needed`.
    Alignment { known: u64, needed: u64 },
    /// The hardware has no access of this many bytes, and a larger one might read out of bounds.
    Size(i64),
}

/// Two accesses as one.
pub(super) struct Proposal<'a> {
    pub low: &'a MemoryAccess,
    pub high: &'a MemoryAccess,
    pub shape: Shape,
}

impl DriverModel {
    pub const NAMES: [&str; 4] = ["plain", "amd", "intel", "ir3"];

    pub fn named(name: &str) -> Self {
        match name {
            "amd" => Self::Amd,
            "intel" => Self::Intel,
            "ir3" => Self::Ir3,
            _ => Self::Plain,
        }
    }

    pub fn check(self, merged: &Proposal) -> Result<(), Rejection> {
        let Proposal { low, shape, .. } = *merged;
        let element = i64::from(shape.bits / 8);
        let is_block = low.op.name().ends_with("uniform_block_intel");
        merged.is_aligned_to(element)?;
        match self {
            Self::Amd => return amd(merged),
            Self::Intel if is_block && shape.bits == 32 => return merged.is_within(128, 28),
            Self::Intel => merged.is_within(4 * element, if is_block { 28 } else { 4 })?,
            Self::Ir3 | Self::Plain => merged.is_within(4 * element, 0)?,
        }
        if self == Self::Ir3 && low.op == IntrinsicOp::LoadUbo {
            // The load must stay within one vec4, wherever in that it may start.
            let known = low.align_mul.min(16);
            let latest_start = 16 - known + low.align_offset % known;
            if shape.bits != 32 || latest_start + merged.bytes() as u64 > 16 {
                return Err(Rejection::Alignment { known: low.alignment(), needed: 16 });
            }
        }
        if shape.bits > 32 {
            Err(Rejection::Width { bytes: merged.bytes(), max_bytes: 16 })
        } else {
            Ok(())
        }
    }
}

impl Proposal<'_> {
    fn bytes(&self) -> i64 {
        i64::from(self.shape.bits / 8) * i64::from(self.shape.components)
    }

    fn gap(&self) -> i64 {
        self.high.address.offset - self.low.address.offset - self.low.fetched()
    }

    fn is_within(&self, max_bytes: i64, max_gap: i64) -> Result<(), Rejection> {
        if self.gap() > max_gap {
            Err(Rejection::Gap(self.gap()))
        } else if self.bytes() > max_bytes {
            Err(Rejection::Width { bytes: self.bytes(), max_bytes })
        } else {
            Ok(())
        }
    }

    fn is_aligned_to(&self, bytes: i64) -> Result<(), Rejection> {
        let known = self.low.alignment();
        let needed = bytes as u64;
        if known >= needed { Ok(()) } else { Err(Rejection::Alignment { known, needed }) }
    }
}

/// Checks AMD's limits: scalar loads take up to 64 bytes in powers of two, and vector accesses up
/// to 16.
fn amd(merged: &Proposal) -> Result<(), Rejection> {
    let Proposal { low, high, .. } = *merged;
    let memory = low.address.layout.memory;
    let is_load = low.is_load();
    let is_scalar = low.is_scalar_amd || memory == MemoryKind::PushConstant;
    let in_hardware = |bytes: i64| match bytes {
        12 if !is_scalar => 12,
        _ => (bytes as u64).next_power_of_two() as i64,
    };
    let bytes = merged.bytes();
    let size = in_hardware(bytes);
    let max_bytes = if is_scalar {
        64
    } else if memory == MemoryKind::Shared && is_load {
        8
    } else {
        16
    };
    let apart: i64 = [low, high].iter().map(|part| in_hardware(part.fetched()).max(4)).sum();
    let spare = if is_scalar && size >= 16 { 4 } else { 0 };
    let is_wasteful = is_load && size > apart + spare;
    if merged.gap() > 0 && (is_wasteful || size > max_bytes) {
        return Err(Rejection::Gap(merged.gap()));
    } else if size > max_bytes {
        return Err(Rejection::Width { bytes, max_bytes });
    }
    // A buffer's bounds are checked. Elsewhere, reading more must not reach into another page.
    let is_checked = matches!(low.op, IntrinsicOp::LoadUbo | IntrinsicOp::LoadSsbo);
    let page = low.align_mul.min(if memory == MemoryKind::Buffer { 4096 } else { 4 });
    let end = low.align_offset + bytes as u64;
    let overfetch = (size - bytes) as u64;
    if is_wasteful || (is_load && !is_checked && overfetch > end.next_multiple_of(page) - end) {
        return Err(Rejection::Size(bytes));
    }
    match memory {
        MemoryKind::Shared => merged.is_aligned_to(if size == 12 { 16 } else { size }),
        _ => Ok(()),
    }
}
