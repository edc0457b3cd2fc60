//! Computes system values. Passes build some from others, so they have to agree with each other.

use super::Machine;
use crate::interp::drivers::{Scope, neutral_value};
use crate::interp::state::{ALL_BYTES, Lane};
use crate::interp::values::{Marks, Purpose, Scalar, ValueType};
use crate::interp::world::{Area, Object, PlaceKey, SystemValue};
use crate::ir::{Base, from_float, mask, to_float};
use crate::print::Side;

use SystemValue::*;

impl Machine<'_> {
    pub(super) fn system_value(
        &mut self,
        lane: Lane,
        value: SystemValue,
        component: usize,
        size: u8,
        purpose: Purpose,
    ) -> Scalar {
        let group = self.group;
        let axis = component.min(2);
        let number = u64::from(self.invocation(lane).number);
        let mut marks = Marks::empty();
        if self.setup.scope == Some(Scope::SystemValues) && self.side == Side::Before {
            self.state.coverage[self.operation].is_unpaired = true;
        }
        let mut input = |machine: &mut Self, value, component| {
            let scalar = machine.system_input(lane, value, component, 32, Purpose::Unknown);
            marks |= scalar.inherited();
            scalar.bits
        };
        let bits = match value {
            True => u64::MAX,
            HelperInvocation => 0,
            WorkgroupSize => group.extent[axis].into(),
            GlobalGroupSize => input(self, NumWorkgroups, axis) * u64::from(group.extent[axis]),
            LocalInvocationIndex => self.local_index(lane),
            LocalInvocationId => self.local_id(lane, axis),
            GlobalInvocationId => {
                input(self, WorkgroupId, axis) * u64::from(group.extent[axis])
                    + self.local_id(lane, axis)
            }
            WorkgroupIndex => {
                let [x, y, z] = [0, 1, 2].map(|axis| input(self, WorkgroupId, axis));
                let [width, height] = [0, 1].map(|axis| input(self, NumWorkgroups, axis));
                x.wrapping_add(width.wrapping_mul(y.wrapping_add(height.wrapping_mul(z))))
            }
            // These are the same in every run, but a driver may have a better source for them.
            BaseWorkgroupId | BaseGlobalInvocationId | SimdWidth => {
                marks |= self.system_input_marks(value);
                if value == SimdWidth { group.subgroup.into() } else { 0 }
            }
            InvocationId if group.is_whole => {
                marks |= self.system_input_marks(value);
                number
            }
            SubgroupSize => group.api_subgroup_size.into(),
            SubgroupInvocation => self.subgroup_invocation(lane),
            SubgroupId => self.local_index(lane) / u64::from(group.subgroup),
            NumSubgroups => group.volume().div_ceil(group.subgroup.into()),
            EqMask | GeMask | GtMask | LeMask | LtMask => {
                let bit = 1 << self.subgroup_invocation(lane);
                let all = match value {
                    EqMask => bit,
                    LtMask => bit - 1,
                    LeMask => bit | (bit - 1),
                    GeMask => !(bit - 1),
                    _ => !(bit | (bit - 1)),
                };
                (all & mask(group.api_subgroup_size.min(64) as u8))
                    .unbounded_shr(component as u32 * u32::from(size))
            }
            VertexIdZeroBase => input(self, value, 0) + number,
            VertexId => input(self, VertexIdZeroBase, 0) + number + input(self, FirstVertex, 0),
            BaseVertex => input(self, FirstVertex, 0) & input(self, IsIndexedDraw, 0),
            InstanceIndex => input(self, InstanceId, 0) + input(self, BaseInstance, 0),
            FrontFaceSign => {
                from_float(if input(self, FrontFace, 0) != 0 { 1.0 } else { -1.0 }, size)
            }
            FragCoordZ | FragCoordW => {
                let component = if value == FragCoordZ { 2 } else { 3 };
                return self.system_input(lane, FragCoord, component, size, purpose);
            }
            FragCoord | PixelCoord if component < 2 => {
                let moved = to_float(input(self, FragCoord, component), 32)
                    + group.pixel(number as Lane)[component];
                if value == FragCoord { from_float(moved, size) } else { moved as u64 }
            }
            TessCoord if component == 2 => {
                let [u, v] = [0, 1].map(|axis| to_float(input(self, TessCoord, axis), 32));
                from_float(if self.binding.has_triangles() { 1.0 - u - v } else { 0.0 }, size)
            }
            Other(_)
                if self.binding.new_system_values.contains(&value)
                    && let Some(bits) = neutral_value(value.name()) =>
            {
                bits
            }
            _ => return self.system_input(lane, value, component, size, purpose),
        };
        Scalar::new(bits & mask(size)) | marks
    }

    fn system_input_marks(&mut self, value: SystemValue) -> Marks {
        let object = self.world.object(Object::System(self.binding.stage, value), Area::System);
        self.reach(object)
    }

    pub(super) fn system_input(
        &mut self,
        lane: Lane,
        value: SystemValue,
        component: usize,
        size: u8,
        purpose: Purpose,
    ) -> Scalar {
        let kind = match value {
            Other(_) => ValueType::guessed(purpose, if size == 1 { 1 } else { size.max(32) }),
            FrontFace => ValueType::declared(Base::Bool, 32, purpose),
            FragCoord | TessCoord | SamplePos => ValueType::declared(Base::Float, 32, purpose),
            _ if value.is_offset() => ValueType::declared(Base::Float, 32, purpose),
            _ => ValueType::declared(Base::Uint, 32, purpose),
        };
        // Passes bring these in and drop them without any change of interface.
        let is_ambient = value.is_offset() || value == LocalInvocationIndex;
        let object = Object::System(self.binding.stage, value);
        let object =
            self.world.object_with(object, Area::System, |info| info.is_known = [is_ambient; 2]);
        let place = self.world.place(PlaceKey::new(object, component as u64), kind);
        let kind = self.world.places[place].kind;
        let scalar = self.read(lane, place, ALL_BYTES);
        let scalar = if is_ambient { Scalar::new(scalar.bits) } else { scalar };
        match kind.base {
            Base::Uint | Base::Int if size > 1 => scalar.truncated(size),
            base => scalar.resized(base, kind.size, size),
        }
    }

    /// A trial that is only part of a workgroup starts at an index that is an input.
    fn local_index(&mut self, lane: Lane) -> u64 {
        let group = self.group;
        let number = u64::from(self.invocation(lane).number);
        let is_partial_subgroup = group.has_collectives && group.size < group.subgroup as usize;
        if group.is_whole || group.trials_per_workgroup() <= 1 || is_partial_subgroup {
            return number;
        }
        let input = self.system_input(lane, LocalInvocationIndex, 0, 32, Purpose::Unknown);
        group.first_index(input.bits) + number
    }

    fn local_id(&mut self, lane: Lane, axis: usize) -> u64 {
        let extent = self.group.extent.map(u64::from);
        self.local_index(lane) / extent[..axis].iter().product::<u64>() % extent[axis]
    }

    pub(super) fn subgroup_invocation(&mut self, lane: Lane) -> u64 {
        self.local_index(lane) % u64::from(self.group.subgroup)
    }
}
