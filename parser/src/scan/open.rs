//! Finds where a whole dump ends, and whose it is.

use super::names::pass_name;
use crate::quote::{self, Kind};
use nirscope_core::ir::Stage;
use nirscope_core::log::{Identity, Snapshot};

/// How many bytes of a shader's name the index keeps.
const MAX_NAME: usize = 256;

/// The snapshot being passed over.
#[derive(Clone)]
pub struct Open {
    pub snapshot: Snapshot,
    pub identity: Identity,
    pub part: Part,
    pub has_code: bool,
    pub stands_apart: bool,
    /// A `...` has been seen in its body, which therefore need not be closed.
    pub has_gap: bool,
    /// The line of its last `decl_var`.
    pub last_declaration: Option<u32>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Part {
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

impl Open {
    /// Takes a line that belongs to this snapshot, or refuses one that does not.
    pub fn continues(&mut self, line: &[u8], raw: &[u8], number: u32) -> bool {
        let text = || str::from_utf8(line).unwrap_or_default();
        let opens_body = line.starts_with(b"impl ") && line.ends_with(b"{");
        let starts_another = line.starts_with(b"shader: MESA_")
            || pass_name(line).is_some_and(|name| name.contains("nir_"))
            || line.starts_with(b"NIR validation failed")
            || line.starts_with(b"```");
        self.part = match self.part {
            _ if starts_another => return false,
            Part::Body { .. } | Part::AfterBody if opens_body => return false,
            Part::Body { .. } if self.has_gap && quote::kind(text()).is_none() => return false,
            Part::Body { depth, indent } => {
                self.has_code = self.has_code
                    || !line.starts_with(b"decl_") && quote::kind(text()) == Some(Kind::Code)
                    || quote::has_result(text());
                self.has_gap = self.has_gap || line.ends_with(b"..") && quote::is_ellipsis(text());
                match depth + usize::from(line.ends_with(b"{"))
                    - usize::from(line.starts_with(b"}"))
                {
                    0 => Part::AfterBody,
                    depth => Part::Body { depth, indent },
                }
            }
            _ if opens_body => {
                Part::Body { depth: 1, indent: raw.len() - raw.trim_ascii_start().len() }
            }
            _ if line.starts_with(b"decl_function ") => {
                self.note_hash(line, b"decl_function gl_mesa_tmp_", u32::swap_bytes);
                Part::Signature
            }
            Part::Signature if quote::is_ellipsis(text()) || line.starts_with(b"//") => {
                Part::Signature
            }
            Part::Signature | Part::AfterBody => return false,
            _ if line.starts_with(b"decl_var ") => {
                self.last_declaration = Some(number);
                Part::Variables
            }
            Part::Variables if self.is_headless() && !quote::is_ellipsis(text()) => return false,
            Part::Variables => Part::Variables,
            Part::Header => {
                self.note_hash(line, b"source_blake3: {0x", |word| word);
                self.note_hash(line, b"source_sha1: {0x", |word| word);
                if let Some(name) = line.strip_prefix(b"name: ") {
                    let name = name.get(..MAX_NAME).unwrap_or(name);
                    self.identity.name = Some(String::from_utf8_lossy(name).into());
                }
                Part::Header
            }
        };
        true
    }

    /// Whether a line is code, although no `impl` has come.
    pub fn turns_into_excerpt(&self, line: &[u8]) -> bool {
        if !matches!(self.part, Part::Header | Part::Variables | Part::Signature)
            || [&b"decl_var "[..], b"decl_function ", b"impl "]
                .iter()
                .any(|start| line.starts_with(start))
            || quote::is_field(line)
        {
            return false;
        }
        let line = str::from_utf8(line).unwrap_or_default();
        match quote::kind(line) {
            Some(Kind::Code) => true,
            Some(Kind::Filler) => {
                line.ends_with('{') || self.is_headless() && !quote::is_ellipsis(line)
            }
            None => false,
        }
    }

    /// Whether the line that has ended it has broken into it, as another thread's output does.
    pub fn is_interrupted(&self, line: &[u8]) -> bool {
        let is_declarations = self.part == Part::Variables && self.is_headless();
        let is_whole = matches!(self.part, Part::AfterBody | Part::Signature);
        !is_whole && !is_declarations && !self.has_gap && !line.starts_with(b"```")
    }

    pub fn is_headless(&self) -> bool {
        self.identity.stage == Stage::Unknown
    }

    /// Until a header has the source hash, the name of GLSL's helper function gives it away.
    fn note_hash(&mut self, line: &[u8], mark: &[u8], word: fn(u32) -> u32) {
        let digits = line.strip_prefix(mark).and_then(|rest| str::from_utf8(rest.get(..8)?).ok());
        let hash = digits.and_then(|digits| u32::from_str_radix(digits, 16).ok());
        self.identity.hash = self.identity.hash.or(hash.filter(|&hash| hash != 0).map(word));
    }
}
