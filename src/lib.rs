//! The core of nirscope. It knows no file, terminal or config.

mod arith;
pub mod bisect;
mod compat;
pub mod diff;
pub mod glossary;
pub mod interp;
pub mod ir;
pub mod log;
pub mod passes;
pub mod print;
pub mod samples;
pub mod stepper;
