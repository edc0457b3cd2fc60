//! What a pass decided about one instruction, and why.

use super::Words;
use crate::ir::{FunctionId, InstrId};
use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, PartialOrd, Ord)]
pub enum Outcome {
    /// The pass deleted, replaced, moved or rewrote the instruction.
    Acted,
    /// The instruction stayed, although one might have expected it to merge, move or be lowered.
    Refused,
    Untouched,
}

#[derive(Clone, Debug)]
pub struct Decision {
    pub function: FunctionId,
    pub instr: InstrId,
    pub outcome: Outcome,
    /// A stable name for the reason, such as `merged`.
    pub code: &'static str,
    /// The instruction at the root of the reason, which many decisions may share.
    pub cause: Option<InstrId>,
    pub(super) reason: Arc<dyn Reason>,
}

/// Why a pass made a decision. A reason holds ids and numbers, and is put into words on request.
pub(super) trait Reason: Any + Debug + Send + Sync {
    /// The outcome and the code.
    fn label(&self) -> (Outcome, &'static str);

    fn explain(&self, words: &Words) -> String;

    fn cause(&self) -> Option<InstrId> {
        None
    }
}

impl Decision {
    pub(super) fn new(function: FunctionId, instr: InstrId, reason: Arc<dyn Reason>) -> Self {
        let (outcome, code) = reason.label();
        Self { function, instr, outcome, code, cause: reason.cause(), reason }
    }
}

/// The reasons that all passes share.
#[derive(Debug)]
pub(super) enum Skipped {
    OutOfScope,
    Limit,
}

impl Reason for Skipped {
    fn label(&self) -> (Outcome, &'static str) {
        match self {
            Self::OutOfScope => (Outcome::Untouched, "out-of-scope"),
            Self::Limit => (Outcome::Untouched, "limit"),
        }
    }

    fn explain(&self, w: &Words) -> String {
        let pass = w.run.invocation.pass();
        match self {
            Self::OutOfScope => {
                format!("{} is left alone: {} only {}.", w.quote(w.subject), pass.name, pass.scope)
            }
            Self::Limit => format!(
                "{} is not decided yet: limit={} stopped the pass first.",
                w.subject_name(),
                w.run.rewrites
            ),
        }
    }
}
