//! What several tests share.
#![allow(dead_code, unused_imports, reason = "each test binary uses its own part")]

mod generate;

pub use generate::generate;

use nirscope_core::ir::Shader;
use std::sync::Arc;

/// Reads text that must be valid NIR.
pub fn shader(text: &str) -> Arc<Shader> {
    let parsed = nirscope_parser::parse(text);
    assert!(parsed.diagnostics.is_empty(), "{:#?}\n{text}", parsed.diagnostics);
    parsed.shader
}
