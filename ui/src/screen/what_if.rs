//! Runs passes, changes them, and takes that back.

use super::jobs::Lane;
use super::overlay::{Overlay, Page, Purpose, Subject};
use super::{Action, App, Effect, menus};
use nirscope_core::passes::{Invocation, Kind, PASSES};
use nirscope_core::print::{self, Side};
use nirscope_core::stepper::{Progress, Revision};

/// Each revision keeps the shaders of its branches.
const MAX_UNDO: usize = 100;

impl App {
    pub(super) fn revise(&mut self, revision: Revision) {
        let Some(session) = &self.session else { return };
        if self.jobs.is_busy(Lane::Timeline) {
            return self.say("The last change is still being worked out.");
        }
        let (timeline, from) = (session.timeline.clone(), session.step());
        let work = move |_: &_| timeline.revised(from, revision);
        self.jobs.start(Lane::Timeline, "running passes", work, move |app, revised| {
            match (revised, &mut app.session) {
                (Ok((timeline, step)), Some(session)) => {
                    session.undo.push((session.timeline.clone(), from));
                    session.undo.drain(..session.undo.len().saturating_sub(MAX_UNDO));
                    session.redo.clear();
                    app.replace_timeline(timeline, step);
                }
                (Err(why), _) => app.say(why),
                (_, None) => {}
            }
        });
    }

    pub(super) fn undo(&mut self, is_redo: bool) {
        let Some(session) = &mut self.session else { return };
        self.jobs.cancel(Lane::Timeline);
        let now = (session.timeline.clone(), session.step());
        let (from, to) = match is_redo {
            true => (&mut session.redo, &mut session.undo),
            false => (&mut session.undo, &mut session.redo),
        };
        let Some((timeline, step)) = from.pop() else {
            return self
                .say(format!("There is nothing to {}.", if is_redo { "redo" } else { "undo" }));
        };
        to.push(now);
        self.replace_timeline(timeline, step);
    }

    /// Opens the picker, and tries every pass meanwhile.
    pub(super) fn pick_pass(&mut self) {
        let Some(session) = &self.session else { return };
        self.overlays.push(Overlay::Menu(menus::passes(&self.config, &[])));
        let (timeline, step, config) =
            (session.timeline.clone(), session.step(), self.config.clone());
        let work = move |progress: &Progress| {
            let shader = timeline.shader(step);
            let trials = progress.track(PASSES.iter().collect()).map(|pass| {
                let (runs, failure) = config.pipeline(Some(pass.name)).ok()?.run(&shader);
                runs.first().filter(|_| failure.is_none()).map(|run| run.rewrites)
            });
            menus::passes(&config, &Vec::from_iter(trials))
        };
        self.jobs.start(Lane::Question, "trying the passes", work, |app, tried| {
            if let Some(menu) = app.menu(Subject::Passes) {
                menu.refill(tried);
            }
        });
    }

    pub(super) fn run_passes(&mut self, text: &str) {
        match self.config.pipeline(Some(text)) {
            Ok(pipeline) => {
                self.overlays.clear();
                self.revise(Revision::Run(pipeline));
            }
            Err(error) => self.complain(error),
        }
    }

    fn invocation(&self) -> Option<&Invocation> {
        let session = self.session.as_ref()?;
        session.timeline.invocation(session.step())
    }

    pub(super) fn open_options(&mut self) {
        match self.invocation().map(|invocation| menus::options(invocation, self.config.theme)) {
            Some(menu) => self.overlays.push(Overlay::Menu(menu)),
            None => {
                let key = self.config.keys.label(Action::RunPass);
                self.say(format!("Only a pass that was run here has options. {key} runs one."));
            }
        }
    }

    pub(super) fn refill_options(&mut self) {
        let fresh =
            self.invocation().map(|invocation| menus::options(invocation, self.config.theme));
        if let (Some(fresh), Some(menu)) = (fresh, self.menu(Subject::Options)) {
            menu.refill(fresh);
        }
    }

    /// Switches a flag, goes to the next of some choices, or asks for a value.
    pub(super) fn change_option(&mut self, key: &'static str) {
        let Some(invocation) = self.invocation() else { return };
        let Some(spec) = invocation.pass().all_options().find(|spec| spec.key == key) else {
            return;
        };
        let value = invocation.get(key).unwrap_or_default();
        let choices = match spec.kind {
            Kind::Flag => &["true", "false"],
            Kind::Choice(choices) => choices,
            Kind::Number | Kind::List(_) => {
                let label = format!("{key} (now {value}; nothing gives {}):", spec.default);
                return self.overlays.push(Overlay::prompt(label, "", Purpose::Option(key)));
            }
        };
        let next = choices.iter().position(|&choice| choice == value).map_or(0, |index| index + 1);
        self.set_option(key, choices[next % choices.len()]);
    }

    pub(super) fn set_option(&mut self, key: &str, value: &str) {
        let Some(mut invocation) = self.invocation().cloned() else { return };
        invocation.unset(key);
        if !value.is_empty()
            && invocation.get(key) != Some(value)
            && let Err(error) = invocation.set(key, value)
        {
            return self.complain(error);
        }
        self.revise(Revision::Configure(invocation));
    }

    /// The shader in the right pane, as text.
    pub(super) fn shader_text(&self) -> Option<String> {
        let panes = self.session.as_ref()?.panes.as_ref()?;
        Some(print::text(panes.comparison.shader(Side::After)))
    }

    pub(super) fn edit(&mut self) {
        self.effects.extend(self.shader_text().map(Effect::Edit));
    }

    pub(super) fn continue_from(&mut self, edited: &str) {
        if self.shader_text().as_deref() == Some(edited) {
            return self.say("The shader was not changed.");
        }
        let parsed = nirscope_parser::parse(edited);
        if parsed.shader.bodies().next().is_none() {
            return self.complain("The edited text has no function, so it was dropped.");
        }
        self.revise(Revision::Continue(parsed));
    }

    pub(super) fn show_command_line(&mut self) {
        let (Some(document), Some(session)) = (&self.document, &self.session) else { return };
        let step = session.step();
        let Some(pipeline) = session.timeline.pipeline(step) else {
            return self
                .say("No command repeats an edit. Save the shader, and run passes on that.");
        };
        let quoted = |text: &str| format!("'{}'", text.replace('\'', r"'\''"));
        let file = document.path().map_or("FILE".into(), |path| quoted(&path.to_string_lossy()));
        let has_passes = !pipeline.entries.is_empty();
        let mut command = format!("nirscope {} {file}", if has_passes { "run" } else { "show" });
        if document.input.log().shaders.len() > 1 {
            command += &format!(" --shader {}", session.shader);
        }
        if session.timeline.recording().steps().len() > 1 {
            command += &format!(" --step {}", step.recorded);
        }
        if has_passes {
            command += &format!(" -p {}", quoted(&pipeline.to_string()));
        }
        let title = match document.is_sample {
            true => "The command for this result, with the sample as FILE",
            false => "The command for this result",
        };
        self.overlays.push(Overlay::pager(title, Page::Prose(vec![command])));
    }
}
