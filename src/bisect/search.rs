//! Looks for an input on which two snapshots differ.
//!
//! It starts from seeded inputs. Any that takes a new way through either snapshot is kept and varied,
//! at random or by a hint from a comparison.

use super::Evidence;
use super::agreement::{Agreement, Difference, Judge};
use super::probe::{Hint, Probe};
use crate::interp::{Bench, End, MAX_STEPS, PlaceId, Trial};
use crate::ir::{Base, from_float, mask, to_float};
use crate::print::Side;
use fastrand::Rng;

/// The search goes on for this many runs after the last new way, within the other limits.
const PATIENCE: usize = 200;
const MAX_RUNS: usize = 1200;

/// The work after which it stops, once it has made a few runs.
const BUDGET: u64 = 1_500_000;
const MIN_RUNS: usize = 6;

pub(super) enum Found {
    Agreement(Evidence),
    Difference(Box<Difference>),
    /// Why nothing could be compared.
    Nothing(String),
}

/// An input that has been run, and what the run suggests.
#[derive(Clone)]
struct Parent {
    trial: Trial,
    free: Vec<PlaceId>,
    hints: Vec<Hint>,
}

#[derive(Default)]
struct Tally {
    agreed: usize,
    doubtful: usize,
    silent: usize,
    undefined: usize,
    unfinished: Option<End>,
}

pub(super) fn search(bench: &mut Bench, seed: u64) -> Found {
    let judge = Judge::of(bench);
    let shaders = [Side::Before, Side::After].map(|side| bench.shader(side).clone());
    let mut probes = shaders.each_ref().map(|shader| Probe::new(shader));
    let sizes = shaders.iter().flat_map(|shader| shader.bodies());
    let instructions: usize = sizes
        .map(|(_, function)| {
            function.instrs_and_heads().filter(|&id| !function[id].is_loop()).count()
        })
        .sum();
    let (mut rng, mut tally) = (Rng::with_seed(seed), Tally::default());
    let (mut kept, mut latest) = (Vec::new(), None);
    let (mut limit, mut work, mut last_new) = (20_000 + 4 * instructions as u32, 0, 0);
    for run in 0..MAX_RUNS {
        if run > last_new + PATIENCE || run >= MIN_RUNS && work > BUDGET {
            break;
        }
        let trial =
            next_trial(bench, &mut rng, seed.wrapping_add(run as u64), (&kept, latest.take()));
        probes[0].prefers_second = rng.bool();
        let before = bench.run(Side::Before, &trial, limit, &mut probes[0]);
        work += u64::from(before.work);
        let mut free: Vec<_> =
            before.reads.keys().copied().filter(|&id| bench.is_free(id)).collect();
        let is_closed = before.reads.is_empty() && before.end == End::Finished;
        match &before.end {
            End::Unmodelled(_) => {
                return Found::Nothing(format!("in the earlier snapshot, {}", before.end));
            }
            End::Finished if before.undefined.is_some() => tally.undefined += 1,
            End::Finished => {
                let after = Judge::run_after(bench, &trial, &before, &mut probes[1]);
                work += u64::from(after.work);
                match judge.outputs(bench, &trial, &before, &after) {
                    _ if matches!(after.end, End::Unmodelled(_)) => {
                        return Found::Nothing(format!("in the later snapshot, {}", after.end));
                    }
                    (Agreement::Differs, wrong) => {
                        return Found::Difference(
                            Difference { trial, before, after, wrong }.into(),
                        );
                    }
                    (Agreement::Doubtful, _) => tally.doubtful += 1,
                    (Agreement::Agrees, _) => tally.agreed += 1,
                    (Agreement::Silent, _) => tally.silent += 1,
                }
            }
            end => {
                // Some loops are long whatever the input.
                if tally.agreed + tally.doubtful + tally.silent == 0 && run % 2 == 1 {
                    limit = limit.saturating_mul(16).min(MAX_STEPS);
                }
                tally.unfinished = Some(end.clone());
            }
        }
        // Without inputs, runs differ only in what stands for undefined values.
        if is_closed && run >= MIN_RUNS {
            break;
        }
        free.sort_unstable();
        let mut hints = Vec::from_iter(probes.iter_mut().flat_map(|probe| probe.hints.drain(..)));
        hints.retain(|hint| {
            bench.is_free(hint.place) && bench.place(hint.place).kind.size == hint.size
        });
        let parent = Parent { trial, free, hints };
        if probes.iter_mut().fold(false, |any, probe| std::mem::take(&mut probe.is_new) | any) {
            kept.push(parent.clone());
            last_new = run;
        }
        latest = Some(parent);
    }
    match tally.cause() {
        Some(cause) => Found::Nothing(cause),
        None => Found::Agreement(Evidence {
            inputs: tally.agreed,
            reached: probes.iter().map(Probe::reached).sum(),
            instructions,
        }),
    }
}

impl Tally {
    fn cause(&self) -> Option<String> {
        Some(match (self, &self.unfinished) {
            (Self { agreed: 1.., .. }, _) if self.agreed * 4 >= self.doubtful => return None,
            (Self { doubtful: 1.., .. }, _) => "the results differ, but rounding could explain it".into(),
            (Self { silent: 1.., .. }, _) => "no defined output is left to compare".into(),
            (_, Some(end)) => format!("in the earlier snapshot, {end}"),
            _ => "on every input tried, the earlier snapshot branches on an undefined value or stores out of bounds".into(),
        })
    }
}

fn next_trial(
    bench: &Bench,
    rng: &mut Rng,
    seed: u64,
    (kept, latest): (&[Parent], Option<Parent>),
) -> Trial {
    let equalities = |parent: &Parent| {
        Vec::from_iter(parent.hints.iter().copied().filter(|hint| !hint.is_ordering))
    };
    // A test compares its result with an expected one, and hides a wrong result unless they match.
    if let Some(latest) = latest.filter(|_| rng.u8(..3) == 0) {
        let hints = equalities(&latest);
        let start = if rng.bool() { 0 } else { rng.usize(..=hints.len()) };
        let differs = |hint: &Hint| bench.input(hint.place, &latest.trial).bits != hint.bits;
        if hints[start..].iter().any(differs) {
            let mut trial = latest.trial;
            trial.chosen.extend(hints[start..].iter().map(|hint| (hint.place, hint.bits)));
            return trial;
        }
    }
    // Later ones have got further.
    let parent = kept.get(rng.usize(..=kept.len()).max(rng.usize(..=kept.len())).wrapping_sub(1));
    let Some(parent) = parent.filter(|parent| !parent.free.is_empty() && rng.bool()) else {
        return Trial { seed, ..Trial::default() };
    };
    let mut trial = parent.trial.clone();
    let one_sided: Vec<_> = parent.hints.iter().filter(|hint| hint.is_one_sided).collect();
    let hint = if rng.bool() { rng.choice(one_sided) } else { rng.choice(&parent.hints) };
    if let Some(hint) = hint.filter(|_| rng.u8(..3) > 0) {
        let nudge = if hint.is_ordering || rng.u8(..4) == 0 { rng.i64(-1..=1) } else { 0 };
        let bits = match bench.place(hint.place).kind.base {
            Base::Float if nudge != 0 => {
                from_float(to_float(hint.bits, hint.size) + nudge as f64 / 8.0, hint.size)
            }
            Base::Bool => hint.bits,
            _ => hint.bits.wrapping_add(nudge as u64) & mask(hint.size),
        };
        let is_legal =
            bench.place(hint.place).kind.base != Base::Bool || [0, mask(hint.size)].contains(&bits);
        trial.chosen.extend(is_legal.then_some((hint.place, bits)));
    }
    let changes = [0, 1, 2, parent.free.len() / 3][rng.usize(usize::from(hint.is_none())..4)];
    for _ in 0..changes {
        let place = parent.free[rng.usize(..parent.free.len())];
        trial.chosen.insert(place, bench.draw(place, seed));
    }
    trial
}
