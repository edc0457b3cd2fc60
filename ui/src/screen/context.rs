//! How a screen asks for what only the main loop can do: start a job, or touch the terminal.

use super::widgets::{Pointer, Target};
use crate::settings::{Action, Config};
use crate::text::printable;
use nirscope_core::print::counted;
use nirscope_core::stepper::Progress;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

/// In each lane only the newest job counts. The most urgent lanes come first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Lane {
    /// Opening a shader, or changing its passes.
    Timeline,
    /// The step to show.
    Scene,
    /// What the step in view computes.
    Values,
    /// Whether a lesson's task has been done.
    Grade,
    /// A history, a search, or the picker's trial runs.
    Question,
    Bisect,
    /// The browser's search, its bisecting of every shader, and the rest of its columns.
    Search,
    Sweep,
    Census,
    /// The sizes for the browser's chart.
    Preview,
    /// The source file for the source pane.
    Source,
    /// The variable that a lowered load or store came from.
    Origin,
    /// The change counts of the pass list.
    Survey,
}

impl Lane {
    /// The lanes whose results the next frame should show, if they come quickly.
    pub const AWAITED: [Self; 4] = [Self::Timeline, Self::Scene, Self::Values, Self::Grade];

    /// The lanes whose jobs are about the shader in the debugger.
    pub const DEBUGGER: [Self; 8] = [
        Self::Source,
        Self::Timeline,
        Self::Scene,
        Self::Values,
        Self::Question,
        Self::Bisect,
        Self::Origin,
        Self::Survey,
    ];
}

/// What a finished job does to the screen that asked for it.
pub type Outcome<Screen> = Box<dyn FnOnce(&mut Screen, &mut Context<Screen>) + Send>;

pub type Work<Screen> = Box<dyn FnOnce(&Progress) -> Outcome<Screen> + Send>;

pub struct Job<Screen> {
    pub label: &'static str,
    pub work: Work<Screen>,
}

pub enum Effect<Screen> {
    /// Replaces a lane's job, or only cancels it.
    Job(Lane, Option<Job<Screen>>),
    Say(Message),
    Terminal(Request),
}

/// Shown on the bottom line until the next key.
pub struct Message {
    pub text: String,
    pub is_complaint: bool,
}

/// Work that is under way, and how far it is if that is known.
pub struct Activity {
    pub label: String,
    pub fraction: Option<f64>,
}

/// What only the owner of the terminal can do.
pub enum Request {
    Quit,
    /// Quit, because there is nothing to show.
    Fail(anyhow::Error),
    Suspend,
    /// Set the terminal up again, and draw every cell.
    Reset,
    Copy(String),
    Edit(String),
    /// Let the user edit a source file where it is.
    EditFile(PathBuf),
}

/// What a screen may know of the world while it updates, and the effects that it has asked for.
pub struct Context<Screen> {
    pub config: Arc<Config>,
    /// The mouse, if it has moved since the last key.
    pub pointer: Option<Pointer>,
    pub(super) busy: BTreeSet<Lane>,
    pub(super) effects: Vec<Effect<Screen>>,
}

impl<Screen: 'static> Context<Screen> {
    /// The key to name for an action.
    pub fn key(&self, action: Action) -> String {
        self.config.keys.label(action)
    }

    pub fn hovered(&self) -> Option<Target> {
        self.pointer?.target
    }

    pub fn is_busy(&self, lane: Lane) -> bool {
        self.busy.contains(&lane)
    }

    pub fn say(&mut self, text: impl Into<String>) {
        self.effects.push(Effect::Say(Message { text: text.into(), is_complaint: false }));
    }

    pub fn complain(&mut self, text: impl ToString) {
        self.effects.push(Effect::Say(Message { text: text.to_string(), is_complaint: true }));
    }

    pub fn request(&mut self, request: Request) {
        self.effects.push(Effect::Terminal(request));
    }

    /// The terminal does not say whether it took the text.
    pub fn copy(&mut self, text: &str) {
        let lines = counted(text.lines().count(), "line");
        self.say(format!(
            "Sent {lines} to the terminal's clipboard. tmux needs `set -s set-clipboard on`."
        ));
        self.request(Request::Copy(printable(text).into()));
    }

    /// Has `work` run on another thread, and then `finish` on this one, unless the job is replaced.
    pub fn start<T: Send + 'static>(
        &mut self,
        lane: Lane,
        label: &'static str,
        work: impl FnOnce(&Progress) -> T + Send + 'static,
        finish: impl FnOnce(&mut Screen, T, &mut Self) + Send + 'static,
    ) {
        let work: Work<Screen> = Box::new(|progress| {
            let result = work(progress);
            Box::new(|screen, cx| finish(screen, result, cx))
        });
        self.busy.insert(lane);
        self.effects.push(Effect::Job(lane, Some(Job { label, work })));
    }

    pub fn cancel(&mut self, lane: Lane) {
        if self.busy.remove(&lane) {
            self.effects.push(Effect::Job(lane, None));
        }
    }

    pub fn cancel_all(&mut self) {
        for lane in self.busy.clone() {
            self.cancel(lane);
        }
    }

    /// Updates one of a screen's children, if it is there. Its jobs come back to it the same way.
    pub fn child<Child: 'static, T>(
        &mut self,
        parent: &mut Screen,
        find: fn(&mut Screen) -> Option<&mut Child>,
        update: impl FnOnce(&mut Child, &mut Context<Child>) -> T,
    ) -> Option<T> {
        let (config, busy) = (self.config.clone(), self.busy.clone());
        let mut inner = Context { config, pointer: self.pointer, busy, effects: Vec::new() };
        let result = update(find(parent)?, &mut inner);
        for effect in inner.effects {
            match effect {
                Effect::Job(lane, Some(Job { label, work })) => {
                    self.start(lane, label, work, move |parent, outcome, cx| {
                        cx.child(parent, find, outcome);
                    });
                }
                Effect::Job(lane, None) => self.cancel(lane),
                Effect::Say(message) => self.effects.push(Effect::Say(message)),
                Effect::Terminal(request) => self.request(request),
            }
        }
        Some(result)
    }
}
