//! How the shaders of a log belong together.

use super::{Log, LoggedShader, Recording};
use rustc_hash::FxHashMap;

#[doc(hidden)]
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct ShaderGroup {
    /// The shader that this one is a variant of, if the driver gave the variant a name of its own.
    pub parent: Option<usize>,
    /// The first of the stages that were linked with it, which may be itself.
    pub pipeline: usize,
}

impl Log {
    /// Where each shader belongs.
    #[doc(hidden)]
    pub fn groups(&self) -> Vec<ShaderGroup> {
        let mut groups = Vec::<ShaderGroup>::new();
        let mut latest = FxHashMap::default();
        for (id, shader) in self.shaders.iter().enumerate() {
            let key = |name| (shader.file(), shader.stage, shader.hash(), name);
            let parent = shader.parent_name().and_then(|name| latest.get(&key(name)).copied());
            // A variant belongs where its parent does.
            let relative =
                parent.or(self.linked_to(id).into_iter().filter(|&other| other < id).min());
            groups.push(ShaderGroup {
                parent,
                pipeline: relative.map_or(id, |other| groups[other].pipeline),
            });
            if let Some(name) = &shader.name {
                latest.insert(key(name), id);
            }
        }
        groups
    }
}

impl LoggedShader {
    /// radeonsi names a variant after its shader and a hash of its key, as in `GLSL3-b790a626`.
    fn parent_name(&self) -> Option<&str> {
        let (name, key) = self.name.as_ref()?.rsplit_once('-')?;
        (key.len() == 8 && key.chars().all(|digit| digit.is_ascii_hexdigit())).then_some(name)
    }

    /// Whether it was translated from TGSI, in which Gallium writes its blits and clears. Mesa
    /// does not mark those as internal.
    #[doc(hidden)]
    pub fn is_from_tgsi(&self) -> bool {
        self.name.as_ref().is_some_and(|name| name.starts_with("TTN"))
    }
}

impl Recording {
    /// How many instructions its last snapshot has.
    #[doc(hidden)]
    pub fn final_size(&self) -> usize {
        self.load(usize::MAX).shader.size()
    }
}
