//! Which values could be computed once for all invocations.

use super::cost::{AnalysedFunction, CostModel};
use crate::ir::{Access, Instr, InstrId, IntrinsicOp, Key, Link, Mode, Node, Op, Table, TexOp};

/// What keeps a value in the entry point.
#[derive(Clone, Copy, Debug)]
pub enum MoveBlocker {
    Direct(RootCause),
    /// The value depends on `through`, as an operand or as the condition of the `if` before a phi.
    /// `root` is where that chain of dependences starts.
    Inherited {
        through: InstrId,
        root: InstrId,
        cause: RootCause,
    },
}

/// A reason that lies in the instruction itself.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum RootCause {
    Varies,
    Variable(Mode),
    Derivative,
    NotReorderable,
    /// The instruction would run even where `head`, a loop or a varying `if`, skips it.
    Speculation {
        head: InstrId,
    },
    LoopPhi,
    JumpPhi,
    SideEffect,
    NotListed,
    Unknown,
}

pub type MoveBlockers = Table<InstrId, Option<MoveBlocker>>;

/// What keeps each instruction from moving. A value for which there is nothing is movable.
pub fn blockers(code: &AnalysedFunction, model: Option<&dyn CostModel>) -> MoveBlockers {
    blockers_with(code, model, |instr| can_speculate(instr, model))
}

/// Like [`blockers`], with the caller's test for what may run where the shader would skip it.
pub fn blockers_with(
    code: &AnalysedFunction,
    model: Option<&dyn CostModel>,
    speculates: impl Fn(&Instr) -> bool,
) -> MoveBlockers {
    let function = code.function;
    // Until a value is reached it counts as immovable, which only unreachable code can notice.
    let mut blockers = function.arena().side(Some(MoveBlocker::Direct(RootCause::Unknown)));
    // For each open construct, the innermost one that not all invocations run exactly once.
    let mut guards: Vec<Option<InstrId>> = Vec::new();
    let mut closed = None;
    for node in &function.layout {
        let guard = guards.last().copied().flatten();
        match *node {
            Node::Block(block) => {
                let after_if =
                    closed.take().filter(|&head: &InstrId| matches!(function[head].op, Op::If(_)));
                for id in function.instrs_in(block) {
                    let instr = &function[id];
                    let condition = match after_if {
                        Some(head) if instr.is_phi() => function[head].operands().next(),
                        _ => None,
                    };
                    let inputs = condition.into_iter().chain(instr.operands());
                    blockers[id] = if let Some(cause) = root_cause(instr, after_if.is_some(), model)
                    {
                        Some(MoveBlocker::Direct(cause))
                    } else if let Some(blocker) = inherited(&blockers, inputs) {
                        Some(blocker)
                    } else if let Some(head) = guard
                        && !speculates(instr)
                    {
                        Some(MoveBlocker::Direct(RootCause::Speculation { head }))
                    } else {
                        None
                    };
                }
            }
            Node::If(head) => {
                let condition_varies = inherited(&blockers, function[head].operands()).is_some();
                guards.push(if condition_varies { Some(head) } else { guard });
            }
            Node::Loop(head) => guards.push(Some(head)),
            Node::End(head) => {
                guards.pop();
                closed = Some(head);
            }
            Node::Else(_) | Node::Continue(_) => {}
        }
    }
    blockers
}

fn inherited(
    blockers: &MoveBlockers,
    mut values: impl Iterator<Item = InstrId>,
) -> Option<MoveBlocker> {
    values.find_map(|through| {
        Some(match blockers[through]? {
            MoveBlocker::Direct(cause) => MoveBlocker::Inherited { through, root: through, cause },
            MoveBlocker::Inherited { root, cause, .. } => {
                MoveBlocker::Inherited { through, root, cause }
            }
        })
    })
}

pub fn can_speculate(instr: &Instr, model: Option<&dyn CostModel>) -> bool {
    instr.intrinsic().is_none_or(|load| {
        load.access(Key::Access).is_none_or(|access| access.contains(Access::SPECULATABLE))
            || model.is_some_and(|model| model.speculates(load.op))
    })
}

fn root_cause(instr: &Instr, after_if: bool, model: Option<&dyn CostModel>) -> Option<RootCause> {
    match &instr.op {
        Op::Alu(op, _) if op.is_derivative() => Some(RootCause::Derivative),
        Op::Const(_) | Op::Undef | Op::Alu(..) => None,
        Op::Tex(tex) => {
            let needs_derivatives = matches!(tex.op, TexOp::Txb | TexOp::Lod)
                || tex.extras.iter().any(|extra| extra == "implicit lod");
            if needs_derivatives { Some(RootCause::Derivative) } else { None }
        }
        Op::Deref(deref) => match (&deref.link, deref.mode) {
            (Link::Var(_), Mode::Uniform | Mode::Ubo) => None,
            (Link::Var(_), mode) => Some(RootCause::Variable(mode)),
            _ => None,
        },
        Op::Phi(_) if !after_if => Some(RootCause::LoopPhi),
        Op::Phi(predecessors) if predecessors.len() != 2 => Some(RootCause::JumpPhi),
        Op::Phi(_) => None,
        Op::Intrinsic(intrinsic) if intrinsic.op.info().is_none() => Some(RootCause::Unknown),
        Op::Intrinsic(_) if instr.def.is_none() || !instr.is_eliminable() => {
            Some(RootCause::SideEffect)
        }
        Op::Intrinsic(intrinsic) => {
            let access = intrinsic.access(Key::Access).unwrap_or_default();
            intrinsic_cause(intrinsic.op, access, model)
        }
        Op::Unknown(_) => Some(RootCause::Unknown),
        Op::Call(_) | Op::Jump(_) | Op::If(_) | Op::Loop(..) => Some(RootCause::SideEffect),
    }
}

/// State that is fixed for a draw, by the start of its name after `load_`.
const DRAW_STATE: &[&str] = &[
    "aa_line_width",
    "base_instance",
    "base_vertex",
    "blend_const_color_",
    "clamp_vertex_color_amd",
    "cull_any_enabled_amd",
    "cull_back_face_enabled_amd",
    "cull_ccw_amd",
    "cull_front_face_enabled_amd",
    "cull_small_",
    "draw_id",
    "fb_layers_v3d",
    "fep_w_v3d",
    "first_vertex",
    "is_indexed_draw",
    "line_width",
    "num_subgroups",
    "num_workgroups",
    "pipeline_stat_query_enabled_amd",
    "prim_gen_query_enabled_amd",
    "prim_xfb_query_enabled_amd",
    "push_constant",
    "ray_launch_size",
    "sample_positions_pan",
    "sbt_base_amd",
    "subgroup_size",
    "tcs_num_patches_amd",
    "user_clip_plane",
    "vbo_base_agx",
    "viewport_offset",
    "viewport_scale",
    "viewport_x_",
    "viewport_y_",
    "viewport_z_",
    "work_dim",
];

/// Loads that are known to differ between invocations, by the start of their name after `load_`.
const PER_INVOCATION: &[&str] = &[
    "barycentric_",
    "color0",
    "color1",
    "frag_coord",
    "front_face",
    "global_invocation_",
    "helper_invocation",
    "input",
    "instance_id",
    "interpolated_input",
    "invocation_id",
    "local_invocation_",
    "per_vertex_input",
    "pixel_coord",
    "point_coord",
    "primitive_id",
    "sample_id",
    "sample_mask_in",
    "subgroup_invocation",
    "tess_coord",
    "vertex_id",
    "workgroup_id",
];

fn intrinsic_cause(
    op: IntrinsicOp,
    access: Access,
    model: Option<&dyn CostModel>,
) -> Option<RootCause> {
    use IntrinsicOp::*;
    let loaded = op.name().strip_prefix("load_");
    let loads = |starts: &[&str]| {
        loaded.is_some_and(|name| starts.iter().any(|start| name.starts_with(start)))
    };
    match op {
        LoadUbo | LoadUboVec4 | LoadUniform | LoadDeref | LoadConstant | LoadGlobalConstant
        | LoadConstantAgx | LoadConstIr3 | LoadPreamble | LoadKernelInput | LoadBufferAmd
        | LoadSamplePosFromId => None,
        GetUboSize
        | GetSsboSize
        | LoadSsboAddress
        | LoadVulkanDescriptor
        | VulkanResourceIndex
        | VulkanResourceReindex
        | BindlessImageAgx
        | BindlessSamplerAgx
        | BindlessResourceIr3 => None,
        ImageSize | ImageDerefSize | BindlessImageSize | ImageSamples | ImageDerefSamples
        | BindlessImageSamples | ImageLevels | ImageDerefLevels | BindlessImageLevels => None,
        BallotBitCountReduce
        | BallotBitfieldExtract
        | BallotFindLsb
        | BallotFindMsb
        | MaskedSwizzleAmd
        | QuadSwizzleAmd => None,
        LoadSsbo
        | LoadSsboIr3
        | LoadAgx
        | ImageLoad
        | BindlessImageLoad
        | ImageSamplesIdentical => {
            if access.contains(Access::REORDERABLE) {
                None
            } else {
                Some(RootCause::NotReorderable)
            }
        }
        LoadWorkgroupSize if model.is_none_or(CostModel::has_uniform_workgroup_size) => None,
        _ if loads(DRAW_STATE) => None,
        _ if loads(PER_INVOCATION) => Some(RootCause::Varies),
        _ if op.is_derivative() => Some(RootCause::Derivative),
        _ => Some(RootCause::NotListed),
    }
}
