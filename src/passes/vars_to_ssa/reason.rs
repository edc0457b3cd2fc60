//! What became of a variable's accesses, and why each phi is where it is.

use super::cells::PromotionBlocker;
use super::values::Phi;
use crate::ir::{InstrId, Op};
use crate::passes::{Outcome, Reason, Words};
use std::sync::Arc;

#[derive(Clone, Debug)]
pub(super) enum Why {
    Load {
        deref: InstrId,
        value: InstrId,
    },
    Store {
        deref: InstrId,
        value: InstrId,
    },
    /// The reason for the deref of a cell that became values.
    Promoted(Arc<[Phi]>),
    /// The reason for the instruction that replaces a load.
    Loaded {
        deref: InstrId,
        load: InstrId,
    },
    Phi {
        deref: InstrId,
        phi: Phi,
        is_written: bool,
    },
    OutOfBounds,
    Blocked {
        deref: InstrId,
        blocker: PromotionBlocker,
    },
    OnlyCopied,
}

impl Reason for Why {
    fn label(&self) -> (Outcome, &'static str) {
        match self {
            Self::Load { .. } | Self::Loaded { .. } => (Outcome::Acted, "load-replaced"),
            Self::Store { .. } => (Outcome::Acted, "store-removed"),
            Self::Promoted(_) => (Outcome::Untouched, "promoted"),
            Self::Phi { .. } => (Outcome::Acted, "phi"),
            Self::OutOfBounds => (Outcome::Acted, "out-of-bounds"),
            Self::Blocked { blocker: PromotionBlocker::Indirect(_), .. } => {
                (Outcome::Refused, "indirect")
            }
            Self::Blocked { blocker: PromotionBlocker::Escape(_), .. } => {
                (Outcome::Refused, "address-taken")
            }
            Self::Blocked { blocker: PromotionBlocker::Excerpt, .. } => {
                (Outcome::Refused, "excerpt")
            }
            Self::OnlyCopied => (Outcome::Refused, "only-copied"),
        }
    }

    fn cause(&self) -> Option<InstrId> {
        match *self {
            Self::Blocked {
                blocker: PromotionBlocker::Indirect(id) | PromotionBlocker::Escape(id),
                ..
            } => Some(id),
            _ => None,
        }
    }

    fn explain(&self, w: &Words) -> String {
        let subject = w.subject_name();
        match *self {
            Self::Load { deref, value } => {
                let held = match w.instr(value).op {
                    Op::Undef => "nothing has been stored there yet, so it is undefined".into(),
                    Op::Phi(_) if w.before.block_of(value).is_none() => {
                        format!(
                            "that depends on the path taken, so the phi {} gives it",
                            w.name(value)
                        )
                    }
                    _ => format!("here that is always {}", w.name(value)),
                };
                format!("{subject} no longer loads {}: {held}.", w.pointee(deref))
            }
            Self::Store { deref, value } => format!(
                "The store to {} was deleted: up to the next one, its loads read {} directly.",
                w.pointee(deref),
                w.name(value)
            ),
            Self::Promoted(ref phis) => {
                let joins = match &phis[..] {
                    [] => "It needs no phi, since no load can see two stores".into(),
                    _ => format!(
                        "Its phis are {}",
                        w.list(phis, |phi| format!(
                            "{} in {}",
                            w.name(phi.id),
                            w.block_name(phi.block)
                        ))
                    ),
                };
                format!(
                    "The variable {} became SSA values. {joins}. {subject} is left for dce.",
                    w.pointee(w.subject)
                )
            }
            Self::Loaded { deref, load } => {
                format!(
                    "{} is what {} loaded from {}.",
                    w.name(w.subject),
                    w.name(load),
                    w.pointee(deref)
                )
            }
            Self::Phi { deref, phi, is_written } => {
                let block = w.block_name(phi.block);
                let origin = w.block_name(phi.origin);
                let how = if is_written { "stores to it" } else { "joins other values of it" };
                format!(
                    "{} is the value of {} in {block}. {origin} {how}, and {block} can be reached \
                     both from there and otherwise: it is in {origin}'s dominance frontier.",
                    w.name(w.subject),
                    w.pointee(deref)
                )
            }
            Self::OutOfBounds => format!(
                "{subject} was deleted: its constant index is outside the array, where a load is \
                 undefined and a store does nothing."
            ),
            Self::Blocked { deref, blocker } => {
                let blocker = match blocker {
                    PromotionBlocker::Indirect(access) if access == w.subject => {
                        "its index is computed at run time".into()
                    }
                    PromotionBlocker::Indirect(access) => {
                        format!(
                            "{} has a computed index, and so may mean the same element",
                            w.name(access)
                        )
                    }
                    PromotionBlocker::Excerpt => "the code that is left out may use it too".into(),
                    PromotionBlocker::Escape(user) => {
                        format!("{} uses its address for more than a load or store", w.quote(user))
                    }
                };
                format!("The variable {} stays in memory: {blocker}.", w.pointee(deref))
            }
            Self::OnlyCopied => {
                format!("{subject} stays: no load or store names an element of what it copies.")
            }
        }
    }
}
