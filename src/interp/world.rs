//! All that a shader can read or write, which both snapshots share.
//!
//! However a snapshot spells an access, it ends at a place here. Two snapshots that reach one place
//! get one value, and their outputs are compared place by place.

use super::action::Variant;
use super::initializer::Initializer;
use super::inputs::Inputs;
use super::outcome::Site;
use super::program::Purpose;
use super::rows::Memory;
use super::scalar::Scalar;
use super::system::SystemValue;
use crate::ir::{Attribute, Base, Key, Mode, Numeric, Slot, Stage, Table, Type, VarId, ids};
use crate::print::Side;
use rustc_hash::{FxHashMap, FxHasher};
use smallvec::SmallVec;
use smol_str::SmolStr;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

ids!(pub(crate) ObjectId, pub(crate) PlaceId);

/// The components of some values, as they identify a resource or a question to a function.
pub(crate) type Bits = SmallVec<[u64; 4]>;

/// The identity of something that has places. Each variant says what its places' indices count.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Object {
    /// The vectors at the end of a path of derefs, sixteen components to each.
    Typed(Root, SmallVec<[Segment; 2]>),
    /// A stage's inputs or outputs, by word. Each access resolves to one of the other variants.
    Slots {
        stage: Stage,
        output: bool,
        variant: Variant,
    },
    /// One component of a slot, for each vertex from index 1.
    Varying {
        stage: Stage,
        output: bool,
        variant: Variant,
        slot: Slot,
        component: u8,
    },
    /// Words.
    Buffer(Stage, Buffer),
    /// The channels of an image's texels.
    Texels(PlaceId),
    /// Textures or images, each of which is an object of its own.
    Unit {
        stage: Stage,
        is_image: bool,
        unit: u32,
    },
    Handle(Bits),
    /// Components.
    System(Stage, SystemValue),
    /// The components of an unknown function's answer to one question.
    Function(Arc<Signature>, Bits),
    /// The operands of an unknown effect, sixteen components to each, the nth time that it runs.
    Effect(Arc<Signature>, u32),
    Event(Stage, Event),
    /// Elements, sixteen components to each.
    Register(Site),
    Preamble(Stage),
    /// The components of a value from outside an excerpt.
    Input {
        number: u32,
        size: u8,
    },
    /// The components of a value that leaves an excerpt.
    Result(SmolStr),
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Root {
    /// Uniforms and buffers have no stage. `twin` tells apart variables of one name.
    Named { stage: Option<Stage>, mode: Mode, name: SmolStr, twin: u32 },
    /// A variable that only one snapshot's run can see.
    Own(Stage, Side, VarId),
    /// A descriptor or an address, seen as a type.
    Cast(Mode, Bits, Type),
    /// Part of another object, seen as a type that it does not have.
    Reinterpreted(ObjectId, u64, Type),
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Segment {
    Member(SmolStr),
    /// An array or a matrix. The outermost has length 0 here, since passes resize it.
    Elements(u32),
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Buffer {
    /// The only one of its kind.
    Sole(Memory),
    Indexed(Memory, u64),
    Vulkan(Descriptor),
    /// Known only by the bits of a GPU's descriptor.
    Described(Bits),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Descriptor {
    pub set: u64,
    pub binding: u64,
    pub element: u64,
}

/// An operation that is not modelled, without the indices that only make promises.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Signature {
    pub stage: Stage,
    pub opcode: &'static str,
    /// For a call, the function's name.
    pub indices: Vec<(Key, Attribute)>,
    pub size: u8,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Event {
    Discarded,
    VerticesEmitted,
    Stream,
    StartsPrimitive,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, PartialOrd, Ord)]
pub(crate) enum Area {
    Input,
    /// System values, and what unknown functions give.
    System,
    Uniform,
    /// Buffers, images and counters: read from outside, and left behind.
    Memory,
    Output,
    /// Something done rather than stored, such as a discard.
    Event,
    /// A workgroup's own memory.
    Shared,
    /// An invocation's own memory.
    Private,
}

pub(crate) struct ObjectInfo {
    pub object: Object,
    pub area: Area,
    /// The same on every run, so that a generated value does not depend on the order of first use.
    pub hash: u64,
    /// Whether each snapshot has reached it, or could name it.
    pub is_known: [bool; 2],
    /// What the shader's author calls the variable or the block.
    pub label: Option<SmolStr>,
    pub numeric: Option<Numeric>,
    /// It has no type, but is known to have several components.
    pub is_vector: bool,
    pub(super) initializer: Option<Arc<Initializer>>,
    /// For an image: how many channels its format has.
    pub channels: u8,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Location {
    pub object: ObjectId,
    pub index: u64,
    /// Some inputs have another value in each invocation. For the rest this is 0.
    pub invocation: u16,
}

/// What a place holds.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) struct Kind {
    pub base: Base,
    pub size: u8,
    /// No declaration gives the type, so it comes from how the value is used.
    pub guessed: bool,
    pub purpose: Purpose,
}

#[derive(Clone, Debug)]
pub(crate) struct Place {
    pub location: Location,
    pub area: Area,
    pub kind: Kind,
    pub hash: u64,
    /// The user or an initializer has given its value.
    pub given: Option<Scalar>,
    pub is_pinned: bool,
    /// The variable that one snapshot reaches it by, if the other has no such variable.
    pub alias: Option<(ObjectId, u64)>,
}

#[derive(Default)]
pub(crate) struct World {
    pub objects: Table<ObjectId, ObjectInfo>,
    pub places: Table<PlaceId, Place>,
    pub pinned: Inputs,
    object_ids: FxHashMap<Object, ObjectId>,
    place_ids: FxHashMap<Location, PlaceId>,
}

impl Kind {
    pub fn declared(base: Base, size: u8, purpose: Purpose) -> Self {
        Self { base, size: if base == Base::Bool { 32 } else { size }, guessed: false, purpose }
    }

    pub fn is_address(self) -> bool {
        matches!(self.purpose, Purpose::Handle | Purpose::Offset) && self.guessed
    }

    pub fn guessed(purpose: Purpose, size: u8) -> Self {
        let base = match purpose {
            _ if size == 1 => Base::Bool,
            Purpose::Unknown | Purpose::Float if size >= 16 => Base::Float,
            Purpose::Signed => Base::Int,
            Purpose::Bool | Purpose::Guard => Base::Bool,
            _ => Base::Uint,
        };
        Self { base, size, guessed: true, purpose }
    }
}

impl Location {
    pub fn new(object: ObjectId, index: u64) -> Self {
        Self { object, index, invocation: 0 }
    }
}

impl World {
    pub fn new(pinned: &Inputs) -> Self {
        Self { pinned: pinned.clone(), ..Self::default() }
    }

    /// `describe` is called only if the object is new.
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

    /// The kind counts only when the place is new.
    #[inline]
    pub fn place(&mut self, location: Location, kind: Kind) -> PlaceId {
        match self.place_ids.get(&location) {
            Some(&id) => id,
            None => self.new_place(location, kind),
        }
    }

    fn new_place(&mut self, location: Location, kind: Kind) -> PlaceId {
        let info = &self.objects[location.object];
        let given = info.initializer.as_ref().zip(info.numeric).map(|(initializer, numeric)| {
            let index =
                (location.index / 16).wrapping_mul(numeric.rows.into()) + location.index % 16;
            initializer.at(index as usize).resized(numeric.base, numeric.bits.max(32), kind.size)
        });
        let (area, hash) = (info.area, hash((info.hash, location.index, location.invocation)));
        let place = Place { location, area, kind, hash, given, is_pinned: false, alias: None };
        let id = self.places.push(place);
        self.place_ids.insert(location, id);
        self.pin(id);
        id
    }

    pub fn alias(&mut self, place: PlaceId, alias: (ObjectId, u64)) {
        if self.places[place].alias.is_none() {
            self.places[place].alias = Some(alias);
            self.pin(place);
        }
    }

    fn pin(&mut self, id: PlaceId) {
        if self.pinned.values.is_empty() || self.places[id].area > Area::Shared {
            return;
        }
        let pinned = self.names(id).find_map(|name| self.pinned.get(&name).map(|found| found.1));
        if let Some(number) = pinned {
            let place = &mut self.places[id];
            (place.given, place.is_pinned) = (Some(Scalar::new(number.bits(place.kind))), true);
        }
    }

    /// Whether a search may choose an input's value. It would not respect a system value's range.
    #[inline]
    pub fn is_free(&self, id: PlaceId) -> bool {
        let has_range = || matches!(self.info(id).object, Object::System(_, value) if !matches!(value, SystemValue::Other(_)));
        self.places[id].given.is_none() && (self.places[id].area != Area::System || !has_range())
    }

    /// Whether a place says that something happened, or how often.
    pub fn is_event_flag(&self, id: PlaceId) -> bool {
        match self.info(id).object {
            Object::Event(_, event) => event != Event::StartsPrimitive,
            Object::Effect(..) => self.places[id].location.index == super::effects::OCCURRED,
            _ => false,
        }
    }

    pub fn info(&self, place: PlaceId) -> &ObjectInfo {
        &self.objects[self.places[place].location.object]
    }
}

impl Descriptor {
    const TAG: u64 = 0xd;

    /// As one word, which the code of a snapshot can pass around like any other.
    pub fn bits(self) -> u64 {
        Self::TAG << 28
            | (self.set & 0x3f) << 22
            | (self.binding & 0xfff) << 10
            | self.element & 0x3ff
    }

    pub fn of(bits: u64) -> Option<Self> {
        let descriptor =
            Self { set: bits >> 22 & 0x3f, binding: bits >> 10 & 0xfff, element: bits & 0x3ff };
        (bits >> 28 == Self::TAG).then_some(descriptor)
    }

    /// The descriptor in a value of any of the shapes that drivers give one.
    pub fn within(components: &[u64]) -> Option<Self> {
        components.iter().take(2).find_map(|&bits| Self::of(bits).or(Self::of(bits >> 32)))
    }
}

/// Well mixed, and the same on every run.
pub(crate) fn hash(value: impl Hash) -> u64 {
    let mut hasher = FxHasher::default();
    value.hash(&mut hasher);
    fastrand::Rng::with_seed(hasher.finish()).u64(..)
}
