//! Which values could be computed once for all invocations.

use super::cost::{Code, CostModel};
use crate::ir::{Access, Instr, InstrId, IntrinsicOp, Key, Link, Mode, Node, Op, Table, TexOp};

/// What keeps a value in the entry point.
#[derive(Clone, Copy, Debug)]
pub enum Tie {
    Own(Anchor),
    /// It reads `through`, directly or as its if's condition, and that goes back to `root`.
    Inherited {
        through: InstrId,
        root: InstrId,
        anchor: Anchor,
    },
}

/// A reason that lies in the instruction itself.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Anchor {
    Varies,
    Variable(Mode),
    Derivative,
    NotReorderable,
    /// It would run even where `head`, a loop or a varying `if`, skips it.
    Speculation {
        head: InstrId,
    },
    LoopPhi,
    JumpPhi,
    SideEffect,
    NotListed,
    Unknown,
}

pub type Ties = Table<InstrId, Option<Tie>>;

/// Each instruction's tie; a value that has none is movable.
pub fn ties(code: &Code, model: Option<&dyn CostModel>) -> Ties {
    ties_unless(code, model, |instr| can_speculate(instr, model))
}

/// The same, with a test of one's own for what may run where the shader would skip it.
pub fn ties_unless(
    code: &Code,
    model: Option<&dyn CostModel>,
    speculates: impl Fn(&Instr) -> bool,
) -> Ties {
    let function = code.function;
    // Until a value is reached it counts as tied, which only unreachable code can notice.
    let mut ties = function.arena().side(Some(Tie::Own(Anchor::Unknown)));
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
                    let condition = after_if
                        .filter(|_| instr.is_phi())
                        .into_iter()
                        .flat_map(|head| function[head].operands());
                    let speculation = guard.filter(|_| !speculates(instr));
                    ties[id] = anchor(instr, after_if.is_some(), model)
                        .map(Tie::Own)
                        .or_else(|| inherited(&ties, condition.chain(instr.operands())))
                        .or(speculation.map(|head| Tie::Own(Anchor::Speculation { head })));
                }
            }
            Node::If(head) => {
                guards.push(inherited(&ties, function[head].operands()).map(|_| head).or(guard))
            }
            Node::Loop(head) => guards.push(Some(head)),
            Node::End(head) => (_, closed) = (guards.pop(), Some(head)),
            Node::Else(_) | Node::Continue(_) => {}
        }
    }
    ties
}

fn inherited(ties: &Ties, mut values: impl Iterator<Item = InstrId>) -> Option<Tie> {
    values.find_map(|through| {
        Some(match ties[through]? {
            Tie::Own(anchor) => Tie::Inherited { through, root: through, anchor },
            Tie::Inherited { root, anchor, .. } => Tie::Inherited { through, root, anchor },
        })
    })
}

pub fn can_speculate(instr: &Instr, model: Option<&dyn CostModel>) -> bool {
    instr.intrinsic().is_none_or(|load| {
        load.access(Key::Access).is_none_or(|access| access.contains(Access::SPECULATABLE))
            || model.is_some_and(|model| model.speculates(load.op))
    })
}

fn anchor(instr: &Instr, after_if: bool, model: Option<&dyn CostModel>) -> Option<Anchor> {
    match &instr.op {
        Op::Const(_) | Op::Undef => None,
        Op::Alu(op, _) => op.is_derivative().then_some(Anchor::Derivative),
        Op::Tex(tex) => {
            let gathers_by_slope = tex.extras.iter().any(|extra| extra == "implicit lod");
            (matches!(tex.op, TexOp::Txb | TexOp::Lod) || gathers_by_slope)
                .then_some(Anchor::Derivative)
        }
        Op::Deref(deref) => {
            let is_tied = matches!(deref.link, Link::Var(_))
                && !matches!(deref.mode, Mode::Uniform | Mode::Ubo);
            is_tied.then_some(Anchor::Variable(deref.mode))
        }
        Op::Phi(_) if !after_if => Some(Anchor::LoopPhi),
        Op::Phi(predecessors) => (predecessors.len() != 2).then_some(Anchor::JumpPhi),
        Op::Intrinsic(intrinsic) if intrinsic.op.info().is_none() => Some(Anchor::Unknown),
        Op::Intrinsic(_) if instr.def.is_none() || !instr.is_eliminable() => {
            Some(Anchor::SideEffect)
        }
        Op::Intrinsic(intrinsic) => {
            let access = intrinsic.access(Key::Access).unwrap_or_default();
            intrinsic_anchor(intrinsic.op, access, model)
        }
        Op::Unknown(_) => Some(Anchor::Unknown),
        Op::Call(_) | Op::Jump(_) | Op::If(_) | Op::Loop(..) => Some(Anchor::SideEffect),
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

/// Loads that are known to differ between invocations, likewise.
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

fn intrinsic_anchor(
    op: IntrinsicOp,
    access: Access,
    model: Option<&dyn CostModel>,
) -> Option<Anchor> {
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
            (!access.contains(Access::REORDERABLE)).then_some(Anchor::NotReorderable)
        }
        LoadWorkgroupSize if model.is_none_or(CostModel::has_uniform_workgroup_size) => None,
        _ if loads(DRAW_STATE) => None,
        _ if loads(PER_INVOCATION) => Some(Anchor::Varies),
        _ if op.is_derivative() => Some(Anchor::Derivative),
        _ => Some(Anchor::NotListed),
    }
}
