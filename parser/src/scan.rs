//! Finds a log's snapshots and pass names in one streaming pass, without parsing any code.

use crate::MAX_LINE;
use crate::declaration::stage;
use crate::instruction::{Target, target};
use crate::prefix::{Prefix, unstyled};
use crate::syntax::{block_number, divergence};
use nirscope_core::ir::Stage;
use nirscope_core::log::{Identity, Log, Snapshot};

/// How many bytes of a shader's name the index keeps.
const MAX_NAME: usize = 256;

/// Takes a log in pieces of any size.
#[derive(Clone, Default)]
pub struct Scanner {
    /// The start of a line whose end has not come yet, and that line's full length so far.
    partial: (Vec<u8>, u64),
    /// The bytes and the number of the line in hand.
    start: u64,
    end: u64,
    line: u32,
    prefix: Prefix,
    open: Option<Open>,
    /// The last line, if it was not understood: it may name the pass of a snapshot that follows.
    previous: Vec<u8>,
    failed_validation: bool,
    /// Instructions with nothing around them, which count only if there is no whole snapshot.
    fragment: Option<Snapshot>,
    has_snapshot: bool,
}

/// The snapshot being passed over.
#[derive(Clone)]
struct Open {
    snapshot: Snapshot,
    identity: Identity,
    part: Part,
    has_code: bool,
    stands_apart: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Part {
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

impl Scanner {
    /// For a file whose bytes lie at an offset, behind those of others.
    #[doc(hidden)]
    pub fn at(offset: u64) -> Self {
        Self { start: offset, end: offset, ..Self::default() }
    }

    pub fn feed(&mut self, mut bytes: &[u8], log: &mut Log) {
        if self.partial.1 > 0 {
            let Some(newline) = memchr::memchr(b'\n', bytes) else { return self.hold(bytes) };
            self.hold(&bytes[..=newline]);
            self.take_partial(log);
            bytes = &bytes[newline + 1..];
        }
        let is_styled = memchr::memchr2(0x1b, 0xa0, bytes).is_some();
        let mut start = 0;
        for newline in memchr::memchr_iter(b'\n', bytes) {
            let line = &bytes[start..newline];
            self.advance(line.len() as u64 + 1);
            if is_styled {
                self.take(&unstyled(line), log);
            } else {
                self.take(line, log);
            }
            start = newline + 1;
        }
        self.hold(&bytes[start..]);
    }

    /// How many bytes have come since the last newline.
    pub fn unfinished_line(&self) -> u64 {
        self.partial.1
    }

    /// Ends the scan, and returns the number of the last line.
    pub fn finish(mut self, log: &mut Log) -> u32 {
        self.take_partial(log);
        self.close(log);
        if let Some(fragment) = self.fragment.filter(|_| !self.has_snapshot) {
            let identity = Identity { stage: Stage::Unknown, hash: None, name: None };
            log.add_snapshot(fragment, identity, true);
        }
        log.finish();
        self.line
    }

    fn hold(&mut self, bytes: &[u8]) {
        let room = MAX_LINE.saturating_sub(self.partial.0.len());
        self.partial.0.extend(&bytes[..bytes.len().min(room)]);
        self.partial.1 += bytes.len() as u64;
    }

    fn take_partial(&mut self, log: &mut Log) {
        let (line, length) = std::mem::take(&mut self.partial);
        self.advance(length);
        self.take(&unstyled(&line), log);
    }

    fn advance(&mut self, length: u64) {
        (self.start, self.end) = (self.end, self.end + length);
        self.line = self.line.saturating_add(1);
    }

    /// The fast path: a header field that says nothing of whose the snapshot is, a declaration among
    /// others, or an indented line of a body that has no brace.
    fn skips(&mut self, line: &[u8]) -> bool {
        let Some(open) = &mut self.open else { return false };
        let plain = match open.part {
            Part::Body { indent, .. } => {
                matches!(line.get(indent), Some(b' ' | b'\t'))
                    && matches!(line.trim_ascii_end().last(), Some(b'!'..=b'z'))
                    && open.has_code
                    && self.prefix.is_empty()
            }
            Part::Header => {
                let telling = [b"sh", b"so", b"na", b"de", b"im"];
                matches!(line, [first @ b'a'..=b'z', second, ..] if !telling.contains(&&[*first, *second]))
                    && self.prefix.is_empty()
                    && memchr::memchr(b':', line).is_some()
            }
            Part::Variables => line.starts_with(b"decl_var "),
            _ => false,
        };
        if plain {
            open.snapshot.bytes.end = self.end;
        }
        plain
    }

    fn take(&mut self, line: &[u8], log: &mut Log) {
        if !self.skips(line) {
            self.examine(line, log);
        }
    }

    /// The slow path, kept out of line so that the loop over lines stays small.
    #[inline(never)]
    fn examine(&mut self, raw: &[u8], log: &mut Log) {
        let line = self.prefix.strip(raw);
        if line.is_empty() {
            return;
        }
        if let Some(open) = &mut self.open {
            if open.continues(line, raw) {
                open.snapshot.bytes.end = self.end;
                return;
            }
            if open.part != Part::AfterBody && open.part != Part::Signature {
                log.note_interruption();
            }
            self.close(log);
        }
        if !self.names_pass(line, log) && !self.opens(raw, log) {
            self.note_fragment(line);
            return raw.clone_into(&mut self.previous);
        }
        self.previous.clear();
    }

    fn names_pass(&mut self, line: &[u8], log: &mut Log) -> bool {
        if let Some(name) = pass_name(line) {
            log.add_pass(name, false);
        } else if let Some(name) = line.strip_prefix(b"skipping ").and_then(pass_name) {
            log.add_pass(name, true);
        } else if let Some(name) = line.strip_suffix(b" (finished)").and_then(identifier) {
            log.resume_pass(name);
        } else if let Some(at) = memchr::memmem::find(line, b"NIR validation failed") {
            let mut words = line[at..].split(|&byte| byte == b' ').skip(3);
            let pass = words.next().filter(|word| word == b"after").and(words.next());
            if let Some(name) = pass.and_then(|pass| identifier(pass).or(pass_name(pass))) {
                log.resume_pass(name);
            }
            self.failed_validation = true;
        } else {
            return false;
        }
        true
    }

    fn opens(&mut self, raw: &[u8], log: &mut Log) -> bool {
        let Some(prefix) = Prefix::of(raw.trim_ascii()) else { return false };
        let line = prefix.strip(raw);
        let stage = str::from_utf8(line).ok().and_then(stage);
        let mut open = Open {
            snapshot: self.snapshot(),
            identity: Identity { stage: stage.unwrap_or(Stage::Unknown), hash: None, name: None },
            part: Part::Header,
            has_code: false,
            stands_apart: !self.previous.is_empty(),
        };
        if stage.is_none() && (!open.continues(line, raw) || open.part == Part::Header) {
            return false;
        }
        open.snapshot.failed_validation = std::mem::take(&mut self.failed_validation);
        let previous = prefix.strip(&self.previous);
        if let Some(name) = identifier(previous) {
            log.add_pass(name, false);
        } else if is_heading(previous) && !open.snapshot.failed_validation {
            log.note_heading();
        }
        (self.open, self.prefix) = (Some(open), prefix);
        true
    }

    fn snapshot(&self) -> Snapshot {
        Snapshot { bytes: self.start..self.end, line: self.line, failed_validation: false }
    }

    fn note_fragment(&mut self, line: &[u8]) {
        let line = str::from_utf8(line).unwrap_or_default();
        let goes_on = || {
            ["@", "intrinsic ", "//", "/*", "}", "if ", "loop ", "break"]
                .iter()
                .any(|s| line.starts_with(s))
        };
        match &mut self.fragment {
            None if is_code(line) => self.fragment = Some(self.snapshot()),
            Some(fragment) if fragment.bytes.end == self.start && (is_code(line) || goes_on()) => {
                fragment.bytes.end = self.end;
            }
            _ => {}
        }
    }

    fn close(&mut self, log: &mut Log) {
        let is_nir = |open: &Open| open.has_code || open.identity.stage != Stage::Unknown;
        if let Some(open) = self.open.take().filter(is_nir) {
            log.add_snapshot(open.snapshot, open.identity, open.stands_apart);
            self.has_snapshot = true;
        }
    }
}

impl Open {
    /// Takes a line that belongs to this snapshot, or refuses one that does not.
    fn continues(&mut self, line: &[u8], raw: &[u8]) -> bool {
        let opens_body = line.starts_with(b"impl ") && line.ends_with(b"{");
        let starts_another = line.starts_with(b"shader: MESA_")
            || pass_name(line).is_some_and(|name| name.contains("nir_"))
            || line.starts_with(b"NIR validation failed");
        self.part = match self.part {
            _ if starts_another => return false,
            Part::Body { .. } | Part::AfterBody if opens_body => return false,
            Part::Body { depth, indent } => {
                self.has_code = self.has_code || str::from_utf8(line).is_ok_and(is_code);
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
            Part::Signature | Part::AfterBody => return false,
            _ if line.starts_with(b"decl_var ") => Part::Variables,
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

    /// Until a header has the source hash, the name of GLSL's helper function gives it away.
    fn note_hash(&mut self, line: &[u8], mark: &[u8], word: fn(u32) -> u32) {
        let digits = line.strip_prefix(mark).and_then(|rest| str::from_utf8(rest.get(..8)?).ok());
        let hash = digits.and_then(|digits| u32::from_str_radix(digits, 16).ok());
        self.identity.hash = self.identity.hash.or(hash.filter(|&hash| hash != 0).map(word));
    }
}

/// A C identifier, or a C++ one with its namespaces.
fn identifier(line: &[u8]) -> Option<&str> {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() | (*byte == b'_') | (*byte == b':');
    // Without a branch for each byte, the compiler checks many at once.
    if line.len() >= 128 || !line.iter().fold(true, |plain, byte| plain & is_plain(byte)) {
        return None;
    }
    let name = str::from_utf8(line).ok()?;
    let is_word = |word: &str| word.starts_with(char::is_alphabetic) && !word.contains(':');
    (is_word(name) || name.split("::").all(is_word)).then_some(name)
}

/// A function's name, perhaps inside a macro that picks one for each GPU, as in `GENX(a_pass)`.
fn pass_name(line: &[u8]) -> Option<&str> {
    let Some(call) = line.strip_suffix(b")") else { return function_name(line) };
    let open = memchr::memchr(b'(', call)?;
    identifier(&call[..open])?;
    function_name(&call[open + 1..])?;
    str::from_utf8(line).ok()
}

/// A lone word of the program's own output is not like a function's name.
fn function_name(line: &[u8]) -> Option<&str> {
    identifier(line).filter(|name| {
        name.starts_with(char::is_lowercase) && name.contains('_') || name.contains("::")
    })
}

/// Mesa prints a pass's snapshot right under its name, so other text above a dump is a driver's
/// heading, unless it is a complaint that the pass made while it ran.
fn is_heading(line: &[u8]) -> bool {
    let line = String::from_utf8_lossy(line).to_ascii_lowercase();
    !line.is_empty() && !["warning", "error", "finishme"].iter().any(|word| line.contains(word))
}

/// Whether a line is surely from a body: a block's label, or the definition of a value.
pub(crate) fn is_code(line: &str) -> bool {
    let label = divergence(line).ok().and_then(|(rest, _)| rest.strip_prefix("block "));
    label.is_some_and(|label| block_number(label).is_ok())
        || matches!(target(line), Ok((_, Some(Target::Value(..)))))
}
