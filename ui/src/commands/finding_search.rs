//! What `bisect`, `reduce` and `export` share: which steps to compare, and their verdicts.

use super::Selection;
use super::run::warn_of_faults;
use super::selection::Selected;
use crate::builds::ShaderPairing;
use crate::files::{LogFile, inputs};
use crate::interrupt::Interrupt;
use crate::progress;
use crate::report::StepLocation;
use crate::settings::Config;
use crate::{output, text};
use anyhow::{Result, bail, ensure};
use nirscope_core::bisect::{self, Finding, JudgeTask, Judgement, UnloggedPass, judge_all};
use nirscope_core::ir::Shader;
use nirscope_core::log::Recording;
use nirscope_core::passes::Run;
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;

// The arguments that say where to look for findings, and which one is meant.
#[derive(clap::Args)]
pub struct FindingSearch {
    #[command(flatten)]
    selection: Selection,
    /// Run these passes on the snapshot and compare their steps, instead of the log's
    #[arg(short, long)]
    pipeline: Option<String>,
    /// Pin inputs: a YAML file, or a piglit .shader_test for its `uniform` lines
    #[arg(short, long, value_name = "FILE")]
    input: Option<PathBuf>,
    /// Which finding to act on, counted from 1 [default: 1]
    #[arg(long, value_name = "N")]
    finding: Option<usize>,
}

/// A step with its verdict.
pub struct JudgedStep {
    pub location: StepLocation,
    pub judgement: Judgement,
    pub unlogged: Option<UnloggedPass>,
}

/// How a search ended.
pub struct SearchResult {
    /// How many snapshots or passes were not reached.
    pub remaining: usize,
    pub is_interrupted: bool,
    pub findings: usize,
    /// The number that `--finding` gives.
    wanted: usize,
    /// The finding of that number, if it was reached.
    chosen: Option<JudgedStep>,
}

/// How far a search goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Whole,
    UpToChosenFinding,
}

/// The steps to judge, in the order of the log or of the pipeline.
enum Plan {
    Log {
        file: LogFile,
        recordings: Vec<Recording>,
        steps: Vec<LoggedStep>,
    },
    TwoFiles {
        pairs: Vec<SnapshotPair>,
        /// The step that was asked for in both files.
        step: Option<usize>,
    },
    Pipeline {
        start: Box<StepLocation>,
        text: String,
        runs: Vec<Run>,
    },
}

struct LoggedStep {
    /// Where the step's snapshot starts in the log.
    offset: u64,
    shader: usize,
    step: usize,
}

/// A snapshot of each of two files.
struct SnapshotPair {
    /// The number under which the pair is reported: that of the shader in the second file.
    shader: usize,
    first: Selected,
    second: Selected,
}

impl FindingSearch {
    /// Whether the arguments mean a finding, where they could also mean a snapshot.
    pub fn names_finding(&self) -> bool {
        self.finding.is_some() || self.pipeline.is_some() || self.input.is_some()
    }

    pub fn snapshot(&self) -> Result<Arc<Shader>> {
        Ok(self.selection.open_nir()?.shader())
    }

    /// Searches for the chosen finding. Gives nothing if Ctrl-C came first.
    pub fn find(
        &self,
        config: &Config,
        out: &mut dyn Write,
    ) -> Result<Option<(StepLocation, Finding)>> {
        let result = self.run(config, Extent::UpToChosenFinding, out, |_, _| Ok(()))?;
        Ok(result.chosen()?.map(|(judged, finding)| (judged.location.clone(), finding.clone())))
    }

    /// Judges the steps. Gives `describe` each verdict in order, and prints at once whatever that
    /// writes.
    pub fn run(
        &self,
        config: &Config,
        extent: Extent,
        out: &mut dyn Write,
        mut describe: impl FnMut(&JudgedStep, &mut dyn Write) -> io::Result<()>,
    ) -> Result<SearchResult> {
        let pinned = match &self.input {
            Some(path) => inputs::read(path)?,
            None => Vec::new(),
        };
        let settings = config.bisecting(pinned);
        let plan = match &self.pipeline {
            Some(pipeline) => self.plan_pipeline(config, pipeline)?,
            None => match self.selection.files.one_or_two()? {
                (first, Some(second)) => self.plan_two_files(first.read()?, second.read()?)?,
                (only, None) => self.plan_log(only.read()?)?,
            },
        };
        let tasks = plan.tasks();
        let bar = progress::bar("comparing steps", tasks.len())?;
        let mut show = |judged: &JudgedStep| {
            let mut text = Vec::new();
            describe(judged, &mut text)?;
            if text.is_empty() {
                return Ok(());
            }
            bar.suspend(|| out.write_all(&text).and_then(|()| out.flush()))
        };
        let mut result = SearchResult::new(tasks.len(), self.finding.unwrap_or(1));
        let mut written = Ok(());
        let deliver = |position: usize, judged: Option<bisect::Judged>| {
            bar.inc(1);
            result.remaining -= 1;
            if let Some(bisect::Judged { judgement, unlogged }) = judged {
                let judged = JudgedStep { location: plan.location(position), judgement, unlogged };
                written = show(&judged);
                result.note(judged);
            }
            let wants_more = extent == Extent::Whole && !output::is_closed();
            if written.is_err() || (result.chosen.is_some() && !wants_more) {
                return ControlFlow::Break(());
            }
            ControlFlow::Continue(())
        };
        let interrupt = Interrupt::catch()?;
        judge_all(&tasks, &settings, || interrupt.is_raised(), deliver);
        bar.finish_and_clear();
        written?;
        result.is_interrupted = interrupt.is_raised() && result.remaining > 0;
        Ok(result)
    }

    fn plan_log(&self, file: LogFile) -> Result<Plan> {
        let Selection { shader: only_shader, step: only_step, .. } = self.selection;
        if only_shader.is_some() || only_step.is_some() {
            // This refuses a shader or a step that the log does not have.
            self.selection.within(file.clone())?;
        } else {
            file.log().join_pair();
        }
        let recordings = file.recordings();
        let mut steps = Vec::new();
        for (shader, recording) in recordings.iter().enumerate() {
            for (step, snapshot) in recording.shader().snapshots() {
                if only_shader.is_none_or(|only| only == shader)
                    && only_step.is_none_or(|only| only == step)
                {
                    steps.push(LoggedStep { offset: snapshot.bytes.start, shader, step });
                }
            }
        }
        steps.sort_by_key(|step| step.offset);
        Ok(Plan::Log { file, recordings, steps })
    }

    /// Pairs two shaders, or the final snapshots of all that two runs have in common.
    fn plan_two_files(&self, first: LogFile, second: LogFile) -> Result<Plan> {
        let Selection { shader: only_shader, step, .. } = self.selection;
        let is_single = |file: &LogFile| file.sole_shader().is_some();
        if first.is_dump() || second.is_dump() || (is_single(&first) && is_single(&second)) {
            let [first, second] = Selected::of_two(&self.selection, [first, second])?;
            let shader = only_shader.unwrap_or(second.shader);
            return Ok(Plan::TwoFiles {
                pairs: vec![SnapshotPair { shader, first, second }],
                step,
            });
        }
        let pairing = ShaderPairing::of(&first, &second);
        pairing.remark_unpaired(&first, &second);
        let select = |file: &LogFile, shader| {
            Selection { shader: Some(shader), ..self.selection.clone() }.within(file.clone())
        };
        let mut pairs = Vec::new();
        for (shader, &partner) in pairing.in_first.iter().enumerate() {
            if let Some(partner) = partner
                && only_shader.is_none_or(|only| only == shader)
            {
                let first = select(&first, partner)?;
                let second = select(&second, shader)?;
                pairs.push(SnapshotPair { shader, first, second });
            }
        }
        ensure!(!pairs.is_empty(), "the two runs have no shader to compare");
        Ok(Plan::TwoFiles { pairs, step })
    }

    fn plan_pipeline(&self, config: &Config, pipeline: &str) -> Result<Plan> {
        let mut pipeline = config.pipeline(Some(pipeline))?;
        warn_of_faults(&mut pipeline);
        let selected = self.selection.open_nir()?;
        let (runs, failure) = pipeline.run(&selected.shader());
        // Invalid output is a finding. Any other failure leaves nothing to compare.
        let made_invalid_ir = runs.last().is_some_and(|run| !run.invalid.is_empty());
        if let Some(failure) = failure
            && !made_invalid_ir
        {
            return Err(failure.into());
        }
        let Selected { file, shader, recording, step } = selected;
        let start = Box::new(StepLocation::of_step(&file, shader, &recording, step));
        Ok(Plan::Pipeline { start, text: pipeline.to_string(), runs })
    }
}

impl Plan {
    fn tasks(&self) -> Vec<JudgeTask<'_>> {
        match self {
            Self::Log { recordings, steps, .. } => steps
                .iter()
                .map(|logged| JudgeTask::Logged(&recordings[logged.shader], logged.step))
                .collect(),
            Self::TwoFiles { pairs, .. } => pairs.iter().map(SnapshotPair::task).collect(),
            Self::Pipeline { runs, .. } => runs.iter().map(JudgeTask::Run).collect(),
        }
    }

    /// The location of the task at a position in `tasks`.
    fn location(&self, position: usize) -> StepLocation {
        match self {
            Self::Log { file, recordings, steps } => {
                let LoggedStep { shader, step, .. } = steps[position];
                StepLocation::of_step(file, shader, &recordings[shader], step)
            }
            Self::TwoFiles { pairs, step } => {
                let SnapshotPair { shader, first, second } = &pairs[position];
                let earlier = first.recording.shader().state_at(first.step);
                let from_line = earlier.map(|(_, snapshot)| snapshot.line);
                StepLocation::of_step(&second.file, *shader, &second.recording, second.step)
                    .against(&first.file, from_line, *step)
            }
            Self::Pipeline { start, text, runs } => start.of_run(text, position, &runs[position]),
        }
    }
}

impl SnapshotPair {
    fn task(&self) -> JudgeTask<'_> {
        let Self { first, second, .. } = self;
        JudgeTask::TwoLogs([(&first.recording, first.step), (&second.recording, second.step)])
    }
}

impl SearchResult {
    fn new(remaining: usize, wanted: usize) -> Self {
        Self { remaining, is_interrupted: false, findings: 0, wanted, chosen: None }
    }

    /// Counts a finding. Each holds two shaders, so only the chosen one is kept.
    fn note(&mut self, judged: JudgedStep) {
        if judged.judgement.verdict.finding().is_some() {
            self.findings += 1;
            if self.findings == self.wanted {
                self.chosen = Some(judged);
            }
        }
    }

    /// The finding that `--finding` means. Gives nothing, and says so, if Ctrl-C came first.
    pub fn chosen(&self) -> Result<Option<(&JudgedStep, &Finding)>> {
        if let Some(judged) = &self.chosen
            && let Some(finding) = judged.judgement.verdict.finding()
        {
            return Ok(Some((judged, finding)));
        }
        let Self { findings, wanted, .. } = self;
        if self.is_interrupted {
            text::remark(format_args!("interrupted before finding {wanted}"));
            return Ok(None);
        }
        ensure!(*findings > 0, "no step was found to change the results");
        bail!("there is no finding {wanted}: there are {findings}")
    }
}
