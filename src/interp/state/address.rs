//! Where an access goes, once its operands are known.

use crate::interp::world::ObjectId;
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
    /// Out of bounds, or against a promise of the access.
    Nowhere,
    /// Past a bound that the access checks: a load gives zero.
    Checked,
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
    pub fn nowhere() -> Self {
        Self { object: ObjectId::new(0), index: 0, form: AddressForm::Nowhere, base: None }
    }

    /// The vertex and the word of an address in slots.
    pub fn slot_word(self) -> (Option<u32>, u64) {
        (((self.index >> 32) as u32).checked_sub(1), self.index & mask(32))
    }
}
