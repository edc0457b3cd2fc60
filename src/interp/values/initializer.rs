//! The values of a variable's initializer, as far as the text gives them.

use super::scalar::Scalar;
use crate::ir::{Base, Variable, mask};

/// Mesa prints an initializer's floats with six decimals.
const PRINTED_ERROR: f64 = 5e-7;

#[derive(Debug)]
pub(crate) enum Initializer {
    /// Every component in order.
    Values(Vec<Scalar>),
    Zero,
    /// The values cannot be read off the text. The order of a struct's members, for one, is not
    /// printed.
    Unknown,
}

impl Initializer {
    /// If no snapshot has the floats' true bits, the printed ones can be taken `as_exact`.
    pub fn of(variable: &Variable, as_exact: bool) -> Option<Self> {
        let text = variable.initializer()?;
        if text == "null" {
            return Some(Self::Zero);
        }
        let Some(numeric) = variable.ty.numeric() else { return Some(Self::Unknown) };
        let size = numeric.bits.max(32);
        let scalar = |word: &str| match (numeric.base, word.strip_prefix("0x")) {
            (Base::Bool, _) => Some(Scalar::truth(word == "true", size)),
            (Base::Float, _) => {
                let value: f64 = word.parse().ok()?;
                let nearest = Scalar::rounded(value, size, PRINTED_ERROR);
                Some(if as_exact { Scalar::new(nearest.bits) } else { nearest })
            }
            (base, hex) => {
                let bits = u64::from_str_radix(hex?, 16).ok()? & mask(numeric.bits);
                Some(Scalar::new(bits).resized(base, numeric.bits, size))
            }
        };
        let words = text.split(['{', '}', ',', ' ']).filter(|word| !word.is_empty());
        let Some(values) = words.map(scalar).collect::<Option<Vec<_>>>() else {
            return Some(Self::Unknown);
        };
        let components = u64::from(numeric.rows) * u64::from(numeric.columns);
        let is_complete = values.len() as u64 == variable.ty.elements().saturating_mul(components);
        // Mesa prints the first component of a 64-bit integer vector in every position.
        let is_lossy = numeric.bits == 64 && numeric.base != Base::Float && numeric.rows > 1;
        Some(if is_complete && !is_lossy { Self::Values(values) } else { Self::Unknown })
    }

    /// A component, at 32 or 64 bits.
    pub fn component(&self, index: usize) -> Scalar {
        match self {
            Self::Values(values) if index < values.len() => values[index],
            Self::Zero => Scalar::ZERO,
            _ => Scalar::ZERO.as_unstable(),
        }
    }
}
