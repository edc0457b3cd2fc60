//! Which operand of an instruction plays the part of which operand of its counterpart.

use super::outline::{commutes, sources};
use crate::ir::{Function, Instr, InstrId, Op};
use smallvec::SmallVec;

#[derive(Clone, Copy)]
pub(super) struct OperandPair {
    pub old: InstrId,
    pub new: InstrId,
}

pub(super) type OperandPairs = SmallVec<[OperandPair; 4]>;

/// Gives none for two instructions whose opcodes are not of one family.
pub(super) fn operand_pairs(
    old_function: &Function,
    old: InstrId,
    new_function: &Function,
    new: InstrId,
) -> OperandPairs {
    let mut pairs = OperandPairs::new();
    if let Op::Tex(tex) = &old_function[old].op {
        for (operand, &role) in old_function[old].operands().zip(&tex.roles) {
            if let Some(partner) = new_function[new].source(role) {
                pairs.push(OperandPair { old: operand, new: partner });
            }
        }
        return pairs;
    }
    let old_sources = sources(old_function, old);
    let new_sources = sources(new_function, new);
    if old_sources.len() != new_sources.len()
        || !same_family(&old_function[old], &new_function[new])
    {
        return pairs;
    }
    for (old, new) in old_sources.iter().zip(new_sources.iter()) {
        pairs.push(OperandPair { old: old.value, new: new.value });
    }
    // A rewrite often swaps the operands that commute.
    if commutes(&old_function[old])
        && let [first, second, ..] = &mut pairs[..]
    {
        let score = |old, new| u8::from(same_opcode(&old_function[old], &new_function[new]));
        let straight = score(first.old, first.new) + score(second.old, second.new);
        if straight < 2 && score(first.old, second.new) + score(second.old, first.new) > straight {
            std::mem::swap(&mut first.new, &mut second.new);
        }
    }
    pairs
}

fn same_family(a: &Instr, b: &Instr) -> bool {
    match (a.alu(), b.alu()) {
        (Some(a), Some(b)) => a == b || a.family() == b.family(),
        _ => a.opcode() == b.opcode(),
    }
}

fn same_opcode(a: &Instr, b: &Instr) -> bool {
    match (a.alu(), b.alu()) {
        (Some(a), Some(b)) => a == b,
        _ => a.opcode() == b.opcode(),
    }
}
