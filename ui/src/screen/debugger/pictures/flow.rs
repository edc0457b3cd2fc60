//! The control-flow graph. NIR's if/loop tree gives the layout: an else-branch stands to the right
//! of its then-branch, and what follows an `if` or a loop stands below all of it.

use super::routing::{Arc, Slot, route};
use crate::screen::widgets::{Diagram, Edge, Node};
use crate::settings::{BOLD, FAINT, Theme};
use nirscope_core::ir::{self, BlockId, Cfg, Function, Op};
use ratatui::text::{Line, Span};
use rustc_hash::{FxHashMap, FxHashSet};

/// An `if` that the walk is inside.
struct Branching {
    column: usize,
    first_rank: usize,
    /// The rank below the then-branch, once that has ended.
    then_end: usize,
    /// The rightmost column that was in use before it.
    outer_reach: usize,
}

/// The graph, and the block of each node. `path` has the edges that an input took.
pub fn graph(
    function: &Function,
    cfg: &Cfg,
    path: Option<&FxHashSet<(BlockId, BlockId)>>,
    theme: Theme,
) -> (Diagram, Vec<BlockId>) {
    let blocks = Vec::from_iter(function.blocks_in_order().chain([function.exit]));
    let reached =
        path.map(|path| FxHashSet::from_iter(path.iter().map(|edge| edge.1).chain([blocks[0]])));
    let mut labels = labels(function);
    for (label, block) in labels.iter_mut().zip(&blocks) {
        label.spans[0].style = match &reached {
            Some(reached) if reached.contains(block) => theme.good().bold(),
            Some(_) => FAINT,
            None => BOLD,
        };
    }
    let places = places(function).into_iter().zip(&labels);
    let slots = Vec::from_iter(places.map(|((column, rank), label)| Slot {
        column,
        rank,
        width: label.width(),
    }));
    let nodes = FxHashMap::from_iter(blocks.iter().copied().zip(0..));
    let mut arcs = Vec::new();
    for (from, &block) in blocks.iter().enumerate() {
        let jumps =
            function.last_in(block).is_some_and(|last| matches!(function[last].op, Op::Jump(_)));
        for &to in cfg.successors[block].iter().filter_map(|next| nodes.get(next)) {
            let is_right_below =
                (slots[to].column, slots[to].rank) == (slots[from].column, slots[from].rank + 1);
            arcs.push(Arc { from, to, is_jump: to <= from || jumps && !is_right_below });
        }
    }
    let (positions, corners) = route(&slots, &arcs);
    let edges = arcs.iter().zip(corners).map(|(arc, points)| {
        let (is_back, mut edge) = (arc.to <= arc.from, Edge::plain(points));
        if is_back {
            let lane = edge.points.iter().map(|point| point.0).min().unwrap_or(0);
            (edge.style, edge.arrow) = (theme.accent(), Some((lane, positions[arc.to].1)));
        }
        if path.is_some_and(|path| path.contains(&(blocks[arc.from], blocks[arc.to]))) {
            (edge.style, edge.is_heavy) = (theme.good(), true);
        }
        edge
    });
    let edges = edges.collect();
    let nodes = positions.into_iter().zip(labels).map(|(at, label)| Node { at, label }).collect();
    (Diagram { nodes, edges }, blocks)
}

/// The column and the rank of each block in order, and of the exit.
fn places(function: &Function) -> Vec<(usize, usize)> {
    let (mut places, mut open) = (Vec::new(), Vec::<Branching>::new());
    let (mut column, mut rank, mut reach) = (0, 0, 0);
    for &node in &function.layout {
        match node {
            ir::Node::Block(_) => {
                places.push((column, rank));
                (rank, reach) = (rank + 1, reach.max(column));
            }
            ir::Node::If(_) => {
                open.push(Branching {
                    column,
                    first_rank: rank,
                    then_end: rank,
                    outer_reach: reach,
                });
                reach = column;
            }
            ir::Node::Else(_) if let Some(branching) = open.last_mut() => {
                (branching.then_end, rank, column) = (rank, branching.first_rank, reach + 1);
            }
            ir::Node::End(head)
                if matches!(function[head].op, Op::If(_))
                    && let Some(ended) = open.pop() =>
            {
                (column, rank, reach) =
                    (ended.column, rank.max(ended.then_end), reach.max(ended.outer_reach));
            }
            _ => {}
        }
    }
    places.push((0, rank));
    places
}

/// Each block's name, and how it ends.
fn labels(function: &Function) -> Vec<Line<'static>> {
    let mut labels = Vec::new();
    for (position, node) in function.layout.iter().enumerate() {
        let ir::Node::Block(block) = *node else { continue };
        let jump = function
            .last_in(block)
            .map(|last| &function[last])
            .filter(|last| matches!(last.op, Op::Jump(_)));
        let ending = match (jump, function.layout.get(position + 1)) {
            (Some(jump), _) => format!(" {}", jump.opcode()),
            (_, Some(&ir::Node::If(head)))
                if let Some(condition) = function[head].operands().next() =>
            {
                format!(" if {}", function[condition].name())
            }
            _ => String::new(),
        };
        labels.push(Line::from_iter([
            block_name(function, block).into(),
            Span::styled(ending, FAINT),
        ]));
    }
    labels.push(block_name(function, function.exit).into());
    labels
}

pub fn block_name(function: &Function, block: BlockId) -> String {
    if block == function.exit { "end".into() } else { function.blocks[block].name() }
}
