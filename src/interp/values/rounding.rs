//! How far a float operation may be from the result that exact arithmetic would give.

use crate::ir::{AluOp, AluOp::*};

/// A float, and a bound on its distance from the value that exact arithmetic would give.
#[derive(Clone, Copy)]
pub(crate) struct Bounded {
    pub value: f64,
    pub error: f64,
}

impl Bounded {
    pub const ZERO: Self = Self::exact(0.0);
    pub const ONE: Self = Self::exact(1.0);

    #[inline]
    pub const fn new(value: f64, error: f64) -> Self {
        Self { value, error }
    }

    #[inline]
    pub const fn exact(value: f64) -> Self {
        Self::new(value, 0.0)
    }
}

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
fn has_spare_bits(term: f64, magnitude: f64, size: u8) -> bool {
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
    let mut inherited = 0.0;
    let mut magnitude = 0.0;
    let mut count = 0.0;
    for (a, b) in products.clone() {
        inherited += a.value.abs() * b.error + b.value.abs() * a.error + a.error * b.error;
        magnitude += (a.value * b.value).abs();
        count += 1.0;
    }
    let is_exact_term = |a: f64, b: f64| {
        has_spare_bits(a * b, magnitude, size)
            && (a * b == 0.0 || has_spare_bits(a, a, size) && has_spare_bits(b, b, size))
    };
    let is_exact =
        inherited == 0.0 && products.into_iter().all(|(a, b)| is_exact_term(a.value, b.value));
    inherited + if is_exact { 0.0 } else { magnitude * epsilon(size) * count }
}

/// Whether the operands' range may hide a pole or a whole period, which its ends do not show.
#[inline]
pub(crate) fn is_ill_conditioned(family: AluOp, [a, b]: [Bounded; 2], size: u8) -> bool {
    let spans_zero = |x: Bounded| x.error > 0.0 && x.error * 2.0 >= x.value.abs();
    match family {
        Frcp | Frsq | Flog2 | Fpow | FrexpSig => spans_zero(a),
        Fdiv => spans_zero(b),
        Ffract | Fsin | Fcos | FsinAgx | FsinAmd | FcosAmd => a.error > 0.25,
        // The quotient is rounded before it is cut to a whole number.
        Fmod | Frem => {
            let quotient = a.value / b.value;
            let error = (a.error + b.error) / b.value.abs();
            let margin = (quotient.abs() + 1.0) * (error + 4.0 * epsilon(size));
            let is_exact = error == 0.0 && (quotient == 0.0 || is_power_of_two(b.value));
            !is_exact && (quotient - quotient.round()).abs() <= margin
        }
        _ => false,
    }
}

/// The error that an operation adds to that of its operands. The limits are near those that Vulkan
/// sets.
#[inline]
pub(crate) fn operation_error(family: AluOp, [a, b]: [f64; 2], value: f64, size: u8) -> f64 {
    let ulp = value.abs() * epsilon(size);
    match family {
        Fmin | Fmax | Fsat | FsatSigned | FclampPos | Fsign | Fcsel | FcselGt | FcselGe => 0.0,
        FminAgx | FmaxAgx | FsatSignedMali | FclampPosMali | Fcanonicalize => 0.0,
        Ffloor | Fceil | Ftrunc | FroundEven | Slt | Sge | Seq | Sne | B2f32 | FrexpSig => 0.0,
        Ldexp | Ldexp16Pan | UnpackHalf2x16SplitX | UnpackHalf2x16SplitY => 0.0,
        F2f32 if value == a => 0.0,
        F2f32 => ulp.max((value - a).abs()),
        I2f32 | U2f32 if ulp < 1.0 => 0.0,
        Ffract if has_spare_bits(a, 1.0, size) => 0.0,
        Ffract => epsilon(size),
        Frcp if is_power_of_two(value) && is_power_of_two(a) => 0.0,
        Fdiv if is_power_of_two(b) => 0.0,
        Fmod | Frem if is_power_of_two(b) && has_spare_bits(a, a.abs() + b.abs(), size) => 0.0,
        Fmod | Frem => 4.0 * (a.abs() + b.abs()) * epsilon(size),
        Fsin | Fcos | FsinAgx | FsinAmd | FcosAmd => epsilon(size).max(1.0 / 4096.0),
        Flog2 => 4.0 * (ulp + epsilon(size)),
        Fexp2 => (3.0 + 2.0 * a.abs()) * ulp,
        Fpow => (8.0 + 4.0 * b.abs() * (1.0 + a.max(1e-30).log2().abs())) * ulp,
        _ => 3.0 * ulp,
    }
}
