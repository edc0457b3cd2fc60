//! One component of a value in one invocation, with how far it can be trusted.
//!
//! A scalar's *taint* is what it passes on to all that depends on it: being undefined, unpaired or
//! unstable. A scalar that is called `taint` carries only that, and its bits mean nothing.

use super::rounding::Bounded;
use crate::ir::{Base, from_float, mask, sign_extend, to_float};
use bitflags::bitflags;
use smallvec::SmallVec;
use std::ops::BitOr;

#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) struct Scalar {
    pub bits: u64,
    /// A bound on how far rounding could have moved its value as a float. An infinite bound makes
    /// the scalar *unstable*: it could have any value.
    pub error: f32,
    pub marks: Marks,
}

bitflags! {
    /// The bits above the flags hold the scalar's origin, which keeps it to sixteen bytes.
    #[derive(Clone, Copy, PartialEq, Debug)]
    pub(crate) struct Marks: u32 {
        /// A pass may replace the value by any other. Its bits are arbitrary, but repeatable.
        const UNDEFINED = 1;
        /// The value depends on something that only one of the two snapshots reads.
        const UNPAIRED = 1 << 1;
        /// The bits are a `Pointer`, not data.
        const POINTER = 1 << 2;
        /// Float arithmetic made the value, so the sign of a zero is not reliable.
        const FLOAT = 1 << 3;
        /// The value is the negation of the input that is its origin.
        const NEGATED = 1 << 4;
        /// The bits hold two 16-bit floats, and the error bounds each of them.
        const HALVES = 1 << 5;
    }
}

const ORIGIN_SHIFT: u32 = 6;

impl Marks {
    /// What a result takes on from every operand.
    pub const INHERITED: Self = Self::UNDEFINED.union(Self::UNPAIRED);
}

impl Scalar {
    pub const ZERO: Self = Self::new(0);

    pub const fn new(bits: u64) -> Self {
        Self { bits, error: 0.0, marks: Marks::empty() }
    }

    pub fn truth(truth: bool, size: u8) -> Self {
        Self::new(if truth { mask(size) } else { 0 })
    }

    /// A float that has been rounded to its size.
    pub fn rounded(value: f64, size: u8, error: f64) -> Self {
        let bits = from_float(value, size);
        let error = error + (to_float(bits, size) - value).abs();
        Self { marks: Marks::FLOAT, ..Self::new(bits) }.with_error(error)
    }

    /// Where the scalar came from. In a search, this is the input that it is a plain copy of. In a
    /// trace, it is the store that last wrote it.
    pub fn origin(self) -> Option<usize> {
        ((self.marks.bits() >> ORIGIN_SHIFT) as usize).checked_sub(1)
    }

    pub fn with_origin(self, origin: Option<usize>) -> Self {
        let upper = match origin {
            Some(origin) if origin < (u32::MAX >> ORIGIN_SHIFT) as usize => {
                (origin as u32 + 1) << ORIGIN_SHIFT
            }
            _ => 0,
        };
        Self { marks: self.marks & Marks::all() | Marks::from_bits_retain(upper), ..self }
    }

    pub fn with_error(self, error: f64) -> Self {
        let error = if error.is_nan() { f32::INFINITY } else { error as f32 };
        Self { error, ..self }
    }

    pub fn as_undefined(self) -> Self {
        self | Marks::UNDEFINED
    }

    pub fn as_unstable(self) -> Self {
        Self { error: f32::INFINITY, ..self }
    }

    pub fn has(self, mark: Marks) -> bool {
        self.marks.contains(mark)
    }

    pub fn is_defined(self) -> bool {
        !self.has(Marks::UNDEFINED)
    }

    pub fn is_exact(self) -> bool {
        self.error == 0.0
    }

    pub fn is_unstable(self) -> bool {
        self.error.is_infinite()
    }

    pub fn inherited(self) -> Marks {
        self.marks & Marks::INHERITED
    }

    /// Takes on the taint of a scalar that this one depends on discontinuously, so that any error
    /// in `other` makes the result unstable.
    pub fn depending_on(self, other: Self) -> Self {
        let marked = self | other.inherited();
        if other.is_exact() { marked } else { marked.as_unstable() }
    }

    /// The value and its error as a float. The error of a pair of halves does not bound the error
    /// of their bits read as one float.
    pub fn float(self, size: u8) -> Bounded {
        let is_misread = self.has(Marks::HALVES) && !self.is_exact();
        let error = if is_misread { f64::INFINITY } else { self.error.into() };
        Bounded::new(to_float(self.bits, size), error)
    }

    /// Keeps only the low `size` bits, and all marks.
    pub fn truncated(self, size: u8) -> Self {
        Self { bits: self.bits & mask(size), ..self }
    }

    /// Extracts `size` bits, from bit `shift` on, of a scalar of size `whole`.
    pub fn part(self, whole: u8, shift: u8, size: u8) -> Self {
        if size == whole {
            return self;
        }
        let kept = self.marks.difference(Marks::FLOAT | Marks::HALVES | Marks::NEGATED);
        let part = Self { bits: self.bits >> shift & mask(size), marks: kept, ..self };
        if size == 16 && self.has(Marks::HALVES) && shift.is_multiple_of(16) {
            part | Marks::FLOAT
        } else if self.is_exact() {
            part
        } else {
            part.as_unstable()
        }
    }

    /// Replaces `size` bits, from bit `shift` on, of a scalar of size `whole`.
    pub fn with_part(self, whole: u8, shift: u8, size: u8, part: Self) -> Self {
        if size >= whole {
            return part;
        }
        let bits = self.bits & !(mask(size) << shift) | (part.bits & mask(size)) << shift;
        let merged =
            Self::new(bits).with_origin(part.origin()) | self.inherited() | part.inherited();
        let is_half = whole == 32 && size == 16 && shift.is_multiple_of(16);
        if is_half && (self.has(Marks::HALVES) || self.is_exact() && part.has(Marks::FLOAT)) {
            Self { error: self.error.max(part.error), ..merged } | Marks::HALVES
        } else if is_half && self.is_exact() && !part.is_exact() {
            Self { error: part.error, ..merged } | Marks::HALVES
        } else {
            merged.depending_on(self).depending_on(part)
        }
    }

    /// The same number at another size, as when a `mediump` variable has been narrowed.
    pub fn resized(self, base: Base, from: u8, to: u8) -> Self {
        if from == to || self.has(Marks::POINTER) {
            return self;
        }
        let base = if from == 1 || to == 1 { Base::Bool } else { base };
        match base {
            Base::Bool => Self { bits: Self::truth(self.bits != 0, to).bits, ..self },
            Base::Float => {
                let Bounded { value, error } = self.float(from);
                let float = Self::rounded(value, to, error);
                Self { bits: float.bits, error: float.error, ..self }
            }
            Base::Int | Base::Uint => {
                let number = sign_extend(self.bits, from);
                let resized = Self { bits: number as u64 & mask(to), ..self };
                let fits = sign_extend(resized.bits, to) == number;
                if fits && (number >= 0 || base == Base::Int) {
                    resized
                } else {
                    resized.as_unstable()
                }
            }
        }
    }
}

impl BitOr<Marks> for Scalar {
    type Output = Self;

    fn bitor(self, marks: Marks) -> Self {
        Self { marks: self.marks | marks, ..self }
    }
}

/// Makes a 64-bit scalar of two words. It has an origin only if both words have the same one.
pub(crate) fn join_words(low: Scalar, high: Scalar) -> Scalar {
    let whole = Scalar::ZERO.with_part(64, 0, 32, low).with_part(64, 32, 32, high);
    whole.with_origin(if high.origin() == low.origin() { high.origin() } else { None })
}

/// The components of some values, as they identify a resource or the arguments of an unknown
/// function.
pub(crate) type Bits = SmallVec<[u64; 4]>;

/// The bits of some scalars, and their combined taint.
pub(crate) fn bits_and_taint(scalars: impl Iterator<Item = Scalar>) -> (Bits, Scalar) {
    let mut bits = Bits::new();
    let mut taint = Scalar::ZERO;
    for scalar in scalars {
        bits.push(scalar.bits);
        taint = taint.depending_on(scalar);
    }
    (bits, taint)
}
