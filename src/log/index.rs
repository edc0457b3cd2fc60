//! Sorts a log's snapshots and pass names into shaders, without reading any code.
//!
//! Nothing in a log says where a shader starts. A shader is followed by its stage, source hash and
//! name, of which it may gain the last two on its way. An archive and a trace do say, and are
//! taken at their word.

use super::pastes::Excerpts;
use super::traces::{Lineage, TraceNotes};
use super::{Circumstances, Snapshot, Text, Unread};
use crate::ir::Stage;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;
use std::sync::Arc;

/// What a snapshot's header says about which shader it shows.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Identity {
    pub stage: Stage,
    /// The first word of the source hash, unless that is absent or zero.
    pub hash: Option<u32>,
    pub name: Option<SmolStr>,
}

/// One run of one pass.
#[derive(Clone, Debug)]
pub struct Step {
    /// Absent for a lone dump, and for the dump of a pass that ran other passes.
    pub pass: Option<Arc<String>>,
    /// Absent if the pass reported no progress.
    pub snapshot: Option<Box<Snapshot>>,
    /// `NIR_SKIP` kept it from running.
    pub skipped: bool,
    /// Another shader was printed since this one last was, so the two may have been linked.
    pub resumed: bool,
}

#[derive(Clone, Debug)]
pub struct LoggedShader {
    pub stage: Stage,
    pub name: Option<SmolStr>,
    pub steps: Vec<Step>,
    /// The identity in its latest snapshot.
    pub(super) identity: Identity,
    /// It had a hash before it had a name, so a later snapshot without a name starts another shader.
    named_late: bool,
    /// The step at which the log last turned to this shader.
    turn: usize,
    last_line: u32,
    file: Option<Arc<str>>,
    pub(super) provenance: Provenance,
    pub(super) lineage: Lineage,
    pub(super) texts: Vec<Text>,
    /// How many of `steps`, at their end, stand for texts.
    pub(super) text_steps: usize,
}

/// How it is known that some snapshots belong to one shader.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Provenance {
    Log,
    TraceNotes,
    Archive,
    Excerpts,
    Pair,
}

#[derive(Clone, Debug, Default)]
pub struct Log {
    pub shaders: Vec<LoggedShader>,
    #[doc(hidden)]
    pub circumstances: Circumstances,
    /// How many snapshots other compiler output broke into.
    interruptions: usize,
    names: FxHashMap<SmolStr, Arc<String>>,
    /// The passes named since the last snapshot.
    pub(super) pending: Vec<Step>,
    /// The next snapshot is a driver's own dump, so none of those passes printed it.
    follows_heading: bool,
    /// The latest shader to have had each identity.
    seen: FxHashMap<Identity, usize>,
    pub(super) current: Option<usize>,
    pub(super) size: Size,
    /// The file that is being indexed, if there are several.
    pub(super) file: Option<Arc<str>>,
    pub(super) passes_with_snapshots: usize,
    pub(super) excerpts: Excerpts,
    pub(super) trace: TraceNotes,
    pub(super) unread: Vec<Unread>,
}

/// How much has been indexed, so that a reader can stop in time.
#[derive(Clone, Copy, Debug, Default)]
pub struct Size {
    pub steps: usize,
    /// How many shaders and distinct pass names there are.
    pub names: usize,
    /// Where the last snapshot ends.
    pub bytes: u64,
}

/// How many passes a pass is taken to run, at most, between its start and its end.
const MAX_INNER_PASSES: usize = 1000;

/// The passes that make a shader from another language.
const TRANSLATORS: [&str; 4] = ["glsl_to_nir", "spirv_to_nir", "prog_to_nir", "tgsi_to_nir"];

impl Step {
    pub(super) fn printed(pass: Option<Arc<String>>, snapshot: Snapshot) -> Self {
        Self { pass, snapshot: Some(Box::new(snapshot)), skipped: false, resumed: false }
    }

    pub fn pass(&self) -> Option<&str> {
        self.pass.as_deref().map(String::as_str)
    }
}

fn snapshots_of(steps: &[Step]) -> impl DoubleEndedIterator<Item = (usize, &Snapshot)> {
    steps.iter().enumerate().filter_map(|(index, step)| Some((index, step.snapshot.as_deref()?)))
}

impl LoggedShader {
    /// Each snapshot with its step's index.
    pub fn snapshots(&self) -> impl DoubleEndedIterator<Item = (usize, &Snapshot)> {
        snapshots_of(self.nir_steps())
    }

    /// The snapshot that shows the shader after a step: its own, or else the nearest.
    pub fn state_at(&self, step: usize) -> Option<(usize, &Snapshot)> {
        let is_silent = self.steps.get(step).is_some_and(|step| step.snapshot.is_none());
        let step = match self.lineage.starts.get(&step) {
            Some(&start) if is_silent => start,
            _ => step,
        };
        let steps_so_far = self.steps.get(..=step).unwrap_or(self.nir_steps());
        snapshots_of(steps_so_far).next_back().or_else(|| self.snapshots().next())
    }

    /// Whether a later look at a growing log has found nothing new for it.
    #[doc(hidden)]
    pub fn has_same_steps(&self, later: &Self) -> bool {
        self.steps.len() == later.steps.len()
            && self.snapshots().next_back() == later.snapshots().next_back()
            && self.texts.last().map(|text| &text.place)
                == later.texts.last().map(|text| &text.place)
    }

    pub fn hash(&self) -> Option<u32> {
        self.identity.hash
    }

    /// The file that has it, if the log is made of several. Its lines count from that file's start.
    #[doc(hidden)]
    pub fn file(&self) -> Option<&str> {
        self.file.as_deref()
    }

    /// Such as `fragment GLSL3`.
    pub fn title(&self) -> String {
        if self.provenance == Provenance::Excerpts {
            return "excerpt".into();
        }
        match &self.name {
            Some(name) => format!("{} {name}", self.stage),
            None => self.stage.to_string(),
        }
    }

    /// Whether nothing says that a single pass made a step's snapshot from the one before.
    pub(crate) fn is_untied(&self, step: usize) -> bool {
        let pass = self.steps[step].pass();
        match self.provenance {
            // Such names as `ssa` and `out` are moments of a compile.
            Provenance::Archive => pass.is_none_or(|name| !name.contains('_')),
            Provenance::Excerpts => pass.is_none() && !self.is_pair(),
            Provenance::TraceNotes => self.is_between_passes(step),
            Provenance::Log | Provenance::Pair => false,
        }
    }
}

impl Log {
    /// Whether threads printed at the same time. A killed run breaks only one snapshot.
    pub fn is_garbled(&self) -> bool {
        self.interruptions > 1
    }

    pub fn size(&self) -> Size {
        Size { names: self.shaders.len() + self.names.len(), ..self.size }
    }

    /// Turns to another file, in which nothing continues what came before.
    #[doc(hidden)]
    pub fn begin_file(&mut self, name: &str) {
        let interruptions = if self.is_garbled() { self.interruptions } else { 0 };
        let shaders = std::mem::take(&mut self.shaders);
        let file = Some(name.into());
        let unread = std::mem::take(&mut self.unread);
        *self = Self { shaders, unread, interruptions, size: self.size, file, ..Self::default() };
    }

    pub fn note_interruption(&mut self) {
        self.interruptions += 1;
    }

    /// Says that the next snapshot belongs to no pass.
    #[doc(hidden)]
    pub fn note_heading(&mut self) {
        self.follows_heading = true;
    }

    pub fn add_pass(&mut self, name: &str, skipped: bool) {
        let pass = self.interned(name);
        self.add_interned_pass(pass, skipped);
    }

    #[doc(hidden)]
    pub fn add_interned_pass(&mut self, pass: Arc<String>, skipped: bool) {
        self.size.steps += 1;
        self.follows_heading = false;
        let step = Step { pass: Some(pass), snapshot: None, skipped, resumed: false };
        if let Some(step) = self.take_noted_step(step) {
            self.pending.push(step);
        }
    }

    /// The one copy of a pass's name that all its steps share.
    #[doc(hidden)]
    pub fn interned(&mut self, name: &str) -> Arc<String> {
        if let Some(interned) = self.names.get(name) {
            return interned.clone();
        }
        let interned = Arc::new(name.to_owned());
        self.names.insert(name.into(), interned.clone());
        interned
    }

    /// Names again a pass that has been named, because the next snapshot is its own.
    pub fn resume_pass(&mut self, name: &str) {
        let is_start = |step: &Step| step.snapshot.is_none() && step.pass() == Some(name);
        if let Some(back) = self.pending.iter().rev().take(MAX_INNER_PASSES).position(is_start) {
            self.pending.remove(self.pending.len() - 1 - back);
        }
        self.add_pass(name, false);
    }

    /// A dump that `stands_apart` has other text above it, such as a driver's heading.
    pub fn add_snapshot(&mut self, snapshot: Snapshot, identity: Identity, stands_apart: bool) {
        let is_drivers_dump = std::mem::take(&mut self.follows_heading);
        self.size.bytes = snapshot.bytes.end;
        if !is_drivers_dump && self.take_noted_snapshot(&snapshot, &identity) {
            return;
        }
        self.close_noted_step();
        let printing_step = self.pending.pop_if(|step| !step.skipped && !is_drivers_dump);
        let pass = printing_step.and_then(|step| step.pass);
        match pass {
            Some(_) => self.passes_with_snapshots += 1,
            None => self.size.steps += 1,
        }

        let pass_name = pass.as_deref().map(String::as_str);
        let is_translated = pass_name.is_some_and(|pass| TRANSLATORS.contains(&pass));
        // Outside a log of passes, nothing says that one dump was made from another.
        let is_lone = stands_apart && pass.is_none() && self.names.is_empty();
        let index = if is_translated || is_lone {
            self.add_logged_shader(&identity)
        } else {
            self.shader_for(&identity)
        };

        let previous = self.current.replace(index).filter(|&previous| previous != index);
        if let Some(previous) = previous {
            self.hand_over(previous, if is_translated { None } else { pass_name });
            self.shaders[index].turn = self.shaders[index].steps.len();
        }
        let shader = &mut self.shaders[index];
        shader.last_line = snapshot.line;
        shader.steps.append(&mut self.pending);
        shader.steps.push(Step { resumed: previous.is_some(), ..Step::printed(pass, snapshot) });
    }

    fn add_logged_shader(&mut self, identity: &Identity) -> usize {
        let index = self.add_shader(identity.clone(), Provenance::Log);
        self.identify(index, identity);
        index
    }

    /// The shader that a snapshot with this identity continues, or else a new one.
    fn shader_for(&mut self, identity: &Identity) -> usize {
        // Most snapshots are of the same shader as the last, and need no look-up.
        if let Some(current) = self.current
            && self.shaders[current].provenance == Provenance::Log
            && self.shaders[current].identity == *identity
        {
            return current;
        }
        let Some(index) = self.owner(identity) else { return self.add_logged_shader(identity) };
        self.identify(index, identity);
        index
    }

    /// Records the identity that a shader's latest snapshot has.
    fn identify(&mut self, index: usize, identity: &Identity) {
        let shader = &mut self.shaders[index];
        if identity.name.is_some() {
            shader.name = identity.name.clone();
        } else if identity.hash.is_some() && shader.name.is_none() {
            shader.named_late = true;
        }
        shader.identity = identity.clone();
        if identity.hash.is_some() {
            self.seen.insert(Identity { name: None, ..identity.clone() }, index);
        }
        self.seen.insert(identity.clone(), index);
    }

    pub(super) fn add_shader(&mut self, identity: Identity, provenance: Provenance) -> usize {
        self.shaders.push(LoggedShader {
            stage: identity.stage,
            name: None,
            steps: Vec::new(),
            identity,
            named_late: false,
            turn: 0,
            last_line: 0,
            file: self.file.clone(),
            provenance,
            lineage: Lineage::default(),
            texts: Vec::new(),
            text_steps: 0,
        });
        self.shaders.len() - 1
    }

    /// An archive says itself which shader each snapshot belongs to. Returns the new one's number.
    #[doc(hidden)]
    pub fn add_archived_shader(&mut self, identity: Identity) -> usize {
        let name = identity.name.clone();
        let index = self.add_shader(identity, Provenance::Archive);
        self.shaders[index].name = name;
        index
    }

    #[doc(hidden)]
    pub fn add_archived(&mut self, shader: usize, pass: &str, snapshot: Snapshot) {
        let pass = self.interned(pass);
        self.size.steps += 1;
        self.size.bytes = snapshot.bytes.end;
        self.shaders[shader].steps.push(Step::printed(Some(pass), snapshot));
    }

    /// Gives the last shader the passes named after its last snapshot.
    pub fn finish(&mut self) {
        self.close_noted_step();
        if let Some(current) = self.current {
            self.hand_over(current, None);
        }
        self.finish_excerpts();
    }

    /// Splits the silent passes between two shaders' snapshots. Linked stages go through the same
    /// passes in turn, so the second one's share starts as the first one's turn did.
    fn hand_over(&mut self, previous: usize, next_pass: Option<&str>) {
        let shader = &mut self.shaders[previous];
        let opening_pass = shader.steps.get(shader.turn).and_then(Step::pass);
        let mut share = self.pending.len();
        if next_pass.is_some()
            && next_pass != opening_pass
            && let Some(again) = self.pending.iter().rposition(|step| step.pass() == opening_pass)
        {
            share = again;
        }
        shader.steps.extend(self.pending.drain(..share));
    }

    /// The earlier shader that a snapshot with this identity belongs to.
    fn owner(&self, identity: &Identity) -> Option<usize> {
        let key = |hash, name: Option<&SmolStr>| Identity {
            stage: identity.stage,
            hash,
            name: name.cloned(),
        };
        // Only a shader that still lacks the hash or the name can gain it.
        let still_known_as = |key: Identity| {
            self.seen.get(&key).copied().filter(|&index| self.shaders[index].identity == key)
        };
        let newest = |candidates: [Option<usize>; 2]| {
            candidates.into_iter().flatten().max_by_key(|&index| self.shaders[index].last_line)
        };
        let same = self.seen.get(identity).copied();
        let nameless = still_known_as(key(identity.hash, None));
        let anonymous = still_known_as(key(None, None));
        if identity.name.is_none() {
            // Some drivers drop the name when they compile a variant.
            let original = same.filter(|&index| !self.shaders[index].named_late);
            return nameless.or_else(|| newest([original, anonymous]));
        }
        let hashless = still_known_as(key(None, identity.name.as_ref()));
        if identity.hash.is_none() {
            return same.or(hashless);
        }
        // Programs that share a source are linked one after the other, and names come last.
        let never_named = nameless.filter(|&index| self.shaders[index].name.is_none());
        same.or(never_named).or(hashless).or(anonymous)
    }
}
