//! Keeps the lines that a lesson speaks of in view, by folding away what lies between them.

use super::folds::Shown;
use super::pane::CodePane;
use nirscope_core::print::Side;
use std::ops::Range;

impl CodePane {
    pub fn frame(&mut self, names: Vec<String>) {
        self.release_frame();
        self.framed = Some(names);
    }

    /// Opens the frame's folds, and leaves the cursor where it is on the screen.
    pub fn release_frame(&mut self) {
        if self.framed.take().is_some() {
            let offset = self.scroll.cursor.saturating_sub(self.scroll.top);
            self.lay_out_around_cursor();
            self.scroll.scroll_to(self.scroll.cursor.saturating_sub(offset));
        }
    }

    fn lay_out_around_cursor(&mut self) {
        let row = self.row_at(self.scroll.cursor);
        self.lay_out();
        self.scroll.cursor = row.map_or(0, |row| self.index_of(row));
    }

    /// The shown lines that the frame is about: the cursor's, and the first row with each name.
    fn framed_lines(&self) -> Vec<usize> {
        let has_name = |index: usize, name: &str| {
            let places = [Side::Before, Side::After].map(|side| self.place_at(index, side));
            places
                .into_iter()
                .flatten()
                .any(|place| self.comparison.name(place).as_deref() == Some(name))
        };
        let cursor = self.scroll.cursor;
        let mut lines = vec![cursor];
        if self.is_second_half(cursor) {
            lines.push(cursor - 1);
        } else if self.is_second_half(cursor + 1) {
            lines.push(cursor + 1);
        }
        for name in self.framed.iter().flatten() {
            for index in (0..self.shown.len()).filter(|&index| has_name(index, name)) {
                lines.push(index);
                // A value that has moved has two lines, and an opcode may have any number.
                if !name.starts_with('%') && !self.is_second_half(index + 1) {
                    break;
                }
            }
        }
        lines.sort_unstable();
        lines.dedup();
        lines
    }

    /// The fewest rows in which the frame can be shown.
    pub fn framed_height(&self) -> usize {
        let lines = self.framed_lines();
        lines.len() + gaps(&lines).len()
    }

    /// Folds the longest gaps between the frame's lines until all of those fit, and scrolls to them.
    pub(super) fn fit_frame(&mut self) {
        self.lay_out_around_cursor();
        let lines = self.framed_lines();
        let first = lines[0];
        let mut span = lines[lines.len() - 1] - first + 1;
        for gap in self.gaps_to_fold(&lines, span).into_iter().rev() {
            span -= gap.len() - 1;
            if gap.start < self.scroll.cursor {
                self.scroll.cursor -= gap.len() - 1;
            }
            let rows = self.shown[gap.start].first_row()..self.shown[gap.end].first_row();
            self.shown.splice(gap, [Shown::Fold(rows)]);
        }
        self.scroll.count = self.shown.len();
        let spare = self.scroll.height.saturating_sub(span);
        // With only the cursor to show, the code that follows it is what the reader wants.
        let has_names = self.framed.as_ref().is_some_and(|names| !names.is_empty());
        let above = if has_names { spare.div_ceil(2) } else { spare.min(1) };
        let for_cursor = (self.scroll.cursor + 1).saturating_sub(self.scroll.height);
        self.scroll.scroll_to(first.saturating_sub(above).max(for_cursor));
    }

    /// The stretches to fold, in order. The last gap that is needed is folded only as far as it has to be.
    fn gaps_to_fold(&self, lines: &[usize], span: usize) -> Vec<Range<usize>> {
        let mut candidates = gaps(lines);
        let mut folded = Vec::new();
        candidates.sort_by_key(Range::len);
        let mut excess = span.saturating_sub(self.scroll.height);
        while excess > 0
            && let Some(mut gap) = candidates.pop_if(|gap| gap.len() > 1)
        {
            let spare = (gap.len() - 1).saturating_sub(excess);
            gap = gap.start + spare.div_ceil(2)..gap.end - spare / 2;
            if self.is_second_half(gap.start) {
                gap.start -= 1;
            }
            if self.is_second_half(gap.end) {
                gap.end += 1;
            }
            excess = excess.saturating_sub(gap.len() - 1);
            folded.push(gap);
        }
        folded.sort_by_key(|gap| gap.start);
        folded
    }

    /// A changed row has two lines in one pane, which a fold must not part.
    fn is_second_half(&self, index: usize) -> bool {
        matches!(self.shown.get(index), Some(Shown::Row(_, Some(Side::After))))
    }
}

/// The stretches between some lines, which are in order.
fn gaps(lines: &[usize]) -> Vec<Range<usize>> {
    lines.windows(2).map(|pair| pair[0] + 1..pair[1]).filter(|gap| !gap.is_empty()).collect()
}
