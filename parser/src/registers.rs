//! Turns the old dialect's registers and source modifiers into today's instructions.

use crate::body::Body;
use crate::syntax::{
    Indirect, Operand, Reading, Register, blank, divergence, expect, register, shape,
};
use nirscope_core::ir::{
    AluFlags, AluOp, Instr, InstrId, Intrinsic, IntrinsicOp, Op, Shape, Src, Swizzle,
};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Default)]
pub struct Registers {
    shapes: FxHashMap<u32, (Shape, u32)>,
    declared: FxHashMap<u32, InstrId>,
    /// Those whose `decl_reg` the text lacks.
    guessed: FxHashSet<u32>,
}

fn intrinsic(intrinsic: Intrinsic, srcs: &[InstrId]) -> Instr {
    Instr::new(Op::Intrinsic(intrinsic), srcs.iter().map(|&v| v.into()), None)
}

fn unary(op: AluOp, value: InstrId, swizzle: Swizzle) -> Instr {
    Instr::new(Op::Alu(op, AluFlags::empty()), [Src { value, swizzle }], None)
}

impl Body {
    pub fn declare_register<'a>(&mut self, input: &'a str) -> Reading<'a, ()> {
        let grammar = (shape, blank, divergence, register);
        let (_, (shape, (), _, array)) = expect("a register such as `vec4 32 r0`", grammar)(input)?;
        self.registers.shapes.insert(array.number, (shape, array.base));
        Ok(("", ()))
    }

    /// A register's `@decl_reg`, made on first use. A pasted dump may lack the declaration.
    fn handle(&mut self, number: u32, has_lanes: bool) -> (InstrId, Shape) {
        let guess = (Shape::new(32, if has_lanes { 4 } else { 1 }), 0);
        if !self.registers.shapes.contains_key(&number) {
            self.registers.guessed.insert(number);
        }
        let (shape, length) = *self.registers.shapes.entry(number).or_insert(guess);
        if let Some(&handle) = self.registers.declared.get(&number) {
            return (handle, shape);
        }
        let declaration = intrinsic(Intrinsic::decl_reg(shape, length), &[]);
        let handle = self.invent(declaration, Shape::new(32, 1));
        self.function.move_to_start(handle);
        self.registers.declared.insert(number, handle);
        (handle, shape)
    }

    /// Puts the declarations first again, once code has been added above them.
    pub fn hoist_registers(&mut self) {
        let mut handles = Vec::from_iter(self.registers.declared.values().copied());
        handles.sort_unstable();
        handles.into_iter().for_each(|handle| self.function.move_to_start(handle));
    }

    fn element(&mut self, register: Register) -> Option<InstrId> {
        Some(match register.indirect? {
            Indirect::Value(number) => self.value(number),
            Indirect::Register(number) => {
                self.load_register(Register { number, base: 0, indirect: None }, "")
            }
        })
    }

    pub fn load_register(&mut self, register: Register, letters: &str) -> InstrId {
        let (handle, shape) = self.handle(register.number, !letters.is_empty());
        let (op, srcs) = match self.element(register) {
            Some(index) => (IntrinsicOp::LoadRegIndirect, vec![handle, index]),
            None => (IntrinsicOp::LoadReg, vec![handle]),
        };
        let value = self.invent(intrinsic(Intrinsic::load_reg(op, register.base), &srcs), shape);
        if self.registers.guessed.contains(&register.number) {
            self.omissions.hints.sizeless.push(value);
        }
        value
    }

    /// Computes all of the register's width, and stores the lanes in `mask`.
    pub fn write_register(
        &mut self,
        mut instr: Instr,
        register: Register,
        mask: Swizzle,
        saturate: bool,
    ) -> InstrId {
        let (handle, shape) = self.handle(register.number, !mask.is_empty());
        let width = usize::from(shape.components);
        let mask = if mask.is_empty() { Swizzle::identity(width) } else { mask };
        let mut computed = shape;
        if let Some(info) = instr.alu().and_then(AluOp::info) {
            if info.output.components != 0 {
                computed.components = info.output.components;
            }
            let per_lane =
                instr.srcs.iter_mut().zip(info.inputs).filter(|(_, i)| i.components == 0);
            for (src, _) in per_lane {
                // A swizzle lists only the written lanes; without one, each reads its own.
                let read = if src.swizzle.is_empty() { mask } else { src.swizzle };
                let position = |lane| mask.lanes().position(|written| written == lane).unwrap_or(0);
                src.swizzle = (0..width).map(|lane| read.lane(position(lane))).collect();
            }
        }
        if saturate {
            instr = self.saturated(instr, computed);
        }
        let result = self.invent(instr, computed);
        let widened =
            (0..width).map(|lane| lane.min(usize::from(computed.components) - 1)).collect();
        let value = if computed == shape {
            result
        } else {
            self.invent(unary(AluOp::Mov, result, widened), shape)
        };
        let (op, srcs) = match self.element(register) {
            Some(index) => (IntrinsicOp::StoreRegIndirect, vec![value, handle, index]),
            None => (IntrinsicOp::StoreReg, vec![value, handle]),
        };
        let store = Intrinsic::store_reg(op, register.base, &mask.letters(width));
        self.append(intrinsic(store, &srcs));
        result
    }

    /// Appends an instruction, and returns the `fsat` of it.
    pub fn saturated(&mut self, instr: Instr, shape: Shape) -> Instr {
        unary(AluOp::Fsat, self.invent(instr, shape), Swizzle::default())
    }

    /// Applies `abs()` and `-`.
    pub fn modified(&mut self, mut value: InstrId, operand: &Operand) -> InstrId {
        for (wanted, op) in [(operand.absolute, AluOp::Fabs), (operand.negate, AluOp::Fneg)] {
            if wanted {
                value =
                    self.invent(unary(op, value, Swizzle::default()), self.function[value].shape());
                // In an excerpt, the operand's own size may be yet to infer.
                if self.omissions.is_excerpt {
                    self.omissions.hints.sizeless.push(value);
                }
            }
        }
        value
    }
}
