//! Every step of one trial, with what each result was computed from.

use super::Machine;
use crate::interp::decode::{AccessKind, Action, Operation};
use crate::interp::state::{Lane, MAX_TRACED, Trace, TraceStep};
use crate::interp::values::{Components, Scalar};
use crate::interp::world::Site;
use crate::ir::{AluOp, Op};
use smallvec::SmallVec;

impl Machine<'_> {
    /// Starts a step for each traced lane, and gives them.
    pub(super) fn begin_trace(
        &mut self,
        operation: &Operation,
        active: &[Lane],
    ) -> Vec<(Lane, usize)> {
        let Some(trace) = self.trace.take() else { return Vec::new() };
        let mut begun = Vec::new();
        trace.current.clear();
        for &lane in active {
            if trace.steps.len() < MAX_TRACED
                && trace.only.as_ref().is_none_or(|only| only.contains(&lane))
            {
                let (index, site) = (trace.steps.len(), operation.site);
                let sources = self.sources(trace, operation, lane);
                trace.steps.push(TraceStep {
                    site,
                    invocation: lane.into(),
                    results: Components::new(),
                    sources,
                });
                trace.by_site.entry(site).or_default().push(index);
                trace.current.insert(lane, index);
                begun.push((lane, index));
            }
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
        let is_load = matches!(&operation.action, Action::Access(access) if !matches!(access.kind, AccessKind::Store { .. }));
        for (lane, index) in begun {
            trace.by_lane.entry((operation.site, lane)).or_default().push(index);
            let step = &mut trace.steps[index];
            if !shown.is_empty() {
                let results = shown.iter().map(|&register| self.state.registers[(register, lane)]);
                step.results = results
                    .map(|scalar| if is_load { scalar } else { scalar.with_origin(None) })
                    .collect();
            }
            for (component, scalar) in step.results.iter().enumerate().filter(|_| is_load) {
                if let Some((store, stored)) = scalar.writer() {
                    step.sources.push((Some(component as u8), store as u32, stored as u8));
                }
            }
        }
    }

    /// Marks a value with the step that is storing it, and shows it as that step's result.
    #[inline]
    pub(super) fn stamped(&mut self, lane: Lane, value: Scalar) -> Scalar {
        let Some(trace) = self.trace.as_deref_mut() else { return value };
        let Some(&index) = trace.current.get(&lane) else { return value.with_origin(None) };
        let results = &mut trace.steps[index].results;
        if results.len() < 16 {
            results.push(value.with_origin(None));
        }
        value.with_origin(Some(index * 16 + results.len() - 1))
    }

    /// Notes that a copy has read a value, which it is about to store.
    pub(super) fn trace_copy(&mut self, lane: Lane, value: Scalar) {
        if let Some(trace) = self.trace.as_deref_mut()
            && let (Some(&index), Some((store, stored))) =
                (trace.current.get(&lane), value.writer())
        {
            let step = &mut trace.steps[index];
            step.sources.push((Some(step.results.len().min(15) as u8), store as u32, stored as u8));
        }
    }

    fn sources(
        &self,
        trace: &Trace,
        operation: &Operation,
        lane: Lane,
    ) -> SmallVec<[(Option<u8>, u32, u8); 3]> {
        let (function, instr) = (
            &self.program.shader.functions[operation.site.function],
            self.program.instr(operation),
        );
        let mut sources = SmallVec::new();
        if let Action::Parameter(index) = operation.action {
            let call = self.calls.last().and_then(|call| Some(call.1?.site));
            let argument = call.and_then(|call| {
                let value =
                    self.program.shader.functions[call.function][call.instr].srcs.get(index)?.value;
                trace.runs(Site { instr: value, ..call }, lane.into()).last()
            });
            let components = 0..operation.results.len() as u8;
            sources.extend(
                argument
                    .into_iter()
                    .flat_map(|&step| components.clone().map(move |c| (Some(c), step as u32, c))),
            );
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
            let Some(&step) = earlier.nth(usize::from(is_sibling)) else { continue };
            let width = if source.swizzle.is_empty() {
                function[source.value].shape().width()
            } else {
                source.swizzle.len()
            };
            let mut stored = 0;
            for own in 0..width {
                let fed = match (&instr.op, &operation.action) {
                    (Op::Phi(blocks), _) => {
                        let came_from =
                            function.blocks_in_order().nth(self.invocation(lane).came_from);
                        if came_from != blocks.get(position).copied() {
                            continue;
                        }
                        Some(own)
                    }
                    (Op::Alu(op, _), _) if op.is_vec() => Some(position),
                    (Op::Alu(op, _), _) if op.family() == AluOp::Bcsel && position > 0 => {
                        if (self.get(operation.operands[0][own], lane).bits != 0) != (position == 1)
                        {
                            continue;
                        }
                        Some(own)
                    }
                    _ if info.is_some_and(|info| info.inputs[position].components == 0) => {
                        Some(own)
                    }
                    (_, Action::Access(access))
                        if let AccessKind::Store { data, mask } = access.kind =>
                    {
                        if position != data || mask >> own & 1 == 0 {
                            continue;
                        }
                        stored += 1;
                        Some(stored - 1)
                    }
                    _ => None,
                };
                let component =
                    if source.swizzle.is_empty() { own } else { source.swizzle.lane(own) };
                sources.push((fed.map(|fed| fed as u8), step as u32, component as u8));
            }
        }
        sources
    }
}
