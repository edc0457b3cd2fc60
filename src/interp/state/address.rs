//! Where an access goes, once its operands are known.

use crate::interp::world::{ObjectId, vertex_index, vertex_of_index};
use crate::ir::{Base, Id, mask};

/// Where the first component of an access is.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Address {
    pub object: ObjectId,
    pub index: u64,
    pub form: AddressForm,
    /// The type that a declaration or an index gives the data.
    pub base: Option<Base>,
}

/// What an address's index counts.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum AddressForm {
    /// The access is out of bounds, or breaks a promise that its indices make.
    Invalid,
    /// The access is past a bound that it checks, so a load gives zero and a store does nothing.
    Clipped,
    /// Places that each hold one component, of any size.
    Components,
    /// The components of a system value.
    System,
    /// The words of slots, with the vertex above them.
    Slots,
    Bytes,
    /// Bytes, with the second component this far from the first.
    BytePair(i32),
}

impl Address {
    pub fn invalid() -> Self {
        Self { object: ObjectId::new(0), index: 0, form: AddressForm::Invalid, base: None }
    }

    pub fn of_components(object: ObjectId, index: u64, base: Option<Base>) -> Self {
        Self { object, index, form: AddressForm::Components, base }
    }

    pub fn of_slot_word(
        object: ObjectId,
        vertex: Option<u32>,
        word: u64,
        base: Option<Base>,
    ) -> Self {
        Self { object, index: vertex_index(vertex) << 32 | word, form: AddressForm::Slots, base }
    }

    /// The vertex and the word of an address in slots.
    pub fn slot_word(self) -> (Option<u32>, u64) {
        (vertex_of_index(self.index >> 32), self.index & mask(32))
    }
}
