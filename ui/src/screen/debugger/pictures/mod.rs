//! Pictures beside the code: the control-flow graph, two trees, and a table of values.

mod flow;
mod pane;
mod routing;
mod table;
mod trees;

pub use pane::{Picture, PicturePane};
