//! Sinks cheap instructions into the block that needs them, so that their values live less long.

use super::movable::{Class, KINDS, unselected, with_kinds};
use super::{Guess, Invocation, Outcome, Pass, Reason, Recipe, Rewriter, Step, Words};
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
    replay: Recipe { guesses, ..Recipe::PLAIN },
    run: |rw, options| {
        run(rw, options);
        Ok(())
    },
};

/// A kind was asked for if some block has gained or lost instructions of it.
fn guesses(Step { plain, before, after, .. }: Step) -> Vec<Guess> {
    let mut gains = FxHashMap::<_, i64>::default();
    for (shader, gain) in [(before, -1), (after, 1)] {
        let blocks =
            shader.bodies().flat_map(|(_, body)| body.blocks_in_order().map(move |b| (body, b)));
        for (place, (function, block)) in blocks.enumerate() {
            for id in function.instrs_in(block) {
                if let Ok(class) = Class::of(shader, function, id) {
                    *gains.entry((place, class)).or_default() += gain;
                }
            }
        }
    }
    let moved = gains.into_iter().filter(|(_, gain)| *gain != 0).map(|((_, class), _)| class);
    vec![with_kinds(&plain, &moved.collect()).into()]
}

#[derive(Clone, Copy, Debug)]
enum Why {
    Sunk {
        to: BlockId,
        short_of: Option<InstrId>,
    },
    Unselected {
        to: BlockId,
        class: Class,
    },
    UsedHere(InstrId),
    UsedApart,
    /// Sinking it would take it into or out of this loop.
    Loop(InstrId),
    Unused,
}

/// Backwards, so that an operand can follow its user.
fn run(rw: &mut Rewriter, options: &Invocation) {
    let placement = Placement::of(&rw.function);
    for id in Vec::from_iter(rw.function.instrs()).into_iter().rev() {
        let class = match Class::of(rw.input, &rw.function, id) {
            Ok(class) => class,
            Err(pinned) => {
                rw.record(id, pinned);
                continue;
            }
        };
        match destination(rw, &placement, id, class) {
            Why::Sunk { to, .. } if !class.is_selected(options) => {
                rw.record(id, Why::Unselected { to, class });
            }
            Why::Sunk { .. } if !rw.may_rewrite(id) => {}
            why => {
                if let Why::Sunk { to, .. } = why {
                    let first = rw.function.after_phis(to);
                    rw.move_to(id, to, first);
                }
                rw.record(id, why);
            }
        }
    }
}

fn destination(rw: &Rewriter, placement: &Placement, id: InstrId, class: Class) -> Why {
    let (function, users) = (&rw.function, rw.users(id));
    let (Some(home), Some(mut to)) =
        (function.block_of(id), placement.meeting_point(function, id, &users))
    else {
        return Why::Unused;
    };
    let mut short_of = None;
    if let Some(head) = placement.left(home, to).filter(|_| !class.may_leave_loops()) {
        let inside =
            placement.dominance.upwards(to).find(|&block| placement.is_inside(block, head));
        (to, short_of) = (inside.unwrap_or(home), Some(head));
    }
    if let Some((head, preheader)) = placement.entered(home, to) {
        (to, short_of) = (preheader, Some(head));
    }
    let is_here = |&user: &InstrId| placement.meeting_point(function, id, &[user]) == Some(home);
    match short_of {
        _ if to != home => Why::Sunk { to, short_of },
        Some(head) => Why::Loop(head),
        None => users.into_iter().find(is_here).map_or(Why::UsedApart, Why::UsedHere),
    }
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
        let (it, home) = (w.it(), w.block(w.subject));
        let users = || w.names(&w.users());
        match *self {
            Self::Sunk { to, short_of: None } => format!(
                "{it} sank from {home} to {}, the last block that lies on every path to {}.",
                w.block_place(to),
                users()
            ),
            Self::Sunk { to, short_of: Some(head) } => format!(
                "{it} sank from {home} to {}, as near to {} as it gets without crossing the edge \
                 of {}.",
                w.block_place(to),
                users(),
                w.title(head)
            ),
            Self::Unselected { to, class } => {
                format!("{it} could sink to {}, but {}.", w.block_place(to), unselected(w, class))
            }
            Self::UsedHere(user) => {
                format!("{it} stays in {home}: {} needs it there.", w.title(user))
            }
            Self::UsedApart => {
                format!("{it} stays in {home}: no later block lies on every path to {}.", users())
            }
            Self::Loop(head) if w.is_inside(w.subject, head) => format!(
                "{it} stays in {}: it reads a resource, which may differ between invocations once \
                 they have left in different rounds.",
                w.title(head)
            ),
            Self::Loop(head) => format!(
                "{it} stays in {home}: it is needed only in {}, but there it would run in every round.",
                w.title(head)
            ),
            Self::Unused => format!("{it} stays: no code that can run reads it."),
        }
    }
}
