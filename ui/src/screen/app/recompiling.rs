//! Compiles a source again, after an edit or with a pass switched off, and sets the two runs side by side.

use super::screens::{App, Context};
use crate::mesa::{Compiler, Insight};
use crate::operand;
use crate::screen::context::{Lane, Request};
use crate::screen::debugger::{Cursor, Debugger, Rival, Session};
use crate::screen::logs::Logs;
use crate::screen::visit::Visit;
use crate::settings::Action;
use anyhow::{Context as _, Result, ensure};
use nirscope_core::stepper::{Progress, StepId};
use std::sync::Arc;

/// Why a source is compiled again.
#[derive(Clone)]
enum Change {
    Edited,
    Skipped(String),
    Restored(String),
}

impl App {
    /// Tells whether an action was one for Mesa. At a step that was run here, none is.
    pub(super) fn act_on_source(&mut self, action: Action, cx: &mut Context) -> bool {
        let (Some((document, _)), Some(debugger)) = (&self.document, &self.debugger) else {
            return false;
        };
        let (Some(compilation), StepId { recorded, ran: 0 }) =
            (&document.logs.compilation, debugger.wanted_step())
        else {
            return false;
        };
        let shader = debugger.timeline().recording().shader();
        if action == Action::Edit {
            let Some(file) = compilation.file_of(shader.stage) else { return false };
            cx.request(Request::EditFile(file.into()));
            return true;
        }
        let mut compiler = compilation.compiler.clone();
        match shader.steps[recorded].pass() {
            _ if compiler.insight == Insight::FinalShaders => {
                cx.say("This Mesa cannot skip a pass. `nirscope doctor` says which could.");
            }
            Some(pass) if compiler.skipped.remove(pass) => {
                self.recompile(compiler, Change::Restored(pass.into()), cx)
            }
            Some(pass) if !shader.is_text(recorded) => {
                compiler.skipped.insert(pass.into());
                self.recompile(compiler, Change::Skipped(pass.into()), cx);
            }
            _ => cx.say("This step is no pass that Mesa could skip."),
        }
        true
    }

    /// Takes the source back from the editor.
    pub fn compile_edited_source(&mut self, cx: &mut Context) {
        let compilation =
            self.document.as_ref().and_then(|(document, _)| document.logs.compilation.clone());
        if let Some(compilation) = compilation {
            self.recompile(compilation.compiler.clone(), Change::Edited, cx);
        }
    }

    fn recompile(&mut self, compiler: Compiler, change: Change, cx: &mut Context) {
        let (Some((document, _)), Some(debugger)) = (&self.document, &self.debugger) else {
            return;
        };
        let (logs, shader, step) =
            (document.logs.clone(), debugger.shader(), debugger.wanted_step().recorded);
        let asked = change.clone();
        let work = move |progress: &Progress| {
            let logs = compiled_again(&logs, &compiler, &asked, progress)?;
            let session = counterpart(&logs, shader, step)?;
            Ok((logs.clone(), Debugger::new(logs, session, Cursor::Free)))
        };
        cx.start(
            Lane::Timeline,
            "compiling",
            work,
            move |app, outcome: Result<_>, cx| match outcome {
                Ok((logs, debugger)) => app.show_recompiled(logs, debugger, &change, cx),
                Err(error) => app.in_debugger(cx, |debugger, _| {
                    debugger.show_compile_error(&format!("{error:#}"))
                }),
            },
        );
    }

    fn show_recompiled(
        &mut self,
        logs: Logs,
        mut debugger: Debugger,
        change: &Change,
        cx: &mut Context,
    ) {
        let (Some((document, _)), Some(earlier)) = (self.document.take(), self.debugger.take())
        else {
            return;
        };
        let mishap = logs.compilation.as_ref().and_then(|compilation| compilation.mishap.clone());
        cx.cancel_all();
        self.browse(document.with_logs(logs));
        debugger.view = earlier.view.clone();
        self.enter(debugger, Visit::Usual, cx);
        let (disable, other_run) = (cx.key(Action::Disable), cx.key(Action::OtherRun));
        let news = match change {
            Change::Edited => "Compiled again".into(),
            Change::Skipped(pass) => format!("Compiled without {pass} ({disable} restores it)"),
            Change::Restored(pass) => format!("Compiled with {pass} again"),
        };
        match mishap {
            Some(mishap) => cx.complain(format!("{news}, but {mishap}.")),
            None => cx.say(format!(
                "{news}. The left pane is from before that; {other_run} shows this step alone."
            )),
        }
    }
}

fn compiled_again(
    logs: &Logs,
    compiler: &Compiler,
    change: &Change,
    progress: &Progress,
) -> Result<Logs> {
    let compilation = compiler.compile_again(&|| progress.is_cancelled())?;
    let input = operand::input_of(&compilation)?;
    if let Change::Skipped(pass) = change {
        let log = input.log();
        let mut steps = log.shaders.iter().flat_map(|shader| &shader.steps);
        ensure!(
            steps.any(|step| step.skipped && step.pass() == Some(pass)),
            "This Mesa did not skip {pass}: NIR_SKIP reaches only passes that a driver runs by name."
        );
    }
    Ok(logs.followed_by(input, Arc::new(compilation)))
}

/// The session at the step that lines up with one of the earlier run.
fn counterpart(logs: &Logs, shader: usize, step: usize) -> Result<Session> {
    let baseline = logs.baseline.as_ref().context("there is no earlier run")?;
    let partners = crate::builds::Lineup::of(baseline, &logs.input).partners;
    let here = partners.iter().position(|&there| there == Some(shader)).unwrap_or(0);
    let (timeline, rival) = (logs.timeline(here)?, Rival::of(baseline, &logs.input, here));
    let aligned =
        rival.as_ref().and_then(|rival| rival.aligned.iter().position(|&there| there >= step));
    let step = aligned.unwrap_or(timeline.recording().steps().len() - 1);
    Ok(Session::new(here, timeline, StepId::recorded(step), rival))
}
