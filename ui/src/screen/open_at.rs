//! Where in a shader the debugger is to open.

use nirscope_core::print::Query;

#[derive(Clone, PartialEq, Debug)]
pub enum OpenAt {
    /// Where the user left the shader, or else where something went wrong, or else at the start.
    Default,
    Step(usize),
    /// The first line of a step that holds a text.
    Text(usize, Query),
    /// The first step that changes the results.
    Finding,
    /// The first step at which two runs have different code, with the runs side by side.
    Divergence,
}
