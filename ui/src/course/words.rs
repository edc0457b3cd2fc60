//! The markup of a page: `code` in backticks, and a key by its action's name in braces.

use crate::settings::{Action, Keymap};
use crate::wrap::wrap_plain;
use anyhow::{Result, anyhow};
use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};

/// The columns that a page has on a screen 80 wide.
const WIDTH: usize = 76;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum TextSpan<'a> {
    Plain(&'a str),
    Code(&'a str),
    Key(Action),
}

/// Splits one line at its markup. An indented line is code as it stands.
pub fn pieces(line: &str) -> Result<Vec<TextSpan<'_>>> {
    if line.starts_with(' ') {
        return Ok(vec![TextSpan::Code(line)]);
    }
    let mut pieces = Vec::new();
    let mut rest = line;
    while let Some(start) = rest.find(['`', '{']) {
        let closer = if rest[start..].starts_with('`') { '`' } else { '}' };
        let (inside, after) = rest[start + 1..]
            .split_once(closer)
            .ok_or_else(|| anyhow!("a {closer} is missing after \"{}\"", &rest[start..]))?;
        let action = || {
            Action::deserialize(StrDeserializer::<Error>::new(inside)).map_err(|_| {
                anyhow!("{{{inside}}} is not the name of an action, such as {{next_step}}")
            })
        };
        let piece = if closer == '`' { TextSpan::Code(inside) } else { TextSpan::Key(action()?) };
        pieces.extend([TextSpan::Plain(&rest[..start]), piece]);
        rest = after;
    }
    pieces.push(TextSpan::Plain(rest));
    Ok(pieces)
}

/// Keeps a short piece of code on one line, by giving it spaces that do not break.
pub fn glued(code: &str) -> String {
    if code.len() <= 32 { code.replace(' ', "\u{a0}") } else { code.into() }
}

/// A text with no markup, on one line.
pub fn plain(text: &str, keys: &Keymap) -> String {
    let spelled = |piece| match piece {
        TextSpan::Plain(text) | TextSpan::Code(text) => text.to_owned(),
        TextSpan::Key(action) => keys.bracketed(action),
    };
    let line = |line| String::from_iter(pieces(line).unwrap_or_default().into_iter().map(spelled));
    Vec::from_iter(text.lines().map(line)).join(" ")
}

/// The values and blocks that a text names, such as `%7`, `%sum` and `b2`. An indented line is an
/// example, and names none.
pub fn named_lines(text: &str) -> impl Iterator<Item = &str> {
    let is_block =
        |word: &str| word.strip_prefix('b').is_some_and(|rest| rest.parse::<u32>().is_ok());
    let prose = text.lines().filter(|line| !line.starts_with(' '));
    let words =
        prose.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '%' && c != '_'));
    words.filter(move |word| word.len() > 1 && (word.starts_with('%') || is_block(word)))
}

/// How many lines a text takes on a small screen, with the default keys.
pub fn height(text: &str) -> Result<usize> {
    let keys = Keymap::default();
    let spelled = |piece| match piece {
        TextSpan::Plain(text) => text.to_owned(),
        TextSpan::Code(text) => glued(text),
        TextSpan::Key(action) => keys.bracketed(action),
    };
    let mut lines = Vec::new();
    for line in text.lines() {
        lines.push(String::from_iter(pieces(line)?.into_iter().map(spelled)));
    }
    Ok(wrap_plain(&lines.join("\n"), WIDTH).len())
}
