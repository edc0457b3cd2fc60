//! The debugger's screens. Events change the `App`, slow work comes back from `jobs`, and `draw`
//! shows the result. Only `main_loop` and `terminal` touch the terminal.

mod action;
mod bisecting;
mod commands;
mod draw;
mod events;
mod files;
mod headless;
mod jobs;
mod learning;
mod main_loop;
mod menus;
mod opening;
mod overlay;
mod panes;
mod reasons;
mod rivals;
mod session;
mod stepping;
mod terminal;
mod theme;
mod values;
mod what_if;

pub use action::{Action, Keymap};
pub use draw::wrap_plain;
pub use headless::Headless;
pub use main_loop::run;
pub use opening::Request;
pub use theme::Theme;

use crate::config::Config;
use crate::lessons::Bookmarks;
use draw::{Target, Targets};
use jobs::Jobs;
use learning::Study;
use nirscope_core::interp::Inputs;
use nirscope_core::stepper::Lens;
use opening::Document;
use overlay::Overlay;
use ratatui::layout::Position;
use session::Session;

pub struct App {
    config: Config,
    /// The inputs that `--input` gave: one set, or one for each draw of a test.
    pinned: Vec<Inputs>,
    document: Option<Document>,
    session: Option<Session>,
    study: Option<Study>,
    bookmarks: Bookmarks,
    /// The last is on top. Without a session, the first cannot be closed.
    overlays: Vec<Overlay>,
    view: View,
    /// Shown until the next key.
    message: Option<Message>,
    jobs: Jobs,
    /// What the last frame drew where.
    targets: Targets,
    /// Where the mouse is, if it has moved since the last key.
    pointer: Option<Position>,
    effects: Vec<Effect>,
}

/// How the user likes to see things, whatever the shader.
#[derive(Default)]
struct View {
    unfolded: bool,
    /// Side by side or not, once the user has overruled the width.
    split: Option<bool>,
    hides_pass_list: bool,
    lists_all_steps: bool,
    shows_values: bool,
    lens: Option<Lens>,
    search: String,
}

struct Message {
    text: String,
    is_complaint: bool,
}

/// What only the owner of the terminal can do.
enum Effect {
    Quit,
    /// Quit, because there is nothing to show.
    Fail(anyhow::Error),
    Suspend,
    /// Set the terminal up again, and draw every cell.
    Reset,
    Copy(String),
    Edit(String),
}

impl App {
    fn say(&mut self, text: impl Into<String>) {
        self.message = Some(Message { text: text.into(), is_complaint: false });
    }

    fn complain(&mut self, text: impl ToString) {
        self.message = Some(Message { text: text.to_string(), is_complaint: true });
    }

    fn hovered(&self) -> Option<&Target> {
        self.targets.at(self.pointer?)
    }

    /// Whether the screen may change without an event.
    fn is_busy(&self) -> bool {
        !self.jobs.is_idle() || self.document.as_ref().is_some_and(Document::is_growing)
    }
}
