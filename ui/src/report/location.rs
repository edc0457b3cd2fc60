//! Which step of which file a verdict is about, and how to get back there.

use crate::files::LogFile;
use crate::text::quoted;
use nirscope_core::ir::Stage;
use nirscope_core::log::{Circumstances, Recording};
use nirscope_core::passes::Run;

/// The step that a verdict is about.
#[derive(Clone)]
pub struct StepLocation {
    file: FileName,
    pub shader: usize,
    title: String,
    pub stage: Stage,
    /// The step's number in the log, or else in the pipeline, counted from 1.
    pub step: usize,
    pub pass: Option<String>,
    /// Where the two snapshots start. A pass run here has neither.
    pub line: Option<u32>,
    pub from_line: Option<u32>,
    /// Present for a pass run here.
    pub(super) pipeline: Option<PipelineRun>,
    /// The file that has the earlier snapshot, if it is another.
    first_file: Option<FileName>,
    /// The step that was asked for in both files. Otherwise each has its own last one.
    common_step: Option<usize>,
    /// The file is just a before and an after.
    is_pair: bool,
    /// The shader was joined from two dumps, which `--shader` would take apart again.
    is_joined: bool,
    pub(super) circumstances: Circumstances,
}

#[derive(Clone)]
struct FileName {
    shown: String,
    /// What opens the file on a command line.
    arguments: String,
}

#[derive(Clone)]
pub(super) struct PipelineRun {
    /// The recorded step that the pipeline starts from.
    start: usize,
    text: String,
}

impl FileName {
    fn of(file: &LogFile) -> Self {
        Self { shown: file.name().into(), arguments: file.arguments() }
    }
}

impl StepLocation {
    pub fn of_step(file: &LogFile, shader: usize, recording: &Recording, step: usize) -> Self {
        let line = |step: usize| Some(recording.steps()[step].snapshot.as_ref()?.line);
        let logged = recording.shader();
        Self {
            file: FileName::of(file),
            shader,
            title: match logged.file() {
                Some(name) => format!("{} in {name}", logged.title()),
                None => logged.title(),
            },
            stage: logged.stage,
            step,
            pass: recording.steps()[step].pass().map(String::from),
            line: line(step),
            from_line: recording.predecessor(step).and_then(line),
            pipeline: None,
            first_file: None,
            common_step: None,
            is_pair: logged.is_pair(),
            is_joined: logged.is_joined(),
            circumstances: file.log().circumstances.clone(),
        }
    }

    /// The same step, set against a snapshot of another file.
    pub fn against(
        self,
        first: &LogFile,
        from_line: Option<u32>,
        common_step: Option<usize>,
    ) -> Self {
        Self { first_file: Some(FileName::of(first)), from_line, common_step, pass: None, ..self }
    }

    /// The location of one run of a pipeline that starts from this step.
    pub fn of_run(&self, pipeline: &str, index: usize, run: &Run) -> Self {
        Self {
            step: index + 1,
            pass: Some(run.invocation.pass().name.into()),
            line: None,
            from_line: None,
            pipeline: Some(PipelineRun { start: self.step, text: pipeline.into() }),
            ..self.clone()
        }
    }

    /// The pass's name, or words that stand in for it.
    pub fn pass_label(&self) -> &str {
        match &self.pass {
            Some(pass) => pass,
            None if self.is_pair || self.first_file.is_some() => "the second version",
            None => "an unnamed pass",
        }
    }

    /// Names the shader, as in `shader 1 (fragment GLSL3)`.
    pub fn shader_label(&self) -> String {
        format!("shader {} ({})", self.shader, self.title)
    }

    /// Says where the step is in the log or in the pipeline.
    pub fn position(&self, rewrite: Option<usize>) -> String {
        let step = self.step;
        let Some(line) = self.line else {
            return match rewrite {
                Some(rewrite) => format!("pass {step} of the pipeline, at its rewrite {rewrite}"),
                None => format!("pass {step} of the pipeline"),
            };
        };
        let Some(from) = self.from_line else {
            return format!("step {step}, in the snapshot at line {line}");
        };
        match &self.first_file {
            Some(first) => format!("between {}:{from} and {}:{line}", first.shown, self.file.shown),
            None => format!("step {step}, between the snapshots at lines {from} and {line}"),
        }
    }

    /// The command that finds the finding again, when run next to the log.
    pub(super) fn command(&self, has_input: bool) -> String {
        let (step, pipeline) = match &self.pipeline {
            Some(pipeline) => (pipeline.start, format!(" -p {}", quoted(&pipeline.text))),
            None => (self.step, String::new()),
        };
        let input = if has_input { " --input input.yaml" } else { "" };
        let file = &self.file.arguments;
        let shader = self.shader;
        let selection = match &self.first_file {
            Some(FileName { arguments: first, .. }) => match self.common_step {
                Some(step) => format!("{first} {file} --shader {shader} --step {step}"),
                None => format!("{first} {file} --shader {shader}"),
            },
            None if self.is_joined => format!("{file} --step {step}"),
            None => format!("{file} --shader {shader} --step {step}"),
        };
        format!("nirscope bisect {selection}{pipeline}{input}")
    }
}
