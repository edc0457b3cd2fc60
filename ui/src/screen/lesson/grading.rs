//! Grades what the learner does in the debugger, and gives feedback on it.

use super::state::LessonState;
use crate::course::{Check, Situation, Submission};
use crate::screen::debugger::{Debugger, Paragraph, Tone};
use crate::settings::{Action, Keymap};
use nirscope_core::interp::Inputs;
use nirscope_core::print::{Line, Side};

#[derive(Default)]
pub(super) struct Grading {
    /// The revision of the timeline and the inputs that were last submitted.
    submitted: Option<(usize, Inputs)>,
    /// The result of that submission, once it is known.
    judged: Option<Check>,
    /// The learner has made a try that is not yet in the bookmark.
    has_new_try: bool,
    has_tried: bool,
    /// The line that the learner has picked as the answer.
    picked: Option<(Side, Line)>,
    /// What was missing from the task when the page opened.
    first_missing: Option<String>,
    /// There is an answer or a solution that the debugger does not show yet.
    pub has_new_result: bool,
    /// The debugger's count of movements when the page last showed a new result.
    movements: usize,
}

impl LessonState {
    /// The learner's work on an open task, if that has changed since it was last judged.
    pub fn submission(&mut self, debugger: &Debugger) -> Option<Submission> {
        let task = self.open_task()?;
        let start = self.prepared().scene.as_ref()?.step;
        let inputs =
            if task.depends_on_inputs() { debugger.inputs().clone() } else { Inputs::default() };
        let state = Some((debugger.revision(), inputs.clone()));
        if self.grading.submitted == state {
            return None;
        }
        let task = task.clone();
        let grading = &mut self.grading;
        grading.has_new_try = grading.submitted.is_some() && !debugger.has_just_undone();
        grading.submitted = state;
        grading.judged = None;
        Some(Submission { task, timeline: debugger.timeline().clone(), start, inputs })
    }

    pub fn accept(&mut self, judged: Check) {
        self.grading.judged = Some(judged);
    }

    /// Takes the cursor's line as the answer to the task.
    pub fn pick(&mut self, debugger: &Debugger) {
        self.grading.picked = debugger.cursor();
        self.grading.has_new_try = true;
    }

    /// Whether the learner has moved in the debugger since the page last showed a new result.
    pub fn is_exploring(&self, debugger: &Debugger) -> bool {
        debugger.movements() != self.grading.movements
    }

    /// Checks the page's exercise, and puts the feedback into the debugger's Why pane. Returns
    /// whether the exercise has just been solved.
    pub fn grade(&mut self, debugger: &mut Debugger, keys: &Keymap) -> bool {
        let mut remarks = Vec::from_iter(self.grade_task(debugger));
        let has_new_result = std::mem::take(&mut self.grading.has_new_result);
        if has_new_result {
            self.grading.movements = debugger.movements();
            // The menu in which a task was solved would hide the result.
            debugger.close_dialogs();
            debugger.frame(self.named_lines());
        } else if self.is_exploring(debugger) {
            // The Why pane goes back from the answer to the cursor.
            self.answer = None;
        }
        remarks.extend(self.hint(keys));
        if remarks.is_empty() && self.open_task().is_some_and(|task| task.needs_pick()) {
            let text = format!(
                "{} picks the cursor's line as your answer.",
                keys.bracketed(Action::Follow)
            );
            remarks.push(Paragraph::new(Tone::Aside, text));
        }
        if let Some(overlay) = &mut debugger.overlay {
            overlay.remarks = remarks;
            overlay.verdict = self.verdict();
        }
        has_new_result && self.is_solved
    }

    /// Checks an open task. Returns what is still missing, unless the learner has not tried yet.
    fn grade_task(&mut self, debugger: &Debugger) -> Option<Paragraph> {
        if self.grading.picked.is_some_and(|picked| Some(picked) != debugger.cursor()) {
            self.grading.picked = None;
            self.grading.has_tried = false;
        }
        let situation = Situation {
            timeline: debugger.timeline(),
            shown: debugger.shown(),
            picked: self.grading.picked,
            lens: debugger.view.lens,
            values: debugger.values(),
            has_found_inputs: debugger.has_found_inputs(),
            has_saved_report: debugger.has_saved_report(),
        };
        let task = self.open_task()?;
        let scene = self.prepared().scene.as_ref()?;
        let is_waiting_for_pick = task.needs_pick() && situation.picked.is_none();
        let missing = task.missing(scene, &situation, self.grading.judged.as_ref()?).err();
        if std::mem::take(&mut self.grading.has_new_try) || missing.is_none() {
            self.grading.has_tried = true;
            let page = self.page_number();
            self.update_bookmark(|bookmark| bookmark.note_try(page, missing.as_deref()));
        }
        let Some(missing) = missing else {
            self.is_solved = true;
            self.grading.has_new_result = true;
            return None;
        };
        let first_missing = self.grading.first_missing.get_or_insert_with(|| missing.clone());
        let is_untouched = *first_missing == missing && !self.grading.has_tried;
        if is_waiting_for_pick || is_untouched {
            return None;
        }
        Some(Paragraph::new(Tone::Miss, missing).labelled("Not yet"))
    }
}
