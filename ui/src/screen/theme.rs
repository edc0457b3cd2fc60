//! Colours. Whatever a colour says, a marker or an attribute says as well.

use serde::Deserialize;

#[derive(Clone, Copy, PartialEq, Eq, Debug, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Theme {
    #[default]
    Auto,
    /// The terminal's own sixteen colours and no backgrounds, which suits any background.
    Terminal,
    Dark,
    Light,
    Plain,
}
