//! The identities of variables, buffers, slots and whatever else has places.
//!
//! Generated inputs are derived from the hashes of these types, so reordering their variants or
//! fields changes what a seed gives.

use super::site::Site;
use super::system_value::SystemValue;
use crate::interp::values::Bits;
use crate::ir::{Attribute, Key, Mode, Slot, Stage, Type, VarId, ids};
use crate::print::Side;
use smallvec::SmallVec;
use smol_str::SmolStr;
use std::sync::Arc;

ids!(pub(crate) ObjectId, pub(crate) PlaceId);

/// The identity of something that has places. Each variant says what its places' indices count.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Object {
    /// The vectors at the end of a path of derefs, `VECTOR_STRIDE` indices to each.
    Typed(Root, SmallVec<[Segment; 2]>),
    /// A stage's inputs or outputs, by word. Each access resolves to one of the other variants.
    Slots {
        stage: Stage,
        output: bool,
        variant: SlotVariant,
    },
    /// One component of a slot, for each vertex from index 1.
    Varying {
        stage: Stage,
        output: bool,
        variant: SlotVariant,
        slot: Slot,
        component: u8,
    },
    /// A buffer's words.
    Buffer(Stage, Buffer),
    /// The channels of an image's texels.
    Texels(PlaceId),
    /// A texture or an image that is known only by its unit.
    Unit {
        stage: Stage,
        is_image: bool,
        unit: u32,
    },
    /// A texture, a sampler or an image that is known only by a bindless handle.
    Handle(Bits),
    /// A system value's components.
    System(Stage, SystemValue),
    /// The components of an unknown function's result for one list of arguments.
    Function(Arc<Signature>, Bits),
    /// The operands of an unknown effect the nth time that it runs, `VECTOR_STRIDE` indices to
    /// each.
    Effect(Arc<Signature>, u32),
    Event(Stage, Event),
    /// The elements of the register that a `decl_reg` declares, `VECTOR_STRIDE` indices to each.
    Register(Site),
    /// What a preamble stores, as `preamble_index` packs it.
    Preamble(Stage),
    /// The components of a value from outside an excerpt.
    Input {
        number: u32,
        size: u8,
    },
    /// The components of a value that leaves an excerpt.
    Result(SmolStr),
}

/// Where a path of derefs starts.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Root {
    /// A variable. Uniforms and buffers have no stage. `ordinal` tells apart variables of one name.
    Named { stage: Option<Stage>, mode: Mode, name: SmolStr, ordinal: u32 },
    /// A variable that only one snapshot's run can see.
    Local(Stage, Side, VarId),
    /// A descriptor or an address, seen as a type.
    Cast(Mode, Bits, Type),
    /// Part of another object, seen as a type that it does not have.
    Reinterpreted(ObjectId, u64, Type),
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Segment {
    Member(SmolStr),
    /// An array or a matrix of this length.
    Elements(u32),
}

impl Segment {
    /// The outermost array. Its length is no part of an object's identity, since passes resize it.
    pub const OUTERMOST: Self = Self::Elements(0);
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Buffer {
    /// The only buffer of its kind of memory.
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

/// The kind of storage that an object is in.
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

impl Descriptor {
    /// The top four bits of a word that is a descriptor.
    const TAG: u64 = 0xd;

    /// Packs the descriptor into one word, which the code of a snapshot can pass around like any
    /// other.
    pub fn bits(self) -> u64 {
        Self::TAG << 28
            | (self.set & 0x3f) << 22
            | (self.binding & 0xfff) << 10
            | self.element & 0x3ff
    }

    pub fn of(bits: u64) -> Option<Self> {
        if bits >> 28 != Self::TAG {
            return None;
        }
        Some(Self { set: bits >> 22 & 0x3f, binding: bits >> 10 & 0xfff, element: bits & 0x3ff })
    }

    /// The descriptor in a value of any of the shapes that drivers give one.
    pub fn within(components: &[u64]) -> Option<Self> {
        components.iter().take(2).find_map(|&bits| Self::of(bits).or(Self::of(bits >> 32)))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Memory {
    /// The default uniform block.
    Uniforms,
    Ubo,
    Ssbo,
    /// The `base` index is the buffer's binding.
    Counters,
    Global,
    PushConstants,
    /// The data behind `load_constant`, which is not printed.
    Constants,
    /// A GPU's constant registers, which a preamble can write.
    ConstFile,
    /// What a driver passes from stage to stage.
    Linked,
    Shared,
    Scratch,
    Payload,
}

/// Which of the things that can share a slot's component is meant.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, PartialOrd, Ord)]
pub(crate) enum SlotVariant {
    Usual,
    /// The upper 16 bits, or the second colour for blending.
    Second,
    /// The upper half of a wide vertex input.
    Upper,
    /// A vertex input at the place that a driver has given it, whatever its location.
    Packed,
}

pub(crate) fn area_of(mode: Mode, ty: &Type) -> Area {
    match mode {
        Mode::FunctionTemp | Mode::ShaderTemp => Area::Private,
        Mode::Shared => Area::Shared,
        Mode::System => Area::System,
        Mode::ShaderIn => Area::Input,
        Mode::ShaderOut => Area::Output,
        Mode::Uniform if ty.name == "atomic_uint" => Area::Memory,
        Mode::Uniform | Mode::Ubo | Mode::PushConst | Mode::Constant | Mode::Image => Area::Uniform,
        _ => Area::Memory,
    }
}

impl Root {
    /// Memory that goes by the name of the value through which an excerpt reaches it.
    pub fn of_excerpt(name: &str, mode: Mode) -> Self {
        Self::Named { stage: None, mode, name: name.into(), ordinal: 0 }
    }
}
