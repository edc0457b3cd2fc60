//! A series of numbers as bars.

use super::canvas::Canvas;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::widgets::{Sparkline, SparklineBar, Widget};

/// Stretches or squeezes the series to the area's width. A column that stands for several numbers
/// shows the largest, so that no peak is lost. The number at `marked` stands out.
pub fn chart(canvas: &mut Canvas, area: Rect, series: &[usize], marked: Option<usize>) {
    let width = usize::from(area.width);
    if series.is_empty() {
        return;
    }
    let bar = |column: usize| {
        let start = column * series.len() / width;
        let covered = start..((column + 1) * series.len() / width).max(start + 1);
        let is_marked = marked.is_some_and(|marked| covered.contains(&marked));
        let style: Style = if is_marked { canvas.theme.warning() } else { canvas.theme.accent() };
        let height = series[covered].iter().max().map_or(0, |&largest| largest as u64);
        SparklineBar::from(height).style(style)
    };
    Sparkline::default().data(Vec::from_iter((0..width).map(bar))).render(area, canvas.buffer);
}

/// A horizontal bar for a number, on a scale on which `max` is `width` cells long.
pub fn bar(number: usize, max: usize, width: usize) -> String {
    const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
    let length = (number * width * 8).div_ceil(max.max(1));
    "█".repeat(length / 8) + EIGHTHS[length % 8]
}
