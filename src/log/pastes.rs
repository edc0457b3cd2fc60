//! What a text holds besides whole snapshots: excerpts, a before and an after, and unread NIR.

use super::index::Provenance;
use super::{Identity, Log, LoggedShader, Snapshot, Step};
use crate::ir::Stage;
use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;

/// With this many snapshots under pass names, a text is a log, and stray code in it is no excerpt.
const LOG_OF_PASSES: usize = 3;

/// Further stretches are reported as part of the last.
const MAX_UNREAD: usize = 1000;

/// Lines that look like NIR, but are in no snapshot.
#[doc(hidden)]
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Unread {
    /// The file that has them, if the log is made of several.
    pub file: Option<Arc<str>>,
    pub lines: RangeInclusive<u32>,
    pub flaw: Flaw,
}

#[doc(hidden)]
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Flaw {
    /// Shorthand, or code in the middle of a sentence.
    Informal,
    NoCode,
    Patch,
    BetweenSnapshots,
    CarriageReturns,
}

/// The excerpts of the file in hand. Only the file's end shows whether they are stray lines of a log.
#[derive(Clone, Debug, Default)]
pub(super) struct Excerpts {
    steps: Vec<Step>,
    lines: Vec<RangeInclusive<u32>>,
}

#[doc(hidden)]
impl Log {
    pub fn is_log_of_passes(&self) -> bool {
        self.passes_with_snapshots >= LOG_OF_PASSES
    }

    /// Adds an excerpt as a step. If it stands under a pass's name, it is that pass's result.
    pub fn add_excerpt(&mut self, snapshot: Snapshot, last_line: u32, is_under_pass: bool) {
        let lines = snapshot.line..=last_line;
        if self.is_log_of_passes() {
            self.note_unread(lines, Flaw::BetweenSnapshots);
            return;
        }
        let mut pass = None;
        if is_under_pass {
            pass = self.pending.pop_if(|step| !step.skipped).and_then(|step| step.pass);
            self.excerpts.steps.append(&mut self.pending);
        }
        if pass.is_none() {
            self.size.steps += 1;
        }
        self.size.bytes = snapshot.bytes.end;
        self.excerpts.steps.push(Step::printed(pass, snapshot));
        self.excerpts.lines.push(lines);
    }

    /// The excerpts of a text are the steps of one shader, which comes after the whole ones.
    pub(super) fn finish_excerpts(&mut self) {
        let Excerpts { mut steps, lines } = std::mem::take(&mut self.excerpts);
        if self.is_log_of_passes() {
            for lines in lines {
                self.note_unread(lines, Flaw::BetweenSnapshots);
            }
        } else if !steps.is_empty() {
            steps.append(&mut self.pending);
            let identity = Identity { stage: Stage::Unknown, hash: None, name: None };
            let index = self.add_shader(identity, Provenance::Excerpts);
            self.shaders[index].steps = steps;
        }
    }

    pub fn note_unread(&mut self, lines: RangeInclusive<u32>, flaw: Flaw) {
        let is_full = self.unread.len() >= MAX_UNREAD;
        if let Some(last) = self.unread.last_mut().filter(|last| last.file == self.file) {
            let is_near = last.flaw == flaw && lines.start().abs_diff(*last.lines.end()) <= 2;
            if is_near || is_full {
                last.lines =
                    *last.lines.start().min(lines.start())..=*last.lines.end().max(lines.end());
                return;
            }
        }
        self.unread.push(Unread { file: self.file.clone(), lines, flaw });
    }

    pub fn unread(&self) -> &[Unread] {
        &self.unread
    }

    /// If there are just two dumps, of one stage and with no pass between them, makes them the two
    /// steps of one shader.
    pub fn join_pair(&mut self) {
        let [first, second] = &self.shaders[..] else { return };
        let is_dump = |shader: &LoggedShader| {
            shader.provenance == Provenance::Log
                && shader.steps.len() == 1
                && shader.file().is_none()
        };
        let has_one_stage =
            first.stage == second.stage || [first.stage, second.stage].contains(&Stage::Unknown);
        if is_dump(first) && is_dump(second) && has_one_stage && second.steps[0].pass.is_none() {
            let mut second = self.shaders.remove(1);
            let first = &mut self.shaders[0];
            first.steps.extend(second.steps.drain(..).map(|step| Step { resumed: false, ..step }));
            first.texts.append(&mut second.texts);
            first.provenance = Provenance::Pair;
        }
    }

    /// The shader that is meant if none is named: the only one, not counting excerpts beside it.
    pub fn sole_shader(&self) -> Option<usize> {
        match &self.shaders[..] {
            [_] => Some(0),
            [whole, excerpts]
                if excerpts.provenance == Provenance::Excerpts && whole.file().is_none() =>
            {
                Some(0)
            }
            _ => None,
        }
    }
}

#[doc(hidden)]
impl LoggedShader {
    /// Whether it is just a before and an after, with no pass named between them.
    pub fn is_pair(&self) -> bool {
        matches!(self.nir_steps(), [first, second] if first.snapshot.is_some() && second.pass.is_none())
            && self.provenance != Provenance::Archive
    }

    /// Whether `Log::join_pair` has made it, so that `list` does not show it.
    pub fn is_joined(&self) -> bool {
        self.provenance == Provenance::Pair
    }
}

impl fmt::Display for Unread {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (first, last) = (self.lines.start(), self.lines.end());
        if self.flaw == Flaw::CarriageReturns {
            write!(f, "the NIR at line {first} was not read")?;
        } else if first == last {
            write!(f, "line {first} looks like NIR, but was not read")?;
        } else {
            write!(f, "lines {first} to {last} look like NIR, but were not read")?;
        }
        f.write_str(match self.flaw {
            Flaw::Informal => ": it is not as Mesa prints it, or other text shares its line",
            Flaw::NoCode => ": no instruction goes with it",
            Flaw::Patch => ": a patch mixes two versions, so paste one below the other",
            Flaw::BetweenSnapshots => ": it lies between the snapshots of a log",
            Flaw::CarriageReturns => ": its lines end in CR alone, which `tr '\\r' '\\n'` mends",
        })
    }
}
