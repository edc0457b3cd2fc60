//! The dominator tree, and the tree of what a value is computed from.

use super::flow::block_name;
use crate::screen::widgets::{Diagram, Edge, Node};
use crate::settings::{BOLD, FAINT, Theme};
use nirscope_core::interp::Component;
use nirscope_core::ir::{BlockId, Cfg, Dominance, Function, FunctionId, InstrId};
use nirscope_core::print::{self, Class, Printer, Side};
use nirscope_core::stepper::{Reading, Values};
use ratatui::text::{Line, Span};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::collections::hash_map::Entry;

/// How many values of an expression are shown with their operands, the nearest first.
const MAX_EXPANDED: usize = 300;

/// A child stands this many columns to the right of its parent.
const INDENT: usize = 2;

/// An outline with one item on each row. `visit` gives an item's label and its children.
fn outline<T: Copy>(
    root: T,
    mut visit: impl FnMut(T) -> (Line<'static>, Vec<T>),
) -> (Diagram, Vec<T>) {
    let mut diagram = Diagram::default();
    let mut items = Vec::new();
    let mut pending = vec![(root, None)];
    while let Some((item, parent)) = pending.pop() {
        let row = items.len();
        let position = (parent.map_or(0, |(x, _)| x + INDENT), row);
        if let Some(parent @ (x, _)) = parent {
            diagram.edges.push(Edge::plain(vec![parent, (x, row), position]));
        }
        let (label, children) = visit(item);
        pending.extend(children.into_iter().rev().map(|child| (child, Some(position))));
        diagram.nodes.push(Node { position, label });
        items.push(item);
    }
    (diagram, items)
}

/// The dominator tree with each block's dominance frontier, and the block of each node.
/// Unreachable blocks are left out.
pub fn dominators(function: &Function, cfg: &Cfg, entry: BlockId) -> (Diagram, Vec<BlockId>) {
    let dominance = Dominance::of(function, cfg);
    let frontiers = dominance.frontiers(cfg);
    outline(entry, |block| {
        let mut label = Line::from(Span::styled(block_name(function, block), BOLD));
        let frontier =
            Vec::from_iter(frontiers[block].iter().map(|&member| block_name(function, member)));
        if !frontier.is_empty() {
            label.push_span(Span::styled(format!("  frontier {}", frontier.join(" ")), FAINT));
        }
        (label, dominance.children(block).into())
    })
}

/// The tree, and the instruction of each node. A value that is read twice, or around a loop, has
/// its operands under it only where it is nearest to the root.
pub fn expression(
    (side, printer): (Side, &Printer),
    (id, root): (FunctionId, InstrId),
    values: Option<&Values>,
    theme: Theme,
) -> (Diagram, Vec<InstrId>) {
    let function = &printer.shader().functions[id];
    // A constant is printed where it is used.
    let operands = |user: InstrId| {
        let mut operands = Vec::new();
        for value in function[user].operands() {
            if function[value].constant().is_none() && !operands.contains(&value) {
                operands.push(value);
            }
        }
        operands
    };
    // A breadth-first search finds the user under which each value is expanded.
    let mut first_users = FxHashMap::from_iter([(root, None)]);
    let mut queue = VecDeque::from([root]);
    while first_users.len() < MAX_EXPANDED
        && let Some(user) = queue.pop_front()
    {
        for value in operands(user) {
            if let Entry::Vacant(entry) = first_users.entry(value) {
                entry.insert(Some(user));
                queue.push_back(value);
            }
        }
    }
    let (diagram, items) = outline((root, None), |(value, user)| {
        if first_users.get(&value) != Some(&user) {
            let note = if first_users.contains_key(&value) { "again" } else { "⋯" };
            return (
                Span::styled(format!("{} {note}", function[value].name()), FAINT).into(),
                Vec::new(),
            );
        }
        let line = print::Line::of_instr(id, value);
        let mut label = label(printer, line, theme);
        if let Some(Reading::Ran(lanes)) = values.and_then(|values| values.reading((side, line)))
            && !lanes.is_empty()
        {
            label.push_span(Span::styled(format!(" ▹ {}", Component::list(&lanes)), theme.good()));
        }
        (label, operands(value).into_iter().map(|operand| (operand, Some(value))).collect())
    });
    (diagram, items.into_iter().map(|(value, _)| value).collect())
}

/// An instruction without its size, its indices and its comment.
fn label(printer: &Printer, line: print::Line, theme: Theme) -> Line<'static> {
    let is_lead = |class| matches!(class, Class::Plain | Class::Shape | Class::Divergence);
    let tokens = printer.tokens(line).into_iter().skip_while(|token| is_lead(token.class));
    let mut tokens = Vec::from_iter(
        tokens.take_while(|token| !matches!(token.class, Class::Key | Class::Comment)),
    );
    if let Some(last) = tokens.last_mut() {
        last.text = last.text.trim_end_matches([' ', '(']).into();
    }
    tokens.into_iter().map(|token| Span::styled(token.text, theme.syntax(token.class))).collect()
}
