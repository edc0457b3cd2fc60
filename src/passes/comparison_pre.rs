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
    replay: Recipe::PLAIN,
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
    Unfit(Miss),
    NoPartner,
    Vector,
}

#[derive(Clone, Copy, PartialEq, Debug)]
enum Miss {
    FeedsNoIf,
    ZeroOperand,
    UsedUp { by: InstrId },
    AddComesFirst,
    NotDominated,
}

struct Comparison {
    id: InstrId,
    /// Its place in the walk.
    position: usize,
    unavailable: Option<Miss>,
}

struct Walk {
    dominance: Dominance,
    swizzle_constants: bool,
    comparisons: Vec<Comparison>,
    /// Indices into `comparisons`, by one operand and the magnitude of the other.
    by_operands: FxHashMap<(Src, Magnitude), Vec<usize>>,
    /// The last usable comparison that read each operand.
    latest: FxHashMap<Src, usize>,
}

/// The same for a scalar operand and its negation.
#[derive(PartialEq, Eq, Hash)]
enum Magnitude {
    Constant(u64),
    Value(Src),
}

fn run(rw: &mut Rewriter, options: &Invocation) -> Result<(), String> {
    let function = rw.original();
    let mut walk = Walk {
        dominance: Dominance::of(function, &Cfg::of(function)),
        swizzle_constants: options.flag(&SWIZZLE_CONSTANTS),
        comparisons: Vec::new(),
        by_operands: FxHashMap::default(),
        latest: FxHashMap::default(),
    };
    let preorder = |block| Some((walk.dominance.preorder(block)?, block));
    let mut blocks: Vec<_> = function.blocks_in_order().filter_map(preorder).collect();
    blocks.sort_unstable();
    let mut unpaired = Vec::new();
    for (position, id) in
        blocks.iter().flat_map(|&(_, block)| function.instrs_in(block)).enumerate()
    {
        use AluOp::{Fadd, Feq, Fge, Flt, Fneu};
        match function[id].alu() {
            Some(Fadd | Flt | Fge | Feq | Fneu) if function[id].shape().width() > 1 => {
                rw.record(id, Why::Vector);
            }
            Some(Flt | Fge | Feq | Fneu) => walk.remember(rw, id, position),
            Some(Fadd) if rw.is_full() && walk.partner(rw, id, position).is_some() => {
                rw.record(id, TooLarge);
            }
            Some(Fadd) if !walk.pair(rw, id, position) => {
                rw.record(id, walk.lookalike(rw, id, position).unwrap_or(Why::NoPartner));
                unpaired.push((id, position));
            }
            _ => {}
        }
    }
    // Only now are the comparisons known that come too late.
    for (add, position) in unpaired {
        if let Some(why @ Why::Missed { comparison, .. }) = walk.missed(rw, add, position) {
            rw.record(add, why);
            rw.record(comparison, why);
        }
    }
    Ok(())
}

impl Walk {
    fn remember(&mut self, rw: &mut Rewriter, id: InstrId, position: usize) {
        let branches = |value| rw.users(value).iter().any(|&user| rw[user].is_head());
        let inverts = |user: InstrId| rw[user].alu() == Some(AluOp::Inot) && branches(user);
        // Like Mesa, this looks at a constant's first component whatever the swizzle.
        let is_zero = |value| float(&rw.function, value, 0) == Some(0.0);
        let unavailable = if !branches(id) && !rw.users(id).into_iter().any(inverts) {
            Some(Miss::FeedsNoIf)
        } else {
            rw[id].operands().any(is_zero).then_some(Miss::ZeroOperand)
        };
        let index = self.comparisons.len();
        for key in self.keys(&rw.function, id) {
            self.latest.extend(unavailable.is_none().then_some((key.0, index)));
            self.by_operands.entry(key).or_default().push(index);
        }
        self.comparisons.push(Comparison { id, position, unavailable });
        rw.record(id, unavailable.map_or(Why::NoPartner, Why::Unfit));
    }

    fn keys(&self, function: &Function, id: InstrId) -> [(Src, Magnitude); 2] {
        let magnitude = |src: Src| {
            let src = negated(function, src).unwrap_or(src);
            let lane = if self.swizzle_constants { src.swizzle.lane(0) } else { 0 };
            let constant = float(function, src.value, lane);
            constant
                .map_or(Magnitude::Value(src), |value| Magnitude::Constant(value.abs().to_bits()))
        };
        [0, 1].map(|side| (function[id].srcs[side], magnitude(function[id].srcs[1 - side])))
    }

    /// The comparisons whose operands are those of an `fadd`, but for a sign.
    fn related(&self, function: &Function, add: InstrId) -> impl Iterator<Item = usize> {
        self.keys(function, add)
            .into_iter()
            .filter_map(|key| self.by_operands.get(&key))
            .flatten()
            .copied()
    }

    fn miss(
        &self,
        original: &Function,
        index: usize,
        add: InstrId,
        position: usize,
    ) -> Option<Miss> {
        let comparison = &self.comparisons[index];
        let blocks = original.block_of(comparison.id).zip(original.block_of(add));
        match blocks {
            _ if comparison.position > position => Some(Miss::AddComesFirst),
            Some((outer, inner)) if self.dominance.dominates(outer, inner) => {
                comparison.unavailable
            }
            _ => Some(Miss::NotDominated),
        }
    }

    /// The first usable comparison that an `fadd` matches, and which operand of it is the minuend.
    fn partner(&self, rw: &Rewriter, add: InstrId, position: usize) -> Option<(usize, usize)> {
        let usable = |&index: &usize| self.miss(rw.original(), index, add, position).is_none();
        let matches = self.related(&rw.function, add).filter(usable).filter_map(|index| {
            Some((
                index,
                minuend(&rw.function, self.comparisons[index].id, add, self.swizzle_constants)?,
            ))
        });
        matches.min()
    }

    fn pair(&mut self, rw: &mut Rewriter, add: InstrId, position: usize) -> bool {
        let Some((index, kept)) = self.partner(rw, add, position) else { return false };
        if !rw.may_rewrite(add) {
            return false;
        }
        let comparison = self.comparisons[index].id;
        self.comparisons[index].unavailable = Some(Miss::UsedUp { by: add });
        let by_fault = minuend(&rw.function, comparison, add, true) != Some(kept);
        let sum = share(rw, comparison, add, kept);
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
            Some(Why::Missed {
                comparison,
                add,
                by: self.miss(rw.original(), index, add, position)?,
            })
        })
    }

    /// A usable comparison that has one operand right.
    fn lookalike(&self, rw: &Rewriter, add: InstrId, position: usize) -> Option<Why> {
        (0..2).find_map(|side| {
            let (shared, ours) = (rw[add].srcs[side], rw[add].srcs[1 - side]);
            let index = *self.latest.get(&shared)?;
            let comparison = self.comparisons[index].id;
            let theirs = rw[comparison].srcs[usize::from(rw[comparison].srcs[0] == shared)];
            let is_usable = self.miss(rw.original(), index, add, position).is_none();
            is_usable.then_some(Why::NotNegated { comparison, ours, theirs })
        })
    }
}

/// Which operand of the comparison the `fadd` takes as it is, while it takes the other negated.
fn minuend(
    function: &Function,
    comparison: InstrId,
    add: InstrId,
    swizzle_constants: bool,
) -> Option<usize> {
    let (compared, added) = (&function[comparison].srcs, &function[add].srcs);
    (0..2).find(|&kept| {
        (0..2).any(|side| {
            added[side] == compared[kept]
                && are_negations(function, added[1 - side], compared[1 - kept], swizzle_constants)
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

/// If a source reads an `fneg`: the lanes of which it is the negation.
fn negated(function: &Function, src: Src) -> Option<Src> {
    let instr = &function[src.value];
    let inner = instr.srcs.first().filter(|_| instr.alu() == Some(AluOp::Fneg))?;
    let swizzle = src.swizzle.lanes().map(|lane| inner.swizzle.lane(lane)).collect();
    Some(Src { value: inner.value, swizzle })
}

fn float(function: &Function, value: InstrId, lane: usize) -> Option<f64> {
    Some(to_float(*function[value].constant()?.get(lane)?, function[value].shape().bits))
}

/// Puts the subtraction ahead of the comparison, and gives it.
fn share(rw: &mut Rewriter, comparison: InstrId, add: InstrId, kept: usize) -> InstrId {
    let old = rw[comparison].clone();
    rw.go_before(comparison);
    let operands =
        [0, 1].map(|side| rw.lanes(old.srcs[side].value, old.srcs[side].swizzle.lanes()));
    let negated = rw.alu(AluOp::Fneg, &[operands[1 - kept]]);
    let sum = rw.alu(AluOp::Fadd, &[operands[kept], negated]);
    let size = rw[sum].shape().bits;
    let mut sides = [rw.constant(size, &[0]); 2];
    sides[kept] = sum;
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
            Self::Unfit(miss) => (Outcome::Untouched, code(miss)),
            Self::NoPartner => (Outcome::Untouched, "no-partner"),
            Self::Vector => (Outcome::Untouched, "vector"),
        }
    }

    fn explain(&self, w: &Words) -> String {
        let it = w.it();
        let named = |id| if id == w.subject { "it".into() } else { w.name(id) };
        let operands = |id: InstrId| w.list(&w.instr(id).srcs, |&src| w.source(src));
        match *self {
            Self::Shared { comparison, add, sum, by_fault } => format!(
                "{it} was replaced: {} compares {}, and {} {} their difference. The new {} \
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
                "{it} stays: {} is the difference of what {} compares, but {}.",
                named(add),
                named(comparison),
                by.explain(w, comparison)
            ),
            Self::NotNegated { comparison, ours, theirs } => format!(
                "{it} stays: it shares an operand with {}, but {} is not the negation of {}.",
                w.quote(comparison),
                w.source(ours),
                w.source(theirs)
            ),
            Self::Unfit(miss) => format!("{it} stays: {}.", miss.explain(w, w.subject)),
            Self::NoPartner if w.instr(w.subject).alu() == Some(AluOp::Fadd) => {
                format!(
                    "{it} stays: no comparison of a branch that dominates it has the operands \
                     to match."
                )
            }
            Self::NoPartner => {
                format!(
                    "{it} stays: no fadd that it dominates is left to take the difference of {}.",
                    operands(w.subject)
                )
            }
            Self::Vector => format!("{it} stays: it is a vector, and only scalars are paired."),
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
                    w.place(comparison)
                )
            }
        }
    }
}
