//! A load or store that may merge, and the code that merges two.

use crate::analysis::address::{Address, Direction};
use crate::ir::{
    AluOp, Attribute, Edit, Function, InstrId, IntrinsicOp, Key, Op, Shader, Shape, Swizzle,
};

#[derive(Clone, Debug)]
pub(super) struct Access {
    pub id: InstrId,
    pub op: IntrinsicOp,
    pub address: Address,
    /// The data that is needed. A load may fetch more, since not every width exists.
    pub shape: Shape,
    pub align_mul: u64,
    pub align_offset: u64,
    pub is_scalar_amd: bool,
    /// The instructions of the input that it stands for.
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

impl Access {
    pub fn of(shader: &Shader, function: &Function, id: InstrId) -> Option<Self> {
        let (address, intrinsic) = (Address::of(shader, function, id)?, function[id].intrinsic()?);
        let shape = data_shape(function, id);
        let derived = address.base_alignment(function);
        let stated =
            [Key::AlignMul, Key::AlignOffset].map(|key| intrinsic.number(key).unwrap_or(0) as u64);
        let [align_mul, align_offset] = match stated[0] > derived && stated[0].is_power_of_two() {
            true => [stated[0], stated[1] % stated[0]],
            false => [derived, address.offset as u64 % derived],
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

    /// A boolean takes four.
    fn element_bytes(&self) -> i64 {
        if self.shape.bits < 8 { 4 } else { (self.shape.bits / 8).into() }
    }

    pub fn bytes(&self) -> i64 {
        self.element_bytes() * i64::from(self.shape.components)
    }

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

/// One load in place of the earlier of two, from which both take their parts.
pub(super) fn merge_loads(
    edit: &mut Edit,
    [first, second]: [&Access; 2],
    low: &Access,
    shape: Shape,
) -> InstrId {
    let mut srcs = edit[first.id].srcs.clone();
    edit.go_before(first.id);
    let back = (first.address.offset - low.address.offset) / first.address.unit;
    if let Some(offset) = first.address.layout.offset.filter(|_| back != 0) {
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

/// One store in place of the later of two, which wins where they overlap.
pub(super) fn merge_stores(
    edit: &mut Edit,
    [first, second]: [&Access; 2],
    low: &Access,
    shape: Shape,
) -> InstrId {
    edit.go_before(second.id);
    let (mut lanes, mut written) = (Vec::new(), Vec::new());
    for lane in 0..shape.width() {
        let writer = [second, first].into_iter().find_map(|part| {
            let byte = lane as i64 * i64::from(shape.bits / 8)
                - (part.address.offset - low.address.offset);
            let byte = usize::try_from(byte).ok()?;
            part.written(&edit.function).get(byte)?.then(|| (edit[part.id].srcs[0].value, byte * 8))
        });
        written.extend(writer.map(|_| lane));
        lanes.push(match writer {
            Some((value, start)) => bits_of(edit, value, start, shape.bits),
            None => (edit.undefined(Shape::new(shape.bits, 1)), 0),
        });
    }
    let (mut op, mut srcs) = (edit[low.id].op.clone(), edit[low.id].srcs.clone());
    srcs[0] = edit.vector(&lanes).into();
    set_alignment(&mut op, low);
    set(
        &mut op,
        Key::WriteMask,
        Swizzle::from_iter(written).letters(shape.width()).as_str().into(),
    );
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

fn set_alignment(op: &mut Op, low: &Access) {
    set(op, Key::AlignMul, (low.align_mul as i64).into());
    set(op, Key::AlignOffset, (low.align_offset as i64).into());
}

/// Makes the range that a load is said to stay in cover that of another.
fn widen_range(op: &mut Op, other: &Op) {
    let range = |op: &Op| {
        let Op::Intrinsic(load) = op else { return None };
        let (start, length) = (load.number(Key::RangeBase)?, load.number(Key::Range)?);
        Some((start, start.saturating_add((length as u32).into())))
    };
    if let Some((ours, theirs)) = range(op).zip(range(other)) {
        let (start, end) = (ours.0.min(theirs.0), ours.1.max(theirs.1));
        set(op, Key::RangeBase, start.into());
        set(op, Key::Range, if end - start >= u32::MAX.into() { -1 } else { end - start }.into());
    }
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
    let own = usize::from(shape.bits);
    let last = shape.width() - 1;
    if shape.bits == size && start.is_multiple_of(own) {
        return (vector, (start / own).min(last));
    }
    let shifted = |edit: &mut Edit, op, value, count: usize| {
        let count = edit.constant(32, &[count as u64]);
        edit.alu(op, &[value, count])
    };
    let mut sum = edit.constant(size, &[0]);
    for lane in start / own..(start + usize::from(size)).div_ceil(own) {
        let mut piece = edit.lanes(vector, [lane.min(last)]);
        piece = shifted(edit, AluOp::Ushr, piece, start.saturating_sub(lane * own));
        piece = edit.alu(AluOp::named(&format!("u2u{size}")), &[piece]);
        piece = shifted(edit, AluOp::Ishl, piece, (lane * own).saturating_sub(start));
        sum = edit.alu(AluOp::Ior, &[sum, piece]);
    }
    (sum, 0)
}
