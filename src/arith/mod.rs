//! What each ALU opcode computes, for constant folding and for the interpreter alike.
//!
//! Most opcodes work lane by lane: each file matches the families that it knows and gives one
//! [`LaneValue`]. Those that mix lanes are in `vector.rs`.

mod bitwise;
mod convert;
mod float;
mod integer;
mod narrow;
mod vector;
mod vendor;

use crate::ir::{AluInfo, AluOp, Operand, Shape, from_float, mask, sign_extend, to_float};
use smallvec::SmallVec;

/// One operand: its lanes after the swizzle, each masked to `size` bits.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Vector<'a> {
    pub lanes: &'a [u64],
    pub size: u8,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub(crate) struct Computed {
    pub lanes: SmallVec<[u64; 4]>,
    /// A bit for each lane that a GPU may compute differently. Such a lane holds what Mesa's
    /// constant folder gives.
    pub undefined: u16,
}

/// Returns `None` for an opcode that is not modelled, or for operands that do not fit the opcode.
pub(crate) fn evaluate(op: AluOp, result: Shape, inputs: &[Vector]) -> Option<Computed> {
    let info = op.info()?;
    if !fits_opcode(info, result, inputs) {
        return None;
    }
    let mut computed = Computed { lanes: SmallVec::new(), undefined: 0 };
    for index in 0..result.width() {
        let lane = LaneInputs { op, family: info.family, inputs, index, result_size: result.bits };
        let value = match info.inputs[0].components {
            0 => float::evaluate(&lane)
                .or_else(|| integer::evaluate(&lane))
                .or_else(|| bitwise::evaluate(&lane))
                .or_else(|| convert::evaluate(&lane))
                .or_else(|| narrow::evaluate(&lane))
                .or_else(|| vendor::evaluate(&lane))?,
            width => vector::evaluate(&lane, width.into())?,
        };
        let bits = match value {
            LaneValue::Bits(bits) => bits,
            LaneValue::Float(value) => from_float(value, result.bits),
            LaneValue::Undefined(bits) => {
                computed.undefined |= 1 << index;
                bits
            }
        };
        computed.lanes.push(bits & mask(result.bits));
    }
    Some(computed)
}

fn fits_opcode(info: &AluInfo, result: Shape, inputs: &[Vector]) -> bool {
    let input_fits = |(vector, input): (&Vector, &Operand)| {
        (1..=64).contains(&vector.size)
            && vector.lanes.len() >= input.components_or(result.components).into()
    };
    inputs.len() == info.inputs.len()
        && inputs.iter().zip(info.inputs).all(input_fits)
        && (1..=64).contains(&result.bits)
        && result.components <= 16
        && info.output.components_or(result.components) == result.components
}

pub(crate) fn is_modelled(op: AluOp) -> bool {
    let Some(info) = op.info() else { return false };
    let inputs =
        info.inputs.iter().map(|input| Vector { lanes: &[0; 16], size: input.bits_or(32) });
    let result = Shape::new(info.output.bits_or(32), info.output.components.max(1));
    evaluate(op, result, &SmallVec::<[_; 4]>::from_iter(inputs)).is_some()
}

/// One lane of a result, before it is cut or rounded to the result's size.
#[derive(Clone, Copy)]
enum LaneValue {
    Bits(u64),
    Float(f64),
    /// The result is not defined. The bits are those that Mesa's constant folder gives.
    Undefined(u64),
}

impl LaneValue {
    fn defined_if(defined: bool, bits: u64) -> Self {
        if defined { Self::Bits(bits) } else { Self::Undefined(bits) }
    }
}

impl From<u64> for LaneValue {
    fn from(bits: u64) -> Self {
        Self::Bits(bits)
    }
}

impl From<i128> for LaneValue {
    fn from(number: i128) -> Self {
        Self::Bits(number as u64)
    }
}

impl From<f64> for LaneValue {
    fn from(value: f64) -> Self {
        Self::Float(value)
    }
}

/// True is all ones at every size.
impl From<bool> for LaneValue {
    fn from(truth: bool) -> Self {
        Self::Bits(if truth { u64::MAX } else { 0 })
    }
}

/// The result lane being computed, and the operands as seen from it.
struct LaneInputs<'a> {
    op: AluOp,
    family: AluOp,
    inputs: &'a [Vector<'a>],
    index: usize,
    result_size: u8,
}

impl LaneInputs<'_> {
    /// The first operand's bit size.
    fn size(&self) -> u8 {
        self.inputs[0].size
    }

    fn bits(&self, operand: usize) -> u64 {
        self.inputs[operand].lanes[self.index]
    }

    /// An operand as a signed number, wide enough that sums and signed products cannot overflow.
    fn signed(&self, operand: usize) -> i128 {
        sign_extend(self.bits(operand), self.inputs[operand].size).into()
    }

    fn unsigned(&self, operand: usize) -> i128 {
        self.bits(operand).into()
    }

    fn float(&self, operand: usize) -> f64 {
        to_float(self.bits(operand), self.inputs[operand].size)
    }

    /// The result of an opcode for which Mesa's constant folder departs from the opcode's definition
    /// at some inputs. Where the two differ, neither can be relied on.
    fn defined_if_equal(&self, defined: f64, folded: f64) -> LaneValue {
        let [defined, folded] = [defined, folded].map(|value| from_float(value, self.result_size));
        LaneValue::defined_if(defined == folded, folded)
    }

    /// Rounds an intermediate result. Mesa's folder computes 16-bit floats in 32 bits.
    fn round(&self, value: f64) -> f64 {
        if self.size() == 64 { value } else { (value as f32).into() }
    }

    /// Operand 1 if the condition holds, or else operand 2.
    fn select(&self, condition: bool) -> LaneValue {
        self.bits(if condition { 1 } else { 2 }).into()
    }
}
