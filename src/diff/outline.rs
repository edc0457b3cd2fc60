//! What an instruction is, apart from the numbers that name it.

use crate::ir::{
    ArrayIndex, Function, Instr, InstrId, Item, Jump, Link, Node, Op, Shader, Shape, Src, Srcs,
    Table, VarId, without_counter,
};
use rustc_hash::{FxHashMap, FxHashSet, FxHasher};
use std::hash::{DefaultHasher, Hash, Hasher};

pub(super) fn hash(value: impl Hash) -> u64 {
    let mut hasher = FxHasher::default();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Hashes that see less and less of an instruction. None of them sees ALU flags.
#[derive(Clone, Copy, Default)]
pub(super) struct Keys {
    /// Everything that it is computed from.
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
        let (mut position, mut keys) = (arena.side(0), arena.side(Keys::default()));
        let (mut enclosing, mut open, mut order) = (arena.side(None), Vec::new(), Vec::new());
        for item in function.items() {
            match item {
                Item::Instr(id) => {
                    let mut hasher = FxHasher::default();
                    label(shader, function, id, &mut hasher);
                    if let Some(Link::Var(variable)) = function[id].deref().map(|deref| &deref.link)
                        && let Some(tag) = tags.get(variable)
                    {
                        tag.hash(&mut hasher);
                    }
                    let label = hasher.finish();
                    keys[id] = Keys { deep: label, near: label, label };
                    (position[id], enclosing[id]) = (order.len(), open.last().copied());
                    order.push(id);
                    open.extend(function[id].is_head().then_some(id));
                }
                Item::End(_) => drop(open.pop()),
                _ => {}
            }
        }
        // A phi's source from further down still has only its label, which breaks the circle.
        for &id in &order {
            let (sources, label) = (sources(function, id), keys[id].label);
            let swappable = if commutes(&function[id]) { 2 } else { 0 };
            let with = |key: fn(&Keys) -> u64| {
                let parts = sources.iter().enumerate().map(|(index, src)| {
                    hash((index.max(swappable / 2), key(&keys[src.value]), src.swizzle))
                });
                hash((label, parts.fold(0, u64::wrapping_add)))
            };
            keys[id] = Keys { deep: with(|k| k.deep), near: with(|k| k.label), label };
        }
        Self { function, order, position, keys, enclosing }
    }
}

pub(super) fn commutes(instr: &Instr) -> bool {
    instr.alu().and_then(|op| op.info()).is_some_and(|info| info.commutative)
}

/// The operands that count: a phi's in the order of their blocks, and no constant array index.
pub(super) fn sources(function: &Function, id: InstrId) -> Srcs {
    let instr = &function[id];
    if let Op::Phi(blocks) = &instr.op {
        let mut sources: Vec<(_, &Src)> = blocks.iter().zip(&instr.srcs).collect();
        sources.sort_by_key(|(block, _)| function.blocks[**block].number);
        return sources.into_iter().map(|(_, src)| *src).collect();
    }
    let literal = matches!(function.array_index(instr), Some(ArrayIndex::Literal(_)));
    instr.srcs.iter().copied().take(if literal { 1 } else { usize::MAX }).collect()
}

fn label(shader: &Shader, function: &Function, id: InstrId, state: &mut impl Hasher) {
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

/// Like [`fingerprint`], but also blind to the order of pure instructions within a block, and to
/// constants that can only be a hidden array index.
pub(crate) fn dataflow(shader: &Shader) -> Vec<u64> {
    let mut rows = Vec::new();
    for (_, function) in shader.bodies() {
        let (Outline { keys, order, .. }, mut is_read) =
            (Outline::of(shader, function), function.arena().side(false));
        order
            .iter()
            .flat_map(|&id| sources(function, id))
            .for_each(|src| is_read[src.value] = true);
        let indices: FxHashSet<_> =
            order.iter().filter_map(|&id| function.array_index(&function[id])).collect();
        let is_index =
            |id| function.integer(id).is_some_and(|n| indices.contains(&ArrayIndex::Literal(n)));
        for (place, block) in function.blocks_in_order().enumerate() {
            let (mut effects, head) = (0, without_counter(&function.name));
            for id in function.instrs_in(block).filter(|&id| is_read[id] || !is_index(id)) {
                let instr = &function[id];
                effects += usize::from(!instr.is_eliminable());
                let flags = if let Op::Alu(_, flags) = instr.op { Some(flags) } else { None };
                // A phi's own key stops short at the sources that come later.
                let inputs = sources(function, id)
                    .iter()
                    .map(|src| keys[src.value].deep)
                    .fold(0, u64::wrapping_add);
                rows.push(hash((
                    head,
                    place,
                    instr.intrinsic().map(|_| effects),
                    keys[id].deep,
                    inputs,
                    flags,
                )));
            }
        }
        rows.extend(order.iter().filter(|&&id| function[id].is_head()).map(|&id| keys[id].deep));
    }
    rows.sort_unstable();
    rows
}

/// Equal for two shaders whose code differs only in the numbers of values, blocks and variables.
/// Headers and declarations do not count.
pub fn fingerprint(shader: &Shader) -> u64 {
    let mut state = DefaultHasher::new();
    let (mut variables, mut mentioned) = (shader.variables.side(None), 0);
    for (_, function) in shader.bodies() {
        without_counter(&function.name).hash(&mut state);
        let (mut position, mut blocks) = (function.arena().side(0), function.blocks.side(0));
        (1u32..).zip(function.instrs()).for_each(|(index, id)| position[id] = index);
        (1u32..).zip(function.blocks_in_order()).for_each(|(index, block)| blocks[block] = index);
        for node in &function.layout {
            if let Node::Block(block) = node {
                function.last_in(*block).map(|last| position[last]).hash(&mut state);
            }
            std::mem::discriminant(node).hash(&mut state);
        }
        for id in function.instrs_and_heads() {
            label(shader, function, id, &mut state);
            for src in sources(function, id) {
                (position[src.value], src.swizzle).hash(&mut state);
            }
            match function[id].op {
                Op::Alu(_, flags) => flags.hash(&mut state),
                Op::Jump(Jump::Goto(to)) => blocks[to].hash(&mut state),
                Op::Jump(Jump::GotoIf(a, b)) => (blocks[a], blocks[b]).hash(&mut state),
                _ => {}
            }
            if let Some(&Link::Var(variable)) = function[id].deref().map(|deref| &deref.link) {
                mentioned += u32::from(variables[variable].is_none());
                variables[variable].get_or_insert(mentioned).hash(&mut state);
            }
        }
    }
    state.finish()
}
