//! How far a long piece of work is, and whether it is still wanted.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

#[derive(Debug, Default)]
pub struct Progress {
    done: AtomicUsize,
    total: AtomicUsize,
    cancelled: AtomicBool,
}

impl Progress {
    /// Says how far the work is, and returns whether to go on.
    pub fn report(&self, done: usize, total: usize) -> bool {
        self.done.store(done, Relaxed);
        self.total.store(total, Relaxed);
        !self.is_cancelled()
    }

    /// Reports each item as it is taken, and ends early when cancelled.
    pub fn track<T>(&self, items: Vec<T>) -> impl Iterator<Item = T> {
        let total = items.len();
        let wanted = items.into_iter().enumerate().take_while(move |(n, _)| self.report(*n, total));
        wanted.map(|(_, item)| item)
    }

    pub fn fraction(&self) -> Option<f64> {
        let total = self.total.load(Relaxed);
        (total > 0).then(|| self.done.load(Relaxed) as f64 / total as f64)
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }
}
