//! The Why pane, which speaks of the line under the pointer or the cursor.

mod pane;
mod paragraph;
mod reasons;
mod verdicts;

pub use pane::WhyPane;
pub use paragraph::{Paragraph, Tone};
pub use reasons::{Facts, about_pass, about_step};
