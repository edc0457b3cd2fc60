//! One component of a value, with how far it can be trusted.

use super::place::PlaceId;
use crate::ir::{Base, from_float, mask, sign_extend, to_float};
use bitflags::bitflags;

#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) struct Scalar {
    pub bits: u64,
    /// How far rounding could have moved it, as a float. Infinite if it could be anything.
    pub error: f32,
    /// A bit for each byte that is undefined. The bits are then arbitrary, but repeatable.
    pub undefined: u8,
    pub marks: Marks,
    /// The input that it is a plain copy of.
    pub input: Option<PlaceId>,
    /// The step of the run that made or stored it, and its lane there. Step 0 is no step.
    pub made: (u32, u8),
}

bitflags! {
    #[derive(Clone, Copy, PartialEq, Debug)]
    pub(crate) struct Marks: u8 {
        /// Its bits are a path's number, not data.
        const POINTER = 1;
        /// Float arithmetic made it, so the sign of a zero is not reliable.
        const FLOAT = 1 << 1;
        /// It is the negation of its `input`.
        const NEGATED = 1 << 2;
    }
}

impl Scalar {
    pub const ZERO: Self = Self::new(0);

    pub const fn new(bits: u64) -> Self {
        Self { bits, error: 0.0, undefined: 0, marks: Marks::empty(), input: None, made: (0, 0) }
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

    pub fn with_error(self, error: f64) -> Self {
        let error = if error.is_nan() { f32::INFINITY } else { error as f32 };
        Self { error, ..self }
    }

    pub fn as_undefined(self) -> Self {
        Self { undefined: u8::MAX, ..self }
    }

    pub fn as_unstable(self) -> Self {
        Self { error: f32::INFINITY, ..self }
    }

    pub fn is_defined(self) -> bool {
        self.undefined == 0
    }

    pub fn is_exact(self) -> bool {
        self.error == 0.0
    }

    pub fn is_unstable(self) -> bool {
        self.error.is_infinite()
    }

    /// Takes on the doubts of something that it was computed from in a way that is not smooth.
    pub fn depending_on(mut self, other: Self) -> Self {
        self = if other.is_defined() { self } else { self.as_undefined() };
        if other.is_exact() { self } else { self.as_unstable() }
    }

    /// Drops the bits beyond a size, unless they are a pointer's.
    pub fn cut_to(self, size: u8) -> Self {
        if self.marks.contains(Marks::POINTER) {
            self
        } else {
            Self { bits: self.bits & mask(size), ..self }
        }
    }

    /// Some of its bits. Both numbers are multiples of 8, but for a whole boolean.
    pub fn part(self, whole: u8, shift: u8, size: u8) -> Self {
        if size == whole {
            return self;
        }
        let undefined = self.undefined >> (shift / 8) & mask(size.div_ceil(8)) as u8;
        let bits = self.bits >> shift & mask(size);
        let part = Self { bits, undefined, marks: Marks::empty(), ..self };
        if self.is_exact() { part } else { part.as_unstable() }
    }

    /// With some of its bits replaced.
    pub fn with_part(self, whole: u8, shift: u8, size: u8, part: Self) -> Self {
        if size >= whole {
            return part;
        }
        let bytes = (mask(size.div_ceil(8)) as u8) << (shift / 8);
        let undefined = self.undefined & !bytes | if part.is_defined() { 0 } else { bytes };
        let merged = Self {
            bits: self.bits & !(mask(size) << shift) | (part.bits & mask(size)) << shift,
            undefined: undefined & mask(whole / 8) as u8,
            marks: Marks::empty(),
            ..part
        };
        if self.is_exact() && part.is_exact() { merged } else { merged.as_unstable() }
    }

    /// The same number at another size, as when a `mediump` variable has been narrowed.
    pub fn resized(self, base: Base, from: u8, to: u8) -> Self {
        let number = sign_extend(self.bits, from);
        match base {
            _ if from == to => self,
            Base::Bool => Self { bits: Self::truth(self.bits != 0, to).bits, ..self },
            _ if from == 1 || to == 1 => self.resized(Base::Bool, from, to),
            Base::Float => {
                let float = Self::rounded(to_float(self.bits, from), to, self.error.into());
                Self { bits: float.bits, error: float.error, ..self }
            }
            Base::Int | Base::Uint => {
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
