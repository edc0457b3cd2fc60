//! What the debugger's menus and prompts can be answered with.

use super::session::{DiffLine, JumpTarget};
use std::path::PathBuf;

#[derive(Clone)]
pub enum Choice {
    Go(JumpTarget),
    /// A line of the step in view.
    Point(DiffLine),
    Search(String),
    Find(String),
    Run(String),
    ChangeOption(&'static str),
    SetOption(&'static str, String),
    EditInput(String),
    /// An input's name, and its numbers as they were typed.
    SetInput(String, String),
    Reseed,
    SaveInputs,
    Save(PathBuf, Draft),
    Overwrite(PathBuf, Draft),
    KeepFile,
}

/// A text that waits for the name of the file to save it in.
#[derive(Clone)]
pub struct Draft {
    pub text: String,
    pub is_report: bool,
}
