//! The floats that NIR carries as plain bits: bfloat16 and two formats of eight bits.

use super::float::{fma32, frexp, ldexp};
use super::{LaneInputs, LaneValue};
use crate::ir::AluOp::*;
use half::bf16;

pub(super) fn evaluate(x: &LaneInputs) -> Option<LaneValue> {
    let a = || x.float(0);
    let bfloat = |operand| from_bfloat(x.bits(operand));
    let dot = |formats: [Float8; 2]| {
        let field = |operand: usize, shift| formats[operand].decode(x.bits(operand) >> shift);
        let add = |sum, shift: u8| fma32(field(0, shift), field(1, shift), sum);
        [0, 8, 16, 24].into_iter().fold(x.float(2), add)
    };
    Some(match x.family {
        Bf2f => bfloat(0).into(),
        F2bf => to_bfloat(a()),
        Bfmul => to_bfloat(bfloat(0) * bfloat(1)),
        Bffma => to_bfloat(fma32(bfloat(0), bfloat(1), bfloat(2))),
        E4m3fn2f => E4M3.decode(x.bits(0)).into(),
        E5m22f => E5M2.decode(x.bits(0)).into(),
        F2e4m3fnSatfn if a().is_infinite() => 0x7f_u64.into(),
        F2e4m3fn => E4M3.encode(a()).unwrap_or(E4M3.nan).into(),
        F2e4m3fnSat | F2e4m3fnSatfn => E4M3.saturate(a()).into(),
        F2e5m2 => E5M2.encode(a()).unwrap_or(sign(a()) | (E5M2.largest + 1)).into(),
        F2e5m2Sat => E5M2.saturate(a()).into(),
        E4m3fnDot4Fadd => dot([E4M3, E4M3]).into(),
        E4m3fnE5m2Dot4Fadd => dot([E4M3, E5M2]).into(),
        E5m2Dot4Fadd => dot([E5M2, E5M2]).into(),
        _ => return None,
    })
}

pub(super) fn from_bfloat(bits: u64) -> f64 {
    f32::from_bits((bits as u32) << 16).into()
}

pub(super) fn to_bfloat(value: f64) -> LaneValue {
    u64::from(bf16::from_f32(value as f32).to_bits()).into()
}

/// A format of 8-bit floats.
#[derive(Clone, Copy)]
struct Float8 {
    mantissa_bits: i32,
    bias: i32,
    /// The code of the largest finite value.
    largest: u64,
    has_infinity: bool,
    /// The code that NaN is encoded as.
    nan: u64,
}

const E4M3: Float8 =
    Float8 { mantissa_bits: 3, bias: 7, largest: 0x7e, has_infinity: false, nan: 0xff };
const E5M2: Float8 =
    Float8 { mantissa_bits: 2, bias: 15, largest: 0x7b, has_infinity: true, nan: 0xfe };

fn sign(value: f64) -> u64 {
    if value.is_sign_negative() { 0x80 } else { 0 }
}

impl Float8 {
    fn decode(self, bits: u64) -> f64 {
        let code = bits & 0x7f;
        let magnitude = if code <= self.largest {
            let exponent = (code as i32 >> self.mantissa_bits).max(1);
            let steps = code as i32 - ((exponent - 1) << self.mantissa_bits);
            ldexp(steps.into(), exponent - self.bias - self.mantissa_bits)
        } else if self.has_infinity && code == self.largest + 1 {
            f64::INFINITY
        } else {
            f64::NAN
        };
        if bits & 0x80 == 0 { magnitude } else { -magnitude }
    }

    /// Rounds to nearest, ties to even. Returns `None` if the value is too large.
    fn encode(self, value: f64) -> Option<u64> {
        if value.is_nan() {
            return Some(self.nan);
        }
        let exponent =
            if value == 0.0 { 1 } else { (frexp(value).exponent - 1 + self.bias).max(1) };
        let steps = ldexp(value.abs(), self.bias + self.mantissa_bits - exponent).round_ties_even();
        let code = (steps as u64).saturating_add(((exponent - 1) << self.mantissa_bits) as u64);
        (code <= self.largest).then_some(sign(value) | code)
    }

    fn saturate(self, value: f64) -> u64 {
        self.encode(value).unwrap_or(sign(value) | self.largest)
    }
}
