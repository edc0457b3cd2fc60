//! Which texture, sampler or image an instruction means, and how large that is.

use super::Machine;
use crate::interp::decode::{Operation, Vector};
use crate::interp::state::{Lane, Pointer};
use crate::interp::values::{Purpose, Scalar, ValueType, bits_and_taint};
use crate::interp::world::{Area, Object, PlaceId, PlaceKey, VECTOR_STRIDE};
use crate::ir::{Dim, Key, mask};

/// How many layers an array has.
pub(super) const LAYERS: u64 = 4;

/// The ways in which an instruction can name a resource.
#[derive(Clone, Copy)]
pub(super) enum Reference<'a> {
    /// A deref or a handle.
    Source(&'a Vector),
    Unit {
        first: u32,
        offset: Option<&'a Vector>,
        is_image: bool,
    },
}

impl Machine<'_> {
    /// The resource that a lane refers to, and the reference's taint. A resource is a place, though
    /// it holds nothing. There is none past the end of an array.
    pub(super) fn resource(
        &mut self,
        reference: Reference,
        lane: Lane,
    ) -> (Option<PlaceId>, Scalar) {
        let (object, element, taint) = match reference {
            Reference::Source(source) => match Pointer::of(self.get(source[0], lane)) {
                Some(pointer) if !pointer.is_in_bounds() => {
                    return (None, Scalar::ZERO.as_undefined());
                }
                Some(pointer) => {
                    let taint = Scalar::ZERO.depending_on(self.get(source[0], lane));
                    (self.object_of(pointer.path), pointer.element, taint)
                }
                None => {
                    let (bits, taint) =
                        bits_and_taint(source.iter().map(|&register| self.get(register, lane)));
                    (self.world.object(Object::Handle(bits), Area::Uniform), 0, taint)
                }
            },
            Reference::Unit { first, offset, is_image } => {
                let offset = offset.map_or(Scalar::ZERO, |offset| self.get(offset[0], lane));
                let unit = first.wrapping_add(offset.bits as u32);
                let taint = Scalar::ZERO.depending_on(offset);
                if let Some((variable, element)) = self.binding.variable_at(unit, is_image) {
                    (self.binding.variable(self.world, variable), element, taint)
                } else {
                    let object = Object::Unit { stage: self.binding.stage, is_image, unit };
                    (self.world.object(object, Area::Uniform), 0, taint)
                }
            }
        };
        // The last component keeps a resource apart from the handle that the same variable holds.
        let key = PlaceKey::new(object, element * VECTOR_STRIDE + (VECTOR_STRIDE - 1));
        let place = self.world.place(key, ValueType::guessed(Purpose::Handle, 64));
        (Some(place), taint | self.reach(object))
    }

    /// Resolves a reference in each lane, though most often it is the same in all.
    pub(super) fn resources(
        &mut self,
        reference: Reference,
        active: &[Lane],
    ) -> Vec<(Option<PlaceId>, Scalar)> {
        let source = match reference {
            Reference::Source(source) | Reference::Unit { offset: Some(source), .. } => &source[..],
            Reference::Unit { .. } => &[],
        };
        let mut resources = Vec::with_capacity(active.len());
        for (position, &lane) in active.iter().enumerate() {
            let has_same_operands = |other: Lane| {
                source.iter().all(|&register| self.get(register, other) == self.get(register, lane))
            };
            let is_repeat = position > 0 && has_same_operands(active[position - 1]);
            let resource =
                if is_repeat { resources[position - 1] } else { self.resource(reference, lane) };
            resources.push(resource);
        }
        resources
    }

    pub(super) fn image_reference<'o>(&self, operation: &'o Operation) -> Reference<'o> {
        let instr = self.program.instr(operation);
        let source = &operation.operands[0];
        if instr.opcode().starts_with("bindless") || instr.opcode().contains("deref") {
            return Reference::Source(source);
        }
        let first =
            instr.intrinsic().and_then(|intrinsic| intrinsic.number(Key::RangeBase)).unwrap_or(0);
        Reference::Unit { first: first as u32, offset: Some(source), is_image: true }
    }

    pub(super) fn image(&mut self, operation: &Operation, lane: Lane) -> Option<PlaceId> {
        let (image, _) = self.resource(self.image_reference(operation), lane);
        image
    }

    /// A resource's size in texels, at the first level.
    pub(super) fn extent(&self, resource: PlaceId, dim: Dim) -> [u64; 3] {
        let hash = self.world.places[resource].hash;
        let width = 16 << (hash & 1);
        if dim == Dim::Cube { [width; 3] } else { [width, 64 << (hash >> 1 & 1), 8] }
    }

    pub(super) fn image_size(&mut self, operation: &Operation, active: &[Lane]) {
        let mut images = self.resources(self.image_reference(operation), active);
        self.apply_resource_cut(active, &mut images);
        let intrinsic = self.program.instr(operation).intrinsic();
        let dim = intrinsic
            .and_then(|intrinsic| Dim::known(intrinsic.text(Key::ImageDim)?))
            .unwrap_or(Dim::Two);

        for (&lane, (image, taint)) in active.iter().zip(images) {
            for (axis, &register) in operation.results.iter().enumerate() {
                let length = match image {
                    Some(image) if axis < size_axes(dim) => self.extent(image, dim)[axis],
                    Some(_) => LAYERS,
                    None => 0,
                };
                let length = Scalar::new(length & mask(self.program.size(register)));
                self.set(register, lane, length.depending_on(taint));
            }
        }
    }
}

/// How many components of a size query come before the number of layers.
pub(super) fn size_axes(dim: Dim) -> usize {
    if dim == Dim::Cube { 2 } else { dim.coordinates() }
}
