//! Checks what passes and the interpreter rely on:
//!
//! - every source is defined, and its definition dominates the use;
//! - phis come first in their block and have one source per predecessor, all of their own shape;
//! - a jump ends its block, and `break` and `continue` are inside a loop, which an excerpt need not show;
//! - operand counts, widths and bit sizes fit the opcode;
//! - deref chains are well typed, and loads and stores fit what they point to;
//! - a texture's coordinate is as wide as its sampler needs.

use super::function::MAX_CHAIN;
use super::{
    AluOp, ArrayIndex, BlockId, Cfg, Deref, Dim, Dominance, Form, Function, FunctionId, Instr,
    InstrId, Intrinsic, IntrinsicOp, Jump, Key, Link, Node, Op, Role, Shader, Shape, Table, TexOp,
};

/// Extra rules of a backend.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
#[non_exhaustive]
pub enum Target {
    #[default]
    Any,
    /// A bindless handle is a `vec2` whose first component is constant.
    Agx,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Invalid {
    pub function: FunctionId,
    pub instr: InstrId,
    /// The instruction's input line, or 0 if a pass made it here.
    pub line: u32,
    pub message: String,
}

/// The first fault of each faulty instruction.
pub fn validate(shader: &Shader, target: Target) -> Vec<Invalid> {
    let mut faults = Vec::new();
    for (id, function) in shader.bodies() {
        let cfg = Cfg::of(function);
        let mut checker = Checker {
            shader,
            function,
            target,
            dominance: Dominance::of(function, &cfg),
            cfg,
            seen: function.arena().side(false),
            loops: 0,
        };
        let mut report = |instr: InstrId, outcome: Check| {
            if let Err(problem) = outcome {
                let (line, name) = (function[instr].line, function[instr].name());
                let message = format!("{name} {problem}");
                faults.push(Invalid { function: id, instr, line, message });
            }
        };
        for node in &function.layout {
            match *node {
                Node::Block(block) => {
                    let mut previous = None;
                    for instr in function.instrs_in(block) {
                        report(instr, checker.instr(instr, block, previous));
                        checker.seen[instr] = true;
                        previous = Some(&function[instr]);
                    }
                }
                Node::If(head) => report(head, checker.condition(head)),
                Node::Loop(_) => checker.loops += 1,
                Node::End(head) if matches!(function[head].op, Op::Loop(..)) => checker.loops -= 1,
                Node::Else(_) | Node::Continue(_) | Node::End(_) => {}
            }
        }
    }
    faults
}

type Check = Result<(), String>;

macro_rules! require {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err(format!($($message)*));
        }
    };
}

struct Checker<'a> {
    shader: &'a Shader,
    function: &'a Function,
    target: Target,
    cfg: Cfg,
    dominance: Dominance,
    seen: Table<InstrId, bool>,
    loops: usize,
}

impl Checker<'_> {
    fn shape(&self, value: InstrId) -> Shape {
        self.function[value].shape()
    }

    fn name(&self, value: InstrId) -> String {
        self.function[value].name()
    }

    fn number(&self, block: BlockId) -> u32 {
        self.function.blocks[block].number
    }

    fn available(&self, value: InstrId, block: BlockId, at_end: bool) -> Check {
        let Some(home) = self.function.block_of(value) else {
            return Err(format!("reads {}, which is never defined", self.name(value)));
        };
        require!(
            at_end || home != block || self.seen[value],
            "reads {} before it is defined",
            self.name(value)
        );
        require!(
            self.dominance.dominates(home, block),
            "reads {}, whose block b{} does not dominate b{}",
            self.name(value),
            self.number(home),
            self.number(block)
        );
        Ok(())
    }

    fn condition(&self, head: InstrId) -> Check {
        for value in self.function[head].operands() {
            self.function.block_of(head).map_or(Ok(()), |at| self.available(value, at, true))?;
            require!(self.shape(value).components == 1, "tests the vector {}", self.name(value));
        }
        Ok(())
    }

    fn instr(&self, id: InstrId, block: BlockId, previous: Option<&Instr>) -> Check {
        let instr = &self.function[id];
        require!(!previous.is_some_and(|p| matches!(p.op, Op::Jump(_))), "comes after a jump");
        if !instr.is_phi() {
            instr.operands().try_for_each(|value| self.available(value, block, false))?;
        }
        match &instr.op {
            Op::Alu(op, _) => self.alu(instr, *op),
            Op::Const(bits) => {
                let width = instr.shape().width();
                require!(bits.len() == width, "has {} values for {width} components", bits.len());
                Ok(())
            }
            Op::Phi(predecessors) => {
                require!(previous.is_none_or(Instr::is_phi), "is a phi after other instructions");
                self.phi(instr, predecessors, block)
            }
            Op::Deref(deref) => {
                let links = self.function.chain(id).count();
                require!(links <= MAX_CHAIN, "ends a chain over the limit of {MAX_CHAIN} derefs");
                self.deref(instr, deref)
            }
            Op::Tex(tex) => self.tex(instr, tex.op),
            Op::Intrinsic(intrinsic) => self.intrinsic(instr, intrinsic),
            Op::Jump(Jump::Break | Jump::Continue)
                if self.loops == 0 && self.function.form != Form::Excerpt =>
            {
                Err("is in no loop".into())
            }
            Op::Jump(Jump::Goto(_) | Jump::GotoIf(..)) => {
                let exists = |target: &BlockId| {
                    *target == self.function.exit || !self.cfg.successors[*target].is_empty()
                };
                require!(self.cfg.successors[block].iter().all(exists), "leads to no block");
                Ok(())
            }
            Op::Undef | Op::Call(_) | Op::Jump(_) | Op::If(_) | Op::Loop(..) | Op::Unknown(_) => {
                Ok(())
            }
        }
    }

    fn alu(&self, instr: &Instr, op: AluOp) -> Check {
        for src in &instr.srcs {
            let shape = self.shape(src.value);
            require!(
                src.swizzle.lanes().all(|lane| lane < shape.width()),
                "reads .{} of {}, which is only {shape}",
                src.swizzle.letters(shape.width()),
                self.name(src.value)
            );
        }
        let Some(info) = op.info() else { return Ok(()) };
        let (found, wanted, shape) = (instr.srcs.len(), info.inputs.len(), instr.shape());
        require!(found == wanted, "has {found} operands, but {op} takes {wanted}");
        let mut common = (info.output.bits == 0).then_some(shape.bits);
        for (src, input) in instr.srcs.iter().zip(info.inputs) {
            let (bits, lanes) = (self.shape(src.value).bits, src.swizzle.len());
            let wanted = if input.bits == 0 { *common.get_or_insert(bits) } else { input.bits };
            require!(
                bits == wanted,
                "needs {wanted} bits, but {} has {bits}",
                self.name(src.value)
            );
            let wanted = if input.components == 0 { shape.components } else { input.components };
            require!(
                lanes == wanted.into(),
                "needs {wanted} components of {}, but reads {lanes}",
                self.name(src.value)
            );
        }
        let (bits, components) = (info.output.bits, info.output.components);
        require!(
            bits == 0 || bits == shape.bits,
            "is declared with {} bits, but {op} gives {bits}",
            shape.bits
        );
        require!(
            components == 0 || components == shape.components,
            "is declared with {} components, but {op} gives {components}",
            shape.components
        );
        Ok(())
    }

    fn phi(&self, instr: &Instr, sources: &[BlockId], block: BlockId) -> Check {
        let sorted = |blocks: &[BlockId]| {
            let mut blocks = super::cfg::Blocks::from_slice(blocks);
            blocks.sort_unstable();
            blocks.dedup();
            blocks
        };
        let (found, wanted) = (sorted(sources), sorted(&self.cfg.predecessors[block]));
        let list = |blocks: &[BlockId]| {
            blocks.iter().map(|&block| format!(" b{}", self.number(block))).collect::<String>()
        };
        require!(
            found == wanted && found.len() == sources.len(),
            "has sources for{}, but its block's predecessors are{}",
            list(sources),
            list(&wanted)
        );
        for (value, &source) in instr.operands().zip(sources) {
            self.available(value, source, true)?;
            let (ours, theirs) = (instr.shape(), self.shape(value));
            require!(ours == theirs, "is {ours}, but its source {} is {theirs}", self.name(value));
        }
        Ok(())
    }

    fn deref(&self, instr: &Instr, deref: &Deref) -> Check {
        let (Link::Member(_) | Link::Array(_) | Link::PtrAsArray(_)) = deref.link else {
            return Ok(());
        };
        let parent = instr.srcs[0].value;
        let Some(outer) = self.function[parent].deref() else {
            require!(self.is_unknown(parent), "extends {}, which is no deref", self.name(parent));
            return Ok(());
        };
        if let Link::Array(ArrayIndex::Value) | Link::PtrAsArray(ArrayIndex::Value) = deref.link {
            let index = instr.srcs[1].value;
            require!(
                self.shape(index).components == 1,
                "has the vector index {}",
                self.name(index)
            );
        }
        let (inner, outer) = (&deref.ty, &outer.ty);
        match deref.link {
            Link::Member(_) => {
                require!(outer.length().is_none(), "takes a member of {outer}, which is no struct");
            }
            Link::Array(_) if !outer.lengths.is_empty() => {
                let fits = inner.name == outer.name && inner.lengths[..] == outer.lengths[1..];
                let counted = inner.name.contains('#') || outer.name.contains('#');
                require!(fits || counted, "points to {inner}, which is no element of {outer}");
            }
            _ => {}
        }
        Ok(())
    }

    fn is_unknown(&self, value: InstrId) -> bool {
        matches!(self.function[value].op, Op::Unknown(_))
    }

    fn tex(&self, instr: &Instr, op: TexOp) -> Check {
        let width = |role| instr.source(role).map(|value| self.shape(value).width());
        for role in [Role::Projector, Role::Comparator, Role::Bias, Role::MinLod] {
            require!(width(role).is_none_or(|width| width == 1), "has a vector as its {role}");
        }
        if let Some(handle) = instr.source(Role::TextureHandle) {
            self.handle(handle)?;
        }
        // A unit's declaration can be stale, so only a deref's type is held against the coordinate.
        let declared = instr.source(Role::TextureDeref).map(|deref| self.function[deref].deref());
        let Some(sampler) = declared.flatten().and(self.shader.sampler_of(self.function, instr))
        else {
            return Ok(());
        };
        let plain = sampler.dim.coordinates();
        let wanted = plain + usize::from(sampler.array);
        if let Some(found) = width(Role::Coord) {
            // Drivers turn 1D into 2D and cubes into arrays without changing the variable.
            let lowered = matches!(sampler.dim, Dim::One | Dim::Buffer) && found == wanted + 1
                || sampler.dim == Dim::Cube && found == 3
                || sampler.dim == Dim::Multisample
                || op == TexOp::Lod && found == plain;
            require!(
                found == wanted || lowered,
                "has a coordinate of {found} components, but its {} sampler takes {wanted}",
                sampler.dim
            );
        }
        Ok(())
    }

    fn handle(&self, handle: InstrId) -> Check {
        let instr = &self.function[handle];
        let based = instr.alu() == Some(AluOp::Vec2)
            && instr.operands().take(1).all(|base| self.function[base].constant().is_some());
        require!(
            self.target != Target::Agx || based || instr.constant().is_some(),
            "has the handle {}, but AGX needs a vec2 whose first component is constant",
            self.name(handle)
        );
        Ok(())
    }

    fn intrinsic(&self, instr: &Instr, intrinsic: &Intrinsic) -> Check {
        use IntrinsicOp::*;
        let (op, shape) = (intrinsic.op, instr.shape());
        let Some(info) = op.info() else { return Ok(()) };
        let width = |wanted: i8| match wanted {
            1.. => Some(wanted as usize),
            // Where the result has the instruction's own width, so has such a source.
            0 if info.result == Some(0) && instr.def.is_some() => Some(shape.width()),
            _ => None,
        };
        let fits = |signature: &&[i8]| {
            let mut widths =
                instr.operands().map(|value| self.shape(value).width()).zip(*signature);
            signature.len() == instr.srcs.len()
                && widths.all(|(found, &wanted)| width(wanted).is_none_or(|own| own == found))
        };
        // A driver's own intrinsics change too often for the table to be held against them.
        if !info.signatures.iter().any(fits) && !op.is_vendor() {
            let found: Vec<_> = instr.operands().map(|value| self.shape(value).width()).collect();
            let wanted = info.signatures[info.signatures.len() - 1].iter();
            let wanted = wanted.map(|&own| width(own).map_or("any".into(), |own| own.to_string()));
            let wanted = wanted.collect::<Vec<_>>().join(", ");
            return Err(format!("has sources of widths {found:?}, but @{op} takes [{wanted}]"));
        }
        require!(
            op.is_vendor() || info.result.is_some() == instr.def.is_some(),
            "{} a result",
            if instr.def.is_some() { "cannot have" } else { "needs" }
        );
        let stored = match op {
            StoreDeref => instr.operands().nth(1),
            _ => instr.operands().next().filter(|_| intrinsic.index(Key::WriteMask).is_some()),
        };
        if let Some(value) = stored.filter(|_| !op.is_vendor()) {
            let written = 16 - intrinsic.write_mask().leading_zeros() as usize;
            let fits = written <= self.shape(value).width() || intrinsic.write_mask() == u16::MAX;
            require!(fits, "writes more components than {} has", self.name(value));
        }
        match op {
            LoadDeref => self.access(instr.srcs[0].value, Some(shape)),
            StoreDeref => self.access(instr.srcs[0].value, stored.map(|value| self.shape(value))),
            CopyDeref => instr.operands().try_for_each(|pointer| self.access(pointer, None)),
            BindlessImageLoad | BindlessImageStore => self.handle(instr.srcs[0].value),
            _ => Ok(()),
        }
    }

    fn access(&self, pointer: InstrId, data: Option<Shape>) -> Check {
        let Some(deref) = self.function[pointer].deref() else {
            require!(self.is_unknown(pointer), "goes through {}, no deref", self.name(pointer));
            return Ok(());
        };
        let (Some(data), Some(held)) = (data, deref.ty.shape()) else { return Ok(()) };
        // Booleans are stored at several sizes.
        let fits = data.components == held.components && (data.bits == held.bits || held.bits == 1);
        require!(fits, "moves {data} through {}, which points to {}", self.name(pointer), deref.ty);
        Ok(())
    }
}
