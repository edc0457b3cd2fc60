//! Runs the edges of an excerpt: the values that come into it, and those that leave it.

use super::Machine;
use crate::interp::decode::Operation;
use crate::interp::state::{ALL_BYTES, Lane};
use crate::interp::values::{Marks, Purpose, Scalar, ValueType};
use crate::interp::world::{Area, Object, PlaceKey};
use crate::ir::{Base, Divergence, to_float};

/// Mesa prints six decimals, and from a million up seven digits.
const ROUNDING: f64 = 5e-7;

impl Machine<'_> {
    /// Reads a value from outside. Each invocation has its own, unless the text marks the value as
    /// convergent.
    pub(super) fn excerpt_input(&mut self, operation: &Operation, active: &[Lane]) {
        let Some(def) = self.program.instr(operation).def else { return };
        let object = Object::Input { number: def.number, size: def.shape.bits };
        let object = self.world.object(object, Area::Uniform);
        self.world.objects[object].is_vector |= def.shape.components > 1;
        self.set_results(operation, active, |machine, lane, component| {
            let invocation = match def.divergence {
                Some(Divergence::Convergent) => 0,
                _ => machine.invocation(lane).number,
            };
            let purpose = machine.program.registers[operation.results[component]].purpose;
            let location = PlaceKey { object, index: component as u64, invocation };
            let place = machine.world.place(location, ValueType::guessed(purpose, def.shape.bits));
            machine.read(lane, place, ALL_BYTES)
        });
    }

    pub(super) fn excerpt_result(
        &mut self,
        operation: &Operation,
        base: Option<Base>,
        active: &[Lane],
    ) {
        let name = self.program.instr(operation).result_name();
        let value = &operation.operands[0];
        let object = self.world.object(Object::Result(name), Area::Event);
        self.world.objects[object].is_vector |= value.len() > 1;
        for (component, &register) in (0..).zip(value) {
            let purpose = Purpose::of(base).max(Purpose::Unsigned);
            let kind = ValueType::guessed(purpose, self.program.size(register));
            for &lane in active {
                let scalar = self.get(register, lane);
                if !scalar.has(Marks::POINTER) {
                    self.write_event_output(
                        lane,
                        None,
                        PlaceKey::new(object, component),
                        kind,
                        scalar,
                    );
                }
            }
        }
    }

    pub(super) fn rounded_constant(&mut self, operation: &Operation, active: &[Lane]) {
        let instr = self.program.instr(operation);
        let Some(components) = instr.constant() else { return };
        self.set_results(operation, active, |_, _, component| {
            let magnitude = to_float(components[component], instr.shape().bits).abs();
            Scalar::new(components[component]).with_error(ROUNDING * magnitude.max(1.0))
        });
    }
}
