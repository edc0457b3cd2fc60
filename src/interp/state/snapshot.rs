//! What one snapshot keeps from batch to batch.

use super::paths::Paths;
use super::registers::Registers;
use super::storage::Storage;
use crate::interp::decode::{OperationId, Program, RegisterSource};
use crate::interp::values::Scalar;
use crate::interp::world::ObjectId;
use crate::ir::Table;
use std::collections::BTreeSet;

/// What one snapshot keeps from batch to batch.
pub(crate) struct SnapshotState {
    pub registers: Registers,
    pub coverage: Table<OperationId, Coverage>,
    pub paths: Paths,
    pub storage: Storage,
    /// The objects that the snapshot has reached while the other had not.
    pub unpaired: BTreeSet<ObjectId>,
    /// How often the snapshot has read from the stage before it.
    pub read_varyings: usize,
    /// How many of those reads were of something that the stage before had not written.
    pub missed_varyings: usize,
}

impl SnapshotState {
    pub fn new(program: &Program) -> Self {
        Self {
            registers: Registers::default(),
            coverage: program.operations.side(Coverage::default()),
            paths: Paths::default(),
            storage: Storage::default(),
            unpaired: BTreeSet::new(),
            read_varyings: 0,
            missed_varyings: 0,
        }
    }

    /// Makes room for a batch, and empties the storage.
    pub fn prepare(&mut self, program: &Program, lanes: usize) {
        if self.registers.lanes < lanes {
            self.registers = Registers::new(program.registers.len(), lanes);
            for (register, definition) in program.registers.iter() {
                if let RegisterSource::Constant(bits) = definition.source {
                    self.registers.fill(register, Scalar::new(bits));
                }
            }
        }
        self.storage.clear(lanes);
    }
}

/// What all runs so far have shown of one operation.
#[derive(Clone, Copy, Default)]
pub(crate) struct Coverage {
    pub has_run: bool,
    /// For each component, a bit for having been false and one for having been true.
    pub directions: u32,
    /// The operation has reached something that the other snapshot does not.
    pub is_unpaired: bool,
    /// The operation is a texture instruction whose sources do not mean what the other snapshot's
    /// do.
    pub is_reshaped: bool,
}
