//! The only code that starts Mesa or runs its scripts.

mod record;
mod rules;

pub use record::record;
pub use rules::rules;
