//! The core of nirscope. It knows no file, terminal or config.

pub mod ir;
pub mod print;
