//! Why a value shares a phi's register, or needs a copy.

use super::webs::{MAX_MEMBERS, Obstacle, Webs};
use crate::ir::{BlockId, InstrId};
use crate::passes::{Outcome, Reason, Words};
use std::sync::Arc;

#[derive(Debug)]
pub(super) enum Why {
    Phi { register: InstrId, webs: Arc<Webs> },
    Shares { register: InstrId, phi: InstrId },
    Apart { phi: InstrId, block: BlockId, obstacle: Obstacle },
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
            Self::Apart { obstacle: Obstacle::Constant | Obstacle::Undefined, .. } => {
                (Outcome::Untouched, "needs-no-register")
            }
            Self::Apart { .. } => (Outcome::Refused, "needs-copy"),
        }
    }

    fn explain(&self, w: &Words) -> String {
        let it = w.it();
        match *self {
            Self::Phi { register, ref webs } => {
                let sources = Vec::from_iter(w.before[w.subject].phi_sources());
                let fates = w.list(&sources, |&(block, source)| {
                    format!(
                        "{} {}",
                        w.name(source),
                        fate(w, block, webs.obstacle(w.subject, source))
                    )
                });
                format!("{it} became the register {}. Of its sources, {fates}.", w.name(register))
            }
            Self::Shares { register, phi } => format!(
                "{it} is computed straight into {}, the register of {}, so it needs no copy.",
                w.name(register),
                w.name(phi)
            ),
            Self::Apart { phi, block, obstacle } => {
                format!("{it}, a source of {}, {}.", w.name(phi), fate(w, block, Some(obstacle)))
            }
            Self::Register { ref members } => {
                format!(
                    "{it} is a register, which may be set many times. It holds {}.",
                    w.names(members)
                )
            }
            Self::Load { value, register } => {
                format!("{it} reads the register {}, for {}.", w.name(register), w.name(value))
            }
            Self::Store { value, register } => format!(
                "This says that {} goes into the register {}. A back end makes one instruction of the two.",
                w.name(value),
                w.name(register)
            ),
            Self::Copy { source, phi } => format!(
                "{it} is a real copy, of {}, which could not share the register of {}.",
                w.name(source),
                w.name(phi)
            ),
        }
    }
}

/// What becomes of a phi's source, as the rest of a sentence about it.
fn fate(w: &Words, block: BlockId, obstacle: Option<Obstacle>) -> String {
    let end = format!("at the end of {}", w.block_name(block));
    let cause = match obstacle {
        None => return "shares that register".into(),
        Some(Obstacle::Constant) => return format!("is a constant that is stored {end}"),
        Some(Obstacle::Undefined) => return "is undefined, so nothing is stored".into(),
        Some(Obstacle::Deref) => "it is an address".into(),
        Some(Obstacle::Live { live, set }) => {
            format!("{} is still live when {} is set", w.name(live), w.name(set))
        }
        Some(Obstacle::SetAtOnce(a, b)) => {
            format!("{} and {} are set at the same time", w.name(a), w.name(b))
        }
        Some(Obstacle::TooLarge) => {
            format!("the pass puts at most {MAX_MEMBERS} values in one register")
        }
    };
    format!("needs a copy {end}, because {cause}")
}
