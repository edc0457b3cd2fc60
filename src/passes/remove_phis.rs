//! Removes the phis that have nothing to choose between.

use super::{Outcome, Pass, Reason, Recipe, Rewriter, Words};
use crate::ir::{BlockId, Cfg, Dominance, Instr, InstrId, Op};

pub(super) const PASS: Pass = Pass {
    name: "remove_phis",
    mesa_names: &["nir_opt_remove_phis"],
    summary: "Remove phis whose sources are all the same",
    options: &[],
    changes_meaning: false,
    scope: "looks at phis",
    replay: Recipe::DEFAULT,
    run: |rw, _| {
        let dominance = Dominance::of(&rw.function, &Cfg::of(&rw.function));
        rw.sweep(|rw, id| if rw[id].is_phi() { decide(rw, &dominance, id) } else { None });
        Ok(())
    },
};

#[derive(Debug)]
enum Why {
    Replaced(InstrId),
    /// The phi's sources compute the same thing in different blocks.
    Recomputed {
        source: InstrId,
        copy: InstrId,
        block: BlockId,
    },
    Undefined,
    Differ(InstrId, InstrId),
    Unavailable(InstrId),
    Unreachable,
}

fn decide(rw: &mut Rewriter, dominance: &Dominance, phi: InstrId) -> Option<Why> {
    let Some(dominator) = dominance.parent(rw.function.block_of(phi)?) else {
        return Some(Why::Unreachable);
    };
    let is_real_source = |&value: &InstrId| value != phi && rw[value].op != Op::Undef;
    let sources = Vec::from_iter(rw[phi].operands().filter(is_real_source));
    let Some(&source) = sources.first() else {
        if !rw.may_rewrite(phi) {
            return None;
        }
        rw.go_before(phi);
        let shape = rw[phi].shape();
        let undefined = rw.emit(Op::Undef, &[], Some(shape));
        rw.replace(phi, undefined);
        return Some(Why::Undefined);
    };
    let differs =
        |&&other: &&InstrId| other != source && !compute_the_same(&rw[other], &rw[source]);
    if let Some(&other) = sources.iter().find(differs) {
        return Some(Why::Differ(source, other));
    }
    let is_available = |value| {
        rw.function.block_of(value).is_some_and(|home| dominance.dominates(home, dominator))
    };
    if is_available(source) {
        if !rw.may_rewrite(phi) {
            return None;
        }
        rw.replace(phi, source);
        return Some(Why::Replaced(source));
    }
    let instr = rw[source].clone();
    if !is_recomputable(&instr) || !instr.operands().all(is_available) {
        return Some(Why::Unavailable(source));
    }
    if !rw.may_rewrite(phi) {
        return None;
    }
    rw.go_to_end(dominator);
    let shape = instr.shape();
    let copy = rw.emit(instr.op, &instr.srcs, Some(shape));
    rw.replace(phi, copy);
    Some(Why::Recomputed { source, copy, block: dominator })
}

fn is_recomputable(instr: &Instr) -> bool {
    matches!(instr.op, Op::Alu(..) | Op::Const(_)) && instr.is_eliminable()
}

fn compute_the_same(a: &Instr, b: &Instr) -> bool {
    let is_swapped = || {
        a.alu().and_then(|op| op.info()).is_some_and(|info| info.commutative)
            && a.srcs[0] == b.srcs[1]
            && a.srcs[1] == b.srcs[0]
            && a.srcs[2..] == b.srcs[2..]
    };
    is_recomputable(a)
        && a.op == b.op
        && a.shape() == b.shape()
        && (a.srcs == b.srcs || is_swapped())
}

impl Reason for Why {
    fn label(&self) -> (Outcome, &'static str) {
        match self {
            Self::Replaced(_) => (Outcome::Acted, "one-value"),
            Self::Recomputed { .. } => (Outcome::Acted, "recomputed"),
            Self::Undefined => (Outcome::Acted, "undefined"),
            Self::Differ(..) => (Outcome::Untouched, "sources-differ"),
            Self::Unavailable(_) => (Outcome::Refused, "not-dominating"),
            Self::Unreachable => (Outcome::Untouched, "unreachable"),
        }
    }

    fn explain(&self, w: &Words) -> String {
        let subject = w.subject_name();
        match *self {
            Self::Replaced(value) => {
                let is_plain = w.before[w.subject].operands().all(|source| source == value);
                let aside = if is_plain { "" } else { ", the phi itself or undefined" };
                format!(
                    "{subject} was removed: each of its sources is the same as {}{aside}.{}",
                    w.name(value),
                    w.uses_now_read(value)
                )
            }
            Self::Recomputed { source, copy, block } => format!(
                "{subject} was removed: each of its defined sources computes what {} does, so {} \
                 does that once, in {}, ahead of all paths here.",
                w.quote(source),
                w.name(copy),
                w.block_name(block)
            ),
            Self::Undefined => {
                format!("{subject} became undefined: no path brings it a defined value.")
            }
            Self::Differ(a, b) => format!(
                "{subject} stays: it has to choose, since {} and {} differ.",
                w.quote(a),
                w.quote(b)
            ),
            Self::Unavailable(value) => format!(
                "{subject} stays: {} is all that it can give, but that is not computed on every \
                 path to {}, and cannot be recomputed ahead of them.",
                w.quote(value),
                w.block(w.subject)
            ),
            Self::Unreachable => {
                format!("{subject} stays: no path reaches {}.", w.block(w.subject))
            }
        }
    }
}
