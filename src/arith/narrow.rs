//! The floats that NIR carries as plain bits: bfloat16 and two formats of eight bits.

use super::float::{fused, scale, split};
use super::{Lane, Value};
use crate::ir::AluOp::*;
use half::bf16;

pub(super) fn lane(x: &Lane) -> Option<Value> {
    let (a, brain) = (|| x.float(0), |operand| from_bfloat(x.bits(operand)));
    let dot = |formats: [Byte; 2]| {
        let field = |operand: usize, shift| formats[operand].decode(x.bits(operand) >> shift);
        let add = |sum, shift: u8| fused(field(0, shift), field(1, shift), sum);
        [0, 8, 16, 24].into_iter().fold(x.float(2), add)
    };
    Some(match x.family {
        Bf2f => brain(0).into(),
        F2bf => to_bfloat(a()),
        Bfmul => to_bfloat(brain(0) * brain(1)),
        Bffma => to_bfloat(fused(brain(0), brain(1), brain(2))),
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

pub(super) fn to_bfloat(value: f64) -> Value {
    u64::from(bf16::from_f32(value as f32).to_bits()).into()
}

/// A float of one byte.
#[derive(Clone, Copy)]
struct Byte {
    mantissa: i32,
    bias: i32,
    /// The code of the largest finite value.
    largest: u64,
    has_infinity: bool,
    nan: u64,
}

const E4M3: Byte = Byte { mantissa: 3, bias: 7, largest: 0x7e, has_infinity: false, nan: 0xff };
const E5M2: Byte = Byte { mantissa: 2, bias: 15, largest: 0x7b, has_infinity: true, nan: 0xfe };

fn sign(value: f64) -> u64 {
    if value.is_sign_negative() { 0x80 } else { 0 }
}

impl Byte {
    fn decode(self, bits: u64) -> f64 {
        let code = bits & 0x7f;
        let magnitude = if code <= self.largest {
            let exponent = (code as i32 >> self.mantissa).max(1);
            let steps = code as i32 - ((exponent - 1) << self.mantissa);
            scale(steps.into(), exponent - self.bias - self.mantissa)
        } else if self.has_infinity && code == self.largest + 1 {
            f64::INFINITY
        } else {
            f64::NAN
        };
        if bits & 0x80 == 0 { magnitude } else { -magnitude }
    }

    /// Rounds to nearest, ties to even; nothing if the value is too large.
    fn encode(self, value: f64) -> Option<u64> {
        if value.is_nan() {
            return Some(self.nan);
        }
        let exponent = if value == 0.0 { 1 } else { (split(value).1 - 1 + self.bias).max(1) };
        let steps = scale(value.abs(), self.bias + self.mantissa - exponent).round_ties_even();
        let code = (steps as u64).saturating_add(((exponent - 1) << self.mantissa) as u64);
        (code <= self.largest).then_some(sign(value) | code)
    }

    fn saturate(self, value: f64) -> u64 {
        self.encode(value).unwrap_or(sign(value) | self.largest)
    }
}
