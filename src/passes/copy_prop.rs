//! Copy propagation: the users of a `mov` or `vecN` read its sources directly.

use super::{Outcome, Pass, Reason, Recipe, Rewriter, Words};
use crate::ir::{AluFlags, AluOp, Function, Instr, InstrId, Op, Src, Srcs, Swizzle};

pub(super) const PASS: Pass = Pass {
    name: "copy_prop",
    mesa_names: &["nir_copy_prop", "nir_opt_copy_prop"],
    summary: "Make the users of a mov or vecN read its sources",
    options: &[],
    changes_meaning: false,
    scope: "looks through mov and vecN",
    replay: Recipe::PLAIN,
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
        by: Block,
        others_moved: bool,
    },
    Unused,
}

#[derive(Clone, Copy, Debug)]
enum Block {
    SeveralValues,
    NoSwizzle,
    DeadMov,
}

/// What to do for one user of a copy.
enum Change {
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
    let (mut changes, mut blocked) = (Vec::new(), None);
    for user in rw.users(copy) {
        let (change, block) = plan(&rw.function, copy, user);
        changes.extend(change.map(|change| (user, change)));
        blocked = blocked.or(block.map(|block| (user, block)));
    }
    let others_moved = !changes.is_empty();
    if others_moved && !rw.may_rewrite(copy) {
        return;
    }
    for (user, change) in changes {
        match change {
            Change::Sources(srcs) => {
                rw.update(user, |instr| instr.srcs = srcs);
                if !rw[user].alu().is_some_and(AluOp::is_copy) {
                    rw.record(user, Why::Rewired);
                }
            }
            Change::Regather(lanes) => {
                let (op, shape) = (AluOp::vec(lanes.len()), rw[user].shape());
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
fn plan(function: &Function, copy: InstrId, user: InstrId) -> (Option<Change>, Option<Block>) {
    let (instr, mut srcs, mut block) = (&function[user], function[user].srcs.clone(), None);
    let whole = || {
        let all = Swizzle::identity(function[copy].shape().width());
        let source = through(&function[copy], all)?;
        (source.swizzle == all && function[source.value].shape() == function[copy].shape())
            .then_some(source.value.into())
    };
    for src in srcs.iter_mut().filter(|src| src.value == copy) {
        match (instr.alu(), through(&function[copy], src.swizzle)) {
            (Some(_), Some(direct)) => *src = direct,
            (Some(AluOp::Mov), None) => {
                let lanes = src.swizzle.lanes().map(|lane| function[copy].srcs[lane]);
                return (Some(Change::Regather(lanes.collect())), Some(Block::DeadMov));
            }
            (Some(_), None) => block = Some(Block::SeveralValues),
            (None, _) => match whole() {
                Some(direct) => *src = direct,
                None => block = Some(Block::NoSwizzle),
            },
        }
    }
    ((srcs != instr.srcs).then_some(Change::Sources(srcs)), block)
}

/// Where some lanes of a copy come from, if that is one value.
fn through(copy: &Instr, lanes: Swizzle) -> Option<Src> {
    let origin = |lane: usize| match copy.srcs[..] {
        [only] => (only.value, only.swizzle.lane(lane)),
        _ => (copy.srcs[lane].value, copy.srcs[lane].swizzle.lane(0)),
    };
    let value = origin(lanes.lanes().next()?).0;
    let swizzle = lanes.lanes().map(|lane| origin(lane).1).collect();
    lanes.lanes().all(|lane| origin(lane).0 == value).then_some(Src { value, swizzle })
}

impl Reason for Why {
    fn label(&self) -> (Outcome, &'static str) {
        match *self {
            Self::Deleted => (Outcome::Acted, "propagated"),
            Self::Rewired => (Outcome::Acted, "reads-through"),
            Self::Regathered { .. } => (Outcome::Acted, "regathered"),
            Self::Blocked { by: Block::SeveralValues, .. } => (Outcome::Refused, "several-values"),
            Self::Blocked { by: Block::NoSwizzle, .. } => (Outcome::Refused, "needs-swizzle"),
            Self::Blocked { by: Block::DeadMov, .. } => (Outcome::Refused, "held-by-dead-mov"),
            Self::Unused => (Outcome::Untouched, "unused"),
        }
    }

    fn explain(&self, w: &Words) -> String {
        let it = w.it();
        let sources = || w.list(&w.after[w.subject].srcs, |&src| w.source(src));
        match *self {
            Self::Deleted => {
                let users = w.users();
                let readers = if users.is_empty() { "its users".into() } else { w.names(&users) };
                format!(
                    "{it} was deleted: it only copies {}, which {readers} can read directly.",
                    sources()
                )
            }
            Self::Rewired => {
                format!("{it} skips a copy.{}", w.new_operands().unwrap_or_default())
            }
            Self::Regathered { copy, vector } => format!(
                "{it} takes lanes of {} that come from several values, so the new {} gathers them \
                 directly.{} The mov stays until dce.",
                w.name(copy),
                w.quote(vector),
                w.uses_now_read(vector)
            ),
            Self::Blocked { user, by, others_moved } => {
                let user = w.quote(user);
                let block = match by {
                    Block::SeveralValues => format!(
                        "{user} reads lanes of it that come from several values, and an \
                         operand can name only one"
                    ),
                    Block::NoSwizzle => format!(
                        "{user} is no ALU instruction and takes no swizzle, and a copy of {} \
                         is not one whole value in order",
                        sources()
                    ),
                    Block::DeadMov => format!("{user} was replaced, but reads it until dce runs"),
                };
                let others = if others_moved { " The uses that could skip it now do." } else { "" };
                format!("{it} stays: {block}.{others}")
            }
            Self::Unused => {
                format!("{it} stays: nothing reads it, and deleting it is left to dce.")
            }
        }
    }
}
