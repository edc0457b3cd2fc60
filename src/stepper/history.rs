//! What became of one line through all steps, and what it was made from.

use super::search::{Event, Happening, StepSearch, complete};
use super::{Comparison, Progress, StepId, Timeline};
use crate::diff::{Change, Diff};
use crate::log::Origin;
use crate::print::{Line, Printer, Side, squeezed};
use rustc_hash::FxHashMap;

/// Follows a line back to where it came from, and then forward to the last step.
#[doc(hidden)]
pub struct History {
    timeline: Timeline,
    /// The step that the way back has reached, and the line in that step's shader.
    earliest: Option<(StepId, Line)>,
    /// The events of the way back, the latest first.
    earlier: Vec<Event>,
    /// The steps that the way forward has yet to look at, the last first.
    ahead: Vec<StepId>,
    /// The line in the shader of each step that the way forward has found it in.
    lines: FxHashMap<StepId, Line>,
    later: Vec<Event>,
    visited: usize,
    total: usize,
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
        Some(complete(History::new(self, shown, place)?, progress))
    }

    /// The variable that a lowered load or store in view came from.
    pub fn origin(&self, shown: &Comparison, place: (Side, Line)) -> Option<Origin> {
        let (step, line) = self.locate(shown, place).filter(|(step, _)| step.ran == 0)?;
        let (function, id) = line.instr()?;
        self.recording().origin(step.recorded, function, id)
    }

    /// A line in view, as a line of the shader that some step left.
    fn locate(&self, shown: &Comparison, (side, line): (Side, Line)) -> Option<(StepId, Line)> {
        let is_whole_step = shown.position.rewrites.is_none();
        if is_whole_step && let Some(line) = shown.diff.on_side(Side::After, (side, line)) {
            return Some((self.maker(shown.position.step), line));
        }
        Some((shown.previous?, shown.diff.on_side(Side::Before, (side, line))?))
    }
}

impl History {
    pub fn new(timeline: &Timeline, shown: &Comparison, place: (Side, Line)) -> Option<Self> {
        let (start, line) = timeline.locate(shown, place)?;
        let steps = Vec::from_iter(timeline.steps().filter(|&step| timeline.has_shader(step)));
        Some(Self {
            timeline: timeline.clone(),
            earliest: Some((start, line)),
            earlier: Vec::new(),
            total: steps.len(),
            ahead: steps.into_iter().rev().filter(|&step| step > start).collect(),
            lines: FxHashMap::from_iter([(start, line)]),
            later: Vec::new(),
            visited: 0,
        })
    }

    /// Notes what a step did to a line of its shader, and returns what the line was before it.
    fn step_back(&mut self, step: StepId, line: Line) -> Option<(StepId, Line)> {
        let Some(previous) = self.timeline.previous(step) else {
            let printer = Printer::new(self.timeline.shader(step));
            let account = match printer.source_line(line) {
                Some(source) => format!(
                    "It is there in the first snapshot, from {}:{}.",
                    source.file, source.line
                ),
                None => "It is there in the first snapshot.".into(),
            };
            self.earlier.push(given(step, &printer, line, account));
            return None;
        };
        let diff = self.timeline.diff(step);
        let mut earlier_line = diff.counterpart(Side::After, line);
        if let Some(mut event) = change(step, &diff, (Side::After, line)) {
            // A rule's pattern says more than the diff, and knows better what came from what.
            if let Some(inspection) = self.timeline.inspection(step, &diff)
                && let Some(origin) = inspection.origin(line)
                && let Some((_, sentence)) = inspection.explain(&diff, Side::After, line)
            {
                earlier_line = Some(origin);
                event.account = sentence.text;
            }
            self.earlier.push(event);
        }
        match earlier_line {
            Some(earlier_line) => Some((previous, earlier_line)),
            None => Some((previous, diff.origin(line)?.0)),
        }
    }

    /// Notes what a step did to the line, if the shader that it started from has that.
    fn step_forward(&mut self, step: StepId) {
        let previous = self.timeline.previous(step);
        let Some(&line) = previous.and_then(|previous| self.lines.get(&previous)) else { return };
        let diff = self.timeline.diff(step);
        let mut place = (Side::Before, line);
        if let Some(later_line) = diff.counterpart(Side::Before, line) {
            self.lines.insert(step, later_line);
            place = (Side::After, later_line);
        }
        self.later.extend(change(step, &diff, place));
    }
}

impl StepSearch for History {
    fn advance(&mut self) -> bool {
        if let Some((step, line)) = self.earliest {
            self.earliest = self.step_back(step, line);
        } else if let Some(step) = self.ahead.pop() {
            self.step_forward(step);
        } else {
            return false;
        }
        self.visited += 1;
        true
    }

    /// Until the way back has ended, the first event is how far that has come.
    fn events(&self) -> Vec<Event> {
        let mut events = Vec::new();
        if let Some((step, line)) = self.earliest {
            let account = "It is there after this step. Earlier steps have not been traced yet.";
            events.push(given(
                step,
                &Printer::new(self.timeline.shader(step)),
                line,
                account.into(),
            ));
        }
        events.extend(self.earlier.iter().rev().chain(&self.later).cloned());
        events
    }

    fn progress(&self) -> (usize, usize) {
        (self.visited, self.total)
    }
}

fn given(step: StepId, printer: &Printer, line: Line, account: String) -> Event {
    let text = squeezed(&printer.line(line));
    Event { step, happening: Happening::Given, place: (Side::After, line), text, account }
}

/// What a step did to a line, unless it left it alone.
fn change(step: StepId, diff: &Diff, (side, line): (Side, Line)) -> Option<Event> {
    let change = diff.row_of(side, line)?.change;
    if change == Change::Same {
        return None;
    }
    Some(Event {
        step,
        happening: Happening::Changed(change),
        place: (side, line),
        text: squeezed(&diff.printer(side).line(line)),
        account: diff.account(side, line).text,
    })
}
