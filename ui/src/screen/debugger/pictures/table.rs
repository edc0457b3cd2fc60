//! A table of values: a row for each, and a column for each round of a loop or each invocation.

use crate::screen::debugger::results::abridged;
use crate::screen::debugger::session::DiffLine;
use crate::screen::widgets::{Diagram, Node};
use crate::settings::{BOLD, FAINT, Theme};
use nirscope_core::print::Line;
use nirscope_core::stepper::{Comparison, Reading, Turn, Values};
use ratatui::style::Style;
use ratatui::text::Span;

/// The table has the columns around the chosen one, and the rows around the cursor's.
const MAX_COLUMNS: usize = 16;
const MAX_ROWS: usize = 100;

/// A cell that is wider has its fractions rounded.
const CELL_WIDTH: usize = 8;

/// The table for the loop around a line, or else for the invocations, and the line of each row.
/// If a lesson has given signs to any of the lines, it has only those.
pub fn values(
    shown: &Comparison,
    values: &Values,
    cursor @ (side, line): DiffLine,
    signs: &[(String, String)],
    theme: Theme,
) -> Result<(Diagram, Vec<Option<Line>>), &'static str> {
    let round = values.round(cursor);
    let Turn { index: chosen, count } = round.unwrap_or(values.invocation());
    if round.is_none() && count < 2 {
        return Err("Put the cursor in a loop that ran, to see its values round by round.");
    }
    let first = chosen.saturating_sub(MAX_COLUMNS - 2);
    let columns = first..count.min(first + MAX_COLUMNS);
    let Line::Code(id, _) = line else { return Err("Put the cursor on an instruction.") };
    let function = &shown.shader(side).functions[id];
    let mut lines = Vec::new();
    for instr in function.instrs() {
        let place = (side, Line::of_instr(id, instr));
        let instr = &function[instr];
        let varies = instr.def.is_some() && instr.constant().is_none() && instr.deref().is_none();
        if varies && (round.is_none() || values.loop_around(place) == values.loop_around(cursor)) {
            lines.push((instr.name(), place));
        }
    }
    let has_sign = |(name, _): &(String, DiffLine)| signs.iter().any(|(signed, _)| signed == name);
    if lines.iter().any(has_sign) {
        lines.retain(has_sign);
    }
    let at_cursor = lines.iter().position(|(_, place)| *place == cursor).unwrap_or(0);
    lines.drain(..at_cursor.saturating_sub(MAX_ROWS / 2));
    lines.truncate(MAX_ROWS);

    let cell = |place, column| {
        let reading = match round {
            Some(_) => values.reading_in_round(place, column),
            None => values.reading_in_invocation(place, column),
        };
        match reading {
            Some(Reading::Ran(lanes)) => abridged(&lanes, CELL_WIDTH),
            Some(Reading::Unknown) => "?".into(),
            Some(Reading::NotRun) | None => "·".into(),
        }
    };
    // People count rounds from 1, and shaders count their invocations from 0.
    let (corner, base) = if round.is_some() { ("round", 1) } else { ("invocation", 0) };
    let headings = Vec::from_iter(columns.clone().map(|column| (column + base).to_string()));
    let mut rows = vec![(corner.to_owned(), headings)];
    for (name, place) in &lines {
        rows.push((name.clone(), columns.clone().map(|column| cell(*place, column)).collect()));
    }
    let nodes = aligned(&rows, chosen - first, theme);
    let lines = [None].into_iter().chain(lines.into_iter().map(|(_, (_, line))| Some(line)));
    Ok((Diagram { nodes, edges: Vec::new() }, lines.collect()))
}

/// A node for each row, which is given by its name and its cells. The first row is the heading.
fn aligned(rows: &[(String, Vec<String>)], chosen: usize, theme: Theme) -> Vec<Node> {
    let name_width = rows.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
    let width = |column: usize| rows.iter().map(|(_, cells)| cells[column].chars().count()).max();
    let (_, headings) = &rows[0];
    let widths = Vec::from_iter((0..headings.len()).filter_map(width));
    let mut nodes = Vec::new();
    for (row, (name, cells)) in rows.iter().enumerate() {
        let mut spans =
            vec![Span::styled(format!("{name:name_width$}"), if row == 0 { FAINT } else { BOLD })];
        for (column, (cell, width)) in cells.iter().zip(&widths).enumerate() {
            let style = if column == chosen {
                theme.good().bold()
            } else if row == 0 {
                FAINT
            } else {
                Style::new()
            };
            spans.push(Span::styled(format!("  {cell:>width$}"), style));
        }
        nodes.push(Node { position: (0, row), label: spans.into() });
    }
    nodes
}
