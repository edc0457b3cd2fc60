//! Short forms that people write and Mesa does not: a number as an operand, and an untyped deref.

use crate::builder::Builder;
use nirscope_core::ir::{Function, Instr, InstrId, Op, Shape};

/// Makes a value of a number that stands in place of an operand. It becomes a `load_const` once
/// its size has been inferred.
pub fn immediate(builder: &mut Builder, text: &str) -> InstrId {
    let id = builder.define_temporary(Instr::new(Op::Undef, [], None), Shape::new(32, 1));
    builder.hints.sizeless.push(id);
    builder.hints.immediates.insert(id, text.into());
    id
}

/// Moves the immediates to the start of the function, where a phi too can read them.
pub fn hoist_immediates(builder: &mut Builder) {
    let mut immediates = Vec::from_iter(builder.hints.immediates.keys().copied());
    immediates.sort_unstable();
    for id in immediates.into_iter().rev() {
        builder.function.move_to_start(id);
    }
}

/// Gives an array deref that states no mode and type those that follow from its parent.
pub fn infer_element_type(function: &Function, instr: &mut Instr) {
    if let Op::Deref(deref) = &mut instr.op
        && deref.ty.name.is_empty()
        && let Some(src) = instr.srcs.first()
        && let Some(parent) = function[src.value].deref()
    {
        deref.mode = parent.mode;
        deref.ty = parent.ty.element();
    }
}
