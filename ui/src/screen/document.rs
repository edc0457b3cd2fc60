//! What was asked for on the command line or the start screen, and how its shaders are opened.

use super::debugger::{BaselineRun, CursorGoal, Debugger, Session};
use super::logs::Logs;
use crate::files::{LogFile, inputs};
use crate::log_origin::Files;
use crate::mesa::{self, MesaOptions};
use crate::settings::Config;
use anyhow::{Error, Result, bail, ensure};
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
    pub mesa_options: MesaOptions,
}

pub struct Document {
    pub logs: Logs,
    /// The debuggers of the shaders that the user has left, which keep the passes run in them.
    pub parked: FxHashMap<usize, Debugger>,
    arguments: Arguments,
    pipeline: Option<Pipeline>,
    /// A shader has been asked for, so none is to open by itself.
    pub has_chosen_shader: bool,
    /// When the screens next catch up with the scan. `None` once they have seen its end.
    next_refresh: Option<Instant>,
    /// How much the screens have seen. A file can grow after its end has been reached.
    bytes_seen: u64,
}

impl Document {
    /// Starts to read the files, if any are named.
    pub fn open(arguments: Arguments, config: &Config) -> Result<Option<Self>> {
        let stdins = arguments.files.iter().filter(|path| path.as_os_str() == "-").count();
        ensure!(stdins < 2, "only one of the two logs can come from stdin");
        if arguments.files.is_empty() {
            return Ok(None);
        }
        let files =
            Files { paths: arguments.files.clone(), mesa_options: arguments.mesa_options.clone() };
        let (baseline, shown) = match files.one_or_two()? {
            (first, Some(second)) => {
                let (baseline, _) = first.follow()?;
                (Some(baseline), second)
            }
            (only, None) => (None, only),
        };
        let (file, compilation) = shown.follow()?;
        let mut logs = Logs::new(file);
        logs.baseline = baseline;
        logs.path = Some(shown.path().into());
        logs.compilation = compilation.map(Arc::new);
        if let Some(path) = &arguments.input {
            logs.pinned = inputs::read(path)?;
        }
        logs.sources.clone_from(&arguments.source);
        if let Some(tree) = arguments.mesa.as_deref().or(config.mesa.as_deref()) {
            logs.rules = Some(Arc::new(mesa::rules(tree)?));
        }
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
            bytes_seen: 0,
            has_chosen_shader: false,
            next_refresh: Some(Instant::now()),
        })
    }

    /// The same document, once its source has been compiled again.
    pub fn with_logs(self, logs: Logs) -> Self {
        Self { logs, parked: FxHashMap::default(), next_refresh: Some(Instant::now()), ..self }
    }

    /// Whether the screens have yet to see the end of the log.
    pub fn is_growing(&self) -> bool {
        self.next_refresh.is_some() || self.bytes_scanned() != self.bytes_seen
    }

    fn bytes_scanned(&self) -> u64 {
        self.logs.files().map(|file| file.progress().bytes).sum()
    }

    /// Returns whether the screens are due to catch up with the scan, and if so takes it that they
    /// do. Fails if the scan has ended without any NIR.
    pub fn poll_scan(&mut self) -> Result<bool> {
        let is_read = self.logs.is_read();
        let is_too_soon = !is_read && self.next_refresh.is_some_and(|due| due > Instant::now());
        if !self.is_growing() || is_too_soon {
            return Ok(false);
        }
        self.bytes_seen = self.bytes_scanned();
        self.next_refresh = if is_read { None } else { Some(Instant::now() + REFRESH) };
        if is_read {
            self.logs.files().try_for_each(LogFile::ensure_nir)?;
            if self.arguments.shader.is_none() && self.logs.baseline.is_none() {
                self.logs.file.log().join_pair();
            }
        }
        Ok(true)
    }

    /// The shader to open without asking, once enough of the log has been read to tell.
    pub fn obvious_shader(&self) -> Option<usize> {
        if self.has_chosen_shader {
            return None;
        }
        let is_read = self.next_refresh.is_none();
        if let Some(id) = self.arguments.shader {
            return (is_read || self.can_open_early(id)).then_some(id);
        }
        if !is_read {
            return None;
        }
        let shaders = &self.logs.file.log().shaders;
        let failed = shaders
            .iter()
            .position(|shader| shader.snapshots().any(|(_, snapshot)| snapshot.failed_validation));
        let only = (shaders.len() == 1).then_some(0);
        failed.or(self.logs.file.given_shader()).or(only)
    }

    /// Whether a shader can open while the rest of the log is still being read.
    fn can_open_early(&self, shader: usize) -> bool {
        let needed_step = match self.arguments.step {
            Some(step) => step,
            // Without a step, passes run on the last snapshot, which has yet to come.
            None if self.pipeline.is_some() => return false,
            None => 1,
        };
        let shaders = &self.logs.file.log().shaders;
        self.logs.baseline.is_none()
            && shaders.get(shader).is_some_and(|shader| shader.steps.len() > needed_step)
    }

    /// Returns the background work that opens a shader.
    pub fn open_job(
        &mut self,
        shader: usize,
        config: Arc<Config>,
    ) -> impl FnOnce() -> Result<Debugger> + use<> {
        self.has_chosen_shader = true;
        let logs = self.logs.clone();
        let step = self.arguments.step.take();
        let pipeline = self.pipeline.clone();
        move || {
            let timeline = logs.timeline(shader)?;
            let is_lone_dump =
                logs.is_read() && timeline.steps().count() == 1 && logs.baseline.is_none();
            let pipeline = match pipeline {
                None if is_lone_dump => Some(config.pipeline(None)?),
                given => given,
            };
            let baseline = BaselineRun::of(&logs, shader);
            let session = start_session(shader, timeline, step, pipeline, baseline)?;
            Ok(Debugger::new(logs, session, CursorGoal::Free))
        }
    }
}

/// Starts at the step that was asked for, or else where something went wrong.
fn start_session(
    shader: usize,
    mut timeline: Timeline,
    asked_step: Option<usize>,
    pipeline: Option<Pipeline>,
    baseline: Option<BaselineRun>,
) -> Result<Session> {
    let recording = timeline.recording().clone();
    let last = recording.steps().len() - 1;
    if let Some(step) = asked_step
        && step > last
    {
        bail!("there is no step {step}: this shader has steps 0 to {last}");
    }
    let snapshots = || recording.shader().snapshots();
    let failed = snapshots().find(|(_, snapshot)| snapshot.failed_validation);
    // Passes run on the last snapshot, as they do in `nirscope run`.
    let wants_last =
        pipeline.is_some() || recording.shader().is_pair() || recording.shader().lacks_passes();
    let usual = if wants_last { snapshots().next_back() } else { snapshots().next() };
    let diverged = baseline.as_ref().and_then(|baseline| baseline.diverged);
    let step = asked_step.or(diverged).or(failed.or(usual).map(|(step, _)| step));
    let step = StepId::recorded(step.unwrap_or(0));
    if let Some(pipeline) = pipeline {
        (timeline, _) = timeline.revised(step, Revision::Run(pipeline)).map_err(Error::msg)?;
    }
    Ok(Session::new(shader, timeline, step, baseline))
}
