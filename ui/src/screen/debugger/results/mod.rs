//! What the step in view computes, and the inputs that it runs on.

mod inputs;
mod words;

pub use inputs::{Results, spelled};
pub use words::{
    about_line, abridged, border_outputs, caveats, counterpart_lanes, footnotes, has_difference,
};
