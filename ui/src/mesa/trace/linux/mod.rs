//! The tracer itself, for Linux on x86-64.

mod hooks;
mod journal;
mod ptrace;
mod tracer;

pub use ptrace::prepare;
pub use tracer::follow;
