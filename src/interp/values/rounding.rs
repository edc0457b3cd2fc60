//! How far a float operation may be from the result that exact arithmetic would give.

use crate::ir::{AluOp, AluOp::*};

/// A float and its error.
pub(crate) type Bounded = (f64, f64);

/// The distance between two neighbouring floats near 1.
#[inline]
pub(crate) fn epsilon(size: u8) -> f64 {
    match size {
        16 => 1.0 / 1024.0,
        64 => f64::EPSILON,
        _ => f32::EPSILON.into(),
    }
}

/// Whether a term of a sum of this magnitude has bits to spare, so that no order of adding rounds.
#[inline]
fn is_short(term: f64, magnitude: f64, size: u8) -> bool {
    let exponent = |value: f64| (value.to_bits() >> 52 & 0x7ff) as i32;
    let lowest_bit = exponent(term) - 52 + (term.to_bits() | 1 << 52).trailing_zeros() as i32;
    let usable_bits = match size {
        16 => 8,
        64 => 48,
        _ => 19,
    };
    term == 0.0 || lowest_bit >= exponent(magnitude) - usable_bits
}

fn is_power_of_two(value: f64) -> bool {
    value.is_normal() && value.to_bits() << 12 == 0
}

/// The error of a sum of products.
#[inline]
pub(crate) fn sum_error<Products>(products: Products, size: u8) -> f64
where
    Products: IntoIterator<Item = (Bounded, Bounded)> + Clone,
{
    let (mut inherited, mut magnitude, mut count) = (0.0, 0.0, 0.0);
    for ((a, error_a), (b, error_b)) in products.clone() {
        inherited += a.abs() * error_b + b.abs() * error_a + error_a * error_b;
        magnitude += (a * b).abs();
        count += 1.0;
    }
    let is_exact = inherited == 0.0
        && products.into_iter().all(|((a, _), (b, _))| {
            is_short(a * b, magnitude, size)
                && (a * b == 0.0 || is_short(a, a, size) && is_short(b, b, size))
        });
    inherited + if is_exact { 0.0 } else { magnitude * epsilon(size) * count }
}

/// Whether the operands' range may hide a pole or a whole period, which its ends do not show.
#[inline]
pub(crate) fn is_erratic(family: AluOp, [a, b]: [Bounded; 2], size: u8) -> bool {
    let spans_zero = |(value, error): Bounded| error > 0.0 && error * 2.0 >= value.abs();
    match family {
        Frcp | Frsq | Flog2 | Fpow | FrexpSig => spans_zero(a),
        Fdiv => spans_zero(b),
        Ffract | Fsin | Fcos | FsinAgx | FsinAmd | FcosAmd => a.1 > 0.25,
        // The quotient is rounded before it is cut to a whole number.
        Fmod | Frem => {
            let (quotient, error) = (a.0 / b.0, (a.1 + b.1) / b.0.abs());
            let margin = (quotient.abs() + 1.0) * (error + 4.0 * epsilon(size));
            let is_exact = error == 0.0 && (quotient == 0.0 || is_power_of_two(b.0));
            !is_exact && (quotient - quotient.round()).abs() <= margin
        }
        _ => false,
    }
}

/// What the operation itself may add. The limits are near those that Vulkan sets.
#[inline]
pub(crate) fn own_error(family: AluOp, [a, b]: [f64; 2], value: f64, size: u8) -> f64 {
    let unit = value.abs() * epsilon(size);
    match family {
        Fmin | Fmax | Fsat | FsatSigned | FclampPos | Fsign | Fcsel | FcselGt | FcselGe => 0.0,
        FminAgx | FmaxAgx | FsatSignedMali | FclampPosMali | Fcanonicalize => 0.0,
        Ffloor | Fceil | Ftrunc | FroundEven | Slt | Sge | Seq | Sne | B2f32 | FrexpSig => 0.0,
        Ldexp | Ldexp16Pan | UnpackHalf2x16SplitX | UnpackHalf2x16SplitY => 0.0,
        F2f32 if value == a => 0.0,
        F2f32 => unit.max((value - a).abs()),
        I2f32 | U2f32 if unit < 1.0 => 0.0,
        Ffract if is_short(a, 1.0, size) => 0.0,
        Ffract => epsilon(size),
        Frcp if is_power_of_two(value) && is_power_of_two(a) => 0.0,
        Fdiv if is_power_of_two(b) => 0.0,
        Fmod | Frem if is_power_of_two(b) && is_short(a, a.abs() + b.abs(), size) => 0.0,
        Fmod | Frem => 4.0 * (a.abs() + b.abs()) * epsilon(size),
        Fsin | Fcos | FsinAgx | FsinAmd | FcosAmd => epsilon(size).max(1.0 / 4096.0),
        Flog2 => 4.0 * (unit + epsilon(size)),
        Fexp2 => (3.0 + 2.0 * a.abs()) * unit,
        Fpow => (8.0 + 4.0 * b.abs() * (1.0 + a.max(1e-30).log2().abs())) * unit,
        _ => 3.0 * unit,
    }
}
