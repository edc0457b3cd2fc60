//! The markup of a page: `code` in backticks, and a key by its action's name in braces.

use crate::settings::{Action, Keymap};
use crate::wrap::wrap_plain;
use anyhow::{Result, anyhow};
use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};

/// The columns that a page has on a screen 80 wide.
const WIDTH: usize = 76;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Piece<'a> {
    Plain(&'a str),
    Code(&'a str),
    Key(Action),
}

/// Splits one line. An indented line is code as it stands.
pub fn pieces(line: &str) -> Result<Vec<Piece<'_>>> {
    if line.starts_with(' ') {
        return Ok(vec![Piece::Code(line)]);
    }
    let (mut pieces, mut rest) = (Vec::new(), line);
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
        let piece = if closer == '`' { Piece::Code(inside) } else { Piece::Key(action()?) };
        pieces.extend([Piece::Plain(&rest[..start]), piece]);
        rest = after;
    }
    pieces.push(Piece::Plain(rest));
    Ok(pieces)
}

/// Keeps a short piece of code on one line, by giving it spaces that do not break.
pub fn glued(code: &str) -> String {
    if code.len() <= 32 { code.replace(' ', "\u{a0}") } else { code.into() }
}

/// How many lines a text takes on a small screen, with the default keys.
pub fn height(text: &str) -> Result<usize> {
    let keys = Keymap::default();
    let spelled = |piece| match piece {
        Piece::Plain(text) => text.to_owned(),
        Piece::Code(text) => glued(text),
        Piece::Key(action) => format!("[{}]", keys.label(action)),
    };
    let lines =
        text.lines().map(|line| Ok(String::from_iter(pieces(line)?.into_iter().map(spelled))));
    Ok(wrap_plain(&lines.collect::<Result<Vec<_>>>()?.join("\n"), WIDTH).len())
}
