//! What a step may rely on of its GPU, and which of those things could matter to it.

use super::action::{Action, Position};
use super::group::subgroup_sizes;
use super::harness::Harness;
use super::survey::reads_uniforms_by_unit;
use crate::ir::{AluOp, Role, TexOp};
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

impl Harness {
    /// The conventions under which the versions could compute something else than they do without.
    pub fn conventions(&self) -> Vec<Convention> {
        let (programs, mut conventions) = (&self.stages[0].programs, Vec::new());
        let count = |side: usize, holds: &dyn Fn(&Action) -> bool| {
            programs[side].actions().filter(|action| holds(action)).count()
        };
        let grows = |holds: &dyn Fn(&Action) -> bool| count(1, holds) > count(0, holds);
        let textures = || {
            programs[0]
                .operations
                .values()
                .filter_map(|operation| programs[0].instr(operation).tex())
        };
        if programs.iter().any(|program| reads_uniforms_by_unit(program)) {
            conventions.push(Convention::OtherUniformUnit);
        }
        if textures().any(|tex| tex.op == TexOp::Txs) {
            conventions.push(Convention::CubeFacesAsLayers);
        }
        if textures().any(|tex| tex.op == TexOp::Tg4) {
            conventions.push(Convention::BroadcomGatherOrder);
        }
        if textures().any(|tex| tex.roles.contains(&Role::Coord)) {
            if grows(&|action| {
                matches!(action, Action::Alu(AluOp::Fsat | AluOp::Fmin | AluOp::Fmax, _))
            }) {
                conventions.push(Convention::ClampingSampler);
            }
            if grows(&|action| matches!(action, Action::Alu(AluOp::Fmul, _))) {
                conventions.push(Convention::NormalisedRectangles);
            }
        }
        let is_off_centre = |action: &Action| matches!(action, Action::Barycentric(i) if i.position != Position::Centre);
        if count(0, &is_off_centre) != count(1, &is_off_centre) {
            conventions.push(Convention::SingleSample);
        }
        let uses_subgroups = |action: &Action| {
            matches!(action, Action::Collective(_))
                || matches!(action, Action::System(value) if value.name().contains("subgroup"))
        };
        if count(0, &uses_subgroups) + count(1, &uses_subgroups) > 0 {
            conventions.extend(subgroup_sizes(programs).skip(1).map(Convention::SubgroupSize));
        }
        conventions
    }
}
