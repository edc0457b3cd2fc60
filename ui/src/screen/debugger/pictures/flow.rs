//! The control-flow graph. NIR's if/loop tree gives the layout: an else-branch stands to the right
//! of its then-branch, and what follows an `if` or a loop stands below all of it.

use super::routing::{GridEdge, GridNode, route};
use crate::screen::widgets::{Diagram, Edge, Node};
use crate::settings::{BOLD, FAINT, Theme};
use nirscope_core::ir::{self, BlockId, Cfg, Function, Op};
use ratatui::text::{Line, Span};
use rustc_hash::{FxHashMap, FxHashSet};

/// An `if` that the walk is inside.
struct OpenIf {
    column: usize,
    first_rank: usize,
    /// The rank below the then-branch, once that has ended.
    then_end: usize,
    /// The rightmost column that was in use before the `if`.
    outer_rightmost: usize,
}

/// The graph, and the block of each node. `path` has the edges that an input took.
pub fn graph(
    function: &Function,
    cfg: &Cfg,
    path: Option<&FxHashSet<(BlockId, BlockId)>>,
    theme: Theme,
) -> (Diagram, Vec<BlockId>) {
    let blocks = Vec::from_iter(function.blocks_in_order().chain([function.exit]));
    let entry = blocks[0];
    let reached: Option<FxHashSet<BlockId>> =
        path.map(|path| path.iter().map(|&(_, to)| to).chain([entry]).collect());
    let mut labels = labels(function);
    for (label, block) in labels.iter_mut().zip(&blocks) {
        label.spans[0].style = match &reached {
            Some(reached) if reached.contains(block) => theme.good().bold(),
            Some(_) => FAINT,
            None => BOLD,
        };
    }
    let mut grid = Vec::new();
    for ((column, rank), label) in grid_positions(function).into_iter().zip(&labels) {
        grid.push(GridNode { column, rank, width: label.width() });
    }
    let node_of = FxHashMap::from_iter(blocks.iter().copied().zip(0..));
    let mut grid_edges = Vec::new();
    for (from, &block) in blocks.iter().enumerate() {
        let ends_in_jump =
            function.last_in(block).is_some_and(|last| matches!(function[last].op, Op::Jump(_)));
        for &to in cfg.successors[block].iter().filter_map(|next| node_of.get(next)) {
            let is_right_below =
                grid[to].column == grid[from].column && grid[to].rank == grid[from].rank + 1;
            let is_jump = to <= from || (ends_in_jump && !is_right_below);
            grid_edges.push(GridEdge { from, to, is_jump });
        }
    }
    let (positions, corners) = route(&grid, &grid_edges);
    let mut edges = Vec::new();
    for (grid_edge, points) in grid_edges.iter().zip(corners) {
        let mut edge = Edge::plain(points);
        if grid_edge.is_back() {
            let leftmost = edge.points.iter().map(|&(x, _)| x).min().unwrap_or(0);
            let (_, target_row) = positions[grid_edge.to];
            edge.style = theme.accent();
            edge.arrow = Some((leftmost, target_row));
        }
        if path.is_some_and(|path| path.contains(&(blocks[grid_edge.from], blocks[grid_edge.to]))) {
            edge.style = theme.good();
            edge.is_heavy = true;
        }
        edges.push(edge);
    }
    let nodes = positions.into_iter().zip(labels).map(|(position, label)| Node { position, label });
    (Diagram { nodes: nodes.collect(), edges }, blocks)
}

/// The column and the rank of each block in order, and of the exit.
fn grid_positions(function: &Function) -> Vec<(usize, usize)> {
    let mut positions = Vec::new();
    let mut open_ifs = Vec::new();
    // `rightmost` is the last column that the innermost open `if` has used so far.
    let (mut column, mut rank, mut rightmost) = (0, 0, 0);
    for &node in &function.layout {
        match node {
            ir::Node::Block(_) => {
                positions.push((column, rank));
                rank += 1;
                rightmost = rightmost.max(column);
            }
            ir::Node::If(_) => {
                open_ifs.push(OpenIf {
                    column,
                    first_rank: rank,
                    then_end: rank,
                    outer_rightmost: rightmost,
                });
                rightmost = column;
            }
            ir::Node::Else(_) if let Some(open) = open_ifs.last_mut() => {
                open.then_end = rank;
                rank = open.first_rank;
                column = rightmost + 1;
            }
            ir::Node::End(head) if matches!(function[head].op, Op::If(_)) => {
                let Some(ended) = open_ifs.pop() else { continue };
                column = ended.column;
                rank = rank.max(ended.then_end);
                rightmost = rightmost.max(ended.outer_rightmost);
            }
            _ => {}
        }
    }
    positions.push((0, rank));
    positions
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
