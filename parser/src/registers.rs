//! Turns the old dialect's registers and source modifiers into today's instructions.

use crate::builder::Builder;
use crate::operand::{Indirect, ParsedOperand, Register, register};
use crate::syntax::{LineResult, blank, divergence, expect, shape};
use nirscope_core::ir::{
    AluFlags, AluInfo, AluOp, Instr, InstrId, Intrinsic, IntrinsicOp, Op, Shape, Src, Swizzle,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// The registers `r0`, `r1` and so on of one function, by number.
#[derive(Default)]
pub struct LegacyRegisters {
    types: FxHashMap<u32, RegisterType>,
    /// The `@decl_reg` of each register that has been used.
    handles: FxHashMap<u32, InstrId>,
    /// The registers whose `decl_reg` the text lacks, so that their type is a guess.
    undeclared: FxHashSet<u32>,
}

#[derive(Clone, Copy)]
struct RegisterType {
    shape: Shape,
    /// 0 for a register that is no array.
    length: u32,
}

impl LegacyRegisters {
    /// Reads what follows `decl_reg`.
    pub fn read_declaration<'a>(&mut self, input: &'a str) -> LineResult<'a> {
        let grammar = (shape, blank, divergence, register);
        let (_, (shape, (), _, register)) =
            expect("a register such as `vec4 32 r0`", grammar)(input)?;
        // The length of `r0[4]` is written where a use has its base.
        self.types.insert(register.number, RegisterType { shape, length: register.base });
        Ok(())
    }

    /// A register's `@decl_reg`, made on first use, and the register's shape. A pasted dump may
    /// lack the declaration: a register with a swizzle or a write mask is then taken as a `vec4`.
    fn handle(&mut self, builder: &mut Builder, number: u32, has_lanes: bool) -> (InstrId, Shape) {
        let RegisterType { shape, length } = *self.types.entry(number).or_insert_with(|| {
            self.undeclared.insert(number);
            RegisterType { shape: Shape::new(32, if has_lanes { 4 } else { 1 }), length: 0 }
        });
        if let Some(&handle) = self.handles.get(&number) {
            return (handle, shape);
        }
        let declaration = intrinsic(Intrinsic::decl_reg(shape, length), &[]);
        let handle = builder.define_temporary(declaration, Shape::new(32, 1));
        builder.function.move_to_start(handle);
        self.handles.insert(number, handle);
        (handle, shape)
    }

    /// Puts the declarations first again, once code has been added above them.
    pub fn hoist_declarations(&self, builder: &mut Builder) {
        let mut handles = Vec::from_iter(self.handles.values().copied());
        handles.sort_unstable();
        for handle in handles {
            builder.function.move_to_start(handle);
        }
    }

    /// The value of the `ssa_7` or `r7` in `r1[2 + ssa_7]`.
    fn indirect_index(&mut self, builder: &mut Builder, register: Register) -> Option<InstrId> {
        Some(match register.indirect? {
            Indirect::Value(number) => builder.numbered_value(number),
            Indirect::Register(number) => {
                self.load(builder, Register { number, base: 0, indirect: None }, false)
            }
        })
    }

    /// Appends a load of the whole register.
    pub fn load(&mut self, builder: &mut Builder, register: Register, has_lanes: bool) -> InstrId {
        let (handle, shape) = self.handle(builder, register.number, has_lanes);
        let (op, srcs) = match self.indirect_index(builder, register) {
            Some(index) => (IntrinsicOp::LoadRegIndirect, vec![handle, index]),
            None => (IntrinsicOp::LoadReg, vec![handle]),
        };
        let load = intrinsic(Intrinsic::load_reg(op, register.base), &srcs);
        let value = builder.define_temporary(load, shape);
        if self.undeclared.contains(&register.number) {
            builder.hints.sizeless.push(value);
        }
        value
    }

    /// Appends `instr` at the register's full width, and a store of the lanes in `mask`. Returns
    /// the computed value.
    pub fn store(
        &mut self,
        builder: &mut Builder,
        mut instr: Instr,
        register: Register,
        mask: Swizzle,
        is_saturated: bool,
    ) -> InstrId {
        let (handle, shape) = self.handle(builder, register.number, !mask.is_empty());
        let width = usize::from(shape.components);
        let mask = if mask.is_empty() { Swizzle::identity(width) } else { mask };
        let mut result_shape = shape;
        if let Some(info) = instr.alu().and_then(AluOp::info) {
            if info.output.components != 0 {
                result_shape.components = info.output.components;
            }
            widen_swizzles(&mut instr, info, mask, width);
        }
        if is_saturated {
            instr = saturate(builder, instr, result_shape);
        }
        let result = builder.define_temporary(instr, result_shape);
        let mut stored = result;
        if result_shape != shape {
            let last_lane = usize::from(result_shape.components) - 1;
            let swizzle = (0..width).map(|lane| lane.min(last_lane)).collect();
            stored = builder.define_temporary(unary(AluOp::Mov, result, swizzle), shape);
        }
        let (op, srcs) = match self.indirect_index(builder, register) {
            Some(index) => (IntrinsicOp::StoreRegIndirect, vec![stored, handle, index]),
            None => (IntrinsicOp::StoreReg, vec![stored, handle]),
        };
        let store = Intrinsic::store_reg(op, register.base, &mask.letters(width));
        builder.append(intrinsic(store, &srcs));
        result
    }
}

/// Gives each per-lane source a swizzle of `width` lanes. As printed, a swizzle lists only the
/// lanes in the write mask, and without one each lane reads the lane of the same number.
fn widen_swizzles(instr: &mut Instr, info: &AluInfo, mask: Swizzle, width: usize) {
    let position_in_mask = |lane| mask.lanes().position(|written| written == lane).unwrap_or(0);
    for (src, input) in instr.srcs.iter_mut().zip(info.inputs) {
        if input.components == 0 {
            let printed = if src.swizzle.is_empty() { mask } else { src.swizzle };
            src.swizzle = (0..width).map(|lane| printed.lane(position_in_mask(lane))).collect();
        }
    }
}

/// Appends an instruction, and returns the `fsat` of it.
pub fn saturate(builder: &mut Builder, instr: Instr, shape: Shape) -> Instr {
    unary(AluOp::Fsat, builder.define_temporary(instr, shape), Swizzle::default())
}

/// Appends the `fabs` and the `fneg` that an operand's `abs()` and `-` stand for.
pub fn apply_modifiers(
    builder: &mut Builder,
    mut value: InstrId,
    operand: &ParsedOperand,
) -> InstrId {
    if operand.absolute {
        value = append_modifier(builder, AluOp::Fabs, value);
    }
    if operand.negate {
        value = append_modifier(builder, AluOp::Fneg, value);
    }
    value
}

fn append_modifier(builder: &mut Builder, op: AluOp, value: InstrId) -> InstrId {
    let shape = builder.function[value].shape();
    let modified = builder.define_temporary(unary(op, value, Swizzle::default()), shape);
    // In an excerpt, the operand's own size may be yet to infer.
    if builder.is_excerpt {
        builder.hints.sizeless.push(modified);
    }
    modified
}

fn intrinsic(intrinsic: Intrinsic, srcs: &[InstrId]) -> Instr {
    Instr::new(Op::Intrinsic(intrinsic), srcs.iter().map(|&value| value.into()), None)
}

fn unary(op: AluOp, value: InstrId, swizzle: Swizzle) -> Instr {
    Instr::new(Op::Alu(op, AluFlags::empty()), [Src { value, swizzle }], None)
}
