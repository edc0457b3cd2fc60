//! Where a finding's first wrong value comes from: a line of the source, and an algebraic rule.

use super::Finding;
use super::dependence::blamed_sites;
use crate::interp::Site;
use crate::ir::SourceLine;
use crate::passes::replay_with;
use crate::print::Side;
use crate::rules::{Rewrite, RuleBook, is_algebraic, rewrites_in_diff};

#[doc(hidden)]
impl Finding {
    /// The source line of the first wrong value, or `None` if the dumps have no positions.
    pub fn source_line(&self) -> Option<SourceLine> {
        let culprit = self.culprit.as_ref()?;
        let diff = self.diff();
        let earlier = blamed_sites(self, &diff).into_iter().map(|site| (Side::Before, site.line()));
        let mut lines = [(culprit.side, culprit.line)].into_iter().chain(earlier);
        lines.find_map(|(side, line)| diff.printer(side).source_line(line).cloned())
    }

    /// The algebraic rule that made the first wrong value. It comes from `book` if those rules
    /// reproduce the step, and is otherwise read off the two snapshots.
    pub fn rule(&self, pass: &str, book: Option<&RuleBook>) -> Option<String> {
        if !is_algebraic(pass) {
            return None;
        }
        let diff = self.diff();
        let rewrites = match replay_with(book, pass, &self.before, Some(&self.after)) {
            Some(replay) if replay.agrees => replay.run.rewrites_by_rule,
            _ => rewrites_in_diff(&diff),
        };
        let blamed = blamed_sites(self, &diff);
        let is_blamed = |rewrite: &&Rewrite| {
            blamed.contains(&Site { function: rewrite.function, instr: rewrite.root })
        };
        rewrites.iter().find(is_blamed).map(Rewrite::rule)
    }
}
