//! The code pane: before and after, side by side or one above the other.

mod listing;
mod painter;

pub use listing::{Listing, Shape, Shown};
pub use painter::{Painter, titles};
