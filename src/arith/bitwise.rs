//! Logic, shifts and bit fields.

use super::{LaneInputs, LaneValue};
use crate::ir::{AluOp::*, mask, sign_extend};

pub(super) fn evaluate(x: &LaneInputs) -> Option<LaneValue> {
    let u = |operand| x.bits(operand);
    let size = u64::from(x.size());
    let count = || u(1) % size;
    let ones = |width: u64| mask(width.min(64) as u8);
    let blend = |chosen: u64, inside: u64, outside: u64| chosen & inside | !chosen & outside;
    // The bits that differ from the sign bit.
    let magnitude = || (if x.signed(0) < 0 { !x.signed(0) } else { x.signed(0) }) as u64;
    // A search for a bit gives -1 if there is none.
    let position = |bit: Option<u32>| bit.map_or(u64::MAX, u64::from);
    let from_top = |bits: u64| position(bits.checked_ilog2().map(|bit| 31u32.wrapping_sub(bit)));
    let bits = match x.family {
        Inot => !u(0),
        Iand => u(0) & u(1),
        Ior => u(0) | u(1),
        Ixor => u(0) ^ u(1),
        Ishl => u(0) << count(),
        Ishr => (x.signed(0) >> count()) as u64,
        Ushr => u(0) >> count(),
        Urol => u(0) << count() | u(0) >> ((size - count()) % size),
        Uror => u(0) >> count() | u(0) << ((size - count()) % size),
        Shfr => (u(0) << 32 | u(1)) >> (u(2) % 32),
        Bitz => return Some((u(0) >> count() & 1 == 0).into()),
        Bitnz => return Some((u(0) >> count() & 1 == 1).into()),

        BitCount => u(0).count_ones().into(),
        BitfieldReverse => u(0).reverse_bits() >> (64 - size),
        FindLsb => position(lowest_set_bit(u(0))),
        UfindMsb => position(u(0).checked_ilog2()),
        IfindMsb => position(magnitude().checked_ilog2()),
        UfindMsbRev => from_top(u(0) & mask(32) & !ones(32u64.saturating_sub(size))),
        IfindMsbRev => from_top(magnitude() & mask(32)),
        Uclz => (u(0) as u32).leading_zeros().into(),
        Interleave | InterleaveAgx => spread(u(0)) | spread(u(1)) << 1,

        BitfieldSelect => blend(u(0), u(1), u(2)),
        Bfm => ones(u(0) % 32) << (u(1) % 32),
        Bfi => blend(u(0), u(1) << (u(0).trailing_zeros() % 64), u(2)),
        Ubfe => u(0) >> (u(1) % 32) & ones(u(2) % 32),
        Ibfe => signed_field((x.signed(0) >> (u(1) % 32)) as u64, u(2) % 32),
        UbitfieldExtract | IbitfieldExtract | BitfieldInsert => return Some(bitfield(x)),
        ExtractU8 | ExtractI8 | InsertU8 => return Some(extract_or_insert(x, 8)),
        ExtractU16 | ExtractI16 | InsertU16 => return Some(extract_or_insert(x, 16)),

        AndgIr3 => u(0) & u(1) | u(2),
        ShlgIr3 => u(0) << count() | u(2),
        ShlmIr3 => u(0) << count() & u(2),
        ShrgIr3 => u(0) >> count() | u(2),
        ShrmIr3 => u(0) >> count() & u(2),
        ExtrAgx => {
            let shifted = (u(1) << 32 | u(0)).unbounded_shr(u(2) as u32 % 128);
            if u(3) == 0 { shifted } else { shifted & ones(u(3) % 32) }
        }
        _ => return None,
    };
    Some(bits.into())
}

fn lowest_set_bit(bits: u64) -> Option<u32> {
    if bits == 0 { None } else { Some(bits.trailing_zeros()) }
}

/// Moves each of the low sixteen bits to twice its position.
fn spread(bits: u64) -> u64 {
    (0..16).fold(0, |spread, bit| spread | (bits >> bit & 1) << (2 * bit))
}

fn signed_field(bits: u64, width: u64) -> u64 {
    if width == 0 { 0 } else { sign_extend(bits, width as u8) as u64 }
}

/// GLSL's bit fields, whose offset and width are the last two operands and do not wrap.
fn bitfield(x: &LaneInputs) -> LaneValue {
    let offset = x.signed(x.inputs.len() - 2);
    let width = x.signed(x.inputs.len() - 1);
    let is_in_range = offset >= 0 && width >= 0 && offset + width <= x.size().into();
    // Mesa's folder works on narrower values in 32 bits.
    let folds_to_zero = width <= 0 || offset < 0 || offset + width > x.size().max(32).into();
    let bits = match x.family {
        BitfieldInsert if width == 0 => x.bits(0),
        _ if folds_to_zero => 0,
        UbitfieldExtract => x.bits(0) >> offset & mask(width as u8),
        IbitfieldExtract => signed_field(x.bits(0) >> offset, width as u64),
        _ => {
            let chosen = mask(width as u8) << offset;
            x.bits(0) & !chosen | x.bits(1) << offset & chosen
        }
    };
    LaneValue::defined_if(is_in_range, bits)
}

/// Extracts or inserts the byte or word that the second operand numbers.
fn extract_or_insert(x: &LaneInputs, size: u8) -> LaneValue {
    let offset = x.unsigned(1) * i128::from(size);
    let shift = offset % i128::from(x.size().max(32));
    let bits = match x.family {
        ExtractU8 | ExtractU16 => x.bits(0) >> shift & mask(size),
        ExtractI8 | ExtractI16 => signed_field((x.signed(0) >> shift) as u64, size.into()),
        _ => (x.bits(0) & mask(size)) << shift,
    };
    LaneValue::defined_if(offset < x.size().into(), bits)
}
