//! One search under one set of assumptions, and what its outputs add up to.

use super::agreement::{Agreement, Difference, Ledger, Output, Record, Wrong};
use super::search::{Ending, search};
use super::{Assumption, Cause, Evidence, Judgement};
use crate::interp::{Area, Event, Harness, Inputs, Object, Program, Scope, Setup, Trial};
use crate::ir::{Slot, Stage};
use std::collections::BTreeSet;
use std::sync::Arc;

pub(super) struct Attempt {
    pub harness: Harness,
    pub conclusion: Conclusion,
    /// The later snapshot does not read or write the varyings that the earlier one does.
    pub changes_varyings: bool,
    /// How many outputs both snapshots write, but never with a defined value.
    pub open_outputs: usize,
}

pub(super) enum Conclusion {
    Same(Judgement),
    Differs(Difference),
    Suspect(Cause, Difference),
    Undecided(Cause),
}

/// Cut points in a step that has changed more than this much else may be misplaced.
const MAX_MISMATCHES: usize = 1;

impl Attempt {
    pub fn new(stages: &[&[Arc<Program>]], pinned: &Inputs, setup: Setup) -> Self {
        let mut harness = Harness::new(stages, pinned, setup);
        let exempt = if let Some(Scope::Outputs(slots)) = setup.scope { slots } else { &[] };
        let mut ledger = Ledger { exempt, ..Ledger::default() };
        let ending = search(&mut harness, &mut ledger, pinned.seed);
        let is_one_sided_varying = |record: &Record| {
            let wrong = record.one_sided.as_ref().and_then(|difference| difference.wrong);
            record.is_written != [true; 2] && wrong.is_some_and(|wrong| wrong.is_varying(&harness))
        };
        let changes_varyings =
            harness.has_unpaired_inputs() || ledger.records.values().any(is_one_sided_varying);
        let open_outputs = ledger
            .records
            .values()
            .filter(|record| record.is_written == [true; 2] && record.agreed == 0)
            .count();
        let conclusion = match ending {
            Ending::Undecided(cause) => Conclusion::Undecided(cause),
            Ending::Differs(difference)
                if harness.cut_points.mismatches <= MAX_MISMATCHES
                    || harness.cut_points.kinds.is_empty() =>
            {
                Conclusion::Differs(difference)
            }
            Ending::Differs(difference) | Ending::Unpaired(difference) => {
                Conclusion::Suspect(unpaired(&harness), difference)
            }
            Ending::Agrees(inputs) => conclude(&harness, ledger, inputs, setup),
        };
        Self { harness, conclusion, changes_varyings, open_outputs }
    }

    /// The names of what only the earlier snapshot has reached, and only the later.
    pub fn unpaired(&self) -> [Vec<String>; 2] {
        let world = &self.harness.world;
        let mut names = [BTreeSet::new(), BTreeSet::new()];
        for (object, info) in world.objects.iter().filter(|(_, info)| info.area < Area::Shared) {
            if let [true, false] | [false, true] = info.is_known {
                names[usize::from(info.is_known[1])].insert(world.object_name(object));
            }
        }
        names.map(Vec::from_iter)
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

fn unpaired(harness: &Harness) -> Cause {
    match harness.unpaired() {
        Some((is_later, name)) => Cause::Unpaired { is_later, name },
        None => Cause::Respelled,
    }
}

/// No output that both snapshots write has differed beyond doubt. The rest have to be accounted for.
fn conclude(harness: &Harness, ledger: Ledger, inputs: usize, setup: Setup) -> Conclusion {
    let mut records = Vec::from_iter(ledger.records);
    records.sort_by_key(|(output, _)| *output);
    let only_in = |side: usize| {
        let own = records
            .iter()
            .filter(move |(_, record)| record.is_written[side] && !record.is_written[1 - side]);
        Vec::from_iter(
            own.filter_map(|(output, record)| Some((*output, record, record.one_sided.as_ref()?))),
        )
    };
    let (lost, new) = (only_in(0), only_in(1));
    let (mut assumed, mut uncompared) = (
        BTreeSet::new(),
        BTreeSet::from_iter(ledger.exempted.iter().map(|output| output.name(harness))),
    );
    let (mut suspect, mut has_moves) = (None, false);
    for &(output, record, difference) in &lost {
        let (name, Some(wrong)) = (output.name(harness), difference.wrong) else { continue };
        // A pixel that is no longer discarded gains its colours, which replace nothing.
        let is_discard = matches!(
            harness.world.info(wrong.sink.place).object,
            Object::Event(_, Event::Discarded)
        );
        let has_successor = new.iter().any(|&(new, ..)| !is_discard || !is_colour(harness, new));
        match record.moved_to {
            Some(place) if !record.has_missed => {
                let after = Output::of(harness, place).name(harness);
                assumed.insert(Assumption::MovedOutput { before: name, after });
                has_moves = true;
            }
            _ if !has_successor
                && !setup.is_partial
                && !harness.has_idle_new_effects()
                && is_required(harness, wrong, &difference.trial) =>
            {
                let wrong = Some(wrong.completed(harness, &difference.trial));
                return Conclusion::Differs(Difference { wrong, ..difference.clone() });
            }
            _ if new.is_empty()
                && !setup.is_partial
                && harness.world.places[wrong.sink.place].area == Area::Output =>
            {
                uncompared.insert(name);
            }
            _ => suspect = suspect.or(Some((Cause::LostOutput(name), difference))),
        }
    }
    for &(output, _, difference) in &new {
        let (name, Some(wrong)) = (output.name(harness), difference.wrong) else { continue };
        if !has_moves && !wrong.is_varying(harness) && setup.scope != Some(Scope::NewOutputs) {
            suspect = suspect.or(Some((Cause::NewOutput(name), difference)));
        } else if !has_moves {
            uncompared.insert(name);
        }
    }
    for (output, record) in records.iter().filter(|(_, record)| record.is_written == [true; 2]) {
        match &record.doubtful {
            Some((difference, count)) if *count > 4 * record.agreed => {
                suspect = suspect.or(Some((Cause::Rounding, difference)))
            }
            _ if record.agreed == 0 => {
                uncompared.insert(output.name(harness));
            }
            _ => {}
        }
    }
    if let Some((cause, difference)) = suspect {
        return Conclusion::Suspect(cause, difference.clone());
    } else if inputs == 0 {
        return Conclusion::Undecided(Cause::NoOutput);
    }
    uncompared.extend(harness.idle_effects());
    assumed.extend(
        harness
            .cut_points
            .kinds
            .iter()
            .map(|&(before, after)| Assumption::CutPoint { before, after }),
    );
    assumed.extend(harness.unknown_operations().into_iter().map(Assumption::Function));
    assumed.extend(harness.switches().map(Assumption::Neutral));
    assumed.extend(setup.convention.map(Assumption::Convention));
    let (reached, instructions) = harness.coverage();
    let mut judgement = Judgement::same(Evidence { inputs, reached, instructions });
    (judgement.assumed, judgement.uncompared) =
        (Vec::from_iter(assumed), Vec::from_iter(uncompared));
    Conclusion::Same(judgement)
}

fn is_colour(harness: &Harness, output: Output) -> bool {
    let Output::Component(place) = output else { return false };
    let is_mask = |(_, slot): (Stage, Slot)| slot.stem() == "SAMPLE_MASK";
    harness.world.places[place].area == Area::Output && !harness.slot(place).is_some_and(is_mask)
}

/// Whether no linker and no driver would drop an output.
pub(super) fn is_required(harness: &Harness, wrong: Wrong, trial: &Trial) -> bool {
    let info = harness.world.info(wrong.sink.place);
    match (info.area, harness.slot(wrong.sink.place)) {
        (Area::Event, _) => matches!(info.object, Object::Event(..)),
        (Area::Memory, _) => {
            wrong.completed(harness, trial).agreement(harness) == Agreement::Differs
        }
        _ if harness.is_still_declared(wrong.sink.place) => true,
        (_, Some((stage, slot))) => {
            stage == Stage::Fragment || slot == Slot::POSITION && !wrong.is_varying(harness)
        }
        _ => harness.stage() == Stage::Fragment,
    }
}
