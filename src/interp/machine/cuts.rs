//! Cut points at run time: the earlier snapshot records, and the later one plays back.
//!
//! `compare::pairing` decides where they are.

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
                        let entry = TapeEntry::Value(paired(self.get(register, lane)));
                        if let Some(TapeEntry::Value(value)) =
                            self.cuts.exchange(self.side, tape, lane, entry)
                        {
                            // In a trace, an origin means a step of the run that it came from.
                            let is_from_other_trace =
                                self.side == Side::After && self.trace.is_some();
                            let value =
                                if is_from_other_trace { value.with_origin(None) } else { value };
                            self.set(register, lane, value);
                        }
                    }
                    Hook::Target(_) => {}
                }
            }
        }
    }

    /// Gives the later snapshot's access the address of the earlier one's. Two accesses that were
    /// different, and that the pass has given one address, are not given their old ones back.
    pub(super) fn apply_address_cut(
        &mut self,
        active: &[Lane],
        addresses: &mut [(Address, Scalar)],
    ) {
        let Some(tape) = self.target_tape() else { return };
        self.cuts.is_redirected = self.side == Side::After;
        for (&lane, (address, taint)) in active.iter().zip(addresses) {
            let entry = TapeEntry::Address(*address, paired(*taint));
            let Some(TapeEntry::Address(mut earlier, earlier_taint)) =
                self.cuts.exchange(self.side, tape, lane, entry)
            else {
                *taint = *taint | Marks::UNPAIRED;
                continue;
            };
            let is_resolved = |address: Address, taint: Scalar| {
                address.form != AddressForm::Invalid
                    && address.form != AddressForm::Clipped
                    && taint == Scalar::ZERO
            };
            // An index that is huge, or negative, wraps round into whatever lies before its array.
            let is_small = earlier.index < 1 << 24;
            if self.side == Side::After
                && is_small
                && is_resolved(*address, *taint)
                && is_resolved(earlier, earlier_taint)
            {
                let key = (self.trial(lane), Address { base: None, ..*address });
                let first = *self.cuts.meanings.entry(key).or_insert(earlier);
                if first.form == earlier.form
                    && !may_alias(self.world, first.object, earlier.object)
                {
                    earlier = first;
                }
            }
            *address = earlier;
            *taint = earlier_taint;
        }
    }

    pub(super) fn apply_resource_cut(
        &mut self,
        active: &[Lane],
        resources: &mut [(Option<PlaceId>, Scalar)],
    ) {
        let Some(tape) = self.target_tape() else { return };
        for (&lane, (resource, taint)) in active.iter().zip(resources) {
            let entry = TapeEntry::Resource(*resource, paired(*taint));
            if let Some(TapeEntry::Resource(earlier, earlier_taint)) =
                self.cuts.exchange(self.side, tape, lane, entry)
            {
                *resource = earlier;
                *taint = earlier_taint;
            }
        }
    }
}

/// Whether two objects can be views of one memory: blocks at one binding, or what addresses reach.
fn may_alias(world: &World, a: ObjectId, b: ObjectId) -> bool {
    match (&world.objects[a].object, &world.objects[b].object) {
        (Object::Typed(a, _), Object::Typed(b, _)) if a == b => false,
        (Object::Typed(Root::Cast(_, a, _), _), Object::Typed(Root::Cast(_, b, _), _)) => {
            match (Descriptor::within(a), Descriptor::within(b)) {
                (Some(a), Some(b)) => a == b,
                _ => true,
            }
        }
        _ => a != b,
    }
}
