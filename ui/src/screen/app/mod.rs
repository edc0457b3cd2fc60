//! The screens that are open, and the ways from one to another.

mod lessons;
mod opening;
mod recompiling;
mod routing;
mod screens;

pub use screens::App;
