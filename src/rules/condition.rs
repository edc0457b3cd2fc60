//! What a rule asks of the driver: a C expression, taken apart into facts that a log does not show.

use smol_str::SmolStr;
use std::collections::BTreeSet;

/// A condition keeps at most this many ways to come out true, and as many for false.
const MAX_WAYS: usize = 16;

const MAX_NESTING: usize = 32;

/// The facts that are taken to hold, such as `options->lower_fpow`. All others do not.
pub(crate) type Facts = BTreeSet<SmolStr>;

/// Values for some facts, which together decide a condition.
pub(super) type Way = Vec<(SmolStr, bool)>;

#[derive(Clone, Debug)]
pub(crate) enum Condition {
    Fact(SmolStr),
    Not(Box<Condition>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

impl Condition {
    pub fn parse(text: &str) -> Self {
        Self::nested(text, 0)
    }

    fn nested(text: &str, depth: usize) -> Self {
        let (text, inner) = (text.trim(), |part| Self::nested(part, depth + 1));
        let [any, all, equal, unequal] =
            ["||", "&&", "==", "!="].map(|operator| split(text, operator));
        let enclosed = text
            .strip_prefix('(')
            .and_then(|text| text.strip_suffix(')'))
            .filter(|text| is_balanced(text));
        match (&equal[..], &unequal[..]) {
            _ if depth > MAX_NESTING => Self::Fact(text.into()),
            _ if matches!(text, "" | "true") => Self::All(Vec::new()),
            _ if text == "false" => Self::Any(Vec::new()),
            _ if any.len() > 1 => Self::Any(any.into_iter().map(inner).collect()),
            _ if all.len() > 1 => Self::All(all.into_iter().map(inner).collect()),
            ([value, "0"], _) => Self::Not(Box::new(inner(value))),
            (_, [value, "0"]) => inner(value),
            (_, [left, right]) => {
                Self::Not(Box::new(Self::Fact(format!("{left} == {right}").into())))
            }
            _ if let Some(rest) = text.strip_prefix('!') => Self::Not(Box::new(inner(rest))),
            _ => enclosed.map_or_else(|| Self::Fact(text.into()), inner),
        }
    }

    pub fn holds(&self, facts: &Facts) -> bool {
        match self {
            Self::Fact(fact) => facts.contains(fact),
            Self::Not(inner) => !inner.holds(facts),
            Self::All(parts) => parts.iter().all(|part| part.holds(facts)),
            Self::Any(parts) => parts.iter().any(|part| part.holds(facts)),
        }
    }

    /// The ways to make it come out as wanted.
    pub(super) fn ways(&self, wanted: bool) -> Vec<Way> {
        match (self, wanted) {
            (Self::Fact(fact), _) => vec![vec![(fact.clone(), wanted)]],
            (Self::Not(inner), _) => inner.ways(!wanted),
            (Self::Any(parts), true) | (Self::All(parts), false) => {
                parts.iter().flat_map(|part| part.ways(wanted)).take(MAX_WAYS).collect()
            }
            (Self::All(parts) | Self::Any(parts), _) => {
                parts.iter().fold(vec![Vec::new()], |ways, part| {
                    let own = part.ways(wanted);
                    ways.iter()
                        .flat_map(|way| own.iter().map(move |more| [&way[..], more].concat()))
                        .take(MAX_WAYS)
                        .collect()
                })
            }
        }
    }
}

fn is_balanced(text: &str) -> bool {
    let deeper = |depth: usize, c| {
        if c == ')' { depth.checked_sub(1) } else { Some(depth + usize::from(c == '(')) }
    };
    text.chars().try_fold(0, deeper) == Some(0)
}

/// Splits at an operator, where that is outside all parentheses.
fn split<'a>(text: &'a str, operator: &str) -> Vec<&'a str> {
    let (mut parts, mut start) = (Vec::new(), 0);
    for (at, _) in text.match_indices(operator) {
        if is_balanced(&text[start..at]) {
            parts.push(text[start..at].trim());
            start = at + operator.len();
        }
    }
    parts.push(text[start..].trim());
    parts
}
