//! Why a value shares a phi's register, or needs a copy.

use super::webs::{CoalesceFailure, MAX_MEMBERS, Webs};
use crate::ir::{BlockId, InstrId};
use crate::passes::{Outcome, Reason, Words};
use std::sync::Arc;

#[derive(Debug)]
pub(super) enum Why {
    Phi { register: InstrId, webs: Arc<Webs> },
    Shares { register: InstrId, phi: InstrId },
    Apart { phi: InstrId, block: BlockId, failure: CoalesceFailure },
    // The rest are for the instructions that the pass makes.
    Register { members: Vec<InstrId> },
    Load { value: InstrId, register: InstrId },
    Store { value: InstrId, register: InstrId },
    Copy { source: InstrId, phi: InstrId },
}

impl Reason for Why {
    fn label(&self) -> (Outcome, &'static str) {
        match self {
            Self::Phi { .. } | Self::Register { .. } => (Outcome::Acted, "register"),
            Self::Shares { .. } | Self::Load { .. } | Self::Store { .. } => {
                (Outcome::Acted, "shares-register")
            }
            Self::Copy { .. } => (Outcome::Acted, "copy"),
            Self::Apart {
                failure: CoalesceFailure::Constant | CoalesceFailure::Undefined, ..
            } => (Outcome::Untouched, "needs-no-register"),
            Self::Apart { .. } => (Outcome::Refused, "needs-copy"),
        }
    }

    fn explain(&self, w: &Words) -> String {
        let subject = w.subject_name();
        match *self {
            Self::Phi { register, ref webs } => {
                let sources = Vec::from_iter(w.before[w.subject].phi_sources());
                let fates = w.list(&sources, |&(block, source)| {
                    format!(
                        "{} {}",
                        w.name(source),
                        fate(w, block, webs.failure(w.subject, source))
                    )
                });
                format!(
                    "{subject} became the register {}. Of its sources, {fates}.",
                    w.name(register)
                )
            }
            Self::Shares { register, phi } => format!(
                "{subject} is computed straight into {}, the register of {}, so it needs no copy.",
                w.name(register),
                w.name(phi)
            ),
            Self::Apart { phi, block, failure } => {
                format!(
                    "{subject}, a source of {}, {}.",
                    w.name(phi),
                    fate(w, block, Some(failure))
                )
            }
            Self::Register { ref members } => {
                format!(
                    "{subject} is a register, which may be set many times. It holds {}.",
                    w.names(members)
                )
            }
            Self::Load { value, register } => {
                format!("{subject} reads the register {}, for {}.", w.name(register), w.name(value))
            }
            Self::Store { value, register } => format!(
                "This says that {} goes into the register {}. A back end makes one instruction of \
                 the two.",
                w.name(value),
                w.name(register)
            ),
            Self::Copy { source, phi } => format!(
                "{subject} is a real copy, of {}, which could not share the register of {}.",
                w.name(source),
                w.name(phi)
            ),
        }
    }
}

/// What becomes of a phi's source, as the rest of a sentence about it.
fn fate(w: &Words, block: BlockId, failure: Option<CoalesceFailure>) -> String {
    let end = format!("at the end of {}", w.block_name(block));
    let cause = match failure {
        None => return "shares that register".into(),
        Some(CoalesceFailure::Constant) => return format!("is a constant that is stored {end}"),
        Some(CoalesceFailure::Undefined) => return "is undefined, so nothing is stored".into(),
        Some(CoalesceFailure::Deref) => "it is an address".into(),
        Some(CoalesceFailure::Live { live, set }) => {
            format!("{} is still live when {} is set", w.name(live), w.name(set))
        }
        Some(CoalesceFailure::SetAtOnce(a, b)) => {
            format!("{} and {} are set at the same time", w.name(a), w.name(b))
        }
        Some(CoalesceFailure::WebTooLarge) => {
            format!("the pass puts at most {MAX_MEMBERS} values in one register")
        }
    };
    format!("needs a copy {end}, because {cause}")
}
