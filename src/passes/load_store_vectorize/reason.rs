//! Why accesses merged, or what kept them apart.

use super::MODEL;
use super::model::Misfit;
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
        stopped: Option<(InstrId, Obstacle)>,
    },
    Refused(InstrId, Obstacle),
    OtherBlock(InstrId),
    Alone,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Obstacle {
    /// By this many bytes.
    Apart(i64),
    Qualifiers,
    Fence(InstrId),
    Alias(InstrId),
    Driver(Misfit),
    Mode(&'static str),
}

impl Obstacle {
    /// Of several partners, an access is explained by the one that came nearest to merging.
    pub fn nearness(self) -> (bool, i64) {
        match self {
            Self::Apart(gap) | Self::Driver(Misfit::Gap(gap)) => (false, gap.saturating_neg()),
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
            Self::Driver(Misfit::Gap(gap)) => {
                format!("a gap of {} lies between them, which is too much for {driver}", bytes(gap))
            }
            Self::Driver(Misfit::Width(size, most)) => {
                format!(
                    "together they have {}, and {driver} allow {most} in components of this size",
                    bytes(size)
                )
            }
            Self::Driver(Misfit::Alignment(known, needed)) => format!(
                "their address is only known to be a multiple of {known}, and {driver} ask for {needed}"
            ),
            Self::Driver(Misfit::Size(size)) => {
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
            Self::Refused(_, obstacle) => (
                Outcome::Refused,
                match obstacle {
                    Obstacle::Apart(_) | Obstacle::Driver(Misfit::Gap(_)) => "not-adjacent",
                    Obstacle::Qualifiers => "qualifiers",
                    Obstacle::Fence(_) => "barrier",
                    Obstacle::Alias(_) => "may-alias",
                    Obstacle::Driver(Misfit::Alignment(..)) => "alignment",
                    Obstacle::Driver(_) => "driver-limit",
                    Obstacle::Mode(_) => "other-mode",
                },
            ),
            Self::OtherBlock(_) => (Outcome::Refused, "other-block"),
            Self::Alone => (Outcome::Untouched, "no-partner"),
        }
    }

    fn cause(&self) -> Option<InstrId> {
        match *self {
            Self::Refused(_, Obstacle::Fence(id) | Obstacle::Alias(id)) => Some(id),
            _ => None,
        }
    }

    fn explain(&self, w: &Words) -> String {
        let it = w.it();
        let named = |&id: &InstrId| match w.instr(id) {
            store if store.def.is_none() => {
                w.name(id);
                format!("the store of {}", w.instr(store.srcs[0].value).name())
            }
            _ => w.name(id),
        };
        match self {
            Self::Merged { parts, into, stopped } => {
                let rest = stopped.map(|(other, obstacle)| {
                    format!(" That does not merge with {}: {}.", named(&other), obstacle.clause(w))
                });
                format!(
                    "{} were merged into {}: their addresses differ by constants, and lie close together.{}",
                    w.list(parts, named),
                    w.quote(*into),
                    rest.unwrap_or_default()
                )
            }
            Self::Refused(other, obstacle) => {
                format!(
                    "{} was not merged with {}: {}.",
                    named(&w.subject),
                    named(other),
                    obstacle.clause(w)
                )
            }
            Self::OtherBlock(other) => format!(
                "{it} stays: {} has the same base, but is in {}, and only accesses in one block merge.",
                named(other),
                w.block(*other)
            ),
            Self::Alone => format!(
                "{it} stays: no other access like it has the same resource and an offset that \
                 differs from its own by a constant."
            ),
        }
    }
}
