//! The rules of a Mesa source tree.

use super::automaton::Skeletons;
use super::condition::DriverCondition;
use super::pattern::{Pattern, PatternKind};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// Only this many commutative operations of a rule are tried both ways.
const MAX_COMMUTATIVE_OPS: usize = 8;

/// The rules of each pass.
#[derive(Debug, Default)]
pub struct RuleBook {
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
    pub condition: DriverCondition,
    /// The condition as the source spells it.
    pub requires: String,
    /// The file and line of the rule in Mesa's source.
    pub source: String,
    /// How many operations of the left side are tried with their operands swapped too.
    pub(super) commutative_ops: usize,
}

impl RuleBook {
    /// Each line is a rule: its pass, source, left side, right side and condition, parted by tabs.
    pub fn parse(text: &str) -> Self {
        let mut passes = FxHashMap::<String, Vec<Rule>>::default();
        let mut unread = 0;
        for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            if let Some((pass, rest)) = line.split_once('\t')
                && let Some(rule) = Rule::parse(rest)
            {
                passes.entry(pass.into()).or_default().push(rule);
            } else {
                unread += 1;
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
        let search = Pattern::parse(fields.next()?)?;
        let replace = Pattern::parse(fields.next()?)?;
        let requires = fields.next().unwrap_or("true");
        let nodes = search.nodes();
        let is_bound = |name| nodes.iter().any(|node| node.variable() == Some(name));
        let binds_all = replace.nodes().into_iter().filter_map(Pattern::variable).all(is_bound);
        let commutative_ops =
            nodes.iter().filter(|node| node.commutes()).count().min(MAX_COMMUTATIVE_OPS);
        if !binds_all || !matches!(search.kind, PatternKind::Expression { .. }) {
            return None;
        }
        Some(Self {
            search,
            replace,
            condition: DriverCondition::parse(requires),
            requires: requires.into(),
            source,
            commutative_ops,
        })
    }
}
