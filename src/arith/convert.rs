//! Conversions, and the packing that works lane by lane.

use super::float::{away_from_zero, max, min, toward_zero};
use super::integer::Signedness::{self, Signed, Unsigned};
use super::integer::{clamp_signed, clamp_unsigned};
use super::{LaneInputs, LaneValue};
use crate::ir::{AluOp::*, mask, to_float};

pub(super) fn evaluate(x: &LaneInputs) -> Option<LaneValue> {
    let a = || x.float(0);
    Some(match x.family {
        B2b32 | I2b32 => (x.bits(0) != 0).into(),
        F2b32 => (a() != 0.0).into(),
        B2f32 => f64::from(x.bits(0) != 0).into(),
        B2i32 => u64::from(x.bits(0) != 0).into(),
        I2i32 => x.signed(0).into(),
        U2u32 => x.bits(0).into(),
        I2f32 => to_nearest_float(x.signed(0), x.result_size),
        U2f32 => to_nearest_float(x.unsigned(0), x.result_size),
        F2f32 => a().into(),
        F2f16Rtz => toward_zero(a(), 16).into(),
        F2f16Ru | F2f16Rd => {
            let outward = if x.family == F2f16Ru { a() > 0.0 } else { a() < 0.0 };
            let round = if outward { away_from_zero } else { toward_zero };
            // Mesa's folder rounds a double to the nearest 32-bit float first.
            x.defined_if_equal(round(a(), 16), round(a() as f32 as f64, 16))
        }
        F2i32 => to_integer(a(), x.result_size, Signed),
        F2u32 => to_integer(a(), x.result_size, Unsigned),
        F2i32Rtne => to_integer(a().round_ties_even(), x.result_size, Signed),
        F2u32Rtne => to_integer(a().round_ties_even(), x.result_size, Unsigned),
        F2i32Sat => clamp_signed(a() as i128, x.result_size).into(),
        F2u32Sat => clamp_unsigned(min(max(a(), 0.0), f64::MAX) as i128, x.result_size).into(),

        Pack322x16Split | Pack642x32Split | Pack324x8Split => {
            pack_fields((0..x.inputs.len()).map(|operand| x.bits(operand)), x.size()).into()
        }
        Unpack322x16SplitX | Unpack642x32SplitX => x.bits(0).into(),
        Unpack322x16SplitY => (x.bits(0) >> 16).into(),
        Unpack642x32SplitY => (x.bits(0) >> 32).into(),
        UnpackHalf2x16SplitX => unpack_half(x.bits(0), flushes_denormals(x)),
        UnpackHalf2x16SplitY => unpack_half(x.bits(0) >> 16, flushes_denormals(x)),
        _ => return None,
    })
}

/// Packs fields of `size` bits, the first lowest.
pub(super) fn pack_fields(fields: impl DoubleEndedIterator<Item = u64>, size: u8) -> u64 {
    fields
        .rev()
        .fold(0, |packed: u64, field| packed.unbounded_shl(size.into()) | field & mask(size))
}

/// Whether an opcode that unpacks halves is the `_flush_to_zero` member of its family.
pub(super) fn flushes_denormals(x: &LaneInputs) -> bool {
    x.op != x.family
}

pub(super) fn unpack_half(bits: u64, flush_denormals: bool) -> LaneValue {
    let flushed = flush_denormals && bits & 0x7c00 == 0;
    to_float(if flushed { bits & 0x8000 } else { bits }, 16).into()
}

fn to_nearest_float(number: i128, size: u8) -> LaneValue {
    LaneValue::Float(if size == 64 { number as f64 } else { (number as f32).into() })
}

/// Truncates a float to an integer. Out of range the result is undefined, and Mesa's folder gives
/// what x86-64's conversion instructions do.
fn to_integer(value: f64, size: u8, signedness: Signedness) -> LaneValue {
    let whole = value as i128;
    let fits = match signedness {
        Signed => clamp_signed(whole, size) == whole,
        Unsigned => value >= 0.0 && clamp_unsigned(whole, size) == whole,
    };
    if fits && !value.is_nan() {
        return whole.into();
    }
    let register_size = match (size, signedness) {
        (64, _) | (32, Unsigned) => 64,
        _ => 32,
    };
    let bits = if size == 64 && signedness == Unsigned && value > 0.0 {
        0
    } else if value.is_nan() || clamp_signed(whole, register_size) != whole {
        1 << (register_size - 1)
    } else {
        whole as u64
    };
    LaneValue::Undefined(bits)
}
