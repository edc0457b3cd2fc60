//! The debugger: one shader, a step at a time.
//!
//! `state` holds the panes and keeps them in step with the session. The files named after things
//! to do build on that, `update` routes to them, and `layout` places and draws the panes.

mod aiming;
mod bisecting;
mod choice;
mod code;
mod header;
mod help;
mod hints;
mod layout;
mod menus;
mod pictures;
mod questions;
mod results;
mod rival;
mod saving;
mod session;
mod source;
mod state;
mod stepping;
mod steps;
mod update;
mod view;
mod what_if;
mod why;

pub use layout::Room;
pub use pictures::Picture;
pub use rival::Rival;
pub use session::{Cursor, Session};
pub use state::{Debugger, Guide};
pub use view::View;
pub use why::{Paragraph, Tone};
