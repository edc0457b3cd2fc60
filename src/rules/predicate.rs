//! The named conditions in rules, as far as the code alone decides them. Those that need Mesa's
//! analysis of ranges, and those that are new, give `None`.

use crate::ir::{AluFlags, AluOp, Base, Edit, Function, InstrId, Src, mask, sign_extend, to_float};

/// Negations and copies are looked through this deep.
const MAX_DEPTH: usize = 8;

/// Decides a condition on an instruction and its uses.
pub(super) fn of_instr(edit: &Edit, name: &str, id: InstrId) -> Option<bool> {
    let users = || edit.users(id).into_iter();
    let is_if = |user: InstrId| edit[user].is_head();
    Some(match name {
        "is_used_once" => edit.use_count(id) == 1,
        "has_multiple_uses" => edit.use_count(id) > 1,
        "is_used_by_if" => users().any(is_if),
        "is_not_used_by_if" => !users().any(is_if),
        "is_only_used_by_if" => users().all(is_if),
        "is_used_by_non_fsat" => {
            users().any(|user| !is_if(user) && edit[user].alu() != Some(AluOp::Fsat))
        }
        "is_only_used_by_fadd" => all_uses_are(edit, id, MAX_DEPTH, &|op, _| match op {
            AluOp::Fneg | AluOp::Fabs => None,
            _ => Some(op == AluOp::Fadd),
        }),
        // Whether a texture or an intrinsic reads a float is left open.
        "is_only_used_as_float"
            if users().all(|user| edit[user].alu().is_some_and(|op| !op.is_copy())) =>
        {
            all_uses_are(edit, id, MAX_DEPTH, &|op, index| {
                if op.is_copy() || (op == AluOp::Bcsel && index > 0) {
                    return None;
                }
                Some(op.info().is_some_and(|info| info.inputs[index].base == Base::Float))
            })
        }
        "no_signed_wrap" => edit[id].alu_flags().contains(AluFlags::NO_SIGNED_WRAP),
        "no_unsigned_wrap" => edit[id].alu_flags().contains(AluFlags::NO_UNSIGNED_WRAP),
        _ => {
            let only = AluOp::known(name.strip_prefix("is_only_used_by_")?)?;
            all_uses_are(edit, id, 0, &|op, _| Some(op == only))
        }
    })
}

/// Whether all uses, less those by an `if`, are ALU operands that `accepts` accepts. Where that
/// returns `None`, the user's own uses decide.
fn all_uses_are(
    edit: &Edit,
    value: InstrId,
    depth: usize,
    accepts: &dyn Fn(AluOp, usize) -> Option<bool>,
) -> bool {
    edit.users(value).into_iter().filter(|&user| !edit[user].is_head()).all(|user| {
        let Some(op) = edit[user].alu() else { return false };
        let mut uses = edit[user].operands().enumerate().filter(|&(_, operand)| operand == value);
        uses.all(|(index, _)| match accepts(op, index) {
            Some(is_accepted) => is_accepted,
            None => depth > 0 && all_uses_are(edit, user, depth - 1, accepts),
        })
    })
}

/// Decides a condition on an operand that is read as some type.
pub(super) fn of_value(function: &Function, name: &str, src: Src, base: Base) -> Option<bool> {
    let instr = &function[src.value];
    let size = instr.shape().bits;
    let unnegated = || {
        let is_negation = |id: &InstrId| function[*id].alu() == Some(AluOp::Fneg);
        let chain = std::iter::successors(Some(src.value), |&id| function[id].operands().next());
        chain.take(MAX_DEPTH).find(|id| !is_negation(id)).and_then(|id| function[id].alu())
    };
    let is_product = || matches!(unnegated(), Some(AluOp::Fmul | AluOp::Fmulz));
    match (name, instr.constant()) {
        ("is_not_const", constant) => Some(constant.is_none()),
        ("is_not_const_and_not_fsign", constant) => {
            Some(constant.is_none() && unnegated() != Some(AluOp::Fsign))
        }
        ("is_fmul", _) => Some(is_product()),
        ("is_not_fmul", _) => Some(!is_product()),
        ("is_not_const_zero", None) => Some(true),
        // A condition that only a constant can meet fails, and any other is undecided.
        (_, None) => of_constant(name, 0, size, base).map(|_| false),
        ("is_any_comp_nan", Some(bits)) => {
            Some(src.swizzle.lanes().any(|lane| to_float(bits[lane], size).is_nan()))
        }
        (_, Some(bits)) => {
            let mut holds = true;
            for bits in src.swizzle.lanes().map(|lane| bits[lane]) {
                holds &= of_constant(name, bits, size, base)
                    .or_else(|| of_range(name, bits, size, base))?;
            }
            Some(holds)
        }
    }
}

/// Decides, for one lane of a constant, a condition that only a constant can meet.
fn of_constant(name: &str, bits: u64, size: u8, base: Base) -> Option<bool> {
    let signed = sign_extend(bits, size);
    let float = if size >= 16 { to_float(bits, size) } else { 0.0 };
    let half_mask = mask((size / 2).max(1));
    let (high, low) = (bits >> (size / 2), bits & half_mask);
    let fits_16_bits = |factor: i64| (-0x8000..=0xffff).contains(&signed.saturating_mul(factor));
    let is_mask = |bits: u64| bits & bits.wrapping_add(1) == 0;
    Some(match name {
        "is_pos_power_of_two" => {
            bits.is_power_of_two() && (base == Base::Uint || (base == Base::Int && signed > 0))
        }
        "is_neg_power_of_two" => {
            base == Base::Int
                && signed < 0
                && signed.unsigned_abs().is_power_of_two()
                && !bits.is_power_of_two()
        }
        "is_bitcount2" => bits.count_ones() == 2,
        "is_odd" => bits & 1 == 1,
        "is_nan" | "is_any_comp_nan" => float.is_nan(),
        "is_negative_zero" => float == 0.0 && float.is_sign_negative(),
        "is_zero_to_one" => (0.0..=1.0).contains(&float),
        "is_gt_0_and_lt_1" => float > 0.0 && float < 1.0,
        "is_not_const_zero" if base == Base::Float => float != 0.0,
        "is_not_const_zero" => bits != 0,
        "is_first_5_bits_uge_2" => bits & 31 >= 2,
        "is_5lsb_not_zero" => bits & 31 != 0,
        "is_not_uint_max" => signed != -1,
        "is_16_bits" => fits_16_bits(1),
        "is_2x_16_bits" => fits_16_bits(2),
        "is_neg2x_16_bits" => fits_16_bits(-2),
        "is_upper_half_zero" => high == 0,
        "is_lower_half_zero" => low == 0,
        "is_upper_half_negative_one" => high == half_mask,
        "is_lower_half_negative_one" => low == half_mask,
        "is_const_bitmask" => is_mask(bits) && signed != -1,
        "is_const_bfm" => bits != 0 && is_mask(bits >> bits.trailing_zeros()) && signed != -1,
        _ => {
            let limit = name.strip_prefix("is_ult_")?;
            let limit = match limit.strip_prefix("0x") {
                Some(hex) => u64::from_str_radix(hex, 16),
                None => limit.parse(),
            };
            bits < limit.ok()?
        }
    })
}

/// Decides, for one lane of a constant, a condition that Mesa may prove of any value.
fn of_range(name: &str, bits: u64, size: u8, base: Base) -> Option<bool> {
    if let Some(factor) = name.strip_prefix("is_unsigned_multiple_of_") {
        return Some(bits.is_multiple_of(factor.parse().ok()?));
    }
    let value = match base {
        Base::Float => to_float(bits, size),
        Base::Uint => bits as f64,
        _ => sign_extend(bits, size) as f64,
    };
    Some(match name.strip_prefix("is_")?.trim_start_matches("a_number_") {
        "a_number" => !value.is_nan(),
        "finite" => value.is_finite(),
        "finite_not_zero" => value.is_finite() && value != 0.0,
        "integral" => value.fract() == 0.0,
        "lt_zero" => value < 0.0,
        "gt_zero" => value > 0.0,
        "not_negative" => value >= 0.0,
        "not_positive" => value <= 0.0,
        "not_zero" => value.abs() > 0.0,
        _ => return None,
    })
}
