//! What was asked for on the command line or the start screen, and how its shaders are opened.

use super::debugger::{Cursor, Debugger, Rival, Session};
use super::logs::Logs;
use crate::files::{LogFile, inputs};
use crate::mesa::{self, Wish};
use crate::operand::Files;
use crate::settings::Config;
use anyhow::{Error, Result, anyhow, ensure};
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
    /// A shader's source (GLSL, SPIR-V or a .shader_test) or several stages of one program; a log, a
    /// dump, an excerpt, an mda archive or a folder; or two of these to compare. `-` reads stdin
    #[arg(value_name = "FILE")]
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
    /// Look in this folder too for the source files that the log names
    #[arg(long, value_name = "DIR", requires = "files")]
    pub source: Option<PathBuf>,
    /// Read the algebraic rules from this Mesa source tree, by running its scripts with python3
    #[arg(long, value_name = "DIR")]
    pub mesa: Option<PathBuf>,
    #[command(flatten)]
    pub wish: Wish,
}

pub struct Document {
    pub logs: Logs,
    /// The shaders that were left, with their branches.
    pub parked: FxHashMap<usize, Debugger>,
    arguments: Arguments,
    pipeline: Option<Pipeline>,
    /// A shader has been asked for, so none is to open by itself.
    pub is_chosen: bool,
    /// When the screens are next to catch up with the scan, until they have seen its end.
    next_refresh: Option<Instant>,
    /// How many bytes they have seen. A file can grow after its end has been reached.
    seen: u64,
}

impl Document {
    /// Starts to read the files, if any are named.
    pub fn open(arguments: Arguments, config: &Config) -> Result<Option<Self>> {
        let stdins = arguments.files.iter().filter(|path| path.as_os_str() == "-").count();
        ensure!(stdins < 2, "only one of the two logs can come from stdin");
        if arguments.files.is_empty() {
            return Ok(None);
        }
        let files = Files { paths: arguments.files.clone(), wish: arguments.wish.clone() };
        let (baseline, shown) = match files.one_or_two()? {
            (first, Some(second)) => (Some(first.follow()?.0), second),
            (only, None) => (None, only),
        };
        let (input, compilation) = shown.follow()?;
        let mut logs = Logs::new(input);
        (logs.baseline, logs.path) = (baseline, Some(shown.path().into()));
        logs.compilation = compilation.map(Arc::new);
        logs.pinned = arguments.input.as_deref().map(inputs::read).transpose()?.unwrap_or_default();
        logs.sources.clone_from(&arguments.source);
        let tree = arguments.mesa.as_deref().or(config.mesa.as_deref());
        logs.rules = tree.map(mesa::rules).transpose()?.map(Arc::new);
        Self::new(logs, arguments, config).map(Some)
    }

    pub fn of_sample(sample: &Sample, config: &Config) -> Result<Self> {
        let arguments =
            Arguments { pipeline: sample.pipeline.map(Into::into), ..Arguments::default() };
        Self::new(Logs::new(LogFile::of_sample(sample)?), arguments, config)
    }

    fn new(logs: Logs, arguments: Arguments, config: &Config) -> Result<Self> {
        let pipeline = arguments.pipeline.as_deref().map(|text| config.pipeline(Some(text)));
        Ok(Self {
            logs,
            parked: FxHashMap::default(),
            arguments,
            pipeline: pipeline.transpose()?,
            seen: 0,
            is_chosen: false,
            next_refresh: Some(Instant::now()),
        })
    }

    /// The same document, once its source has been compiled again.
    pub fn with_logs(self, logs: Logs) -> Self {
        Self { logs, parked: FxHashMap::default(), next_refresh: Some(Instant::now()), ..self }
    }

    /// Whether the screens have yet to see the end of the log.
    pub fn is_growing(&self) -> bool {
        self.next_refresh.is_some() || self.bytes() != self.seen
    }

    fn bytes(&self) -> u64 {
        self.logs.inputs().map(|input| input.progress().bytes).sum()
    }

    /// Whether it is time to catch up with the scan. Fails if that has ended without any NIR.
    pub fn has_news(&mut self) -> Result<bool> {
        let is_read = self.logs.is_read();
        if !self.is_growing() || !is_read && self.next_refresh > Some(Instant::now()) {
            return Ok(false);
        }
        (self.seen, self.next_refresh) =
            (self.bytes(), (!is_read).then(|| Instant::now() + REFRESH));
        if is_read {
            self.logs.inputs().try_for_each(LogFile::ensure_nir)?;
            if self.arguments.shader.is_none() && self.logs.baseline.is_none() {
                self.logs.input.log().join_pair();
            }
        }
        Ok(true)
    }

    /// The shader to open without asking, once that is clear.
    pub fn obvious_shader(&self) -> Option<usize> {
        let (shaders, is_read) = (&self.logs.input.log().shaders, self.next_refresh.is_none());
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
                failed.or(self.logs.input.given_shader()).or((shaders.len() == 1).then_some(0))
            }
            None => None,
        }
    }

    /// The work of opening a shader.
    pub fn opening(
        &mut self,
        shader: usize,
        config: Arc<Config>,
    ) -> impl FnOnce() -> Result<Debugger> + use<> {
        self.is_chosen = true;
        let logs = self.logs.clone();
        let (step, pipeline) = (self.arguments.step.take(), self.pipeline.clone());
        move || {
            let timeline = logs.timeline(shader)?;
            let is_lone_dump =
                logs.is_read() && timeline.steps().count() == 1 && logs.baseline.is_none();
            let pipeline = match pipeline {
                None if is_lone_dump => Some(config.pipeline(None)?),
                given => given,
            };
            let rival = logs
                .baseline
                .as_ref()
                .and_then(|baseline| Rival::of(baseline, &logs.input, shader));
            let session = session(shader, timeline, step, pipeline, rival)?;
            Ok(Debugger::new(logs, session, Cursor::Free))
        }
    }
}

/// Starts at the step that was asked for, or else where something went wrong.
fn session(
    shader: usize,
    mut timeline: Timeline,
    asked: Option<usize>,
    pipeline: Option<Pipeline>,
    rival: Option<Rival>,
) -> Result<Session> {
    let recording = timeline.recording().clone();
    let last = recording.steps().len() - 1;
    if let Some(step) = asked.filter(|&step| step > last) {
        return Err(anyhow!("there is no step {step}: this shader has steps 0 to {last}"));
    }
    let snapshots = || recording.shader().snapshots();
    let failed = snapshots().find(|(_, snapshot)| snapshot.failed_validation);
    // Passes run on the last snapshot, as they do in `nirscope run`.
    let wants_last =
        pipeline.is_some() || recording.shader().is_pair() || recording.shader().lacks_passes();
    let usual = if wants_last { snapshots().next_back() } else { snapshots().next() };
    let diverged = rival.as_ref().and_then(|rival| rival.diverged);
    let step = asked.or(diverged).or(failed.or(usual).map(|(step, _)| step));
    let step = StepId::recorded(step.unwrap_or(0));
    if let Some(pipeline) = pipeline {
        (timeline, _) = timeline.revised(step, Revision::Run(pipeline)).map_err(Error::msg)?;
    }
    Ok(Session::new(shader, timeline, step, rival))
}
