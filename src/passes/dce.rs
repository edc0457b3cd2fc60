//! Dead code elimination: whatever no side effect needs is deleted.

use super::hidden_indices::HiddenIndices;
use super::{Outcome, Pass, Reason, Recipe, Rewriter, Words};
use crate::ir::{Function, InstrId, Op, Table};
use std::collections::VecDeque;

pub(super) const PASS: Pass = Pass {
    name: "dce",
    mesa_names: &["nir_opt_dce"],
    summary: "Delete instructions whose results nothing needs",
    options: &[],
    changes_meaning: false,
    scope: "deletes instructions",
    replay: Recipe::DEFAULT,
    run: |rw, _| {
        run(rw);
        Ok(())
    },
};

/// A chain of uses is spelled out for this many links.
const MAX_LINKS: usize = 4;

#[derive(Clone, Copy, Debug)]
enum Why {
    Root,
    /// `user` is the next step on the shortest way to `root`.
    Live {
        user: InstrId,
        root: InstrId,
    },
    MayBeIndex {
        deref: InstrId,
    },
    Dead,
}

fn run(rw: &mut Rewriter) {
    let function = rw.original();
    let live = liveness(function);
    let hidden = HiddenIndices::among(function, |deref| live[deref].is_some());
    let mut dead = Vec::new();
    for id in function.instrs_and_heads() {
        if let Some(why) = live[id] {
            rw.record(id, why);
        } else if let Some(deref) = hidden.reader(id) {
            rw.record(id, Why::MayBeIndex { deref });
        } else {
            dead.push(id);
        }
    }
    // Going backwards removes users before what they read, which keeps the IR valid at any limit.
    // Only a loop's phi can still read a value then, and is removed along with it.
    for id in dead.into_iter().rev() {
        if rw.function.block_of(id).is_none() || !rw.may_rewrite(id) {
            continue;
        }
        let mut worklist = vec![id];
        while let Some(id) = worklist.pop() {
            if rw.function.block_of(id).is_some() {
                rw.remove(id);
                rw.record(id, Why::Dead);
                worklist.extend(rw.users(id));
            }
        }
    }
}

fn liveness(function: &Function) -> Table<InstrId, Option<Why>> {
    let mut live = function.arena().side(None);
    let roots = function.instrs_and_heads().filter(|&id| !function[id].is_eliminable());
    let mut queue: VecDeque<_> = roots.map(|root| (root, root)).collect();
    for &(root, _) in &queue {
        live[root] = Some(Why::Root);
    }
    while let Some((user, root)) = queue.pop_front() {
        for value in function[user].operands() {
            if live[value].is_none() {
                live[value] = Some(Why::Live { user, root });
                queue.push_back((value, root));
            }
        }
    }
    live
}

impl Reason for Why {
    fn label(&self) -> (Outcome, &'static str) {
        match self {
            Self::Root => (Outcome::Untouched, "root"),
            Self::Live { .. } => (Outcome::Untouched, "live"),
            Self::MayBeIndex { .. } => (Outcome::Untouched, "may-be-index"),
            Self::Dead => (Outcome::Acted, "dead"),
        }
    }

    fn cause(&self) -> Option<InstrId> {
        if let Self::Live { root, .. } = *self { Some(root) } else { None }
    }

    fn explain(&self, w: &Words) -> String {
        let subject = w.subject_name();
        match *self {
            Self::Root => format!("{} stays: it {}.", w.quote(w.subject), necessity(w, w.subject)),
            Self::Live { user, root } if user == root && w.instr(root).is_result() => {
                format!("{subject} is live: it is a result of the excerpt.")
            }
            Self::Live { user, root } if user == root => {
                format!(
                    "{subject} is live: it is read by {}, which {}.",
                    w.quote(root),
                    necessity(w, root)
                )
            }
            Self::Live { user, root } => {
                let next = |&id: &InstrId| match w.reason_of::<Self>(id)? {
                    Self::Live { user, .. } if *user != root => Some(*user),
                    _ => None,
                };
                let mut chain = std::iter::successors(Some(user), next);
                let mut links: Vec<_> =
                    chain.by_ref().take(MAX_LINKS).map(|id| w.name(id)).collect();
                if chain.next().is_some() {
                    links.push("…".into());
                }
                let links = links.join(" → ");
                let needed = necessity(w, root);
                format!("{subject} is live: it feeds {links} → {}, which {needed}.", w.quote(root))
            }
            Self::MayBeIndex { deref } => format!(
                "{subject} stays: nothing live names it, but it may be the index of {}. Mesa \
                 prints a constant index as a bare number, so the text cannot tell.",
                w.name(deref)
            ),
            Self::Dead => match &w.users()[..] {
                [] => {
                    format!("{subject} was deleted: nothing reads it, and it has no side effect.")
                }
                [user] => {
                    format!(
                        "{subject} was deleted: only {} reads it, which is dead too.",
                        w.name(*user)
                    )
                }
                users => format!(
                    "{subject} was deleted: only {} read it, which are dead too.",
                    w.names(users)
                ),
            },
        }
    }
}

fn necessity(w: &Words, root: InstrId) -> &'static str {
    match &w.instr(root).op {
        Op::If(_) | Op::Loop(..) | Op::Jump(_) => "is control flow, and dce never removes that",
        _ if w.instr(root).is_result() => "may read it",
        Op::Call(_) => "may have side effects",
        Op::Intrinsic(intrinsic) if intrinsic.op.info().is_some() => "has a side effect",
        _ => "is unknown to nirscope, and so taken to have a side effect",
    }
}
