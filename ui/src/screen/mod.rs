//! The screens. Each owns its state, changes it in `update` and `fit`, and only reads it in `draw`.
//! `App` routes to the screens, a screen to its panes, and a child never sees its parent.

mod app;
mod context;
mod debugger;
mod document;
mod footer;
mod headless;
mod jobs;
mod lesson;
mod logs;
mod main_loop;
mod marks;
mod open_at;
mod shaders;
mod start;
mod terminal;
mod widgets;

pub use app::App;
pub use context::UpdateContext;
pub use document::Arguments;
pub use headless::Headless;
pub use main_loop::MainLoop;
pub use terminal::run;
