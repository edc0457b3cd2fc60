//! What a shader does rather than stores: discards, vertices, and all that is not modelled.

use super::Machine;
use crate::interp::decode::Operation;
use crate::interp::state::{Lane, Pointer, Sink};
use crate::interp::values::{Bits, Marks, Purpose, Scalar, ValueType, hash};
use crate::interp::world::{Area, Event, OCCURRED, Object, ObjectId, PlaceKey, Signature};
use crate::ir::{Attribute, Base, Key, Op, mask};
use std::sync::Arc;

impl Machine<'_> {
    pub(super) fn note(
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
        let (place, value) = (self.world.place(location, kind), self.stamped(lane, value));
        self.reach(location.object);
        let sink = Sink { invocation: self.invocation(lane).number, vertex, place };
        self.outcome(lane).outputs.insert(sink, value);
    }

    fn note_event(&mut self, lane: Lane, vertex: Option<u32>, event: Event, bits: u64) {
        let object = self.world.object(Object::Event(self.binding.stage, event), Area::Event);
        let base = if matches!(event, Event::Discarded | Event::StartsPrimitive) {
            Base::Bool
        } else {
            Base::Uint
        };
        let value =
            if base == Base::Bool { Scalar::truth(bits != 0, 32) } else { Scalar::new(bits) };
        self.note(
            lane,
            vertex,
            PlaceKey::new(object, 0),
            ValueType::declared(base, 32, Purpose::Unknown),
            value,
        );
    }

    pub(super) fn collect_events(&mut self) {
        for lane in 0..self.lanes.len() as Lane {
            if self.invocation(lane).emitted > 0 {
                self.note_event(
                    lane,
                    None,
                    Event::VerticesEmitted,
                    self.invocation(lane).emitted.into(),
                );
            }
            // What a discarded pixel has exported goes nowhere.
            let (number, trial) = (self.invocation(lane).number, self.trial(lane));
            if self.invocation(lane).is_discarded {
                let is_effect =
                    |sink: &Sink| matches!(self.world.info(sink.place).object, Object::Effect(..));
                self.outcomes[trial]
                    .outputs
                    .retain(|sink, _| sink.invocation != number || !is_effect(sink));
            }
        }
    }

    pub(super) fn discard(&mut self, operation: &Operation, demotes: bool, active: &mut Vec<Lane>) {
        let condition = operation.operands.first().map(|operand| operand[0]);
        if let Some(condition) = condition {
            self.cover(self.operation, 0, condition, active);
        }
        active.retain(|&lane| {
            let condition = condition.map_or(Scalar::new(1), |condition| self.get(condition, lane));
            self.decide(lane, condition);
            if condition.bits != 0 {
                self.lanes[usize::from(lane)].is_discarded = true;
                self.note_event(lane, None, Event::Discarded, 1);
            }
            condition.bits == 0 || demotes
        });
    }

    fn stream(&self, operation: &Operation) -> usize {
        let intrinsic = self.program.instr(operation).intrinsic();
        intrinsic.and_then(|intrinsic| intrinsic.number(Key::StreamId)).unwrap_or(0) as usize % 4
    }

    /// Outputs are undefined afterwards, but keep their bits, as they would on most GPUs.
    pub(super) fn emit_vertex(&mut self, operation: &Operation, active: &mut Vec<Lane>) {
        let stream = self.stream(operation);
        let outputs = self
            .state
            .storage
            .columns()
            .filter(|(place, _)| self.world.places[*place].area == Area::Output);
        let outputs = Vec::from_iter(outputs);
        let makes_points = self
            .program
            .shader
            .field("output_primitive")
            .is_some_and(|p| p.ends_with("POINTS") || p == "0");
        self.spend(outputs.len(), active);
        for &lane in active.iter() {
            let invocation = &mut self.lanes[usize::from(lane)];
            if invocation.emitted >= self.group.most_vertices {
                continue;
            }
            let (number, vertex) = (invocation.number, Some(invocation.emitted));
            let was_open = invocation.is_open[stream].replace(true);
            invocation.emitted += 1;
            for &(place, start) in &outputs {
                if let Some(value) = self.state.storage.held(start, lane) {
                    let emitted = std::mem::replace(value, value.as_undefined());
                    self.outcome(lane)
                        .outputs
                        .insert(Sink { invocation: number, vertex, place }, emitted);
                }
            }
            if stream > 0 {
                self.note_event(lane, vertex, Event::Stream, stream as u64);
            }
            // A primitive that was ended shows only now that another vertex follows.
            if let Some(was_open) = was_open.filter(|_| !makes_points) {
                self.note_event(lane, vertex, Event::StartsPrimitive, u64::from(!was_open));
            }
        }
    }

    pub(super) fn end_primitive(&mut self, operation: &Operation, active: &[Lane]) {
        let stream = self.stream(operation);
        for &lane in active {
            if let Some(is_open) = &mut self.lanes[usize::from(lane)].is_open[stream] {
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
    fn portable(&mut self, scalar: Scalar) -> u64 {
        let Some(pointer) = Pointer::of(scalar) else { return scalar.bits };
        let object = self.object_of(pointer.path);
        hash((self.world.objects[object].hash, pointer.element))
    }

    pub(super) fn function(
        &mut self,
        operation: &Operation,
        per_invocation: bool,
        active: &[Lane],
    ) {
        let (signature, instr) = (self.signature(operation), self.program.instr(operation));
        let bound =
            instr.intrinsic().and_then(|i| i.number(Key::ArgUpperBound)).filter(|&bound| bound > 0);
        // An ALU opcode answers for each component apart, so that splitting it changes nothing.
        let is_componentwise =
            instr.alu().and_then(|op| op.info()).is_some_and(|info| info.output.components == 0);
        let mut last: Option<(Bits, ObjectId)> = None;
        self.give(operation, active, |machine, lane, component| {
            let (mut question, mut doubts) = (Bits::new(), Scalar::ZERO);
            for operand in &operation.operands {
                for &register in
                    if is_componentwise { &operand[component..=component] } else { operand }
                {
                    let scalar = machine.get(register, lane);
                    question.push(machine.portable(scalar));
                    doubts = doubts.depending_on(scalar);
                }
            }
            let object = match &last {
                Some((asked, object)) if *asked == question => *object,
                _ => {
                    let object = machine.world.object(
                        Object::Function(signature.clone(), question.clone()),
                        Area::System,
                    );
                    last.insert((question, object)).1
                }
            };
            let index = if is_componentwise { 0 } else { component as u64 };
            let invocation = if per_invocation { machine.invocation(lane).number } else { 0 };
            let definition = machine.program.registers[operation.results[component]];
            // A value that has a bound counts invocations, and so differs from one to the next.
            let location = PlaceKey {
                object,
                index,
                invocation: if bound.is_some() { 0 } else { invocation },
            };
            let place = machine
                .world
                .place(location, ValueType::guessed(definition.purpose, definition.size));
            let answer = machine.read(lane, place, 0xf).depending_on(doubts);
            match bound {
                Some(bound) => {
                    let bits = answer.bits.wrapping_add(invocation.into()) % (bound as u64 + 1);
                    Scalar { bits, ..answer }.with_origin(None)
                }
                None => answer,
            }
        });
    }

    /// Passes keep unknown effects in order, so the nth of its kind is the nth on the other side.
    pub(super) fn effect(&mut self, operation: &Operation, active: &[Lane]) {
        let (signature, instr) = (self.signature(operation), self.program.instr(operation));
        let written = instr.intrinsic().map_or(u16::MAX, |intrinsic| intrinsic.write_mask());
        let takes_floats = instr.intrinsic().and_then(|i| i.data_type()) == Some(Base::Float);
        let first = self.world.object(Object::Effect(signature.clone(), 0), Area::Event);
        for &lane in active {
            let count = self.state.storage.effects.entry((first, lane)).or_default();
            let time = std::mem::replace(count, *count + 1);
            let object = if time == 0 {
                first
            } else {
                self.world.object(Object::Effect(signature.clone(), time), Area::Event)
            };
            for (source, operand) in (0..).zip(&operation.operands) {
                for (component, &register) in (0..).zip(operand) {
                    let (scalar, definition) =
                        (self.get(register, lane), self.program.registers[register]);
                    if !scalar.has(Marks::POINTER) && (source > 0 || written >> component & 1 == 1)
                    {
                        let purpose =
                            if scalar.has(Marks::FLOAT) || takes_floats && operand.len() > 2 {
                                Purpose::Float
                            } else {
                                definition.purpose.max(Purpose::Unsigned)
                            };
                        let location = PlaceKey::new(object, source * 16 + component);
                        self.note(
                            lane,
                            None,
                            location,
                            ValueType::guessed(purpose, definition.size),
                            scalar,
                        );
                    }
                }
            }
            let kind = ValueType::declared(Base::Bool, 32, Purpose::Unknown);
            self.note(lane, None, PlaceKey::new(object, OCCURRED), kind, Scalar::truth(true, 32));
            for (component, &register) in (0..).zip(&operation.results) {
                let answer = self.world.object(
                    Object::Function(signature.clone(), [time.into()][..].into()),
                    Area::System,
                );
                let definition = self.program.registers[register];
                let place = self.world.place(
                    PlaceKey::new(answer, component),
                    ValueType::guessed(definition.purpose, definition.size),
                );
                let value = self.read(lane, place, 0xf);
                self.set(
                    register,
                    lane,
                    Scalar { bits: value.bits & mask(definition.size), ..value },
                );
            }
        }
    }
}
