//! Logs, shader inputs and saving. No other code opens a user's file.

mod archive;
pub mod disk;
pub mod inputs;
mod log;
mod scan;
mod sources;
mod store;
pub mod yaml;

pub use log::{GARBLED, LogFile};
pub use sources::SourceFile;
pub use store::{lock, parse};
