//! The shader browser: every shader of a log in a table, and a preview of the chosen one.

mod browser;
mod catalog;
mod filter;
mod layout;
mod order;
mod preview;
mod table;
mod tasks;

pub use browser::Browser;
pub use layout::help;
pub use order::TableRow;
