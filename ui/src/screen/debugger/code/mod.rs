//! The code pane: before and after, side by side or one above the other.

mod folds;
mod framing;
mod listing;
mod painter;

pub use folds::{Shape, Shown};
pub use listing::Listing;
pub use painter::{Painter, titles};
