//! Labels joined by lines, on a sheet that can be larger than the screen.

use super::canvas::{Canvas, Pen, cells};
use super::gesture::Target;
use crate::settings::{FAINT, REVERSED};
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
    pub at: Point,
    pub label: Line<'static>,
}

/// A line of horizontal and vertical pieces. Its ends lie under labels.
pub struct Edge {
    pub points: Vec<Point>,
    pub style: Style,
    pub is_heavy: bool,
    /// Where an arrow says that it runs upwards.
    pub arrow: Option<Point>,
}

const UP: usize = 1;
const DOWN: usize = 2;
const LEFT: usize = 4;
const RIGHT: usize = 8;

/// The light and the heavy symbol for each set of directions.
const SYMBOLS: [[char; 16]; 2] = [
    [' ', '╵', '╷', '│', '╴', '┘', '┐', '┤', '╶', '└', '┌', '├', '─', '┴', '┬', '┼'],
    [' ', '╹', '╻', '┃', '╸', '┛', '┓', '┫', '╺', '┗', '┏', '┣', '━', '┻', '┳', '╋'],
];

/// The lines in one cell.
#[derive(Clone, Copy, Default)]
struct Joint {
    /// The directions in which light and heavy lines leave it.
    arms: [usize; 2],
    /// A line turns here. Lines that only cross are not joined.
    has_corner: bool,
    style: Style,
}

impl Edge {
    pub fn plain(points: Vec<Point>) -> Self {
        Self { points, style: FAINT, is_heavy: false, arrow: None }
    }
}

impl Diagram {
    /// The columns and rows that it takes.
    pub fn size(&self) -> Point {
        let labels = self.nodes.iter().map(|node| (node.at.0 + node.label.width(), node.at.1 + 1));
        let lines = self.edges.iter().flat_map(|edge| &edge.points).map(|&(x, y)| (x + 1, y + 1));
        labels.chain(lines).fold((0, 0), |size, end| (size.0.max(end.0), size.1.max(end.1)))
    }

    /// Draws the part that starts at `origin`. Each node can be clicked.
    pub fn draw(&self, canvas: &mut Canvas, area: Rect, origin: Point, selected: Option<usize>) {
        let (width, height) = (usize::from(area.width), usize::from(area.height));
        let position = |(x, y): Point| {
            let (x, y) = (x.checked_sub(origin.0)?, y.checked_sub(origin.1)?);
            (x < width && y < height).then(|| (area.x + cells(x), area.y + cells(y)))
        };
        for (index, joint) in self.joints(origin, (width, height)).into_iter().enumerate() {
            let at = position((origin.0 + index % width, origin.1 + index / width));
            if let Some(cell) = at.and_then(|at| canvas.buffer.cell_mut(at)) {
                let is_crossing =
                    !joint.has_corner && joint.arms[0] | joint.arms[1] == UP | DOWN | LEFT | RIGHT;
                let [light, heavy] =
                    joint.arms.map(|arms| if is_crossing { arms & (UP | DOWN) } else { arms });
                cell.set_style(joint.style);
                match (light & !heavy, heavy) {
                    (light, 0) => cell.set_char(SYMBOLS[0][light]),
                    (0, heavy) => cell.set_char(SYMBOLS[1][heavy]),
                    (light, heavy) => cell
                        .set_char(SYMBOLS[0][light])
                        .merge_symbol(&SYMBOLS[1][heavy].to_string(), MergeStrategy::Fuzzy),
                };
            }
        }
        for edge in &self.edges {
            if let Some(cell) =
                edge.arrow.and_then(position).and_then(|at| canvas.buffer.cell_mut(at))
            {
                cell.set_char('▲');
            }
        }
        for (index, Node { at, label }) in self.nodes.iter().enumerate() {
            let Some((x, y)) = position((at.0.max(origin.0), at.1)) else { continue };
            let mut pen = Pen::new(Rect { x, y, width: area.right() - x, height: 1 });
            pen.skip = origin.0.saturating_sub(at.0);
            for span in label {
                let style = Style::reset().patch(span.style);
                let style = if selected == Some(index) { style.patch(REVERSED) } else { style };
                let written = canvas.write(&mut pen, &span.content, style);
                canvas.target(written, Target::Node(index));
            }
            canvas.finish(&pen);
        }
    }

    /// The cells of a window on the sheet, row by row.
    fn joints(&self, (left, top): Point, (width, height): Point) -> Vec<Joint> {
        let mut joints = vec![Joint::default(); width * height];
        for edge in &self.edges {
            for piece in edge.points.windows(2) {
                let (start, end) = (piece[0].min(piece[1]), piece[0].max(piece[1]));
                let (back, forth) = if start.0 == end.0 { (UP, DOWN) } else { (LEFT, RIGHT) };
                for y in start.1.max(top)..(end.1 + 1).min(top + height) {
                    for x in start.0.max(left)..(end.0 + 1).min(left + width) {
                        let joint = &mut joints[(y - top) * width + x - left];
                        if edge.is_heavy || joint.arms[1] == 0 {
                            joint.style = edge.style;
                        }
                        let arms = &mut joint.arms[usize::from(edge.is_heavy)];
                        *arms |= if (x, y) == start { 0 } else { back }
                            | if (x, y) == end { 0 } else { forth };
                        joint.has_corner |= [start, end].contains(&(x, y));
                    }
                }
            }
        }
        joints
    }
}
