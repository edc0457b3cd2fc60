//! The order in which comparisons are delivered, and how they stop.

use nirscope_core::bisect::schedule;
use std::ops::ControlFlow::{Break, Continue};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

#[test]
fn results_come_in_order_however_long_each_takes() {
    for length in [0, 1, 5000] {
        let (steps, mut delivered) = (Vec::from_iter(0..length), Vec::new());
        let judge = |&step: &u32| {
            if step.is_multiple_of(1000) {
                std::thread::sleep(Duration::from_millis(20));
            }
            step
        };
        let deliver = |_: &_, result| {
            delivered.push(result);
            Continue(())
        };
        schedule(&steps, judge, || false, deliver);
        assert_eq!(delivered, steps);
    }
}

#[test]
fn little_is_judged_beyond_a_break() {
    let (steps, judged, mut delivered) = ([(); 1_000_000], AtomicUsize::new(0), 0);
    let deliver = |_: &_, _| {
        delivered += 1;
        Break(())
    };
    schedule(&steps, |()| judged.fetch_add(1, SeqCst), || false, deliver);
    assert!(delivered == 1 && judged.into_inner() < steps.len() / 2);
}

#[test]
fn cancelling_loses_no_result() {
    let (steps, judged, mut delivered) = ([(); 10_000], AtomicUsize::new(0), 0);
    let deliver = |_: &_, _| {
        delivered += 1;
        Continue(())
    };
    schedule(&steps, |()| judged.fetch_add(1, SeqCst), || judged.load(SeqCst) > 100, deliver);
    assert!(delivered < steps.len() && delivered == judged.into_inner());
}
