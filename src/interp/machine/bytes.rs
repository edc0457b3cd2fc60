//! Accesses by byte offset. A buffer's places are words, so a component can lie across several.

use super::Machine;
use crate::interp::state::{Address, AddressForm, Cell, Lane, NO_BYTES};
use crate::interp::values::{Marks, Purpose, Scalar, ValueType, join_words, word_type};
use crate::interp::world::{Area, Buffer, Memory, Object, PlaceKey};
use crate::ir::{Base, mask};

impl Machine<'_> {
    /// The cell of a word of a buffer.
    #[inline]
    fn word_cell(&mut self, address: Address, word: u64, kind: ValueType) -> Cell {
        let location = PlaceKey::new(address.object, word);
        let object = &self.world.objects[address.object].object;
        if !matches!(object, Object::Buffer(_, Buffer::Sole(Memory::Uniforms))) {
            return Cell { place: self.world.place(location, kind), shift: 0 };
        } else if let Some(&cell) = self.state.storage.cells_by_address.get(&location) {
            return cell;
        }
        let cell = match self.binding.uniform(word) {
            Some(layout) => {
                let position = layout.component(None, word);
                let object = self.binding.variable(self.world, &layout.variable);
                let kind =
                    ValueType::declared(layout.numeric.base, layout.numeric.bits, kind.purpose);
                let place = self.world.place(PlaceKey::new(object, position.index()), kind);
                Cell { place, shift: position.shift }
            }
            None => Cell { place: self.world.place(location, kind), shift: 0 },
        };
        self.state.storage.cells_by_address.insert(location, cell);
        cell
    }

    pub(super) fn load_bytes(
        &mut self,
        lane: Lane,
        address: Address,
        component: u64,
        size: u8,
        purpose: Purpose,
    ) -> Scalar {
        let purpose = match address.base {
            _ if size == 1 => Purpose::Bool,
            Some(base) if purpose == Purpose::Unknown => Purpose::of(Some(base)),
            _ => purpose,
        };
        // A boolean takes a word in memory.
        let whole = if size == 1 { 32 } else { size };
        let mut value = Scalar::ZERO;
        for piece in pieces(address, component, whole) {
            let kind = word_type(purpose, whole, u64::from(piece.within / 32));
            let cell = self.word_cell(address, piece.word, kind);
            let word = self.read_word(lane, cell, piece.bytes());
            let part = word.part(32, piece.shift, piece.size);
            value = if whole == 64 && piece.within == 32 && piece.size == 32 {
                join_words(value, part)
            } else {
                value.with_part(whole, piece.within, piece.size, part)
            };
        }
        if size == 1 { value.resized(Base::Bool, 32, 1) } else { value }
    }

    pub(super) fn store_bytes(
        &mut self,
        lane: Lane,
        address: Address,
        component: u64,
        size: u8,
        value: Scalar,
    ) {
        let (whole, value) =
            if size == 1 { (32, value.resized(Base::Bool, 1, 32)) } else { (size, value) };
        let purpose = if value.has(Marks::FLOAT) { Purpose::Float } else { Purpose::Unsigned };
        for piece in pieces(address, component, whole) {
            let kind = word_type(purpose, whole, u64::from(piece.within / 32));
            let cell = self.word_cell(address, piece.word, kind);
            let mut word = value.part(whole, piece.within, piece.size);
            if piece.size < 32 {
                // The bytes that scratch memory has never held must not spoil those that it has.
                let old = self.read_word(lane, cell, NO_BYTES);
                let is_unwritten =
                    !old.is_defined() && self.world.places[cell.place].area == Area::Private;
                let old = if is_unwritten { Scalar::ZERO } else { old };
                word = old.with_part(32, piece.shift, piece.size, word);
            }
            self.write_word(lane, cell, word, piece.bytes());
        }
    }
}

/// The part of one component that lies in one word.
struct WordPart {
    word: u64,
    /// The bit of the word at which the piece starts.
    shift: u8,
    /// The bit of the component at which the piece starts.
    within: u8,
    /// In bits.
    size: u8,
}

impl WordPart {
    /// A bit for each byte of the word that it covers.
    fn bytes(&self) -> u8 {
        (mask(self.size / 8) as u8) << (self.shift / 8)
    }
}

#[inline]
fn pieces(address: Address, component: u64, size: u8) -> impl Iterator<Item = WordPart> {
    let stride = if let AddressForm::BytePair(distance) = address.form {
        i64::from(distance) as u64
    } else {
        u64::from(size / 8)
    };
    let start = address.index.wrapping_add(component.wrapping_mul(stride));
    let mut within = 0;
    // An offset into a buffer wraps at 32 bits.
    let address_mask = if address.index >> 32 == 0 { mask(32) } else { u64::MAX };
    std::iter::from_fn(move || {
        let byte = start.wrapping_add(u64::from(within / 8)) & address_mask;
        let shift = (byte % 4 * 8) as u8;
        let piece =
            WordPart { word: byte / 4, shift, within, size: (size - within).min(32 - shift) };
        within += piece.size;
        (piece.size > 0).then_some(piece)
    })
}
