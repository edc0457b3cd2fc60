//! Emits a rule's right side.

use super::matcher::Match;
use super::pattern::{Form, Mark, Opcode, Pattern};
use super::term::{Lanes, whole};
use crate::arith::{Vector, evaluate};
use crate::ir::{AluFlags, AluOp, Edit, InstrId, Op, Shape, Src, Swizzle, from_float};

pub(super) struct Builder<'a> {
    edit: &'a mut Edit,
    found: &'a Match,
    flags: AluFlags,
    /// The root's bit size, which is what a rule means where nothing else says.
    size: u8,
}

/// Emits the replacement for a match's root at the cursor, and gives its value.
pub(super) fn build(edit: &mut Edit, replace: &Pattern, found: &Match) -> InstrId {
    let (root, exact) = (&edit[found.instrs[0]], found.exact.map(|id| edit[id].alu_flags()));
    let (shape, flags) =
        (root.shape(), (root.alu_flags() | exact.unwrap_or_default()) - AluFlags::WRAP);
    let flags = if exact.is_some() { flags } else { flags - AluFlags::STRICT };
    let src = Builder { edit, found, flags, size: shape.bits }.emit(replace, shape);
    edit.lanes(src.value, src.swizzle.lanes())
}

impl Builder<'_> {
    /// Gives exactly as many lanes as are wanted.
    fn emit(&mut self, pattern: &Pattern, wanted: Shape) -> Src {
        let size = self.own_size(pattern).unwrap_or(wanted.bits);
        let src = match &pattern.form {
            Form::Variable { name, .. } => {
                self.found.bound(name).expect("a rule binds all that it uses")
            }
            Form::Integer(number) => self.constant(size, &[*number as u64]),
            Form::Float(number) => self.constant(size, &[from_float(*number, size.max(16))]),
            Form::Apply { opcode, mark, operands } => {
                self.apply(opcode.sized(size), *mark, operands, Shape { bits: size, ..wanted })
            }
        };
        let asked = |lane: usize| {
            pattern
                .swizzle
                .map_or(lane, |lanes| lanes.lane(lane.min(lanes.len().saturating_sub(1))))
        };
        let lanes = (0..wanted.width())
            .map(|lane| src.swizzle.lane(asked(lane).min(src.swizzle.len() - 1)));
        Src { swizzle: lanes.collect::<Swizzle>(), ..src }
    }

    fn constant(&mut self, size: u8, lanes: &[u64]) -> Src {
        let value = self.edit.constant(size, lanes);
        whole(&self.edit.function, value)
    }

    /// Folds what has only constant operands, as Mesa does since 25.3.
    fn apply(&mut self, op: AluOp, mark: Mark, operands: &[Pattern], wanted: Shape) -> Src {
        let Some(info) = op.info() else { return self.constant(wanted.bits, &[0]) };
        let or = |fixed: u8, own: u8| if fixed == 0 { own } else { fixed };
        let shape = Shape::new(wanted.bits, or(info.output.components, wanted.components));
        let generic = match info.output.bits {
            0 => shape.bits,
            _ => self.generic_size(op, operands).unwrap_or(self.size),
        };
        let srcs = Vec::from_iter(operands.iter().zip(info.inputs).map(|(operand, input)| {
            self.emit(
                operand,
                Shape::new(or(input.bits, generic), or(input.components, shape.components)),
            )
        }));
        let constant = |src: &Src| {
            let (bits, size) =
                (self.edit[src.value].constant()?, self.edit[src.value].shape().bits);
            Some((src.swizzle.lanes().map(|lane| bits[lane]).collect(), size))
        };
        let folded =
            srcs.iter().map(constant).collect::<Option<Vec<(Lanes, u8)>>>().and_then(|constants| {
                evaluate(
                    op,
                    shape,
                    &Vec::from_iter(
                        constants.iter().map(|(lanes, size)| Vector { lanes, size: *size }),
                    ),
                )
            });
        if let Some(folded) = folded {
            return self.constant(shape.bits, &folded.lanes);
        }
        let flags = if mark == Mark::Exact { self.flags | AluFlags::STRICT } else { self.flags };
        let value = self.edit.emit(Op::Alu(op, flags), &srcs, Some(shape));
        whole(&self.edit.function, value)
    }

    /// The bit size that a pattern has wherever it stands.
    fn own_size(&self, pattern: &Pattern) -> Option<u8> {
        match &pattern.form {
            Form::Variable { name, .. } => {
                Some(self.edit[self.found.bound(name)?.value].shape().bits)
            }
            Form::Apply { opcode: Opcode::One(op), operands, .. } if pattern.size.is_none() => {
                Some(op.info()?.output.bits)
                    .filter(|&bits| bits > 0)
                    .or_else(|| self.generic_size(*op, operands))
            }
            _ => pattern.size,
        }
    }

    /// The size that all operands share whose size the opcode leaves open.
    fn generic_size(&self, op: AluOp, operands: &[Pattern]) -> Option<u8> {
        let mut generic =
            operands.iter().zip(op.info()?.inputs).filter(|(_, input)| input.bits == 0);
        generic.find_map(|(operand, _)| self.own_size(operand))
    }
}
