//! Groups of keys or markers with their meanings, set in columns.

use crate::settings::{Action, BOLD, Config, Key};
use ratatui::text::Span;

/// The width of one column.
pub(super) const COLUMN_WIDTH: usize = 38;

/// The room for a key.
const KEY_WIDTH: usize = 6;

pub struct KeyGroup {
    pub title: &'static str,
    /// Each key or marker, with its meaning.
    pub entries: Vec<(Span<'static>, &'static str)>,
}

/// The keys of the actions that apply. `describe` gives each of those its heading and its meaning.
pub fn action_groups(
    config: &Config,
    describe: impl Fn(Action) -> Option<(&'static str, &'static str)>,
) -> Vec<KeyGroup> {
    let mut groups: Vec<KeyGroup> = Vec::new();
    for action in Action::all() {
        let mut keys = config.keys.keys(action).iter().map(Key::to_string);
        let (Some(first), Some((title, meaning))) = (keys.next(), describe(action)) else {
            continue;
        };
        // A second key is shown if it fits.
        let both = keys.next().map(|second| format!("{first} {second}"));
        let keys = both.filter(|both| both.chars().count() <= KEY_WIDTH).unwrap_or(first);
        let entry = (Span::styled(keys, config.theme.key()), meaning);
        match groups.iter_mut().find(|group| group.title == title) {
            Some(group) => group.entries.push(entry),
            None => groups.push(KeyGroup { title, entries: vec![entry] }),
        }
    }
    groups
}

/// Sets the groups in as many columns as fit, each into the column that is shortest by then.
pub(super) fn in_columns(groups: &[KeyGroup], width: usize) -> Vec<Vec<Span<'static>>> {
    let heading = |text: &str| vec![Span::styled(format!("{text:COLUMN_WIDTH$}"), BOLD)];
    let mut columns = vec![Vec::new(); (width / COLUMN_WIDTH).max(1)];
    for KeyGroup { title, entries } in groups {
        let Some(column) = columns.iter_mut().min_by_key(|column| column.len()) else { break };
        if !column.is_empty() {
            column.push(heading(""));
        }
        column.push(heading(title));
        for (key, meaning) in entries {
            let room = COLUMN_WIDTH.saturating_sub(key.width().max(KEY_WIDTH) + 1);
            let key = Span::styled(format!("{:>KEY_WIDTH$} ", key.content), key.style);
            column.push(vec![key, format!("{meaning:room$}").into()]);
        }
    }
    let height = columns.iter().map(Vec::len).max().unwrap_or(0);
    let cell = |column: &Vec<Vec<_>>, row: usize| column.get(row).cloned().unwrap_or(heading(""));
    (0..height).map(|row| columns.iter().flat_map(|column| cell(column, row)).collect()).collect()
}
