//! The only code that starts Mesa.

mod record;

pub use record::record;
