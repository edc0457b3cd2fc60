//! Where the learner is in a lesson, and what has been tried there.

use super::grading::Grading;
use crate::course::{
    Answer, Bookmark, Bookmarks, Lesson, Page, Prepared, Task, TextSpan, pieces, plain,
};
use crate::screen::debugger::{Paragraph, Tone};
use crate::screen::widgets::{Dialogs, Hints, KeyGroup, Pager, Prompt, action_groups, hints};
use crate::settings::{Action, Config, Keymap};

pub struct LessonState {
    pub content: Lesson,
    /// The page, counted from 0.
    pub index: usize,
    /// The page's question or task has been solved, since the page opened.
    pub is_solved: bool,
    /// The prompt for a typed answer, or the pager with the GLSL.
    pub dialogs: Dialogs<String>,
    pub bookmark: Bookmark,
    /// Why the bookmark could not be saved, until the learner has been told.
    pub save_error: Option<anyhow::Error>,
    /// The last answer to the page's question.
    pub(super) answer: Option<Answer>,
    /// How often the learner has asked for a hint on this page.
    pub(super) hints_asked: usize,
    pub(super) grading: Grading,
    bookmarks: Bookmarks,
}

impl LessonState {
    /// Opens a lesson where it was left.
    pub fn new(content: Lesson, bookmarks: Bookmarks) -> Self {
        let mut lesson = Self {
            content,
            index: 0,
            is_solved: false,
            dialogs: Dialogs::default(),
            bookmark: Bookmark::default(),
            save_error: None,
            answer: None,
            hints_asked: 0,
            grading: Grading::default(),
            bookmarks,
        };
        // An empty change loads the bookmark.
        lesson.update_bookmark(|_| ());
        if lesson.bookmark.page < lesson.content.pages.len() {
            lesson.index = lesson.bookmark.page;
        }
        lesson
    }

    pub fn turn_to(&mut self, index: usize) {
        self.index = index;
        self.is_solved = false;
        self.answer = None;
        self.hints_asked = 0;
        self.grading = Grading::default();
        self.dialogs.close_all();
        self.update_bookmark(|bookmark| bookmark.page = index);
    }

    /// Leaves the last page, and returns the message for the learner.
    pub fn end(&mut self) -> String {
        self.update_bookmark(|bookmark| {
            bookmark.finished |= bookmark.first_unsolved().is_none();
            bookmark.page = bookmark.first_unsolved().map_or(0, |exercise| exercise.page - 1);
        });
        let title = &self.content.title;
        match self.bookmark.first_unsolved() {
            None => format!("You have finished \"{title}\"."),
            Some(exercise) => format!(
                "You have solved {} of the {} exercises of \"{title}\". It opens again at page {}.",
                self.bookmark.solved(),
                self.bookmark.exercises.len(),
                exercise.page
            ),
        }
    }

    /// Changes the bookmark in the file, or only in memory if there is no file or saving fails.
    pub(super) fn update_bookmark(&mut self, change: impl Fn(&mut Bookmark)) {
        let exercises = self.content.exercises();
        let enrolled = |bookmark: &mut Bookmark| {
            bookmark.enrol(&self.content.title, &exercises);
            change(bookmark);
        };
        match self.bookmarks.update(&self.content.key, enrolled) {
            Ok(Some(saved)) => self.bookmark = saved,
            unsaved => {
                enrolled(&mut self.bookmark);
                self.save_error = unsaved.err();
            }
        }
    }

    pub(super) fn prepared(&self) -> &Prepared {
        &self.content.pages[self.index]
    }

    pub fn page(&self) -> &Page {
        &self.prepared().page
    }

    /// The page, counted from 1 as bookmarks and people count it.
    pub(super) fn page_number(&self) -> usize {
        self.index + 1
    }

    /// The choices of the page's question, if it has any.
    pub(super) fn choices(&self) -> &[String] {
        self.page().question.as_ref().map_or(&[], |question| &question.choices)
    }

    pub(super) fn source(&self) -> Option<&str> {
        self.prepared().scene.as_ref()?.source.as_deref()
    }

    /// Whether the page has a question or a task that waits for the learner.
    pub fn has_open_exercise(&self) -> bool {
        self.page().ask().is_some() && !self.is_solved
    }

    pub fn open_task(&self) -> Option<&Task> {
        if self.is_solved { None } else { self.page().task.as_ref() }
    }

    /// Whether an open task names an action's key.
    pub fn asks_for(&self, action: Action) -> bool {
        let Some(task) = self.open_task() else { return false };
        // In a task, Enter mostly stands for a choice in some menu.
        if action == Action::Follow && !task.needs_pick() {
            return false;
        }
        pieces(&task.ask).is_ok_and(|pieces| pieces.contains(&TextSpan::Key(action)))
    }

    pub(super) fn was_solved(&self) -> bool {
        let page = self.page_number();
        self.bookmark.exercises.iter().any(|exercise| exercise.page == page && exercise.solved)
    }

    pub fn wants_typed_answer(&self) -> bool {
        self.has_open_exercise() && self.page().question.is_some() && self.choices().is_empty()
    }

    pub fn ask_for_answer(&mut self) {
        self.dialogs.ask(Prompt::new("Your answer:", |text| text));
    }

    /// Takes a choice, and returns whether the question has it.
    pub fn choose(&mut self, choice: usize) -> bool {
        let Some(text) = self.choices().get(choice).cloned() else { return false };
        self.take_answer(&text);
        true
    }

    pub fn take_answer(&mut self, text: &str) {
        if self.is_solved {
            return;
        }
        let Some(answer_key) = &self.prepared().answers else { return };
        let answer = answer_key.judge(text);
        let page = self.page_number();
        let mistake = if answer.is_right { None } else { Some(text) };
        self.is_solved = answer.is_right;
        self.update_bookmark(|bookmark| bookmark.note_try(page, mistake));
        self.answer = Some(answer);
        self.grading.has_new_result = true;
    }

    /// Goes on to the next hint, and returns whether the page has any.
    pub fn give_hint(&mut self) -> bool {
        let count = self.page().hints.len();
        if count == 0 || !self.has_open_exercise() {
            return false;
        }
        self.hints_asked += 1;
        self.answer = None;
        let page = self.page_number();
        let seen = self.hints_asked.min(count);
        self.update_bookmark(|bookmark| bookmark.note_hints(page, seen));
        true
    }

    pub(super) fn hint(&self, keys: &Keymap) -> Option<Paragraph> {
        if self.hints_asked == 0 || !self.has_open_exercise() {
            return None;
        }
        let all = &self.page().hints;
        let index = (self.hints_asked - 1) % all.len();
        let more = if index + 1 < all.len() {
            format!(" {} gives another.", keys.bracketed(Action::Hint))
        } else {
            String::new()
        };
        Some(Paragraph::new(Tone::Plain, plain(&all[index], keys) + &more).labelled("Hint"))
    }

    /// The feedback on the last answer.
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
        self.dialogs.show(Pager::numbered("GLSL".into(), 1, lines, 0));
        true
    }

    /// The lesson's keys for the bottom line. `enter_turns` says whether Enter would turn the page.
    pub fn hints(&self, enter_turns: bool, hides_source: bool) -> Hints {
        let page = self.page();
        let next = if self.has_open_exercise() && !self.was_solved() {
            "skip"
        } else if self.page_number() == self.content.pages.len() {
            "end the lesson"
        } else {
            "next page"
        };
        let task = self.open_task();
        hints(&[
            (Action::Follow, "answer", self.wants_typed_answer()),
            (Action::Follow, "pick this line", task.is_some_and(Task::needs_pick)),
            (Action::Edit, "edit", task.is_some_and(Task::is_by_hand)),
            (if enter_turns { Action::Follow } else { Action::NextPage }, next, true),
            (Action::PreviousPage, "back", self.index > 0),
            (Action::Hint, "hint", self.has_open_exercise() && !page.hints.is_empty()),
            (Action::Explain, "explain", self.prepared().scene.is_some()),
            (Action::Source, "GLSL", hides_source && self.source().is_some()),
            (Action::Help, "help", true),
            (Action::Quit, "quit", true),
        ])
    }

    /// The keys of a page without a shader.
    pub fn help(config: &Config) -> Vec<KeyGroup> {
        action_groups(config, |action| {
            let applies = action.is_global() || action.group() == Action::NextPage.group();
            applies.then(|| (action.group(), action.help()))
        })
    }
}
