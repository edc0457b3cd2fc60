//! The pane that shows a picture, and keeps its cursor with the code's.

use super::{flow, table, trees};
use crate::screen::debugger::results::Results;
use crate::screen::debugger::session::DiffLine;
use crate::screen::widgets::{Canvas, Diagram, Scroll, cells, shifted};
use crate::settings::{Action, FAINT, Theme};
use crate::wrap::wrap_plain;
use nirscope_core::ir::{Function, FunctionId, InstrId, Item};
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
    key: Option<DiagramKey>,
    diagram: Diagram,
    /// The line of each node. The exit block has none.
    lines: Vec<Option<Line>>,
    /// Why there is nothing to draw.
    placeholder: &'static str,
    selected: Option<usize>,
    /// Which of the diagram's rows are in view.
    scroll: Scroll,
    /// The first column in view.
    column: usize,
}

/// What a diagram was made from. The diagram is made again when this changes.
#[derive(Clone, Copy, PartialEq)]
struct DiagramKey {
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

    /// The item whose node stands for a line of code: the line's own item, or its block.
    fn node_item(self, function: &Function, item: Item) -> Option<Item> {
        if self.is_of_instrs() {
            return Some(item);
        }
        match item {
            Item::Block(_) => Some(item),
            Item::Instr(id) | Item::Else(id) | Item::Continue(id) | Item::End(id) => {
                function.block_of(id).map(Item::Block)
            }
        }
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

/// The diagram and the line of each of its nodes, or why there is nothing to draw.
fn build(
    DiagramKey { picture, side, function: id, root, .. }: DiagramKey,
    shown: &Comparison,
    results: &Results,
    signs: &[(String, String)],
    theme: Theme,
) -> Result<(Diagram, Vec<Option<Line>>), &'static str> {
    let printer = shown.diff.printer(side);
    if picture.is_of_instrs() {
        let root = root.ok_or("Put the cursor on an instruction.")?;
        if picture == Picture::Values {
            let values = results.values().ok_or("The table fills in once values are shown.")?;
            return table::values(shown, values, (side, Line::of_instr(id, root)), signs, theme);
        }
        let (diagram, instrs) =
            trees::expression((side, printer), (id, root), results.values(), theme);
        let lines = instrs.into_iter().map(|instr| Some(Line::of_instr(id, instr)));
        return Ok((diagram, lines.collect()));
    }
    let function = &shown.shader(side).functions[id];
    let entry = function.blocks_in_order().next().ok_or("This function has no code.")?;
    if function.blocks_in_order().count() > MAX_BLOCKS {
        return Err("This function has more than the limit of 4,000 blocks.");
    }
    let (diagram, blocks) = if picture == Picture::Flow {
        let path = results.values().map(|values| values.path(side, id));
        flow::graph(function, printer.cfg(id), path.as_ref(), theme)
    } else {
        trees::dominators(function, printer.cfg(id), entry)
    };
    let line = |block| (block != function.exit).then_some(Line::Code(id, Item::Block(block)));
    Ok((diagram, blocks.into_iter().map(line).collect()))
}

impl PicturePane {
    /// Forgets what was about another step.
    pub fn reset(&mut self) {
        self.key = None;
    }

    /// Makes the picture for the code's cursor, unless it is up to date, and selects the cursor's node.
    pub fn follow(
        &mut self,
        picture: Picture,
        shown: &Comparison,
        cursor: Option<DiffLine>,
        results: &Results,
        signs: &[(String, String)],
        theme: Theme,
    ) {
        // The diagram stays while the user moves in it, and while the cursor is on no line.
        let is_pinned = self.has_focus || cursor.is_none();
        let pinned = self.key.filter(|key| is_pinned && key.picture == picture);
        // A line that is on both sides is shown as it is after the step.
        let preferred = pinned.map_or(Side::After, |key| key.side);
        let cursor = cursor.map(|(side, line)| match shown.diff.counterpart(side, line) {
            Some(counterpart) if side != preferred => (preferred, counterpart),
            _ => (side, line),
        });
        let (side, function, item) = match cursor {
            Some((side, Line::Code(function, item))) => (side, Some(function), Some(item)),
            _ => (preferred, shown.shader(preferred).entry_point(), None),
        };
        let Some(function) = function else {
            self.show_placeholder("This shader has no code.");
            return;
        };
        let root = match item {
            Some(Item::Instr(id)) if picture.is_of_instrs() => Some(id),
            _ => None,
        };
        let values = results.values().map(|_| results.version);
        let key = match pinned {
            Some(pinned) => DiagramKey { values, ..pinned },
            None => DiagramKey { picture, side, function, root, values },
        };
        if self.key != Some(key) {
            self.key = Some(key);
            self.selected = None;
            match build(key, shown, results, signs, theme) {
                Ok(built) => (self.diagram, self.lines) = built,
                Err(reason) => self.show_placeholder(reason),
            }
        }

        let mut cursor_line = None;
        if (side, function) == (key.side, key.function)
            && let Some(item) = item
        {
            let node_item = picture.node_item(&shown.shader(side).functions[function], item);
            cursor_line = node_item.map(|item| Line::Code(function, item));
        }
        self.select_line(cursor_line);
    }

    /// Selects the node of the cursor's line, or none if the line has no node.
    fn select_line(&mut self, line: Option<Line>) {
        // The user's own choice stands if it has this line, or if it has no line, like the exit block.
        if self.has_focus
            && let Some(node) = self.selected
            && (self.lines[node].is_none() || self.lines[node] == line)
        {
            return;
        }
        let node = line.and_then(|line| self.lines.iter().position(|&other| other == Some(line)));
        if node != self.selected {
            self.select(node);
        }
    }

    fn show_placeholder(&mut self, reason: &'static str) {
        self.diagram = Diagram::default();
        self.lines.clear();
        self.selected = None;
        self.placeholder = reason;
    }

    /// The width that would show the whole diagram.
    pub fn wanted_width(&self) -> u16 {
        let (width, _) = self.diagram.size();
        cells(width + 4)
    }

    pub fn fit(&mut self, area: Rect) {
        let is_resized = self.area != area;
        self.area = area;
        let (_, height) = self.diagram.size();
        if is_resized || self.scroll.count != height {
            self.select(self.selected);
        }
    }

    /// Chooses a node, and brings it into view.
    fn select(&mut self, node: Option<usize>) {
        let inside = self.area.inner(Margin::new(2, 1));
        let (width, height) = self.diagram.size();
        let room = usize::from(inside.width);
        self.selected = node;
        self.scroll.fit(height, inside.height.into());
        if let Some(node) = node.map(|node| &self.diagram.nodes[node]) {
            let (x, y) = node.position;
            self.scroll.jump(y);
            // A third of the pane is for what lies to the left of the node, and the rest for its label.
            let min_column = (x + node.label.width().min(room * 2 / 3)).saturating_sub(room);
            self.column = self.column.min(x.saturating_sub(room / 3)).max(min_column);
        }
        self.column = self.column.min(width.saturating_sub(room));
    }

    /// Chooses a node, and gives the line that the code's cursor is to go to.
    pub fn choose(&mut self, node: usize) -> Option<DiffLine> {
        let node = node.min(self.lines.len().checked_sub(1)?);
        self.has_focus = true;
        self.select(Some(node));
        Some((self.key?.side, self.lines[node]?))
    }

    /// Like `choose`, for the node that an action moves to. Other actions may scroll sideways.
    pub fn update(&mut self, action: Action) -> Option<DiffLine> {
        self.column = shifted(action, self.column);
        let nodes =
            Scroll { count: self.lines.len(), height: self.scroll.height / 2, ..Scroll::default() };
        self.choose(nodes.destination(action, self.selected.unwrap_or(0))?)
    }

    pub fn wheel(&mut self, is_down: bool) {
        self.scroll.wheel(is_down);
    }

    pub fn draw(&self, canvas: &mut Canvas, picture: Picture, differs: bool) {
        let border = self.area.inner(Margin::new(1, 1));
        let inside = self.area.inner(Margin::new(2, 1));
        let side = match self.key.map(|key| key.side) {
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
            for (row, line) in inside.rows().zip(wrap_plain(self.placeholder, inside.width.into()))
            {
                canvas.line(row, &[Span::styled(line, FAINT)]);
            }
            return;
        }
        self.diagram.draw(canvas, inside, (self.column, self.scroll.top), self.selected);
        canvas.scrollbar(border, &self.scroll);
    }
}
