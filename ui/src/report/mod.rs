//! A finding in words: where it is, and what it comes to.

mod markdown;

pub use markdown::markdown;

use crate::files::{LogFile, inputs};
use crate::text::quoted;
use nirscope_core::bisect::{Finding, Reduced, Settings, Symptom, judge_step};
use nirscope_core::ir::Stage;
use nirscope_core::log::{Circumstances, Recording};
use nirscope_core::passes::Run;
use nirscope_core::print::{self, Side};

/// What has to be said of a pair that was reduced without running the pass.
pub const MAY_NOT_TRIGGER: &str = "The pair shows the difference, but may not trigger the pass.";

/// Which step a verdict is about.
#[derive(Clone)]
pub struct StepLocation {
    file: String,
    pub shader: usize,
    title: String,
    pub stage: Stage,
    /// Its number in the log, or else in the pipeline, counted from 1.
    pub step: usize,
    pub pass: Option<String>,
    /// Where the two snapshots start. A pass run here has neither.
    pub line: Option<u32>,
    pub from_line: Option<u32>,
    /// For a pass run here: the recorded step that the pipeline starts from, and the pipeline.
    pipeline: Option<(usize, String)>,
    /// What opens the file on a command line.
    arguments: String,
    /// The name and the arguments of the file that has the earlier snapshot, if it is another.
    first_file: Option<(String, String)>,
    /// The step that was asked for in both files. Otherwise each has its own last one.
    common_step: Option<usize>,
    /// The file is just a before and an after.
    is_pair: bool,
    /// `--shader` would take its two dumps apart again.
    is_joined: bool,
    circumstances: Circumstances,
}

impl StepLocation {
    pub fn of_step(input: &LogFile, shader: usize, recording: &Recording, step: usize) -> Self {
        let line = |step: usize| Some(recording.steps()[step].snapshot.as_ref()?.line);
        Self {
            file: input.name().into(),
            arguments: input.arguments(),
            shader,
            title: match recording.shader().file() {
                Some(file) => format!("{} in {file}", recording.shader().title()),
                None => recording.shader().title(),
            },
            stage: recording.shader().stage,
            step,
            pass: recording.steps()[step].pass().map(String::from),
            line: line(step),
            from_line: recording.predecessor(step).and_then(line),
            pipeline: None,
            first_file: None,
            common_step: None,
            is_pair: recording.shader().is_pair(),
            is_joined: recording.shader().is_joined(),
            circumstances: input.log().circumstances.clone(),
        }
    }

    /// The same step, set against a snapshot of another file.
    pub fn against(
        self,
        first: &LogFile,
        from_line: Option<u32>,
        common_step: Option<usize>,
    ) -> Self {
        let first_file = Some((first.name().into(), first.arguments()));
        Self { first_file, from_line, common_step, pass: None, ..self }
    }

    /// One of the runs of a pipeline that starts from this step.
    pub fn of_run(&self, pipeline: &str, index: usize, run: &Run) -> Self {
        let (pass, pipeline) =
            (Some(run.invocation.pass().name.into()), Some((self.step, pipeline.into())));
        Self { step: index + 1, pass, line: None, from_line: None, pipeline, ..self.clone() }
    }

    pub fn pass_or_not(&self) -> &str {
        match &self.pass {
            Some(pass) => pass,
            None if self.is_pair || self.first_file.is_some() => "the second version",
            None => "an unnamed pass",
        }
    }

    /// Such as `shader 1 (fragment GLSL3)`.
    pub fn subject(&self) -> String {
        format!("shader {} ({})", self.shader, self.title)
    }

    pub fn place(&self, rewrite: Option<usize>) -> String {
        let step = self.step;
        match (self.from_line, self.line, rewrite) {
            (Some(from), Some(line), _) if let Some((first, _)) = &self.first_file => {
                format!("between {first}:{from} and {}:{line}", self.file)
            }
            (Some(from), Some(line), _) => {
                format!("step {step}, between the snapshots at lines {from} and {line}")
            }
            (None, Some(line), _) => format!("step {step}, in the snapshot at line {line}"),
            (.., Some(rewrite)) => format!("pass {step} of the pipeline, at its rewrite {rewrite}"),
            _ => format!("pass {step} of the pipeline"),
        }
    }

    /// The command that finds it again, next to the log.
    fn command(&self, has_input: bool) -> String {
        let (step, pipeline) = match &self.pipeline {
            Some((start, pipeline)) => (*start, format!(" -p {}", quoted(pipeline))),
            None => (self.step, String::new()),
        };
        let input = if has_input { " --input input.yaml" } else { "" };
        let (file, shader) = (&self.arguments, self.shader);
        let selection = match &self.first_file {
            Some((_, first)) if let Some(step) = self.common_step => {
                format!("{first} {file} --shader {shader} --step {step}")
            }
            Some((_, first)) => format!("{first} {file} --shader {shader}"),
            None if self.is_joined => format!("{file} --step {step}"),
            None => format!("{file} --shader {shader} --step {step}"),
        };
        format!("nirscope bisect {selection}{pipeline}{input}")
    }
}

pub fn headline(at: &StepLocation, finding: &Finding) -> String {
    format!("{} {} of {}", at.pass_or_not(), deed(finding), at.subject())
}

fn deed(finding: &Finding) -> &'static str {
    if matches!(finding.symptom, Symptom::Invalid(_)) {
        "breaks the IR"
    } else {
        "changes the results"
    }
}

/// The input line of the first wrong value, unless a pass made that instruction here.
pub fn culprit_line(finding: &Finding) -> Option<u32> {
    let culprit = finding.culprit.as_ref()?;
    let shader = if culprit.side == Side::Before { &finding.before } else { &finding.after };
    let (function, id) = culprit.line.instr()?;
    Some(shader.functions[function][id].line).filter(|&line| line > 0)
}

pub fn cause(finding: &Finding) -> Option<String> {
    let line = culprit_line(finding).map(|line| format!("line {line}: ")).unwrap_or_default();
    Some(line + &finding.culprit.as_ref()?.sentence.text)
}

/// Two snapshots as Mesa would log them, under comments that give the input.
pub fn reduced_log(at: &StepLocation, reduced: &Reduced) -> String {
    let input: String =
        inputs::lines(&reduced.inputs).iter().map(|line| format!("#   {line}\n")).collect();
    let condition = if input.is_empty() { "Whatever the input" } else { "With the input below" };
    let [before, after] = [&reduced.before, &reduced.after].map(print::text);
    let pass = at.pass.as_deref().unwrap_or("unnamed_pass");
    format!("# {condition}, {}.\n{input}{before}{pass}\n{after}", reduced.symptom)
}

/// What `bisect` finds in a log of two snapshots.
pub fn finding_in(log: &str, settings: &Settings) -> Option<Finding> {
    let recordings = LogFile::of_text("reduced", log).recordings();
    judge_step(recordings.first()?, 1, settings)?.verdict.finding().cloned()
}
