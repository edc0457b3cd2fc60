//! All that a shader can read or write, which both snapshots share.
//!
//! However a snapshot spells an access, it ends at a place here. Two snapshots that reach one place
//! get one value, and their outputs are compared place by place.

mod index;
mod inputs;
mod names;
mod object;
mod site;
mod system_value;

pub(crate) use index::{
    OCCURRED, VECTOR_STRIDE, preamble_index, texel_index, vertex_index, vertex_of_index,
};
pub use inputs::{Inputs, Number};
pub(crate) use object::{
    Area, Buffer, Descriptor, Event, Memory, Object, ObjectId, PlaceId, Root, Segment, Signature,
    SlotVariant, area_of,
};
pub use site::Site;
pub(crate) use system_value::{SystemValue, is_benign_seed};

use crate::interp::values::{Initializer, Scalar, ValueType, hash};
use crate::ir::{Numeric, Table};
use crate::print::Side;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;
use std::sync::Arc;

/// The positions of a step's two snapshots in whatever has an entry for each.
pub(crate) const BEFORE: usize = Side::Before as usize;
pub(crate) const AFTER: usize = Side::After as usize;

pub(crate) struct ObjectInfo {
    pub object: Object,
    pub area: Area,
    /// A hash that is the same on every run, so that a generated value does not depend on the order
    /// of first use.
    pub hash: u64,
    /// Whether each snapshot has reached it, or could name it.
    pub is_known: [bool; 2],
    /// What the shader's author calls the variable or the block.
    pub label: Option<SmolStr>,
    pub numeric: Option<Numeric>,
    /// The object has no type, but is known to have several components.
    pub is_vector: bool,
    pub initializer: Option<Arc<Initializer>>,
    /// For an image: how many channels its format has.
    pub channels: u8,
}

/// The identity of a place.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct PlaceKey {
    pub object: ObjectId,
    pub index: u64,
    /// Some inputs have another value in each invocation. For the rest this is 0.
    pub invocation: u16,
}

#[derive(Clone, Debug)]
pub(crate) struct PlaceInfo {
    pub location: PlaceKey,
    pub area: Area,
    pub kind: ValueType,
    pub hash: u64,
    /// The value that the user or an initializer has given the place.
    pub given: Option<Scalar>,
    /// The user has given its value.
    pub is_pinned: bool,
    pub alias: Option<Alias>,
}

/// The variable's component by which one snapshot reaches a place, if the other has no such
/// variable.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Alias {
    pub object: ObjectId,
    pub index: u64,
}

#[derive(Default)]
pub(crate) struct World {
    pub objects: Table<ObjectId, ObjectInfo>,
    pub places: Table<PlaceId, PlaceInfo>,
    pub pinned: Inputs,
    object_ids: FxHashMap<Object, ObjectId>,
    place_ids: FxHashMap<PlaceKey, PlaceId>,
}

impl ObjectInfo {
    fn label_or(&self, fallback: impl FnOnce() -> String) -> String {
        self.label.as_ref().map_or_else(fallback, SmolStr::to_string)
    }

    /// The value that the initializer gives the place at an index, at a bit size.
    fn initial_value(&self, index: u64, size: u8) -> Option<Scalar> {
        let initializer = self.initializer.as_ref()?;
        let numeric = self.numeric?;
        let first = (index / VECTOR_STRIDE).wrapping_mul(numeric.rows.into());
        let value = initializer.component((first + index % VECTOR_STRIDE) as usize);
        Some(value.resized(numeric.base, numeric.bits.max(32), size))
    }
}

impl PlaceKey {
    pub fn new(object: ObjectId, index: u64) -> Self {
        Self { object, index, invocation: 0 }
    }
}

impl World {
    pub fn new(pinned: &Inputs) -> Self {
        Self { pinned: pinned.clone(), ..Self::default() }
    }

    /// Finds or adds an object. `describe` is called only if the object is new.
    pub fn object_with(
        &mut self,
        object: Object,
        area: Area,
        describe: impl FnOnce(&mut ObjectInfo),
    ) -> ObjectId {
        if let Some(&id) = self.object_ids.get(&object) {
            return id;
        }
        let hash = match &object {
            Object::Texels(image) => hash(self.places[*image].hash),
            Object::Typed(Root::Reinterpreted(whole, index, _), path) => {
                hash((self.objects[*whole].hash, index, path))
            }
            other => hash(other),
        };
        let mut info = ObjectInfo {
            object: object.clone(),
            area,
            hash,
            is_known: [false; 2],
            label: None,
            numeric: None,
            is_vector: false,
            initializer: None,
            channels: 4,
        };
        describe(&mut info);
        let id = self.objects.push(info);
        self.object_ids.insert(object, id);
        id
    }

    pub fn object(&mut self, object: Object, area: Area) -> ObjectId {
        self.object_with(object, area, |_| ())
    }

    /// Finds or adds a place. The type counts only if the place is new.
    #[inline]
    pub fn place(&mut self, location: PlaceKey, kind: ValueType) -> PlaceId {
        match self.place_ids.get(&location) {
            Some(&id) => id,
            None => self.new_place(location, kind),
        }
    }

    fn new_place(&mut self, location: PlaceKey, kind: ValueType) -> PlaceId {
        let info = &self.objects[location.object];
        let given = info.initial_value(location.index, kind.size);
        let area = info.area;
        let hash = hash((info.hash, location.index, location.invocation));
        let place = PlaceInfo { location, area, kind, hash, given, is_pinned: false, alias: None };
        let id = self.places.push(place);
        self.place_ids.insert(location, id);
        self.pin(id);
        id
    }

    pub fn alias(&mut self, place: PlaceId, alias: Alias) {
        if self.places[place].alias.is_none() {
            self.places[place].alias = Some(alias);
            self.pin(place);
        }
    }

    /// Gives a place the value that the user has given for one of its names, if there is one.
    fn pin(&mut self, id: PlaceId) {
        if self.pinned.values.is_empty() || self.places[id].area == Area::Private {
            return;
        }
        let pinned = self.names(id).find_map(|name| self.pinned.get(&name));
        if let Some((_, number)) = pinned {
            let place = &mut self.places[id];
            place.given = Some(Scalar::new(number.bits(place.kind)));
            place.is_pinned = true;
        }
    }

    /// Whether a search may choose an input's value. A search knows nothing of ranges, so it may
    /// not choose that of a system value which has one.
    #[inline]
    pub fn is_free(&self, id: PlaceId) -> bool {
        let place = &self.places[id];
        let has_range = || match self.info(id).object {
            Object::System(_, value) => !matches!(value, SystemValue::Other(_)),
            _ => false,
        };
        place.given.is_none() && (place.area != Area::System || !has_range())
    }

    /// Whether a place says that something happened, or how often.
    pub fn is_event_flag(&self, id: PlaceId) -> bool {
        match self.info(id).object {
            Object::Event(_, event) => event != Event::StartsPrimitive,
            Object::Effect(..) => self.places[id].location.index == OCCURRED,
            _ => false,
        }
    }

    pub fn info(&self, place: PlaceId) -> &ObjectInfo {
        &self.objects[self.places[place].location.object]
    }
}
