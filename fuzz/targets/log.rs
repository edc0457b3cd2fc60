//! A log's index does not depend on how its bytes arrive, and every step can be followed.

#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use nirscope_core::diff::Diff;
use nirscope_core::log::{Log, Parsed, Recording, Snapshot, Source, runs};
use nirscope_parser::{Scanner, parse_at};
use std::sync::Arc;

struct Bytes(Vec<u8>);

impl Source for Bytes {
    fn load(&self, snapshot: &Snapshot) -> Parsed {
        parse_at(&self.0[snapshot.bytes.start as usize..snapshot.bytes.end as usize], snapshot.line)
    }
}

fn index(bytes: &[u8], chunk: usize) -> Log {
    let (mut scanner, mut log) = (Scanner::default(), Log::default());
    bytes.chunks(chunk).for_each(|chunk| scanner.feed(chunk, &mut log));
    scanner.finish(&mut log);
    log
}

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    nirscope_fuzz::mutate(data, size, max_size, seed)
});

fuzz_target!(|bytes: &[u8]| {
    let [whole, pieces] = [usize::MAX, 1 + bytes.len() % 61].map(|size| index(bytes, size).shaders);
    assert_eq!(format!("{whole:?}"), format!("{pieces:?}"));
    runs::pair_shaders(&whole, &pieces);
    let source = Arc::new(Bytes(bytes.into()));
    let recordings = Vec::from_iter(whole.into_iter().map(|s| Recording::new(s, source.clone())));
    for recording in &recordings {
        runs::diverge(&recordings[0], recording);
        for (step, _) in recording.shader().snapshots() {
            if let Some(earlier) = recording.predecessor(step) {
                Diff::between(&recording.load(earlier).shader, &recording.load(step).shader);
            }
        }
    }
});
