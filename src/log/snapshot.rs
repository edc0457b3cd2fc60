//! One printed shader: where it lies in the input, and what reading it gave.

use crate::ir::Shader;
use std::ops::Range;
use std::sync::Arc;

/// The place of one dump in the input.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Snapshot {
    pub bytes: Range<u64>,
    /// Its first line, counted from 1.
    pub line: u32,
    /// Mesa printed it because its validator failed.
    pub failed_validation: bool,
}

/// What could be read of a snapshot, and what is wrong with it.
#[derive(Clone, Debug)]
pub struct Parsed {
    pub shader: Arc<Shader>,
    /// In line order.
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Diagnostic {
    pub problem: Problem,
    pub line: u32,
    pub message: String,
    /// The line's text, and the byte in it at which reading failed.
    pub excerpt: Option<(String, usize)>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Problem {
    Unreadable,
    CutShort,
    /// The text reads well, but breaks a rule of NIR.
    Invalid,
    /// Mesa's own validator complained.
    Reported,
    /// Only a warning: the opcode is in no table.
    UnknownOpcode,
    /// Only a warning: a line is taken as left out, a snapshot has no code, or NIR was not read.
    Incomplete,
    /// Mesa might print this, but in what a person has written it is a slip.
    Mistake,
}

impl Diagnostic {
    pub fn new(problem: Problem, line: u32, message: impl Into<String>) -> Self {
        Self { problem, line, message: message.into(), excerpt: None }
    }

    pub fn is_error(&self) -> bool {
        !matches!(self.problem, Problem::UnknownOpcode | Problem::Incomplete)
    }
}

impl Parsed {
    pub fn errors(&self) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostics.iter().filter(|diagnostic| diagnostic.is_error())
    }
}

/// Reads snapshots on demand, since a log can be far larger than memory.
pub trait Source: Send + Sync {
    /// Never fails: what cannot be read comes back as a diagnostic.
    fn load(&self, snapshot: &Snapshot) -> Parsed;

    /// A snapshot's bytes. Two snapshots that have the same need not be parsed to be compared.
    fn text(&self, _snapshot: &Snapshot) -> Option<Vec<u8>> {
        None
    }
}
