//! Scalars that may be undefined or inexact, their types, and arithmetic on them.

mod alu;
mod hashing;
mod initializer;
mod rounding;
mod scalar;
mod value_type;

pub(crate) use alu::{Components, Operand, apply, compute};
pub(crate) use hashing::hash;
pub(crate) use initializer::Initializer;
pub(crate) use rounding::{Bounded, epsilon, is_erratic, own_error, sum_error};
pub(crate) use scalar::{Bits, Marks, Scalar, bits_and_taint, joined};
pub(crate) use value_type::{Purpose, ValueType, word_type};
