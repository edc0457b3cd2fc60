//! Measures how many recorded steps our passes reproduce, and lists the others. Then it gives the
//! share of code-changing steps that get a reason or a rule, and the commonest passes that do not.
//!
//! `cargo run --release --example replay -- run.log ...` takes uncompressed logs.

#[path = "../tests/common/mod.rs"]
mod common;

use nirscope_core::diff::Diff;
use nirscope_core::log::Recording;
use nirscope_core::passes::{Pass, replay};
use nirscope_core::stepper::Inspection;
use std::cmp::Reverse;
use std::collections::BTreeMap;

#[derive(Default)]
struct Tally {
    reproduced: usize,
    steps: usize,
}

/// By pass, and by whether Mesa changed the code.
type Tallies = BTreeMap<(String, bool), Tally>;

fn main() -> std::io::Result<()> {
    let mut tallies = Tallies::new();
    for path in std::env::args().skip(1) {
        for (id, recording) in common::recordings(std::fs::read(&path)?).iter().enumerate() {
            measure(&format!("{path} --shader {id}"), recording, &mut tallies);
        }
    }
    let mut explained = 0;
    let mut missed = Vec::new();
    for ((pass, changed), Tally { reproduced, steps }) in tallies {
        let kind = if changed { "with a change" } else { "with no change" };
        if reproduced > 0 {
            println!("{pass:<44} {reproduced:>6} of {steps:>6} steps {kind}");
        }
        if changed {
            explained += reproduced;
            missed.push((Reverse(steps - reproduced), pass));
        }
    }
    missed.sort();
    let rest: usize = missed.iter().map(|(count, _)| count.0).sum();
    println!(
        "\n{explained} of {} code-changing steps get a reason or a rule. Without:",
        explained + rest
    );
    for (Reverse(count), pass) in missed.iter().take(10) {
        println!("{count:>6} {pass}");
    }
    Ok(())
}

fn measure(place: &str, recording: &Recording, tallies: &mut Tallies) {
    for (index, step) in recording.steps().iter().enumerate() {
        if step.skipped || recording.shader().is_text(index) {
            continue;
        }
        let Some(name) = recording.replayed_as(index) else { continue };
        let Some(earlier) = recording.predecessor(index) else { continue };
        let before = recording.load(earlier).shader;
        let after = step.snapshot.as_ref().map(|_| recording.load(index).shader);
        let diff = after.as_ref().map(|after| Diff::between(&before, after));
        let theirs = diff.as_ref().map(Diff::counts).unwrap_or_default();
        let tally = tallies.entry((name.into(), theirs.code() > 0)).or_default();
        tally.steps += 1;
        match replay(name, &before, after.as_ref()) {
            Some(replay) if replay.agrees => tally.reproduced += 1,
            Some(replay) => {
                let ours = Diff::of_run(&before, &replay.run.after).counts();
                eprintln!("{place} --step {index}: {name}: Mesa [{theirs}], ours [{ours}]");
            }
            None if Pass::named(name).is_some() => {
                eprintln!("{place} --step {index}: {name}: ours cannot run")
            }
            None => {
                tally.reproduced +=
                    usize::from(diff.and_then(|diff| Inspection::of(name, &diff)).is_some())
            }
        }
    }
}
