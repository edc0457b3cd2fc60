//! The stages that are linked to a shader, and the states that they were in around one of its steps.
//!
//! Linking is not logged. It shows in each stage's next snapshot, whenever that is printed.

use super::{Log, LoggedShader, Recording};
use crate::ir::{Key, Mode, Shader, Stage};
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

/// Linked stages are compiled together, so they are at most this many shaders apart.
const REACH: usize = 8;

const PIPELINE: [Stage; 7] = [
    Stage::Vertex,
    Stage::TessCtrl,
    Stage::TessEval,
    Stage::Geometry,
    Stage::Task,
    Stage::Mesh,
    Stage::Fragment,
];

/// The other stages around one step, in the order of the pipeline.
pub(crate) struct Neighbourhood<'a> {
    stage: Stage,
    others: Vec<Neighbour<'a>>,
}

/// Another stage's steps whose snapshots lie around the two of a step.
struct Neighbour<'a> {
    recording: &'a Recording,
    /// The last before each of the two, and the first after each, or else the nearest.
    last_before: [usize; 2],
    first_after: [usize; 2],
}

fn rank(stage: Stage) -> Option<usize> {
    PIPELINE.iter().position(|&other| other == stage)
}

/// From the line of a shader's first snapshot to that of its last.
fn span(shader: &LoggedShader) -> Option<Range<u32>> {
    let (_, first) = shader.snapshots().next()?;
    let (_, last) = shader.snapshots().next_back()?;
    Some(first.line..last.line)
}

impl Log {
    /// For each other stage, the nearest shader of the same name whose snapshots are interleaved with this one's.
    pub(super) fn linked_to(&self, id: usize) -> Vec<usize> {
        let shader = &self.shaders[id];
        if rank(shader.stage).is_none() {
            return Vec::new();
        }
        let is_interleaved = |other: &LoggedShader| match (span(shader), span(other)) {
            (Some(a), Some(b)) => a.start < b.end && b.start < a.end,
            _ => false,
        };
        let mut near =
            Vec::from_iter(id.saturating_sub(REACH)..self.shaders.len().min(id + REACH + 1));
        near.sort_by_key(|other| other.abs_diff(id));
        let stages =
            PIPELINE.into_iter().filter(|&stage| stage != shader.stage && stage != Stage::Task);
        let nearest = |stage| {
            near.iter().copied().find(|&other| {
                let other = &self.shaders[other];
                other.stage == stage
                    && other.name == shader.name
                    && other.file() == shader.file()
                    && is_interleaved(other)
            })
        };
        stages.filter_map(nearest).collect()
    }
}

impl Recording {
    /// Takes the steps whose snapshots are compared. Gives nothing if no stage is linked to this one.
    pub(crate) fn neighbourhood(&self, steps: [usize; 2]) -> Option<Neighbourhood<'_>> {
        if self.linked.is_empty() {
            return None;
        }
        let lines = [
            self.steps()[steps[0]].snapshot.as_ref()?.line,
            self.steps()[steps[1]].snapshot.as_ref()?.line,
        ];
        let others = self.linked.iter().map(|recording| {
            let snapshots = Vec::from_iter(recording.shader().snapshots());
            let count = |line: u32| snapshots.partition_point(|(_, snapshot)| snapshot.line < line);
            let step = |position: usize| snapshots[position.min(snapshots.len() - 1)].0;
            let last_before = lines.map(|line| step(count(line).saturating_sub(1)));
            Neighbour { recording, last_before, first_after: lines.map(|line| step(count(line))) }
        });
        Some(Neighbourhood { stage: self.shader().stage, others: others.collect() })
    }
}

impl Neighbourhood<'_> {
    /// The ways in which the whole pipeline may have stood before and after, the likeliest first.
    pub fn pipelines(
        &self,
        shaders: [&Arc<Shader>; 2],
    ) -> impl Iterator<Item = Vec<[Arc<Shader>; 2]>> {
        let guesses: [fn(&Neighbour) -> [usize; 2]; 5] = [
            |n| [n.last_before[1], n.first_after[1]],
            |n| [n.last_before[0], n.last_before[1]],
            |n| [n.last_before[0], n.first_after[1]],
            |n| [n.first_after[0], n.last_before[1]],
            |n| [n.first_after[0], n.first_after[1]],
        ];
        let mut tried = BTreeSet::new();
        let guesses =
            guesses.into_iter().map(|guess| Vec::from_iter(self.others.iter().map(guess)));
        guesses.filter(move |steps| tried.insert(steps.clone())).filter_map(move |steps| {
            let mut pipeline = vec![shaders.map(Arc::clone)];
            for (neighbour, steps) in self.others.iter().zip(steps) {
                let parsed = steps.map(|step| neighbour.recording.load(step));
                if parsed.iter().any(|parsed| parsed.errors().next().is_some()) {
                    return None;
                }
                pipeline.push(parsed.map(|parsed| parsed.shader));
            }
            pipeline.sort_by_key(|pair| rank(pair[0].stage));
            Some(pipeline)
        })
    }

    /// Whether the previous stage writes other varyings after the step than before. Absent without one.
    pub fn producer_has_changed(&self) -> Option<bool> {
        let producer = self
            .others
            .iter()
            .rev()
            .find(|other| rank(other.recording.shader().stage) < rank(self.stage))?;
        Some(producer.has_changed(Mode::ShaderOut))
    }

    pub fn consumer_has_changed(&self) -> Option<bool> {
        let consumer = self
            .others
            .iter()
            .find(|other| rank(other.recording.shader().stage) > rank(self.stage))?;
        Some(consumer.has_changed(Mode::ShaderIn))
    }
}

impl Neighbour<'_> {
    fn has_changed(&self, mode: Mode) -> bool {
        let interface = |step| interface(&self.recording.load(step).shader, mode);
        let first = interface(self.last_before[0]);
        [self.last_before[1], self.first_after[1]].into_iter().any(|step| interface(step) != first)
    }
}

/// The slots of a shader's inputs or outputs: as declared, and in the order in which code uses them.
fn interface(shader: &Shader, mode: Mode) -> Vec<String> {
    let declared = shader.variables.values().filter(|variable| variable.mode == mode);
    let mut slots = Vec::from_iter(
        declared.map(|variable| format!("{} {:?}", variable.name, variable.location())),
    );
    let ending = if mode == Mode::ShaderIn { "input" } else { "output" };
    for (_, function) in shader.bodies() {
        let accesses = function
            .instrs()
            .filter_map(|id| function[id].intrinsic())
            .filter(|access| access.op.name().ends_with(ending));
        slots.extend(accesses.map(|access| {
            format!("{:?} {:?}", access.io_words().next(), access.number(Key::Component))
        }));
    }
    slots
}
