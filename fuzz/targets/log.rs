//! A log's index does not depend on how its bytes arrive, and every step can be followed.

#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use nirscope_core::diff::Diff;
use nirscope_core::log::{Log, runs};
use nirscope_fuzz::{index, recordings};
use nirscope_parser::{Scanner, Skimmer};

fn skimmed_index(bytes: &[u8]) -> Log {
    let mut scanner = Scanner::default();
    let mut log = Log::default();
    scanner.feed_skimmed(bytes, Skimmer::default().skim(bytes), &mut log);
    scanner.finish(&mut log);
    log
}

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    nirscope_fuzz::mutate(data, size, max_size, seed)
});

fuzz_target!(|bytes: &[u8]| {
    let whole = skimmed_index(bytes);
    let pieces = index(bytes, 1 + bytes.len() % 61);
    assert_eq!(format!("{:?}", whole.shaders), format!("{:?}", pieces.shaders));
    runs::pair_shaders(&whole.shaders, &pieces.shaders);
    let recordings = recordings(&whole, bytes);
    for recording in &recordings {
        runs::diverge(&recordings[0], recording);
        for (step, _) in recording.shader().snapshots() {
            if let Some(earlier) = recording.predecessor(step) {
                Diff::between(&recording.load(earlier).shader, &recording.load(step).shader);
            }
        }
    }
});
