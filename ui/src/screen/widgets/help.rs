//! Groups of keys or markers with their meanings, set in columns.

use crate::settings::{Action, BOLD, Config, GROUPS, Key};
use ratatui::text::Span;

/// The width of one column.
pub(super) const COLUMN: usize = 38;

/// The room for a key.
const KEY: usize = 6;

pub struct Group {
    pub title: &'static str,
    /// Each key or marker, with its meaning.
    pub entries: Vec<(Span<'static>, &'static str)>,
}

/// The actions to which `meaning` gives one, under the headings of the action table.
pub fn action_groups(
    config: &Config,
    meaning: impl Fn(Action) -> Option<&'static str>,
) -> Vec<Group> {
    let entry = |&action: &Action| {
        let mut keys = config.keys.keys(action).iter().map(Key::to_string);
        let first = keys.next()?;
        let both = keys.next().map(|second| format!("{first} {second}"));
        let keys = both.filter(|both| both.chars().count() <= KEY).unwrap_or(first);
        Some((Span::styled(keys, config.theme.key()), meaning(action)?))
    };
    let groups = GROUPS.iter().map(|&(title, actions)| Group {
        title,
        entries: actions.iter().filter_map(entry).collect(),
    });
    groups.filter(|group| !group.entries.is_empty()).collect()
}

/// Sets the groups in as many columns as fit, each into the column that is shortest by then.
pub(super) fn in_columns(groups: &[Group], width: usize) -> Vec<Vec<Span<'static>>> {
    let heading = |text: &str| vec![Span::styled(format!("{text:COLUMN$}"), BOLD)];
    let mut columns = vec![Vec::new(); (width / COLUMN).max(1)];
    for Group { title, entries } in groups {
        let Some(column) = columns.iter_mut().min_by_key(|column| column.len()) else { break };
        if !column.is_empty() {
            column.push(heading(""));
        }
        column.push(heading(title));
        for (key, meaning) in entries {
            let room = COLUMN.saturating_sub(key.width().max(KEY) + 1);
            let key = Span::styled(format!("{:>KEY$} ", key.content), key.style);
            column.push(vec![key, format!("{meaning:room$}").into()]);
        }
    }
    let height = columns.iter().map(Vec::len).max().unwrap_or(0);
    let cell = |column: &Vec<Vec<_>>, row: usize| column.get(row).cloned().unwrap_or(heading(""));
    (0..height).map(|row| columns.iter().flat_map(|column| cell(column, row)).collect()).collect()
}
