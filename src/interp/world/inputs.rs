//! Inputs as a person writes them: by name, with a seed for the rest.

use crate::interp::values::ValueType;
use crate::ir::{Base, from_float, mask, sign_extend};
use std::collections::BTreeMap;
use std::fmt;

/// One component, as a person writes it.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Number {
    Bool(bool),
    Int(i128),
    Float(f64),
    /// The exact bits, whatever the type.
    Bits(u64),
}

/// Inputs by name. Whatever is not named comes from the seed.
#[derive(Clone, PartialEq, Debug, Default)]
pub struct Inputs {
    pub seed: u64,
    /// The components of each vector, such as `tint`, `lights[1].colour` or `ubo1+16`.
    pub values: BTreeMap<String, Vec<Option<Number>>>,
}

impl Number {
    pub(crate) fn of(bits: u64, ty: ValueType) -> Self {
        match ty.base {
            Base::Bool if !ty.guessed || ty.size == 1 => Self::Bool(bits != 0),
            // Going by way of the shortest decimal keeps 0.1 as 0.1.
            Base::Float => {
                let text = crate::print::number(bits, ty.size, Some(Base::Float));
                let value = text.parse().unwrap_or(f64::NAN);
                if from_float(value, ty.size) == bits {
                    Self::Float(value)
                } else {
                    Self::Bits(bits)
                }
            }
            Base::Uint => Self::Int(bits.into()),
            Base::Int | Base::Bool => Self::Int(sign_extend(bits, ty.size).into()),
        }
    }

    /// The bits that a place of some type gets. Where no declaration gives the type, the number's
    /// own spelling does.
    pub(crate) fn bits(self, ty: ValueType) -> u64 {
        let bits = match (self, ty.base) {
            (Self::Bits(bits), _) => bits,
            (Self::Float(value), _) if ty.guessed => from_float(value, ty.size),
            (Self::Int(number), _) if ty.guessed => number as u64,
            (Self::Bool(truth), Base::Bool) => u64::from(truth).wrapping_neg(),
            (Self::Bool(truth), _) => Self::Int(truth.into()).bits(ty),
            (Self::Int(number), Base::Bool) => Self::Bool(number != 0).bits(ty),
            (Self::Float(value), Base::Bool) => Self::Bool(value != 0.0).bits(ty),
            (Self::Int(number), Base::Float) => from_float(number as f64, ty.size),
            (Self::Float(value), Base::Float) => from_float(value, ty.size),
            (Self::Int(number), _) => number as u64,
            (Self::Float(value), _) => value as i64 as u64,
        };
        bits & mask(ty.size)
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Bool(truth) => truth.fmt(f),
            Self::Int(number) => number.fmt(f),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Bits(bits) => write!(f, "bits:{bits:#x}"),
        }
    }
}

impl std::str::FromStr for Number {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let hex = |digits| u64::from_str_radix(digits, 16).ok();
        let number = (text.parse().ok().map(Self::Bool))
            .or_else(|| text.strip_prefix("bits:0x").and_then(hex).map(Self::Bits))
            .or_else(|| text.strip_prefix("0x").and_then(hex).map(|n| Self::Int(n.into())))
            .or_else(|| text.parse().ok().map(Self::Int))
            .or_else(|| text.parse().ok().map(Self::Float));
        number.ok_or_else(|| format!("`{text}` is not a number, `true`, `false` or `bits:0x…`"))
    }
}

impl Inputs {
    pub(crate) fn set(&mut self, name: &Name, number: Number) {
        let components = self.values.entry(name.vector.clone()).or_default();
        components.resize(components.len().max(name.component + 1), None);
        components[name.component] = Some(number);
    }

    /// The key under which a component is given here, and its value.
    pub(crate) fn get(&self, name: &Name) -> Option<(&str, Number)> {
        let lookup = |vector: &str, component: usize| {
            let (key, components) = self.values.get_key_value(vector)?;
            let number = components.get(component).copied().flatten()?;
            Some((key.as_str(), number))
        };
        if let Some(entry) = lookup(&name.vector, name.component) {
            return Some(entry);
        }
        // A value that is given for no invocation in particular holds for all.
        if let Some(vector) = &name.without_invocation
            && let Some(entry) = lookup(vector, name.component)
        {
            return Some(entry);
        }
        if !name.is_scalar {
            return None;
        }
        // An array of scalars may be written as one list.
        let vector = name.without_invocation.as_ref().unwrap_or(&name.vector);
        let (array, index) = vector.strip_suffix(']')?.rsplit_once('[')?;
        lookup(array, index.parse().ok()?)
    }
}

/// A vector's name, such as `lights[1].colour` or `ubo1+16`, and one of its components.
#[derive(Clone, PartialEq, Eq, Debug, PartialOrd, Ord)]
pub(crate) struct Name {
    pub vector: String,
    pub component: usize,
    /// The vector has no other component.
    pub is_scalar: bool,
    /// If the vector's name ends with an invocation's number, the part before that.
    pub(super) without_invocation: Option<String>,
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.is_scalar {
            return f.write_str(&self.vector);
        }
        match b"xyzw".get(self.component) {
            Some(&letter) => write!(f, "{}.{}", self.vector, char::from(letter)),
            None => write!(f, "{}[{}]", self.vector, self.component),
        }
    }
}
