//! Slow work, off the screen's thread. In each lane only the newest job counts.

use super::App;
use nirscope_core::stepper::Progress;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;
use std::time::{Duration, Instant};

/// A job that is quicker than this is never mentioned.
const NOTICEABLE: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Lane {
    /// Opening a shader, or changing its passes.
    Timeline,
    /// The step to show.
    Scene,
    /// A history, a search, or the picker's trial runs.
    Question,
    /// What the step in view computes.
    Values,
    Bisect,
    /// The variable that a lowered load or store came from.
    Origin,
    /// The change counts of the pass list.
    Survey,
}

/// What a finished job does to the app.
pub type Outcome = Box<dyn FnOnce(&mut App) + Send>;

struct Job {
    label: &'static str,
    work: Box<dyn FnOnce(&Progress) -> Outcome + Send>,
}

struct Running {
    label: &'static str,
    progress: Arc<Progress>,
    since: Instant,
    next: Option<Job>,
}

pub struct Jobs {
    running: BTreeMap<Lane, Running>,
    sender: Sender<(Lane, Outcome)>,
    finished: Receiver<(Lane, Outcome)>,
}

impl Jobs {
    pub fn new() -> Self {
        let (sender, finished) = channel();
        Self { running: BTreeMap::new(), sender, finished }
    }

    /// Runs `work` on a thread, then `finish` on this one, unless a newer job has come by then.
    pub fn start<T: Send + 'static>(
        &mut self,
        lane: Lane,
        label: &'static str,
        work: impl FnOnce(&Progress) -> T + Send + 'static,
        finish: impl FnOnce(&mut App, T) + Send + 'static,
    ) {
        let work = Box::new(|progress: &Progress| -> Outcome {
            let result = work(progress);
            Box::new(|app| finish(app, result))
        });
        self.cancel(lane);
        match self.running.get_mut(&lane) {
            Some(running) => running.next = Some(Job { label, work }),
            None => self.spawn(lane, Job { label, work }),
        }
    }

    fn spawn(&mut self, lane: Lane, Job { label, work }: Job) {
        let (progress, sender) = (Arc::new(Progress::default()), self.sender.clone());
        self.running.insert(
            lane,
            Running { label, progress: progress.clone(), since: Instant::now(), next: None },
        );
        thread::spawn(move || {
            let outcome = catch_unwind(AssertUnwindSafe(|| work(&progress)));
            let outcome = outcome.unwrap_or_else(|panic| {
                let cause = panic.downcast_ref::<String>().map(String::as_str);
                let cause = cause.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
                let message = format!("{label} failed, which is a bug in nirscope: {cause}");
                Box::new(|app| app.complain(message))
            });
            let _ = sender.send((lane, outcome));
        });
    }

    pub fn cancel(&mut self, lane: Lane) {
        if let Some(running) = self.running.get_mut(&lane) {
            running.progress.cancel();
            running.next = None;
        }
    }

    pub fn cancel_all(&mut self) {
        Vec::from_iter(self.running.keys().copied()).into_iter().for_each(|lane| self.cancel(lane));
    }

    /// Waits for one job to end, and gives its outcome if that is still wanted.
    pub fn wait(&mut self, patience: Duration) -> Option<Outcome> {
        let (lane, outcome) = self.finished.recv_timeout(patience).ok()?;
        let Running { progress, next, .. } = self.running.remove(&lane)?;
        if let Some(job) = next {
            self.spawn(lane, job);
        }
        Some(if progress.is_cancelled() { Box::new(|_| {}) } else { outcome })
    }

    pub fn is_busy(&self, lane: Lane) -> bool {
        self.running.contains_key(&lane)
    }

    pub fn is_idle(&self) -> bool {
        self.running.is_empty()
    }

    /// The most urgent job's label, and how far it is if it says.
    pub fn status(&self) -> Option<(&'static str, Option<f64>)> {
        self.running
            .values()
            .find(|running| running.since.elapsed() > NOTICEABLE)
            .map(|running| (running.label, running.progress.fraction()))
    }
}

impl Drop for Jobs {
    fn drop(&mut self) {
        self.cancel_all();
    }
}
