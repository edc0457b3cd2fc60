//! Common subexpression elimination: one sweep that remembers one instruction for each computation.

mod reason;

use super::{Invocation, OptionSpec, Pass, Recipe, Rewriter};
use crate::analysis::purity::{self, Obstacle};
use crate::ir::{
    AluFlags, ArrayIndex, Attribute, BlockId, Cfg, Dominance, Function, InstrId, Key, Link, Op,
    Shader, Shape, Src, Srcs, Table, TexFlags, Version,
};
use reason::{Mismatch, Why};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(super) const PASS: Pass = Pass {
    name: "cse",
    mesa_names: &["nir_opt_cse"],
    summary: "Merge instructions that compute the same value",
    options: &[COMPARE_NON_UNIFORM],
    changes_meaning: false,
    scope: "merges instructions that compute a value",
    replay: Recipe::DEFAULT,
    run,
};

const COMPARE_NON_UNIFORM: OptionSpec = OptionSpec::fix(
    "compare_non_uniform",
    "If false, fetches that differ only in a non-uniform flag are merged",
);

const NON_UNIFORM: TexFlags = TexFlags::TEXTURE_NON_UNIFORM.union(TexFlags::SAMPLER_NON_UNIFORM);

fn run(rw: &mut Rewriter, options: &Invocation) -> Result<(), String> {
    let function = rw.original();
    let mut table = ValueTable {
        dominance: Dominance::of(function, &Cfg::of(function)),
        compare_non_uniform: options.flag(&COMPARE_NON_UNIFORM),
        available: FxHashMap::default(),
        if_loads_merged: FxHashMap::default(),
        similar: FxHashMap::default(),
        duplicates: function.arena().side(None),
        unique: function.arena().side(false),
    };
    rw.sweep(|rw, id| table.visit(rw, id));
    explain_late_phis(rw);
    Ok(())
}

/// Two instructions with equal computations give equal results, memory permitting.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Computation {
    op: Op,
    srcs: Srcs,
    shape: Shape,
    /// The block of a phi, whose meaning depends on where it is.
    block: Option<BlockId>,
}

impl Computation {
    fn of(function: &Function, id: InstrId) -> Self {
        let instr = &function[id];
        let mut op = instr.op.clone();
        let mut srcs = instr.srcs.clone();
        let mut block = None;
        match &mut op {
            Op::Alu(_, flags) => *flags &= AluFlags::WRAP,
            Op::Intrinsic(intrinsic) => {
                intrinsic.indices.retain(|index| float_controls(index).is_none())
            }
            Op::Deref(deref) => {
                if let Link::Array(index) | Link::PtrAsArray(index) = &mut deref.link
                    && let Some(literal @ ArrayIndex::Literal(_)) = function.array_index(instr)
                {
                    *index = literal;
                    srcs.truncate(1);
                }
            }
            Op::Phi(predecessors) => {
                let mut edges: Vec<_> = predecessors.iter().copied().zip(srcs).collect();
                edges.sort_by_key(|&(predecessor, _)| predecessor);
                (*predecessors, srcs) = edges.into_iter().unzip();
                block = function.block_of(id);
            }
            _ => {}
        }
        Self { op, srcs, shape: instr.shape(), block }.ordered()
    }

    /// Sorts the operands of a commutative opcode.
    fn ordered(mut self) -> Self {
        if matches!(self.op, Op::Alu(op, _) if op.info().is_some_and(|info| info.commutative)) {
            self.srcs[..2].sort_by_key(|src| (src.value, src.swizzle));
        }
        self
    }
}

/// The earliest instruction that a value repeats, and the unmerged load that keeps the two apart.
#[derive(Clone, Copy)]
struct Duplicate {
    first: InstrId,
    root: InstrId,
}

struct ValueTable {
    dominance: Dominance,
    compare_non_uniform: bool,
    /// The latest instruction for each computation. This table alone decides what merges; the
    /// others find near misses to explain.
    available: FxHashMap<Computation, InstrId>,
    /// Computations as they would be if every repeated load had merged.
    if_loads_merged: FxHashMap<Computation, InstrId>,
    /// The latest instruction with each opcode and set of operands.
    similar: FxHashMap<(&'static str, SmallVec<[InstrId; 4]>), InstrId>,
    duplicates: Table<InstrId, Option<Duplicate>>,
    /// Whether the reason for each instruction is still [`Why::Unique`].
    unique: Table<InstrId, bool>,
}

impl ValueTable {
    fn visit(&mut self, rw: &mut Rewriter, id: InstrId) -> Option<Why> {
        let obstacle = match &rw[id].op {
            Op::Undef => return Some(Why::Undefined),
            Op::Call(_) | Op::Jump(_) | Op::If(_) | Op::Loop(..) => return None,
            Op::Unknown(_) | Op::Alu(..) if !rw[id].is_eliminable() => return Some(Why::Unknown),
            Op::Intrinsic(intrinsic) if intrinsic.op.info().is_none() => return Some(Why::Unknown),
            _ => obstacle(rw.input, &rw.function, id),
        };
        let mut computation = Computation::of(&rw.function, id);
        if !self.compare_non_uniform
            && let Op::Tex(tex) = &mut computation.op
        {
            tex.flags -= NON_UNIFORM;
        }
        let earlier = self.available.get(&computation).copied();
        let dominates = |earlier| match [earlier, id].map(|id| rw.function.block_of(id)) {
            [Some(earlier), Some(block)] => self.dominance.dominates(earlier, block),
            _ => false,
        };
        let why = match (obstacle, earlier) {
            (Some(Obstacle::SideEffect), _) => return Some(Why::SideEffect),
            (None, Some(survivor)) if dominates(survivor) => return self.merge(rw, id, survivor),
            (None, Some(duplicate)) => Why::NotDominated { duplicate },
            (Some(obstacle), duplicate) => {
                self.duplicates[id] =
                    duplicate.map(|duplicate| Duplicate { first: self.first(duplicate), root: id });
                Why::NotReorderable { obstacle, duplicate }
            }
            (None, None) => self.nearest_miss(&rw.function, id, &computation),
        };
        self.unique[id] = matches!(why, Why::Unique);
        self.available.insert(computation, id);
        Some(why)
    }

    fn merge(&mut self, rw: &mut Rewriter, id: InstrId, survivor: InstrId) -> Option<Why> {
        if !rw.may_rewrite(id) {
            return None;
        }
        let swapped = rw[id].alu().is_some() && rw[id].srcs != rw[survivor].srcs;
        let repeat = rw[id].op.clone();
        let made_exact = merge_exactness(&mut rw.function[survivor].op, &repeat);
        rw.replace(id, survivor);
        if made_exact || std::mem::take(&mut self.unique[survivor]) {
            rw.record(survivor, Why::Survivor { repeat: id, made_exact });
        }
        Some(Why::Merged { survivor, swapped })
    }

    fn first(&self, value: InstrId) -> InstrId {
        self.duplicates[value].map_or(value, |duplicate| duplicate.first)
    }

    fn nearest_miss(&mut self, function: &Function, id: InstrId, computation: &Computation) -> Why {
        let unmerged =
            computation.srcs.iter().find_map(|src| Some((src.value, self.duplicates[src.value]?)));
        if let Some((operand, Duplicate { root, .. })) = unmerged {
            let mut canonical = computation.clone();
            for src in &mut canonical.srcs {
                src.value = self.first(src.value);
            }
            let canonical = canonical.ordered();
            let other = match self.available.get(&canonical) {
                Some(&other) => other,
                None => *self.if_loads_merged.entry(canonical).or_insert(id),
            };
            if other != id && !function[other].operands().any(|value| value == operand) {
                self.duplicates[id] = Some(Duplicate { first: self.first(other), root });
                return Why::OperandNotMerged { other, operand, root };
            }
        }
        let mut operands: SmallVec<_> = computation.srcs.iter().map(|src| src.value).collect();
        operands.sort_unstable();
        if let Some(other) = self.similar.insert((function[id].opcode(), operands), id)
            && let Some(by) = difference(computation, &Computation::of(function, other))
        {
            return Why::Differs { other, by };
        }
        Why::Unique
    }
}

/// The float semantics that an intrinsic's index asks for, if it is that index.
fn float_controls((key, value): &(Key, Attribute)) -> Option<AluFlags> {
    let (Key::Bare, Attribute::Text(text)) = (key, value) else { return None };
    let words = AluFlags::EXACTNESS.iter().chain(&AluFlags::PRESERVED);
    let listed = words.filter(|(word, _)| text.split([':', ',', ' ']).any(|part| part == *word));
    let flags: AluFlags = listed.map(|(_, flag)| *flag).collect();
    if !flags.is_empty() || text == "fp-fast-math" { Some(flags) } else { None }
}

/// Makes a survivor at least as exact as its repeat, and returns whether that changed it.
fn merge_exactness(survivor: &mut Op, repeat: &Op) -> bool {
    let before = survivor.clone();
    match (&mut *survivor, repeat) {
        (Op::Alu(_, flags), Op::Alu(_, extra)) => *flags |= *extra,
        (Op::Intrinsic(kept), Op::Intrinsic(other)) => {
            let flags: AluFlags =
                kept.indices.iter().chain(&other.indices).filter_map(float_controls).collect();
            if !flags.is_empty() {
                kept.indices.retain(|index| float_controls(index).is_none());
                kept.indices
                    .extend(flags.words().iter().map(|word| (Key::Bare, word.as_str().into())));
            }
        }
        _ => {}
    }
    *survivor != before
}

/// What separates two computations that have the same opcode and the same set of operands.
fn difference(ours: &Computation, theirs: &Computation) -> Option<Mismatch> {
    let mut pairs = ours.srcs.iter().copied().zip(theirs.srcs.iter().copied());
    let reordered = pairs.clone().any(|(a, b)| a.value != b.value);
    Some(match (&ours.op, &theirs.op) {
        (Op::Const(_) | Op::Phi(_), _) => return None,
        (Op::Deref(ours), Op::Deref(theirs)) => match ours.link {
            Link::Cast { .. } if ours.ty == theirs.ty => Mismatch::Cast,
            _ => return None,
        },
        _ if reordered => Mismatch::Order,
        (Op::Alu(op, _), _) if ours.srcs != theirs.srcs => {
            let shared = |(a, b): (Src, Src)| {
                a.swizzle.lanes().any(|lane| b.swizzle.lanes().any(|other| other == lane))
            };
            let overlapping = !op.is_copy() && pairs.clone().all(shared);
            let (ours, theirs) = pairs.find(|(a, b)| a != b)?;
            Mismatch::Swizzle { ours, theirs, overlapping }
        }
        _ if ours.op == theirs.op => Mismatch::Shape,
        (Op::Alu(..), _) => Mismatch::WrapFlags,
        (Op::Tex(a), Op::Tex(b)) if (a.texture, a.sampler) != (b.texture, b.sampler) => {
            Mismatch::Unit
        }
        (Op::Tex(a), Op::Tex(b)) if a.flags != b.flags => Mismatch::TexFlags(a.flags ^ b.flags),
        (Op::Tex(_), _) => Mismatch::TexSettings,
        (Op::Intrinsic(a), Op::Intrinsic(b)) => {
            use Key::{Access, AlignMul, AlignOffset, Range, RangeBase};
            let differing = a.indices.iter().filter(|index| !b.indices.contains(index));
            let keys: Vec<_> = differing.map(|&(key, _)| key).collect();
            let is_hint = |key| matches!(key, Access | AlignMul | AlignOffset | Range | RangeBase);
            let key = keys.iter().copied().min_by_key(|&key| is_hint(key))?;
            Mismatch::Index { key, only_a_hint: is_hint(key) }
        }
        _ => return None,
    })
}

/// What keeps an instruction from standing in for a later copy of itself.
fn obstacle(shader: &Shader, function: &Function, id: InstrId) -> Option<Obstacle> {
    let op = function[id].intrinsic_op()?;
    // A dominated repeat of these does nothing new, although none of them may move.
    if op.is_derivative() || (op.is_discard() && shader.version() >= Version::Mesa25) {
        return None;
    }
    purity::obstacle(shader, function, id)
}

/// Explains the phis that have become identical. A loop's phis are compared before the values on
/// its back edge have merged.
fn explain_late_phis(rw: &mut Rewriter) {
    let mut phis = FxHashMap::default();
    rw.sweep(|rw, id| {
        if !rw[id].is_phi() {
            return None;
        }
        let computation = Computation::of(&rw.function, id);
        let duplicate = *phis.entry(computation).or_insert(id);
        if duplicate == id { None } else { Some(Why::LatePhi { duplicate }) }
    });
}
