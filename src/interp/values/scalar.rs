//! One component of a value in one invocation, with how far it can be trusted.

use crate::ir::{Base, from_float, mask, sign_extend, to_float};
use bitflags::bitflags;
use smallvec::SmallVec;
use std::ops::BitOr;

#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) struct Scalar {
    pub bits: u64,
    /// How far rounding could have moved it, as a float. Infinite if it could be anything.
    pub error: f32,
    pub marks: Marks,
}

bitflags! {
    /// The bits above the flags hold the scalar's origin, which keeps it to sixteen bytes.
    #[derive(Clone, Copy, PartialEq, Debug)]
    pub(crate) struct Marks: u32 {
        /// Anything may replace it. Its bits are arbitrary, but repeatable.
        const UNDEFINED = 1;
        /// It depends on something that only one of the two snapshots reads.
        const UNPAIRED = 1 << 1;
        /// Its bits are a `Pointer`, not data.
        const POINTER = 1 << 2;
        /// Float arithmetic made it, so the sign of a zero is not reliable.
        const FLOAT = 1 << 3;
        /// It is the negation of the input that is its origin.
        const NEGATED = 1 << 4;
        /// It holds two 16-bit floats, and its error bounds each of them.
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

    /// In a search, the input that it is a plain copy of. In a trace, the store that last wrote it.
    pub fn origin(self) -> Option<usize> {
        ((self.marks.bits() >> ORIGIN_SHIFT) as usize).checked_sub(1)
    }

    pub fn with_origin(self, origin: Option<usize>) -> Self {
        let fitting = origin.filter(|&origin| origin < (u32::MAX >> ORIGIN_SHIFT) as usize);
        let upper = fitting.map_or(0, |origin| (origin as u32 + 1) << ORIGIN_SHIFT);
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

    /// Takes on the doubts of something that it was computed from in a way that is not smooth.
    pub fn depending_on(self, other: Self) -> Self {
        let marked = self | other.inherited();
        if other.is_exact() { marked } else { marked.as_unstable() }
    }

    /// Its value and error as a float. A pair of halves says nothing of its error as one float.
    pub fn float(self, size: u8) -> (f64, f64) {
        let is_misread = self.has(Marks::HALVES) && !self.is_exact();
        (to_float(self.bits, size), if is_misread { f64::INFINITY } else { self.error.into() })
    }

    /// Some of the bits of a scalar of size `whole`.
    pub fn part(self, whole: u8, shift: u8, size: u8) -> Self {
        if size == whole {
            return self;
        }
        let kept = self.marks.difference(Marks::FLOAT | Marks::HALVES | Marks::NEGATED);
        let part = Self { bits: self.bits >> shift & mask(size), marks: kept, ..self };
        match size {
            16 if self.has(Marks::HALVES) && shift.is_multiple_of(16) => part | Marks::FLOAT,
            _ if self.is_exact() => part,
            _ => part.as_unstable(),
        }
    }

    /// With some of its bits replaced.
    pub fn with_part(self, whole: u8, shift: u8, size: u8, part: Self) -> Self {
        if size >= whole {
            return part;
        }
        let bits = self.bits & !(mask(size) << shift) | (part.bits & mask(size)) << shift;
        let merged =
            Self::new(bits).with_origin(part.origin()) | self.inherited() | part.inherited();
        let is_half = (whole, size, shift % 16) == (32, 16, 0);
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
        match base {
            _ if from == to || self.has(Marks::POINTER) => self,
            Base::Bool => Self { bits: Self::truth(self.bits != 0, to).bits, ..self },
            _ if from == 1 || to == 1 => self.resized(Base::Bool, from, to),
            Base::Float => {
                let (value, error) = self.float(from);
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

pub(crate) fn joined(low: Scalar, high: Scalar) -> Scalar {
    let whole = Scalar::ZERO.with_part(64, 0, 32, low).with_part(64, 32, 32, high);
    whole.with_origin(high.origin().filter(|_| high.origin() == low.origin()))
}

/// The components of some values, as they identify a resource or a question to a function.
pub(crate) type Bits = SmallVec<[u64; 4]>;

/// The bits of some scalars, and a scalar with the doubts of all of them.
pub(crate) fn bits_and_taint(scalars: impl Iterator<Item = Scalar>) -> (Bits, Scalar) {
    let (mut bits, mut doubts) = (Bits::new(), Scalar::ZERO);
    for scalar in scalars {
        bits.push(scalar.bits);
        doubts = doubts.depending_on(scalar);
    }
    (bits, doubts)
}
