//! Finds where an excerpt ends, which no brace says.

use crate::quote::{self, Kind};
use nirscope_core::log::Snapshot;
use rustc_hash::FxHashMap;

/// An excerpt that is being passed over.
#[derive(Clone)]
pub struct Excerpt {
    pub snapshot: Snapshot,
    pub last_line: u32,
    /// Until it has, it is only lines that could belong to one.
    pub has_code: bool,
    pub looks_like_nir: bool,
    pub is_under_pass: bool,
    is_wrapped: bool,
    /// Whether some line starts with `-`, and some with `+`.
    signs: [bool; 2],
    /// The byte at which each value and each block is defined.
    defined: FxHashMap<Name, u64>,
    /// The last blank line, at which a second excerpt may turn out to have started.
    pause: Option<Pause>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Name {
    Value(u32),
    Block(u32),
}

#[derive(Clone)]
struct Pause {
    /// The last byte and line before it, and the line after it.
    end: u64,
    last_line: u32,
    next: Snapshot,
}

/// What a line is to the excerpt above it.
pub enum Sequel {
    Continues,
    /// It defines something anew, so this earlier part was an excerpt of its own.
    SplitsOff(Box<Excerpt>),
    Ends,
}

impl Excerpt {
    /// Takes the lines that lead up to it, if any, and else an empty range at its first line.
    pub fn new(snapshot: Snapshot, is_under_pass: bool) -> Self {
        Self {
            last_line: snapshot.line,
            snapshot,
            has_code: false,
            looks_like_nir: false,
            is_under_pass,
            is_wrapped: false,
            signs: [false; 2],
            defined: FxHashMap::default(),
            pause: None,
        }
    }

    pub fn is_patch(&self) -> bool {
        self.signs == [true; 2]
    }

    /// Takes a line, and the place where that lies.
    pub fn take(&mut self, quoted: &str, place: &Snapshot) -> Sequel {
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
            return Sequel::Ends;
        }
        self.signs[0] |= quoted.starts_with('-');
        self.signs[1] |= quoted.starts_with('+');
        let pause =
            Pause { end: self.snapshot.bytes.end, last_line: self.last_line, next: place.clone() };
        if follows_blank {
            self.pause = Some(pause.clone());
        }
        let name = quote::definition(line).map(Name::Value).or(quote::label(line).map(Name::Block));
        let mut sequel = Sequel::Continues;
        if let Some(name) = name.filter(|_| !self.is_patch()) {
            if let Some(&first) = self.defined.get(&name) {
                let pause = self.pause.take().filter(|pause| first < pause.end).unwrap_or(pause);
                sequel = Sequel::SplitsOff(Box::new(self.split_at(pause)));
            }
            self.defined.insert(name, place.bytes.start);
        }
        self.is_wrapped =
            quote::is_wrapped(line) || self.is_wrapped && kind.is_none() && !line.contains(')');
        self.has_code |= kind == Some(Kind::Code);
        self.looks_like_nir = self.looks_like_nir || quote::looks_like_nir(line);
        (self.snapshot.bytes.end, self.last_line) = (place.bytes.end, place.line);
        sequel
    }

    /// Goes on from a pause, and returns what came before it.
    fn split_at(&mut self, Pause { end, last_line, next }: Pause) -> Self {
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
