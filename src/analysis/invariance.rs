//! Which values are the same in every iteration of a loop.

use super::purity::{Obstacle, obstacle};
use crate::ir::{Extent, Function, InstrId, Shader};
use rustc_hash::FxHashMap;

/// Why a value can differ from one iteration to the next.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Variation {
    /// The instruction in the loop that the variation starts at, which may be the value itself.
    pub root: InstrId,
    /// Why the root may not be reordered, or `None` if it is a phi.
    pub obstacle: Option<Obstacle>,
}

impl Variation {
    /// The rest of a sentence that starts with the root's name.
    pub fn clause(self) -> String {
        match self.obstacle {
            Some(obstacle) => obstacle.clause(),
            None => "takes its value from the path that each round came by".into(),
        }
    }
}

/// The variation of each instruction in the loop, which is `None` for an invariant one.
pub(crate) fn variations(
    shader: &Shader,
    function: &Function,
    extent: Extent,
) -> FxHashMap<InstrId, Option<Variation>> {
    let mut table = FxHashMap::default();
    // Only phis read values from further down, so one sweep is enough.
    for id in function.instrs_among(extent.inside()).filter(|&id| !function[id].is_head()) {
        let obstacle = obstacle(shader, function, id);
        let variation = if function[id].is_phi() || obstacle.is_some() {
            Some(Variation { root: id, obstacle })
        } else {
            function[id].operands().find_map(|value| table.get(&value).copied().flatten())
        };
        table.insert(id, variation);
    }
    table
}
