//! Reads and writes a component, which is up to 64 raw bits, at a given bit size.

use half::f16;

/// A number whose low `size` bits are set.
pub(crate) fn mask(size: u8) -> u64 {
    u64::MAX.checked_shr(64 - u32::from(size.min(64))).unwrap_or(0)
}

pub(crate) fn sign_extend(bits: u64, size: u8) -> i64 {
    let unused = 64 - size.clamp(1, 64);
    (bits << unused) as i64 >> unused
}

pub(crate) fn to_float(bits: u64, size: u8) -> f64 {
    match size {
        16 => f16::from_bits(bits as u16).to_f64(),
        64 => f64::from_bits(bits),
        _ => f32::from_bits(bits as u32).into(),
    }
}

/// Rounds to nearest, ties to even.
pub(crate) fn from_float(value: f64, size: u8) -> u64 {
    match size {
        16 => f16::from_f32(round_to_odd(value)).to_bits().into(),
        64 => value.to_bits(),
        _ => (value as f32).to_bits().into(),
    }
}

/// Narrows to 32 bits in such a way that rounding again, to fewer bits, gives the same result as
/// rounding once.
fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    if f64::from(nearest) == value || !nearest.is_finite() || nearest.to_bits() & 1 == 1 {
        nearest
    } else if f64::from(nearest) < value {
        nearest.next_up()
    } else {
        nearest.next_down()
    }
}
