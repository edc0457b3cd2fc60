//! Whether two runs on one input gave the same results, output by output.

use super::Symptom;
use crate::interp::{
    Area, Component, End, Harness, Marks, Object, ObjectId, Outcome, PlaceId, Scalar, Sink, Trial,
};
use crate::ir::{Base, Stage, to_float};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cmp::Reverse;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(super) enum Agreement {
    /// Nothing defined was there to compare.
    Silent,
    Agrees,
    /// Rounding or a race could explain the difference.
    Doubtful,
    /// The difference hangs on something that only one snapshot reads.
    Unpaired,
    Differs,
}

/// One input on which the results differ.
#[derive(Clone)]
pub(super) struct Difference {
    pub trial: Trial,
    /// The wrong output, unless the later run did not end.
    pub wrong: Option<Wrong>,
}

/// An output's values, each absent if it is not written.
#[derive(Clone, Copy)]
pub(super) struct Wrong {
    pub sink: Sink,
    pub expected: Option<Scalar>,
    pub actual: Option<Scalar>,
}

/// What a verdict is given on: one component of a varying or an effect, or a whole buffer.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Output {
    Component(PlaceId),
    Whole(ObjectId),
}

/// What all trials so far have shown of one output.
#[derive(Default)]
pub(super) struct Record {
    pub is_written: [bool; 2],
    pub agreed: usize,
    /// The first difference that rounding could explain, and how many there were.
    pub doubtful: Option<(Difference, usize)>,
    /// A trial in which one snapshot wrote it, while the other had never done so.
    pub one_sided: Option<Difference>,
    /// For an output that is lost: a new one that held its value, and whether one always did.
    pub moved_to: Option<PlaceId>,
    pub has_missed: bool,
}

#[derive(Default)]
pub(super) struct Ledger {
    pub records: FxHashMap<Output, Record>,
    /// Outputs at slots whose names start like this are changed by design.
    pub exempt: &'static [&'static str],
    pub exempted: FxHashSet<Output>,
}

/// The sign of a zero and the bits of a NaN are the GPU's choice.
pub(super) fn agreement(expected: Scalar, actual: Scalar, size: u8, is_float: bool) -> Agreement {
    let marks = expected.marks | actual.marks;
    if !expected.is_defined() {
        return Agreement::Silent;
    } else if expected.bits == actual.bits {
        return Agreement::Agrees;
    }
    let bound = |scalar: Scalar| if scalar.is_unstable() { 0.0 } else { f64::from(scalar.error) };
    let tolerance = 2.0 * (bound(expected) + bound(actual));
    let is_near = |shift: u8, size: u8| {
        let [a, b] = [expected, actual].map(|scalar| to_float(scalar.bits >> shift, size));
        a.is_nan() && b.is_nan() || (a - b).abs() <= tolerance
    };
    let agrees = match marks.contains(Marks::HALVES) {
        true => is_near(0, 16) && is_near(16, 16),
        false => {
            size >= 16
                && (is_float || marks.contains(Marks::FLOAT) || tolerance > 0.0)
                && is_near(0, size)
        }
    };
    match () {
        () if agrees => Agreement::Agrees,
        () if marks.contains(Marks::UNPAIRED) => Agreement::Unpaired,
        () if expected.is_unstable() || actual.is_unstable() => Agreement::Doubtful,
        () => Agreement::Differs,
    }
}

impl Output {
    pub fn of(harness: &Harness, place: PlaceId) -> Self {
        match &harness.world.places[place] {
            own if own.area != Area::Memory => Self::Component(place),
            own => Self::Whole(own.location.object),
        }
    }

    pub fn name(self, harness: &Harness) -> String {
        match self {
            Self::Component(place) => harness.world.name(place).vector,
            Self::Whole(object) => harness.world.object_name(object),
        }
    }
}

impl Ledger {
    /// Whether some output has been written, but has hardly ever been defined.
    pub fn has_open_outputs(&self) -> bool {
        self.records.values().any(|record| record.is_written == [true; 2] && record.agreed < 2)
    }

    /// Has to see a batch before any of its trials is compared.
    pub fn note_writes(&mut self, harness: &Harness, runs: [&[Outcome]; 2]) {
        for (side, outcomes) in runs.into_iter().enumerate() {
            for (sink, value) in outcomes
                .iter()
                .filter(|outcome| outcome.is_binding() || side == 1)
                .flat_map(|outcome| &outcome.outputs)
            {
                // A pass may fill a gap between outputs with an undefined value.
                let record = self.records.entry(Output::of(harness, sink.place)).or_default();
                record.is_written[side] |= value.is_defined() || side == 0 || record.is_written[0];
            }
        }
    }

    /// The worst agreement among one trial's outputs, and the first of them that is so.
    pub fn compare(
        &mut self,
        harness: &Harness,
        trial: &Trial,
        before: &Outcome,
        after: &Outcome,
    ) -> (Agreement, Option<Wrong>) {
        let weakened = |agreement: Agreement| match agreement {
            Agreement::Differs | Agreement::Doubtful if before.is_unpaired || after.is_unpaired => {
                Agreement::Unpaired
            }
            Agreement::Differs if before.is_shaky || after.is_shaky => Agreement::Doubtful,
            other => other,
        };
        if after.end != End::Finished {
            let is_endless = Harness::is_endless(before, after);
            return (
                weakened(if is_endless { Agreement::Differs } else { Agreement::Doubtful }),
                None,
            );
        }
        let added = after.outputs.keys().filter(|sink| !before.outputs.contains_key(sink));
        let (mut worst, mut lost, mut new) = ((Agreement::Silent, None), Vec::new(), Vec::new());
        for &sink in before.outputs.keys().chain(added) {
            let (place, output) =
                (&harness.world.places[sink.place], Output::of(harness, sink.place));
            let wrong = Wrong {
                sink,
                expected: before.outputs.get(&sink).copied(),
                actual: after.outputs.get(&sink).copied(),
            };
            let is_exempt = |(_, slot): (_, crate::ir::Slot)| {
                self.exempt.iter().any(|start| slot.to_string().starts_with(start))
            };
            if !self.exempt.is_empty() && harness.slot(sink.place).is_some_and(is_exempt) {
                self.exempted.insert(output);
                continue;
            }
            let record = self.records.entry(output).or_default();
            let is_old_memory =
                place.area == Area::Memory && harness.world.info(sink.place).is_known[0];
            let is_event = matches!(harness.world.info(sink.place).object, Object::Event(..));
            if !record.is_written[1] || !record.is_written[0] && !is_old_memory && !is_event {
                if let Some(value) =
                    wrong.expected.or(wrong.actual).filter(|value| value.is_defined())
                {
                    record.one_sided.get_or_insert_with(|| Difference {
                        trial: trial.clone(),
                        wrong: Some(wrong),
                    });
                    if wrong.expected.is_some() {
                        lost.push((sink, value))
                    } else {
                        new.push((sink, value))
                    }
                }
                continue;
            }
            let wrong = wrong.completed(harness, trial);
            let verdict = weakened(wrong.agreement(harness));
            match verdict {
                Agreement::Agrees => record.agreed += 1,
                Agreement::Doubtful => {
                    record
                        .doubtful
                        .get_or_insert_with(|| {
                            (Difference { trial: trial.clone(), wrong: Some(wrong) }, 0)
                        })
                        .1 += 1;
                }
                _ => {}
            }
            let is_worse = |(known, other): (Agreement, Option<Wrong>)| {
                verdict > known
                    || verdict == known
                        && verdict >= Agreement::Unpaired
                        && other.is_some_and(|other| wrong.precedes(other, harness))
            };
            if is_worse(worst) {
                worst = (verdict, Some(wrong));
            }
        }
        let is_moved = self.look_for_moves(harness, &lost, &new);
        if is_moved && worst.0 == Agreement::Silent { (Agreement::Agrees, None) } else { worst }
    }

    /// Looks for each lost output's value among the new outputs, and tells whether one was found.
    fn look_for_moves(
        &mut self,
        harness: &Harness,
        lost: &[(Sink, Scalar)],
        new: &[(Sink, Scalar)],
    ) -> bool {
        let mut by_bits = FxHashMap::default();
        for (sink, value) in new {
            let halves = [value.bits & 0xffff, value.bits >> 16]
                .into_iter()
                .filter(|_| value.has(Marks::HALVES));
            for bits in halves.chain([value.bits]) {
                by_bits
                    .entry(bits)
                    .and_modify(|known: &mut PlaceId| *known = sink.place.min(*known))
                    .or_insert(sink.place);
            }
        }
        let mut is_moved = false;
        for &(sink, value) in lost.iter().filter(|_| !new.is_empty()) {
            let kind = harness.world.places[sink.place].kind;
            let narrowed = value.resized(kind.base, kind.size, 16).bits;
            let is_near = |(other, scalar): &&(Sink, Scalar)| {
                other.invocation == sink.invocation
                    && agreement(value, *scalar, kind.size, kind.base == Base::Float)
                        == Agreement::Agrees
            };
            let found = by_bits.get(&value.bits).or(by_bits.get(&narrowed)).copied();
            let found = found.or_else(|| Some(new.iter().take(256).find(is_near)?.0.place));
            let record = self.records.entry(Output::of(harness, sink.place)).or_default();
            record.moved_to = record.moved_to.or(found);
            record.has_missed |= found.is_none() && !value.is_unstable();
            is_moved |= found.is_some();
        }
        is_moved
    }
}

impl Wrong {
    /// Memory that is not written keeps its contents, and an event that is not noted did not happen.
    pub fn completed(self, harness: &Harness, trial: &Trial) -> Self {
        let untouched = || match harness.world.places[self.sink.place].area {
            Area::Memory => Some(harness.input(self.sink.place, trial)),
            Area::Event if harness.world.is_event_flag(self.sink.place) => Some(Scalar::ZERO),
            _ => None,
        };
        Self {
            expected: self.expected.or_else(untouched),
            actual: self.actual.or_else(untouched),
            ..self
        }
    }

    pub fn agreement(self, harness: &Harness) -> Agreement {
        let kind = harness.world.places[self.sink.place].kind;
        match (self.expected, self.actual) {
            (Some(expected), Some(actual)) => {
                agreement(expected, actual, kind.size, kind.base == Base::Float && !kind.guessed)
            }
            (Some(expected), None) if expected.is_defined() => Agreement::Differs,
            _ => Agreement::Silent,
        }
    }

    /// Whether only the next shader reads the output, so that a linker is free to change it.
    pub fn is_varying(self, harness: &Harness) -> bool {
        harness.world.places[self.sink.place].area == Area::Output
            && harness
                .slot(self.sink.place)
                .map_or(harness.stage() != Stage::Fragment, |(stage, slot)| {
                    !slot.is_read_by_hardware(stage, harness.next_stage())
                })
    }

    /// A discard or a vertex count explains the outputs that go missing with it, so it comes first.
    fn precedes(self, other: Self, harness: &Harness) -> bool {
        let rank = |wrong: Self| {
            let is_event = harness.world.is_event_flag(wrong.sink.place);
            (Reverse(is_event), wrong.is_varying(harness), wrong.sink.invocation, wrong.sink.vertex)
        };
        let name = |wrong: Self| harness.world.name(wrong.sink.place);
        rank(self).cmp(&rank(other)).then_with(|| name(self).cmp(&name(other))).is_lt()
    }
}

impl Difference {
    pub fn symptom(&self, harness: &Harness) -> Symptom {
        let Some(Wrong { sink, expected, actual }) = self.wrong else { return Symptom::Endless };
        let kind = harness.world.places[sink.place].kind;
        let is_float = [expected, actual].iter().flatten().any(|scalar| scalar.has(Marks::FLOAT));
        let base = if kind.guessed && is_float { Base::Float } else { kind.base };
        let text = |scalar: Option<Scalar>| {
            scalar.map_or("not written".into(), |scalar| {
                Component::of(scalar, kind.size, Some(base)).to_string()
            })
        };
        let name = format!("{}{}", harness.world.name(sink.place), harness.owner(sink));
        Symptom::Output { name, expected: text(expected), actual: text(actual) }
    }
}
