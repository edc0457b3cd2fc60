//! The one limit on how much code passes may make, so that a tiny shader cannot exhaust memory.
//!
//! The limit is worked out from the shader itself, in which a new instruction has no input line.
//! It therefore holds for all functions together and for any sequence of passes. A new instruction
//! counts even after it is deleted, because it stays in its function's arena.

use super::{Outcome, Reason, Words};
use crate::ir::{Instr, Shader};

/// Passes may add this many instructions to any shader.
const BASE_ALLOWANCE: u64 = 40_000;

/// They may add this many more for each parsed instruction, so a large shader is lowered too.
const ALLOWANCE_PER_INSTR: u64 = 3;

/// No `repeat` starts another round once its pipeline has done the work of this many runs on a
/// shader at its growth limit. Callers may keep every run, and each run holds a shader.
const MAX_FULL_SIZE_RUNS: u64 = 64;

/// How large a shader is, in the units of [`instr_size`].
#[derive(Clone, Copy)]
pub(crate) struct ShaderSize {
    parsed: u64,
    added: u64,
}

impl ShaderSize {
    pub fn of(shader: &Shader) -> Self {
        let mut size = Self { parsed: 0, added: 0 };
        for instr in shader.functions.values().flat_map(|function| function.arena().values()) {
            if instr.line == 0 {
                size.added += instr_size(instr);
            } else {
                size.parsed += instr_size(instr);
            }
        }
        size
    }

    pub fn total(self) -> u64 {
        self.parsed + self.added
    }

    /// The largest total that passes may grow the shader to.
    pub fn limit(self) -> u64 {
        self.parsed + BASE_ALLOWANCE + ALLOWANCE_PER_INSTR * self.parsed
    }

    /// The most that the sizes of all results of a pipeline with a `repeat` may add up to.
    pub fn work_limit(self) -> u64 {
        MAX_FULL_SIZE_RUNS * self.limit()
    }

    /// How much passes may still add.
    pub fn room(self) -> u64 {
        self.limit().saturating_sub(self.total())
    }
}

/// How many instructions an instruction counts as. A phi counts once for each source, since it can
/// have any number of them and each can become a copy.
pub(super) fn instr_size(instr: &Instr) -> u64 {
    if instr.is_phi() { instr.srcs.len().max(1) as u64 } else { 1 }
}

/// The reason that every pass gives for a rewrite that would go past the limit.
#[derive(Clone, Copy, Debug)]
pub(super) struct TooLarge;

impl Reason for TooLarge {
    fn label(&self) -> (Outcome, &'static str) {
        (Outcome::Refused, "too-large")
    }

    fn explain(&self, w: &Words) -> String {
        let is_loop = w.instr(w.subject).is_loop();
        let subject = if is_loop { w.title(w.subject) } else { w.quote(w.subject) };
        format!(
            "{subject} stays here: rewriting it takes more code than nirscope will make. Passes \
             may add {BASE_ALLOWANCE} instructions to a shader in all, and {ALLOWANCE_PER_INSTR} \
             more for each that it started with."
        )
    }
}
