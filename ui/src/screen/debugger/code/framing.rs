//! Keeps the lines that a lesson speaks of in view, by folding away what lies between them.

use super::folds::Shown;
use super::listing::Listing;
use nirscope_core::print::Side;
use std::ops::Range;

impl Listing {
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
        let mut lines = vec![self.scroll.cursor];
        for name in self.framed.iter().flatten() {
            let mut named = (0..self.shown.len()).filter(|&index| has_name(index, name));
            // A value that was changed or moved has two lines, but other names may have many.
            lines.extend(named.by_ref().take(if name.starts_with('%') { 2 } else { 1 }));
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
        let (first, last) = (lines[0], lines[lines.len() - 1]);
        let mut span = last - first + 1;
        let mut candidates = gaps(&lines);
        candidates.sort_by_key(Range::len);
        let mut folded = Vec::new();
        while span > self.scroll.height
            && let Some(gap) = candidates.pop_if(|gap| gap.len() > 1)
        {
            span -= gap.len() - 1;
            folded.push(gap);
        }
        folded.sort_by_key(|gap| gap.start);
        for gap in folded.into_iter().rev() {
            if gap.start < self.scroll.cursor {
                self.scroll.cursor -= gap.len() - 1;
            }
            let rows = self.shown[gap.start].first_row()..self.shown[gap.end].first_row();
            self.shown.splice(gap, [Shown::Fold(rows)]);
        }
        let cursor = self.scroll.cursor;
        self.scroll.count = self.shown.len();
        // With only the cursor to show, the code that follows it is what the reader wants.
        let spare = self.scroll.height.saturating_sub(span);
        let above = if self.framed.as_ref().is_some_and(Vec::is_empty) {
            spare.min(1)
        } else {
            spare.div_ceil(2)
        };
        let top = first.saturating_sub(above).max((cursor + 1).saturating_sub(self.scroll.height));
        self.scroll.scroll_to(top);
    }
}

/// The stretches between some lines, which are in order.
fn gaps(lines: &[usize]) -> Vec<Range<usize>> {
    lines.windows(2).map(|pair| pair[0] + 1..pair[1]).filter(|gap| !gap.is_empty()).collect()
}
