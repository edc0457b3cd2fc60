//! The opcodes whose operands have a fixed width: gathering, reducing, packing and unpacking.

use super::convert::{half, join};
use super::float::{fused, toward_zero};
use super::integer::{byte_distance, clamp_signed, clamp_unsigned};
use super::narrow::{self, from_bfloat, to_bfloat};
use super::{Lane, Value, vendor};
use crate::ir::{AluOp::*, from_float, mask, sign_extend, to_float};

/// `width` is that of the first operand.
pub(super) fn lane(x: &Lane, width: usize) -> Option<Value> {
    let u = |operand: usize, lane: usize| x.inputs[operand].lanes[lane];
    let f = |operand: usize, lane| to_float(u(operand, lane), x.inputs[operand].size);
    let product = |lane| x.round(f(0, lane) * f(1, lane));
    let floats_equal = || (0..width).all(|lane| f(0, lane) == f(1, lane));
    let bits_equal = || (0..width).all(|lane| u(0, lane) == u(1, lane));
    let brain = |operand, lane| from_bfloat(u(operand, lane));
    let accumulate = |start, read: &dyn Fn(usize, usize) -> f64| {
        (0..width).fold(start, |sum, lane| fused(read(0, lane), read(1, lane), sum))
    };

    let packed = (usize::from(x.result) / width).max(2) as u8;
    let pack = |field: &dyn Fn(usize) -> u64| join((0..width).map(field), packed).into();
    let piece = |size: u8| u(0, 0).unbounded_shr(x.index as u32 * u32::from(size)) & mask(size);
    let unorm = |size| (piece(size) as f64 / mask(size) as f64).into();
    let snorm = |size| sign_extend(piece(size), size) as f64 / mask(size - 1) as f64;
    let wide = |first, second| join([u(first, 0), u(second, 0)].into_iter(), 32);
    let word = |bits: u64| (bits >> (x.index * 32)).into();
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
        Bfdot2Fadd => accumulate(f(2, 0), &brain).into(),
        Bfdot2Bfadd => to_bfloat(accumulate(brain(2, 0), &brain)),
        Bfdot2 => {
            to_bfloat(sum(x, (0..width).rev().map(|lane| x.round(brain(0, lane) * brain(1, lane)))))
        }
        CubeAmd => vendor::cube(x),
        Pack2x32To2x16V3d => join([u(0, 0), u(1, 0)].into_iter(), 16).into(),
        SadU8x4 => byte_distance(u(0, 0), u(1, 0), false).wrapping_add(u(2, 0)).into(),
        Mqsad4x8 => {
            let window = (u(1, 0) | u(1, 1) << 32) >> (x.index * 8);
            byte_distance(u(0, 0), window, true).wrapping_add(u(2, x.index)).into()
        }
        Uadd6432 => word(wide(0, 1).wrapping_add(u(2, 0))),
        Umad6432 => word(u(0, 0).wrapping_mul(u(1, 0)).wrapping_add(wide(2, 3))),

        Pack322x16 | Pack324x8 | Pack642x32 | Pack644x16 | PackDouble2x32Dxil | PackUvec2ToUint
        | PackUvec4ToUint => pack(&|lane| u(0, lane)),
        PackUint2x16 => pack(&|lane| clamp_unsigned(u(0, lane).into(), 16) as u64),
        PackSint2x16 => pack(&|lane| clamp_signed(sign_extend(u(0, lane), 32).into(), 16) as u64),
        PackUnorm2x16 | PackUnorm4x8 => pack(&|lane| quantize(f(0, lane), 0.0, packed)),
        PackSnorm2x16 | PackSnorm4x8 => pack(&|lane| quantize(f(0, lane), -1.0, packed - 1)),
        PackHalf2x16 => pack(&|lane| from_float(f(0, lane), 16)),
        PackHalf2x16Split => join((0..2).map(|n| from_float(f(n, 0), 16)), 16).into(),
        PackHalf2x16RtzSplit => {
            join((0..2).map(|n| from_float(toward_zero(f(n, 0), 16), 16)), 16).into()
        }

        Unpack322x16 | Unpack324x8 | Unpack642x32 | Unpack644x16 | UnpackDouble2x32Dxil => {
            piece(x.result).into()
        }
        UnpackHalf2x16 => half(piece(16), x.op != x.family),
        UnpackUnorm2x16 => unorm(16),
        UnpackUnorm4x8 => unorm(8),
        UnpackSnorm2x16 => snorm(16).max(-1.0).into(),
        UnpackSnorm4x8 => snorm(8).max(-1.0).into(),
        _ => narrow::lane(x)?,
    })
}

/// Rounds after each term, so the order matters. Callers give that of Mesa's folder.
fn sum(x: &Lane, terms: impl Iterator<Item = f64>) -> f64 {
    terms.reduce(|sum, term| x.round(sum + term)).unwrap_or(0.0)
}

/// Clamps to `[lowest, 1]`, which takes NaN to `lowest`, and scales 1 to `size` ones.
fn quantize(value: f64, lowest: f32, size: u8) -> u64 {
    let clamped = if value.is_nan() { lowest } else { (value as f32).clamp(lowest, 1.0) };
    (clamped * mask(size) as f32).round_ties_even() as i64 as u64
}
