//! Looks for an input on which two snapshots differ.
//!
//! It runs batches of seeded inputs. Any that takes a new way through either snapshot is kept and
//! varied, at random or by a hint from a comparison.

use super::Cause;
use super::agreement::{Agreement, Difference, Ledger};
use crate::interp::{End, Harness, Hint, MAX_STEPS, Outcome, PlaceId, Trial};
use crate::ir::{Base, from_float, mask, to_float};
use fastrand::Rng;

/// The search ends after this many trials without a new way, or after this much work.
const PATIENCE: usize = 192;
const BUDGET: u64 = 100_000;

/// While some store has not run or some output is open, it may do this many times the work.
const PERSISTENCE: u64 = 3;

/// The same, while nothing at all has agreed.
const UTMOST_PERSISTENCE: u64 = 8;

/// Whatever they cost, it runs this many trials.
const MIN_TRIALS: usize = 2;

/// How often the cut points are looked for again, as runs reach more code.
const MAX_CUTS: usize = 6;

/// How a search ended. What it has seen of each output is in the ledger.
pub(super) enum Ending {
    Differs(Difference),
    /// The only differences hang on something that one snapshot does not read.
    Unpaired(Difference),
    /// With how many inputs gave a defined output that agreed.
    Agrees(usize),
    Undecided(Cause),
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
    compared: usize,
    undefined: usize,
    unpaired: Option<Difference>,
    unfinished: Option<(bool, End)>,
}

pub(super) struct Search<'a> {
    harness: &'a mut Harness,
    ledger: &'a mut Ledger,
    rng: Rng,
    tally: Tally,
    /// The inputs that went a new way, and some of the last batch.
    kept: Vec<Parent>,
    latest: Vec<Parent>,
    work: u64,
    /// How many steps a trial of the earlier snapshot may take.
    limit: u32,
    /// How often cut points have been looked for, and how many operations were unpaired then.
    cuts: (usize, usize),
}

pub(super) fn search(harness: &mut Harness, ledger: &mut Ledger, seed: u64) -> Ending {
    let limit = (harness.size() * 8 + 3000 * harness.group().size.min(64)) as u32;
    let (rng, tally, kept, latest) =
        (Rng::with_seed(seed), Tally::default(), Vec::new(), Vec::new());
    Search { harness, ledger, rng, tally, kept, latest, work: 0, limit, cuts: (0, 0) }.run(seed)
}

impl Search<'_> {
    fn run(mut self, seed: u64) -> Ending {
        let (mut count, mut last_new, mut cost) = (0, 0, self.harness.size() as u64 * 2);
        loop {
            let is_stuck = self.tally.agreed == 0
                || self.harness.has_idle_effects()
                || self.ledger.has_open_outputs();
            let factor = match self.tally.agreed {
                0 => UTMOST_PERSISTENCE,
                _ if is_stuck => PERSISTENCE,
                _ => 1,
            };
            let is_spent =
                self.work > BUDGET * factor && count >= MIN_TRIALS * if is_stuck { 3 } else { 1 };
            if is_spent || count >= last_new + PATIENCE * factor.min(3) as usize {
                return self.ending();
            }
            // Long trials go a few at a time, so that the search learns from them before it ends.
            let size = self.harness.capacity().min((BUDGET / 2 / cost.max(1)) as usize).max(1);
            let trials = Vec::from_iter(
                (count..count + size).map(|n| self.next_trial(seed.wrapping_add(n as u64))),
            );
            let work = self.work;
            let runs = match self.batch(&trials) {
                Ok(runs) => runs,
                Err(ending) => return ending,
            };
            (count, cost) = (count + size, (self.work - work) / size as u64);
            // Without inputs, runs differ only in what stands for undefined values.
            if count >= 6
                && runs[0]
                    .iter()
                    .all(|before| before.end != End::OutOfSteps && before.reads.is_empty())
            {
                return self.ending();
            }
            // Some loops are long whatever the input.
            if self.tally.compared == 0
                && runs[0].iter().any(|before| before.end == End::OutOfSteps)
            {
                cost *= 8;
                self.limit = self.limit.saturating_mul(8).min(MAX_STEPS);
                self.work = if self.limit < MAX_STEPS { work } else { self.work };
            }
            if self.keep(trials, runs) {
                last_new = count;
            }
        }
    }

    /// Runs and compares a batch, and runs it again if it changes what the snapshots are known by.
    fn batch(&mut self, trials: &[Trial]) -> Result<[Vec<Outcome>; 2], Ending> {
        loop {
            let was_warm = self.harness.is_warm();
            let before = self.harness.run_before(trials, self.limit, None);
            let after = self.harness.run_after(trials, &before, None);
            self.work +=
                before.iter().chain(&after).map(|outcome| u64::from(outcome.steps)).sum::<u64>();
            self.ledger.note_writes(self.harness, [&before, &after]);
            let mut difference = None;
            for (trial, (before, after)) in trials.iter().zip(before.iter().zip(&after)) {
                difference = self.tally(trial, before, after);
                if difference.is_some() {
                    break;
                }
            }
            let is_lopsided = self.ledger.records.values().any(|record| record.one_sided.is_some());
            let is_troubled = difference.is_some() || self.tally.unpaired.is_some() || is_lopsided;
            if is_troubled && (!was_warm || self.recut()) {
                self.tally = Tally::default();
                self.ledger.records.clear();
                continue;
            }
            return match (difference, &self.tally.unfinished) {
                (Some(difference), _) => Err(Ending::Differs(difference)),
                (_, Some((_, End::Obstacle(_) | End::OutOfMemory))) if self.tally.compared == 0 => {
                    Err(self.ending())
                }
                _ => Ok([before, after]),
            };
        }
    }

    fn recut(&mut self) -> bool {
        let unpaired = self.harness.unpaired_operations();
        if self.cuts.0 >= MAX_CUTS || unpaired == self.cuts.1 {
            return false;
        }
        self.cuts = (self.cuts.0 + 1, unpaired);
        self.harness.cut()
    }

    fn tally(&mut self, trial: &Trial, before: &Outcome, after: &Outcome) -> Option<Difference> {
        if before.undefined.is_some() {
            self.tally.undefined += 1;
            return None;
        } else if before.end != End::Finished {
            self.tally.unfinished = Some((false, before.end.clone()));
            return None;
        } else if matches!(after.end, End::Obstacle(_) | End::OutOfMemory) {
            self.tally.unfinished = Some((true, after.end.clone()));
            return None;
        }
        self.tally.compared += 1;
        let (agreement, wrong) = self.ledger.compare(self.harness, trial, before, after);
        let difference = || Difference { trial: trial.clone(), wrong };
        match agreement {
            Agreement::Differs => return Some(difference()),
            Agreement::Unpaired => drop(self.tally.unpaired.get_or_insert_with(difference)),
            Agreement::Agrees => self.tally.agreed += 1,
            Agreement::Doubtful | Agreement::Silent => {}
        }
        None
    }

    fn ending(&mut self) -> Ending {
        let Tally { agreed, compared, undefined, unpaired, unfinished } =
            std::mem::take(&mut self.tally);
        match (unpaired, unfinished) {
            (Some(difference), _) => Ending::Unpaired(difference),
            (_, Some((true, end))) => {
                Ending::Undecided(Cause::Stopped { is_later: true, obstacle: end.to_string() })
            }
            _ if compared > 0 => Ending::Agrees(agreed),
            (_, Some((is_later, end))) if undefined == 0 || end != End::OutOfSteps => {
                Ending::Undecided(Cause::Stopped { is_later, obstacle: end.to_string() })
            }
            _ => Ending::Undecided(Cause::Undefined),
        }
    }

    /// Tells whether any trial went a new way.
    fn keep(&mut self, trials: Vec<Trial>, [before, after]: [Vec<Outcome>; 2]) -> bool {
        let known = self.kept.len();
        self.latest.clear();
        for (trial, (before, after)) in trials.into_iter().zip(before.into_iter().zip(after)) {
            let is_new = before.is_new || after.is_new;
            let has_equality = before.hints.iter().any(|hint| !hint.is_ordering);
            if !is_new && !has_equality {
                continue;
            }
            let (mut free, mut hints) = (before.reads, before.hints);
            hints.extend(after.hints);
            if is_new {
                free.retain(|&place| self.harness.world.is_free(place));
                free.sort_unstable();
                free.dedup();
                self.kept.push(Parent { trial: trial.clone(), free, hints: hints.clone() });
            }
            if has_equality {
                self.latest.push(Parent { trial, free: Vec::new(), hints });
            }
        }
        self.kept.len() > known
    }

    fn next_trial(&mut self, seed: u64) -> Trial {
        let Self { harness, rng, kept, .. } = self;
        // A test compares its result with an expected one, and hides a wrong result unless they match.
        if let Some(Parent { mut trial, mut hints, .. }) =
            self.latest.pop().filter(|_| rng.u8(..3) == 0)
        {
            hints.retain(|hint| !hint.is_ordering);
            let hints = &hints[if rng.bool() { 0 } else { rng.usize(..=hints.len()) }..];
            if hints.iter().any(|hint| harness.input(hint.place, &trial).bits != hint.bits) {
                trial.chosen.extend(hints.iter().map(|hint| (hint.place, hint.bits)));
                return trial;
            }
        }
        // Prefer recent inputs: they reached deeper branches.
        let parent =
            kept.get(rng.usize(..=kept.len()).max(rng.usize(..=kept.len())).wrapping_sub(1));
        let Some(parent) = parent.filter(|parent| !parent.free.is_empty() && rng.bool()) else {
            return Trial { seed, ..Trial::default() };
        };
        let mut trial = parent.trial.clone();
        let one_sided = Vec::from_iter(parent.hints.iter().filter(|hint| hint.is_one_sided));
        let hint = if rng.bool() && !one_sided.is_empty() {
            rng.choice(one_sided)
        } else {
            rng.choice(&parent.hints)
        };
        if let Some(hint) = hint.filter(|_| rng.u8(..3) > 0) {
            let kind = harness.world.places[hint.place].kind;
            let nudge = if hint.is_ordering || rng.u8(..4) == 0 { rng.i64(-1..=1) } else { 0 };
            let bits = match kind.base {
                Base::Float if nudge != 0 => {
                    from_float(to_float(hint.bits, kind.size) + nudge as f64 / 8.0, kind.size)
                }
                Base::Bool if hint.bits != 0 => mask(kind.size),
                Base::Bool => 0,
                _ => hint.bits.wrapping_add(nudge as u64) & mask(kind.size),
            };
            trial.chosen.insert(hint.place, bits);
        }
        let changes =
            [0, 1, 2, parent.free.len().min(96) / 3][rng.usize(usize::from(hint.is_none())..4)];
        for _ in 0..changes {
            let place = parent.free[rng.usize(..parent.free.len())];
            trial
                .chosen
                .insert(place, harness.input(place, &Trial { seed, ..Trial::default() }).bits);
        }
        trial
    }
}
