//! The user's choices of what to show, which carry over from one shader to the next.

use super::pictures::Picture;
use nirscope_core::stepper::lens::Lens;

#[derive(Clone, Default)]
pub struct View {
    pub unfolded: bool,
    /// Side by side or not, once the user has overruled the width.
    pub split: Option<bool>,
    pub hides_pass_list: bool,
    pub lists_all_steps: bool,
    pub shows_values: bool,
    /// With the source pane or without, once the user has overruled the height.
    pub shows_source: Option<bool>,
    pub picture: Option<Picture>,
    pub lens: Option<Lens>,
    pub search: String,
}
