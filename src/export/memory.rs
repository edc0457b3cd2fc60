//! Follows one invocation's trace, and names each access as the evaluator in `template.cpp` does.
//!
//! That evaluator has one flat memory, and takes whatever it does not compute as an input. This
//! finds the inputs that it needs, and notices where that model does not fit the run.

use super::cpp::Refused;
use crate::interp::{Component, Marks, Scalar, Site, Trace, TraceStep, TracedComponent};
use crate::ir::{
    ArrayIndex, Deref, Function, Id, Instr, InstrId, Intrinsic, IntrinsicOp, Key, Link, Mode, Op,
    Role, Shader, Shape, SlotKind, Stage, Table, Usage, VarId, mask,
};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

pub(super) const DISCARDED: &str = "discarded";

/// What one invocation read and wrote.
#[derive(Default)]
pub(super) struct Memory {
    /// The locations that it read before it wrote them, with their values.
    pub inputs: BTreeMap<String, Component>,
    /// An undefined value happened not to be zero.
    pub has_set_undefined: bool,
    /// What every location holds at the end.
    pub contents: FxHashMap<String, Component>,
    /// Where each stored component went.
    pub stores: FxHashMap<TracedComponent, String>,
}

#[derive(Clone)]
enum Value {
    Data(Vec<Scalar>),
    Pointer(Location),
}

/// A place in the evaluator's memory.
#[derive(Clone, Default)]
struct Location {
    name: String,
    /// The location holds nothing until the shader writes it.
    is_temporary: bool,
    is_output: bool,
}

struct AccessTracer<'a> {
    shader: &'a Shader,
    variable_names: &'a Table<VarId, String>,
    usages: Vec<Usage>,
    values: FxHashMap<Site, Value>,
    /// The arguments of the latest call of each function.
    arguments: FxHashMap<&'a str, Vec<Option<Value>>>,
    /// How many vertices have been emitted.
    vertex: u64,
    /// How many results have been fetched under each name.
    fetches: FxHashMap<String, usize>,
    memory: Memory,
}

impl Memory {
    pub fn of(
        shader: &Shader,
        variable_names: &Table<VarId, String>,
        trace: &Trace,
        invocation: usize,
    ) -> Refused<Self> {
        let mut tracer = AccessTracer {
            shader,
            variable_names,
            usages: shader.functions.values().map(Usage::of).collect(),
            values: FxHashMap::default(),
            arguments: FxHashMap::default(),
            vertex: 0,
            fetches: FxHashMap::default(),
            memory: Self::default(),
        };
        for (index, step) in trace.steps.iter().enumerate() {
            if step.invocation == invocation {
                tracer.step(index, step)?;
            }
        }
        Ok(tracer.memory)
    }
}

impl Location {
    /// The location of one component of a vector. That of a scalar has no index.
    fn lane(&self, lane: usize, components: u8) -> Self {
        match components {
            1 => self.clone(),
            _ => Self { name: indexed(&self.name, lane), ..*self },
        }
    }
}

fn indexed(name: &str, index: impl std::fmt::Display) -> String {
    format!("{name}[{index}]")
}

impl<'a> AccessTracer<'a> {
    fn function(&self, site: Site) -> &'a Function {
        &self.shader.functions[site.function]
    }

    fn instr(&self, site: Site) -> &'a Instr {
        &self.function(site)[site.instr]
    }

    fn value(&self, site: Site, value: InstrId) -> Option<Value> {
        match self.function(site)[value].constant() {
            Some(bits) => Some(Value::Data(bits.iter().map(|&bits| Scalar::new(bits)).collect())),
            None => self.values.get(&Site { instr: value, ..site }).cloned(),
        }
    }

    fn source(&self, site: Site, position: usize) -> Option<Value> {
        self.value(site, self.instr(site).operands().nth(position)?)
    }

    fn number(&self, site: Site, position: usize) -> Refused<u64> {
        match self.source(site, position) {
            Some(Value::Data(lanes)) if !lanes.is_empty() => Ok(lanes[0].bits),
            _ => Err("it computes with addresses that are not printed".into()),
        }
    }

    fn pointer(&self, site: Site, position: usize) -> Refused<Location> {
        match self.source(site, position) {
            Some(Value::Pointer(location)) => Ok(location),
            _ => Err("it goes through a pointer that is computed".into()),
        }
    }

    fn step(&mut self, index: usize, step: &TraceStep) -> Refused<()> {
        let site = step.site;
        let instr = self.instr(site);
        let value = match &instr.op {
            Op::Deref(deref) => Some(Value::Pointer(self.deref(site, deref)?)),
            Op::Intrinsic(intrinsic) => self.intrinsic(index, step, intrinsic)?,
            Op::Tex(tex) => {
                let name = match tex.roles.iter().position(|&role| role == Role::TextureDeref) {
                    Some(position) => self.pointer(site, position)?.name,
                    None => indexed("texture", tex.texture.unwrap_or(0)),
                };
                self.fetch(step, &name)?;
                plain_result(step)
            }
            Op::Undef => {
                let size = instr.shape().bits;
                self.memory.has_set_undefined |=
                    step.results.iter().any(|lane| lane.bits & mask(size) != 0);
                plain_result(step)
            }
            Op::Call(call) => {
                let arguments = instr.operands().map(|value| self.value(site, value)).collect();
                self.arguments.insert(&call.callee, arguments);
                None
            }
            _ => plain_result(step),
        };
        match value {
            Some(value) => self.values.insert(site, value),
            None => self.values.remove(&site),
        };
        Ok(())
    }

    fn deref(&self, site: Site, deref: &Deref) -> Refused<Location> {
        if let Link::Var(id) = deref.link {
            let variable = &self.shader.variables[id];
            let is_local = matches!(variable.mode, Mode::FunctionTemp | Mode::ShaderTemp);
            return Ok(Location {
                name: self.variable_names[id].clone(),
                is_temporary: is_local && variable.initializer().is_none(),
                is_output: variable.mode == Mode::ShaderOut,
            });
        }
        let parent = self.pointer(site, 0)?;
        let name = match &deref.link {
            Link::Member(member) => format!("{}.{member}", parent.name),
            Link::Array(ArrayIndex::Value) => indexed(&parent.name, self.number(site, 1)?),
            Link::Array(ArrayIndex::Literal(number)) => {
                indexed(&parent.name, *number as u64 & mask(self.instr(site).shape().bits))
            }
            Link::Cast { .. } => parent.name.clone(),
            _ => return Err("it uses a wildcard, or a pointer as an array".into()),
        };
        Ok(Location { name, ..parent })
    }

    fn intrinsic(
        &mut self,
        index: usize,
        step: &TraceStep,
        intrinsic: &Intrinsic,
    ) -> Refused<Option<Value>> {
        use IntrinsicOp::*;
        let site = step.site;
        let instr = self.instr(site);
        let number = |key| intrinsic.number(key).unwrap_or(0);
        match intrinsic.op {
            CopyDeref => self.copy(index, step)?,
            MemcpyDeref | LoadRegIndirect | StoreRegIndirect => {
                return Err(format!("it runs @{}", intrinsic.op));
            }
            LoadParam => {
                let Some(arguments) = self.arguments.get(self.function(site).name.as_str()) else {
                    return Ok(None);
                };
                return Ok(arguments.get(number(Key::ParamIdx) as usize).cloned().flatten());
            }
            DeclReg if number(Key::NumArrayElems) > 0 => {
                return Err("it has an array of registers".into());
            }
            DeclReg => {
                let name = format!("{site:?}");
                return Ok(Some(Value::Pointer(Location {
                    name,
                    is_temporary: true,
                    is_output: false,
                })));
            }
            VulkanResourceIndex => {
                let binding =
                    format!("set[{}].binding[{}]", number(Key::DescSet), number(Key::Binding));
                let name = indexed(&binding, self.number(site, 0)?);
                return Ok(Some(Value::Pointer(Location { name, ..Location::default() })));
            }
            LoadVulkanDescriptor => return Ok(self.source(site, 0)),
            ResourceIntel => return Ok(self.source(site, 1)),
            op if op.is_discard() => {
                let is_taken = instr.srcs.is_empty() || self.number(site, 0)? != 0;
                if is_taken {
                    let truth = Component { bits: 1, size: 1, base: None, is_defined: true };
                    self.memory.contents.insert(DISCARDED.into(), truth);
                }
            }
            EmitVertex | EmitVertexWithCounter => self.vertex += 1,
            op if instr.def.is_some() && !op.name().starts_with("load_") => {
                self.fetch(step, op.name())?;
                return Ok(plain_result(step));
            }
            _ if instr.def.is_some() => {
                for lane in 0..instr.shape().width() {
                    self.load(
                        step,
                        lane,
                        self.accessed_location(site, intrinsic, site.instr, lane)?,
                    )?;
                }
                return Ok(plain_result(step));
            }
            _ if intrinsic.index(Key::WriteMask).is_some() => self.store(index, site, intrinsic)?,
            _ => {}
        }
        Ok(None)
    }

    fn component(&self, site: Site, value: InstrId, lane: usize, scalar: Scalar) -> Component {
        let size = self.function(site)[value].shape().bits;
        let base = self.usages[site.function.index()].of_lane(value, lane);
        Component { bits: scalar.bits & mask(size), size, base, is_defined: scalar.is_defined() }
    }

    /// Takes a result that the evaluator does not compute as a new input.
    fn fetch(&mut self, step: &TraceStep, name: &str) -> Refused<()> {
        let count = self.fetches.entry(name.into()).or_default();
        let result = indexed(name, *count);
        *count += 1;
        for lane in 0..step.results.len() {
            self.load(
                step,
                lane,
                Location { name: indexed(&result, lane), ..Location::default() },
            )?;
        }
        Ok(())
    }

    fn copy(&mut self, index: usize, step: &TraceStep) -> Refused<()> {
        let site = step.site;
        let (to, from) = (self.pointer(site, 0)?, self.pointer(site, 1)?);
        let target =
            self.instr(site).operands().next().and_then(|id| self.function(site)[id].deref());
        let vector = target.and_then(|deref| Some((deref.ty.shape()?, deref.ty.numeric()?.base)));
        let Some((Shape { bits: size, components }, base)) = vector else {
            return Err("it copies more than a vector at once".into());
        };
        if self.shader.stage == Stage::Geometry && (to.is_output || from.is_output) {
            return Err("it copies the output of a geometry shader".into());
        }
        for (lane, scalar) in step.results.iter().enumerate() {
            let value = Component {
                bits: scalar.bits & mask(size),
                size,
                base: Some(base),
                is_defined: scalar.is_defined(),
            };
            self.read(from.lane(lane, components), value)?;
            self.write((index, lane), to.lane(lane, components), value);
        }
        Ok(())
    }

    fn write(&mut self, origin: TracedComponent, location: Location, value: Component) {
        self.memory.contents.insert(location.name.clone(), value);
        self.memory.stores.insert(origin, location.name);
    }

    fn load(&mut self, step: &TraceStep, lane: usize, location: Location) -> Refused<()> {
        match step.results.get(lane) {
            Some(&scalar) if !scalar.has(Marks::POINTER) => {
                self.read(location, self.component(step.site, step.site.instr, lane, scalar))
            }
            _ => Ok(()),
        }
    }

    fn read(&mut self, location: Location, read: Component) -> Refused<()> {
        if !read.is_defined {
            return Ok(());
        }
        match self.memory.contents.get(&location.name) {
            Some(held) if (held.bits, held.size) == (read.bits, read.size) => {}
            None if !location.is_temporary => {
                self.memory.inputs.insert(location.name.clone(), read);
                self.memory.contents.insert(location.name, read);
            }
            _ => return Err(format!("{} has more than one value in its run", location.name)),
        }
        Ok(())
    }

    fn store(&mut self, index: usize, site: Site, intrinsic: &Intrinsic) -> Refused<()> {
        let position = if intrinsic.op == IntrinsicOp::StoreDeref { 1 } else { 0 };
        let (Some(value), Some(Value::Data(lanes))) =
            (self.instr(site).operands().nth(position), self.source(site, position))
        else {
            return Err("it stores a pointer".into());
        };
        let written =
            lanes.iter().enumerate().filter(|(lane, _)| intrinsic.write_mask() >> lane & 1 == 1);
        for (count, (lane, &scalar)) in written.enumerate() {
            let location = self.accessed_location(site, intrinsic, value, lane)?;
            self.write((index, count), location, self.component(site, value, lane, scalar));
        }
        Ok(())
    }

    fn accessed_location(
        &self,
        site: Site,
        intrinsic: &Intrinsic,
        value: InstrId,
        lane: usize,
    ) -> Refused<Location> {
        let name = intrinsic.op.name();
        let shape = self.function(site)[value].shape();
        let mut location = match name.split_once('_').map_or(name, |(_, stem)| stem) {
            "deref" | "reg" => {
                let position = if intrinsic.op == IntrinsicOp::StoreReg { 1 } else { 0 };
                self.pointer(site, position)?.lane(lane, shape.components)
            }
            stem => Location {
                name: self.lowered_name(site, intrinsic, stem, lane as u64, shape.bits)?,
                is_temporary: false,
                is_output: stem == "output",
            },
        };
        if location.is_output && self.shader.stage == Stage::Geometry {
            location.name = format!("vertex[{}].{}", self.vertex, location.name);
        }
        Ok(location)
    }

    /// Names one component of an access that has no deref, by its indices and its sources.
    fn lowered_name(
        &self,
        site: Site,
        intrinsic: &Intrinsic,
        stem: &str,
        lane: u64,
        size: u8,
    ) -> Refused<String> {
        let instr = self.instr(site);
        let number = |key| intrinsic.number(key).map(|number| u64::from(number as u32));
        if number(Key::OffsetShift).is_some_and(|shift| shift > 0) {
            return Err("it has offsets that are shifted".into());
        }
        // The value of a store and the barycentrics of a load are no part of the address.
        let skips_first = instr.def.is_none() || intrinsic.op == IntrinsicOp::LoadInterpolatedInput;
        let first = if skips_first { 1 } else { 0 };
        let mut sources = first..instr.srcs.len();
        let mut name = stem.to_string();
        let mut last_index = lane + number(Key::Component).unwrap_or(0);
        if intrinsic.index(Key::AlignMul).is_some()
            && let Some(offset) = sources.next_back()
        {
            let start = number(Key::Base).unwrap_or(0) + lane * u64::from(size) / 8;
            last_index = start.wrapping_add(self.number(site, offset)?);
        } else if intrinsic.index(Key::Io).is_some() {
            // From 128 on, slots are not numbered as in Mesa.
            let slot = intrinsic.slot(SlotKind::Varying).filter(|slot| slot.number < 128);
            name =
                indexed(&name, slot.ok_or("the number of one of its slots is not known")?.number);
        } else if let Some(base) = number(Key::Base) {
            name = indexed(&name, base);
        }
        for position in sources {
            name = indexed(&name, self.number(site, position)?);
        }
        Ok(indexed(&name, last_index))
    }
}

/// A step's result, unless that is an address that only nirscope's interpreter understands.
fn plain_result(step: &TraceStep) -> Option<Value> {
    if step.results.iter().any(|scalar| scalar.has(Marks::POINTER)) {
        return None;
    }
    Some(Value::Data(step.results.to_vec()))
}
