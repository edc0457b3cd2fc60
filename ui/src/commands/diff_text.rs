//! A diff as text: side by side on a wide terminal, otherwise unified.

use crate::text::printable;
use clap::builder::styling::{AnsiColor, Style};
use nirscope_core::diff::{Change, Diff, Row};
use nirscope_core::log::Recording;
use nirscope_core::print::{Line, Side, counted};
use std::io::{self, IsTerminal, Write};
use unicode_width::UnicodeWidthChar;

/// The narrowest terminal that shows two columns.
const SIDE_BY_SIDE: usize = 100;

const DIM: Style = Style::new().dimmed();

#[derive(clap::Args)]
pub struct Layout {
    /// Unchanged lines to show around each change
    #[arg(short = 'U', long, value_name = "LINES", default_value_t = 3)]
    context: usize,
    /// Show one column, also on a wide terminal
    #[arg(short, long)]
    unified: bool,
}

/// Names one side of a diff.
pub fn heading(recording: &Recording, step: usize) -> String {
    let title = recording.shader().title();
    let logged = &recording.steps()[step];
    let pass = logged.pass().unwrap_or("no pass named");
    match &logged.snapshot {
        Some(snapshot) => format!("{title}, step {step}, {pass} (line {})", snapshot.line),
        None => format!("{title}, step {step}, {pass} (no progress)"),
    }
}

impl Layout {
    /// The width of each of two columns, or `None` for a unified diff.
    fn column_width(&self) -> Option<usize> {
        if self.unified || !io::stdout().is_terminal() {
            return None;
        }
        let (width, _) = crossterm::terminal::size().ok()?;
        let width = usize::from(width);
        if width < SIDE_BY_SIDE { None } else { Some((width - 3) / 2) }
    }
}

pub fn write_diff(out: &mut dyn Write, diff: &Diff, layout: &Layout) -> io::Result<()> {
    let counts = diff.counts();
    if counts.code() + counts.declarations > 0 {
        write_rows(out, diff, layout)?;
    }
    let changes =
        format!("{} added, {} removed, {} changed", counts.added, counts.removed, counts.changed);
    if diff.shader(Side::After).is_text() {
        return writeln!(out, "Lines: {changes}");
    }
    let declarations = counted(counts.declarations, "declaration");
    writeln!(out, "{changes}, {} moved; {declarations} changed", counts.moved)
}

fn write_rows(out: &mut dyn Write, diff: &Diff, layout: &Layout) -> io::Result<()> {
    let column_width = layout.column_width();
    for stretch in diff.stretches(layout.context, |row| row.change != Change::Same) {
        if stretch.folded {
            writeln!(out, "{DIM}  ⋯ {} unchanged{DIM:#}", stretch.rows.len())?;
            continue;
        }
        for row in &diff.rows()[stretch.rows] {
            match column_width {
                Some(width) => write_side_by_side(out, diff, row, width)?,
                None => write_unified(out, diff, row)?,
            }
        }
    }
    Ok(())
}

fn write_side_by_side(out: &mut dyn Write, diff: &Diff, row: &Row, width: usize) -> io::Result<()> {
    let [left, right] = [Side::Before, Side::After].map(|side| match row.side(side) {
        Some(line) => cell(diff, row, (side, line), row.change.marker(), Some(width)),
        None => " ".repeat(width),
    });
    writeln!(out, "{left} {DIM}│{DIM:#} {}", right.trim_end())
}

fn write_unified(out: &mut dyn Write, diff: &Diff, row: &Row) -> io::Result<()> {
    let sides: &[_] = match row.change {
        Change::Same => &[(Side::After, ' ')],
        Change::Moved => &[(Side::Before, '<'), (Side::After, '>')],
        _ => &[(Side::Before, '-'), (Side::After, '+')],
    };
    for &(side, marker) in sides {
        if let Some(line) = row.side(side) {
            writeln!(out, "{}", cell(diff, row, (side, line), marker, None))?;
        }
    }
    Ok(())
}

/// Renders one line in colour, cut or padded to `width` if that is given.
fn cell(
    diff: &Diff,
    row: &Row,
    (side, line): (Side, Line),
    marker: char,
    width: Option<usize>,
) -> String {
    let style = match (row.change, side) {
        (Change::Same, _) => Style::new(),
        (Change::Moved, _) => AnsiColor::Cyan.on_default(),
        (_, Side::Before) => AnsiColor::Red.on_default(),
        (_, Side::After) => AnsiColor::Green.on_default(),
    };
    let printer = diff.printer(side);
    let margin = (format!("{marker} {}", "  ".repeat(printer.depth(line))), false);
    let tokens =
        printer.tokens(line).into_iter().map(|token| token.text).zip(diff.marks(side, line));
    let mut cell = String::new();
    let mut room = width.unwrap_or(usize::MAX);
    for (text, marked) in std::iter::once(margin).chain(tokens) {
        let mut fitting = String::new();
        for c in printable(&text).chars() {
            let Some(left) = room.checked_sub(c.width().unwrap_or(0)) else { break };
            room = left;
            fitting.push(c);
        }
        let style = if marked { style.bold().underline() } else { style };
        cell += &format!("{style}{fitting}{style:#}");
    }
    if width.is_some() {
        cell += &" ".repeat(room);
    }
    cell
}
