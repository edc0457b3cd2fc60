//! Finds the conventions that could matter to a step.

use super::harness::Harness;
use crate::interp::decode::{Action, SamplePosition};
use crate::interp::setup::{Convention, reads_uniforms_by_unit, subgroup_sizes};
use crate::interp::world::{AFTER, BEFORE};
use crate::ir::{AluOp, Role, TexOp};

impl Harness {
    /// The conventions under which the versions could compute something else than they do without.
    pub fn conventions(&self) -> Vec<Convention> {
        let programs = &self.stages[0].programs;
        let mut conventions = Vec::new();
        let count = |side: usize, holds: &dyn Fn(&Action) -> bool| {
            programs[side].actions().filter(|action| holds(action)).count()
        };
        let grows = |holds: &dyn Fn(&Action) -> bool| count(AFTER, holds) > count(BEFORE, holds);
        let textures = || {
            programs[BEFORE]
                .operations
                .values()
                .filter_map(|operation| programs[BEFORE].instr(operation).tex())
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
            let clamps = |action: &Action| {
                matches!(action, Action::Alu(AluOp::Fsat | AluOp::Fmin | AluOp::Fmax, _))
            };
            if grows(&clamps) {
                conventions.push(Convention::ClampingSampler);
            }
            if grows(&|action| matches!(action, Action::Alu(AluOp::Fmul, _))) {
                conventions.push(Convention::NormalisedRectangles);
            }
        }
        let is_off_centre = |action: &Action| match action {
            Action::Barycentric(interpolation) => interpolation.position != SamplePosition::Centre,
            _ => false,
        };
        if count(BEFORE, &is_off_centre) != count(AFTER, &is_off_centre) {
            conventions.push(Convention::SingleSample);
        }
        let uses_subgroups = |action: &Action| {
            matches!(action, Action::Collective(_))
                || matches!(action, Action::System(value) if value.name().contains("subgroup"))
        };
        if count(BEFORE, &uses_subgroups) + count(AFTER, &uses_subgroups) > 0 {
            conventions.extend(subgroup_sizes(programs).skip(1).map(Convention::SubgroupSize));
        }
        conventions
    }
}
