//! The phis of an excerpt, which may name blocks that it does not show or does not label.

use crate::ir::{Block, BlockId, Cfg, Function, InstrId, Op, Table};

/// Connects each phi to its block's predecessors, or else makes it an input.
pub(super) fn connect_all(function: &mut Function) {
    let cfg = Cfg::of(function);
    let headers = function.loop_headers();
    let blocks = Vec::from_iter(function.blocks_in_order());
    let mut is_shown = function.blocks.side(false);
    for &block in &blocks {
        is_shown[block] = true;
    }
    for block in blocks {
        let predecessors = &cfg.predecessors[block];
        let mut follows_omission = false;
        for id in Vec::from_iter(function.instrs_in(block)) {
            if function[id].is_phi()
                && (follows_omission || !connect(function, id, predecessors, &is_shown))
            {
                make_input(function, id);
                // Without its phi, a loop would go round with the same values for ever.
                if headers.contains(&block) {
                    for &latch in predecessors.iter().skip(1) {
                        function.end_with_gap(latch);
                    }
                }
            }
            follows_omission |= function[id].is_left_out();
        }
    }
}

/// Pairs the blocks that a phi names and the text lacks, in order, with the predecessors that the
/// phi does not name. Returns false, and changes nothing, if they do not fit each other.
fn connect(
    function: &mut Function,
    phi: InstrId,
    predecessors: &[BlockId],
    is_shown: &Table<BlockId, bool>,
) -> bool {
    let named = Vec::from_iter(function[phi].phi_sources().map(|(block, _)| block));
    if named.len() != predecessors.len() || named.is_empty() {
        return false;
    }
    let mut missing = Vec::from_iter(named.iter().copied().filter(|&block| !is_shown[block]));
    missing.sort_by_key(|&block| function.blocks[block].number);
    let unnamed =
        Vec::from_iter(predecessors.iter().copied().filter(|block| !named.contains(block)));
    let fits = |(&name, &block): (&BlockId, &BlockId)| {
        let number = function.blocks[block].number;
        !function.ends_in_gap(block)
            && (number == Block::UNLABELLED || number == function.blocks[name].number)
    };
    if missing.len() != unnamed.len() || !missing.iter().zip(&unnamed).all(fits) {
        return false;
    }
    for (name, block) in missing.into_iter().zip(unnamed) {
        function.blocks[block].number = function.blocks[name].number;
        if let Op::Phi(blocks) = &mut function[phi].op
            && let Some(source) = blocks.iter_mut().find(|source| **source == name)
        {
            *source = block;
        }
    }
    true
}

/// Replaces a phi by an input, which keeps its text as a comment.
fn make_input(function: &mut Function, phi: InstrId) {
    let sources = function[phi].phi_sources().map(|(block, value)| {
        format!("{}: {}", function.blocks[block].name(), function[value].name())
    });
    let text = format!("phi {}", Vec::from_iter(sources).join(", "));
    function[phi].op = Op::left_out(text.trim_end());
    function[phi].srcs.clear();
}
