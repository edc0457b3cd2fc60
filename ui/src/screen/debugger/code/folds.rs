//! Which rows of a comparison are shown, and which are folded away.

use nirscope_core::diff::{Change, Row};
use nirscope_core::ir::Op;
use nirscope_core::print::{Side, counted};
use nirscope_core::stepper::Comparison;
use std::ops::Range;

/// Unchanged lines kept on each side of a change.
const CONTEXT: usize = 3;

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
    /// The least height that the pane can have.
    pub height: usize,
}

/// What is known of each row, to decide whether it is folded away.
#[derive(Default)]
pub struct Folds {
    /// The user has brought the row out of its fold.
    revealed: Vec<bool>,
    /// The row's change only distracts from the others.
    noise: Vec<bool>,
}

impl Shown {
    pub fn first_row(&self) -> usize {
        match self {
            Self::Row(row, _) => *row,
            Self::Fold(rows) => rows.start,
        }
    }
}

impl Folds {
    /// Undefined values come and go by the dozen, and say nothing unless they are all that changed.
    pub fn of(comparison: &Comparison) -> Self {
        let rows = comparison.diff.rows();
        let is_undefined = |row: &Row| {
            let (side, line) = row.line();
            line.instr().is_some_and(|(function, id)| {
                comparison.shader(side).functions[function][id].op == Op::Undef
            })
        };
        let is_change = |row: &Row| row.change != Change::Same && !row.is_declaration();
        let has_signal = rows.iter().any(|row| is_change(row) && !is_undefined(row));
        let is_noise = |row: &Row| {
            has_signal && is_change(row) && is_undefined(row) && !comparison.has_error(row)
        };
        Self { revealed: vec![false; rows.len()], noise: rows.iter().map(is_noise).collect() }
    }

    pub fn is_noise(&self, row: usize) -> bool {
        self.noise[row]
    }

    pub fn hides_noise(&self, row: usize) -> bool {
        self.noise[row] && !self.revealed[row]
    }

    pub fn open(&mut self, rows: Range<usize>) {
        self.revealed[rows].fill(true);
    }

    pub fn open_around(&mut self, row: usize) {
        self.open(self.around(row));
    }

    pub fn close(&mut self) {
        self.revealed.fill(false);
    }

    fn around(&self, row: usize) -> Range<usize> {
        row.saturating_sub(CONTEXT)..(row + CONTEXT + 1).min(self.revealed.len())
    }

    pub fn lines(&self, comparison: &Comparison, shape: Shape) -> Vec<Shown> {
        let visible = self.visible_rows(comparison, shape);
        let mut shown = Vec::new();
        let mut start = 0;
        for stretch in visible.chunk_by(|a, b| a == b) {
            let rows = start..start + stretch.len();
            start = rows.end;
            if !stretch[0] && rows.len() > 2 {
                shown.push(Shown::Fold(rows));
                continue;
            }
            for row in rows {
                if !shape.split && comparison.diff.rows()[row].change == Change::Changed {
                    shown.extend(
                        [Side::Before, Side::After].map(|side| Shown::Row(row, Some(side))),
                    );
                } else {
                    shown.push(Shown::Row(row, None));
                }
            }
        }
        shown
    }

    fn visible_rows(&self, comparison: &Comparison, shape: Shape) -> Vec<bool> {
        let rows = comparison.diff.rows();
        if !shape.folded {
            return vec![true; rows.len()];
        }
        let code = || rows.iter().filter(|row| !row.is_declaration());
        let code_changed = code().any(|row| row.change != Change::Same);
        let all_code = !code_changed || code().count() < shape.height * 2;
        let mut visible = self.revealed.clone();
        for (index, row) in rows.iter().enumerate().filter(|(index, _)| !self.noise[*index]) {
            let changed = row.change != Change::Same;
            if row.is_declaration() {
                visible[index] |= changed && !code_changed;
            } else if changed || comparison.is_refused(row) || comparison.has_error(row) {
                for near in self.around(index) {
                    visible[near] |= !rows[near].is_declaration() && !self.noise[near];
                }
            } else {
                visible[index] |= all_code;
            }
        }
        visible
    }

    /// What a fold stands for.
    pub fn label(&self, rows: &[Row], fold: Range<usize>) -> String {
        let others =
            Vec::from_iter(fold.clone().filter(|&row| !self.noise[row]).map(|row| &rows[row]));
        let changed = others.iter().filter(|row| row.change != Change::Same).count();
        let kind = if others.iter().all(|row| row.is_declaration()) {
            "header line"
        } else if changed == 0 {
            "unchanged line"
        } else {
            "line"
        };
        let is_code = |row: &&Row| row.change != Change::Same && !row.is_declaration();
        let what = if others.iter().any(is_code) { "line" } else { "declaration" };
        let undefined = fold.len() - others.len();
        let parts = [
            (others.len(), counted(others.len(), kind)),
            (changed, format!("{} changed", counted(changed, what))),
            (undefined, format!("{} to `undefined`", counted(undefined, "change"))),
        ];
        let present = parts.into_iter().filter(|(count, _)| *count > 0);
        Vec::from_iter(present.map(|(_, text)| text)).join(", ")
    }
}
