//! Every step of one trial, with what each result was computed from.

use super::action::{AccessKind, Action};
use super::alu::Components;
use super::machine::Machine;
use super::outcome::Site;
use super::program::Operation;
use super::registers::Lane;
use super::scalar::Scalar;
use crate::ir::{AluOp, Op};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::Range;

/// A longer run is traced only this far.
const MAX_TRACED: usize = 400_000;

/// A step's index in its trace, and a component of its result.
pub(crate) type Origin = (usize, usize);

#[derive(Default)]
pub(crate) struct Trace {
    pub steps: Vec<Step>,
    pub by_site: FxHashMap<Site, Vec<usize>>,
    /// Only these invocations are traced, if any are given.
    only: Option<Range<Lane>>,
    by_lane: FxHashMap<(Site, Lane), Vec<usize>>,
    /// The step that each lane is making.
    current: FxHashMap<Lane, usize>,
}

pub(crate) struct Step {
    pub site: Site,
    pub invocation: usize,
    /// Its result; for a store or an effect what it put out, and for a branch its condition.
    pub results: Components,
    /// What the results were computed from: each of these feeds one component, or else all.
    pub sources: SmallVec<[(Option<u8>, u32, u8); 3]>,
}

impl Scalar {
    /// The store that last wrote a scalar of a traced run.
    pub(crate) fn writer(self) -> Option<Origin> {
        self.origin().map(|origin| (origin / 16, origin % 16))
    }
}

impl Step {
    pub fn sources_of(&self, component: usize) -> impl Iterator<Item = Origin> {
        let feeding = self
            .sources
            .iter()
            .filter(move |source| source.0.is_none_or(|own| usize::from(own) == component));
        feeding.map(|&(_, step, component)| (step as usize, component.into()))
    }
}

impl Trace {
    /// Traces as many of the invocations around one as fit, given the steps that all of them take.
    pub fn around(invocation: Lane, invocations: usize, steps: usize) -> Self {
        let fitting =
            (invocations * MAX_TRACED / 2 / steps.max(1)).clamp(1, invocations.next_power_of_two());
        let count = (1 << fitting.ilog2()) as Lane;
        let first = invocation / count * count;
        Self { only: Some(first..first + count), ..Self::default() }
    }

    pub fn of_invocation(invocation: Lane) -> Self {
        Self { only: Some(invocation..invocation + 1), ..Self::default() }
    }

    pub fn is_cut_short(&self) -> bool {
        self.steps.len() >= MAX_TRACED
    }

    /// The others' steps stay, since the first invocation's results come from them.
    pub fn hide_all_but_first_invocation(&mut self) {
        for times in self.by_site.values_mut() {
            times.retain(|&time| self.steps[time].invocation == 0);
        }
    }

    /// The steps at which an instruction ran in one invocation.
    pub fn runs(&self, site: Site, invocation: usize) -> &[usize] {
        self.by_lane.get(&(site, invocation as Lane)).map_or(&[], Vec::as_slice)
    }
}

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
                trace.steps.push(Step {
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
