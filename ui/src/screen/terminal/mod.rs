//! The only code that touches the terminal.

mod event_loop;
mod guard;

pub use event_loop::run;
