//! What it costs to run a branch whether or not it is taken, and what must not run so.

use super::FlattenLimits;
use crate::analysis::purity::{is_speculatable, obstacle};
use crate::ir::{AluOp, ArrayIndex, BlockId, Edit, InstrId, IntrinsicOp, Key, Mode, Op, Shader};

/// Why an instruction keeps its `if`. Those that no option lifts come first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(super) enum FlattenBlocker {
    Jump,
    SideEffect,
    /// A load that is not known to be safe where the shader would have skipped it.
    Speculation,
    /// The instruction is safe, but is none of the few besides ALU work that Mesa counts as cheap.
    Unlisted,
    Discard,
    IndirectLoad,
    Expensive,
    /// With a limit of 0, only copies that feed the phis may move.
    NotFree,
}

/// What one instruction adds to the cost.
pub(super) fn cost(
    shader: &Shader,
    edit: &Edit,
    id: InstrId,
    limits: FlattenLimits,
) -> Result<u32, FlattenBlocker> {
    let instr = &edit[id];
    let require = |is_allowed: bool, blocker| if is_allowed { Ok(0) } else { Err(blocker) };
    match &instr.op {
        Op::Jump(_) => Err(FlattenBlocker::Jump),
        Op::Intrinsic(intrinsic) if intrinsic.op.is_discard() => {
            require(limits.discard || limits.is_unlimited(), FlattenBlocker::Discard)
        }
        _ if !instr.is_eliminable() => Err(FlattenBlocker::SideEffect),
        _ if limits.is_unlimited() => {
            require(obstacle(shader, &edit.function, id).is_none(), FlattenBlocker::Speculation)
        }
        Op::Const(_) | Op::Undef | Op::Deref(_) => Ok(0),
        Op::Alu(op, _) if is_expensive(*op) && !limits.expensive_alu => {
            Err(FlattenBlocker::Expensive)
        }
        Op::Alu(op, _) if limits.max_cost > 0 => {
            let is_free = is_modifier(*op) || *op == AluOp::Fsat;
            Ok(if is_free { 0 } else { 1 })
        }
        Op::Alu(op, _) => {
            let only_feeds_phis = edit.users(id).iter().all(|&user| edit[user].is_phi());
            require(is_modifier(*op) && only_feeds_phis, FlattenBlocker::NotFree)
        }
        Op::Intrinsic(intrinsic) => match is_indirect_load(shader, edit, id)? {
            Some(is_indirect) => {
                require(limits.indirect_loads || !is_indirect, FlattenBlocker::IndirectLoad)
            }
            None if is_cheap(intrinsic.op) || intrinsic.number(Key::FetchInactive) == Some(1) => {
                require(limits.max_cost > 0, FlattenBlocker::NotFree)
            }
            None if is_speculatable(shader, &edit.function, id) => Err(FlattenBlocker::Unlisted),
            None => Err(FlattenBlocker::Speculation),
        },
        _ => Err(FlattenBlocker::Unlisted),
    }
}

/// The cost of some blocks, or else the instruction whose blocker is the hardest to lift.
pub(super) fn total(
    shader: &Shader,
    edit: &Edit,
    blocks: &[BlockId],
    limits: FlattenLimits,
) -> Result<u32, (FlattenBlocker, InstrId)> {
    let mut sum = 0;
    let mut hardest: Option<(FlattenBlocker, InstrId)> = None;
    for id in blocks.iter().flat_map(|&block| edit.function.instrs_in(block)) {
        match cost(shader, edit, id, limits) {
            Ok(cost) => sum += cost,
            Err(blocker) if hardest.is_none_or(|(earlier, _)| blocker < earlier) => {
                hardest = Some((blocker, id))
            }
            Err(_) => {}
        }
    }
    match hardest {
        Some(blocked) => Err(blocked),
        None => Ok(sum),
    }
}

/// Whether a load that may be speculated has a computed address. `None` for any other intrinsic.
fn is_indirect_load(
    shader: &Shader,
    edit: &Edit,
    id: InstrId,
) -> Result<Option<bool>, FlattenBlocker> {
    use IntrinsicOp::*;
    let function = &edit.function;
    let instr = &edit[id];
    let offset_operand = match instr.intrinsic_op() {
        Some(LoadDeref) => {
            let deref = instr.srcs[0].value;
            let mode = function[deref].deref().map(|deref| deref.mode);
            let is_computed =
                |link| function.array_index(&function[link]) == Some(ArrayIndex::Value);
            return match mode {
                Some(Mode::ShaderIn | Mode::Uniform | Mode::Image) => {
                    Ok(Some(function.chain(deref).any(is_computed)))
                }
                Some(Mode::FunctionTemp | Mode::ShaderTemp | Mode::System) => {
                    Err(FlattenBlocker::Unlisted)
                }
                _ => Err(FlattenBlocker::Speculation),
            };
        }
        Some(
            LoadUbo
            | LoadUboVec4
            | LoadSsbo
            | LoadInterpolatedInput
            | LoadPerVertexInput
            | LoadInputVertex,
        ) => 1,
        Some(LoadGlobalConstant | LoadConstantAgx | LoadInput | LoadConstant) => 0,
        _ => return Ok(None),
    };
    if !is_speculatable(shader, function, id) {
        return Err(FlattenBlocker::Speculation);
    }
    Ok(instr.operands().nth(offset_operand).map(|offset| function[offset].constant().is_none()))
}

/// Whether hardware mostly folds an opcode into the instruction that reads it.
fn is_modifier(op: AluOp) -> bool {
    op.is_copy() || matches!(op, AluOp::Fneg | AluOp::Ineg | AluOp::Fabs | AluOp::Iabs)
}

pub(super) fn is_expensive(op: AluOp) -> bool {
    use AluOp::*;
    let is_division = matches!(op, Fdiv | Frcp | Fmod | Frem | Idiv | Udiv | Irem);
    is_division || matches!(op, Fsin | Fcos | Fexp2 | Flog2 | Fpow | Frsq)
}

/// Whether an intrinsic only reads registers, of this invocation or of another.
fn is_cheap(op: IntrinsicOp) -> bool {
    use IntrinsicOp::*;
    let is_uniform = matches!(
        op,
        LoadUniform | LoadPreamble | LoadConstIr3 | LoadScalarArgAmd | LoadVectorArgAmd
    );
    let is_about_vertex = matches!(
        op,
        LoadVertexIdZeroBase
            | LoadFirstVertex
            | LoadInstanceId
            | LoadBaseInstance
            | LoadDrawId
            | LoadViewIndex
    );
    let is_about_fragment = matches!(
        op,
        LoadFragCoord
            | LoadFragCoordZ
            | LoadFragCoordW
            | LoadPixelCoord
            | LoadFrontFace
            | LoadLayerId
            | LoadSampleId
            | LoadSamplePos
            | LoadSamplePosOrCenter
            | LoadSampleMaskIn
            | LoadFragShadingRate
            | LoadHelperInvocation
            | IsHelperInvocation
            | IsSparseTexelsResident
            | SparseResidencyCodeAnd
    );
    let is_about_workgroup = matches!(
        op,
        LoadWorkgroupId
            | LoadNumWorkgroups
            | LoadLocalInvocationId
            | LoadLocalInvocationIndex
            | LoadSubgroupId
            | LoadNumSubgroups
            | LoadSubgroupInvocation
    );
    let is_across_lanes = op.is_derivative()
        || matches!(
            op,
            Ballot
                | BallotRelaxed
                | MbcntAmd
                | ReadInvocation
                | LanePermute16Amd
                | QuadBroadcast
                | QuadSwapHorizontal
                | QuadSwapVertical
                | QuadSwapDiagonal
        );
    is_uniform || is_about_vertex || is_about_fragment || is_about_workgroup || is_across_lanes
}
