//! Builds the preamble function from the values that were given a slot.

use super::cost::{AnalysedFunction, CostModel};
use super::movable::can_speculate;
use crate::ir::{
    Block, BlockId, Edit, Function, Instr, InstrId, IntrinsicOp, Key, Node, Op, Role, Table, TexOp,
};
use rustc_hash::FxHashMap;

type Slots = Table<InstrId, Option<u32>>;

/// For each instruction and `if` that the preamble needs, a stored value that needs it.
type NeededBy = Table<InstrId, Option<InstrId>>;

pub fn needed_by(
    code: &AnalysedFunction,
    model: Option<&dyn CostModel>,
    slots: &Slots,
) -> NeededBy {
    let function = code.function;
    let joined: FxHashMap<_, _> =
        code.cfg.constructs.iter().map(|(&head, blocks)| (blocks.after, head)).collect();
    let mark_needed = |needed_by: &mut NeededBy, mut needed: Vec<(InstrId, InstrId)>| {
        while let Some((id, stored_value)) = needed.pop() {
            if needed_by[id].is_none() {
                needed_by[id] = Some(stored_value);
                needed.extend(function[id].operands().map(|value| (value, stored_value)));
                // A phi also needs the `if` whose branches it joins.
                if function[id].is_phi()
                    && let Some(block) = function.block_of(id)
                    && let Some(&head) = joined.get(&block)
                {
                    needed.push((head, stored_value));
                }
            }
        }
    };
    let mut needed_by = function.arena().side(None);
    for stored in function.instrs().filter(|&id| slots[id].is_some()) {
        mark_needed(&mut needed_by, vec![(stored, stored)]);
    }
    // A load that may fault keeps all the ifs around it.
    let mut guards = Vec::new();
    let mut is_guard = function.arena().side(false);
    for load in function.instrs().filter(|&id| !can_speculate(&function[id], model)) {
        let Some(stored_value) = needed_by[load] else { continue };
        let mut inner = load;
        while let Some(scope) = function.block_of(inner).and_then(|block| code.cfg.scopes[block])
            && !is_guard[scope.head]
        {
            is_guard[scope.head] = true;
            guards.push((scope.head, stored_value));
            inner = scope.head;
        }
    }
    mark_needed(&mut needed_by, guards);
    needed_by
}

/// A preamble that does nothing yet.
pub fn empty(entry_point: &Function) -> Function {
    let signature = if entry_point.signature.contains("params)") { "(0 params)" } else { "()" };
    let mut function = Function::new("@preamble", signature);
    function.layout.push(Node::Block(function.blocks.push(Block::default())));
    function.renumber_blocks();
    function
}

/// Adds the moved code at a preamble's end. `source` is the entry point as it is now, and has the
/// same ids as `code`.
pub fn extended(
    function: Function,
    code: &AnalysedFunction,
    source: &Function,
    needed_by: &NeededBy,
    slots: &Slots,
) -> Function {
    let mut builder = PreambleBuilder {
        code,
        edit: Edit::new(function),
        copies: FxHashMap::default(),
        joined: None,
    };
    let mut open: Vec<OpenIf> = Vec::new();
    for node in &source.layout {
        match *node {
            Node::Block(block) => {
                for id in source.instrs_in(block).filter(|&id| needed_by[id].is_some()) {
                    builder.copy(id, source[id].clone(), slots[id]);
                }
            }
            Node::If(head) if needed_by[head].is_some() => {
                let branches = builder.edit.emit_if(builder.copies[&source[head].srcs[0].value]);
                open.push(OpenIf { head, branches, after: builder.edit.cursor() });
                builder.edit.go_to(branches[0], None);
            }
            Node::Else(head) => {
                if let Some(innermost) = open.last()
                    && innermost.head == head
                {
                    builder.edit.go_to(innermost.branches[1], None);
                }
            }
            Node::End(head) => {
                if let Some(closed) = open.pop_if(|innermost| innermost.head == head) {
                    let (block, next) = closed.after;
                    builder.edit.go_to(block, next);
                    builder.joined = Some(closed.branches);
                }
            }
            Node::If(_) | Node::Loop(_) | Node::Continue(_) => {}
        }
    }
    builder.edit.finish()
}

/// An `if` that is being rebuilt in the preamble.
struct OpenIf {
    /// The original, in the entry point.
    head: InstrId,
    branches: [BlockId; 2],
    /// The cursor for the code that follows the `if`.
    after: (BlockId, Option<InstrId>),
}

struct PreambleBuilder<'a> {
    code: &'a AnalysedFunction<'a>,
    edit: Edit,
    /// The preamble's value for each value of the entry point.
    copies: FxHashMap<InstrId, InstrId>,
    /// The branches of the `if` that was closed last.
    joined: Option<[BlockId; 2]>,
}

impl PreambleBuilder<'_> {
    fn copy(&mut self, id: InstrId, mut instr: Instr, slot: Option<u32>) {
        for src in &mut instr.srcs {
            src.value = self.copies[&src.value];
        }
        let copy = if let Op::Phi(predecessors) = &instr.op
            && let Some([then, otherwise]) = self.joined
        {
            let mut values = [instr.srcs[0].value, instr.srcs[1].value];
            if let Some(block) = self.code.function.block_of(id)
                && self.code.cfg.predecessors[block][0] != predecessors[0]
            {
                values.reverse();
            }
            let phi = self.edit.phi([(then, values[0]), (otherwise, values[1])]);
            // Like Mesa, this goes on right below the phi, so an earlier phi's store ends up last.
            self.edit.go_after(phi);
            phi
        } else {
            self.make_lod_explicit(id, &mut instr);
            let shape = instr.shape();
            self.edit.emit(instr.op, &instr.srcs, Some(shape))
        };
        self.copies.insert(id, copy);
        if let Some(slot) = slot {
            let base = [(Key::Base, i64::from(slot).into())];
            self.edit.intrinsic(IntrinsicOp::StorePreamble, &[copy], base, None);
        }
    }

    /// Turns a `tex` into a `txd` with zero gradients. A preamble has no neighbouring pixels to
    /// derive them from, but those of a uniform coordinate are known to be 0.
    fn make_lod_explicit(&mut self, id: InstrId, instr: &mut Instr) {
        let Some(coordinate) = instr.source(Role::Coord) else { return };
        let Op::Tex(tex) = &mut instr.op else { return };
        if tex.op != TexOp::Tex {
            return;
        }
        tex.op = TexOp::Txd;
        let AnalysedFunction { shader, function, .. } = self.code;
        let width = self.edit[coordinate].shape().width();
        let sampler = shader.sampler_of(function, &function[id]);
        let has_layer =
            sampler.is_some_and(|sampler| sampler.array && width == sampler.dim.coordinates() + 1);
        let spatial = if has_layer { width - 1 } else { width };
        let zero = self.edit.constant(32, &vec![0; spatial]);
        instr.set_source(Role::Ddx, zero);
        instr.set_source(Role::Ddy, zero);
    }
}
