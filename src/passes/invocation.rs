//! A pass together with its options.

use super::algebraic::RuleSetup;
use super::options::{LIMIT, number};
use super::{OptionSpec, Pass, SyntaxError};
use crate::ir::{Function, InstrId};
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

/// Says whether `lower_tex` should lower a texture instruction's offset.
pub type OffsetFilter = Arc<dyn Fn(&Function, InstrId) -> bool + Send + Sync>;

#[derive(Clone)]
pub struct Invocation {
    pass: &'static Pass,
    /// The options that were set, each to a value that its spec accepts.
    values: BTreeMap<&'static str, String>,
    pub(super) offset_filter: Option<OffsetFilter>,
    pub(super) rules: Option<Arc<RuleSetup>>,
}

impl Invocation {
    pub fn new(pass: &'static Pass) -> Self {
        Self { pass, values: BTreeMap::new(), offset_filter: None, rules: None }
    }

    pub fn pass(&self) -> &'static Pass {
        self.pass
    }

    /// An option's value, or else its default. Nothing if the pass has no such option.
    pub fn get(&self, key: &str) -> Option<&str> {
        Some(self.text(self.pass.all_options().find(|spec| spec.key == key)?))
    }

    /// Whether an option was given, as opposed to left at its default.
    pub fn is_set(&self, key: &str) -> bool {
        self.values.contains_key(key)
    }

    pub fn set(&mut self, key: &str, value: &str) -> Result<(), SyntaxError> {
        let name = self.pass.name;
        let Some(spec) = self.pass.all_options().find(|spec| spec.key == key) else {
            let keys: Vec<_> = self.pass.all_options().map(|spec| spec.key).collect();
            let key = key.escape_debug();
            let keys = keys.join(", ");
            return Err(SyntaxError(format!("{name} has no option `{key}`; it has {keys}")));
        };
        if !spec.accepts(value) {
            let value = value.escape_debug();
            let wanted = spec.values();
            return Err(SyntaxError(format!("{key} of {name} takes {wanted}, not `{value}`")));
        }
        self.values.insert(spec.key, value.into());
        Ok(())
    }

    /// Puts an option back to its default.
    pub fn unset(&mut self, key: &str) {
        self.values.remove(key);
    }

    /// The same pass, stopping after `rewrites` rewrites.
    pub fn with_limit(&self, rewrites: usize) -> Self {
        self.clone().with(&LIMIT, u32::try_from(rewrites).unwrap_or(u32::MAX))
    }

    /// Has `lower_tex` ask a predicate in place of its `filter` option.
    pub fn with_offset_filter(self, filter: OffsetFilter) -> Self {
        Self { offset_filter: Some(filter), ..self }
    }

    /// The options whose values bring back a bug.
    pub fn faults(&self) -> impl Iterator<Item = &'static OptionSpec> {
        self.pass.options.iter().filter(|spec| spec.is_fault && self.text(spec) != spec.default)
    }

    pub(super) fn with(mut self, spec: &OptionSpec, value: impl ToString) -> Self {
        self.values.insert(spec.key, value.to_string());
        self
    }

    pub(super) fn text(&self, spec: &OptionSpec) -> &str {
        self.values.get(spec.key).map_or(spec.default, String::as_str)
    }

    pub(super) fn flag(&self, spec: &OptionSpec) -> bool {
        self.text(spec) == "true"
    }

    /// The value of a numeric option, or `None` if it is a word such as `auto`.
    pub(super) fn number(&self, spec: &OptionSpec) -> Option<u32> {
        number(self.text(spec))
    }

    /// Whether the value of a list option includes a word.
    pub(super) fn lists(&self, spec: &OptionSpec, word: &str) -> bool {
        self.text(spec).split('+').any(|listed| listed == word)
    }
}

/// Writes the invocation as a pipeline spells it.
impl fmt::Display for Invocation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let given = self.pass.all_options().filter(|spec| self.is_set(spec.key));
        let given: Vec<_> = given.map(|spec| format!("{}={}", spec.key, self.text(spec))).collect();
        if given.is_empty() {
            f.write_str(self.pass.name)
        } else {
            write!(f, "{}({})", self.pass.name, given.join(","))
        }
    }
}

impl fmt::Debug for Invocation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl PartialEq for Invocation {
    fn eq(&self, other: &Self) -> bool {
        let filter = |invocation: &Self| invocation.offset_filter.as_ref().map(Arc::as_ptr);
        self.pass == other.pass && self.values == other.values && filter(self) == filter(other)
    }
}

impl Eq for Invocation {}
