//! The identity of an instruction within a shader.

use crate::ir::{FunctionId, InstrId};
use crate::print::Line;

/// An instruction of a shader.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, PartialOrd, Ord)]
pub struct Site {
    pub function: FunctionId,
    pub instr: InstrId,
}

impl Site {
    pub fn of(line: Line) -> Option<Self> {
        line.instr().map(|(function, instr)| Self { function, instr })
    }

    pub fn line(self) -> Line {
        Line::of_instr(self.function, self.instr)
    }
}
