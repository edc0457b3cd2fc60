//! Why an `if` was flattened or kept.

use super::Limits;
use super::cost::Ban;
use crate::ir::InstrId;
use crate::passes::{Outcome, Reason, Words};
use crate::print::counted;

#[derive(Clone, Copy, Debug)]
pub(super) enum Why {
    Flattened { cost: u32, limits: Limits },
    Collapsed { outer: InstrId, condition: InstrId },
    Speculated { head: InstrId },
    Predicated { head: InstrId },
    Selected { head: InstrId, choice: InstrId },
    Nested(InstrId),
    TooCostly { cost: u32, limits: Limits },
    Banned { head: InstrId, culprit: InstrId, ban: Ban, limits: Limits },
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
            Self::Banned { ban, .. } => (
                Outcome::Refused,
                match ban {
                    Ban::Jump => "jump",
                    Ban::SideEffect => "side-effect",
                    Ban::Speculation => "speculation",
                    Ban::Unlisted => "not-cheap",
                    Ban::Discard => "discard",
                    Ban::IndirectLoad => "indirect-load",
                    Ban::Expensive => "expensive",
                    Ban::NotFree => "too-costly",
                },
            ),
        }
    }

    fn cause(&self) -> Option<InstrId> {
        match *self {
            Self::Speculated { head } | Self::Predicated { head } | Self::Selected { head, .. } => {
                Some(head)
            }
            Self::Banned { culprit, .. } | Self::Nested(culprit) => Some(culprit),
            _ => None,
        }
    }

    fn explain(&self, w: &Words) -> String {
        let it = w.title(w.subject);
        let work = |cost: u32| counted(cost as usize, "ALU instruction");
        match *self {
            Self::Flattened { cost: 0, .. } => {
                format!("{it} was flattened: its branches cost nothing, so both now always run.")
            }
            Self::Flattened { cost, limits } => format!(
                "{it} was flattened: its branches are safe to run always, and hold {}, within {}.",
                work(cost),
                limit(limits)
            ),
            Self::Collapsed { outer, condition } => format!(
                "{it} now tests both conditions, as {}: {} held little else, and neither has an \
                 else-branch.",
                w.name(condition),
                w.title(outer)
            ),
            Self::Speculated { head } => {
                format!("{it} now always runs: it left its branch of {}.", w.title(head))
            }
            Self::Predicated { head } => {
                format!("{it} left {}, and now tests that condition itself.", w.title(head))
            }
            Self::Selected { head, choice } => format!(
                "{it} became {}: with {} gone, both values are there, and the condition picks one.",
                w.quote(choice),
                w.title(head)
            ),
            Self::Nested(inner) => format!(
                "{it} stays: only a branch of one block can be flattened, and {} is still in it.",
                w.title(inner)
            ),
            Self::TooCostly { cost, limits } => format!(
                "{it} stays: its branches hold {}, over {}. Copies, negations and fsat are free.",
                work(cost),
                limit(limits)
            ),
            Self::Banned { head, culprit, ban, limits } => {
                let clause = match ban {
                    Ban::Jump => "is a jump, which no bcsel can stand for".into(),
                    Ban::SideEffect => {
                        "has a side effect, which only its own branch may have".into()
                    }
                    Ban::Speculation => "is not marked as safe to run where the shader would have \
                        skipped it (reorderable and speculatable)"
                        .into(),
                    Ban::Unlisted => {
                        "is not among what Mesa takes to be cheap enough to run always".into()
                    }
                    Ban::Discard => "ends the invocation, and discard is off".into(),
                    Ban::IndirectLoad => {
                        "loads from a computed offset, and indirect_loads is off".into()
                    }
                    Ban::Expensive => "is slow, and expensive_alu is off".into(),
                    Ban::NotFree => format!(
                        "is more than a copy into a phi, which is all that fits {}",
                        limit(limits)
                    ),
                };
                if w.subject == culprit {
                    format!("{it} keeps {} from being flattened: it {clause}.", w.title(head))
                } else {
                    format!("{it} stays: {} in it {clause}.", w.quote(culprit))
                }
            }
        }
    }
}

fn limit(limits: Limits) -> String {
    match (limits.is_hinted, limits.max_cost) {
        (true, 0) => "the limit of 0 that the shader's \"don't flatten\" sets".into(),
        (true, _) => "what the shader's \"flatten\" allows".into(),
        (false, _) if limits.is_unlimited() => "a limit that allows anything".into(),
        (false, limit) => format!("the limit of {limit}"),
    }
}
