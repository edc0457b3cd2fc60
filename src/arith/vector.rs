//! The opcodes whose operands have a fixed width: gathering, reducing, packing and unpacking.

use super::convert::{flushes_denormals, pack_fields, unpack_half};
use super::float::{fma32, toward_zero};
use super::integer::{Zeros, byte_distance, clamp_signed, clamp_unsigned};
use super::narrow::{self, from_bfloat, to_bfloat};
use super::{LaneInputs, LaneValue, vendor};
use crate::ir::{AluOp::*, from_float, mask, sign_extend, to_float};

/// `width` is that of the first operand. `u` and `f` read a lane of an operand as bits or as a float.
pub(super) fn evaluate(x: &LaneInputs, width: usize) -> Option<LaneValue> {
    let u = |operand: usize, lane: usize| x.inputs[operand].lanes[lane];
    let f = |operand: usize, lane| to_float(u(operand, lane), x.inputs[operand].size);
    let product = |lane| x.round(f(0, lane) * f(1, lane));
    let floats_equal = || (0..width).all(|lane| f(0, lane) == f(1, lane));
    let bits_equal = || (0..width).all(|lane| u(0, lane) == u(1, lane));
    let bfloat = |operand, lane| from_bfloat(u(operand, lane));
    let accumulate = |start, read: &dyn Fn(usize, usize) -> f64| {
        (0..width).fold(start, |sum, lane| fma32(read(0, lane), read(1, lane), sum))
    };

    let field_size = (usize::from(x.result_size) / width).max(2) as u8;
    let pack = |read: &dyn Fn(usize) -> u64| pack_fields((0..width).map(read), field_size).into();
    // The field of a packed operand that the result lane unpacks.
    let field = |size: u8| u(0, 0).unbounded_shr(x.index as u32 * u32::from(size)) & mask(size);
    let unorm = |size| (field(size) as f64 / mask(size) as f64).into();
    let snorm = |size| sign_extend(field(size), size) as f64 / mask(size - 1) as f64;
    let u64_of = |first, second| pack_fields([u(first, 0), u(second, 0)].into_iter(), 32);
    // The half of a 64-bit result that the result lane holds.
    let half_of = |bits: u64| (bits >> (x.index * 32)).into();
    Some(match x.family {
        Vec2 => u(x.index, 0).into(),
        BallFequal2 => floats_equal().into(),
        BanyFnequal2 => (!floats_equal()).into(),
        BallIequal2 => bits_equal().into(),
        BanyInequal2 => (!bits_equal()).into(),
        FallEqual2 => f64::from(floats_equal()).into(),
        FanyNequal2 => f64::from(!floats_equal()).into(),

        Fdot2 => sum(x, (0..width).rev().map(product)).into(),
        Fdph => sum(x, (0..3).map(product).chain([f(1, 3)])).into(),
        Fsum2 => sum(x, (0..width).map(|lane| f(0, lane))).into(),
        F16dot2Fadd => accumulate(f(2, 0), &f).into(),
        Bfdot2Fadd => accumulate(f(2, 0), &bfloat).into(),
        Bfdot2Bfadd => to_bfloat(accumulate(bfloat(2, 0), &bfloat)),
        Bfdot2 => {
            let product = |lane| x.round(bfloat(0, lane) * bfloat(1, lane));
            to_bfloat(sum(x, (0..width).rev().map(product)))
        }
        CubeAmd => vendor::cube(x),
        Pack2x32To2x16V3d => pack_fields([u(0, 0), u(1, 0)].into_iter(), 16).into(),
        SadU8x4 => byte_distance(u(0, 0), u(1, 0), Zeros::Count).wrapping_add(u(2, 0)).into(),
        Mqsad4x8 => {
            let window = (u(1, 0) | u(1, 1) << 32) >> (x.index * 8);
            byte_distance(u(0, 0), window, Zeros::Skip).wrapping_add(u(2, x.index)).into()
        }
        Uadd6432 => half_of(u64_of(0, 1).wrapping_add(u(2, 0))),
        Umad6432 => half_of(u(0, 0).wrapping_mul(u(1, 0)).wrapping_add(u64_of(2, 3))),

        Pack322x16 | Pack324x8 | Pack642x32 | Pack644x16 | PackDouble2x32Dxil | PackUvec2ToUint
        | PackUvec4ToUint => pack(&|lane| u(0, lane)),
        PackUint2x16 => pack(&|lane| clamp_unsigned(u(0, lane).into(), 16) as u64),
        PackSint2x16 => pack(&|lane| clamp_signed(sign_extend(u(0, lane), 32).into(), 16) as u64),
        PackUnorm2x16 | PackUnorm4x8 => pack(&|lane| quantize(f(0, lane), 0.0, field_size)),
        PackSnorm2x16 | PackSnorm4x8 => pack(&|lane| quantize(f(0, lane), -1.0, field_size - 1)),
        PackHalf2x16 => pack(&|lane| from_float(f(0, lane), 16)),
        PackHalf2x16Split => pack_fields((0..2).map(|n| from_float(f(n, 0), 16)), 16).into(),
        PackHalf2x16RtzSplit => {
            pack_fields((0..2).map(|n| from_float(toward_zero(f(n, 0), 16), 16)), 16).into()
        }

        Unpack322x16 | Unpack324x8 | Unpack642x32 | Unpack644x16 | UnpackDouble2x32Dxil => {
            field(x.result_size).into()
        }
        UnpackHalf2x16 => unpack_half(field(16), flushes_denormals(x)),
        UnpackUnorm2x16 => unorm(16),
        UnpackUnorm4x8 => unorm(8),
        UnpackSnorm2x16 => snorm(16).max(-1.0).into(),
        UnpackSnorm4x8 => snorm(8).max(-1.0).into(),
        _ => narrow::evaluate(x)?,
    })
}

/// Adds up terms and rounds after each, so the order matters. Callers use that of Mesa's folder.
fn sum(x: &LaneInputs, terms: impl Iterator<Item = f64>) -> f64 {
    terms.reduce(|sum, term| x.round(sum + term)).unwrap_or(0.0)
}

/// Clamps to `[lowest, 1]`, which takes NaN to `lowest`, and scales 1 to the largest number of
/// `size` bits.
fn quantize(value: f64, lowest: f32, size: u8) -> u64 {
    let clamped = if value.is_nan() { lowest } else { (value as f32).clamp(lowest, 1.0) };
    (clamped * mask(size) as f32).round_ties_even() as i64 as u64
}
