//! The rules of a Mesa source tree.

use super::automaton::Skeletons;
use super::condition::Condition;
use super::pattern::{Form, Pattern};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// Only this many commutative operations of a rule are tried both ways.
const MAX_SWAPS: usize = 8;

/// The rules of each pass.
#[derive(Debug, Default)]
pub struct Book {
    passes: FxHashMap<String, Arc<RuleSet>>,
    /// How many rules were left out, for an unknown opcode or spelling.
    pub unread: usize,
}

/// One pass's rules. The first that matches wins.
#[derive(Debug)]
pub(crate) struct RuleSet {
    pub rules: Vec<Rule>,
    pub(super) skeletons: Skeletons,
}

#[derive(Debug)]
pub(crate) struct Rule {
    pub search: Pattern,
    pub replace: Pattern,
    pub condition: Condition,
    /// The condition as the source spells it.
    pub requires: String,
    /// The file and line.
    pub source: String,
    pub(super) swaps: usize,
}

impl Book {
    /// Each line is a rule: its pass, source, left side, right side and condition, parted by tabs.
    pub fn parse(text: &str) -> Self {
        let (mut passes, mut unread) = (FxHashMap::<String, Vec<Rule>>::default(), 0);
        for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            match line.split_once('\t').and_then(|(pass, rest)| Some((pass, Rule::parse(rest)?))) {
                Some((pass, rule)) => passes.entry(pass.into()).or_default().push(rule),
                None => unread += 1,
            }
        }
        let indexed = |(pass, rules): (String, Vec<Rule>)| {
            (pass, Arc::new(RuleSet { skeletons: Skeletons::of(&rules), rules }))
        };
        Self { passes: passes.into_iter().map(indexed).collect(), unread }
    }

    pub(crate) fn pass(&self, name: &str) -> Option<&Arc<RuleSet>> {
        self.passes.get(name)
    }
}

impl Rule {
    fn parse(line: &str) -> Option<Self> {
        let mut fields = line.split('\t');
        let source = fields.next()?.into();
        let (search, replace) = (Pattern::parse(fields.next()?)?, Pattern::parse(fields.next()?)?);
        let requires = fields.next().unwrap_or("true");
        let nodes = search.nodes();
        let is_bound = |name| nodes.iter().any(|node| node.variable() == Some(name));
        let is_whole = replace.nodes().into_iter().filter_map(Pattern::variable).all(is_bound);
        let swaps = nodes.iter().filter(|node| node.commutes()).count().min(MAX_SWAPS);
        (is_whole && matches!(search.form, Form::Apply { .. })).then_some(())?;
        Some(Self {
            search,
            replace,
            condition: Condition::parse(requires),
            requires: requires.into(),
            source,
            swaps,
        })
    }
}
