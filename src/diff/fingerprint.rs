//! Hashes of a whole shader's code, to tell whether two are the same without comparing them.

use super::outline::{Outline, hash, hash_label, sources};
use crate::ir::{ArrayIndex, Jump, Link, Node, Op, Shader, without_counter};
use rustc_hash::FxHashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

/// Equal for two shaders whose code differs only in the numbers of values, blocks and variables.
/// Headers and declarations do not count.
pub fn fingerprint(shader: &Shader) -> u64 {
    let mut state = DefaultHasher::new();
    // Variables are numbered in the order in which the code first names them.
    let mut variable_numbers = shader.variables.side(None);
    let mut named_variables = 0u32;
    for (_, function) in shader.bodies() {
        without_counter(&function.name).hash(&mut state);
        let mut position = function.arena().side(0);
        for (index, id) in (1u32..).zip(function.instrs()) {
            position[id] = index;
        }
        let mut blocks = function.blocks.side(0);
        for (index, block) in (1u32..).zip(function.blocks_in_order()) {
            blocks[block] = index;
        }
        for node in &function.layout {
            if let Node::Block(block) = node {
                function.last_in(*block).map(|last| position[last]).hash(&mut state);
            }
            std::mem::discriminant(node).hash(&mut state);
        }
        for id in function.instrs_and_heads() {
            hash_label(shader, function, id, &mut state);
            for src in sources(function, id).iter() {
                (position[src.value], src.swizzle).hash(&mut state);
            }
            match function[id].op {
                Op::Alu(_, flags) => flags.hash(&mut state),
                Op::Jump(Jump::Goto(to)) => blocks[to].hash(&mut state),
                Op::Jump(Jump::GotoIf(a, b)) => (blocks[a], blocks[b]).hash(&mut state),
                _ => {}
            }
            if let Some(&Link::Var(variable)) = function[id].deref().map(|deref| &deref.link) {
                if variable_numbers[variable].is_none() {
                    named_variables += 1;
                    variable_numbers[variable] = Some(named_variables);
                }
                variable_numbers[variable].hash(&mut state);
            }
        }
    }
    state.finish()
}

/// Like [`fingerprint`], but also blind to the order of pure instructions within a block, and to
/// constants that can only be a hidden array index. It has a hash for each instruction, sorted.
pub(crate) fn dataflow(shader: &Shader) -> Vec<u64> {
    let mut hashes = Vec::new();
    for (_, function) in shader.bodies() {
        let Outline { keys, order, .. } = Outline::of(shader, function);
        let mut is_read = function.arena().side(false);
        for &id in &order {
            for src in sources(function, id).iter() {
                is_read[src.value] = true;
            }
        }
        let indices: FxHashSet<_> =
            order.iter().filter_map(|&id| function.array_index(&function[id])).collect();
        let is_index =
            |id| function.integer(id).is_some_and(|n| indices.contains(&ArrayIndex::Literal(n)));
        let name = hash(without_counter(&function.name));
        for (block_position, block) in function.blocks_in_order().enumerate() {
            let mut effects_so_far = 0usize;
            for id in function.instrs_in(block).filter(|&id| is_read[id] || !is_index(id)) {
                let instr = &function[id];
                if !instr.is_eliminable() {
                    effects_so_far += 1;
                }
                // An intrinsic must keep its place among the effects.
                let place = (name, block_position, instr.intrinsic().map(|_| effects_so_far));
                let flags = if let Op::Alu(_, flags) = instr.op { Some(flags) } else { None };
                // A phi's deep key stops short at the sources that come later.
                let inputs = sources(function, id)
                    .iter()
                    .map(|src| keys[src.value].deep)
                    .fold(0, u64::wrapping_add);
                hashes.push(hash((place, keys[id].deep, inputs, flags)));
            }
        }
        hashes.extend(order.iter().filter(|&&id| function[id].is_head()).map(|&id| keys[id].deep));
    }
    hashes.sort_unstable();
    hashes
}
