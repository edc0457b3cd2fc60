//! Finds where a whole dump ends, and which shader it is of.

use super::names::pass_name;
use crate::quote::{self, LineKind};
use nirscope_core::ir::Stage;
use nirscope_core::log::{Identity, Snapshot};

/// How many bytes of a shader's name the index keeps.
const MAX_NAME: usize = 256;

/// A dump whose end the scan has not reached yet.
#[derive(Clone)]
pub struct OpenDump {
    pub snapshot: Snapshot,
    pub identity: Identity,
    pub section: Section,
    pub has_code: bool,
    /// Other text stands right above it, such as a driver's heading.
    pub stands_apart: bool,
    /// A `...` has been seen in its body, which therefore need not be closed.
    pub has_gap: bool,
    /// The line of its last `decl_var`.
    pub last_declaration: Option<u32>,
}

/// The part of a dump that its last line was in.
#[derive(Clone, Copy, PartialEq)]
pub enum Section {
    Header,
    Variables,
    Signature,
    /// How many braces are open, and how far the `impl` line is indented.
    Body {
        depth: usize,
        indent: usize,
    },
    AfterBody,
}

impl OpenDump {
    pub fn new(snapshot: Snapshot, stage: Stage, stands_apart: bool) -> Self {
        Self {
            snapshot,
            identity: Identity { stage, hash: None, name: None },
            section: Section::Header,
            has_code: false,
            stands_apart,
            has_gap: false,
            last_declaration: None,
        }
    }

    /// How far its `impl` is indented, while the scan is in the code of its body.
    pub fn body_indent(&self) -> Option<usize> {
        match self.section {
            Section::Body { indent, .. } if self.has_code => Some(indent),
            _ => None,
        }
    }

    /// Takes a line that belongs to this dump, or returns false for one that does not. `line` is
    /// `raw` without its prefix and its indentation.
    pub fn take_line(&mut self, line: &[u8], raw: &[u8], number: u32) -> bool {
        let is_over = self.section == Section::AfterBody && !line.starts_with(b"decl_function ");
        if is_over || starts_something_else(line) {
            return false;
        }
        let opens_body = line.starts_with(b"impl ") && line.ends_with(b"{");
        if let Section::Body { depth, indent } = self.section {
            return !opens_body && self.take_body_line(line, depth, indent);
        }
        if opens_body {
            let indent = raw.len() - raw.trim_ascii_start().len();
            self.section = Section::Body { depth: 1, indent };
            return true;
        }
        if line.starts_with(b"decl_function ") {
            // Until a header has the source hash, the name of GLSL's helper function gives it away.
            if let Some(word) = hex_word_after(line, b"decl_function gl_mesa_tmp_") {
                self.note_hash(word.swap_bytes());
            }
            self.section = Section::Signature;
            return true;
        }
        match self.section {
            Section::Signature => quote::is_ellipsis(text(line)) || line.starts_with(b"//"),
            Section::Body { .. } | Section::AfterBody => false,
            Section::Header | Section::Variables if line.starts_with(b"decl_var ") => {
                self.last_declaration = Some(number);
                self.section = Section::Variables;
                true
            }
            Section::Variables => !self.is_headless() || quote::is_ellipsis(text(line)),
            Section::Header => {
                self.take_field(line);
                true
            }
        }
    }

    fn take_body_line(&mut self, line: &[u8], mut depth: usize, indent: usize) -> bool {
        if self.has_gap && quote::kind(text(line)).is_none() {
            return false;
        }
        if !self.has_code {
            let is_code =
                !line.starts_with(b"decl_") && quote::kind(text(line)) == Some(LineKind::Code);
            self.has_code = is_code || quote::has_result(text(line));
        }
        if line.ends_with(b"..") && quote::is_ellipsis(text(line)) {
            self.has_gap = true;
        }
        if line.ends_with(b"{") {
            depth += 1;
        }
        if line.starts_with(b"}") {
            depth -= 1;
        }
        self.section =
            if depth == 0 { Section::AfterBody } else { Section::Body { depth, indent } };
        true
    }

    fn take_field(&mut self, line: &[u8]) {
        if let Some(name) = line.strip_prefix(b"name: ") {
            let name = name.get(..MAX_NAME).unwrap_or(name);
            self.identity.name = Some(String::from_utf8_lossy(name).into());
        } else if let Some(word) = hex_word_after(line, b"source_blake3: {0x") {
            self.note_hash(word);
        } else if let Some(word) = hex_word_after(line, b"source_sha1: {0x") {
            self.note_hash(word);
        }
    }

    /// Keeps the first hash that the dump gives. Mesa prints zero for a shader that has none.
    fn note_hash(&mut self, word: u32) {
        if word != 0 {
            self.identity.hash.get_or_insert(word);
        }
    }

    /// Whether a line is code although no `impl` has come, so that the dump is an excerpt's head.
    pub fn turns_into_excerpt(&self, line: &[u8]) -> bool {
        if matches!(self.section, Section::Body { .. } | Section::AfterBody)
            || line.starts_with(b"decl_var ")
            || line.starts_with(b"decl_function ")
            || line.starts_with(b"impl ")
            || quote::is_field(line)
        {
            return false;
        }
        let line = text(line);
        match quote::kind(line) {
            Some(LineKind::Code) => true,
            Some(LineKind::Filler) => {
                line.ends_with('{') || self.is_headless() && !quote::is_ellipsis(line)
            }
            None => false,
        }
    }

    /// Whether the line that ends the dump has broken into it, as another thread's output does.
    pub fn is_interrupted_by(&self, line: &[u8]) -> bool {
        let is_declarations = self.section == Section::Variables && self.is_headless();
        let is_whole = matches!(self.section, Section::AfterBody | Section::Signature);
        !is_whole && !is_declarations && !self.has_gap && !line.starts_with(b"```")
    }

    /// Whether the dump lacks the `shader:` line that starts a header.
    pub fn is_headless(&self) -> bool {
        self.identity.stage == Stage::Unknown
    }
}

fn text(line: &[u8]) -> &str {
    str::from_utf8(line).unwrap_or_default()
}

fn starts_something_else(line: &[u8]) -> bool {
    line.starts_with(b"shader: MESA_")
        || pass_name(line).is_some_and(|name| name.contains("nir_"))
        || line.starts_with(b"NIR validation failed")
        || line.starts_with(b"```")
}

/// The eight hexadecimal digits that follow a line's start.
fn hex_word_after(line: &[u8], start: &[u8]) -> Option<u32> {
    let digits = line.strip_prefix(start)?.get(..8)?;
    u32::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}
