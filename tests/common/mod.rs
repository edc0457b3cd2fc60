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

/// A whole log in memory.
pub struct LogText(pub Vec<u8>);

impl LogText {
    fn bytes(&self, snapshot: &Snapshot) -> &[u8] {
        &self.0[snapshot.bytes.start as usize..snapshot.bytes.end as usize]
    }

    pub fn index(&self) -> Log {
        let mut scanner = nirscope_parser::Scanner::default();
        let mut log = Log::default();
        scanner.feed(&self.0, &mut log);
        scanner.finish(&mut log);
        log
    }
}

impl Source for LogText {
    fn load(&self, snapshot: &Snapshot) -> Parsed {
        nirscope_parser::parse_at(self.bytes(snapshot), snapshot.line)
    }

    fn text(&self, snapshot: &Snapshot) -> Option<Vec<u8>> {
        Some(self.bytes(snapshot).to_vec())
    }
}

/// The shaders of a log.
pub fn recordings(text: impl Into<Vec<u8>>) -> Vec<Recording> {
    let text = Arc::new(LogText(text.into()));
    let log = text.index();
    (0..log.shaders.len()).map(|id| Recording::within(&log, id, text.clone())).collect()
}
