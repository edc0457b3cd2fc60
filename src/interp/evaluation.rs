//! One run as a user sees it: its inputs, its outputs and what each instruction computed.

use crate::interp::compare::{Harness, SUBGROUP_SIZE};
use crate::interp::decode::decode;
use crate::interp::setup::{Setup, TrialInputs};
use crate::interp::state::{End, Outcome, Sink, Trace, TraceStep};
use crate::interp::values::{Marks, Scalar};
use crate::interp::world::{Area, Inputs, Site};
use crate::ir::{Base, Shader, Target, Usage, validate};
use crate::print::{Side, number};
use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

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
    /// What the run read.
    pub inputs: Inputs,
    pub outputs: Vec<Output>,
    /// Why the run did not reach its end.
    pub stopped: Option<String>,
    /// Where the run first branched on an undefined value, or stored out of bounds.
    pub undefined: Option<Site>,
    /// The given names that the run did not read.
    pub unread: Vec<String>,
    shader: Arc<Shader>,
    usages: Vec<Usage>,
    trace: Trace,
}

/// Runs each of one or two snapshots on the same inputs. Invalid IR does not run.
pub fn evaluate(shaders: &[&Arc<Shader>], inputs: &Inputs) -> Result<Vec<Evaluation>, String> {
    if let Some(fault) =
        shaders.iter().find_map(|shader| validate(shader, Target::Any).into_iter().next())
    {
        return Err(format!("invalid IR cannot run: {}", fault.message));
    }
    let programs = Vec::from_iter(shaders.iter().map(|shader| decode(shader)));
    let mut harness = Harness::new(&[&programs], inputs, Setup::default());
    let trial = TrialInputs { seed: inputs.seed, ..TrialInputs::default() };
    let mut evaluations = Vec::new();
    for (side, &shader) in [Side::Before, Side::After].into_iter().zip(shaders) {
        let mut trace = Trace::default();
        let outcome = harness.run_alone(side, &trial, &mut trace);
        if harness.group().has_helpers {
            trace.hide_all_but_first_invocation();
        }
        let read = harness.inputs(&trial, &[&outcome]);
        let stopped =
            if outcome.end == End::Finished { None } else { Some(outcome.end.to_string()) };
        evaluations.push(Evaluation {
            unread: unread_names(&harness, &outcome, inputs, &read),
            inputs: read,
            outputs: harness.outputs(&outcome),
            stopped,
            undefined: outcome.undefined,
            usages: shader.functions.values().map(Usage::of).collect(),
            shader: shader.clone(),
            trace,
        });
    }
    Ok(evaluations)
}

/// The names among the `given` inputs from which a run took no value.
fn unread_names(
    harness: &Harness,
    outcome: &Outcome,
    given: &Inputs,
    read: &Inputs,
) -> Vec<String> {
    if given.values.is_empty() {
        return Vec::new();
    }
    let mut unread = BTreeSet::from_iter(given.values.keys().map(String::as_str));
    for name in outcome.reads.iter().flat_map(|&place| harness.world.names(place)) {
        if let Some((key, _)) = given.get(&name) {
            unread.remove(key);
        }
    }
    // The size of a subgroup is no place, so it is not among the reads.
    if read.values.contains_key(SUBGROUP_SIZE) {
        unread.remove(SUBGROUP_SIZE);
    }
    unread.into_iter().map(String::from).collect()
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
        let shown = self.trace.by_site.values().flatten();
        shown.map(|&time| self.trace.steps[time].invocation + 1).max().unwrap_or(0)
    }

    /// What an instruction computed one of the times that it ran, counted from 0.
    pub fn execution(&self, site: Site, time: usize) -> Option<Execution> {
        let step = &self.trace.steps[*self.trace.by_site.get(&site)?.get(time)?];
        let usage = &self.usages[crate::ir::Id::index(site.function)];
        Some(Execution { invocation: step.invocation, lanes: step.components(&self.shader, usage) })
    }

    /// Whether the run was too long to keep what every instruction computed.
    pub fn is_cut_short(&self) -> bool {
        self.trace.is_cut_short()
    }
}

impl TraceStep {
    /// The step's results, typed as the value that they are.
    pub fn components(&self, shader: &Shader, usage: &Usage) -> Vec<Component> {
        let function = &shader.functions[self.site.function];
        let instr = &function[self.site.instr];
        let value = match instr.opcode() {
            _ if instr.def.is_some() => Some(self.site.instr),
            "store_deref" => instr.operands().nth(1),
            opcode if !instr.is_head() && !opcode.contains("store") => None,
            opcode if opcode.contains("image") => instr.operands().nth(3),
            _ => instr.operands().next(),
        };
        let Some(value) = value.filter(|&value| function[value].deref().is_none()) else {
            return Vec::new();
        };
        let size = function[value].shape().bits;
        let data = self
            .results
            .iter()
            .take(function[value].shape().width())
            .enumerate()
            .filter(|(_, scalar)| !scalar.has(Marks::POINTER));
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
        if self.is_defined {
            f.pad(&number(self.bits, self.size, self.base))
        } else {
            f.pad("undefined")
        }
    }
}

impl Harness {
    /// Which vertex and invocation an output belongs to, as in ` of vertex 2`.
    pub fn owner(&self, sink: Sink) -> String {
        let group = self.group();
        let vertex = sink.vertex.map(|vertex| format!(" of vertex {vertex}")).unwrap_or_default();
        if group.size == 1
            || group.has_helpers
            || group.shares_outputs
            || self.world.places[sink.place].area == Area::Memory
        {
            return vertex;
        }
        let noun = if group.is_quad { "pixel" } else { "invocation" };
        format!("{vertex} of {noun} {}", sink.invocation)
    }

    fn outputs(&self, outcome: &Outcome) -> Vec<Output> {
        let sinks = outcome
            .outputs
            .iter()
            .map(|(&sink, &scalar)| (sink, self.world.name(sink.place), scalar));
        let mut sinks = Vec::from_iter(sinks);
        sinks.sort_by(|(a, a_name, _), (b, b_name, _)| {
            (a.invocation, a.vertex, a_name).cmp(&(b.invocation, b.vertex, b_name))
        });
        let mut outputs: Vec<Output> = Vec::new();
        for (sink, place_name, scalar) in sinks {
            let name = place_name.vector + &self.owner(sink);
            let kind = self.world.places[sink.place].kind;
            let mut output = outputs
                .pop_if(|last| last.name == name)
                .unwrap_or(Output { name, lanes: Vec::new() });
            let component = |scalar| Component::of(scalar, kind.size, Some(kind.base));
            output.lanes.resize(place_name.component, component(Scalar::ZERO.as_undefined()));
            output.lanes.push(component(scalar));
            outputs.push(output);
        }
        outputs
    }
}
