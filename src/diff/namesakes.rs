//! Tells apart variables that share a name, as the components of a split varying do. Mesa prints
//! them as `world`, `world#0` and so on, with a counter that shifts between dumps.

use super::align::within;
use super::outline::hash;
use crate::ir::{Shader, VarId, without_counter};
use rustc_hash::{FxHashMap, FxHashSet};

/// For each of two shaders, a tag for the namesakes whose partners are clear. Partners get the same.
pub(super) fn tags(old: &Shader, new: &Shader) -> [FxHashMap<VarId, u64>; 2] {
    let mut groups: FxHashMap<_, [Vec<VarId>; 2]> = FxHashMap::default();
    for (side, shader) in [old, new].into_iter().enumerate() {
        for (id, variable) in shader.variables.iter().filter(|(_, v)| v.declaration.is_some()) {
            let key = (without_counter(&variable.name), variable.mode, variable.ty.uncounted());
            groups.entry(key).or_default()[side].push(id);
        }
    }
    let mut tags = [FxHashMap::default(), FxHashMap::default()];
    for ids in groups.into_values().filter(|ids| ids.iter().any(|ids| ids.len() > 1)) {
        let declarations = [(old, &ids[0]), (new, &ids[1])].map(|(shader, ids)| {
            Vec::from_iter(ids.iter().map(|&id| hash(&shader.variables[id].declaration)))
        });
        let (short, long) = if ids[0].len() <= ids[1].len() { (0, 1) } else { (1, 0) };
        // Passes keep variables in order. Once one of several alike has gone, nothing says which.
        let are_distinct = FxHashSet::from_iter(&declarations[long]).len() == ids[long].len();
        if let Some(positions) = within(&declarations[short], &declarations[long])
            && (are_distinct || ids[0].len() == ids[1].len())
            && !positions.is_empty()
        {
            tags[long].extend(ids[long].iter().copied().zip(0..));
            tags[short]
                .extend(ids[short].iter().copied().zip(positions.into_iter().map(|p| p as u64)));
        }
    }
    tags
}
