//! Draws the lines between nodes that stand in a grid.
//!
//! Lines run down the columns, or in lanes between them, and change over in the channels between
//! the ranks. So no line ever meets a node that it does not end at.

use crate::screen::widgets::Point;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

/// Nodes come in program order, so an edge to an earlier one closes a loop.
#[derive(Clone, Copy)]
pub struct Slot {
    pub column: usize,
    pub rank: usize,
    pub width: usize,
}

#[derive(Clone, Copy)]
pub struct Arc {
    pub from: usize,
    pub to: usize,
    /// Its column is not free all the way down, so it needs a lane.
    pub is_jump: bool,
}

/// The lanes left and right of a column.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Gutter {
    Left(usize),
    Right(usize),
}

/// Stretches that lie side by side where they would overlap.
#[derive(Clone, Default)]
struct Tracks(Vec<Vec<RangeInclusive<usize>>>);

impl Tracks {
    /// Puts a stretch on the first track that has room, and returns that.
    fn add(&mut self, stretch: RangeInclusive<usize>) -> usize {
        let is_apart = |other: &RangeInclusive<usize>| {
            other.end() < stretch.start() || stretch.end() < other.start()
        };
        let track =
            self.0.iter().position(|track| track.iter().all(is_apart)).unwrap_or(self.0.len());
        self.0.resize(self.0.len().max(track + 1), Vec::new());
        self.0[track].push(stretch);
        track
    }
}

fn span(a: usize, b: usize) -> RangeInclusive<usize> {
    a.min(b)..=a.max(b)
}

/// Where each node goes, and the corners of each arc.
pub fn route(slots: &[Slot], arcs: &[Arc]) -> (Vec<Point>, Vec<Vec<Point>>) {
    let (columns, lanes) = columns_and_lanes(slots, arcs);
    let x = |node: usize| columns[slots[node].column];
    let descent =
        |arc: &Arc| if arc.is_jump { lanes[&(arc.to, arc.to <= arc.from)] } else { x(arc.from) };

    // Under each rank come the rows in which jumps leave it, and then those in which arcs arrive.
    let ranks = slots.iter().map(|slot| slot.rank + 1).max().unwrap_or(0);
    let (mut leaving, mut arriving) =
        (vec![Tracks::default(); ranks], vec![Tracks::default(); ranks]);
    let exits = Vec::from_iter(arcs.iter().map(|arc| {
        arc.is_jump.then(|| leaving[slots[arc.from].rank].add(span(x(arc.from), descent(arc))))
    }));
    let mut reaches = Vec::from_iter((0..slots.len()).map(|node| x(node)..=x(node)));
    for arc in arcs {
        let reach = &mut reaches[arc.to];
        *reach = descent(arc).min(*reach.start())..=descent(arc).max(*reach.end());
    }
    let entries = Vec::from_iter(slots.iter().zip(reaches).map(|(slot, reach)| {
        (reach.start() < reach.end()).then(|| arriving[slot.rank].add(reach))
    }));
    let mut rows = Vec::<usize>::new();
    for rank in 0..ranks {
        let between = |above: usize| (leaving[above].0.len() + arriving[rank].0.len()).max(1);
        rows.push(
            rank.checked_sub(1)
                .map_or(arriving[0].0.len(), |above| rows[above] + between(above) + 1),
        );
    }

    let at = |node: usize| (x(node), rows[slots[node].rank]);
    let corners = arcs.iter().zip(exits).map(|(arc, exit)| {
        let (from, to, mut points) = (at(arc.from), at(arc.to), vec![at(arc.from)]);
        if let Some(track) = exit {
            points.extend([(from.0, from.1 + 1 + track), (descent(arc), from.1 + 1 + track)]);
        }
        if let Some(track) = entries[arc.to] {
            points.extend([(descent(arc), to.1 - 1 - track), (to.0, to.1 - 1 - track)]);
        }
        points.push(to);
        points.dedup();
        points
    });
    ((0..slots.len()).map(at).collect(), corners.collect())
}

/// Where each column starts, and the lane for the jumps to each node, backwards and forwards.
/// Back edges run left of their loop and other jumps right of it, the shortest innermost.
fn columns_and_lanes(slots: &[Slot], arcs: &[Arc]) -> (Vec<usize>, BTreeMap<(usize, bool), usize>) {
    let mut sources = BTreeMap::<(usize, bool), Vec<usize>>::new();
    for arc in arcs.iter().filter(|arc| arc.is_jump) {
        sources.entry((arc.to, arc.to <= arc.from)).or_default().push(arc.from);
    }
    let mut wanted = Vec::from_iter(sources.into_iter().map(|(lane @ (to, is_back), from)| {
        let ranks = || from.iter().chain([&to]).map(|&node| slots[node].rank);
        let passed = slots[from[0].min(to)..=to].iter().map(|slot| slot.column).max().unwrap_or(0);
        let gutter = if is_back { Gutter::Left(passed) } else { Gutter::Right(passed) };
        (ranks().min().unwrap_or(0)..=ranks().max().unwrap_or(0), gutter, lane)
    }));
    wanted.sort_by_key(|(ranks, ..)| ranks.end() - ranks.start());
    let mut gutters = BTreeMap::<Gutter, Tracks>::new();
    let tracks = Vec::from_iter(wanted.into_iter().map(|(ranks, gutter, lane)| {
        (lane, gutter, gutters.entry(gutter).or_default().add(ranks))
    }));

    let mut widths = vec![0; slots.iter().map(|slot| slot.column + 1).max().unwrap_or(0)];
    for slot in slots {
        widths[slot.column] = widths[slot.column].max(slot.width + 1);
    }
    let room = |gutter| gutters.get(&gutter).map_or(0, |tracks: &Tracks| 2 * tracks.0.len());
    let (mut columns, mut end) = (Vec::new(), 0);
    for (column, width) in widths.iter().enumerate() {
        columns.push(end + room(Gutter::Left(column)));
        end = columns[column] + width + room(Gutter::Right(column));
    }
    let lanes = tracks.into_iter().map(|(lane, gutter, track)| match gutter {
        Gutter::Left(column) => (lane, columns[column] - 2 * (track + 1)),
        Gutter::Right(column) => (lane, columns[column] + widths[column] + 2 * track),
    });
    let lanes = lanes.collect();
    (columns, lanes)
}
