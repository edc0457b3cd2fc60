//! Mends what Mesa printed before 2019, which old bug reports and commit messages quote.

use nirscope_core::ir::{AluOp, Function, Instr, Op, Swizzle};

/// Gives ALU instructions today's opcodes, and the swizzles that were not printed. It must run
/// before `complete_swizzles`, while a source that had no swizzle still has none.
pub fn modernize(function: &mut Function) {
    for id in function.arena().ids() {
        let Op::Alu(old_op, flags) = function[id].op else { continue };
        let op = sized_opcode(function, &function[id], old_op).unwrap_or(old_op);
        function[id].op = Op::Alu(op, flags);
        let Some(info) = op.info() else { continue };
        let shape = function[id].shape();
        // A swizzle that reads the first components in order was not printed.
        for (src, input) in function[id].srcs.iter_mut().zip(info.inputs) {
            if src.swizzle.is_empty() {
                let lanes = if input.components == 0 { shape.components } else { input.components };
                src.swizzle = Swizzle::identity(lanes.into());
            }
        }
    }
}

/// Today's name for an opcode from when booleans had 32 bits and conversions did not name their
/// size, such as `flt32` for `flt`.
fn sized_opcode(function: &Function, instr: &Instr, op: AluOp) -> Option<AluOp> {
    let first_source_bits = instr.operands().next().map(|value| function[value].shape().bits);
    if op == AluOp::Bcsel && first_source_bits == Some(32) {
        return Some(AluOp::B32csel);
    }
    let bits = instr.shape().bits;
    if let Some(info) = op.info() {
        let gives_32_bit_boolean = info.output.bits == 1 && bits == 32;
        if !gives_32_bit_boolean {
            return None;
        }
    }
    AluOp::known(&format!("{op}{bits}"))
}
