//! Whether two runs on one input gave the same results, output by output.

use super::Symptom;
use crate::interp::{
    Area, Component, End, Harness, Marks, Object, ObjectId, Outcome, PlaceId, Scalar, Sink,
    TrialInputs,
};
use crate::ir::{Base, Stage, to_float};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cmp::Reverse;

/// How well two results agree, from best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(super) enum Agreement {
    /// Nothing defined was there to compare.
    Silent,
    Agrees,
    /// Rounding or a race could explain the difference.
    Doubtful,
    /// The difference depends on something that only one snapshot reads.
    Unpaired,
    Differs,
}

/// One input on which the results differ.
#[derive(Clone)]
pub(super) struct Difference {
    pub trial: TrialInputs,
    /// The wrong output's values, or `None` if the later run did not end.
    pub values: Option<OutputValues>,
}

/// An output's values, each absent if it is not written.
#[derive(Clone, Copy)]
pub(super) struct OutputValues {
    pub sink: Sink,
    pub expected: Option<Scalar>,
    pub actual: Option<Scalar>,
}

/// What a verdict is given on: one component of a varying or an effect, or a whole buffer.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum OutputId {
    Component(PlaceId),
    Buffer(ObjectId),
}

/// What all trials so far have shown of one output.
#[derive(Default)]
pub(super) struct OutputRecord {
    pub is_written_before: bool,
    pub is_written_after: bool,
    /// How often its values agreed.
    pub agreed: usize,
    /// How often they differed in a way that rounding could explain, and the first such case.
    pub doubtful: usize,
    pub first_doubtful: Option<Difference>,
    /// A trial in which one snapshot wrote the output, while the other had never done so.
    pub one_sided: Option<Difference>,
    /// For a lost output, the first new output that held its value.
    pub moved_to: Option<PlaceId>,
    /// For a lost output, whether in some trial no new output held its value.
    pub has_failed_to_move: bool,
}

/// What all trials so far have shown of each output.
#[derive(Default)]
pub(super) struct OutputStats {
    pub records: FxHashMap<OutputId, OutputRecord>,
    /// Outputs at slots whose names start like this are changed by design.
    pub exempt_slots: &'static [&'static str],
    /// The outputs that were not compared because of `exempt_slots`.
    pub exempted: FxHashSet<OutputId>,
}

/// A lost output's value is compared within rounding with at most this many new outputs.
const MAX_MOVE_CANDIDATES: usize = 256;

/// Compares two scalars within their error bounds. The sign of a zero and the bits of a NaN are the
/// GPU's choice, and do not count.
pub(super) fn agreement(expected: Scalar, actual: Scalar, size: u8, is_float: bool) -> Agreement {
    if !expected.is_defined() {
        return Agreement::Silent;
    }
    if expected.bits == actual.bits {
        return Agreement::Agrees;
    }
    let marks = expected.marks | actual.marks;
    let bound = |scalar: Scalar| if scalar.is_unstable() { 0.0 } else { f64::from(scalar.error) };
    let tolerance = 2.0 * (bound(expected) + bound(actual));
    let is_near = |shift: u8, size: u8| {
        let [a, b] = [expected, actual].map(|scalar| to_float(scalar.bits >> shift, size));
        (a.is_nan() && b.is_nan()) || (a - b).abs() <= tolerance
    };
    let agrees = if marks.contains(Marks::HALVES) {
        is_near(0, 16) && is_near(16, 16)
    } else {
        let may_be_float = is_float || marks.contains(Marks::FLOAT) || tolerance > 0.0;
        size >= 16 && may_be_float && is_near(0, size)
    };
    if agrees {
        Agreement::Agrees
    } else if marks.contains(Marks::UNPAIRED) {
        Agreement::Unpaired
    } else if expected.is_unstable() || actual.is_unstable() {
        Agreement::Doubtful
    } else {
        Agreement::Differs
    }
}

impl OutputId {
    pub fn of(harness: &Harness, place: PlaceId) -> Self {
        let info = &harness.world.places[place];
        if info.area == Area::Memory {
            Self::Buffer(info.location.object)
        } else {
            Self::Component(place)
        }
    }

    pub fn name(self, harness: &Harness) -> String {
        match self {
            Self::Component(place) => harness.world.name(place).vector,
            Self::Buffer(object) => harness.world.object_name(object),
        }
    }
}

impl OutputRecord {
    pub fn is_written_by_both(&self) -> bool {
        self.is_written_before && self.is_written_after
    }
}

impl OutputStats {
    /// Whether some output that both snapshots write has agreed fewer than two times.
    pub fn has_undertested_outputs(&self) -> bool {
        self.records.values().any(|record| record.is_written_by_both() && record.agreed < 2)
    }

    /// Notes which outputs a batch writes. Call this before comparing any of its trials.
    pub fn note_writes(&mut self, harness: &Harness, before: &[Outcome], after: &[Outcome]) {
        for outcome in before.iter().filter(|outcome| outcome.is_conclusive()) {
            for sink in outcome.outputs.keys() {
                self.record(harness, sink.place).is_written_before = true;
            }
        }
        for (sink, value) in after.iter().flat_map(|outcome| &outcome.outputs) {
            let record = self.record(harness, sink.place);
            // A pass may fill a gap between outputs with an undefined value, which is no new
            // output.
            record.is_written_after |= value.is_defined() || record.is_written_before;
        }
    }

    fn record(&mut self, harness: &Harness, place: PlaceId) -> &mut OutputRecord {
        self.records.entry(OutputId::of(harness, place)).or_default()
    }

    fn is_exempt(&self, harness: &Harness, place: PlaceId) -> bool {
        if self.exempt_slots.is_empty() {
            return false;
        }
        let Some((_, slot)) = harness.slot(place) else { return false };
        let name = slot.to_string();
        self.exempt_slots.iter().any(|prefix| name.starts_with(prefix))
    }

    /// Compares the outputs of one trial. Returns the worst agreement among them, and the values of
    /// the output that is best to report for it.
    pub fn compare(
        &mut self,
        harness: &Harness,
        trial: &TrialInputs,
        before: &Outcome,
        after: &Outcome,
    ) -> (Agreement, Option<OutputValues>) {
        // A difference counts for less if a run branched on a value that is unpaired or unstable.
        let weakened = |agreement: Agreement| match agreement {
            Agreement::Differs | Agreement::Doubtful if before.is_unpaired || after.is_unpaired => {
                Agreement::Unpaired
            }
            Agreement::Differs
                if before.has_unstable_control_flow || after.has_unstable_control_flow =>
            {
                Agreement::Doubtful
            }
            other => other,
        };
        if after.end != End::Finished {
            let is_endless = Harness::is_endless(before, after);
            let agreement = if is_endless { Agreement::Differs } else { Agreement::Doubtful };
            return (weakened(agreement), None);
        }
        let mut worst = Agreement::Silent;
        let mut worst_values = None;
        let (mut lost, mut new) = (Vec::new(), Vec::new());
        let added = after.outputs.keys().filter(|sink| !before.outputs.contains_key(sink));
        for &sink in before.outputs.keys().chain(added) {
            if self.is_exempt(harness, sink.place) {
                self.exempted.insert(OutputId::of(harness, sink.place));
                continue;
            }
            let values = OutputValues {
                sink,
                expected: before.outputs.get(&sink).copied(),
                actual: after.outputs.get(&sink).copied(),
            };
            let difference = |values| Difference { trial: trial.clone(), values: Some(values) };
            let record = self.record(harness, sink.place);
            let info = harness.world.info(sink.place);
            let is_old_memory =
                harness.world.places[sink.place].area == Area::Memory && info.is_known[0];
            let is_event = matches!(info.object, Object::Event(..));
            let exists_before = record.is_written_before || is_old_memory || is_event;
            if !exists_before || !record.is_written_after {
                if let Some(value) = values.expected.or(values.actual)
                    && value.is_defined()
                {
                    record.one_sided.get_or_insert_with(|| difference(values));
                    if values.expected.is_some() {
                        lost.push((sink, value));
                    } else {
                        new.push((sink, value));
                    }
                }
                continue;
            }
            let values = values.completed(harness, trial);
            let agreement = weakened(values.agreement(harness));
            match agreement {
                Agreement::Agrees => record.agreed += 1,
                Agreement::Doubtful => {
                    record.doubtful += 1;
                    record.first_doubtful.get_or_insert_with(|| difference(values));
                }
                _ => {}
            }
            let wins_tie = agreement == worst
                && agreement >= Agreement::Unpaired
                && worst_values.is_some_and(|other| values.precedes(other, harness));
            if agreement > worst || wins_tie {
                worst = agreement;
                worst_values = Some(values);
            }
        }
        let has_moves = self.look_for_moves(harness, &lost, &new);
        if has_moves && worst == Agreement::Silent {
            return (Agreement::Agrees, None);
        }
        (worst, worst_values)
    }

    /// Looks for each lost output's value among the new outputs, and returns whether any was found.
    fn look_for_moves(
        &mut self,
        harness: &Harness,
        lost: &[(Sink, Scalar)],
        new: &[(Sink, Scalar)],
    ) -> bool {
        if new.is_empty() {
            return false;
        }
        // The lowest new output that holds each bit pattern, whole or as one of two packed halves.
        let mut by_bits = FxHashMap::<u64, PlaceId>::default();
        for (sink, value) in new {
            let mut add = |bits| {
                let lowest = by_bits.entry(bits).or_insert(sink.place);
                *lowest = sink.place.min(*lowest);
            };
            if value.has(Marks::HALVES) {
                add(value.bits & 0xffff);
                add(value.bits >> 16);
            }
            add(value.bits);
        }
        let mut has_moves = false;
        for &(sink, value) in lost {
            let kind = harness.world.places[sink.place].kind;
            let narrowed = value.resized(kind.base, kind.size, 16).bits;
            let exact_match = by_bits.get(&value.bits).or(by_bits.get(&narrowed)).copied();
            let moved_to = exact_match.or_else(|| {
                let is_float = kind.base == Base::Float;
                let (near_match, _) =
                    new.iter().take(MAX_MOVE_CANDIDATES).find(|(other, scalar)| {
                        other.invocation == sink.invocation
                            && agreement(value, *scalar, kind.size, is_float) == Agreement::Agrees
                    })?;
                Some(near_match.place)
            });
            let record = self.record(harness, sink.place);
            record.moved_to = record.moved_to.or(moved_to);
            record.has_failed_to_move |= moved_to.is_none() && !value.is_unstable();
            has_moves |= moved_to.is_some();
        }
        has_moves
    }
}

impl OutputValues {
    /// Fills in the values that were not written. Memory that is not written keeps its contents,
    /// and an event that is not noted did not happen.
    pub fn completed(self, harness: &Harness, trial: &TrialInputs) -> Self {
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
        if harness.world.places[self.sink.place].area != Area::Output {
            return false;
        }
        match harness.slot(self.sink.place) {
            Some((stage, slot)) => !slot.is_read_by_hardware(stage, harness.next_stage()),
            None => harness.stage() != Stage::Fragment,
        }
    }

    /// Whether this output is to be reported rather than another. A discard or a vertex count
    /// explains the outputs that go missing with it, so it comes first.
    fn precedes(self, other: Self, harness: &Harness) -> bool {
        let rank = |values: Self| {
            let is_event = harness.world.is_event_flag(values.sink.place);
            (
                Reverse(is_event),
                values.is_varying(harness),
                values.sink.invocation,
                values.sink.vertex,
            )
        };
        let name = |values: Self| harness.world.name(values.sink.place);
        rank(self).cmp(&rank(other)).then_with(|| name(self).cmp(&name(other))).is_lt()
    }
}

impl Difference {
    pub fn output(&self, harness: &Harness) -> Option<OutputId> {
        self.values.map(|values| OutputId::of(harness, values.sink.place))
    }

    pub fn is_in_varying(&self, harness: &Harness) -> bool {
        self.values.is_some_and(|values| values.is_varying(harness))
    }

    pub fn symptom(&self, harness: &Harness) -> Symptom {
        let Some(OutputValues { sink, expected, actual }) = self.values else {
            return Symptom::Endless;
        };
        let kind = harness.world.places[sink.place].kind;
        let is_float = [expected, actual].iter().flatten().any(|scalar| scalar.has(Marks::FLOAT));
        let base = if kind.guessed && is_float { Base::Float } else { kind.base };
        let text = |scalar: Option<Scalar>| match scalar {
            Some(scalar) => Component::of(scalar, kind.size, Some(base)).to_string(),
            None => "not written".into(),
        };
        let name = format!("{}{}", harness.world.name(sink.place), harness.owner(sink));
        Symptom::Output { name, expected: text(expected), actual: text(actual) }
    }
}
