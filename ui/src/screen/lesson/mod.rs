//! A lesson: its pages, each beside a debugger that has been set up for it.

mod page;
mod study;

pub use page::PagePane;
pub use study::Study;
