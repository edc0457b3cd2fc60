//! Runs passes, changes them, and takes that back.

use super::choice::Choice;
use super::menus;
use super::session::CursorGoal;
use super::state::{Debugger, UpdateContext};
use crate::screen::context::JobKind;
use crate::screen::widgets::{Pager, Prompt};
use crate::settings::Action;
use crate::text;
use nirscope_core::passes::{Invocation, Kind, PASSES};
use nirscope_core::print::Side;
use nirscope_core::stepper::{Progress, Revision, StepId};

impl Debugger {
    pub(super) fn revise(&mut self, revision: Revision, cx: &mut UpdateContext) {
        if cx.is_busy(JobKind::Timeline) {
            cx.say("The last change is still being worked out.");
            return;
        }
        let timeline = self.timeline().clone();
        let from = self.session.step();
        let work = move |_: &_| timeline.revised(from, revision);
        cx.start(JobKind::Timeline, "running passes", work, move |debugger, revised, cx| {
            match revised {
                Ok((timeline, step)) => {
                    debugger.session.revise(from, timeline);
                    debugger.show_revision(step, cx);
                }
                Err(why) => cx.say(why),
            }
        });
    }

    pub(super) fn undo(&mut self, is_redo: bool, cx: &mut UpdateContext) {
        cx.cancel(JobKind::Timeline);
        match self.session.undo(is_redo) {
            Some(step) => self.show_revision(step, cx),
            None => {
                cx.say(format!("There is nothing to {}.", if is_redo { "redo" } else { "undo" }))
            }
        }
    }

    /// Goes to a step of a new revision. Jobs and dialogs that name steps of the old one are
    /// dropped, since the ids of the steps run here have changed their meaning.
    fn show_revision(&mut self, step: StepId, cx: &mut UpdateContext) {
        cx.cancel(JobKind::Bisect);
        cx.cancel(JobKind::Question);
        self.dialogs.close_all_but_live_menus();
        self.go(step.into(), CursorGoal::Carried, cx);
        if let Some(invocation) = self.invocation() {
            self.dialogs.refill(menus::options(invocation, cx.config.theme));
        }
    }

    /// Opens the picker, and tries every pass meanwhile.
    pub(super) fn pick_pass(&mut self, cx: &mut UpdateContext) {
        self.dialogs.offer(menus::passes(&cx.config, &[]));
        let timeline = self.timeline().clone();
        let step = self.session.step();
        let config = cx.config.clone();
        let work = move |progress: &Progress| {
            let shader = timeline.shader(step);
            let trials = progress.track(PASSES.iter().collect()).map(|pass| {
                let (runs, failure) = config.pipeline(Some(pass.name)).ok()?.run(&shader);
                if failure.is_some() {
                    return None;
                }
                Some(runs.first()?.rewrites)
            });
            menus::passes(&config, &Vec::from_iter(trials))
        };
        cx.start(JobKind::Question, "trying the passes", work, |debugger, tried, _| {
            debugger.dialogs.refill(tried);
        });
    }

    pub(super) fn run_passes(&mut self, text: &str, cx: &mut UpdateContext) {
        match cx.config.pipeline(Some(text)) {
            Ok(pipeline) => {
                self.dialogs.close_all();
                self.revise(Revision::Run(pipeline), cx);
            }
            Err(error) => cx.complain(error),
        }
    }

    pub(super) fn invocation(&self) -> Option<&Invocation> {
        self.timeline().invocation(self.session.step())
    }

    pub(super) fn open_options(&mut self, cx: &mut UpdateContext) {
        match self.invocation() {
            Some(invocation) => self.dialogs.offer(menus::options(invocation, cx.config.theme)),
            None => {
                let key = cx.key(Action::RunPass);
                cx.say(format!("Only a pass that was run here has options. {key} runs one."));
            }
        }
    }

    /// Switches a flag, goes to the next of some choices, or asks for a value.
    pub(super) fn change_option(&mut self, key: &'static str, cx: &mut UpdateContext) {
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
                self.dialogs.ask(Prompt::new(label, move |text| Choice::SetOption(key, text)));
                return;
            }
        };
        let next = choices.iter().position(|&choice| choice == value).map_or(0, |index| index + 1);
        self.set_option(key, choices[next % choices.len()], cx);
    }

    pub(super) fn set_option(&mut self, key: &str, value: &str, cx: &mut UpdateContext) {
        let Some(mut invocation) = self.invocation().cloned() else { return };
        invocation.unset(key);
        if !value.is_empty()
            && invocation.get(key) != Some(value)
            && let Err(error) = invocation.set(key, value)
        {
            cx.complain(error);
            return;
        }
        self.revise(Revision::Configure(invocation), cx);
    }

    /// Adds the shader's text from the editor as a step, unless it is unchanged or has no code.
    pub fn continue_from(&mut self, edited: &str, cx: &mut UpdateContext) {
        if self.shader_text() == edited {
            cx.say("The shader was not changed.");
            return;
        }
        let parsed = nirscope_parser::parse_edit(edited, self.shown().shader(Side::After));
        if parsed.shader.bodies().next().is_none() {
            cx.complain("The edited text has no function, so it was dropped.");
            return;
        }
        self.revise(Revision::Continue(parsed), cx);
    }

    /// Says why the steps in view are still those of the last compile.
    pub fn show_compile_error(&mut self, error: &str) {
        self.dialogs.show(Pager::entries(
            "Not compiled",
            error.lines().map(|line| line.to_owned().into()).collect(),
        ));
    }

    pub(super) fn show_command_line(&mut self, cx: &mut UpdateContext) {
        let step = self.session.step();
        let Some(pipeline) = self.timeline().pipeline(step) else {
            cx.say("No command repeats an edit. Save the shader, and run passes on that.");
            return;
        };
        let (file, title) = match self.file_arguments() {
            Some(file) => (file, "The command for this result"),
            None => ("FILE".into(), "The command for this result, with the sample as FILE"),
        };
        let has_passes = !pipeline.entries.is_empty();
        let mut command = format!("nirscope {} {file}", if has_passes { "run" } else { "show" });
        if let Some(compilation) = &self.logs.compilation
            && !compilation.compiler.skipped.is_empty()
        {
            let skipped = text::quoted(&compilation.compiler.skip_list());
            command = format!("NIR_SKIP={skipped} {command}");
        }
        if self.logs.file.log().shaders.len() > 1 {
            command += &format!(" --shader {}", self.shader());
        }
        if self.session.is_log() {
            command += &format!(" --step {}", step.recorded);
        }
        if has_passes {
            command += &format!(" -p {}", text::quoted(&pipeline.to_string()));
        }
        self.dialogs.show(Pager::prose(title, &[command]));
    }

    /// The words that open this log on a command line. A sample has none.
    fn file_arguments(&self) -> Option<String> {
        if self.logs.compilation.is_some() {
            return Some(self.logs.file.arguments());
        }
        // `LogFile::arguments` would drop a log's folder, and this command is run from here.
        let path = self.logs.path.as_ref()?.to_string_lossy();
        Some(text::quoted_path(&path))
    }
}
