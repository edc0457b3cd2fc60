//! What a driver tells the pass about its hardware.

use super::{ALU_COST, LOAD_COST, REWRITE_COST, START_OFFSET, STORAGE_SIZE, TEX_COST};
use crate::ir::{
    AluOp, Base, Cfg, Function, Instr, InstrId, IntrinsicOp, Op, Shader, Shape, Users,
};
use crate::passes::Invocation;

/// A function before the pass, with its side tables.
pub struct AnalysedFunction<'a> {
    pub shader: &'a Shader,
    pub function: &'a Function,
    pub users: Users,
    pub cfg: Cfg,
}

impl AnalysedFunction<'_> {
    pub fn readers(&self, value: InstrId) -> impl Iterator<Item = &Instr> {
        self.users[value].iter().map(|&user| &self.function[user])
    }

    /// Whether some user needs the value in a register, as all but arithmetic does.
    pub fn needs_register(&self, value: InstrId) -> bool {
        self.readers(value).any(|user| !user.is_head() && user.alu().is_none_or(is_free_copy))
    }

    /// Whether every use is a float operand at a position that `accepts`, and so takes a modifier.
    pub fn only_float_uses(&self, value: InstrId, accepts: impl Fn(AluOp, usize) -> bool) -> bool {
        self.readers(value).all(|user| {
            let Some(op) = user.alu() else { return false };
            let Some(info) = op.info() else { return false };
            let mut uses = user.operands().enumerate().filter(|&(_, operand)| operand == value);
            uses.all(|(position, _)| {
                info.inputs[position].base == Base::Float && accepts(op, position)
            })
        })
    }
}

/// The copies that register allocation usually removes.
pub fn is_free_copy(op: AluOp) -> bool {
    matches!(op, AluOp::Mov | AluOp::Vec2 | AluOp::Vec3 | AluOp::Vec4)
}

#[derive(Clone, Copy)]
pub struct Footprint {
    pub size: u32,
    pub alignment: u32,
}

pub trait CostModel {
    /// How many units of storage there are.
    fn storage(&self) -> u32;

    fn footprint(&self, shape: Shape) -> Footprint;

    /// The work that one instruction is for each invocation.
    fn cost(&self, code: &AnalysedFunction, id: InstrId) -> f32;

    /// The work of getting a value from storage to its users.
    fn rewrite_cost(&self, code: &AnalysedFunction, value: InstrId) -> f32;

    /// A user for whose sake the backend must see how a value is made, so that it cannot be stored.
    fn needs_in_place(&self, code: &AnalysedFunction, value: InstrId) -> Option<InstrId>;

    fn has_uniform_workgroup_size(&self) -> bool;

    /// Whether a load is safe to run where the shader would not have, whatever its access says.
    fn speculates(&self, _load: IntrinsicOp) -> bool {
        false
    }
}

/// A model, with the user's own numbers laid over it.
#[derive(Clone, Copy)]
pub struct Costs<'a> {
    pub model: &'a dyn CostModel,
    pub options: &'a Invocation,
}

impl Costs<'_> {
    pub fn storage(self) -> std::ops::Range<u32> {
        let end = self.options.number(&STORAGE_SIZE).unwrap_or(self.model.storage());
        self.options.number(&START_OFFSET).unwrap_or(0)..end
    }

    pub fn cost(self, code: &AnalysedFunction, id: InstrId) -> f32 {
        let modelled = self.model.cost(code, id);
        let overridden = match code.function[id].op {
            Op::Alu(..) => self.options.number(&ALU_COST),
            Op::Intrinsic(_) => self.options.number(&LOAD_COST),
            Op::Tex(_) => self.options.number(&TEX_COST),
            _ => None,
        };
        // What the model takes to be free stays free.
        match overridden {
            Some(cost) if modelled > 0.0 => cost as f32,
            _ => modelled,
        }
    }

    pub fn rewrite_cost(self, code: &AnalysedFunction, value: InstrId) -> f32 {
        match self.options.number(&REWRITE_COST) {
            Some(cost) => cost as f32,
            None => self.model.rewrite_cost(code, value),
        }
    }
}
