//! Questions that span all steps: what became of one line, and where a text comes and goes.

use super::{Comparison, Progress, StepId, Timeline};
use crate::diff::{Change, Diff};
use crate::log::Origin;
use crate::print::{Line, Printer, Query, Side, squeezed};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Happening {
    /// It was there in the first snapshot.
    Given,
    Changed(Change),
}

#[derive(Clone, Debug)]
pub struct Event {
    pub step: StepId,
    pub happening: Happening,
    pub place: (Side, Line),
    /// The line as it reads there.
    pub text: String,
    pub account: String,
}

impl Timeline {
    /// The steps that made, changed and removed a line in view, and before those the same for what
    /// it was made from. Gives nothing for a line that is in no shader of this timeline.
    pub fn history(
        &self,
        shown: &Comparison,
        place: (Side, Line),
        progress: &Progress,
    ) -> Option<Vec<Event>> {
        let (start, line) = self.locate(shown, place)?;
        let (total, mut visited) = (self.steps().filter(|&step| self.has_shader(step)).count(), 0);
        let mut is_wanted = || {
            visited += 1;
            progress.report(visited, total)
        };

        let (mut events, mut at) = (Vec::new(), Some((start, line)));
        while let Some((step, line)) = at.filter(|_| is_wanted()) {
            let (diff, previous) = (self.diff(step), self.previous(step));
            let mut found = event(step, &diff, (Side::After, line), previous.is_none());
            let mut earlier = diff.counterpart(Side::After, line);
            // A rule's pattern says more than the diff, and knows better what came from what.
            if let Some(found) = &mut found
                && let Some(inspection) = self.inspection(step, &diff)
                && let Some(origin) = inspection.origin(line)
                && let Some((_, sentence)) = inspection.explain(&diff, Side::After, line)
            {
                (earlier, found.account) = (Some(origin), sentence.text);
            }
            events.extend(found);
            at = previous.zip(earlier.or_else(|| Some(diff.origin(line)?.0)));
        }
        events.reverse();

        let mut lines = FxHashMap::from_iter([(start, line)]);
        for step in self.steps().filter(|&step| step != start && self.has_shader(step)) {
            let inherited = self.previous(step).and_then(|previous| lines.get(&previous).copied());
            if let Some(line) = inherited.filter(|_| is_wanted()) {
                let diff = self.diff(step);
                let next = diff.counterpart(Side::Before, line);
                let place = next.map_or((Side::Before, line), |next| (Side::After, next));
                events.extend(event(step, &diff, place, false));
                lines.extend(next.map(|next| (step, next)));
            }
        }
        Some(events)
    }

    /// A line in view, as a line of the shader that some step left.
    fn locate(&self, shown: &Comparison, (side, line): (Side, Line)) -> Option<(StepId, Line)> {
        let on =
            |wanted| if side == wanted { Some(line) } else { shown.diff.counterpart(side, line) };
        let later = on(Side::After).filter(|_| shown.position.rewrites.is_none());
        let later = later.map(|line| (self.maker(shown.position.step), line));
        later.or_else(|| shown.previous.zip(on(Side::Before)))
    }

    /// The variable that a lowered load or store in view came from.
    pub fn origin(&self, shown: &Comparison, place: (Side, Line)) -> Option<Origin> {
        let (step, line) = self.locate(shown, place).filter(|(step, _)| step.ran == 0)?;
        let (function, id) = line.instr()?;
        self.recording().origin(step.recorded, function, id)
    }

    /// The steps at which the first line with a text appears, or the last one goes. Case and
    /// padding are ignored, and `file:line` finds the code from that source line.
    pub fn sightings(&self, text: &str, progress: &Progress) -> Vec<Event> {
        let wanted = Query::new(text);
        let mut found: FxHashMap<StepId, (Line, String)> = FxHashMap::default();
        let mut events = Vec::new();
        for step in progress.track(self.steps().filter(|&step| self.has_shader(step)).collect()) {
            let printer = Printer::new(self.shader(step));
            let mut lines = printer.shader().lines().into_iter();
            if let Some(line) = lines.find(|&line| wanted.matches(&printer, line)) {
                found.insert(step, (line, squeezed(&printer.line(line))));
            }
            let previous = self.previous(step);
            let (happening, side, (line, text)) =
                match (previous.and_then(|previous| found.get(&previous)), found.get(&step)) {
                    (None, Some(now)) if previous.is_none() => (Happening::Given, Side::After, now),
                    (None, Some(now)) => (Happening::Changed(Change::Added), Side::After, now),
                    (Some(was), None) => (Happening::Changed(Change::Removed), Side::Before, was),
                    _ => continue,
                };
            let (place, text) = ((side, *line), text.clone());
            events.push(Event { step, happening, place, text, account: String::new() });
        }
        events
    }
}

fn event(step: StepId, diff: &Diff, (side, line): (Side, Line), is_first: bool) -> Option<Event> {
    let (happening, account) = match diff.row_of(side, line)?.change {
        _ if is_first => {
            let source = diff
                .printer(side)
                .source_line(line)
                .map(|at| format!(", from {}:{}", at.file, at.line));
            (
                Happening::Given,
                format!("It is there in the first snapshot{}.", source.unwrap_or_default()),
            )
        }
        Change::Same => return None,
        change => (Happening::Changed(change), diff.account(side, line).text),
    };
    let text = squeezed(&diff.printer(side).line(line));
    Some(Event { step, happening, place: (side, line), text, account })
}
