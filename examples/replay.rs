//! Measures how many recorded steps our passes reproduce, and lists the others. Then it gives the
//! share of code-changing steps that get a reason or a rule, and the commonest passes that do not.
//!
//! `cargo run --release --example replay -- run.log ...` takes uncompressed logs.

use nirscope_core::diff::Diff;
use nirscope_core::log::{Log, Parsed, Recording, Snapshot, Source};
use nirscope_core::passes::{Pass, replay};
use nirscope_core::stepper::Inspection;
use nirscope_parser::{Scanner, parse_at};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

struct Text(Vec<u8>);

impl Source for Text {
    fn load(&self, snapshot: &Snapshot) -> Parsed {
        parse_at(&self.0[snapshot.bytes.start as usize..snapshot.bytes.end as usize], snapshot.line)
    }
}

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
        let text = Arc::new(Text(std::fs::read(&path)?));
        let (mut scanner, mut log) = (Scanner::default(), Log::default());
        scanner.feed(&text.0, &mut log);
        scanner.finish(&mut log);
        for (id, shader) in log.shaders.into_iter().enumerate() {
            measure(
                &format!("{path} --shader {id}"),
                &Recording::new(shader, text.clone()),
                &mut tallies,
            );
        }
    }
    let (mut explained, mut missed) = (0, Vec::new());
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
    missed.iter().take(10).for_each(|(Reverse(count), pass)| println!("{count:>6} {pass}"));
    Ok(())
}

fn measure(place: &str, recording: &Recording, tallies: &mut Tallies) {
    for (index, step) in recording.steps().iter().enumerate() {
        let name = recording.replayed_as(index).filter(|_| !step.skipped);
        let (Some(name), Some(earlier)) = (name, recording.predecessor(index)) else { continue };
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
