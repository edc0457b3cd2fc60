//! Turns a valid shader into a [`Program`].

use super::action::Action;
use super::excerpt::Edges;
use super::program::{
    Block, Definition, Exit, Operation, OperationId, PhiMove, Program, Register, RegisterSource,
    Vector,
};
use super::purposes::infer_purposes;
use super::texture::is_driver_specific;
use crate::arith::is_modelled;
use crate::interp::values::Purpose;
use crate::interp::world::Site;
use crate::ir::{
    BlockId, Call, Cfg, Form, Function, FunctionId, Id, Instr, InstrId, Jump, Mode, Node, Op,
    Shader, Src, Table,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::sync::Arc;

struct Decoder<'a> {
    shader: &'a Shader,
    operations: Table<OperationId, Operation>,
    registers: Table<Register, Definition>,
    constants: FxHashMap<(u64, u8), Register>,
}

pub(crate) fn decode(shader: &Arc<Shader>) -> Arc<Program> {
    let mut decoder = Decoder {
        shader,
        operations: Table::default(),
        registers: Table::default(),
        constants: FxHashMap::default(),
    };
    let bodies = shader.functions.iter().map(|(id, function)| decoder.body(id, function)).collect();
    let entry = shader.entry_point();
    let preamble =
        entry.and_then(|id| shader.function_named(shader.functions[id].preamble.as_ref()?));
    let Decoder { operations, registers, .. } = decoder;
    let entries = preamble.into_iter().chain(entry).collect();
    let instrs = || operations.values().map(|o| &shader.functions[o.site.function][o.site.instr]);
    let mut program = Program {
        shader: shader.clone(),
        is_excerpt: shader.is_excerpt(),
        has_default_ubo: has_default_ubo(shader),
        has_barycentrics: operations.values().any(|o| matches!(o.action, Action::Barycentric(_))),
        has_driver_specific_textures: instrs().filter_map(Instr::tex).any(is_driver_specific),
        operations,
        registers,
        bodies,
        entries,
    };
    infer_purposes(&mut program);
    Arc::new(program)
}

impl Decoder<'_> {
    fn body(&mut self, id: FunctionId, function: &Function) -> Vec<Block> {
        let cfg = Cfg::of(function);
        let mut positions = function.blocks.side(None);
        for (position, block) in function.blocks_in_order().enumerate() {
            positions[block] = Some(position);
        }
        let edges =
            if function.form == Form::Excerpt { Some(Edges::of(function, &cfg)) } else { None };
        let mut values = function.arena().side(Vector::new());
        let mut blocks = Vec::<Block>::new();
        let mut phis = Vec::new();
        for (index, node) in function.layout.iter().enumerate() {
            let &Node::Block(block) = node else { continue };
            let start = self.operations.len();
            let next = function.layout.get(index + 1);
            let head = if let Some(&Node::If(head)) = next { Some(head) } else { None };
            for instr in function.instrs_in(block).chain(head) {
                let edge_action = edges.as_ref().and_then(|edges| edges.action(instr));
                let action = edge_action.unwrap_or_else(|| self.action(&function[instr]));
                let operation = self.operation(Site { function: id, instr }, action, &values);
                values[instr] = self.operations[operation].results.clone();
                if function[instr].is_phi() {
                    phis.push(operation);
                }
            }
            let closed_loop = match next {
                Some(Node::End(head)) if function[*head].is_loop() => {
                    positions[cfg.constructs[head].first]
                }
                _ => None,
            };
            let exit = if edges.as_ref().is_some_and(|edges| edges.stops_after(block, next)) {
                Exit::Return
            } else {
                exit(function, block, &cfg.successors[block], &positions)
            };
            let operations = start..self.operations.len();
            blocks.push(Block { operations, moves: Vec::new(), exit, closed_loop });
        }
        // A phi's sources can come later than it does.
        for phi in phis {
            let instr = &function[self.operations[phi].site.instr];
            for (predecessor, value) in instr.phi_sources() {
                let operation = &mut self.operations[phi];
                operation.operands.push(values[value].clone());
                if let Some(position) = positions[predecessor] {
                    for (&phi, &source) in operation.results.iter().zip(&values[value]) {
                        blocks[position].moves.push(PhiMove { phi, source });
                    }
                }
            }
        }
        blocks
    }

    fn operation(
        &mut self,
        site: Site,
        action: Action,
        values: &Table<InstrId, Vector>,
    ) -> OperationId {
        let instr = &self.shader.functions[site.function][site.instr];
        let sources = if instr.is_phi() { &[][..] } else { &instr.srcs[..] };
        let operands: SmallVec<[Vector; 3]> =
            sources.iter().map(|source| self.operand(site.function, source, values)).collect();
        let id = OperationId::new(self.operations.len());
        let shape = instr.shape();
        let results = match (&instr.op, &action) {
            (Op::Const(bits), Action::Rename) => {
                bits.iter().map(|&bits| self.constant(bits, shape.bits)).collect()
            }
            (_, Action::Rename) => operands.iter().flatten().copied().collect(),
            // Whatever its shape, a pointer or an undefined value needs only one register.
            (_, Action::Deref | Action::Pointer(_) | Action::Undefined) => {
                let register = self.register(RegisterSource::Result(id, 0), shape.bits);
                Vector::from_elem(register, shape.width())
            }
            _ => (0..shape.components)
                .map(|component| self.register(RegisterSource::Result(id, component), shape.bits))
                .collect(),
        };
        self.operations.push(Operation { site, action, operands, results, is_needed: false })
    }

    /// The registers of a source. Only unreachable code uses a value before its definition, and it
    /// reads zeros.
    fn operand(&mut self, id: FunctionId, source: &Src, values: &Table<InstrId, Vector>) -> Vector {
        let value = &values[source.value];
        let shape = self.shader.functions[id][source.value].shape();
        let mut component = |component: usize| {
            value.get(component).copied().unwrap_or_else(|| self.constant(0, shape.bits))
        };
        if source.swizzle.is_empty() {
            (0..shape.width().max(1)).map(&mut component).collect()
        } else {
            source.swizzle.lanes().map(&mut component).collect()
        }
    }

    fn register(&mut self, source: RegisterSource, size: u8) -> Register {
        self.registers.push(Definition { source, size, is_live: false, purpose: Purpose::Unknown })
    }

    fn constant(&mut self, bits: u64, size: u8) -> Register {
        if let Some(&register) = self.constants.get(&(bits, size)) {
            return register;
        }
        let register = self.register(RegisterSource::Constant(bits), size);
        self.constants.insert((bits, size), register);
        register
    }

    fn action(&self, instr: &Instr) -> Action {
        match &instr.op {
            Op::Const(_) => Action::Rename,
            Op::Alu(op, _) if op.is_copy() => Action::Rename,
            Op::Alu(op, _) if op.is_derivative() => Action::derivative(op.name()),
            Op::Alu(op, flags) if is_modelled(*op) => Action::Alu(*op, *flags),
            Op::Alu(..) => Action::Function { per_invocation: false },
            Op::Undef => Action::Undefined,
            Op::Phi(_) => Action::Phi,
            Op::Deref(_) => Action::Deref,
            Op::Tex(_) => Action::Texture,
            Op::Intrinsic(intrinsic) => Action::of_intrinsic(self.shader, instr, intrinsic),
            Op::Call(call) if call.is_indirect() => Action::Effect,
            Op::Call(call) => self.call(call, instr.srcs.len()),
            Op::If(_) | Op::Jump(Jump::GotoIf(..)) => Action::Branch,
            Op::Jump(_) | Op::Loop(..) => Action::Nothing,
            Op::Unknown(_) if instr.is_text() => Action::Obstacle("it is a back end's text".into()),
            Op::Unknown(_) => Action::Obstacle("a line could not be read".into()),
        }
    }

    /// Resolves a call. Mesa prints only the callee's name, which overloads share. A call to a
    /// function without a body is an unknown effect.
    fn call(&self, call: &Call, arguments: usize) -> Action {
        let candidates = self.shader.bodies().filter(|(_, function)| function.name == call.callee);
        let mut candidates = Vec::from_iter(candidates);
        if candidates.len() > 1 {
            candidates.retain(|(_, function)| parameter_count(function) == arguments);
        }
        match candidates[..] {
            [(only, _)] => Action::Call(only),
            [] if self.shader.bodies().all(|(_, f)| f.name != call.callee) => Action::Effect,
            _ => Action::Obstacle(format!("several functions are called {}", call.callee)),
        }
    }
}

/// Whether the first uniform block is the default one. Older headers lack the field for that, but
/// declare the block.
fn has_default_ubo(shader: &Shader) -> bool {
    shader.field("first_ubo_is_default_ubo").is_some_and(|value| value != "false" && value != "0")
        || shader.variables.values().any(|v| v.mode == Mode::Ubo && v.name.starts_with("uniform_0"))
}

/// Reads a signature, which gives either a count, as in `(2 params)`, or a list.
fn parameter_count(function: &Function) -> usize {
    let list = function.signature.trim_start_matches('(').split(')').next().unwrap_or_default();
    match list.strip_suffix(" params") {
        Some(count) => count.parse().unwrap_or(0),
        None => list.split(',').filter(|parameter| !parameter.trim().is_empty()).count(),
    }
}

fn exit(
    function: &Function,
    block: BlockId,
    successors: &[BlockId],
    positions: &Table<BlockId, Option<usize>>,
) -> Exit {
    let position = |index: usize| positions[*successors.get(index)?];
    match (function.jump_in(block), position(0), position(1)) {
        (Some((_, Jump::Halt | Jump::Abort)), ..) => Exit::Halt,
        (_, Some(if_true), Some(if_false)) => Exit::Branch { if_true, if_false },
        (_, Some(next), None) => Exit::Goto(next),
        _ => Exit::Return,
    }
}
