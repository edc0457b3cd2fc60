//! Whatever is pasted can be indexed, and each excerpt in it printed, run and compared with the last.

#![no_main]

use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target};
use nirscope_core::bisect::{Settings, judge_step};
use nirscope_core::interp::Inputs;
use nirscope_core::print;
use nirscope_core::stepper::{Timeline, Values};
use nirscope_fuzz::{index, recordings};
use std::sync::Arc;

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    nirscope_fuzz::mutate(data, size, max_size, seed)
});

fuzz_target!(|bytes: &[u8]| -> Corpus {
    let mut log = index(bytes, usize::MAX);
    log.join_pair();
    for recording in recordings(&log, bytes) {
        let timeline = Timeline::new(recording.clone());
        for step in timeline.steps() {
            print::text(&timeline.shader(step));
            let comparison = Arc::new(timeline.compare(step.into()));
            for row in comparison.diff.rows() {
                comparison.statements(row);
            }
            _ = Values::new(comparison, &Inputs::default());
            judge_step(&recording, step.recorded, &Settings::default());
        }
    }
    if log.shaders.is_empty() { Corpus::Reject } else { Corpus::Keep }
});
