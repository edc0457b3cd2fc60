//! The debugger's screens.

mod action;
mod theme;

pub use action::{Action, Keymap};
pub use theme::Theme;
