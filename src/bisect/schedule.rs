//! Runs comparisons on all cores, and hands their results over in order as they come.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};
use std::sync::{Mutex, PoisonError};
use std::thread;

/// A thread takes up to this many neighbouring steps at once, because they share snapshots.
const MAX_BATCH: usize = 8;

/// How many batches each thread may finish ahead of a slow one. This bounds the results that wait.
const MAX_BATCHES_AHEAD: usize = 64;

/// Calls `judge` for each step on all cores, and `deliver` on this thread, in the order of `steps`.
///
/// Once `deliver` breaks, it is not called again. Once `is_cancelled` holds, no further step is
/// started, but those that have been judged are still delivered, even if they leave gaps.
#[doc(hidden)]
pub fn schedule<Step: Sync, Outcome: Send>(
    steps: &[Step],
    judge: impl Fn(&Step) -> Outcome + Sync,
    is_cancelled: impl Fn() -> bool + Sync,
    mut deliver: impl FnMut(&Step, Outcome) -> ControlFlow<()>,
) {
    let threads = rayon::current_num_threads().min(steps.len());
    let queue = Mutex::new(steps);
    let is_stopped = AtomicBool::new(false);
    let (announcer, batches) = mpsc::sync_channel(threads * MAX_BATCHES_AHEAD);
    let work = |announcer: SyncSender<_>| {
        while let Some((batch, results)) = next_batch(&queue, threads, &announcer) {
            for step in batch {
                if is_stopped.load(Relaxed) || is_cancelled() {
                    return;
                }
                let _ = results.send((step, judge(step)));
            }
        }
    };
    // These threads block while they wait their turn, which a thread of rayon's pool must not do.
    thread::scope(|scope| {
        for announcer in std::iter::repeat_n(announcer, threads) {
            scope.spawn(|| work(announcer));
        }
        for (step, result) in batches.into_iter().flatten() {
            if deliver(step, result).is_break() {
                break;
            }
        }
        is_stopped.store(true, Relaxed);
    });
}

/// Takes steps off the queue, with a channel for their results. The channel is announced while the
/// queue is locked, so channels arrive in the order of the steps.
fn next_batch<'a, Step, T>(
    queue: &Mutex<&'a [Step]>,
    threads: usize,
    announcer: &SyncSender<Receiver<T>>,
) -> Option<(&'a [Step], Sender<T>)> {
    let mut queue = queue.lock().unwrap_or_else(PoisonError::into_inner);
    // Batches shrink towards the end, so that all threads finish together.
    let length = (queue.len() / (4 * threads)).clamp(1, MAX_BATCH);
    let batch = queue.split_off(..length)?;
    let (sender, receiver) = mpsc::channel();
    announcer.send(receiver).ok()?;
    Some((batch, sender))
}
