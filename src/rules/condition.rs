//! What a rule asks of the driver: a C expression, taken apart into facts that a log does not show.

use smol_str::SmolStr;
use std::collections::BTreeSet;

/// At most this many assignments are listed that make a condition true, or false.
const MAX_ASSIGNMENTS: usize = 16;

const MAX_NESTING: usize = 32;

/// The facts that are taken to hold, such as `options->lower_fpow`. All others do not.
pub(crate) type Facts = BTreeSet<SmolStr>;

/// Values for some facts, which together decide a condition.
pub(super) type Assignment = Vec<(SmolStr, bool)>;

#[derive(Clone, Debug)]
pub(crate) enum DriverCondition {
    Fact(SmolStr),
    Not(Box<DriverCondition>),
    All(Vec<DriverCondition>),
    Any(Vec<DriverCondition>),
}

impl DriverCondition {
    pub fn parse(text: &str) -> Self {
        Self::parse_nested(text, 0)
    }

    fn parse_nested(text: &str, depth: usize) -> Self {
        let text = text.trim();
        let parse = |part| Self::parse_nested(part, depth + 1);
        if depth > MAX_NESTING {
            return Self::Fact(text.into());
        }
        match text {
            "" | "true" => return Self::All(Vec::new()),
            "false" => return Self::Any(Vec::new()),
            _ => {}
        }
        let alternatives = split(text, "||");
        if alternatives.len() > 1 {
            return Self::Any(alternatives.into_iter().map(parse).collect());
        }
        let terms = split(text, "&&");
        if terms.len() > 1 {
            return Self::All(terms.into_iter().map(parse).collect());
        }
        if let [value, "0"] = split(text, "==")[..] {
            return Self::Not(Box::new(parse(value)));
        }
        if let [left, right] = split(text, "!=")[..] {
            return match right {
                "0" => parse(left),
                _ => Self::Not(Box::new(Self::Fact(format!("{left} == {right}").into()))),
            };
        }
        if let Some(negated) = text.strip_prefix('!') {
            return Self::Not(Box::new(parse(negated)));
        }
        match text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')) {
            Some(enclosed) if is_balanced(enclosed) => parse(enclosed),
            _ => Self::Fact(text.into()),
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

    /// The assignments under which the condition has the value `wanted`: its disjunctive normal
    /// form.
    pub(super) fn assignments(&self, wanted: bool) -> Vec<Assignment> {
        match (self, wanted) {
            (Self::Fact(fact), _) => vec![vec![(fact.clone(), wanted)]],
            (Self::Not(inner), _) => inner.assignments(!wanted),
            // One part decides.
            (Self::Any(parts), true) | (Self::All(parts), false) => parts
                .iter()
                .flat_map(|part| part.assignments(wanted))
                .take(MAX_ASSIGNMENTS)
                .collect(),
            // Every part has to agree.
            (Self::All(parts), true) | (Self::Any(parts), false) => {
                let mut combined = vec![Assignment::new()];
                for part in parts {
                    let choices = part.assignments(wanted);
                    let product = combined.iter().flat_map(|start| {
                        choices.iter().map(move |choice| [&start[..], choice].concat())
                    });
                    combined = product.take(MAX_ASSIGNMENTS).collect();
                }
                combined
            }
        }
    }
}

fn is_balanced(text: &str) -> bool {
    let depth = text.chars().try_fold(0usize, |depth, c| match c {
        '(' => Some(depth + 1),
        ')' => depth.checked_sub(1),
        _ => Some(depth),
    });
    depth == Some(0)
}

/// Splits at an operator, where that is outside all parentheses.
fn split<'a>(text: &'a str, operator: &str) -> Vec<&'a str> {
    let mut parts = Vec::new();
    let mut start = 0;
    for (end, _) in text.match_indices(operator) {
        if is_balanced(&text[start..end]) {
            parts.push(text[start..end].trim());
            start = end + operator.len();
        }
    }
    parts.push(text[start..].trim());
    parts
}
