//! Words about code, which remember the lines that they name.

use super::Line;
use std::fmt;

/// One of the two shaders of a step.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Side {
    Before,
    After,
}

impl Side {
    pub fn other(self) -> Self {
        if self == Self::Before { Self::After } else { Self::Before }
    }
}

#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub struct Sentence {
    pub text: String,
    /// The other lines that it names, the most telling first.
    pub mentions: Vec<(Side, Line)>,
}

impl From<String> for Sentence {
    fn from(text: String) -> Self {
        Self { text, mentions: Vec::new() }
    }
}

impl fmt::Display for Sentence {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// Such as `1 use` or `3 uses`.
pub fn counted(count: usize, noun: &str) -> String {
    let ending = if noun.ends_with('s') { "es" } else { "s" };
    format!("{count} {noun}{}", if count == 1 { "" } else { ending })
}

/// Such as `a, b and c`, or `a, b, c, d and 2 more`.
pub fn listed(items: impl IntoIterator<Item = String>) -> String {
    let mut items: Vec<_> = items.into_iter().collect();
    if items.len() > 5 {
        let more = items.split_off(4).len();
        items.push(format!("{more} more"));
    }
    match items.pop() {
        Some(last) if !items.is_empty() => format!("{} and {last}", items.join(", ")),
        last => last.unwrap_or_default(),
    }
}
