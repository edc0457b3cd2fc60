//! What the user does, as screens and widgets get it.

use crate::settings::Action;
use crossterm::event::Event;
use nirscope_core::print::Side;
use ratatui::layout::{Position, Rect};

#[derive(Clone, Debug)]
pub enum Gesture {
    Act(Action),
    /// A key or a paste, for the text that is being typed.
    Type(Event),
    Click(MouseTarget),
    Wheel {
        over: Option<MouseTarget>,
        is_down: bool,
    },
}

/// What came of a gesture in a dialog.
pub enum Reply<Choice> {
    Stay,
    Close,
    Chosen(Choice),
}

/// What the mouse can be on. Each number is an index into what the pane lists.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum MouseTarget {
    Code {
        index: usize,
        side: Side,
        token: Option<usize>,
    },
    Step(usize),
    Link(usize),
    Node(usize),
    SourceLine(usize),
    Item(usize),
    /// A table's heading.
    Column(usize),
    Action(Action),
    /// The body of a dialog.
    Dialog,
    /// Whatever a dialog leaves uncovered.
    Outside,
}

/// What a frame drew where. Later entries cover earlier ones.
#[derive(Default)]
pub struct MouseTargets(pub(super) Vec<(Rect, MouseTarget)>);

#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Pointer {
    pub position: Position,
    pub target: Option<MouseTarget>,
}

impl MouseTargets {
    pub fn pointer(&self, position: Position) -> Pointer {
        let topmost = self.0.iter().rev().find(|(area, _)| area.contains(position));
        Pointer { position, target: topmost.map(|(_, target)| *target) }
    }
}
