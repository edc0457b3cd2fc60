//! Folds the constant offset of a shader input or output into its base and location.

use super::Why;
use crate::ir::{InstrId, IntrinsicOp, Key, Op, Slot, SlotKind};
use crate::passes::Rewriter;

/// Whether an intrinsic's last source counts slots from its location.
pub(super) fn has_offset(op: IntrinsicOp) -> bool {
    use IntrinsicOp::*;
    let is_input = matches!(
        op,
        LoadInput
            | LoadInputVertex
            | LoadInterpolatedInput
            | LoadPerVertexInput
            | LoadPerPrimitiveInput
            | LoadFsInputInterpDeltas
    );
    let is_output = matches!(
        op,
        LoadOutput
            | LoadPerVertexOutput
            | LoadPerPrimitiveOutput
            | StoreOutput
            | StorePerVertexOutput
            | StorePerPrimitiveOutput
    );
    is_input || is_output
}

pub(super) fn fold_offset(rw: &mut Rewriter, id: InstrId) -> Option<Why> {
    let instr = &rw[id];
    let mut intrinsic = instr.intrinsic()?.clone();
    let operand = instr.operands().next_back()?;
    let Some(offset) = rw.function.integer(operand) else {
        return Some(Why::NotConstant { operand, some_are_constant: false });
    };
    let offset = u32::try_from(offset).ok()?;
    let kind = SlotKind::of(rw.input.stage, intrinsic.op.name().contains("output"));
    let slot = intrinsic.slot(kind).filter(|slot| slot.stem() != "PRIMITIVE_INDICES")?;
    let data = instr.def.map_or(rw[instr.srcs[0].value].shape(), |def| def.shape);
    let slots = if data.bits == 64 && data.components > 2 { 2 } else { 1 };
    let mut words = Vec::from_iter(intrinsic.io_words().map(String::from));
    let count = words.iter_mut().find(|word| word.starts_with("slots="))?;
    let new_count = format!("slots={slots}");
    let is_narrowed = *count != new_count;
    *count = new_count;
    let is_per_view = words.iter().any(|word| word == "perview");
    let would_change = offset != 0 || is_narrowed;
    if !would_change || is_per_view || !rw.may_rewrite(id) {
        return None;
    }
    let mut zero = operand;
    if offset != 0 {
        words[0] = Slot { number: slot.number.saturating_add(offset), ..slot }.to_string();
        let base = intrinsic.number(Key::Base).unwrap_or(0);
        intrinsic.set(Key::Base, base.saturating_add(offset.into()).into());
        rw.go_before(id);
        zero = rw.constant(32, &[0]);
    }
    intrinsic.set(Key::Io, words.join(" ").as_str().into());
    rw.update(id, |instr| {
        instr.op = Op::Intrinsic(intrinsic);
        instr.srcs.pop();
        instr.srcs.push(zero.into());
    });
    Some(Why::IoOffset { offset, slots })
}
