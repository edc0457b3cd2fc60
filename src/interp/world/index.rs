//! How a place's index within its object is packed.

/// The index of the place that says that an unknown effect has happened at all.
pub(crate) const OCCURRED: u64 = 1 << 16;

const TEXEL_FIELDS: [(u8, u8); 4] = [(8, 16), (24, 16), (40, 16), (56, 8)];

/// Packs up to three coordinates and a sample into a place's index, above the channel.
pub(crate) fn texel_index(coordinates: &[u64]) -> u64 {
    let packed = coordinates
        .iter()
        .zip(TEXEL_FIELDS)
        .map(|(bits, (shift, size))| (bits & ((1 << size) - 1)) << shift);
    packed.sum::<u64>() | (coordinates.len() as u64) << 4
}

pub(super) fn texel_coordinate(index: u64, axis: usize) -> i64 {
    let (shift, size) = TEXEL_FIELDS[axis];
    crate::ir::sign_extend(index >> shift, size)
}
