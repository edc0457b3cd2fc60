//! A constant in decimal: as a person writes one, or as Mesa repeats one after a use.

use crate::ir::{Base, Shape, from_float, mask, to_float};
use smallvec::SmallVec;

pub(super) struct Literal(Vec<Numeral>);

/// One component, by how it is spelled. `Bits` is a number in hex.
#[derive(Clone, Copy)]
enum Numeral {
    Bool(bool),
    Bits(u64),
    Integer(i128),
    Float(f64),
}

impl Literal {
    /// Reads `0x4`, `1.000000, 0.500000`, or the older `(0x3f800000 = 1.000000)`.
    pub fn parse(text: &str) -> Option<Self> {
        let first_group = text.trim_start_matches('(').split(')').next()?;
        let lanes =
            first_group.split(',').map(|lane| Numeral::parse(lane.split_whitespace().next()?));
        let lanes: Vec<_> = lanes.collect::<Option<_>>()?;
        matches!(lanes.len(), 1..=5 | 8 | 16).then_some(Self(lanes))
    }

    pub fn components(&self) -> u8 {
        self.0.len() as u8
    }

    pub fn repeated(&self, times: usize) -> Self {
        Self(self.0.repeat(times))
    }

    /// The first number that is not 0, and whether it is spelled as a float or as an integer.
    pub fn first_nonzero(&self) -> Option<(String, Base)> {
        self.0.iter().find_map(|lane| match *lane {
            Numeral::Integer(number) if number != 0 => Some((number.to_string(), Base::Int)),
            Numeral::Float(number) if number != 0.0 => Some((format!("{number:?}"), Base::Float)),
            _ => None,
        })
    }

    /// The bit size that its spelling demands, if any.
    pub fn size(&self) -> Option<u8> {
        self.0.iter().find_map(|lane| match *lane {
            Numeral::Bool(_) => Some(1),
            Numeral::Bits(bits) if bits > mask(32) && (bits as i64) >= 0 => Some(64),
            Numeral::Integer(number) if (1 << 32..1 << 63).contains(&number) => Some(64),
            _ => None,
        })
    }

    /// The bits of each component, or `None` if the constant does not fit the shape.
    pub fn bits(&self, shape: Shape) -> Option<SmallVec<[u64; 4]>> {
        if self.components() != shape.components {
            return None;
        }
        let bits = |lane: &Numeral| match *lane {
            Numeral::Bool(truth) => Some(if truth { mask(shape.bits) } else { 0 }),
            Numeral::Bits(bits) => Some(bits & mask(shape.bits)),
            Numeral::Integer(number) => Some(number as u64 & mask(shape.bits)),
            Numeral::Float(value) if shape.bits >= 16 => Some(from_float(value, shape.bits)),
            Numeral::Float(_) => None,
        };
        self.0.iter().map(bits).collect()
    }

    /// Whether it has a float that no bits give exactly. Mesa prints six decimals, so such a float
    /// has been rounded.
    pub fn is_rounded(&self, size: u8) -> bool {
        let size = size.min(32);
        self.0.iter().any(|lane| match *lane {
            Numeral::Float(value) => {
                !value.is_nan() && to_float(from_float(value, size), size) != value
            }
            _ => false,
        })
    }
}

impl Numeral {
    fn parse(word: &str) -> Option<Self> {
        if let Some(digits) = word.strip_prefix("0x") {
            u64::from_str_radix(digits, 16).ok().map(Self::Bits)
        } else if let Ok(number) = word.parse::<i128>() {
            Some(Self::Integer(number))
        } else if let Ok(truth) = word.parse() {
            Some(Self::Bool(truth))
        } else {
            word.parse().ok().map(Self::Float)
        }
    }
}
