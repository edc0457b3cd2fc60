//! Builds the preamble function from the values that were given a slot.

use super::cost::{Code, CostModel};
use super::movable::can_speculate;
use crate::ir::{
    Block, BlockId, Edit, Function, Instr, InstrId, IntrinsicOp, Key, Node, Op, Role, Table, TexOp,
};
use rustc_hash::FxHashMap;

type Slots = Table<InstrId, Option<u32>>;

/// For each instruction and `if` that the preamble needs, a stored value that needs it.
type Carriers = Table<InstrId, Option<InstrId>>;

pub fn carriers(code: &Code, model: Option<&dyn CostModel>, slots: &Slots) -> Carriers {
    let function = code.function;
    let joined: FxHashMap<_, _> =
        code.cfg.constructs.iter().map(|(&head, blocks)| (blocks.after, head)).collect();
    let spread = |carriers: &mut Carriers, mut needed: Vec<(InstrId, InstrId)>| {
        while let Some((id, carrier)) = needed.pop() {
            if carriers[id].is_none() {
                carriers[id] = Some(carrier);
                let block = function.block_of(id).filter(|_| function[id].is_phi());
                let head = block.and_then(|block| joined.get(&block).copied());
                needed.extend(function[id].operands().chain(head).map(|value| (value, carrier)));
            }
        }
    };
    let mut carriers = function.arena().side(None);
    for stored in function.instrs().filter(|&id| slots[id].is_some()) {
        spread(&mut carriers, vec![(stored, stored)]);
    }
    // A load that may fault keeps all the ifs around it.
    let (mut guards, mut is_guard) = (Vec::new(), function.arena().side(false));
    for load in function.instrs().filter(|&id| !can_speculate(&function[id], model)) {
        let (mut inner, Some(carrier)) = (load, carriers[load]) else { continue };
        while let Some(scope) = function.block_of(inner).and_then(|block| code.cfg.scopes[block])
            && !std::mem::replace(&mut is_guard[scope.head], true)
        {
            guards.push((scope.head, carrier));
            inner = scope.head;
        }
    }
    spread(&mut carriers, guards);
    carriers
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
    code: &Code,
    source: &Function,
    carriers: &Carriers,
    slots: &Slots,
) -> Function {
    let mut builder =
        Builder { code, edit: Edit::new(function), copies: FxHashMap::default(), joined: None };
    // For each rebuilt `if` that is open: its branches, and where the code after it goes.
    let mut open = Vec::new();
    for node in &source.layout {
        match *node {
            Node::Block(block) => {
                for id in source.instrs_in(block).filter(|&id| carriers[id].is_some()) {
                    builder.copy(id, source[id].clone(), slots[id]);
                }
            }
            Node::If(head) if carriers[head].is_some() => {
                let branches = builder.edit.emit_if(builder.copies[&source[head].srcs[0].value]);
                open.push((head, branches, builder.edit.cursor()));
                builder.edit.go_to(branches[0], None);
            }
            Node::Else(head) => {
                if let Some((_, branches, _)) = open.last().filter(|open| open.0 == head) {
                    builder.edit.go_to(branches[1], None);
                }
            }
            Node::End(head) => {
                if let Some((_, branches, (block, next))) = open.pop_if(|open| open.0 == head) {
                    builder.edit.go_to(block, next);
                    builder.joined = Some(branches);
                }
            }
            Node::If(_) | Node::Loop(_) | Node::Continue(_) => {}
        }
    }
    builder.edit.finish()
}

struct Builder<'a> {
    code: &'a Code<'a>,
    edit: Edit,
    /// The preamble's value for each value of the entry point.
    copies: FxHashMap<InstrId, InstrId>,
    /// The branches of the `if` that was closed last.
    joined: Option<[BlockId; 2]>,
}

impl Builder<'_> {
    fn copy(&mut self, id: InstrId, mut instr: Instr, slot: Option<u32>) {
        instr.srcs.iter_mut().for_each(|src| src.value = self.copies[&src.value]);
        let copy = if let (Op::Phi(predecessors), Some([then, otherwise])) =
            (&instr.op, self.joined)
        {
            let in_order =
                self.code.function.block_of(id).map(|block| &self.code.cfg.predecessors[block]);
            let first =
                usize::from(in_order.is_some_and(|in_order| in_order[0] != predecessors[0]));
            let phi = self
                .edit
                .phi([(then, instr.srcs[first].value), (otherwise, instr.srcs[1 - first].value)]);
            // Like Mesa, this goes on right below the phi, so an earlier phi's store ends up last.
            self.edit.go_after(phi);
            phi
        } else {
            self.fix_level(id, &mut instr);
            let shape = instr.shape();
            self.edit.emit(instr.op, &instr.srcs, Some(shape))
        };
        self.copies.insert(id, copy);
        if let Some(slot) = slot {
            let base = [(Key::Base, i64::from(slot).into())];
            self.edit.intrinsic(IntrinsicOp::StorePreamble, &[copy], base, None);
        }
    }

    /// A preamble has no neighbouring pixels, but a uniform coordinate's slope is known to be 0.
    fn fix_level(&mut self, id: InstrId, instr: &mut Instr) {
        let coordinate = instr.source(Role::Coord);
        let (Op::Tex(tex), Some(coordinate)) = (&mut instr.op, coordinate) else { return };
        if tex.op != TexOp::Tex {
            return;
        }
        tex.op = TexOp::Txd;
        let Code { shader, function, .. } = self.code;
        let width = self.edit[coordinate].shape().width();
        let sampler = shader.sampler_of(function, &function[id]);
        let layer =
            sampler.is_some_and(|sampler| sampler.array && width == sampler.dim.coordinates() + 1);
        let zero = self.edit.constant(32, &vec![0; width - usize::from(layer)]);
        instr.set_source(Role::Ddx, zero);
        instr.set_source(Role::Ddy, zero);
    }
}
