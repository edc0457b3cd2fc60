//! Reduces one shader against a test from outside: the user's command, or the real pass.

use crate::interrupt::Interrupt;
use crate::mesa::{self, MesaBuild, process};
use crate::progress::spinner;
use crate::report::{self, StepLocation};
use crate::text;
use anyhow::{Context, Result, bail, ensure};
use indicatif::ProgressBar;
use nirscope_core::bisect::{Finding, Settings, minimize};
use nirscope_core::export::{self, CppTest};
use nirscope_core::interp::Inputs;
use nirscope_core::ir::Shader;
use nirscope_core::print;
use nirscope_core::rules::{RuleBook, is_algebraic};
use std::mem::discriminant;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

const HEADING: &str = "Running the real pass";

/// A command that takes longer than this on a shader is stopped, and so rejects that shader.
const TIME_LIMIT: Duration = Duration::from_secs(300);

#[derive(clap::Args)]
pub struct RealPass {
    /// Reduce the finding against the pass itself, from the folder that Mesa was built in
    #[arg(long, value_name = "DIR", help_heading = HEADING)]
    mesa_build: Option<PathBuf>,
    /// The C++ that runs the pass, as in 'nir_opt_gcm(b->shader, true);'
    #[arg(long, value_name = "CODE", help_heading = HEADING)]
    pub run: Option<String>,
}

/// A small shader that the real pass miscompiles.
pub struct Reproducer {
    /// The finding in the snapshots that the real pass printed.
    pub finding: Finding,
    pub test: CppTest,
    pub is_interrupted: bool,
}

/// One way to run one pass of one Mesa.
struct PassRunner<'a> {
    build: &'a MesaBuild,
    pass: &'a str,
    run: &'a str,
}

impl RealPass {
    pub fn open_build(&self) -> Result<Option<MesaBuild>> {
        self.mesa_build.as_deref().map(MesaBuild::open).transpose()
    }

    /// Finds the smallest shader on which the pass still goes wrong in the same way.
    pub fn reduce(
        &self,
        build: &MesaBuild,
        pass: Option<&str>,
        finding: &Finding,
    ) -> Result<Reproducer> {
        // The name comes from the log, and goes into C++.
        let pass = pass.filter(|pass| export::is_identifier(pass)).unwrap_or("unnamed_pass");
        let runs = match &self.run {
            Some(run) => vec![run.clone()],
            None => {
                let book = rules(Some(build.tree()), Some(pass));
                export::likely_runs(finding, pass, book.as_ref())
            }
        };
        ensure!(
            !runs.is_empty(),
            "the log does not say how to call {pass}: give the C++ with --run"
        );
        let interrupt = Interrupt::catch()?;
        let spinner = spinner("building the test");
        let mut reproduced = None;
        for run in &runs {
            let runner = PassRunner { build, pass, run };
            if let Some(real) = runner.reproduce(finding, &finding.before)? {
                reproduced = Some((runner, real));
                break;
            }
        }
        let Some((runner, mut best)) = reproduced else {
            bail!(
                "that Mesa's {pass} does not miscompile this shader. Either it lacks the bug, or the \
                 pass needs the driver's settings, which --run can give, or a pass that is not logged is at fault"
            );
        };
        let mut test = runner.test(&best)?;
        let start = best.before.clone();
        let inputs = best.inputs.clone();
        search(&start, &inputs, &interrupt, &spinner, |shader| {
            // A cut can leave something that Mesa's builder or validator rejects.
            let Ok(Some(smaller)) = runner.reproduce(&best, shader) else { return Ok(false) };
            let smaller_test = runner.test(&smaller)?;
            let loses_check = smaller_test.unchecked.is_some() && test.unchecked.is_none();
            if loses_check {
                return Ok(false);
            }
            best = smaller;
            test = smaller_test;
            Ok(true)
        })?;
        let is_interrupted = interrupt.is_raised();
        if !is_interrupted {
            runner.confirm(&best, &test)?;
        }
        Ok(Reproducer { finding: best, test, is_interrupted })
    }
}

impl Reproducer {
    /// Says how far the shader was reduced from its original `size`.
    pub fn summary(&self, location: &StepLocation, size: usize) -> String {
        let pass = location.pass_label();
        let Finding { before, symptom, .. } = &self.finding;
        format!(
            "{pass} still goes wrong on {} of the {size} instructions; {symptom}",
            before.size()
        )
    }
}

impl PassRunner<'_> {
    /// Runs the pass on a shader, and gives the finding if it goes wrong as in `original`.
    fn reproduce(&self, original: &Finding, shader: &Shader) -> Result<Option<Finding>> {
        let Self { pass, run, .. } = self;
        let statements = format!(
            "nir_print_shader(b->shader, stdout);
            puts(\"{pass}\");
            fflush(stdout);
            {run}
            nir_validate_shader(b->shader, \"after {pass}\");
            nir_print_shader(b->shader, stdout);"
        );
        let test =
            export::snapshot(shader, Some(&statements)).context("cannot export the shader")?;
        let output = self.build.print(&test.text)?.output;
        let pinned = vec![original.inputs.clone(), Inputs::default()];
        let finding = report::finding_in(&output, &Settings { pinned, ..Settings::default() });
        Ok(finding
            .filter(|finding| discriminant(&finding.symptom) == discriminant(&original.symptom)))
    }

    fn test(&self, finding: &Finding) -> Result<CppTest> {
        export::finding(finding, Some(self.pass), Some(self.run))
            .context("cannot export the shader")
    }

    /// Says so if the test's own check does not tell the bug from a pass that does nothing.
    fn confirm(&self, finding: &Finding, test: &CppTest) -> Result<()> {
        if test.unchecked.is_some() {
            return Ok(());
        }
        if self.build.passes(&test.text)? {
            text::remark(
                "The test passes although the pass goes wrong, so its check needs mending.",
            );
        } else if !self.build.passes(&Self { run: "", ..*self }.test(finding)?.text)? {
            text::remark(
                "The test fails without the pass too. Either Mesa's evaluation of constants is at \
                 fault, which its check uses, or that check needs mending.",
            );
        }
        Ok(())
    }
}

/// Reads the algebraic rules of a source tree, if the pass is algebraic. A failure is only remarked
/// on, since the rules are optional.
pub fn rules(tree: Option<&Path>, pass: Option<&str>) -> Option<RuleBook> {
    if !is_algebraic(pass?) {
        return None;
    }
    mesa::rules(tree?).inspect_err(|error| text::remark(format_args!("{error:#}"))).ok()
}

/// Gives the smallest shader for which a shell command succeeds, and whether Ctrl-C cut that short.
pub fn keep_if(
    command: &str,
    shader: &Arc<Shader>,
    inputs: &Inputs,
) -> Result<(Arc<Shader>, bool)> {
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let path = folder.path().join("candidate.nir");
    let interrupt = Interrupt::catch()?;
    let run = |shader: &Arc<Shader>| {
        std::fs::write(&path, print::text(shader))?;
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("{command} \"$1\""), "sh"]).arg(&path).stdin(Stdio::null());
        let start = Instant::now();
        let mut output = Vec::new();
        let should_stop = |_| interrupt.is_raised() || start.elapsed() > TIME_LIMIT;
        let status = process::run(shell, None, &mut output, &should_stop)?;
        anyhow::Ok((status, output))
    };
    let spinner = spinner("running the command");
    let (status, output) = run(shader)?;
    let last_lines = text::indented(process::last_lines(&output));
    ensure!(
        status.success(),
        "the command has to succeed on the whole shader, but it {}{last_lines}",
        process::describe_exit(status)
    );
    let smallest = search(shader, inputs, &interrupt, &spinner, |candidate| {
        let (status, _) = run(candidate)?;
        Ok(status.success())
    })?;
    Ok((smallest, interrupt.is_raised()))
}

/// Minimizes a shader while it stays interesting, up to an error or Ctrl-C.
fn search(
    shader: &Arc<Shader>,
    inputs: &Inputs,
    interrupt: &Interrupt,
    spinner: &ProgressBar,
    mut is_interesting: impl FnMut(&Arc<Shader>) -> Result<bool>,
) -> Result<Arc<Shader>> {
    let mut size = shader.size();
    let mut tries = 0;
    let mut failure = Ok(());
    let smallest = minimize(shader, inputs, &mut |candidate| {
        spinner.set_message(format!("{size} instructions after {tries} tries; Ctrl-C takes those"));
        tries += 1;
        let answer = is_interesting(candidate);
        if interrupt.is_raised() {
            return ControlFlow::Break(());
        }
        match answer {
            Ok(true) => {
                size = candidate.size();
                ControlFlow::Continue(true)
            }
            Ok(false) => ControlFlow::Continue(false),
            Err(error) => {
                failure = Err(error);
                ControlFlow::Break(())
            }
        }
    });
    spinner.finish_and_clear();
    failure.map(|()| smallest)
}
