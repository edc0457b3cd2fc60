//! AMD's `load_shared2` and `store_shared2`, which reach two words that need not be adjacent.

use super::access::{MemoryAccess, bits_of, extract};
use crate::analysis::address::MemoryKind;
use crate::ir::{AluOp, Edit, Function, InstrId, IntrinsicOp, Key, Shape};

/// The farthest that the second word can be, since its distance is encoded in eight bits.
pub(super) const MAX_STRIDES: usize = 255;

/// How far the second word is from the first, in words or in 64 of them.
#[derive(Clone, Copy)]
pub(super) struct PairDistance {
    count: i64,
    is_st64: bool,
}

impl PairDistance {
    pub fn between(function: &Function, low: &MemoryAccess, high: &MemoryAccess) -> Option<Self> {
        let size = low.bytes();
        let fits = |access: &MemoryAccess| {
            access.address.layout.memory == MemoryKind::Shared
                && access.address.base.is_some()
                && (access.op, access.bytes()) == (low.op, size)
                && access.shape.bits >= 8
                && access.alignment() >= size as u64
                && (access.is_load()
                    || access.written(function).iter().all(|&is_written| is_written))
        };
        let size_exists = size == 4 || (size == 8 && !low.is_load());
        if !size_exists || !fits(low) || !fits(high) {
            return None;
        }
        let distance = high.address.offset.checked_sub(low.address.offset)?;
        let is_st64 = distance % (64 * size) == 0;
        let stride = if is_st64 { 64 * size } else { size };
        let count = distance / stride;
        if distance % size != 0 || !(1..=MAX_STRIDES as i64).contains(&count) {
            return None;
        }
        Some(Self { count, is_st64 })
    }
}

/// Emits one instruction for two accesses: a load in place of the earlier, or a store in place of
/// the later.
pub(super) fn merge_pair(
    edit: &mut Edit,
    [low, high]: [&MemoryAccess; 2],
    is_low_first: bool,
    distance: PairDistance,
) -> InstrId {
    let host = if is_low_first == low.is_load() { low } else { high };
    edit.go_before(host.id);
    let host_offset = edit[host.id].operands().next_back().unwrap_or(host.id);
    let base = edit[host.id].intrinsic().and_then(|access| access.number(Key::Base)).unwrap_or(0);
    let step =
        edit.constant(32, &[base.wrapping_add(low.address.offset - host.address.offset) as u64]);
    let offset = edit.alu(AluOp::Iadd, &[host_offset, step]);
    let mut indices = Vec::new();
    if let Some(qualifiers) = edit[host.id].intrinsic().and_then(|access| access.index(Key::Access))
    {
        indices.push((Key::Access, qualifiers.clone()));
    }
    indices.extend([
        (Key::Offset0, 0.into()),
        (Key::Offset1, distance.count.into()),
        (Key::St64, i64::from(distance.is_st64).into()),
    ]);
    let bits = low.bytes() as u8 * 8;
    if !low.is_load() {
        let words = [low, high].map(|part| {
            let value = edit[part.id].srcs[0].value;
            edit.remove(part.id);
            bits_of(edit, value, 0, bits)
        });
        let data = edit.vector(&words);
        return edit.intrinsic(IntrinsicOp::StoreShared2Amd, &[data, offset], indices, None);
    }
    let merged =
        edit.intrinsic(IntrinsicOp::LoadShared2Amd, &[offset], indices, Some(Shape::new(bits, 2)));
    for (part, start) in [(low, 0), (high, usize::from(bits))] {
        let value = extract(edit, merged, start, edit[part.id].shape());
        edit.replace(part.id, value);
    }
    merged
}
