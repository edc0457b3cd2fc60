//! A lesson: its pages, most of them beside a debugger that has been set up for them.

mod grading;
mod page;
mod setup;
mod state;

pub use page::PagePane;
pub use state::LessonState;
