//! The debugger's help, which lists the keys that apply to the step in view.

use super::state::Debugger;
use crate::screen::marks;
use crate::screen::widgets::{KeyGroup, action_groups};
use crate::settings::{Action, Config};

impl Debugger {
    pub fn help(&self, config: &Config) -> Vec<KeyGroup> {
        let mut groups = action_groups(config, |action| {
            self.applies(action).then(|| (action.group(), action.help()))
        });
        groups.push(marks::legend(config.theme));
        groups
    }

    fn applies(&self, action: Action) -> bool {
        use Action::*;
        let session = &self.session;
        let shown = self.shown();
        match action {
            Sort | ReverseSort => false,
            NextPage | PreviousPage | Hint => self.overlay.is_some(),
            FirstChoice | SecondChoice | ThirdChoice | FourthChoice => {
                let choices = self.overlay.as_ref().map_or(0, |overlay| overlay.choices);
                action.choice().is_some_and(|choice| choice < choices)
            }
            OtherRun => session.baseline.is_some(),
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
