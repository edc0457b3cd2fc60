//! Runs one search under one set of assumptions, and draws a conclusion from what it saw of each
//! output.

use super::agreement::{Agreement, Difference, OutputId, OutputRecord, OutputStats, OutputValues};
use super::search::{SearchEnd, search};
use super::{Assumption, Cause, Evidence, Judgement};
use crate::interp::{Area, Event, Harness, Inputs, Object, Program, Scope, Setup, TrialInputs};
use crate::ir::{Slot, Stage};
use std::collections::BTreeSet;
use std::sync::Arc;

pub(super) struct SearchResult {
    pub harness: Harness,
    pub conclusion: Conclusion,
    /// The later snapshot does not read or write the varyings that the earlier one does.
    pub changes_varyings: bool,
    /// Both snapshots write some output, but it never had a defined value that agreed.
    pub has_undefined_outputs: bool,
}

pub(super) enum Conclusion {
    Same(Judgement),
    Differs(Difference),
    Suspect(Cause, Difference),
    Undecided(Cause),
}

/// Cut points may be misplaced if the snapshots differ in more than this many other places.
const MAX_MISMATCHES: usize = 1;

/// An output is a suspect if it has more than this many doubtful differences for each agreement.
const MAX_DOUBTS_PER_AGREEMENT: usize = 4;

impl SearchResult {
    pub fn new(stages: &[&[Arc<Program>]], pinned: &Inputs, setup: Setup) -> Self {
        let mut harness = Harness::new(stages, pinned, setup);
        let mut stats = OutputStats::default();
        if let Some(Scope::Outputs(slots)) = setup.scope {
            stats.exempt_slots = slots;
        }
        let end = search(&mut harness, &mut stats, pinned.seed);
        let is_one_sided_varying = |record: &OutputRecord| {
            !record.is_written_by_both()
                && record
                    .one_sided
                    .as_ref()
                    .is_some_and(|difference| difference.is_in_varying(&harness))
        };
        let changes_varyings =
            harness.has_unpaired_inputs() || stats.records.values().any(is_one_sided_varying);
        let has_undefined_outputs =
            stats.records.values().any(|record| record.is_written_by_both() && record.agreed == 0);
        let trusts_cut_points =
            harness.cut_points.mismatches <= MAX_MISMATCHES || harness.cut_points.kinds.is_empty();
        let conclusion = match end {
            SearchEnd::Undecided(cause) => Conclusion::Undecided(cause),
            SearchEnd::Differs(difference) if trusts_cut_points => Conclusion::Differs(difference),
            SearchEnd::Differs(difference) | SearchEnd::Unpaired(difference) => {
                Conclusion::Suspect(unpaired_cause(&harness), difference)
            }
            SearchEnd::Agrees { inputs } => conclude(&harness, stats, inputs, setup),
        };
        Self { harness, conclusion, changes_varyings, has_undefined_outputs }
    }

    /// The names of what only the earlier snapshot has reached, and only the later.
    pub fn unpaired(&self) -> [Vec<String>; 2] {
        let world = &self.harness.world;
        let (mut only_before, mut only_after) = (BTreeSet::new(), BTreeSet::new());
        for (object, info) in world.objects.iter().filter(|(_, info)| info.area < Area::Shared) {
            match info.is_known {
                [true, false] => only_before.insert(world.object_name(object)),
                [false, true] => only_after.insert(world.object_name(object)),
                _ => continue,
            };
        }
        [only_before, only_after].map(Vec::from_iter)
    }

    pub fn difference(&self) -> Option<&Difference> {
        match &self.conclusion {
            Conclusion::Differs(difference) | Conclusion::Suspect(_, difference) => {
                Some(difference)
            }
            _ => None,
        }
    }
}

pub(super) fn assumed_cut_points(harness: &Harness) -> impl Iterator<Item = Assumption> {
    harness.cut_points.kinds.iter().map(|&(before, after)| Assumption::CutPoint { before, after })
}

fn unpaired_cause(harness: &Harness) -> Cause {
    match harness.unpaired() {
        Some((is_later, name)) => Cause::Unpaired { is_later, name },
        None => Cause::Respelled,
    }
}

/// An output that only one snapshot writes, with a trial that shows it.
struct OneSidedOutput<'a> {
    id: OutputId,
    record: &'a OutputRecord,
    difference: &'a Difference,
}

/// Concludes a search in which no output that both snapshots write has differed beyond doubt, by
/// accounting for the outputs that are lost, new or doubtful.
fn conclude(harness: &Harness, stats: OutputStats, inputs: usize, setup: Setup) -> Conclusion {
    let mut records = Vec::from_iter(stats.records);
    records.sort_by_key(|(id, _)| *id);
    let (mut lost, mut new) = (Vec::new(), Vec::new());
    for (id, record) in &records {
        let Some(difference) = &record.one_sided else { continue };
        let output = OneSidedOutput { id: *id, record, difference };
        match (record.is_written_before, record.is_written_after) {
            (true, false) => lost.push(output),
            (false, true) => new.push(output),
            _ => {}
        }
    }

    let mut assumed = BTreeSet::new();
    let mut uncompared = BTreeSet::from_iter(stats.exempted.iter().map(|id| id.name(harness)));
    let mut first_suspect = None;
    let mut has_moves = false;
    for &OneSidedOutput { id, record, difference } in &lost {
        let Some(values) = difference.values else { continue };
        let name = id.name(harness);
        if let Some(place) = record.moved_to
            && !record.has_failed_to_move
        {
            let after = OutputId::of(harness, place).name(harness);
            assumed.insert(Assumption::MovedOutput { before: name, after });
            has_moves = true;
            continue;
        }
        // A pixel that is no longer discarded gains its colours, which replace nothing.
        let info = harness.world.info(values.sink.place);
        let is_discard = matches!(info.object, Object::Event(_, Event::Discarded));
        let has_successor = new.iter().any(|new| !is_discard || !is_colour(harness, new.id));
        if !has_successor
            && !setup.is_partial
            && !harness.has_idle_new_effects()
            && is_required(harness, values, &difference.trial)
        {
            let values = Some(values.completed(harness, &difference.trial));
            return Conclusion::Differs(Difference { values, ..difference.clone() });
        }
        if new.is_empty()
            && !setup.is_partial
            && harness.world.places[values.sink.place].area == Area::Output
        {
            uncompared.insert(name);
        } else {
            first_suspect.get_or_insert((Cause::LostOutput(name), difference));
        }
    }
    if !has_moves {
        for &OneSidedOutput { id, difference, .. } in &new {
            let Some(values) = difference.values else { continue };
            if values.is_varying(harness) || setup.scope == Some(Scope::NewOutputs) {
                uncompared.insert(id.name(harness));
            } else {
                first_suspect.get_or_insert((Cause::NewOutput(id.name(harness)), difference));
            }
        }
    }
    for (id, record) in records.iter().filter(|(_, record)| record.is_written_by_both()) {
        if let Some(difference) = &record.first_doubtful
            && record.doubtful > MAX_DOUBTS_PER_AGREEMENT * record.agreed
        {
            first_suspect.get_or_insert((Cause::Rounding, difference));
        } else if record.agreed == 0 {
            uncompared.insert(id.name(harness));
        }
    }
    if let Some((cause, difference)) = first_suspect {
        return Conclusion::Suspect(cause, difference.clone());
    }
    if inputs == 0 {
        return Conclusion::Undecided(Cause::NoOutput);
    }

    uncompared.extend(harness.idle_effects());
    assumed.extend(assumed_cut_points(harness));
    assumed.extend(harness.unknown_operations().into_iter().map(Assumption::Function));
    assumed.extend(harness.switches().map(Assumption::Neutral));
    assumed.extend(setup.convention.map(Assumption::Convention));
    let (reached, instructions) = harness.coverage();
    Conclusion::Same(Judgement {
        assumed: Vec::from_iter(assumed),
        uncompared: Vec::from_iter(uncompared),
        ..Judgement::same(Evidence { inputs, reached, instructions })
    })
}

fn is_colour(harness: &Harness, output: OutputId) -> bool {
    let OutputId::Component(place) = output else { return false };
    let is_mask = |(_, slot): (Stage, Slot)| slot.stem() == "SAMPLE_MASK";
    harness.world.places[place].area == Area::Output && !harness.slot(place).is_some_and(is_mask)
}

/// Whether an output has to stay, because no linker and no driver would drop it.
pub(super) fn is_required(harness: &Harness, values: OutputValues, trial: &TrialInputs) -> bool {
    let place = values.sink.place;
    let info = harness.world.info(place);
    match info.area {
        Area::Event => matches!(info.object, Object::Event(..)),
        Area::Memory => values.completed(harness, trial).agreement(harness) == Agreement::Differs,
        _ if harness.is_still_declared(place) => true,
        _ => match harness.slot(place) {
            Some((Stage::Fragment, _)) => true,
            Some((_, slot)) => slot == Slot::POSITION && !values.is_varying(harness),
            None => harness.stage() == Stage::Fragment,
        },
    }
}
