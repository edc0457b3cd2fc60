//! Sets the debugger's scene for each page.

use super::format::Page;
use super::names::find;
use super::question::Answer;
use crate::files::{Input, inputs};
use anyhow::{Context, Error, Result, bail, ensure};
use nirscope_core::interp::Inputs;
use nirscope_core::print::{Line, Side};
use nirscope_core::samples::SAMPLES;
use nirscope_core::stepper::{Revision, StepId, Timeline};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

pub struct Scene {
    pub input: Input,
    pub shader: usize,
    pub timeline: Timeline,
    pub step: StepId,
    pub cursor: Option<(Side, Line)>,
    pub inputs: Option<Inputs>,
    /// One for each choice of the page's question.
    pub answers: Vec<Answer>,
}

/// What the pages of one lesson share.
pub struct Stage<'a> {
    /// The shaders that are written out in the file.
    own: BTreeMap<String, String>,
    /// Where other files are looked for.
    folder: Option<&'a Path>,
    current: Option<(Input, usize)>,
}

impl<'a> Stage<'a> {
    pub fn new(own: BTreeMap<String, String>, folder: Option<&'a Path>) -> Self {
        Self { own, folder, current: None }
    }

    fn open(&self, name: &str) -> Result<Input> {
        let sample = SAMPLES.iter().find(|sample| sample.name == name);
        let input = match (self.own.get(name), sample, self.folder) {
            (Some(text), ..) => Input::of_text(name, text),
            (_, Some(sample), _) => Input::of_sample(sample)?,
            (.., Some(folder)) => Input::open(&folder.join(".").join(name))
                .with_context(|| format!("`{name}` is not under `shaders`, nor a sample"))?,
            _ => bail!("there is no shader `{name}`"),
        };
        input.wait(|_| ());
        input.ensure_nir()?;
        Ok(input)
    }

    pub fn set(&mut self, page: &Page) -> Result<Scene> {
        if let Some(name) = &page.open {
            self.current = Some((self.open(name)?, 0));
        }
        let (input, shader) = self.current.as_mut().context("the first page needs `open`")?;
        *shader = page.shader.unwrap_or(*shader);
        let (timeline, step) = timeline(input, *shader, page)?;
        let shown = Arc::new(timeline.compare(step.into()));
        if let Some(fault) = shown.faults.first().filter(|_| step.ran == 0 && page.line.is_none()) {
            bail!("{} has an error. {fault}", input.name());
        }
        let pointed =
            page.point.iter().map(|name| find(&shown, &[Side::Before, Side::After], name));
        let cursor = pointed.collect::<Result<Vec<_>>>().context("point")?.first().copied();
        let inputs =
            page.inputs.as_ref().map(|tree| inputs::of_yaml(&serde_yaml::to_string(tree)?));
        let inputs = inputs.transpose().context("inputs")?;
        let answers =
            page.question.as_ref().map(|question| question.answers(&shown, inputs.as_ref()));
        let answers = answers.transpose().context("question")?.unwrap_or_default();
        page.task.iter().try_for_each(|task| task.check(&shown)).context("task")?;
        Ok(Scene { input: input.clone(), shader: *shader, timeline, step, cursor, inputs, answers })
    }
}

fn timeline(input: &Input, shader: usize, page: &Page) -> Result<(Timeline, StepId)> {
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
