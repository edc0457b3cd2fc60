//! Where the learner is in a lesson, and what has been tried there.

use super::grading::Grading;
use crate::course::{
    Answer, Bookmark, Bookmarks, Lesson, Page, Piece, Prepared, Task, pieces, plain,
};
use crate::screen::debugger::{Paragraph, Tone};
use crate::screen::widgets::{Dialogs, Group, Hints, Pager, Prompt, action_groups, hints};
use crate::settings::{Action, Config, Keymap};

pub struct Study {
    pub lesson: Lesson,
    /// The page, counted from 0.
    pub index: usize,
    /// The page's question or task has been solved, since the page opened.
    pub is_settled: bool,
    /// Its prompt gives a typed answer.
    pub dialogs: Dialogs<String>,
    pub record: Bookmark,
    /// Why the record could not be saved, until the learner has been told.
    pub save_error: Option<anyhow::Error>,
    /// The last answer to the page's question.
    pub(super) answer: Option<Answer>,
    /// How often the learner has asked for a hint on this page.
    pub(super) hints_asked: usize,
    pub(super) grading: Grading,
    bookmarks: Bookmarks,
}

impl Study {
    /// Opens a lesson where it was left.
    pub fn new(lesson: Lesson, bookmarks: Bookmarks) -> Self {
        let mut study = Self {
            lesson,
            index: 0,
            is_settled: false,
            dialogs: Dialogs::default(),
            record: Bookmark::default(),
            save_error: None,
            answer: None,
            hints_asked: 0,
            grading: Grading::default(),
            bookmarks,
        };
        study.remember(|_| ());
        study.index =
            Some(study.record.page).filter(|&page| page < study.lesson.pages.len()).unwrap_or(0);
        study
    }

    pub fn turn_to(&mut self, index: usize) {
        (self.index, self.is_settled, self.answer, self.hints_asked) = (index, false, None, 0);
        self.grading = Grading::default();
        self.dialogs.close_all();
        self.remember(|bookmark| bookmark.page = index);
    }

    /// Leaves the last page, and says what the learner should hear.
    pub fn end(&mut self) -> String {
        self.remember(|bookmark| {
            bookmark.finished |= bookmark.first_unsolved().is_none();
            bookmark.page = bookmark.first_unsolved().map_or(0, |exercise| exercise.page - 1);
        });
        let (title, record) = (&self.lesson.title, &self.record);
        match record.first_unsolved() {
            None => format!("You have finished \"{title}\"."),
            Some(exercise) => format!(
                "You have solved {} of the {} exercises of \"{title}\". It opens again at page {}.",
                record.solved(),
                record.exercises.len(),
                exercise.page
            ),
        }
    }

    /// Changes the record in the file, or in memory alone where that fails.
    pub(super) fn remember(&mut self, change: impl Fn(&mut Bookmark)) {
        let exercises = self.lesson.exercises();
        let enrolled = |bookmark: &mut Bookmark| {
            bookmark.enrol(&self.lesson.title, &exercises);
            change(bookmark);
        };
        match self.bookmarks.update(&self.lesson.key, enrolled) {
            Ok(Some(saved)) => self.record = saved,
            unsaved => {
                enrolled(&mut self.record);
                self.save_error = unsaved.err();
            }
        }
    }

    pub(super) fn prepared(&self) -> &Prepared {
        &self.lesson.pages[self.index]
    }

    pub fn page(&self) -> &Page {
        &self.prepared().page
    }

    pub(super) fn source(&self) -> Option<&str> {
        self.prepared().scene.as_ref()?.source.as_deref()
    }

    /// Whether the page has a question or a task that waits for the learner.
    pub fn is_open(&self) -> bool {
        self.page().ask().is_some() && !self.is_settled
    }

    pub fn open_task(&self) -> Option<&Task> {
        self.page().task.as_ref().filter(|_| !self.is_settled)
    }

    /// Whether an open task names an action's key.
    pub fn asks_for(&self, action: Action) -> bool {
        let named = self.open_task().and_then(|task| pieces(&task.ask).ok()).unwrap_or_default();
        // In a task, Enter mostly stands for a choice in some list.
        named.contains(&Piece::Key(action))
            && (action != Action::Follow || self.open_task().is_some_and(Task::needs_pick))
    }

    pub(super) fn was_solved(&self) -> bool {
        self.record.exercises.iter().any(|own| own.page == self.index + 1 && own.solved)
    }

    pub fn wants_typed_answer(&self) -> bool {
        self.is_open() && self.page().question.as_ref().is_some_and(|own| own.choices.is_empty())
    }

    pub fn ask_for_answer(&mut self) {
        self.dialogs.ask(Prompt::new("Your answer:", |text| text));
    }

    /// Takes a choice, and returns whether the question has it.
    pub fn choose(&mut self, choice: usize) -> bool {
        let text = self.page().question.as_ref().and_then(|question| question.choices.get(choice));
        let Some(text) = text.cloned() else { return false };
        self.take_answer(&text);
        true
    }

    pub fn take_answer(&mut self, text: &str) {
        let Some(key) = self.prepared().answers.as_ref().filter(|_| !self.is_settled) else {
            return;
        };
        let (answer, page) = (key.judge(text), self.index + 1);
        self.is_settled = answer.is_right;
        self.remember(|bookmark| bookmark.note_try(page, (!answer.is_right).then_some(text)));
        self.answer = Some(answer);
        self.grading.has_news = true;
    }

    /// Goes on to the next hint, and returns whether the page has any.
    pub fn give_hint(&mut self) -> bool {
        let (count, page) = (self.page().hints.len(), self.index + 1);
        if count == 0 || !self.is_open() {
            return false;
        }
        (self.hints_asked, self.answer) = (self.hints_asked + 1, None);
        let seen = self.hints_asked.min(count);
        self.remember(|bookmark| bookmark.note_hints(page, seen));
        true
    }

    pub(super) fn hint(&self, keys: &Keymap) -> Option<Paragraph> {
        let all = &self.page().hints;
        let index = self.hints_asked.checked_sub(1).filter(|_| self.is_open())? % all.len();
        let more = if index + 1 < all.len() {
            format!(" {} gives another.", keys.bracketed(Action::Hint))
        } else {
            String::new()
        };
        Some(Paragraph::new(Tone::Plain, plain(&all[index], keys) + &more).labelled("Hint"))
    }

    /// What the last answer deserves.
    pub(super) fn verdict(&self) -> Option<Paragraph> {
        let Answer { text, is_right, reason } = self.answer.as_ref()?;
        let (tone, label, is) =
            if *is_right { (Tone::Success, "Right", "is") } else { (Tone::Miss, "No", "is not") };
        let reason = if reason.is_empty() { format!("It {is} {text}.") } else { reason.clone() };
        Some(Paragraph::new(tone, reason).labelled(label))
    }

    /// Shows the page's GLSL, and returns whether it has any.
    pub fn show_source(&mut self) -> bool {
        let Some(source) = self.source() else { return false };
        let lines = source.lines().map(String::from).collect();
        self.dialogs.show(Pager::listing("GLSL".into(), 1, lines, 0));
        true
    }

    /// `enter_turns` says whether Enter would turn the page.
    pub fn hints(&self, enter_turns: bool, hides_source: bool) -> Hints {
        let page = self.page();
        let next = match () {
            () if self.is_open() && !self.was_solved() => "skip",
            () if self.index + 1 == self.lesson.pages.len() => "end the lesson",
            () => "next page",
        };
        let task = self.open_task();
        hints(&[
            (Action::Follow, "answer", self.wants_typed_answer()),
            (Action::Follow, "pick this line", task.is_some_and(Task::needs_pick)),
            (Action::Edit, "edit", task.is_some_and(Task::is_by_hand)),
            (if enter_turns { Action::Follow } else { Action::NextPage }, next, true),
            (Action::PreviousPage, "back", self.index > 0),
            (Action::Hint, "hint", self.is_open() && !page.hints.is_empty()),
            (Action::Explain, "explain", self.prepared().scene.is_some()),
            (Action::Source, "GLSL", hides_source && self.source().is_some()),
            (Action::Help, "help", true),
            (Action::Quit, "quit", true),
        ])
    }

    /// The keys of a page without a shader.
    pub fn help(config: &Config) -> Vec<Group> {
        action_groups(config, |action| {
            let applies = action.is_global() || action.group() == Action::NextPage.group();
            applies.then(|| (action.group(), action.help()))
        })
    }
}
