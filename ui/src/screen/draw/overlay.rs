//! Draws menus, prompts and pagers.

use super::canvas::{Canvas, Pen, Target, cells, wrap, wrap_plain};
use super::code::{ERROR, REFUSAL};
use super::steps::{DIFFERS, SAME, UNKNOWN};
use super::why;
use crate::screen::action::{Action, GROUPS, Key};
use crate::screen::overlay::{Menu, Page, Pager, Prompt, Subject, scrolled};
use crate::screen::reasons::Paragraph;
use crate::screen::theme::{BOLD, FAINT};
use nirscope_core::diff::Change;
use nirscope_core::glossary::Definition;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::Style;
use ratatui::text::Span;
use ratatui::widgets::{Clear, Widget};
use tui_input::Input;

/// The width of one column of the help.
const HELP_COLUMN: usize = 38;

/// Clears and frames a box, and returns its inside.
fn window(canvas: &mut Canvas, area: Rect, title: &str) -> Rect {
    Clear.render(area, canvas.buffer);
    canvas.target(area, Target::Overlay);
    let inside = canvas.frame(area);
    canvas.title(inside, title, &[]);
    inside.inner(Margin::new(1, 0))
}

fn centered(area: Rect, width: usize, height: usize) -> Rect {
    area.centered(Constraint::Length(cells(width)), Constraint::Length(cells(height)))
}

pub fn menu(canvas: &mut Canvas, area: Rect, menu: &mut Menu) {
    let widest = menu.all().iter().map(|item| item.label.width()).max().unwrap_or(0);
    let width = (widest + 6).max(80);
    let text_width = width.min(area.width.into()).saturating_sub(4);
    let mut intro = wrap_plain(&menu.intro, text_width);
    intro.extend((!intro.is_empty() || !menu.heading.is_empty()).then(|| menu.heading.into()));
    let intro_height = cells(intro.len());
    let longest = menu.all().iter().map(|item| item.detail.len()).max().unwrap_or(0);
    let detail_lines = cells((longest + longest / 8).div_ceil(text_width.max(1)).min(4));
    let detail_height = detail_lines + detail_lines.min(1);
    let filter_height = u16::from(menu.typing || !menu.filter.value().is_empty());
    let is_low = matches!(menu.subject, Subject::Options | Subject::Inputs);
    let most = if is_low { area.height / 4 + 1 } else { area.height };
    let height = menu.all().len().min(most.into()).max(1)
        + usize::from(intro_height + detail_height + filter_height);
    let middle = centered(area, width, height + 2);
    // The code stays in view above options and inputs, since it changes with them.
    let area = match is_low {
        true => Rect { y: area.bottom() - middle.height, ..middle },
        false => {
            canvas.buffer.set_style(area, FAINT);
            middle
        }
    };
    let [intro_area, filter, list, detail_area] = Layout::vertical([
        Constraint::Length(intro_height),
        Constraint::Length(filter_height),
        Constraint::Min(1),
        Constraint::Length(detail_height),
    ])
    .areas(window(canvas, area, &menu.title));

    for (row, line) in intro_area.rows().zip(intro) {
        canvas.line(row, &[line.into()]);
    }
    input(canvas, filter, ">", &menu.filter, menu.typing);
    menu.height = list.height.into();
    menu.top = scrolled(menu.top, menu.selected, menu.matches(), menu.height);
    for (row, index) in list.rows().zip(menu.top..) {
        let Some(item) = menu.item(index) else { break };
        let selected = index == menu.selected;
        let pointer = Span::styled(if selected { "▶ " } else { "  " }, canvas.theme.key());
        canvas.line(row, &[&[pointer], &item.label.spans[..]].concat());
        if selected {
            canvas.buffer.set_style(row, canvas.theme.selected());
        }
        canvas.target(row, Target::Item(index));
    }
    if menu.matches() > menu.height {
        position(canvas, area, menu.selected + 1, menu.matches());
    }
    match menu.item(menu.selected) {
        Some(item) => {
            for (row, line) in detail_area.rows().skip(1).zip(wrap_plain(&item.detail, text_width))
            {
                canvas.line(row, &[line.into()]);
            }
        }
        None if menu.all().is_empty() => {}
        None if menu.subject == Subject::Passes => {
            let hint = format!("  {} runs what you typed", canvas.keys.label(Action::Follow));
            canvas.line(list, &[Span::styled(hint, FAINT)]);
        }
        None => canvas.line(list, &[Span::styled("  nothing matches", FAINT)]),
    }
}

/// Writes how far down a list is on the bottom border of its box.
fn position(canvas: &mut Canvas, window: Rect, line: usize, count: usize) {
    if let Some(border) = window.inner(Margin::new(2, 0)).rows().next_back() {
        canvas.right(border, &[format!(" {line}/{count} ").into()]);
    }
}

pub fn prompt(canvas: &mut Canvas, area: Rect, prompt: &Prompt) {
    Clear.render(area, canvas.buffer);
    input(canvas, area, &format!(" {}", prompt.label), &prompt.input, true);
}

fn input(canvas: &mut Canvas, area: Rect, label: &str, input: &Input, has_caret: bool) {
    let mut pen = Pen::new(area);
    canvas.write(&mut pen, &format!("{label} "), canvas.theme.key());
    let (field, scroll) = (pen.area, input.visual_scroll(pen.area.width.saturating_sub(1).into()));
    pen.skip = scroll;
    canvas.write(&mut pen, input.value(), Style::new());
    if has_caret && !field.is_empty() {
        let column = cells(input.visual_cursor().saturating_sub(scroll)).min(field.width - 1);
        canvas.caret = Some((field.x + column, field.y).into());
    }
}

pub fn pager(canvas: &mut Canvas, area: Rect, pager: &mut Pager, reasons: &[Paragraph]) {
    let width = match pager.page {
        Page::Help => 3 * HELP_COLUMN + 4,
        Page::Listing { .. } => usize::MAX,
        Page::Prose(_) | Page::Reasons | Page::Glossary(_) => 100,
    };
    let text_width = width.min(area.width.into()).saturating_sub(4);
    let lines: Vec<Vec<Span>> = match &pager.page {
        Page::Help => help(canvas, text_width),
        Page::Reasons => why::spans(canvas, reasons, text_width),
        Page::Glossary(definitions) => glossary(canvas, definitions, text_width),
        Page::Prose(paragraphs) => {
            let lines = wrap_plain(&paragraphs.join("\n\n"), text_width);
            lines.into_iter().map(|line| vec![line.into()]).collect()
        }
        Page::Listing { .. } => Vec::new(),
    };
    let count = match &pager.page {
        Page::Listing { lines, .. } => lines.len(),
        _ => lines.len(),
    };
    canvas.buffer.set_style(area, FAINT);
    let area = centered(area, width, count + 2);
    let inside = window(canvas, area, &pager.title);
    pager.height = inside.height.into();
    pager.top = pager.top.min(count.saturating_sub(pager.height));
    for (row, index) in inside.rows().zip(pager.top..count) {
        let Page::Listing { first_line, lines: listing } = &pager.page else {
            canvas.line(row, &lines[index]);
            continue;
        };
        let digits = (*first_line as usize + count).to_string().len();
        let mut pen = Pen::new(row);
        canvas.write(&mut pen, &format!("{:digits$} ", *first_line as usize + index), FAINT);
        pen.skip = pager.column;
        canvas.write(&mut pen, &listing[index], Style::new());
        canvas.finish(&pen);
    }
    if count > pager.height {
        position(canvas, area, pager.top + pager.height, count);
    }
}

fn glossary(canvas: &Canvas, definitions: &[Definition], width: usize) -> Vec<Vec<Span<'static>>> {
    let entry = |Definition { term, meaning }: &Definition| {
        let pieces = [(&**term, canvas.theme.key()), (": ", FAINT), (meaning, Style::new())];
        wrap(&pieces, width.saturating_sub(2)).into_iter().enumerate().map(|(index, line)| {
            let indent = Span::raw(if index == 0 { "" } else { "  " });
            let words = line.into_iter().map(|(word, style)| Span::styled(word, style));
            [indent].into_iter().chain(words).collect()
        })
    };
    definitions.iter().flat_map(entry).collect()
}

/// The action table and the markers, in as many columns as fit.
fn help(canvas: &Canvas, width: usize) -> Vec<Vec<Span<'static>>> {
    let theme = canvas.theme;
    let entry = |key: String, style, help: &str| {
        let room = HELP_COLUMN.saturating_sub(key.chars().count().max(6) + 1);
        vec![Span::styled(format!("{key:>6} "), style), format!("{help:room$}").into()]
    };
    let heading = |text: &str| vec![Span::styled(format!("{text:HELP_COLUMN$}"), BOLD)];
    let mut groups: Vec<Vec<_>> = Vec::new();
    for (title, actions) in GROUPS {
        let entries = actions.iter().map(|&action| {
            let mut keys = canvas.keys.keys(action).iter().map(Key::to_string);
            let first = keys.next().unwrap_or_default();
            let both = keys.next().map(|second| format!("{first} {second}"));
            let keys = both.filter(|both| both.chars().count() <= 6).unwrap_or(first);
            entry(keys, theme.key(), action.help())
        });
        groups.push([heading(title)].into_iter().chain(entries).collect());
    }
    let change = |change: Change, help| entry(change.marker().into(), theme.change(change), help);
    groups.push(vec![
        heading("Markers"),
        change(Change::Added, "added"),
        change(Change::Removed, "removed"),
        change(Change::Changed, "changed"),
        change(Change::Moved, "moved"),
        entry(REFUSAL.into(), theme.refusal(), "refused: it nearly changed"),
        entry(ERROR.into(), theme.bad(), "an error"),
        entry(SAME.into(), theme.good(), "bisect: the same results"),
        entry(DIFFERS.into(), theme.bad(), "bisect: other results"),
        entry(UNKNOWN.into(), theme.warning(), "bisect: cannot tell"),
    ]);
    let mut columns = vec![Vec::new(); (width / HELP_COLUMN).max(1)];
    for group in groups {
        if let Some(shortest) = columns.iter_mut().min_by_key(|column| column.len()) {
            shortest.extend((!shortest.is_empty()).then(|| heading("")));
            shortest.extend(group);
        }
    }
    let height = columns.iter().map(Vec::len).max().unwrap_or(0);
    let cell = |column: &Vec<Vec<_>>, row: usize| column.get(row).cloned().unwrap_or(heading(""));
    (0..height).map(|row| columns.iter().flat_map(|column| cell(column, row)).collect()).collect()
}
