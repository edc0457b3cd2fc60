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
    AluOp, ArrayIndex, BlockId, Blocks, Cfg, Deref, Dim, Dominance, Form, Function, FunctionId,
    Instr, InstrId, Intrinsic, IntrinsicInfo, IntrinsicOp, Jump, Key, Link, Node, Op, Role,
    Sampler, Shader, Shape, Table, TexOp,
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

/// Returns the first fault of each faulty instruction.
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
            visited: function.arena().side(false),
            loop_depth: 0,
        };
        let mut report = |instr: InstrId, outcome: Check| {
            if let Err(problem) = outcome {
                let message = format!("{} {problem}", function[instr].name());
                faults.push(Invalid { function: id, instr, line: function[instr].line, message });
            }
        };
        for node in &function.layout {
            match *node {
                Node::Block(block) => {
                    let mut previous = None;
                    for instr in function.instrs_in(block) {
                        report(instr, checker.check_instr(instr, block, previous));
                        checker.visited[instr] = true;
                        previous = Some(&function[instr]);
                    }
                }
                Node::If(head) => report(head, checker.check_condition(head)),
                Node::Loop(_) => checker.loop_depth += 1,
                Node::End(head) if function[head].is_loop() => checker.loop_depth -= 1,
                Node::Else(_) | Node::Continue(_) | Node::End(_) => {}
            }
        }
    }
    faults
}

/// The error is the rest of a sentence that starts with the instruction's name.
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
    /// The instructions that come before the one being checked.
    visited: Table<InstrId, bool>,
    loop_depth: usize,
}

impl Checker<'_> {
    fn shape(&self, value: InstrId) -> Shape {
        self.function[value].shape()
    }

    fn name(&self, value: InstrId) -> String {
        self.function[value].name()
    }

    fn block_name(&self, block: BlockId) -> String {
        self.function.blocks[block].name()
    }

    fn block_names(&self, blocks: &[BlockId]) -> String {
        if blocks.is_empty() {
            return "none".into();
        }
        Vec::from_iter(blocks.iter().map(|&block| self.block_name(block))).join(" ")
    }

    fn is_unknown(&self, value: InstrId) -> bool {
        matches!(self.function[value].op, Op::Unknown(_))
    }

    /// Checks that a value is available at the end of a block.
    fn check_dominance(&self, value: InstrId, block: BlockId) -> Check {
        let Some(def_block) = self.function.block_of(value) else {
            return Err(format!("reads {}, which is never defined", self.name(value)));
        };
        require!(
            self.dominance.dominates(def_block, block),
            "reads {}, whose block {} does not dominate {}",
            self.name(value),
            self.block_name(def_block),
            self.block_name(block)
        );
        Ok(())
    }

    /// Checks that a value is available to the instruction being checked, which is in `block`.
    fn check_use(&self, value: InstrId, block: BlockId) -> Check {
        if self.function.block_of(value) != Some(block) {
            return self.check_dominance(value, block);
        }
        require!(self.visited[value], "reads {} before it is defined", self.name(value));
        Ok(())
    }

    fn check_scalar(&self, value: InstrId, purpose: &str) -> Check {
        let width = self.shape(value).width();
        require!(
            width == 1,
            "needs a scalar {purpose}, but {} has {}",
            self.name(value),
            components(width)
        );
        Ok(())
    }

    fn check_condition(&self, head: InstrId) -> Check {
        for condition in self.function[head].operands() {
            if let Some(block) = self.function.block_of(head) {
                self.check_dominance(condition, block)?;
            }
            self.check_scalar(condition, "condition")?;
        }
        Ok(())
    }

    fn check_instr(&self, id: InstrId, block: BlockId, previous: Option<&Instr>) -> Check {
        let instr = &self.function[id];
        let follows_jump = previous.is_some_and(|previous| matches!(previous.op, Op::Jump(_)));
        require!(!follows_jump, "comes after a jump");
        if !instr.is_phi() {
            for value in instr.operands() {
                self.check_use(value, block)?;
            }
        }
        match &instr.op {
            Op::Alu(op, _) => self.check_alu(instr, *op),
            Op::Const(lanes) => {
                let width = instr.shape().width();
                require!(
                    lanes.len() == width,
                    "is declared with {}, but its constant has {}",
                    components(width),
                    lanes.len()
                );
                Ok(())
            }
            Op::Phi(predecessors) => {
                require!(
                    previous.is_none_or(Instr::is_phi),
                    "is a phi, so it must come before the other instructions of its block"
                );
                self.check_phi(instr, predecessors, block)
            }
            Op::Deref(deref) => {
                let links = self.function.chain(id).count();
                require!(links <= MAX_CHAIN, "ends a chain over the limit of {MAX_CHAIN} derefs");
                self.check_deref(instr, deref)
            }
            Op::Tex(tex) => self.check_tex(instr, tex.op),
            Op::Intrinsic(intrinsic) => self.check_intrinsic(instr, intrinsic),
            Op::Jump(Jump::Break | Jump::Continue) => {
                let is_excerpt = self.function.form == Form::Excerpt;
                require!(self.loop_depth > 0 || is_excerpt, "is outside any loop");
                Ok(())
            }
            Op::Jump(Jump::Goto(_) | Jump::GotoIf(..)) => {
                // Every block in the layout has a successor.
                let exists = |&target: &BlockId| {
                    target == self.function.exit || !self.cfg.successors[target].is_empty()
                };
                require!(
                    self.cfg.successors[block].iter().all(exists),
                    "leads to a block that does not exist"
                );
                Ok(())
            }
            Op::Undef | Op::Call(_) | Op::Jump(_) | Op::If(_) | Op::Loop(..) | Op::Unknown(_) => {
                Ok(())
            }
        }
    }

    fn check_alu(&self, instr: &Instr, op: AluOp) -> Check {
        for src in &instr.srcs {
            let width = self.shape(src.value).width();
            require!(
                src.swizzle.lanes().all(|lane| lane < width),
                "reads .{} of {}, which has only {}",
                src.swizzle.letters(width),
                self.name(src.value),
                components(width)
            );
        }
        let Some(info) = op.info() else { return Ok(()) };
        require!(
            instr.srcs.len() == info.inputs.len(),
            "has {} operands, but {op} takes {}",
            instr.srcs.len(),
            info.inputs.len()
        );
        let shape = instr.shape();
        // The result and the inputs whose bit size the opcode does not fix must all have the same.
        let mut common_bits = if info.output.bits == 0 { Some(shape.bits) } else { None };
        for (src, input) in instr.srcs.iter().zip(info.inputs) {
            let bits = self.shape(src.value).bits;
            let expected_bits =
                if input.bits == 0 { *common_bits.get_or_insert(bits) } else { input.bits };
            require!(
                bits == expected_bits,
                "needs a {expected_bits}-bit operand, but {} is {bits}-bit",
                self.name(src.value)
            );
            let expected_lanes = usize::from(input.components_or(shape.components));
            require!(
                src.swizzle.len() == expected_lanes,
                "needs {} of {}, but reads {}",
                components(expected_lanes),
                self.name(src.value),
                src.swizzle.len()
            );
        }
        require!(
            info.output.bits_or(shape.bits) == shape.bits,
            "is declared with {} bits, but {op} gives {}",
            shape.bits,
            info.output.bits
        );
        require!(
            info.output.components_or(shape.components) == shape.components,
            "is declared with {}, but {op} gives {}",
            components(shape.width()),
            info.output.components
        );
        Ok(())
    }

    fn check_phi(&self, instr: &Instr, source_blocks: &[BlockId], block: BlockId) -> Check {
        let as_set = |blocks: &[BlockId]| {
            let mut blocks = Blocks::from_slice(blocks);
            blocks.sort_unstable();
            blocks.dedup();
            blocks
        };
        let predecessors = as_set(&self.cfg.predecessors[block]);
        require!(
            source_blocks.len() == predecessors.len() && as_set(source_blocks) == predecessors,
            "has sources for {}, but its block's predecessors are {}",
            self.block_names(source_blocks),
            self.block_names(&predecessors)
        );
        for (value, &predecessor) in instr.operands().zip(source_blocks) {
            self.check_dominance(value, predecessor)?;
            require!(
                instr.shape() == self.shape(value),
                "has the size {}, but its source {} has the size {}",
                instr.shape(),
                self.name(value),
                self.shape(value)
            );
        }
        Ok(())
    }

    fn check_deref(&self, instr: &Instr, deref: &Deref) -> Check {
        if matches!(deref.link, Link::Var(_) | Link::Cast { .. }) {
            return Ok(());
        }
        let parent = instr.srcs[0].value;
        let Some(parent_deref) = self.function[parent].deref() else {
            require!(
                self.is_unknown(parent),
                "needs a deref as its parent, but {} is not one",
                self.name(parent)
            );
            return Ok(());
        };
        if let Link::Array(ArrayIndex::Value) | Link::PtrAsArray(ArrayIndex::Value) = deref.link {
            self.check_scalar(instr.srcs[1].value, "index")?;
        }
        let inner = &deref.ty;
        let outer = &parent_deref.ty;
        match deref.link {
            Link::Member(_) => {
                require!(outer.length().is_none(), "takes a member of {outer}, which is no struct");
            }
            Link::Array(_) if !outer.lengths.is_empty() => {
                let fits = inner.name == outer.name && inner.lengths[..] == outer.lengths[1..];
                let has_counter = inner.name.contains('#') || outer.name.contains('#');
                require!(fits || has_counter, "points to {inner}, which is no element of {outer}");
            }
            _ => {}
        }
        Ok(())
    }

    fn check_tex(&self, instr: &Instr, op: TexOp) -> Check {
        let width_of = |role| instr.source(role).map(|value| self.shape(value).width());
        for role in [Role::Projector, Role::Comparator, Role::Bias, Role::MinLod] {
            require!(width_of(role).is_none_or(|width| width == 1), "has a vector as its {role}");
        }
        if let Some(handle) = instr.source(Role::TextureHandle) {
            self.check_bindless_handle(handle)?;
        }
        // A unit's declaration can be stale, so only a deref's type is held against the coordinate.
        if let Some(texture) = instr.source(Role::TextureDeref)
            && self.function[texture].deref().is_some()
            && let Some(sampler) = self.shader.sampler_of(self.function, instr)
            && let Some(width) = width_of(Role::Coord)
        {
            return check_coordinate(op, sampler, width);
        }
        Ok(())
    }

    fn check_bindless_handle(&self, handle: InstrId) -> Check {
        if self.target != Target::Agx {
            return Ok(());
        }
        let is_constant = |value: InstrId| self.function[value].constant().is_some();
        let instr = &self.function[handle];
        let has_constant_base =
            instr.alu() == Some(AluOp::Vec2) && instr.operands().next().is_none_or(is_constant);
        require!(
            has_constant_base || is_constant(handle),
            "has the handle {}, but AGX needs a vec2 whose first component is constant",
            self.name(handle)
        );
        Ok(())
    }

    fn check_intrinsic(&self, instr: &Instr, intrinsic: &Intrinsic) -> Check {
        use IntrinsicOp::*;
        let op = intrinsic.op;
        let Some(info) = op.info() else { return Ok(()) };
        // A driver's own intrinsics change too often for the table to be held against them.
        if op.is_vendor() {
            return Ok(());
        }
        self.check_signature(instr, op, info)?;
        match (info.result, instr.def) {
            (None, Some(_)) => return Err(format!("is declared as a value, but @{op} gives none")),
            (Some(_), None) => return Err("gives a value, which needs a name".into()),
            _ => {}
        }
        let stored = if op == StoreDeref {
            instr.operands().nth(1)
        } else if intrinsic.index(Key::WriteMask).is_some() {
            instr.operands().next()
        } else {
            None
        };
        if let Some(value) = stored {
            require!(
                intrinsic.written_width() <= self.shape(value).width()
                    || intrinsic.write_mask() == u16::MAX,
                "writes more components than {} has",
                self.name(value)
            );
        }
        let first_source = || instr.srcs[0].value;
        match op {
            LoadDeref => self.check_access(first_source(), Some(instr.shape())),
            StoreDeref => self.check_access(first_source(), stored.map(|value| self.shape(value))),
            CopyDeref => instr.operands().try_for_each(|pointer| self.check_access(pointer, None)),
            BindlessImageLoad | BindlessImageStore => self.check_bindless_handle(first_source()),
            _ => Ok(()),
        }
    }

    /// Checks that the number and the widths of the sources fit a signature of some Mesa release.
    fn check_signature(&self, instr: &Instr, op: IntrinsicOp, info: &IntrinsicInfo) -> Check {
        // `None` allows any width.
        let expected_width = |entry: i8| match entry {
            1.. => Some(entry as usize),
            // Where the result has the instruction's own width, so has such a source.
            0 if info.result == Some(0) && instr.def.is_some() => Some(instr.shape().width()),
            _ => None,
        };
        let widths = || instr.operands().map(|value| self.shape(value).width());
        let fits = |signature: &[i8]| {
            signature.len() == instr.srcs.len()
                && widths().zip(signature).all(|(width, &entry)| {
                    expected_width(entry).is_none_or(|expected| expected == width)
                })
        };
        if info.signatures.iter().any(|signature| fits(signature)) {
            return Ok(());
        }
        let last_signature = info.signatures[info.signatures.len() - 1];
        let expected = last_signature.iter().map(|&entry| match expected_width(entry) {
            Some(width) => width.to_string(),
            None => "any".into(),
        });
        Err(format!(
            "has sources of widths {:?}, but @{op} takes [{}]",
            Vec::from_iter(widths()),
            Vec::from_iter(expected).join(", ")
        ))
    }

    /// Checks that a load, a store or a copy goes through a deref whose type fits its data.
    fn check_access(&self, pointer: InstrId, data: Option<Shape>) -> Check {
        let Some(deref) = self.function[pointer].deref() else {
            require!(
                self.is_unknown(pointer),
                "needs a deref, but {} is not one",
                self.name(pointer)
            );
            return Ok(());
        };
        let (Some(data), Some(pointee)) = (data, deref.ty.shape()) else { return Ok(()) };
        // Booleans are stored at several sizes.
        let bits_fit = data.bits == pointee.bits || pointee.bits == 1;
        require!(
            bits_fit && data.components == pointee.components,
            "accesses a value of size {data} through {}, which points to {}",
            self.name(pointer),
            deref.ty
        );
        Ok(())
    }
}

fn check_coordinate(op: TexOp, sampler: Sampler, width: usize) -> Check {
    let axes = sampler.dim.coordinates();
    let expected = if sampler.array { axes + 1 } else { axes };
    // Drivers turn 1D into 2D and cubes into arrays without changing the variable.
    let is_lowered = match sampler.dim {
        Dim::One | Dim::Buffer => width == expected + 1,
        Dim::Cube => width == 3,
        Dim::Multisample => true,
        _ => false,
    };
    let is_lod_without_layer = op == TexOp::Lod && width == axes;
    require!(
        width == expected || is_lowered || is_lod_without_layer,
        "has a coordinate of {}, but its {} sampler takes {expected}",
        components(width),
        sampler.dim
    );
    Ok(())
}

fn components(count: usize) -> String {
    if count == 1 { "1 component".into() } else { format!("{count} components") }
}
