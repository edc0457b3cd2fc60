//! What each action does in the debugger.

use super::jobs::Lane;
use super::overlay::{Overlay, Page, Purpose, moved, shifted};
use super::panes::{Panes, Place};
use super::stepping::Cursor;
use super::{Action, App, Effect, menus};
use nirscope_core::diff::{Change, Row};
use nirscope_core::print::Side;
use nirscope_core::stepper::{Comparison, Lens, Revision};

impl App {
    pub(super) fn command(&mut self, action: Action) {
        match action {
            Action::NextStep | Action::PreviousStep | Action::FirstStep | Action::LastStep => {
                self.step(action);
            }
            Action::GoToStep => {
                let menu = self.session.as_ref().map(|s| menus::steps(s, self.config.theme));
                self.overlays.extend(menu.map(Overlay::Menu));
            }
            Action::AllSteps => self.view.lists_all_steps ^= true,
            Action::Mark => self.mark(),
            Action::Shaders => self.choose_shader(),
            Action::OtherRun => self.switch_runs(),

            Action::Down | Action::Up | Action::PageDown | Action::PageUp => {
                self.move_cursor(action)
            }
            Action::Top | Action::Bottom => self.move_cursor(action),
            Action::ScrollRight | Action::ScrollLeft => self.move_cursor(action),
            Action::NextChange | Action::PreviousChange => {
                let changed = |shown: &Comparison, row: &Row| {
                    row.change != Change::Same || shown.has_error(row)
                };
                self.seek(action == Action::NextChange, changed, "Nothing changed in this step.");
            }
            Action::NextRefusal | Action::PreviousRefusal => {
                let none = match self.panes().is_some_and(|panes| panes.comparison.run.is_some()) {
                    true => "The pass refused nothing in this step.",
                    false => "Refusals are known only for the passes that nirscope has.",
                };
                self.seek(action == Action::NextRefusal, Comparison::is_refused, none);
            }
            Action::Search => self.overlays.push(Overlay::prompt("Search:", "", Purpose::Search)),
            Action::NextMatch | Action::PreviousMatch => self.search(action == Action::NextMatch),

            Action::Follow => self.follow(),
            Action::NextLink => self.session.iter_mut().for_each(|session| session.link += 1),
            Action::Back => self.go_back(),
            Action::WholeReason => self.overlays.push(Overlay::pager("Why", Page::Reasons)),
            Action::Explain => self.explain(),
            Action::History => self.history(),
            Action::Find => {
                self.overlays.push(Overlay::prompt("Find in all steps:", "", Purpose::Find));
            }
            Action::Lens => self.view.lens = Lens::after(self.view.lens),
            Action::Candidates => self.show_candidates(),
            Action::Problems => self.show_problems(),
            Action::RawText => self.show_raw_text(),

            Action::Bisect => self.bisect(),
            Action::Report => self.report(),
            Action::Values => self.toggle_values(),
            Action::Inputs => self.open_inputs(),
            Action::NextRound | Action::PreviousRound => self.turn(action == Action::NextRound),

            Action::RunPass => self.pick_pass(),
            Action::Options => self.open_options(),
            Action::Disable => self.revise(Revision::Toggle),
            Action::Remove => self.revise(Revision::Remove),
            Action::MoveEarlier => self.revise(Revision::MoveEarlier),
            Action::MoveLater => self.revise(Revision::MoveLater),
            Action::NextRewrite | Action::PreviousRewrite => {
                self.step_inside(action == Action::NextRewrite);
            }
            Action::Edit => self.edit(),
            Action::Undo | Action::Redo => self.undo(action == Action::Redo),
            Action::CommandLine => self.show_command_line(),

            Action::NextPage | Action::PreviousPage => self.turn_page(action == Action::NextPage),
            Action::FirstChoice | Action::SecondChoice => self.answer(action),
            Action::ThirdChoice | Action::FourthChoice => self.answer(action),

            Action::Fold => self.view.unfolded ^= true,
            Action::Layout => self.view.split = self.panes().map(|panes| !panes.shape.split),
            Action::PassList => self.view.hides_pass_list ^= true,
            Action::Mouse => {
                self.config.mouse ^= true;
                self.say(if self.config.mouse {
                    "The mouse is on."
                } else {
                    "The mouse now selects text."
                });
                self.effects.push(Effect::Reset);
            }
            Action::Redraw => self.effects.push(Effect::Reset),

            Action::Save => self.ask_where_to_save(),
            Action::Copy => self.shader_text().into_iter().for_each(|text| self.copy(text)),
            Action::Help => self.overlays.push(Overlay::pager("Keys", Page::Help)),
            Action::Cancel => self.cancel(),
            Action::Suspend => self.effects.push(Effect::Suspend),
            Action::Quit => self.effects.push(Effect::Quit),
        }
    }

    pub(super) fn panes(&self) -> Option<&Panes> {
        self.session.as_ref()?.panes.as_ref()
    }

    /// Moves the cursor for the user, after which it follows its instruction.
    pub(super) fn steer<T>(&mut self, movement: impl FnOnce(&mut Panes) -> T) -> Option<T> {
        // The Why pane goes back from a lesson's answer to the cursor.
        self.study.iter_mut().for_each(|study| study.chosen = None);
        let session = self.session.as_mut()?;
        (session.follows_cursor, session.link) = (true, 0);
        session.panes.as_mut().map(movement)
    }

    pub(super) fn move_cursor(&mut self, action: Action) {
        self.steer(|panes| {
            panes.column = shifted(action, panes.column).unwrap_or(panes.column);
            let to = moved(action, panes.cursor, panes.shown.len(), panes.shape.height);
            panes.select(to.unwrap_or(panes.cursor));
        });
    }

    fn seek(&mut self, forward: bool, wanted: impl Fn(&Comparison, &Row) -> bool, none: &str) {
        if self.steer(|panes| panes.seek(forward, wanted)) == Some(false) {
            self.say(none);
        }
    }

    pub(super) fn search(&mut self, forward: bool) {
        let text = self.view.search.to_ascii_lowercase();
        if text.is_empty() {
            return self.command(Action::Search);
        }
        let matches = |shown: &Comparison, row: &Row| {
            let lines = [Side::Before, Side::After].map(|side| Some((side, row.side(side)?)));
            let mut lines = lines.into_iter().flatten().map(|(s, l)| shown.diff.printer(s).line(l));
            lines.any(|line| line.to_ascii_lowercase().contains(&text))
        };
        let key = self.config.keys.label(Action::Find);
        self.seek(
            forward,
            matches,
            &format!("No `{text}` in this step. {key} looks in all steps."),
        );
    }

    fn follow(&mut self) {
        match self.chosen_link() {
            Some(place) => self.point_at(place),
            None if self.steer(Panes::unfold) == Some(true) => {}
            None => self.say("This reason names no other line."),
        }
    }

    /// Jumps to a line of the step in view.
    pub(super) fn point_at(&mut self, place: Place) {
        if let Some(session) = &mut self.session {
            session.trail.push(session.here());
            self.steer(|panes| panes.go_to(place));
        }
    }

    fn go_back(&mut self) {
        let Some(session) = &mut self.session else { return };
        match session.trail.pop() {
            Some(from) if from.step != session.step() => self.arrive(from),
            Some(from) => drop(self.steer(|panes| from.place.map(|place| panes.go_to(place)))),
            None => self.say("There is no jump to go back from."),
        }
    }

    /// Ends the most recent kind of thing that is in the way.
    fn cancel(&mut self) {
        let Some(session) = &mut self.session else { return };
        if self.jobs.is_busy(Lane::Question) {
            self.jobs.cancel(Lane::Question);
        } else if self.jobs.is_busy(Lane::Bisect) {
            self.jobs.cancel(Lane::Bisect);
            self.say("Bisecting was stopped. It keeps its verdicts for the next time.");
        } else if !self.view.search.is_empty() || self.view.lens.is_some() {
            (self.view.search, self.view.lens) = Default::default();
        } else if session.position.rewrites.take().is_some() || session.mark.take().is_some() {
            self.show(Cursor::Carried);
        } else {
            session.follows_cursor = false;
        }
    }

    fn choose_shader(&mut self) {
        let (Some(document), Some(session)) = (&self.document, &self.session) else { return };
        let menu = match document.is_sample && document.input.log().shaders.len() == 1 {
            true => menus::home(&self.bookmarks, self.config.theme),
            false => menus::shaders(document, self.config.theme).selecting(session.shader),
        };
        self.overlays.push(Overlay::Menu(menu));
    }

    fn show_candidates(&mut self) {
        match self.panes().and_then(|panes| menus::candidates(&panes.comparison, self.config.theme))
        {
            Some(menu) => self.overlays.push(Overlay::Menu(menu)),
            None => self.say("Only a preamble step that found values to move has candidates."),
        }
    }

    fn show_problems(&mut self) {
        let notices = self.document.iter().flat_map(|document| document.notices());
        let faults = self.panes().into_iter().flat_map(|panes| &panes.comparison.faults);
        let problems: Vec<_> = notices.chain(faults.map(ToString::to_string)).collect();
        if problems.is_empty() {
            return self.say("This step has no errors.");
        }
        self.overlays.push(Overlay::pager("Errors", Page::Prose(problems)));
    }
}
