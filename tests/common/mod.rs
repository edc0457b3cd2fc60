//! What several tests share.
#![allow(dead_code, unused_imports, reason = "each test binary uses its own part")]

mod cases;
mod generate;
mod mutate;

pub use cases::{Case, cases, check_all};
pub use generate::generate;
pub use mutate::mutate;

use nirscope_core::ir::Shader;
use nirscope_core::log::{Log, Parsed, Recording, Snapshot, Source};
use std::sync::Arc;

/// Reads text that must be valid NIR.
pub fn shader(text: &str) -> Arc<Shader> {
    let parsed = nirscope_parser::parse(text);
    assert!(parsed.diagnostics.is_empty(), "{:#?}\n{text}", parsed.diagnostics);
    parsed.shader
}

struct Text(Vec<u8>);

impl Source for Text {
    fn load(&self, snapshot: &Snapshot) -> Parsed {
        let bytes = &self.0[snapshot.bytes.start as usize..snapshot.bytes.end as usize];
        nirscope_parser::parse_at(bytes, snapshot.line)
    }
}

/// The shaders of a log.
pub fn recordings(text: impl Into<Vec<u8>>) -> Vec<Recording> {
    let (source, mut log) = (Arc::new(Text(text.into())), Log::default());
    let mut scanner = nirscope_parser::Scanner::default();
    scanner.feed(&source.0, &mut log);
    scanner.finish(&mut log);
    (0..log.shaders.len()).map(|id| Recording::within(&log, id, source.clone())).collect()
}
