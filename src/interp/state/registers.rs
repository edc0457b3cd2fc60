//! The register file: one scalar for each component of each value, in each lane.

use crate::interp::decode::Register;
use crate::interp::values::Scalar;
use crate::ir::Id;
use std::ops::{Index, IndexMut};

/// One invocation of one trial. The lanes of a trial are neighbours.
pub(crate) type Lane = u16;

#[derive(Default)]
pub(crate) struct Registers {
    scalars: Vec<Scalar>,
    pub lanes: usize,
}

impl Registers {
    pub fn new(registers: usize, lanes: usize) -> Self {
        Self { scalars: vec![Scalar::ZERO; registers * lanes], lanes }
    }

    pub fn fill(&mut self, register: Register, scalar: Scalar) {
        self.scalars[register.index() * self.lanes..][..self.lanes].fill(scalar);
    }
}

impl Index<(Register, Lane)> for Registers {
    type Output = Scalar;

    #[inline]
    fn index(&self, (register, lane): (Register, Lane)) -> &Scalar {
        &self.scalars[register.index() * self.lanes + usize::from(lane)]
    }
}

impl IndexMut<(Register, Lane)> for Registers {
    #[inline]
    fn index_mut(&mut self, (register, lane): (Register, Lane)) -> &mut Scalar {
        &mut self.scalars[register.index() * self.lanes + usize::from(lane)]
    }
}
