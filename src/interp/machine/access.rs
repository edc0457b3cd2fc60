//! Loads, stores and atomics: from an address and a size to the places that hold the data.

use super::Machine;
use super::fragment::{Point, interpolated};
use crate::interp::decode::{Access, AccessKind, AccessTarget, Atomic, Operation};
use crate::interp::setup::VaryingWord;
use crate::interp::state::{ALL_BYTES, Address, AddressForm, Cell, Lane, NO_BYTES};
use crate::interp::values::{Marks, Purpose, Scalar, ValueType, apply, join_words, word_type};
use crate::interp::world::{Area, Object, PlaceId, PlaceInfo, PlaceKey};
use crate::ir::{AluOp, Base, Intrinsic, IntrinsicOp, Key, Stage, mask};

impl Machine<'_> {
    pub(super) fn access(&mut self, operation: &Operation, access: &Access, active: &[Lane]) {
        let data = match access.kind {
            AccessKind::Store { data, .. } => &operation.operands[data],
            _ => &operation.results,
        };
        let size = self.program.size(data[0]);
        let mut addresses = self.addresses(operation, access, size, active);
        self.apply_address_cut(active, &mut addresses);
        let intrinsic = self.program.instr(operation).intrinsic();
        let modifiers = match (&access.target, intrinsic) {
            (AccessTarget::Register { .. }, Some(intrinsic)) => modifiers(intrinsic),
            _ => Vec::new(),
        };
        let modified = |value| modifiers.iter().fold(value, |value, &op| apply(op, &[value], size));
        let is_deltas = intrinsic.is_some_and(|i| i.op == IntrinsicOp::LoadFsInputInterpDeltas);
        self.state.storage.is_reorderable = access.is_reorderable;
        let mut point_source = self.point_source(operation, access);
        for (position, (&lane, &(address, taint))) in active.iter().zip(&addresses).enumerate() {
            if access.kind != AccessKind::Load {
                self.note_control_dependence(lane, taint);
            }
            // Neighbouring invocations of a trial read the same from memory that nothing can write.
            let repeats_previous = position > 0
                && addresses[position - 1] == (address, taint)
                && self.trial(active[position - 1]) == self.trial(lane)
                && matches!(address.form, AddressForm::Bytes | AddressForm::Components)
                && (access.is_reorderable
                    || self.world.objects[address.object].area == Area::Uniform);
            let point = if self.is_fragment_input(address) {
                self.point(operation, &mut point_source, address, lane)
            } else {
                None
            };
            for (component, &register) in (0..).zip(data) {
                match access.kind {
                    AccessKind::Store { mask, .. } => {
                        if mask >> component & 1 == 1 {
                            let value = modified(self.get(register, lane));
                            self.store(lane, address, component, size, value);
                        }
                    }
                    AccessKind::Load => {
                        if !self.is_wanted(register) && address.form != AddressForm::Slots {
                            continue;
                        }
                        let value = if repeats_previous {
                            self.get(register, active[position - 1])
                        } else if is_deltas {
                            self.plane_term(lane, address, component).depending_on(taint)
                        } else {
                            let purpose = self.program.registers[register].purpose;
                            let loaded = self.load(lane, address, component, size, purpose, point);
                            modified(loaded).depending_on(taint)
                        };
                        self.set(register, lane, value);
                    }
                    AccessKind::Atomic { data, op } => {
                        let operand = |source: usize| {
                            let operand = operation.operands.get(source);
                            let register =
                                operand.and_then(|operand| operand.get(component as usize));
                            register.map_or(Scalar::ZERO, |&register| self.get(register, lane))
                        };
                        let operands = [operand(data), operand(data + 1)];
                        let value = self.atomic(lane, address, component, size, op, operands);
                        self.set(register, lane, value);
                    }
                }
            }
        }
        self.state.storage.is_reorderable = false;
    }

    #[inline]
    fn is_fragment_input(&self, address: Address) -> bool {
        self.binding.stage == Stage::Fragment
            && address.form != AddressForm::Invalid
            && self.world.objects.get(address.object).is_some_and(|info| info.area == Area::Input)
    }

    fn atomic(
        &mut self,
        lane: Lane,
        address: Address,
        component: u64,
        size: u8,
        op: Atomic,
        [data, second]: [Scalar; 2],
    ) -> Scalar {
        let purpose = match op {
            Atomic::Alu(op) => Purpose::of(op.info().map(|info| info.output.base)),
            _ => Purpose::Unsigned,
        };
        self.state.storage.begin_atomic(op);
        let old = self.load(lane, address, component, size, purpose, None);
        let new = match op {
            Atomic::Alu(op) => apply(op, &[old, data], size),
            Atomic::Exchange => data,
            Atomic::CompareExchange => {
                let chosen = if old.bits == data.bits { second } else { old };
                chosen.depending_on(old).depending_on(data)
            }
            Atomic::Count { by, .. } => {
                apply(AluOp::Iadd, &[old, Scalar::new(by as u64 & mask(size))], size)
            }
        };
        let only_reads = op == Atomic::Count { by: 0, gives_new: false };
        if !only_reads {
            self.store(lane, address, component, size, new);
        }
        let result = if matches!(op, Atomic::Count { gives_new: true, .. }) { new } else { old };
        let is_ordered = self.state.storage.end_atomic();
        if self.invocation(lane).is_discarded {
            result.as_undefined()
        } else if is_ordered {
            result
        } else {
            result.as_unstable()
        }
    }

    pub(super) fn load(
        &mut self,
        lane: Lane,
        address: Address,
        component: u64,
        size: u8,
        purpose: Purpose,
        point: Option<Point>,
    ) -> Scalar {
        match address.form {
            AddressForm::Invalid => self.undefined_value(lane, size),
            AddressForm::Clipped => Scalar::ZERO,
            AddressForm::System => {
                let Object::System(_, value) = self.world.objects[address.object].object else {
                    return Scalar::ZERO;
                };
                self.system_value(lane, value, (address.index + component) as usize, size, purpose)
            }
            AddressForm::Components => {
                let info = &self.world.objects[address.object];
                if component >= info.channels.into() && matches!(info.object, Object::Texels(_)) {
                    // A channel that the image's format lacks reads as 0, or as 1 if it is alpha.
                    return match (component, address.base) {
                        (3, Some(Base::Float)) => Scalar::rounded(1.0, size, 0.0),
                        (3, _) => Scalar::new(1),
                        _ => Scalar::ZERO,
                    };
                } else if info.area == Area::Input && self.upstream.is_some() {
                    return self.missing_varying(lane, size);
                }
                let place = self.component_place(lane, address, component, size, purpose);
                let value = self.read(lane, place, ALL_BYTES);
                let PlaceInfo { area, kind, .. } = self.world.places[place];
                match area {
                    Area::Private | Area::Shared if value.has(Marks::POINTER) => value,
                    Area::Private | Area::Shared => value.truncated(size),
                    _ => interpolated(value, kind, point).resized(kind.base, kind.size, size),
                }
            }
            AddressForm::Slots if size == 64 => {
                let [low, high] = [0, 1].map(|half| {
                    self.load_slot(lane, address, 2 * component + half, size, purpose, None)
                });
                join_words(low, high)
            }
            AddressForm::Slots => {
                let base = address.base.unwrap_or(ValueType::guessed(purpose, size).base);
                self.load_slot(lane, address, component, size, purpose, point)
                    .resized(base, 32, size)
            }
            AddressForm::Bytes | AddressForm::BytePair(_) => {
                self.load_bytes(lane, address, component, size, purpose)
            }
        }
    }

    pub(super) fn store(
        &mut self,
        lane: Lane,
        address: Address,
        component: u64,
        size: u8,
        value: Scalar,
    ) {
        let value = self.trace_store(lane, value);
        match address.form {
            AddressForm::Clipped => {}
            AddressForm::Invalid | AddressForm::System => {
                self.note_control_dependence(lane, Scalar::ZERO.as_undefined())
            }
            AddressForm::Components => {
                let place = self.component_place(lane, address, component, size, Purpose::Unknown);
                let PlaceInfo { area, kind, .. } = self.world.places[place];
                let value = match area {
                    Area::Private | Area::Shared => value,
                    _ => value.resized(kind.base, size, kind.size),
                };
                self.write(lane, place, value, ALL_BYTES);
            }
            AddressForm::Slots if size == 64 => {
                for half in 0..2 {
                    let cell =
                        self.slot_cell(address, 2 * component + half, size, Purpose::Unknown);
                    self.write_word(lane, cell, value.part(64, 32 * half as u8, 32), ALL_BYTES);
                }
            }
            AddressForm::Slots => {
                let cell = self.slot_cell(address, component, size, Purpose::Unknown);
                let word = value.resized(address.base.unwrap_or(Base::Float), size, 32);
                self.write_word(lane, cell, word, ALL_BYTES);
            }
            AddressForm::Bytes | AddressForm::BytePair(_) => {
                self.store_bytes(lane, address, component, size, value)
            }
        }
    }

    fn component_place(
        &mut self,
        lane: Lane,
        address: Address,
        component: u64,
        size: u8,
        purpose: Purpose,
    ) -> PlaceId {
        let info = &self.world.objects[address.object];
        let kind = match (info.area, &info.object, address.base) {
            (Area::Private | Area::Shared, ..) | (.., None) => ValueType::guessed(purpose, size),
            // An image's format decides what it holds, so accesses of any size see the same.
            (_, Object::Texels(_), Some(base)) => ValueType::declared(base, size.max(32), purpose),
            (.., Some(base)) => ValueType::declared(
                base,
                info.numeric.map_or(size, |numeric| numeric.bits),
                purpose,
            ),
        };
        let location = PlaceKey::new(address.object, address.index + component);
        let place = self.world.place(location, kind);
        self.input_of_invocation(lane, place)
    }

    /// The cell of a word that is some way past an address in slots. `size` is that of the access.
    pub(super) fn slot_cell(
        &mut self,
        address: Address,
        words: u64,
        size: u8,
        purpose: Purpose,
    ) -> Cell {
        let key = PlaceKey::new(address.object, address.index + words);
        if let Some(&cell) = self.state.storage.cells_by_address.get(&key) {
            return cell;
        }
        let Object::Slots { output, variant, .. } = self.world.objects[address.object].object
        else {
            unreachable!("only slots have addresses in slots");
        };
        let (vertex, first) = address.slot_word();
        let VaryingWord { key: resolved, layout, shift } =
            self.binding.varying(self.world, output, variant, vertex, first + words);
        let kind = match (layout, address.base) {
            (Some(layout), _) => {
                ValueType::declared(layout.numeric.base, layout.numeric.bits, purpose)
            }
            (None, base) if size == 64 => {
                word_type(base.map_or(purpose, |base| Purpose::of(Some(base))), 64, words)
            }
            // Linking packs all types into floats, so the uses know better.
            (None, Some(base))
                if base != Base::Float || matches!(purpose, Purpose::Unknown | Purpose::Float) =>
            {
                ValueType::declared(base, 32, purpose)
            }
            (None, _) => ValueType::guessed(purpose, 32),
        };
        let cell = Cell { place: self.world.place(resolved, kind), shift };
        self.state.storage.cells_by_address.insert(key, cell);
        cell
    }

    pub(super) fn load_slot(
        &mut self,
        lane: Lane,
        address: Address,
        words: u64,
        size: u8,
        purpose: Purpose,
        point: Option<Point>,
    ) -> Scalar {
        if let Some(value) = self.upstream_input(lane, address, words, point) {
            return value;
        }
        let cell = self.slot_cell(address, words, size, purpose);
        let cell = Cell { place: self.input_of_invocation(lane, cell.place), ..cell };
        let kind = ValueType { size: 32, ..self.world.places[cell.place].kind };
        interpolated(self.read_word(lane, cell, ALL_BYTES), kind, point)
    }

    #[inline]
    pub(super) fn read_word(
        &mut self,
        lane: Lane,
        Cell { place, shift }: Cell,
        bytes: u8,
    ) -> Scalar {
        let value = self.read(lane, place, bytes);
        let kind = self.world.places[place].kind;
        if kind.size < 32 {
            value.resized(kind.base, kind.size, 32)
        } else {
            value.part(kind.size, shift, 32)
        }
    }

    pub(super) fn write_word(
        &mut self,
        lane: Lane,
        Cell { place, shift }: Cell,
        word: Scalar,
        bytes: u8,
    ) {
        let kind = self.world.places[place].kind;
        let value = match kind.size {
            // The other half is on its way, and until then must not make this one undefined.
            64 => {
                let old = self.read(lane, place, NO_BYTES);
                let old = if old.is_defined() { old } else { Scalar::new(old.bits) };
                old.with_part(64, shift, 32, word)
            }
            size => word.resized(kind.base, 32, size),
        };
        self.write(lane, place, value, bytes);
    }
}

/// The float modifiers that a register access can carry.
fn modifiers(intrinsic: &Intrinsic) -> Vec<AluOp> {
    let all = [
        (Key::LegacyFabs, AluOp::Fabs),
        (Key::LegacyFneg, AluOp::Fneg),
        (Key::LegacyFsat, AluOp::Fsat),
    ];
    all.into_iter().filter(|(key, _)| intrinsic.number(*key) == Some(1)).map(|(_, op)| op).collect()
}
