//! Parts that screens are made of. They know no NIR.

mod canvas;
mod chart;
mod diagram;
mod dialogs;
mod gesture;
mod help;
mod menu;
mod pager;
mod prompt;
mod scroll;

pub use canvas::{Canvas, Hints, Pen, cells, column, hints, widest};
pub use chart::{bar, chart};
pub use diagram::{Diagram, Edge, Node, Point};
pub use dialogs::Dialogs;
pub use gesture::{Gesture, MouseTarget, MouseTargets, Pointer, Reply};
pub use help::{KeyGroup, action_groups};
pub use menu::{Item, Menu};
pub use pager::Pager;
pub use prompt::{Prompt, TextField};
pub use scroll::{Scroll, shifted};
