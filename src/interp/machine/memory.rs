//! What the places hold during a batch, and which accesses to them race.
//!
//! The order in which invocations reach memory is open, unless a barrier lies between them. What
//! hangs on that order is unstable, so it counts only where the two snapshots agree anyway.

use super::Machine;
use crate::interp::decode::Atomic;
use crate::interp::drivers::Scope;
use crate::interp::state::{Lane, NOBODY, SEVERAL, Sink, Storage};
use crate::interp::values::{Marks, Scalar};
use crate::interp::world::{Area, Object, ObjectId, PlaceId, PlaceKey, Root};
use crate::ir::{FunctionId, Id, Stage};
use crate::print::Side;

impl Machine<'_> {
    fn is_private(&self, area: Area) -> bool {
        area == Area::Private || area == Area::Output && !self.group.shares_outputs
    }

    /// `bytes` has a bit for each byte of the word that the access needs.
    #[inline]
    pub(super) fn read(&mut self, lane: Lane, id: PlaceId, bytes: u8) -> Scalar {
        let (area, trial) = (self.world.places[id].area, self.invocation(lane).trial);
        let can_race = self.group.size > 1 && !self.group.has_helpers;
        let storage = &mut self.state.storage;
        let written = if area == Area::Private || area == Area::Output && !self.group.shares_outputs
        {
            storage.columns.get(&id).and_then(|start| storage.private[start + usize::from(lane)])
        } else if storage.is_reorderable && area == Area::Memory {
            // The later snapshot may have moved such a load anywhere, so it sees no store.
            let written = storage.shared.get(&(trial, id)).and_then(|word| word.value);
            written.filter(|_| self.side == Side::Before).map(Scalar::as_undefined)
        } else if can_race && matches!(area, Area::Memory | Area::Output | Area::Shared) {
            self.read_shared(lane, id, bytes)
        } else if storage.shared.is_empty() {
            None
        } else {
            storage.shared.get(&(trial, id)).and_then(|word| word.value)
        };
        written.unwrap_or_else(|| self.initial(lane, id))
    }

    fn read_shared(&mut self, lane: Lane, id: PlaceId, bytes: u8) -> Option<Scalar> {
        let (trial, time, atomic) =
            (self.invocation(lane).trial, self.time, self.state.storage.atomic);
        let word = self.state.storage.word(trial, id);
        let is_contended = word.has_other_writer(lane, bytes);
        if let Some((op, _)) = atomic {
            let (_, first) = *word.atomic.get_or_insert((op, time));
            let (value, is_ordered) =
                (word.value, first == time && matches!(op, Atomic::Alu(_) | Atomic::Count { .. }));
            self.state.storage.atomic = Some((op, !is_contended || is_ordered));
            return value;
        }
        if bytes != 0 {
            word.reader = if [NOBODY, lane].contains(&word.reader) { lane } else { SEVERAL };
        }
        let value = word.value.filter(|_| is_contended);
        let Some(value) = value else { return word.value };
        let size = self.world.places[id].kind.size;
        let outcome = self.outcome(lane);
        outcome.has_raced = true;
        Some(if outcome.must_not_race { self.garbage(lane, size) } else { value.as_unstable() })
    }

    /// What a place holds until the shader writes it.
    fn initial(&mut self, lane: Lane, id: PlaceId) -> Scalar {
        let place = &self.world.places[id];
        let is_input = match place.area {
            Area::Private | Area::Output => false,
            // No pass takes shared memory to be undefined, but its layout may be new.
            Area::Shared => {
                !matches!(self.world.info(id).object, Object::Typed(Root::Local(..), _))
            }
            _ => true,
        };
        if !is_input {
            return place.given.unwrap_or_else(|| self.garbage(lane, place.kind.size));
        }
        let trial = self.trial(lane);
        let value = self.generator.value(self.world, id, &self.trials[trial]);
        let is_free = self.trace.is_none() && self.world.is_free(id);
        let reads = &mut self.outcomes[trial].reads;
        if reads.last() != Some(&id) {
            reads.push(id);
        }
        value.with_origin(is_free.then_some(id.index())) | self.reach(place.location.object)
    }

    /// Notes that the snapshot has reached an object, and gives the mark of what it reads there.
    #[inline]
    pub(super) fn reach(&mut self, object: ObjectId) -> Marks {
        if self.cuts.is_redirected {
            return Marks::empty();
        }
        let info = &mut self.world.objects[object];
        info.is_known[self.side as usize] = true;
        let is_unpaired = match self.side {
            Side::After => !info.is_known[Side::Before as usize] && info.area != Area::Shared,
            // A driver can know a system value, and a linker an input. A resource is just lost.
            Side::Before => {
                let can_be_replaced = info.area == Area::System
                    || info.area == Area::Input && self.setup.inputs_may_move;
                self.is_warm && can_be_replaced && !info.is_known[Side::After as usize]
            }
        };
        let is_designed = match (self.setup.scope, info.area) {
            (Some(Scope::SystemValues), Area::System) | (Some(Scope::Inputs), Area::Input) => {
                self.side == Side::Before
            }
            (Some(Scope::Bindings), Area::Uniform | Area::Memory) => self.side == Side::After,
            _ => false,
        };
        if !is_unpaired && !is_designed {
            return Marks::empty();
        }
        self.state.coverage[self.operation].is_unpaired = true;
        self.state.unpaired.insert(object);
        Marks::UNPAIRED
    }

    /// A vertex's attribute is another input in each invocation.
    #[inline]
    pub(super) fn own_input(&mut self, lane: Lane, id: PlaceId) -> PlaceId {
        let (place, invocation) = (&self.world.places[id], self.invocation(lane).number);
        if invocation == 0 || place.area != Area::Input || self.binding.stage != Stage::Vertex {
            return id;
        }
        let alias = place.alias;
        let own = self.world.place(PlaceKey { invocation, ..place.location }, place.kind);
        alias.into_iter().for_each(|alias| self.world.alias(own, alias));
        own
    }

    pub(super) fn write(&mut self, lane: Lane, id: PlaceId, value: Scalar, bytes: u8) {
        let (area, object) = (self.world.places[id].area, self.world.places[id].location.object);
        if matches!(area, Area::Memory | Area::Output) {
            self.reach(object);
        }
        if self.is_private(area) {
            let Storage { columns, private, lanes, .. } = &mut self.state.storage;
            let start = *columns.entry(id).or_insert_with(|| {
                private.resize(private.len() + *lanes, None);
                private.len() - *lanes
            });
            private[start + usize::from(lane)] = Some(value);
            return;
        }
        // A demoted pixel goes on only to help its neighbours.
        if area == Area::Memory && (self.invocation(lane).is_discarded || self.is_helper(lane)) {
            return;
        }
        let (trial, atomic) = (self.invocation(lane).trial, self.state.storage.atomic);
        let word = self.state.storage.word(trial, id);
        let is_contended = area != Area::Uniform && word.has_other_writer(lane, bytes);
        let commutes = matches!((atomic, word.atomic), (Some((op @ (Atomic::Alu(_) | Atomic::Count { .. }), _)), Some((first, _))) if op == first);
        let is_repeat = word.value.is_some_and(|old| old.bits == value.bits && !old.is_unstable());
        let has_raced = is_contended && !commutes || ![NOBODY, lane].contains(&word.reader);
        word.value =
            Some(if is_contended && !commutes && !is_repeat { value.as_unstable() } else { value });
        word.last_writer = lane;
        for byte in (0..4).filter(|byte| bytes >> byte & 1 == 1) {
            word.writers[byte] = if is_contended { SEVERAL } else { lane };
        }
        self.outcome(lane).has_raced |= has_raced;
    }

    /// A function's variables hold nothing when it is called.
    pub(super) fn forget_locals(&mut self, function: FunctionId, active: &[Lane]) {
        let Storage { columns, private, locals, .. } = &mut self.state.storage;
        let own =
            Vec::from_iter(locals.iter().filter(|local| local.0 == function).map(|local| local.1));
        for (&place, start) in columns.iter().filter(|_| !own.is_empty()) {
            if own.contains(&self.world.places[place].location.object) {
                active.iter().for_each(|&lane| private[start + usize::from(lane)] = None);
            }
        }
    }

    pub(super) fn collect_outputs(&mut self) {
        for (place, start) in self.state.storage.columns() {
            if self.world.places[place].area != Area::Output || self.group.emits {
                continue;
            }
            let lanes = self.lanes.iter().zip(&self.state.storage.private[start..]);
            for (invocation, held) in lanes.step_by(if self.group.has_helpers { 4 } else { 1 }) {
                if let Some(value) = held.filter(|_| !invocation.is_discarded) {
                    let sink = Sink { invocation: invocation.number, vertex: None, place };
                    self.outcomes[usize::from(invocation.trial)].outputs.insert(sink, value);
                }
            }
        }
        for (&(trial, place), word) in &self.state.storage.shared {
            let (info, own) = (self.world.info(place), &self.world.places[place]);
            let is_channel = !matches!(info.object, Object::Texels(_))
                || own.location.index % 16 < info.channels.into();
            if let Some(value) =
                word.value.filter(|_| matches!(own.area, Area::Memory | Area::Output) && is_channel)
            {
                let outcome = &mut self.outcomes[usize::from(trial)];
                outcome.outputs.insert(Sink { invocation: 0, vertex: None, place }, value);
                if self.trials.len() == 1 {
                    outcome.writers.insert(place, word.last_writer);
                }
            }
        }
        self.collect_events();
    }
}
