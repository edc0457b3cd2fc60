//! A map from the lines of one shader. Nearly all lines are instructions, which need no hashing.

use crate::ir::{FunctionId, InstrId, Shader, Table};
use crate::print::Line;
use rustc_hash::FxHashMap;

pub(super) struct LineMap<T> {
    instrs: Table<FunctionId, Table<InstrId, Option<T>>>,
    other_lines: FxHashMap<Line, T>,
}

impl<T: Copy> LineMap<T> {
    pub fn new(shader: &Shader) -> Self {
        let instrs = shader.functions.values().map(|function| function.arena().side(None));
        Self { instrs: instrs.collect(), other_lines: FxHashMap::default() }
    }

    pub fn insert(&mut self, line: Line, value: T) {
        match line.instr() {
            Some((function, id)) => self.instrs[function][id] = Some(value),
            None => _ = self.other_lines.insert(line, value),
        }
    }

    /// Gives nothing for a line that the shader lacks.
    pub fn get(&self, line: Line) -> Option<T> {
        match line.instr() {
            Some((function, id)) => *self.instrs.get(function)?.get(id)?,
            None => self.other_lines.get(&line).copied(),
        }
    }
}
