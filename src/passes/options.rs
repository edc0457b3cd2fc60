//! What options a pass takes, and which values are right for them.

use std::fmt;

#[derive(Debug)]
pub struct OptionSpec {
    pub key: &'static str,
    pub default: &'static str,
    pub help: &'static str,
    pub kind: Kind,
    /// Whether any value but the default brings in a bug, mostly one that Mesa once had.
    pub is_fault: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Kind {
    /// `true` or `false`.
    Flag,
    /// A 32-bit unsigned number. Where the default is a word, such as `auto`, that is allowed too.
    Number,
    /// One of these words.
    Choice(&'static [&'static str]),
    /// Some of these words, joined by `+`.
    List(&'static [&'static str]),
}

/// A pipeline or an option that cannot be read.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct SyntaxError(pub(super) String);

pub(super) const LIMIT: OptionSpec =
    OptionSpec::new("limit", Kind::Number, "none", "Stop after this many rewrites");

impl OptionSpec {
    pub(super) const fn new(
        key: &'static str,
        kind: Kind,
        default: &'static str,
        help: &'static str,
    ) -> Self {
        Self { key, default, help, kind, is_fault: false }
    }

    /// A flag that is off by default.
    pub(super) const fn flag(key: &'static str, help: &'static str) -> Self {
        Self::new(key, Kind::Flag, "false", help)
    }

    /// A flag that is on by default, and that brings in a bug when turned off.
    pub(super) const fn fix(key: &'static str, help: &'static str) -> Self {
        Self { is_fault: true, ..Self::new(key, Kind::Flag, "true", help) }
    }

    /// The values that the option takes, in words.
    pub fn values(&self) -> String {
        match self.kind {
            Kind::Flag => "true or false".into(),
            Kind::Number if number(self.default).is_some() => "a number".into(),
            Kind::Number => format!("a number or {}", self.default),
            Kind::Choice(words) => format!("one of {}", words.join(", ")),
            Kind::List(words) => format!("any of {}, joined by +", words.join(", ")),
        }
    }

    pub(super) fn accepts(&self, value: &str) -> bool {
        match self.kind {
            Kind::Flag => matches!(value, "true" | "false"),
            Kind::Number => value == self.default || number(value).is_some(),
            Kind::Choice(words) => words.contains(&value),
            Kind::List(words) => value.split('+').all(|word| words.contains(&word)),
        }
    }
}

pub(super) fn number(text: &str) -> Option<u32> {
    match text.strip_prefix("0x") {
        Some(hex) => u32::from_str_radix(hex, 16).ok(),
        None => text.parse().ok(),
    }
}

impl fmt::Display for SyntaxError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for SyntaxError {}
