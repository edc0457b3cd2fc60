//! What was asked for on the command line or the start screen, and how its shaders are opened.

use super::debugger::{Cursor, Debugger, Rival, Session};
use super::logs::Logs;
use crate::files::{Input, inputs};
use crate::settings::Config;
use anyhow::{Error, Result, anyhow, ensure};
use nirscope_core::interp::Inputs;
use nirscope_core::log::Recording;
use nirscope_core::passes::Pipeline;
use nirscope_core::samples::Sample;
use nirscope_core::stepper::{Revision, StepId, Timeline};
use rustc_hash::FxHashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How often the lists of a growing log are made again.
const REFRESH: Duration = Duration::from_millis(100);

/// What to open.
#[derive(clap::Args, Clone, Default)]
pub struct Arguments {
    /// A dump or a log to open in the debugger, or two logs to compare; `-` reads stdin
    #[arg(value_name = "FILE", num_args = 0..=2)]
    pub files: Vec<PathBuf>,
    /// Passes to run, or the name of a pipeline in the config
    #[arg(short, long, requires = "files")]
    pub pipeline: Option<String>,
    /// Open this shader, by its number in `list`
    #[arg(long, value_name = "ID", requires = "files")]
    pub shader: Option<usize>,
    /// Open at this step, by its number in `list --shader`
    #[arg(long, value_name = "N", requires = "files")]
    pub step: Option<usize>,
    /// Pin inputs for values and bisecting, from a YAML file or a .shader_test
    #[arg(long, value_name = "FILE", requires = "files")]
    pub input: Option<PathBuf>,
}

pub struct Document {
    pub logs: Logs,
    /// The shaders that were left, with their branches.
    pub parked: FxHashMap<usize, Debugger>,
    arguments: Arguments,
    pipeline: Option<Pipeline>,
    /// The inputs that `--input` gave: one set, or one for each draw of a test.
    pinned: Vec<Inputs>,
    /// A shader has been asked for, so none is to open by itself.
    is_chosen: bool,
    /// When the screens are next to catch up with the scan, until they have seen its end.
    next_refresh: Option<Instant>,
}

impl Document {
    /// Starts to read the files, if any are named.
    pub fn open(arguments: Arguments, config: &Config) -> Result<Option<Self>> {
        let stdins = arguments.files.iter().filter(|path| path.as_os_str() == "-").count();
        ensure!(stdins < 2, "only one of the two logs can come from stdin");
        let mut inputs =
            arguments.files.iter().map(|path| Input::open(path)).collect::<Result<Vec<_>>>()?;
        let Some(input) = inputs.pop() else { return Ok(None) };
        let logs = Logs { input, baseline: inputs.pop(), path: arguments.files.last().cloned() };
        Self::new(logs, arguments, config).map(Some)
    }

    pub fn of_sample(sample: &Sample, config: &Config) -> Result<Self> {
        let arguments =
            Arguments { pipeline: sample.pipeline.map(Into::into), ..Arguments::default() };
        Self::new(Logs::built_in(Input::of_sample(sample)?), arguments, config)
    }

    fn new(logs: Logs, arguments: Arguments, config: &Config) -> Result<Self> {
        let pipeline = arguments.pipeline.as_deref().map(|text| config.pipeline(Some(text)));
        let pinned = arguments.input.as_deref().map(inputs::read).transpose()?;
        Ok(Self {
            logs,
            parked: FxHashMap::default(),
            arguments,
            pipeline: pipeline.transpose()?,
            pinned: pinned.unwrap_or_default(),
            is_chosen: false,
            next_refresh: Some(Instant::now()),
        })
    }

    pub fn is_growing(&self) -> bool {
        self.next_refresh.is_some()
    }

    /// Whether it is time to catch up with the scan. Fails if that has ended without any NIR.
    pub fn has_news(&mut self) -> Result<bool> {
        let (Some(due), is_read) = (self.next_refresh, self.logs.is_read()) else {
            return Ok(false);
        };
        if is_read {
            self.next_refresh = None;
            self.logs.inputs().try_for_each(Input::ensure_nir)?;
        } else if Instant::now() >= due {
            self.next_refresh = Some(Instant::now() + REFRESH);
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// The shader to open without asking, once that is clear.
    pub fn obvious_shader(&self) -> Option<usize> {
        let (shaders, is_read) = (&self.logs.input.log().shaders, !self.is_growing());
        match self.arguments.shader {
            _ if self.is_chosen => None,
            Some(id) if is_read => Some(id),
            Some(id) => {
                // Without a step, passes run on the last snapshot, which has yet to come.
                let needed = self.arguments.step.or(self.pipeline.is_none().then_some(1))?;
                (self.logs.baseline.is_none() && shaders.get(id)?.steps.len() > needed)
                    .then_some(id)
            }
            None if is_read => {
                let failed =
                    shaders.iter().position(|s| s.snapshots().any(|(_, s)| s.failed_validation));
                failed.or((shaders.len() == 1).then_some(0))
            }
            None => None,
        }
    }

    /// The two logs, once they have been read, unless a shader has been chosen already.
    pub fn runs_to_compare(&self) -> Option<(Input, Input)> {
        let baseline =
            self.logs.baseline.clone().filter(|_| !self.is_growing() && !self.is_chosen)?;
        Some((baseline, self.logs.input.clone()))
    }

    /// The work of opening a shader.
    pub fn opening(
        &mut self,
        shader: usize,
        config: Arc<Config>,
    ) -> impl FnOnce() -> Result<Debugger> + use<> {
        self.is_chosen = true;
        let (logs, pinned) = (self.logs.clone(), self.pinned.clone());
        let (step, pipeline) = (self.arguments.step.take(), self.pipeline.clone());
        move || {
            let recording = logs.input.recording(shader)?;
            let is_lone_dump =
                logs.is_read() && recording.steps().len() == 1 && logs.baseline.is_none();
            let pipeline = match pipeline {
                None if is_lone_dump => Some(config.pipeline(None)?),
                given => given,
            };
            let rival = logs
                .baseline
                .as_ref()
                .and_then(|baseline| Rival::of(baseline, &logs.input, shader));
            let session = session(shader, recording, step, pipeline, rival)?;
            Ok(Debugger::new(logs, session, Cursor::Free, pinned))
        }
    }
}

/// Starts at the step that was asked for, or else where something went wrong.
fn session(
    shader: usize,
    recording: Recording,
    asked: Option<usize>,
    pipeline: Option<Pipeline>,
    rival: Option<Rival>,
) -> Result<Session> {
    let last = recording.steps().len() - 1;
    if let Some(step) = asked.filter(|&step| step > last) {
        return Err(anyhow!("there is no step {step}: this shader has steps 0 to {last}"));
    }
    let snapshots = || recording.shader().snapshots();
    let failed = snapshots().find(|(_, snapshot)| snapshot.failed_validation);
    // Passes run on the last snapshot, as they do in `nirscope run`.
    let usual = if pipeline.is_some() { snapshots().next_back() } else { snapshots().next() };
    let diverged = rival.as_ref().and_then(|rival| rival.diverged);
    let step = asked.or(diverged).or(failed.or(usual).map(|(step, _)| step));
    let (mut timeline, step) = (Timeline::new(recording), StepId::recorded(step.unwrap_or(0)));
    if let Some(pipeline) = pipeline {
        (timeline, _) = timeline.revised(step, Revision::Run(pipeline)).map_err(Error::msg)?;
    }
    Ok(Session::new(shader, timeline, step, rival))
}
