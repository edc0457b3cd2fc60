//! The system values that the interpreter knows, and the ranges of their values.

use crate::interp::values::Scalar;
use crate::ir::{from_float, names};
use fastrand::Rng;

names! {
    /// A system value, named as its intrinsic is but without `load_`.
    SystemValue {
        True = "true",
        WorkgroupSize = "workgroup_size",
        WorkgroupId = "workgroup_id",
        WorkgroupIndex = "workgroup_index",
        NumWorkgroups = "num_workgroups",
        BaseWorkgroupId = "base_workgroup_id",
        LocalInvocationId = "local_invocation_id",
        LocalInvocationIndex = "local_invocation_index",
        GlobalInvocationId = "global_invocation_id",
        BaseGlobalInvocationId = "base_global_invocation_id",
        GlobalGroupSize = "global_group_size",
        InvocationId = "invocation_id",
        SubgroupSize = "subgroup_size",
        SimdWidth = "simd_width_intel",
        SubgroupInvocation = "subgroup_invocation",
        SubgroupId = "subgroup_id",
        NumSubgroups = "num_subgroups",
        EqMask = "subgroup_eq_mask",
        GeMask = "subgroup_ge_mask",
        GtMask = "subgroup_gt_mask",
        LeMask = "subgroup_le_mask",
        LtMask = "subgroup_lt_mask",
        VertexId = "vertex_id",
        VertexIdZeroBase = "vertex_id_zero_base",
        FirstVertex = "first_vertex",
        BaseVertex = "base_vertex",
        IsIndexedDraw = "is_indexed_draw",
        InstanceId = "instance_id",
        InstanceIndex = "instance_index",
        BaseInstance = "base_instance",
        PatchVerticesIn = "patch_vertices_in",
        TessCoord = "tess_coord",
        FragCoord = "frag_coord",
        FragCoordZ = "frag_coord_z",
        FragCoordW = "frag_coord_w",
        PixelCoord = "pixel_coord",
        FrontFace = "front_face",
        FrontFaceSign = "front_face_fsign",
        HelperInvocation = "helper_invocation",
        SampleId = "sample_id",
        SampleMaskIn = "sample_mask_in",
        SamplePos = "sample_pos",
        PrimitiveId = "primitive_id",
        ViewIndex = "view_index",
        LayerId = "layer_id",
        DrawId = "draw_id",
        // No intrinsic gives these. They say how far each way of interpolating is from the centre.
        CentroidOffset = "centroid_offset",
        SampleOffset = "sample_offset",
        LinearOffset = "noperspective_offset",
    }
}

use SystemValue::*;

impl SystemValue {
    /// The system value of a name, which may be one that only older releases had.
    pub(crate) fn of(name: &str) -> Self {
        match name {
            "local_group_size" => WorkgroupSize,
            "work_group_id" | "workgroup_id_zero_base" => WorkgroupId,
            "num_work_groups" => NumWorkgroups,
            "global_invocation_id_zero_base" => GlobalInvocationId,
            "frag_coord_xy" => FragCoord,
            "tess_coord_xy" => TessCoord,
            "vertices_in" => PatchVerticesIn,
            _ => Self::named(name),
        }
    }

    pub(crate) fn is_scalar(self) -> bool {
        !matches!(self, WorkgroupId | NumWorkgroups | TessCoord | FragCoord | SamplePos | Other(_))
            && !self.is_offset()
    }

    pub(crate) fn is_offset(self) -> bool {
        matches!(self, CentroidOffset | SampleOffset | LinearOffset)
    }

    /// Draws a value within the system value's range, or gives nothing if any value will do. The
    /// first workgroup is favoured, since it is the likeliest to have work.
    pub(crate) fn draw(self, component: u64, seed: u64, rng: &mut Rng) -> Option<u64> {
        let fraction = |rng: &mut Rng| from_float(f64::from(rng.u8(1..8)) / 16.0, 32);
        if self.is_offset() {
            return Some(if seed == 0 { 0 } else { fraction(rng) });
        }
        Some(match self {
            FragCoord if component < 2 => from_float(f64::from(rng.u8(..16)) * 2.0 + 0.5, 32),
            FragCoord | TessCoord | SamplePos => fraction(rng),
            FrontFace | IsIndexedDraw => Scalar::truth(rng.bool(), 32).bits,
            WorkgroupId if is_benign_seed(seed) => 0,
            WorkgroupId => [0, 0, 0, 0, 0, 1, 2, 3][rng.usize(..8)],
            LocalInvocationIndex => rng.u64(..1024) >> [10, 10, 9, 9, 8, 7, 4, 0][rng.usize(..8)],
            NumWorkgroups => rng.u64(4..=6),
            SampleMaskIn => 1,
            PatchVerticesIn => rng.u64(1..=4),
            Other(_) => return None,
            _ => rng.u64(..4),
        })
    }
}

/// One seed in four, from 0 on, makes inputs on which little can go out of range.
pub(crate) fn is_benign_seed(seed: u64) -> bool {
    seed.is_multiple_of(4)
}
