//! The varyings that one linked stage hands to the next.

use super::outcome::Outcome;
use crate::interp::values::Scalar;
use crate::interp::world::{Object, SlotVariant, World, vertex_of_index};
use crate::ir::{Slot, SlotKind, Stage};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct VaryingKey {
    pub trial: usize,
    /// Absent for a whole patch.
    pub vertex: Option<u32>,
    pub word: u64,
    pub variant: SlotVariant,
}

/// What the previous stage wrote.
#[derive(Default)]
pub(crate) struct Upstream {
    values: FxHashMap<VaryingKey, Scalar>,
}

impl Upstream {
    /// Takes out of the outcomes the varyings that only the next stage sees.
    pub fn take(outcomes: &mut [Outcome], world: &World, producer: Stage, consumer: Stage) -> Self {
        let mut values = FxHashMap::default();
        for (trial, outcome) in outcomes.iter_mut().enumerate() {
            outcome.outputs.retain(|sink, value| {
                let Object::Varying { stage, variant, slot, component, .. } =
                    world.info(sink.place).object
                else {
                    return true;
                };
                if stage != producer {
                    return true;
                }
                let vertex = match producer {
                    Stage::Geometry if sink.invocation > 0 => return false,
                    Stage::Geometry => sink.vertex,
                    Stage::TessCtrl | Stage::Mesh => {
                        vertex_of_index(world.places[sink.place].location.index)
                    }
                    _ => Some(sink.invocation.into()),
                };
                let word = u64::from(slot.number) * 4 + u64::from(component);
                values.insert(VaryingKey { trial, vertex, word, variant }, *value);
                slot.is_read_by_hardware(producer, consumer)
            });
        }
        Self { values }
    }

    pub fn get(&self, key: VaryingKey) -> Option<Scalar> {
        self.values.get(&key).copied()
    }
}

impl Slot {
    /// Whether something other than the next shader reads an output here.
    pub(crate) fn is_read_by_hardware(self, producer: Stage, consumer: Stage) -> bool {
        let name = self.stem();
        let starts = |stems: &[&str]| stems.iter().any(|stem| name.starts_with(stem));
        match (self.kind, producer, consumer) {
            (SlotKind::Result, ..) => true,
            (_, Stage::TessCtrl, _) => starts(&["TESS_LEVEL"]),
            (_, _, Stage::Fragment) => starts(&[
                "POS",
                "PSIZ",
                "CLIP",
                "CULL",
                "LAYER",
                "VIEWPORT",
                "EDGE",
                "PRIMITIVE_S",
                "PRIMITIVE_C",
                "PRIMITIVE_IN",
            ]),
            _ => false,
        }
    }
}
