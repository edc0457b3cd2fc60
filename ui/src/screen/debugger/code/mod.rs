//! The code pane: before and after, side by side or one above the other.

mod folds;
mod framing;
mod painter;
mod pane;

pub use folds::{Shape, Shown};
pub use painter::{Painter, titles};
pub use pane::CodePane;
