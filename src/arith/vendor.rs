//! The opcodes of AMD, Intel, Mali and Broadcom GPUs that are no variant of a portable one.

use super::convert::pack_fields;
use super::float::fma32;
use super::narrow::{from_bfloat, to_bfloat};
use super::{LaneInputs, LaneValue};
use crate::ir::{AluOp::*, mask, sign_extend, to_float};

pub(super) fn evaluate(x: &LaneInputs) -> Option<LaneValue> {
    let u = |operand| x.bits(operand);
    let pair = || u(0) << 32 | u(1);
    let bytewise = |combine: fn(u8, u8) -> u8| {
        let byte = |n: u32| combine((u(0) >> (8 * n)) as u8, (u(1) >> (8 * n)) as u8).into();
        pack_fields((0..4).map(byte), 8)
    };
    Some(match x.family {
        AlignbyteAmd => (pair() >> (u(2) % 4 * 8)).into(),
        BytePermAmd => {
            pack_fields((0..4).map(|n| selected_byte(pair(), (u(2) >> (8 * n)) as u8)), 8).into()
        }
        BfmulMixedIntel => to_bfloat(from_bfloat(u(0)) * x.float(1)),
        BffmaMixedIntel => to_bfloat(fma32(x.float(0), from_bfloat(u(1)), from_bfloat(u(2)))),
        Usadd4x8Vc4 => bytewise(u8::saturating_add).into(),
        Ussub4x8Vc4 => bytewise(u8::saturating_sub).into(),
        Umin4x8Vc4 => bytewise(u8::min).into(),
        Umax4x8Vc4 => bytewise(u8::max).into(),
        UmulUnorm4x8Vc4 => bytewise(|a, b| (u16::from(a) * u16::from(b) / 255) as u8).into(),
        Pack4x16To4x8V3d => pack_fields([u(0), u(0) >> 16, u(1), u(1) >> 16].into_iter(), 8).into(),
        PackUint32ToR10g10b10a2V3d => {
            pack_fields([u(0), u(0) >> 16, u(1), u(1) >> 16].into_iter(), 10).into()
        }
        BcselPan => x.select(u(0) != 0),
        _ => match mali_comparison(x) {
            Some(truth) => truth.into(),
            None => mali_shift(x)?.into(),
        },
    })
}

/// A selector of `byte_perm_amd` gives one of eight bytes, the sign of one of four halves, or a
/// constant.
fn selected_byte(bytes: u64, selector: u8) -> u64 {
    match selector {
        0..8 => bytes >> (8 * selector),
        8..12 => (sign_extend(bytes >> (16 * (selector - 8)), 16) >> 15) as u64,
        12 => 0,
        _ => 0xff,
    }
}

fn mali_comparison(x: &LaneInputs) -> Option<bool> {
    use std::cmp::Ordering::{Equal, Greater, Less};
    let order = || x.float(0).partial_cmp(&x.float(1));
    Some(match x.family {
        FeqPan => order() == Some(Equal),
        FequPan => matches!(order(), Some(Equal) | None),
        FneoPan => matches!(order(), Some(Less | Greater)),
        FneuPan => order() != Some(Equal),
        FltPan => order() == Some(Less),
        FltuPan => matches!(order(), Some(Less) | None),
        FgePan => matches!(order(), Some(Greater | Equal)),
        FgeuPan => order() != Some(Less),
        FordPan => order().is_some(),
        FunordPan => order().is_none(),
        IeqPan => x.bits(0) == x.bits(1),
        InePan => x.bits(0) != x.bits(1),
        IltPan => x.signed(0) < x.signed(1),
        IgePan => x.signed(0) >= x.signed(1),
        UltPan => x.bits(0) < x.bits(1),
        UgePan => x.bits(0) >= x.bits(1),
        _ => return None,
    })
}

/// Mali shifts or rotates, and combines the result with a third operand.
fn mali_shift(x: &LaneInputs) -> Option<u64> {
    let count = || (x.bits(1) % u64::from(x.size())) as u32;
    let rotated_left = |by: u32| {
        let bits = x.bits(0) & mask(x.size());
        bits.unbounded_shl(by) | bits.unbounded_shr(u32::from(x.size()) - by)
    };
    let shifted = match x.family {
        LshiftAndPan | LshiftOrPan | LshiftXorPan => x.bits(0) << count(),
        RshiftAndPan | RshiftOrPan | RshiftXorPan => x.bits(0) >> count(),
        ArshiftAndPan | ArshiftOrPan | ArshiftXorPan => (x.signed(0) >> count()) as u64,
        LrotAndPan | LrotOrPan | LrotXorPan => rotated_left(count()),
        RrotAndPan | RrotOrPan | RrotXorPan => rotated_left(u32::from(x.size()) - count()),
        _ => return None,
    };
    Some(match x.family {
        LshiftAndPan | RshiftAndPan | ArshiftAndPan | LrotAndPan | RrotAndPan => {
            shifted & x.bits(2)
        }
        LshiftOrPan | RshiftOrPan | ArshiftOrPan | LrotOrPan | RrotOrPan => shifted | x.bits(2),
        _ => shifted ^ x.bits(2),
    })
}

/// What `cube_amd` makes of a direction: the position on a face, twice the major axis, and the face.
pub(super) fn cube(x: &LaneInputs) -> LaneValue {
    let direction = [0, 1, 2].map(|axis| to_float(x.inputs[0].lanes[axis], x.size()));
    if direction.iter().any(|part| part.is_nan()) {
        return LaneValue::Undefined(0);
    }
    // Of axes that are as long as each other, the later one wins.
    let longer = |a: &usize, b: &usize| direction[*a].abs().total_cmp(&direction[*b].abs());
    let major = (0..3).max_by(longer).unwrap_or(2);
    let face = if direction[major] < 0.0 { 2 * major + 1 } else { 2 * major };
    let [dx, dy, dz] = direction;
    // The faces are +x, -x, +y, -y, +z and -z.
    let (s, t) = [(-dz, -dy), (dz, -dy), (dx, dz), (dx, -dz), (dx, -dy), (-dx, -dy)][face];
    [t, s, 2.0 * direction[major], face as f64][x.index].into()
}
