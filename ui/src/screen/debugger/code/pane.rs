//! The lines in the code pane, and where the cursor is among them.

use super::folds::{Folds, Shape, Shown};
use crate::screen::debugger::session::{DiffLine, PreparedStep};
use crate::screen::widgets::{MouseTarget, Scroll, shifted};
use crate::settings::Action;
use nirscope_core::diff::{Change, Row};
use nirscope_core::ir::SourceLine;
use nirscope_core::print::{Class, Line, Side, Token};
use nirscope_core::stepper::Comparison;
use nirscope_core::stepper::lens::{Focus, Lens};
use ratatui::layout::Rect;
use std::sync::Arc;

pub struct CodePane {
    pub comparison: Arc<Comparison>,
    /// What the step did, in one line.
    pub digest: String,
    /// Present if the log gives source positions.
    pub sources: Option<Sources>,
    pub shown: Vec<Shown>,
    pub scroll: Scroll,
    /// The side that the cursor means in a row that has both.
    pub side: Side,
    pub column: usize,
    /// The pane, with its border.
    pub area: Rect,
    pub shape: Shape,
    /// The user has put the cursor on an instruction, so it stays there from step to step.
    pub follows_cursor: bool,
    pub subject: Subject,
    /// The lens, with the line that it is on.
    pub focus: Option<(DiffLine, Focus)>,
    pub folds: Folds,
    /// The names of the lines that are kept in view, until the user moves.
    pub(super) framed: Option<Vec<String>>,
}

/// What the margin needs to know of all source positions.
pub struct Sources {
    pub first: SourceLine,
    /// The width of the longest line number, and of the longest position with its file.
    pub number_width: usize,
    pub position_width: usize,
}

/// What the Why pane and the highlights are about: the line under the pointer, or else the cursor.
pub struct Subject {
    pub index: usize,
    pub side: Side,
    /// The token under the pointer, with its position in the line.
    pub token: Option<(usize, Token)>,
}

/// A row's line on the preferred side, or else on the other.
fn place_in(row: &Row, preferred: Side) -> Option<DiffLine> {
    [preferred, preferred.other()].into_iter().find_map(|side| Some((side, row.side(side)?)))
}

impl CodePane {
    /// Opens on a place, or else on the first thing worth a look.
    pub fn new(PreparedStep { comparison, digest, place }: PreparedStep) -> Self {
        let mut pane = Self {
            comparison,
            shown: Vec::new(),
            scroll: Scroll::default(),
            side: Side::After,
            column: 0,
            area: Rect::ZERO,
            shape: Shape::default(),
            follows_cursor: false,
            subject: Subject { index: 0, side: Side::After, token: None },
            focus: None,
            folds: Folds::default(),
            digest,
            sources: None,
            framed: None,
        };
        pane.open(place);
        pane
    }

    /// The same for another step, in the present shape.
    pub fn show(&mut self, PreparedStep { comparison, digest, place }: PreparedStep) {
        self.comparison = comparison;
        self.digest = digest;
        self.framed = None;
        self.open(place);
    }

    fn open(&mut self, place: Option<DiffLine>) {
        let offset = self.scroll.cursor.saturating_sub(self.scroll.top);
        self.folds = Folds::of(&self.comparison);
        self.sources = self.find_sources();
        self.scroll.cursor = 0;
        self.scroll.top = 0;
        self.side = Side::After;
        self.focus = None;
        self.follows_cursor = place.is_some() && self.comparison.position.rewrites.is_none();
        self.lay_out();
        if place.is_some_and(|place| self.go_to(place)) {
            // The instruction stays where the eye is.
            self.scroll.scroll_to(self.scroll.cursor.saturating_sub(offset));
        } else if let Some(row) = self.first_of_interest() {
            self.go_to_row(row);
        }
    }

    pub fn source_line(&self, (side, line): DiffLine) -> Option<&SourceLine> {
        self.comparison.diff.printer(side).source_line(line)
    }

    fn find_sources(&self) -> Option<Sources> {
        let positions = || self.rows().iter().filter_map(|row| self.source_line(row.line()));
        let digits = positions().map(|position| position.line).max()?.to_string().len();
        let name = positions().map(|position| position.file_name().len()).max()?;
        Some(Sources {
            first: positions().next()?.clone(),
            number_width: digits,
            position_width: name + 1 + digits,
        })
    }

    /// The instruction that the cursor is to stay on in the next step.
    pub fn followed(&self) -> Option<(Arc<Comparison>, DiffLine)> {
        if !self.follows_cursor {
            return None;
        }
        Some((self.comparison.clone(), self.place()?))
    }

    pub fn differs(&self) -> bool {
        self.rows().iter().any(|row| row.change != Change::Same)
    }

    pub fn rows(&self) -> &[Row] {
        self.comparison.diff.rows()
    }

    fn first_of_interest(&self) -> Option<usize> {
        let is_instr = |row: &Row| row.line().1.instr().is_some();
        let first = |wanted: &dyn Fn(&Row) -> bool| {
            (0..self.rows().len())
                .find(|&row| !self.folds.is_noise(row) && wanted(&self.rows()[row]))
        };
        first(&|row| self.comparison.has_error(row))
            .or_else(|| first(&|row| is_instr(row) && row.change != Change::Same))
            .or_else(|| first(&|row| row.change != Change::Same))
            .or_else(|| first(&|row| self.comparison.is_refused(row)))
            .or_else(|| first(&is_instr))
    }

    /// Lays the lines out for a new shape, with the cursor on the same row.
    pub fn reshape(&mut self, shape: Shape) {
        if shape != self.shape {
            if !self.shape.folded {
                self.folds.close();
            }
            let row = self.row_at(self.scroll.cursor);
            if self.shape.height == 0 {
                self.scroll.top = 0;
            }
            self.shape = shape;
            self.scroll.height = shape.height;
            self.lay_out();
            if let Some(row) = row {
                self.go_to_row(row);
            }
        }
    }

    /// Takes the room that the other panes leave. The code stays still under a pointer.
    pub fn fit(&mut self, area: Rect, is_pointed_at: bool) {
        let height = area.height.saturating_sub(2).max(1).into();
        let has_shrunk = height < std::mem::replace(&mut self.scroll.height, height);
        let is_new = std::mem::replace(&mut self.area, area) != area;
        if self.framed.is_some()
            && !self.shown.is_empty()
            && (has_shrunk || !is_pointed_at || is_new)
        {
            self.fit_frame();
        } else if !is_pointed_at
            && (has_shrunk || !self.scroll.visible().contains(&self.scroll.cursor))
        {
            self.scroll.select(self.scroll.cursor);
        } else if !is_pointed_at {
            self.scroll.scroll_to(self.scroll.top);
        }
    }

    /// Chooses the subject, and points the lens at it.
    pub fn aim(&mut self, hovered: Option<MouseTarget>, lens: Option<Lens>) {
        self.subject = match hovered {
            Some(MouseTarget::Code { index, side, token }) => {
                // The code may have changed under the pointer since it was drawn.
                let tokens = |(side, line)| self.comparison.diff.printer(side).tokens(line);
                let present = self.place_at(index, side).map(tokens).unwrap_or_default();
                let token = token.and_then(|at| Some((at, present.get(at)?.clone())));
                Subject { index, side, token }
            }
            _ => Subject { index: self.scroll.cursor, side: self.side, token: None },
        };
        let wanted = self.subject_place().zip(lens);
        if wanted != self.focus.as_ref().map(|(place, focus)| (*place, focus.lens)) {
            self.focus =
                wanted.map(|(place, lens)| (place, Focus::new(lens, &self.comparison, place)));
        }
    }

    pub fn subject_place(&self) -> Option<DiffLine> {
        self.place_at(self.subject.index, self.subject.side)
    }

    /// The value whose definition and uses are highlighted.
    pub fn subject_value(&self) -> Option<DiffLine> {
        let (side, line) = self.subject_place()?;
        match (self.subject.token.as_ref().map(|(_, token)| token.class), line) {
            (Some(Class::Use(used)), Line::Code(function, _)) => {
                Some((side, Line::of_instr(function, used)))
            }
            _ => line.instr().map(|_| (side, line)),
        }
    }

    pub(super) fn lay_out(&mut self) {
        self.shown = self.folds.lines(&self.comparison, self.shape);
        self.scroll.count = self.shown.len();
    }

    /// The row at a shown line, or the first of a fold.
    pub fn row_at(&self, index: usize) -> Option<usize> {
        self.shown.get(index).map(Shown::first_row)
    }

    pub fn place_at(&self, index: usize, side: Side) -> Option<DiffLine> {
        let &Shown::Row(row, only) = self.shown.get(index)? else { return None };
        place_in(&self.rows()[row], only.unwrap_or(side))
    }

    pub fn place(&self) -> Option<DiffLine> {
        self.place_at(self.scroll.cursor, self.side)
    }

    /// Moves the cursor, or scrolls sideways.
    pub fn update(&mut self, action: Action) {
        self.column = shifted(action, self.column);
        self.scroll.update(action);
    }

    pub fn click(&mut self, index: usize, side: Side) {
        self.scroll.cursor = index.min(self.shown.len().saturating_sub(1));
        self.side = side;
        self.unfold();
    }

    pub fn go_to(&mut self, (side, line): DiffLine) -> bool {
        let row = self.rows().iter().position(|row| row.side(side) == Some(line));
        if let Some(row) = row {
            self.side = side;
            self.go_to_row(row);
        }
        row.is_some()
    }

    pub fn go_to_row(&mut self, row: usize) {
        if matches!(self.shown[self.index_of(row)], Shown::Fold(_)) {
            self.folds.open_around(row);
            self.lay_out();
        }
        self.scroll.jump(self.index_of(row));
    }

    pub(super) fn index_of(&self, row: usize) -> usize {
        let last = self.shown.partition_point(|shown| shown.first_row() <= row) - 1;
        let has_two_lines = matches!(self.shown[last], Shown::Row(_, Some(_)));
        if has_two_lines && self.side == Side::Before { last - 1 } else { last }
    }

    /// Opens the fold under the cursor, if there is one.
    pub fn unfold(&mut self) -> bool {
        let Some(Shown::Fold(rows)) = self.shown.get(self.scroll.cursor) else { return false };
        self.folds.open(rows.clone());
        self.lay_out();
        true
    }

    /// Goes to the nearest wanted row in one direction, around the end if need be.
    /// Noise that is folded away is passed over if `skips_noise`.
    pub fn seek(
        &mut self,
        forward: bool,
        skips_noise: bool,
        wanted: impl Fn(&Comparison, &Row) -> bool,
    ) -> bool {
        let count = self.rows().len();
        let from = self.row_at(self.scroll.cursor).unwrap_or(0);
        let is_hidden = |row: usize| self.shape.folded && self.folds.hides_noise(row);
        let mut order = (1..=count).map(|n| (from + if forward { n } else { count - n }) % count);
        let found = order.find(|&row| {
            !(skips_noise && is_hidden(row)) && wanted(&self.comparison, &self.rows()[row])
        });
        if let Some(row) = found {
            self.go_to_row(row);
        }
        found.is_some()
    }
}
