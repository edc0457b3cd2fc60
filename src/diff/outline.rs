//! What each instruction of a function is, apart from the numbers that name it.

use crate::ir::{
    ArrayIndex, Function, Instr, InstrId, Item, Jump, Link, Op, Shader, Shape, Src, Table, VarId,
    without_counter,
};
use rustc_hash::{FxHashMap, FxHasher};
use std::borrow::Cow;
use std::hash::{Hash, Hasher};

pub(super) fn hash(value: impl Hash) -> u64 {
    let mut hasher = FxHasher::default();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Hashes that see less and less of an instruction. None of them sees ALU flags.
#[derive(Clone, Copy, Default)]
pub(super) struct Keys {
    /// Everything that the instruction is computed from.
    pub deep: u64,
    /// Its label, and the labels of its operands.
    pub near: u64,
    /// Its opcode, indices and shape.
    pub label: u64,
}

/// A function as the matcher sees it.
pub(super) struct Outline<'a> {
    pub function: &'a Function,
    /// Instructions and heads, in program order.
    pub order: Vec<InstrId>,
    pub position: Table<InstrId, usize>,
    pub keys: Table<InstrId, Keys>,
    /// The `if` or loop around each instruction.
    pub enclosing: Table<InstrId, Option<InstrId>>,
}

impl<'a> Outline<'a> {
    pub fn of(shader: &Shader, function: &'a Function) -> Self {
        Self::tagged(shader, function, &FxHashMap::default())
    }

    /// The same, with tags that tell variables of one name apart.
    pub fn tagged(shader: &Shader, function: &'a Function, tags: &FxHashMap<VarId, u64>) -> Self {
        let arena = function.arena();
        let mut outline = Self {
            function,
            order: Vec::with_capacity(arena.len()),
            position: arena.side(0),
            keys: arena.side(Keys::default()),
            enclosing: arena.side(None),
        };
        let mut open_heads = Vec::new();
        for item in function.items() {
            match item {
                Item::Instr(id) => {
                    let mut hasher = FxHasher::default();
                    hash_label(shader, function, id, &mut hasher);
                    if let Some(Link::Var(variable)) = function[id].deref().map(|deref| &deref.link)
                        && let Some(tag) = tags.get(variable)
                    {
                        tag.hash(&mut hasher);
                    }
                    let label = hasher.finish();
                    outline.keys[id] = Keys { deep: label, near: label, label };
                    outline.position[id] = outline.order.len();
                    outline.enclosing[id] = open_heads.last().copied();
                    outline.order.push(id);
                    if function[id].is_head() {
                        open_heads.push(id);
                    }
                }
                Item::End(_) => _ = open_heads.pop(),
                Item::Block(_) | Item::Else(_) | Item::Continue(_) => {}
            }
        }
        outline.hash_operands();
        outline
    }

    /// Goes in program order. A phi's source from further down still has only its label as its
    /// deep key, which breaks the cycle.
    fn hash_operands(&mut self) {
        for &id in &self.order {
            let is_commutative = commutes(&self.function[id]);
            let mut deep = 0u64;
            let mut near = 0u64;
            for (index, src) in sources(self.function, id).iter().enumerate() {
                // Two operands that commute get one role, and a sum does not see their order.
                let role = if is_commutative { index.max(1) } else { index };
                let operand = self.keys[src.value];
                deep = deep.wrapping_add(hash((role, operand.deep, src.swizzle)));
                near = near.wrapping_add(hash((role, operand.label, src.swizzle)));
            }
            let label = self.keys[id].label;
            self.keys[id] = Keys { deep: hash((label, deep)), near: hash((label, near)), label };
        }
    }

    /// For each value, whether some instruction reads it.
    pub fn read_values(&self) -> Table<InstrId, bool> {
        let mut is_read = self.position.side(false);
        for &id in &self.order {
            for operand in self.function[id].operands() {
                is_read[operand] = true;
            }
        }
        is_read
    }
}

pub(super) fn commutes(instr: &Instr) -> bool {
    instr.alu().and_then(|op| op.info()).is_some_and(|info| info.commutative)
}

/// The operands that count: a phi's in the order of their blocks, and no constant array index.
pub(super) fn sources(function: &Function, id: InstrId) -> Cow<'_, [Src]> {
    let instr = &function[id];
    match &instr.op {
        Op::Phi(blocks) => {
            let mut sources = Vec::from_iter(blocks.iter().zip(&instr.srcs));
            sources.sort_by_key(|(block, _)| function.blocks[**block].number);
            sources.into_iter().map(|(_, src)| *src).collect()
        }
        Op::Deref(_) if matches!(function.array_index(instr), Some(ArrayIndex::Literal(_))) => {
            instr.srcs.get(..1).unwrap_or_default().into()
        }
        _ => instr.srcs[..].into(),
    }
}

/// Hashes all of an instruction but its operands and its ALU flags.
pub(super) fn hash_label(
    shader: &Shader,
    function: &Function,
    id: InstrId,
    state: &mut impl Hasher,
) {
    let instr = &function[id];
    // An input's width is only what its uses imply.
    let shape = if instr.is_input() { Shape::new(instr.shape().bits, 0) } else { instr.shape() };
    (shape, instr.opcode()).hash(state);
    match &instr.op {
        Op::Alu(..) | Op::Phi(_) => {}
        Op::Loop(hint, _) => hint.hash(state),
        Op::Jump(jump) => matches!(jump, Jump::GotoIf(..)).hash(state),
        Op::Deref(deref) => {
            (deref.mode, deref.ty.uncounted(), &deref.precision, deref.in_bounds).hash(state);
            match (&deref.link, function.array_index(instr)) {
                (Link::Var(id), _) => without_counter(&shader.variables[*id].name).hash(state),
                (_, Some(index)) => index.hash(state),
                (link, None) => link.hash(state),
            }
        }
        // Only its number tells one input of an excerpt from another.
        Op::Unknown(_) if instr.is_input() => instr.def.map(|def| def.number).hash(state),
        op => op.hash(state),
    }
}
