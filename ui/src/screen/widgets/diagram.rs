//! Labels joined by lines, on a sheet that can be larger than the screen.

use super::canvas::{Canvas, Pen, cells};
use super::gesture::MouseTarget;
use crate::settings::{FAINT, REVERSED};
use ratatui::buffer::Cell;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::symbols::merge::MergeStrategy;
use ratatui::text::Line;

/// A column and a row of the sheet.
pub type Point = (usize, usize);

#[derive(Default)]
pub struct Diagram {
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
}

pub struct Node {
    pub position: Point,
    pub label: Line<'static>,
}

/// A line of horizontal and vertical pieces. Its ends lie under labels.
pub struct Edge {
    pub points: Vec<Point>,
    pub style: Style,
    pub is_heavy: bool,
    /// Where to draw an arrow, on an edge that runs upwards.
    pub arrow: Option<Point>,
}

const UP: usize = 1;
const DOWN: usize = 2;
const LEFT: usize = 4;
const RIGHT: usize = 8;

/// The light and the heavy symbol for each set of directions.
const LIGHT: [char; 16] =
    [' ', '╵', '╷', '│', '╴', '┘', '┐', '┤', '╶', '└', '┌', '├', '─', '┴', '┬', '┼'];
const HEAVY: [char; 16] =
    [' ', '╹', '╻', '┃', '╸', '┛', '┓', '┫', '╺', '┗', '┏', '┣', '━', '┻', '┳', '╋'];

/// The lines in one cell.
#[derive(Clone, Copy, Default)]
struct Joint {
    /// The directions in which light lines leave the cell, and those in which heavy ones do.
    light: usize,
    heavy: usize,
    /// A line turns here. Lines that only cross are not joined.
    has_corner: bool,
    style: Style,
}

impl Joint {
    fn draw(self, cell: &mut Cell) {
        let Self { mut light, mut heavy, has_corner, style } = self;
        // Where two lines only cross, the vertical one is drawn over the other.
        if !has_corner && (light | heavy) == (UP | DOWN | LEFT | RIGHT) {
            light &= UP | DOWN;
            heavy &= UP | DOWN;
        }
        cell.set_style(style);
        match (light & !heavy, heavy) {
            (light, 0) => cell.set_char(LIGHT[light]),
            (0, heavy) => cell.set_char(HEAVY[heavy]),
            (light, heavy) => cell
                .set_char(LIGHT[light])
                .merge_symbol(&HEAVY[heavy].to_string(), MergeStrategy::Fuzzy),
        };
    }
}

impl Edge {
    pub fn plain(points: Vec<Point>) -> Self {
        Self { points, style: FAINT, is_heavy: false, arrow: None }
    }
}

impl Diagram {
    /// The width and the height of the sheet.
    pub fn size(&self) -> (usize, usize) {
        let (mut width, mut height) = (0, 0);
        for Node { position: (x, y), label } in &self.nodes {
            width = width.max(x + label.width());
            height = height.max(y + 1);
        }
        for (x, y) in self.edges.iter().flat_map(|edge| &edge.points) {
            width = width.max(x + 1);
            height = height.max(y + 1);
        }
        (width, height)
    }

    /// Draws the part that starts at `origin`. Each node can be clicked.
    pub fn draw(&self, canvas: &mut Canvas, area: Rect, origin: Point, selected: Option<usize>) {
        let (width, height) = (usize::from(area.width), usize::from(area.height));
        let (left, top) = origin;
        let on_screen = |(x, y): Point| {
            let (x, y) = (x.checked_sub(left)?, y.checked_sub(top)?);
            (x < width && y < height).then(|| (area.x + cells(x), area.y + cells(y)))
        };
        for (index, joint) in self.joints(origin, width, height).into_iter().enumerate() {
            if let Some(position) = on_screen((left + index % width, top + index / width))
                && let Some(cell) = canvas.buffer.cell_mut(position)
            {
                joint.draw(cell);
            }
        }
        for edge in &self.edges {
            if let Some(position) = edge.arrow.and_then(on_screen)
                && let Some(cell) = canvas.buffer.cell_mut(position)
            {
                cell.set_char('▲');
            }
        }
        for (index, &Node { position: (column, row), ref label }) in self.nodes.iter().enumerate() {
            let Some((x, y)) = on_screen((column.max(left), row)) else { continue };
            let mut pen = Pen::new(Rect { x, y, width: area.right() - x, height: 1 });
            pen.skip = left.saturating_sub(column);
            for span in label {
                let style = Style::reset().patch(span.style);
                let style = if selected == Some(index) { style.patch(REVERSED) } else { style };
                let written = canvas.write(&mut pen, &span.content, style);
                canvas.target(written, MouseTarget::Node(index));
            }
            canvas.finish(&pen);
        }
    }

    /// The cells of a window on the sheet, row by row.
    fn joints(&self, (left, top): Point, width: usize, height: usize) -> Vec<Joint> {
        let mut joints = vec![Joint::default(); width * height];
        for edge in &self.edges {
            for piece in edge.points.windows(2) {
                let start @ (start_x, start_y) = piece[0].min(piece[1]);
                let end @ (end_x, end_y) = piece[0].max(piece[1]);
                let (to_start, to_end) = if start_x == end_x { (UP, DOWN) } else { (LEFT, RIGHT) };
                for y in start_y.max(top)..(end_y + 1).min(top + height) {
                    for x in start_x.max(left)..(end_x + 1).min(left + width) {
                        let joint = &mut joints[(y - top) * width + x - left];
                        if edge.is_heavy || joint.heavy == 0 {
                            joint.style = edge.style;
                        }
                        let arms = if edge.is_heavy { &mut joint.heavy } else { &mut joint.light };
                        if (x, y) != start {
                            *arms |= to_start;
                        }
                        if (x, y) != end {
                            *arms |= to_end;
                        }
                        joint.has_corner |= (x, y) == start || (x, y) == end;
                    }
                }
            }
        }
        joints
    }
}
