//! Why accesses merged, or what kept them apart.

use super::MODEL;
use super::model::Rejection;
use crate::ir::InstrId;
use crate::passes::{Outcome, Reason, Words};
use crate::print::counted;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub(super) enum Why {
    /// `stopped` is the access that came nearest to joining these too.
    Merged {
        parts: Arc<[InstrId]>,
        into: InstrId,
        stopped: Option<(InstrId, MergeBlocker)>,
    },
    Refused(InstrId, MergeBlocker),
    OtherBlock(InstrId),
    Alone,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum MergeBlocker {
    /// A gap of this many bytes lies between the accesses.
    Apart(i64),
    Qualifiers,
    Fence(InstrId),
    Alias(InstrId),
    Driver(Rejection),
    Mode(&'static str),
}

impl MergeBlocker {
    /// Ranks obstacles, since an access is explained by the partner that came nearest to merging.
    /// A smaller gap is nearer, and any other obstacle is nearer than a gap.
    pub fn nearness(self) -> (bool, i64) {
        match self {
            Self::Apart(gap) | Self::Driver(Rejection::Gap(gap)) => (false, gap.saturating_neg()),
            _ => (true, 0),
        }
    }

    fn clause(self, w: &Words) -> String {
        let model = w.run.invocation.text(&MODEL);
        let driver = if w.is_recorded() {
            format!("the driver's likely limits ({model})")
        } else {
            format!("the limits of model={model}")
        };
        let bytes = |count: i64| counted(count.unsigned_abs() as usize, "byte");
        match self {
            Self::Apart(gap) => format!("a gap of {} lies between them", bytes(gap)),
            Self::Qualifiers => {
                "they differ in opcode or access qualifiers, or are volatile".into()
            }
            Self::Fence(fence) => {
                format!("{} lies between them, and neither may cross that", w.quote(fence))
            }
            Self::Alias(other) => {
                format!("{} lies between them, and may touch the same memory", w.quote(other))
            }
            Self::Driver(Rejection::Gap(gap)) => {
                format!("a gap of {} lies between them, which is too much for {driver}", bytes(gap))
            }
            Self::Driver(Rejection::Width { bytes: size, max_bytes }) => {
                format!(
                    "together they have {}, and {driver} allow {max_bytes} in components of this \
                     size",
                    bytes(size)
                )
            }
            Self::Driver(Rejection::Alignment { known, needed }) => format!(
                "their address is only known to be a multiple of {known}, and {driver} ask for \
                 {needed}"
            ),
            Self::Driver(Rejection::Size(size)) => {
                format!("{driver} have no such access of {}", bytes(size))
            }
            Self::Mode(memory) => {
                format!("they would fit, but this run leaves {memory} memory alone")
            }
        }
    }
}

impl Reason for Why {
    fn label(&self) -> (Outcome, &'static str) {
        match self {
            Self::Merged { .. } => (Outcome::Acted, "merged"),
            Self::Refused(_, blocker) => (
                Outcome::Refused,
                match blocker {
                    MergeBlocker::Apart(_) | MergeBlocker::Driver(Rejection::Gap(_)) => {
                        "not-adjacent"
                    }
                    MergeBlocker::Qualifiers => "qualifiers",
                    MergeBlocker::Fence(_) => "barrier",
                    MergeBlocker::Alias(_) => "may-alias",
                    MergeBlocker::Driver(Rejection::Alignment { .. }) => "alignment",
                    MergeBlocker::Driver(_) => "driver-limit",
                    MergeBlocker::Mode(_) => "other-mode",
                },
            ),
            Self::OtherBlock(_) => (Outcome::Refused, "other-block"),
            Self::Alone => (Outcome::Untouched, "no-partner"),
        }
    }

    fn cause(&self) -> Option<InstrId> {
        match *self {
            Self::Refused(_, MergeBlocker::Fence(id) | MergeBlocker::Alias(id)) => Some(id),
            _ => None,
        }
    }

    fn explain(&self, w: &Words) -> String {
        let subject = w.subject_name();
        let named = |&id: &InstrId| match w.instr(id) {
            store if store.def.is_none() => {
                // A store has no name to show, but the sentence offers a jump to it.
                w.name(id);
                format!("the store of {}", w.instr(store.srcs[0].value).name())
            }
            _ => w.name(id),
        };
        match self {
            Self::Merged { parts, into, stopped } => {
                let rest = stopped.map(|(other, blocker)| {
                    format!(" That does not merge with {}: {}.", named(&other), blocker.clause(w))
                });
                format!(
                    "{} were merged into {}: their addresses differ by constants, and lie close \
                     together.{}",
                    w.list(parts, named),
                    w.quote(*into),
                    rest.unwrap_or_default()
                )
            }
            Self::Refused(other, blocker) => {
                format!(
                    "{} was not merged with {}: {}.",
                    named(&w.subject),
                    named(other),
                    blocker.clause(w)
                )
            }
            Self::OtherBlock(other) => format!(
                "{subject} stays: {} has the same base, but is in {}, and only accesses in one \
                 block merge.",
                named(other),
                w.block(*other)
            ),
            Self::Alone => format!(
                "{subject} stays: no other access like it has the same resource and an offset that \
                 differs from its own by a constant."
            ),
        }
    }
}
