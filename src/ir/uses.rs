//! Who reads each value, and as what.

use super::{
    AluOp, ArrayIndex, Base, Function, Instr, InstrId, IntrinsicOp, Link, Op, Role, Table, TexOp,
};
use smallvec::SmallVec;

/// For each value, the instruction of every source that reads it.
pub type Users = Table<InstrId, SmallVec<[InstrId; 4]>>;

impl Function {
    pub fn users(&self) -> Users {
        let mut users: Users = self.arena().side(SmallVec::new());
        for user in self.instrs_and_heads() {
            self[user].operands().for_each(|value| users[value].push(user));
        }
        users
    }

    /// The number that a deref prints as its index while hiding which constant that is.
    pub(crate) fn hidden_index(&self, id: InstrId) -> Option<i64> {
        match self[id].deref()?.link {
            Link::Array(ArrayIndex::Literal(n)) | Link::PtrAsArray(ArrayIndex::Literal(n)) => {
                Some(n)
            }
            _ => None,
        }
    }
}

/// The type that each component's uses, or else its producer, suggest. NIR values have none.
#[derive(Debug)]
pub struct Usage(Table<InstrId, SmallVec<[Option<Base>; 4]>>);

impl Usage {
    pub fn of(function: &Function) -> Self {
        let unknown = |instr: &Instr| {
            let register = instr.intrinsic_op() == Some(IntrinsicOp::DeclReg);
            SmallVec::from_elem(None, if register { 16 } else { instr.shape().width() })
        };
        let mut usage = Self(function.arena().values().map(unknown).collect());
        let order: Vec<_> = function.instrs_and_heads().collect();
        for &id in &order {
            usage.learn(function, id);
        }
        // Copies pass a type on in both directions; a second round goes around loops.
        for _ in 0..2 {
            order.iter().rev().chain(&order).for_each(|&id| usage.share(function, id));
        }
        usage
    }

    pub fn of_lane(&self, value: InstrId, lane: usize) -> Option<Base> {
        *self.0[value].get(lane)?
    }

    fn suggest(&mut self, value: InstrId, lane: usize, base: Option<Base>) {
        if let Some(known) = self.0[value].get_mut(lane) {
            // Bitwise operations call everything unsigned, and only some bits are legal booleans.
            let stronger = *known == Some(Base::Uint) || base == Some(Base::Bool);
            *known = if stronger { base.or(*known) } else { known.or(base) };
        }
    }

    fn suggest_all(&mut self, value: InstrId, base: Option<Base>) {
        (0..self.0[value].len()).for_each(|lane| self.suggest(value, lane, base));
    }

    fn learn(&mut self, function: &Function, id: InstrId) {
        let instr = &function[id];
        let pointee = || {
            let deref = function[instr.operands().next()?].deref()?;
            Some(deref.ty.numeric()?.base)
        };
        match &instr.op {
            Op::Alu(op, _) => {
                let Some(info) = op.info().filter(|_| !op.is_copy()) else { return };
                let typed = if op.family() == AluOp::Bcsel { 1 } else { info.inputs.len() };
                for (src, input) in instr.srcs.iter().zip(info.inputs).take(typed) {
                    for lane in src.swizzle.lanes() {
                        self.suggest(src.value, lane, Some(input.base));
                    }
                }
                if typed == info.inputs.len() {
                    self.suggest_all(id, Some(info.output.base));
                }
            }
            Op::Tex(tex) => {
                self.suggest_all(id, Base::of_alu_type(&tex.result_type));
                for (value, role) in instr.operands().zip(&tex.roles) {
                    self.suggest_all(value, Some(tex_source_type(tex.op, *role)));
                }
            }
            Op::Intrinsic(intrinsic) => {
                let base = pointee().or(intrinsic.data_type());
                match (intrinsic.op, instr.def) {
                    (IntrinsicOp::StoreDeref, _) => {
                        instr.operands().skip(1).for_each(|value| self.suggest_all(value, base));
                    }
                    (_, None) => instr.operands().take(1).for_each(|v| self.suggest_all(v, base)),
                    (_, Some(_)) => self.suggest_all(id, base),
                }
            }
            Op::Deref(_) => {
                instr.operands().skip(1).for_each(|index| self.suggest_all(index, Some(Base::Int)));
            }
            Op::If(_) => instr.operands().for_each(|v| self.suggest_all(v, Some(Base::Bool))),
            _ => {}
        }
    }

    /// Gives the two ends of each copy that an instruction makes the same type.
    fn share(&mut self, function: &Function, id: InstrId) {
        let instr = &function[id];
        let mut unify = |a: (InstrId, usize), b: (InstrId, usize)| {
            self.suggest(a.0, a.1, self.of_lane(b.0, b.1));
            self.suggest(b.0, b.1, self.of_lane(a.0, a.1));
        };
        let mut unify_whole = |a: InstrId, b| {
            (0..function[a].shape().width()).for_each(|lane| unify((a, lane), (b, lane)));
        };
        match (&instr.op, instr.intrinsic_op(), &instr.srcs[..]) {
            (Op::Phi(_), ..) => instr.operands().for_each(|value| unify_whole(id, value)),
            (_, Some(IntrinsicOp::LoadReg), [register]) => unify_whole(id, register.value),
            (_, Some(IntrinsicOp::StoreReg), [value, register]) => {
                unify_whole(value.value, register.value);
            }
            (Op::Alu(op, _), _, srcs) if op.is_copy() || op.family() == AluOp::Bcsel => {
                for (position, src) in srcs.iter().enumerate().skip(usize::from(!op.is_copy())) {
                    for (index, lane) in src.swizzle.lanes().enumerate() {
                        unify((id, if op.is_vec() { position } else { index }), (src.value, lane));
                    }
                }
            }
            _ => {}
        }
    }
}

pub(crate) fn tex_source_type(op: TexOp, role: Role) -> Base {
    match role {
        Role::Coord | Role::Lod if !op.uses_sampler() => Base::Int,
        Role::Coord | Role::Lod | Role::Bias | Role::MinLod | Role::Ddx | Role::Ddy => Base::Float,
        Role::Projector | Role::Comparator => Base::Float,
        _ => Base::Int,
    }
}
