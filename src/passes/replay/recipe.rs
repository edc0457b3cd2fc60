//! How a pass is replayed. A log does not show a pass's options, so they are read off its result
//! or guessed, and each pass says what two results must share to count as the same.

use crate::diff::dataflow;
use crate::ir::{Function, InstrId, Node, Op, Shader};
use crate::passes::{Invocation, OptionSpec};
use rustc_hash::FxBuildHasher;
use std::hash::{BuildHasher, Hash};

#[derive(Debug)]
pub(in crate::passes) struct Recipe {
    /// The options to try, the likeliest first.
    pub guesses: fn(RecordedStep) -> Vec<Guess>,
    /// Summarises a result. Two results that show the same decisions have equal outlines.
    pub outline: fn(&Shader) -> Vec<u64>,
}

impl Recipe {
    /// The recipe of a pass that has no options to find, and gives the same code as Mesa's.
    pub const DEFAULT: Self =
        Self { guesses: |step| vec![step.defaults.into()], outline: dataflow };
}

/// A step that Mesa recorded.
pub(in crate::passes) struct RecordedStep<'a> {
    /// Our pass, with no option set.
    pub defaults: Invocation,
    /// What the log calls the pass.
    pub name: &'a str,
    pub before: &'a Shader,
    pub after: &'a Shader,
}

pub(in crate::passes) struct Guess {
    pub invocation: Invocation,
    /// The options that Mesa's result does not settle.
    pub assumed: Vec<&'static OptionSpec>,
}

impl From<Invocation> for Guess {
    fn from(invocation: Invocation) -> Self {
        Self { invocation, assumed: Vec::new() }
    }
}

/// A hash for each node of the layout. That of a block covers what `describe` says of its
/// instructions, and ignores their order.
pub(in crate::passes) fn hash_blocks<T: Hash>(
    shader: &Shader,
    describe: impl Fn(&Function, InstrId) -> Option<T>,
) -> Vec<u64> {
    let mut outline = Vec::new();
    for (_, function) in shader.bodies() {
        for node in &function.layout {
            outline.push(match *node {
                Node::Block(block) => {
                    let described =
                        function.instrs_in(block).filter_map(|id| describe(function, id));
                    described.map(|item| FxBuildHasher.hash_one(item)).fold(0, u64::wrapping_add)
                }
                _ => FxBuildHasher.hash_one(std::mem::discriminant(node)),
            });
        }
    }
    outline
}

/// Hashes the work that each block does, leaving out the copies, phis, constants and derefs that
/// restructuring leaves behind, since those depend on how it was done.
pub(in crate::passes) fn hash_work(shader: &Shader) -> Vec<u64> {
    hash_blocks(shader, |function, id| match function[id].op {
        Op::Const(_) | Op::Undef | Op::Phi(_) | Op::Deref(_) => None,
        Op::Alu(op, _) if op.is_copy() => None,
        _ => Some((function[id].opcode(), function[id].shape())),
    })
}
