//! Copy propagation: the users of a `mov` or `vecN` read its sources directly.

use super::{Outcome, Pass, Reason, Recipe, Rewriter, Words};
use crate::analysis::Component;
use crate::ir::{AluFlags, AluOp, Function, Instr, InstrId, Op, Src, Srcs, Swizzle};

pub(super) const PASS: Pass = Pass {
    name: "copy_prop",
    mesa_names: &["nir_copy_prop", "nir_opt_copy_prop"],
    summary: "Make the users of a mov or vecN read its sources",
    options: &[],
    changes_meaning: false,
    scope: "looks through mov and vecN",
    replay: Recipe::DEFAULT,
    run: |rw, _| {
        run(rw);
        Ok(())
    },
};

#[derive(Debug)]
enum Why {
    Deleted,
    Rewired,
    /// A `mov` of lanes from several values, whose uses went to a new `vecN`.
    Regathered {
        copy: InstrId,
        vector: InstrId,
    },
    Blocked {
        user: InstrId,
        by: CopyBlocker,
        others_moved: bool,
    },
    Unused,
}

/// Why a user still reads a copy.
#[derive(Clone, Copy, Debug)]
enum CopyBlocker {
    SeveralValues,
    NoSwizzle,
    DeadMov,
}

/// What to do for one user of a copy.
enum UserUpdate {
    Sources(Srcs),
    Regather(Srcs),
}

fn run(rw: &mut Rewriter) {
    for block in rw.original().blocks_in_order() {
        // The vectors made on the way are copies too, so this follows the block as it grows.
        let mut next = rw.function.instrs_in(block).next();
        while let Some(id) = next {
            next = rw.function.next(id);
            if rw[id].alu().is_some_and(AluOp::is_copy) {
                propagate(rw, id);
            }
        }
    }
}

fn propagate(rw: &mut Rewriter, copy: InstrId) {
    let mut changes = Vec::new();
    let mut blocked = None;
    for user in rw.users(copy) {
        let (change, blocker) = plan(&rw.function, copy, user);
        if let Some(change) = change {
            changes.push((user, change));
        }
        if let Some(blocker) = blocker {
            blocked.get_or_insert((user, blocker));
        }
    }
    let others_moved = !changes.is_empty();
    if others_moved && !rw.may_rewrite(copy) {
        return;
    }
    for (user, change) in changes {
        match change {
            UserUpdate::Sources(srcs) => {
                rw.update(user, |instr| instr.srcs = srcs);
                if !rw[user].alu().is_some_and(AluOp::is_copy) {
                    rw.record(user, Why::Rewired);
                }
            }
            UserUpdate::Regather(lanes) => {
                let op = AluOp::vec(lanes.len());
                let shape = rw[user].shape();
                rw.go_after(user);
                let vector = rw.emit(Op::Alu(op, AluFlags::empty()), &lanes, Some(shape));
                rw.replace_uses(user, vector);
                rw.record(user, Why::Regathered { copy, vector });
            }
        }
    }
    let why = match blocked {
        Some((user, by)) => Why::Blocked { user, by, others_moved },
        None if others_moved && !rw.is_used(copy) => {
            rw.remove(copy);
            Why::Deleted
        }
        None => Why::Unused,
    };
    rw.record(copy, why);
}

/// What a user can take from a copy, and why it would still read the copy afterwards.
fn plan(
    function: &Function,
    copy: InstrId,
    user: InstrId,
) -> (Option<UserUpdate>, Option<CopyBlocker>) {
    let instr = &function[user];
    let mut srcs = instr.srcs.clone();
    let mut blocker = None;
    for src in srcs.iter_mut().filter(|src| src.value == copy) {
        match (instr.alu(), through(&function[copy], src.swizzle)) {
            (Some(_), Some(direct)) => *src = direct,
            (Some(AluOp::Mov), None) => {
                let lanes = src.swizzle.lanes().map(|lane| function[copy].srcs[lane]);
                return (Some(UserUpdate::Regather(lanes.collect())), Some(CopyBlocker::DeadMov));
            }
            (Some(_), None) => blocker = Some(CopyBlocker::SeveralValues),
            (None, _) => match whole_source(function, copy) {
                Some(direct) => *src = direct,
                None => blocker = Some(CopyBlocker::NoSwizzle),
            },
        }
    }
    let change = if srcs == instr.srcs { None } else { Some(UserUpdate::Sources(srcs)) };
    (change, blocker)
}

/// The value that a copy repeats whole and in order, which a user without swizzles can read.
fn whole_source(function: &Function, copy: InstrId) -> Option<Src> {
    let shape = function[copy].shape();
    let all = Swizzle::identity(shape.width());
    let source = through(&function[copy], all)?;
    let is_whole = source.swizzle == all && function[source.value].shape() == shape;
    if is_whole { Some(source.value.into()) } else { None }
}

/// Where some lanes of a copy come from, if that is one value.
fn through(copy: &Instr, lanes: Swizzle) -> Option<Src> {
    let origin = |lane: usize| match copy.srcs[..] {
        [only] => Component { value: only.value, lane: only.swizzle.lane(lane) },
        _ => Component { value: copy.srcs[lane].value, lane: copy.srcs[lane].swizzle.lane(0) },
    };
    let value = origin(lanes.lanes().next()?).value;
    if lanes.lanes().any(|lane| origin(lane).value != value) {
        return None;
    }
    Some(Src { value, swizzle: lanes.lanes().map(|lane| origin(lane).lane).collect() })
}

impl Reason for Why {
    fn label(&self) -> (Outcome, &'static str) {
        match *self {
            Self::Deleted => (Outcome::Acted, "propagated"),
            Self::Rewired => (Outcome::Acted, "reads-through"),
            Self::Regathered { .. } => (Outcome::Acted, "regathered"),
            Self::Blocked { by: CopyBlocker::SeveralValues, .. } => {
                (Outcome::Refused, "several-values")
            }
            Self::Blocked { by: CopyBlocker::NoSwizzle, .. } => (Outcome::Refused, "needs-swizzle"),
            Self::Blocked { by: CopyBlocker::DeadMov, .. } => {
                (Outcome::Refused, "held-by-dead-mov")
            }
            Self::Unused => (Outcome::Untouched, "unused"),
        }
    }

    fn explain(&self, w: &Words) -> String {
        let subject = w.subject_name();
        let sources = || w.list(&w.after[w.subject].srcs, |&src| w.source(src));
        match *self {
            Self::Deleted => {
                let users = w.users();
                let readers = if users.is_empty() { "its users".into() } else { w.names(&users) };
                format!(
                    "{subject} was deleted: it only copies {}, which {readers} can read directly.",
                    sources()
                )
            }
            Self::Rewired => {
                format!("{subject} skips a copy.{}", w.new_operands().unwrap_or_default())
            }
            Self::Regathered { copy, vector } => format!(
                "{subject} takes lanes of {} that come from several values, so the new {} gathers \
                 them directly.{} The mov stays until dce.",
                w.name(copy),
                w.quote(vector),
                w.uses_now_read(vector)
            ),
            Self::Blocked { user, by, others_moved } => {
                let user = w.quote(user);
                let clause = match by {
                    CopyBlocker::SeveralValues => format!(
                        "{user} reads lanes of it that come from several values, and an \
                         operand can name only one"
                    ),
                    CopyBlocker::NoSwizzle => format!(
                        "{user} is no ALU instruction and takes no swizzle, and a copy of {} \
                         is not one whole value in order",
                        sources()
                    ),
                    CopyBlocker::DeadMov => {
                        format!("{user} was replaced, but reads it until dce runs")
                    }
                };
                let others = if others_moved { " The uses that could skip it now do." } else { "" };
                format!("{subject} stays: {clause}.{others}")
            }
            Self::Unused => {
                format!("{subject} stays: nothing reads it, and deleting it is left to dce.")
            }
        }
    }
}
