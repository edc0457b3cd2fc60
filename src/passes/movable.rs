//! The kinds of instruction that a driver can ask `sink` and `move` to move.

use super::{Invocation, Kind, OptionSpec, Outcome, Reason, Words};
use crate::analysis::purity::{Obstacle, obstacle};
use crate::ir::{AluOp, Divergence, Function, InstrId, IntrinsicOp, Op, Shader, TexOp};
use std::collections::BTreeSet;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub(super) enum MoveKind {
    Constants,
    Copies,
    NarrowVectors,
    Comparisons,
    Alu,
    Inputs,
    FragCoord,
    Uniforms,
    /// Loads from buffers are told apart by divergence, since AMD's drivers move only one sort.
    Ubo,
    DivergentUbo,
    Ssbo,
    DivergentSsbo,
    Global,
    DivergentGlobal,
    AmdBuffer,
    Samples,
    Fetches,
    FragmentMasks,
    Queries,
    Images,
    Vendor,
}

/// The word for each kind, in the order of [`MoveKind`], and then the word for none.
const WORDS: [&str; 22] = [
    "constants",
    "copies",
    "narrow_vectors",
    "comparisons",
    "alu",
    "inputs",
    "frag_coord",
    "uniforms",
    "ubo",
    "divergent_ubo",
    "ssbo",
    "divergent_ssbo",
    "global",
    "divergent_global",
    "amd_buffer",
    "samples",
    "fetches",
    "fragment_masks",
    "queries",
    "images",
    "vendor",
    "none",
];

pub(super) const KINDS: OptionSpec = OptionSpec::new(
    "kinds",
    Kind::List(&WORDS),
    "constants+copies+comparisons+alu+inputs+uniforms+ubo+divergent_ubo",
    "The kinds of instruction that may move",
);

/// Why no driver can have an instruction moved.
#[derive(Clone, Copy, Debug)]
pub(super) enum Pinned {
    Obstacle(Obstacle),
    /// Moving the instruction would keep more bits live than it frees.
    Pressure,
    Unlisted,
}

impl MoveKind {
    pub fn word(self) -> &'static str {
        WORDS[self as usize]
    }

    pub fn is_selected(self, options: &Invocation) -> bool {
        options.lists(&KINDS, self.word())
    }

    /// Whether the kind may sink out of a loop. A read of a resource may not: after a loop that
    /// invocations leave in different rounds, the resource may not be uniform.
    pub fn may_leave_loops(self) -> bool {
        self <= Self::Uniforms || self == Self::Vendor
    }

    pub fn of(shader: &Shader, function: &Function, id: InstrId) -> Result<Self, Pinned> {
        let instr = &function[id];
        if let Some(obstacle) = obstacle(shader, function, id) {
            return Err(Pinned::Obstacle(obstacle));
        }
        match &instr.op {
            Op::Const(_) | Op::Undef => Ok(Self::Constants),
            Op::Alu(op, _) if op.is_vec() && instr.shape().bits < 32 => Ok(Self::NarrowVectors),
            Op::Alu(op, _) if op.is_copy() || *op == AluOp::B2i32 => Ok(Self::Copies),
            Op::Alu(op, _) if op.is_comparison() || *op == AluOp::Inot => Ok(Self::Comparisons),
            Op::Alu(..) if keeps_register_pressure(function, id) => Ok(Self::Alu),
            Op::Alu(..) => Err(Pinned::Pressure),
            Op::Tex(tex) => Self::of_texture(tex.op).ok_or(Pinned::Unlisted),
            Op::Intrinsic(intrinsic) => {
                let is_divergent =
                    instr.def.is_some_and(|def| def.divergence == Some(Divergence::Divergent));
                Self::of_intrinsic(intrinsic.op, is_divergent).ok_or(Pinned::Unlisted)
            }
            _ => Err(Pinned::Unlisted),
        }
    }

    fn of_texture(op: TexOp) -> Option<Self> {
        Some(match op.name() {
            "tex" | "txb" | "txl" | "txd" | "tg4" => Self::Samples,
            "txf" | "txf_ms" | "txf_ms_fb" | "txf_ms_mcs_intel" => Self::Fetches,
            "samples_identical" | "fragment_fetch_amd" | "fragment_mask_fetch_amd" => {
                Self::FragmentMasks
            }
            "lod" | "txs" | "query_levels" | "texture_samples" => Self::Queries,
            _ => return None,
        })
    }

    fn of_intrinsic(op: IntrinsicOp, is_divergent: bool) -> Option<Self> {
        use IntrinsicOp::*;
        let either = |convergent, divergent| if is_divergent { divergent } else { convergent };
        if let Some((_, action)) = op.name().split_once("image_") {
            return match action.trim_start_matches("deref_") {
                "load" | "sparse_load" => Some(Self::Images),
                "fragment_mask_load_amd" | "samples_identical" => Some(Self::FragmentMasks),
                "size" | "samples" | "levels" => Some(Self::Queries),
                _ => None,
            };
        }
        Some(match op {
            LoadInput
            | LoadInterpolatedInput
            | LoadInputVertex
            | LoadPerVertexInput
            | LoadPerPrimitiveInput
            | LoadAttributePan
            | LoadUrbVec4Intel
            | LoadUrbLscIntel => Self::Inputs,
            LoadFragCoord | LoadFragCoordZ | LoadFragCoordW | LoadFragCoordZwPan
            | LoadPixelCoord => Self::FragCoord,
            LoadUniform | LoadKernelInput => Self::Uniforms,
            LoadUbo
            | LoadUboVec4
            | LdcNv
            | LdcxNv
            | LoadGlobalConstantOffset
            | LoadGlobalConstantBounded => either(Self::Ubo, Self::DivergentUbo),
            LoadSsbo | LoadSsboIntel | LoadGlobalBounded => either(Self::Ssbo, Self::DivergentSsbo),
            LoadGlobal | LoadGlobalAmd => either(Self::Global, Self::DivergentGlobal),
            LoadBufferAmd => Self::AmdBuffer,
            InverseBallot
            | IsSubgroupInvocationLtAmd
            | LoadUrbInputHandleIntel
            | LoadUrbInputHandleIndexedIntel
            | LoadUrbOutputHandleIntel => Self::Copies,
            LoadConstantAgx | LoadLocalPixelAgx | LoadBackFaceAgx | LoadShaderOutputPan => {
                Self::Vendor
            }
            _ => return None,
        })
    }
}

/// Whether an ALU instruction reads at most one value that needs a register, and no more bits of
/// it than it gives.
fn keeps_register_pressure(function: &Function, id: InstrId) -> bool {
    let is_free = |value: InstrId| {
        function[value].constant().is_some()
            || function[value].intrinsic_op() == Some(IntrinsicOp::LoadPreamble)
    };
    let mut register_sources = function[id].srcs.iter().filter(|src| !is_free(src.value));
    let Some(first) = register_sources.next() else { return true };
    let source = &function[first.value];
    let result = function[id].shape();
    let is_active_mask =
        source.intrinsic_op() == Some(IntrinsicOp::Ballot) && source.operands().all(is_free);
    register_sources.all(|src| src == first)
        && !is_active_mask
        && first.swizzle.len() * usize::from(source.shape().bits)
            <= result.width() * usize::from(result.bits)
}

pub(super) fn with_kinds(defaults: &Invocation, kinds: &BTreeSet<MoveKind>) -> Invocation {
    let words = Vec::from_iter(kinds.iter().map(|kind| kind.word()));
    defaults.clone().with(&KINDS, if words.is_empty() { "none".into() } else { words.join("+") })
}

/// The clause that says that a kind was not asked to move. It follows a "but".
pub(super) fn unselected(w: &Words, kind: MoveKind) -> String {
    let selector = if w.is_recorded() { "this step moved" } else { "the option kinds names" };
    format!("its kind, {}, is not among those that {selector}", kind.word())
}

impl Reason for Pinned {
    fn label(&self) -> (Outcome, &'static str) {
        match self {
            Self::Obstacle(_) => (Outcome::Untouched, "not-reorderable"),
            Self::Pressure => (Outcome::Untouched, "register-pressure"),
            Self::Unlisted => (Outcome::Untouched, "not-movable"),
        }
    }

    fn explain(&self, w: &Words) -> String {
        let clause = match self {
            Self::Obstacle(obstacle) => obstacle.clause(),
            Self::Pressure => {
                "reads more than it gives, so moving it down would hold more registers".into()
            }
            Self::Unlisted => "is of no kind that a driver can ask to have moved".into(),
        };
        format!("{} stays: it {clause}.", w.quote(w.subject))
    }
}
