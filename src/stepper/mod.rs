//! The timeline that the debugger walks: recorded steps, and branches of passes run here.

mod branch;
mod comparison;
mod digest;
mod history;
mod inspection;
#[doc(hidden)]
pub mod lens;
mod motion;
mod progress;
mod search;
mod sightings;
mod survey;
mod timeline;
mod values;
mod verdicts;

#[allow(deprecated)]
pub use crate::compat::{Focus, Lens, Relation};
pub use branch::Revision;
pub use comparison::{Basis, Comparison, Fault, Position, Statement};
pub use history::History;
pub use inspection::Inspection;
pub use progress::Progress;
pub use search::{Event, Happening, StepSearch};
pub use sightings::Sightings;
pub use survey::Recurrence;
pub use timeline::{State, StepId, Summary, Timeline};
pub use values::{Reading, Turn, Values};
