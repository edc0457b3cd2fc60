//! AMD's `load_shared2` and `store_shared2`, which reach two words that need not be adjacent.

use super::access::{Access, bits_of, extract};
use crate::analysis::address::Memory;
use crate::ir::{AluOp, Edit, Function, InstrId, IntrinsicOp, Key, Shape};

/// The second word's distance has eight bits.
pub(super) const MAX_STRIDES: usize = 255;

/// How far the second word is from the first, in words or in 64 of them.
#[derive(Clone, Copy)]
pub(super) struct Strides {
    count: i64,
    are_long: bool,
}

impl Strides {
    pub fn between(function: &Function, low: &Access, high: &Access) -> Option<Self> {
        let size = low.bytes();
        let fits = |access: &Access| {
            access.address.layout.memory == Memory::Shared
                && access.address.base.is_some()
                && (access.op, access.bytes()) == (low.op, size)
                && access.shape.bits >= 8
                && access.alignment() >= size as u64
                && (access.is_load()
                    || access.written(function).iter().all(|&is_written| is_written))
        };
        (fits(low) && fits(high) && (size == 4 || size == 8 && !low.is_load())).then_some(())?;
        let distance = high.address.offset.checked_sub(low.address.offset)?;
        let are_long = distance % (64 * size) == 0;
        let count = distance / if are_long { 64 * size } else { size };
        (distance % size == 0 && (1..=MAX_STRIDES as i64).contains(&count))
            .then_some(Self { count, are_long })
    }
}

/// A load takes the place of the earlier access, and a store that of the later.
pub(super) fn merge_pair(
    edit: &mut Edit,
    [low, high]: [&Access; 2],
    is_low_first: bool,
    strides: Strides,
) -> InstrId {
    let host = if is_low_first == low.is_load() { low } else { high };
    edit.go_before(host.id);
    let own = edit[host.id].operands().next_back().unwrap_or(host.id);
    let base = edit[host.id].intrinsic().and_then(|access| access.number(Key::Base)).unwrap_or(0);
    let step =
        edit.constant(32, &[base.wrapping_add(low.address.offset - host.address.offset) as u64]);
    let offset = edit.alu(AluOp::Iadd, &[own, step]);
    let qualifiers =
        edit[host.id].intrinsic().and_then(|access| access.index(Key::Access)).cloned();
    let places =
        [(Key::Offset0, 0), (Key::Offset1, strides.count), (Key::St64, strides.are_long.into())];
    let indices = qualifiers
        .map(|words| (Key::Access, words))
        .into_iter()
        .chain(places.map(|(key, n)| (key, n.into())));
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
