//! Draws the lines between nodes that stand in a grid.
//!
//! A line runs down a column, or on a track in the gutter between two columns. It moves sideways
//! only in the channel between two ranks. So no line ever meets a node that it does not end at.

use crate::screen::widgets::Point;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

#[derive(Clone, Copy)]
pub struct GridNode {
    pub column: usize,
    pub rank: usize,
    pub width: usize,
}

/// An edge between two nodes, by their indices.
#[derive(Clone, Copy)]
pub struct GridEdge {
    pub from: usize,
    pub to: usize,
    /// The edge's column is not free all the way, so the edge runs in a gutter.
    pub is_jump: bool,
}

impl GridEdge {
    /// Whether the edge closes a loop. Nodes come in program order, so such an edge leads to an
    /// earlier node or to its own.
    pub fn is_back(self) -> bool {
        self.to <= self.from
    }

    fn bundle(self) -> Bundle {
        Bundle { to: self.to, is_back: self.is_back() }
    }
}

/// The jumps to one node from one direction, which share a track.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Bundle {
    to: usize,
    is_back: bool,
}

/// The room to the left or to the right of a column.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Gutter {
    Left(usize),
    Right(usize),
}

/// Parallel tracks, each with intervals that do not overlap.
#[derive(Clone, Default)]
struct Tracks(Vec<Vec<RangeInclusive<usize>>>);

impl Tracks {
    /// Puts an interval on the first track that has room, and returns that track's index.
    fn add(&mut self, interval: RangeInclusive<usize>) -> usize {
        let is_disjoint = |other: &RangeInclusive<usize>| {
            other.end() < interval.start() || interval.end() < other.start()
        };
        if let Some(track) = self.0.iter().position(|track| track.iter().all(is_disjoint)) {
            self.0[track].push(interval);
            track
        } else {
            self.0.push(vec![interval]);
            self.0.len() - 1
        }
    }

    fn count(&self) -> usize {
        self.0.len()
    }
}

fn span(a: usize, b: usize) -> RangeInclusive<usize> {
    a.min(b)..=a.max(b)
}

/// The position of each node, and the corners of each edge.
pub fn route(nodes: &[GridNode], edges: &[GridEdge]) -> (Vec<Point>, Vec<Vec<Point>>) {
    let (column_xs, bundle_xs) = place_horizontally(nodes, edges);
    let node_x = |node: usize| column_xs[nodes[node].column];
    // Where the long, vertical part of an edge runs.
    let vertical_x =
        |edge: &GridEdge| if edge.is_jump { bundle_xs[&edge.bundle()] } else { node_x(edge.from) };

    // The channel under a rank has the tracks on which jumps leave that rank, and then those on
    // which edges arrive at the next.
    let ranks = nodes.iter().map(|node| node.rank + 1).max().unwrap_or(0);
    let mut leaving = vec![Tracks::default(); ranks];
    let mut exit_tracks = vec![None; edges.len()];
    // For each node, the width that its incoming edges spread over.
    let mut fan_ins = Vec::from_iter((0..nodes.len()).map(|node| node_x(node)..=node_x(node)));
    for (index, edge) in edges.iter().enumerate() {
        let x = vertical_x(edge);
        if edge.is_jump {
            exit_tracks[index] =
                Some(leaving[nodes[edge.from].rank].add(span(node_x(edge.from), x)));
        }
        let fan_in = &mut fan_ins[edge.to];
        *fan_in = x.min(*fan_in.start())..=x.max(*fan_in.end());
    }
    let mut arriving = vec![Tracks::default(); ranks];
    let mut entry_tracks = vec![None; nodes.len()];
    for (node, fan_in) in fan_ins.into_iter().enumerate() {
        if fan_in.start() < fan_in.end() {
            entry_tracks[node] = Some(arriving[nodes[node].rank].add(fan_in));
        }
    }
    let mut rank_ys = Vec::<usize>::new();
    for rank in 0..ranks {
        if rank == 0 {
            rank_ys.push(arriving[0].count());
        } else {
            let channel = (leaving[rank - 1].count() + arriving[rank].count()).max(1);
            rank_ys.push(rank_ys[rank - 1] + channel + 1);
        }
    }

    let position = |node: usize| (node_x(node), rank_ys[nodes[node].rank]);
    let mut corners = Vec::new();
    for (edge, exit_track) in edges.iter().zip(exit_tracks) {
        let (from_x, from_y) = position(edge.from);
        let (to_x, to_y) = position(edge.to);
        let mut points = vec![(from_x, from_y)];
        if let Some(track) = exit_track {
            let y = from_y + 1 + track;
            points.extend([(from_x, y), (vertical_x(edge), y)]);
        }
        if let Some(track) = entry_tracks[edge.to] {
            let y = to_y - 1 - track;
            points.extend([(vertical_x(edge), y), (to_x, y)]);
        }
        points.push((to_x, to_y));
        points.dedup();
        corners.push(points);
    }
    ((0..nodes.len()).map(position).collect(), corners)
}

/// The x at which each column starts, and the x of each bundle's track. Back edges run left of
/// their loop and other jumps right of it, the shortest innermost.
fn place_horizontally(
    nodes: &[GridNode],
    edges: &[GridEdge],
) -> (Vec<usize>, BTreeMap<Bundle, usize>) {
    let mut sources = BTreeMap::<Bundle, Vec<usize>>::new();
    for edge in edges.iter().filter(|edge| edge.is_jump) {
        sources.entry(edge.bundle()).or_default().push(edge.from);
    }
    // Each bundle, with its gutter and the ranks that it spans.
    let mut bundles = Vec::new();
    for (bundle, sources) in sources {
        let ranks = || sources.iter().chain([&bundle.to]).map(|&node| nodes[node].rank);
        let passed = &nodes[sources[0].min(bundle.to)..=bundle.to];
        let column = passed.iter().map(|node| node.column).max().unwrap_or(0);
        let gutter = if bundle.is_back { Gutter::Left(column) } else { Gutter::Right(column) };
        bundles.push((bundle, gutter, ranks().min().unwrap_or(0)..=ranks().max().unwrap_or(0)));
    }
    bundles.sort_by_key(|(_, _, ranks)| ranks.end() - ranks.start());
    let mut gutters = BTreeMap::<Gutter, Tracks>::new();
    let mut tracks = Vec::new();
    for (bundle, gutter, ranks) in bundles {
        tracks.push((bundle, gutter, gutters.entry(gutter).or_default().add(ranks)));
    }

    let mut widths = vec![0; nodes.iter().map(|node| node.column + 1).max().unwrap_or(0)];
    for node in nodes {
        widths[node.column] = widths[node.column].max(node.width + 1);
    }
    let gutter_width =
        |gutter| gutters.get(&gutter).map_or(0, |tracks: &Tracks| 2 * tracks.count());
    let mut column_xs = Vec::new();
    let mut end = 0;
    for (column, width) in widths.iter().enumerate() {
        let x = end + gutter_width(Gutter::Left(column));
        column_xs.push(x);
        end = x + width + gutter_width(Gutter::Right(column));
    }
    let mut bundle_xs = BTreeMap::new();
    for (bundle, gutter, track) in tracks {
        let x = match gutter {
            Gutter::Left(column) => column_xs[column] - 2 * (track + 1),
            Gutter::Right(column) => column_xs[column] + widths[column] + 2 * track,
        };
        bundle_xs.insert(bundle, x);
    }
    (column_xs, bundle_xs)
}
