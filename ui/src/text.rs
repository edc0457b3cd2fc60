//! Text on its way to a terminal.

use nirscope_core::glossary;
use nirscope_core::log::{Diagnostic, Problem};
use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, Write};
use unicode_width::UnicodeWidthStr;

/// Makes control characters other than newlines visible, so that a file cannot steer the terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    let reorders = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let steers = |c: char| c.is_control() && c != '\n' || reorders(c);
    if !text.contains(steers) {
        return text.into();
    }
    let visible = |c: char| match c {
        '\t' => ' ',
        _ if !steers(c) => c,
        '\0'..' ' => char::from_u32(0x2400 + u32::from(c)).unwrap_or(char::REPLACEMENT_CHARACTER),
        _ => char::REPLACEMENT_CHARACTER,
    };
    text.chars().map(visible).collect()
}

/// Writes a line of results.
pub fn line(out: &mut dyn Write, text: impl Display) -> io::Result<()> {
    writeln!(out, "{}", printable(&text.to_string()))
}

pub fn json(out: &mut dyn Write, value: &impl serde::Serialize) -> io::Result<()> {
    line(out, serde_json::to_string(value)?)
}

/// Writes a line to stderr, which may be closed.
pub fn remark(text: impl Display) {
    let _ = line(&mut io::stderr(), text);
}

/// A diagnostic as compilers write one, with a caret under the place where reading failed.
pub fn diagnostic(file: &str, diagnostic: &Diagnostic) -> String {
    const SHOWN: usize = 100;
    let level = if diagnostic.is_error() { "error" } else { "warning" };
    let head = format!("{file}:{}: {level}: {}", diagnostic.line, diagnostic.message);
    if diagnostic.problem == Problem::Reported
        && let Some(meaning) = glossary::complaint(&diagnostic.message)
    {
        return format!("{head}\n    {meaning}");
    }
    let Some((line, column)) = &diagnostic.excerpt else { return head };
    let [start, column, end] = [column.saturating_sub(SHOWN), *column, column + SHOWN]
        .map(|byte| line.floor_char_boundary(byte));
    let margin = " ".repeat(printable(&line[start..column]).width());
    format!("{head}\n    {}\n    {margin}^", &line[start..end])
}

/// The text of a small file, whatever an editor or a shell has done to it: UTF-16, a byte order
/// mark, CRLF, colour codes, no-break spaces or trailing NULs.
pub fn decode(bytes: &[u8]) -> String {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let text = text.replace('\u{a0}', " ");
    let lines = text.trim_end_matches(['\0', char::REPLACEMENT_CHARACTER]).lines();
    lines.map(|line| format!("{}\n", anstream::adapter::strip_str(line))).collect()
}

/// A word for a POSIX shell.
pub fn quoted(word: &str) -> String {
    let is_plain = word.chars().all(|c| c.is_ascii_alphanumeric() || "_.,=+-:/".contains(c));
    if is_plain && !word.is_empty() {
        word.into()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

/// A file's name as a word for a POSIX shell, which no command takes for a flag. A lone `-` is stdin.
pub fn quoted_path(path: &str) -> String {
    let looks_like_flag = path.starts_with('-') && path != "-";
    if looks_like_flag { quoted(&format!("./{path}")) } else { quoted(path) }
}

/// Another program's lines, to stand under a message of ours.
pub fn indented(lines: impl IntoIterator<Item = impl Display>) -> String {
    lines.into_iter().map(|line| format!("\n    {line}")).collect()
}
