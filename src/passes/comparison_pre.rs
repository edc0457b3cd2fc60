//! Where a branch tests `a < b` and later code computes `a - b`, subtracts once for both.

use super::{Invocation, OptionSpec, Outcome, Pass, Reason, Recipe, Rewriter, TooLarge, Words};
use crate::ir::{AluOp, Cfg, Dominance, Function, InstrId, Src, Swizzle, to_float};
use rustc_hash::FxHashMap;

pub(super) const PASS: Pass = Pass {
    name: "comparison_pre",
    mesa_names: &["nir_opt_comparison_pre"],
    summary: "Share a subtraction between a branch's comparison and a later fadd",
    options: &[SWIZZLE_CONSTANTS],
    changes_meaning: false,
    scope: "pairs flt, fge, feq and fneu with fadd",
    replay: Recipe::DEFAULT,
    run,
};

const SWIZZLE_CONSTANTS: OptionSpec = OptionSpec::fix(
    "swizzle_constants",
    "If false, the negation test compares constant vectors without applying their swizzles",
);

#[derive(Clone, Copy, Debug)]
enum Why {
    Shared { comparison: InstrId, add: InstrId, sum: InstrId, by_fault: bool },
    Missed { comparison: InstrId, add: InstrId, by: Miss },
    NotNegated { comparison: InstrId, ours: Src, theirs: Src },
    Unusable(Miss),
    NoPartner,
    Vector,
}

/// Why a comparison cannot be paired.
#[derive(Clone, Copy, PartialEq, Debug)]
enum Miss {
    FeedsNoIf,
    ZeroOperand,
    UsedUp { by: InstrId },
    AddComesFirst,
    NotDominated,
}

struct SeenComparison {
    id: InstrId,
    /// The comparison's index in the walk.
    position: usize,
    unavailable: Option<Miss>,
}

struct PairFinder {
    dominance: Dominance,
    swizzle_constants: bool,
    comparisons: Vec<SeenComparison>,
    /// Indices into `comparisons`, by one operand and the magnitude of the other.
    by_operands: FxHashMap<(Src, Magnitude), Vec<usize>>,
    /// The last usable comparison that read each operand.
    latest: FxHashMap<Src, usize>,
}

/// A key that is equal for a scalar operand and its negation.
#[derive(PartialEq, Eq, Hash)]
enum Magnitude {
    Constant(u64),
    Value(Src),
}

fn run(rw: &mut Rewriter, options: &Invocation) -> Result<(), String> {
    let function = rw.original();
    let mut finder = PairFinder {
        dominance: Dominance::of(function, &Cfg::of(function)),
        swizzle_constants: options.flag(&SWIZZLE_CONSTANTS),
        comparisons: Vec::new(),
        by_operands: FxHashMap::default(),
        latest: FxHashMap::default(),
    };
    let preorder = |block| Some((finder.dominance.preorder(block)?, block));
    let mut blocks: Vec<_> = function.blocks_in_order().filter_map(preorder).collect();
    blocks.sort_unstable();
    let mut unpaired = Vec::new();
    let instrs = blocks.iter().flat_map(|&(_, block)| function.instrs_in(block));
    for (position, id) in instrs.enumerate() {
        use AluOp::{Fadd, Feq, Fge, Flt, Fneu};
        match function[id].alu() {
            Some(Fadd | Flt | Fge | Feq | Fneu) if function[id].shape().width() > 1 => {
                rw.record(id, Why::Vector);
            }
            Some(Flt | Fge | Feq | Fneu) => finder.remember(rw, id, position),
            Some(Fadd) if rw.is_full() && finder.partner(rw, id, position).is_some() => {
                rw.record(id, TooLarge);
            }
            Some(Fadd) if !finder.pair(rw, id, position) => {
                rw.record(id, finder.near_miss(rw, id, position).unwrap_or(Why::NoPartner));
                unpaired.push((id, position));
            }
            _ => {}
        }
    }
    // Only now are the comparisons known that come too late.
    for (add, position) in unpaired {
        if let Some(why @ Why::Missed { comparison, .. }) = finder.missed(rw, add, position) {
            rw.record(add, why);
            rw.record(comparison, why);
        }
    }
    Ok(())
}

impl PairFinder {
    fn remember(&mut self, rw: &mut Rewriter, id: InstrId, position: usize) {
        let branches = |value| rw.users(value).iter().any(|&user| rw[user].is_head());
        let inverts = |user: InstrId| rw[user].alu() == Some(AluOp::Inot) && branches(user);
        // Like Mesa, this looks at a constant's first component whatever the swizzle.
        let is_zero = |value| float(&rw.function, value, 0) == Some(0.0);
        let unavailable = if !branches(id) && !rw.users(id).into_iter().any(inverts) {
            Some(Miss::FeedsNoIf)
        } else if rw[id].operands().any(is_zero) {
            Some(Miss::ZeroOperand)
        } else {
            None
        };
        let index = self.comparisons.len();
        for (operand, magnitude) in self.keys(&rw.function, id) {
            if unavailable.is_none() {
                self.latest.insert(operand, index);
            }
            self.by_operands.entry((operand, magnitude)).or_default().push(index);
        }
        self.comparisons.push(SeenComparison { id, position, unavailable });
        rw.record(id, unavailable.map_or(Why::NoPartner, Why::Unusable));
    }

    fn keys(&self, function: &Function, id: InstrId) -> [(Src, Magnitude); 2] {
        let magnitude = |src: Src| {
            let src = negated(function, src).unwrap_or(src);
            let lane = if self.swizzle_constants { src.swizzle.lane(0) } else { 0 };
            match float(function, src.value, lane) {
                Some(constant) => Magnitude::Constant(constant.abs().to_bits()),
                None => Magnitude::Value(src),
            }
        };
        let srcs = &function[id].srcs;
        [(srcs[0], magnitude(srcs[1])), (srcs[1], magnitude(srcs[0]))]
    }

    /// The comparisons whose operands are those of an `fadd`, but for a sign.
    fn related(&self, function: &Function, add: InstrId) -> impl Iterator<Item = usize> {
        self.keys(function, add)
            .into_iter()
            .filter_map(|key| self.by_operands.get(&key))
            .flatten()
            .copied()
    }

    /// Why the comparison at `index` cannot serve an `fadd`, whatever their operands.
    fn miss(
        &self,
        original: &Function,
        index: usize,
        add: InstrId,
        position: usize,
    ) -> Option<Miss> {
        let comparison = &self.comparisons[index];
        if comparison.position > position {
            return Some(Miss::AddComesFirst);
        }
        match (original.block_of(comparison.id), original.block_of(add)) {
            (Some(outer), Some(inner)) if self.dominance.dominates(outer, inner) => {
                comparison.unavailable
            }
            _ => Some(Miss::NotDominated),
        }
    }

    /// The first usable comparison that an `fadd` matches, and which operand of it is the minuend.
    fn partner(&self, rw: &Rewriter, add: InstrId, position: usize) -> Option<(usize, usize)> {
        let usable = |&index: &usize| self.miss(rw.original(), index, add, position).is_none();
        let matches = self.related(&rw.function, add).filter(usable).filter_map(|index| {
            let comparison = self.comparisons[index].id;
            let minuend_side = minuend(&rw.function, comparison, add, self.swizzle_constants)?;
            Some((index, minuend_side))
        });
        matches.min()
    }

    /// Shares an `fadd` with a comparison if one matches, and returns whether it did.
    fn pair(&mut self, rw: &mut Rewriter, add: InstrId, position: usize) -> bool {
        let Some((index, minuend_side)) = self.partner(rw, add, position) else { return false };
        if !rw.may_rewrite(add) {
            return false;
        }
        let comparison = self.comparisons[index].id;
        self.comparisons[index].unavailable = Some(Miss::UsedUp { by: add });
        let by_fault = minuend(&rw.function, comparison, add, true) != Some(minuend_side);
        let sum = share(rw, comparison, add, minuend_side);
        for id in [comparison, add] {
            rw.record(id, Why::Shared { comparison, add, sum, by_fault });
        }
        true
    }

    /// A comparison with the right operands that could not be used.
    fn missed(&self, rw: &Rewriter, add: InstrId, position: usize) -> Option<Why> {
        self.related(&rw.function, add).find_map(|index| {
            let comparison = self.comparisons[index].id;
            minuend(&rw.function, comparison, add, self.swizzle_constants)?;
            let by = self.miss(rw.original(), index, add, position)?;
            Some(Why::Missed { comparison, add, by })
        })
    }

    /// A usable comparison that has one operand right.
    fn near_miss(&self, rw: &Rewriter, add: InstrId, position: usize) -> Option<Why> {
        let added = &rw[add].srcs;
        for (shared, ours) in [(added[0], added[1]), (added[1], added[0])] {
            if let Some(&index) = self.latest.get(&shared)
                && self.miss(rw.original(), index, add, position).is_none()
            {
                let comparison = self.comparisons[index].id;
                let compared = &rw[comparison].srcs;
                let theirs = if compared[0] == shared { compared[1] } else { compared[0] };
                return Some(Why::NotNegated { comparison, ours, theirs });
            }
        }
        None
    }
}

/// Which operand of the comparison the `fadd` takes as it is, while it takes the other negated.
fn minuend(
    function: &Function,
    comparison: InstrId,
    add: InstrId,
    swizzle_constants: bool,
) -> Option<usize> {
    let compared = &function[comparison].srcs;
    let added = &function[add].srcs;
    (0..2).find(|&minuend_side| {
        (0..2).any(|side| {
            added[side] == compared[minuend_side]
                && are_negations(
                    function,
                    added[1 - side],
                    compared[1 - minuend_side],
                    swizzle_constants,
                )
        })
    })
}

/// Whether two ALU sources are each other's negation in every lane that is read.
fn are_negations(function: &Function, a: Src, b: Src, swizzle_constants: bool) -> bool {
    if function[a.value].constant().is_some() && function[b.value].constant().is_some() {
        let read = |src: Src| {
            let lanes =
                if swizzle_constants { src.swizzle } else { Swizzle::identity(src.swizzle.len()) };
            lanes.lanes().map(move |lane| float(function, src.value, lane))
        };
        return read(a).eq(read(b).map(|value| value.map(|value| -value)));
    }
    match (negated(function, a), negated(function, b)) {
        (Some(inner), None) => inner == b,
        (None, Some(inner)) => inner == a,
        _ => false,
    }
}

/// The source that `src` is the negation of, if `src` reads an `fneg`.
fn negated(function: &Function, src: Src) -> Option<Src> {
    let instr = &function[src.value];
    if instr.alu() != Some(AluOp::Fneg) {
        return None;
    }
    let inner = instr.srcs.first()?;
    let swizzle = src.swizzle.lanes().map(|lane| inner.swizzle.lane(lane)).collect();
    Some(Src { value: inner.value, swizzle })
}

fn float(function: &Function, value: InstrId, lane: usize) -> Option<f64> {
    Some(to_float(*function[value].constant()?.get(lane)?, function[value].shape().bits))
}

/// Puts the subtraction ahead of the comparison, and returns it.
fn share(rw: &mut Rewriter, comparison: InstrId, add: InstrId, minuend_side: usize) -> InstrId {
    let old = rw[comparison].clone();
    rw.go_before(comparison);
    let operands =
        [0, 1].map(|side| rw.lanes(old.srcs[side].value, old.srcs[side].swizzle.lanes()));
    let negated = rw.alu(AluOp::Fneg, &[operands[1 - minuend_side]]);
    let sum = rw.alu(AluOp::Fadd, &[operands[minuend_side], negated]);
    let size = rw[sum].shape().bits;
    let mut sides = [rw.constant(size, &[0]); 2];
    sides[minuend_side] = sum;
    let test = rw.alu(old.alu().unwrap_or(AluOp::Flt), &sides);
    let copies = [sum, test].map(|value| rw.alu(AluOp::Mov, &[value]));
    rw.replace(add, copies[0]);
    rw.replace(comparison, copies[1]);
    sum
}

impl Reason for Why {
    fn label(&self) -> (Outcome, &'static str) {
        let code = |miss| match miss {
            Miss::FeedsNoIf => "feeds-no-if",
            Miss::ZeroOperand => "zero-operand",
            Miss::UsedUp { .. } => "used-up",
            Miss::AddComesFirst => "add-comes-first",
            Miss::NotDominated => "no-dominance",
        };
        match *self {
            Self::Shared { .. } => (Outcome::Acted, "shared"),
            Self::Missed { by, .. } => (Outcome::Refused, code(by)),
            Self::NotNegated { .. } => (Outcome::Refused, "not-negated"),
            Self::Unusable(miss) => (Outcome::Untouched, code(miss)),
            Self::NoPartner => (Outcome::Untouched, "no-partner"),
            Self::Vector => (Outcome::Untouched, "vector"),
        }
    }

    fn explain(&self, w: &Words) -> String {
        let subject = w.subject_name();
        let named = |id| if id == w.subject { "it".into() } else { w.name(id) };
        let operands = |id: InstrId| w.list(&w.instr(id).srcs, |&src| w.source(src));
        match *self {
            Self::Shared { comparison, add, sum, by_fault } => format!(
                "{subject} was replaced: {} compares {}, and {} {} their difference. The new {} \
                 computes that once, and the comparison tests it against 0.{}",
                named(comparison),
                operands(comparison),
                named(add),
                if by_fault { "was taken for" } else { "is" },
                w.name(sum),
                if by_fault {
                    " This is the fault that swizzle_constants=false asks for: the lanes that \
                     are read are not negations."
                } else {
                    ""
                }
            ),
            Self::Missed { comparison, add, by } => format!(
                "{subject} stays: {} is the difference of what {} compares, but {}.",
                named(add),
                named(comparison),
                by.explain(w, comparison)
            ),
            Self::NotNegated { comparison, ours, theirs } => format!(
                "{subject} stays: it shares an operand with {}, but {} is not the negation of {}.",
                w.quote(comparison),
                w.source(ours),
                w.source(theirs)
            ),
            Self::Unusable(miss) => format!("{subject} stays: {}.", miss.explain(w, w.subject)),
            Self::NoPartner if w.instr(w.subject).alu() == Some(AluOp::Fadd) => {
                format!(
                    "{subject} stays: no comparison of a branch that dominates it has the operands \
                     to match."
                )
            }
            Self::NoPartner => {
                format!(
                    "{subject} stays: no fadd that it dominates is left to take the difference of \
                     {}.",
                    operands(w.subject)
                )
            }
            Self::Vector => {
                format!("{subject} stays: it is a vector, and only scalars are paired.")
            }
        }
    }
}

impl Miss {
    fn explain(self, w: &Words, comparison: InstrId) -> String {
        match self {
            Self::FeedsNoIf => {
                "the comparison is no if's condition, directly or through one inot".into()
            }
            Self::ZeroOperand => {
                "the comparison reads a constant whose first component is 0".into()
            }
            Self::UsedUp { by } => format!("the comparison was already paired with {}", w.name(by)),
            Self::AddComesFirst => "the fadd comes before the comparison".into(),
            Self::NotDominated => {
                format!(
                    "the comparison is in {}, which does not dominate the fadd",
                    w.block_and_scope_of(comparison)
                )
            }
        }
    }
}
