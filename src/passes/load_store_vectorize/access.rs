//! A load or store that may merge, and the code that merges two.

use crate::analysis::address::{Address, Direction};
use crate::ir::{
    AluOp, Attribute, Edit, Function, InstrId, IntrinsicOp, Key, Op, Shader, Shape, Swizzle,
};

#[derive(Clone, Debug)]
pub(super) struct MemoryAccess {
    pub id: InstrId,
    pub op: IntrinsicOp,
    pub address: Address,
    /// The shape of the data that is needed. A load may fetch more, since not every width exists.
    pub shape: Shape,
    pub align_mul: u64,
    pub align_offset: u64,
    pub is_scalar_amd: bool,
    /// The instructions of the input that this access stands for.
    pub parts: Vec<InstrId>,
}

/// The narrowest vector that NIR has with so many components.
pub(super) fn valid_width(components: u8) -> u8 {
    if components <= 5 { components } else { components.next_power_of_two() }
}

/// The shape of what a load gives, or of what a store takes first.
pub(super) fn data_shape(function: &Function, id: InstrId) -> Shape {
    match function[id].operands().next() {
        Some(first) if function[id].def.is_none() => function[first].shape(),
        _ => function[id].shape(),
    }
}

impl MemoryAccess {
    pub fn of(shader: &Shader, function: &Function, id: InstrId) -> Option<Self> {
        let address = Address::of(shader, function, id)?;
        let intrinsic = function[id].intrinsic()?;
        let shape = data_shape(function, id);
        let derived = address.base_alignment(function);
        let stated_mul = intrinsic.number(Key::AlignMul).unwrap_or(0) as u64;
        let stated_offset = intrinsic.number(Key::AlignOffset).unwrap_or(0) as u64;
        let (align_mul, align_offset) = if stated_mul > derived && stated_mul.is_power_of_two() {
            (stated_mul, stated_offset % stated_mul)
        } else {
            (derived, address.offset as u64 % derived)
        };
        let is_scalar_amd =
            intrinsic.text(Key::Access).is_some_and(|words| words.contains("smem-amd"));
        Some(Self {
            id,
            op: intrinsic.op,
            address,
            shape,
            align_mul,
            align_offset,
            is_scalar_amd,
            parts: vec![id],
        })
    }

    pub fn is_load(&self) -> bool {
        self.address.layout.direction == Direction::Load
    }

    /// The bytes of one component. A boolean takes four.
    fn element_bytes(&self) -> i64 {
        if self.shape.bits < 8 { 4 } else { (self.shape.bits / 8).into() }
    }

    pub fn bytes(&self) -> i64 {
        self.element_bytes() * i64::from(self.shape.components)
    }

    /// The bytes that a load reads once its width is rounded up to one that exists.
    pub fn fetched(&self) -> i64 {
        self.element_bytes() * i64::from(valid_width(self.shape.components))
    }

    /// The largest power of two that its address is known to be a multiple of.
    pub fn alignment(&self) -> u64 {
        1 << (self.align_mul | self.align_offset).trailing_zeros()
    }

    /// Whether each byte is written.
    pub fn written(&self, function: &Function) -> Vec<bool> {
        let mask = function[self.id].intrinsic().map_or(0, |store| store.write_mask());
        (0..self.bytes()).map(|byte| mask >> (byte / self.element_bytes()) & 1 == 1).collect()
    }
}

/// Emits one load in place of the earlier of two, and extracts both results from it.
pub(super) fn merge_loads(
    edit: &mut Edit,
    [first, second]: [&MemoryAccess; 2],
    low: &MemoryAccess,
    shape: Shape,
) -> InstrId {
    let mut srcs = edit[first.id].srcs.clone();
    edit.go_before(first.id);
    let back = (first.address.offset - low.address.offset) / first.address.unit;
    if back != 0
        && let Some(offset) = first.address.layout.offset
    {
        let step = edit.constant(edit[srcs[offset].value].shape().bits, &[-back as u64]);
        srcs[offset] = edit.alu(AluOp::Iadd, &[srcs[offset].value, step]).into();
    }
    let mut op = edit[first.id].op.clone();
    set_alignment(&mut op, low);
    widen_range(&mut op, &edit[second.id].op);
    let merged = edit.emit(op, &srcs, Some(Shape::new(shape.bits, valid_width(shape.components))));
    let parts = [first, second].map(|part| {
        let start = (part.address.offset - low.address.offset) as usize * 8;
        extract(edit, merged, start, edit[part.id].shape())
    });
    edit.replace(first.id, parts[0]);
    edit.replace(second.id, parts[1]);
    merged
}

/// Emits one store in place of the later of two, which wins where they overlap.
pub(super) fn merge_stores(
    edit: &mut Edit,
    [first, second]: [&MemoryAccess; 2],
    low: &MemoryAccess,
    shape: Shape,
) -> InstrId {
    edit.go_before(second.id);
    let mut lanes = Vec::new();
    let mut written = Vec::new();
    for lane in 0..shape.width() {
        let address = lane as i64 * i64::from(shape.bits / 8);
        let writer = [second, first].into_iter().find_map(|part| {
            let byte =
                usize::try_from(address - (part.address.offset - low.address.offset)).ok()?;
            let is_written = *part.written(&edit.function).get(byte)?;
            if is_written { Some((edit[part.id].srcs[0].value, byte)) } else { None }
        });
        if let Some((value, byte)) = writer {
            written.push(lane);
            lanes.push(bits_of(edit, value, byte * 8, shape.bits));
        } else {
            lanes.push((edit.undefined(Shape::new(shape.bits, 1)), 0));
        }
    }
    let mut op = edit[low.id].op.clone();
    let mut srcs = edit[low.id].srcs.clone();
    srcs[0] = edit.vector(&lanes).into();
    set_alignment(&mut op, low);
    let mask = Swizzle::from_iter(written).letters(shape.width());
    set(&mut op, Key::WriteMask, mask.as_str().into());
    let merged = edit.emit(op, &srcs, None);
    edit.remove(first.id);
    edit.remove(second.id);
    merged
}

fn set(op: &mut Op, key: Key, value: Attribute) {
    if let Op::Intrinsic(intrinsic) = op {
        intrinsic.set(key, value);
    }
}

fn set_alignment(op: &mut Op, low: &MemoryAccess) {
    set(op, Key::AlignMul, (low.align_mul as i64).into());
    set(op, Key::AlignOffset, (low.align_offset as i64).into());
}

/// Makes the range that a load is said to stay in cover that of another.
fn widen_range(op: &mut Op, other: &Op) {
    let range = |op: &Op| {
        let Op::Intrinsic(load) = op else { return None };
        let start = load.number(Key::RangeBase)?;
        let length = load.number(Key::Range)? as u32;
        Some(start..start.saturating_add(length.into()))
    };
    let (Some(ours), Some(theirs)) = (range(op), range(other)) else { return };
    let start = ours.start.min(theirs.start);
    let length = ours.end.max(theirs.end) - start;
    set(op, Key::RangeBase, start.into());
    set(op, Key::Range, if length >= u32::MAX.into() { -1 } else { length }.into());
}

/// The part of a vector that starts at a bit.
pub(super) fn extract(edit: &mut Edit, vector: InstrId, start: usize, shape: Shape) -> InstrId {
    let starts = (0..shape.width()).map(|lane| start + lane * usize::from(shape.bits));
    let lanes = Vec::from_iter(starts.map(|start| bits_of(edit, vector, start, shape.bits)));
    edit.vector(&lanes)
}

/// A value and a lane of it that hold `size` bits of a vector, from the bit `start` on.
pub(super) fn bits_of(
    edit: &mut Edit,
    vector: InstrId,
    start: usize,
    size: u8,
) -> (InstrId, usize) {
    let shape = edit[vector].shape();
    let lane_bits = usize::from(shape.bits);
    let last = shape.width() - 1;
    if shape.bits == size && start.is_multiple_of(lane_bits) {
        return (vector, (start / lane_bits).min(last));
    }
    let shifted = |edit: &mut Edit, op, value, count: usize| {
        let count = edit.constant(32, &[count as u64]);
        edit.alu(op, &[value, count])
    };
    let mut sum = edit.constant(size, &[0]);
    for lane in start / lane_bits..(start + usize::from(size)).div_ceil(lane_bits) {
        let mut piece = edit.lanes(vector, [lane.min(last)]);
        piece = shifted(edit, AluOp::Ushr, piece, start.saturating_sub(lane * lane_bits));
        piece = edit.alu(AluOp::named(&format!("u2u{size}")), &[piece]);
        piece = shifted(edit, AluOp::Ishl, piece, (lane * lane_bits).saturating_sub(start));
        sum = edit.alu(AluOp::Ior, &[sum, piece]);
    }
    (sum, 0)
}
