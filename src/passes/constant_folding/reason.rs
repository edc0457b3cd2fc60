//! What `constant_folding` computed, or what it lacked.

use crate::ir::{AluOp, Base, InstrId, Role, Src, Swizzle};
use crate::passes::{Outcome, Reason, Words};
use crate::print::{counted, number};

#[derive(Debug)]
pub enum Why {
    Orphaned { user: InstrId },
    Folded { result: InstrId, undefined: bool, wrapped: bool },
    SameEverywhere { result: InstrId },
    Initializer { result: InstrId },
    Condition { holds: bool },
    Tex { removed: Vec<Role> },
    IoOffset { offset: u32, slots: u8 },
    NotConstant { operand: InstrId, some_are_constant: bool },
    NotModelled,
    RoundsToZero,
    HiddenData,
    IsConstant,
    Phi,
}

impl Reason for Why {
    fn label(&self) -> (Outcome, &'static str) {
        use Outcome::*;
        match self {
            Self::Folded { .. } => (Acted, "folded"),
            Self::SameEverywhere { .. } => (Acted, "same-everywhere"),
            Self::Initializer { .. } => (Acted, "initializer"),
            Self::Condition { .. } => (Acted, "constant-condition"),
            Self::Orphaned { .. } => (Acted, "orphaned"),
            Self::Tex { .. } => (Acted, "texture-source"),
            Self::IoOffset { .. } => (Acted, "io-offset"),
            Self::NotConstant { .. } => (Untouched, "not-constant"),
            Self::NotModelled | Self::RoundsToZero => (Refused, "not-modelled"),
            Self::HiddenData => (Refused, "hidden-data"),
            Self::IsConstant => (Untouched, "constant"),
            Self::Phi => (Untouched, "phi"),
        }
    }

    fn explain(&self, w: &Words) -> String {
        let subject = w.subject_name();
        let opcode = w.opcode(w.subject);
        let info = w.instr(w.subject).alu().filter(|op| !op.is_copy()).and_then(AluOp::info);
        let became = |result: InstrId| {
            let lanes = Swizzle::identity(w.instr(result).shape().width());
            let value = literal(
                w,
                Src { value: result, swizzle: lanes },
                info.map(|info| info.output.base),
            );
            format!("{subject} became the constant {} = {value}", w.name(result))
        };
        match *self {
            Self::Folded { result, undefined, wrapped } => {
                let srcs: Vec<_> = w.after[w.subject].srcs.iter().enumerate().collect();
                let operand = |&(index, &src): &(usize, &Src)| {
                    literal(w, src, info.map(|info| info.inputs[index].base))
                };
                let caveat = match (wrapped, undefined) {
                    (true, _) => {
                        " That is wrong, but it is what Mesa 23.3 does: it wraps where it \
                         should saturate."
                    }
                    (_, true) => {
                        " The result is undefined for these operands, so a GPU may give another."
                    }
                    _ => "",
                };
                format!(
                    "{}: it is {opcode} of {}.{}",
                    became(result),
                    w.list(&srcs, operand),
                    caveat
                )
            }
            Self::SameEverywhere { result } => {
                format!(
                    "{}: its source is constant, so {opcode} sees the same in every invocation.",
                    became(result)
                )
            }
            Self::Initializer { result } => {
                format!(
                    "{}: it reads a fixed part of a constant variable's initializer.",
                    became(result)
                )
            }
            Self::Condition { holds: true } => {
                format!(
                    "{subject} became @{}: its condition is always true.",
                    w.after[w.subject].opcode()
                )
            }
            Self::Condition { holds: false } => {
                format!("{subject} was deleted: its condition is always false.")
            }
            Self::Tex { ref removed } => {
                let change = |role: &Role| match role {
                    Role::Bias => "its bias is 0, which makes it a plain tex".into(),
                    Role::Ddx => "its ddx is all zeros".into(),
                    Role::Ddy => "so is its ddy, which makes it a txl of level 0".into(),
                    Role::Offset => "its offset is all zeros".into(),
                    _ => format!("its constant {role} was added to the index"),
                };
                format!(
                    "{subject} lost {}: {}.",
                    counted(removed.len(), "source"),
                    w.list(removed, change)
                )
            }
            Self::IoOffset { offset: 0, slots } => format!(
                "{subject} now has slots={slots}: its offset is the constant 0, so it reaches no \
                 others."
            ),
            Self::IoOffset { offset, slots } => format!(
                "{subject} now has the offset 0 and slots={slots}: its constant offset of {offset} \
                 was added to its base and location."
            ),
            Self::NotConstant { operand, some_are_constant } => format!(
                "{subject} stays: {} is not a constant.{}",
                w.quote(operand),
                if some_are_constant {
                    " Folding needs every operand; rules such as x * 0 belong to nir_opt_algebraic."
                } else {
                    ""
                }
            ),
            Self::NotModelled => {
                format!(
                    "{subject} stays here: its operands are constant, but nirscope cannot compute \
                     {opcode}. Mesa would fold it."
                )
            }
            Self::RoundsToZero => format!(
                "{subject} stays here: the shader rounds toward zero, which nirscope does not \
                 model. Mesa would fold it."
            ),
            Self::HiddenData => format!(
                "{subject} stays here: it reads constant data that the dump does not show exactly. \
                 Mesa would fold it."
            ),
            Self::IsConstant => {
                format!(
                    "{subject} is a constant already. If folding leaves it unused, dce deletes it."
                )
            }
            Self::Orphaned { user } => {
                format!("{subject} was deleted: once {} was folded, nothing read it.", w.name(user))
            }
            Self::Phi => format!("{subject} stays: a phi is never folded, whatever its sources."),
        }
    }
}

fn literal(w: &Words, src: Src, base: Option<Base>) -> String {
    let instr = w.instr(src.value);
    let bits = instr.constant().unwrap_or_default();
    let lanes: Vec<_> =
        src.swizzle.lanes().map(|lane| number(bits[lane], instr.shape().bits, base)).collect();
    if let [only] = &lanes[..] { only.clone() } else { format!("({})", lanes.join(", ")) }
}
