//! A `NIR_DEBUG=print` log: which snapshots are one shader, and which step follows which.

mod circumstances;
mod forks;
mod grouping;
mod index;
mod neighbours;
mod origins;
mod pastes;
mod recording;
pub mod runs;
mod snapshot;
mod texts;
mod traces;

#[doc(hidden)]
pub use circumstances::{Circumstance, Circumstances};
pub use grouping::ShaderGroup;
pub use index::{Identity, Log, LoggedShader, Size, Step};
pub(crate) use neighbours::Neighbourhood;
pub use origins::Origin;
#[doc(hidden)]
pub use pastes::{Flaw, Unread};
pub use recording::Recording;
pub use snapshot::{Diagnostic, Parsed, Problem, Snapshot, Source};
#[doc(hidden)]
pub use texts::Text;
pub use traces::StepNote;
