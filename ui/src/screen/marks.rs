//! The signs for changes, errors and verdicts, which mean the same on every screen.

use super::widgets::KeyGroup;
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

/// The markers of a moved line in the unified view: where it was, and where it is.
pub const LEFT: &str = "<";
pub const ARRIVED: &str = ">";

/// A step's change counts, such as ` +3 −5`.
pub fn counts(counts: Counts, theme: Theme) -> Vec<Span<'static>> {
    let Counts { added, removed, changed, moved, .. } = counts;
    let counts = [
        (Change::Added, added),
        (Change::Removed, removed),
        (Change::Changed, changed),
        (Change::Moved, moved),
    ];
    let mut spans = Vec::new();
    for (change, count) in counts {
        if count > 0 {
            spans.push(Span::styled(format!(" {}{count}", change.marker()), theme.change(change)));
        }
    }
    spans
}

/// A step's change counts, or why it has none.
pub fn step_state(summary: &Summary, theme: Theme) -> Vec<Span<'static>> {
    let faint = |text| vec![Span::styled(text, FAINT)];
    let mut spans = match summary.state {
        State::Changed(changes) if changes.code() > 0 => counts(changes, theme),
        State::Changed(_) => faint(" decl"),
        State::Skipped => faint(" off"),
        State::Unchanged => faint(" ="),
        State::Start | State::Unknown => Vec::new(),
    };
    if summary.has_errors {
        spans.insert(0, Span::styled(format!(" {ERROR}"), theme.bad().bold()));
    }
    spans
}

pub fn verdict(verdict: &Verdict, theme: Theme) -> Span<'static> {
    match verdict {
        Verdict::SameCode | Verdict::Same(_) => Span::styled(SAME, theme.good()),
        Verdict::Differs(_) => Span::styled(DIFFERS, theme.bad().bold().reversed()),
        Verdict::Unknown(_) => Span::styled(UNKNOWN, theme.warning()),
    }
}

/// The debugger's signs, for the help.
pub fn legend(theme: Theme) -> KeyGroup {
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
    KeyGroup { title: "Markers", entries }
}

/// Shortens a pass's name to a width. The prefixes that many names share are dropped first. Then
/// the longest words are clipped, and last the start, since similar names differ at their ends.
pub fn abbreviated(pass: &str, width: usize) -> String {
    const SHORTEST: usize = 3;
    let mut name = pass.to_owned();
    for common in ["nir_opt_", "nir_", "brw_opt_", "brw_", "lower_"] {
        if name.chars().count() > width {
            name = name.replacen(common, "", 1);
        }
    }
    let mut words = Vec::from_iter(name.split('_').map(|word| Vec::from_iter(word.chars())));
    for _ in width..name.chars().count() {
        let Some(longest) = words.iter_mut().rev().max_by_key(|word| word.len()) else { break };
        if longest.len() <= SHORTEST {
            break;
        }
        longest.pop();
    }
    let letters = words.join(&'_');
    if letters.len() <= width {
        return String::from_iter(letters);
    }
    let excess = letters.len() - width;
    format!("…{}", String::from_iter(letters.iter().skip(excess + 1)))
}
