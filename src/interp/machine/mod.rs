//! Runs one snapshot on a batch of trials, with all of their invocations in lockstep.
//!
//! Each block has a list of the lanes that wait at it. Blocks run in the order of the text, and a
//! loop is left only when no lane waits at its header, so lanes meet again where a GPU's would.

mod access;
mod addresses;
mod alu;
mod bytes;
mod coverage;
mod cuts;
mod effects;
mod excerpt;
mod footprint;
mod fragment;
mod kernels;
mod linking;
mod lookup;
mod memory;
mod pointers;
mod resources;
mod subgroup;
mod system;
mod texture;
mod trace;

use crate::interp::decode::{
    Action, Block, Exit, Operation, OperationId, Program, Register, Vector,
};
use crate::interp::setup::{Binding, Generator, Group, Setup, TrialInputs};
use crate::interp::state::{Cuts, End, Lane, Outcome, SnapshotState, Trace, Upstream};
use crate::interp::values::{Marks, Scalar, hash};
use crate::interp::world::{Site, World};
use crate::ir::{FunctionId, Id, mask};
use crate::print::Side;
use smallvec::SmallVec;

/// Shaders cannot recurse, so calls that nest deeper are taken to go on for ever.
const MAX_CALL_DEPTH: usize = 64;

/// The most places that the world may hold.
const MAX_PLACES: usize = 1 << 20;

pub(crate) struct Machine<'a> {
    pub program: &'a Program,
    pub side: Side,
    pub binding: &'a Binding,
    pub group: Group,
    pub setup: &'a Setup,
    pub generator: &'a Generator,
    pub world: &'a mut World,
    pub state: &'a mut SnapshotState,
    pub cuts: &'a mut Cuts,
    pub trials: &'a [TrialInputs],
    pub outcomes: &'a mut [Outcome],
    pub upstream: Option<&'a Upstream>,
    pub trace: Option<&'a mut Trace>,
    /// The later snapshot has run, so what it has not reached can be taken to be gone from it.
    pub is_warm: bool,
    /// By lane.
    pub invocations: Vec<Invocation>,
    /// The functions in progress, the innermost last.
    pub stack: Vec<Frame<'a>>,
    /// The current operation.
    pub operation: OperationId,
    /// How many operations have run.
    pub time: u32,
}

pub(crate) struct Frame<'a> {
    function: FunctionId,
    /// The call, which holds the arguments. An entry point has none.
    call: Option<&'a Operation>,
}

#[derive(Clone, Default)]
pub(crate) struct Invocation {
    pub trial: u16,
    /// Its number within the trial.
    pub number: Lane,
    pub is_discarded: bool,
    /// The block that it came from, which a trace needs to read a phi.
    pub predecessor: usize,
    /// How many vertices it has emitted.
    pub emitted: u32,
    /// For each stream, whether a primitive is open. Absent until the stream's first vertex.
    pub has_open_primitive: [Option<bool>; 4],
}

impl<'a> Machine<'a> {
    pub fn run(mut self) {
        let size = self.group.size;
        self.invocations = Vec::from_iter((0..self.trials.len() * size).map(|lane| Invocation {
            trial: (lane / size) as u16,
            number: (lane % size) as Lane,
            ..Invocation::default()
        }));
        self.state.prepare(self.program, self.invocations.len());
        let mut active = Vec::from_iter(0..self.invocations.len() as Lane);
        if self.program.entries.is_empty() {
            self.stop(&mut active, End::Obstacle("it has no entry point".into()));
        }
        for &entry in &self.program.entries {
            self.call(entry, None, &mut active);
        }
        self.collect_outputs();
    }

    #[inline]
    fn get(&self, register: Register, lane: Lane) -> Scalar {
        self.state.registers[(register, lane)]
    }

    #[inline]
    fn set(&mut self, register: Register, lane: Lane, scalar: Scalar) {
        self.state.registers[(register, lane)] = scalar;
    }

    #[inline]
    fn invocation(&self, lane: Lane) -> &Invocation {
        &self.invocations[usize::from(lane)]
    }

    #[inline]
    fn trial(&self, lane: Lane) -> usize {
        self.invocation(lane).trial.into()
    }

    #[inline]
    fn outcome(&mut self, lane: Lane) -> &mut Outcome {
        let trial = self.trial(lane);
        &mut self.outcomes[trial]
    }

    #[inline]
    fn is_helper(&self, lane: Lane) -> bool {
        self.group.has_helpers && self.invocation(lane).number > 0
    }

    fn site(&self) -> Site {
        self.program.operations[self.operation].site
    }

    /// An undefined value. Its bits vary, so that what replaces a defined value is soon unlike it.
    fn undefined_value(&self, lane: Lane, size: u8) -> Scalar {
        let bits = hash(self.trials[self.trial(lane)].seed) & 0x3fff_3fff_3fff_3fff;
        let bits = if size == 32 { bits >> 7 & mask(23) | 0x4200_0000 } else { bits };
        Scalar::new(bits & mask(size)).as_undefined()
    }

    /// Notes that what a lane does next depends on a scalar, whose taint then goes to the whole
    /// run.
    #[inline]
    fn note_control_dependence(&mut self, lane: Lane, scalar: Scalar) {
        if scalar.is_exact() && scalar.inherited().is_empty() {
            return;
        }
        let site = self.site();
        let outcome = self.outcome(lane);
        if !scalar.is_defined() {
            outcome.undefined.get_or_insert(site);
        }
        outcome.has_unstable_control_flow |= !scalar.is_exact();
        outcome.is_unpaired |= scalar.has(Marks::UNPAIRED);
    }

    fn stop(&mut self, active: &mut Vec<Lane>, end: End) {
        for lane in active.drain(..) {
            self.outcome(lane).end = end.clone();
        }
    }

    /// The call of the function in progress.
    fn current_call(&self) -> Option<&'a Operation> {
        self.stack.last()?.call
    }

    /// Runs a function, and leaves in `active` the lanes that return from it.
    fn call(&mut self, function: FunctionId, call: Option<&'a Operation>, active: &mut Vec<Lane>) {
        let recurses = self.stack.iter().any(|frame| frame.function == function);
        if recurses || self.stack.len() >= MAX_CALL_DEPTH {
            self.stop(active, End::Obstacle("its calls recurse or nest too deeply".into()));
            return;
        }
        self.stack.push(Frame { function, call });
        self.forget_locals(function, active);
        let blocks = &self.program.bodies[function];
        let mut waiting = vec![Vec::new(); blocks.len()];
        let mut returned = Vec::new();
        if let Some(first) = waiting.first_mut() {
            std::mem::swap(first, active);
        }
        // Only a `goto` can leave lanes waiting above the place that has been reached.
        while let Some(mut position) = waiting.iter().position(|lanes| !lanes.is_empty()) {
            while let Some(block) = blocks.get(position) {
                if !waiting[position].is_empty() {
                    std::mem::swap(active, &mut waiting[position]);
                    self.run_block(position, block, active, &mut waiting, &mut returned);
                    active.clear();
                }
                position = match block.closed_loop {
                    Some(header) if !waiting[header].is_empty() => header,
                    _ => position + 1,
                };
            }
        }
        active.append(&mut returned);
        active.sort_unstable();
        self.stack.pop();
    }

    /// Runs a block, and moves its lanes on to the blocks that they wait at next, or to `returned`.
    fn run_block(
        &mut self,
        position: usize,
        block: &Block,
        active: &mut Vec<Lane>,
        waiting: &mut [Vec<Lane>],
        returned: &mut Vec<Lane>,
    ) {
        active.sort_unstable();
        self.charge_steps(block.operations.len() + 1, active);
        for id in block.operations.clone().map(OperationId::new) {
            if active.is_empty() {
                return;
            }
            let operation = &self.program.operations[id];
            self.state.coverage[id].has_run = true;
            if operation.is_needed || self.trace.is_some() {
                self.operation = id;
                self.time += 1;
                self.step(operation, active);
            }
        }
        self.move_into_phis(position, block, active);
        match block.exit {
            Exit::Goto(next) => waiting[next].append(active),
            Exit::Branch { if_true, if_false } => {
                let id = OperationId::new(block.operations.end - 1);
                let condition = self.program.operations[id].operands[0][0];
                self.record_coverage(id, 0, condition, active);
                for &lane in active.iter() {
                    let condition = self.get(condition, lane);
                    self.note_control_dependence(lane, condition);
                    waiting[if condition.bits != 0 { if_true } else { if_false }].push(lane);
                }
            }
            Exit::Return => returned.append(active),
            Exit::Halt => {}
        }
    }

    /// Charges each lane's trial, and drops the lanes of those that need not or may not go on.
    fn charge_steps(&mut self, steps: usize, active: &mut Vec<Lane>) {
        if self.world.places.len() > MAX_PLACES
            || self.state.storage.is_full()
            || self.state.paths.is_full()
        {
            self.stop(active, End::OutOfMemory);
            return;
        }
        let gives_up = self.side == Side::Before && self.trace.is_none();
        active.retain(|&lane| {
            let outcome =
                &mut self.outcomes[usize::from(self.invocations[usize::from(lane)].trial)];
            if outcome.end != End::Finished {
                return false;
            }
            outcome.steps = outcome.steps.saturating_add(steps as u32);
            if outcome.steps > outcome.limit {
                outcome.end = End::OutOfSteps;
            } else if gives_up && outcome.undefined.is_some() {
                outcome.end = End::Dropped;
            }
            outcome.end == End::Finished
        });
    }

    /// All moves read before any writes, since one phi can be another's source.
    fn move_into_phis(&mut self, position: usize, block: &Block, active: &[Lane]) {
        if block.moves.is_empty() {
            return;
        }
        let mut values = SmallVec::<[Scalar; 16]>::new();
        for &lane in active {
            values.clear();
            values.extend(block.moves.iter().map(|copy| self.get(copy.source, lane)));
            for (copy, &value) in block.moves.iter().zip(&values) {
                self.set(copy.phi, lane, value);
            }
            self.invocations[usize::from(lane)].predecessor = position;
        }
    }

    fn step(&mut self, operation: &'a Operation, active: &mut Vec<Lane>) {
        let traced = self.begin_trace(operation, active);
        self.execute(operation, active);
        self.apply_value_cuts(active);
        self.finish_trace(operation, traced);
    }

    fn execute(&mut self, operation: &'a Operation, active: &mut Vec<Lane>) {
        let results = &operation.results;
        match &operation.action {
            Action::Rename | Action::Phi | Action::Branch => {}
            Action::Nothing => self.set_results(operation, active, |_, _, _| Scalar::ZERO),
            Action::Undefined => {
                let size = self.program.size(results[0]);
                self.set_results(operation, active, |machine, lane, _| {
                    machine.undefined_value(lane, size)
                });
            }
            Action::Forward(source) => {
                self.forward(operation, Some(&operation.operands[*source]), active)
            }
            Action::Parameter(index) => {
                let argument = self.current_call().and_then(|call| call.operands.get(*index));
                self.forward(operation, argument, active);
            }
            Action::Alu(op, flags) => self.alu(operation, *op, *flags, active),
            Action::Deref => self.deref(operation, active),
            Action::Access(access) => self.access(operation, access, active),
            Action::Copy => self.copy(operation, active),
            Action::Descriptor => self.descriptor(operation, active),
            Action::BufferAddress => self.buffer_address(operation, active),
            Action::Texture => self.sample(operation, active),
            Action::ImageSize => self.image_size(operation, active),
            Action::System(value) => {
                self.set_results(operation, active, |machine, lane, component| {
                    let definition = machine.program.registers[results[component]];
                    machine.system_value(
                        lane,
                        *value,
                        component,
                        definition.size,
                        definition.purpose,
                    )
                })
            }
            Action::Barycentric(interpolation) => {
                self.barycentric(operation, *interpolation, active)
            }
            Action::Derivative { along_y, is_fine } => {
                self.derivative(operation, *along_y, *is_fine, active)
            }
            Action::Collective(collective) => self.collective(operation, *collective, active),
            Action::Barrier => self.state.storage.pass_barrier(),
            Action::Discard { demotes } => self.discard(operation, *demotes, active),
            Action::IsHelper => {
                let size = self.program.size(results[0]);
                self.set_results(operation, active, |machine, lane, _| {
                    Scalar::truth(machine.invocation(lane).is_discarded, size)
                });
            }
            Action::EmitVertex => self.emit_vertex(operation, active),
            Action::EndPrimitive => self.end_primitive(operation, active),
            Action::Function { per_invocation } => {
                self.unknown_function(operation, *per_invocation, active)
            }
            Action::Effect => self.unknown_effect(operation, active),
            Action::Call(function) => self.call(*function, Some(operation), active),
            Action::Input => self.excerpt_input(operation, active),
            Action::Pointer(pointee) => self.excerpt_pointer(operation, pointee, active),
            Action::Rounded => self.rounded_constant(operation, active),
            Action::Result(base) => self.excerpt_result(operation, *base, active),
            Action::Obstacle(cause) => self.stop(active, End::Obstacle(cause.clone())),
        }
    }

    /// Whether a result has to be computed. A trace shows dead values too.
    #[inline]
    fn is_wanted(&self, register: Register) -> bool {
        self.program.registers[register].is_live || self.trace.is_some()
    }

    /// Sets each wanted component of the result in each lane.
    #[inline]
    fn set_results(
        &mut self,
        operation: &Operation,
        active: &[Lane],
        mut value: impl FnMut(&mut Self, Lane, usize) -> Scalar,
    ) {
        for (component, &register) in operation.results.iter().enumerate() {
            if self.is_wanted(register) {
                for &lane in active {
                    let scalar = value(self, lane, component);
                    self.set(register, lane, scalar);
                }
            }
        }
    }

    fn forward(&mut self, operation: &Operation, source: Option<&Vector>, active: &[Lane]) {
        self.set_results(operation, active, |machine, lane, component| {
            // A pointer has one register, whatever its shape.
            match source.and_then(|source| source.get(component).or(source.first())) {
                Some(&register) => machine.get(register, lane),
                None => Scalar::ZERO.as_undefined(),
            }
        });
    }
}
