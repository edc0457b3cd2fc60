//! Small random changes to a shader, of the kinds that a faulty pass makes.

use fastrand::Rng;
use nirscope_core::ir::{AluOp, Instr, Op, Shader, Target, validate};
use std::sync::Arc;

const CONFUSED: [[&str; 2]; 12] = [
    ["fadd", "fmul"],
    ["fmin", "fmax"],
    ["flt", "fge"],
    ["feq", "fneu"],
    ["fneg", "fabs"],
    ["ffloor", "fceil"],
    ["fsqrt", "frsq"],
    ["iadd", "imul"],
    ["iand", "ior"],
    ["ilt", "ige"],
    ["ieq", "ine"],
    ["ishr", "ushr"],
];

/// Changes one instruction's opcode, operand order, swizzle or constant. The change can still be
/// harmless, as in a lane that nothing reads.
pub fn mutate(shader: &Shader, rng: &mut Rng) -> Option<Arc<Shader>> {
    let entry = shader.entry_point()?;
    let function = &shader.functions[entry];
    // An intrinsic's constant is mostly a slot or a buffer, and another one is another interface.
    let users = function.users();
    let is_address = |id| {
        function[id].constant().is_some()
            && users[id].iter().any(|&user| function[user].intrinsic().is_some())
    };
    let ids: Vec<_> = function.instrs().filter(|&id| !is_address(id)).collect();
    (0..100).find_map(|_| {
        let (id, mut mutant) = (*rng.choice(&ids)?, shader.clone());
        let widths: Vec<_> =
            function[id].operands().map(|v| function[v].shape().components).collect();
        change(&mut mutant.functions[entry][id], &widths, rng)?;
        validate(&mutant, Target::Any).is_empty().then(|| Arc::new(mutant))
    })
}

fn change(instr: &mut Instr, widths: &[u8], rng: &mut Rng) -> Option<()> {
    let size = instr.shape().bits;
    match (&mut instr.op, rng.u8(..3)) {
        (Op::Alu(op, _), 0) => {
            let pair = CONFUSED.iter().find(|pair| pair.contains(&op.name()))?;
            *op = AluOp::known(pair[usize::from(pair[0] == op.name())])?;
        }
        (Op::Alu(op, _), 1)
            if !op.info()?.commutative && instr.srcs.first()? != instr.srcs.get(1)? =>
        {
            instr.srcs.swap(0, 1);
        }
        (Op::Alu(..), 2) => {
            let source = rng.usize(..widths.len());
            let (swizzle, width) = (&mut instr.srcs[source].swizzle, usize::from(widths[source]));
            let (changed, shift) = (rng.usize(..swizzle.len()), rng.choice(1..width)?);
            let lanes = swizzle.lanes().enumerate();
            *swizzle = lanes
                .map(|(at, lane)| if at == changed { (lane + shift) % width } else { lane })
                .collect();
        }
        (Op::Const(lanes), 0) if size == 32 => {
            let lane = rng.choice(lanes.iter_mut())?;
            // One more for an integer, and about a quarter more for a float.
            *lane ^= if f32::from_bits(*lane as u32).is_normal() { 1 << 21 } else { 1 };
        }
        _ => return None,
    }
    Some(())
}
