//! A search through all steps of a timeline, which can be run a step at a time.

use super::{Progress, StepId};
use crate::diff::Change;
use crate::print::{Line, Side};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Happening {
    /// The line was there in the first snapshot.
    Given,
    Changed(Change),
}

/// What one step did to a line.
#[derive(Clone, Debug)]
pub struct Event {
    pub step: StepId,
    pub happening: Happening,
    pub place: (Side, Line),
    /// The line as it reads there.
    pub text: String,
    pub account: String,
}

/// On a large shader a search takes seconds, so a screen shows its events while it goes on.
#[doc(hidden)]
pub trait StepSearch: Send {
    /// Looks at one more step. Returns false if there was none left.
    fn advance(&mut self) -> bool;

    /// What has been found so far, in the order of the steps.
    fn events(&self) -> Vec<Event>;

    /// How many steps have been looked at, and how many there are.
    fn progress(&self) -> (usize, usize);
}

/// Runs a search to its end, or until it is cancelled.
pub(super) fn complete(mut search: impl StepSearch, progress: &Progress) -> Vec<Event> {
    loop {
        let (done, total) = search.progress();
        if !progress.report(done, total) || !search.advance() {
            return search.events();
        }
    }
}
