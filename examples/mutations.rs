//! Measures how many small random changes to real shaders `bisect` finds.
//!
//! `cargo run --release --example mutations -- run.log ...` takes uncompressed logs.

#[path = "../tests/common/mod.rs"]
mod common;

use nirscope_core::bisect::{Cause, Settings, Verdict, judge_pair};
use nirscope_core::passes::Pipeline;
use std::collections::BTreeMap;

const MUTANTS_PER_LOG: usize = 20;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // A change to dead code, or to a lane that is only copied, could not show.
    let cleanup: Pipeline = "repeat(copy_prop,dce)".parse()?;
    let (mut rng, mut tally) = (fastrand::Rng::with_seed(0), BTreeMap::new());
    for path in std::env::args().skip(1) {
        let recordings = common::recordings(std::fs::read(path)?);
        let steps =
            recordings.iter().flat_map(|r| r.shader().snapshots().map(move |(step, _)| (r, step)));
        for (recording, step) in rng.choose_multiple(steps, MUTANTS_PER_LOG) {
            let shader = cleanup.run_each(&recording.load(step).shader, &mut drop)?;
            let Some(mutant) = common::mutate(&shader, &mut rng) else { continue };
            let judgement = judge_pair(&shader, &mutant, &Settings::default());
            let outcome = match (&judgement.verdict, &judgement.cause) {
                (Verdict::SameCode, _) => continue,
                (_, Some(Cause::Rounding)) => "unknown: rounding",
                _ if judgement.suspect.is_some() => "unknown: suspect",
                (verdict, _) => verdict.word(),
            };
            *tally.entry(outcome).or_insert(0) += 1;
        }
    }
    println!("{tally:?} of {} mutants", tally.values().sum::<usize>());
    Ok(())
}
