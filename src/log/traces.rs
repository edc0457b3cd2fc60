//! What a trace knows and Mesa's own log does not: which shader each step ran on.
//!
//! That stands in a note above the step's name, which is a line that other readers skip.

use super::index::Provenance;
use super::{Identity, Log, LoggedShader, Snapshot, Step};
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

/// Such as `# nirscope: shader 7 at 0x5581c0, copied from dump 12 of shader 3, between passes`.
#[doc(hidden)]
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct StepNote {
    /// One `nir_shader` in memory. An address can be used again, and this number cannot.
    pub instance: u32,
    pub address: Option<u64>,
    /// An instance, and how many dumps of it had been printed when this one was copied from it.
    pub source: Option<(u32, usize)>,
    /// The dump is not what one pass returned. It shows the work of code that was not followed.
    pub is_between_passes: bool,
}

/// What the notes have said of a shader's steps.
#[derive(Clone, Debug, Default)]
pub(super) struct Lineage {
    /// The snapshot that a step started from, where that is not the one before it.
    pub starts: BTreeMap<usize, usize>,
    pub between_passes: BTreeSet<usize>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct TraceNotes {
    /// The note for the next name.
    note: Option<StepNote>,
    /// The last noted step, until it is clear whether a snapshot follows.
    open: Option<(StepNote, Step)>,
    instances: FxHashMap<u32, Instance>,
}

/// One `nir_shader` in the traced program's memory.
#[derive(Clone, Debug)]
struct Instance {
    shader: usize,
    /// The steps of that shader that are dumps of it.
    dumps: Vec<usize>,
}

impl StepNote {
    /// What every line of nirscope's own in a log starts with.
    pub const MARK: &str = "# nirscope: ";

    /// Reads what follows the mark. Clauses of a later release are skipped.
    pub fn parse(text: &str) -> Option<Self> {
        let mut clauses = text.strip_prefix("shader ")?.split(", ");
        let mut words = clauses.next()?.split(" at 0x");
        let mut note = Self {
            instance: words.next()?.parse().ok()?,
            address: words.next().and_then(|digits| u64::from_str_radix(digits, 16).ok()),
            ..Self::default()
        };
        for clause in clauses {
            if let Some(source) = clause.strip_prefix("copied from dump ") {
                let (dumps, instance) = source.split_once(" of shader ")?;
                note.source = Some((instance.parse().ok()?, dumps.parse().ok()?));
            }
            note.is_between_passes |= clause == "between passes";
        }
        Some(note)
    }
}

impl fmt::Display for StepNote {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}shader {}", Self::MARK, self.instance)?;
        if let Some(address) = self.address {
            write!(f, " at {address:#x}")?;
        }
        if let Some((instance, dumps)) = self.source {
            write!(f, ", copied from dump {dumps} of shader {instance}")?;
        }
        if self.is_between_passes {
            f.write_str(", between passes")?;
        }
        Ok(())
    }
}

impl Log {
    /// The last pass that has been named, of the shader that was printed last.
    #[doc(hidden)]
    pub fn latest_pass(&self) -> Option<&str> {
        self.shaders[self.current?].steps.last()?.pass()
    }

    #[doc(hidden)]
    pub fn add_note(&mut self, note: StepNote) {
        self.close_noted_step();
        self.trace.note = Some(note);
    }

    /// Takes a step if a note stands above it, and otherwise gives it back.
    pub(super) fn take_noted_step(&mut self, step: Step) -> Option<Step> {
        self.close_noted_step();
        let Some(note) = self.trace.note.take() else { return Some(step) };
        self.trace.open = Some((note, step));
        None
    }

    /// Files the last noted step as one that printed nothing.
    pub(super) fn close_noted_step(&mut self) {
        let Some((note, step)) = self.trace.open.take() else { return };
        match self.trace.instances.get(&note.instance) {
            Some(Instance { shader, dumps }) => {
                self.shaders[*shader].push_after(dumps.last().copied(), step)
            }
            // The log's start has been cut off.
            None => self.pending.push(step),
        }
    }

    /// Tells whether a noted step has taken the snapshot.
    pub(super) fn take_noted_snapshot(&mut self, snapshot: &Snapshot, identity: &Identity) -> bool {
        let Some((note, step)) = self.trace.open.take_if(|(_, step)| !step.skipped) else {
            return false;
        };
        let start = self.start_of(&note, identity);
        let index = match start {
            Some((shader, _)) => shader,
            None => self.add_shader(identity.clone(), Provenance::TraceNotes),
        };
        let resumed = self.current.replace(index).is_some_and(|previous| previous != index);
        let shader = &mut self.shaders[index];
        let position = shader.steps.len();
        if note.is_between_passes {
            shader.lineage.between_passes.insert(position);
        }
        let step = Step { resumed, ..Step::printed(step.pass, snapshot.clone()) };
        shader.push_after(start.map(|(_, step)| step), step);
        shader.name = identity.name.clone().or(shader.name.take());
        shader.identity.hash = identity.hash.or(shader.identity.hash);
        let instance = self
            .trace
            .instances
            .entry(note.instance)
            .or_insert(Instance { shader: index, dumps: Vec::new() });
        instance.dumps.push(position);
        self.passes_with_snapshots += 1;
        true
    }

    /// The shader that an instance goes on with, and the step that it was left at.
    fn start_of(&self, note: &StepNote, identity: &Identity) -> Option<(usize, usize)> {
        if let Some(Instance { shader, dumps }) = self.trace.instances.get(&note.instance) {
            return Some((*shader, *dumps.last()?));
        }
        let (source, count) = note.source?;
        let Instance { shader: index, dumps } = self.trace.instances.get(&source)?;
        // One source can be linked into several programs, each of which names its own copy.
        let shader = &self.shaders[*index];
        let is_renamed = identity.name.is_some() && shader.name.is_some();
        if shader.stage != identity.stage || is_renamed && identity.name != shader.name {
            return None;
        }
        Some((*index, *dumps.get(count.checked_sub(1)?)?))
    }
}

impl LoggedShader {
    fn push_after(&mut self, start: Option<usize>, step: Step) {
        let latest = self.snapshots().next_back().map(|(step, _)| step);
        if let Some(start) = start.filter(|&start| Some(start) != latest) {
            self.lineage.starts.insert(self.steps.len(), start);
        }
        self.steps.push(step);
    }

    /// Whether it has only a few dumps that a driver printed, and none of the passes between them.
    #[doc(hidden)]
    pub fn lacks_passes(&self) -> bool {
        self.lineage.between_passes.len() == self.nir_steps().len()
    }

    /// Whether a snapshot was taken while no pass had just returned, so that the IR may be half made.
    pub(crate) fn is_between_passes(&self, step: usize) -> bool {
        self.lineage.between_passes.contains(&step)
    }
}
