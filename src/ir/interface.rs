//! What a shader reads and writes, by name, for telling it from others.

use super::{Mode, Shader, Variable, without_counter};
use rustc_hash::FxHashSet;

#[doc(hidden)]
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub struct Interface {
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
    /// Textures and images come first, each with its type.
    pub resources: Vec<String>,
}

impl Interface {
    pub fn of(shader: &Shader) -> Self {
        let used = shader.named_variables();
        let mut interface = Self::default();
        let mut buffers = Vec::new();
        for (id, variable) in shader.variables.iter() {
            // GLSL declares every built-in, and Vulkan reaches a buffer without its variable.
            if variable.name.starts_with("gl_") && !used.contains(&id) {
                continue;
            }
            let is_opaque = ["sampler", "texture", "image"]
                .iter()
                .any(|kind| variable.ty.name.to_lowercase().contains(kind));
            match variable.mode {
                Mode::ShaderIn | Mode::System => interface.inputs.push(label(variable)),
                Mode::ShaderOut => interface.outputs.push(label(variable)),
                Mode::Uniform | Mode::Image if is_opaque => {
                    interface.resources.push(format!("{} ({})", label(variable), variable.ty));
                }
                Mode::Uniform | Mode::Ubo | Mode::Ssbo | Mode::PushConst => {
                    buffers.push(label(variable))
                }
                _ => {}
            }
        }
        interface.resources.append(&mut buffers);
        // Once inputs and outputs are lowered, their slots are all that names them.
        if interface.inputs.is_empty() {
            interface.inputs = accessed_slots(shader, "input");
        }
        if interface.outputs.is_empty() {
            interface.outputs = accessed_slots(shader, "output");
        }
        for names in [&mut interface.inputs, &mut interface.outputs, &mut interface.resources] {
            let mut seen = FxHashSet::default();
            names.retain(|name| seen.insert(name.clone()));
        }
        interface
    }
}

/// The location of each intrinsic whose name ends in `suffix`.
fn accessed_slots(shader: &Shader, suffix: &str) -> Vec<String> {
    let intrinsics = shader.instrs().filter_map(|instr| instr.intrinsic());
    let accesses = intrinsics.filter(|intrinsic| intrinsic.op.name().ends_with(suffix));
    let slots = accesses.filter_map(|access| access.io_words().next());
    slots.map(|slot| slot.trim_start_matches("location=").to_owned()).collect()
}

/// A variable's name. A block without a name of its own goes by its type's.
fn label(variable: &Variable) -> String {
    match without_counter(&variable.name) {
        "" => without_counter(&variable.ty.name).into(),
        name => name.into(),
    }
}
