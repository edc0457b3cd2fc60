//! What it costs to run a branch whether or not it is taken, and what must not run so.

use super::Limits;
use crate::analysis::purity::{is_speculatable, obstacle};
use crate::ir::{AluOp, ArrayIndex, BlockId, Edit, InstrId, IntrinsicOp, Key, Mode, Op, Shader};

/// Why an instruction keeps its `if`. Those that no option lifts come first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(super) enum Ban {
    Jump,
    SideEffect,
    /// A load that is not known to be safe where the shader would have skipped it.
    Speculation,
    /// It is safe, but not among the few things besides ALU work that Mesa counts as cheap.
    Unlisted,
    Discard,
    IndirectLoad,
    Expensive,
    /// With a limit of 0, only copies that feed the phis may move.
    NotFree,
}

/// What one instruction adds to the cost.
pub(super) fn cost(shader: &Shader, edit: &Edit, id: InstrId, limits: Limits) -> Result<u32, Ban> {
    let instr = &edit[id];
    let require = |is_allowed: bool, ban| if is_allowed { Ok(0) } else { Err(ban) };
    match &instr.op {
        Op::Jump(_) => Err(Ban::Jump),
        Op::Intrinsic(intrinsic) if intrinsic.op.is_discard() => {
            require(limits.discard || limits.is_unlimited(), Ban::Discard)
        }
        _ if !instr.is_eliminable() => Err(Ban::SideEffect),
        _ if limits.is_unlimited() => {
            require(obstacle(shader, &edit.function, id).is_none(), Ban::Speculation)
        }
        Op::Const(_) | Op::Undef | Op::Deref(_) => Ok(0),
        Op::Alu(op, _) if is_expensive(*op) && !limits.expensive_alu => Err(Ban::Expensive),
        Op::Alu(op, _) if limits.max_cost > 0 => {
            Ok((!is_modifier(*op) && *op != AluOp::Fsat).into())
        }
        Op::Alu(op, _) => {
            let only_feeds_phis = edit.users(id).iter().all(|&user| edit[user].is_phi());
            require(is_modifier(*op) && only_feeds_phis, Ban::NotFree)
        }
        Op::Intrinsic(intrinsic) => match is_indirect_load(shader, edit, id)? {
            Some(is_indirect) => require(limits.indirect_loads || !is_indirect, Ban::IndirectLoad),
            None if is_cheap(intrinsic.op) || intrinsic.number(Key::FetchInactive) == Some(1) => {
                require(limits.max_cost > 0, Ban::NotFree)
            }
            None if is_speculatable(shader, &edit.function, id) => Err(Ban::Unlisted),
            None => Err(Ban::Speculation),
        },
        _ => Err(Ban::Unlisted),
    }
}

/// The cost of some blocks, or the instruction with the firmest ban.
pub(super) fn total(
    shader: &Shader,
    edit: &Edit,
    blocks: &[BlockId],
    limits: Limits,
) -> Result<u32, (Ban, InstrId)> {
    let instrs = blocks.iter().flat_map(|&block| edit.function.instrs_in(block));
    let costs =
        Vec::from_iter(instrs.map(|id| cost(shader, edit, id, limits).map_err(|ban| (ban, id))));
    match costs.iter().filter_map(|cost| cost.err()).min_by_key(|(ban, _)| *ban) {
        Some(banned) => Err(banned),
        None => Ok(costs.into_iter().flatten().sum()),
    }
}

/// For the loads that may be speculated, whether their address is computed.
fn is_indirect_load(shader: &Shader, edit: &Edit, id: InstrId) -> Result<Option<bool>, Ban> {
    use IntrinsicOp::*;
    let (function, instr) = (&edit.function, &edit[id]);
    let offset = match instr.intrinsic_op() {
        Some(LoadDeref) => {
            let deref = instr.srcs[0].value;
            let mode = function[deref].deref().map(|deref| deref.mode);
            let is_computed =
                |link| function.array_index(&function[link]) == Some(ArrayIndex::Value);
            return match mode {
                Some(Mode::ShaderIn | Mode::Uniform | Mode::Image) => {
                    Ok(Some(function.chain(deref).any(is_computed)))
                }
                Some(Mode::FunctionTemp | Mode::ShaderTemp | Mode::System) => Err(Ban::Unlisted),
                _ => Err(Ban::Speculation),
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
        return Err(Ban::Speculation);
    }
    Ok(instr.operands().nth(offset).map(|offset| function[offset].constant().is_none()))
}

/// Hardware mostly folds these into the instruction that reads them.
fn is_modifier(op: AluOp) -> bool {
    op.is_copy() || matches!(op, AluOp::Fneg | AluOp::Ineg | AluOp::Fabs | AluOp::Iabs)
}

pub(super) fn is_expensive(op: AluOp) -> bool {
    use AluOp::*;
    let is_division = matches!(op, Fdiv | Frcp | Fmod | Frem | Idiv | Udiv | Irem);
    is_division || matches!(op, Fsin | Fcos | Fexp2 | Flog2 | Fpow | Frsq)
}

/// Reads of registers, of this invocation or of another.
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
