//! The shader browser: every shader of a log in a table, and a preview of the chosen one.

mod browser;
mod catalog;
mod errands;
mod filter;
mod layout;
mod order;
mod preview;
mod table;

pub use browser::Shaders;
pub use layout::help;
pub use order::Row;
