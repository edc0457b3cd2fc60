//! Where a finding's first wrong value comes from: a line of the source, and an algebraic rule.

use super::Finding;
use super::dependence::changed;
use crate::interp::Site;
use crate::ir::SourceLine;
use crate::passes::replay_with;
use crate::print::Side;
use crate::rules::{Book, Rewrite, is_algebraic, observe};

#[doc(hidden)]
impl Finding {
    /// Gives nothing if the dumps have no positions.
    pub fn source_line(&self) -> Option<SourceLine> {
        let (diff, culprit) = (self.diff(), self.culprit.as_ref()?);
        let earlier = changed(self, &diff).into_iter().map(|site| (Side::Before, site.line()));
        let mut lines = [(culprit.side, culprit.line)].into_iter().chain(earlier);
        lines.find_map(|(side, line)| diff.printer(side).source_line(line).cloned())
    }

    /// The rule from the book, if its rules repeat the step, or else as the snapshots show it.
    pub fn rule(&self, pass: &str, book: Option<&Book>) -> Option<String> {
        if !is_algebraic(pass) {
            return None;
        }
        let diff = self.diff();
        let rewrites = match replay_with(book, pass, &self.before, Some(&self.after)) {
            Some(replay) if replay.agrees => replay.run.rewrites_by_rule,
            _ => observe(&diff),
        };
        let changed = changed(self, &diff);
        let is_guilty = |rewrite: &&Rewrite| {
            changed.contains(&Site { function: rewrite.function, instr: rewrite.root })
        };
        rewrites.iter().find(is_guilty).map(Rewrite::rule)
    }
}
