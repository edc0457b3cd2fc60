//! What each gesture does in the debugger.

use super::choice::{Choice, Draft};
use super::menus;
use super::pictures;
use super::results::spelled;
use super::session::CursorGoal;
use super::state::{Debugger, UpdateContext};
use crate::files::inputs;
use crate::screen::context::{JobKind, TerminalRequest};
use crate::screen::widgets::{Gesture, MouseTarget, Pager, Prompt};
use crate::settings::Action;
use nirscope_core::print::Side;
use nirscope_core::stepper::Revision;
use nirscope_core::stepper::lens::Lens;

impl Debugger {
    pub fn update(&mut self, gesture: &Gesture, cx: &mut UpdateContext) {
        if self.dialogs.is_open() {
            self.update_dialog(gesture, cx);
            return;
        }
        match *gesture {
            Gesture::Act(action) => self.act(action, cx),
            Gesture::Click(target) => self.click(target, cx),
            Gesture::Wheel {
                over: Some(MouseTarget::Step(_) | MouseTarget::Action(Action::AllSteps)),
                is_down,
            } => {
                self.step(if is_down { Action::NextStep } else { Action::PreviousStep }, cx);
            }
            Gesture::Wheel { is_down, .. } => match cx.pointer.map(|pointer| pointer.position) {
                Some(position) if self.picture.area.contains(position) => {
                    self.picture.wheel(is_down)
                }
                Some(position) if self.source.area.contains(position) => self.source.wheel(is_down),
                _ => {
                    self.code.release_frame();
                    self.code.scroll.wheel(is_down);
                }
            },
            Gesture::Type(_) => {}
        }
    }

    fn update_dialog(&mut self, gesture: &Gesture, cx: &mut UpdateContext) {
        if matches!(gesture, Gesture::Act(Action::Copy))
            && let Some(text) = self.dialogs.text()
        {
            cx.copy(&text);
        } else if let Some(choice) = self.dialogs.update(gesture) {
            self.choose(choice, cx);
        }
    }

    fn act(&mut self, action: Action, cx: &mut UpdateContext) {
        use Action::*;
        match action {
            NextStep | PreviousStep | FirstStep | LastStep => self.step(action, cx),
            GoToStep => self.dialogs.offer(menus::steps(&self.session, cx.config.theme)),
            AllSteps => self.view.lists_all_steps ^= true,
            Mark => self.toggle_mark(cx),
            OtherRun => self.switch_runs(cx),

            Down | Up | PageDown | PageUp | Top | Bottom | ScrollRight | ScrollLeft => {
                if !self.is_in_picture() {
                    self.move_cursor().update(action);
                } else if let Some(place) = self.picture.update(action) {
                    self.move_cursor().go_to(place);
                }
            }
            NextChange | PreviousChange => self.seek_change(action == NextChange, cx),
            NextRefusal | PreviousRefusal => self.seek_refusal(action == NextRefusal, cx),
            Search => self.ask_what_to_search(),
            NextMatch | PreviousMatch => self.search(action == NextMatch, cx),

            Follow if self.is_in_picture() => self.picture.has_focus = false,
            Follow => self.follow(cx),
            NextLink => {
                self.movements += 1;
                self.why.choose_next_link();
            }
            Back => self.go_back(cx),
            WholeReason => {
                self.update_subject(cx);
                self.dialogs.show(Pager::entries("Why", self.why.whole(cx.config.theme)));
            }
            Explain => self.explain(cx),
            History => self.history(cx),
            Find => self.dialogs.ask(Prompt::new("Find in all steps:", Choice::Find)),
            Action::Lens => self.view.lens = self::Lens::after(self.view.lens),
            Candidates => self.show_candidates(cx),
            Problems => self.show_problems(cx),
            RawText => self.show_raw_text(cx),

            Bisect => self.bisect(cx),
            Report => self.report(cx),
            Export => self.export(cx),
            Values => self.show_values(!self.view.shows_values, cx),
            Inputs => {
                self.show_values(true, cx);
                self.dialogs.offer(self.results.menu());
            }
            NextRound | PreviousRound => self.change_round(action == NextRound, cx),

            Options => self.open_options(cx),
            Disable => self.revise(Revision::Toggle, cx),
            Remove => self.revise(Revision::Remove, cx),
            MoveEarlier => self.revise(Revision::MoveEarlier, cx),
            MoveLater => self.revise(Revision::MoveLater, cx),
            NextRewrite | PreviousRewrite => self.step_inside(action == NextRewrite, cx),
            Edit | EditNir | RunPass if self.shown().shader(Side::After).is_text() => {
                cx.say(
                    "This step is the back end's own code. Passes and edits need a step of NIR.",
                );
            }
            RunPass => self.pick_pass(cx),
            Edit | EditNir => cx.request(TerminalRequest::Edit(self.shader_text())),
            Undo | Redo => self.undo(action == Redo, cx),
            CommandLine => self.show_command_line(cx),

            Fold => self.view.unfolded ^= true,
            Layout => self.view.split = Some(!self.code.shape.split),
            PassList => self.view.hides_pass_list ^= true,

            Source => self.toggle_source(cx),
            Picture => self.view.picture = pictures::Picture::after(self.view.picture),
            OtherPane if self.view.picture.is_some() => self.picture.has_focus ^= true,
            OtherPane => {
                cx.say(format!("There is no picture to move in. {} shows one.", cx.key(Picture)))
            }

            Save => self.save_shader(),
            Copy => cx.copy(&self.shader_text()),
            Cancel => self.cancel(cx),

            // These are not about one shader, and never get this far.
            Sort | ReverseSort => {}
            Shaders | Help | Quit | Mouse | Redraw | Suspend => {}
            NextPage | PreviousPage | Hint => {}
            FirstChoice | SecondChoice | ThirdChoice | FourthChoice => {}
        }
    }

    fn click(&mut self, target: MouseTarget, cx: &mut UpdateContext) {
        match target {
            MouseTarget::Code { index, side, .. } => {
                self.picture.has_focus = false;
                // The index is of the lines as drawn, so it is used before `move_cursor` lays them out anew.
                self.code.click(index, side);
                self.move_cursor();
            }
            MouseTarget::Node(node) => {
                if let Some(place) = self.picture.choose(node) {
                    self.move_cursor().go_to(place);
                }
            }
            MouseTarget::SourceLine(index) => self.seek_source(index, cx),
            MouseTarget::Link(index) => {
                if let Some(place) = self.why.link(index) {
                    self.point_at(place);
                }
            }
            MouseTarget::Step(index) => {
                let step = self.timeline().steps().nth(index);
                if let Some(step) = step {
                    self.go(step.into(), CursorGoal::Carried, cx);
                }
            }
            _ => {}
        }
    }

    fn choose(&mut self, choice: Choice, cx: &mut UpdateContext) {
        match choice {
            Choice::Go(destination) => {
                self.dialogs.close_all();
                self.jump(destination, cx);
            }
            Choice::Point(place) => {
                self.dialogs.close_all();
                self.point_at(place);
            }
            Choice::Search(text) | Choice::Find(text) if text.is_empty() => {}
            Choice::Search(text) => {
                self.view.search = text;
                self.search(true, cx);
            }
            Choice::Find(text) => self.find(text, cx),
            Choice::Run(text) => self.run_passes(&text, cx),
            Choice::ChangeOption(key) => self.change_option(key, cx),
            Choice::SetOption(key, value) => self.set_option(key, &value, cx),
            Choice::EditInput(name) => {
                let inputs = self.results.read_inputs();
                let value = inputs.values.get(&name).map(|components| spelled(components));
                let label = format!("{name} (now {}):", value.unwrap_or_default());
                self.dialogs
                    .ask(Prompt::new(label, move |text| Choice::SetInput(name.clone(), text)));
            }
            Choice::SetInput(name, text) => match self.results.set(name, &text) {
                Ok(()) => self.evaluate(cx),
                Err(error) => cx.complain(error),
            },
            Choice::Reseed => {
                self.results.inputs.seed = self.results.inputs.seed.wrapping_add(1);
                self.evaluate(cx);
            }
            Choice::SaveInputs => match inputs::to_readable_yaml(&self.results.read_inputs()) {
                Ok(text) => {
                    let draft = Draft { text, is_report: false };
                    self.ask_where_to_save("Save the inputs as:", "inputs.yaml", draft);
                }
                Err(error) => {
                    cx.complain(format!("A file of these inputs would not open: {error:#}"))
                }
            },
            Choice::Save(path, _) if path.as_os_str().is_empty() => {}
            Choice::Save(path, draft) => self.save(path, draft, false, cx),
            Choice::Overwrite(path, draft) => self.save(path, draft, true, cx),
            Choice::KeepFile => cx.say("Nothing was saved."),
        }
    }

    fn follow(&mut self, cx: &mut UpdateContext) {
        // Keys that were typed ahead may have moved the cursor since the last frame.
        self.update_subject(cx);
        if let Some(&(_, place)) = self.why.chosen_link() {
            self.point_at(place);
        } else if !self.move_cursor().unfold() {
            cx.say("This reason names no other line.");
        }
    }

    fn toggle_source(&mut self, cx: &mut UpdateContext) {
        match (self.source.position(), self.source.file()) {
            (_, Some(_)) => self.view.shows_source = Some(self.source.area.is_empty()),
            (Some(position), None) => {
                cx.say(format!("{} was not found. --source DIR says where to look.", position.file));
            }
            (None, _) => cx.say(
                "This step has no source lines. RADV logs them for SPIR-V that was compiled with -g, \
                under `nirscope record`.",
            ),
        }
    }

    fn change_round(&mut self, forward: bool, cx: &mut UpdateContext) {
        if self.values().is_none() {
            cx.say(format!(
                "Rounds are chosen among values. {} shows those.",
                cx.key(Action::Values)
            ));
        } else if !self.results.change_round(self.cursor(), forward) {
            cx.say("Put the cursor in a loop that ran, to choose its round.");
        }
    }

    /// Handles Esc: stops a job, or else closes or clears one thing, in this order.
    fn cancel(&mut self, cx: &mut UpdateContext) {
        let session = &mut self.session;
        if cx.is_busy(JobKind::Question) {
            cx.cancel(JobKind::Question);
        } else if cx.is_busy(JobKind::Timeline) {
            cx.cancel(JobKind::Timeline);
            cx.say("The passes were stopped, so nothing was changed.");
        } else if cx.is_busy(JobKind::Compare) && session.has(self.code.comparison.position.step) {
            cx.cancel(JobKind::Compare);
            session.position = self.code.comparison.position;
        } else if cx.is_busy(JobKind::Values) {
            self.show_values(false, cx);
        } else if cx.is_busy(JobKind::Bisect) {
            cx.cancel(JobKind::Bisect);
            cx.say("Bisecting was stopped. It keeps its verdicts for the next time.");
        } else if !self.view.search.is_empty() || self.view.lens.is_some() {
            self.view.search.clear();
            self.view.lens = None;
        } else if self.view.picture.is_some() {
            self.view.picture = None;
            self.picture.has_focus = false;
        } else if session.position.rewrites.is_some() {
            session.position.rewrites = None;
            self.show(CursorGoal::Carried, cx);
        } else if session.mark.is_some() {
            session.mark = None;
            self.show(CursorGoal::Carried, cx);
        } else {
            self.code.follows_cursor = false;
            cx.cancel(JobKind::Origin);
            cx.cancel(JobKind::Survey);
        }
    }
}
