//! Takes off what a logger, a terminal or a mail client puts around each line.

use crate::declaration::STAGE_MARK;
use crate::quote::{self, LineKind};
use memchr::memmem::find;
use std::borrow::Cow;

pub const ESCAPE: u8 = 0x1b;

/// The last byte of that character in UTF-8.
pub const NO_BREAK_SPACE: u8 = 0xa0;

/// The text before every line, such as `MESA: info: `. Its numbers and spacing may vary.
#[derive(Clone, Default)]
pub struct Prefix(Vec<u8>);

impl Prefix {
    /// Learns the prefix from a line that opens a dump.
    pub fn of(line: &[u8]) -> Option<Self> {
        if line.starts_with(STAGE_MARK.as_bytes()) {
            return Some(Self::default());
        }
        let body = || {
            let start = find(line, b"impl ")?;
            Self::before(line, start).strip(line).ends_with(b" {").then_some(start)
        };
        let start = find(line, STAGE_MARK.as_bytes())
            .or_else(|| find(line, b"decl_var "))
            .or_else(|| find(line, b"decl_function "))
            .or_else(body)?;
        Some(Self::before(line, start))
    }

    /// Learns the prefix from the first line of an excerpt. The marks of quoting need none.
    pub fn of_excerpt(line: &str) -> Option<Self> {
        if quote::kind(quote::unquoted(line)) == Some(LineKind::Code) {
            return Some(Self::default());
        }
        Some(Self::before(line.as_bytes(), quote::instruction_in(line)?))
    }

    fn before(line: &[u8], start: usize) -> Self {
        Self(line[..start].trim_ascii().to_vec())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The line without the prefix, if it has it, and without blanks at either end.
    pub fn strip<'a>(&self, line: &'a [u8]) -> &'a [u8] {
        let line = trim(line);
        if self.is_empty() {
            return line;
        }
        let Some(rest) = self.after_prefix(line) else { return line };
        if let Some(&quote @ (b'"' | b'`')) = self.0.last()
            && let Ok(text) = str::from_utf8(rest)
        {
            let text = quote::without_closing(text, quote).unwrap_or(text);
            return trim(text.trim_start_matches("\\t").as_bytes());
        }
        trim(rest)
    }

    /// The rest of a line that starts with the prefix.
    fn after_prefix<'a>(&self, mut line: &'a [u8]) -> Option<&'a [u8]> {
        let varies = |byte: &u8| byte.is_ascii_digit() || byte.is_ascii_whitespace();
        for byte in self.0.iter().filter(|byte| !varies(byte)) {
            let fixed = line.iter().position(|byte| !varies(byte))?;
            line = line[fixed..].strip_prefix(&[*byte])?;
        }
        if self.0.last().is_some_and(u8::is_ascii_digit) {
            let gap = line.iter().position(|byte| !byte.is_ascii_whitespace()).unwrap_or(0);
            let digits = line[gap..].iter().take_while(|byte| byte.is_ascii_digit()).count();
            line = &line[gap + digits..];
        }
        Some(line)
    }
}

/// Trims blanks, and the NULs that a crash can leave in a file.
pub fn trim(mut line: &[u8]) -> &[u8] {
    while let [0..=b' ', rest @ ..] = line {
        line = rest;
    }
    while let [rest @ .., 0..=b' '] = line {
        line = rest;
    }
    line
}

/// Whether some text may have colour codes or no-break spaces.
pub fn is_styled(text: &[u8]) -> bool {
    memchr::memchr2(ESCAPE, NO_BREAK_SPACE, text).is_some()
}

/// A line without colour codes, and with plain spaces for the no-break ones of a web page.
pub fn unstyled(line: &[u8]) -> Cow<'_, [u8]> {
    if !is_styled(line) {
        return line.into();
    }
    let text = String::from_utf8_lossy(line).replace('\u{a0}', " ");
    anstream::adapter::strip_bytes(text.as_bytes()).into_vec().into()
}
