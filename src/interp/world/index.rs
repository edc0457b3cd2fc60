//! How a place's index within its object is packed.

use crate::ir::sign_extend;

/// The room that each vector has among an object's indices: as much as the widest vector needs.
pub(crate) const VECTOR_STRIDE: u64 = 16;

/// The index of the place that says that an unknown effect has happened at all.
pub(crate) const OCCURRED: u64 = 1 << 16;

/// Where a preamble's offset starts in an index. The bit size and the component lie below it.
const PREAMBLE_SHIFT: u32 = 12;

/// Vertices count from 1, which leaves 0 for a varying that is not per vertex.
pub(crate) fn vertex_index(vertex: Option<u32>) -> u64 {
    vertex.map_or(0, |vertex| u64::from(vertex) + 1)
}

pub(crate) fn vertex_of_index(index: u64) -> Option<u32> {
    (index as u32).checked_sub(1)
}

/// The index of the first component that a preamble stores at an offset, with a bit size.
pub(crate) fn preamble_index(offset: u64, size: u8) -> u64 {
    (offset << PREAMBLE_SHIFT) | (u64::from(size) * VECTOR_STRIDE)
}

pub(super) fn preamble_offset(index: u64) -> u64 {
    index >> PREAMBLE_SHIFT
}

/// The first bit and the size of each coordinate in a texel's index.
const TEXEL_FIELDS: [(u8, u8); 4] = [(8, 16), (24, 16), (40, 16), (56, 8)];

/// Where a texel's index says how many coordinates it holds. The channel lies below that.
const TEXEL_COUNT_SHIFT: u32 = 4;

/// Packs up to three coordinates and a sample into a place's index, above the channel.
pub(crate) fn texel_index(coordinates: &[u64]) -> u64 {
    let packed = coordinates
        .iter()
        .zip(TEXEL_FIELDS)
        .map(|(bits, (shift, size))| (bits & ((1 << size) - 1)) << shift);
    packed.sum::<u64>() | (coordinates.len() as u64) << TEXEL_COUNT_SHIFT
}

pub(super) fn texel_coordinates(index: u64) -> impl Iterator<Item = i64> {
    let count = (index >> TEXEL_COUNT_SHIFT & 7) as usize;
    TEXEL_FIELDS[..count].iter().map(move |&(shift, size)| sign_extend(index >> shift, size))
}
