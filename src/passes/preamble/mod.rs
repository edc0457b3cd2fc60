use crate::ir::{FunctionId, InstrId};

/// A value that could move to the preamble, with the numbers that decided whether it did.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Candidate {
    pub function: FunctionId,
    pub instr: InstrId,
    /// The work that moving it saves each invocation.
    pub worth: f32,
    /// The work that loading it back adds.
    pub rewrite_cost: f32,
    /// In the cost model's units of storage.
    pub size: u32,
    /// Where it is stored, if it moved.
    pub slot: Option<u32>,
}
