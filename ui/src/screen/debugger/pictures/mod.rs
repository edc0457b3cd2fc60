//! Pictures beside the code: the control-flow graph, the dominator tree and an expression's tree.

mod flow;
mod pane;
mod routing;
mod trees;

pub use pane::{Picture, PicturePane};
