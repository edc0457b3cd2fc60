//! YAML, without the forms that cost its parser far more than their size.

use anyhow::{Error, Result, anyhow, bail, ensure};
use rustc_hash::FxHashSet;
use serde::de::DeserializeOwned;

pub const MAX_TEXT: usize = 2 << 20;
const MAX_NESTING: usize = 128;

/// YAML allows a key 1,024 characters, unless `?` marks it as a key.
const MAX_IMPLICIT_KEY: usize = 1000;

pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T> {
    ensure!(text.len() <= MAX_TEXT, "the YAML is larger than the limit of 2 MiB");
    ensure_cheap(text)?;
    serde_yaml::from_str(text).map_err(|error| match error.location() {
        Some(location) if location.index() == 0 => with_line(&error.to_string(), text),
        _ => error.into(),
    })
}

/// Refuses deep nesting, with whose square the parser's time grows, and aliases, each of which is a
/// copy of an anchor that may hold aliases too. This check does not tell quoted text from syntax.
fn ensure_cheap(text: &str) -> Result<()> {
    let mut depth = 0;
    let mut anchors = FxHashSet::default();
    for (number, line) in (1..).zip(text.lines()) {
        if line.starts_with('#') {
            continue;
        }
        let code = before_comment(line);
        let Some(depth_after) = nesting_after(code, depth) else {
            bail!("brackets nest over {MAX_NESTING} deep at line {number}");
        };
        depth = depth_after;
        for word in code.split([' ', '\t', ',', ':', '[', ']', '{', '}']) {
            match word.split_at_checked(1) {
                Some(("&", name)) if !name.is_empty() => {
                    anchors.insert(name);
                }
                Some(("*", name)) if anchors.contains(name) => {
                    bail!("aliases are not read: write out `{word}` at line {number}")
                }
                _ => {}
            }
        }
    }
    Ok(())
}

fn before_comment(line: &str) -> &str {
    line.split(" #").next().unwrap_or(line)
}

/// How many brackets are open after some code, or `None` if they nest too deep within it.
fn nesting_after(code: &str, mut depth: usize) -> Option<usize> {
    for byte in code.bytes() {
        match byte {
            b'[' | b'{' if depth == MAX_NESTING => return None,
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    Some(depth)
}

/// Adds the line to an error that the parser puts at the very start, for which it names no line.
/// It puts a repeated key there too.
fn with_line(message: &str, text: &str) -> Error {
    let key = message.strip_prefix("duplicate entry with key ").map(|key| key.trim_matches('"'));
    let mut uses = (1..).zip(text.lines()).filter(|(_, line)| line.split(':').next() == key);
    anyhow!("{message} at line {}", uses.nth(1).map_or(1, |(number, _)| number))
}

/// Splits a block mapping into its entries, each with the number of its first line.
pub fn entries(text: &str) -> Vec<(usize, &str)> {
    let mut entries = Vec::new();
    let mut first_line = 1;
    let mut start = 0;
    let mut end = 0;
    for (number, line) in (1..).zip(text.split_inclusive('\n')) {
        let continues_entry = line.starts_with([' ', '\n', '#', ':', '-', ']', '}']);
        if !continues_entry && end > start {
            entries.push((first_line, &text[start..end]));
            first_line = number;
            start = end;
        }
        end += line.len();
    }
    entries.push((first_line, &text[start..]));
    entries
}

/// Spells an entry of a block mapping, from a key and a value that are YAML already.
pub fn entry(key: &str, value: &str) -> String {
    if key.len() > MAX_IMPLICIT_KEY {
        format!("? {key}\n: {value}\n")
    } else {
        format!("{key}: {value}\n")
    }
}

/// Spells any name as a key that `parse` reads back as that name, and that is safe on a terminal.
pub fn key(name: &str) -> String {
    // `ensure_cheap` would count brackets that are left open against the lines that follow.
    let closes_brackets = nesting_after(before_comment(name), 0) == Some(0);
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_.+[](),".contains(c);
    if closes_brackets && name.starts_with(char::is_alphabetic) && name.chars().all(is_plain) {
        return name.into();
    }
    let needs_escape = |c: char| match c {
        '[' | '{' => !closes_brackets,
        // `ensure_cheap` could take it for an anchor.
        '&' => true,
        // Reading a file turns a no-break space into a space.
        '\u{a0}' => true,
        // YAML takes these as line breaks or a byte order mark, or forbids them.
        '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => true,
        // These reorder the text around them.
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => true,
        _ => c.is_control(),
    };
    // A JSON string is a YAML string, but JSON escapes too little.
    let mut key = String::new();
    for c in serde_json::Value::from(name).to_string().chars() {
        if needs_escape(c) {
            key += &format!("\\u{:04x}", u32::from(c));
        } else {
            key.push(c);
        }
    }
    key
}
