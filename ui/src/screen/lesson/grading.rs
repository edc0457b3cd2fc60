//! Follows what the learner does in the debugger, and says what that deserves.

use super::study::Study;
use crate::course::{Check, Situation, Submission};
use crate::screen::debugger::{Debugger, Paragraph, Tone};
use crate::settings::{Action, Keymap};
use nirscope_core::interp::Inputs;
use nirscope_core::print::{Line, Side};

#[derive(Default)]
pub(super) struct Grading {
    /// The revision of the timeline and the inputs that were last handed in.
    submitted: Option<(usize, Inputs)>,
    /// What came of that, once it is known.
    judged: Option<Check>,
    /// The learner has made a try that is not yet on record.
    has_new_try: bool,
    has_tried: bool,
    picked: Option<(Side, Line)>,
    /// What the task lacked when the page opened.
    first_lack: Option<String>,
    /// There is an answer or a solution that the debugger has yet to be told of.
    pub has_news: bool,
    /// How often the learner had moved in the debugger when the page last said something new.
    movements: usize,
}

impl Study {
    /// The learner's work on an open task, if that has changed since it was last judged.
    pub fn submission(&mut self, debugger: &Debugger) -> Option<Submission> {
        let (task, start) = (self.open_task()?, self.prepared().scene.as_ref()?.step);
        let inputs =
            if task.depends_on_inputs() { debugger.inputs().clone() } else { Inputs::default() };
        let state = Some((debugger.revision(), inputs.clone()));
        if self.grading.submitted == state {
            return None;
        }
        let (task, grading) = (task.clone(), &mut self.grading);
        grading.has_new_try = grading.submitted.is_some() && !debugger.has_just_undone();
        (grading.submitted, grading.judged) = (state, None);
        Some(Submission { task, timeline: debugger.timeline().clone(), start, inputs })
    }

    pub fn accept(&mut self, judged: Check) {
        self.grading.judged = Some(judged);
    }

    /// Takes the cursor's line as the answer to the task.
    pub fn pick(&mut self, debugger: &Debugger) {
        (self.grading.picked, self.grading.has_new_try) = (debugger.cursor(), true);
    }

    /// Whether the learner has gone about in the code since the page last said something new.
    pub fn is_exploring(&self, debugger: &Debugger) -> bool {
        debugger.movements() != self.grading.movements
    }

    /// Sees whether the page has what it asks for, and has the debugger say so. Returns whether it
    /// has just been settled.
    pub fn grade(&mut self, debugger: &mut Debugger, keys: &Keymap) -> bool {
        let mut remarks = Vec::from_iter(self.grade_task(debugger));
        let has_news = std::mem::take(&mut self.grading.has_news);
        if has_news {
            self.grading.movements = debugger.movements();
            // The list that solved a task would hide what came of it.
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
        if let Some(guide) = &mut debugger.guide {
            (guide.remarks, guide.verdict) = (remarks, self.verdict());
        }
        has_news && self.is_settled
    }

    /// Gives what an open task still lacks, unless the learner has done nothing about it yet.
    fn grade_task(&mut self, debugger: &Debugger) -> Option<Paragraph> {
        if self.grading.picked.is_some_and(|picked| Some(picked) != debugger.cursor()) {
            (self.grading.picked, self.grading.has_tried) = (None, false);
        }
        let now = Situation {
            timeline: debugger.timeline(),
            shown: debugger.shown(),
            picked: self.grading.picked,
            lens: debugger.view.lens,
            values: debugger.values(),
            has_found_inputs: debugger.has_found_inputs(),
            has_saved_report: debugger.has_saved_report(),
        };
        let (task, scene) = (self.open_task()?, self.prepared().scene.as_ref()?);
        let is_waiting_for_pick = task.needs_pick() && now.picked.is_none();
        let (lack, page) =
            (task.missing(scene, &now, self.grading.judged.as_ref()?).err(), self.index + 1);
        if std::mem::take(&mut self.grading.has_new_try) || lack.is_none() {
            self.grading.has_tried = true;
            self.remember(|bookmark| bookmark.note_try(page, lack.as_deref()));
        }
        let Some(lack) = lack else {
            (self.is_settled, self.grading.has_news) = (true, true);
            return None;
        };
        let is_as_at_first = *self.grading.first_lack.get_or_insert_with(|| lack.clone()) == lack;
        if is_waiting_for_pick || is_as_at_first && !self.grading.has_tried {
            return None;
        }
        Some(Paragraph::new(Tone::Miss, lack).labelled("Not yet"))
    }
}
