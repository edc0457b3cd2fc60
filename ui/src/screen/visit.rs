//! Where in a shader the debugger is to open.

use nirscope_core::print::Query;

#[derive(Clone, PartialEq, Debug)]
pub enum Visit {
    /// Where it was left, or else where something went wrong, or else at the start.
    Usual,
    Step(usize),
    /// The first line of a step that holds a text.
    Text(usize, Query),
    /// The first step that changes the results.
    Finding,
    /// Both runs, at the step where they part.
    Parting,
}
