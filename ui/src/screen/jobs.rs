//! Slow work, off the screen's thread.

use super::context::{Activity, Completion, Job, JobKind};
use nirscope_core::stepper::Progress;
use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;
use std::time::{Duration, Instant};

/// A job that is quicker than this is never mentioned.
const NOTICEABLE: Duration = Duration::from_millis(200);

struct Running<Screen> {
    label: &'static str,
    progress: Arc<Progress>,
    since: Instant,
    /// The job that replaces this one. It starts once this one has noticed its cancellation.
    next: Option<Job<Screen>>,
}

pub struct Jobs<Screen> {
    running: BTreeMap<JobKind, Running<Screen>>,
    sender: Sender<(JobKind, Completion<Screen>)>,
    finished: Receiver<(JobKind, Completion<Screen>)>,
}

impl<Screen> Running<Screen> {
    fn is_wanted(&self) -> bool {
        !self.progress.is_cancelled() || self.next.is_some()
    }
}

impl<Screen: 'static> Jobs<Screen> {
    pub fn new() -> Self {
        let (sender, finished) = channel();
        Self { running: BTreeMap::new(), sender, finished }
    }

    /// Cancels the job of a kind, and starts the given one, if any, in its place.
    pub fn replace(&mut self, kind: JobKind, job: Option<Job<Screen>>) {
        if let Some(running) = self.running.get_mut(&kind) {
            running.progress.cancel();
            running.next = job;
        } else if let Some(job) = job {
            self.spawn(kind, job);
        }
    }

    fn spawn(&mut self, kind: JobKind, Job { label, work }: Job<Screen>) {
        let progress = Arc::new(Progress::default());
        let sender = self.sender.clone();
        self.running.insert(
            kind,
            Running { label, progress: progress.clone(), since: Instant::now(), next: None },
        );
        thread::spawn(move || {
            let result = catch_unwind(AssertUnwindSafe(|| work(&progress)));
            let completion = result.unwrap_or_else(|panic| {
                let cause = panic.downcast_ref::<String>().map(String::as_str);
                let cause = cause.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
                let message = format!("{label} failed, which is a bug in nirscope: {cause}");
                Box::new(|_, cx| cx.complain(message))
            });
            let _ = sender.send((kind, completion));
        });
    }

    /// Waits for one job to end. The completion of a cancelled job does nothing.
    pub fn wait(&mut self, timeout: Duration) -> Option<Completion<Screen>> {
        let (kind, completion) = self.finished.recv_timeout(timeout).ok()?;
        let Running { progress, next, .. } = self.running.remove(&kind)?;
        self.replace(kind, next);
        Some(if progress.is_cancelled() { Box::new(|_, _| {}) } else { completion })
    }

    /// The kinds of job whose result is still wanted.
    pub fn busy(&self) -> BTreeSet<JobKind> {
        self.running.iter().filter(|(_, job)| job.is_wanted()).map(|(kind, _)| *kind).collect()
    }

    pub fn is_idle(&self) -> bool {
        self.running.is_empty()
    }

    /// What the most urgent job of the debugger is doing. The browser counts its own progress.
    pub fn status(&self) -> Option<Activity> {
        let mut jobs = self.running.iter().filter(|(kind, _)| JobKind::DEBUGGER.contains(kind));
        let (_, job) = jobs.find(|(_, job)| job.is_wanted() && job.since.elapsed() > NOTICEABLE)?;
        Some(Activity { label: job.label.into(), fraction: job.progress.fraction() })
    }
}

impl<Screen> Drop for Jobs<Screen> {
    fn drop(&mut self) {
        for job in self.running.values() {
            job.progress.cancel();
        }
    }
}
