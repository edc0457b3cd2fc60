//! Runs both snapshots again on the one input that shows a difference.

use super::agreement::{Agreement, Difference, OutputId, OutputStats, OutputValues};
use super::conclusion::is_required;
use super::search::free_inputs;
use crate::interp::{Harness, Inputs, Outcome, Scalar, Sink, Trace, TrialInputs};
use crate::ir::{Base, from_float, mask, sign_extend};

/// An input on which the results differ beyond doubt, with the two runs on it.
pub(super) struct Counterexample {
    pub difference: Difference,
    pub outcomes: [Outcome; 2],
}

impl Counterexample {
    /// Like `check`, for a harness that has not run yet, and so has to learn first what each
    /// snapshot reaches.
    pub fn warm_up_and_check(
        harness: &mut Harness,
        trial: TrialInputs,
        limit: u32,
        traces: &mut [Trace; 2],
    ) -> Option<Self> {
        let trials = std::slice::from_ref(&trial);
        let before = harness.run_before(trials, limit, None);
        let after = harness.run_after(trials, &before, None);
        let lost = first_lost_output(harness, &trial, &before[0], &after[0]);
        harness.run_before(trials, limit, None);
        if harness.unpaired_operations() > 0 {
            harness.cut();
        }
        Self::check(harness, trial, limit, Some(traces), lost)
    }

    /// Runs both snapshots on an input, and returns `None` unless the results differ beyond doubt.
    /// An output that only one snapshot writes here counts only if it is `wanted`.
    pub fn check(
        harness: &mut Harness,
        trial: TrialInputs,
        limit: u32,
        traces: Option<&mut [Trace; 2]>,
        wanted: Option<OutputId>,
    ) -> Option<Self> {
        let (trace_before, trace_after) = match traces {
            Some([before, after]) => (Some(before), Some(after)),
            None => (None, None),
        };
        let trials = std::slice::from_ref(&trial);
        let before = harness.run_before(trials, limit, trace_before);
        if !before[0].is_conclusive() {
            return None;
        }
        let after = harness.run_after(trials, &before, trace_after);
        let mut stats = OutputStats::default();
        stats.note_writes(harness, &before, &after);
        if let Some(wanted) = wanted {
            let record = stats.records.entry(wanted).or_default();
            record.is_written_before = true;
            record.is_written_after = true;
        }
        let outcomes = [before, after].map(|mut batch| batch.remove(0));
        let (agreement, values) = stats.compare(harness, &trial, &outcomes[0], &outcomes[1]);
        if agreement != Agreement::Differs {
            return None;
        }
        Some(Self { difference: Difference { trial, values }, outcomes })
    }

    /// The invocation that wrote the wrong output.
    pub fn writer(&self) -> u16 {
        let Some(values) = self.difference.values else { return 0 };
        self.outcomes.iter().find_map(|outcome| outcome.writer_of(values.sink)).unwrap_or(0)
    }

    /// The wrong output, as each snapshot left it.
    pub fn outputs(&self) -> [Option<Scalar>; 2] {
        self.difference.values.map_or([None; 2], |values| [values.expected, values.actual])
    }

    pub fn inputs(&self, harness: &Harness) -> Inputs {
        harness.inputs(&self.difference.trial, &self.outcomes.each_ref())
    }

    /// Sets to a plain number each input that need not be anything else, so that the rest stand
    /// out.
    pub fn simplified(mut self, harness: &mut Harness) -> Self {
        const BUDGET: u32 = 1 << 20;
        let [before, after] = &self.outcomes;
        let limit = before.steps.saturating_mul(2);
        let mut places = free_inputs(harness, before.reads.clone());
        places.truncate((BUDGET / (limit + after.steps + 1)) as usize);
        for place in places {
            let kind = harness.world.places[place].kind;
            if kind.is_address() {
                continue;
            }
            let current = harness.input(place, &self.difference.trial).bits;
            for bits in simpler_values(current, kind.base, kind.size) {
                let mut trial = self.difference.trial.clone();
                trial.chosen.insert(place, bits);
                let output = self.difference.output(harness);
                if let Some(simpler) = Self::check(harness, trial, limit, None, output) {
                    self = simpler;
                    break;
                }
            }
        }
        self
    }
}

/// The first required output that the earlier run writes, and of which the later writes no part.
fn first_lost_output(
    harness: &Harness,
    trial: &TrialInputs,
    before: &Outcome,
    after: &Outcome,
) -> Option<OutputId> {
    let output_of = |sink: &Sink| OutputId::of(harness, sink.place);
    let mut lost = Vec::new();
    for (sink, &value) in &before.outputs {
        let is_still_written = after.outputs.contains_key(sink)
            || after.outputs.keys().any(|other| output_of(other) == output_of(sink));
        let values = OutputValues { sink: *sink, expected: Some(value), actual: None };
        if !is_still_written && is_required(harness, values, trial) {
            lost.push(output_of(sink));
        }
    }
    lost.into_iter().min()
}

/// The bits to try in place of an input's current ones, the simplest first.
fn simpler_values(current: u64, base: Base, size: u8) -> impl Iterator<Item = u64> {
    let mut values = Vec::from([1i64, 0, -1, 2, -2, 3].map(|number| match base {
        Base::Float => from_float(number as f64, size),
        Base::Bool if number != 0 => mask(size),
        _ => number as u64 & mask(size),
    }));
    if matches!(base, Base::Int | Base::Uint) {
        values.extend(
            [16, 1024].map(|modulus| (sign_extend(current, size) % modulus) as u64 & mask(size)),
        );
    }
    values.into_iter().take_while(move |&bits| bits != current)
}
