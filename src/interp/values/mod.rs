//! Scalars that may be undefined or inexact, their types, and arithmetic on them.

mod alu;
mod hashing;
mod initializer;
mod rounding;
mod scalar;
mod value_type;

pub(crate) use alu::{Components, Operand, apply, compute, is_componentwise};
pub(crate) use hashing::hash;
pub(crate) use initializer::Initializer;
pub(crate) use rounding::{Bounded, epsilon, is_ill_conditioned, operation_error, sum_error};
pub(crate) use scalar::{Bits, Marks, Scalar, bits_and_taint, join_words};
pub(crate) use value_type::{Purpose, ValueType, word_type};
