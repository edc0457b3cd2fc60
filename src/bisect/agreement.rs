//! Whether two runs on one input gave the same results.

use super::Symptom;
use crate::interp::{
    Area, Bench, Component, End, Footprint, Form, Kind, Marks, Observer, Outcome, Scalar, Sink,
    Touch, Trial,
};
use crate::ir::{Base, Mode, Stage, Variable, from_float, mask, sign_extend, to_float};
use crate::print::Side;
use rustc_hash::FxHashSet;
use smol_str::SmolStr;

/// A later snapshot that does this many times the earlier one's work, and some, does not end.
const ENDLESS_FACTOR: u32 = 40;
const ENDLESS_MARGIN: u32 = 100_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(super) enum Agreement {
    /// Nothing defined was there to compare.
    Silent,
    Agrees,
    /// Rounding could explain the difference.
    Doubtful,
    Differs,
}

/// Two runs on one input whose results differ.
pub(super) struct Difference {
    pub trial: Trial,
    pub before: Outcome,
    pub after: Outcome,
    /// The wrong output, unless the later run did not end.
    pub wrong: Option<Wrong>,
}

#[derive(Clone, Copy)]
pub(super) struct Wrong {
    pub sink: Sink,
    pub expected: Scalar,
    /// Absent if it is not written.
    pub actual: Option<Scalar>,
}

/// Compares the runs of one pair of snapshots.
pub(super) struct Judge {
    /// The outputs that the later snapshot has stopped writing, as linking makes it do.
    dropped: FxHashSet<SmolStr>,
}

/// The sign of a zero and the bits of a NaN are the GPU's choice.
pub(super) fn agreement(expected: Scalar, actual: Scalar, size: u8, is_float: bool) -> Agreement {
    let is_float =
        size >= 16 && (is_float || (expected.marks | actual.marks).contains(Marks::FLOAT));
    let (a, b) = (to_float(expected.bits, size), to_float(actual.bits, size));
    let bound = |scalar: Scalar| if scalar.is_unstable() { 0.0 } else { f64::from(scalar.error) };
    let is_near =
        a.is_nan() && b.is_nan() || (a - b).abs() <= 2.0 * (bound(expected) + bound(actual));
    match expected {
        _ if !expected.is_defined() => Agreement::Silent,
        _ if expected.bits == actual.bits
            || is_near && (is_float || bound(expected) + bound(actual) > 0.0) =>
        {
            Agreement::Agrees
        }
        _ if expected.is_unstable() || actual.is_unstable() => Agreement::Doubtful,
        _ => Agreement::Differs,
    }
}

/// The variable or slot that a place is in.
fn root(name: &str) -> &str {
    name.split(['[', '.', '\'']).next().unwrap_or_default()
}

impl Judge {
    pub fn of(bench: &Bench) -> Self {
        let [before, after] = [Side::Before, Side::After].map(|side| Footprint::of(bench, side));
        let shader = bench.shader(Side::After);
        // A variable that is still an output has lost its store, which no linker does.
        let is_declared = |touch: &Touch| {
            let is_it = |v: &Variable| {
                v.mode == Mode::ShaderOut && v.name == touch.name && v.location().is_some()
            };
            touch.form == Form::Variable
                && !after.is_lowered()
                && shader.variables.values().any(is_it)
        };
        let lost = before.beyond(&after).filter(|touch| touch.area == Area::Output);
        let dropped = lost.filter(|touch| shader.stage != Stage::Fragment && !is_declared(touch));
        Self { dropped: dropped.map(|touch| root(&touch.name).into()).collect() }
    }

    pub fn drops_outputs(&self) -> bool {
        !self.dropped.is_empty()
    }

    /// Runs the later snapshot for as long as the earlier one's run makes reasonable.
    pub fn run_after(
        bench: &mut Bench,
        trial: &Trial,
        before: &Outcome,
        observer: &mut dyn Observer,
    ) -> Outcome {
        let limit = before.work.saturating_mul(ENDLESS_FACTOR).saturating_add(ENDLESS_MARGIN);
        bench.run(Side::After, trial, limit, observer)
    }

    /// The worst agreement among the outputs, and the first of them that differs.
    pub fn outputs(
        &self,
        bench: &Bench,
        trial: &Trial,
        before: &Outcome,
        after: &Outcome,
    ) -> (Agreement, Option<Wrong>) {
        let is_shaky = before.is_shaky || after.is_shaky;
        if after.end != End::Finished {
            let is_endless =
                after.end == End::OutOfSteps && after.work / ENDLESS_FACTOR >= before.work;
            return (
                if is_endless && !is_shaky { Agreement::Differs } else { Agreement::Doubtful },
                None,
            );
        }
        let is_memory = |sink: &Sink| bench.place(sink.place).area == Area::Memory;
        let untouched = |sink: &Sink| is_memory(sink).then(|| bench.input(sink.place, trial));
        let new = after
            .outputs
            .keys()
            .filter(|sink| is_memory(sink) && !before.outputs.contains_key(sink));
        let judged = before.outputs.keys().chain(new).filter_map(|sink| {
            let place = bench.place(sink.place);
            let expected = before.outputs.get(sink).copied().or_else(|| untouched(sink))?;
            let actual = after.outputs.get(sink).copied().or_else(|| untouched(sink));
            let is_float = place.kind.base == Base::Float && !place.kind.guessed;
            let verdict = match actual {
                Some(actual) => agreement(expected, actual, place.kind.size, is_float),
                None if !expected.is_defined()
                    || self.dropped.contains(root(&place.name.vector)) =>
                {
                    Agreement::Silent
                }
                None => Agreement::Differs,
            };
            let verdict = if is_shaky { verdict.min(Agreement::Doubtful) } else { verdict };
            Some((verdict, Wrong { sink: *sink, expected, actual }))
        });
        // A discard or a vertex count explains the outputs that go missing with it.
        let rank = |(verdict, wrong): &(Agreement, Wrong)| {
            let (place, sink) = (bench.place(wrong.sink.place), wrong.sink);
            (
                std::cmp::Reverse(*verdict),
                place.area != Area::Event,
                sink.invocation,
                sink.vertex,
                &place.name,
            )
        };
        let worst = judged.min_by_key(rank);
        worst.map_or((Agreement::Silent, None), |(verdict, wrong)| (verdict, Some(wrong)))
    }

    /// Runs both snapshots on one input.
    pub fn difference(&self, bench: &mut Bench, trial: Trial, limit: u32) -> Option<Difference> {
        let before = bench.run(Side::Before, &trial, limit, &mut ());
        if before.end != End::Finished || before.undefined.is_some() {
            return None;
        }
        let after = Self::run_after(bench, &trial, &before, &mut ());
        let (verdict, wrong) = self.outputs(bench, &trial, &before, &after);
        (verdict == Agreement::Differs).then_some(Difference { trial, before, after, wrong })
    }
}

impl Difference {
    pub fn symptom(&self, bench: &Bench) -> Symptom {
        let Some(Wrong { sink, expected, actual }) = self.wrong else { return Symptom::Endless };
        let place = bench.place(sink.place);
        let text =
            |scalar| Component::of(scalar, place.kind.size, Some(place.kind.base)).to_string();
        let name =
            bench.vector_name(sink).replacen(place.name.vector.as_str(), &place.to_string(), 1);
        Symptom::Output {
            name,
            expected: text(expected),
            actual: actual.map_or("not written".into(), text),
        }
    }

    /// Sets to a plain number each input that need not be anything else, so that the rest stand out.
    pub fn simplified(mut self, bench: &mut Bench) -> Self {
        const BUDGET: u32 = 1 << 20;
        const PLAIN: [i64; 6] = [1, 0, -1, 2, -2, 3];
        let judge = Judge::of(bench);
        let mut places: Vec<_> = self.before.reads.keys().copied().collect();
        places.retain(|&id| bench.is_free(id) && bench.place(id).area != Area::System);
        places.sort_by_key(|&id| &bench.place(id).name);
        let limit = self.before.work.saturating_mul(2);
        for id in places.into_iter().take((BUDGET / (limit + self.after.work + 1)) as usize) {
            let Kind { base, size, .. } = bench.place(id).kind;
            let plain = PLAIN.map(|number| match base {
                Base::Float => from_float(number as f64, size),
                Base::Bool => Scalar::truth(number != 0, size).bits,
                _ => number as u64 & mask(size),
            });
            let now = bench.input(id, &self.trial).bits;
            let smaller =
                [16, 1024].map(|limit| (sign_extend(now, size) % limit) as u64 & mask(size));
            let smaller = smaller.into_iter().filter(|_| matches!(base, Base::Int | Base::Uint));
            let simpler =
                plain.into_iter().chain(smaller).take_while(|&bits| bits != now).find_map(|bits| {
                    let mut trial = self.trial.clone();
                    trial.chosen.insert(id, bits);
                    judge.difference(bench, trial, limit)
                });
            self = simpler.unwrap_or(self);
        }
        self
    }
}
