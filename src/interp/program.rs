//! A shader laid out for running many times.

use super::action::{Action, Memory, Offset, Operation, Target};
use super::interface::Space;
use super::layout::{Layout, Unit};
use super::outcome::End;
use crate::ir::{
    Base, BlockId, Cfg, Function, FunctionId, Instr, InstrId, IntrinsicOp, Key, Link, Mode, Node,
    Op, Shader, Table, Type, Usage, Variable,
};
use rustc_hash::FxHashSet;
use smol_str::SmolStr;
use std::sync::Arc;

pub(crate) struct Program {
    pub shader: Arc<Shader>,
    pub(super) bodies: Table<FunctionId, Body>,
    /// Its UBO 0 is the default uniform block, and the others have moved up by one.
    has_default_ubo: bool,
    preamble_slots: FxHashSet<u32>,
}

pub(super) struct Body {
    pub cfg: Cfg,
    pub usage: Usage,
    pub blocks: Table<BlockId, Code>,
    pub actions: Table<InstrId, Action>,
    /// Where each value starts among a frame's scalars, and how many there are in all.
    pub offsets: Table<InstrId, usize>,
    pub scalars: usize,
    /// One more than the last parameter that it reads.
    parameters: usize,
}

#[derive(Clone, Default)]
pub(super) struct Code {
    pub phis: Vec<InstrId>,
    /// With the head of the `if` that follows the block.
    pub instrs: Vec<InstrId>,
    /// Its position in the layout.
    pub position: usize,
}

impl Body {
    fn of(shader: &Shader, function: &Function) -> Self {
        let mut blocks = function.blocks.side(Code::default());
        for (position, node) in function.layout.iter().enumerate() {
            let Node::Block(block) = *node else { continue };
            let (phis, mut instrs): (_, Vec<_>) =
                function.instrs_in(block).partition(|&id| function[id].is_phi());
            if let Some(&Node::If(head)) = function.layout.get(position + 1) {
                instrs.push(head);
            }
            blocks[block] = Code { phis, instrs, position };
        }
        let mut scalars = 0;
        let offsets = function.arena().values().map(|instr| {
            scalars += instr.shape().width();
            scalars - instr.shape().width()
        });
        let action = |instr: &Instr| match &instr.op {
            Op::Intrinsic(intrinsic) => Action::of(shader, instr, intrinsic),
            Op::Alu(op, _) if op.is_derivative() => Action::Derivative,
            _ => Action::Nothing,
        };
        let actions: Table<_, _> = function.arena().values().map(action).collect();
        let parameter = |action: &Action| {
            if let Action::Parameter(index) = action { index.saturating_add(1) } else { 0 }
        };
        Self {
            parameters: actions.values().map(parameter).max().unwrap_or(0),
            offsets: offsets.collect(),
            scalars,
            cfg: Cfg::of(function),
            usage: Usage::of(function),
            actions,
            blocks,
        }
    }
}

impl Program {
    /// The shader has to be valid.
    pub fn new(shader: &Arc<Shader>) -> Self {
        let mut program = Self {
            preamble_slots: FxHashSet::default(),
            bodies: shader.functions.values().map(|function| Body::of(shader, function)).collect(),
            has_default_ubo: has_default_ubo(shader),
            shader: shader.clone(),
        };
        let stored = program.actions().filter_map(|action| match action {
            Action::Access(Target::Preamble(base), Operation::Store { .. }) => Some(*base),
            _ => None,
        });
        program.preamble_slots = stored.collect();
        program
    }

    pub fn instrs(&self) -> impl Iterator<Item = (FunctionId, InstrId, &Instr)> {
        let bodies = self.shader.bodies();
        bodies.flat_map(|(id, body)| {
            body.instrs_and_heads().map(move |instr| (id, instr, &body[instr]))
        })
    }

    pub(super) fn actions(&self) -> impl Iterator<Item = &Action> {
        self.instrs().map(|(function, id, _)| &self.bodies[function].actions[id])
    }

    pub(super) fn variables(&self) -> impl Iterator<Item = &Variable> {
        self.shader.variables.values()
    }

    /// The variable of each `deref_var`.
    pub(super) fn mentioned(&self) -> impl Iterator<Item = &Variable> {
        self.instrs().filter_map(|(.., instr)| match instr.deref()?.link {
            Link::Var(id) => Some(&self.shader.variables[id]),
            _ => None,
        })
    }

    /// Each struct member that a deref shows: the struct's name, its own and its type.
    pub(super) fn members(&self) -> impl Iterator<Item = (&SmolStr, &SmolStr, &Type)> {
        self.instrs().filter_map(|(function, _, instr)| {
            let (deref, parent) = (instr.deref()?, instr.operands().next()?);
            let Link::Member(name) = &deref.link else { return None };
            Some((&self.shader.functions[function][parent].deref()?.ty.name, name, &deref.ty))
        })
    }

    pub(super) fn reads_uniforms_by_unit(&self) -> bool {
        self.actions().any(|action| {
            matches!(
                action,
                Action::Access(
                    Target::Offset(Offset { memory: Memory::Outside(Space::Uniforms), .. }),
                    _
                )
            )
        })
    }

    /// A call prints only a name, which overloads share.
    pub(super) fn callee(&self, name: &str, arguments: usize) -> Result<FunctionId, End> {
        let named = self.shader.bodies().filter(|(_, function)| function.name == name);
        let mut fitting =
            named.map(|(id, _)| id).filter(|&id| self.bodies[id].parameters <= arguments);
        match (fitting.next(), fitting.next()) {
            (Some(only), None) => Ok(only),
            (None, _) => Err(End::Unmodelled(format!("{name} has no body here"))),
            _ => Err(End::Unmodelled(format!("several functions are called {name}"))),
        }
    }

    /// The block behind a UBO index.
    pub(super) fn ubo(&self, index: u64) -> Space {
        match index.checked_sub(self.has_default_ubo.into()) {
            Some(block) => Space::Ubo(block.wrapping_add(1)),
            None => Space::Uniforms,
        }
    }

    pub(super) fn stores_preamble(&self, base: u32) -> bool {
        self.preamble_slots.contains(&base)
    }

    pub(super) fn has_lowered_uniforms(&self) -> bool {
        self.has_default_ubo || self.reads_uniforms_by_unit()
    }

    /// The header counts uniforms in vec4s, so an offset or a range past that count is in words.
    pub(super) fn counts_uniforms_in_words(&self) -> bool {
        let total = self.shader.count("uniforms").map_or(u64::MAX, u64::from);
        let uniforms = self.variables().filter(|variable| variable.mode == Mode::Uniform);
        let ends =
            uniforms.filter_map(|v| Some(Layout::of_uniform(v, Unit::Vec4)?.end().div_ceil(4)));
        let loads = self.instrs().filter_map(|(.., instr)| instr.intrinsic());
        let loads = loads.filter(|load| load.op == IntrinsicOp::LoadUniform);
        let ranges = loads.filter_map(|load| load.number(Key::Range).map(|range| range as u64));
        self.has_lowered_uniforms() && ends.chain(ranges).any(|end| end > total)
    }

    /// Each lane of each constant, with its size and the type that its uses suggest.
    pub(super) fn constants(&self) -> impl Iterator<Item = (u64, u8, Option<Base>)> {
        self.instrs().flat_map(|(function, id, instr)| {
            let lanes = instr.constant().unwrap_or_default().iter().enumerate();
            let usage = &self.bodies[function].usage;
            lanes.map(move |(lane, &bits)| (bits, instr.shape().bits, usage.of_lane(id, lane)))
        })
    }
}

fn has_default_ubo(shader: &Shader) -> bool {
    // Older headers lack the field, but declare the block.
    shader.field("first_ubo_is_default_ubo").is_some_and(|value| value != "false" && value != "0")
        || shader
            .variables
            .values()
            .any(|variable| variable.mode == Mode::Ubo && variable.name.starts_with("uniform_0"))
}
