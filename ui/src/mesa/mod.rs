//! The only code that starts Mesa or runs its scripts.

mod build;
pub mod child;
mod compile;
pub mod drivers;
mod dumps;
mod environment;
pub mod glslang;
mod installation;
mod library;
pub mod process;
mod record;
mod rules;
mod target;
mod trace;

pub use build::MesaBuild;
pub use compile::{Compilation, Compiler, compile};
pub use installation::Installation;
pub use record::Recorder;
pub use rules::rules;
pub use target::{Insight, Target, Wish};
