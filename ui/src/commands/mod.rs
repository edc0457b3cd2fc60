//! The subcommands: thin views of the core, as text or JSON.

pub mod check;
pub mod diff;
pub mod list;
mod listing;
pub mod record;
mod selection;
pub mod show;

pub use selection::Selection;
