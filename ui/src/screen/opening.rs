//! Opens files, samples and shaders, and keeps up with a log that is still being read.

use super::jobs::{Jobs, Lane};
use super::overlay::{Overlay, Subject};
use super::session::{Rival, Session};
use super::stepping::Cursor;
use super::{App, Effect, Targets, View, menus, rivals};
use crate::config::Config;
use crate::input::{GARBLED, Input};
use crate::inputs;
use crate::lessons::Bookmarks;
use anyhow::{Error, Result, anyhow, ensure};
use nirscope_core::log::Recording;
use nirscope_core::passes::Pipeline;
use nirscope_core::samples::Sample;
use nirscope_core::stepper::{Revision, StepId, Timeline};
use rustc_hash::FxHashMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// How often the lists of a growing log are made again.
const REFRESH: Duration = Duration::from_millis(100);

/// What to open.
#[derive(clap::Args, Clone, Default)]
pub struct Request {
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
    pub input: Input,
    /// The first of two logs.
    pub baseline: Option<Input>,
    pub is_sample: bool,
    request: Request,
    pipeline: Option<Pipeline>,
    /// A shader has been asked for, so none is to open by itself.
    is_chosen: bool,
    /// When the screen last caught up with the scan, until it has seen the end.
    refreshed: Option<Instant>,
    /// The shaders that were left, with their branches.
    parked: FxHashMap<usize, Session>,
}

impl Document {
    fn new(
        input: Input,
        baseline: Option<Input>,
        request: Request,
        config: &Config,
    ) -> Result<Self> {
        let pipeline = request.pipeline.as_deref().map(|text| config.pipeline(Some(text)));
        Ok(Self {
            input,
            baseline,
            is_sample: false,
            request,
            pipeline: pipeline.transpose()?,
            is_chosen: false,
            refreshed: Instant::now().checked_sub(REFRESH).or(Some(Instant::now())),
            parked: FxHashMap::default(),
        })
    }

    pub fn path(&self) -> Option<&PathBuf> {
        self.request.files.last()
    }

    pub fn inputs(&self) -> impl Iterator<Item = &Input> {
        self.baseline.iter().chain([&self.input])
    }

    pub fn is_growing(&self) -> bool {
        self.refreshed.is_some()
    }

    pub fn is_read(&self) -> bool {
        self.inputs().all(|input| input.progress().done)
    }

    /// What is wrong with the input as a whole.
    pub fn notices(&self) -> Vec<String> {
        let garbled = self.input.log().is_garbled().then(|| format!("In this log, {GARBLED}"));
        let trouble = self.input.trouble().map(|at| format!("Line {}: {}.", at.line, at.message));
        garbled.into_iter().chain(trouble).collect()
    }

    /// The shader to open without asking, once that is clear.
    fn obvious_shader(&self, is_read: bool) -> Option<usize> {
        let shaders = &self.input.log().shaders;
        let asked = self.request.shader.filter(|&id| {
            let steps = shaders.get(id).map_or(0, |shader| shader.steps.len());
            // Without a step, passes run on the last snapshot.
            let needed = self.request.step.or(self.pipeline.is_none().then_some(1));
            is_read || self.baseline.is_none() && needed.is_some_and(|needed| steps > needed)
        });
        if self.request.shader.is_some() || !is_read {
            return asked;
        }
        let failed = shaders.iter().position(|s| s.snapshots().any(|(_, s)| s.failed_validation));
        failed.or((shaders.len() == 1).then_some(0))
    }
}

impl App {
    pub fn new(config: Config, request: Request, bookmarks: Bookmarks) -> Result<Self> {
        let stdins = request.files.iter().filter(|path| path.as_os_str() == "-").count();
        ensure!(stdins < 2, "only one of the two logs can come from stdin");
        let pinned = request.input.as_deref().map(inputs::read).transpose()?;
        let mut inputs =
            request.files.iter().map(|path| Input::open(path)).collect::<Result<Vec<_>>>()?;
        let document =
            inputs.pop().map(|input| Document::new(input, inputs.pop(), request, &config));
        let mut app = Self {
            document: None,
            view: View { shows_values: pinned.is_some(), ..View::default() },
            pinned: pinned.unwrap_or_default(),
            session: None,
            study: None,
            overlays: vec![Overlay::Menu(menus::home(&bookmarks, config.theme))],
            config,
            bookmarks,
            message: None,
            jobs: Jobs::new(),
            targets: Targets::default(),
            pointer: None,
            effects: Vec::new(),
        };
        if let Some(document) = document.transpose()? {
            app.open(document);
        }
        Ok(app)
    }

    fn open(&mut self, document: Document) {
        self.jobs.cancel_all();
        self.overlays = vec![Overlay::Menu(menus::shaders(&document, self.config.theme))];
        if self.study.take().is_some() {
            self.view = View::default();
        }
        (self.document, self.session) = (Some(document), None);
        self.catch_up();
    }

    /// Opens a session that has been made already, on an input that has been read to its end.
    pub(super) fn open_staged(&mut self, input: Input, session: Session, cursor: Cursor) {
        let Ok(document) = Document::new(input, None, Request::default(), &self.config) else {
            return;
        };
        self.document =
            Some(Document { is_sample: true, is_chosen: true, refreshed: None, ..document });
        self.session = Some(session);
        self.jobs.cancel_all();
        self.overlays.clear();
        self.show(cursor);
    }

    pub(super) fn open_sample(&mut self, sample: &'static Sample) {
        let document = || {
            let request =
                Request { pipeline: sample.pipeline.map(Into::into), ..Request::default() };
            Document::new(Input::of_sample(sample)?, None, request, &self.config)
        };
        match document() {
            Ok(document) => self.open(Document { is_sample: true, ..document }),
            Err(error) => self.complain(error),
        }
    }

    /// Takes in what the scan has found since the last time.
    pub(super) fn catch_up(&mut self) {
        let Some(document) = &mut self.document else { return };
        let (Some(refreshed), is_read) = (document.refreshed, document.is_read()) else { return };
        if !is_read && refreshed.elapsed() < REFRESH {
            return;
        }
        document.refreshed = (!is_read).then(Instant::now);
        if is_read && let Err(error) = document.inputs().try_for_each(Input::ensure_nir) {
            return self.effects.push(Effect::Fail(error));
        }
        for overlay in &mut self.overlays {
            if let Overlay::Menu(menu) = overlay
                && menu.subject == Subject::Shaders
            {
                menu.refill(menus::shaders(document, self.config.theme));
            }
        }
        if let Some(shader) = document.obvious_shader(is_read).filter(|_| !document.is_chosen) {
            self.open_shader(shader);
        } else if is_read && document.baseline.is_some() && !document.is_chosen {
            self.open_divergence();
        }
        self.grow();
    }

    /// Gives the open shader the steps that have been read since it was opened.
    fn grow(&mut self) {
        let (Some(document), Some(session)) = (&self.document, &mut self.session) else { return };
        let known = session.timeline.recording().steps().len();
        let has_grown = document.input.log().shaders[session.shader].steps.len() > known;
        if has_grown && let Ok(recording) = document.input.recording(session.shader) {
            let revisions = session.undo.iter_mut().chain(&mut session.redo).map(|(old, _)| old);
            revisions.chain([&mut session.timeline]).for_each(|t| t.grow(recording.clone()));
            self.survey();
        }
    }

    /// Opens the shader in which two runs first differ.
    fn open_divergence(&mut self) {
        let Some(Document { input, baseline: Some(baseline), .. }) = &self.document else { return };
        let (input, baseline) = (input.clone(), baseline.clone());
        self.jobs.start(
            Lane::Timeline,
            "comparing the runs",
            move |_| rivals::first_diverging(&baseline, &input),
            |app, shader| match shader {
                Some(shader) => app.open_shader(shader),
                None => app.say("The two runs have the same code at every step that both printed."),
            },
        );
    }

    pub(super) fn open_shader(&mut self, shader: usize) {
        let Some(document) = &mut self.document else { return };
        if document.baseline.is_some() && !document.is_read() {
            return self.say("Two runs can be lined up only once both logs have been read.");
        }
        document.is_chosen = true;
        if self.session.as_ref().is_some_and(|session| session.shader == shader) {
            return self.overlays.clear();
        } else if let Some(parked) = document.parked.remove(&shader) {
            return self.enter(parked);
        }
        let (input, baseline) = (document.input.clone(), document.baseline.clone());
        let (step, pipeline) = (document.request.step.take(), document.pipeline.clone());
        let (config, is_read) = (self.config.clone(), document.is_read());
        let work = move |_: &_| {
            let recording = input.recording(shader)?;
            let is_lone_dump = is_read && recording.steps().len() == 1 && baseline.is_none();
            let pipeline = match pipeline {
                None if is_lone_dump => Some(config.pipeline(None)?),
                given => given,
            };
            let rival = baseline.and_then(|baseline| rivals::of(&baseline, &input, shader));
            session(shader, recording, step, pipeline, rival)
        };
        self.jobs.start(Lane::Timeline, "opening", work, |app, opened| match opened {
            Ok(session) => app.enter(session),
            Err(error) if app.session.is_none() => app.effects.push(Effect::Fail(error)),
            Err(error) => app.complain(error),
        });
    }

    fn enter(&mut self, session: Session) {
        let Some(document) = &mut self.document else { return };
        let is_unpaired = document.baseline.is_some() && session.rival.is_none();
        if let Some(left) = self.session.replace(session) {
            document
                .parked
                .insert(left.shader, Session { panes: None, focus: None, values: None, ..left });
        } else if document.input.log().shaders.len() == 1 {
            // Otherwise the list of shaders has said it.
            document.notices().into_iter().for_each(|notice| self.complain(notice));
        }
        if is_unpaired {
            self.complain("The first log has no shader that matches this one.");
        }
        self.jobs.cancel_all();
        self.overlays.clear();
        self.grow();
        self.show(Cursor::Free);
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
