//! Looks for an input on which two snapshots differ, as a coverage-guided fuzzer does.
//!
//! The search runs batches of seeded inputs. An input that reaches new coverage in either snapshot
//! joins the corpus, and is mutated at random or by a hint from a comparison.

use super::Cause;
use super::agreement::{Agreement, Difference, OutputStats};
use crate::interp::{End, Harness, Hint, MAX_STEPS, Outcome, PlaceId, TrialInputs};
use crate::ir::{Base, from_float, mask, to_float};
use fastrand::Rng;

/// The search ends after this many trials without new coverage.
const PATIENCE: usize = 192;

/// The search also ends once its runs have taken this many steps in all.
const BUDGET: u64 = 100_000;

/// The budget and the patience grow by this factor while the search is stuck: some store has not
/// run, or some output has hardly been compared.
const STUCK_FACTOR: u64 = 3;

/// The budget grows by this factor instead while no trial at all has agreed.
const NO_AGREEMENT_FACTOR: u64 = 8;

/// The budget does not stop the search before this many trials, whatever they cost.
const MIN_TRIALS: usize = 2;
const MIN_TRIALS_IF_STUCK: usize = 6;

/// Runs of a shader without inputs differ only in what stands for undefined values, so this many
/// do.
const TRIALS_WITHOUT_INPUTS: usize = 6;

/// How often the cut points are looked for again, as runs reach more code.
const MAX_CUT_SEARCHES: usize = 6;

/// How a search ended. What it has seen of each output is in its `OutputStats`.
pub(super) enum SearchEnd {
    Differs(Difference),
    /// The only differences depend on something that one snapshot does not read.
    Unpaired(Difference),
    /// Nothing differed, and this many inputs gave a defined output that agreed.
    Agrees {
        inputs: usize,
    },
    Undecided(Cause),
}

/// An input that has been run, and what the run suggests for mutating it.
struct CorpusEntry {
    trial: TrialInputs,
    /// The inputs that the run read and that the search may change.
    free_inputs: Vec<PlaceId>,
    hints: Vec<Hint>,
}

/// How the trials so far have come out.
#[derive(Default)]
struct TrialCounts {
    agreed: usize,
    compared: usize,
    undefined: usize,
    first_unpaired: Option<Difference>,
    last_unfinished: Option<UnfinishedRun>,
}

struct UnfinishedRun {
    is_later: bool,
    end: End,
}

struct Search<'a> {
    harness: &'a mut Harness,
    stats: &'a mut OutputStats,
    rng: Rng,
    counts: TrialCounts,
    /// The inputs that reached new coverage.
    corpus: Vec<CorpusEntry>,
    /// The inputs of the last batch whose runs compared an input for equality.
    with_equalities: Vec<CorpusEntry>,
    /// How many steps all runs have taken.
    steps: u64,
    /// How many steps a trial of the earlier snapshot may take.
    step_limit: u32,
    /// How often cut points have been looked for.
    cut_searches: usize,
    /// How many operations were unpaired when they were last looked for.
    unpaired_at_last_cut: usize,
}

pub(super) fn search(harness: &mut Harness, stats: &mut OutputStats, seed: u64) -> SearchEnd {
    let step_limit = (harness.size() * 8 + 3000 * harness.group().size.min(64)) as u32;
    let search = Search {
        harness,
        stats,
        rng: Rng::with_seed(seed),
        counts: TrialCounts::default(),
        corpus: Vec::new(),
        with_equalities: Vec::new(),
        steps: 0,
        step_limit,
        cut_searches: 0,
        unpaired_at_last_cut: 0,
    };
    search.run(seed)
}

impl Search<'_> {
    fn run(mut self, seed: u64) -> SearchEnd {
        let mut trials_run = 0;
        let mut last_new_coverage = 0;
        let mut steps_per_trial = self.harness.size() as u64 * 2;
        while !self.is_exhausted(trials_run, trials_run - last_new_coverage) {
            // Long trials go a few at a time, so that the search learns from them before it ends.
            let affordable = (BUDGET / 2 / steps_per_trial.max(1)) as usize;
            let size = self.harness.capacity().min(affordable).max(1);
            let seeds = (trials_run..trials_run + size).map(|n| seed.wrapping_add(n as u64));
            let trials = Vec::from_iter(seeds.map(|seed| self.next_trial(seed)));
            let steps_before_batch = self.steps;
            let [before, after] = match self.run_batch(&trials) {
                Ok(outcomes) => outcomes,
                Err(end) => return end,
            };
            trials_run += size;
            steps_per_trial = (self.steps - steps_before_batch) / size as u64;

            let has_timeout = before.iter().any(|run| run.end == End::OutOfSteps);
            if trials_run >= TRIALS_WITHOUT_INPUTS
                && !has_timeout
                && before.iter().all(|run| run.reads.is_empty())
            {
                break;
            }
            // Some loops are long whatever the input. A batch that only showed this costs nothing.
            if self.counts.compared == 0 && has_timeout {
                steps_per_trial *= 8;
                self.step_limit = self.step_limit.saturating_mul(8).min(MAX_STEPS);
                if self.step_limit < MAX_STEPS {
                    self.steps = steps_before_batch;
                }
            }
            if self.extend_corpus(trials, before, after) {
                last_new_coverage = trials_run;
            }
        }
        self.finish()
    }

    fn is_exhausted(&self, trials_run: usize, trials_without_news: usize) -> bool {
        let (factor, min_trials) = if self.counts.agreed == 0 {
            (NO_AGREEMENT_FACTOR, MIN_TRIALS_IF_STUCK)
        } else if self.harness.has_idle_effects() || self.stats.has_undertested_outputs() {
            (STUCK_FACTOR, MIN_TRIALS_IF_STUCK)
        } else {
            (1, MIN_TRIALS)
        };
        let is_over_budget = self.steps > BUDGET * factor && trials_run >= min_trials;
        is_over_budget || trials_without_news >= PATIENCE * factor.min(STUCK_FACTOR) as usize
    }

    /// Runs and compares a batch, and returns the outcomes of both snapshots unless the search
    /// ends.
    ///
    /// A batch that shows a mismatch is run again if it has taught the harness more about how the
    /// snapshots correspond: it was the later snapshot's first run, or it gives new cut points.
    fn run_batch(&mut self, trials: &[TrialInputs]) -> Result<[Vec<Outcome>; 2], SearchEnd> {
        loop {
            let was_warm = self.harness.is_warm();
            let before = self.harness.run_before(trials, self.step_limit, None);
            let after = self.harness.run_after(trials, &before, None);
            self.steps +=
                before.iter().chain(&after).map(|outcome| u64::from(outcome.steps)).sum::<u64>();
            self.stats.note_writes(self.harness, &before, &after);
            let difference = (0..trials.len())
                .find_map(|i| self.compare_trial(&trials[i], &before[i], &after[i]));
            let has_mismatch = difference.is_some()
                || self.counts.first_unpaired.is_some()
                || self.stats.records.values().any(|record| record.one_sided.is_some());
            if has_mismatch && (!was_warm || self.update_cut_points()) {
                self.counts = TrialCounts::default();
                self.stats.records.clear();
                continue;
            }
            if let Some(difference) = difference {
                return Err(SearchEnd::Differs(difference));
            }
            if self.counts.compared == 0
                && self.counts.last_unfinished.as_ref().is_some_and(|run| cannot_run(&run.end))
            {
                return Err(self.finish());
            }
            return Ok([before, after]);
        }
    }

    /// Looks for cut points again if that is worthwhile, and returns whether they have changed.
    fn update_cut_points(&mut self) -> bool {
        let unpaired = self.harness.unpaired_operations();
        if self.cut_searches >= MAX_CUT_SEARCHES || unpaired == self.unpaired_at_last_cut {
            return false;
        }
        self.cut_searches += 1;
        self.unpaired_at_last_cut = unpaired;
        self.harness.cut()
    }

    /// Counts a trial, and returns its difference if that is beyond doubt.
    fn compare_trial(
        &mut self,
        trial: &TrialInputs,
        before: &Outcome,
        after: &Outcome,
    ) -> Option<Difference> {
        let counts = &mut self.counts;
        if before.undefined.is_some() {
            counts.undefined += 1;
            return None;
        }
        if before.end != End::Finished {
            counts.last_unfinished =
                Some(UnfinishedRun { is_later: false, end: before.end.clone() });
            return None;
        }
        if cannot_run(&after.end) {
            counts.last_unfinished = Some(UnfinishedRun { is_later: true, end: after.end.clone() });
            return None;
        }
        counts.compared += 1;
        let (agreement, values) = self.stats.compare(self.harness, trial, before, after);
        let difference = || Difference { trial: trial.clone(), values };
        match agreement {
            Agreement::Differs => return Some(difference()),
            Agreement::Unpaired => {
                counts.first_unpaired.get_or_insert_with(difference);
            }
            Agreement::Agrees => counts.agreed += 1,
            Agreement::Doubtful | Agreement::Silent => {}
        }
        None
    }

    /// Ends a search that has found no difference beyond doubt.
    fn finish(&mut self) -> SearchEnd {
        let counts = std::mem::take(&mut self.counts);
        if let Some(difference) = counts.first_unpaired {
            return SearchEnd::Unpaired(difference);
        }
        if let Some(UnfinishedRun { is_later, end }) = counts.last_unfinished {
            // If other runs were undefined, that is the better cause to give than a timeout.
            let is_main_cause = counts.undefined == 0 || end != End::OutOfSteps;
            if is_later || (counts.compared == 0 && is_main_cause) {
                return SearchEnd::Undecided(Cause::Stopped {
                    is_later,
                    obstacle: end.to_string(),
                });
            }
        }
        if counts.compared > 0 {
            SearchEnd::Agrees { inputs: counts.agreed }
        } else {
            SearchEnd::Undecided(Cause::Undefined)
        }
    }

    /// Keeps the trials that are worth mutating, and returns whether any reached new coverage.
    fn extend_corpus(
        &mut self,
        trials: Vec<TrialInputs>,
        before: Vec<Outcome>,
        after: Vec<Outcome>,
    ) -> bool {
        let old_size = self.corpus.len();
        self.with_equalities.clear();
        for (trial, (before, after)) in trials.into_iter().zip(before.into_iter().zip(after)) {
            let has_new_coverage = before.is_new || after.is_new;
            let has_equality = before.hints.iter().any(|hint| !hint.is_ordering);
            if !has_new_coverage && !has_equality {
                continue;
            }
            let mut hints = before.hints;
            hints.extend(after.hints);
            if has_new_coverage {
                let free_inputs = free_inputs(self.harness, before.reads);
                self.corpus.push(CorpusEntry {
                    trial: trial.clone(),
                    free_inputs,
                    hints: hints.clone(),
                });
            }
            if has_equality {
                self.with_equalities.push(CorpusEntry { trial, free_inputs: Vec::new(), hints });
            }
        }
        self.corpus.len() > old_size
    }

    fn next_trial(&mut self, seed: u64) -> TrialInputs {
        if let Some(trial) = self.satisfy_equalities() {
            return trial;
        }
        let Self { harness, rng, corpus, .. } = self;
        let fresh = TrialInputs { seed, ..TrialInputs::default() };
        // Prefer recent inputs: they reached deeper branches. Position 0 stands for a fresh input.
        let position = rng.usize(..=corpus.len()).max(rng.usize(..=corpus.len()));
        if position == 0 {
            return fresh;
        }
        let parent = &corpus[position - 1];
        if !parent.free_inputs.is_empty() && rng.bool() {
            parent.mutated(harness, rng, &fresh)
        } else {
            fresh
        }
    }

    /// Sometimes returns an input of the last batch, changed so that its tests for equality hold. A
    /// test shader compares its result with an expected one, and hides a wrong result unless they
    /// match.
    fn satisfy_equalities(&mut self) -> Option<TrialInputs> {
        let CorpusEntry { mut trial, mut hints, .. } = self.with_equalities.pop()?;
        if self.rng.u8(..3) != 0 {
            return None;
        }
        hints.retain(|hint| !hint.is_ordering);
        let first = if self.rng.bool() { 0 } else { self.rng.usize(..=hints.len()) };
        let hints = &hints[first..];
        if hints.iter().all(|hint| self.harness.input(hint.place, &trial).bits == hint.bits) {
            return None;
        }
        trial.chosen.extend(hints.iter().map(|hint| (hint.place, hint.bits)));
        Some(trial)
    }
}

impl CorpusEntry {
    /// A copy of the input that may follow one hint, and takes some values from the input `fresh`.
    fn mutated(&self, harness: &Harness, rng: &mut Rng, fresh: &TrialInputs) -> TrialInputs {
        let mut trial = self.trial.clone();
        let one_sided = Vec::from_iter(self.hints.iter().filter(|hint| hint.is_one_sided));
        let hint = if rng.bool() && !one_sided.is_empty() {
            rng.choice(one_sided)
        } else {
            rng.choice(&self.hints)
        };
        if let Some(hint) = hint
            && rng.u8(..3) > 0
        {
            trial.chosen.insert(hint.place, value_near(hint, harness, rng));
        }
        // Without a hint, at least one value has to change.
        let change_counts = [0, 1, 2, self.free_inputs.len().min(96) / 3];
        let first = if hint.is_some() { 0 } else { 1 };
        let changes = change_counts[rng.usize(first..change_counts.len())];
        for _ in 0..changes {
            let place = self.free_inputs[rng.usize(..self.free_inputs.len())];
            trial.chosen.insert(place, harness.input(place, fresh).bits);
        }
        trial
    }
}

/// The bits that a hint suggests, or those of a value just above or below them.
fn value_near(hint: &Hint, harness: &Harness, rng: &mut Rng) -> u64 {
    let kind = harness.world.places[hint.place].kind;
    let nudge = if hint.is_ordering || rng.u8(..4) == 0 { rng.i64(-1..=1) } else { 0 };
    match kind.base {
        Base::Float if nudge != 0 => {
            from_float(to_float(hint.bits, kind.size) + nudge as f64 / 8.0, kind.size)
        }
        Base::Bool if hint.bits != 0 => mask(kind.size),
        Base::Bool => 0,
        _ => hint.bits.wrapping_add(nudge as u64) & mask(kind.size),
    }
}

/// The inputs among a run's reads that may be given any value, sorted and each listed once.
pub(super) fn free_inputs(harness: &Harness, mut reads: Vec<PlaceId>) -> Vec<PlaceId> {
    reads.retain(|&place| harness.world.is_free(place));
    reads.sort_unstable();
    reads.dedup();
    reads
}

/// Whether a run ended at something that the interpreter cannot do.
fn cannot_run(end: &End) -> bool {
    matches!(end, End::Obstacle(_) | End::OutOfMemory)
}
