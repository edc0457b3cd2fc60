//! Records each operation of a traced run as a step.

use super::Machine;
use crate::interp::decode::{AccessKind, Action, Operation};
use crate::interp::state::{Dependence, Dependences, Lane, MAX_STEP_RESULTS, Trace, TraceStep};
use crate::interp::values::{Components, Scalar};
use crate::interp::world::Site;
use crate::ir::{AluOp, Op};

impl Machine<'_> {
    /// Starts a step for each traced lane, and gives those lanes with the indices of their steps.
    pub(super) fn begin_trace(
        &mut self,
        operation: &Operation,
        active: &[Lane],
    ) -> Vec<(Lane, usize)> {
        let Some(trace) = self.trace.take() else { return Vec::new() };
        let site = operation.site;
        let mut begun = Vec::new();
        trace.current.clear();
        for &lane in active {
            if !trace.wants(lane) {
                continue;
            }
            let index = trace.steps.len();
            let dependences = self.dependences(trace, operation, lane);
            trace.steps.push(TraceStep {
                site,
                invocation: lane.into(),
                results: Components::new(),
                dependences,
            });
            trace.by_site.entry(site).or_default().push(index);
            trace.current.insert(lane, index);
            begun.push((lane, index));
        }
        self.trace = Some(trace);
        begun
    }

    pub(super) fn finish_trace(&mut self, operation: &Operation, begun: Vec<(Lane, usize)>) {
        let Some(trace) = self.trace.as_deref_mut() else { return };
        let shown = if matches!(operation.action, Action::Branch) {
            &operation.operands[0]
        } else {
            &operation.results
        };
        let is_load = match &operation.action {
            Action::Access(access) => !matches!(access.kind, AccessKind::Store { .. }),
            _ => false,
        };
        for (lane, index) in begun {
            trace.by_lane.entry((operation.site, lane)).or_default().push(index);
            let step = &mut trace.steps[index];
            if !shown.is_empty() {
                let results = shown.iter().map(|&register| self.state.registers[(register, lane)]);
                step.results = results
                    .map(|scalar| if is_load { scalar } else { scalar.with_origin(None) })
                    .collect();
            }
            if is_load {
                for (component, scalar) in step.results.iter().enumerate() {
                    if let Some(writer) = scalar.writer() {
                        step.dependences.push(Dependence::new(Some(component), writer));
                    }
                }
            }
        }
    }

    /// Marks a value with the step that is storing it, and shows it as that step's result.
    #[inline]
    pub(super) fn trace_store(&mut self, lane: Lane, value: Scalar) -> Scalar {
        let Some(trace) = self.trace.as_deref_mut() else { return value };
        let Some(&index) = trace.current.get(&lane) else { return value.with_origin(None) };
        let results = &mut trace.steps[index].results;
        if results.len() < MAX_STEP_RESULTS {
            results.push(value.with_origin(None));
        }
        value.with_writer((index, results.len() - 1))
    }

    /// Notes that a copy has read a value, which it is about to store.
    pub(super) fn trace_copy(&mut self, lane: Lane, value: Scalar) {
        if let Some(trace) = self.trace.as_deref_mut()
            && let Some(&index) = trace.current.get(&lane)
            && let Some(writer) = value.writer()
        {
            let step = &mut trace.steps[index];
            let component = step.results.len().min(MAX_STEP_RESULTS - 1);
            step.dependences.push(Dependence::new(Some(component), writer));
        }
    }

    /// The components of earlier steps that an operation is about to read in a lane.
    fn dependences(&self, trace: &Trace, operation: &Operation, lane: Lane) -> Dependences {
        let function = &self.program.shader.functions[operation.site.function];
        let instr = self.program.instr(operation);
        let mut dependences = Dependences::new();
        if let Action::Parameter(index) = operation.action
            && let Some(call) = self.current_call()
            && let Some(argument) = self.program.instr(call).srcs.get(index)
            && let Some(&step) =
                trace.runs(Site { instr: argument.value, ..call.site }, lane.into()).last()
        {
            for component in 0..operation.results.len() {
                dependences.push(Dependence::new(Some(component), (step, component)));
            }
        }
        let info = instr.alu().and_then(AluOp::info);
        for (position, source) in instr.srcs.iter().enumerate() {
            let site = Site { instr: source.value, ..operation.site };
            // The phis of a block all read before any of them writes.
            let mut earlier = trace.runs(site, lane.into()).iter().rev();
            let is_sibling = instr.is_phi()
                && function[source.value].is_phi()
                && source.value < operation.site.instr
                && function.block_of(source.value) == function.block_of(operation.site.instr);
            if is_sibling {
                earlier.next();
            }
            let Some(&step) = earlier.next() else { continue };
            let width = if source.swizzle.is_empty() {
                function[source.value].shape().width()
            } else {
                source.swizzle.len()
            };
            let mut stored = 0;
            for component in 0..width {
                let fed = match (&instr.op, &operation.action) {
                    (Op::Phi(blocks), _) => {
                        let predecessor =
                            function.blocks_in_order().nth(self.invocation(lane).predecessor);
                        if predecessor != blocks.get(position).copied() {
                            continue;
                        }
                        Some(component)
                    }
                    (Op::Alu(op, _), _) if op.is_vec() => Some(position),
                    (Op::Alu(op, _), _) if op.family() == AluOp::Bcsel && position > 0 => {
                        let condition = self.get(operation.operands[0][component], lane);
                        let chosen = if condition.bits != 0 { 1 } else { 2 };
                        if position != chosen {
                            continue;
                        }
                        Some(component)
                    }
                    _ if info.is_some_and(|info| info.inputs[position].components == 0) => {
                        Some(component)
                    }
                    (_, Action::Access(access))
                        if let AccessKind::Store { data, mask } = access.kind =>
                    {
                        if position != data || mask >> component & 1 == 0 {
                            continue;
                        }
                        stored += 1;
                        Some(stored - 1)
                    }
                    _ => None,
                };
                let read = if source.swizzle.is_empty() {
                    component
                } else {
                    source.swizzle.lane(component)
                };
                dependences.push(Dependence::new(fed, (step, read)));
            }
        }
        dependences
    }
}
