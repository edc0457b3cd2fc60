//! What a shader does rather than stores: discards, vertices, and all that is not modelled.

use super::{Invocation, Machine};
use crate::interp::decode::Operation;
use crate::interp::state::{ALL_BYTES, Lane, Pointer, Sink};
use crate::interp::values::{Bits, Marks, Purpose, Scalar, ValueType, hash};
use crate::interp::world::{
    Area, Event, OCCURRED, Object, ObjectId, PlaceKey, Signature, VECTOR_STRIDE,
};
use crate::ir::{Attribute, Base, Key, Op};
use std::sync::Arc;

impl Machine<'_> {
    /// Adds an output to a lane's outcome without storing it, since nothing can read it back.
    pub(super) fn write_event_output(
        &mut self,
        lane: Lane,
        vertex: Option<u32>,
        location: PlaceKey,
        kind: ValueType,
        value: Scalar,
    ) {
        if self.is_helper(lane) {
            return;
        }
        let place = self.world.place(location, kind);
        let value = self.trace_store(lane, value);
        self.reach(location.object);
        let sink = Sink { invocation: self.invocation(lane).number, vertex, place };
        self.outcome(lane).outputs.insert(sink, value);
    }

    fn write_event(&mut self, lane: Lane, vertex: Option<u32>, event: Event, bits: u64) {
        let object = self.world.object(Object::Event(self.binding.stage, event), Area::Event);
        let (base, value) = match event {
            Event::Discarded | Event::StartsPrimitive => (Base::Bool, Scalar::truth(bits != 0, 32)),
            Event::VerticesEmitted | Event::Stream => (Base::Uint, Scalar::new(bits)),
        };
        let kind = ValueType::declared(base, 32, Purpose::Unknown);
        self.write_event_output(lane, vertex, PlaceKey::new(object, 0), kind, value);
    }

    pub(super) fn collect_events(&mut self) {
        for lane in 0..self.invocations.len() as Lane {
            let &Invocation { trial, number, emitted, is_discarded, .. } = self.invocation(lane);
            if emitted > 0 {
                self.write_event(lane, None, Event::VerticesEmitted, emitted.into());
            }
            // What a discarded pixel has exported goes nowhere.
            if is_discarded {
                let is_effect =
                    |sink: &Sink| matches!(self.world.info(sink.place).object, Object::Effect(..));
                self.outcomes[usize::from(trial)]
                    .outputs
                    .retain(|sink, _| sink.invocation != number || !is_effect(sink));
            }
        }
    }

    pub(super) fn discard(&mut self, operation: &Operation, demotes: bool, active: &mut Vec<Lane>) {
        let condition = operation.operands.first().map(|operand| operand[0]);
        if let Some(condition) = condition {
            self.record_coverage(self.operation, 0, condition, active);
        }
        active.retain(|&lane| {
            let condition = condition.map_or(Scalar::new(1), |condition| self.get(condition, lane));
            self.note_control_dependence(lane, condition);
            if condition.bits != 0 {
                self.invocations[usize::from(lane)].is_discarded = true;
                self.write_event(lane, None, Event::Discarded, 1);
            }
            condition.bits == 0 || demotes
        });
    }

    fn stream(&self, operation: &Operation) -> usize {
        let intrinsic = self.program.instr(operation).intrinsic();
        intrinsic.and_then(|intrinsic| intrinsic.number(Key::StreamId)).unwrap_or(0) as usize % 4
    }

    /// Makes the outputs those of a vertex. They are undefined afterwards, but keep their bits, as
    /// they would on most GPUs.
    pub(super) fn emit_vertex(&mut self, operation: &Operation, active: &mut Vec<Lane>) {
        let stream = self.stream(operation);
        let mut outputs = self.state.storage.columns();
        outputs.retain(|&(place, _)| self.world.places[place].area == Area::Output);
        let primitive = self.program.shader.field("output_primitive");
        let makes_points = primitive.is_some_and(|name| name.ends_with("POINTS") || name == "0");
        self.charge_steps(outputs.len(), active);
        for &lane in active.iter() {
            let invocation = &mut self.invocations[usize::from(lane)];
            if invocation.emitted >= self.group.max_vertices {
                continue;
            }
            let number = invocation.number;
            let vertex = Some(invocation.emitted);
            let was_open = invocation.has_open_primitive[stream].replace(true);
            invocation.emitted += 1;
            for &(place, start) in &outputs {
                if let Some(value) = self.state.storage.private_mut(start, lane) {
                    let emitted = std::mem::replace(value, value.as_undefined());
                    self.outcome(lane)
                        .outputs
                        .insert(Sink { invocation: number, vertex, place }, emitted);
                }
            }
            if stream > 0 {
                self.write_event(lane, vertex, Event::Stream, stream as u64);
            }
            // A primitive that was ended shows only now that another vertex follows.
            if !makes_points && let Some(was_open) = was_open {
                self.write_event(lane, vertex, Event::StartsPrimitive, u64::from(!was_open));
            }
        }
    }

    pub(super) fn end_primitive(&mut self, operation: &Operation, active: &[Lane]) {
        let stream = self.stream(operation);
        for &lane in active {
            let invocation = &mut self.invocations[usize::from(lane)];
            if let Some(is_open) = &mut invocation.has_open_primitive[stream] {
                *is_open = false;
            }
        }
    }

    fn signature(&self, operation: &Operation) -> Arc<Signature> {
        use Key::*;
        let instr = self.program.instr(operation);
        let indices = match &instr.op {
            Op::Intrinsic(intrinsic) => {
                let is_promise = |key| {
                    matches!(
                        key,
                        Access
                            | AlignMul
                            | AlignOffset
                            | Range
                            | RangeBase
                            | WriteMask
                            | ArgUpperBound
                    )
                };
                intrinsic.indices.iter().filter(|(key, _)| !is_promise(*key)).cloned().collect()
            }
            Op::Call(call) => vec![(Bare, Attribute::Text(call.callee.clone()))],
            _ => Vec::new(),
        };
        Arc::new(Signature {
            stage: self.binding.stage,
            opcode: instr.opcode(),
            indices,
            size: instr.shape().bits,
        })
    }

    /// A scalar's bits, or for a pointer something that is the same in both snapshots.
    fn comparable_bits(&mut self, scalar: Scalar) -> u64 {
        let Some(pointer) = Pointer::of(scalar) else { return scalar.bits };
        let object = self.object_of(pointer.path);
        hash((self.world.objects[object].hash, pointer.element))
    }

    /// Runs an operation that is not modelled and has no effect. Its result for each list of
    /// arguments is an input.
    pub(super) fn unknown_function(
        &mut self,
        operation: &Operation,
        per_invocation: bool,
        active: &[Lane],
    ) {
        let signature = self.signature(operation);
        let instr = self.program.instr(operation);
        let bound =
            instr.intrinsic().and_then(|i| i.number(Key::ArgUpperBound)).filter(|&bound| bound > 0);
        // An ALU opcode is a function of each component apart, so that splitting it changes
        // nothing.
        let is_componentwise =
            instr.alu().and_then(|op| op.info()).is_some_and(|info| info.output.components == 0);
        let mut last: Option<(Bits, ObjectId)> = None;
        self.set_results(operation, active, |machine, lane, component| {
            let mut arguments = Bits::new();
            let mut taint = Scalar::ZERO;
            for operand in &operation.operands {
                let registers =
                    if is_componentwise { &operand[component..=component] } else { operand };
                for &register in registers {
                    let scalar = machine.get(register, lane);
                    arguments.push(machine.comparable_bits(scalar));
                    taint = taint.depending_on(scalar);
                }
            }
            let object = match &last {
                Some((last_arguments, object)) if *last_arguments == arguments => *object,
                _ => {
                    let call = Object::Function(signature.clone(), arguments.clone());
                    let object = machine.world.object(call, Area::System);
                    last = Some((arguments, object));
                    object
                }
            };
            let index = if is_componentwise { 0 } else { component as u64 };
            let invocation = if per_invocation { machine.invocation(lane).number } else { 0 };
            // A value that has a bound counts invocations, so all of them start from one input.
            let key = PlaceKey {
                object,
                index,
                invocation: if bound.is_some() { 0 } else { invocation },
            };
            let definition = machine.program.registers[operation.results[component]];
            let place =
                machine.world.place(key, ValueType::guessed(definition.purpose, definition.size));
            let result = machine.read(lane, place, ALL_BYTES).depending_on(taint);
            match bound {
                Some(bound) => {
                    let bits = result.bits.wrapping_add(invocation.into()) % (bound as u64 + 1);
                    Scalar { bits, ..result }.with_origin(None)
                }
                None => result,
            }
        });
    }

    /// Runs an effect that is not modelled: its operands are outputs, and its result is an input.
    /// Passes keep such effects in order, so the nth of a kind is the nth in the other snapshot
    /// too.
    pub(super) fn unknown_effect(&mut self, operation: &Operation, active: &[Lane]) {
        let signature = self.signature(operation);
        let intrinsic = self.program.instr(operation).intrinsic();
        let write_mask = intrinsic.map_or(u16::MAX, |intrinsic| intrinsic.write_mask());
        let takes_floats =
            intrinsic.and_then(|intrinsic| intrinsic.data_type()) == Some(Base::Float);
        let first = self.world.object(Object::Effect(signature.clone(), 0), Area::Event);
        for &lane in active {
            let count = self.state.storage.effects.entry((first, lane)).or_default();
            let nth = *count;
            *count += 1;
            let object = if nth == 0 {
                first
            } else {
                self.world.object(Object::Effect(signature.clone(), nth), Area::Event)
            };
            for (source, operand) in (0..).zip(&operation.operands) {
                for (component, &register) in (0..).zip(operand) {
                    let scalar = self.get(register, lane);
                    if scalar.has(Marks::POINTER) || source == 0 && write_mask >> component & 1 == 0
                    {
                        continue;
                    }
                    let definition = self.program.registers[register];
                    let is_float = scalar.has(Marks::FLOAT) || takes_floats && operand.len() > 2;
                    let purpose = if is_float {
                        Purpose::Float
                    } else {
                        definition.purpose.max(Purpose::Unsigned)
                    };
                    let key = PlaceKey::new(object, source * VECTOR_STRIDE + component);
                    let kind = ValueType::guessed(purpose, definition.size);
                    self.write_event_output(lane, None, key, kind, scalar);
                }
            }
            let occurred = PlaceKey::new(object, OCCURRED);
            let kind = ValueType::declared(Base::Bool, 32, Purpose::Unknown);
            self.write_event_output(lane, None, occurred, kind, Scalar::truth(true, 32));
            for (component, &register) in (0..).zip(&operation.results) {
                let result = Object::Function(signature.clone(), Bits::from_slice(&[nth.into()]));
                let result = self.world.object(result, Area::System);
                let definition = self.program.registers[register];
                let kind = ValueType::guessed(definition.purpose, definition.size);
                let place = self.world.place(PlaceKey::new(result, component), kind);
                let value = self.read(lane, place, ALL_BYTES);
                self.set(register, lane, value.truncated(definition.size));
            }
        }
    }
}
