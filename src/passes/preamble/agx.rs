//! The costs of Apple's GPUs, whose uniform registers have 16 bits.

use super::cost::{AnalysedFunction, CostModel, Footprint, is_free_copy};
use crate::ir::{AluOp, InstrId, IntrinsicOp, Op, Release, Role, Shape};

pub struct Agx {
    pub release: Release,
    pub avoid_handles: bool,
}

impl CostModel for Agx {
    fn storage(&self) -> u32 {
        if self.release == Release::Mesa25 { 480 } else { 512 }
    }

    fn footprint(&self, shape: Shape) -> Footprint {
        let alignment = u32::from(shape.bits.max(16) / 16);
        Footprint { size: alignment * u32::from(shape.components), alignment }
    }

    fn cost(&self, code: &AnalysedFunction, id: InstrId) -> f32 {
        use IntrinsicOp::{LoadAgx, LoadConstantAgx, LoadGlobal, LoadGlobalConstant, LoadUbo};
        match &code.function[id].op {
            Op::Tex(_) => 20.0,
            Op::Intrinsic(load) => match load.op {
                LoadUbo | LoadGlobal | LoadGlobalConstant | LoadAgx | LoadConstantAgx => 10.0,
                _ => 0.0,
            },
            Op::Alu(op, _) if self.release == Release::Mesa25 => alu_cost_25(code, id, *op),
            Op::Alu(op, _) if !op.is_copy() => 2.0,
            Op::Phi(_) | Op::Deref(_) => 1.0,
            _ => 0.0,
        }
    }

    fn rewrite_cost(&self, code: &AnalysedFunction, value: InstrId) -> f32 {
        let shape = code.function[value].shape();
        if self.release == Release::Mesa23 {
            return if code.needs_register(value) { shape.components.into() } else { 0.0 };
        }
        // Mesa goes by the order of its use list, which a dump does not show.
        let bits = f32::from(shape.bits) * f32::from(shape.components);
        let mut cost = 0.0;
        for user in code.readers(value) {
            match user.op {
                Op::Tex(_) => break,
                Op::Alu(AluOp::Mov, _) => cost = bits / 16.0,
                Op::Alu(op, _) if is_free_copy(op) => return f32::max(cost, bits / 32.0),
                Op::Alu(..) | Op::Phi(_) | Op::If(_) => {}
                _ => return bits / 16.0,
            }
        }
        cost
    }

    fn needs_in_place(&self, code: &AnalysedFunction, value: InstrId) -> Option<InstrId> {
        use IntrinsicOp::{BindlessImageLoad, BindlessImageStore, BindlessImageStoreBlockAgx};
        let handle = |user: InstrId| match code.function[user].intrinsic_op() {
            Some(BindlessImageLoad | BindlessImageStore | BindlessImageStoreBlockAgx) => {
                code.function[user].operands().next()
            }
            _ => code.function[user].source(Role::TextureHandle),
        };
        if !self.avoid_handles {
            return None;
        }
        code.users[value].iter().copied().find(|&user| handle(user) == Some(value))
    }

    fn has_uniform_workgroup_size(&self) -> bool {
        self.release == Release::Mesa23
    }
}

fn alu_cost_25(code: &AnalysedFunction, id: InstrId, op: AluOp) -> f32 {
    use AluOp::*;
    let converts = |prefixes: &[&str]| prefixes.iter().any(|prefix| op.name().starts_with(prefix));
    match op {
        _ if code.function[id].shape().bits == 64 => 10.0,
        Mov | Vec2 | Vec3 | Vec4 | Pack322x16Split | Unpack322x16SplitX | Unpack322x16SplitY
        | Unpack642x32SplitX | Unpack642x32SplitY | ExtractI8 | ExtractU8 | ExtractI16
        | ExtractU16 => 0.0,
        Fneg | Fabs | F2f32 | UnpackHalf2x16SplitX | UnpackHalf2x16SplitY => {
            let is_modifier = code.only_float_uses(id, |user, _| !matches!(user, Fmin | Fmax));
            if is_modifier { 0.0 } else { 1.0 }
        }
        Fadd | Fmul | Ffma | Fsat | Fmin | Fmax | F2f16 | F2f16Rtne | F2fmp | Iadd | Isub
        | Ineg | Iabs | Inot | Iand | Ior | Ixor | Imin | Umin | Imax | Umax | IaddSat
        | UaddSat | IsubSat | UsubSat | Bcsel | Feq | Fneu | Flt | Fge | Ieq | Ine | Ilt | Ult
        | Ige | Uge => 1.0,
        _ if converts(&["b2b", "b2i", "b2f", "i2i", "u2u"]) => 1.0,
        Ffloor | Fceil | Ftrunc | FroundEven | Flog2 | Fexp2 | Imul | Ishl | Ishr | Ushr
        | BitCount | BitfieldReverse | UfindMsb | UbitfieldExtract | ImadshlAgx | ImsubshlAgx
        | ExtrAgx | InterleaveAgx => 4.0,
        _ if converts(&["f2i", "f2u", "i2f", "u2f"]) => 4.0,
        Frcp => 6.0,
        Frsq | ImulHigh | UmulHigh => 8.0,
        Fsqrt | FsinAgx => 8.5,
        _ => 2.0,
    }
}
