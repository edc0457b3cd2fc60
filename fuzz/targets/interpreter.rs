//! Any valid shader runs, and can be compared with an edited copy, reduced with it and exported.

#![no_main]

use fastrand::Rng;
use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target};
use nirscope_core::bisect::{Settings, judge_pair, reduce};
use nirscope_core::export;
use nirscope_core::interp::{Inputs, evaluate};
use nirscope_fuzz::{edited, valid};

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    nirscope_fuzz::mutate(data, size, max_size, seed)
});

fuzz_target!(|text: &str| -> Corpus {
    let Some(before) = valid(text) else { return Corpus::Reject };
    let seed = text.bytes().map(u64::from).sum();
    evaluate(&[&before], &Inputs { seed, ..Inputs::default() }).expect("valid IR runs");
    _ = export::snapshot(&before, None);
    // Comparing takes many runs, so most inputs go without.
    let mut rng = Rng::with_seed(seed);
    if rng.u8(..4) == 0
        && let Some(after) = (0..4).find_map(|_| valid(&edited(text, &mut rng)?))
    {
        if let Some(finding) = judge_pair(&before, &after, &Settings::default()).verdict.finding() {
            reduce(finding);
            _ = export::finding(finding, None, None);
        }
    }
    Corpus::Keep
});
