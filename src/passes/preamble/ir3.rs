//! The costs of Qualcomm's Adreno GPUs, whose constant file has 32-bit words.

use super::cost::{AnalysedFunction, CostModel, Footprint, is_free_copy};
use crate::ir::{AluOp, InstrId, IntrinsicOp, Op, Shape};

pub struct Ir3;

impl CostModel for Ir3 {
    /// The driver offers whatever a shader leaves free of its constant file, which no dump shows.
    fn storage(&self) -> u32 {
        1024
    }

    fn footprint(&self, shape: Shape) -> Footprint {
        Footprint { size: u32::from(shape.bits.div_ceil(32) * shape.components), alignment: 1 }
    }

    fn cost(&self, code: &AnalysedFunction, id: InstrId) -> f32 {
        use IntrinsicOp::*;
        let instr = &code.function[id];
        // Loads at a fixed address are left to a later pass, which uploads whole ranges.
        let is_fixed = |value: InstrId| {
            let source = &code.function[value];
            match source.operands().next() {
                Some(index) if source.intrinsic_op() == Some(BindlessResourceIr3) => {
                    code.function[index].constant().is_some()
                }
                _ => source.constant().is_some(),
            }
        };
        match &instr.op {
            Op::Alu(op, _) => cycles_per_lane(code, id, *op) * f32::from(instr.shape().components),
            Op::Intrinsic(load) => match load.op {
                LoadUbo if instr.operands().all(is_fixed) => 0.0,
                LoadUbo | LoadSsbo | LoadSsboIr3 | GetSsboSize | ImageLoad | BindlessImageLoad => {
                    8.0
                }
                _ => 0.0,
            },
            Op::Tex(_) => 8.0,
            Op::Phi(_) => 2.0,
            _ => 0.0,
        }
    }

    fn rewrite_cost(&self, code: &AnalysedFunction, value: InstrId) -> f32 {
        let shape = code.function[value].shape();
        if shape.bits == 1 || code.needs_register(value) { shape.components.into() } else { 0.0 }
    }

    fn needs_in_place(&self, code: &AnalysedFunction, value: InstrId) -> Option<InstrId> {
        let is_descriptor =
            code.function[value].intrinsic_op() == Some(IntrinsicOp::BindlessResourceIr3);
        if is_descriptor { code.users[value].first().copied() } else { None }
    }

    fn has_uniform_workgroup_size(&self) -> bool {
        true
    }

    fn speculates(&self, load: IntrinsicOp) -> bool {
        use IntrinsicOp::*;
        matches!(
            load,
            LoadUbo
                | LoadUboVec4
                | LoadSsbo
                | LoadSsboIr3
                | ImageLoad
                | BindlessImageLoad
                | ImageSamplesIdentical
        )
    }
}

fn cycles_per_lane(code: &AnalysedFunction, id: InstrId, op: AluOp) -> f32 {
    use AluOp::*;
    let takes_not = |user: Option<AluOp>| {
        matches!(
            user,
            Some(
                Iand | Ior
                    | Ixor
                    | Inot
                    | Ishl
                    | Ishr
                    | Ushr
                    | BitCount
                    | BitfieldReverse
                    | FindLsb
                    | IfindMsb
                    | UfindMsb
            )
        )
    };
    let is_free = match op {
        Frcp | Frsq | Fsqrt | Fexp2 | Flog2 | Fsin | Fcos => return 4.0,
        Fneg | F2f16 | F2f32 | F2fmp => code.only_float_uses(id, |_, _| true),
        Fabs => code.only_float_uses(id, |_, position| position != 2),
        Inot => code.readers(id).all(|user| takes_not(user.alu())),
        _ => is_free_copy(op),
    };
    if is_free { 0.0 } else { 1.0 }
}
