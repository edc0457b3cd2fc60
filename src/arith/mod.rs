//! What each ALU opcode computes, for constant folding and for the interpreter alike.
//!
//! Most opcodes work lane by lane: each file matches the families that it knows and gives one
//! [`Value`]. Those that mix lanes are in `vector.rs`.

mod bitwise;
mod convert;
mod float;
mod integer;
mod narrow;
mod vector;
mod vendor;

use crate::ir::{AluOp, Shape, from_float, mask, sign_extend, to_float};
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
    /// A bit for each lane that a GPU may compute otherwise. It holds what Mesa's folder gives.
    pub undefined: u16,
}

/// Gives nothing for an opcode that is not modelled, or for operands that do not fit the opcode.
pub(crate) fn evaluate(op: AluOp, result: Shape, inputs: &[Vector]) -> Option<Computed> {
    let info = op.info()?;
    let fits = |vector: &Vector, components: u8| {
        let wanted = if components == 0 { result.components } else { components };
        (1..=64).contains(&vector.size) && vector.lanes.len() >= wanted.into()
    };
    let valid = inputs.len() == info.inputs.len()
        && inputs.iter().zip(info.inputs).all(|(vector, input)| fits(vector, input.components))
        && (1..=64).contains(&result.bits)
        && result.components <= 16
        && [0, result.components].contains(&info.output.components);
    if !valid {
        return None;
    }
    let mut computed = Computed { lanes: SmallVec::new(), undefined: 0 };
    for index in 0..result.width() {
        let lane = Lane { op, family: info.family, inputs, index, result: result.bits };
        let value = match info.inputs[0].components {
            0 => float::lane(&lane)
                .or_else(|| integer::lane(&lane))
                .or_else(|| bitwise::lane(&lane))
                .or_else(|| convert::lane(&lane))
                .or_else(|| narrow::lane(&lane))
                .or_else(|| vendor::lane(&lane))?,
            width => vector::lane(&lane, width.into())?,
        };
        let bits = match value {
            Value::Bits(bits) => bits,
            Value::Float(value) => from_float(value, result.bits),
            Value::Undefined(bits) => {
                computed.undefined |= 1 << index;
                bits
            }
        };
        computed.lanes.push(bits & mask(result.bits));
    }
    Some(computed)
}

pub(crate) fn is_modelled(op: AluOp) -> bool {
    let Some(info) = op.info() else { return false };
    let size = |bits| if bits == 0 { 32 } else { bits };
    let inputs = info.inputs.iter().map(|input| Vector { lanes: &[0; 16], size: size(input.bits) });
    let result = Shape::new(size(info.output.bits), info.output.components.max(1));
    evaluate(op, result, &SmallVec::<[_; 4]>::from_iter(inputs)).is_some()
}

/// One lane of a result, before it is cut or rounded to the result's size.
#[derive(Clone, Copy)]
enum Value {
    Bits(u64),
    Float(f64),
    Undefined(u64),
}

impl Value {
    fn defined_if(defined: bool, bits: u64) -> Self {
        if defined { Self::Bits(bits) } else { Self::Undefined(bits) }
    }
}

impl From<u64> for Value {
    fn from(bits: u64) -> Self {
        Self::Bits(bits)
    }
}

impl From<i128> for Value {
    fn from(number: i128) -> Self {
        Self::Bits(number as u64)
    }
}

impl From<f64> for Value {
    fn from(value: f64) -> Self {
        Self::Float(value)
    }
}

/// True is all ones at every size.
impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Self::Bits(if truth { u64::MAX } else { 0 })
    }
}

/// The result lane being computed, and the operands as seen from it.
struct Lane<'a> {
    op: AluOp,
    family: AluOp,
    inputs: &'a [Vector<'a>],
    index: usize,
    /// The result's bit size.
    result: u8,
}

impl Lane<'_> {
    /// The first operand's bit size.
    fn size(&self) -> u8 {
        self.inputs[0].size
    }

    fn bits(&self, operand: usize) -> u64 {
        self.inputs[operand].lanes[self.index]
    }

    /// Wide enough that sums and signed products of operands cannot overflow.
    fn signed(&self, operand: usize) -> i128 {
        sign_extend(self.bits(operand), self.inputs[operand].size).into()
    }

    fn unsigned(&self, operand: usize) -> i128 {
        self.bits(operand).into()
    }

    fn float(&self, operand: usize) -> f64 {
        to_float(self.bits(operand), self.inputs[operand].size)
    }

    /// A float that Mesa's folder computes otherwise than the opcode's definition asks, at some
    /// inputs. There, neither result can be relied on.
    fn disputed(&self, defined: f64, folded: f64) -> Value {
        let [defined, folded] = [defined, folded].map(|value| from_float(value, self.result));
        Value::defined_if(defined == folded, folded)
    }

    /// Rounds an intermediate result. Mesa's folder computes 16-bit floats in 32 bits.
    fn round(&self, value: f64) -> f64 {
        if self.size() == 64 { value } else { (value as f32).into() }
    }

    fn select(&self, condition: bool) -> Value {
        self.bits(if condition { 1 } else { 2 }).into()
    }
}
