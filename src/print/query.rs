//! A text to look for in code. Case and padding are ignored.

use super::{Line, Printer};
use crate::ir::SourceLine;

#[doc(hidden)]
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub struct Query(String);

impl Query {
    pub fn new(text: &str) -> Self {
        Self(squeezed(text).to_ascii_lowercase())
    }

    /// The text in lower case, with one space between words.
    pub fn text(&self) -> &str {
        &self.0
    }

    /// Whether a line holds the text, or comes from the source line that the text names.
    pub fn matches(&self, printer: &Printer, line: Line) -> bool {
        printer.source_line(line).is_some_and(|source| self.names(source))
            || self.is_in(&printer.line(line))
    }

    /// A quick test of a whole dump, which is false if that lacks even one word of the text.
    pub fn may_be_in(&self, dump: &[u8]) -> bool {
        let longest_word = self.0.split(' ').max_by_key(|word| word.len()).unwrap_or_default();
        memchr::memmem::find(&dump.to_ascii_lowercase(), longest_word.as_bytes()).is_some()
    }

    /// The same as `matches`, for a line of a dump.
    pub fn matches_raw(&self, line: &str) -> bool {
        let comment =
            line.split_once("// ").and_then(|(_, comment)| SourceLine::parse(comment.trim_end()));
        match comment {
            Some(source) => {
                self.names(&source) || source.file.to_ascii_lowercase().contains(&self.0)
            }
            None => self.is_in(line),
        }
    }

    fn is_in(&self, line: &str) -> bool {
        squeezed(line).to_ascii_lowercase().contains(&self.0)
    }

    /// `blur.comp:8` and `:8` both name line 8 of `shaders/blur.comp`.
    fn names(&self, source: &SourceLine) -> bool {
        let Some((file, line)) = self.0.rsplit_once(':') else { return false };
        line.parse() == Ok(source.line) && source.file.to_ascii_lowercase().ends_with(file)
    }
}

/// A line without its padding.
#[doc(hidden)]
pub fn squeezed(text: &str) -> String {
    let mut squeezed = String::with_capacity(text.len());
    for word in text.split_whitespace() {
        if !squeezed.is_empty() {
            squeezed.push(' ');
        }
        squeezed.push_str(word);
    }
    squeezed
}
