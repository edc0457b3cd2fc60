//! Runs a shader's invocations: control flow, calls, and the points at which they wait for each other.

use super::action::{Action, Memory};
use super::alu::{Lanes, Operand, compute};
use super::inputs::{Generator, Trial};
use super::interface::Interface;
use super::outcome::{End, Outcome, Site};
use super::paths::PathId;
use super::place::{PlaceId, hash};
use super::program::Program;
use super::scalar::Scalar;
use super::{Group, Spellings};
use crate::ir::{BlockId, FunctionId, Instr, InstrId, Jump, Op, from_float, mask};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// NIR has no recursion, so only invalid input gets deeper.
const MAX_CALLS: usize = 256;

/// The most that a run may hold, counted in values. A cell of memory takes about four times the
/// room of one, and a path or a place eight times.
const MAX_SCALARS: usize = 4 << 20;

pub(crate) struct Executed<'a> {
    /// Counted from 1 over the whole run.
    pub step: u32,
    pub invocation: usize,
    pub site: Site,
    pub instr: &'a Instr,
    pub operands: &'a [Operand<'a>],
    /// What it gave, or what it stored.
    pub results: &'a [Scalar],
}

pub(crate) trait Observer {
    fn executed(&mut self, executed: &Executed);
}

impl Observer for () {
    fn executed(&mut self, _: &Executed) {}
}

/// One scalar of memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(super) enum Address {
    Variable { scope: u32, path: PathId, lane: u8 },
    Register { frame: u32, register: InstrId, element: u32, lane: u8 },
    Word { memory: Memory, owner: u32, word: u64 },
    Preamble { base: u32, lane: u8 },
    Place { owner: u32, place: PlaceId },
}

#[derive(Default)]
pub(super) struct Invocation {
    pub index: usize,
    frames: Vec<Frame>,
    /// It may go past the instruction at which it has been waiting.
    released: bool,
    /// How many back edges it has taken.
    laps: u32,
    pub discarded: bool,
    pub emitted: u32,
    /// How many vertices it had emitted when it last ended a primitive.
    pub ended_at: Option<u32>,
}

pub(super) struct Frame {
    function: FunctionId,
    /// Tells its variables and registers from those of any other call.
    pub id: u32,
    pub arguments: Vec<Lanes>,
    values: Vec<Scalar>,
    block: BlockId,
    position: usize,
}

/// What an instruction leaves the invocation to do.
pub(super) enum Flow {
    Next,
    Wait,
    Branch(usize),
    Call(FunctionId),
    Halt,
}

pub(super) struct Machine<'a> {
    pub programs: &'a [Program],
    pub program: &'a Program,
    pub interface: &'a mut Interface,
    pub spellings: &'a mut Spellings,
    pub generator: &'a Generator,
    pub trial: &'a Trial,
    pub group: Group,
    /// It runs the snapshot that the other is measured against.
    pub is_reference: bool,
    /// Samplers clamp their coordinates, which makes a shader's own clamp change nothing.
    pub clamps: bool,
    pub limit: u32,
    pub observer: &'a mut dyn Observer,
    pub cells: FxHashMap<Address, Scalar>,
    pub outcome: Outcome,
    /// What the four pixels brought to a derivative, unless they did not all arrive together.
    pub quad: Option<[Lanes; 4]>,
    pub frames_made: u32,
    pub held: usize,
}

/// The instruction in hand.
pub(super) struct Current<'a> {
    pub site: Site,
    pub instr: &'a Instr,
    pub operands: &'a [Operand<'a>],
    pub results: &'a mut Lanes,
}

impl Current<'_> {
    /// The first lane of a source. A valid instruction has all that its opcode needs.
    pub fn scalar(&self, source: usize) -> Scalar {
        self.lane(source, 0)
    }

    pub fn lane(&self, source: usize, lane: usize) -> Scalar {
        let found = self.operands.get(source).and_then(|operand| operand.lanes.get(lane));
        found.copied().unwrap_or(Scalar::ZERO.as_undefined())
    }

    pub fn size(&self, source: usize) -> u8 {
        self.operands.get(source).map_or(32, |operand| operand.size)
    }
}

impl Invocation {
    pub fn frame(&self) -> &Frame {
        self.frames.last().expect("a running invocation is in a function")
    }
}

impl Machine<'_> {
    pub fn run(mut self) -> Outcome {
        self.outcome.end = self.run_all().err().unwrap_or(End::Finished);
        self.outcome
    }

    fn run_all(&mut self) -> Result<(), End> {
        let shader = &self.program.shader;
        let entry = shader.entry_point().filter(|&entry| {
            let function = &shader.functions[entry];
            function.name == "main"
                || function.signature.contains("(entrypoint)")
                || shader.bodies().count() == 1
        });
        let entry = entry.ok_or_else(|| End::Unmodelled("it has no entry point".into()))?;
        let preamble = shader.functions[entry].preamble.as_ref();
        if let Some(preamble) = preamble.and_then(|name| shader.function_named(name)) {
            self.run_together(preamble, 1)?;
        }
        let invocations = self.run_together(entry, self.group.size())?;
        self.collect_outputs(&invocations);
        Ok(())
    }

    /// Runs each invocation until it has to wait, then lets those that are furthest behind go on.
    fn run_together(&mut self, function: FunctionId, count: usize) -> Result<Vec<Invocation>, End> {
        let mut invocations = Vec::with_capacity(count);
        for index in 0..count {
            let mut invocation = Invocation { index, ..Invocation::default() };
            self.call(&mut invocation, function, Vec::new())?;
            self.resume(&mut invocation)?;
            invocations.push(invocation);
        }
        let program = self.program;
        let waits_at = |invocation: &Invocation| {
            let frame = invocation.frames.last()?;
            let code = &program.bodies[frame.function].blocks[frame.block];
            Some((code.position, frame.position, frame.function, code.instrs[frame.position]))
        };
        while let Some(first) = invocations.iter().filter_map(waits_at).min() {
            let is_due = |i: &Invocation| !self.group.is_quad() || waits_at(i) == Some(first);
            let mut due: Vec<_> =
                invocations.iter_mut().filter(|i| !i.frames.is_empty() && is_due(i)).collect();
            let together = <&[_; 4]>::try_from(&due[..])
                .ok()
                .filter(|due| due.iter().all(|i| i.laps == due[0].laps));
            self.quad =
                together.map(|due| due.each_ref().map(|i| self.brought(i.frame(), first.3)));
            for invocation in &mut due {
                invocation.released = true;
                self.resume(invocation)?;
            }
        }
        Ok(invocations)
    }

    /// The value whose derivative an instruction takes.
    fn brought(&self, frame: &Frame, id: InstrId) -> Lanes {
        let instr = &self.program.shader.functions[frame.function][id];
        let position = instr.tex().map_or(Some(0), super::texture::coordinate_source);
        let mut lanes = Vec::new();
        position
            .and_then(|p| instr.srcs.get(p))
            .into_iter()
            .for_each(|src| self.gather(frame, src, &mut lanes));
        lanes.into()
    }

    fn call(
        &mut self,
        invocation: &mut Invocation,
        function: FunctionId,
        arguments: Vec<Lanes>,
    ) -> Result<(), End> {
        let callee = &self.program.shader.functions[function];
        let missing = || End::Unmodelled(format!("{} has no body here", callee.name));
        let block = callee.blocks_in_order().next().ok_or_else(missing)?;
        let scalars = self.program.bodies[function].scalars;
        self.spend(scalars / 16)?;
        self.held += scalars;
        if invocation.frames.len() >= MAX_CALLS {
            return Err(End::OutOfMemory);
        }
        self.frames_made += 1;
        let (id, values) = (self.frames_made, vec![Scalar::ZERO.as_undefined(); scalars]);
        invocation.frames.push(Frame { function, id, arguments, values, block, position: 0 });
        Ok(())
    }

    pub fn spend(&mut self, work: usize) -> Result<(), End> {
        self.outcome.work = self.outcome.work.saturating_add(work as u32);
        let cells = self.cells.len() + self.outcome.outputs.len() + self.outcome.reads.len();
        let names = self.spellings.paths.len() + self.interface.places.table.len();
        match self.held + 4 * cells + 8 * names {
            _ if self.outcome.work > self.limit => Err(End::OutOfSteps),
            MAX_SCALARS.. => Err(End::OutOfMemory),
            _ => Ok(()),
        }
    }

    fn gather(&self, frame: &Frame, src: &crate::ir::Src, lanes: &mut Vec<Scalar>) {
        let width = self.program.shader.functions[frame.function][src.value].shape().width();
        let value =
            &frame.values[self.program.bodies[frame.function].offsets[src.value]..][..width];
        match src.swizzle.is_empty() {
            true => lanes.extend(value),
            false => lanes.extend(src.swizzle.lanes().map(|lane| value[lane])),
        }
    }

    fn resume(&mut self, invocation: &mut Invocation) -> Result<(), End> {
        let program = self.program;
        let (mut scalars, mut results) = (Vec::new(), Lanes::new());
        while let Some(frame) = invocation.frames.last() {
            self.spend(1)?;
            let (function, body) =
                (&program.shader.functions[frame.function], &program.bodies[frame.function]);
            let Some(&id) = body.blocks[frame.block].instrs.get(frame.position) else {
                self.leave_block(invocation, 0);
                continue;
            };
            let (site, instr) = (Site { function: frame.function, instr: id }, &function[id]);
            scalars.clear();
            results.clear();
            instr.srcs.iter().for_each(|src| self.gather(frame, src, &mut scalars));
            let mut rest = &scalars[..];
            let operands = instr.srcs.iter().map(|src| {
                let shape = function[src.value].shape();
                let lanes;
                (lanes, rest) = rest.split_at(if src.swizzle.is_empty() {
                    shape.width()
                } else {
                    src.swizzle.len()
                });
                Operand { lanes, size: shape.bits }
            });
            let operands: SmallVec<[_; 4]> = operands.collect();
            let mut current = Current { site, instr, operands: &operands, results: &mut results };
            let flow = self.execute(invocation, &mut current)?;
            if matches!(flow, Flow::Wait) {
                return Ok(());
            }
            invocation.released = false;
            self.finish(invocation, site, &operands, &results);
            invocation.frames.last_mut().into_iter().for_each(|frame| frame.position += 1);
            match flow {
                Flow::Next | Flow::Wait => {}
                Flow::Branch(successor) => self.leave_block(invocation, successor),
                Flow::Call(callee) => self.call(
                    invocation,
                    callee,
                    operands.iter().map(|o| o.lanes.into()).collect(),
                )?,
                Flow::Halt => {
                    self.held -= invocation.frames.drain(..).map(|f| f.values.len()).sum::<usize>()
                }
            }
        }
        Ok(())
    }

    /// Tells the observer, and keeps the result.
    fn finish(
        &mut self,
        invocation: &mut Invocation,
        site: Site,
        operands: &[Operand],
        results: &[Scalar],
    ) {
        let instr = &self.program.shader.functions[site.function][site.instr];
        self.outcome.steps += 1;
        let step = self.outcome.steps;
        self.observer.executed(&Executed {
            step,
            invocation: invocation.index,
            site,
            instr,
            operands,
            results,
        });
        let Some(frame) = invocation.frames.last_mut() else { return };
        let values = &mut frame.values[self.program.bodies[site.function].offsets[site.instr]..];
        for (lane, (value, result)) in
            values.iter_mut().zip(results).take(instr.shape().width()).enumerate()
        {
            *value = Scalar { made: (step, lane as u8), ..*result };
        }
    }

    /// Goes to one of the block's successors, whose phis all read before any of them writes.
    fn leave_block(&mut self, invocation: &mut Invocation, successor: usize) {
        let frame = invocation.frame();
        let (id, from) = (frame.function, frame.block);
        let (function, body) = (&self.program.shader.functions[id], &self.program.bodies[id]);
        let to = body.cfg.successors[from].get(successor).copied().unwrap_or(function.exit);
        if to == function.exit {
            self.held -= invocation.frames.pop().map_or(0, |frame| frame.values.len());
            return;
        }
        let mut scalars = Vec::new();
        for &phi in &body.blocks[to].phis {
            let Op::Phi(blocks) = &function[phi].op else { continue };
            let end = scalars.len() + function[phi].shape().width();
            let source = blocks.iter().zip(&function[phi].srcs).find(|(block, _)| **block == from);
            source.into_iter().for_each(|(_, src)| self.gather(frame, src, &mut scalars));
            scalars.resize(end, Scalar::ZERO.as_undefined());
        }
        let mut rest = &scalars[..];
        for &phi in &body.blocks[to].phis {
            let (shape, lanes);
            shape = function[phi].shape();
            (lanes, rest) = rest.split_at(shape.width());
            self.finish(
                invocation,
                Site { function: id, instr: phi },
                &[Operand { lanes, size: shape.bits }],
                lanes,
            );
        }
        self.outcome.work = self.outcome.work.saturating_add(body.blocks[to].phis.len() as u32);
        invocation.laps += u32::from(body.blocks[to].position <= body.blocks[from].position);
        invocation
            .frames
            .last_mut()
            .into_iter()
            .for_each(|frame| (frame.block, frame.position) = (to, 0));
    }

    fn execute(&mut self, invocation: &mut Invocation, current: &mut Current) -> Result<Flow, End> {
        let (program, instr) = (self.program, current.instr);
        let unmodelled = || End::Unmodelled(format!("{} is not modelled", instr.opcode()));
        let action = &program.bodies[current.site.function].actions[current.site.instr];
        let needs_quad = matches!(action, Action::Derivative)
            || instr.tex().is_some_and(super::texture::has_implicit_lod);
        let waits =
            if self.group.is_quad() { needs_quad } else { matches!(action, Action::Barrier) };
        if waits && !invocation.released {
            return Ok(Flow::Wait);
        }
        match &instr.op {
            Op::Alu(op, flags) if !op.is_derivative() => {
                compute((*op, *flags), instr.shape(), current.operands, current.results)
                    .ok_or_else(unmodelled)?;
            }
            Op::Alu(..) | Op::Intrinsic(_) => return self.act(invocation, action, current),
            Op::Const(lanes) => current.results.extend(lanes.iter().map(|&bits| Scalar::new(bits))),
            Op::Undef => {
                current.results.resize(instr.shape().width(), self.garbage(instr.shape().bits))
            }
            Op::Deref(deref) => {
                let pointer = self.follow(invocation, deref, current);
                current.results.resize(instr.shape().width(), pointer);
            }
            Op::Tex(tex) => self.sample(invocation, tex, current),
            Op::Call(call) => {
                return program.callee(&call.callee, instr.srcs.len()).map(Flow::Call);
            }
            Op::If(_) | Op::Jump(Jump::GotoIf(..)) => {
                return Ok(Flow::Branch(usize::from(self.decide(current, current.scalar(0)) == 0)));
            }
            Op::Jump(Jump::Halt | Jump::Abort) => return Ok(Flow::Halt),
            Op::Jump(_) => return Ok(Flow::Branch(0)),
            Op::Phi(_) | Op::Loop(..) | Op::Unknown(_) => return Err(unmodelled()),
        }
        Ok(Flow::Next)
    }

    /// The bits of a value that steers the run, whose doubts become those of the whole run.
    pub fn decide(&mut self, current: &Current, scalar: Scalar) -> u64 {
        if !scalar.is_defined() {
            self.outcome.undefined.get_or_insert(current.site);
        }
        self.outcome.is_shaky |= !scalar.is_exact();
        scalar.bits
    }

    /// What stands in for an undefined value: an unremarkable float that no input is likely to be.
    pub fn garbage(&self, size: u8) -> Scalar {
        let noise = hash(self.trial.seed);
        let float = from_float(-2.7 - (noise % 64) as f64 / 61.0, size.max(16));
        Scalar::new(if size == 1 { noise >> 8 & 1 } else { float & mask(size) }).as_undefined()
    }
}
