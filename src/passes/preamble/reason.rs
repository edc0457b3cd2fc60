//! Why a value moved to the preamble, or what keeps it in the entry point.

use super::Candidate;
use super::movable::RootCause;
use crate::ir::{InstrId, Mode, Op, Stage};
use crate::passes::{Outcome, Reason, Words};
use crate::print::counted;

#[derive(Clone, Copy, Debug)]
pub enum Why {
    Moved(Candidate),
    MovedAlong { stored_value: InstrId },
    IndexOfMoved { deref: InstrId },
    Blocked { cause: RootCause, uniform_sources: bool },
    NotUniform { through: InstrId, root: InstrId, cause: RootCause, partly_uniform: bool },
    Pinned { user: InstrId },
    NotWorthIt(Candidate),
    NoRoom { candidate: Candidate, stopped_at: InstrId, free: u32, total: u32 },
    Unweighed,
    Inner,
    Literal,
}

impl Reason for Why {
    fn label(&self) -> (Outcome, &'static str) {
        use Outcome::*;
        let refused_if = |close| if close { Refused } else { Untouched };
        match *self {
            Self::Moved(_) => (Acted, "moved"),
            Self::MovedAlong { .. } | Self::IndexOfMoved { .. } => (Acted, "moved-along"),
            Self::Blocked { cause, uniform_sources } => match cause {
                RootCause::Varies => (Untouched, "varies"),
                RootCause::Variable(_) => (Untouched, "variable-mode"),
                RootCause::Derivative => (refused_if(uniform_sources), "derivative"),
                RootCause::NotReorderable => (refused_if(uniform_sources), "not-reorderable"),
                RootCause::Speculation { .. } => (Refused, "speculation"),
                RootCause::LoopPhi => (Untouched, "loop-phi"),
                RootCause::JumpPhi => (Untouched, "jump-phi"),
                RootCause::SideEffect => (Untouched, "side-effect"),
                RootCause::NotListed => (Untouched, "not-movable"),
                RootCause::Unknown => (Untouched, "unknown"),
            },
            Self::NotUniform { partly_uniform, .. } => (refused_if(partly_uniform), "not-uniform"),
            Self::Pinned { .. } => (Refused, "avoided"),
            Self::NotWorthIt(candidate) => (refused_if(candidate.worth > 0.0), "not-worth-it"),
            Self::NoRoom { .. } => (Refused, "no-room"),
            Self::Unweighed => (Untouched, "movable"),
            Self::Inner => (Untouched, "only-inner-uses"),
            Self::Literal => (Untouched, "constant"),
        }
    }

    fn cause(&self) -> Option<InstrId> {
        match *self {
            Self::NotUniform { root, .. } => Some(root),
            Self::Blocked { cause: RootCause::Speculation { head }, .. } => Some(head),
            _ => None,
        }
    }

    fn explain(&self, w: &Words) -> String {
        let subject = w.subject_name();
        let main = &w.before.name;
        match *self {
            Self::Moved(Candidate { worth, rewrite_cost, slot, .. }) => format!(
                "{subject} moved to preamble slot {}: it saves {} per invocation and loading it \
                 back costs {}.",
                slot.unwrap_or_default(),
                amount(worth),
                amount(rewrite_cost)
            ),
            Self::MovedAlong { stored_value } => format!(
                "{subject} moved to the preamble along with {}, which needs it. Nothing in {main} \
                 reads it now, so it takes no slot.",
                w.name(stored_value)
            ),
            Self::IndexOfMoved { deref } => format!(
                "{subject} was deleted: it is taken to be the index of {}, which moved. Mesa \
                 prints a constant index as a bare number, so the text cannot tell for sure.",
                w.name(deref)
            ),
            Self::Blocked { cause, .. } => {
                format!("{} stays in {main}: it {}.", w.quote(w.subject), cause.explain(w))
            }
            Self::NotUniform { through, root, cause, .. } => {
                let reads = w.instr(w.subject).operands().any(|value| value == through);
                let link = if reads { "reads" } else { "joins the branches of an if on" };
                let origin = if through == root {
                    format!("{}, which", w.quote(root))
                } else {
                    format!("{}, which comes from {}. That", w.name(through), w.quote(root))
                };
                format!("{subject} stays in {main}: it {link} {origin} {}.", cause.explain(w))
            }
            Self::Pinned { user } if w.instr(w.subject).deref().is_some() => format!(
                "{subject} stays in {main}: it is uniform, but a deref cannot be stored, and {} \
                 reads it there.",
                w.name(user)
            ),
            Self::Pinned { user } => format!(
                "{subject} stays in {main}: it is uniform, but it is the bindless handle of {}, \
                 and the backend must see how a handle is built. What it is built from may still \
                 move.",
                w.name(user)
            ),
            Self::NotWorthIt(Candidate { worth, rewrite_cost, .. }) => format!(
                "{subject} stays in {main}: it is uniform, but moving it saves {} per invocation \
                 and loading it back costs {}.",
                amount(worth),
                amount(rewrite_cost)
            ),
            Self::NoRoom { candidate: Candidate { worth, size, .. }, stopped_at, free, total } => {
                let shortage = if stopped_at == w.subject {
                    format!(
                        "only {free} of {total} are left at its turn, and the best savings per \
                         unit go first"
                    )
                } else {
                    format!(
                        "placing stopped at {}, which saves at least as much per unit and did \
                         not fit",
                        w.name(stopped_at)
                    )
                };
                format!(
                    "{subject} stays in {main}: it would save {} for {} of storage, but \
                     {shortage}.",
                    amount(worth),
                    counted(size as usize, "unit")
                )
            }
            Self::Unweighed => format!(
                "{subject} could move: it is uniform, and code that stays reads it. Whether that \
                 pays is up to the driver's costs, which are not modelled here."
            ),
            Self::Inner => match &w.users()[..] {
                [] => format!("{subject} stays in {main}: it is uniform, but nothing reads it."),
                users => format!(
                    "{subject} is uniform, but gets no slot of its own: only movable code reads it \
                     ({}), and it leaves {main} only if all of that does.",
                    w.names(users)
                ),
            },
            Self::Literal => format!(
                "{subject} stays in {main}: it costs nothing to make, so storing it would save \
                 nothing."
            ),
        }
    }
}

/// Rounds a cost to two decimals.
fn amount(cost: f32) -> f32 {
    (cost * 100.0).round() / 100.0
}

impl RootCause {
    fn explain(self, w: &Words) -> String {
        let invocation = match w.run.before.stage {
            Stage::Fragment => "pixel",
            Stage::Vertex => "vertex",
            _ => "invocation",
        };
        match self {
            Self::Varies | Self::Variable(Mode::ShaderIn) => format!("can differ per {invocation}"),
            Self::Variable(mode) => {
                format!("points to {mode} memory, and only uniform and ubo variables move")
            }
            Self::Derivative => {
                "needs derivatives, and a preamble has no neighbouring pixels".into()
            }
            Self::NotReorderable => {
                "is not marked reorderable, so a store could change what it reads".into()
            }
            Self::Speculation { head } => format!(
                "is inside {}{}, and is not marked speculatable, so it may not run where the \
                 shader would have skipped it",
                w.construct(head),
                if matches!(w.instr(head).op, Op::If(_)) {
                    ", whose condition cannot move"
                } else {
                    ""
                }
            ),
            Self::LoopPhi => "is a loop's phi, and loops are never rebuilt in a preamble".into(),
            Self::JumpPhi => {
                "follows an if that one branch jumps out of, which cannot be rebuilt".into()
            }
            Self::SideEffect => "has a side effect".into(),
            Self::NotListed => {
                "is not among the intrinsics that the pass knows to be uniform".into()
            }
            Self::Unknown => {
                "is unknown to nirscope, which cannot tell whether Mesa would move it".into()
            }
        }
    }
}
