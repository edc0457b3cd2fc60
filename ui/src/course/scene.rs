//! Sets the debugger's scene for each page.

use super::format::Page;
use super::names::find;
use crate::files::{LogFile, inputs};
use anyhow::{Context, Error, Result, bail, ensure};
use nirscope_core::interp::Inputs;
use nirscope_core::log::Problem;
use nirscope_core::print::{Line, Side};
use nirscope_core::samples::SAMPLES;
use nirscope_core::stepper::{Comparison, Revision, StepId, Timeline};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

/// What the debugger shows when a page opens.
pub struct Scene {
    pub file: LogFile,
    pub shader: usize,
    pub timeline: Timeline,
    pub step: StepId,
    /// That step, as the page opens on it.
    pub shown: Arc<Comparison>,
    pub cursor: Option<(Side, Line)>,
    pub inputs: Option<Inputs>,
    /// The GLSL that the shader stands for.
    pub source: Option<String>,
}

impl Scene {
    pub fn has_line(&self, name: &str) -> bool {
        find(&self.shown, &[Side::Before, Side::After], name).is_ok()
    }
}

/// Builds the scenes of a lesson's pages in turn. A log stays open from one page to the next.
pub struct SceneBuilder<'a> {
    /// The shaders that are written out in the file.
    shaders: BTreeMap<String, String>,
    sources: BTreeMap<String, String>,
    /// Where other files are looked for.
    folder: Option<&'a Path>,
    current: Option<OpenLog>,
}

struct OpenLog {
    file: LogFile,
    shader: usize,
    source: Option<String>,
}

impl<'a> SceneBuilder<'a> {
    pub fn new(
        shaders: BTreeMap<String, String>,
        sources: BTreeMap<String, String>,
        folder: Option<&'a Path>,
    ) -> Self {
        Self { shaders, sources, folder, current: None }
    }

    fn open(&self, name: &str) -> Result<OpenLog> {
        let sample = SAMPLES.iter().find(|sample| sample.name == name);
        let file = if let Some(text) = self.shaders.get(name) {
            LogFile::of_text(name, text)
        } else if let Some(sample) = sample {
            LogFile::of_sample(sample)?
        } else if let Some(folder) = self.folder {
            LogFile::open(&folder.join(".").join(name))
                .with_context(|| format!("`{name}` is not under `shaders`, nor a sample"))?
        } else {
            bail!("there is no shader `{name}`")
        };
        file.wait(|_| ());
        file.ensure_nir()?;
        Ok(OpenLog { file, shader: 0, source: self.sources.get(name).cloned() })
    }

    /// Builds a page's scene. A page without a shader has none.
    pub fn scene_for(&mut self, page: &Page) -> Result<Option<Scene>> {
        if let Some(name) = &page.open {
            ensure!(!page.no_shader, "it has both `open` and `no_shader`");
            self.current = Some(self.open(name)?);
        }
        let opened = if page.no_shader { None } else { self.current.as_mut() };
        let Some(OpenLog { file, shader, source }) = opened else {
            ensure!(
                !page.needs_shader(),
                "it has keys that are about a shader, so it needs `open`"
            );
            return Ok(None);
        };
        *shader = page.shader.unwrap_or(*shader);
        let (timeline, step) = timeline(file, *shader, page)?;
        if step.ran == 0 && page.line.is_none() {
            let parsed = timeline.recording().load(step.recorded);
            // A shader with a mere slip can still be shown, and `--check` reports that.
            if let Some(error) = parsed.errors().find(|error| error.problem != Problem::Mistake) {
                bail!("{} has an error. Line {}: {}", file.name(), error.line, error.message);
            }
        }
        let shown = Arc::new(timeline.compare(step.into()));
        let pointed =
            page.point.iter().map(|name| find(&shown, &[Side::Before, Side::After], name));
        let cursor = pointed.collect::<Result<Vec<_>>>().context("point")?.first().copied();
        let inputs = page.inputs.as_ref().map(inputs_of).transpose().context("inputs")?;
        if let Some(task) = &page.task {
            task.check(&shown).context("task")?;
        }
        Ok(Some(Scene {
            file: file.clone(),
            shader: *shader,
            timeline,
            step,
            shown,
            cursor,
            inputs,
            source: source.clone(),
        }))
    }
}

fn inputs_of(mapping: &serde_yaml::Value) -> Result<Inputs> {
    inputs::of_yaml(&serde_yaml::to_string(mapping)?)
}

/// The shader's steps with the page's passes run, and the step that the page opens on.
fn timeline(file: &LogFile, shader: usize, page: &Page) -> Result<(Timeline, StepId)> {
    let recording = file.recording(shader)?;
    let (recorded, _) = recording
        .shader()
        .snapshots()
        .find(|(_, snapshot)| page.line.is_none_or(|line| line == snapshot.line))
        .context("no snapshot of this shader starts at that `line`")?;
    let start = StepId::recorded(recorded);
    let mut timeline = Timeline::new(recording);
    if let Some(pipeline) = &page.run {
        let revision = Revision::Run(pipeline.parse().context("run")?);
        (timeline, _) = timeline.revised(start, revision).map_err(Error::msg)?;
    }
    let ran = timeline.steps().map(|step| step.ran).max().unwrap_or(0);
    let after = page.after.unwrap_or(ran);
    ensure!(after <= ran, "`after` is more than the {ran} passes that `run` has");
    Ok((timeline, StepId { ran: after, ..start }))
}
