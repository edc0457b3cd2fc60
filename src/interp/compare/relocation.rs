//! Tells from the code whether a step gives buffers or textures addresses that only its driver
//! knows.

use super::harness::Harness;
use crate::interp::decode::{Access, AccessTarget, Action, Program, RegisterSource};
use crate::interp::world::Memory;
use crate::ir::Mode;
use std::collections::BTreeSet;

#[derive(Clone, Copy)]
enum ResourceKind {
    Texture,
    Image,
    Buffer(Memory),
}

impl Harness {
    /// Whether the step lays out what was reached by derefs, or makes a binding table. The new
    /// addresses and indices can then coincide with old ones that mean something else.
    pub fn relocates_resources(&self) -> bool {
        let [before, after] = &self.last().programs[..] else { return false };
        let is_renumbered = |kind| {
            let [old, new] = [before, after].map(|program| indices(program, kind));
            old.len() == new.len() && old != new
        };
        let buffers = [Memory::Ubo, Memory::Ssbo].map(ResourceKind::Buffer);
        let [old, new] = [before, after].map(|program| count_buffer_accesses(program));
        new.by_deref < old.by_deref && new.by_offset > old.by_offset
            || [ResourceKind::Texture, ResourceKind::Image]
                .into_iter()
                .chain(buffers)
                .any(is_renumbered)
    }
}

#[derive(Default)]
struct AccessCounts {
    by_deref: usize,
    by_offset: usize,
}

fn count_buffer_accesses(program: &Program) -> AccessCounts {
    let mut counts = AccessCounts::default();
    for operation in program.operations.values() {
        let Action::Access(access) = &operation.action else { continue };
        match (&access.target, program.deref_mode(operation)) {
            (
                AccessTarget::Deref,
                Some(Mode::Ubo | Mode::Ssbo | Mode::Global | Mode::PushConst),
            ) => counts.by_deref += 1,
            (AccessTarget::Offset { .. }, _) => counts.by_offset += 1,
            _ => {}
        }
    }
    counts
}

/// The constant indices by which a program names resources of one kind.
fn indices(program: &Program, kind: ResourceKind) -> BTreeSet<u64> {
    let indices = program.operations.values().filter_map(|operation| {
        let source = match (&operation.action, kind) {
            (Action::Texture, ResourceKind::Texture) => {
                return program.instr(operation).tex()?.texture.map(u64::from);
            }
            (Action::Access(Access { target: AccessTarget::Image, .. }), ResourceKind::Image) => 0,
            (
                Action::Access(Access { target: AccessTarget::Offset { row, first }, .. }),
                ResourceKind::Buffer(memory),
            ) if row.memory == memory => first + row.resource.first()?,
            _ => return None,
        };
        match program.registers[operation.operands[source][0]].source {
            RegisterSource::Constant(index) => Some(index),
            RegisterSource::Result(..) => None,
        }
    });
    indices.collect()
}
