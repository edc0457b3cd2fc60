//! A verdict together with what it rests on.

use super::{Evidence, Finding, Symptom, Verdict};
use crate::interp::Convention;
use std::fmt;

/// All that a comparison of two snapshots has to say.
#[doc(hidden)]
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Judgement {
    pub verdict: Verdict,
    /// Every output is computed by the same operations from the same inputs, so nothing had to run.
    pub is_proven: bool,
    /// What the verdict takes for granted, because the text does not say.
    pub assumed: Vec<Assumption>,
    /// The outputs that a verdict of `Same` says nothing about.
    pub uncompared: Vec<String>,
    /// For shaders from two files: what only the first, and only the second, reads or writes.
    pub unpaired: [Vec<String>; 2],
    /// Why the verdict is `Unknown`.
    pub cause: Option<Cause>,
    /// A difference that was seen, but that cannot be blamed on the step.
    pub suspect: Option<Symptom>,
}

#[doc(hidden)]
#[derive(Clone, PartialEq, Eq, Hash, Debug, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Assumption {
    /// An instruction of the later snapshot means what one of the earlier meant, by their opcodes.
    CutPoint {
        before: &'static str,
        after: &'static str,
    },
    /// An output that is gone is now this other one, which holds the same values.
    MovedOutput {
        before: String,
        after: String,
    },
    /// An operation that is not modelled depends on nothing but its operands.
    Function(&'static str),
    /// A system value that the step brings in has the value at which it changes nothing.
    Neutral(&'static str),
    Convention(Convention),
    /// The stages that are linked to this one ran with it, and their results were compared.
    Linked,
    /// The pass started again from where it had started before, for another variant.
    NewVariant,
    /// The code that an excerpt leaves out as `...` changes nothing.
    Gaps,
    /// A value that an excerpt takes from outside can be anything.
    FreeInputs,
}

#[doc(hidden)]
#[derive(Clone, PartialEq, Eq, Hash, Debug, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Cause {
    /// A snapshot is unreadable or invalid, or a pass failed, with the complaint.
    Broken(String),
    /// A snapshot does not run to its end, with what stops it.
    Stopped {
        is_later: bool,
        obstacle: String,
    },
    /// The earlier snapshot's behaviour is undefined on every input that was tried.
    Undefined,
    NoOutput,
    Rounding,
    ByDesign {
        pass: String,
        purpose: Option<&'static str>,
    },
    NewVariant,
    /// The log names a helper that ran the pass, so what the pass is meant to do is not known.
    Unnamed,
    /// The difference depends on something that only one snapshot reads, by name.
    Unpaired {
        is_later: bool,
        name: String,
    },
    /// The step has changed how it reaches its data, and too much else to say what became what.
    Respelled,
    LostOutput(String),
    NewOutput(String),
    Linking,
    /// The step would be correct under this convention, but the pass may not rely on it.
    Convention(Convention),
    /// The snapshots are moments many passes apart, or excerpts that may have nothing in common.
    Untied,
    GuessedInputs,
    UnpairedResults,
    TwoDrivers,
}

impl Judgement {
    fn of(verdict: Verdict) -> Self {
        Self {
            verdict,
            is_proven: false,
            assumed: Vec::new(),
            uncompared: Vec::new(),
            unpaired: Default::default(),
            cause: None,
            suspect: None,
        }
    }

    pub fn same_code() -> Self {
        Self::of(Verdict::SameCode)
    }

    pub fn same(evidence: Evidence) -> Self {
        Self::of(Verdict::Same(evidence))
    }

    pub(super) fn proven(instructions: usize) -> Self {
        let evidence = Evidence { inputs: 0, reached: instructions, instructions };
        Self { is_proven: true, ..Self::same(evidence) }
    }

    pub fn differs(finding: Finding) -> Self {
        Self::of(Verdict::Differs(finding.into()))
    }

    pub fn unknown(cause: Cause) -> Self {
        let verdict = Verdict::Unknown(cause.to_string());
        Self { cause: Some(cause), ..Self::of(verdict) }
    }

    /// The judgement on a step whose snapshots cannot be run.
    pub(super) fn broken(complaint: impl Into<String>) -> Self {
        Self::unknown(Cause::Broken(complaint.into()))
    }

    pub fn suspect(cause: Cause, symptom: Symptom) -> Self {
        let verdict = Verdict::Unknown(format!("{cause}; {symptom}"));
        Self { cause: Some(cause), suspect: Some(symptom), ..Self::of(verdict) }
    }

    pub(super) fn is_same(&self) -> bool {
        matches!(self.verdict, Verdict::Same(_) | Verdict::SameCode)
    }

    /// Whether the results were seen to differ, as a finding or as a suspect.
    pub(super) fn has_difference(&self) -> bool {
        self.verdict.finding().is_some() || self.suspect.is_some()
    }
}

impl fmt::Display for Assumption {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::CutPoint { before, after } if before == after => {
                write!(f, "each {before} reaches what it reached before")
            }
            Self::CutPoint { before, after } => write!(f, "{after} stands for {before}"),
            Self::MovedOutput { before, after } => write!(f, "{before} is now {after}"),
            Self::Function(name) => write!(f, "{name} depends only on its operands"),
            Self::Convention(convention) => convention.fmt(f),
            Self::NewVariant => {
                f.write_str("the pass starts a new variant, from where it last started")
            }
            Self::FreeInputs => f.write_str(
                "a value from outside can be anything, and is the same in both excerpts",
            ),
            Self::Gaps => {
                f.write_str("`...` changes nothing, and a loop that has one goes round once")
            }
            Self::Neutral(name) => write!(f, "the driver's {name} asks for no change"),
            Self::Linked => f.write_str("varyings matter only to the linked stages, which ran too"),
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let side = |is_later: &bool| if *is_later { "later" } else { "earlier" };
        match self {
            Self::Broken(complaint) => f.write_str(complaint),
            Self::Stopped { is_later, obstacle } => {
                write!(f, "in the {} snapshot, {obstacle}", side(is_later))
            }
            Self::Undefined => f.write_str(
                "on every input tried, the earlier snapshot branches on an undefined value or \
                 stores out of bounds",
            ),
            Self::NoOutput => f.write_str("no defined output is left to compare"),
            Self::Rounding => {
                f.write_str("the results differ, but rounding or a race could explain it")
            }
            Self::ByDesign { pass, purpose: Some(purpose) } => {
                write!(f, "{pass} changes meaning by design ({purpose})")
            }
            Self::ByDesign { pass, .. } => write!(f, "{pass} changes meaning by design"),
            Self::NewVariant => f.write_str(
                "a new variant starts here, from a state that may not have been printed",
            ),
            Self::Unnamed => {
                f.write_str("the log does not name this pass, which may change meaning by design")
            }
            Self::Unpaired { is_later, name } => {
                write!(f, "only the {} snapshot reads {name}", side(is_later))
            }
            Self::Untied => {
                f.write_str("nothing says that one pass made this snapshot from the one before")
            }
            Self::TwoDrivers => {
                f.write_str("two drivers lay out inputs and outputs in their own ways")
            }
            Self::GuessedInputs => f.write_str(
                "the two take different values from outside, and which is which is a guess",
            ),
            Self::UnpairedResults => {
                f.write_str("the values that the two excerpts end in could not be paired")
            }
            Self::Respelled => f.write_str("its accesses have changed, and could not be paired"),
            Self::LostOutput(name) => write!(f, "{name} is gone, and its replacement is not known"),
            Self::NewOutput(name) => write!(f, "{name} is a new output"),
            Self::Linking => {
                f.write_str("linking, which is not logged, may have moved work between stages")
            }
            Self::Convention(convention) => write!(f, "the step is right only if {convention}"),
        }
    }
}
