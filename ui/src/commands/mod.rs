//! The subcommands: thin views of the core, as text or JSON.

pub mod bisect;
pub mod check;
pub mod debug;
pub mod diff;
mod diff_text;
pub mod doctor;
pub mod eval;
pub mod export;
mod finding_search;
pub mod learn;
pub mod list;
pub mod man;
pub mod passes;
pub mod record;
pub mod reduce;
pub mod run;
mod runs;
mod selection;
pub mod show;
pub mod why;

pub use selection::Selection;
