//! What places are called: as the shader's author would, where the text says enough.

use super::index::{OCCURRED, VECTOR_STRIDE, preamble_offset, texel_coordinates, vertex_of_index};
use super::inputs::Name;
use super::object::{
    Buffer, Descriptor, Event, Memory, Object, ObjectId, PlaceId, Root, Segment, Signature,
    SlotVariant,
};
use super::{Alias, PlaceKey, World};
use crate::interp::values::hash;
use crate::ir::Key;
use std::fmt::{self, Write};

impl World {
    pub fn name(&self, place: PlaceId) -> Name {
        self.name_at(self.places[place].location)
    }

    /// A place's name, and then that of its alias if it has one.
    pub fn names(&self, id: PlaceId) -> impl Iterator<Item = Name> {
        let place = &self.places[id];
        let alias =
            place.alias.map(|Alias { object, index }| PlaceKey { object, index, ..place.location });
        [place.location].into_iter().chain(alias).map(|location| self.name_at(location))
    }

    /// The name of a variable, a slot or a buffer as a whole.
    pub fn object_name(&self, object: ObjectId) -> String {
        let info = &self.objects[object];
        match &info.object {
            Object::Buffer(_, buffer) => info.label_or(|| buffer.to_string()),
            Object::Function(signature, _) | Object::Effect(signature, _) => signature.to_string(),
            Object::Texels(image) => self.name(*image).vector,
            _ => self.name_at(PlaceKey::new(object, 0)).vector.replace("[0]", ""),
        }
    }

    fn name_at(&self, PlaceKey { object, index, invocation }: PlaceKey) -> Name {
        let info = &self.objects[object];
        let mut component = index % VECTOR_STRIDE;
        let mut is_scalar = false;
        let mut vector = match &info.object {
            Object::Typed(root, path) => {
                is_scalar = info.numeric.map_or(!info.is_vector, |numeric| numeric.rows == 1);
                path_name(info.label_or(|| self.root_name(root)), path, index / VECTOR_STRIDE)
            }
            Object::Varying { slot, variant, component: in_slot, .. } => {
                component = (*in_slot).into();
                let vertex = vertex_of_index(index).map(|vertex| format!("[{vertex}]"));
                let vertex = vertex.unwrap_or_default();
                match variant {
                    SlotVariant::Usual => format!("{slot}{vertex}"),
                    SlotVariant::Second => format!("{slot}{vertex}'"),
                    SlotVariant::Upper => format!("{slot}{vertex}''"),
                    SlotVariant::Packed => format!("packed_input{}", slot.number),
                }
            }
            Object::Buffer(_, buffer) => {
                component = index % 4;
                let buffer = info.label_or(|| buffer.to_string());
                format!("{buffer}+{}", (index / 4).wrapping_mul(16))
            }
            Object::Texels(image) => {
                let parts = texel_coordinates(index).map(|coordinate| coordinate.to_string());
                format!("{}({})", self.name(*image).vector, Vec::from_iter(parts).join(","))
            }
            Object::Unit { unit, is_image: false, .. } => format!("unit{unit}"),
            Object::Unit { unit, .. } => format!("image{unit}"),
            Object::Handle(bits) => format!("handle@{:08x}", hash(bits) as u32),
            Object::System(_, value) => {
                is_scalar = value.is_scalar();
                value.to_string()
            }
            Object::Function(signature, operands) if operands.is_empty() => signature.to_string(),
            Object::Function(signature, operands) => {
                format!("{signature}#{:08x}", hash(operands) as u32)
            }
            Object::Effect(signature, time) => {
                let time = if *time > 0 { format!(" #{}", time + 1) } else { String::new() };
                is_scalar = index == OCCURRED;
                let source = if is_scalar {
                    String::new()
                } else {
                    format!(" source {}", index / VECTOR_STRIDE)
                };
                format!("{signature}{time}{source}")
            }
            Object::Event(_, event) => {
                is_scalar = true;
                event.to_string()
            }
            Object::Input { number, .. } => {
                is_scalar = !info.is_vector;
                format!("%{number}")
            }
            Object::Result(name) => {
                is_scalar = !info.is_vector;
                name.to_string()
            }
            Object::Preamble(_) => format!("preamble+{}", preamble_offset(index)),
            Object::Slots { .. } | Object::Register(_) => "a register".into(),
        };
        let mut without_invocation = None;
        if invocation > 0 {
            without_invocation = Some(vector.clone());
            let _ = write!(vector, " of invocation {invocation}");
        }
        Name { vector, component: component as usize, is_scalar, without_invocation }
    }

    fn root_name(&self, root: &Root) -> String {
        match root {
            Root::Named { name, .. } => name.to_string(),
            Root::Cast(_, bits, _) if let Some(descriptor) = Descriptor::within(bits) => {
                descriptor.to_string()
            }
            Root::Cast(mode, bits, _) => {
                let address = bits.iter().fold(0, |all: u64, part| all.rotate_left(32) ^ part);
                format!("{mode}@{address:x}")
            }
            Root::Reinterpreted(object, index, ty) => {
                format!(
                    "({ty}){}",
                    self.name_at(PlaceKey::new(*object, index * VECTOR_STRIDE)).vector
                )
            }
            Root::Local(..) => "a variable".into(),
        }
    }
}

/// Spells a vector's path, such as `lights[1].colour`, given how many vectors come before it.
fn path_name(root: String, path: &[Segment], mut vector: u64) -> String {
    let mut parts = Vec::new();
    for segment in path.iter().rev() {
        parts.push(match *segment {
            Segment::Member(ref member) => format!(".{member}"),
            Segment::OUTERMOST => format!("[{vector}]"),
            Segment::Elements(length) => {
                let index = vector % u64::from(length);
                vector /= u64::from(length);
                format!("[{index}]")
            }
        });
    }
    let name: String = [root].into_iter().chain(parts.into_iter().rev()).collect();
    // A member of a nameless block goes by its own name, also once Mesa has split it off as `.member`.
    name.trim_start_matches('.').into()
}

impl fmt::Display for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Sole(memory) => memory.fmt(f),
            Self::Indexed(memory, index) => write!(f, "{memory}{index}"),
            Self::Vulkan(descriptor) => descriptor.fmt(f),
            Self::Described(bits) => write!(f, "buffer@{:08x}", hash(bits) as u32),
        }
    }
}

impl fmt::Display for Descriptor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "set{}_binding{}", self.set, self.binding)?;
        if self.element > 0 { write!(f, "[{}]", self.element) } else { Ok(()) }
    }
}

impl fmt::Display for Memory {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Uniforms => "uniforms",
            Self::Ubo => "ubo",
            Self::Ssbo => "ssbo",
            Self::Counters => "counters",
            Self::Global => "global",
            Self::PushConstants => "push_constants",
            Self::Constants => "constants",
            Self::ConstFile => "const_file",
            Self::Linked => "linked",
            Self::Shared => "shared",
            Self::Scratch => "scratch",
            Self::Payload => "payload",
        })
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let index = |(key, value): &(Key, _)| match key {
            Key::Bare => format!("{value}"),
            _ => format!("{key}={value}"),
        };
        write!(f, "@{}", self.opcode)?;
        let indices = Vec::from_iter(self.indices.iter().map(index)).join(",");
        if indices.is_empty() { Ok(()) } else { write!(f, "({indices})") }
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Discarded => "discarded",
            Self::VerticesEmitted => "vertices emitted",
            Self::Stream => "stream",
            Self::StartsPrimitive => "starts a primitive",
        })
    }
}
