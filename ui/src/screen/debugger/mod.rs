//! The debugger: one shader, a step at a time.
//!
//! `state` holds the panes and keeps them in step with the session. `stepping`, `questions`,
//! `bisecting`, `what_if` and `saving` carry out the user's actions, and `update` routes gestures to
//! them. `layout` places and draws the panes.

mod baseline;
mod bisecting;
mod choice;
mod code;
mod header;
mod help;
mod hints;
mod layout;
mod menus;
mod pass_list;
mod pictures;
mod questions;
mod results;
mod saving;
mod searches;
mod session;
mod source;
mod state;
mod stepping;
mod subject;
mod update;
mod view;
mod what_if;
mod why;

pub use baseline::BaselineRun;
pub use layout::Room;
pub use pictures::Picture;
pub use session::{CursorGoal, Session};
pub use state::{Debugger, LessonOverlay};
pub use view::View;
pub use why::{Paragraph, Tone};
