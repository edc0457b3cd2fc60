//! Finds where an excerpt ends, which no brace says.

use crate::quote::{self, LineKind};
use nirscope_core::log::Snapshot;
use rustc_hash::FxHashMap;

/// An excerpt whose end the scan has not reached yet.
#[derive(Clone)]
pub struct OpenExcerpt {
    pub snapshot: Snapshot,
    pub last_line: u32,
    /// Without code, it is only lines that could belong to an excerpt.
    pub has_code: bool,
    pub looks_like_nir: bool,
    pub is_under_pass: bool,
    /// The last line is an instruction that goes on in the next.
    is_wrapped: bool,
    /// Whether some line starts with `-`, and some with `+`.
    has_removed_line: bool,
    has_added_line: bool,
    /// The byte at which each value and each block is defined.
    defined: FxHashMap<Name, u64>,
    /// The last blank line, at which a second excerpt may turn out to have started.
    last_blank: Option<Break>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Name {
    Value(u32),
    Block(u32),
}

/// A place between two lines at which an excerpt can be split.
#[derive(Clone)]
struct Break {
    /// The last byte and line before the break, and the line after it.
    end: u64,
    last_line: u32,
    next: Snapshot,
}

/// What a line is to the excerpt above it.
pub enum Continuation {
    Continues,
    /// The line defines something anew, so this earlier part was an excerpt of its own.
    SplitsOff(Box<OpenExcerpt>),
    Ends,
}

impl OpenExcerpt {
    /// Takes the lines that lead up to it, if any, and else an empty range at its first line.
    pub fn new(snapshot: Snapshot, is_under_pass: bool) -> Self {
        Self {
            last_line: snapshot.line,
            snapshot,
            has_code: false,
            looks_like_nir: false,
            is_under_pass,
            is_wrapped: false,
            has_removed_line: false,
            has_added_line: false,
            defined: FxHashMap::default(),
            last_blank: None,
        }
    }

    pub fn is_patch(&self) -> bool {
        self.has_removed_line && self.has_added_line
    }

    /// Takes a line, and the place where that lies.
    pub fn take_line(&mut self, quoted: &str, place: &Snapshot) -> Continuation {
        let line = quote::unquoted(quoted);
        let follows_blank = place.bytes.start != self.snapshot.bytes.end;
        let kind = quote::kind(line);
        // A sentence about a value ends in punctuation, or starts a paragraph.
        let is_informal = self.has_code
            && quote::mentions_value(line)
            && line.starts_with(char::is_lowercase)
            && !line.ends_with(['.', ':', ','])
            && line.split(' ').count() <= 6;
        if kind.is_none() && (follows_blank || !self.is_wrapped && !is_informal) {
            return Continuation::Ends;
        }
        self.has_removed_line |= quoted.starts_with('-');
        self.has_added_line |= quoted.starts_with('+');
        let here =
            Break { end: self.snapshot.bytes.end, last_line: self.last_line, next: place.clone() };
        if follows_blank {
            self.last_blank = Some(here.clone());
        }
        let name = quote::definition(line).map(Name::Value).or(quote::label(line).map(Name::Block));
        let mut continuation = Continuation::Continues;
        if let Some(name) = name
            && !self.is_patch()
        {
            if let Some(&first) = self.defined.get(&name) {
                let blank = self.last_blank.take().filter(|blank| first < blank.end);
                let earlier = self.split_at(blank.unwrap_or(here));
                continuation = Continuation::SplitsOff(Box::new(earlier));
            }
            self.defined.insert(name, place.bytes.start);
        }
        self.is_wrapped =
            quote::is_wrapped(line) || self.is_wrapped && kind.is_none() && !line.contains(')');
        self.has_code |= kind == Some(LineKind::Code);
        self.looks_like_nir = self.looks_like_nir || quote::looks_like_nir(line);
        self.snapshot.bytes.end = place.bytes.end;
        self.last_line = place.line;
        continuation
    }

    /// Goes on from a break, and returns what came before it.
    fn split_at(&mut self, Break { end, last_line, next }: Break) -> Self {
        let bytes = self.snapshot.bytes.start..end;
        let snapshot = Snapshot { bytes, ..std::mem::replace(&mut self.snapshot, next) };
        let is_under_pass = std::mem::take(&mut self.is_under_pass);
        self.defined.retain(|_, byte| *byte >= end);
        Self {
            last_line,
            has_code: self.has_code,
            looks_like_nir: self.looks_like_nir,
            ..Self::new(snapshot, is_under_pass)
        }
    }
}
