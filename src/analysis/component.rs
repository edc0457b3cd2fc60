//! One lane of a value, which is what analyses follow through swizzles.

use crate::ir::{AluOp, Function, InstrId};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, PartialOrd, Ord)]
pub(crate) struct Component {
    pub value: InstrId,
    pub lane: usize,
}

impl Component {
    pub fn first(value: InstrId) -> Self {
        Self { value, lane: 0 }
    }

    pub fn constant(self, function: &Function) -> Option<u64> {
        function[self.value].constant()?.get(self.lane).copied()
    }

    /// The opcode, if it is a known one that works lane by lane.
    pub fn op(self, function: &Function) -> Option<AluOp> {
        let op = function[self.value].alu()?;
        (op.info()?.output.components == 0).then_some(op)
    }

    /// The lane of one operand that this lane is computed from. The opcode must work lane by lane.
    pub fn operand(self, function: &Function, index: usize) -> Self {
        let src = function[self.value].srcs[index];
        Self { value: src.value, lane: src.swizzle.lane(self.lane) }
    }

    /// The same for both operands of a binary opcode.
    pub fn operands(self, function: &Function) -> [Self; 2] {
        [0, 1].map(|index| self.operand(function, index))
    }
}
