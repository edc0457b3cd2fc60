//! A `NIR_DEBUG=print` log: which snapshots are one shader, and which step follows which.

mod index;
mod recording;
mod snapshot;

pub use index::{Identity, Log, LoggedShader, Step};
pub use recording::Recording;
pub use snapshot::{Diagnostic, Parsed, Problem, Snapshot, Source};
