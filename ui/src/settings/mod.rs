//! The config, the keys and the themes. None of them knows a screen.

mod config;
mod keys;
mod theme;

pub use config::Config;
pub use keys::{Action, Key, Keymap};
pub use theme::{BOLD, FAINT, REVERSED, Theme};
