//! Sinks cheap instructions into the block that needs them, so that their values live less long.

use super::movable::{KINDS, MoveKind, unselected, with_kinds};
use super::{Guess, Invocation, Outcome, Pass, Reason, Recipe, RecordedStep, Rewriter, Words};
use crate::analysis::placement::Placement;
use crate::ir::{BlockId, InstrId};
use rustc_hash::FxHashMap;

pub(super) const PASS: Pass = Pass {
    name: "sink",
    mesa_names: &["nir_opt_sink"],
    summary: "Move instructions down into the block that uses them",
    options: &[KINDS],
    changes_meaning: false,
    scope: "moves instructions",
    replay: Recipe { guesses, ..Recipe::DEFAULT },
    run: |rw, options| {
        run(rw, options);
        Ok(())
    },
};

/// Takes a kind to have been asked for if some block has gained or lost instructions of it.
fn guesses(RecordedStep { defaults, before, after, .. }: RecordedStep) -> Vec<Guess> {
    let mut gains = FxHashMap::<_, i64>::default();
    for (shader, gain) in [(before, -1), (after, 1)] {
        let blocks =
            shader.bodies().flat_map(|(_, body)| body.blocks_in_order().map(move |b| (body, b)));
        for (block_index, (function, block)) in blocks.enumerate() {
            for id in function.instrs_in(block) {
                if let Ok(kind) = MoveKind::of(shader, function, id) {
                    *gains.entry((block_index, kind)).or_default() += gain;
                }
            }
        }
    }
    let moved = gains.into_iter().filter(|(_, gain)| *gain != 0).map(|((_, kind), _)| kind);
    vec![with_kinds(&defaults, &moved.collect()).into()]
}

#[derive(Clone, Copy, Debug)]
enum Why {
    Sunk {
        to: BlockId,
        short_of: Option<InstrId>,
    },
    Unselected {
        to: BlockId,
        kind: MoveKind,
    },
    UsedHere(InstrId),
    UsedApart,
    /// Sinking the instruction would take it into or out of this loop.
    Loop(InstrId),
    Unused,
}

/// Visits the instructions backwards, so that an operand can follow its user.
fn run(rw: &mut Rewriter, options: &Invocation) {
    let placement = Placement::of(&rw.function);
    for id in Vec::from_iter(rw.function.instrs()).into_iter().rev() {
        let kind = match MoveKind::of(rw.input, &rw.function, id) {
            Ok(kind) => kind,
            Err(pinned) => {
                rw.record(id, pinned);
                continue;
            }
        };
        let why = destination(rw, &placement, id, kind);
        let Why::Sunk { to, .. } = why else {
            rw.record(id, why);
            continue;
        };
        if !kind.is_selected(options) {
            rw.record(id, Why::Unselected { to, kind });
        } else if rw.may_rewrite(id) {
            let first = rw.function.after_phis(to);
            rw.move_to(id, to, first);
            rw.record(id, why);
        }
    }
}

/// Where an instruction would sink to, as [`Why::Sunk`], or else why it stays.
fn destination(rw: &Rewriter, placement: &Placement, id: InstrId, kind: MoveKind) -> Why {
    let function = &rw.function;
    let users = rw.users(id);
    let Some(home) = function.block_of(id) else { return Why::Unused };
    let Some(mut to) = placement.common_use_dominator(function, id, &users) else {
        return Why::Unused;
    };
    let mut short_of = None;
    if let Some(head) = placement.loop_left(home, to)
        && !kind.may_leave_loops()
    {
        let inside =
            placement.dominance.dominators(to).find(|&block| placement.is_inside(block, head));
        to = inside.unwrap_or(home);
        short_of = Some(head);
    }
    if let Some((head, preheader)) = placement.loop_entered(home, to) {
        to = preheader;
        short_of = Some(head);
    }
    if to != home {
        return Why::Sunk { to, short_of };
    }
    if let Some(head) = short_of {
        return Why::Loop(head);
    }
    let is_here =
        |&user: &InstrId| placement.common_use_dominator(function, id, &[user]) == Some(home);
    users.into_iter().find(is_here).map_or(Why::UsedApart, Why::UsedHere)
}

impl Reason for Why {
    fn label(&self) -> (Outcome, &'static str) {
        match self {
            Self::Sunk { .. } => (Outcome::Acted, "sunk"),
            Self::Unselected { .. } => (Outcome::Refused, "not-selected"),
            Self::UsedHere(_) => (Outcome::Untouched, "used-here"),
            Self::UsedApart => (Outcome::Untouched, "used-apart"),
            Self::Loop(_) => (Outcome::Refused, "loop"),
            Self::Unused => (Outcome::Untouched, "unused"),
        }
    }

    fn explain(&self, w: &Words) -> String {
        let subject = w.subject_name();
        let home = w.block(w.subject);
        let users = || w.names(&w.users());
        match *self {
            Self::Sunk { to, short_of: None } => format!(
                "{subject} sank from {home} to {}, the last block that lies on every path to {}.",
                w.block_with_scope(to),
                users()
            ),
            Self::Sunk { to, short_of: Some(head) } => format!(
                "{subject} sank from {home} to {}, as near to {} as it gets without crossing the \
                 edge of {}.",
                w.block_with_scope(to),
                users(),
                w.title(head)
            ),
            Self::Unselected { to, kind } => {
                format!(
                    "{subject} could sink to {}, but {}.",
                    w.block_with_scope(to),
                    unselected(w, kind)
                )
            }
            Self::UsedHere(user) => {
                format!("{subject} stays in {home}: {} needs it there.", w.title(user))
            }
            Self::UsedApart => {
                format!(
                    "{subject} stays in {home}: no later block lies on every path to {}.",
                    users()
                )
            }
            Self::Loop(head) if w.is_inside(w.subject, head) => format!(
                "{subject} stays in {}: it reads a resource, which may differ between invocations \
                 once they have left in different rounds.",
                w.title(head)
            ),
            Self::Loop(head) => format!(
                "{subject} stays in {home}: it is needed only in {}, but there it would run in \
                 every round.",
                w.title(head)
            ),
            Self::Unused => format!("{subject} stays: no code that can run reads it."),
        }
    }
}
