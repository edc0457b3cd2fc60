//! Cut points at run time: the earlier snapshot records, and the later one plays back.
//!
//! `pairing` decides where they are.

use super::Machine;
use crate::interp::state::{Address, AddressForm, Hook, Lane, TapeEntry};
use crate::interp::values::{Marks, Scalar};
use crate::interp::world::{Descriptor, Object, ObjectId, PlaceId, Root, World};
use crate::print::Side;
use smallvec::SmallVec;

fn paired(scalar: Scalar) -> Scalar {
    Scalar { marks: scalar.marks.difference(Marks::UNPAIRED), ..scalar }
}

impl Machine<'_> {
    fn hooks(&self) -> SmallVec<[Hook; 2]> {
        self.cuts.hooks[self.side as usize].get(&self.operation).cloned().unwrap_or_default()
    }

    fn target_tape(&self) -> Option<usize> {
        self.hooks()
            .into_iter()
            .find_map(|hook| if let Hook::Target(tape) = hook { Some(tape) } else { None })
    }

    #[inline]
    pub(super) fn apply_value_cuts(&mut self, active: &[Lane]) {
        self.cuts.is_redirected = false;
        if self.cuts.hooks[self.side as usize].is_empty() {
            return;
        }
        for hook in self.hooks() {
            for &lane in active {
                match hook {
                    Hook::Constant(register, bits) => self.set(register, lane, Scalar::new(bits)),
                    Hook::Value(register, tape) => {
                        let own = TapeEntry::Value(paired(self.get(register, lane)));
                        if let Some(TapeEntry::Value(value)) =
                            self.cuts.exchange(self.side, tape, lane, own)
                        {
                            // In a trace, an origin means a step of the run that it came from.
                            let is_foreign = self.side == Side::After && self.trace.is_some();
                            self.set(
                                register,
                                lane,
                                if is_foreign { value.with_origin(None) } else { value },
                            );
                        }
                    }
                    Hook::Target(_) => {}
                }
            }
        }
    }

    /// Two accesses that were different, and now have one address, are not given their old ones back.
    pub(super) fn apply_address_cut(
        &mut self,
        active: &[Lane],
        addresses: &mut [(Address, Scalar)],
    ) {
        let Some(tape) = self.target_tape() else { return };
        self.cuts.is_redirected = self.side == Side::After;
        for (&lane, (address, doubts)) in active.iter().zip(addresses) {
            let own = TapeEntry::Address(*address, paired(*doubts));
            let Some(TapeEntry::Address(mut earlier, earlier_doubts)) =
                self.cuts.exchange(self.side, tape, lane, own)
            else {
                *doubts = *doubts | Marks::UNPAIRED;
                continue;
            };
            let is_known = |address: Address, doubts: Scalar| {
                address.form != AddressForm::Nowhere
                    && address.form != AddressForm::Checked
                    && doubts == Scalar::ZERO
            };
            // An index that is huge, or negative, wraps round into whatever lies before its array.
            let is_small = earlier.index < 1 << 24;
            if self.side == Side::After
                && is_small
                && is_known(*address, *doubts)
                && is_known(earlier, earlier_doubts)
            {
                let key = (self.trial(lane), Address { base: None, ..*address });
                let first = *self.cuts.meanings.entry(key).or_insert(earlier);
                if first.form == earlier.form
                    && !may_alias(self.world, first.object, earlier.object)
                {
                    earlier = first;
                }
            }
            (*address, *doubts) = (earlier, earlier_doubts);
        }
    }

    pub(super) fn apply_resource_cut(
        &mut self,
        active: &[Lane],
        resources: &mut [(Option<PlaceId>, Scalar)],
    ) {
        let Some(tape) = self.target_tape() else { return };
        for (&lane, (resource, doubts)) in active.iter().zip(resources) {
            let own = TapeEntry::Resource(*resource, paired(*doubts));
            if let Some(TapeEntry::Resource(earlier, earlier_doubts)) =
                self.cuts.exchange(self.side, tape, lane, own)
            {
                (*resource, *doubts) = (earlier, earlier_doubts);
            }
        }
    }
}

/// Whether two objects can be views of one memory: blocks at one binding, or what addresses reach.
fn may_alias(world: &World, a: ObjectId, b: ObjectId) -> bool {
    match (&world.objects[a].object, &world.objects[b].object) {
        (Object::Typed(a, _), Object::Typed(b, _)) if a == b => false,
        (Object::Typed(Root::Cast(_, a, _), _), Object::Typed(Root::Cast(_, b, _), _)) => {
            Descriptor::within(a).zip(Descriptor::within(b)).is_none_or(|(a, b)| a == b)
        }
        _ => a != b,
    }
}
