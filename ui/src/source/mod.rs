//! Shaders as people write them: GLSL, SPIR-V and piglit tests. Compiling them is left to Mesa.

mod glsl_errors;
mod program;
mod shader_test;
pub mod spirv;
mod stage;
pub mod stubs;

pub use glsl_errors::quote_errors;
pub use program::{Code, Program, Unit, is_source};
pub use stage::ShaderStage;
