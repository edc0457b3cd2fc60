//! Why an `if` was flattened or kept.

use super::FlattenLimits;
use super::cost::FlattenBlocker;
use crate::ir::InstrId;
use crate::passes::{Outcome, Reason, Words};
use crate::print::counted;

#[derive(Clone, Copy, Debug)]
pub(super) enum Why {
    Flattened {
        cost: u32,
        limits: FlattenLimits,
    },
    Collapsed {
        outer: InstrId,
        condition: InstrId,
    },
    Speculated {
        head: InstrId,
    },
    Predicated {
        head: InstrId,
    },
    Selected {
        head: InstrId,
        choice: InstrId,
    },
    Nested(InstrId),
    TooCostly {
        cost: u32,
        limits: FlattenLimits,
    },
    Blocked {
        head: InstrId,
        blocking_instr: InstrId,
        blocker: FlattenBlocker,
        limits: FlattenLimits,
    },
}

impl Reason for Why {
    fn label(&self) -> (Outcome, &'static str) {
        match self {
            Self::Flattened { .. } => (Outcome::Acted, "flattened"),
            Self::Collapsed { .. } => (Outcome::Acted, "collapsed"),
            Self::Speculated { .. } => (Outcome::Acted, "speculated"),
            Self::Predicated { .. } => (Outcome::Acted, "predicated"),
            Self::Selected { .. } => (Outcome::Acted, "selected"),
            Self::Nested(_) => (Outcome::Refused, "nested"),
            Self::TooCostly { .. } => (Outcome::Refused, "too-costly"),
            Self::Blocked { blocker, .. } => (
                Outcome::Refused,
                match blocker {
                    FlattenBlocker::Jump => "jump",
                    FlattenBlocker::SideEffect => "side-effect",
                    FlattenBlocker::Speculation => "speculation",
                    FlattenBlocker::Unlisted => "not-cheap",
                    FlattenBlocker::Discard => "discard",
                    FlattenBlocker::IndirectLoad => "indirect-load",
                    FlattenBlocker::Expensive => "expensive",
                    FlattenBlocker::NotFree => "too-costly",
                },
            ),
        }
    }

    fn cause(&self) -> Option<InstrId> {
        match *self {
            Self::Speculated { head } | Self::Predicated { head } | Self::Selected { head, .. } => {
                Some(head)
            }
            Self::Blocked { blocking_instr, .. } | Self::Nested(blocking_instr) => {
                Some(blocking_instr)
            }
            _ => None,
        }
    }

    fn explain(&self, w: &Words) -> String {
        let subject = w.title(w.subject);
        let work = |cost: u32| counted(cost as usize, "ALU instruction");
        match *self {
            Self::Flattened { cost: 0, .. } => {
                format!(
                    "{subject} was flattened: its branches cost nothing, so both now always run."
                )
            }
            Self::Flattened { cost, limits } => format!(
                "{subject} was flattened: its branches are safe to run always, and hold {}, within \
                 {}.",
                work(cost),
                limit(limits)
            ),
            Self::Collapsed { outer, condition } => format!(
                "{subject} now tests both conditions, as {}: {} held little else, and neither has \
                 an else-branch.",
                w.name(condition),
                w.title(outer)
            ),
            Self::Speculated { head } => {
                format!("{subject} now always runs: it left its branch of {}.", w.title(head))
            }
            Self::Predicated { head } => {
                format!("{subject} left {}, and now tests that condition itself.", w.title(head))
            }
            Self::Selected { head, choice } => format!(
                "{subject} became {}: with {} gone, both values are there, and the condition picks \
                 one.",
                w.quote(choice),
                w.title(head)
            ),
            Self::Nested(inner) => format!(
                "{subject} stays: only a branch of one block can be flattened, and {} is still in \
                 it.",
                w.title(inner)
            ),
            Self::TooCostly { cost, limits } => format!(
                "{subject} stays: its branches hold {}, over {}. Copies, negations and fsat are \
                 free.",
                work(cost),
                limit(limits)
            ),
            Self::Blocked { head, blocking_instr, blocker, limits } => {
                let clause = match blocker {
                    FlattenBlocker::Jump => "is a jump, which no bcsel can stand for".into(),
                    FlattenBlocker::SideEffect => {
                        "has a side effect, which only its own branch may have".into()
                    }
                    FlattenBlocker::Speculation => {
                        "is not marked as safe to run where the shader would have \
                        skipped it (reorderable and speculatable)"
                            .into()
                    }
                    FlattenBlocker::Unlisted => {
                        "is not among what Mesa takes to be cheap enough to run always".into()
                    }
                    FlattenBlocker::Discard => "ends the invocation, and discard is off".into(),
                    FlattenBlocker::IndirectLoad => {
                        "loads from a computed offset, and indirect_loads is off".into()
                    }
                    FlattenBlocker::Expensive => "is slow, and expensive_alu is off".into(),
                    FlattenBlocker::NotFree => format!(
                        "is more than a copy into a phi, which is all that fits {}",
                        limit(limits)
                    ),
                };
                if w.subject == blocking_instr {
                    format!("{subject} keeps {} from being flattened: it {clause}.", w.title(head))
                } else {
                    format!("{subject} stays: {} in it {clause}.", w.quote(blocking_instr))
                }
            }
        }
    }
}

fn limit(limits: FlattenLimits) -> String {
    match (limits.is_hinted, limits.max_cost) {
        (true, 0) => "the limit of 0 that the shader's \"don't flatten\" sets".into(),
        (true, _) => "what the shader's \"flatten\" allows".into(),
        (false, _) if limits.is_unlimited() => "a limit that allows anything".into(),
        (false, limit) => format!("the limit of {limit}"),
    }
}
