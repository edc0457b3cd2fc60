//! Two shaders side by side.

use super::Diff;
use super::align::{common, heaviest_rising};
use super::keys::hash;
use super::pairing::Pairing;
use crate::ir::without_counter;
use crate::print::{Class, Line, Side, Token};
use rustc_hash::{FxHashMap, FxHashSet};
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
        let before = self.before.map(|line| (Side::Before, line));
        before.or(self.after.map(|line| (Side::After, line))).expect("a row has a line")
    }

    /// A header field, a variable or a signature.
    pub fn is_declaration(&self) -> bool {
        !matches!(self.line().1, Line::Code(..) | Line::Open(_) | Line::Close(_))
    }
}

/// The rows, and the earlier lines that have moved. As much as possible stays in place.
pub(super) fn aligned(
    old: &[Line],
    new: &[Line],
    pairing: &Pairing,
) -> (Vec<Row>, FxHashSet<Line>) {
    let positions: FxHashMap<Line, usize> = new.iter().copied().zip(0..).collect();
    let partner = |line| positions.get(pairing.partners[0].get(line)?).copied();
    let pairs: Vec<_> = (0..).zip(old).filter_map(|(a, line)| Some((a, partner(line)?))).collect();
    // Instructions move past brackets rather than brackets past instructions.
    let weight = |line: Line| match line {
        Line::Code(..) if line.instr().is_none() => 1 << 10,
        Line::Code(..) => 4,
        _ => 1,
    };
    let items: Vec<_> = pairs.iter().map(|&(a, b)| (b, weight(old[a]))).collect();
    let (kept, moved): (Vec<_>, Vec<_>) =
        pairs.into_iter().zip(heaviest_rising(&items)).partition(|(_, kept)| *kept);
    let left: FxHashSet<_> = moved.iter().map(|((a, _), _)| old[*a]).collect();
    let arrived: FxHashSet<_> = moved.iter().map(|((_, b), _)| new[*b]).collect();
    let or_moved = |moved: bool, change| if moved { Change::Moved } else { change };
    let (mut rows, mut start) = (Vec::with_capacity(new.len()), (0, 0));
    for (a, b) in kept.into_iter().map(|(pair, _)| pair).chain([(old.len(), new.len())]) {
        rows.extend(old[start.0..a].iter().map(|line| {
            let change = or_moved(left.contains(line), Change::Removed);
            Row { before: Some(*line), after: None, change }
        }));
        rows.extend(new[start.1..b].iter().map(|line| {
            let change = or_moved(arrived.contains(line), Change::Added);
            Row { before: None, after: Some(*line), change }
        }));
        if let Some(line) = old.get(a) {
            let change =
                if pairing.changed.contains(line) { Change::Changed } else { Change::Same };
            rows.push(Row { before: Some(*line), after: Some(new[b]), change });
        }
        start = (a + 1, b + 1);
    }
    (rows, left)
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
        let mut end = 0;
        let stretches = shown.chunk_by(|a, b| a == b).map(|chunk| {
            end += chunk.len();
            Stretch { rows: end - chunk.len()..end, folded: !chunk[0] && chunk.len() > 1 }
        });
        stretches.collect()
    }

    /// For each token of a line, whether its counterpart lacks it.
    pub fn marks(&self, side: Side, line: Line) -> Vec<bool> {
        let own = self.token_keys(side, line);
        let other = self.counterpart(side, line).filter(|_| self.is_changed(side, line));
        let Some(other) = other else { return vec![false; own.len()] };
        let mut marks: Vec<_> = own.iter().map(Option::is_some).collect();
        let (indices, own): (Vec<_>, Vec<_>) =
            own.iter().enumerate().filter_map(|(index, key)| Some((index, (*key)?))).unzip();
        let other: Vec<_> = self.token_keys(side.other(), other).into_iter().flatten().collect();
        let shared = match side {
            Side::Before => Vec::from_iter(common(&own, &other).into_iter().map(|pair| pair.0)),
            Side::After => Vec::from_iter(common(&other, &own).into_iter().map(|pair| pair.1)),
        };
        shared.into_iter().for_each(|index| marks[indices[index]] = false);
        marks
    }

    /// What each token stands for, or nothing if it can differ without a change.
    fn token_keys(&self, side: Side, line: Line) -> Vec<Option<u64>> {
        let key = |token: Token| match (token.class, line) {
            (Class::Use(value), Line::Code(function, _)) => {
                let value = Line::of_instr(function, value);
                let later = self.counterpart(side, value).filter(|_| side == Side::Before);
                Some(hash(later.map_or((side, value), |later| (Side::After, later))))
            }
            (Class::Def(_) | Class::Block(_) | Class::Divergence | Class::Inline, _) => None,
            (Class::Comment, _) => None,
            (Class::Variable | Class::Type, _) => Some(hash(without_counter(&token.text))),
            _ => Some(token.text.trim()).filter(|text| !text.is_empty()).map(hash),
        };
        self.printer(side).tokens(line).into_iter().map(key).collect()
    }
}
