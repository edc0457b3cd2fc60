//! Finds the steps that change a shader's results, by running both of their snapshots.

mod agreement;
mod attribution;
mod cleanup;
mod compare;
mod conclusion;
mod counterexample;
mod culprit;
mod dependence;
mod excerpts;
mod judge;
mod judgement;
mod minimize;
mod reduce;
mod schedule;
mod search;
mod shrink;
mod tasks;
mod trace_pair;
mod two_logs;
mod unlogged_pass;
mod witness;

#[expect(deprecated)]
pub use crate::compat::{BY_DESIGN, check_pair, check_run, check_step};
pub use culprit::Culprit;
pub(crate) use excerpts::align_excerpts;
pub use judge::{judge_pair, judge_run, judge_step, judge_valid_pair};
pub use judgement::{Assumption, Cause, Judgement};
pub use minimize::minimize;
pub use reduce::{Reduced, reduce};
pub use schedule::schedule;
pub use tasks::{JudgeTask, Judged, judge_all};
pub use unlogged_pass::UnloggedPass;
pub(crate) use witness::Witness;

use crate::diff::Diff;
use crate::interp::Inputs;
use crate::ir::Shader;
use std::sync::Arc;

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// Inputs that keep their value in every run. Each set is tried in turn.
    pub pinned: Vec<Inputs>,
    /// More passes that change a shader's meaning on purpose, beyond those that are known.
    pub by_design: Vec<String>,
}

#[derive(Clone, Debug)]
pub enum Verdict {
    /// Only numbering or declarations differ.
    SameCode,
    Same(Evidence),
    Differs(Box<Finding>),
    /// No verdict could be reached, for the cause that the text gives.
    Unknown(String),
}

/// What a verdict of `Same` rests on.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct Evidence {
    /// How many inputs gave a defined output that agreed.
    pub inputs: usize,
    /// How many of the two snapshots' instructions those inputs ran, and how many there are.
    pub reached: usize,
    pub instructions: usize,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub before: Arc<Shader>,
    pub after: Arc<Shader>,
    pub symptom: Symptom,
    /// The input that shows the symptom. Invalid IR needs none.
    pub inputs: Inputs,
    /// The earliest change that explains the symptom.
    pub culprit: Option<Culprit>,
    /// For a pass run here: the first rewrite after which the results differ, counted from 1.
    /// `before` and `after` then stand on either side of that rewrite.
    pub rewrite: Option<usize>,
    /// Instructions have the same ids in both shaders.
    same_ids: bool,
}

#[derive(Clone, PartialEq, Debug)]
#[non_exhaustive]
pub enum Symptom {
    /// An output component, and its value before and after.
    Output { name: String, expected: String, actual: String },
    /// The later snapshot runs on where the earlier one ends.
    Endless,
    /// The later snapshot is invalid IR. The text is the validator's message.
    Invalid(String),
}

impl Verdict {
    /// `same`, `differs` or `unknown`.
    pub fn word(&self) -> &'static str {
        match self {
            Self::SameCode | Self::Same(_) => "same",
            Self::Differs(_) => "differs",
            Self::Unknown(_) => "unknown",
        }
    }

    pub fn finding(&self) -> Option<&Finding> {
        if let Self::Differs(finding) = self { Some(finding) } else { None }
    }
}

impl Finding {
    pub fn diff(&self) -> Diff {
        if self.same_ids {
            Diff::of_run(&self.before, &self.after)
        } else {
            Diff::between(&self.before, &self.after)
        }
    }

    fn invalid(before: Arc<Shader>, after: Arc<Shader>, message: &str) -> Self {
        Self {
            before,
            after,
            symptom: Symptom::Invalid(message.into()),
            inputs: Inputs::default(),
            culprit: None,
            rewrite: None,
            same_ids: false,
        }
    }
}

impl std::fmt::Display for Symptom {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Output { name, expected, actual } => {
                write!(f, "{name} was {expected} and is now {actual}")
            }
            Self::Endless => f.write_str("the shader no longer ends"),
            Self::Invalid(message) => write!(f, "the IR is now invalid: {message}"),
        }
    }
}
