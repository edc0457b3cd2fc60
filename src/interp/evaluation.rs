//! One run as a user sees it: its inputs, its outputs and what each instruction computed.

use super::alu::Lanes;
use super::{
    Assumptions, Bench, End, Executed, Inputs, MAX_STEPS, Number, Observer, Outcome, Scalar, Sink,
    Site, Trial,
};
use crate::ir::{Base, Shader, Target, validate};
use crate::print::{Side, number};
use rustc_hash::FxHashMap;
use std::fmt;
use std::sync::Arc;

/// A longer run is traced only this far.
const MAX_TRACED: usize = 400_000;

/// One lane of a result.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Component {
    pub bits: u64,
    pub size: u8,
    /// The type that its declaration or its uses suggest.
    pub base: Option<Base>,
    pub is_defined: bool,
}

#[derive(Clone, PartialEq, Debug)]
pub struct Output {
    /// Such as `color`, or `gl_Position of vertex 2`.
    pub name: String,
    /// A lane that was not written is undefined.
    pub lanes: Vec<Component>,
}

/// One time that an instruction ran.
#[derive(Clone, PartialEq, Debug)]
pub struct Execution {
    pub invocation: usize,
    /// Its result; for a store what it stored, and for an `if` its condition. A deref has none.
    pub lanes: Vec<Component>,
}

/// When an instruction ran: how many others had run before it, and in which invocation.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Moment {
    pub time: usize,
    pub invocation: usize,
}

pub struct Evaluation {
    /// What it read.
    pub inputs: Inputs,
    pub outputs: Vec<Output>,
    /// Why it did not run to its end.
    pub stopped: Option<String>,
    /// Where it first branched on an undefined value, or stored out of bounds.
    pub undefined: Option<Site>,
    /// The given names that it did not read.
    pub unread: Vec<String>,
    shader: Arc<Shader>,
    usages: Vec<crate::ir::Usage>,
    trace: Trace,
}

/// Every step of a run, in order: step `n` is at index `n - 1`.
#[derive(Default)]
pub(crate) struct Trace {
    pub steps: Vec<Traced>,
    pub by_site: FxHashMap<Site, Vec<usize>>,
}

pub(crate) struct Traced {
    pub site: Site,
    pub invocation: usize,
    pub operands: Vec<Lanes>,
    pub results: Lanes,
}

impl Observer for Trace {
    fn executed(&mut self, executed: &Executed) {
        if executed.step as usize <= MAX_TRACED {
            let &Executed { site, invocation, .. } = executed;
            let operands = executed.operands.iter().map(|operand| operand.lanes.into()).collect();
            self.by_site.entry(site).or_default().push(self.steps.len());
            self.steps.push(Traced {
                site,
                invocation,
                operands,
                results: executed.results.into(),
            });
        }
    }
}

/// Runs each of one or two snapshots on the same inputs. Invalid IR does not run.
pub fn evaluate(shaders: &[&Arc<Shader>], inputs: &Inputs) -> Result<Vec<Evaluation>, String> {
    if let Some(fault) =
        shaders.iter().find_map(|shader| validate(shader, Target::Any).into_iter().next())
    {
        return Err(format!("invalid IR cannot run: {}", fault.message));
    }
    let mut bench = Bench::new(shaders, inputs, Assumptions::default());
    let trial = Trial { seed: inputs.seed, ..Trial::default() };
    let evaluations =
        [Side::Before, Side::After].into_iter().zip(shaders).map(|(side, &shader)| {
            let mut trace = Trace::default();
            let outcome = bench.run(side, &trial, MAX_STEPS, &mut trace);
            let read: Vec<_> =
                outcome.reads.keys().filter_map(|&id| inputs.get(bench.place(id))).collect();
            Evaluation {
                inputs: bench.inputs(&trial, &[&outcome]),
                outputs: bench.outputs(&outcome),
                stopped: (outcome.end != End::Finished).then(|| outcome.end.to_string()),
                undefined: outcome.undefined,
                unread: inputs
                    .values
                    .keys()
                    .filter(|name| read.iter().all(|read| read.0 != *name))
                    .cloned()
                    .collect(),
                usages: shader.functions.values().map(crate::ir::Usage::of).collect(),
                shader: shader.clone(),
                trace,
            }
        });
    Ok(evaluations.collect())
}

impl Evaluation {
    /// How often an instruction ran.
    pub fn count(&self, site: Site) -> usize {
        self.trace.by_site.get(&site).map_or(0, Vec::len)
    }

    pub fn moments(&self, site: Site) -> impl Iterator<Item = Moment> {
        let times = self.trace.by_site.get(&site).into_iter().flatten();
        times.map(|&time| Moment { time, invocation: self.trace.steps[time].invocation })
    }

    /// How many invocations ran together.
    pub fn invocations(&self) -> usize {
        self.trace.steps.iter().map(|step| step.invocation + 1).max().unwrap_or(0)
    }

    /// What it computed one of those times, counted from 0.
    pub fn execution(&self, site: Site, time: usize) -> Option<Execution> {
        let step = &self.trace.steps[*self.trace.by_site.get(&site)?.get(time)?];
        let usage = &self.usages[crate::ir::Id::index(site.function)];
        Some(Execution { invocation: step.invocation, lanes: step.components(&self.shader, usage) })
    }

    /// Whether the run was too long to keep what every instruction computed.
    pub fn is_cut_short(&self) -> bool {
        self.trace.steps.len() >= MAX_TRACED
    }
}

impl Traced {
    pub fn components(&self, shader: &Shader, usage: &crate::ir::Usage) -> Vec<Component> {
        let (function, id) = (&shader.functions[self.site.function], self.site.instr);
        let (value, lanes) = match (function[id].def, self.results.first()) {
            (Some(_), _) => (Some(id), &self.results[..]),
            // A store's value is the source that its first lane came from.
            (None, Some(first)) => {
                let holds = |lanes: &Lanes| lanes.iter().any(|lane| lane.made == first.made);
                let source = self.operands.iter().position(holds);
                (source.map(|source| function[id].srcs[source].value), &self.results[..])
            }
            (None, None) if function[id].is_head() => {
                (function[id].operands().next(), &self.operands[0][..])
            }
            (None, None) => (None, &[][..]),
        };
        let Some(value) = value.filter(|&value| function[value].deref().is_none()) else {
            return Vec::new();
        };
        let size = function[value].shape().bits;
        let data = lanes
            .iter()
            .enumerate()
            .filter(|(_, scalar)| !scalar.marks.contains(super::Marks::POINTER));
        data.map(|(lane, &scalar)| Component::of(scalar, size, usage.of_lane(value, lane)))
            .collect()
    }
}

impl Component {
    pub(crate) fn of(scalar: Scalar, size: u8, base: Option<Base>) -> Self {
        Self { bits: scalar.bits, size, base, is_defined: scalar.is_defined() }
    }

    /// Such as `0.5` or `(1, 2, undefined)`.
    pub fn list(lanes: &[Self]) -> String {
        let text = Vec::from_iter(lanes.iter().map(Self::to_string)).join(", ");
        if lanes.len() == 1 { text } else { format!("({text})") }
    }
}

impl fmt::Display for Component {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&if self.is_defined {
            number(self.bits, self.size, self.base)
        } else {
            "undefined".into()
        })
    }
}

impl Bench {
    /// What some runs of one trial read, by name.
    pub fn inputs(&self, trial: &Trial, outcomes: &[&Outcome]) -> Inputs {
        let mut inputs = Inputs { seed: trial.seed, ..Inputs::default() };
        for (&id, scalar) in outcomes.iter().flat_map(|outcome| &outcome.reads) {
            let place = self.place(id);
            if place.fixed.is_none_or(|fixed| fixed.bits != scalar.bits) {
                let names = std::iter::once(&place.name).chain(&place.aliases);
                names.for_each(|name| inputs.set(name, Number::of(scalar.bits, place.kind)));
            }
        }
        inputs
    }

    /// The name of the vector that an output is part of.
    pub fn vector_name(&self, sink: Sink) -> String {
        let place = self.place(sink.place);
        let vertex = sink.vertex.map(|vertex| format!(" of vertex {vertex}")).unwrap_or_default();
        let is_own = self.group.size() > 1
            && place.area != super::Area::Memory
            && !self.group.shares_outputs;
        let kind = if self.group.is_quad() { "pixel" } else { "invocation" };
        let invocation =
            if is_own { format!(" of {kind} {}", sink.invocation) } else { String::new() };
        format!("{}{vertex}{invocation}", place.name.vector)
    }

    pub fn outputs(&self, outcome: &Outcome) -> Vec<Output> {
        let mut sinks: Vec<_> = outcome.outputs.iter().collect();
        sinks.sort_by_key(|(sink, _)| (sink.invocation, sink.vertex, &self.place(sink.place).name));
        let mut outputs: Vec<Output> = Vec::new();
        for (&sink, &scalar) in sinks {
            let (name, place) = (self.vector_name(sink), self.place(sink.place));
            let mut output = outputs
                .pop_if(|last| last.name == name)
                .unwrap_or(Output { name, lanes: Vec::new() });
            let component = |scalar| Component::of(scalar, place.kind.size, Some(place.kind.base));
            output.lanes.resize(place.name.lane.into(), component(Scalar::ZERO.as_undefined()));
            output.lanes.push(component(scalar));
            outputs.push(output);
        }
        outputs
    }
}
