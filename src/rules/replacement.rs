//! Emits a rule's right side.

use super::matcher::Match;
use super::pattern::{Exactness, Pattern, PatternKind, SearchOp};
use super::term::{Lanes, whole};
use crate::arith::{Vector, evaluate};
use crate::ir::{AluFlags, AluOp, Edit, InstrId, Op, Shape, Src, Swizzle, from_float};

struct ReplacementBuilder<'a> {
    edit: &'a mut Edit,
    matched: &'a Match,
    flags: AluFlags,
    /// The root's bit size, which is what a rule means where nothing else says.
    root_size: u8,
}

/// Emits the replacement for a match's root at the cursor, and gives its value.
pub(super) fn build(edit: &mut Edit, replace: &Pattern, matched: &Match) -> InstrId {
    let root = &edit[matched.instrs[0]];
    let shape = root.shape();
    let flags = match matched.exact {
        Some(exact) => root.alu_flags() | edit[exact].alu_flags(),
        None => root.alu_flags() - AluFlags::STRICT,
    };
    let flags = flags - AluFlags::WRAP;
    let src =
        ReplacementBuilder { edit, matched, flags, root_size: shape.bits }.emit(replace, shape);
    edit.lanes(src.value, src.swizzle.lanes())
}

impl ReplacementBuilder<'_> {
    /// Emits a pattern, and returns a source with exactly as many lanes as are wanted.
    fn emit(&mut self, pattern: &Pattern, wanted: Shape) -> Src {
        let size = self.fixed_size(pattern).unwrap_or(wanted.bits);
        let src = match &pattern.kind {
            PatternKind::Variable { name, .. } => {
                self.matched.bound(name).expect("a rule binds all that it uses")
            }
            PatternKind::Integer(number) => self.constant(size, &[*number as u64]),
            PatternKind::Float(number) => self.constant(size, &[from_float(*number, size.max(16))]),
            PatternKind::Expression { opcode, mark, operands } => {
                self.apply(opcode.sized(size), *mark, operands, Shape { bits: size, ..wanted })
            }
        };
        let asked = |lane: usize| match pattern.swizzle {
            Some(swizzle) => swizzle.lane(lane.min(swizzle.len().saturating_sub(1))),
            None => lane,
        };
        let lanes = (0..wanted.width())
            .map(|lane| src.swizzle.lane(asked(lane).min(src.swizzle.len() - 1)));
        Src { swizzle: lanes.collect::<Swizzle>(), ..src }
    }

    fn constant(&mut self, size: u8, lanes: &[u64]) -> Src {
        let value = self.edit.constant(size, lanes);
        whole(&self.edit.function, value)
    }

    /// Emits an operation, or its result if all operands are constant, as Mesa does since 25.3.
    fn apply(&mut self, op: AluOp, mark: Exactness, operands: &[Pattern], wanted: Shape) -> Src {
        let Some(info) = op.info() else { return self.constant(wanted.bits, &[0]) };
        // The opcode table has 0 for a size or width that it leaves open.
        let fixed_or = |fixed: u8, open: u8| if fixed == 0 { open } else { fixed };
        let shape = Shape::new(wanted.bits, fixed_or(info.output.components, wanted.components));
        let generic = match info.output.bits {
            0 => shape.bits,
            _ => self.generic_size(op, operands).unwrap_or(self.root_size),
        };
        let srcs = Vec::from_iter(operands.iter().zip(info.inputs).map(|(operand, input)| {
            let size = fixed_or(input.bits, generic);
            let width = fixed_or(input.components, shape.components);
            self.emit(operand, Shape::new(size, width))
        }));
        if let Some(lanes) = self.fold(op, shape, &srcs) {
            return self.constant(shape.bits, &lanes);
        }
        let flags =
            if mark == Exactness::Exact { self.flags | AluFlags::STRICT } else { self.flags };
        let value = self.edit.emit(Op::Alu(op, flags), &srcs, Some(shape));
        whole(&self.edit.function, value)
    }

    /// The result of an operation, if all its sources are constant and it can be computed.
    fn fold(&self, op: AluOp, shape: Shape, srcs: &[Src]) -> Option<Lanes> {
        let mut constants = Vec::new();
        for src in srcs {
            let instr = &self.edit[src.value];
            let bits = instr.constant()?;
            let lanes: Lanes = src.swizzle.lanes().map(|lane| bits[lane]).collect();
            constants.push((lanes, instr.shape().bits));
        }
        let inputs =
            Vec::from_iter(constants.iter().map(|(lanes, size)| Vector { lanes, size: *size }));
        Some(evaluate(op, shape, &inputs)?.lanes)
    }

    /// The bit size that a pattern has wherever it stands.
    fn fixed_size(&self, pattern: &Pattern) -> Option<u8> {
        match &pattern.kind {
            PatternKind::Variable { name, .. } => {
                Some(self.edit[self.matched.bound(name)?.value].shape().bits)
            }
            PatternKind::Expression { opcode: SearchOp::Single(op), operands, .. }
                if pattern.size.is_none() =>
            {
                match op.info()?.output.bits {
                    0 => self.generic_size(*op, operands),
                    bits => Some(bits),
                }
            }
            _ => pattern.size,
        }
    }

    /// The size that all operands share whose size the opcode leaves open.
    fn generic_size(&self, op: AluOp, operands: &[Pattern]) -> Option<u8> {
        let mut generic =
            operands.iter().zip(op.info()?.inputs).filter(|(_, input)| input.bits == 0);
        generic.find_map(|(operand, _)| self.fixed_size(operand))
    }
}
