//! What `bisect`, `reduce` and `export` share: which steps to compare, and their verdicts.

use super::Selection;
use super::selection::Selected;
use crate::builds::Lineup;
use crate::files::{LogFile, inputs};
use crate::interrupt::Interrupt;
use crate::progress;
use crate::report::StepLocation;
use crate::settings::Config;
use crate::{output, text};
use anyhow::{Context, Result, ensure};
use nirscope_core::bisect::{self, Finding, Judgement, Task, Unlogged, judge_all};
use nirscope_core::ir::Shader;
use nirscope_core::log::Recording;
use nirscope_core::passes::Run;
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;

#[derive(clap::Args)]
pub struct Inquiry {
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

pub struct Judged {
    pub at: StepLocation,
    pub judgement: Judgement,
    pub unlogged: Option<Unlogged>,
}

/// How a scan ended.
pub struct Scan {
    /// How many snapshots or passes it did not get to.
    pub remaining: usize,
    pub is_interrupted: bool,
    pub findings: usize,
    /// The number that `--finding` gives, and that finding if it was reached.
    wanted: usize,
    chosen: Option<Judged>,
}

/// How far a scan goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Whole,
    UpToChosenFinding,
}

/// The steps to judge, in the order of the log or of the pipeline.
enum Plan {
    /// Each step is a shader's number and its own.
    Log {
        input: LogFile,
        recordings: Vec<Recording>,
        steps: Vec<(usize, usize)>,
    },
    /// Each pair is the number of the second's shader, and a step of either input.
    Apart {
        pairs: Vec<(usize, [Selected; 2])>,
        step: Option<usize>,
    },
    Pipeline {
        start: Box<StepLocation>,
        text: String,
        runs: Vec<Run>,
    },
}

impl Inquiry {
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
        let scan = self.scan(config, Extent::UpToChosenFinding, out, |_, _| Ok(()))?;
        Ok(scan.chosen()?.map(|(judged, finding)| (judged.at.clone(), finding.clone())))
    }

    /// Gives `describe` each verdict in order, and prints at once whatever that writes.
    pub fn scan(
        &self,
        config: &Config,
        extent: Extent,
        out: &mut dyn Write,
        mut describe: impl FnMut(&Judged, &mut dyn Write) -> io::Result<()>,
    ) -> Result<Scan> {
        let pinned = self.input.as_deref().map(inputs::read).transpose()?.unwrap_or_default();
        let settings = config.bisecting(pinned);
        let plan = match &self.pipeline {
            Some(pipeline) => self.runs(config, pipeline)?,
            None => match self.selection.files.one_or_two()? {
                (first, Some(second)) => self.pairs(first.read()?, second.read()?)?,
                (only, None) => self.steps(only.read()?)?,
            },
        };
        let tasks = plan.tasks();
        let bar = progress::bar("comparing steps", tasks.len())?;
        let mut show = |judged: &Judged| {
            let mut text = Vec::new();
            describe(judged, &mut text)?;
            if text.is_empty() {
                return Ok(());
            }
            bar.suspend(|| out.write_all(&text).and_then(|()| out.flush()))
        };
        let (mut scan, mut written) = (Scan::new(tasks.len(), self.finding.unwrap_or(1)), Ok(()));
        let deliver = |position: usize, judged: Option<bisect::Judged>| {
            bar.inc(1);
            scan.remaining -= 1;
            if let Some(bisect::Judged { judgement, unlogged }) = judged {
                let judged = Judged { at: plan.whereabouts(position), judgement, unlogged };
                written = show(&judged);
                scan.note(judged);
            }
            let wants_more = extent == Extent::Whole && !output::is_closed();
            if written.is_err() || scan.chosen.is_some() && !wants_more {
                return ControlFlow::Break(());
            }
            ControlFlow::Continue(())
        };
        let interrupt = Interrupt::catch()?;
        judge_all(&tasks, &settings, || interrupt.is_raised(), deliver);
        bar.finish_and_clear();
        written?;
        scan.is_interrupted = interrupt.is_raised() && scan.remaining > 0;
        Ok(scan)
    }

    fn steps(&self, input: LogFile) -> Result<Plan> {
        let (only_shader, only_step) = (self.selection.shader, self.selection.step);
        if only_shader.is_some() || only_step.is_some() {
            self.selection.within(input.clone())?;
        } else {
            input.log().join_pair();
        }
        let (recordings, mut steps) = (input.recordings(), Vec::new());
        for (shader, recording) in recordings.iter().enumerate() {
            for (step, snapshot) in recording.shader().snapshots() {
                if only_shader.is_none_or(|only| only == shader)
                    && only_step.is_none_or(|only| only == step)
                {
                    steps.push((snapshot.bytes.start, (shader, step)));
                }
            }
        }
        steps.sort();
        let steps = steps.into_iter().map(|(_, step)| step).collect();
        Ok(Plan::Log { input, recordings, steps })
    }

    /// Two shaders, or the final snapshots of all that two runs have in common.
    fn pairs(&self, first: LogFile, second: LogFile) -> Result<Plan> {
        let is_single = |input: &LogFile| input.sole_shader().is_some();
        if first.is_dump() || second.is_dump() || is_single(&first) && is_single(&second) {
            let pair = Selected::of_two(&self.selection, [first, second])?;
            let pairs = vec![(self.selection.shader.unwrap_or(pair[1].shader), pair)];
            return Ok(Plan::Apart { pairs, step: self.selection.step });
        }
        let lineup = Lineup::of(&first, &second);
        lineup.remark_unpaired(&first, &second);
        let mut pairs = Vec::new();
        for (here, &there) in lineup.partners.iter().enumerate() {
            if there.is_some() && self.selection.shader.is_none_or(|only| only == here) {
                let select = |shader, input: &LogFile| {
                    Selection { shader, ..self.selection.clone() }.within(input.clone())
                };
                pairs.push((here, [select(there, &first)?, select(Some(here), &second)?]));
            }
        }
        ensure!(!pairs.is_empty(), "the two runs have no shader to compare");
        Ok(Plan::Apart { pairs, step: self.selection.step })
    }

    fn runs(&self, config: &Config, pipeline: &str) -> Result<Plan> {
        let pipeline = super::run::announced(config.pipeline(Some(pipeline))?);
        let selected = self.selection.open_nir()?;
        let (runs, failure) = pipeline.run(&selected.shader());
        // Invalid output is a finding. Any other failure leaves nothing to compare.
        if let Some(failure) =
            failure.filter(|_| runs.last().is_none_or(|run| run.invalid.is_empty()))
        {
            return Err(failure.into());
        }
        let start = StepLocation::of_step(
            &selected.input,
            selected.shader,
            &selected.recording,
            selected.step,
        );
        Ok(Plan::Pipeline { start: Box::new(start), text: pipeline.to_string(), runs })
    }
}

impl Plan {
    fn tasks(&self) -> Vec<Task<'_>> {
        match self {
            Self::Log { recordings, steps, .. } => steps
                .iter()
                .map(|&(shader, step)| Task::Logged(&recordings[shader], step))
                .collect(),
            Self::Apart { pairs, .. } => pairs
                .iter()
                .map(|(_, pair)| Task::Apart(pair.each_ref().map(|own| (&own.recording, own.step))))
                .collect(),
            Self::Pipeline { runs, .. } => runs.iter().map(Task::Run).collect(),
        }
    }

    fn whereabouts(&self, position: usize) -> StepLocation {
        match self {
            Self::Log { input, recordings, steps } => {
                let (shader, step) = steps[position];
                StepLocation::of_step(input, shader, &recordings[shader], step)
            }
            Self::Apart { pairs, step } => {
                let (shader, [first, second]) = &pairs[position];
                let line = first.recording.shader().state_at(first.step).map(|(_, own)| own.line);
                StepLocation::of_step(&second.input, *shader, &second.recording, second.step)
                    .against(&first.input, line, *step)
            }
            Self::Pipeline { start, text, runs } => start.of_run(text, position, &runs[position]),
        }
    }
}

impl Scan {
    fn new(remaining: usize, wanted: usize) -> Self {
        Self { remaining, is_interrupted: false, findings: 0, wanted, chosen: None }
    }

    /// A finding holds two shaders, so only the chosen one is kept.
    fn note(&mut self, judged: Judged) {
        if judged.judgement.verdict.finding().is_some() {
            self.findings += 1;
            if self.findings == self.wanted {
                self.chosen = Some(judged);
            }
        }
    }

    /// The finding that `--finding` means. Gives nothing, and says so, if Ctrl-C came first.
    pub fn chosen(&self) -> Result<Option<(&Judged, &Finding)>> {
        let chosen = self.chosen.as_ref();
        let chosen = chosen.and_then(|judged| Some((judged, judged.judgement.verdict.finding()?)));
        if chosen.is_none() && self.is_interrupted {
            text::remark(format_args!("interrupted before finding {}", self.wanted));
            return Ok(None);
        }
        chosen.map(Some).with_context(|| match (self.findings, self.wanted) {
            (0, _) => "no step was found to change the results".into(),
            (count, wanted) => format!("there is no finding {wanted}: there are {count}"),
        })
    }
}
