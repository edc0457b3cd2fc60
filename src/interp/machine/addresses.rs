//! Finds where an access goes, however it is spelled.

use super::Machine;
use crate::interp::decode::{
    Access, AccessTarget, Operation, Register, Slots, Vector, image_coordinates,
};
use crate::interp::drivers::{Addressing, OffsetUnit};
use crate::interp::state::{Address, AddressForm, Lane, Pointer};
use crate::interp::values::{Bits, Scalar, bits_and_taint};
use crate::interp::world::{
    Area, BEFORE, Buffer, Descriptor, Memory, Object, ObjectId, Root, Segment, Site, SlotVariant,
    VECTOR_STRIDE, preamble_index, texel_index,
};
use crate::ir::{Base, Intrinsic, IntrinsicOp, Key, Mode, Stage, mask, sign_extend};
use crate::print::Side;
use smallvec::{SmallVec, smallvec};

/// The upper word of the address of a storage buffer that has an index, without the index.
const INDEXED_BUFFER: u64 = 0xb000_0000;

/// The indices of an access by offset, read once for all lanes.
struct ConstIndices {
    base: u64,
    shift: u32,
    range: Option<PromisedRange>,
    alignment: Option<Alignment>,
    is_signed: bool,
    extra_bytes: u64,
    form: AddressForm,
    data_type: Option<Base>,
    /// Older ir3 reads its constant registers with a `load_uniform` that has no range.
    is_const_file: bool,
}

/// The range that an access promises its offset to be in.
#[derive(Clone, Copy)]
struct PromisedRange {
    start: u64,
    length: u64,
}

/// An access promises that its address leaves `offset` when it is divided by `multiple`.
#[derive(Clone, Copy)]
struct Alignment {
    multiple: u64,
    offset: u64,
}

/// What is the same for all lanes of an access by offset.
struct OffsetAccess<'a> {
    row: &'a Addressing,
    /// The operands without a store's value, so that the row's sources index them.
    sources: &'a [Vector],
    indices: &'a ConstIndices,
    size: u8,
}

impl Machine<'_> {
    /// Gives each lane's address, and the taint of all that it was made from.
    pub(super) fn addresses(
        &mut self,
        operation: &Operation,
        access: &Access,
        size: u8,
        active: &[Lane],
    ) -> Vec<(Address, Scalar)> {
        let Some(intrinsic) = self.program.instr(operation).intrinsic() else { return Vec::new() };
        let registers = address_registers(operation, access, intrinsic);
        let indices = ConstIndices::of(intrinsic, size);
        let mut addresses = Vec::<(Address, Scalar)>::with_capacity(active.len());
        let mut last_buffer = None;
        for (position, &lane) in active.iter().enumerate() {
            let has_same_operands = |other: Lane| {
                registers.iter().all(|&r| self.get(r, other).bits == self.get(r, lane).bits)
            };
            let address = if let Some(&(previous, _)) = addresses.last()
                && has_same_operands(active[position - 1])
            {
                previous
            } else {
                match &access.target {
                    AccessTarget::Deref => self.pointer_address(self.get(registers[0], lane)),
                    AccessTarget::Register { handle } => {
                        self.register_address(operation, *handle, indices.base, lane)
                    }
                    AccessTarget::Slots(slots) => self.varying_address(operation, slots, lane),
                    AccessTarget::Image => self.texel_address(operation, intrinsic, lane),
                    AccessTarget::Offset { row, first } => {
                        let sources = &operation.operands[*first..];
                        let access = OffsetAccess { row, sources, indices: &indices, size };
                        let address = self.offset_address(access, lane, &mut last_buffer);
                        Address { base: indices.data_type, ..address }
                    }
                    AccessTarget::Preamble => {
                        let object =
                            self.world.object(Object::Preamble(self.binding.stage), Area::Uniform);
                        Address::of_components(object, preamble_index(indices.base, size), None)
                    }
                }
            };
            let taint = registers
                .iter()
                .fold(Scalar::ZERO, |taint, &r| taint.depending_on(self.get(r, lane)));
            addresses.push((address, taint));
        }
        addresses
    }

    fn register_address(
        &mut self,
        operation: &Operation,
        handle: usize,
        base: u64,
        lane: Lane,
    ) -> Address {
        let function = &self.program.shader.functions[operation.site.function];
        let declaration = function[operation.site.instr].srcs[handle].value;
        let length = function[declaration].intrinsic().and_then(|d| d.number(Key::NumArrayElems));
        let index =
            operation.operands.get(handle + 1).map_or(0, |index| self.get(index[0], lane).bits);
        let element = base.wrapping_add(index) & mask(32);
        if self.binding.is_excerpt {
            let root = Root::of_excerpt(&function[declaration].name(), Mode::FunctionTemp);
            let path = if element == 0 { SmallVec::new() } else { smallvec![Segment::OUTERMOST] };
            let object = self.world.object(Object::Typed(root, path), Area::Memory);
            self.world.objects[object].is_vector = true;
            return Address::of_components(object, element * VECTOR_STRIDE, None);
        } else if element >= length.unwrap_or(0).max(1) as u64 {
            return Address::invalid();
        }
        let site = Site { instr: declaration, ..operation.site };
        let object = self.world.object(Object::Register(site), Area::Private);
        Address::of_components(object, element * VECTOR_STRIDE, None)
    }

    fn varying_address(&mut self, operation: &Operation, slots: &Slots, lane: Lane) -> Address {
        let source =
            |source: usize| operation.operands.get(source).map_or(0, |o| self.get(o[0], lane).bits);
        let offset = source(operation.operands.len().saturating_sub(1));
        let vertex = slots.vertex.map(source);
        if offset >= slots.count.min(128) || vertex.is_some_and(|vertex| vertex >= 1024) {
            return Address::invalid();
        }
        let vertex = vertex.map(|vertex| vertex as u32);
        self.slots_address(slots.output, slots.variant, vertex, slots.word + offset * 4, slots.base)
    }

    pub(super) fn slots_address(
        &mut self,
        output: bool,
        variant: SlotVariant,
        vertex: Option<u32>,
        word: u64,
        base: Option<Base>,
    ) -> Address {
        let area = if output { Area::Output } else { Area::Input };
        let object =
            self.world.object(Object::Slots { stage: self.binding.stage, output, variant }, area);
        Address::of_slot_word(object, vertex, word, base)
    }

    fn texel_address(
        &mut self,
        operation: &Operation,
        intrinsic: &Intrinsic,
        lane: Lane,
    ) -> Address {
        let Some(image) = self.image(operation, lane) else { return Address::invalid() };
        let is_known = self.world.info(image).is_known;
        let object = self
            .world
            .object_with(Object::Texels(image), Area::Memory, |info| info.is_known = is_known);
        let pointer = Pointer::of(self.get(operation.operands[0][0], lane));
        let variable = pointer.and_then(|pointer| self.state.paths.table[pointer.path].variable);
        let declared =
            variable.and_then(|id| self.program.shader.variables[id].declaration.as_ref());
        // The format is an index of the access, or else a qualifier of the variable.
        let declared_channels = || declared?.qualifiers.split(' ').find_map(channels);
        if let Some(count) =
            intrinsic.text(Key::Format).and_then(channels).or_else(declared_channels)
        {
            self.world.objects[object].channels = count;
        }
        let coordinates: Bits = texel_registers(operation, intrinsic)
            .map(|register| self.get(register, lane).bits)
            .collect();
        Address::of_components(object, texel_index(&coordinates), intrinsic.data_type())
    }

    /// `last` holds the buffer that the previous lane reached, which is most often this one's too.
    fn offset_address(
        &mut self,
        OffsetAccess { row, sources, indices, size }: OffsetAccess,
        lane: Lane,
        last: &mut Option<(Buffer, ObjectId)>,
    ) -> Address {
        let operand = |source: usize| &sources[source];
        let source = |source: &usize| self.get(operand(*source)[0], lane).bits;
        let component = u64::from(size / 8).max(1);
        let bytes = |unit| match unit {
            OffsetUnit::Ignored => 0,
            OffsetUnit::Bytes => 1 << indices.shift,
            OffsetUnit::Words => 4,
            OffsetUnit::Vec4s => 16,
            OffsetUnit::Components => component,
            OffsetUnit::ShiftedComponents => component << (indices.base & 7),
            OffsetUnit::Uniforms if indices.is_const_file => 4,
            OffsetUnit::Uniforms => self.binding.unit.words() * 4,
        };
        let offset = row.offsets.iter().map(source).fold(0, u64::wrapping_add);
        let extended = if indices.is_signed { sign_extend(offset, 32) as u64 } else { offset };
        let within = extended
            .wrapping_mul(bytes(row.unit))
            .wrapping_add(indices.base.wrapping_mul(bytes(row.base)))
            .wrapping_add(indices.extra_bytes);
        let resource = row.resource.iter().flat_map(|&source| operand(source));
        let resource: Bits = resource.map(|&register| self.get(register, lane).bits).collect();
        if row.bound.is_some_and(|bound| within.saturating_add(component) > source(&bound)) {
            return Address { form: AddressForm::Clipped, ..Address::invalid() };
        }
        let is_wide = |source: &usize| self.program.size(operand(*source)[0]) == 64;
        let mut byte = within & mask(32);
        let buffer = match row.memory {
            Memory::Global => {
                let base = resource.iter().rev().fold(0, |high: u64, part| high << 32 | part);
                let (buffer, byte_in_buffer) = global(base.wrapping_add(within));
                byte = byte_in_buffer;
                buffer
            }
            Memory::Uniforms if indices.is_const_file => Buffer::Sole(Memory::ConstFile),
            Memory::Counters => Buffer::Indexed(Memory::Counters, indices.base),
            // Lavapipe passes a descriptor's address, which no index can be equal to.
            Memory::Ubo if row.resource.iter().any(is_wide) => Buffer::Described(resource),
            Memory::Ubo | Memory::Ssbo => self.buffer(row.memory, resource),
            memory => Buffer::Sole(memory),
        };
        // Drivers leave a wrong range on loads of their own, so it only rules out a varying offset.
        let is_constant =
            || row.offsets.iter().all(|&source| self.program.is_constant(operand(source)[0]));
        let is_in_range = indices
            .range
            .is_none_or(|range| offset.wrapping_sub(range.start) < range.length || is_constant());
        let is_aligned =
            indices.alignment.is_none_or(|alignment| byte % alignment.multiple == alignment.offset);
        // Only a promise that the earlier snapshot makes can rule out an input.
        if self.side == Side::Before && !(is_in_range && is_aligned) {
            return Address::invalid();
        }
        let object = match last {
            Some((last_buffer, object)) if *last_buffer == buffer => *object,
            _ => {
                let object = self.buffer_object(buffer.clone());
                *last = Some((buffer, object));
                object
            }
        };
        Address { object, index: byte, form: indices.form, base: None }
    }

    fn buffer(&self, memory: Memory, resource: Bits) -> Buffer {
        if let Some(descriptor) = Descriptor::within(&resource) {
            return Buffer::Vulkan(descriptor);
        }
        match resource[..] {
            [0] if memory == Memory::Ubo && self.program.has_default_ubo => {
                Buffer::Sole(Memory::Uniforms)
            }
            // Blocks keep their numbers when the default block takes the first index.
            [index] if memory == Memory::Ubo && !self.program.has_default_ubo => {
                Buffer::Indexed(memory, index.wrapping_add(1))
            }
            [index] => Buffer::Indexed(memory, index),
            [a, b, c, d, 0] => Buffer::Described([a, b, c, d].into()),
            _ => Buffer::Described(resource),
        }
    }

    fn buffer_object(&mut self, buffer: Buffer) -> ObjectId {
        use Memory::*;
        let has_workgroup =
            matches!(self.binding.stage, Stage::Compute | Stage::Kernel | Stage::Task);
        let area = match buffer {
            Buffer::Sole(Scratch | Shared) if self.binding.is_excerpt => Area::Memory,
            Buffer::Sole(Scratch) => Area::Private,
            // In other stages, a driver hands data to the next stage through shared memory.
            Buffer::Sole(Shared) if has_workgroup => Area::Shared,
            Buffer::Sole(Uniforms | PushConstants | Constants | ConstFile)
            | Buffer::Indexed(Ubo, _) => Area::Uniform,
            _ => Area::Memory,
        };
        let descriptor =
            if let Buffer::Vulkan(descriptor) = buffer { Some(descriptor) } else { None };
        // Linked stages see the same descriptors and push constants.
        let is_common = descriptor.is_some() || buffer == Buffer::Sole(PushConstants);
        let is_default_block = buffer == Buffer::Sole(Uniforms);
        let stage = if is_common { Stage::Unknown } else { self.binding.stage };
        self.world.object_with(Object::Buffer(stage, buffer), area, |info| {
            info.is_known[BEFORE] = is_default_block && self.binding.keeps_default_block;
            info.label =
                descriptor.and_then(|descriptor| self.binding.block_name(descriptor, None));
        })
    }

    /// Makes a Vulkan descriptor. The word that identifies it goes where the driver's address
    /// format has an index or an address.
    pub(super) fn descriptor(&mut self, operation: &Operation, active: &[Lane]) {
        let Some(intrinsic) = self.program.instr(operation).intrinsic() else { return };
        let number = |key| intrinsic.number(key).unwrap_or(0) as u64;
        let size = self.program.size(operation.results[0]);
        let width = operation.results.len();
        for &lane in active {
            let (parts, mut taint) =
                bits_and_taint(operation.operands.iter().flatten().map(|&r| self.get(r, lane)));
            let first =
                Descriptor { set: number(Key::DescSet), binding: number(Key::Binding), element: 0 };
            let start = match intrinsic.op {
                IntrinsicOp::VulkanResourceReindex => Descriptor::within(&parts).unwrap_or(first),
                _ => first,
            };
            let element = start.element.wrapping_add(parts.last().copied().unwrap_or(0));
            let lengths = self.binding.blocks_at(start.binding).map(|block| block.ty.elements());
            if element >= lengths.max().filter(|&length| length > 0).unwrap_or(1024) {
                taint = taint.as_undefined();
            }
            let word = Descriptor { element, ..start }.bits();
            for (component, &register) in operation.results.iter().enumerate() {
                let bits = match (size, width, component) {
                    (64, _, 0) => word << 32,
                    (_, 4, 1) | (_, ..=3, 0) => word,
                    (_, 4, 2) => mask(31),
                    _ => 0,
                };
                self.set(register, lane, Scalar::new(bits).depending_on(taint));
            }
        }
    }

    pub(super) fn buffer_address(&mut self, operation: &Operation, active: &[Lane]) {
        let size = self.program.size(operation.results[0]);
        self.set_results(operation, active, |machine, lane, component| {
            let (parts, taint) = bits_and_taint(
                operation.operands.iter().map(|operand| machine.get(operand[0], lane)),
            );
            let buffer = if Descriptor::of(parts[0]).is_some() {
                parts[0]
            } else {
                INDEXED_BUFFER | parts[0] & mask(16)
            };
            let address = (buffer << 32).wrapping_add(parts.get(1).copied().unwrap_or(0));
            Scalar::new(address >> (32 * component.min(1)) & mask(size)).depending_on(taint)
        });
    }
}

/// The registers that an access's address is made from.
fn address_registers(
    operation: &Operation,
    access: &Access,
    intrinsic: &Intrinsic,
) -> Vec<Register> {
    let data = access.data(operation.operands.len());
    let sources =
        operation.operands.iter().enumerate().filter(|(source, _)| !data.contains(source));
    let mut registers: Vec<_> = match &access.target {
        AccessTarget::Deref => vec![operation.operands[0][0]],
        AccessTarget::Slots(slots) => {
            let offset = operation.operands.len().saturating_sub(1);
            sources
                .filter(|&(source, _)| source == offset || Some(source) == slots.vertex)
                .map(|(_, operand)| operand[0])
                .collect()
        }
        AccessTarget::Image => {
            let image = operation.operands[0].iter().copied();
            texel_registers(operation, intrinsic).chain(image).collect()
        }
        _ => sources.flat_map(|(_, operand)| operand).copied().collect(),
    };
    registers.dedup();
    registers
}

/// The coordinates that an image access uses, and then its sample if it has one.
fn texel_registers(operation: &Operation, intrinsic: &Intrinsic) -> impl Iterator<Item = Register> {
    let (count, has_sample) = image_coordinates(intrinsic);
    let sample = if has_sample { operation.operands[2].first() } else { None };
    operation.operands[1].iter().take(count).chain(sample).copied()
}

/// The buffer that a device address is in, and the byte in it.
fn global(address: u64) -> (Buffer, u64) {
    let high = address >> 32;
    let low = address & mask(32);
    match Descriptor::of(high) {
        Some(descriptor) => (Buffer::Vulkan(descriptor), low),
        None if high & !mask(16) == INDEXED_BUFFER => {
            (Buffer::Indexed(Memory::Ssbo, high & mask(16)), low)
        }
        None => (Buffer::Sole(Memory::Global), address),
    }
}

/// How many channels a format such as `r16g16_float` has.
fn channels(format: &str) -> Option<u8> {
    let (layout, _) = format.split_once('_')?;
    let is_format =
        layout.starts_with(['r', 'b']) && layout[1..].starts_with(|c: char| c.is_ascii_digit());
    is_format.then(|| layout.matches(['r', 'g', 'b', 'a']).count() as u8)
}

impl ConstIndices {
    fn of(intrinsic: &Intrinsic, size: u8) -> Self {
        let number = |key| intrinsic.number(key).map(|number| number as u64);
        let word = |key| number(key).map(|number| number & mask(32));
        let mut indices = Self {
            base: number(Key::Base).unwrap_or(0),
            shift: word(Key::OffsetShift).unwrap_or(0) as u32 & 7,
            range: None,
            alignment: match (word(Key::AlignMul), word(Key::AlignOffset)) {
                (Some(multiple @ 1..), Some(offset)) => Some(Alignment { multiple, offset }),
                _ => None,
            },
            is_signed: number(Key::SignExtend) == Some(1),
            extra_bytes: 0,
            form: AddressForm::Bytes,
            data_type: intrinsic.data_type(),
            is_const_file: number(Key::Range) == Some(0),
        };
        let length = word(Key::Range).filter(|&range| range != 0 && range != mask(32));
        let component = u64::from(size / 8);
        match intrinsic.op {
            IntrinsicOp::LoadUbo => {
                let start = word(Key::RangeBase).unwrap_or(0);
                indices.range = length.map(|length| PromisedRange { start, length });
            }
            IntrinsicOp::LoadUniform
            | IntrinsicOp::LoadPushConstant
            | IntrinsicOp::LoadConstant => {
                indices.range = length.map(|length| PromisedRange { start: 0, length });
            }
            IntrinsicOp::LoadUboVec4 => {
                indices.extra_bytes = (word(Key::Component).unwrap_or(0) & 15) * component
            }
            op if op.name().starts_with("atomic_counter") => {
                indices.extra_bytes = word(Key::RangeBase).unwrap_or(0)
            }
            _ => {}
        }
        if let (Some(first), Some(second)) = (word(Key::Offset0), word(Key::Offset1)) {
            let stride = component * if number(Key::St64) == Some(1) { 64 } else { 1 };
            indices.extra_bytes = (first & 0xff) * stride;
            indices.form = AddressForm::BytePair(
                ((second & 0xff) * stride) as i32 - indices.extra_bytes as i32,
            );
        }
        indices
    }
}
