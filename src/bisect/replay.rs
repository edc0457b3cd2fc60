//! Runs both snapshots again on the one input that shows a difference.

use super::agreement::{Agreement, Difference, Ledger, Output, Wrong};
use super::attempt::is_required;
use crate::interp::{Harness, Inputs, Outcome, Scalar, Sink, Trace, Trial};
use crate::ir::{Base, from_float, mask, sign_extend};

pub(super) struct Replay {
    pub difference: Difference,
    pub outcomes: [Outcome; 2],
}

impl Replay {
    /// For a harness that has not run yet, and so has to learn first what each snapshot reaches.
    pub fn first(
        harness: &mut Harness,
        trial: Trial,
        limit: u32,
        traces: &mut [Trace; 2],
    ) -> Option<Self> {
        let trials = [trial];
        let before = harness.run_before(&trials, limit, None);
        let after = harness.run_after(&trials, &before, None);
        let is_lost = |sink: &&Sink| {
            after[0]
                .outputs
                .keys()
                .all(|other| Output::of(harness, other.place) != Output::of(harness, sink.place))
        };
        let required = before[0]
            .outputs
            .iter()
            .filter(|(sink, _)| !after[0].outputs.contains_key(sink) && is_lost(sink));
        let required =
            required.map(|(&sink, &value)| Wrong { sink, expected: Some(value), actual: None });
        let lost = required
            .filter(|&wrong| is_required(harness, wrong, &trials[0]))
            .map(|wrong| Output::of(harness, wrong.sink.place))
            .min();
        harness.run_before(&trials, limit, None);
        if harness.unpaired_operations() > 0 {
            harness.cut();
        }
        let [trial] = trials;
        Self::of(harness, trial, limit, Some(traces), lost)
    }

    /// Gives nothing unless the results differ beyond doubt. An output that only one snapshot writes
    /// here counts only if it is `wanted`.
    pub fn of(
        harness: &mut Harness,
        trial: Trial,
        limit: u32,
        traces: Option<&mut [Trace; 2]>,
        wanted: Option<Output>,
    ) -> Option<Self> {
        let (first, second) = traces.map(|[first, second]| (first, second)).unzip();
        let trials = [trial];
        let before = harness.run_before(&trials, limit, first);
        if !before[0].is_binding() {
            return None;
        }
        let after = harness.run_after(&trials, &before, second);
        let mut ledger = Ledger::default();
        ledger.note_writes(harness, [&before, &after]);
        if let Some(wanted) = wanted {
            ledger.records.entry(wanted).or_default().is_written = [true; 2];
        }
        let ([trial], outcomes) = (trials, [before, after].map(|mut outcomes| outcomes.remove(0)));
        let (agreement, wrong) = ledger.compare(harness, &trial, &outcomes[0], &outcomes[1]);
        (agreement == Agreement::Differs)
            .then_some(Self { difference: Difference { trial, wrong }, outcomes })
    }

    pub fn output(&self, harness: &Harness) -> Option<Output> {
        self.difference.wrong.map(|wrong| Output::of(harness, wrong.sink.place))
    }

    /// The invocation that wrote the wrong output.
    pub fn writer(&self) -> u16 {
        let Some(wrong) = self.difference.wrong else { return 0 };
        self.outcomes.iter().find_map(|outcome| outcome.writer_of(wrong.sink)).unwrap_or(0)
    }

    /// The wrong output, as each snapshot left it.
    pub fn outputs(&self) -> [Option<Scalar>; 2] {
        self.difference.wrong.map_or([None; 2], |wrong| [wrong.expected, wrong.actual])
    }

    pub fn inputs(&self, harness: &Harness) -> Inputs {
        harness.inputs(&self.difference.trial, &self.outcomes.each_ref())
    }

    /// Sets to a plain number each input that need not be anything else, so that the rest stand out.
    pub fn simplified(mut self, harness: &mut Harness) -> Self {
        const BUDGET: u32 = 1 << 20;
        const PLAIN: [i64; 6] = [1, 0, -1, 2, -2, 3];
        let mut places = self.outcomes[0].reads.clone();
        places.retain(|&place| harness.world.is_free(place));
        places.sort_unstable();
        places.dedup();
        let limit = self.outcomes[0].steps.saturating_mul(2);
        places.truncate((BUDGET / (limit + self.outcomes[1].steps + 1)) as usize);
        for place in places {
            let kind = harness.world.places[place].kind;
            if kind.is_address() {
                continue;
            }
            let plain = PLAIN.map(|number| match kind.base {
                Base::Float => from_float(number as f64, kind.size),
                Base::Bool if number != 0 => mask(kind.size),
                _ => number as u64 & mask(kind.size),
            });
            let now = harness.input(place, &self.difference.trial).bits;
            let smaller = [16, 1024]
                .map(|limit| (sign_extend(now, kind.size) % limit) as u64 & mask(kind.size));
            let smaller =
                smaller.into_iter().filter(|_| matches!(kind.base, Base::Int | Base::Uint));
            for bits in plain.into_iter().chain(smaller).take_while(|&bits| bits != now) {
                let mut trial = self.difference.trial.clone();
                trial.chosen.insert(place, bits);
                if let Some(simpler) = Self::of(harness, trial, limit, None, self.output(harness)) {
                    self = simpler;
                    break;
                }
            }
        }
        self
    }
}
