//! Reads and writes places, and finds which accesses to them race.
//!
//! The order in which invocations reach memory is open, unless a barrier lies between them. What
//! depends on that order is unstable, so it counts only where the two snapshots agree anyway.

use super::Machine;
use crate::interp::drivers::Scope;
use crate::interp::state::{Lane, NO_BYTES, NO_LANE, SEVERAL_LANES, Sink, Storage};
use crate::interp::values::{Marks, Scalar};
use crate::interp::world::{
    AFTER, Area, BEFORE, Object, ObjectId, PlaceId, PlaceInfo, PlaceKey, Root, VECTOR_STRIDE,
};
use crate::ir::{FunctionId, Id, Stage};
use crate::print::Side;

impl Machine<'_> {
    /// Whether each invocation has its own copy of an area's places.
    #[inline]
    fn is_private(&self, area: Area) -> bool {
        area == Area::Private || area == Area::Output && !self.group.shares_outputs
    }

    /// Reads a place. `bytes` has a bit for each byte of the word that the access needs.
    #[inline]
    pub(super) fn read(&mut self, lane: Lane, id: PlaceId, bytes: u8) -> Scalar {
        let area = self.world.places[id].area;
        let trial = self.invocation(lane).trial;
        let can_race = self.group.size > 1 && !self.group.has_helpers;
        let storage = &self.state.storage;
        let written = if self.is_private(area) {
            storage.columns.get(&id).and_then(|start| storage.private[start + usize::from(lane)])
        } else if storage.is_reorderable && area == Area::Memory {
            // The later snapshot may have moved such a load anywhere, so it sees no store.
            match self.side {
                Side::Before => storage.shared_value(trial, id).map(Scalar::as_undefined),
                Side::After => None,
            }
        } else if can_race && matches!(area, Area::Memory | Area::Output | Area::Shared) {
            self.read_shared(lane, id, bytes)
        } else if storage.shared.is_empty() {
            None
        } else {
            storage.shared_value(trial, id)
        };
        written.unwrap_or_else(|| self.initial(lane, id))
    }

    fn read_shared(&mut self, lane: Lane, id: PlaceId, bytes: u8) -> Option<Scalar> {
        let trial = self.invocation(lane).trial;
        let atomic = self.state.storage.atomic;
        let word = self.state.storage.word(trial, id);
        let is_contended = word.has_other_writer(lane, bytes);
        if let Some(op) = atomic {
            let (_, first_time) = *word.atomic.get_or_insert((op, self.time));
            let value = word.value;
            // The lanes of one instruction take their turns in order.
            let is_ordered = first_time == self.time && op.commutes();
            self.state.storage.is_atomic_racy = is_contended && !is_ordered;
            return value;
        }
        if bytes != NO_BYTES {
            word.reader = if [NO_LANE, lane].contains(&word.reader) { lane } else { SEVERAL_LANES };
        }
        let value = word.value?;
        if !is_contended {
            return Some(value);
        }
        let size = self.world.places[id].kind.size;
        let outcome = self.outcome(lane);
        outcome.has_raced = true;
        Some(if outcome.must_not_race {
            self.undefined_value(lane, size)
        } else {
            value.as_unstable()
        })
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
            return place.given.unwrap_or_else(|| self.undefined_value(lane, place.kind.size));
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
            Side::After => !info.is_known[BEFORE] && info.area != Area::Shared,
            // A driver can know a system value, and a linker an input. A resource is just lost.
            Side::Before => {
                let can_be_replaced = info.area == Area::System
                    || info.area == Area::Input && self.setup.inputs_may_move;
                self.is_warm && can_be_replaced && !info.is_known[AFTER]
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

    /// The place that a lane reads for an input. A vertex attribute has another in each invocation.
    #[inline]
    pub(super) fn input_of_invocation(&mut self, lane: Lane, id: PlaceId) -> PlaceId {
        let place = &self.world.places[id];
        let invocation = self.invocation(lane).number;
        if invocation == 0 || place.area != Area::Input || self.binding.stage != Stage::Vertex {
            return id;
        }
        let alias = place.alias;
        let id = self.world.place(PlaceKey { invocation, ..place.location }, place.kind);
        if let Some(alias) = alias {
            self.world.alias(id, alias);
        }
        id
    }

    pub(super) fn write(&mut self, lane: Lane, id: PlaceId, value: Scalar, bytes: u8) {
        let PlaceInfo { area, location, .. } = self.world.places[id];
        if matches!(area, Area::Memory | Area::Output) {
            self.reach(location.object);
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
        let trial = self.invocation(lane).trial;
        let atomic = self.state.storage.atomic;
        let word = self.state.storage.word(trial, id);
        let is_contended = area != Area::Uniform && word.has_other_writer(lane, bytes);
        let commutes = match (atomic, word.atomic) {
            (Some(op), Some((first, _))) => op == first && op.commutes(),
            _ => false,
        };
        let is_repeat = word.value.is_some_and(|old| old.bits == value.bits && !old.is_unstable());
        let has_raced = is_contended && !commutes || ![NO_LANE, lane].contains(&word.reader);
        let depends_on_order = is_contended && !commutes && !is_repeat;
        word.value = Some(if depends_on_order { value.as_unstable() } else { value });
        word.last_writer = lane;
        for byte in (0..4).filter(|byte| bytes >> byte & 1 == 1) {
            word.writers[byte] = if is_contended { SEVERAL_LANES } else { lane };
        }
        self.outcome(lane).has_raced |= has_raced;
    }

    /// A function's variables hold nothing when it is called.
    pub(super) fn forget_locals(&mut self, function: FunctionId, active: &[Lane]) {
        let Storage { columns, private, locals, .. } = &mut self.state.storage;
        let of_function = locals.iter().filter(|&&(owner, _)| owner == function);
        let objects = Vec::from_iter(of_function.map(|&(_, object)| object));
        if objects.is_empty() {
            return;
        }
        for (&place, start) in columns.iter() {
            if objects.contains(&self.world.places[place].location.object) {
                for &lane in active {
                    private[start + usize::from(lane)] = None;
                }
            }
        }
    }

    pub(super) fn collect_outputs(&mut self) {
        for (place, start) in self.state.storage.columns() {
            if self.world.places[place].area != Area::Output || self.group.emits {
                continue;
            }
            let lanes = self.invocations.iter().zip(&self.state.storage.private[start..]);
            for (invocation, held) in lanes.step_by(if self.group.has_helpers { 4 } else { 1 }) {
                if !invocation.is_discarded
                    && let Some(value) = *held
                {
                    let sink = Sink { invocation: invocation.number, vertex: None, place };
                    self.outcomes[usize::from(invocation.trial)].outputs.insert(sink, value);
                }
            }
        }
        for (&(trial, place), word) in &self.state.storage.shared {
            let info = self.world.info(place);
            let PlaceInfo { area, location, .. } = self.world.places[place];
            let is_missing_channel = matches!(info.object, Object::Texels(_))
                && location.index % VECTOR_STRIDE >= info.channels.into();
            if matches!(area, Area::Memory | Area::Output)
                && !is_missing_channel
                && let Some(value) = word.value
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
