//! The pane that shows a picture, and keeps its cursor with the code's.

use super::{flow, table, trees};
use crate::screen::debugger::results::Results;
use crate::screen::debugger::session::Place;
use crate::screen::widgets::{Canvas, Diagram, Scroll, cells, shifted};
use crate::settings::{Action, FAINT, Theme};
use crate::wrap::wrap_plain;
use nirscope_core::ir::{FunctionId, InstrId, Item};
use nirscope_core::print::{Line, Side};
use nirscope_core::stepper::Comparison;
use ratatui::layout::{Margin, Rect};
use ratatui::text::Span;

/// A function with more blocks is not drawn.
const MAX_BLOCKS: usize = 4000;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Picture {
    Flow,
    Dominators,
    Expression,
    Values,
}

#[derive(Default)]
pub struct PicturePane {
    /// With its border. Empty while there is no picture.
    pub area: Rect,
    /// The keys that move through lines move through the picture.
    pub has_focus: bool,
    subject: Option<Subject>,
    diagram: Diagram,
    /// The line of each node. The exit block has none.
    lines: Vec<Option<Line>>,
    /// Why there is nothing to draw.
    excuse: &'static str,
    selected: Option<usize>,
    /// Among the diagram's rows.
    scroll: Scroll,
    column: usize,
}

/// What a diagram was made from.
#[derive(Clone, Copy, PartialEq)]
struct Subject {
    picture: Picture,
    side: Side,
    function: FunctionId,
    root: Option<InstrId>,
    /// The version of the values, if there are any.
    values: Option<usize>,
}

impl Picture {
    /// Goes through the pictures, and then back to none.
    pub fn after(picture: Option<Self>) -> Option<Self> {
        match picture {
            None => Some(Self::Flow),
            Some(Self::Flow) => Some(Self::Dominators),
            Some(Self::Dominators) => Some(Self::Expression),
            Some(Self::Expression) => Some(Self::Values),
            Some(Self::Values) => None,
        }
    }

    /// Whether its nodes are instructions, and not blocks.
    fn is_of_instrs(self) -> bool {
        matches!(self, Self::Expression | Self::Values)
    }

    fn title(self) -> &'static str {
        match self {
            Self::Flow => "Control flow",
            Self::Dominators => "Dominators",
            Self::Expression => "Expression",
            Self::Values => "Values",
        }
    }
}

impl PicturePane {
    /// Forgets what was about another step.
    pub fn reset(&mut self) {
        self.subject = None;
    }

    /// Makes the picture that belongs to the code's cursor, unless it has that already.
    pub fn aim(
        &mut self,
        picture: Picture,
        shown: &Comparison,
        cursor: Option<Place>,
        results: &Results,
        signs: &[(String, String)],
        theme: Theme,
    ) {
        let kept = self
            .subject
            .filter(|subject| subject.picture == picture && (self.has_focus || cursor.is_none()));
        // A line that is on both sides is shown as it is now.
        let side = kept.map_or(Side::After, |subject| subject.side);
        let cursor = cursor.map(|(own, line)| match shown.diff.counterpart(own, line) {
            Some(other) if own != side => (side, other),
            _ => (own, line),
        });
        let (side, function, item) = match cursor {
            Some((side, Line::Code(function, item))) => (side, Some(function), Some(item)),
            _ => (side, shown.shader(side).entry_point(), None),
        };
        let Some(function) = function else { return self.excuse("This shader has no code.") };
        let root = match item {
            Some(Item::Instr(id)) if picture.is_of_instrs() => Some(id),
            _ => None,
        };
        let values = results.values().map(|_| results.version);
        let subject =
            Subject { values, ..kept.unwrap_or(Subject { picture, side, function, root, values }) };
        if self.subject != Some(subject) {
            self.make(subject, shown, results, signs, theme);
        }
        let line = item.filter(|_| (side, function) == (subject.side, subject.function)).and_then(
            |item| match item {
                _ if picture.is_of_instrs() => Some(item),
                Item::Block(_) => Some(item),
                Item::Instr(id) | Item::Else(id) | Item::Continue(id) | Item::End(id) => {
                    shown.shader(side).functions[function].block_of(id).map(Item::Block)
                }
            },
        );
        let line = line.map(|item| Line::Code(function, item));
        if self.selected.is_none_or(|node| {
            self.lines[node].is_some_and(|own| Some(own) != line) || !self.has_focus
        }) {
            let node = self.lines.iter().position(|own| own.is_some() && *own == line);
            if node != self.selected {
                self.select(node);
            }
        }
    }

    fn excuse(&mut self, excuse: &'static str) {
        (self.diagram, self.lines, self.selected, self.excuse) =
            (Diagram::default(), Vec::new(), None, excuse);
    }

    fn make(
        &mut self,
        subject: Subject,
        shown: &Comparison,
        results: &Results,
        signs: &[(String, String)],
        theme: Theme,
    ) {
        let Subject { picture, side, function: id, root, .. } = subject;
        let (printer, function) = (shown.diff.printer(side), &shown.shader(side).functions[id]);
        self.subject = Some(subject);
        let (diagram, blocks) = match (picture, root, function.blocks_in_order().next()) {
            (Picture::Expression, Some(root), _) => {
                let (diagram, values) =
                    trees::expression((side, printer), (id, root), results.values(), theme);
                self.lines =
                    values.into_iter().map(|value| Some(Line::of_instr(id, value))).collect();
                (self.diagram, self.selected) = (diagram, None);
                return;
            }
            (Picture::Values, Some(root), _) => {
                let (place, values) = ((side, Line::of_instr(id, root)), results.values());
                let values = values.ok_or("The table fills in once values are shown.");
                match values.and_then(|own| table::values(shown, own, place, signs, theme)) {
                    Ok((diagram, lines)) => {
                        (self.diagram, self.lines, self.selected) = (diagram, lines, None)
                    }
                    Err(excuse) => self.excuse(excuse),
                }
                return;
            }
            (Picture::Expression | Picture::Values, ..) => {
                return self.excuse("Put the cursor on an instruction.");
            }
            (.., None) => return self.excuse("This function has no code."),
            _ if function.blocks_in_order().count() > MAX_BLOCKS => {
                return self.excuse("This function has more than the limit of 4,000 blocks.");
            }
            (Picture::Flow, ..) => {
                let path = results.values().map(|values| values.path(side, id));
                flow::graph(function, printer.cfg(id), path.as_ref(), theme)
            }
            (Picture::Dominators, _, Some(entry)) => {
                trees::dominators(function, printer.cfg(id), entry)
            }
        };
        let line = |block| (block != function.exit).then_some(Line::Code(id, Item::Block(block)));
        (self.diagram, self.lines, self.selected) =
            (diagram, blocks.into_iter().map(line).collect(), None);
    }

    /// The width that would show all of it.
    pub fn wanted_width(&self) -> u16 {
        cells(self.diagram.size().0 + 4)
    }

    pub fn fit(&mut self, area: Rect) {
        let is_resized = std::mem::replace(&mut self.area, area) != area;
        if is_resized || self.scroll.count != self.diagram.size().1 {
            self.select(self.selected);
        }
    }

    /// Chooses a node, and brings it into view.
    fn select(&mut self, node: Option<usize>) {
        let (inside, (width, height)) = (self.area.inner(Margin::new(2, 1)), self.diagram.size());
        let room = usize::from(inside.width);
        self.selected = node;
        self.scroll.fit(height, inside.height.into());
        if let Some(node) = node.map(|node| &self.diagram.nodes[node]) {
            self.scroll.jump(node.at.1);
            let leftmost = (node.at.0 + node.label.width().min(room * 2 / 3)).saturating_sub(room);
            self.column = self.column.min(node.at.0.saturating_sub(room / 3)).max(leftmost);
        }
        self.column = self.column.min(width.saturating_sub(room));
    }

    /// Chooses a node, and gives the line that the code's cursor is to go to.
    pub fn choose(&mut self, node: usize) -> Option<Place> {
        let node = node.min(self.lines.len().checked_sub(1)?);
        self.has_focus = true;
        self.select(Some(node));
        Some((self.subject?.side, self.lines[node]?))
    }

    /// The same for an action that moves through lines. Others may scroll sideways.
    pub fn update(&mut self, action: Action) -> Option<Place> {
        self.column = shifted(action, self.column);
        let nodes =
            Scroll { count: self.lines.len(), height: self.scroll.height / 2, ..Scroll::default() };
        self.choose(nodes.destination(action, self.selected.unwrap_or(0))?)
    }

    pub fn wheel(&mut self, is_down: bool) {
        self.scroll.wheel(is_down);
    }

    pub fn draw(&self, canvas: &mut Canvas, picture: Picture, differs: bool) {
        let (border, inside) =
            (self.area.inner(Margin::new(1, 1)), self.area.inner(Margin::new(2, 1)));
        let side = match self.subject.map(|subject| subject.side) {
            Some(Side::Before) if differs => "before ",
            Some(Side::After) if differs => "after ",
            _ => "",
        };
        let pointer = if self.has_focus { "▶ " } else { "" };
        canvas.title(
            border,
            &format!("{pointer}{}", picture.title()),
            &[Span::styled(side, FAINT)],
        );
        if self.lines.is_empty() {
            for (row, line) in inside.rows().zip(wrap_plain(self.excuse, inside.width.into())) {
                canvas.line(row, &[Span::styled(line, FAINT)]);
            }
            return;
        }
        self.diagram.draw(canvas, inside, (self.column, self.scroll.top), self.selected);
        canvas.scrollbar(border, &self.scroll);
    }
}
