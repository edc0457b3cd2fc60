//! Floating-point arithmetic and comparisons.

use super::{LaneInputs, LaneValue};
use crate::ir::{AluOp::*, from_float, mask, to_float};
use std::cmp::Ordering;
use std::f64::consts::{FRAC_PI_2, PI, TAU};

pub(super) fn evaluate(x: &LaneInputs) -> Option<LaneValue> {
    let a = || x.float(0);
    let b = || x.float(1);
    let c = || x.float(2);
    let has_zero_factor = || a() == 0.0 || b() == 0.0;
    let value = match x.family {
        Fadd => a() + b(),
        Fsub => a() - b(),
        Fmulz if has_zero_factor() => 0.0,
        Fmul | Fmulz => a() * b(),
        FmulRtz => toward_zero(a() * b(), 32),
        Fdiv => a() / b(),
        Ffmaz | Fmadz if has_zero_factor() => 0.0 + c(),
        Ffma | FfmaWeak | Ffmaz if x.size() == 32 => fma32(a(), b(), c()),
        Ffma | FfmaWeak | Ffmaz => a().mul_add(b(), c()),
        Fmad | Fmadz => to_float(from_float(a() * b(), x.size()), x.size()) + c(),
        Flrp => x.round(a() * x.round(1.0 - c())) + x.round(b() * c()),
        Fmod => return Some(remainder(x, f64::floor)),
        Frem => return Some(remainder(x, f64::trunc)),
        Fmin => min(a(), b()),
        Fmax => max(a(), b()),
        Fsat => min(max(a(), 0.0), 1.0),
        FsatSigned | FsatSignedMali => min(max(a(), -1.0), 1.0),
        FclampPos | FclampPosMali => max(a(), 0.0),
        Fsign if a().is_nan() => 0.0,
        Fsign if a() == 0.0 => a(),
        Fsign => a().signum(),
        Fcanonicalize => a(),
        Ftrunc => a().trunc(),
        Fceil => a().ceil(),
        Ffloor => a().floor(),
        Ffract => a() - a().floor(),
        FroundEven => a().round_ties_even(),
        Fquantize2f16 if a().abs() < smallest_normal(16) => 0f64.copysign(a()),
        Fquantize2f16 => to_float(from_float(a(), 16), 16),
        Frcp => 1.0 / a(),
        Fsqrt => a().sqrt(),
        Frsq => 1.0 / x.round(a().sqrt()),
        Fexp2 => a().exp2(),
        Flog2 => a().log2(),
        Fpow => a().powf(b()),
        Fsin => a().sin(),
        Fcos => a().cos(),
        FsinAgx => x.round(a() * FRAC_PI_2).sin(),
        FsinMdg => x.round(a() * PI).sin(),
        FcosMdg => x.round(a() * PI).cos(),
        FsinAmd | FsinNormalized2Pi => x.round(a() * TAU).sin(),
        FcosAmd | FcosNormalized2Pi => x.round(a() * TAU).cos(),
        Ldexp | Ldexp16Pan => {
            // Mesa's folder flushes all that is not normal, infinities included.
            let scaled = x.round(ldexp(a(), x.signed(1) as i32));
            let is_normal = scaled.is_finite() && scaled.abs() >= smallest_normal(x.size().max(32));
            let folded = if is_normal { scaled } else { 0f64.copysign(a()) };
            return Some(x.defined_if_equal(scaled, folded));
        }
        FrexpSig => frexp(a()).significand,
        Slt => f64::from(a() < b()),
        Sge => f64::from(a() >= b()),
        Seq => f64::from(a() == b()),
        Sne => f64::from(a() != b()),
        _ => return evaluate_unrounded(x),
    };
    Some(x.round(value).into())
}

/// The opcodes whose result needs no rounding: sign changes, comparisons, tests and selects.
fn evaluate_unrounded(x: &LaneInputs) -> Option<LaneValue> {
    let a = || x.float(0);
    let b = || x.float(1);
    let sign = 1 << (x.size() - 1);
    let unordered = || a().is_nan() || b().is_nan();
    let first_if = |condition| if condition { x.bits(0) } else { x.bits(1) };
    Some(match x.family {
        Fneg => (x.bits(0) ^ sign).into(),
        Fabs => (x.bits(0) & mask(x.size() - 1)).into(),
        FrexpExp => i128::from(frexp(a()).exponent).into(),
        Flt => (a() < b()).into(),
        Fge => (a() >= b()).into(),
        Feq => (a() == b()).into(),
        Fneu => (a() != b()).into(),
        Fltu => (unordered() || a() < b()).into(),
        Fgeu => (unordered() || a() >= b()).into(),
        Fequ => (unordered() || a() == b()).into(),
        Fneo => (!unordered() && a() != b()).into(),
        Funord => unordered().into(),
        Ford => (!unordered()).into(),
        Fisfinite => a().is_finite().into(),
        // Mesa's folder widens a 16-bit denormal first, which makes it normal.
        Fisnormal if x.size() == 16 && a() != 0.0 && a().abs() < smallest_normal(16) => {
            LaneValue::Undefined(u64::MAX)
        }
        Fisnormal => (a().is_finite() && a().abs() >= smallest_normal(x.size())).into(),
        Fcsel => x.select(a() != 0.0),
        FcselGt => x.select(a() > 0.0),
        FcselGe => x.select(a() >= 0.0),
        FminAgx => first_if(a() < b() || b().is_nan()).into(),
        FmaxAgx => first_if(a() > b() || b().is_nan()).into(),
        _ => return None,
    })
}

/// A 32-bit multiply-add with one rounding.
pub(super) fn fma32(a: f64, b: f64, c: f64) -> f64 {
    (a as f32).mul_add(b as f32, c as f32).into()
}

/// `a - b * to_whole(a / b)`. Mesa's folder cuts the quotient to 32 bits even for doubles.
fn remainder(x: &LaneInputs, to_whole: fn(f64) -> f64) -> LaneValue {
    let a = x.float(0);
    let b = x.float(1);
    let remainder_for = |quotient| x.round(a - x.round(b * to_whole(quotient)));
    x.defined_if_equal(remainder_for(x.round(a / b)), remainder_for((a / b) as f32 as f64))
}

pub(super) fn min(a: f64, b: f64) -> f64 {
    extreme(a, b, Ordering::Less)
}

pub(super) fn max(a: f64, b: f64) -> f64 {
    extreme(a, b, Ordering::Greater)
}

/// The minimum or the maximum. As in IEEE 754-2008, a quiet NaN is ignored and a signalling one is
/// not. -0.0 is below 0.0.
fn extreme(a: f64, b: f64, wanted: Ordering) -> f64 {
    const QUIET: u64 = 1 << 51;
    match [a, b].into_iter().find(|value| value.is_nan() && value.to_bits() & QUIET == 0) {
        Some(signalling) => f64::from_bits(signalling.to_bits() | QUIET),
        None if a.is_nan() || (!b.is_nan() && b.total_cmp(&a) == wanted) => b,
        None => a,
    }
}

fn smallest_normal(size: u8) -> f64 {
    match size {
        16 => half::f16::MIN_POSITIVE.to_f64(),
        64 => f64::MIN_POSITIVE,
        _ => f32::MIN_POSITIVE.into(),
    }
}

/// The nearest float of `size` bits that is no larger in magnitude.
pub(super) fn toward_zero(value: f64, size: u8) -> f64 {
    let nearest = from_float(value, size);
    let is_too_large = to_float(nearest, size).abs() > value.abs();
    to_float(if is_too_large { nearest - 1 } else { nearest }, size)
}

/// The nearest float of `size` bits that is no smaller in magnitude.
pub(super) fn away_from_zero(value: f64, size: u8) -> f64 {
    let nearest = from_float(value, size);
    let is_too_small = to_float(nearest, size).abs() < value.abs();
    to_float(if is_too_small { nearest + 1 } else { nearest }, size)
}

/// A float as a significand, whose magnitude is in [0.5, 1), times a power of two.
pub(super) struct Decomposed {
    pub significand: f64,
    pub exponent: i32,
}

pub(super) fn frexp(value: f64) -> Decomposed {
    if value == 0.0 || !value.is_finite() {
        return Decomposed { significand: value, exponent: 0 };
    }
    // A denormal is scaled up first, to make it normal.
    let boost = if value.is_normal() { 0 } else { 64 };
    let bits = (value * power_of_two(boost)).to_bits();
    let exponent = (bits >> 52 & 0x7ff) as i32 - 1022 - boost;
    let significand = f64::from_bits(bits & !(0x7ff << 52) | 1022 << 52);
    Decomposed { significand, exponent }
}

/// Multiplies by a power of two in two steps, of which only the second can round.
pub(super) fn ldexp(value: f64, power: i32) -> f64 {
    let Decomposed { significand, exponent } = frexp(value);
    let total = exponent.saturating_add(power).clamp(-1100, 1100);
    significand * power_of_two(total / 2) * power_of_two(total - total / 2)
}

fn power_of_two(power: i32) -> f64 {
    f64::from_bits(((power + 1023) as u64) << 52)
}
