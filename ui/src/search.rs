//! Finds a text in the code and the declarations of a shader's snapshots and texts, without parsing them.

use crate::files::LogFile;
use crate::text;
use memchr::memmem;
use nirscope_core::log::LoggedShader;
use nirscope_core::print::{Query, squeezed};

/// The first line of a shader that holds a text.
#[derive(Clone)]
pub struct Hit {
    pub step: usize,
    /// Its number in the input.
    pub line: u32,
    pub text: String,
}

pub fn first_hit(input: &LogFile, shader: &LoggedShader, query: &Query) -> Option<Hit> {
    // Most snapshots lack even one word of the query, which is quick to see.
    let word = query.text().split(' ').max_by_key(|word| word.len())?;
    let finder = memmem::Finder::new(word);
    let texts = shader.texts().map(|(step, text)| (step, &text.place));
    let first_text = shader.texts().next().map_or(usize::MAX, |(step, _)| step);
    shader.snapshots().chain(texts).find_map(|(step, snapshot)| {
        let bytes = input.raw(snapshot).ok()?;
        finder.find(&bytes.to_ascii_lowercase())?;
        let text = text::decode(&bytes);
        let is_header = |line: &str| !line.contains("decl_") && !line.contains("impl ");
        let start =
            text.lines().position(|line| step >= first_text || !is_header(line)).unwrap_or(0);
        let mut lines = (snapshot.line..).zip(text.lines()).skip(start);
        let (line, text) = lines.find(|(_, line)| query.matches_raw(line))?;
        Some(Hit { step, line, text: squeezed(text) })
    })
}
