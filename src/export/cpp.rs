//! C++ text, and the only ways in which words from a dump may enter it.
//!
//! A test gets compiled and run, so no word of a dump may become code of its own choosing.

use crate::ir::names;
use rustc_hash::FxHashSet;
use std::fmt::{Display, Write};

const TEMPLATE: &str = include_str!("template.cpp");

/// What marks a line that the reader has to complete.
pub const BLANK: &str = "FILL IN";

/// A result whose error says why something cannot be exported.
pub(super) type Refused<T> = Result<T, String>;

names! {
    /// A part of the template that only some tests need.
    FixturePart {
        Alu = "alu",
        Imm = "imm",
        Undef = "undef",
        Phi = "phi",
        Tex = "tex",
        Params = "params",
        Initialize = "initialize",
        Vulkan = "vulkan",
        Evaluate = "evaluate",
        Undefined = "undefined",
        Fetch = "fetch",
        Copy = "copy",
        Intel = "intel",
        Call = "call",
        Register = "register",
        Descriptor = "descriptor",
        Discard = "discard",
        Geometry = "geometry",
        Lowered = "lowered",
    }
}

/// The body of a test, as it is being written.
#[derive(Default)]
pub(super) struct CppWriter {
    text: String,
    depth: usize,
    parts: FxHashSet<FixturePart>,
    names: FxHashSet<String>,
    /// How many lines are marked for the reader to complete.
    pub blanks: usize,
}

impl CppWriter {
    pub fn line(&mut self, line: impl Display) {
        let _ = writeln!(self.text, "{:indent$}{line}", "", indent = 3 * (self.depth + 1));
    }

    pub fn lines(&mut self, text: &str) {
        for line in text.lines() {
            self.line(line);
        }
    }

    /// Starts a paragraph, unless one has just started.
    pub fn empty_line(&mut self) {
        if !(self.text.is_empty() || self.text.ends_with("\n\n") || self.text.ends_with("{\n")) {
            self.text.push('\n');
        }
    }

    pub fn open(&mut self) {
        self.line("{");
        self.depth += 1;
    }

    pub fn close(&mut self) {
        self.depth -= 1;
        self.line("}");
    }

    pub fn comment(&mut self, text: &str) {
        let lines = wrap(&escape_comment(text));
        let last = lines.len() - 1;
        for (index, line) in lines.iter().enumerate() {
            let start = if index == 0 { "/*" } else { " *" };
            let end = if index == last { " */" } else { "" };
            self.line(format_args!("{start} {line}{end}"));
        }
    }

    /// Writes a comment that asks the reader for something that the dump does not say.
    pub fn fill_in(&mut self, what: &str) {
        self.blanks += 1;
        self.comment(&format!("{BLANK}: {what}"));
    }

    pub fn need(&mut self, part: FixturePart) {
        self.parts.insert(part);
    }

    /// A new identifier that resembles a name. Its suffix keeps it apart from keywords and macros.
    pub fn fresh_name(&mut self, name: &str, suffix: &str) -> String {
        let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|w| !w.is_empty());
        let mut stem = Vec::from_iter(words).join("_");
        if !stem.starts_with(|c: char| c.is_ascii_alphabetic()) || stem.starts_with("glsl_") {
            stem.insert_str(0, "anon");
        }
        let mut name = format!("{stem}_{suffix}");
        if self.names.contains(&name) {
            name += &self.names.len().to_string();
        }
        self.names.insert(name.clone());
        name
    }

    /// The whole file, with the parts of the fixture that the body needs.
    pub fn into_file(self, fixture: &str, stage: &str, test: &str) -> String {
        let mut file = String::new();
        // The template keeps the lines between `//[ PART` and `//]` only if the body needs that
        // part, or with `!PART` only if it does not. Such sections nest.
        let mut conditions = Vec::new();
        for line in TEMPLATE.lines() {
            if let Some(wanted) = line.strip_prefix("//[ ") {
                conditions.push(match wanted.strip_prefix('!') {
                    Some(part) => !self.parts.contains(&FixturePart::named(part)),
                    None => self.parts.contains(&FixturePart::named(wanted)),
                });
            } else if line == "//]" {
                conditions.pop();
            } else if !conditions.contains(&false) {
                file += &line.replace("@FIXTURE@", fixture).replace("@STAGE@", stage);
                file.push('\n');
            }
        }
        format!("{file}TEST_F({fixture}, {test})\n{{\n{}}}\n", self.text)
    }
}

/// Whether a text can be nothing but one identifier, or the end of one.
pub fn is_identifier(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// Lets a word pass only if it can be nothing but the end of one identifier.
pub(super) fn word(text: &str) -> Refused<&str> {
    if !is_identifier(text) {
        return Err(format!("`{text}` is no name that Mesa prints here"));
    }
    Ok(text)
}

/// Lets an enumerator that a dump spells in full pass, if it has one of the prefixes.
pub(super) fn enumerator<'a>(text: &'a str, prefixes: &[&str]) -> Refused<&'a str> {
    if !prefixes.iter().any(|prefix| text.starts_with(prefix)) {
        return Err(format!("`{text}` is no name that Mesa prints here"));
    }
    word(text)
}

/// A C++ string literal.
pub(super) fn string(text: &str) -> String {
    let mut literal = String::from('"');
    for byte in text.bytes() {
        let _ = match byte {
            b'"' | b'\\' | b'?' => write!(literal, "\\{}", char::from(byte)),
            b' '..=b'~' => write!(literal, "{}", char::from(byte)),
            _ => write!(literal, "\\{byte:03o}"),
        };
    }
    literal + "\""
}

pub(super) fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(", ")
}

/// Changes text so that it cannot end the comment that it stands in.
fn escape_comment(text: &str) -> String {
    let plain = text.replace(|c: char| !c.is_ascii_graphic() || c == '\\', " ");
    plain.replace("*/", "* /").replace("/*", "/ *")
}

fn wrap(text: &str) -> Vec<String> {
    const WIDTH: usize = 88;
    let mut lines = vec![String::new()];
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.is_empty() => *line += word,
            Some(line) if line.len() + word.len() < WIDTH => *line += &format!(" {word}"),
            _ => lines.push(word.into()),
        }
    }
    lines
}
