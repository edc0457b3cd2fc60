//! Common subexpression elimination: one sweep that remembers one instruction for each computation.

mod reason;

use super::{Invocation, OptionSpec, Pass, Rewriter};
use crate::ir::{
    Access, AluFlags, ArrayIndex, BlockId, Cfg, Dominance, Function, InstrId, IntrinsicOp, Key,
    Link, Mode, Op, Release, Shader, Shape, Src, Srcs, Table, TexFlags,
};
use reason::{Difference, Obstacle, Why};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(super) const PASS: Pass = Pass {
    name: "cse",
    mesa_names: &["nir_opt_cse"],
    summary: "Merge instructions that compute the same value",
    options: &[COMPARE_NON_UNIFORM],
    changes_meaning: false,
    scope: "merges instructions that compute a value",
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
        let mut made_exact = false;
        if let (Op::Alu(_, extra), Op::Alu(_, flags)) =
            (rw[id].op.clone(), &mut rw.function[survivor].op)
        {
            made_exact = !flags.contains(extra);
            *flags |= extra;
        }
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
    use IntrinsicOp::*;
    let (instr, intrinsic) = (&function[id], function[id].intrinsic()?);
    let (op, new) = (intrinsic.op, shader.release == Release::Mesa25);
    let access = intrinsic.access(Key::Access).unwrap_or_default();
    let is_pure = |op: IntrinsicOp| {
        op.info().is_none_or(|info| info.eliminable && info.reorderable.holds(shader.release))
    };
    let obeys_access =
        matches!(op, LoadDeref | LoadSsbo | ImageLoad | ImageDerefLoad | BindlessImageLoad);
    if op.is_derivative() || new && matches!(op, Terminate | TerminateIf | Demote | DemoteIf) {
        None
    } else if instr.def.is_none() || !instr.is_eliminable() {
        Some(Obstacle::SideEffect)
    } else if access.contains(Access::VOLATILE) {
        Some(Obstacle::Volatile)
    } else if access.contains(Access::REORDERABLE) && (obeys_access || new) {
        None
    } else if op == LoadDeref {
        let deref = instr.operands().next()?;
        let system_value = || {
            let location = shader.variables[function.variable_of(deref)?].location()?;
            let name = location.strip_prefix("SYSTEM_VALUE_")?.to_ascii_lowercase();
            IntrinsicOp::known(&format!("load_{name}"))
        };
        match function[deref].deref().map(|deref| deref.mode) {
            Some(Mode::System) if new && !system_value().is_none_or(is_pure) => {
                Some(Obstacle::State)
            }
            Some(Mode::ShaderIn | Mode::Uniform | Mode::System | Mode::Constant | Mode::Ubo) => {
                None
            }
            Some(mode) => Some(Obstacle::WritableMode(mode)),
            None => Some(Obstacle::State),
        }
    } else if obeys_access {
        Some(Obstacle::NotMarked { readonly: access.contains(Access::READONLY) })
    } else {
        (!is_pure(op)).then_some(Obstacle::State)
    }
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
