//! Finds the whole dumps in a piece of a log, without knowing what came before the piece.
//!
//! That is half of the work of a scan, so one thread can skim the next piece while the scanner takes
//! this one. The scanner takes a skimmed dump only where it would have found the same by itself.

use super::dump::{OpenDump, Section};
use super::plain_code::{is_plain_code, leading_plain_code};
use crate::declaration::{STAGE_MARK, stage};
use crate::prefix::{is_styled, trim};
use memchr::memchr;
use memchr::memmem::Finder;
use nirscope_core::log::Snapshot;

#[doc(hidden)]
pub struct Skimmer {
    stage_mark: Finder<'static>,
    /// The last dump up to its first line of code, and that text. Few passes change a header or a
    /// declaration, so the next dump mostly starts with the same bytes.
    last_head: Option<(SkimmedDump, Vec<u8>)>,
}

/// A dump from its `shader:` line to the end of its first function.
#[doc(hidden)]
#[derive(Clone)]
pub struct SkimmedDump {
    /// Where it starts in its piece.
    pub(super) start: usize,
    pub(super) length: usize,
    pub(super) line_count: usize,
    /// All that the scanner would have learnt of it, except where it lies in the input.
    pub(super) dump: OpenDump,
}

impl Default for Skimmer {
    fn default() -> Self {
        Self { stage_mark: Finder::new(STAGE_MARK), last_head: None }
    }
}

impl Skimmer {
    /// The dumps that lie wholly within a piece and are just as Mesa prints them, in order.
    pub fn skim(&mut self, piece: &[u8]) -> Vec<SkimmedDump> {
        let mut dumps = Vec::new();
        let mut position = 0;
        while let Some(distance) = self.stage_mark.find(&piece[position..]) {
            let start = position + distance;
            position = start + STAGE_MARK.len();
            if piece[..start].ends_with(b"\n")
                && let Some(dump) = self.dump_at(&piece[start..])
            {
                position = start + dump.length;
                dumps.push(SkimmedDump { start, ..dump });
            }
        }
        dumps
    }

    fn dump_at(&mut self, text: &[u8]) -> Option<SkimmedDump> {
        let mut skimmed = self.head_at(text)?;
        while skimmed.dump.section != Section::AfterBody {
            if skimmed.dump.body_indent() != Some(0) {
                return None;
            }
            let code = leading_plain_code(&text[skimmed.length..]);
            skimmed.length += code.bytes;
            skimmed.line_count += code.count;
            skimmed.take_line(text)?;
        }
        Some(skimmed)
    }

    /// Reads a dump up to its first line of code.
    fn head_at(&mut self, text: &[u8]) -> Option<SkimmedDump> {
        if let Some((head, head_text)) = &self.last_head
            && text.starts_with(head_text)
        {
            return Some(head.clone());
        }
        let length = memchr(b'\n', text)? + 1;
        let stage = stage(str::from_utf8(trim(&text[..length])).ok()?)?;
        let nowhere = Snapshot { bytes: 0..0, line: 0, failed_validation: false };
        let dump = OpenDump::new(nowhere, stage, false);
        // Only the scanner knows the line numbers that a headless dump needs.
        if dump.is_headless() {
            return None;
        }
        let mut head = SkimmedDump { start: 0, length, line_count: 1, dump };
        while !head.dump.has_code {
            head.take_line(text)?;
        }
        self.last_head = Some((head.clone(), text[..head.length].to_vec()));
        Some(head)
    }
}

impl SkimmedDump {
    /// Takes the next line of the dump's text. Fails where the scanner would end the dump.
    fn take_line(&mut self, text: &[u8]) -> Option<()> {
        let rest = &text[self.length..];
        let raw = &rest[..memchr(b'\n', rest)?];
        self.length += raw.len() + 1;
        self.line_count += 1;
        if is_styled(raw) {
            return None;
        }
        let line = trim(raw);
        let belongs = line.is_empty()
            || self.dump.body_indent().is_some_and(|indent| is_plain_code(raw, indent))
            || !self.dump.turns_into_excerpt(line) && self.dump.take_line(line, raw, 0);
        belongs.then_some(())
    }
}
