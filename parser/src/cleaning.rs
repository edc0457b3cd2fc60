//! Removes what a logger, a terminal or a mail client has added to a dump. Lines keep their numbers.

use crate::prefix::{ESCAPE, NO_BREAK_SPACE, Prefix, unstyled};
use crate::quote;
use memchr::memmem::find;
use std::borrow::Cow;

/// One instruction may be wrapped over this many lines.
const MAX_WRAPS: usize = 8;

/// The text without prefixes, colour codes, no-break spaces and NULs, or `None` if it is clean.
pub fn cleaned(bytes: &[u8]) -> Option<Vec<u8>> {
    let lines = || bytes.split(|&byte| byte == b'\n').map(unstyled);
    let first_line = lines().find(|line| !line.trim_ascii().is_empty())?;
    let first_line = first_line.trim_ascii();
    let prefix = Prefix::of(first_line);
    let is_excerpt = find(bytes, b"impl ").is_none();
    if is_excerpt {
        let prefix = prefix.or_else(|| Prefix::of_excerpt(&String::from_utf8_lossy(first_line)));
        return Some(cleaned_excerpt(lines(), &prefix.unwrap_or_default()).into());
    }
    let prefix = prefix.unwrap_or_default();
    if prefix.is_empty() && memchr::memchr3(ESCAPE, 0, NO_BREAK_SPACE, bytes).is_none() {
        return None;
    }
    Some(lines().flat_map(|line| [prefix.strip(&line), b"\n"].concat()).collect())
}

/// Takes off prefixes and the marks of quoting, and joins wrapped lines. A line that is joined to
/// an earlier one leaves an empty line in its place.
fn cleaned_excerpt<'a>(lines: impl Iterator<Item = Cow<'a, [u8]>>, prefix: &Prefix) -> String {
    let mut cleaned: Vec<String> = Vec::new();
    // The index of the line whose instruction is not yet complete.
    let mut unfinished: Option<usize> = None;
    for line in lines {
        let line = String::from_utf8_lossy(prefix.strip(&line));
        let line = quote::unquoted(&line);
        cleaned.push(String::new());
        let mut index = cleaned.len() - 1;
        if let Some(start) = unfinished
            && !line.is_empty()
            && quote::kind(line).is_none()
        {
            index = start;
            cleaned[index].push(' ');
        }
        cleaned[index].push_str(line);
        let may_continue = cleaned.len() - index < MAX_WRAPS && quote::is_wrapped(&cleaned[index]);
        unfinished = may_continue.then_some(index);
    }
    cleaned.join("\n")
}
