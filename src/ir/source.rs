//! Where in the shader's source an instruction comes from, as far as a dump says.

use super::{Function, InstrId, Table};
use smol_str::SmolStr;
use std::fmt;

#[doc(hidden)]
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct SourceLine {
    pub file: SmolStr,
    pub line: u32,
    /// The position is that of an earlier instruction. Mesa prints a position only where it
    /// changes, and prints nothing for an instruction that has none, so this can be wrong.
    pub is_inherited: bool,
}

impl SourceLine {
    /// Reads a comment such as `0x64c blur.comp:6:0`, which starts with an offset in the SPIR-V.
    pub fn parse(comment: &str) -> Option<Self> {
        let (_, position) = comment.strip_prefix("0x")?.split_once(' ')?;
        let position = position.rsplit_once(" nir:").map_or(position, |(position, _)| position);
        let (rest, _column) = position.rsplit_once(':')?;
        let (file, line) = rest.rsplit_once(':')?;
        Some(Self { file: file.into(), line: line.parse().ok()?, is_inherited: false })
    }

    /// The file without its folders.
    pub fn file_name(&self) -> &str {
        self.file.rsplit(['/', '\\']).next().unwrap_or_default()
    }
}

impl fmt::Display for SourceLine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.file_name(), self.line)
    }
}

impl Function {
    /// The source line of each instruction, or `None` if the dump has no positions. It goes by the
    /// order of the dump, so that a position outlives the instruction that it stood above.
    pub(crate) fn source_lines(&self) -> Option<Table<InstrId, Option<SourceLine>>> {
        let comment = |id: InstrId| self[id].notes.as_ref()?.source_position.as_ref();
        if self.arena().ids().all(|id| comment(id).is_none()) {
            return None;
        }
        let mut lines = self.arena().side(None);
        let dumped = self.arena().iter().filter(|(_, instr)| instr.line > 0 && !instr.is_head());
        let mut order = Vec::from_iter(dumped.map(|(id, _)| id));
        order.sort_by_key(|&id| self[id].line);
        // A run is an instruction with a position, and those without one that follow it.
        let mut runs = order.chunk_by(|_, &next| comment(next).is_none()).peekable();
        while let Some(run) = runs.next() {
            let Some(position) = comment(run[0]).and_then(|text| SourceLine::parse(text)) else {
                continue;
            };
            // Mesa repeats a position only after an instruction that has none, so the rest of this
            // run cannot then be taken to share the position.
            let is_repeated = runs.peek().is_some_and(|next| comment(next[0]) == comment(run[0]));
            if !is_repeated {
                for &id in &run[1..] {
                    lines[id] = Some(SourceLine { is_inherited: true, ..position.clone() });
                }
            }
            lines[run[0]] = Some(position);
        }
        Some(lines)
    }
}
