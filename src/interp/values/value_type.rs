//! The type of a value, as declared or as guessed from its uses.

use crate::ir::Base;

/// What a value is used for, which says what an input that feeds it should hold. Where uses
/// disagree, the later variant counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(crate) enum Purpose {
    Unknown,
    Unsigned,
    Signed,
    /// Holds two 16-bit floats in one word.
    Halves,
    Float,
    /// Selects an element or bounds a loop, so that little runs unless it is small.
    Index,
    /// Adds to the lower side of a bounds check, or is its upper side.
    Start,
    Bound,
    /// Counts bytes, and has to be aligned.
    Offset,
    /// Tells one resource from another, as an address or a descriptor does.
    Handle,
    Bool,
    /// A boolean that decides a branch.
    Guard,
}

impl Purpose {
    pub fn of(base: Option<Base>) -> Self {
        match base {
            None => Self::Unknown,
            Some(Base::Float) => Self::Float,
            Some(Base::Int) => Self::Signed,
            Some(Base::Uint) => Self::Unsigned,
            Some(Base::Bool) => Self::Bool,
        }
    }
}

/// The type of the scalar that a place holds.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) struct ValueType {
    pub base: Base,
    pub size: u8,
    /// No declaration gives the type, so it comes from how the value is used.
    pub guessed: bool,
    pub purpose: Purpose,
}

impl ValueType {
    pub fn declared(base: Base, size: u8, purpose: Purpose) -> Self {
        Self { base, size: if base == Base::Bool { 32 } else { size }, guessed: false, purpose }
    }

    pub fn is_address(self) -> bool {
        matches!(self.purpose, Purpose::Handle | Purpose::Offset) && self.guessed
    }

    pub fn guessed(purpose: Purpose, size: u8) -> Self {
        let base = match purpose {
            _ if size == 1 => Base::Bool,
            Purpose::Unknown | Purpose::Float if size >= 16 => Base::Float,
            Purpose::Signed => Base::Int,
            Purpose::Bool | Purpose::Guard => Base::Bool,
            _ => Base::Uint,
        };
        Self { base, size, guessed: true, purpose }
    }
}

/// The type of the nth word of a component that has `size` bits.
pub(crate) fn word_type(purpose: Purpose, size: u8, nth: u64) -> ValueType {
    let purpose = match (purpose, size, nth % 2) {
        (Purpose::Float | Purpose::Unknown, 16, _) => Purpose::Halves,
        (_, 8 | 16, _) => Purpose::Unsigned,
        // Only the upper word of a double is drawn as a float, which gives the double a harmless
        // magnitude.
        (Purpose::Float | Purpose::Unknown, 64, 0) => Purpose::Unsigned,
        _ => purpose,
    };
    ValueType::guessed(purpose, 32)
}
