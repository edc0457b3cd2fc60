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
    let (title, own) = (recording.shader().title(), &recording.steps()[step]);
    let place = own.snapshot.as_ref().map_or("no progress".into(), |s| format!("line {}", s.line));
    format!("{title}, step {step}, {} ({place})", own.pass().unwrap_or("no pass named"))
}

pub fn write_diff(out: &mut dyn Write, diff: &Diff, layout: &Layout) -> io::Result<()> {
    let two_columns = io::stdout().is_terminal() && !layout.unified;
    let columns = two_columns.then(crossterm::terminal::size).and_then(Result::ok);
    let half = columns.map(|size| usize::from(size.0)).filter(|&width| width >= SIDE_BY_SIDE);
    let half = half.map(|width| (width - 3) / 2);
    let stretches = diff.stretches(layout.context, |row| row.change != Change::Same);
    let (counts, dim) = (diff.counts(), Style::new().dimmed());
    for stretch in stretches.iter().filter(|_| counts.code() + counts.declarations > 0) {
        if stretch.folded {
            writeln!(out, "{dim}  ⋯ {} unchanged{dim:#}", stretch.rows.len())?;
            continue;
        }
        for row in &diff.rows()[stretch.rows.clone()] {
            match half {
                Some(half) => {
                    let [left, right] = [Side::Before, Side::After].map(|side| {
                        let cell =
                            |line| cell(diff, row, (side, line), row.change.marker(), Some(half));
                        row.side(side).map_or_else(|| " ".repeat(half), cell)
                    });
                    writeln!(out, "{left} {dim}│{dim:#} {}", right.trim_end())?;
                }
                None => unified(out, diff, row)?,
            }
        }
    }
    let parts = [
        (counts.added, "added"),
        (counts.removed, "removed"),
        (counts.changed, "changed"),
        (counts.moved, "moved"),
    ];
    let code = parts.map(|(count, kind)| format!("{count} {kind}"));
    if diff.shader(Side::After).is_text() {
        return writeln!(out, "Lines: {}", code[..3].join(", "));
    }
    let code = code.join(", ");
    writeln!(out, "{code}; {} changed", counted(counts.declarations, "declaration"))
}

fn unified(out: &mut dyn Write, diff: &Diff, row: &Row) -> io::Result<()> {
    let markers = match row.change {
        Change::Same => [None, Some(' ')],
        Change::Moved => [Some('<'), Some('>')],
        _ => [Some('-'), Some('+')],
    };
    for (side, marker) in [Side::Before, Side::After].into_iter().zip(markers) {
        if let Some((line, marker)) = row.side(side).zip(marker) {
            writeln!(out, "{}", cell(diff, row, (side, line), marker, None))?;
        }
    }
    Ok(())
}

/// One line in colour, cut or padded to a width if it has one.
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
    let (mut cell, mut room) = (String::new(), width.unwrap_or(usize::MAX));
    for (text, marked) in std::iter::once(margin).chain(tokens) {
        let fits =
            |c: &char| room.checked_sub(c.width().unwrap_or(0)).map(|left| room = left).is_some();
        let text: String = printable(&text).chars().take_while(fits).collect();
        let style = if marked { style.bold().underline() } else { style };
        cell += &format!("{style}{text}{style:#}");
    }
    cell + &" ".repeat(width.map_or(0, |_| room))
}
