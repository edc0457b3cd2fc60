//! Which lines of a comparison the code panes show, and where the cursor is among them.

use super::overlay::scrolled;
use nirscope_core::diff::{Change, Row};
use nirscope_core::print::{Line, Side};
use nirscope_core::stepper::Comparison;
use std::ops::Range;
use std::sync::Arc;

/// Unchanged lines kept on each side of a change.
const CONTEXT: usize = 3;

/// A line of one of the two shaders.
pub type Place = (Side, Line);

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Shown {
    /// A row of the diff. The unified view gives a changed row one line for each side.
    Row(usize, Option<Side>),
    Fold(Range<usize>),
}

/// What decides which lines are shown.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct Shape {
    pub split: bool,
    pub folded: bool,
    pub height: usize,
}

pub struct Panes {
    pub comparison: Arc<Comparison>,
    pub shown: Vec<Shown>,
    pub cursor: usize,
    /// The side that the cursor means in a row that has both.
    pub side: Side,
    pub top: usize,
    pub column: usize,
    pub shape: Shape,
    /// The rows that the user has brought out of their folds.
    revealed: Vec<bool>,
}

/// A row's line on the preferred side, or else on the other.
fn place_in(row: &Row, preferred: Side) -> Option<Place> {
    [preferred, preferred.other()].into_iter().find_map(|side| Some((side, row.side(side)?)))
}

impl Panes {
    /// Opens on a place, or else on the first thing worth a look.
    pub fn new(comparison: Arc<Comparison>, earlier: Option<Self>, place: Option<Place>) -> Self {
        let revealed = vec![false; comparison.diff.rows().len()];
        let (shape, column, offset) = earlier.map_or_else(Default::default, |earlier| {
            (earlier.shape, earlier.column, earlier.cursor.saturating_sub(earlier.top))
        });
        let (shown, side) = (Vec::new(), Side::After);
        let mut panes =
            Self { comparison, shown, cursor: 0, side, top: 0, column, shape, revealed };
        panes.lay_out();
        if place.is_some_and(|place| panes.go_to(place)) {
            // The instruction stays where the eye is.
            panes.scroll_to(panes.cursor.saturating_sub(offset));
        } else if let Some(row) = panes.first_of_interest() {
            panes.go_to_row(row);
        }
        panes
    }

    pub fn rows(&self) -> &[Row] {
        self.comparison.diff.rows()
    }

    fn first_of_interest(&self) -> Option<usize> {
        let is_instr = |row: &Row| row.line().1.instr().is_some();
        let first = |wanted: &dyn Fn(&Row) -> bool| self.rows().iter().position(wanted);
        first(&|row| self.comparison.has_error(row))
            .or_else(|| first(&|row| is_instr(row) && row.change != Change::Same))
            .or_else(|| first(&|row| row.change != Change::Same))
            .or_else(|| first(&|row| self.comparison.is_refused(row)))
            .or_else(|| first(&is_instr))
    }

    /// Lays the lines out for a new shape, with the cursor on the same row.
    pub fn fit(&mut self, shape: Shape) {
        if shape != self.shape {
            self.revealed.iter_mut().for_each(|revealed| *revealed &= self.shape.folded);
            let row = self.row_at(self.cursor);
            self.top = if self.shape.height == 0 { 0 } else { self.top };
            self.shape = shape;
            self.lay_out();
            row.into_iter().for_each(|row| self.go_to_row(row));
        }
    }

    fn lay_out(&mut self) {
        let (visible, mut shown, mut start) = (self.visible_rows(), Vec::new(), 0);
        for stretch in visible.chunk_by(|a, b| a == b) {
            let rows = start..start + stretch.len();
            start = rows.end;
            if !stretch[0] && rows.len() > 2 {
                shown.push(Shown::Fold(rows));
                continue;
            }
            for row in rows {
                if !self.shape.split && self.rows()[row].change == Change::Changed {
                    shown.extend([Side::Before, Side::After].map(|s| Shown::Row(row, Some(s))));
                } else {
                    shown.push(Shown::Row(row, None));
                }
            }
        }
        self.shown = shown;
    }

    fn visible_rows(&self) -> Vec<bool> {
        let (rows, comparison) = (self.rows(), &self.comparison);
        if !self.shape.folded {
            return vec![true; rows.len()];
        }
        let code = || rows.iter().filter(|row| !row.is_declaration());
        let code_changed = code().any(|row| row.change != Change::Same);
        let all_code = !code_changed || code().count() < self.shape.height * 2;
        let mut visible = self.revealed.clone();
        for (index, row) in rows.iter().enumerate() {
            let changed = row.change != Change::Same;
            if row.is_declaration() {
                visible[index] |= changed && !code_changed;
            } else if changed || comparison.is_refused(row) || comparison.has_error(row) {
                for near in around(index, rows.len()) {
                    visible[near] |= !rows[near].is_declaration();
                }
            } else {
                visible[index] |= all_code;
            }
        }
        visible
    }

    /// The row at a shown line, or the first of a fold.
    pub fn row_at(&self, index: usize) -> Option<usize> {
        self.shown.get(index).map(first_row)
    }

    pub fn place_at(&self, index: usize, side: Side) -> Option<Place> {
        let &Shown::Row(row, only) = self.shown.get(index)? else { return None };
        place_in(&self.rows()[row], only.unwrap_or(side))
    }

    pub fn place(&self) -> Option<Place> {
        self.place_at(self.cursor, self.side)
    }

    pub fn select(&mut self, index: usize) {
        self.cursor = index.min(self.shown.len().saturating_sub(1));
        self.top = scrolled(self.top, self.cursor, self.shown.len(), self.shape.height);
    }

    /// Moves the view, and the cursor only as far as it must to stay in it.
    pub fn scroll_to(&mut self, top: usize) {
        let height = self.shape.height.max(1);
        self.top = top.min(self.shown.len().saturating_sub(height));
        self.cursor = self.cursor.clamp(self.top, self.top + height - 1);
    }

    pub fn go_to(&mut self, (side, line): Place) -> bool {
        let row = self.rows().iter().position(|row| row.side(side) == Some(line));
        if let Some(row) = row {
            self.side = side;
            self.go_to_row(row);
        }
        row.is_some()
    }

    pub fn go_to_row(&mut self, row: usize) {
        if matches!(self.shown[self.index_of(row)], Shown::Fold(_)) {
            let near = around(row, self.revealed.len());
            self.revealed[near].fill(true);
            self.lay_out();
        }
        let index = self.index_of(row);
        if !(self.top..self.top + self.shape.height).contains(&index) {
            self.top = index.saturating_sub(self.shape.height / 3);
        }
        self.select(index);
    }

    fn index_of(&self, row: usize) -> usize {
        let last = self.shown.partition_point(|shown| first_row(shown) <= row) - 1;
        let has_two_lines = matches!(self.shown[last], Shown::Row(_, Some(_)));
        last - usize::from(has_two_lines && self.side == Side::Before)
    }

    /// Opens the fold under the cursor, if there is one.
    pub fn unfold(&mut self) -> bool {
        let Some(Shown::Fold(rows)) = self.shown.get(self.cursor) else { return false };
        self.revealed[rows.clone()].fill(true);
        self.lay_out();
        true
    }

    /// Goes to the nearest wanted row in one direction, around the end if need be.
    pub fn seek(&mut self, forward: bool, wanted: impl Fn(&Comparison, &Row) -> bool) -> bool {
        let (count, from) = (self.rows().len(), self.row_at(self.cursor).unwrap_or(0));
        let mut order = (1..=count).map(|n| (from + if forward { n } else { count - n }) % count);
        let found = order.find(|&row| wanted(&self.comparison, &self.rows()[row]));
        found.inspect(|&row| self.go_to_row(row)).is_some()
    }
}

fn first_row(shown: &Shown) -> usize {
    match shown {
        Shown::Row(row, _) => *row,
        Shown::Fold(rows) => rows.start,
    }
}

fn around(row: usize, count: usize) -> Range<usize> {
    row.saturating_sub(CONTEXT)..(row + CONTEXT + 1).min(count)
}
