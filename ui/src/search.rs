//! Finds a text in the code and the declarations of a shader's snapshots and texts, without parsing them.

use crate::files::LogFile;
use crate::text;
use nirscope_core::log::{LoggedShader, Snapshot};
use nirscope_core::print::{Query, squeezed};

/// The first line of a shader that holds a text.
#[derive(Clone)]
pub struct Hit {
    pub step: usize,
    /// Its number in the input.
    pub line: u32,
    pub text: String,
}

pub fn first_hit(file: &LogFile, shader: &LoggedShader, query: &Query) -> Option<Hit> {
    let hit_in = |step: usize, snapshot: &Snapshot, has_header: bool| {
        let bytes = file.raw(snapshot).ok().filter(|bytes| query.may_be_in(bytes))?;
        let text = text::decode(&bytes);
        let mut header_lines = 0;
        if has_header {
            let ends_header = |line: &str| line.contains("decl_") || line.contains("impl ");
            header_lines = text.lines().position(ends_header).unwrap_or(0);
        }
        let mut lines = (snapshot.line..).zip(text.lines()).skip(header_lines);
        let (line, text) = lines.find(|(_, line)| query.matches_raw(line))?;
        Some(Hit { step, line, text: squeezed(text) })
    };
    let in_nir = shader.snapshots().find_map(|(step, snapshot)| hit_in(step, snapshot, true));
    in_nir.or_else(|| shader.texts().find_map(|(step, text)| hit_in(step, &text.place, false)))
}
