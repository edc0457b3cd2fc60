//! The only code that touches the terminal.

mod guard;
mod session;

pub use session::run;
