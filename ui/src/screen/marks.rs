//! The signs for changes, errors and verdicts, which mean the same on every screen.

use super::widgets::Group;
use crate::settings::{FAINT, Theme};
use nirscope_core::bisect::Verdict;
use nirscope_core::diff::{Change, Counts};
use nirscope_core::stepper::{State, Summary};
use ratatui::text::Span;

pub const REFUSAL: &str = "◇";
pub const ERROR: &str = "✗";
pub const SAME: &str = "✓";
pub const DIFFERS: &str = "‼";
pub const UNKNOWN: &str = "?";
pub const CYCLE: &str = "↺";

/// In one column, where a line that moved was and where it is.
pub const LEFT: &str = "<";
pub const ARRIVED: &str = ">";

/// Such as ` +3 −5`.
pub fn counts(counts: Counts, theme: Theme) -> Vec<Span<'static>> {
    let Counts { added, removed, changed, moved, .. } = counts;
    let kinds = [Change::Added, Change::Removed, Change::Changed, Change::Moved];
    let present = kinds.into_iter().zip([added, removed, changed, moved]).filter(|(_, n)| *n > 0);
    present
        .map(|(kind, n)| Span::styled(format!(" {}{n}", kind.marker()), theme.change(kind)))
        .collect()
}

/// A step's change counts, or why it has none.
pub fn step_state(summary: &Summary, theme: Theme) -> Vec<Span<'static>> {
    let faint = |text| vec![Span::styled(text, FAINT)];
    let state = match summary.state {
        State::Changed(changes) if changes.code() > 0 => counts(changes, theme),
        State::Changed(_) => faint(" decl"),
        State::Skipped => faint(" off"),
        State::Unchanged => faint(" ="),
        State::Start | State::Unknown => Vec::new(),
    };
    let error = summary.has_errors.then(|| Span::styled(format!(" {ERROR}"), theme.bad().bold()));
    error.into_iter().chain(state).collect()
}

pub fn verdict(verdict: &Verdict, theme: Theme) -> Span<'static> {
    match verdict {
        Verdict::SameCode | Verdict::Same(_) => Span::styled(SAME, theme.good()),
        Verdict::Differs(_) => Span::styled(DIFFERS, theme.bad().bold().reversed()),
        Verdict::Unknown(_) => Span::styled(UNKNOWN, theme.warning()),
    }
}

/// The debugger's signs, for the help.
pub fn legend(theme: Theme) -> Group {
    let change = |change: Change| Span::styled(change.marker().to_string(), theme.change(change));
    let entries = vec![
        (change(Change::Added), "added"),
        (change(Change::Removed), "removed"),
        (change(Change::Changed), "changed"),
        (change(Change::Moved), "moved"),
        (
            Span::styled(format!("{LEFT} {ARRIVED}"), theme.change(Change::Moved)),
            "moved from here, and to here",
        ),
        (Span::styled(CYCLE, theme.warning()), "passes keep undoing each other"),
        (Span::styled(REFUSAL, theme.refusal()), "refused: it nearly changed"),
        (Span::styled(ERROR, theme.bad()), "an error"),
        (Span::styled(SAME, theme.good()), "bisect: the same results"),
        (Span::styled(DIFFERS, theme.bad()), "bisect: other results"),
        (Span::styled(UNKNOWN, theme.warning()), "bisect: cannot tell"),
    ];
    Group { title: "Markers", entries }
}

/// A pass's name in a given width. The words that many names share go first. Then the longest
/// words are clipped, since names that start alike differ at their ends.
pub fn telling(pass: &str, width: usize) -> String {
    const SHORTEST: usize = 3;
    let mut name = pass.to_owned();
    for common in ["nir_opt_", "nir_", "brw_opt_", "brw_", "lower_"] {
        if name.chars().count() > width {
            name = name.replacen(common, "", 1);
        }
    }
    let mut words = Vec::from_iter(name.split('_').map(|word| Vec::from_iter(word.chars())));
    for _ in width..name.chars().count() {
        match words.iter_mut().rev().max_by_key(|word| word.len()) {
            Some(longest) if longest.len() > SHORTEST => _ = longest.pop(),
            _ => break,
        }
    }
    let letters = words.join(&'_');
    match letters.len().checked_sub(width) {
        Some(excess @ 1..) => format!("…{}", String::from_iter(letters.iter().skip(excess + 1))),
        _ => String::from_iter(letters),
    }
}
