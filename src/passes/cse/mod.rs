//! Common subexpression elimination: one sweep that remembers one instruction for each computation.

mod reason;

use super::{Invocation, OptionSpec, Pass, Recipe, Rewriter};
use crate::analysis::purity::{self, Obstacle};
use crate::ir::{
    AluFlags, ArrayIndex, Attribute, BlockId, Cfg, Dominance, Function, InstrId, Key, Link, Op,
    Shader, Shape, Src, Srcs, Table, TexFlags, Version,
};
use reason::{Difference, Why};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(super) const PASS: Pass = Pass {
    name: "cse",
    mesa_names: &["nir_opt_cse"],
    summary: "Merge instructions that compute the same value",
    options: &[COMPARE_NON_UNIFORM],
    changes_meaning: false,
    scope: "merges instructions that compute a value",
    replay: Recipe::PLAIN,
    run,
};

const COMPARE_NON_UNIFORM: OptionSpec = OptionSpec::fix(
    "compare_non_uniform",
    "If false, fetches that differ only in a non-uniform flag are merged",
);

const NON_UNIFORM: TexFlags = TexFlags::TEXTURE_NON_UNIFORM.union(TexFlags::SAMPLER_NON_UNIFORM);

fn run(rw: &mut Rewriter, options: &Invocation) -> Result<(), String> {
    let function = rw.original();
    let mut sweep = Sweep {
        dominance: Dominance::of(function, &Cfg::of(function)),
        compare_non_uniform: options.flag(&COMPARE_NON_UNIFORM),
        remembered: FxHashMap::default(),
        lookalikes: FxHashMap::default(),
        similar: FxHashMap::default(),
        twins: function.arena().side(None),
        unique: function.arena().side(false),
    };
    rw.sweep(|rw, id| sweep.visit(rw, id));
    explain_late_phis(rw);
    Ok(())
}

/// Two instructions with equal computations give equal results, memory permitting.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Computation {
    op: Op,
    srcs: Srcs,
    shape: Shape,
    /// Only for a phi, whose meaning depends on where it is.
    block: Option<BlockId>,
}

impl Computation {
    fn of(function: &Function, id: InstrId) -> Self {
        let instr = &function[id];
        let (mut op, mut srcs, mut block) = (instr.op.clone(), instr.srcs.clone(), None);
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
                edges.sort_by_key(|edge| edge.0);
                (*predecessors, srcs) = edges.into_iter().unzip();
                block = function.block_of(id);
            }
            _ => {}
        }
        Self { op, srcs, shape: instr.shape(), block }.ordered()
    }

    fn ordered(mut self) -> Self {
        if matches!(self.op, Op::Alu(op, _) if op.info().is_some_and(|info| info.commutative)) {
            self.srcs[..2].sort_by_key(|src| (src.value, src.swizzle));
        }
        self
    }
}

/// The earliest instruction that a value repeats, and the unmerged load that keeps the two apart.
#[derive(Clone, Copy)]
struct Twin {
    first: InstrId,
    root: InstrId,
}

struct Sweep {
    dominance: Dominance,
    compare_non_uniform: bool,
    /// Decides what merges. The other tables only find near misses to explain.
    remembered: FxHashMap<Computation, InstrId>,
    /// Computations as they would be if every repeated load had merged.
    lookalikes: FxHashMap<Computation, InstrId>,
    /// The latest instruction with each opcode and set of operands.
    similar: FxHashMap<(&'static str, SmallVec<[InstrId; 4]>), InstrId>,
    twins: Table<InstrId, Option<Twin>>,
    unique: Table<InstrId, bool>,
}

impl Sweep {
    fn visit(&mut self, rw: &mut Rewriter, id: InstrId) -> Option<Why> {
        let obstacle = match &rw[id].op {
            Op::Undef => return Some(Why::Undefined),
            Op::Call(_) | Op::Jump(_) | Op::If(_) | Op::Loop(..) => return None,
            Op::Unknown(_) | Op::Alu(..) if !rw[id].is_eliminable() => return Some(Why::Unknown),
            Op::Intrinsic(intrinsic) if intrinsic.op.info().is_none() => return Some(Why::Unknown),
            _ => obstacle(rw.input, &rw.function, id),
        };
        let mut computation = Computation::of(&rw.function, id);
        if let (Op::Tex(tex), false) = (&mut computation.op, self.compare_non_uniform) {
            tex.flags -= NON_UNIFORM;
        }
        let earlier = self.remembered.get(&computation).copied();
        let dominates = |earlier| match [earlier, id].map(|id| rw.function.block_of(id)) {
            [Some(earlier), Some(block)] => self.dominance.dominates(earlier, block),
            _ => false,
        };
        let why = match (obstacle, earlier) {
            (Some(Obstacle::SideEffect), _) => return Some(Why::SideEffect),
            (None, Some(survivor)) if dominates(survivor) => return self.merge(rw, id, survivor),
            (None, Some(twin)) => Why::NotDominated { twin },
            (Some(obstacle), twin) => {
                self.twins[id] = twin.map(|twin| Twin { first: self.first(twin), root: id });
                Why::NotReorderable { obstacle, twin }
            }
            (None, None) => self.nearest_miss(&rw.function, id, &computation),
        };
        self.unique[id] = matches!(why, Why::Unique);
        self.remembered.insert(computation, id);
        Some(why)
    }

    fn merge(&mut self, rw: &mut Rewriter, id: InstrId, survivor: InstrId) -> Option<Why> {
        rw.may_rewrite(id).then_some(())?;
        let swapped = rw[id].alu().is_some() && rw[id].srcs != rw[survivor].srcs;
        let repeat = rw[id].op.clone();
        let made_exact = tighten(&mut rw.function[survivor].op, &repeat);
        rw.replace(id, survivor);
        if made_exact || std::mem::take(&mut self.unique[survivor]) {
            rw.record(survivor, Why::Survivor { repeat: id, made_exact });
        }
        Some(Why::Merged { survivor, swapped })
    }

    fn first(&self, value: InstrId) -> InstrId {
        self.twins[value].map_or(value, |twin| twin.first)
    }

    fn nearest_miss(&mut self, function: &Function, id: InstrId, own: &Computation) -> Why {
        let unmerged = own.srcs.iter().find_map(|src| Some((src.value, self.twins[src.value]?)));
        if let Some((operand, Twin { root, .. })) = unmerged {
            let mut lookalike = own.clone();
            lookalike.srcs.iter_mut().for_each(|src| src.value = self.first(src.value));
            let lookalike = lookalike.ordered();
            let known = self.remembered.get(&lookalike).copied();
            let other = known.unwrap_or_else(|| *self.lookalikes.entry(lookalike).or_insert(id));
            if other != id && !function[other].operands().any(|value| value == operand) {
                self.twins[id] = Some(Twin { first: self.first(other), root });
                return Why::OperandNotMerged { other, operand, root };
            }
        }
        let mut operands: SmallVec<_> = own.srcs.iter().map(|src| src.value).collect();
        operands.sort_unstable();
        let other = self.similar.insert((function[id].opcode(), operands), id);
        let miss = other.and_then(|other| {
            Some(Why::Differs { other, by: difference(own, &Computation::of(function, other))? })
        });
        miss.unwrap_or(Why::Unique)
    }
}

/// The float semantics that an intrinsic's index asks for, if it is that index.
fn float_controls((key, value): &(Key, Attribute)) -> Option<AluFlags> {
    let (Key::Bare, Attribute::Text(text)) = (key, value) else { return None };
    let words = AluFlags::EXACTNESS.iter().chain(&AluFlags::PRESERVED);
    let listed = words.filter(|(word, _)| text.split([':', ',', ' ']).any(|found| found == *word));
    let flags: AluFlags = listed.map(|(_, flag)| *flag).collect();
    (!flags.is_empty() || text == "fp-fast-math").then_some(flags)
}

/// Makes a survivor at least as exact as its repeat, and gives whether that changed it.
fn tighten(survivor: &mut Op, repeat: &Op) -> bool {
    let before = survivor.clone();
    match (&mut *survivor, repeat) {
        (Op::Alu(_, flags), Op::Alu(_, extra)) => *flags |= *extra,
        (Op::Intrinsic(own), Op::Intrinsic(other)) => {
            let flags: AluFlags =
                own.indices.iter().chain(&other.indices).filter_map(float_controls).collect();
            if !flags.is_empty() {
                own.indices.retain(|index| float_controls(index).is_none());
                own.indices
                    .extend(flags.words().iter().map(|word| (Key::Bare, word.as_str().into())));
            }
        }
        _ => {}
    }
    *survivor != before
}

/// What separates two computations that have the same opcode and the same set of operands.
fn difference(ours: &Computation, theirs: &Computation) -> Option<Difference> {
    let mut pairs = ours.srcs.iter().copied().zip(theirs.srcs.iter().copied());
    let reordered = pairs.clone().any(|(a, b)| a.value != b.value);
    Some(match (&ours.op, &theirs.op) {
        (Op::Const(_) | Op::Phi(_), _) => return None,
        (Op::Deref(ours), Op::Deref(theirs)) => match ours.link {
            Link::Cast { .. } if ours.ty == theirs.ty => Difference::Cast,
            _ => return None,
        },
        _ if reordered => Difference::Order,
        (Op::Alu(op, _), _) if ours.srcs != theirs.srcs => {
            let shared = |(a, b): (Src, Src)| {
                a.swizzle.lanes().any(|lane| b.swizzle.lanes().any(|other| other == lane))
            };
            let overlapping = !op.is_copy() && pairs.clone().all(shared);
            let (ours, theirs) = pairs.find(|(a, b)| a != b)?;
            Difference::Swizzle { ours, theirs, overlapping }
        }
        _ if ours.op == theirs.op => Difference::Shape,
        (Op::Alu(..), _) => Difference::WrapFlags,
        (Op::Tex(a), Op::Tex(b)) if (a.texture, a.sampler) != (b.texture, b.sampler) => {
            Difference::Unit
        }
        (Op::Tex(a), Op::Tex(b)) if a.flags != b.flags => Difference::TexFlags(a.flags ^ b.flags),
        (Op::Tex(_), _) => Difference::TexSettings,
        (Op::Intrinsic(a), Op::Intrinsic(b)) => {
            use Key::{Access, AlignMul, AlignOffset, Range, RangeBase};
            let differing = a.indices.iter().filter(|index| !b.indices.contains(index));
            let keys: Vec<_> = differing.map(|index| index.0).collect();
            let is_hint = |key| matches!(key, Access | AlignMul | AlignOffset | Range | RangeBase);
            let key = keys.iter().copied().min_by_key(|&key| is_hint(key))?;
            Difference::Index { key, only_a_hint: is_hint(key) }
        }
        _ => return None,
    })
}

/// What keeps an instruction from standing in for a later copy of itself.
fn obstacle(shader: &Shader, function: &Function, id: InstrId) -> Option<Obstacle> {
    let op = function[id].intrinsic_op()?;
    // A dominated repeat of these does nothing new, although none of them may move.
    if op.is_derivative() || op.is_discard() && shader.version() >= Version::Mesa25 {
        return None;
    }
    purity::obstacle(shader, function, id)
}

/// A loop's phis are judged before the values on its back edge have merged.
fn explain_late_phis(rw: &mut Rewriter) {
    let mut phis = FxHashMap::default();
    rw.sweep(|rw, id| {
        let computation = rw[id].is_phi().then(|| Computation::of(&rw.function, id))?;
        let twin = *phis.entry(computation).or_insert(id);
        (twin != id).then_some(Why::LatePhi { twin })
    });
}
