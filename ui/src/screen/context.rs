//! How a screen asks for what only the main loop can do: start a job, or touch the terminal.

use super::widgets::{MouseTarget, Pointer};
use crate::settings::{Action, Config};
use crate::text::printable;
use nirscope_core::print::counted;
use nirscope_core::stepper::Progress;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

/// The kinds of background job, the most urgent first. A new job replaces the one of its kind.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum JobKind {
    /// Opening a shader, or changing its passes.
    Timeline,
    /// Comparing the two sides of the step to show.
    Compare,
    /// Running the step in view, for its values.
    Values,
    /// Checking whether a lesson's task has been done.
    Grade,
    /// What the user has asked of the debugger: a history, a search, or the picker's trial runs.
    Question,
    /// Bisecting the debugger's shader.
    Bisect,
    /// The browser's search through the code of all shaders.
    Search,
    /// The browser's bisecting of all shaders.
    BisectAll,
    /// Filling the rest of the browser's columns.
    Columns,
    /// Measuring the sizes for the browser's chart.
    Preview,
    /// Reading the file for the source pane.
    Source,
    /// Finding the variable that a lowered load or store came from.
    Origin,
    /// Comparing the step that the user is likely to go to next.
    Prefetch,
    /// Counting each step's changes, for the pass list.
    Survey,
}

impl JobKind {
    /// The jobs whose results the next frame should show, if they come quickly.
    pub const AWAITED: [Self; 4] = [Self::Timeline, Self::Compare, Self::Values, Self::Grade];

    /// The jobs that are about the shader in the debugger.
    pub const DEBUGGER: [Self; 8] = [
        Self::Source,
        Self::Timeline,
        Self::Compare,
        Self::Values,
        Self::Question,
        Self::Bisect,
        Self::Origin,
        Self::Survey,
    ];
}

/// The callback that hands a finished job's result to the screen that asked for it.
pub type Completion<Screen> = Box<dyn FnOnce(&mut Screen, &mut UpdateContext<Screen>) + Send>;

/// The part of a job that runs on another thread.
pub type Work<Screen> = Box<dyn FnOnce(&Progress) -> Completion<Screen> + Send>;

pub struct Job<Screen> {
    pub label: &'static str,
    pub work: Work<Screen>,
}

pub enum Effect<Screen> {
    /// Starts a job in place of the one of its kind.
    Start(JobKind, Job<Screen>),
    Cancel(JobKind),
    Say(Message),
    Terminal(TerminalRequest),
}

/// A text that stays on the bottom line until the next key.
pub struct Message {
    pub text: String,
    pub is_error: bool,
}

/// Work that is under way, and how far it is if that is known.
pub struct Activity {
    pub label: String,
    pub fraction: Option<f64>,
}

/// What only the owner of the terminal can do.
pub enum TerminalRequest {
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
pub struct UpdateContext<Screen> {
    pub config: Arc<Config>,
    /// The mouse, if it has moved since the last key.
    pub pointer: Option<Pointer>,
    /// The kinds of job that are under way.
    busy: BTreeSet<JobKind>,
    pub(super) effects: Vec<Effect<Screen>>,
}

impl<Screen: 'static> UpdateContext<Screen> {
    pub(super) fn new(
        config: Arc<Config>,
        pointer: Option<Pointer>,
        busy: BTreeSet<JobKind>,
    ) -> Self {
        Self { config, pointer, busy, effects: Vec::new() }
    }

    /// The key to name for an action.
    pub fn key(&self, action: Action) -> String {
        self.config.keys.label(action)
    }

    pub fn hovered(&self) -> Option<MouseTarget> {
        self.pointer?.target
    }

    pub fn is_busy(&self, kind: JobKind) -> bool {
        self.busy.contains(&kind)
    }

    pub fn say(&mut self, text: impl Into<String>) {
        self.effects.push(Effect::Say(Message { text: text.into(), is_error: false }));
    }

    pub fn complain(&mut self, text: impl ToString) {
        self.effects.push(Effect::Say(Message { text: text.to_string(), is_error: true }));
    }

    pub fn request(&mut self, request: TerminalRequest) {
        self.effects.push(Effect::Terminal(request));
    }

    /// Sends a text to the clipboard. The terminal does not say whether it took the text, so the
    /// message claims only that it was sent.
    pub fn copy(&mut self, text: &str) {
        let lines = counted(text.lines().count(), "line");
        self.say(format!(
            "Sent {lines} to the terminal's clipboard. tmux needs `set -s set-clipboard on`."
        ));
        self.request(TerminalRequest::Copy(printable(text).into()));
    }

    /// Runs `work` on another thread, and then `finish` on this one, unless the job is replaced.
    pub fn start<T: Send + 'static>(
        &mut self,
        kind: JobKind,
        label: &'static str,
        work: impl FnOnce(&Progress) -> T + Send + 'static,
        finish: impl FnOnce(&mut Screen, T, &mut Self) + Send + 'static,
    ) {
        let work: Work<Screen> = Box::new(|progress| {
            let result = work(progress);
            Box::new(|screen, cx| finish(screen, result, cx))
        });
        self.busy.insert(kind);
        self.effects.push(Effect::Start(kind, Job { label, work }));
    }

    pub fn cancel(&mut self, kind: JobKind) {
        if self.busy.remove(&kind) {
            self.effects.push(Effect::Cancel(kind));
        }
    }

    pub fn cancel_all(&mut self) {
        for kind in self.busy.clone() {
            self.cancel(kind);
        }
    }

    /// Updates the child of `parent` that `find` gives, if there is one. When a job of the child
    /// ends, `find` locates the child again, to hand it the result.
    pub fn child<Child: 'static, T>(
        &mut self,
        parent: &mut Screen,
        find: fn(&mut Screen) -> Option<&mut Child>,
        update: impl FnOnce(&mut Child, &mut UpdateContext<Child>) -> T,
    ) -> Option<T> {
        let mut child_cx = UpdateContext::new(self.config.clone(), self.pointer, self.busy.clone());
        let result = update(find(parent)?, &mut child_cx);
        for effect in child_cx.effects {
            match effect {
                Effect::Start(kind, Job { label, work }) => {
                    self.start(kind, label, work, move |parent, completion, cx| {
                        cx.child(parent, find, completion);
                    });
                }
                Effect::Cancel(kind) => self.cancel(kind),
                Effect::Say(message) => self.effects.push(Effect::Say(message)),
                Effect::Terminal(request) => self.request(request),
            }
        }
        Some(result)
    }
}
