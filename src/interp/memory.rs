//! Loads, stores and atomics, whatever they address.

use super::action::{Atomic, Memory, Offset, Operation, Slots, Target};
use super::alu::{Lanes, Operand, compute};
use super::derefs::Pointer;
use super::interface::{Space, Varying};
use super::machine::{Address, Current, Invocation, Machine};
use super::place::{Area, Cell, Kind, Name, PlaceId, hash};
use super::scalar::Scalar;
use crate::ir::{AluFlags, AluOp, Base, Intrinsic, Key, Shape, Stage, mask, to_float};
use smol_str::{SmolStr, format_smolstr};

/// An offset past this is taken to be out of bounds, as a negative one would be.
const MAX_OFFSET: u64 = 1 << 24;

/// Where one lane of an access goes.
#[derive(Clone, Debug)]
pub(super) enum Spot {
    /// Out of bounds.
    Nowhere,
    /// Memory of the run's own, and what an initializer put there.
    Own(Address, Option<Scalar>),
    Place(PlaceId),
    System(SmolStr, usize),
    Varying(Varying, Kind),
    Bytes(Memory, u64, Kind),
}

/// One 32-bit word of memory.
#[derive(Clone, Copy)]
enum Word {
    Own(Address),
    Outside(Cell),
}

impl Machine<'_> {
    pub(super) fn access(
        &mut self,
        invocation: &Invocation,
        target: &Target,
        operation: Operation,
        current: &mut Current,
    ) {
        let function = &self.program.shader.functions[current.site.function];
        let (value, data) = match operation {
            Operation::Load => (current.site.instr, 0..0),
            Operation::Store { value, .. } => (current.instr.srcs[value].value, value..value + 1),
            Operation::Atomic { data, .. } => {
                (current.site.instr, data.max(1)..current.operands.len())
            }
        };
        let Shape { bits: size, components } = function[value].shape();
        let address = self.address_doubts(target, &data, current);
        if !matches!(operation, Operation::Load) {
            self.decide(current, address);
        }
        let point =
            (self.program.shader.stage == Stage::Fragment).then(|| self.point(invocation, current));
        for lane in 0..usize::from(components) {
            let base = self.program.bodies[current.site.function].usage.of_lane(value, lane);
            let spot = self.spot(invocation, target, current, (lane, size, base));
            match operation {
                Operation::Load => {
                    let loaded = self.read(invocation, &spot, size, point).depending_on(address);
                    current.results.push(modified(current.instr.intrinsic(), loaded, size));
                }
                Operation::Store { value, mask } if mask >> lane & 1 == 1 => {
                    let stored =
                        modified(current.instr.intrinsic(), current.lane(value, lane), size);
                    self.write(invocation, &spot, size, stored, current);
                }
                Operation::Store { .. } => {}
                Operation::Atomic { op, data } => {
                    let old = self.read(invocation, &spot, size, None);
                    let new = combine(
                        op,
                        old,
                        [current.lane(data, lane), current.lane(data + 1, lane)],
                        size,
                    );
                    if op != (Atomic::Count { by: 0, gives_new: false }) {
                        self.write(invocation, &spot, size, new, current);
                        current.results.pop();
                    }
                    current.results.push(if matches!(op, Atomic::Count { gives_new: true, .. }) {
                        new
                    } else {
                        old
                    });
                }
            }
        }
    }

    /// A scalar that is undefined or unstable if any part of the address is.
    fn address_doubts(
        &self,
        target: &Target,
        data: &std::ops::Range<usize>,
        current: &Current,
    ) -> Scalar {
        let sources = 0..current.operands.len();
        let parts: Lanes = match target {
            Target::Deref => [current.scalar(0)].into_iter().collect(),
            Target::Image => self.texel(current).into_iter().chain([current.scalar(0)]).collect(),
            Target::Varying(slots) => {
                slots.vertex.into_iter().chain(sources.last()).map(|s| current.scalar(s)).collect()
            }
            _ => {
                sources.filter(|source| !data.contains(source)).map(|s| current.scalar(s)).collect()
            }
        };
        parts.into_iter().fold(Scalar::ZERO, Scalar::depending_on)
    }

    fn spot(
        &mut self,
        invocation: &Invocation,
        target: &Target,
        current: &mut Current,
        (lane, size, base): (usize, u8, Option<Base>),
    ) -> Spot {
        match target {
            Target::Deref => {
                Pointer::of(current.scalar(0)).map_or(Spot::Nowhere, |at| self.spot_of(at, lane))
            }
            &Target::Register { handle, base } => {
                let register = current.instr.srcs[handle].value;
                let declaration =
                    self.program.shader.functions[current.site.function][register].intrinsic();
                let length =
                    declaration.and_then(|d| d.number(Key::NumArrayElems)).unwrap_or(0).max(1);
                let index = current.operands.get(handle + 1).map_or(0, |index| index.lanes[0].bits);
                let (frame, element) = (invocation.frame().id, base.wrapping_add(index as u32));
                let address = Address::Register { frame, register, element, lane: lane as u8 };
                if i64::from(element) < length { Spot::Own(address, None) } else { Spot::Nowhere }
            }
            Target::Varying(slots) => varying_spot(slots, current, (lane, size, base)),
            Target::Offset(offset) => {
                let Some((memory, start)) = self.address(offset, current, size) else {
                    return Spot::Nowhere;
                };
                let base = current.instr.intrinsic().and_then(Intrinsic::data_type).or(base);
                let bytes = u64::from(if size == 1 { 4 } else { size / 8 });
                let kind = Kind::guessed(if size == 1 { Some(Base::Bool) } else { base });
                Spot::Bytes(memory, start.wrapping_add(lane as u64 * bytes), kind)
            }
            Target::Image => {
                let texel =
                    Vec::from_iter(self.texel(current).iter().map(|c| (c.bits as i32).to_string()));
                let name = format_smolstr!(
                    "{}({})",
                    self.resource(current, 0, true).name,
                    texel.join(",")
                );
                let base = current.instr.intrinsic().and_then(Intrinsic::data_type).or(base);
                Spot::Place(self.interface.places.named(
                    Area::Memory,
                    Name::new(name, lane),
                    Kind::guessed(base),
                ))
            }
            &Target::Preamble(base_index) => {
                let address = Address::Preamble { base: base_index, lane: lane as u8 };
                let is_pushed = current.instr.def.is_some() && !self.cells.contains_key(&address);
                if !is_pushed || self.program.stores_preamble(base_index) {
                    return Spot::Own(address, None);
                }
                // The driver puts values of its own into the same storage.
                let kind = Kind { size: size.max(32), ..Kind::guessed(base) };
                let name = Name::new(format_smolstr!("preamble+{base_index}"), lane);
                Spot::Place(self.interface.places.named(Area::Uniform, name, kind))
            }
        }
    }

    /// The coordinates of an image access that its dimension uses.
    fn texel(&self, current: &Current) -> Lanes {
        let text = |key| current.instr.intrinsic().and_then(|intrinsic| intrinsic.text(key));
        let dim =
            text(Key::ImageDim).and_then(crate::ir::Dim::known).unwrap_or(crate::ir::Dim::Two);
        let count = (dim.coordinates() + usize::from(text(Key::ImageArray) == Some("true"))).min(3);
        let sample = (dim == crate::ir::Dim::Multisample).then(|| current.scalar(2));
        let coordinates =
            (0..count).map(|lane| current.lane(1, lane).resized(Base::Int, current.size(1), 32));
        coordinates.chain(sample).collect()
    }

    /// The memory and the byte at which an access starts, unless it breaks a promise of its own.
    fn address(&mut self, access: &Offset, current: &Current, size: u8) -> Option<(Memory, u64)> {
        let intrinsic = current.instr.intrinsic()?;
        let offset = access.offset.map_or(0, |source| current.scalar(source).bits);
        let scale = if access.scale == 0 { self.interface.unit as u64 * 4 } else { access.scale };
        let bytes =
            offset.wrapping_add(access.base as u64).wrapping_mul(scale).wrapping_add(access.bytes)
                & mask(32);
        let buffer = access.buffer.and_then(|source| current.operands.get(source));
        let buffer =
            buffer.map_or(0, |b| b.lanes.iter().rev().fold(0, |high: u64, s| high << 32 ^ s.bits));
        let memory = match access.memory {
            Memory::Outside(Space::Global) => {
                return Some((access.memory, buffer.wrapping_add(bytes)));
            }
            Memory::Ubo => Memory::Outside(self.program.ubo(buffer)),
            Memory::Ssbo => Memory::Outside(Space::Ssbo(buffer)),
            other => other,
        };
        let number = |key| intrinsic.number(key).map(|number| number as u64 & mask(32));
        let range = number(Key::Range).filter(|&range| range != 0 && range != mask(32));
        let start = if access.memory == Memory::Ubo { number(Key::RangeBase) } else { None };
        let alignment = number(Key::AlignMul).filter(|&multiple| multiple > 0);
        let is_kept = range.is_none_or(|range| offset.wrapping_sub(start.unwrap_or(0)) < range)
            && alignment.is_none_or(|multiple| Some(bytes % multiple) == number(Key::AlignOffset))
            && bytes.is_multiple_of(u64::from(size / 8).clamp(1, 4));
        // Only a promise that a snapshot before the pass makes can rule out an input.
        if !is_kept && self.is_reference || bytes >= MAX_OFFSET {
            return None;
        }
        Some((memory, bytes))
    }

    pub(super) fn input(&mut self, place: PlaceId) -> Scalar {
        let (generator, places) = (self.generator, &self.interface.places);
        *self
            .outcome
            .reads
            .entry(place)
            .or_insert_with(|| generator.value(places, place, self.trial))
    }

    fn place_address(&self, invocation: &Invocation, place: PlaceId) -> Address {
        let is_own =
            self.interface.places[place].area == Area::Output && !self.group.shares_outputs;
        Address::Place { owner: if is_own { invocation.index as u32 } else { 0 }, place }
    }

    /// A fragment's float input slopes across the quad, at a rate that its value decides.
    fn place_value(
        &mut self,
        invocation: &Invocation,
        place: PlaceId,
        point: Option<[Scalar; 2]>,
    ) -> Scalar {
        let (area, kind) = (self.interface.places[place].area, self.interface.places[place].kind);
        let written = self.cells.get(&self.place_address(invocation, place)).copied();
        let value = written.unwrap_or_else(|| {
            if area == Area::Output { self.garbage(kind.size) } else { self.input(place) }
        });
        let slopes =
            area == Area::Input && kind.base == Base::Float && kind.size == 32 && !kind.guessed;
        let Some(point) = point.filter(|point| slopes && point.iter().any(|axis| axis.bits != 0))
        else {
            return value;
        };
        let (mut moved, mut error) = (to_float(value.bits, 32), 0.0);
        for (axis, distance) in point.into_iter().enumerate() {
            let slope = (hash((value.bits, axis)) % 8) as f64 / 16.0 - 0.1875;
            moved += slope * to_float(distance.bits, 32);
            error += f64::from(distance.error);
        }
        Scalar {
            undefined: point[0].undefined | point[1].undefined,
            ..Scalar::rounded(moved, 32, error)
        }
    }

    /// The words that a spot starts in and goes on to.
    fn word(&mut self, invocation: &Invocation, spot: &Spot, index: u64, size: u8) -> Option<Word> {
        // Of a double, the upper word reads as a float of a size that does no harm.
        let half = |kind: Kind| match (size, index, kind.base) {
            (64, 0, Base::Float) | (64, 1, Base::Int) => Kind::guessed(Some(Base::Uint)),
            _ => Kind { guessed: kind.guessed || size == 64, ..kind },
        };
        Some(match *spot {
            Spot::Varying(varying, kind) => Word::Outside(
                self.interface
                    .varying(Varying { word: varying.word + index, ..varying }, half(kind)),
            ),
            Spot::Bytes(Memory::Outside(space), byte, kind) => {
                Word::Outside(self.interface.word(space, byte / 4 + index, half(kind)))
            }
            Spot::Bytes(memory, byte, _) => {
                let owner = if memory == Memory::Scratch { invocation.index as u32 } else { 0 };
                Word::Own(Address::Word { memory, owner, word: byte / 4 + index })
            }
            _ => return None,
        })
    }

    fn read_word(
        &mut self,
        invocation: &Invocation,
        word: Option<Word>,
        point: Option<[Scalar; 2]>,
    ) -> Scalar {
        match word {
            Some(Word::Outside(Cell { place, shift })) => self
                .place_value(invocation, place, point)
                .part(self.interface.places[place].kind.size, shift, 32),
            Some(Word::Own(address)) if let Some(&scalar) = self.cells.get(&address) => scalar,
            _ => self.garbage(32),
        }
    }

    fn write_word(&mut self, invocation: &Invocation, word: Option<Word>, value: Scalar) {
        match word {
            Some(Word::Outside(Cell { place, shift })) => {
                let whole = self.interface.places[place].kind.size;
                let old =
                    if whole > 32 { self.place_value(invocation, place, None) } else { value };
                self.cells.insert(
                    self.place_address(invocation, place),
                    old.with_part(whole, shift, 32, value),
                );
            }
            Some(Word::Own(address)) => drop(self.cells.insert(address, value)),
            None => {}
        }
    }

    pub(super) fn read(
        &mut self,
        invocation: &Invocation,
        spot: &Spot,
        size: u8,
        point: Option<[Scalar; 2]>,
    ) -> Scalar {
        match *spot {
            Spot::Nowhere => self.garbage(size),
            Spot::Own(address, initial) => {
                let found = self.cells.get(&address).copied().or(initial);
                found.map_or_else(|| self.garbage(size), |found| found.cut_to(size))
            }
            Spot::Place(place) => {
                let kind = self.interface.places[place].kind;
                self.place_value(invocation, place, point).resized(kind.base, kind.size, size)
            }
            Spot::System(ref name, lane) => self.system_value(invocation, name, lane, size, None),
            Spot::Varying(_, kind) | Spot::Bytes(.., kind) => {
                let first = self.word(invocation, spot, 0, size);
                let low = self.read_word(invocation, first, point);
                match (spot, size) {
                    (_, 64) => {
                        let second = self.word(invocation, spot, 1, size);
                        let high = self.read_word(invocation, second, point);
                        let joined =
                            Scalar::ZERO.with_part(64, 0, 32, low).with_part(64, 32, 32, high);
                        Scalar { input: high.input.filter(|_| high.input == low.input), ..joined }
                    }
                    (&Spot::Bytes(_, byte, _), 8 | 16) => low.part(32, (byte % 4 * 8) as u8, size),
                    _ => low.resized(kind.base, 32, size),
                }
            }
        }
    }

    /// Also adds the value to the instruction's results, which is how an observer sees a store.
    pub(super) fn write(
        &mut self,
        invocation: &Invocation,
        spot: &Spot,
        size: u8,
        value: Scalar,
        current: &mut Current,
    ) {
        let stamp = u8::try_from(current.results.len()).map(|lane| (self.outcome.steps + 1, lane));
        current.results.extend(stamp.is_ok().then_some(value));
        let value = Scalar { made: stamp.unwrap_or(value.made), ..value };
        match *spot {
            Spot::Nowhere | Spot::System(..) => {
                self.outcome.undefined.get_or_insert(current.site);
            }
            Spot::Own(address, _) => drop(self.cells.insert(address, value)),
            // A demoted pixel goes on only to help its neighbours.
            Spot::Place(_) | Spot::Bytes(Memory::Outside(_), ..) if invocation.discarded => {}
            Spot::Place(place) => {
                let kind = self.interface.places[place].kind;
                self.cells.insert(
                    self.place_address(invocation, place),
                    value.resized(kind.base, size, kind.size),
                );
            }
            Spot::Varying(_, kind) | Spot::Bytes(.., kind) => {
                let first = self.word(invocation, spot, 0, size);
                let low = match (spot, size) {
                    (_, 64) => value.part(64, 0, 32),
                    (&Spot::Bytes(_, byte, _), 8 | 16) => self
                        .read_word(invocation, first, None)
                        .with_part(32, (byte % 4 * 8) as u8, size, value),
                    _ => value.resized(kind.base, size, 32),
                };
                self.write_word(invocation, first, low);
                if size == 64 {
                    let second = self.word(invocation, spot, 1, size);
                    self.write_word(invocation, second, value.part(64, 32, 32));
                }
            }
        }
    }
}

fn varying_spot(
    slots: &Slots,
    current: &Current,
    (lane, size, base): (usize, u8, Option<Base>),
) -> Spot {
    let offset = current.scalar(current.operands.len().saturating_sub(1)).bits;
    let vertex = slots.vertex.map(|source| current.scalar(source).bits);
    if offset >= slots.count.min(128) || vertex.is_some_and(|vertex| vertex >= 1024) {
        return Spot::Nowhere;
    }
    let word = slots.word + offset * 4 + lane as u64 * if size == 64 { 2 } else { 1 };
    let varying = Varying {
        output: slots.output,
        vertex: vertex.map(|v| v as u32),
        word,
        variant: slots.variant,
    };
    Spot::Varying(varying, Kind::declared(slots.base.or(base).unwrap_or(Base::Float), 32))
}

fn apply(op: AluOp, operands: &[Scalar], size: u8) -> Scalar {
    let operands: Vec<_> = operands.chunks(1).map(|lanes| Operand { lanes, size }).collect();
    let mut results = Lanes::new();
    compute((op, AluFlags::empty()), Shape::new(size, 1), &operands, &mut results);
    results.first().copied().unwrap_or(Scalar::ZERO.as_unstable())
}

/// Applies the float modifiers that a register access can carry.
fn modified(intrinsic: Option<&Intrinsic>, value: Scalar, size: u8) -> Scalar {
    let modifiers = [
        (Key::LegacyFabs, AluOp::Fabs),
        (Key::LegacyFneg, AluOp::Fneg),
        (Key::LegacyFsat, AluOp::Fsat),
    ];
    let present =
        modifiers.into_iter().filter(|(key, _)| intrinsic.and_then(|i| i.number(*key)) == Some(1));
    present.fold(value, |value, (_, op)| Scalar { made: value.made, ..apply(op, &[value], size) })
}

fn combine(op: Atomic, old: Scalar, [data, second]: [Scalar; 2], size: u8) -> Scalar {
    match op {
        Atomic::Alu(op) => apply(op, &[old, data], size),
        Atomic::Exchange => data,
        Atomic::CompareExchange => {
            if old.bits == data.bits { second } else { old }.depending_on(old).depending_on(data)
        }
        Atomic::Count { by, .. } => {
            apply(AluOp::Iadd, &[old, Scalar::new(by as u64 & mask(size))], size)
        }
    }
}
