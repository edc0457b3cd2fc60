//! Compiles a source again, after an edit or with a pass switched off, and compares the two runs.

use super::screens::{App, UpdateContext};
use crate::log_origin;
use crate::mesa::{Compiler, LogDetail};
use crate::screen::context::{JobKind, TerminalRequest};
use crate::screen::debugger::{BaselineRun, CursorGoal, Debugger, Session};
use crate::screen::logs::Logs;
use crate::screen::open_at::OpenAt;
use crate::settings::Action;
use anyhow::{Context as _, Result, ensure};
use nirscope_core::stepper::{Progress, StepId};
use std::sync::Arc;

/// Why a source is compiled again.
#[derive(Clone)]
enum Cause {
    Edited,
    Skipped(String),
    Restored(String),
}

impl App {
    /// Applies `Edit` or `Disable` to the source and to Mesa, and returns whether it did. It does so
    /// only at a recorded step of a compile. Elsewhere these actions are the debugger's.
    pub(super) fn act_on_source(&mut self, action: Action, cx: &mut UpdateContext) -> bool {
        let Some((document, _)) = &self.document else { return false };
        let Some(compilation) = &document.logs.compilation else { return false };
        let Some(debugger) = &self.debugger else { return false };
        let StepId { recorded, ran: 0 } = debugger.wanted_step() else { return false };
        let shader = debugger.timeline().recording().shader();
        if action == Action::Edit {
            let Some(file) = compilation.file_of(shader.stage) else { return false };
            cx.request(TerminalRequest::EditFile(file.into()));
            return true;
        }
        let mut compiler = compilation.compiler.clone();
        if compiler.log_detail == LogDetail::FinalShaders {
            cx.say("This Mesa cannot skip a pass. `nirscope doctor` says which could.");
            return true;
        }
        match shader.steps[recorded].pass() {
            Some(pass) if compiler.skipped.contains(pass) => {
                compiler.skipped.remove(pass);
                self.recompile(compiler, Cause::Restored(pass.into()), cx);
            }
            Some(pass) if !shader.is_text(recorded) => {
                compiler.skipped.insert(pass.into());
                self.recompile(compiler, Cause::Skipped(pass.into()), cx);
            }
            _ => cx.say("This step is no pass that Mesa could skip."),
        }
        true
    }

    /// Compiles the source once the editor has closed.
    pub fn compile_edited_source(&mut self, cx: &mut UpdateContext) {
        if let Some((document, _)) = &self.document
            && let Some(compilation) = &document.logs.compilation
        {
            self.recompile(compilation.compiler.clone(), Cause::Edited, cx);
        }
    }

    fn recompile(&mut self, compiler: Compiler, cause: Cause, cx: &mut UpdateContext) {
        let (Some((document, _)), Some(debugger)) = (&self.document, &self.debugger) else {
            return;
        };
        let logs = document.logs.clone();
        let shader = debugger.shader();
        let step = debugger.wanted_step().recorded;
        let cause_for_job = cause.clone();
        let work = move |progress: &Progress| {
            let logs = compiled_again(&logs, &compiler, &cause_for_job, progress)?;
            let session = matching_session(&logs, shader, step)?;
            Ok((logs.clone(), Debugger::new(logs, session, CursorGoal::Free)))
        };
        cx.start(JobKind::Timeline, "compiling", work, move |app, outcome: Result<_>, cx| {
            match outcome {
                Ok((logs, debugger)) => app.show_recompiled(logs, debugger, &cause, cx),
                Err(error) => app.in_debugger(cx, |debugger, _| {
                    debugger.show_compile_error(&format!("{error:#}"))
                }),
            }
        });
    }

    fn show_recompiled(
        &mut self,
        logs: Logs,
        mut debugger: Debugger,
        cause: &Cause,
        cx: &mut UpdateContext,
    ) {
        let (Some((document, _)), Some(earlier)) = (self.document.take(), self.debugger.take())
        else {
            return;
        };
        let failure = logs.compilation.as_ref().and_then(|compilation| compilation.failure.clone());
        cx.cancel_all();
        self.browse(document.with_logs(logs));
        debugger.view = earlier.view.clone();
        self.enter(debugger, OpenAt::Default, cx);
        let disable = cx.key(Action::Disable);
        let other_run = cx.key(Action::OtherRun);
        let news = match cause {
            Cause::Edited => "Compiled again".into(),
            Cause::Skipped(pass) => format!("Compiled without {pass} ({disable} restores it)"),
            Cause::Restored(pass) => format!("Compiled with {pass} again"),
        };
        match failure {
            Some(failure) => cx.complain(format!("{news}, but {failure}.")),
            None => cx.say(format!(
                "{news}. The left pane is from before that; {other_run} shows this step alone."
            )),
        }
    }
}

fn compiled_again(
    logs: &Logs,
    compiler: &Compiler,
    cause: &Cause,
    progress: &Progress,
) -> Result<Logs> {
    let compilation = compiler.compile_again(&|| progress.is_cancelled())?;
    let file = log_origin::index_compilation(&compilation)?;
    if let Cause::Skipped(pass) = cause {
        let log = file.log();
        let mut steps = log.shaders.iter().flat_map(|shader| &shader.steps);
        ensure!(
            steps.any(|step| step.skipped && step.pass() == Some(pass)),
            "This Mesa did not skip {pass}: NIR_SKIP reaches only passes that a driver runs by name."
        );
    }
    Ok(logs.followed_by(file, Arc::new(compilation)))
}

/// A session of the new compile, at the shader and the step that line up with the earlier run's.
fn matching_session(logs: &Logs, old_shader: usize, old_step: usize) -> Result<Session> {
    let old_file = logs.baseline.as_ref().context("there is no earlier run")?;
    let in_first = crate::builds::ShaderPairing::of(old_file, &logs.file).in_first;
    let shader = in_first.iter().position(|&partner| partner == Some(old_shader)).unwrap_or(0);
    let timeline = logs.timeline(shader)?;
    let baseline = BaselineRun::of(logs, shader);
    let aligned = baseline
        .as_ref()
        .and_then(|baseline| baseline.aligned.iter().position(|&step| step >= old_step));
    let step = aligned.unwrap_or(timeline.recording().steps().len() - 1);
    Ok(Session::new(shader, timeline, StepId::recorded(step), baseline))
}
