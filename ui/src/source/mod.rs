//! Shaders as people write them: GLSL, SPIR-V and piglit tests. Compiling them is left to Mesa.

mod complaints;
pub mod partners;
mod program;
mod shader_test;
pub mod spirv;
mod stage;

pub use complaints::located;
pub use program::{Code, Program, Unit, is_source};
pub use stage::ShaderStage;
