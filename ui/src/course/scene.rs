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

pub struct Scene {
    pub input: LogFile,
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

/// What the pages of one lesson share.
pub struct Stage<'a> {
    /// The shaders that are written out in the file.
    own: BTreeMap<String, String>,
    sources: BTreeMap<String, String>,
    /// Where other files are looked for.
    folder: Option<&'a Path>,
    current: Option<Opened>,
}

struct Opened {
    input: LogFile,
    shader: usize,
    source: Option<String>,
}

impl<'a> Stage<'a> {
    pub fn new(
        own: BTreeMap<String, String>,
        sources: BTreeMap<String, String>,
        folder: Option<&'a Path>,
    ) -> Self {
        Self { own, sources, folder, current: None }
    }

    fn open(&self, name: &str) -> Result<Opened> {
        let sample = SAMPLES.iter().find(|sample| sample.name == name);
        let input = match (self.own.get(name), sample, self.folder) {
            (Some(text), ..) => LogFile::of_text(name, text),
            (_, Some(sample), _) => LogFile::of_sample(sample)?,
            (.., Some(folder)) => LogFile::open(&folder.join(".").join(name))
                .with_context(|| format!("`{name}` is not under `shaders`, nor a sample"))?,
            _ => bail!("there is no shader `{name}`"),
        };
        input.wait(|_| ());
        input.ensure_nir()?;
        Ok(Opened { input, shader: 0, source: self.sources.get(name).cloned() })
    }

    /// Gives nothing for a page without a shader.
    pub fn set(&mut self, page: &Page) -> Result<Option<Scene>> {
        if let Some(name) = &page.open {
            ensure!(!page.no_shader, "it has both `open` and `no_shader`");
            self.current = Some(self.open(name)?);
        }
        let Some(Opened { input, shader, source }) =
            self.current.as_mut().filter(|_| !page.no_shader)
        else {
            ensure!(
                !page.needs_shader(),
                "it has keys that are about a shader, so it needs `open`"
            );
            return Ok(None);
        };
        *shader = page.shader.unwrap_or(*shader);
        let (timeline, step) = timeline(input, *shader, page)?;
        if step.ran == 0 && page.line.is_none() {
            let parsed = timeline.recording().load(step.recorded);
            // A shader with a mere slip can still be shown, and `--check` reports that.
            if let Some(error) = parsed.errors().find(|error| error.problem != Problem::Mistake) {
                bail!("{} has an error. Line {}: {}", input.name(), error.line, error.message);
            }
        }
        let shown = Arc::new(timeline.compare(step.into()));
        let pointed =
            page.point.iter().map(|name| find(&shown, &[Side::Before, Side::After], name));
        let cursor = pointed.collect::<Result<Vec<_>>>().context("point")?.first().copied();
        let inputs =
            page.inputs.as_ref().map(|tree| inputs::of_yaml(&serde_yaml::to_string(tree)?));
        let inputs = inputs.transpose().context("inputs")?;
        if let Some(task) = &page.task {
            task.check(&shown).context("task")?;
        }
        let (input, source) = (input.clone(), source.clone());
        Ok(Some(Scene { input, shader: *shader, timeline, step, shown, cursor, inputs, source }))
    }
}

fn timeline(input: &LogFile, shader: usize, page: &Page) -> Result<(Timeline, StepId)> {
    let recording = input.recording(shader)?;
    let mut snapshots = recording.shader().snapshots();
    let found = snapshots.find(|(_, snapshot)| page.line.is_none_or(|line| line == snapshot.line));
    let start = found.map(|(step, _)| StepId::recorded(step));
    let start = start.context("no snapshot of this shader starts at that `line`")?;
    drop(snapshots);
    let mut timeline = Timeline::new(recording);
    if let Some(pipeline) = &page.run {
        let revision = Revision::Run(pipeline.parse().context("run")?);
        (timeline, _) = timeline.revised(start, revision).map_err(Error::msg)?;
    }
    let ran = timeline.steps().map(|step| step.ran).max().unwrap_or(0);
    ensure!(page.after <= Some(ran), "`after` is more than the {ran} passes that `run` has");
    Ok((timeline, StepId { ran: page.after.unwrap_or(ran), ..start }))
}
