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
mod options;
mod probe;
pub mod process;
mod record;
mod rules;
mod trace;

pub use build::MesaBuild;
pub use compile::{Compilation, Compiler, compile};
pub use installation::Installation;
pub use options::MesaOptions;
pub use probe::{LogDetail, ProbedDriver};
pub use record::Recorder;
pub use rules::rules;
