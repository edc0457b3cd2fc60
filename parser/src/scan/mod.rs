//! Finds a log's snapshots and pass names in one streaming pass, without parsing any code.

mod backend;
mod excerpt;
mod names;
mod open;

use crate::MAX_LINE;
use crate::declaration::{STAGE_MARK, stage};
use crate::prefix::{Prefix, unstyled};
use crate::quote;
use backend::Backend;
use excerpt::{Excerpt, Sequel};
use names::{identifier, is_heading, pass_in_heading, pass_name};
use nirscope_core::ir::Stage;
use nirscope_core::log::{Flaw, Identity, Log, Snapshot, StepNote};
use open::{Open, Part};
use smol_str::SmolStr;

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
    excerpt: Option<Excerpt>,
    /// The header and the declarations above that excerpt, if it has any.
    head: Option<Open>,
    /// The pass that the last line of text named.
    heading: Option<Heading>,
    backend: Backend,
}

#[derive(Clone)]
enum Heading {
    /// As Mesa prints it, so the index has it already.
    Logged,
    /// In a person's words. It counts only if an excerpt follows.
    Mentioned(SmolStr),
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

    /// Passes over bytes that a container has accounted for, and returns their place.
    #[doc(hidden)]
    pub fn skip(&mut self, bytes: &[u8]) -> Snapshot {
        let line = self.line.saturating_add(1);
        (self.start, self.end) = (self.end, self.end + bytes.len() as u64);
        self.line = self.line.saturating_add(memchr::memchr_iter(b'\n', bytes).count() as u32);
        Snapshot { line, ..self.snapshot() }
    }

    /// How many bytes have come since the last newline.
    pub fn unfinished_line(&self) -> u64 {
        self.partial.1
    }

    /// Ends the scan, and returns the number of the last line.
    pub fn finish(mut self, log: &mut Log) -> u32 {
        self.take_partial(log);
        self.close(log);
        self.backend.finish(log);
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
                    && matches!(line.trim_ascii_end().last(), Some(b'!'..=b'-' | b'/'..=b'z'))
                    && open.has_code
                    && self.prefix.is_empty()
            }
            Part::Header => {
                let telling = [b"sh", b"so", b"na", b"de", b"im"];
                matches!(line, [first @ b'a'..=b'z', second, ..] if !telling.contains(&&[*first, *second]))
                    && self.prefix.is_empty()
                    && memchr::memchr(b':', line).is_some()
                    && !line.starts_with(b"block ")
            }
            Part::Variables => line.starts_with(b"decl_var ") && !open.is_headless(),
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
            return self.backend.take_blank();
        }
        if self.continues_snapshot(line, raw, log) {
            return;
        }
        if self.excerpt.is_some() && self.continues_excerpt(line, log) {
            return raw.clone_into(&mut self.previous);
        } else if self.names_pass(line, log) {
            self.heading = Some(Heading::Logged);
        } else if let Some(note) = own_note(line) {
            match StepNote::parse(note) {
                Some(note) => log.add_note(note),
                None => log.circumstances.learn(note),
            }
        } else if has_bare_returns(line) {
            log.note_unread(self.line..=self.line, Flaw::CarriageReturns);
        } else if !self.opens(raw, log) {
            self.take_other(raw, log);
            return raw.clone_into(&mut self.previous);
        }
        self.backend.finish(log);
        self.previous.clear();
    }

    /// Tells whether the snapshot in hand has taken a line.
    fn continues_snapshot(&mut self, line: &[u8], raw: &[u8], log: &mut Log) -> bool {
        let Some(open) = &mut self.open else { return false };
        if open.turns_into_excerpt(line) {
            let is_under_pass = self.heading.is_some() || open.snapshot.failed_validation;
            self.excerpt = Some(Excerpt::new(open.snapshot.clone(), is_under_pass));
            self.head = self.open.take();
        } else if open.continues(line, raw, self.line) {
            open.snapshot.bytes.end = self.end;
            return true;
        } else {
            if open.is_interrupted(line) {
                log.note_interruption();
            }
            self.close(log);
        }
        false
    }

    fn names_pass(&mut self, line: &[u8], log: &mut Log) -> bool {
        // A back end's opcode can stand alone on its line, as a pass's name does.
        let is_opcode = |name: &str| self.backend.is_open() && !name.contains("nir");
        if let Some(name) = pass_name(line).filter(|name| !is_opcode(name)) {
            log.add_pass(name, false);
        } else if let Some(name) = line.strip_prefix(b"skipping ").and_then(pass_name) {
            log.add_pass(name, true);
        } else if let Some(name) = line.strip_suffix(b" (finished)").and_then(identifier) {
            log.resume_pass(name);
        } else if let Some(at) = memchr::memmem::find(line, b"NIR validation failed")
            && !has_bare_returns(line)
        {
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
            has_gap: false,
            last_declaration: None,
        };
        if stage.is_none() && (!open.continues(line, raw, self.line) || open.part == Part::Header) {
            return false;
        }
        open.snapshot.failed_validation = std::mem::take(&mut self.failed_validation);
        self.backend.finish(log);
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

    /// Tells whether the excerpt in hand has taken a line.
    fn continues_excerpt(&mut self, line: &[u8], log: &mut Log) -> bool {
        let place = self.snapshot();
        let Some(excerpt) = &mut self.excerpt else { return false };
        let quoted = String::from_utf8_lossy(line);
        let line = quote::unquoted(&quoted);
        if line.is_empty() {
            return true;
        }
        // Declarations that no code has come before start a dump, and a pass's name the next step.
        let starts_dump =
            line.contains(STAGE_MARK) || !excerpt.has_code && line.contains("decl_var ");
        let starts_another = starts_dump || pass_in_heading(line).is_some();
        match if starts_another { Sequel::Ends } else { excerpt.take(&quoted, &place) } {
            Sequel::Continues => {}
            Sequel::SplitsOff(earlier) => self.add_excerpt(*earlier, log),
            Sequel::Ends => {
                self.close(log);
                return false;
            }
        }
        true
    }

    /// Takes a line that is in no snapshot and names no pass.
    fn take_other(&mut self, raw: &[u8], log: &mut Log) {
        let text = String::from_utf8_lossy(self.prefix.strip(raw));
        if text.starts_with("```") {
            return self.backend.take_blank();
        }
        let heading = self.heading.take();
        if let Some(name) = pass_in_heading(&text) {
            self.heading = Some(Heading::Mentioned(name.into()));
        } else if !self.backend.is_listing() {
            let prefix = Prefix::of_excerpt(&String::from_utf8_lossy(raw.trim_ascii()));
            let line = quote::unquoted(&text);
            // A comment opens no excerpt, since the next may hold code with `//` as its prefix.
            let is_comment = line.starts_with('/') && !quote::is_ellipsis(line);
            if prefix.is_some() || !is_comment && quote::kind(line).is_some() {
                self.prefix = prefix.unwrap_or(self.prefix.clone());
                let place = Snapshot { bytes: self.start..self.start, ..self.snapshot() };
                self.excerpt =
                    Some(Excerpt::new(place, heading.is_some() || self.failed_validation));
                self.heading = heading;
                if self.continues_excerpt(self.prefix.strip(raw), log) {
                    return;
                }
            } else if quote::looks_like_nir(&text) {
                log.note_unread(self.line..=self.line, Flaw::Informal);
            } else if is_comment {
                self.heading = heading;
            }
        }
        self.backend.take(&text, self.snapshot(), log);
    }

    fn add_excerpt(&mut self, mut excerpt: Excerpt, log: &mut Log) {
        let lines = excerpt.snapshot.line..=excerpt.last_line;
        let (head, heading) = (self.head.take(), self.heading.take());
        let has_declarations = head.is_some();
        if let Some(head) = head.filter(|head| !head.is_headless()) {
            log.add_snapshot(excerpt.snapshot, head.identity, head.stands_apart);
        } else if excerpt.has_code && excerpt.is_patch() {
            log.note_unread(lines, Flaw::Patch);
        } else if excerpt.has_code {
            if let Some(Heading::Mentioned(name)) = heading.filter(|_| !log.is_log_of_passes()) {
                log.add_pass(&name, false);
            }
            excerpt.snapshot.failed_validation |= std::mem::take(&mut self.failed_validation);
            log.add_excerpt(excerpt.snapshot, excerpt.last_line, excerpt.is_under_pass);
        } else if has_declarations {
            log.note_unread(lines, Flaw::NoCode);
        } else if excerpt.looks_like_nir {
            log.note_unread(lines, Flaw::Informal);
        }
    }

    /// Ends the snapshot or the excerpt in hand.
    fn close(&mut self, log: &mut Log) {
        if let Some(excerpt) = self.excerpt.take() {
            self.add_excerpt(excerpt, log);
        }
        let Some(open) = self.open.take() else { return };
        self.heading = None;
        if open.has_code || !open.is_headless() {
            log.add_snapshot(open.snapshot, open.identity, open.stands_apart);
        } else if let Some(last) = open.last_declaration {
            log.note_unread(open.snapshot.line..=last, Flaw::NoCode);
        }
    }
}

/// What a line of nirscope's own says. The program may have left a line unfinished before it.
fn own_note(line: &[u8]) -> Option<&str> {
    let mut marks = memchr::memchr_iter(b'#', line);
    let note = marks.find_map(|start| line[start..].strip_prefix(StepNote::MARK.as_bytes()))?;
    str::from_utf8(note).ok()
}

/// Whether a carriage return, with no line feed after it, follows something of NIR's.
fn has_bare_returns(line: &[u8]) -> bool {
    let Some(last) = memchr::memrchr(b'\r', line) else { return false };
    let mut earlier = line[..last].split(|&byte| byte == b'\r').map(String::from_utf8_lossy);
    earlier.any(|line| {
        line.contains(STAGE_MARK) || line.contains("impl ") || quote::looks_like_nir(&line)
    })
}
