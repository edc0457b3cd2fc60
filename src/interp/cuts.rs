//! Cut points at run time: the earlier snapshot records, and the later one plays back.
//!
//! `pairing` decides where they are.

use super::addresses::{Address, Form};
use super::machine::Machine;
use super::program::{OperationId, Register};
use super::registers::Lane;
use super::scalar::{Marks, Scalar};
use super::world::{Descriptor, Object, ObjectId, PlaceId, Root, World};
use crate::print::Side;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// What one operation does for a cut. Tapes are numbered, and both sides use the same one.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(super) enum Hook {
    /// The register's value goes onto the tape, or comes off it.
    Value(Register, usize),
    /// The earlier snapshot takes the constant that the later one has in its place.
    Constant(Register, u64),
    /// The same for the address or the resources of an access.
    Target(usize),
}

#[derive(Clone, Copy)]
enum Entry {
    Value(Scalar),
    Address(Address, Scalar),
    Resource(Option<PlaceId>, Scalar),
}

#[derive(Default)]
pub(super) struct Cuts {
    pub hooks: [FxHashMap<OperationId, SmallVec<[Hook; 2]>>; 2],
    /// What has been recorded, and how much of that has been played, by tape and lane.
    tapes: FxHashMap<(usize, Lane), (Vec<Entry>, usize)>,
    /// What each address of the later snapshot has stood for first, by trial.
    meanings: FxHashMap<(usize, Address), Address>,
    /// The access in hand goes where the earlier snapshot's went.
    pub is_redirected: bool,
}

impl Cuts {
    pub fn erase(&mut self) {
        self.tapes.clear();
        self.meanings.clear();
    }

    /// A value that was computed once can be asked for again, when it has been moved out of a loop.
    fn exchange(&mut self, side: Side, tape: usize, lane: Lane, own: Entry) -> Option<Entry> {
        let (entries, played) = self.tapes.entry((tape, lane)).or_default();
        if side == Side::Before {
            entries.push(own);
            return Some(own);
        }
        *played += 1;
        entries.get(*played - 1).or(entries.last()).copied()
    }
}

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
                        let own = Entry::Value(paired(self.get(register, lane)));
                        if let Some(Entry::Value(value)) =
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
            let own = Entry::Address(*address, paired(*doubts));
            let Some(Entry::Address(mut earlier, earlier_doubts)) =
                self.cuts.exchange(self.side, tape, lane, own)
            else {
                *doubts = *doubts | Marks::UNPAIRED;
                continue;
            };
            let is_known = |address: Address, doubts: Scalar| {
                address.form != Form::Nowhere
                    && address.form != Form::Checked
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
            let own = Entry::Resource(*resource, paired(*doubts));
            if let Some(Entry::Resource(earlier, earlier_doubts)) =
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
