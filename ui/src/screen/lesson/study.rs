//! How the learner is doing on one page of a lesson.

use crate::course::{Answer, Lesson, Page, Scene, Situation};
use crate::screen::debugger::{Cursor, Debugger, Guide, Paragraph, Session, Tone, View};
use crate::screen::logs::Logs;
use crate::screen::widgets::{Hints, hints};
use crate::settings::Action;

pub struct Study {
    pub lesson: Lesson,
    /// The page, counted from 0.
    pub index: usize,
    pub is_settled: bool,
    /// The last choice made, and how often the learner had moved in the debugger by then.
    chosen: Option<(usize, usize)>,
    /// What the task lacked when the page opened.
    first_lack: Option<String>,
}

impl Study {
    pub fn new(lesson: Lesson, index: usize) -> Self {
        Self { lesson, index, is_settled: false, chosen: None, first_lack: None }
    }

    pub fn page(&self) -> &Page {
        &self.lesson.pages[self.index].0
    }

    fn scene(&self) -> &Scene {
        &self.lesson.pages[self.index].1
    }

    /// The debugger as the page wants it. `split` is the learner's own choice of layout.
    pub fn debugger(&self, split: Option<bool>) -> Debugger {
        let (page, scene) = (self.page(), self.scene());
        let session = Session::new(scene.shader, scene.timeline.clone(), scene.step, None);
        let (logs, cursor) =
            (Logs::new(scene.input.clone()), scene.cursor.map_or(Cursor::Free, Cursor::At));
        let mut debugger = Debugger::new(logs, session, cursor)
            .with_inputs(scene.inputs.clone().unwrap_or_default());
        let hides_values = page.question.as_ref().is_some_and(|question| question.hides_values());
        let shows_values = scene.inputs.is_some() && !hides_values;
        debugger.view =
            View { unfolded: true, shows_values, lens: page.lens, split, ..View::default() };
        let choices = page.question.iter().flat_map(|question| &question.choices);
        let numbered =
            choices.zip(1..).map(|(name, number): (_, usize)| (name.clone(), number.to_string()));
        let signs =
            numbered.chain(page.point.iter().map(|name| (name.clone(), "»".into()))).collect();
        debugger.guide = Some(Guide { signs, choices: scene.answers.len(), ..Guide::default() });
        debugger
    }

    /// Takes a choice, and returns whether the question has it.
    pub fn answer(&mut self, choice: usize, debugger: &Debugger) -> bool {
        let Some(answer) = self.scene().answers.get(choice) else { return false };
        self.is_settled |= answer.is_right;
        self.chosen = Some((choice, debugger.movements()));
        true
    }

    /// Whether values that would have given the answer away may now be shown.
    pub fn reveals_values(&self) -> bool {
        self.is_settled && self.scene().inputs.is_some()
    }

    /// Sees whether the debugger shows what the page asks for, and has it say what that deserves.
    pub fn grade(&mut self, debugger: &mut Debugger) {
        let lack = self.lack(debugger);
        if lack.is_none() && self.page().task.is_some() && !self.is_settled {
            self.is_settled = true;
            // The list that did it would hide what came of it.
            debugger.close_dialogs();
        }
        self.first_lack = self.first_lack.take().or(lack.clone());
        let news = lack.filter(|lack| self.first_lack.as_ref() != Some(lack));
        // Once the learner moves on, the Why pane goes back from the answer to the cursor.
        self.chosen.take_if(|(_, movements)| *movements != debugger.movements());
        let Some(guide) = &mut debugger.guide else { return };
        guide.remark = news.map(|lack| Paragraph::new(Tone::Miss, lack).labelled("Not yet"));
        guide.verdict = self.chosen.map(|(choice, _)| match &self.scene().answers[choice] {
            Answer { is_right: true, reason } => {
                Paragraph::new(Tone::Success, reason).labelled("Right")
            }
            Answer { reason, .. } => Paragraph::new(Tone::Miss, reason).labelled("No"),
        });
    }

    /// What an open task still lacks.
    fn lack(&self, debugger: &Debugger) -> Option<String> {
        let task = self.page().task.as_ref().filter(|_| !self.is_settled)?;
        task.missing(&Situation {
            timeline: debugger.timeline(),
            shown: debugger.shown(),
            cursor: debugger.cursor(),
            lens: debugger.view.lens,
            values: debugger.values(),
            has_saved_report: debugger.has_saved_report(),
        })
    }

    pub fn hints(&self) -> Hints {
        let next = match self.page().ask() {
            Some(_) if !self.is_settled => "skip",
            _ if self.index + 1 == self.lesson.pages.len() => "finish",
            _ => "next page",
        };
        hints(&[(Action::NextPage, next, true), (Action::PreviousPage, "back", self.index > 0)])
    }
}
