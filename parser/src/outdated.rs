//! Mends what Mesa printed before 2019, which old bug reports and commit messages quote.

use nirscope_core::ir::{AluOp, Function, Op, Swizzle};

/// Takes a function in which a source that had no swizzle still has none.
pub fn modernize(function: &mut Function) {
    for id in function.arena().ids() {
        let Op::Alu(op, flags) = function[id].op else { continue };
        let shape = function[id].shape();
        let first_size = function[id].operands().next().map(|value| function[value].shape().bits);
        // Booleans had 32 bits, and conversions did not name their size.
        let renamed = match (op.info(), op) {
            (_, AluOp::Bcsel) if first_size == Some(32) => Some(AluOp::B32csel),
            (Some(info), _) if info.output.bits != 1 || shape.bits != 32 => None,
            _ => AluOp::known(&format!("{op}{}", shape.bits)),
        };
        let op = renamed.unwrap_or(op);
        function[id].op = Op::Alu(op, flags);
        // A swizzle that reads the first components in order was not printed.
        let inputs = op.info().map_or(&[][..], |info| info.inputs);
        for (src, input) in function[id].srcs.iter_mut().zip(inputs) {
            if src.swizzle.is_empty() {
                let lanes = if input.components == 0 { shape.components } else { input.components };
                src.swizzle = Swizzle::identity(lanes.into());
            }
        }
    }
}
