//! What a step may rely on of its GPU, and what else is known of it from outside its snapshots.

use crate::interp::drivers::Scope;
use std::fmt;

/// Something about the driver or the GPU that a pass relies on, and that no snapshot prints.
#[doc(hidden)]
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Convention {
    OtherUniformUnit,
    ClampingSampler,
    CubeFacesAsLayers,
    NormalisedRectangles,
    BroadcomGatherOrder,
    SingleSample,
    SubgroupSize(u8),
}

impl Convention {
    /// Whether a pass is one that adapts a shader to the GPU in this respect.
    pub(crate) fn suits(self, pass: &str) -> bool {
        match self {
            Self::OtherUniformUnit | Self::SubgroupSize(_) => true,
            Self::SingleSample => pass.contains("lower"),
            _ => pass.contains("lower") && pass.contains("tex"),
        }
    }
}

impl fmt::Display for Convention {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::OtherUniformUnit => "uniforms are not packed as their declarations suggest",
            Self::ClampingSampler => "the sampler clamps its coordinates",
            Self::CubeFacesAsLayers => "the GPU counts each face of a cube array as a layer",
            Self::NormalisedRectangles => "the GPU samples rectangles from 0 to 1",
            Self::BroadcomGatherOrder => "the GPU gathers texels in Broadcom's order",
            Self::SingleSample => "a pixel's centre, centroid and sample are one point",
            Self::SubgroupSize(size) => return write!(f, "a subgroup has {size} invocations"),
        })
    }
}

/// What is known of a step from outside its two snapshots.
#[derive(Clone, Copy, Default)]
pub(crate) struct Setup {
    pub convention: Option<Convention>,
    /// What the pass changes by design.
    pub scope: Option<Scope>,
    /// A linker may have replaced inputs.
    pub inputs_may_move: bool,
    /// An output that the later snapshot lacks may be in code that is not shown.
    pub is_partial: bool,
}
