//! Integer arithmetic, comparisons and selects.

use super::{LaneInputs, LaneValue};
use crate::ir::{AluOp::*, mask, sign_extend};
use Signedness::{Signed, Unsigned};

pub(super) fn evaluate(x: &LaneInputs) -> Option<LaneValue> {
    let s = |operand| x.signed(operand);
    let u = |operand| x.unsigned(operand);
    let low = |operand, size| i128::from(x.bits(operand) & mask(size));
    let low_signed = |operand, size| i128::from(sign_extend(x.bits(operand), size));
    let shifted = |operand, by| s(operand) << (x.bits(by) % u64::from(x.result_size.max(32)));
    let defined_if = |fits, number: i128| LaneValue::defined_if(fits, number as u64);
    let fit_24_bits = || (u(0) | u(1)) < (1 << 24);
    Some(match x.family {
        Mov => x.bits(0).into(),
        Bcsel | B32fcselMdg => x.select(u(0) != 0),
        IcselEqz => x.select(u(0) == 0),
        I32cselGt => x.select(s(0) > 0),
        I32cselGe => x.select(s(0) >= 0),

        Ieq => (u(0) == u(1)).into(),
        Ine => (u(0) != u(1)).into(),
        Ilt => (s(0) < s(1)).into(),
        Ige => (s(0) >= s(1)).into(),
        Ult => (u(0) < u(1)).into(),
        Uge => (u(0) >= u(1)).into(),
        Imin => s(0).min(s(1)).into(),
        Imax => s(0).max(s(1)).into(),
        Umin => u(0).min(u(1)).into(),
        Umax => u(0).max(u(1)).into(),

        Ineg => (-s(0)).into(),
        Iabs => s(0).abs().into(),
        Isign => s(0).signum().into(),
        Iadd => (s(0) + s(1)).into(),
        Iadd3 => (s(0) + s(1) + s(2)).into(),
        Isub => (s(0) - s(1)).into(),
        IaddSat => clamp_signed(s(0) + s(1), x.result_size).into(),
        IsubSat => clamp_signed(s(0) - s(1), x.result_size).into(),
        UaddSat => clamp_unsigned(u(0) + u(1), x.result_size).into(),
        UsubSat => clamp_unsigned(u(0) - u(1), x.result_size).into(),
        UaddCarry => ((u(0) + u(1)) >> x.size()).into(),
        UsubBorrow => u64::from(u(0) < u(1)).into(),
        UabsIsub => (s(0) - s(1)).abs().into(),
        UabsUsub => (u(0) - u(1)).abs().into(),
        Ihadd => ((s(0) + s(1)) >> 1).into(),
        Uhadd => ((u(0) + u(1)) >> 1).into(),
        Irhadd => ((s(0) + s(1) + 1) >> 1).into(),
        Urhadd => ((u(0) + u(1) + 1) >> 1).into(),

        Imul | Amul | Imul2x3264 => (s(0) * s(1)).into(),
        Umul2x3264 => u(0).wrapping_mul(u(1)).into(),
        Imad => (s(0) * s(1) + s(2)).into(),
        ImulHigh => ((s(0) * s(1)) >> x.size()).into(),
        UmulHigh => (u(0).wrapping_mul(u(1)) >> x.size()).into(),
        UmulLow | Umul16x16 => (low(0, 16) * low(1, 16)).into(),
        Imul32x16 => (s(0) * low_signed(1, 16)).into(),
        Umul32x16 => (u(0) * low(1, 16)).into(),
        // Mesa turns this into a plain shift, so it too counts on operands that fit.
        Imul24 => defined_if(
            s(0) == low_signed(0, 24) && s(1) == low_signed(1, 24),
            if x.op == Imul24 { low_signed(0, 24) * low_signed(1, 24) } else { s(0) * s(1) },
        ),
        Umul24 if x.op == Umul24Relaxed => defined_if(fit_24_bits(), s(0) * s(1)),
        Umad24 if x.op == Umad24Relaxed => defined_if(fit_24_bits(), s(0) * s(1) + s(2)),
        Umul24 => (low(0, 24) * low(1, 24)).into(),
        Umad24 => (low(0, 24) * low(1, 24) + u(2)).into(),

        Idiv | Udiv | Irem | Imod | Umod if u(1) == 0 => LaneValue::Undefined(0),
        Idiv if s(1) == -1 && s(0) == -(1 << (x.size() - 1)) => LaneValue::Undefined(0),
        Idiv => (s(0) / s(1)).into(),
        Udiv => (x.bits(0) / x.bits(1)).into(),
        Irem => (s(0) % s(1)).into(),
        Imod => ((s(0) % s(1) + s(1)) % s(1)).into(),
        Umod => (x.bits(0) % x.bits(1)).into(),
        UdivAligned4 => LaneValue::defined_if(u(0) % 4 == 0, x.bits(0) / 4),

        Sdot4x8Iadd => (dot(x, 8, [Signed, Signed]) + s(2)).into(),
        Sudot4x8Iadd => (dot(x, 8, [Signed, Unsigned]) + s(2)).into(),
        Udot4x8Uadd => (dot(x, 8, [Unsigned, Unsigned]) + u(2)).into(),
        Sdot2x16Iadd => (dot(x, 16, [Signed, Signed]) + s(2)).into(),
        Udot2x16Uadd => (dot(x, 16, [Unsigned, Unsigned]) + u(2)).into(),
        Sdot4x8IaddSat => clamp_signed(dot(x, 8, [Signed, Signed]) + s(2), 32).into(),
        Sudot4x8IaddSat => clamp_signed(dot(x, 8, [Signed, Unsigned]) + s(2), 32).into(),
        Udot4x8UaddSat => clamp_unsigned(dot(x, 8, [Unsigned, Unsigned]) + u(2), 32).into(),
        Sdot2x16IaddSat => clamp_signed(dot(x, 16, [Signed, Signed]) + s(2), 32).into(),
        Udot2x16UaddSat => {
            // Only the last addition saturates; an overflow before it is undefined.
            let products = dot(x, 16, [Unsigned, Unsigned]);
            defined_if(products >> 32 == 0, clamp_unsigned(products + u(2), 32))
        }
        Msad4x8 => byte_distance(x.bits(0), x.bits(1), Zeros::Skip).wrapping_add(x.bits(2)).into(),

        Imad24Ir3 => (low_signed(0, 24) * low_signed(1, 24) + s(2)).into(),
        // The cross term of a 32-bit product that is built from 16-bit halves.
        ImadshMix16 => (((low(0, 16) * (u(1) >> 16)) << 16) + u(2)).into(),
        ImadshlAgx => (s(0) * s(1)).wrapping_add(shifted(2, 3)).into(),
        ImsubshlAgx => (s(0) * s(1)).wrapping_sub(shifted(2, 3)).into(),
        IleaAgx => u(0).wrapping_add(shifted(1, 2)).into(),
        UleaAgx => u(0).wrapping_add(u(1) << (x.bits(2) % 64)).into(),
        BoundsAgx => (if s(1) <= s(2) { s(0) } else { 0 }).into(),
        _ => return None,
    })
}

pub(super) fn clamp_signed(number: i128, size: u8) -> i128 {
    number.clamp(-(1 << (size - 1)), (1 << (size - 1)) - 1)
}

pub(super) fn clamp_unsigned(number: i128, size: u8) -> i128 {
    number.clamp(0, mask(size).into())
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Signedness {
    Signed,
    Unsigned,
}

/// The dot product of two words that each pack fields of `size` bits.
fn dot(x: &LaneInputs, size: u8, signedness: [Signedness; 2]) -> i128 {
    let field = |operand: usize, shift: u8| {
        let bits = x.bits(operand) >> shift;
        match signedness[operand] {
            Signed => i128::from(sign_extend(bits, size)),
            Unsigned => i128::from(bits & mask(size)),
        }
    };
    (0..32).step_by(size.into()).map(|shift| field(0, shift) * field(1, shift)).sum()
}

/// What a sum of differences does with the bytes that are zero in its reference.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Zeros {
    Count,
    Skip,
}

/// The sum of the absolute differences between the four low bytes.
pub(super) fn byte_distance(reference: u64, other: u64, zeros: Zeros) -> u64 {
    let pairs = reference.to_le_bytes().into_iter().zip(other.to_le_bytes()).take(4);
    pairs
        .filter(|&(a, _)| zeros == Zeros::Count || a != 0)
        .map(|(a, b)| u64::from(a.abs_diff(b)))
        .sum()
}
