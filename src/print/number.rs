//! Components as people read them.

use crate::ir::{Base, sign_extend, to_float};

/// The shortest text that reads back as these bits; hex if their type is not known.
pub fn number(bits: u64, size: u8, base: Option<Base>) -> String {
    match (base, size) {
        (_, 1) | (Some(Base::Bool), _) => (bits != 0).to_string(),
        (Some(Base::Float), 16 | 32) => format!("{:?}", to_float(bits, size) as f32),
        (Some(Base::Float), 64) => format!("{:?}", f64::from_bits(bits)),
        (Some(Base::Int), _) => sign_extend(bits, size).to_string(),
        (Some(Base::Uint), _) => bits.to_string(),
        _ => format!("{bits:#x}"),
    }
}

/// A float with six decimals, as Mesa rounds it.
pub(super) fn rounded_float(bits: u64, size: u8) -> String {
    match to_float(bits, size) {
        value if value.is_nan() => "nan".into(),
        value if value.abs() >= 1e6 => format!("{value:.6e}"),
        value => format!("{value:.6}"),
    }
}

pub(super) fn padded_hex(bits: u64, size: u8) -> String {
    if size == 1 {
        number(bits, size, None)
    } else {
        format!("{bits:#0w$x}", w = usize::from(size / 4 + 2))
    }
}
