//! The keys that do something in the debugger as it now stands.

use super::state::Debugger;
use crate::screen::marks;
use crate::screen::widgets::{Group, action_groups};
use crate::settings::{Action, Config};

impl Debugger {
    pub fn help(&self, config: &Config) -> Vec<Group> {
        let mut groups = action_groups(config, |action| {
            self.applies(action).then(|| (action.group(), action.help()))
        });
        groups.push(marks::legend(config.theme));
        groups
    }

    fn applies(&self, action: Action) -> bool {
        use Action::*;
        let (session, shown) = (&self.session, self.shown());
        match action {
            Sort | ReverseSort => false,
            NextPage | PreviousPage | Hint => self.guide.is_some(),
            FirstChoice | SecondChoice | ThirdChoice | FourthChoice => {
                self.guide.as_ref().is_some_and(|guide| action.choice() < Some(guide.choices))
            }
            OtherRun => session.rival.is_some(),
            NextRefusal | PreviousRefusal => shown.refusals > 0,
            Candidates => shown.run.as_ref().is_some_and(|run| !run.candidates.is_empty()),
            Problems => !shown.faults.is_empty() || !self.logs.notices().is_empty(),
            RawText => session.step().ran == 0,
            Report => session.timeline.culprits().next().is_some(),
            NextRound | PreviousRound => self.view.shows_values,
            Options | Disable => self.invocation().is_some(),
            Remove | MoveEarlier | MoveLater => session.step().ran > 0,
            NextRewrite | PreviousRewrite => shown.rewrites > 0,
            Source => self.code.sources.is_some(),
            OtherPane => self.view.picture.is_some(),
            Undo => session.can_undo(),
            Redo => session.can_redo(),
            _ => true,
        }
    }
}
