//! Two shaders side by side.

use super::Diff;
use super::align::{common, heaviest_increasing};
use super::line_map::LineMap;
use super::outline::hash;
use super::pairing::Pairing;
use crate::ir::{Item, Shader, without_counter};
use crate::print::{Class, Line, Side, Token};
use rustc_hash::FxHashSet;
use std::ops::Range;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Change {
    Same,
    Added,
    Removed,
    Changed,
    Moved,
}

/// A line of either shader, or of both.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Row {
    pub before: Option<Line>,
    pub after: Option<Line>,
    pub change: Change,
}

/// Some consecutive rows.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Stretch {
    pub rows: Range<usize>,
    pub folded: bool,
}

impl Change {
    pub fn marker(self) -> char {
        match self {
            Self::Same => ' ',
            Self::Added => '+',
            Self::Removed => '−',
            Self::Changed => '~',
            Self::Moved => '↕',
        }
    }
}

impl Row {
    pub fn side(&self, side: Side) -> Option<Line> {
        if side == Side::Before { self.before } else { self.after }
    }

    /// Its earlier line, or else its later one.
    pub fn line(&self) -> (Side, Line) {
        match self.before {
            Some(line) => (Side::Before, line),
            None => (Side::After, self.after.expect("a row has a line")),
        }
    }

    /// A header field, a variable or a signature.
    pub fn is_declaration(&self) -> bool {
        !matches!(self.line().1, Line::Code(..) | Line::Open(_) | Line::Close(_))
    }
}

/// The rows, and the earlier lines that have moved. As much as possible stays in place.
pub(super) fn aligned(
    before: &Shader,
    after: &Shader,
    pairing: &Pairing,
) -> (Vec<Row>, FxHashSet<Line>) {
    let old = before.lines();
    let new = after.lines();
    let mut new_positions = LineMap::new(after);
    for (position, &line) in new.iter().enumerate() {
        new_positions.insert(line, position);
    }
    // The positions of each line that has a counterpart, and of that counterpart.
    let mut from = Vec::with_capacity(old.len());
    let mut to = Vec::with_capacity(old.len());
    for (position, &line) in old.iter().enumerate() {
        if let Some(partner) = pairing.partners[Side::Before as usize].get(line)
            && let Some(new_position) = new_positions.get(partner)
        {
            from.push(position);
            to.push(new_position);
        }
    }
    let stays = heaviest_increasing(&to, |index| inertia(old[from[index]]));
    let moved = || (0..to.len()).filter(|&index| !stays[index]);
    let left: FxHashSet<_> = moved().map(|index| old[from[index]]).collect();
    let arrived: FxHashSet<_> = moved().map(|index| new[to[index]]).collect();

    let anchors = (0..to.len()).filter(|&index| stays[index]).map(|index| (from[index], to[index]));
    let mut rows = Vec::with_capacity(old.len() + new.len() - to.len() + left.len());
    let mut old_start = 0;
    let mut new_start = 0;
    for (old_end, new_end) in anchors.chain([(old.len(), new.len())]) {
        for line in &old[old_start..old_end] {
            let change = if left.contains(line) { Change::Moved } else { Change::Removed };
            rows.push(Row { before: Some(*line), after: None, change });
        }
        for line in &new[new_start..new_end] {
            let change = if arrived.contains(line) { Change::Moved } else { Change::Added };
            rows.push(Row { before: None, after: Some(*line), change });
        }
        if let Some(line) = old.get(old_end) {
            let change =
                if pairing.changed.contains(line) { Change::Changed } else { Change::Same };
            rows.push(Row { before: Some(*line), after: Some(new[new_end]), change });
        }
        old_start = old_end + 1;
        new_start = new_end + 1;
    }
    (rows, left)
}

/// How much it counts that a line stays in place. Instructions move past brackets, and not brackets
/// past instructions.
fn inertia(line: Line) -> u64 {
    match line {
        Line::Code(_, Item::Instr(_)) => 4,
        Line::Code(..) => 1024,
        _ => 1,
    }
}

impl Diff {
    pub fn row_of(&self, side: Side, line: Line) -> Option<&Row> {
        self.rows.iter().find(|row| row.side(side) == Some(line))
    }

    /// Folds the rows that are more than `context` rows from one that `matters`.
    pub fn stretches(&self, context: usize, matters: impl Fn(&Row) -> bool) -> Vec<Stretch> {
        let mut shown = vec![false; self.rows.len()];
        for (index, _) in self.rows.iter().enumerate().filter(|(_, row)| matters(row)) {
            let end = index.saturating_add(context).min(self.rows.len() - 1);
            shown[index.saturating_sub(context)..=end].fill(true);
        }
        let mut stretches = Vec::new();
        let mut start = 0;
        for run in shown.chunk_by(|a, b| a == b) {
            stretches
                .push(Stretch { rows: start..start + run.len(), folded: !run[0] && run.len() > 1 });
            start += run.len();
        }
        stretches
    }

    /// For each token of a line, whether its counterpart lacks it.
    pub fn marks(&self, side: Side, line: Line) -> Vec<bool> {
        let keys = self.token_keys(side, line);
        let counterpart = match self.counterpart(side, line) {
            Some(counterpart) if self.is_changed(side, line) => counterpart,
            _ => return vec![false; keys.len()],
        };
        let significant = Vec::from_iter((0..keys.len()).filter(|&token| keys[token].is_some()));
        let here = Vec::from_iter(keys.iter().flatten().copied());
        let there =
            Vec::from_iter(self.token_keys(side.other(), counterpart).into_iter().flatten());
        // Both sides have to see the same alignment, so the earlier line always comes first.
        let shared = match side {
            Side::Before => Vec::from_iter(common(&here, &there).into_iter().map(|(old, _)| old)),
            Side::After => Vec::from_iter(common(&there, &here).into_iter().map(|(_, new)| new)),
        };
        let mut marks = Vec::from_iter(keys.iter().map(Option::is_some));
        for index in shared {
            marks[significant[index]] = false;
        }
        marks
    }

    /// What each token stands for, or nothing if it can differ without a change.
    fn token_keys(&self, side: Side, line: Line) -> Vec<Option<u64>> {
        let key = |token: Token| match (token.class, line) {
            (Class::Use(value), Line::Code(function, _)) => {
                let value = Line::of_instr(function, value);
                match self.on_side(Side::After, (side, value)) {
                    Some(later) => Some(hash((Side::After, later))),
                    None => Some(hash((side, value))),
                }
            }
            (Class::Def(_) | Class::Block(_) | Class::Divergence | Class::Inline, _) => None,
            (Class::Comment, _) => None,
            (Class::Variable | Class::Type, _) => Some(hash(without_counter(&token.text))),
            _ => Some(token.text.trim()).filter(|text| !text.is_empty()).map(hash),
        };
        self.printer(side).tokens(line).into_iter().map(key).collect()
    }
}
