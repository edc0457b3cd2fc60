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
            for value in self[user].operands() {
                users[value].push(user);
            }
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
            let is_register = instr.intrinsic_op() == Some(IntrinsicOp::DeclReg);
            SmallVec::from_elem(None, if is_register { 16 } else { instr.shape().width() })
        };
        let mut usage = Self(function.arena().values().map(unknown).collect());
        let order: Vec<_> = function.instrs_and_heads().collect();
        for &id in &order {
            usage.seed(function, id);
        }
        // Copies pass a type on in both directions; a second round goes around loops.
        for _ in 0..2 {
            for &id in order.iter().rev().chain(&order) {
                usage.propagate(function, id);
            }
        }
        usage
    }

    pub fn of_lane(&self, value: InstrId, lane: usize) -> Option<Base> {
        *self.0[value].get(lane)?
    }

    /// The first suggestion for a lane stands, with two exceptions. `Uint` yields to any other type,
    /// since bitwise operations call everything unsigned. `Bool` always wins, since only some bit
    /// patterns are legal booleans.
    fn suggest(&mut self, value: InstrId, lane: usize, base: Option<Base>) {
        if let Some(base) = base
            && let Some(current) = self.0[value].get_mut(lane)
            && (matches!(current, None | Some(Base::Uint)) || base == Base::Bool)
        {
            *current = Some(base);
        }
    }

    fn suggest_all(&mut self, value: InstrId, base: Option<Base>) {
        for lane in 0..self.0[value].len() {
            self.suggest(value, lane, base);
        }
    }

    /// Suggests the types that an instruction's opcode gives its sources and its result.
    fn seed(&mut self, function: &Function, id: InstrId) {
        let instr = &function[id];
        match &instr.op {
            Op::Alu(op, _) if !op.is_copy() => {
                let Some(info) = op.info() else { return };
                // Of a select, only the condition has a type.
                let is_select = op.family() == AluOp::Bcsel;
                let typed_inputs = if is_select { &info.inputs[..1] } else { info.inputs };
                for (src, input) in instr.srcs.iter().zip(typed_inputs) {
                    for lane in src.swizzle.lanes() {
                        self.suggest(src.value, lane, Some(input.base));
                    }
                }
                if !is_select {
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
                let base = pointee_type(function, instr).or(intrinsic.data_type());
                if intrinsic.op == IntrinsicOp::StoreDeref {
                    for data in instr.operands().skip(1) {
                        self.suggest_all(data, base);
                    }
                } else if instr.def.is_some() {
                    self.suggest_all(id, base);
                } else if let Some(data) = instr.operands().next() {
                    self.suggest_all(data, base);
                }
            }
            Op::Deref(_) => {
                for index in instr.operands().skip(1) {
                    self.suggest_all(index, Some(Base::Int));
                }
            }
            Op::If(_) => {
                for condition in instr.operands() {
                    self.suggest_all(condition, Some(Base::Bool));
                }
            }
            _ => {}
        }
    }

    /// Gives the two ends of each copy that an instruction makes the same type.
    fn propagate(&mut self, function: &Function, id: InstrId) {
        let instr = &function[id];
        match &instr.op {
            Op::Phi(_) => {
                for value in instr.operands() {
                    self.unify_whole(function, id, value);
                }
            }
            Op::Intrinsic(intrinsic) => match (intrinsic.op, &instr.srcs[..]) {
                (IntrinsicOp::LoadReg, [register]) => {
                    self.unify_whole(function, id, register.value)
                }
                (IntrinsicOp::StoreReg, [data, register]) => {
                    self.unify_whole(function, data.value, register.value);
                }
                _ => {}
            },
            Op::Alu(op, _) if op.is_copy() || op.family() == AluOp::Bcsel => {
                // A select does not copy its condition.
                let first_copied = if op.is_copy() { 0 } else { 1 };
                for (position, src) in instr.srcs.iter().enumerate().skip(first_copied) {
                    for (index, lane) in src.swizzle.lanes().enumerate() {
                        let result_lane = if op.is_vec() { position } else { index };
                        self.unify(id, result_lane, src.value, lane);
                    }
                }
            }
            _ => {}
        }
    }

    fn unify(&mut self, a: InstrId, a_lane: usize, b: InstrId, b_lane: usize) {
        self.suggest(a, a_lane, self.of_lane(b, b_lane));
        self.suggest(b, b_lane, self.of_lane(a, a_lane));
    }

    /// Unifies each lane of `a` with the same lane of `b`.
    fn unify_whole(&mut self, function: &Function, a: InstrId, b: InstrId) {
        for lane in 0..function[a].shape().width() {
            self.unify(a, lane, b, lane);
        }
    }
}

/// The type that an instruction's first source points to, if that is a deref.
fn pointee_type(function: &Function, instr: &Instr) -> Option<Base> {
    let deref = function[instr.operands().next()?].deref()?;
    Some(deref.ty.numeric()?.base)
}

pub(crate) fn tex_source_type(op: TexOp, role: Role) -> Base {
    match role {
        Role::Coord | Role::Lod if !op.uses_sampler() => Base::Int,
        Role::Coord | Role::Lod | Role::Bias | Role::MinLod | Role::Ddx | Role::Ddy => Base::Float,
        Role::Projector | Role::Comparator => Base::Float,
        _ => Base::Int,
    }
}
