//! Freedreno and Turnip.

use super::collective::{Collective, Permutation};
use super::driver::{Driver, Scope::*, change};
use super::rows::{Addressing, Meaning, OffsetUnit};
use crate::interp::world::{Memory, SystemValue};
use crate::ir::IntrinsicOp::{self, *};

pub(super) const DRIVER: Driver = Driver {
    meaning,
    passes: &[
        change("ir3_nir_lower_gs", Everything, "it keeps one vertex in each invocation"),
        change(
            "ir3_nir_lower_array_sampler",
            Textures,
            "the GPU truncates a layer, where NIR rounds it",
        ),
        change("ir3_nir_lower_tg4_to_tex", Textures, "the GPU cannot gather"),
        change("ir3_nir_lower_ubo_loads", Bindings, "it copies buffers to constant registers"),
    ],
    switches: &[],
};

fn meaning(op: IntrinsicOp) -> Option<Meaning> {
    let permutation = |permutation| Meaning::Collective(Collective::Permute(permutation));
    let constants = Addressing::flat(Memory::ConstFile).counting(OffsetUnit::Words);
    // These repeat the offset as their last source, in components, which is what the GPU reads.
    let ssbo = Addressing::buffer(Memory::Ssbo).counting(OffsetUnit::Components);
    Some(match op {
        PreambleEndIr3 | EndPatchIr3 | PrefetchSamIr3 | PrefetchTexIr3 | PrefetchUboIr3 => {
            Meaning::Nothing
        }
        PreambleStartIr3 | ElectAnyIr3 => Meaning::System(SystemValue::True),
        LoadConstIr3 => Meaning::Memory(constants),
        StoreConstIr3 | StoreUniformIr3 => {
            Meaning::Memory(Addressing { offsets: &[], ..constants })
        }
        LoadSsboIr3 | StoreSsboIr3 => Meaning::Memory(Addressing { offsets: &[2], ..ssbo }),
        SsboAtomicIr3 => Meaning::Memory(Addressing { offsets: &[3], ..ssbo }),
        SsboAtomicSwapIr3 => Meaning::Memory(Addressing { offsets: &[4], ..ssbo }),
        LoadSharedIr3 | StoreSharedIr3 => Meaning::Memory(Addressing::flat(Memory::Linked)),
        LoadGlobalIr3 | StoreGlobalIr3 => {
            Meaning::Memory(Addressing::buffer(Memory::Global).counting(OffsetUnit::Words))
        }
        ShuffleXorUniformIr3 => permutation(Permutation::Xor),
        ShuffleUpUniformIr3 => permutation(Permutation::Up),
        ShuffleDownUniformIr3 => permutation(Permutation::Down),
        ReadInvocationCondIr3 => Meaning::Collective(Collective::ReadWhere),
        _ => return None,
    })
}
