//! Finds a log's snapshots and pass names in one streaming pass, without parsing any code.

mod backend;
mod dump;
mod excerpt;
mod names;
mod plain_code;
mod skim;

pub use skim::{SkimmedDump, Skimmer};

use crate::MAX_LINE;
use crate::declaration::{STAGE_MARK, stage};
use crate::prefix::{Prefix, is_styled, unstyled};
use crate::quote;
use backend::Backend;
use dump::{OpenDump, Section};
use excerpt::{Continuation, OpenExcerpt};
use memchr::{memchr, memchr_iter};
use names::{failed_validation, identifier, is_heading, pass_in_heading, pass_name};
use nirscope_core::ir::Stage;
use nirscope_core::log::{Flaw, Log, Snapshot, StepNote};
use plain_code::{is_plain_code, leading_plain_code};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;
use std::mem::take;
use std::sync::Arc;

/// Takes a log in pieces of any size.
#[derive(Clone, Default)]
pub struct Scanner {
    unfinished: UnfinishedLine,
    /// Where the current line starts and ends, and its number.
    start: u64,
    end: u64,
    line: u32,
    prefix: Prefix,
    dump: Option<OpenDump>,
    /// The last line, if it was not understood: it may name the pass of a snapshot that follows.
    previous: Vec<u8>,
    /// Mesa's validator has complained, so the next snapshot is the one that it rejected.
    failed_validation: bool,
    excerpt: Option<OpenExcerpt>,
    /// The header and the declarations above that excerpt, if it has any.
    excerpt_head: Option<OpenDump>,
    /// The pass that the last line of text named.
    heading: Option<Heading>,
    backend: Backend,
    /// The lines that have named a pass. Most lines between dumps are one of these again.
    pass_lines: FxHashMap<Box<[u8]>, Arc<String>>,
}

/// A line whose end lies in a piece that has not come yet.
#[derive(Clone, Default)]
struct UnfinishedLine {
    /// At most `MAX_LINE` of its bytes.
    start: Vec<u8>,
    length: u64,
}

#[derive(Clone)]
enum Heading {
    /// The pass is named as Mesa prints it, so the index has it already.
    Logged,
    /// The pass is named in a person's words, which count only if an excerpt follows.
    Mentioned(SmolStr),
}

impl Scanner {
    /// A scanner for a file whose bytes lie at an offset, behind those of others.
    #[doc(hidden)]
    pub fn at(offset: u64) -> Self {
        Self { start: offset, end: offset, ..Self::default() }
    }

    pub fn feed(&mut self, mut bytes: &[u8], log: &mut Log) {
        if self.unfinished.length > 0
            && let Some(newline) = memchr(b'\n', bytes)
        {
            self.hold(&bytes[..=newline]);
            self.take_unfinished(log);
            bytes = &bytes[newline + 1..];
        }
        let is_styled = is_styled(bytes);
        while let Some(newline) = memchr(b'\n', bytes) {
            let line = &bytes[..newline];
            bytes = &bytes[newline + 1..];
            self.advance(newline as u64 + 1, 1);
            if is_styled {
                self.take_line(&unstyled(line), log);
            } else {
                self.take_line(line, log);
                bytes = self.skip_plain_code(bytes);
            }
        }
        self.hold(bytes);
    }

    /// Gives the same index as `feed`, but does not look at the dumps that were skimmed in the piece.
    #[doc(hidden)]
    pub fn feed_skimmed(&mut self, piece: &[u8], dumps: Vec<SkimmedDump>, log: &mut Log) {
        let mut position = 0;
        for SkimmedDump { start, length, line_count, dump } in dumps {
            self.feed(&piece[position..start], log);
            position = start;
            if self.expects_plain_dump() {
                let line = self.line.saturating_add(1);
                self.advance(length as u64, line_count);
                self.backend.finish(log);
                self.dump =
                    Some(OpenDump { snapshot: Snapshot { line, ..self.current_line() }, ..dump });
                position += length;
            }
        }
        self.feed(&piece[position..], log);
    }

    /// Whether nothing that has come before bears on a dump that starts in the next line.
    fn expects_plain_dump(&self) -> bool {
        self.dump.is_none()
            && self.excerpt.is_none()
            && self.previous.is_empty()
            && self.prefix.is_empty()
            && !self.failed_validation
    }

    /// Passes over bytes that a container has accounted for, and returns their place.
    #[doc(hidden)]
    pub fn skip(&mut self, bytes: &[u8]) -> Snapshot {
        let line = self.line.saturating_add(1);
        self.advance(bytes.len() as u64, memchr_iter(b'\n', bytes).count());
        Snapshot { line, ..self.current_line() }
    }

    /// How many bytes have come since the last newline.
    pub fn unfinished_line(&self) -> u64 {
        self.unfinished.length
    }

    /// Ends the scan, and returns the number of the last line.
    pub fn finish(mut self, log: &mut Log) -> u32 {
        self.take_unfinished(log);
        self.close(log);
        self.backend.finish(log);
        log.finish();
        self.line
    }

    fn hold(&mut self, bytes: &[u8]) {
        let room = MAX_LINE.saturating_sub(self.unfinished.start.len());
        self.unfinished.start.extend(&bytes[..bytes.len().min(room)]);
        self.unfinished.length += bytes.len() as u64;
    }

    fn take_unfinished(&mut self, log: &mut Log) {
        let line = take(&mut self.unfinished);
        self.advance(line.length, 1);
        let text = line.start.strip_suffix(b"\n").unwrap_or(&line.start);
        self.take_line(&unstyled(text), log);
    }

    fn advance(&mut self, bytes: u64, lines: usize) {
        self.start = self.end;
        self.end += bytes;
        self.line = self.line.saturating_add(lines as u32);
    }

    fn current_line(&self) -> Snapshot {
        Snapshot { bytes: self.start..self.end, line: self.line, failed_validation: false }
    }

    /// Adds to the open dump the lines of plain code that come next, and returns what follows them.
    fn skip_plain_code<'a>(&mut self, bytes: &'a [u8]) -> &'a [u8] {
        if self.body_indent() != Some(0) {
            return bytes;
        }
        let code = leading_plain_code(bytes);
        if code.count > 0 {
            self.advance(code.bytes as u64, code.count);
            self.extend_dump();
        }
        &bytes[code.bytes..]
    }

    /// How far the `impl` is indented, while the scan is in code whose lines have no prefix.
    fn body_indent(&self) -> Option<usize> {
        if self.prefix.is_empty() { self.dump.as_ref()?.body_indent() } else { None }
    }

    fn extend_dump(&mut self) {
        if let Some(dump) = &mut self.dump {
            dump.snapshot.bytes.end = self.end;
        }
    }

    fn take_line(&mut self, raw: &[u8], log: &mut Log) {
        if self.body_indent().is_some_and(|indent| is_plain_code(raw, indent)) {
            self.extend_dump();
            return;
        }
        let line = self.prefix.strip(raw);
        if line.is_empty() {
            self.backend.take_blank();
        } else if self.continues_dump(line, raw, log) {
            self.extend_dump();
        } else if self.continues_excerpt(line, log) {
            raw.clone_into(&mut self.previous);
        } else if self.take_structure(line, raw, log) {
            self.backend.finish(log);
            self.previous.clear();
        } else {
            self.take_other(raw, log);
            raw.clone_into(&mut self.previous);
        }
    }

    /// Offers a line to the open dump, which is closed if it does not take it.
    fn continues_dump(&mut self, line: &[u8], raw: &[u8], log: &mut Log) -> bool {
        let Some(dump) = &mut self.dump else { return false };
        if dump.turns_into_excerpt(line) {
            let is_under_pass = self.heading.is_some() || dump.snapshot.failed_validation;
            self.excerpt = Some(OpenExcerpt::new(dump.snapshot.clone(), is_under_pass));
            self.excerpt_head = self.dump.take();
            return false;
        }
        if dump.take_line(line, raw, self.line) {
            return true;
        }
        if dump.is_interrupted_by(line) {
            log.note_interruption();
        }
        self.close(log);
        false
    }

    /// Takes a line that names a pass, is one of nirscope's notes, or opens a dump.
    fn take_structure(&mut self, line: &[u8], raw: &[u8], log: &mut Log) -> bool {
        if self.take_pass_name(line, log) {
            self.heading = Some(Heading::Logged);
        } else if let Some(note) = nirscope_note(line) {
            match StepNote::parse(note) {
                Some(note) => log.add_note(note),
                None => log.circumstances.learn(note),
            }
        } else if has_bare_returns(line) {
            log.note_unread(self.line..=self.line, Flaw::CarriageReturns);
        } else {
            return self.open_dump(raw, log);
        }
        true
    }

    fn take_pass_name(&mut self, line: &[u8], log: &mut Log) -> bool {
        // A back end's opcode can stand alone on its line, as a pass's name does.
        let is_opcode = |name: &str| self.backend.is_open() && !name.contains("nir");
        if let Some(pass) = self.pass_lines.get(line).filter(|name| !is_opcode(name)) {
            log.add_interned_pass(pass.clone(), false);
        } else if let Some(name) = pass_name(line).filter(|name| !is_opcode(name)) {
            let pass = log.interned(name);
            self.pass_lines.insert(line.into(), pass.clone());
            log.add_interned_pass(pass, false);
        } else if let Some(name) = line.strip_prefix(b"skipping ").and_then(pass_name) {
            log.add_pass(name, true);
        } else if let Some(name) = line.strip_suffix(b" (finished)").and_then(identifier) {
            log.resume_pass(name);
        } else if let Some(failure) = failed_validation(line)
            && !has_bare_returns(line)
        {
            if let Some(name) = failure.pass {
                log.resume_pass(name);
            }
            self.failed_validation = true;
        } else {
            return false;
        }
        true
    }

    /// Starts a dump at a header's first line, at a declaration or at an `impl`.
    fn open_dump(&mut self, raw: &[u8], log: &mut Log) -> bool {
        let Some(prefix) = Prefix::of(raw.trim_ascii()) else { return false };
        let line = prefix.strip(raw);
        let stage = str::from_utf8(line).ok().and_then(stage);
        let stands_apart = !self.previous.is_empty();
        let mut dump =
            OpenDump::new(self.current_line(), stage.unwrap_or(Stage::Unknown), stands_apart);
        if stage.is_none()
            && (!dump.take_line(line, raw, self.line) || dump.section == Section::Header)
        {
            return false;
        }
        dump.snapshot.failed_validation = take(&mut self.failed_validation);
        self.backend.finish(log);
        if stands_apart {
            let previous = prefix.strip(&self.previous);
            if let Some(name) = identifier(previous) {
                log.add_pass(name, false);
            } else if is_heading(previous) && !dump.snapshot.failed_validation {
                log.note_heading();
            }
        }
        self.dump = Some(dump);
        self.prefix = prefix;
        true
    }

    /// Offers a line to the open excerpt, which is closed if it does not take it.
    fn continues_excerpt(&mut self, line: &[u8], log: &mut Log) -> bool {
        let place = self.current_line();
        let Some(excerpt) = &mut self.excerpt else { return false };
        let quoted = String::from_utf8_lossy(line);
        let line = quote::unquoted(&quoted);
        if line.is_empty() {
            return true;
        }
        // Declarations that no code has come before start a dump, and a pass's name the next step.
        let starts_dump =
            line.contains(STAGE_MARK) || !excerpt.has_code && line.contains("decl_var ");
        let continuation = if starts_dump || pass_in_heading(line).is_some() {
            Continuation::Ends
        } else {
            excerpt.take_line(&quoted, &place)
        };
        match continuation {
            Continuation::Continues => {}
            Continuation::SplitsOff(earlier) => self.add_excerpt(*earlier, log),
            Continuation::Ends => {
                self.close(log);
                return false;
            }
        }
        true
    }

    /// Takes a line that is in no snapshot and names no pass. It may open an excerpt, or be a back end's.
    fn take_other(&mut self, raw: &[u8], log: &mut Log) {
        let text = String::from_utf8_lossy(self.prefix.strip(raw));
        if text.starts_with("```") {
            self.backend.take_blank();
            return;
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
                if let Some(prefix) = prefix {
                    self.prefix = prefix;
                }
                let start = Snapshot { bytes: self.start..self.start, ..self.current_line() };
                let is_under_pass = heading.is_some() || self.failed_validation;
                self.excerpt = Some(OpenExcerpt::new(start, is_under_pass));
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
        self.backend.take_line(&text, self.current_line(), log);
    }

    fn add_excerpt(&mut self, mut excerpt: OpenExcerpt, log: &mut Log) {
        let lines = excerpt.snapshot.line..=excerpt.last_line;
        let head = self.excerpt_head.take();
        let heading = self.heading.take();
        let has_declarations = head.is_some();
        if let Some(head) = head.filter(|head| !head.is_headless()) {
            log.add_snapshot(excerpt.snapshot, head.identity, head.stands_apart);
        } else if excerpt.has_code && excerpt.is_patch() {
            log.note_unread(lines, Flaw::Patch);
        } else if excerpt.has_code {
            if let Some(Heading::Mentioned(name)) = heading
                && !log.is_log_of_passes()
            {
                log.add_pass(&name, false);
            }
            excerpt.snapshot.failed_validation |= take(&mut self.failed_validation);
            log.add_excerpt(excerpt.snapshot, excerpt.last_line, excerpt.is_under_pass);
        } else if has_declarations {
            log.note_unread(lines, Flaw::NoCode);
        } else if excerpt.looks_like_nir {
            log.note_unread(lines, Flaw::Informal);
        }
    }

    /// Ends the open dump or excerpt.
    fn close(&mut self, log: &mut Log) {
        if let Some(excerpt) = self.excerpt.take() {
            self.add_excerpt(excerpt, log);
        }
        let Some(dump) = self.dump.take() else { return };
        self.heading = None;
        if dump.has_code || !dump.is_headless() {
            log.add_snapshot(dump.snapshot, dump.identity, dump.stands_apart);
        } else if let Some(last) = dump.last_declaration {
            log.note_unread(dump.snapshot.line..=last, Flaw::NoCode);
        }
    }
}

/// What a note of nirscope's says. The program may have left a line unfinished before it.
fn nirscope_note(line: &[u8]) -> Option<&str> {
    let mut marks = memchr_iter(b'#', line);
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
