//! The core of nirscope. It knows no file, terminal or config.

mod analysis;
mod arith;
pub mod bisect;
mod compat;
pub mod diff;
#[doc(hidden)]
pub mod export;
pub mod glossary;
pub mod interp;
pub mod ir;
pub mod log;
pub mod passes;
pub mod print;
#[doc(hidden)]
pub mod rules;
pub mod samples;
pub mod stepper;
