//! The subcommands: thin views of the core, as text or JSON.

pub mod check;
pub mod list;
mod selection;
pub mod show;

pub use selection::Selection;
