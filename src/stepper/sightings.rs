//! The steps at which a text appears in a shader, and at which it disappears.

use super::search::{Event, Happening, StepSearch, complete};
use super::{Progress, StepId, Timeline};
use crate::diff::Change;
use crate::print::{Line, Printer, Query, Side, squeezed};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// Goes through the steps twice. The first round reads only their raw text, which is far quicker, to
/// pick out the steps that are likely to be events. The second looks at all the others, because
/// nirscope does not print every line as the log has it.
#[doc(hidden)]
pub struct Sightings {
    timeline: Timeline,
    query: Query,
    steps: Vec<StepId>,
    /// How many of `steps` each round has been through.
    skimmed: usize,
    examined: usize,
    /// Whether the raw text of the last step that was skimmed may hold the text.
    was_likely: bool,
    /// For each shader that has been printed, its first line that holds the text.
    first_lines: FxHashMap<StepId, Option<(Line, String)>>,
    events: BTreeMap<StepId, Event>,
}

impl Timeline {
    /// The steps at which the first line with a text appears, or the last one goes. Case and
    /// padding are ignored, and `file:line` finds the code from that source line.
    pub fn sightings(&self, text: &str, progress: &Progress) -> Vec<Event> {
        complete(Sightings::new(self, text), progress)
    }
}

impl Sightings {
    pub fn new(timeline: &Timeline, text: &str) -> Self {
        Self {
            timeline: timeline.clone(),
            query: Query::new(text),
            steps: timeline.steps().filter(|&step| timeline.has_shader(step)).collect(),
            skimmed: 0,
            examined: 0,
            was_likely: false,
            first_lines: FxHashMap::default(),
            events: BTreeMap::new(),
        }
    }

    /// Whether a step's raw text may hold the text. A step that was run here has no raw text.
    fn is_likely(&self, step: StepId) -> Option<bool> {
        if step.ran > 0 {
            return None;
        }
        let raw = self.timeline.recording().text(step.recorded)?;
        Some(self.query.may_be_in(&raw))
    }

    /// Most texts appear once and then stay, so a binary search gives a first result long before
    /// the first round would reach a late step.
    fn guess_appearance(&mut self) {
        let position = self.steps.partition_point(|&step| self.is_likely(step) == Some(false));
        if let Some(&step) = self.steps.get(position) {
            self.examine(step);
        }
    }

    fn skim(&mut self, step: StepId) {
        if let Some(is_likely) = self.is_likely(step) {
            if is_likely != self.was_likely {
                self.examine(step);
            }
            self.was_likely = is_likely;
        }
    }

    fn examine(&mut self, step: StepId) {
        let previous = self.timeline.previous(step);
        self.find_first_lines(previous.into_iter().chain([step]));
        let before = previous.and_then(|previous| self.first_lines[&previous].clone());
        let after = self.first_lines[&step].clone();
        let (happening, side, (line, text)) = match (before, after) {
            (None, Some(after)) if previous.is_none() => (Happening::Given, Side::After, after),
            (None, Some(after)) => (Happening::Changed(Change::Added), Side::After, after),
            (Some(before), None) => (Happening::Changed(Change::Removed), Side::Before, before),
            (None, None) | (Some(_), Some(_)) => return,
        };
        let event = Event { step, happening, place: (side, line), text, account: String::new() };
        self.events.insert(step, event);
    }

    /// Adds to `first_lines` the steps that it lacks, side by side.
    fn find_first_lines(&mut self, steps: impl Iterator<Item = StepId>) {
        let missing = Vec::from_iter(steps.filter(|step| !self.first_lines.contains_key(step)));
        let found: Vec<_> = missing.par_iter().map(|&step| (step, self.first_line(step))).collect();
        self.first_lines.extend(found);
    }

    fn first_line(&self, step: StepId) -> Option<(Line, String)> {
        let printer = Printer::new(self.timeline.shader(step));
        let mut lines = printer.shader().lines().into_iter();
        let line = lines.find(|&line| self.query.matches(&printer, line))?;
        Some((line, squeezed(&printer.line(line))))
    }
}

impl StepSearch for Sightings {
    fn advance(&mut self) -> bool {
        if let Some(&step) = self.steps.get(self.skimmed) {
            if self.skimmed == 0 {
                self.guess_appearance();
            }
            self.skim(step);
            self.skimmed += 1;
        } else if let Some(&step) = self.steps.get(self.examined) {
            self.examine(step);
            self.examined += 1;
        } else {
            return false;
        }
        true
    }

    fn events(&self) -> Vec<Event> {
        self.events.values().cloned().collect()
    }

    fn progress(&self) -> (usize, usize) {
        (self.examined, self.steps.len())
    }
}
